//! The copies of a large buffer that are known to be shielded from relays for now, so that a search for room can step
//! over them many at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Buffer;
use super::buffer::Slot;
use crate::collections::BitSet;
use crate::{StoredCopy, Time};

#[derive(Clone, Debug, Default)]
pub(super) struct KnownShields {
    /// Their slots, and the gaps that have been seen.
    slots: BitSet,
    ends: BinaryHeap<Reverse<(Time, Slot)>>,
}

impl KnownShields {
    /// For a copy that has changed.
    #[inline]
    pub fn doubt(&mut self, slot: Slot) {
        self.slots.remove(slot);
    }

    /// The first copy from `slot` on that is not shielded `until` after now.
    #[inline]
    pub fn next_exposed(
        &mut self,
        mut slot: Slot,
        buffer: &Buffer,
        now: Time,
        until: impl Fn(&StoredCopy) -> Option<Time>,
    ) -> Option<Slot> {
        while let Some(&Reverse((_, ended))) = self.ends.peek().filter(|first| first.0.0 <= now) {
            self.ends.pop();
            self.doubt(ended);
        }
        slot = slot.max(buffer.earliest);
        while slot < buffer.end() {
            match (self.slots.word(slot as usize / 64) >> (slot % 64)).trailing_ones() {
                0 => {
                    if let Some(copy) = buffer.occupant(slot) {
                        let Some(end) = until(copy).filter(|end| *end > now) else { return Some(slot) };
                        self.ends.extend((end != Time::NEVER).then_some(Reverse((end, slot))));
                    }
                    self.slots.insert(slot);
                }
                known => slot += known,
            }
        }
        None
    }
}
