//! Among very many nodes, a contact's cost is that of waiting for memory. Asking for the parts of several nodes ahead of
//! time lets those waits overlap.

use super::labels::slots_in;
use super::{List, Node};
use crate::collections::{prefetch, prefetch_one};

/// How many of a node's copies, and of the words of its list of them, are worth asking for.
const COPIES: usize = 8;
const WORDS: usize = 32;

impl Node {
    /// Asks for the fields that a contact reads.
    #[inline]
    pub fn prefetch_fields(&self) {
        prefetch_one(&self.id);
        prefetch_one(&self.router);
        prefetch_one(&self.linked_bits);
        prefetch_one(&self.lists.own_news);
        prefetch_one(self.lists.set(List::Remembered));
        prefetch_one(&self.holdings.reserved);
        prefetch_one(&self.holdings.settled);
        prefetch_one(self.buffer());
        prefetch_one(&self.buffer().occupied);
        self.buffer().labels.prefetch();
    }

    /// Asks for what those point to. They should have come.
    #[inline]
    pub fn prefetch_contents(&self) {
        let (buffer, held) = (self.buffer(), self.lists.set(List::Held).as_words());
        self.link_peers.first().inspect(|peer| prefetch_one(*peer));
        if let Some(link) = self.links.first() {
            prefetch_one(link);
            prefetch_one(&link.peer);
        }
        prefetch(&held[..held.len().min(WORDS)]);
        slots_in(buffer.occupied).take(COPIES).for_each(|slot| prefetch_one(buffer.copy(slot)));
    }
}
