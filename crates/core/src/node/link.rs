//! One end of a link.

use super::Offer;
use super::backlog::Backlog;
use super::news::Seen;
use super::shortlist::Shortlist;
use crate::collections::BitSet;
use crate::random::mix;
use crate::scheme::{Options, SendOrder};
use crate::{Bytes, NodeId, Span, Time};

/// A link that is up, at one of its ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinkId(pub(super) u32);

impl LinkId {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Its fields are in order of how rarely they are used, so that a transfer touches few cache lines.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub(super) struct LinkEnd {
    pub contact_start: Time,
    salt: u64,
    /// The second in which the salt was last drawn, under a rule that asks.
    drawn: u32,
    /// Whether another link to the peer has been up at the same time.
    pub has_overlapped: bool,
    /// What is worth a look, if the buffer is large.
    pub backlog: Option<Box<Backlog>>,
    pub crossed: BitSet,
    /// What is worth a look, if it is small.
    pub shortlist: Shortlist,
    pub seen: Seen,
    pub carried: Bytes,
    pub peer: NodeId,
    pub same_scheme: bool,
    /// Whether the peer may know of deliveries that this node does not.
    pub to_learn: bool,
    /// Whether the backlog had nothing more to purge when news was last read.
    pub is_purged: bool,
    /// The same, for relays.
    pub is_relayed: bool,
}

impl LinkEnd {
    /// Starts a contact, keeping the memory of the last one for use again.
    #[inline]
    pub fn open(&mut self, peer: NodeId, same_scheme: bool, contact_start: Time, salt: u64) {
        (self.peer, self.same_scheme) = (peer, same_scheme);
        (self.contact_start, self.carried, self.salt) = (contact_start, Bytes::ZERO, salt);
        self.forget_crossings();
    }

    #[inline]
    pub fn count_crossing(&mut self, offer: &Offer, options: &Options, now: Time) {
        self.carried += offer.size;
        if !options.resend {
            self.crossed.insert(offer.message.0);
        } else if options.order == SendOrder::Random {
            if options.rules.shuffle_each_second {
                let second = ((now + Span(Span::SECOND.0 / 2)).0 / Span::SECOND.0) as u32;
                if std::mem::replace(&mut self.drawn, second) == second {
                    return;
                }
            }
            // Draw a new order, or the same few copies would go round and round.
            self.salt = mix(self.salt);
            self.backlog.iter_mut().for_each(|backlog| backlog.reshuffle());
            self.is_relayed = false;
        }
    }

    /// Lets every message cross again.
    #[inline]
    pub fn forget_crossings(&mut self) {
        self.crossed.clear();
        self.start_afresh();
    }

    /// Forgets what it knew of the buffer.
    #[inline]
    pub fn start_afresh(&mut self) {
        self.seen = Seen::default();
        self.shortlist.list_all();
    }

    /// The place of a copy among those of equal rank. No two copies share one.
    #[inline]
    pub fn place(&self, serial: u64, order: SendOrder) -> u64 {
        match order {
            SendOrder::Arrival => serial,
            SendOrder::Random => mix(self.salt ^ serial),
        }
    }
}
