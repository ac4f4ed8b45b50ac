//! The exchange on a link: purge, deliver, relay.
//!
//! Each step finds its copies through the link's [shortlist](super::shortlist) if the buffer is small, and its
//! [backlog](super::backlog) if it is large. The same news keeps either up to date, and the result is the same.

use super::backlog::Backlog;
use super::buffer::Slot;
use super::candidates::{Decision, Sendable};
use super::labels::{SlotSet, slots_in};
use super::link::LinkEnd;
use super::news::Seen;
use super::turns::Turn;
use super::{Context, Journal, LinkId, List, Lists, Node, Offer, Peer, Removal};
use crate::collections::BitSet;
use crate::scheme::{Acks, Outcome, Scope, SendOrder};
use crate::{Message, MessageId, Priority};

impl Node {
    /// Has a link take in what has changed at both ends since it last looked.
    #[inline(always)]
    fn catch_up(&mut self, link: LinkId, peer: &Lists, at: Context) {
        let (state, all) = (&mut self.links[link.index()], Seen::all(&self.lists, peer));
        if state.seen == all {
            return;
        }
        if self.holdings.buffer.is_large() {
            self.catch_up_on_many(link, peer, at);
        } else if state.seen == Seen::default() {
            // It has yet to look at anything.
            (state.seen, state.to_learn) = (all, true);
        } else {
            let seen = std::mem::replace(&mut state.seen, all);
            state.to_learn |= state.shortlist.read_news(seen, &self.holdings.buffer.labels, &self.lists, peer);
        }
    }

    #[inline(never)]
    fn catch_up_on_many(&mut self, link: LinkId, peer: &Lists, at: Context) {
        if self.buffer().is_sparse() {
            self.pack(at);
            return self.catch_up(link, peer, at);
        }
        let seen = std::mem::replace(&mut self.links[link.index()].seen, Seen::all(&self.lists, peer));
        let to_learn =
            self.with_backlog(link, |node, backlog| backlog.read_news(seen, node, &node.links[link.index()], peer, at));
        let state = &mut self.links[link.index()];
        (state.is_purged, state.is_relayed) = (false, false);
        state.to_learn |= to_learn;
    }

    /// Lends out the backlog of a link.
    #[inline]
    fn with_backlog<T>(&mut self, link: LinkId, search: impl FnOnce(&Self, &mut Backlog) -> T) -> T {
        let mut backlog = self.links[link.index()].backlog.take().unwrap_or_default();
        let found = search(self, &mut backlog);
        self.links[link.index()].backlog = Some(backlog);
        found
    }

