//! The engine's events in The ONE's terms, and the state of the run that reports share.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::iter::Peekable;

use muletrain_core::node::Removal;
use muletrain_core::scheme::Draft;
use muletrain_core::{Bytes, Message, NodeId, Span, Time};
use muletrain_mobility::{Legs, Point};
use muletrain_sim::{Event, EventKind};
use rustc_hash::FxHashMap;

use crate::events::Letter;
use crate::run::ReadyRun;

/// What reports are told of messages. Those go by their place in the order of creation.
#[derive(Clone, Copy, Debug)]
pub(super) enum ReportEvent {
    Created(usize),
    Started(ReportedTransfer),
    Aborted(ReportedTransfer),
    Relayed(ReportedTransfer),
    Delivered(ReportedTransfer, CopyTrail),
    /// A copy leaves a buffer, after so long if it was ever in it.
    Deleted {
        message: usize,
        host: NodeId,
        dropped: bool,
        stayed: Option<Span>,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ReportedTransfer {
    pub message: usize,
    pub from: NodeId,
    pub to: NodeId,
}

/// How a copy got where it is.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CopyTrail {
    arrived: Time,
    pub hops: u32,
    /// Its last hop among [`ReportLog::hops`], if paths are kept and it has made one.
    last_hop: u32,
}

pub(super) struct ReportLog<'r> {
    pub ready: &'r ReadyRun<'r>,
    pub now: Time,
    /// By host: what its buffer holds.
    pub used: Vec<Bytes>,
    /// By message that has been created: how many hosts hold it.
    pub holders: Vec<u32>,
    /// The batteries' readings, once the run is over.
    pub charges: Vec<(Time, Vec<f64>)>,
    /// The messages so far, answers among them.
    letters: Vec<Cow<'r, Letter>>,
    /// Those that the settings make later, and the answers that are made before any of them.
    to_come: (std::slice::Iter<'r, Letter>, VecDeque<Letter>),
    /// By [`copy_key`].
    copies: FxHashMap<u64, CopyTrail>,
    /// Every hop: the host that it reached, and the hop before it.
    hops: Option<Vec<(NodeId, u32)>>,
    /// By host, once a place is asked for: its legs from now on, and where the last one ended.
    trajectories: Vec<(Peekable<Legs<'r>>, Option<Point>)>,
}

/// One number hashes faster than two.
#[inline]
fn copy_key(host: NodeId, message: usize) -> u64 {
    (message as u64) << 32 | u64::from(host.0)
}

/// A host's name.
pub(super) struct Name<'a>(&'a str, NodeId);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.0, self.1.0)
    }
}

impl<'r> ReportLog<'r> {
    pub fn new(ready: &'r ReadyRun, keeps_paths: bool) -> Self {
        let (holders, charges, trajectories) = Default::default();
        // Copies come and go all the time, which is quickest in a table that is mostly empty.
        let copies = FxHashMap::with_capacity_and_hasher(4096, Default::default());
        let (used, hops) = (vec![Bytes::ZERO; ready.setup.hosts.len()], keeps_paths.then(Vec::new));
        Self {
            ready,
            now: Time::ZERO,
            used,
            holders,
            charges,
            letters: Vec::new(),
            to_come: (ready.letters.iter(), VecDeque::new()),
            copies,
            hops,
            trajectories,
        }
    }

    pub fn letter(&self, message: usize) -> &Letter {
        &self.letters[message]
    }

