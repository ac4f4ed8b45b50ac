//! A node's copies (the paper's ML), in order of arrival.
//!
//! A new copy takes the slot after the last, and one that goes leaves a gap. So a slot tells the order of arrival, and is
//! never used again until the copies are [packed](Buffer::pack).

use std::cell::Cell;
use std::collections::BTreeSet;

use super::labels::{FEW, Labels, SlotSet, slots_in};
use crate::collections::{BitSet, is_in};
use crate::scheme::DropOrder;
use crate::{Bytes, Catalog, MessageId, NodeId, Priority, StoredCopy};

/// Where a copy is kept.
pub(super) type Slot = u32;
const NO_SLOT: Slot = u32::MAX;

/// A buffer that holds more copies than this when it is packed is large.
pub(super) const MANY: usize = FEW * 3 / 4;

/// The serial of no copy, which marks a gap.
const VACANT: u64 = u64::MAX;

/// A slot's contents: exactly one cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Entry(StoredCopy);

/// A node's copies.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Buffer {
    entries: Vec<Entry>,
    /// How many slots there are until the next packing.
    slot_count: u32,
    /// In a large buffer, the first slot that is no gap.
    pub(super) earliest: Slot,
    len: u32,
    drop: DropOrder,
    /// Whether the [queue for dropping](super::drop_queue) has all its copies, but for the unranked.
    pub(super) is_ranked: bool,
    was_capacity_read: Cell<bool>,
    used: Bytes,
    pub(super) capacity: Bytes,
    peak: Bytes,
    by_priority: [Bytes; Priority::ALL.len()],
    /// The slots of a small buffer that are no gaps. For a large one it is empty.
    pub(super) occupied: SlotSet,
    /// Kept unless the earliest arrived is dropped first.
    by_drop_key: BTreeSet<(i64, Slot)>,
    /// The slots that have been filled or changed since the buffer was ranked.
    pub(super) unranked: Vec<Slot>,
    /// No copy of a large buffer is smaller than this.
    pub(super) smallest: Bytes,
    /// The index of a large buffer: slots by message.
    slots: Vec<Slot>,
    /// The index of a small buffer.
    pub(super) labels: Labels,
}

impl Buffer {
    pub(super) fn new(capacity: Bytes, drop: DropOrder) -> Self {
        let (by_drop_key, unranked, slots, entries, by_priority) = Default::default();
        Self {
            by_drop_key,
            unranked,
            slots,
            entries,
            slot_count: 4,
            earliest: 0,
            len: 0,
            drop,
            is_ranked: false,
            used: Bytes::ZERO,
            capacity,
            peak: Bytes::ZERO,
            smallest: Bytes::LIMIT,
            was_capacity_read: Cell::new(false),
            by_priority,
            occupied: 0,
            labels: Labels::new(),
        }
    }

    /// How much it can hold.
    #[inline]
    pub fn capacity(&self) -> Bytes {
        self.was_capacity_read.set(true);
        self.capacity
    }

    /// The most that it has held, unless its [capacity](Self::capacity) has been read, and so may have mattered anyway.
    pub fn peak_if_capacity_unread(&self) -> Option<Bytes> {
        (!self.was_capacity_read.get()).then_some(self.peak)
    }

    /// The total size of its copies.
    #[inline]
    pub fn used(&self) -> Bytes {
        self.used
    }

    /// The total size of its copies of one priority.
    #[inline]
    pub fn used_by(&self, priority: Priority) -> Bytes {
        self.by_priority[priority.index()]
    }

    /// Whether it has no copies of another priority.
    #[inline]
    pub(super) fn has_only(&self, priority: Priority) -> bool {
        self.used_by(priority) == self.used
    }

    /// How many copies it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// Whether it holds none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its copy of a message.
    pub fn get(&self, message: MessageId) -> Option<&StoredCopy> {
        self.slot_of(message).map(|slot| self.copy(slot))
    }

    /// Its copies, earliest arrived first.
    pub fn iter(&self) -> impl Iterator<Item = &StoredCopy> {
        self.slots_from(0).map(|(_, copy)| copy)
    }

    /// Whether it has too many slots for a set of them to be one word.
    #[inline]
    pub(super) fn is_large(&self) -> bool {
        self.slot_count as usize > FEW
    }

    #[inline]
    pub(super) fn copy(&self, slot: Slot) -> &StoredCopy {
        &self.entries[slot as usize].0
    }

    /// The slot that the next copy takes.
    #[inline]
    pub(super) fn end(&self) -> Slot {
        self.entries.len() as Slot
    }

