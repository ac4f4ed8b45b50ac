//! The messages and destinations of a small buffer, side by side, so that a question about all its copies is a few wide
//! steps with no branch.

use wide::u8x16;

use super::buffer::Slot;
use crate::collections::{BitSet, members, prefetch_one};
use crate::{MessageId, NodeId};

/// How many slots a [`SlotSet`] has room for.
pub(super) const FEW: usize = 64;

/// How many slots in a row are looked up together.
const WINDOW: usize = 8;

/// One bit for each slot.
pub(super) type SlotSet = u64;

/// The slots in a set, earliest arrived first.
#[inline]
pub(super) fn slots_in(set: SlotSet) -> impl Iterator<Item = Slot> + Clone {
    members(0, set)
}

/// The low byte of a handle, for each slot.
#[derive(Clone, Debug)]
#[repr(align(64))]
struct LowBytes([[u8; 16]; FEW / 16]);

impl LowBytes {
    #[inline]
    fn matching(&self, handle: u32) -> SlotSet {
        let equal = |bytes: &[u8; 16]| u8x16::from_array(*bytes).simd_eq(u8x16::splat(handle as u8)).to_bitmask();
        self.0.iter().rfold(0, |set, bytes| set << 16 | u64::from(equal(bytes)))
    }
}

/// Its sets may hold too many slots, never too few, and gaps among them.
#[derive(Clone, Debug)]
pub(super) struct Labels {
    /// With a window to spare.
    message_in: [MessageId; FEW + WINDOW],
    messages: LowBytes,
    destinations: LowBytes,
}

impl Labels {
    pub fn new() -> Self {
        Self { message_in: [MessageId(0); _], messages: LowBytes([[0; _]; _]), destinations: LowBytes([[0; _]; _]) }
    }

    #[inline]
    pub fn fill(&mut self, slot: Slot, message: MessageId, destination: NodeId) {
        let slot = slot as usize % FEW;
        self.message_in[slot] = message;
        self.messages.0.as_flattened_mut()[slot] = message.0 as u8;
        self.destinations.0.as_flattened_mut()[slot] = destination.0 as u8;
    }

    #[inline]
    pub fn holding(&self, message: MessageId) -> SlotSet {
        self.messages.matching(message.0)
    }

    #[inline]
    pub fn addressed_to(&self, destination: NodeId) -> SlotSet {
        self.destinations.matching(destination.0)
    }

    #[inline]
    pub fn message_in(&self, slot: Slot) -> MessageId {
        self.message_in[slot as usize % FEW]
    }

    /// As far as a buffer of the usual size has them.
    #[inline]
    pub fn prefetch(&self) {
        prefetch_one(&self.messages);
        prefetch_one(&self.destinations);
        prefetch_one(&self.message_in[0]);
        prefetch_one(&self.message_in[16]);
    }

    /// Those of some slots whose messages are in a set. This answer is exact.
    #[inline]
    pub fn within(&self, slots: SlotSet, set: &BitSet) -> SlotSet {
        let but_first = |slots: SlotSet| slots & slots.wrapping_sub(1);
        match set.words() {
            0 => 0,
            _ if but_first(but_first(but_first(slots))) != 0 => self.within_words(slots, set.as_words()),
            _ => {
                slots_in(slots).fold(0, |found, slot| found | u64::from(set.contains(self.message_in(slot).0)) << slot)
            }
        }
    }

    /// For many slots. Looking up a few in vain is quicker than a loop whose length cannot be predicted.
    #[inline(never)]
    fn within_words(&self, slots: SlotSet, words: &[u64]) -> SlotSet {
        let (mut rest, mut found) = (slots, 0);
        while rest != 0 {
            let (first, mut members) = (rest.trailing_zeros(), 0);
            for message in self.message_in[first as usize % FEW..][..WINDOW].iter().rev() {
                members *= 2;
                if let Some(word) = words.get(message.index() / 64) {
                    members += word >> (message.0 % 64) & 1;
                }
            }
            (found, rest) = (found | members << first, rest & u64::MAX << WINDOW << first);
        }
        found & slots
    }
}
