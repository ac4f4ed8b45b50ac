//! The stream of links, read some way ahead. Reading many events in a row is much quicker than one at each instant.

use muletrain_core::{LinkEvent, Time};

const BATCH: usize = 64;

pub(super) struct UpcomingLinks<'a> {
    stream: &'a mut dyn Iterator<Item = LinkEvent>,
    end: Time,
    /// One that is not full is the last.
    batch: Vec<LinkEvent>,
    taken: usize,
}

impl<'a> UpcomingLinks<'a> {
    pub fn new(stream: &'a mut dyn Iterator<Item = LinkEvent>, end: Time) -> Self {
        let mut links = Self { stream, end, batch: Vec::with_capacity(BATCH), taken: 0 };
        links.read_batch();
        links
    }

    #[inline]
    pub fn next_time(&self) -> Time {
        self.batch.get(self.taken).map_or(Time::NEVER, |event| event.time)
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
        self.taken = 0;
    }
}
