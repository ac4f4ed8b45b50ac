//! What has lately changed at a node, so that its links need not look at everything again.

use crate::{MessageId, NodeId};

/// A change that may give a link something to do. Each is only a reason to look: the lists have the last word, so
/// news of a handle that has since been used again does no harm.
#[derive(Clone, Copy, Debug)]
pub(super) enum News {
    /// A message may have become worth sending: this end gained it, or the other lost or forgot it.
    Sendable(MessageId),
    /// The node has learned of a delivery.
    Delivered(MessageId),
    /// Its knowledge of a destination has changed.
    Estimate(NodeId),
    /// Its knowledge of any destination may have changed.
    Estimates,
}

/// The latest news. A reader that has missed more than is kept starts afresh from the lists.
#[derive(Clone, Debug, Default)]
pub(super) struct NewsRing {
    /// Its length is zero or a power of two.
    ring: Vec<News>,
    count: u64,
}

impl NewsRing {
    /// Keeps this much from now on, a power of two. Readers find that they have missed too much.
    pub fn keep(&mut self, length: usize) {
        self.ring = vec![News::Estimates; length];
        self.count += 2 * length as u64;
    }

    #[inline(always)]
    pub fn is_kept(&self) -> bool {
        !self.ring.is_empty()
    }

    #[inline(always)]
    pub fn report(&mut self, news: News) {
        if self.is_kept() {
            let position = self.count as usize & (self.ring.len() - 1);
            self.ring[position] = news;
            self.count += 1;
        }
    }

    /// A number that rises with every piece of news.
    #[inline(always)]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether all the news since its count was `seen` is still kept.
    #[inline(always)]
    pub fn has_all_since(&self, seen: u64) -> bool {
        self.count.wrapping_sub(seen) <= self.ring.len() as u64
    }

    /// That news.
    #[inline(always)]
    pub fn since(&self, seen: u64) -> impl Iterator<Item = News> {
        (seen..self.count).map(|number| self.ring[number as usize & (self.ring.len() - 1)])
    }
}
