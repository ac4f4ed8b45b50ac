//! The stream of links, read some way ahead. Reading many events in a row is much quicker than one at each instant.

use muletrain_core::collections::prefetch_one;
use muletrain_core::{LinkEvent, Time};

use super::Engine;

const BATCH: usize = 64;

pub(super) struct UpcomingLinks<'a> {
    stream: &'a mut dyn Iterator<Item = LinkEvent>,
    end: Time,
    /// One that is not full is the last.
    batch: Vec<LinkEvent>,
    taken: usize,
    is_new: bool,
}

impl<'a> UpcomingLinks<'a> {
    pub fn new(stream: &'a mut dyn Iterator<Item = LinkEvent>, end: Time) -> Self {
        let mut links = Self { stream, end, batch: Vec::with_capacity(BATCH), taken: 0, is_new: false };
        links.read_batch();
        links
    }

    #[inline]
    pub fn next_time(&self) -> Time {
        self.batch.get(self.taken).map_or(Time::NEVER, |event| event.time)
    }

    /// The events that have been read since this was last asked.
    #[inline]
    pub fn newly_read(&mut self) -> &[LinkEvent] {
        if std::mem::take(&mut self.is_new) { &self.batch } else { &[] }
    }

    #[inline]
    pub fn take_due(&mut self, now: Time) -> Option<LinkEvent> {
        let event = *self.batch.get(self.taken).filter(|event| event.time == now)?;
        self.taken += 1;
        if self.taken == BATCH {
            self.read_batch();
        }
        Some(event)
    }

    #[inline(never)]
    fn read_batch(&mut self) {
        self.batch.clear();
        self.batch.extend((&mut *self.stream).take(BATCH).take_while(|event| event.time <= self.end));
        (self.taken, self.is_new) = (0, true);
    }
}

impl Engine<'_, '_> {
    /// Asks for the nodes that some events will touch, all at once.
    #[inline(never)]
    pub(super) fn prefetch_ends(&self, events: &[LinkEvent]) {
        let ends = || events.iter().flat_map(|event| [event.a, event.b]).filter(|end| end.index() < self.nodes.len());
        for end in ends() {
            prefetch_one(&self.links.by_node[end.index()]);
            self.nodes[end.index()].prefetch_fields();
        }
        for end in ends() {
            self.links.prefetch(end);
            self.nodes[end.index()].prefetch_contents();
        }
    }
}
