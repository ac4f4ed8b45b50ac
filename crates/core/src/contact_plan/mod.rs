//! The contacts that are expected, and the earliest route through them.

mod known;
mod search;

use std::ops::Range;
use std::sync::Mutex;

use self::known::KnownRoutes;
use crate::{Bytes, NodeId, Rate, Time};

/// A period in which one node is expected to be able to send to another. A sink stands for its access points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlannedContact {
    /// The sender.
    pub from: NodeId,
    /// The receiver.
    pub to: NodeId,
    /// When it starts.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// Its mean rate.
    pub rate: Rate,
}

/// The way by which a message arrives first. Of equally early ways to a node, that with the fewest hops is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PlannedRoute {
    /// When it arrives.
    pub arrival: Time,
    /// How many transfers it takes.
    pub hops: u32,
    /// The receiver of the first.
    pub next: NodeId,
}

/// Contacts in groups, each in the order of its ends.
#[derive(Debug, Default)]
struct Schedule {
    contacts: Vec<PlannedContact>,
    /// For each of those: its end, apart for searching.
    ends: Vec<Time>,
    /// And the earliest start of it and the rest of its group, which may overlap.
    earliest_starts: Vec<Time>,
}

impl Schedule {
    /// `note` is told where each group is.
    fn new<K: Ord>(
        mut contacts: Vec<PlannedContact>,
        group: impl Fn(&PlannedContact) -> K,
        mut note: impl FnMut(K, Range<usize>),
    ) -> Self {
        contacts.sort_by_key(|contact| (group(contact), contact.end));
        let mut earliest_starts: Vec<Time> = contacts.iter().map(|contact| contact.start).collect();
        let mut first = 0;
        for alike in contacts.chunk_by(|x, y| group(x) == group(y)) {
            let all = first..first + alike.len();
            for at in all.clone().rev().skip(1) {
                earliest_starts[at] = earliest_starts[at].min(earliest_starts[at + 1]);
            }
            first = all.end;
            note(group(&alike[0]), all);
        }
        Self { ends: contacts.iter().map(|contact| contact.end).collect(), contacts, earliest_starts }
    }

    /// Those of a group that end after a time.
    #[inline]
    fn after(&self, group: &Range<usize>, time: Time) -> Range<usize> {
        group.start + self.ends[group.clone()].partition_point(|end| *end <= time)..group.end
    }
}

#[derive(Clone, Debug, Default)]
struct Sender {
    /// Where all its contacts are.
    contacts: Range<usize>,
    /// Each receiver in order, and where their contacts are.
    receivers: Vec<(NodeId, Range<usize>)>,
}

/// What a timetable or an operator says of the contacts to come.
#[derive(Debug, Default)]
pub struct ContactPlan {
    senders: Vec<Sender>,
    by_sender: Schedule,
    by_pair: Schedule,
    known: Mutex<KnownRoutes>,
}

impl ContactPlan {
    /// The plan of these contacts, in any order.
    pub fn new(contacts: Vec<PlannedContact>) -> Self {
        let nodes = contacts.iter().map(|contact| contact.from.max(contact.to).index() + 1).max().unwrap_or(0);
        let mut senders = vec![Sender::default(); nodes];
        let by_sender = Schedule::new(contacts, |it| it.from, |from, all| senders[from.index()].contacts = all);
        let note = |(from, to): (NodeId, NodeId), all| senders[from.index()].receivers.push((to, all));
        let by_pair = Schedule::new(by_sender.contacts.clone(), |it| (it.from, it.to), note);
        Self { senders, by_sender, by_pair, known: Mutex::default() }
    }

    /// Whether it has any contact from this node.
    pub fn names(&self, node: NodeId) -> bool {
        self.senders.get(node.index()).is_some_and(|sender| !sender.contacts.is_empty())
    }

    /// The contacts from one node to another, in the order of their ends.
    pub fn between(&self, from: NodeId, to: NodeId) -> &[PlannedContact] {
        let all = self.senders.get(from.index()).map_or(&[][..], |sender| &sender.receivers);
        all.binary_search_by_key(&to, |(to, _)| *to).map_or(&[], |at| &self.by_pair.contacts[all[at].1.clone()])
    }

    /// The route of a message that is at `from` now and must arrive `by` a time, by Dijkstra's algorithm on arrivals. Each
    /// transfer must fit in its contact, and nothing else is taken to be in its way.
    pub fn route(&self, from: NodeId, to: NodeId, size: Bytes, now: Time, by: Time) -> Option<PlannedRoute> {
        self.search(from, to, size, now, by).map(|ways| ways[to.index()].route)
    }
}
