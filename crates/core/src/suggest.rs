//! "Did you mean" for every name that users type.

/// The known name nearest to a mistyped one, if any is near.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.7)
        .min_by(|x, y| y.0.total_cmp(&x.0))
        .map(|(_, name)| name)
}

/// The remedy for an unknown name: the nearest one, then all the choices.
pub fn remedy<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let choices = known.join(", ");
    match nearest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`? The choices are: {choices}"),
        None => format!("the choices are: {choices}"),
    }
}
