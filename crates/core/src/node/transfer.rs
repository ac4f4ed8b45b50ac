//! The life of one transfer, at each of its ends.

use serde::{Deserialize, Serialize};

use super::buffer::Slot;
use super::outgoing::Outgoing;
use super::{Change, Context, Journal, LinkId, List, Node, Removal};
use crate::scheme::{Memory, Need, Outcome};
use crate::{Bytes, MessageId, Note, StoredCopy, Tag, Time};

/// Why a copy is sent, and so what the sender is left with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Purpose {
    /// The receiver is its destination.
    Deliver,
    /// The sender keeps a copy, with these marks.
    Copy(Tag, Note),
    /// The sender keeps none.
    HandOver,
}

/// A transfer as the sender has decided it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Offer {
    /// The message.
    pub message: MessageId,
    /// Its size.
    pub size: Bytes,
    /// How many transfers it will have taken, with this one.
    pub hops: u32,
    /// The tag of the receiver's copy.
    pub tag: Tag,
    /// The note on the receiver's copy.
    pub note: Note,
    /// What the sender is left with.
    pub purpose: Purpose,
    /// Whether the rule chose to relay although it knew that the receiver remembers the message.
    pub despite_memory: bool,
}

/// Why a receiver turns an offer down. That only happens when the sender's view of it was out of date.
///
/// The sender must [abort](Node::abort), whatever the reason. Two nodes that each took `Has` for a confirmation
/// could hand the last two copies over to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It holds the message, or has received it as its destination, or will not carry what it knows to be delivered.
    Has,
    /// The message is already on its way to it.
    Incoming,
    /// The message is in its scheme's memory, which the sender did not know.
    Remembers,
    /// It cannot make room.
    NoRoom,
}

impl Node {
    /// Starts to send what this node has just chosen. Until the transfer is settled, the copy stays as it is.
    #[inline(always)]
    pub fn send(&mut self, offer: &Offer, journal: &mut impl Journal) {
        if let Some(slot) = self.holdings.buffer.slot_of_likely(offer.message, self.offered.get())
            && !self.is_sending(offer.message)
        {
            self.holdings.outgoing.push(Outgoing { offer: *offer, slot });
            self.turns.iter_mut().for_each(|turns| turns.take(offer.message));
            journal.record(Change::Sending(offer));
        }
    }

    /// Whether a transfer of a message from this node is open.
    #[inline]
    pub fn is_sending(&self, message: MessageId) -> bool {
        self.holdings.is_sending(message)
    }

    /// What was offered in that transfer.
    #[inline]
    pub fn open_offer(&self, message: MessageId) -> Option<&Offer> {
        self.holdings.outgoing.get(message).map(|open| &open.offer)
    }

    /// Agrees to take a copy, making room for it and reserving that room; or says why not.
    #[inline]
    pub fn admit(&mut self, offer: &Offer, at: Context, journal: &mut impl Journal) -> Outcome<Result<(), Refusal>> {
        let is_mine = self.is_destination_of(offer, at);
        if self.lists.has(if is_mine { List::Received } else { List::Held }, offer.message)
            || (!is_mine && self.lists.turns_away(offer.message))
        {
            return Ok(Err(Refusal::Has));
        }
        if self.lists.has(List::Incoming, offer.message) {
            return Ok(Err(Refusal::Incoming));
        }
        // While the offer was on its way, this node may have taken the message, passed it on and dropped it.
        if !is_mine && !offer.despite_memory && self.lists.has(List::Remembered, offer.message) {
            return Ok(Err(Refusal::Remembers));
        }
        self.take_in(offer, is_mine, at, journal)
    }

    /// The same for an offer that was chosen just now, with this very node as the [peer](super::Peer).
    #[inline(always)]
    pub fn admit_chosen(
        &mut self,
        offer: &Offer,
        at: Context,
        journal: &mut impl Journal,
    ) -> Outcome<Result<(), Refusal>> {
        self.take_in(offer, offer.purpose == Purpose::Deliver, at, journal)
    }

    #[inline(always)]
    fn take_in(
        &mut self,
        offer: &Offer,
        is_mine: bool,
        at: Context,
        journal: &mut impl Journal,
    ) -> Outcome<Result<(), Refusal>> {
        if !is_mine || self.options.rules.destination_makes_room {
            let has_room = self.make_room(offer.message, offer.size, Need::Relay(offer.tag), at, journal)?;
            if !is_mine && !has_room {
                return Ok(Err(Refusal::NoRoom));
            }
        }
        if !is_mine {
            self.holdings.reserved += offer.size;
        }
        self.lists.insert(List::Incoming, offer.message);
        Ok(Ok(()))
    }

