//! Routes that need not be searched for again.
//!
//! Being later makes no arrival earlier, and every transfer takes time. So a route that ties with no other stays the best
//! until its first transfer is due, and the rest of it is the best from each node on it. A message that keeps to its route
//! costs one search in all.

use std::sync::PoisonError;

use rustc_hash::FxHashMap;

use super::{ContactPlan, PlannedRoute};
use crate::{Bytes, NodeId, Span, Time};

/// So many are kept.
const MOST_KNOWN: usize = 50_000;

/// By where a message is, its destination and its size.
pub(super) type KnownRoutes = FxHashMap<(NodeId, NodeId, Bytes), Known>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Known {
    /// From then on, nothing arrives before `earliest`.
    since: Time,
    earliest: Time,
    /// The route, and the last instant at which it is sure to be the one.
    route: Option<(PlannedRoute, Time)>,
}

impl ContactPlan {
    /// What [`route`](Self::route) gives, often with no search.
    pub(crate) fn recall_route(
        &self,
        from: NodeId,
        to: NodeId,
        size: Bytes,
        now: Time,
        by: Time,
    ) -> Option<PlannedRoute> {
        let all = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        match all().get(&(from, to, size)).filter(|known| known.since <= now) {
            Some(known) if known.earliest > by => return None,
            Some(Known { route: Some((route, until)), .. }) if now <= *until => return Some(*route),
            _ => {}
        }
        // Looking further ahead than is asked lets the lack of a route hold for a while too.
        let horizon = by + Span((by - now).0 / 4);
        let (ways, mut all) = (self.search(from, to, size, now, horizon), all());
        if all.len() >= MOST_KNOWN {
            all.clear();
        }
        let Some(ways) = ways else {
            all.insert((from, to, size), Known { since: now, earliest: horizon, route: None });
            return None;
        };
        let found = ways[to.index()].route;
        all.insert((from, to, size), Known { since: now, earliest: found.arrival, route: Some((found, now)) });
        let (mut next, mut hops) = (to, 1);
        while next != from && !ways[next.index()].is_tied {
            let (node, leaves) = ways[next.index()].last;
            let route = Some((PlannedRoute { hops, next, ..found }, leaves));
            all.insert(
                (node, to, size),
                Known { since: ways[node.index()].route.arrival, earliest: found.arrival, route },
            );
            (next, hops) = (node, hops + 1);
        }
        Some(found).filter(|found| found.arrival <= by)
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::Rate;
    use crate::contact_plan::PlannedContact;

    #[test]
    fn a_route_that_is_recalled_is_the_one_that_a_search_finds() {
        let mut random = crate::random::stream(1, "routes", 0);
        // Times are coarse, so that many ways tie.
        let at = |seconds: i64| Time(seconds * 1_000_000);
        for nodes in [4, 12, 30].repeat(5) {
            let contact = |_| {
                let [from, to] = [(); 2].map(|()| NodeId(random.random_range(0..nodes)));
                let (start, rate) = (random.random_range(0..50) * 2, Rate::at_least_one(1));
                PlannedContact { from, to, start: at(start), end: at(start + random.random_range(1..6)), rate }
            };
            let plan = ContactPlan::new((0..400).map(contact).collect());
            for now in (0..100).chain(0..100).map(at) {
                for (from, to) in (0..nodes).flat_map(|from| [(NodeId(from), NodeId(0)), (NodeId(from), NodeId(1))]) {
                    let (size, by) =
                        (Bytes(random.random_range(1..3)), now + Span::SECOND * random.random_range(5..60));
                    assert_eq!(plan.recall_route(from, to, size, now, by), plan.route(from, to, size, now, by));
                }
            }
        }
    }
}
