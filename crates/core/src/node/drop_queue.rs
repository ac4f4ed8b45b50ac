//! The copies of a buffer in the order in which they are dropped: by priority, the scheme's order, and the `drop`
//! option. It is kept from one drop to the next for as long as the scheme's order holds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Buffer;
use super::buffer::Slot;
use super::room::RoomWanted;
use crate::scheme::{Need, Outcome, Rank};
use crate::{Catalog, Priority, StoredCopy};

type Entry = (Priority, u64, (i64, Slot));

#[derive(Clone, Debug, Default)]
pub(crate) struct DropQueue {
    /// Each copy is in this or the next as it now stands, and perhaps also as it once stood.
    heap: BinaryHeap<Reverse<Entry>>,
    /// Those that were found to be shielded from relays for good. They may be most, and come first.
    shielded: BinaryHeap<Reverse<Entry>>,
    /// What was taken out in the last search. It goes back, as the copies may have stayed.
    taken: Vec<Entry>,
    /// The copies that the last search chose.
    pub(super) victims: Vec<Slot>,
    /// If the last choice of victims went by the queue: whether the scheme had an order of its own.
    was_searched: Option<bool>,
}

impl DropQueue {
    /// Prepares a choice of victims, which may do without the queue.
    pub(super) fn reset(&mut self) {
        self.victims.clear();
        self.was_searched = None;
    }

    /// Whether the next choice can go on from this one, under a scheme that keeps its order or does not.
    pub(super) fn may_be_kept(&self, keeps_order: bool) -> bool {
        self.was_searched.is_some_and(|has_order| keeps_order || !has_order)
    }
}

/// One search of the queue.
pub(super) struct DropSearch<'a, R> {
    pub queue: &'a mut DropQueue,
    pub buffer: &'a Buffer,
    pub catalog: &'a Catalog,
    /// The scheme's order, if it has one.
    pub rank: Option<R>,
}

impl<R: FnMut(&StoredCopy) -> Outcome<f64>> DropSearch<'_, R> {
    /// The entry for what is now in a slot.
    #[inline]
    fn entry(&mut self, slot: Slot) -> Outcome<Option<Entry>> {
        let Some(copy) = self.buffer.occupant(slot) else { return Ok(None) };
        let rank = self.rank.as_mut().map_or(Ok(0), |rank| rank(copy).map(Rank::key))?;
        Ok(Some((copy.priority, rank, self.buffer.drop_key(slot, self.catalog))))
    }

    /// Brings the queue up to date.
    pub fn start(&mut self) -> Outcome<()> {
        let buffer = self.buffer;
        self.queue.was_searched = Some(self.rank.is_some());
        if buffer.is_ranked && self.queue.heap.len() + self.queue.shielded.len() < 2 * buffer.len() {
            let DropQueue { heap, taken, .. } = &mut *self.queue;
            let is_there = |(.., (_, slot)): &Entry| buffer.occupant(*slot).is_some();
            heap.extend(taken.drain(..).filter(is_there).map(Reverse));
            for slot in &buffer.unranked {
                let entry = self.entry(*slot)?;
                self.queue.heap.extend(entry.map(Reverse));
            }
            return Ok(());
        }
        let mut entries = std::mem::take(&mut self.queue.heap).into_vec();
        entries.clear();
        for (slot, _) in buffer.slots_from(0) {
            entries.extend(self.entry(slot)?.map(Reverse));
        }
        self.queue.heap = entries.into();
        self.queue.taken.clear();
        self.queue.shielded.clear();
        Ok(())
    }

    /// The next copy of at most the wanted priority. For a relay, it leaves out those of that very priority that it has
    /// found to be `shielded_for_good`.
    #[inline]
    pub fn next(
        &mut self,
        wanted: RoomWanted,
        shielded_for_good: impl Fn(&StoredCopy) -> bool,
    ) -> Outcome<Option<Slot>> {
        let do_shields_hold = |priority| priority == wanted.priority && wanted.need != Need::Creation;
        loop {
            let DropQueue { heap, shielded, .. } = &mut *self.queue;
            let exposed = shielded.peek().filter(|first| !do_shields_hold(first.0.0));
            let source = if exposed > heap.peek() { shielded } else { heap };
            let Some(&Reverse(entry @ (priority, _, (_, slot)))) = source.peek().filter(|it| it.0.0 <= wanted.priority)
            else {
                return Ok(None);
            };
            source.pop();
            if self.queue.taken.last() == Some(&entry) || self.entry(slot)? != Some(entry) {
                continue;
            }
            if do_shields_hold(priority) && shielded_for_good(self.buffer.copy(slot)) {
                self.queue.shielded.push(Reverse(entry));
            } else {
                self.queue.taken.push(entry);
                return Ok(Some(slot));
            }
        }
    }
}
