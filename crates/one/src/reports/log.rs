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

use super::paths::CopyPaths;
use crate::events::Letter;
use crate::run::ReadyRun;

/// What reports are told of messages. Those go by their place in the order of creation.
#[derive(Clone, Copy, Debug)]
pub(super) enum ReportEvent {
    Created(usize),
    Started(ReportedTransfer),
    Aborted(ReportedTransfer),
    Relayed(ReportedTransfer),
    /// After so many hops.
    Delivered(ReportedTransfer, u32),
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
    /// `None` unless a report needs them.
    paths: Option<CopyPaths>,
    /// By host, once a place is asked for: its legs from now on, and where the last one ended.
    trajectories: Vec<(Peekable<Legs<'r>>, Option<Point>)>,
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
        let (used, paths) = (vec![Bytes::ZERO; ready.setup.hosts.len()], keeps_paths.then(CopyPaths::default));
        Self {
            ready,
            now: Time::ZERO,
            used,
            holders,
            charges,
            letters: Vec::new(),
            to_come: (ready.letters.iter(), VecDeque::new()),
            paths,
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

    /// The hosts that a copy has reached since its source, in order, to the end of a transfer that has just delivered it.
    pub fn path(&self, transfer: ReportedTransfer) -> Vec<NodeId> {
        self.paths.as_ref().map_or_else(Vec::new, |paths| paths.through(transfer))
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
    pub fn enter(&mut self, &Event { time, kind, node, peer, message, copy, .. }: &Event) -> Option<ReportEvent> {
        let (message, peer) = (message.unwrap_or_default() as usize, peer.unwrap_or(node));
        let transfer = ReportedTransfer { message, from: node, to: peer };
        Some(match kind {
            EventKind::Created => {
                let (planned, answers) = &mut self.to_come;
                self.letters.push(answers.pop_front().map(Cow::Owned).or_else(|| planned.next().map(Cow::Borrowed))?);
                self.holders.push(0);
                self.store(node, message);
                ReportEvent::Created(message)
            }
            EventKind::Started => ReportEvent::Started(transfer),
            EventKind::Aborted => ReportEvent::Aborted(transfer),
            EventKind::Relayed => {
                self.paths.iter_mut().for_each(|paths| paths.extend(transfer));
                self.store(peer, message);
                ReportEvent::Relayed(transfer)
            }
            EventKind::Delivered => {
                self.answer(message);
                ReportEvent::Delivered(transfer, copy?.hops)
            }
            EventKind::Removed(_) | EventKind::Refused => {
                self.paths.iter_mut().for_each(|paths| paths.end(node, message));
                self.used[node.index()] -= self.letters[message].size;
                self.holders[message] -= 1;
                let dropped =
                    matches!(kind, EventKind::Refused | EventKind::Removed(Removal::Dropped | Removal::Expired));
                ReportEvent::Deleted { message, host: node, dropped, stayed: copy.map(|copy| time - copy.arrived) }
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
    fn store(&mut self, host: NodeId, message: usize) {
        self.used[host.index()] += self.letters[message].size;
        self.holders[message] += 1;
    }
}
