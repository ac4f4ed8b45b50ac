//! What makes a copy a candidate on a link, and the plain search for the best one.

use std::cell::Cell;

use super::buffer::Slot;
use super::link::Link;
use super::room::Holdings;
use super::router::Traits;
use super::{Context, List, Lists, Offer, Peer, Purpose};
use crate::collections::BitSet;
use crate::scheme::{Action, Encounter, Holder, Listed, Outcome, Rank, Rule, Scope, SendOrder};
use crate::{Bytes, MessageId, NodeId, Note, StoredCopy, Tag};

/// Both ends of a link, as the sender sees them.
pub(super) struct View<'a> {
    pub holdings: &'a Holdings,
    pub held: &'a BitSet,
    pub relayable: &'a BitSet,
    pub traits: &'a Traits,
    pub order: SendOrder,
    pub theirs: &'a Lists,
    pub peer: &'a dyn Peer,
    pub at: Context<'a>,
}

/// One choice of what to send on a link.
pub(crate) struct Decision<'a> {
    pub(super) view: View<'a>,
    pub(super) link: &'a mut Link,
    /// The last copy that the peer had no room for: it has none for a larger one like it.
    no_room: Cell<(Tag, Bytes)>,
}

/// Whether a copy can be sent.
pub(super) enum Fit<T> {
    Yes(T),
    /// Not while a transfer is open or the peer is full. No news will say when that ends.
    NotNow,
    /// Not until there is news.
    No,
}

impl<'a> Decision<'a> {
    #[inline]
    pub(super) fn new(view: View<'a>, link: &'a mut Link) -> Self {
        Self { view, link, no_room: Cell::new((Tag(0), Bytes(u64::MAX))) }
    }