    pub fn name(&self, host: NodeId) -> Name<'r> {
        Name(&self.ready.setup.group_of(host.index()).id, host)
    }

    /// The whole minutes that a message has left, or `n/a`.
    pub fn ttl(&self, letter: &Letter) -> String {
        let minutes = self.ready.setup.group_of(letter.from.index()).router.ttl;
        let left = |minutes: u32| (Span::MINUTE * minutes.into() - (self.now - letter.created)).0 / Span::MINUTE.0;
        minutes.map_or("n/a".to_owned(), |minutes| left(minutes).to_string())
    }

    /// The hosts that a copy has reached since its source, in order.
    pub fn path(&self, journey: CopyTrail) -> Vec<NodeId> {
        let hop = |at: u32| self.hops.as_ref()?.get(at as usize).copied();
        let backwards = std::iter::successors(hop(journey.last_hop), |(_, before)| hop(*before));
        let mut path: Vec<NodeId> = backwards.take(journey.hops as usize).map(|(host, _)| host).collect();
        path.reverse();
        path
    }

    /// Where a host is now.
    pub fn place(&mut self, host: NodeId) -> Point {
        if self.trajectories.is_empty() {
            self.trajectories.extend((0..self.used.len()).map(|address| (self.ready.legs(address).peekable(), None)));
        }
        let (legs, last) = &mut self.trajectories[host.index()];
        while let Some(over) = legs.next_if(|leg| leg.end <= self.now) {
            *last = Some(over.to);
        }
        match legs.peek() {
            Some(leg) if leg.start <= self.now => leg.at(self.now),
            next => last.or(next.map(|leg| leg.from)).unwrap_or_default(),
        }
    }

    /// Takes an event about a message into account, and gives it as The ONE has it.
    #[inline]
    pub fn enter(&mut self, &Event { time, kind, node, peer, message, .. }: &Event) -> Option<ReportEvent> {
        let (message, peer) = (message.unwrap_or_default() as usize, peer.unwrap_or(node));
        let transfer = ReportedTransfer { message, from: node, to: peer };
        Some(match kind {
            EventKind::Created => {
                let (planned, answers) = &mut self.to_come;
                self.letters.push(answers.pop_front().map(Cow::Owned).or_else(|| planned.next().map(Cow::Borrowed))?);
                self.holders.push(0);
                self.store(node, message, CopyTrail { arrived: time, ..CopyTrail::default() });
                ReportEvent::Created(message)
            }
            EventKind::Started => ReportEvent::Started(transfer),
            EventKind::Aborted => ReportEvent::Aborted(transfer),
            EventKind::Relayed => {
                let journey = self.hop(transfer);
                self.store(peer, message, journey);
                ReportEvent::Relayed(transfer)
            }
            EventKind::Delivered => {
                self.answer(message);
                ReportEvent::Delivered(transfer, self.hop(transfer))
            }
            EventKind::Removed(_) | EventKind::Refused => {
                let journey = self.copies.remove(&copy_key(node, message))?;
                self.used[node.index()] -= self.letters[message].size;
                self.holders[message] -= 1;
                let dropped =
                    matches!(kind, EventKind::Refused | EventKind::Removed(Removal::Dropped | Removal::Expired));
                let stayed = (kind != EventKind::Refused).then(|| time - journey.arrived);
                ReportEvent::Deleted { message, host: node, dropped, stayed }
            }
            EventKind::LinkUp | EventKind::LinkDown => return None,
            EventKind::Uplinked | EventKind::ExpiredAtSite | EventKind::Arrived | EventKind::Resent => return None,
        })
    }

    /// Has the destination of a message that has arrived answer it, if it should.
    fn answer(&mut self, message: usize) {
        let Some(answering) = &self.ready.answering else { return };
        let Some(answer) = self.ready.setup.answer_to(&self.letters[message], self.now) else { return };
        let Message { destination, size, priority, created, expires, .. } = self.ready.message(&answer);
        answering
            .leave(message as u64, Draft { destination, size, priority, lifetime: expires - created, counts: true });
        self.to_come.1.push_back(answer);
    }

    #[inline]
    fn store(&mut self, host: NodeId, message: usize, journey: CopyTrail) {
        self.copies.insert(copy_key(host, message), journey);
        self.used[host.index()] += self.letters[message].size;
        self.holders[message] += 1;
    }

    #[inline(always)]
    fn hop(&mut self, ReportedTransfer { message, from, to }: ReportedTransfer) -> CopyTrail {
        let before = self.copies.get(&copy_key(from, message)).copied().unwrap_or_default();
        let last_hop = self.hops.as_mut().map_or(0, |hops| {
            hops.push((to, before.last_hop));
            hops.len() as u32 - 1
        });
        CopyTrail { arrived: self.now, hops: before.hops + 1, last_hop }
    }
}
