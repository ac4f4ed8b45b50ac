//! One end of a link.

use super::backlog::Backlog;
use super::shortlist::Shortlist;
use super::{Lists, Offer};
use crate::collections::BitSet;
use crate::random::mix;
use crate::scheme::{Options, SendOrder};
use crate::{Bytes, NodeId, Span, Time};

/// A link that is up, at one of its ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinkId(pub(super) u32);

impl LinkId {
    #[inline(always)]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Link {
    pub peer: NodeId,
    pub same_scheme: bool,
    /// Whether another link to the peer has been up at the same time.
    pub has_overlapped: bool,
    /// What is worth a look, while the buffer is small.
    pub shortlist: Shortlist,
    /// What is worth a look, once it is large.
    pub backlog: Option<Box<Backlog>>,
    /// The [count of news](Self::news_count) at which the backlog last had nothing to purge.
    pub purged_at: u64,
    /// The same, for relays.
    pub relayed_at: u64,
    pub crossed: BitSet,
    pub contact_start: Time,
    pub carried: Bytes,
    salt: u64,
    /// The second in which the salt was last drawn, under a rule that asks.
    drawn: i64,
}

impl Link {
    /// Starts a contact, keeping the memory of the last one for use again.
    #[inline]
    pub fn open(&mut self, peer: NodeId, same_scheme: bool, contact_start: Time, salt: u64) {
        (self.peer, self.same_scheme) = (peer, same_scheme);
        (self.contact_start, self.carried, self.salt) = (contact_start, Bytes::ZERO, salt);
        self.forget_crossings();
    }

    #[inline(always)]
    pub fn count_crossing(&mut self, offer: &Offer, options: &Options, now: Time) {
        self.carried += offer.size;
        if !options.resend {
            self.crossed.insert(offer.message.0);
        } else if options.order == SendOrder::Random {
            if options.rules.shuffle_each_second {
                let second = (now + Span(Span::SECOND.0 / 2)).0 / Span::SECOND.0;
                if std::mem::replace(&mut self.drawn, second) == second {
                    return;
                }
            }
            // Draw a new order, or the same few copies would go round and round.
            self.salt = mix(self.salt);
            self.restart_backlog();
        }
    }

    /// Lets every message cross again.
    #[inline]
    pub fn forget_crossings(&mut self) {
        self.crossed.clear();
        self.shortlist = Shortlist::default();
        self.restart_backlog();
    }

    #[inline]
    fn restart_backlog(&mut self) {
        (self.purged_at, self.relayed_at) = (0, 0);
        self.backlog.iter_mut().for_each(|backlog| backlog.start_afresh());
    }

    /// A number above zero that rises with all news for this end of a link.
    #[inline(always)]
    pub fn news_count(own: &Lists, peer: &Lists) -> u64 {
        own.own_news.count() + peer.news.count()
    }

    /// The place of a copy among those of equal rank. No two copies share one.
    #[inline(always)]
    pub fn place(&self, serial: u64, order: SendOrder) -> u64 {
        match order {
            SendOrder::Arrival => serial,
            SendOrder::Random => mix(mix(self.salt) ^ serial),
        }
    }
}
