//! The stream of links, read some way ahead. Reading many events in a row is much quicker than one at each instant.

use muletrain_core::{LinkEvent, Time};

const BATCH: usize = 64;

pub(super) struct UpcomingLinks<'a> {
    stream: &'a mut dyn Iterator<Item = LinkEvent>,
    end: Time,
    /// As the stream gave them, since copying an event that has just been written stalls the processor. The first that
    /// is missing ends them all.
    batch: [Option<LinkEvent>; BATCH],
    taken: usize,
    is_new: bool,
}

impl<'a> UpcomingLinks<'a> {
    pub fn new(stream: &'a mut dyn Iterator<Item = LinkEvent>, end: Time) -> Self {
        let mut links = Self { stream, end, batch: [None; _], taken: 0, is_new: false };
        links.read_batch();
        links
    }

    #[inline]
    fn first(&self) -> Option<&LinkEvent> {
        self.batch[self.taken % BATCH].as_ref()
    }

    #[inline]
    pub fn next_time(&self) -> Time {
        self.first().map_or(Time::NEVER, |event| event.time)
    }

    /// The events that have been read since this was last asked.
    #[inline]
    pub fn newly_read(&mut self) -> impl Iterator<Item = &LinkEvent> + Clone {
        let count = if std::mem::take(&mut self.is_new) { BATCH } else { 0 };
        self.batch[..count].iter().map_while(Option::as_ref)
    }

    /// Gives `take` each event of an instant.
    #[inline]
    pub fn take_due(&mut self, now: Time, mut take: impl FnMut(&LinkEvent)) {
        while let Some(event) = self.first().filter(|event| event.time == now) {
            take(event);
            self.taken += 1;
            if self.taken == BATCH {
                self.read_batch();
            }
        }
    }

    #[inline(never)]
    fn read_batch(&mut self) {
        (self.taken, self.is_new) = (0, true);
        for place in &mut self.batch {
            *place = self.stream.next();
            if place.as_ref().is_none_or(|event| event.time > self.end) {
                *place = None;
                return;
            }
        }
    }
}