    #[inline]
    fn decision<'a>(&'a self, link: LinkId, peer: &'a impl Peer, at: Context<'a>) -> Decision<'a> {
        Decision::new(self, &self.links[link.index()], peer, at)
    }

    /// Removes the copies that the `acks` option lets this node know, from this peer, to be delivered.
    #[inline(always)]
    pub fn purge(&mut self, link: LinkId, peer: &Lists, at: Context, journal: &mut impl Journal) {
        if self.options.acks == Acks::None {
            return;
        }
        self.catch_up(link, peer, at);
        if self.may_purge(&self.links[link.index()]) {
            self.purge_listed(link, peer, at, journal);
        }
    }

    /// Whether a link that has caught up may have something to purge, or to learn by gossip.
    #[inline]
    pub(super) fn may_purge(&self, link: &LinkEnd) -> bool {
        let buffer = self.buffer();
        let is_due = if buffer.is_large() { !link.is_purged } else { link.shortlist.to_purge & buffer.occupied != 0 };
        is_due | (link.to_learn & (self.options.acks == Acks::Gossip))
    }

    #[inline(never)]
    fn purge_listed(&mut self, link: LinkId, peer: &Lists, at: Context, journal: &mut impl Journal) {
        if self.options.acks == Acks::Gossip && std::mem::take(&mut self.links[link.index()].to_learn) {
            self.learn_deliveries(peer, at, journal);
            self.catch_up(link, peer, at);
        }
        if self.buffer().is_large() {
            let slots = self.with_backlog(link, |node, backlog| {
                let [first, second] = node.known_delivered(peer);
                backlog.take_delivered(node, |word| first.word(word) | second.word(word))
            });
            self.links[link.index()].is_purged = slots.is_empty();
            self.remove_delivered(slots, at, journal);
        } else {
            let unchecked = self.links[link.index()].shortlist.to_purge & self.buffer().occupied;
            let (held, buffer) = (self.lists.set(List::Held), self.buffer());
            // A new link has every slot to check, and mostly in vain, which whole words show more quickly.
            let is_worth_asking = unchecked == buffer.occupied && held.words() <= 4 * buffer.len();
            let lists =
                self.known_delivered(peer).into_iter().filter(|list| !(is_worth_asking && held.is_disjoint(list)));
            let slots = lists.fold(0, |slots, list| slots | buffer.labels.within(unchecked, list));
            // Those that are spared stay listed.
            self.links[link.index()].shortlist.to_purge &= !unchecked | slots;
            if slots != 0 {
                self.remove_delivered(slots_in(slots).collect(), at, journal);
            }
        }
    }

    fn learn_deliveries(&mut self, peer: &Lists, at: Context, journal: &mut impl Journal) {
        let (known, mut new) = (self.lists.set(List::KnownDelivered), Vec::new());
        peer.set(List::KnownDelivered).for_each_within(|word| !known.word(word), |message| new.push(message));
        new.into_iter().for_each(|message| self.enlist(List::KnownDelivered, MessageId(message), at.now, journal));
    }

    /// The lists whose messages are to be purged.
    #[inline]
    fn known_delivered<'a>(&'a self, peer: &'a Lists) -> [&'a BitSet; 2] {
        match self.options.acks {
            Acks::Gossip => [self.lists.set(List::KnownDelivered); 2],
            _ => [peer.set(List::Received), peer.set(List::Acknowledged)],
        }
    }

    /// Earliest arrived first, sparing any that is being sent.
    fn remove_delivered(&mut self, mut slots: Vec<Slot>, at: Context, journal: &mut impl Journal) {
        slots.sort_unstable();
        slots.dedup();
        for slot in slots {
            if !self.is_sending(self.buffer().copy(slot).message) {
                self.remove(slot, Removal::Purged, at, journal);
            }
        }
    }

    /// The first copy that is addressed to the peer and that the peer has not received.
    #[inline]
    pub fn next_delivery(&mut self, link: LinkId, peer: &impl Peer, at: Context) -> Outcome<Option<Offer>> {
        if self.has_addressee(link) { self.best_delivery(link, peer, at) } else { Ok(None) }
    }

    #[inline]
    pub(super) fn has_addressee(&self, link: LinkId) -> bool {
        self.first_pass_peers != 0 && self.addressees.contains(&self.links[link.index()].peer)
    }

    #[inline(never)]
    fn best_delivery(&mut self, link: LinkId, peer: &impl Peer, at: Context) -> Outcome<Option<Offer>> {
        self.catch_up(link, peer.lists(), at);
        let best =
            |node: &Self, backlog: Option<&mut _>| node.router.best_delivery(&node.decision(link, peer, at), backlog);
        let best = match self.buffer().is_large() {
            true => self.with_backlog(link, |node, backlog| best(node, Some(backlog))),
            false => best(self, None),
        };
        match best? {
            Sendable::Yes(slot) => {
                let offer = self.decision(link, peer, at).delivery_offer(slot);
                self.note_turn(&offer, at);
                return Ok(Some(offer));
            }
            Sendable::NotNow => {}
            Sendable::No => self.remove_addressee(self.links[link.index()].peer),
        }
        Ok(None)
    }

    /// Works out what an offer will cost its source, if it is sent.
    #[inline]
    fn note_turn(&mut self, offer: &Offer, at: Context) {
        if let Some(turns) = &mut self.turns {
            let Message { priority, source, .. } = at.catalog[offer.message];
            turns.chosen = Some(Turn { message: offer.message, priority, source, bytes: offer.size.0 });
        }
    }

    /// The copy that the scheme would relay to the peer first, if any.
    #[inline(always)]
    pub fn next_relay(&mut self, link: LinkId, peer: &impl Peer, at: Context) -> Outcome<Option<Offer>> {
        if peer.lists().is_choosy | self.turns.is_some() {
            self.agreed_relay(link, peer, at)
        } else {
            self.best_relay(link, peer, at)
        }
    }

    #[inline(never)]
    fn agreed_relay(&mut self, link: LinkId, peer: &impl Peer, at: Context) -> Outcome<Option<Offer>> {
        while let Some(offer) = self.best_relay(link, peer, at)? {
            if !peer.lists().is_choosy || peer.accepts(self.id, &offer, at)? {
                self.note_turn(&offer, at);
                return Ok(Some(offer));
            }
            self.links[link.index()].crossed.insert(offer.message.0);
        }
        Ok(None)
    }

    /// Whether nothing else decides which copy goes first.
    #[inline]
    pub(super) fn goes_by_rank_and_arrival(&self) -> bool {
        self.options.order == SendOrder::Arrival && self.has_one_precedence()
    }

    /// Whether priorities and turns play no part in it.
    #[inline]
    pub(super) fn has_one_precedence(&self) -> bool {
        self.turns.is_none() && self.buffer().has_only(Priority::Normal)
    }

    #[inline(always)]
    fn best_relay(&mut self, link: LinkId, peer: &impl Peer, at: Context) -> Outcome<Option<Offer>> {
        let theirs = peer.lists();
        if !self.may_relay_to(theirs) {
            return Ok(None);
        }
        self.catch_up(link, theirs, at);
        let time_matters = self.answers_drift(theirs);
        if self.buffer().is_large() {
            let is_quiet = self.links[link.index()].is_relayed && !time_matters;
            return if is_quiet { Ok(None) } else { self.best_relay_of_many(link, peer, at) };
        }
        let (state, buffer) = (&mut self.links[link.index()], &self.holdings.buffer);
        let list = &mut state.shortlist;
        if time_matters {
            let all = if self.traits.scope == Scope::Moment { SlotSet::MAX } else { 0 };
            let drifting = self.lists.drifting().iter().chain(theirs.drifting());
            *list.to_relay.get_mut() |=
                drifting.fold(all, |slots, destination| slots | buffer.labels.addressed_to(*destination));
        }
        if let (guest, size, 1..) = list.crowded_out.get()
            && peer.room_for(size, guest, at) >= size
        {
            *list.to_relay.get_mut() |= std::mem::take(&mut list.crowded_out.get_mut().2);
        }
        let unchecked = list.to_relay.get() & buffer.occupied;
        let held = buffer.labels.within(unchecked, theirs.set(List::Held));
        let closed = held | buffer.labels.within(unchecked ^ held, &state.crossed);
        list.leave_out(closed);
        if unchecked == closed {
            return Ok(None);
        }
        self.router.best_in_shortlist(&self.decision(link, peer, at), unchecked & !closed)
    }

    #[inline(never)]
    fn best_relay_of_many(&mut self, link: LinkId, peer: &impl Peer, at: Context) -> Outcome<Option<Offer>> {
        let (best, is_quiet) = self.with_backlog(link, |node, backlog| {
            let decision = node.decision(link, peer, at);
            let is_due = backlog.is_relay_due(&decision);
            (
                if is_due { node.router.best_in_backlog(&decision, backlog) } else { Ok(None) },
                backlog.is_out_of_relays(),
            )
        });
        self.links[link.index()].is_relayed = is_quiet;
        best
    }

    /// The offer of one message, if it is a candidate now: a delivery, or else a relay under a verdict that is
    /// given by its position in [`Protocol::verdicts`](crate::scheme::Protocol::verdicts). This is how the checker
    /// runs the real exchange with no estimator.
    pub fn offer_under(
        &mut self,
        verdict: usize,
        message: MessageId,
        link: LinkId,
        peer: &impl Peer,
        at: Context,
    ) -> Option<Offer> {
        let (decision, slot) = (self.decision(link, peer, at), self.buffer().slot_of(message)?);
        match decision.fit_delivery(decision.copy(slot)) {
            Sendable::Yes(()) => Some(decision.delivery_offer(slot)),
            _ if decision.is_open(decision.copy(slot)) => self.router.relay_under(verdict, slot, &decision),
            _ => None,
        }
    }

    /// Lets every message cross a link again, for links that stay up for hours.
    pub fn forget_crossings(&mut self, link: LinkId) {
        self.links[link.index()].forget_crossings();
    }
}
