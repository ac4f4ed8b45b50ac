//! One end of a link: what has crossed it, and whether it is worth another look.

use super::backlog::Backlog;
use super::lists::{NEWS_KEPT, News};
use super::{Buffer, List, Lists, Offer};
use crate::collections::BitSet;
use crate::random::mix;
use crate::scheme::{Options, SendOrder};
use crate::{Bytes, Catalog, MessageId, NodeId, Time};

/// A link that is up, at one of its ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinkId(pub(super) u32);

impl LinkId {
    #[inline]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The steps that might find something to do. Each is cleared when it finds nothing, and set again by news.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Due {
    pub learn: bool,
    pub purge: bool,
    pub deliver: bool,
    pub relay: bool,
}

const ALL_DUE: Due = Due { learn: true, purge: true, deliver: true, relay: true };

/// With a small buffer, looking through it is quicker than reading more news than this.
const NEWS_WORTH_READING: u64 = 6;

#[derive(Clone, Debug, Default)]
pub(super) struct Link {
    pub is_up: bool,
    pub same_scheme: bool,
    pub peer: NodeId,
    pub due: Due,
    /// How much of its own and the peer's news it has read.
    seen: (u64, u64),
    pub crossed: BitSet,
    /// Kept once the buffer is large.
    pub backlog: Option<Box<Backlog>>,
    pub contact_start: Time,
    pub carried: Bytes,
    salt: u64,
}

impl Link {
    /// Starts a contact, keeping the memory of the last one for use again.
    #[inline]
    pub fn open(&mut self, peer: NodeId, same_scheme: bool, contact_start: Time, salt: u64) {
        (self.is_up, self.peer, self.same_scheme) = (true, peer, same_scheme);
        (self.contact_start, self.carried, self.salt) = (contact_start, Bytes::ZERO, salt);
        // So far back that all news counts as missed.
        self.seen = (0_u64.wrapping_sub(2 * NEWS_KEPT), 0);
        self.crossed.clear();
    }

    #[inline]
    pub fn count_crossing(&mut self, offer: &Offer, options: &Options) {
        self.carried += offer.size;
        if !options.resend {
            self.crossed.insert(offer.message.0);
        } else if options.order == SendOrder::Random {
            // The same few copies would otherwise go round and round.
            self.salt = mix(self.salt);
            self.start_afresh();
        }
    }

    #[inline]
    pub fn forget(&mut self, message: MessageId) {
        self.crossed.remove(message.0);
    }

    /// Lets every message cross again.
    pub fn forget_crossings(&mut self) {
        self.crossed.clear();
        self.start_afresh();
    }

    /// The place of a copy among those of equal rank. No two copies share one.
    #[inline]
    pub fn place(&self, serial: u64, order: SendOrder) -> u64 {
        match order {
            SendOrder::Arrival => serial,
            SendOrder::Random => mix(mix(self.salt) ^ serial),
        }
    }

    #[inline]
    fn start_afresh(&mut self) {
        self.due = ALL_DUE;
        if let Some(backlog) = &mut self.backlog {
            backlog.invalidate();
        }
    }

    /// Reads what has changed at both ends since the last look.
    #[inline(always)]
    pub fn catch_up(&mut self, own: &Lists, buffer: &Buffer, peer: &Lists, catalog: &Catalog) {
        if self.seen != (own.news_count(), peer.news_count()) {
            self.read_news(own, buffer, peer, catalog);
        }
    }

    fn read_news(&mut self, own: &Lists, buffer: &Buffer, peer: &Lists, catalog: &Catalog) {
        let seen = std::mem::replace(&mut self.seen, (own.news_count(), peer.news_count()));
        let missed = self.seen.0.wrapping_sub(seen.0) + (self.seen.1 - seen.1);
        if buffer.is_large() && self.backlog.is_none() {
            self.backlog = Some(Box::default());
            return self.start_afresh();
        }
        if missed > if buffer.is_large() { NEWS_KEPT } else { NEWS_WORTH_READING } {
            return self.start_afresh();
        }
        for news in own.news_since(seen.0) {
            match news {
                News::Gained(message) => {
                    self.due.purge |= own.has(List::KnownDelivered, message) | peer.has(List::KnownDelivered, message);
                    self.reconsider(message, own, peer, catalog);
                }
                News::Delivered(message) => self.due.purge |= own.has(List::Held, message),
                News::Lost(_) => {}
                News::Estimate(destination) => self.rejudge(destination, buffer),
                News::Estimates => self.rejudge_all(),
            }
        }
        for news in peer.news_since(seen.1) {
            match news {
                News::Gained(_) => {}
                News::Delivered(message) => {
                    self.due.learn |= !own.has(List::KnownDelivered, message);
                    self.due.purge |= own.has(List::Held, message);
                }
                News::Lost(message) => self.reconsider(message, own, peer, catalog),
                News::Estimate(destination) => self.rejudge(destination, buffer),
                News::Estimates => self.rejudge_all(),
            }
        }
    }

    /// Notes that a message may have become worth sending.
    #[inline]
    fn reconsider(&mut self, message: MessageId, own: &Lists, peer: &Lists, catalog: &Catalog) {
        let lacks = own.has(List::Held, message) & !peer.has(List::Held, message);
        let is_for_peer = catalog[message].destination == self.peer;
        let (deliver, relay) = (lacks & is_for_peer, lacks & !is_for_peer & !self.crossed.contains(message.0));
        self.due.deliver |= deliver;
        self.due.relay |= relay;
        if let Some(backlog) = &mut self.backlog {
            backlog.add(message, deliver, relay);
        }
    }

    /// Notes that the estimator may now answer otherwise about a destination.
    #[inline]
    pub fn rejudge(&mut self, destination: NodeId, buffer: &Buffer) {
        if destination != self.peer {
            self.due.relay |= match &mut self.backlog {
                Some(backlog) => backlog.rejudge(destination),
                None => self.due.relay || buffer.has_for(destination),
            };
        }
    }

    #[inline]
    pub fn rejudge_all(&mut self) {
        self.due.relay = true;
        if let Some(backlog) = &mut self.backlog {
            backlog.rejudge_all();
        }
    }
}
