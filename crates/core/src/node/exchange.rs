//! The exchange on a link: purge, deliver, relay.

use super::buffer::Slot;
use super::candidates::{Decision, View};
use super::{Context, Journal, LinkId, List, Lists, Node, Offer, Peer, Removal};
use crate::MessageId;
use crate::scheme::{Acks, Outcome, Scope};

impl Node {
    /// Removes the copies that the `acks` option lets this node know, from this peer, to be delivered.
    #[inline]
    pub fn purge(&mut self, link: LinkId, peer: &Lists, at: Context, journal: &mut impl Journal) {
        if self.options.acks == Acks::None {
            return;
        }
        let state = &mut self.links[link.index()];
        state.catch_up(&self.lists, &self.holdings.buffer, peer, at.catalog);
        let learn = self.options.acks == Acks::Gossip && std::mem::take(&mut state.due.learn);
        let purge = state.due.purge;
        if learn {
            self.learn_deliveries(peer, at, journal);
        }
        if purge {
            self.links[link.index()].due.purge = self.remove_delivered(peer, at, journal);
        }
    }

    fn learn_deliveries(&mut self, peer: &Lists, at: Context, journal: &mut impl Journal) {
        let known = self.lists.set(List::KnownDelivered);
        self.scratch.clear();
        peer.set(List::KnownDelivered).for_each_within(|word| !known.word(word), |new| self.scratch.push(new));
        for position in 0..self.scratch.len() {
            self.enlist(List::KnownDelivered, MessageId(self.scratch[position]), at.now, journal);
        }
    }

    /// Tells whether a copy was spared because it is being sent.
    fn remove_delivered(&mut self, peer: &Lists, at: Context, journal: &mut impl Journal) -> bool {
        let delivered = match self.options.acks {
            Acks::Gossip => [self.lists.set(List::KnownDelivered); 2],
            _ => [peer.set(List::Received), peer.set(List::Acknowledged)],
        };
        let (buffer, mut spared) = (&self.holdings.buffer, false);
        self.scratch.clear();
        let mask = |word| delivered[0].word(word) | delivered[1].word(word);
        buffer.for_each_within(self.lists.set(List::Held), mask, |message| {
            if self.holdings.is_sending(message) {
                spared = true;
            } else {
                self.scratch.extend(buffer.slot_of(message));
            }
        });
        self.scratch.sort_unstable_by_key(|slot: &Slot| buffer.copy(*slot).serial);
        self.remove_scratch(Removal::Purged, at, journal);
        spared
    }

    /// The first copy that is addressed to the peer and that the peer has not received.
    #[inline]
    pub fn next_delivery(&mut self, link: LinkId, peer: &impl Peer, at: Context) -> Option<Offer> {
        let state = &mut self.links[link.index()];
        state.catch_up(&self.lists, &self.holdings.buffer, peer.lists(), at.catalog);
        if state.due.deliver && state.backlog.is_none() {
            state.due.deliver = self.holdings.buffer.has_for(state.peer);
        }
        if !state.due.deliver {
            return None;
        }
        self.decide(link, peer, at).0.best_delivery()
    }

    /// The copy that the scheme would relay to the peer first, if any.
    #[inline]
    pub fn next_relay(&mut self, link: LinkId, peer: &impl Peer, at: Context) -> Outcome<Option<Offer>> {
        let (state, buffer, theirs) = (&mut self.links[link.index()], &self.holdings.buffer, peer.lists());
        if !self.traits.ever_relays || buffer.is_empty() || theirs.capacity().0 == 0 {
            return Ok(None);
        }
        state.catch_up(&self.lists, buffer, theirs, at.catalog);
        for drifting in [self.lists.drifting(), theirs.drifting()] {
            drifting.iter().for_each(|destination| state.rejudge(*destination, buffer));
        }
        if self.traits.scope == Scope::Moment {
            state.rejudge_all();
        }
        if !state.due.relay {
            return Ok(None);
        }
        let (mut decision, router) = self.decide(link, peer, at);
        router.best_relay(&mut decision)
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
        let (decision, router) = self.decide(link, peer, at);
        let slot = decision.view.holdings.buffer.slot_of(message)?;
        decision.delivery_of(slot).or_else(|| router.relay_under(verdict, slot, &decision))
    }

    /// Lets every message cross a link again, for links that stay up for hours.
    pub fn forget_crossings(&mut self, link: LinkId) {
        self.links[link.index()].forget_crossings();
    }

    #[inline]
    fn decide<'a>(
        &'a mut self,
        link: LinkId,
        peer: &'a impl Peer,
        at: Context<'a>,
    ) -> (Decision<'a>, &'a dyn super::Router) {
        let view = View {
            holdings: &self.holdings,
            held: self.lists.set(List::Held),
            relayable: &self.relayable,
            traits: &self.traits,
            order: self.options.order,
            theirs: peer.lists(),
            peer,
            at,
        };
        (Decision::new(view, &mut self.links[link.index()]), &*self.router)
    }
}
