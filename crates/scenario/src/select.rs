//! Choosing nodes by name, range or pattern.

use muletrain_core::NodeId;
use muletrain_formats::NodeNames;

/// The nodes that a name, a range such as `1..20` or `bus1..bus20`, or a pattern such as `bus*` stands for.
pub(crate) fn matching(selector: &str, nodes: &NodeNames) -> Vec<NodeId> {
    if let Some(node) = nodes.id(selector) {
        return vec![node];
    }
    let range = selector.split_once("..").and_then(|(low, high)| Some((numbered(low)?, numbered(high)?)));
    let chosen = |name: &str| match (range, numbered(name)) {
        (Some(((stem, low), (other, high))), Some((own, number))) => {
            own == stem && (other == stem || other.is_empty()) && (low..=high).contains(&number)
        }
        _ => selector.contains('*') && fits(selector, name),
    };
    nodes.iter().filter(|(_, name)| chosen(name)).map(|(node, _)| node).collect()
}

/// Whether a selector can only be one node's name.
pub(crate) fn is_plain_name(selector: &str) -> bool {
    !selector.contains('*') && !selector.contains("..")
}

/// The stem of a name, and the number that it ends in.
fn numbered(name: &str) -> Option<(&str, u64)> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((stem, name[stem.len()..].parse().ok()?))
}

/// Whether a name fits a pattern that has at least one `*`, which stands for any text.
fn fits(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back().unwrap_or_default());
    let middle = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| pieces.try_fold(middle, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}