    /// Takes the whole of a copy that was admitted.
    #[inline(always)]
    pub fn receive(&mut self, link: LinkId, offer: &Offer, at: Context, journal: &mut impl Journal) {
        if !self.abandon(offer, at) {
            return;
        }
        self.links[link.index()].count_crossing(offer, &self.options, at.now);
        if self.is_destination_of(offer, at) {
            self.take_as_received(offer.message, at.now, journal);
        } else if !self.lists.has(List::Held, offer.message) {
            let copy = self.arriving(offer.message, offer.size, at);
            self.store(StoredCopy { hops: offer.hops, tag: offer.tag, note: offer.note, ..copy }, at, journal);
            if self.has_extras && matches!(self.traits.memory, Memory::Received(_)) {
                self.remember_receiving(offer.message, at.now, journal);
            }
        }
    }

    /// Lists a message as received without its arriving, as when its bytes have come in another attempt.
    pub fn take_as_received(&mut self, message: MessageId, now: Time, journal: &mut impl Journal) {
        self.enlist(List::Received, message, now, journal);
        self.enlist(List::KnownDelivered, message, now, journal);
    }

    /// How many copies have ever entered its buffer.
    pub fn arrivals(&self) -> u64 {
        self.next_serial
    }

    /// Gives up on a copy that was admitted, and tells whether it was. What was dropped for it stays dropped.
    #[inline]
    pub fn abandon(&mut self, offer: &Offer, at: Context) -> bool {
        let was_admitted = self.lists.remove(List::Incoming, offer.message);
        if was_admitted && !self.is_destination_of(offer, at) {
            self.holdings.reserved -= offer.size;
        }
        was_admitted
    }

    /// Settles a transfer that the receiver is known to have taken.
    #[inline(always)]
    pub fn confirm(&mut self, link: LinkId, message: MessageId, at: Context, journal: &mut impl Journal) {
        let Some(Outgoing { offer, slot }) = self.settle(message, journal) else { return };
        self.links[link.index()].count_crossing(&offer, &self.options, at.now);
        self.note_passed(message, at, journal);
        match offer.purpose {
            Purpose::Copy(tag, note) => self.keep(slot, (tag, note), at, journal),
            Purpose::HandOver => self.remove(slot, Removal::HandedOver, at, journal),
            Purpose::Deliver => {
                if !self.options.rules.forget_delivering {
                    self.enlist(List::Acknowledged, message, at.now, journal);
                }
                self.enlist(List::KnownDelivered, message, at.now, journal);
                if self.options.rules.keep_after_delivery {
                    let copy = self.holdings.buffer.copy(slot);
                    self.keep(slot, (copy.tag, copy.note), at, journal);
                } else {
                    self.remove(slot, Removal::Delivered, at, journal);
                }
            }
        }
    }

    /// Settles a transfer that the receiver is known not to have taken. The sender is as it was.
    #[inline]
    pub fn abort(&mut self, message: MessageId, journal: &mut impl Journal) {
        self.settle(message, journal);
    }

    /// Settles a transfer that the receiver may or may not have taken, as when its answer is lost.
    ///
    /// The sender keeps its copy, which may be the last. In all else it assumes that the copy arrived: it
    /// remembers passing it on, and what it gave (tickets, say) is spent.
    pub fn doubt(&mut self, message: MessageId, at: Context, journal: &mut impl Journal) {
        let Some(Outgoing { offer, slot }) = self.settle(message, journal) else { return };
        self.note_passed(message, at, journal);
        if let Purpose::Copy(tag, note) = offer.purpose {
            self.keep(slot, (tag, note), at, journal);
        }
    }

    #[inline]
    fn is_destination_of(&self, offer: &Offer, at: Context) -> bool {
        at.catalog.destination(offer.message) == self.id
    }

    #[inline(always)]
    fn settle(&mut self, message: MessageId, journal: &mut impl Journal) -> Option<Outgoing> {
        let open = self.holdings.outgoing.take(message)?;
        journal.record(Change::Settled(message));
        self.holdings.settled += 1;
        Some(open)
    }

    /// Keeps a copy that has been sent on.
    #[inline(always)]
    fn keep(&mut self, slot: Slot, (tag, note): (Tag, Note), at: Context, journal: &mut impl Journal) {
        let has_new_tag = tag != self.buffer().copy(slot).tag;
        if has_new_tag {
            self.note_retagging(slot);
        }
        self.holdings.buffer.update(slot, at.catalog, |copy| {
            (copy.tag, copy.note, copy.forwards) = (tag, note, copy.forwards.saturating_add(1));
        });
        journal.record(Change::Updated(self.holdings.buffer.copy(slot)));
        if self.has_extras | has_new_tag {
            self.note_kept(slot, has_new_tag);
        }
    }
}
