//! The search for what to do on a link, while the buffer is small.
//!
//! A link keeps the sets of slots that are worth a look, which at first have all, also those still to be filled. A look
//! takes out those that cannot be sent, and [news](super::news) puts them back. A set may hold too much, never too little.

use std::cell::Cell;

use super::buffer::Slot;
use super::candidates::{Decision, DeliveryOrder, Hindrance, Obstacle, Relay, Sendable};
use super::labels::{Labels, SlotSet, slots_in};
use super::news::{News, Seen};
use super::{Guest, List, Lists, contenders, scan};
use crate::Bytes;
use crate::scheme::{Encounter, Outcome, Rule};

/// Looking at every slot is quicker than reading more news than this.
const NEWS_WORTH_READING: u64 = 6;

#[derive(Clone, Debug)]
#[repr(C)]
pub(super) struct Shortlist {
    /// Relays that wait only until the peer has this much room for such a copy. They are not in `to_relay`.
    pub crowded_out: Cell<(Guest, Bytes, SlotSet)>,
    pub to_purge: SlotSet,
    pub to_relay: Cell<SlotSet>,
}

impl Default for Shortlist {
    #[inline]
    fn default() -> Self {
        Self { crowded_out: Default::default(), to_purge: SlotSet::MAX, to_relay: Cell::new(SlotSet::MAX) }
    }
}

impl Shortlist {
    #[inline]
    pub fn list_all(&mut self) {
        (self.crowded_out.get_mut().2, self.to_purge, *self.to_relay.get_mut()) = (0, SlotSet::MAX, SlotSet::MAX);
    }

    /// Takes in the news of both ends. Tells whether the peer may know of deliveries that this node does not.
    #[inline(always)]
    pub fn read_news(&mut self, seen: Seen, labels: &Labels, own: &Lists, peer: &Lists) -> bool {
        let (mut to_relay, mut to_purge, mut to_learn) = (0, 0, false);
        let is_whole = seen.read(
            own,
            peer,
            NEWS_WORTH_READING,
            #[inline(always)]
            |news| match news {
                News::Sendable(message) => to_relay |= labels.holding(message),
                News::Delivered(message) => {
                    to_learn |= !own.has(List::KnownDelivered, message);
                    to_purge |= labels.holding(message);
                }
                News::Estimate(destination) => to_relay |= labels.addressed_to(destination),
                News::Estimates => to_relay = SlotSet::MAX,
            },
        );
        let missed = u64::from(!is_whole).wrapping_neg();
        *self.to_relay.get_mut() |= to_relay | missed;
        self.to_purge |= to_purge | missed;
        to_learn | !is_whole
    }

    #[inline]
    pub fn leave_out(&self, slots: SlotSet) {
        self.to_relay.set(self.to_relay.get() & !slots);
    }

    /// Sets aside relays that wait only for room, unless others wait for another kind of room.
    fn crowd_out(&self, slots: SlotSet, guest: Guest, size: Bytes) {
        let (other, least, waiting) = self.crowded_out.get();
        if waiting == 0 || other == guest {
            self.crowded_out.set((guest, if waiting == 0 { size } else { size.min(least) }, waiting | slots));
            self.leave_out(slots);
        }
    }
}

/// The best of some slots to relay. Those that must wait for news or for room leave the link's shortlist.
#[inline]
pub(super) fn best_relay<S: Rule>(
    decision: &Decision,
    slots: SlotSet,
    scheme: &S,
    meeting: &Encounter<S::Knowledge>,
) -> Outcome<Option<Relay>> {
    let (list, hindrance, mut declined) = (&decision.link.shortlist, &mut Hindrance::default(), 0);
    let note = |slot, is_declined| declined |= u64::from(is_declined) << slot;
    let best = match S::HAS_DEAR_RANKS {
        true => contenders::best_relay(decision, hindrance, slots, scheme, meeting, note)?,
        false => scan::best_relay(decision, hindrance, || slots_in(slots), scheme, scheme.judge(meeting), note)?,
    };
    list.leave_out(declined);
    if let (None, Obstacle::Room(guest, size)) = (best, hindrance.obstacle) {
        list.crowd_out(slots & !declined, guest, size);
    }
    Ok(best)
}

/// The first copy that can be delivered now.
pub(super) fn best_delivery(decision: &Decision, mut order: DeliveryOrder) -> Outcome<Sendable<Slot>> {
    let (mut best, mut without_one) = (None, Sendable::No);
    let buffer = decision.node.buffer();
    for slot in slots_in(buffer.likely_for(decision.link.peer)) {
        let copy = decision.copy(slot);
        match decision.fit_delivery(copy) {
            Sendable::Yes(()) => {
                let key = decision.standing(copy, order.rank(copy)?);
                best = best.filter(|(best, _)| *best < key).or(Some((key, slot)));
            }
            Sendable::NotNow => without_one = Sendable::NotNow,
            Sendable::No => {}
        }
    }
    Ok(best.map_or(without_one, |(_, slot)| Sendable::Yes(slot)))
}
