//! Dijkstra's algorithm on arrivals.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{ContactPlan, PlannedContact, PlannedRoute, Schedule, Sender};
use crate::{Bytes, NodeId, Span, Time};

/// The best way to a node so far.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub route: PlannedRoute,
    /// The sender of its last transfer, and when that starts.
    pub last: (NodeId, Time),
    /// Whether another way is as early.
    pub is_tied: bool,
}

struct Search {
    to: NodeId,
    size: Bytes,
    /// A later arrival anywhere is of no use.
    by: Time,
    ways: Vec<Way>,
    queue: BinaryHeap<Reverse<u128>>,
}

/// A number that sorts by arrival and then hops, and ends in the node.
#[inline]
fn key(route: PlannedRoute, node: NodeId) -> u128 {
    u128::from(route.arrival.0.abs_diff(i64::MIN)) << 64 | u128::from(route.hops) << 32 | u128::from(node.0)
}

impl ContactPlan {
    /// If there is a [route](Self::route), the way to each node. Those on the route are final.
    pub(super) fn search(&self, from: NodeId, to: NodeId, size: Bytes, now: Time, by: Time) -> Option<Vec<Way>> {
        if from.max(to).index() >= self.senders.len() {
            return None;
        }
        let way =
            |arrival| Way { route: PlannedRoute { arrival, hops: 0, next: from }, last: (from, now), is_tied: false };
        let (ways, queue) = (vec![way(Time::NEVER); self.senders.len()], BinaryHeap::with_capacity(128));
        let mut search = Search { to, size, by, ways, queue };
        search.ways[from.index()] = way(now);
        search.queue.push(Reverse(key(way(now).route, from)));
        while let Some(Reverse(first)) = search.queue.pop() {
            let node = NodeId(first as u32);
            let here = search.ways[node.index()].route;
            if node == to {
                return Some(search.ways);
            }
            if first != key(here, node) {
                continue;
            }
            let sender = &self.senders[node.index()];
            if let Some(coming) = self.few_coming(sender, here.arrival, search.by) {
                search.try_contacts(&self.by_sender, coming, here, |search| search.by);
                continue;
            }
            for (peer, contacts) in &sender.receivers {
                if search.latest_at(*peer) > here.arrival {
                    let coming = self.by_pair.after(contacts, here.arrival);
                    search.try_contacts(&self.by_pair, coming, here, |search| search.latest_at(*peer));
                }
            }
        }
        None
    }

    /// A sender's contacts from now on, if so few start in time that going through them is quicker than finding each
    /// receiver's next.
    #[inline]
    fn few_coming(&self, sender: &Sender, now: Time, by: Time) -> Option<Range<usize>> {
        let coming = (sender.receivers.len() > 8).then(|| self.by_sender.after(&sender.contacts, now))?;
        let far_off = self.by_sender.earliest_starts[coming.clone()].get(2 * sender.receivers.len());
        far_off.is_none_or(|start| *start >= by).then_some(coming)
    }
}

impl Search {
    #[inline]
    fn latest_at(&self, node: NodeId) -> Time {
        self.ways[node.index()].route.arrival.min(self.by)
    }

    /// Tries a sender's contacts until none starts before the latest useful arrival.
    #[inline]
    fn try_contacts(&mut self, all: &Schedule, some: Range<usize>, here: PlannedRoute, latest: impl Fn(&Self) -> Time) {
        for (contact, earliest_start) in all.contacts[some.clone()].iter().zip(&all.earliest_starts[some]) {
            if *earliest_start >= latest(self) {
                break;
            }
            let (start, latest) = (here.arrival.max(contact.start), self.latest_at(contact.to));
            if start < latest {
                let arrival = start + contact.rate.time_for(self.size).min(Span::LIMIT);
                if arrival <= contact.end.min(latest) {
                    self.reach(contact, here, start, arrival);
                }
            }
        }
    }

    /// Takes note of a way that is no later than the best so far. Of two with as many hops, the one counts that has the
    /// better route to its last sender.
    #[inline]
    fn reach(&mut self, contact: &PlannedContact, here: PlannedRoute, start: Time, arrival: Time) {
        let next = if here.hops == 0 { contact.to } else { here.next };
        let (route, old) = (PlannedRoute { arrival, hops: here.hops + 1, next }, self.ways[contact.to.index()]);
        let is_tied = arrival == old.route.arrival;
        self.ways[contact.to.index()].is_tied = is_tied;
        if !is_tied || route.hops < old.route.hops {
            self.queue.push(Reverse(key(route, contact.to)));
        } else if route.hops > old.route.hops || here >= self.ways[old.last.0.index()].route {
            return;
        }
        self.ways[contact.to.index()] = Way { route, last: (contact.from, start), is_tied };
        self.by = if contact.to == self.to { arrival } else { self.by };
    }
}