    /// The occupied slots from one on, with their copies.
    #[inline]
    pub(super) fn slots_from(&self, first: Slot) -> impl Iterator<Item = (Slot, &StoredCopy)> {
        let (mut few, mut many) = (self.occupied & u64::MAX.unbounded_shl(first), 0..0);
        if self.is_large() {
            many = first.max(self.earliest)..self.end();
        }
        let next = move || match few {
            0 => many.find(|slot| self.occupant(*slot).is_some()),
            all => Some(std::mem::replace(&mut few, all & (all - 1)).trailing_zeros()),
        };
        std::iter::from_fn(next).map(|slot| (slot, self.copy(slot)))
    }

    /// The copy in a slot, unless that is a gap.
    #[inline]
    pub(super) fn occupant(&self, slot: Slot) -> Option<&StoredCopy> {
        Some(self.copy(slot)).filter(|copy| copy.serial != VACANT)
    }

    #[inline]
    pub(super) fn slot_of(&self, message: MessageId) -> Option<Slot> {
        if self.is_large() {
            return self.slots.get(message.index()).copied().filter(|slot| *slot != NO_SLOT);
        }
        slots_in(self.labels.holding(message) & self.occupied).find(|slot| self.labels.message_in(*slot) == message)
    }

    /// The same, for a message that a large buffer holds.
    #[inline]
    pub(super) fn slot_of_held(&self, message: MessageId) -> Slot {
        self.slots[message.index()]
    }

    /// The same as [`slot_of`](Self::slot_of), and quicker if it is the `likely` one.
    #[inline]
    pub(super) fn slot_of_likely(&self, message: MessageId, likely: Slot) -> Option<Slot> {
        let is_there = self.occupied.unbounded_shr(likely) & 1 == 1 && self.labels.message_in(likely) == message;
        if is_there { Some(likely) } else { self.slot_of(message) }
    }

    /// The slots of a small buffer whose copies are addressed to a node, and perhaps a few more.
    #[inline]
    pub(super) fn likely_for(&self, destination: NodeId) -> SlotSet {
        self.labels.addressed_to(destination) & self.occupied
    }

    /// Whether it may have a copy that is addressed to a node.
    #[inline]
    pub(super) fn may_hold_for(&self, destination: NodeId) -> bool {
        self.is_large() | (self.likely_for(destination) != 0)
    }

    /// Calls `visit` with the messages that are `held` here and also set in `mask(word index)`. It goes by the
    /// copies or by the words, whichever is quicker.
    #[inline]
    pub(super) fn for_each_within(&self, held: &BitSet, mask: impl Fn(usize) -> u64, mut visit: impl FnMut(MessageId)) {
        if self.entries.len() * 4 >= held.words() {
            return held.for_each_within(mask, |message| visit(MessageId(message)));
        }
        self.iter().map(|copy| copy.message).filter(|message| is_in(message.0, &mask)).for_each(visit);
    }

    /// The occupied slots in the order of the `drop` option.
    #[inline]
    pub(super) fn in_drop_order(&self) -> impl Iterator<Item = Slot> {
        let (mut keyed, mut arrived) = (self.is_keyed().then(|| self.by_drop_key.iter()), self.slots_from(0));
        std::iter::from_fn(move || match &mut keyed {
            Some(keyed) => keyed.next().map(|(_, slot)| *slot),
            None => arrived.next().map(|(slot, _)| slot),
        })
    }

    /// The first slot [in drop order](Self::in_drop_order), of a buffer that is not empty.
    #[inline]
    pub(super) fn first_to_drop(&self) -> Slot {
        match self.is_keyed() {
            true => self.by_drop_key.first().map_or(NO_SLOT, |(_, slot)| *slot),
            false if self.is_large() => self.earliest,
            false => self.occupied.trailing_zeros(),
        }
    }

    #[inline]
    pub(super) fn is_keyed(&self) -> bool {
        self.drop != DropOrder::Earliest
    }

    /// Where the `drop` option puts a copy: the lowest goes first.
    #[inline]
    pub(super) fn drop_key(&self, slot: Slot, catalog: &Catalog) -> (i64, Slot) {
        let copy = self.copy(slot);
        let key = match self.drop {
            DropOrder::Earliest => 0,
            DropOrder::Latest => -i64::from(slot),
            DropOrder::Oldest => catalog[copy.message].created.0,
            DropOrder::Expiring => catalog[copy.message].expires.0,
            DropOrder::MostForwarded => -i64::from(copy.forwards),
            DropOrder::Largest => -(copy.size.0 as i64),
        };
        (key, slot)
    }

