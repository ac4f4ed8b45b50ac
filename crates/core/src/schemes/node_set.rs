//! A set of nodes whose memory follows its members, however high their numbers.

use std::ops::Range;

use crate::NodeId;
use crate::collections::members;

/// The members among 64 nodes in a row. It has at least one.
#[derive(Clone, Copy, Debug)]
struct NodeBlock {
    number: u32,
    /// How many members the earlier blocks have.
    before: u32,
    bits: u64,
}

impl NodeBlock {
    /// The position in the whole set of the member that has this bit.
    #[inline]
    fn position(&self, bit: u64) -> usize {
        (self.before + (self.bits & (bit - 1)).count_ones()) as usize
    }
}

#[derive(Debug, Default)]
pub(super) struct NodeSet(Vec<NodeBlock>);

impl NodeSet {
    /// From the blocks' numbers, in order, with their bits. A number may repeat.
    fn of_blocks(blocks: impl Iterator<Item = (u32, u64)>) -> Self {
        let mut set = Self(Vec::with_capacity(blocks.size_hint().0));
        for (number, bits) in blocks {
            match set.0.last_mut() {
                Some(last) if last.number == number => last.bits |= bits,
                _ => set.0.push(NodeBlock { number, before: set.len() as u32, bits }),
            }
        }
        set.0.shrink_to_fit();
        set
    }

    /// Every node from the first to `last`.
    pub fn up_to(last: NodeId) -> Self {
        let bits = |number: u32| u64::MAX >> (63 - (last.0 - number * 64).min(63));
        Self::of_blocks((0..=last.0 / 64).map(|number| (number, bits(number))))
    }

    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |last| (last.before + last.bits.count_ones()) as usize)
    }

    pub fn last(&self) -> Option<NodeId> {
        self.0.last().map(|last| NodeId(last.number * 64 + last.bits.ilog2()))
    }

    #[inline]
    fn block(&self, number: u32) -> Option<&NodeBlock> {
        // Often no earlier block is missing.
        let guess = self.0.get(number as usize).filter(|block| block.number == number);
        guess.or_else(|| self.0.binary_search_by_key(&number, |block| block.number).ok().map(|found| &self.0[found]))
    }

    #[inline]
    pub fn contains(&self, node: NodeId) -> bool {
        self.block(node.0 / 64).is_some_and(|block| block.bits >> (node.0 % 64) & 1 != 0)
    }

    /// How many members are lower than this one.
    pub fn position(&self, node: NodeId) -> Option<usize> {
        let bit = 1 << (node.0 % 64);
        self.block(node.0 / 64).filter(|block| block.bits & bit != 0).map(|block| block.position(bit))
    }

    /// The members, lowest first.
    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.0.iter().flat_map(|block| members(block.number as usize, block.bits)).map(NodeId)
    }

    pub fn count_common(&self, other: &Self) -> usize {
        let common = |block: &NodeBlock| other.block(block.number).map_or(0, |theirs| block.bits & theirs.bits);
        self.0.iter().map(|block| common(block).count_ones() as usize).sum()
    }

    pub fn has_all(&self, other: &Self) -> bool {
        other.0.iter().all(|theirs| self.block(theirs.number).is_some_and(|own| theirs.bits & !own.bits == 0))
    }

    pub fn union(&self, other: &Self) -> Self {
        let (mut own, mut theirs) = (self.0.iter().peekable(), other.0.iter().peekable());
        let merged = std::iter::from_fn(|| match theirs.peek() {
            Some(first) => own.next_if(|block| block.number <= first.number).or_else(|| theirs.next()),
            None => own.next(),
        });
        Self::of_blocks(merged.map(|block| (block.number, block.bits)))
    }

    pub fn insert(&mut self, node: NodeId) {
        if !self.contains(node) {
            *self = self.union(&Self::from_iter([node]));
        }
    }

    /// Calls `visit` with the positions here and in `part` of each run of its members, all of which must be here too.
    #[inline]
    pub fn pair_up(&self, part: &Self, mut visit: impl FnMut(Range<usize>, Range<usize>)) {
        for theirs in &part.0 {
            let own = self.block(theirs.number).expect("it is a part of this set");
            let (mut here, mut there) = (own.before as usize, theirs.before as usize);
            let (mut shared, mut extra) = (theirs.bits, own.bits & !theirs.bits);
            while shared != 0 {
                let skipped = extra & below_first(shared);
                let run = shared & below_first(extra ^ skipped);
                let (start, length) = (here + skipped.count_ones() as usize, run.count_ones() as usize);
                visit(start..start + length, there..there + length);
                (here, there, shared, extra) = (start + length, there + length, shared ^ run, extra ^ skipped);
            }
        }
    }
}

/// The bits that are lower than any of these.
#[inline]
fn below_first(bits: u64) -> u64 {
    !bits & bits.wrapping_sub(1)
}

impl FromIterator<NodeId> for NodeSet {
    fn from_iter<I: IntoIterator<Item = NodeId>>(nodes: I) -> Self {
        let mut nodes: Vec<_> = nodes.into_iter().collect();
        nodes.sort_unstable();
        Self::of_blocks(nodes.into_iter().map(|node| (node.0 / 64, 1 << (node.0 % 64))))
    }
}

impl Clone for NodeSet {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    /// A derived `Clone` would allocate here, at every contact.
    fn clone_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }
}
