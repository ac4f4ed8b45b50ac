//! Making room in a buffer.

use super::buffer::Slot;
use super::{Buffer, Context, Journal, Node, Removal};
use crate::collections::BitSet;
use crate::scheme::{Estimator, Holder, Need, Outcome, Rank};
use crate::{Bytes, MessageId, Time};

/// A buffer with the claims that open transfers have on it.
#[derive(Clone, Debug)]
pub(crate) struct Holdings {
    pub(super) buffer: Buffer,
    /// Room that is promised to copies on their way here.
    pub(super) reserved: Bytes,
    /// Copies on their way out, which are never dropped, purged or offered.
    pub(super) sending: BitSet,
}

impl Holdings {
    pub(super) fn new(buffer: Buffer) -> Self {
        Self { buffer, reserved: Bytes::ZERO, sending: BitSet::new() }
    }

    #[inline]
    pub(super) fn free(&self) -> Bytes {
        Bytes(self.buffer.capacity().0.saturating_sub((self.buffer.used() + self.reserved).0))
    }

    #[inline]
    pub(super) fn is_sending(&self, message: MessageId) -> bool {
        self.sending.contains(message.0)
    }

    /// The copies that may be dropped, in the order of the `drop` option.
    #[inline]
    fn droppable(&self, scheme: &impl Estimator, need: Need, now: Time) -> impl Iterator<Item = Slot> {
        self.buffer.in_drop_order().filter(move |slot| {
            let copy = self.buffer.copy(*slot);
            !self.is_sending(copy.message) && !scheme.shields(copy, need, now)
        })
    }

    /// Takes copies until there is room for `size`, and tells whether there then is.
    #[inline]
    fn take_until_room(&self, size: Bytes, mut next: impl FnMut() -> Option<Slot>) -> bool {
        let mut wanted = self.buffer.used() + self.reserved + size;
        while wanted > self.buffer.capacity() {
            let Some(slot) = next() else { return false };
            wanted -= self.buffer.copy(slot).size;
        }
        true
    }

    #[inline]
    pub(super) fn can_make_room(&self, scheme: &impl Estimator, size: Bytes, need: Need, now: Time) -> bool {
        let mut droppable = self.droppable(scheme, need, now);
        self.take_until_room(size, || droppable.next())
    }

    /// Lists the copies to drop, and tells whether that makes room.
    #[inline]
    pub(super) fn plan_room<S: Estimator>(
        &self,
        scheme: &S,
        own: &Holder<S::Knowledge>,
        (size, need): (Bytes, Need),
        victims: &mut Vec<Slot>,
    ) -> Outcome<bool> {
        let mut droppable = self.droppable(scheme, need, own.at.now);
        let Some(mut rank) = scheme.drop_order(own) else {
            return Ok(self.take_until_room(size, || droppable.next().inspect(|slot| victims.push(*slot))));
        };
        let mut ranked = Vec::with_capacity(self.buffer.len());
        for (tie, slot) in droppable.enumerate() {
            ranked.push(std::cmp::Reverse((rank(self.buffer.copy(slot))?.key(), tie as u32, slot)));
        }
        let mut ranked = std::collections::BinaryHeap::from(ranked);
        Ok(self.take_until_room(size, || ranked.pop().map(|first| first.0.2).inspect(|slot| victims.push(*slot))))
    }
}

impl Node {
    /// Drops copies until `size` fits. If that cannot be done, nothing is dropped.
    #[inline]
    pub(super) fn make_room(
        &mut self,
        size: Bytes,
        need: Need,
        at: Context,
        journal: &mut impl Journal,
    ) -> Outcome<bool> {
        if size <= self.free() {
            return Ok(true);
        }
        self.scratch.clear();
        let possible = size <= self.holdings.buffer.capacity()
            && self.router.plan_room(&self.holdings, (size, need), at, &mut self.scratch)?;
        if possible {
            self.remove_scratch(Removal::Dropped, at, journal);
        }
        Ok(possible)
    }

    /// Removes the copies whose slots are listed in the scratch space.
    #[inline]
    pub(super) fn remove_scratch(&mut self, why: Removal, at: Context, journal: &mut impl Journal) {
        for position in 0..self.scratch.len() {
            self.remove(self.scratch[position], why, at, journal);
        }
    }
}
