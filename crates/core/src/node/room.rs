//! Making room in a buffer. A copy gives way to any of a higher priority, and to none of a lower.

use std::cell::{Cell, RefCell};

use super::buffer::Slot;
use super::drop_queue::{DropQueue, DropSearch};
use super::labels::slots_in;
use super::outgoing::OpenSends;
use super::shields::KnownShields;
use super::{Buffer, Context, Journal, Node, Removal};
use crate::scheme::{Estimator, Holder, Need, Outcome};
use crate::{Bytes, Catalog, MessageId, Priority, StoredCopy, Tag, Time};

/// All that decides what may be dropped for a copy from a peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guest {
    /// The tag that it will have.
    pub tag: Tag,
    /// Its priority.
    pub priority: Priority,
}

/// Room that is wanted.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoomWanted {
    pub(super) size: Bytes,
    pub(super) need: Need,
    pub(super) priority: Priority,
}

/// A buffer with the claims that open transfers have on it.
#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct Holdings {
    /// Room that is promised to copies on their way here.
    pub(super) reserved: Bytes,
    /// Copies on their way out, which are never dropped, purged or offered.
    pub(super) outgoing: OpenSends,
    /// How many of those there have been that are over.
    pub(super) settled: u64,
    /// Where a copy that could be dropped was last found. Such copies may be few, so the next search starts there.
    loose_end: Cell<Slot>,
    pub(super) buffer: Buffer,
    pub(super) shields: RefCell<KnownShields>,
}

impl Holdings {
    pub(super) fn new(buffer: Buffer) -> Self {
        let (reserved, outgoing, settled, loose_end, shields) = Default::default();
        Self { buffer, reserved, outgoing, settled, loose_end, shields }
    }

    /// The room that there would be if only copies of this total size were left.
    #[inline]
    fn room_beside(&self, staying: Bytes) -> Bytes {
        Bytes(self.buffer.capacity.0.saturating_sub((staying + self.reserved).0))
    }

    #[inline]
    pub(super) fn free(&self) -> Bytes {
        self.room_beside(self.buffer.used())
    }

    #[inline]
    pub(super) fn is_sending(&self, message: MessageId) -> bool {
        self.outgoing.get(message).is_some()
    }

    /// The function that tells which copies may not be dropped.
    #[inline]
    fn stays(&self, scheme: &impl Estimator, wanted: RoomWanted, now: Time) -> impl Fn(&StoredCopy) -> bool {
        let (shield, sends) = (scheme.shield(wanted.need, now), !self.outgoing.is_empty());
        move |copy| {
            let is_shielded = (copy.priority == wanted.priority) & shield.as_ref().is_some_and(|shields| shields(copy));
            is_shielded | (copy.priority > wanted.priority) | (sends && self.is_sending(copy.message))
        }
    }

    /// The copies of a large buffer from a slot on, less those that are known to be shielded.
    #[inline]
    fn exposed(
        &self,
        mut next: Slot,
        scheme: &impl Estimator,
        wanted: RoomWanted,
        now: Time,
    ) -> impl Iterator<Item = Slot> {
        let shields_hold = wanted.need != Need::Creation && self.buffer.has_only(wanted.priority);
        std::iter::from_fn(move || {
            let found = match shields_hold {
                true => self.shields.borrow_mut().next_exposed(next, &self.buffer, now, |it| scheme.shielded_until(it)),
                false => self.buffer.slots_from(next).next().map(|(slot, _)| slot),
            };
            found.inspect(|slot| next = slot + 1)
        })
    }

    /// Takes copies until there is room for `size` or none is left, and gives the room that there then is.
    #[inline]
    fn take_until_room(&self, size: Bytes, mut next: impl FnMut() -> Option<Slot>) -> Bytes {
        let mut staying = self.buffer.used();
        while self.room_beside(staying) < size
            && let Some(slot) = next()
        {
            staying -= self.buffer.copy(slot).size;
        }
        self.room_beside(staying)
    }

    #[inline]
    pub(super) fn room_for(&self, scheme: &impl Estimator, wanted: RoomWanted, now: Time) -> Bytes {
        let (buffer, stays) = (&self.buffer, self.stays(scheme, wanted, now));
        if !buffer.is_large() {
            let mut loose = slots_in(buffer.occupied).filter(|slot| !stays(buffer.copy(*slot)));
            return self.take_until_room(wanted.size, || loose.next());
        }
        if scheme.shield(wanted.need, now).is_none() {
            let higher = Priority::ALL[wanted.priority.index() + 1..].iter().map(|higher| buffer.used_by(*higher));
            let sent = self.outgoing.iter().filter_map(|open| buffer.get(open.offer.message));
            let sent = sent.filter(|copy| copy.priority <= wanted.priority).map(|copy| copy.size);
            return self.room_beside(Bytes(higher.chain(sent).map(|size| size.0).sum()));
        }
        let start = self.loose_end.get();
        let before = self.exposed(0, scheme, wanted, now).take_while(|slot| *slot < start);
        let round = self.exposed(start, scheme, wanted, now).chain(before);
        let mut loose = round.filter(|slot| !stays(buffer.copy(*slot))).peekable();
        loose.peek().inspect(|slot| self.loose_end.set(**slot));
        self.take_until_room(wanted.size, || loose.next())
    }

