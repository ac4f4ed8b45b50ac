//! Remembering messages for a limited time.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Change, Journal, List, Node};
use crate::scheme::Memory;
use crate::{MessageId, Span, Time};

/// When each message under [`Memory::Received`] was received.
#[derive(Clone, Debug, Default)]
pub(super) struct Lapses {
    received: FxHashMap<MessageId, Time>,
    /// Earliest first. An entry that `received` does not agree with has been overtaken.
    queue: VecDeque<(Time, MessageId)>,
}

impl Lapses {
    pub fn start(&mut self, message: MessageId, received: Time) {
        self.received.insert(message, received);
        self.queue.push_back((received, message));
    }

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
    #[inline(always)]
    pub fn advance(&mut self, now: Time, journal: &mut impl Journal) {
        if self.has_extras
            && let Memory::Received(span) = self.traits.memory
            && self.lapses.queue.front().is_some_and(|(received, _)| *received + span <= now)
        {
            self.lapse_all_due(span, now, journal);
        }
    }

    fn lapse_all_due(&mut self, span: Span, now: Time, journal: &mut impl Journal) {
        while let Some((received, message)) = self.lapses.queue.pop_front_if(|(received, _)| *received + span <= now) {
            if self.lapses.received(message) == Some(received) {
                self.lapse(message, journal);
            }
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
        self.lapses.start(message, now);
        self.lists.insert(List::Remembered, message);
        journal.record(Change::Listed(List::Remembered, message, now));
    }
}