    /// Keeps the orders of dropping in step with a slot that has been filled or changed, or is about to change or go.
    #[inline]
    fn reorder(&mut self, slot: Slot, catalog: &Catalog, is_there: bool) {
        if self.is_keyed() {
            self.set_drop_key(slot, catalog, is_there);
        }
        if is_there && self.is_ranked {
            self.unranked.push(slot);
            self.is_ranked = self.unranked.len() < self.len();
        }
    }

    #[inline(never)]
    fn set_drop_key(&mut self, slot: Slot, catalog: &Catalog, is_there: bool) {
        let key = self.drop_key(slot, catalog);
        _ = if is_there { self.by_drop_key.insert(key) } else { self.by_drop_key.remove(&key) };
    }

    /// Whether it must be [packed](Self::pack) before another copy can be added.
    #[inline]
    pub(super) fn is_out_of_slots(&self) -> bool {
        self.entries.len() == self.slot_count as usize
    }

    /// Whether it is large, and nearly all gaps.
    #[inline]
    pub(super) fn is_sparse(&self) -> bool {
        self.is_large() && self.len() * 4 < self.entries.len()
    }

    /// Closes the gaps, and makes slots for a good share more copies. Tells whether what links know of it is void.
    pub(super) fn pack(&mut self, catalog: &Catalog) -> bool {
        let (was_large, has_gaps, len) = (self.is_large(), self.entries.len() > self.len(), self.len());
        if was_large {
            self.entries.retain(|entry| entry.0.serial != VACANT);
        } else {
            slots_in(self.occupied).enumerate().for_each(|(to, from)| self.entries[to] = self.entries[from as usize]);
            self.entries.truncate(len);
        }
        self.slot_count = if len > MANY { len + len / 2 } else { (4 * len).clamp(4, FEW) } as u32;
        self.entries.reserve_exact(self.slot_count as usize - len);
        (self.occupied, self.earliest, self.smallest) = (0, 0, Bytes::LIMIT);
        if was_large && !self.is_large() {
            self.slots = Vec::new();
        }
        (0..len as Slot).for_each(|slot| self.index(slot, self.copy(slot).message, self.copy(slot).destination));
        self.is_ranked &= !has_gaps;
        if has_gaps && self.is_keyed() {
            self.by_drop_key = (0..len as Slot).map(|slot| self.drop_key(slot, catalog)).collect();
        }
        has_gaps || was_large != self.is_large()
    }

    #[inline(always)]
    fn index(&mut self, slot: Slot, message: MessageId, destination: NodeId) {
        if !self.is_large() {
            self.occupied |= 1 << (slot as usize % FEW);
            return self.labels.fill(slot, message, destination);
        }
        if message.index() >= self.slots.len() {
            self.slots.resize((message.index() + 1).next_multiple_of(256), NO_SLOT);
        }
        self.slots[message.index()] = slot;
        self.smallest = self.smallest.min(self.copy(slot).size);
    }

    /// Adds a copy as the latest arrived. There must be a slot for it.
    #[inline(always)]
    pub(super) fn push(&mut self, copy: StoredCopy, catalog: &Catalog) {
        let slot = self.end();
        self.entries.push(Entry(copy));
        self.index(slot, copy.message, copy.destination);
        self.len += 1;
        self.used += copy.size;
        self.peak = self.peak.max(self.used);
        self.by_priority[copy.priority.index()] += copy.size;
        self.reorder(slot, catalog, true);
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, slot: Slot, catalog: &Catalog) {
        self.reorder(slot, catalog, false);
        let copy = &mut self.entries[slot as usize].0;
        let (message, size, priority) = (copy.message, copy.size, copy.priority);
        copy.serial = VACANT;
        if self.is_large() {
            self.slots[message.index()] = NO_SLOT;
            while self.entries.get(self.earliest as usize).is_some_and(|entry| entry.0.serial == VACANT) {
                self.earliest += 1;
            }
        } else {
            self.occupied &= !(1 << (slot as usize % FEW));
        }
        self.len -= 1;
        self.used -= size;
        self.by_priority[priority.index()] -= size;
    }

    /// Changes a copy's marks or counts.
    #[inline]
    pub(super) fn update(&mut self, slot: Slot, catalog: &Catalog, change: impl FnOnce(&mut StoredCopy)) {
        self.reorder(slot, catalog, false);
        change(&mut self.entries[slot as usize].0);
        self.reorder(slot, catalog, true);
    }
}