    #[inline]
    pub(super) fn copy(&self, slot: Slot) -> &'a StoredCopy {
        self.view.holdings.buffer.copy(slot)
    }

    #[inline]
    pub(super) fn place(&self, copy: &StoredCopy) -> u64 {
        self.link.place(copy.serial, self.view.order)
    }

    #[inline]
    fn is_under_way(&self, message: MessageId) -> bool {
        self.view.holdings.is_sending(message) | self.view.theirs.has(List::Incoming, message)
    }

    /// For a copy that is addressed to the peer.
    #[inline]
    pub(super) fn fit_delivery(&self, message: MessageId) -> Fit<()> {
        match self.view.theirs.has(List::Received, message) {
            true => Fit::No,
            false if self.is_under_way(message) => Fit::NotNow,
            false => Fit::Yes(()),
        }
    }

    /// Which of the messages of one word the peer lacks and may be offered, whatever the scheme thinks of it.
    #[inline]
    pub(super) fn lacking(&self, word: usize) -> u64 {
        !(self.view.theirs.set(List::Held).word(word) | self.link.crossed.word(word))
    }

    /// Whether the scheme need be asked about a copy.
    #[inline]
    pub(super) fn is_open(&self, message: MessageId, destination: NodeId) -> bool {
        let word = message.index() / 64;
        ((self.view.relayable.word(word) & self.lacking(word)) >> (message.0 % 64) & 1 != 0)
            & (destination != self.link.peer)
    }

    /// For a copy that [is open](Self::is_open).
    #[inline]
    pub(super) fn fit_relay<S: Rule>(&self, scheme: &S, copy: &StoredCopy, verdict: S::Verdict) -> Fit<Offer> {
        let listed = Listed { peer_remembers: self.view.theirs.has(List::Remembered, copy.message) };
        let (purpose, given) = match scheme.act(verdict, copy.tag, listed) {
            Action::Skip => return Fit::No,
            Action::Copy { kept, given } => (Purpose::Copy(kept, copy.note), given),
            Action::HandOver { given } => (Purpose::HandOver, given),
        };
        if copy.size > self.view.theirs.capacity() {
            return Fit::No;
        }
        let offer = self.offer(copy, purpose, given);
        let (full_for, too_large) = self.no_room.get();
        if self.is_under_way(copy.message) || (offer.tag == full_for && copy.size >= too_large) {
            return Fit::NotNow;
        }
        if !self.view.peer.has_room(copy.size, offer.tag, self.view.at) {
            self.no_room.set((offer.tag, copy.size));
            return Fit::NotNow;
        }
        Fit::Yes(offer)
    }

    #[inline]
    fn offer(&self, copy: &StoredCopy, purpose: Purpose, tag: Tag) -> Offer {
        let (tag, note) = if self.link.same_scheme { (tag, copy.note) } else { (Tag::default(), Note::default()) };
        Offer { message: copy.message, size: copy.size, hops: copy.hops.saturating_add(1), tag, note, purpose }
    }

    /// The offer of a copy, if it can be delivered now.
    pub(super) fn delivery_of(&self, slot: Slot) -> Option<Offer> {
        let copy = self.copy(slot);
        (copy.destination == self.link.peer && matches!(self.fit_delivery(copy.message), Fit::Yes(())))
            .then(|| self.offer(copy, Purpose::Deliver, copy.tag))
    }

    pub(super) fn best_delivery(&mut self) -> Option<Offer> {
        let (best, waiting) = match self.link.backlog.take() {
            Some(mut backlog) => {
                let found = backlog.best_delivery(self);
                self.link.backlog = Some(backlog);
                found
            }
            None => self.scan_deliveries(),
        };
        self.link.due.deliver = best.is_some() || waiting;
        self.delivery_of(best?)
    }

    /// The best copy, and whether any other is only held up.
    fn scan_deliveries(&self) -> (Option<Slot>, bool) {
        let mut waiting = false;
        let best = (self.view.holdings.buffer.entries())
            .filter(|(_, entry)| entry.destination == self.link.peer)
            .filter(|(_, entry)| {
                let fit = self.fit_delivery(entry.message);
                waiting |= matches!(fit, Fit::NotNow);
                matches!(fit, Fit::Yes(()))
            })
            .min_by_key(|(slot, _)| self.place(self.copy(*slot)));
        (best.map(|(slot, _)| slot), waiting)
    }

    #[inline]
    pub(super) fn best_relay<S: Rule>(&mut self, scheme: &S, knowledge: &S::Knowledge) -> Outcome<Option<Offer>> {
        let meeting = Encounter {
            own: Holder { knowledge, buffer: &self.view.holdings.buffer, at: self.view.at },
            peer: self.link.peer,
            // A summary with nothing in it is not worth fetching.
            summary: (size_of::<<S::Knowledge as crate::scheme::Knowledge>::Summary>() > 0)
                .then(|| self.view.peer.summary()?.downcast_ref())
                .flatten(),
        };
        let judge = scheme.judge(&meeting);
        let (best, waiting) = match self.link.backlog.take() {
            Some(mut backlog) => {
                let found = backlog.best_relay(self, scheme, judge)?;
                self.link.backlog = Some(backlog);
                found
            }
            None => self.scan_relays(scheme, judge)?,
        };
        self.link.due.relay = best.is_some() || waiting;
        let Some((slot, mut offer)) = best else { return Ok(None) };
        let (kept, given) = scheme.annotate(&meeting, self.copy(slot))?;
        if let Purpose::Copy(_, note) = &mut offer.purpose {
            *note = kept;
        }
        if self.link.same_scheme {
            offer.note = given;
        }
        Ok(Some(offer))
    }

    /// The best copy, and whether any other is only held up.
    #[inline]
    fn scan_relays<S: Rule>(
        &self,
        scheme: &S,
        mut judge: impl FnMut(&StoredCopy) -> Outcome<(S::Verdict, S::Rank)>,
    ) -> Outcome<(Option<(Slot, Offer)>, bool)> {
        let (mut best, mut best_key, mut waiting) = (None, (u64::MAX, u64::MAX), false);
        let mut last = None;
        for (slot, entry) in self.view.holdings.buffer.entries() {
            if !self.is_open(entry.message, entry.destination) {
                continue;
            }
            let copy = self.copy(slot);
            let (verdict, rank) = match (last, scheme.scope()) {
                (Some((_, answer)), Scope::Peer) => answer,
                (Some((destination, answer)), Scope::Destination) if destination == entry.destination => answer,
                _ => last.insert((entry.destination, judge(copy)?)).1,
            };
            let key = (rank.key(), self.place(copy));
            if best.is_some() && key >= best_key {
                continue;
            }
            match self.fit_relay(scheme, copy, verdict) {
                Fit::Yes(offer) => (best, best_key) = (Some((slot, offer)), key),
                Fit::NotNow => waiting = true,
                Fit::No => {}
            }
            if best.is_some() && !S::Rank::VARIES && self.view.order == SendOrder::Arrival {
                break;
            }
        }
        Ok((best, waiting))
    }
}