    /// Lists the copies to drop among the queue's victims, and gives the room that that makes.
    #[inline]
    pub(super) fn plan_room<S: Estimator>(
        &self,
        scheme: &S,
        own: &Holder<S::Knowledge>,
        wanted: RoomWanted,
        queue: &mut DropQueue,
    ) -> Outcome<Bytes> {
        let (buffer, stays, rank) = (&self.buffer, self.stays(scheme, wanted, own.at.now), scheme.drop_order(own));
        queue.reset();
        if rank.is_none() && buffer.has_only(wanted.priority) {
            let (mut exposed, mut all) = (self.exposed(0, scheme, wanted, own.at.now), buffer.in_drop_order());
            let is_by_slot = buffer.is_large() && !buffer.is_keyed();
            let in_order = std::iter::from_fn(|| if is_by_slot { exposed.next() } else { all.next() });
            let mut loose = in_order.filter(|slot| !stays(buffer.copy(*slot)));
            return Ok(self.take_until_room(wanted.size, || loose.next().inspect(|slot| queue.victims.push(*slot))));
        }
        let mut search = DropSearch { queue, buffer, catalog: own.at.catalog, rank };
        search.start()?;
        let mut staying = buffer.used();
        while self.room_beside(staying) < wanted.size
            && let Some(slot) = search.next(wanted, |copy| scheme.shielded_until(copy) == Some(Time::NEVER))?
        {
            if !stays(buffer.copy(slot)) {
                staying -= buffer.copy(slot).size;
                search.queue.victims.push(slot);
            }
        }
        Ok(self.room_beside(staying))
    }

    /// See [`Buffer::pack`].
    pub(super) fn pack(&mut self, catalog: &Catalog) -> bool {
        let has_moved = self.buffer.pack(catalog);
        if has_moved {
            self.shields.take();
        }
        for open in self.outgoing.iter_mut() {
            open.slot = self.buffer.slot_of(open.offer.message).expect("a copy stays while it is being sent");
        }
        has_moved
    }
}

impl Node {
    /// Whether every copy may be dropped, in the order of the `drop` option. Then the scheme need not be asked.
    #[inline]
    fn drops_plainly(&self, priority: Priority) -> bool {
        !self.has_drop_rules && self.holdings.outgoing.is_empty() && self.buffer().has_only(priority)
    }

    /// See [`Peer::room_for`](super::Peer::room_for).
    #[inline]
    pub(super) fn room(&self, wanted: RoomWanted, now: Time) -> Bytes {
        if self.drops_plainly(wanted.priority) {
            return self.holdings.room_beside(Bytes::ZERO);
        }
        if wanted.size <= self.free() { wanted.size } else { self.router.room_for(&self.holdings, wanted, now) }
    }

    /// Drops copies until a message of this size fits. If that cannot be done, nothing is dropped.
    #[inline(always)]
    pub(super) fn make_room(
        &mut self,
        message: MessageId,
        size: Bytes,
        need: Need,
        at: Context,
        journal: &mut impl Journal,
    ) -> Outcome<bool> {
        let Some(most_used) = self.buffer().capacity.0.checked_sub((self.holdings.reserved + size).0) else {
            return Ok(false);
        };
        let wanted = RoomWanted { size, need, priority: at.catalog.priority(message) };
        if !self.drops_plainly(wanted.priority) {
            return if self.buffer().used().0 <= most_used {
                Ok(true)
            } else {
                self.make_room_by_scheme(wanted, at, journal)
            };
        }
        while self.buffer().used().0 > most_used {
            self.remove(self.buffer().first_to_drop(), Removal::Dropped, at, journal);
        }
        Ok(true)
    }

    /// Makes room as The ONE does, which has no priorities: drops copies until `size` fits or none may go, even if that
    /// is in vain.
    #[inline]
    pub fn shed(&mut self, size: Bytes, at: Context, journal: &mut impl Journal) -> Outcome<()> {
        let Holdings { buffer, reserved, .. } = &self.holdings;
        if size <= buffer.capacity && buffer.used() + *reserved + size > buffer.capacity {
            let (need, priority) = (Need::Relay(Tag::default()), Priority::Normal);
            self.choose_victims(RoomWanted { size: size.max(Bytes(1)), need, priority }, at)?;
            self.drop_victims(at, journal);
        }
        Ok(())
    }

    #[inline(never)]
    fn make_room_by_scheme(&mut self, wanted: RoomWanted, at: Context, journal: &mut impl Journal) -> Outcome<bool> {
        // Asking first is quicker than going through a long queue in vain.
        let is_hopeless = self.buffer().is_large() && self.room(wanted, at.now) < wanted.size;
        let is_possible = !is_hopeless && wanted.size <= self.choose_victims(wanted, at)?;
        if is_possible {
            self.drop_victims(at, journal);
        }
        Ok(is_possible)
    }

    /// Gives the room that dropping them makes.
    fn choose_victims(&mut self, wanted: RoomWanted, at: Context) -> Outcome<Bytes> {
        let room = self.router.plan_room(&self.holdings, wanted, at, &mut self.drop_queue);
        let buffer = &mut self.holdings.buffer;
        buffer.unranked.clear();
        buffer.is_ranked = room.is_ok() && self.drop_queue.may_be_kept(self.traits.keeps_drop_order);
        room
    }

    fn drop_victims(&mut self, at: Context, journal: &mut impl Journal) {
        for position in 0..self.drop_queue.victims.len() {
            self.remove(self.drop_queue.victims[position], Removal::Dropped, at, journal);
        }
    }
}
