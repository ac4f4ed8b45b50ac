//! A scenario's schemes and their parameters.

use muletrain_core::scheme::{SettingError, is_scheme_file};
use muletrain_core::schemes::{CEILING, COMPARED};
use muletrain_core::{Protocol, Registry, Settings, Span, suggest};
use muletrain_files::{Notes, Result, quoted};

use crate::Scenario;
use crate::settings::{NameList, TrafficSettings, Written};

/// The ceiling, if these schemes make a comparison that lacks it. What people read shows it then, while what programs
/// read keeps to the schemes that were asked for.
pub fn missing_ceiling(schemes: &[Protocol]) -> Option<Protocol> {
    (schemes.len() > 1 && !schemes.iter().any(Protocol::is_ceiling)).then(Protocol::ceiling)
}

impl Scenario {
    /// The schemes to compare, at least one, under the scenario's parameters. It needs no world, so it can find a
    /// mistake before any file is read.
    pub fn schemes(&self, registry: &Registry, notes: &mut Notes) -> Result<Vec<Protocol>> {
        let names: Vec<&str> = match &self.settings.schemes[..] {
            [] => COMPARED.into_iter().chain([CEILING]).collect(),
            names => Vec::from_iter(names.iter().flat_map(|name| match name.eq_ignore_ascii_case("all") {
                true => registry.schemes().iter().map(|scheme| scheme.name.as_str()).collect(),
                false => vec![name.as_str()],
            })),
        };
        self.load_schemes(registry)?;
        let mut schemes: Vec<Protocol> = Vec::new();
        for name in names {
            let scheme = Protocol::yardstick(name).map_or_else(|| self.scheme(registry, name, "schemes"), Ok)?;
            if schemes.iter().all(|earlier| earlier.name() != scheme.name()) {
                schemes.push(scheme);
            }
        }
        let of_groups = self.group_schemes(registry)?;
        for key in self.settings.parameters.0.keys() {
            let has = |scheme: &Protocol| {
                let name = key.strip_prefix(scheme.name()).and_then(|rest| rest.strip_prefix('.')).unwrap_or(key);
                scheme.parameters().iter().any(|parameter| parameter.name == name)
            };
            if !schemes.iter().chain(of_groups.iter().flatten()).any(has) {
                notes.say(format!("{} changes nothing, as no scheme that is run has it", quoted(key)));
            }
        }
        Ok(schemes)
    }

    /// Loads the schemes that are named by their files, so that their parameters are known.
    pub fn load_schemes(&self, registry: &Registry) -> Result<()> {
        let groups = self.settings.groups.iter();
        let of_groups =
            groups.filter_map(|group| Some((format!("group.{}.scheme", group.name), group.scheme.as_ref()?)));
        let named = self.settings.schemes.iter().map(|name| ("schemes".to_owned(), name)).chain(of_groups);
        for (key, file) in named.filter(|(_, name)| is_scheme_file(name)) {
            registry.find(file).map_err(|cause| self.error(&key, cause.problem, cause.remedy))?;
        }
        Ok(())
    }

    /// For each group, the scheme that it always runs, if it has one.
    pub(super) fn group_schemes(&self, registry: &Registry) -> Result<Vec<Option<Protocol>>> {
        let groups = self.settings.groups.iter();
        let scheme = |group: &str, name| self.scheme(registry, name, &format!("group.{group}.scheme"));
        groups.map(|group| group.scheme.as_deref().map(|name| scheme(&group.name, name)).transpose()).collect()
    }

    /// One scheme under the scenario's parameters. `key` is the setting to blame if there is none of this name.
    pub fn scheme(&self, registry: &Registry, name: &str, key: &str) -> Result<Protocol> {
        let blame = |key: &str, cause: SettingError| self.error(key, cause.problem, cause.remedy);
        let info = registry.find(name).map_err(|cause| blame(key, cause))?;
        let parameters = self.placed_parameters(registry);
        // One at a time, to know which line to blame.
        for (key, value) in &parameters {
            let alone = [(key.clone(), value.clone())].into();
            let checked = registry.check(&alone).map_err(|cause| with_nearest_key(key, cause, registry));
            checked
                .and_then(|()| info.configure(&alone))
                .map_err(|cause| blame(&format!("parameters.{key}"), cause))?;
        }
        info.configure(&parameters).map_err(|cause| blame("parameters", cause))
    }

    /// The parameters, with each path that a file gave placed in that file's folder.
    fn placed_parameters(&self, registry: &Registry) -> Settings {
        let mut parameters = self.settings.parameters.0.clone();
        for (key, value) in parameters.iter_mut().filter(|(_, value)| !value.is_empty()) {
            let Some(folder) = self.folders.get(key).filter(|folder| !folder.as_os_str().is_empty()) else { continue };
            let (owner, name) = key.rsplit_once('.').map_or((None, &**key), |(owner, name)| (Some(owner), name));
            let owners = registry.known().filter(|it| owner.is_none_or(|owner| it.name.eq_ignore_ascii_case(owner)));
            if owners.flat_map(|it| it.parameters().unwrap_or_default()).any(|it| it.is_path && it.name == name) {
                *value = folder.join(&value).display().to_string();
            }
        }
        parameters
    }

    /// The same scenario with every default of its schemes and traffic written out, as a record of what was run.
    pub fn resolved(&self, registry: &Registry) -> Result<Self> {
        let (schemes, of_groups) = (self.schemes(registry, &mut Notes::default())?, self.group_schemes(registry)?);
        let mut resolved = self.clone();
        let settings = &mut resolved.settings;
        settings.schemes = NameList(schemes.iter().map(|scheme| scheme.reference().to_owned()).collect());
        if let Some(duration) = settings.duration.filter(|_| self.warm_up_may_go) {
            settings.warm_up.0 = if duration.0 < settings.warm_up.0 * 2 { Span::ZERO } else { settings.warm_up.0 };
            resolved.warm_up_may_go = false;
        }
        settings.parameters.0.clear();
        resolved.folders.clear();
        for scheme in schemes.iter().chain(of_groups.iter().flatten()) {
            let values = scheme.parameters().iter().map(|p| (format!("{}.{}", scheme.name(), p.name), p.value.clone()));
            settings.parameters.0.extend(values);
        }
        if settings.traffic_mut().next().is_none() {
            settings.traffic = Some(TrafficSettings::default());
        }
        for traffic in settings.traffic_mut().filter(|traffic| traffic.file.is_none() && traffic.volume.is_none()) {
            (traffic.interval, traffic.size) = (Some(Written(traffic.interval())), Some(Written(traffic.size())));
        }
        Ok(resolved)
    }
}

/// A key that is no parameter may be a mistyped setting.
fn with_nearest_key(key: &str, cause: SettingError, registry: &Registry) -> SettingError {
    let keys = Scenario::keys();
    let parameters = registry.known().flat_map(|scheme| scheme.parameters().unwrap_or_default());
    let others: Vec<String> =
        parameters.map(|p| p.name.clone()).chain(registry.known().map(|s| s.name.clone())).collect();
    let first = key.split('.').next().unwrap_or(key);
    match suggest::nearest(first, keys.iter().chain(&others).map(String::as_str)) {
        Some(nearest) if keys.iter().any(|known| known == nearest) => SettingError {
            problem: "there is no such setting or parameter".to_owned(),
            remedy: format!("did you mean `{nearest}{}`?", &key[first.len()..]),
        },
        _ => cause,
    }
}
