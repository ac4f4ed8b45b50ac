//! What only some schemes need when a copy comes, changes or goes: tags, a memory, shields, and word of the buffer. A node
//! whose scheme needs none of it pays one test for each step.

use super::buffer::Slot;
use super::{Context, Journal, List, Node};
use crate::scheme::{Memory, Scope};
use crate::{MessageId, StoredCopy, Time};

impl Node {
    /// Each step that `has_extras` guards has its condition here.
    pub(super) fn needs_extras(&self) -> bool {
        let traits = &self.traits;
        traits.spends_tags()
            || traits.memory != Memory::Nothing
            || traits.scope == Scope::Copy
            || self.watches_buffer
            || self.has_drop_rules
    }

    /// For the latest copy.
    #[inline(never)]
    pub(super) fn note_stored(&mut self, now: Time, journal: &mut impl Journal) {
        let slot = self.buffer().end() - 1;
        let &StoredCopy { message, tag, .. } = self.buffer().copy(slot);
        if self.traits.is_spent(tag) {
            self.spent.insert(message.0);
        }
        if self.traits.memory == Memory::Held {
            self.enlist(List::Remembered, message, now, journal);
        }
        if self.watches_buffer {
            self.report_copy(*self.buffer().copy(slot), true);
        }
    }

    /// For the copy with this serial, which has just left a slot.
    #[inline(never)]
    pub(super) fn note_removed(&mut self, slot: Slot, serial: u64) {
        let copy = StoredCopy { serial, ..*self.buffer().copy(slot) };
        self.spent.remove(copy.message.0);
        if self.watches_buffer {
            self.report_copy(copy, false);
        }
    }

    /// For a copy that has been sent on, or may have been.
    #[inline]
    pub(super) fn note_passed(&mut self, message: MessageId, at: Context, journal: &mut impl Journal) {
        if self.has_extras && self.traits.memory == Memory::Passed {
            self.enlist(List::Remembered, message, at.now, journal);
        }
    }

    /// For a copy that is about to be given a new tag.
    #[inline(never)]
    pub(super) fn note_retagging(&mut self, slot: Slot) {
        if self.watches_buffer {
            self.report_copy(*self.buffer().copy(slot), false);
        }
    }

    /// For a copy that has been kept with new marks.
    #[inline(never)]
    pub(super) fn note_kept(&mut self, slot: Slot, has_new_tag: bool) {
        let &StoredCopy { message, tag, .. } = self.buffer().copy(slot);
        self.holdings.shields.get_mut().doubt(slot);
        if has_new_tag && self.watches_buffer {
            self.report_copy(*self.buffer().copy(slot), true);
        }
        if has_new_tag || self.traits.scope == Scope::Copy {
            _ = if self.traits.is_spent(tag) { self.spent.insert(message.0) } else { self.spent.remove(message.0) };
            self.draw_attention_to(message);
        }
    }

    #[inline(never)]
    fn report_copy(&mut self, copy: StoredCopy, stored: bool) {
        let revised = self.router.on_buffer_change(&copy, stored, &self.holdings.buffer);
        self.revise(revised);
    }
}
