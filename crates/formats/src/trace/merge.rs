//! Sorting a trace's contacts, and joining those of a pair that overlap or touch.

use muletrain_core::collections::TimeSort;
use muletrain_core::{Bytes, Span};
use rustc_hash::FxHashMap;

use super::builder::ContactRow;

/// Up to this many nodes, a table of all pairs is small, and quicker than hashing.
const FEW_NODES: usize = 256;
const NONE: usize = usize::MAX;

/// Lengthens, sorts and joins sightings. Returns how many were absorbed. Bytes add up,
/// and rates are weighed by the time that each sighting adds. Of two that start together, the lower rate counts first.
pub(super) fn merge(sightings: &mut Vec<ContactRow>, nodes: usize, lengthen: Span, has_rates: bool) -> usize {
    let rank = |row: &ContactRow| (u64::from(row.a) << 32 | u64::from(row.b), row.bytes);
    TimeSort::default().sort(sightings, |sighting| sighting.start, rank);
    let mut table = vec![NONE; if nodes <= FEW_NODES { nodes * nodes } else { 0 }];
    let mut map = FxHashMap::default();
    let mut kept = 0;
    for index in 0..sightings.len() {
        let next = ContactRow { end: sightings[index].end + lengthen, ..sightings[index] };
        let pair = next.a as usize * nodes + next.b as usize;
        let latest = table.get_mut(pair).unwrap_or_else(|| map.entry(pair).or_insert(NONE));
        if let Some(earlier) = sightings.get_mut(*latest).filter(|earlier| earlier.end >= next.start) {
            let [had, added] = [earlier.end - earlier.start, next.end - earlier.end].map(|span| span.0.max(0) as u128);
            let weighed = || u128::from(earlier.bytes.0) * had + u128::from(next.bytes.0) * added;
            earlier.bytes = Bytes(match has_rates {
                true => (weighed() / (had + added).max(1)) as u64,
                false => earlier.bytes.0.saturating_add(next.bytes.0),
            });
            earlier.end = earlier.end.max(next.end);
        } else {
            (*latest, sightings[kept]) = (kept, next);
            kept += 1;
        }
    }
    sightings.drain(kept..).len()
}
