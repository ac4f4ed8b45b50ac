//! A node's copies (the paper's ML), in order of arrival.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::collections::BitSet;
use crate::scheme::DropOrder;
use crate::{Bytes, Catalog, MessageId, NodeId, StoredCopy};

/// Up to this many copies, going through them all beats keeping indexes.
const FEW: usize = 32;

/// Where a copy is kept. It stays there until it is removed.
pub(super) type Slot = u32;
const NO_SLOT: Slot = u32::MAX;

/// What is read most often about a slot, kept apart so that a small buffer's entries fit a few cache lines.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub message: MessageId,
    pub destination: NodeId,
    earlier: Slot,
    later: Slot,
}

const VACANT: Entry =
    Entry { message: MessageId(u32::MAX), destination: NodeId(u32::MAX), earlier: NO_SLOT, later: NO_SLOT };

/// A node's copies.
#[derive(Clone, Debug)]
pub struct Buffer {
    entries: Vec<Entry>,
    copies: Vec<StoredCopy>,
    earliest: Slot,
    latest: Slot,
    /// The first vacant slot; the others are chained to it.
    vacant: Slot,
    len: usize,
    used: Bytes,
    capacity: Bytes,
    drop: DropOrder,
    /// Kept once the buffer [is large](Self::is_large).
    slots: FxHashMap<MessageId, Slot>,
    /// Kept unless the drop order is by arrival.
    by_drop_key: BTreeSet<(i64, u64, Slot)>,
}

impl Buffer {
    pub(super) fn new(capacity: Bytes, drop: DropOrder) -> Self {
        Self {
            entries: Vec::new(),
            copies: Vec::new(),
            earliest: NO_SLOT,
            latest: NO_SLOT,
            vacant: NO_SLOT,
            len: 0,
            used: Bytes::ZERO,
            capacity,
            drop,
            slots: FxHashMap::default(),
            by_drop_key: BTreeSet::new(),
        }
    }

    /// How much it can hold.
    #[inline]
    pub fn capacity(&self) -> Bytes {
        self.capacity
    }

    /// The total size of its copies.
    #[inline]
    pub fn used(&self) -> Bytes {
        self.used
    }

