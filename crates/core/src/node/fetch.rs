//! Among very many nodes, a contact's cost is that of waiting for memory. Reading a little of each part of several nodes in
//! a row lets those waits overlap. The numbers that these functions give have no meaning.

use super::labels::slots_in;
use super::{List, Node};

/// How many words of a set there are in a cache line.
const WORDS_IN_A_LINE: usize = 8;

impl Node {
    /// Reads the node itself, with no branch on what it finds.
    #[inline]
    pub fn fetch_fields(&self) -> u64 {
        let (lists, buffer) = (&self.lists, self.buffer());
        let lengths = [self.addressees.len(), self.links.len(), self.link_peers.len(), buffer.len()];
        let sets = [List::Held, List::Remembered].map(|list| lists.set(list).words());
        let counts = [self.seed, self.changes(), self.holdings.reserved.0, self.holdings.settled, buffer.occupied];
        let all = counts.iter().fold(buffer.labels.fetch(), |all, count| all ^ count);
        lengths.iter().chain(&sets).fold(all, |all, length| all ^ *length as u64)
    }

    /// Reads what its fields point to. They should have been fetched.
    #[inline]
    pub fn fetch_contents(&self) -> u64 {
        let buffer = self.buffer();
        let link = self.links.first().map_or(0, |link| link.contact_start.0 as u64 ^ link.carried.0);
        let held = self.lists.set(List::Held).as_words().iter().step_by(WORDS_IN_A_LINE).take(4).copied();
        let copies = slots_in(buffer.occupied).take(8).map(|slot| buffer.copy(slot).serial);
        held.chain(copies).fold(link, |all, word| all ^ word)
    }
}
