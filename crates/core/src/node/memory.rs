//! Remembering messages for a limited time.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Change, Journal, List, Node};
use crate::scheme::Memory;
use crate::{MessageId, Time};

/// When each message under [`Memory::Received`] was received.
#[derive(Clone, Debug, Default)]
pub(super) struct Lapses {
    received: FxHashMap<MessageId, Time>,
    /// Earliest first. An entry that `received` does not agree with has been overtaken.
    queue: VecDeque<(Time, MessageId)>,
}

impl Lapses {
    pub fn received(&self, message: MessageId) -> Option<Time> {
        self.received.get(&message).copied()
    }

    #[inline]
    pub fn forget(&mut self, message: MessageId) {
        if !self.received.is_empty() {
            self.received.remove(&message);
        }
    }
}

impl Node {
    /// Lets time pass. Call it before the node's lists are read.
    #[inline]
    pub fn advance(&mut self, now: Time, journal: &mut impl Journal) {
        if self.next_lapse <= now {
            self.lapse_all_due(now, journal);
        }
    }

    #[inline(never)]
    fn lapse_all_due(&mut self, now: Time, journal: &mut impl Journal) {
        let Memory::Received(span) = self.traits.memory else { return };
        while let Some((received, message)) = self.lapses.queue.pop_front_if(|(received, _)| *received + span <= now) {
            if self.lapses.received(message) == Some(received) {
                self.lapse(message, journal);
            }
        }
        self.next_lapse = self.lapses.queue.front().map_or(Time::NEVER, |(received, _)| *received + span);
    }

    /// Starts the time for which a message is remembered, under [`Memory::Received`]. They come earliest first.
    pub(super) fn start_lapsing(&mut self, message: MessageId, received: Time) {
        if let Memory::Received(span) = self.traits.memory {
            self.lapses.received.insert(message, received);
            self.lapses.queue.push_back((received, message));
            self.next_lapse = self.next_lapse.min(received + span);
        }
    }

    /// Takes a message out of the scheme's memory, as the passing of time does under [`Memory::Received`].
    pub fn lapse(&mut self, message: MessageId, journal: &mut impl Journal) {
        self.lapses.forget(message);
        if self.lists.remove(List::Remembered, message) {
            journal.record(Change::Lapsed(message));
        }
    }

    /// Notes a copy that came from another node, under [`Memory::Received`].
    pub(super) fn remember_receiving(&mut self, message: MessageId, now: Time, journal: &mut impl Journal) {
        self.advance(now, journal);
        self.start_lapsing(message, now);
        self.lists.insert(List::Remembered, message);
        journal.record(Change::Listed(List::Remembered, message, now));
    }
}