    /// How many copies it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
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
        self.entries().map(|(slot, _)| self.copy(slot))
    }

    /// Whether it has ever held more than a few copies.
    #[inline]
    pub(super) fn is_large(&self) -> bool {
        self.entries.len() > FEW
    }

    #[inline]
    pub(super) fn copy(&self, slot: Slot) -> &StoredCopy {
        &self.copies[slot as usize]
    }

    #[inline]
    pub(super) fn is_occupied(&self, slot: Slot) -> bool {
        self.entries[slot as usize].message != VACANT.message
    }

    #[inline]
    pub(super) fn slot_of(&self, message: MessageId) -> Option<Slot> {
        if self.is_large() {
            return self.slots.get(&message).copied();
        }
        self.entries.iter().position(|entry| entry.message == message).map(|slot| slot as Slot)
    }

    /// Whether some copy is addressed to a node. For small buffers only.
    #[inline]
    pub(super) fn has_for(&self, destination: NodeId) -> bool {
        self.entries.iter().fold(false, |found, entry| found | (entry.destination == destination))
    }

    /// The occupied slots, earliest arrived first.
    #[inline]
    pub(super) fn entries(&self) -> impl Iterator<Item = (Slot, &Entry)> {
        let mut next = self.earliest;
        std::iter::from_fn(move || {
            let entry = self.entries.get(next as usize)?;
            Some((std::mem::replace(&mut next, entry.later), entry))
        })
    }

    /// Calls `visit` with the messages in `among`, a subset of those held, that are also set in `mask(word index)`.
    /// It goes by the copies or by the words, whichever are fewer.
    #[inline]
    pub(super) fn for_each_within(
        &self,
        among: &BitSet,
        mask: impl Fn(usize) -> u64,
        mut visit: impl FnMut(MessageId),
    ) {
        if self.len >= among.words() / 2 {
            return among.for_each_within(mask, |message| visit(MessageId(message)));
        }
        for (_, entry) in self.entries() {
            let word = entry.message.index() / 64;
            if (among.word(word) & mask(word)) >> (entry.message.0 % 64) & 1 != 0 {
                visit(entry.message);
            }
        }
    }

    /// The occupied slots in the order of the `drop` option.
    #[inline]
    pub(super) fn in_drop_order(&self) -> impl Iterator<Item = Slot> {
        let backwards = self.drop == DropOrder::Latest;
        let mut next = if backwards { self.latest } else { self.earliest };
        let mut keyed = (!self.by_drop_key.is_empty()).then(|| self.by_drop_key.iter());
        std::iter::from_fn(move || match &mut keyed {
            Some(keyed) => keyed.next().map(|(_, _, slot)| *slot),
            None => {
                let entry = self.entries.get(next as usize)?;
                Some(std::mem::replace(&mut next, if backwards { entry.earlier } else { entry.later }))
            }
        })
    }

    #[inline]
    fn drop_key(&self, slot: Slot, catalog: &Catalog) -> Option<(i64, u64, Slot)> {
        if matches!(self.drop, DropOrder::Earliest | DropOrder::Latest) {
            return None;
        }
        let copy = self.copy(slot);
        let key = match self.drop {
            DropOrder::Oldest => catalog[copy.message].created.0,
            DropOrder::Expiring => catalog[copy.message].expires.0,
            DropOrder::MostForwarded => -i64::from(copy.forwards),
            _ => -(copy.size.0 as i64),
        };
        Some((key, copy.serial, slot))
    }

    /// Adds a copy as the latest arrived.
    #[inline]
    pub(super) fn push(&mut self, copy: StoredCopy, catalog: &Catalog) {
        if self.vacant == NO_SLOT {
            self.grow();
        }
        let slot = self.vacant;
        let entry =
            Entry { message: copy.message, destination: copy.destination, earlier: self.latest, later: NO_SLOT };
        self.vacant = std::mem::replace(&mut self.entries[slot as usize], entry).later;
        self.copies[slot as usize] = copy;
        *self.entries.get_mut(self.latest as usize).map_or(&mut self.earliest, |last| &mut last.later) = slot;
        self.latest = slot;
        self.len += 1;
        self.used += copy.size;
        if self.is_large() {
            self.slots.insert(copy.message, slot);
        }
        if let Some(key) = self.drop_key(slot, catalog) {
            self.by_drop_key.insert(key);
        }
    }

    #[cold]
    fn grow(&mut self) {
        if self.entries.len() == FEW {
            self.slots = self.entries().map(|(slot, entry)| (entry.message, slot)).collect();
        }
        self.vacant = self.entries.len() as Slot;
        self.entries.push(VACANT);
        self.copies.push(StoredCopy::default());
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: Slot, catalog: &Catalog) -> StoredCopy {
        if let Some(key) = self.drop_key(slot, catalog) {
            self.by_drop_key.remove(&key);
        }
        let entry = std::mem::replace(&mut self.entries[slot as usize], Entry { later: self.vacant, ..VACANT });
        self.vacant = slot;
        *self.entries.get_mut(entry.earlier as usize).map_or(&mut self.earliest, |e| &mut e.later) = entry.later;
        *self.entries.get_mut(entry.later as usize).map_or(&mut self.latest, |e| &mut e.earlier) = entry.earlier;
        if self.is_large() {
            self.slots.remove(&entry.message);
        }
        let copy = *self.copy(slot);
        self.len -= 1;
        self.used -= copy.size;
        copy
    }

    /// Changes a copy's marks or counts.
    #[inline]
    pub(super) fn update(&mut self, slot: Slot, catalog: &Catalog, change: impl FnOnce(&mut StoredCopy)) {
        let before = self.drop_key(slot, catalog);
        change(&mut self.copies[slot as usize]);
        if let (Some(before), Some(after)) = (before, self.drop_key(slot, catalog))
            && before != after
        {
            self.by_drop_key.remove(&before);
            self.by_drop_key.insert(after);
        }
    }
}
