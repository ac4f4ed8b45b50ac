//! Messages from their creation to the end of their lifetime.

use std::cmp::Reverse;

use muletrain_core::node::{Context, List, Peer};
use muletrain_core::{Message, MessageId, NodeId, Time};

use super::Engine;
use crate::{EventKind, Fate, MAX_LIVE_MESSAGES, Role, RunError};

impl Engine<'_, '_> {
    /// `removal` is when its copies go. Only junk does not count.
    pub(super) fn create(&mut self, message: Message, removal: Time, counts: bool) -> Result<(), RunError> {
        let network = self.run.network;
        let message = network.addressed(message)?;
        let source = network.identity(message.source);
        if self.expiries.len() >= MAX_LIVE_MESSAGES {
            return Err(RunError::TooManyMessages);
        }
        self.largest = self.largest.max(message.size);
        let id = self.catalog.insert(message);
        let number = self.tally.created(id, &message, counts && self.run.counted.contains(&self.now));
        self.catalog.renumber(id, number);
        self.expiries.push(Reverse((removal, number, id)));
        match network.nodes[source.index()].role {
            Role::Site { base, rate } => self.queue_for_uplink(id, number, base, rate),
            _ => self.start_offloading(id, source)?,
        }
        Ok(())
    }

    /// Puts a message into the first buffer of its journey.
    pub(super) fn start_offloading(&mut self, id: MessageId, node: NodeId) -> Result<(), RunError> {
        let at = Context { now: self.now, catalog: &self.catalog };
        if self.keepers.is_some() && self.run.network.room_at(node).0 > 0 {
            self.keep(id, node);
        } else if self.nodes[node.index()].create(id, at, &mut self.tally.at(node))? {
            self.trim_partials(node);
            self.woken.push(node);
        } else {
            self.tally.count(EventKind::Refused, node, id);
        }
        Ok(())
    }

    /// Ends the lifetimes that end now, oldest message first.
    pub(super) fn expire_messages(&mut self) {
        while let Some(&Reverse((_, _, id))) = self.expiries.peek().filter(|first| first.0.0 == self.now) {
            self.expiries.pop();
            let attempts = self.end_custody(id);
            self.conclude_story(id, Fate::Expired);
            self.expire_at_site(id);
            self.release_held(id);
            std::iter::once(id).chain(attempts).for_each(|handle| self.forget(handle));
            // Before their handles are used again.
            self.report_removals();
        }
    }

    /// `unfinished` is the message's fate if it is undelivered and still has copies.
    fn conclude_story(&mut self, id: MessageId, unfinished: Fate) {
        let holds = |node: NodeId| self.nodes[node.index()].lists().has(List::Held, id);
        self.tally.conclude(id, &self.catalog[id], holds, unfinished);
    }

    /// Aborts a message's transfers, has every node forget it, and frees its handle.
    fn forget(&mut self, id: MessageId) {
        let mut known_to = std::mem::take(&mut self.known_to);
        known_to.clear();
        known_to.extend(self.tally.known_to(id));
        self.abort_transfers_of(id, &known_to);
        let at = Context { now: self.now, catalog: &self.catalog };
        for node in &known_to {
            self.nodes[node.index()].forget(id, at, &mut self.tally.at(*node));
        }
        self.known_to = known_to;
        self.catalog.remove(id);
    }

    /// Oldest link first.
    fn abort_transfers_of(&mut self, id: MessageId, holders: &[NodeId]) {
        self.ending.clear();
        for node in holders.iter().filter(|node| self.nodes[node.index()].is_sending(id)) {
            let carrying = self.links.of(*node).filter(|link| link.transfer.is_some_and(|it| it.message == id));
            self.ending.extend(carrying.map(|link| link.key));
        }
        self.ending.sort_unstable();
        for position in 0..self.ending.len() {
            self.abort_transfer(self.ending[position]);
        }
    }

    /// Ends the stories of the messages that outlive the run.
    pub(super) fn conclude_messages(&mut self) {
        let mut alive = std::mem::take(&mut self.expiries).into_vec();
        alive.sort_unstable_by_key(|Reverse((_, number, _))| *number);
        for Reverse((_, _, id)) in alive {
            self.end_custody(id);
            self.conclude_story(id, Fate::Underway);
        }
    }
}
