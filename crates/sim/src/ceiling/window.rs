//! The contacts that a search may need: read from the link stream as far ahead as it asks, and kept until no later
//! message can use them.

use std::collections::VecDeque;
use std::iter::Peekable;

use muletrain_core::{LinkChange, LinkEvent, NodeId, RadioId, Rate, Time};

use crate::{Event, EventKind, Network, RunError};

/// A contact, or a part of one that has one rate, as one of its ends lists it.
#[derive(Clone, Copy, Debug)]
pub(super) struct SeenStretch {
    pub start: Time,
    /// [`Time::NEVER`] until it has been read.
    pub end: Time,
    pub rate: Rate,
    /// The node at the other end, which may be an access point.
    pub peer: NodeId,
    /// Whether a transfer that it cuts can go on later.
    pub resumes: bool,
    radio: RadioId,
}

pub(super) struct ContactWindow<'a, 'o> {
    network: &'a Network,
    links: Peekable<&'a mut dyn Iterator<Item = LinkEvent>>,
    observer: Option<&'o mut dyn FnMut(&Event)>,
    /// By node, in order of their starts. Nodes that carry nothing have none.
    chances: Vec<VecDeque<SeenStretch>>,
    /// The lowest rate of an ideal link so far.
    pub slowest: Option<Rate>,
    /// The time of the last event that was read.
    read: Time,
    /// No search to come starts before this.
    past: Time,
}

impl<'a, 'o> ContactWindow<'a, 'o> {
    pub fn new(
        network: &'a Network,
        links: &'a mut dyn Iterator<Item = LinkEvent>,
        observer: Option<&'o mut dyn FnMut(&Event)>,
    ) -> Self {
        let (chances, never) = (vec![VecDeque::new(); network.nodes.len()], Time(i64::MIN));
        Self { network, links: links.peekable(), observer, chances, slowest: None, read: never, past: never }
    }

    /// Lets the contacts go that end by `time`.
    pub fn leave_behind(&mut self, time: Time) {
        self.past = time;
    }

    /// Reads the links that come and go up to and at `time`.
    pub fn read_to(&mut self, time: Time) -> Result<(), RunError> {
        while let Some(event) = self.links.next_if(|event| event.time <= time) {
            if std::mem::replace(&mut self.read, event.time) > event.time {
                return Err(RunError::out_of_order(event.time));
            }
            let (Some(rate), resumes) = (event.rate, self.network.medium_of(&event).is_shared()) else { continue };
            if !resumes && self.slowest.is_none_or(|slowest| rate < slowest) {
                self.slowest = Some(rate);
            }
            self.log(&event);
            for (node, peer) in [(event.a, event.b), (event.b, event.a)] {
                let LinkEvent { time, radio, change, .. } = event;
                if self.network.room_at(node).0 == 0 {
                    continue;
                }
                let mut latest_first = self.chances[node.index()].iter_mut().rev();
                if matches!(change, LinkChange::Down | LinkChange::Step)
                    && let Some(up) = latest_first.find(|chance| (chance.peer, chance.radio) == (peer, radio))
                {
                    up.end = up.end.min(time);
                }
                if matches!(change, LinkChange::Up | LinkChange::Step) {
                    self.add(node, SeenStretch { start: time, end: Time::NEVER, rate, peer, resumes, radio });
                }
            }
        }
        Ok(())
    }

    /// Tells the observer, if there is one, of the links that no message needed.
    pub fn finish(mut self) -> Result<(), RunError> {
        self.leave_behind(Time(Time::NEVER.0 - 1));
        if self.observer.is_some() { self.read_to(Time::NEVER) } else { Ok(()) }
    }

    fn log(&mut self, link: &LinkEvent) {
        let Some(observer) = &mut self.observer else { return };
        let mut tell = |kind| {
            observer(&Event {
                time: link.time,
                kind,
                node: link.a,
                peer: Some(link.b),
                message: None,
                radio: Some(link.radio),
                copy: None,
            })
        };
        if matches!(link.change, LinkChange::Up | LinkChange::Touch) {
            tell(EventKind::LinkUp);
        }
        if matches!(link.change, LinkChange::Down | LinkChange::Touch) {
            tell(EventKind::LinkDown);
        }
    }

    fn add(&mut self, node: NodeId, chance: SeenStretch) {
        let chances = &self.chances[node.index()];
        if chances.len() == chances.capacity() {
            self.prune(node);
        }
        self.chances[node.index()].push_back(chance);
    }

    /// Drops a node's contacts that are over. That moves the rest, so a search does it before it counts them off.
    pub fn prune(&mut self, node: NodeId) {
        let chances = &mut self.chances[node.index()];
        let begun = chances.iter().take_while(|chance| chance.start < self.past).count();
        let mut first_kept = begun;
        for position in (0..begun).rev() {
            if chances[position].end > self.past {
                first_kept -= 1;
                chances[first_kept] = chances[position];
            }
        }
        chances.drain(..first_kept);
    }

    /// A node's contacts from a position on.
    #[inline]
    pub fn of(&self, node: NodeId, from: usize) -> impl Iterator<Item = &SeenStretch> {
        self.chances[node.index()].range(from..)
    }
}
