//! Sets of a small buffer's slots, each in one word. Most looks at a link find nothing to do, and these let them
//! say so in a few instructions with no branch.

use wide::u8x16;

use super::buffer::Slot;
use crate::collections::{BitSet, members};
use crate::{MessageId, NodeId};

/// How many slots a [`SlotSet`] has room for.
pub(super) const FEW: usize = 64;

/// One bit for each slot.
pub(super) type SlotSet = u64;

/// The slots in a set.
#[inline(always)]
pub(super) fn slots_in(set: SlotSet) -> impl Iterator<Item = Slot> {
    members(0, set)
}

/// The low byte of a handle, for each slot.
#[derive(Clone, Debug)]
struct Prints([[u8; 16]; FEW / 16]);

impl Prints {
    #[inline(always)]
    fn matching(&self, handle: u32, among: SlotSet) -> SlotSet {
        let print = u8x16::splat(handle as u8);
        let part =
            |index: usize| u64::from(u8x16::from_array(self.0[index]).simd_eq(print).to_bitmask()) << (16 * index);
        let upper = if among >> 32 == 0 { 0 } else { part(2) | part(3) };
        (part(0) | part(1) | upper) & among
    }
}

/// How many changes back a link can ask about.
const CHANGES_KEPT: usize = 8;

/// Answers questions about a small buffer with sets that may hold too many slots, never too few.
#[derive(Clone, Debug)]
pub(super) struct SlotSets {
    occupied: SlotSet,
    change_count: u64,
    /// At `n`: the slots that the last `n` changes were to. The last entry stands for any more than that.
    changed: [SlotSet; CHANGES_KEPT + 2],
    message_in: [MessageId; FEW],
    messages: Prints,
    destinations: Prints,
}

impl SlotSets {
    pub fn new() -> Self {
        let (messages, destinations) = (Prints([[0; 16]; FEW / 16]), Prints([[0; 16]; FEW / 16]));
        let mut changed = [0; CHANGES_KEPT + 2];
        changed[CHANGES_KEPT + 1] = SlotSet::MAX;
        let message_in = [MessageId::default(); FEW];
        Self { occupied: 0, change_count: 0, changed, message_in, messages, destinations }
    }

    #[inline(always)]
    pub fn fill(&mut self, slot: Slot, message: MessageId, destination: NodeId) {
        let slot = slot as usize % FEW;
        self.messages.0.as_flattened_mut()[slot] = message.0 as u8;
        self.destinations.0.as_flattened_mut()[slot] = destination.0 as u8;
        self.message_in[slot] = message;
        self.occupied |= 1 << slot;
        self.mark_changed(1 << slot);
    }

    #[inline(always)]
    pub fn vacate(&mut self, slot: Slot) {
        self.occupied &= !(1 << (slot as usize % FEW));
    }

    #[inline(always)]
    pub fn occupied(&self) -> SlotSet {
        self.occupied
    }

    #[inline(always)]
    pub fn holding(&self, message: MessageId) -> SlotSet {
        self.messages.matching(message.0, self.occupied)
    }

    #[inline(always)]
    pub fn addressed_to(&self, destination: NodeId) -> SlotSet {
        self.destinations.matching(destination.0, self.occupied)
    }

    #[inline(always)]
    pub fn message_in(&self, slot: Slot) -> MessageId {
        self.message_in[slot as usize % FEW]
    }

    /// Those of some slots whose messages are in a set. This answer is exact.
    #[inline(always)]
    pub fn within(&self, slots: SlotSet, messages: &BitSet) -> SlotSet {
        if messages.words() == 0 {
            return 0;
        }
        slots_in(slots).fold(0, |found, slot| found | u64::from(messages.contains(self.message_in(slot).0)) << slot)
    }

    /// Notes that something about these slots is worth another look on every link.
    #[inline(always)]
    pub fn mark_changed(&mut self, slots: SlotSet) {
        let before = self.changed;
        (0..CHANGES_KEPT).for_each(|age| self.changed[age + 1] = before[age] | slots);
        self.change_count += 1;
    }

    /// The slots that have changed since `seen` was last brought up to date, as it now is again.
    #[inline(always)]
    pub fn changed_since(&self, seen: &mut u64) -> SlotSet {
        let missed = self.change_count - std::mem::replace(seen, self.change_count);
        self.changed[missed.min(CHANGES_KEPT as u64 + 1) as usize]
    }
}
