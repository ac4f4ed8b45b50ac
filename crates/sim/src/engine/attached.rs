//! Each node's side of its links, laid out so that the idle ones are quick to find.

use std::ops::Range;

use muletrain_core::NodeId;
use muletrain_core::collections::prefetch_one;
use muletrain_core::node::{Node, peer_bit};

use super::links::LinkKey;

/// The numbers of two radios that no node has.
pub(super) const ALWAYS_BUSY: u32 = 0;
pub(super) const NEVER_BUSY: u32 = 1;
/// The nodes' radios follow them.
pub(super) const FIRST_RADIO: u32 = 2;

/// A link as one of its ends lists it, with what is needed to pass over it quickly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attached {
    pub key: LinkKey,
    /// The radio at the other end.
    pub far_radio: u32,
    pub other: NodeId,
}

impl Attached {
    const BLANK: Self = Self { key: LinkKey::NONE, far_radio: ALWAYS_BUSY, other: NodeId(u32::MAX) };
}

/// Whether a radio is idle, and if so what the first pass may have to do on its links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RadioState(pub u64);

impl RadioState {
    pub const BUSY: Self = Self(0);
    /// With anything to do.
    pub const IDLE: Self = Self(u64::MAX);

    /// That of a node's radio while it has nothing to do there: the node's own bit.
    fn at_leisure(node: NodeId) -> Self {
        Self(peer_bit(node).into())
    }

    /// The same, with the node's [`first_pass_peers`](Node::first_pass_peers) above that.
    #[inline]
    pub fn with_errands_of(self, node: &Node) -> Self {
        Self(self.0 | u64::from(node.first_pass_peers()) << 32)
    }

    /// Whether the first pass may do anything between this radio and one of some others, whose states are joined.
    #[inline]
    pub fn has_first_pass_with(self, others: u64) -> bool {
        self.0.rotate_left(32) & others != 0
    }
}

/// A node's side of its links.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct NodeLinks {
    /// Oldest first, and then [`Attached::BLANK`] to fill whole rows.
    rows: Vec<Attached>,
    count: u32,
    /// Whom meeting it is meeting.
    pub identity: NodeId,
    /// The radio that all its links need, or else one that is never busy.
    pub sole_radio: u32,
    /// That radio's state while it has nothing to do.
    pub at_leisure: RadioState,
    /// The last time that the node was found among the woken, by the count of such searches.
    pub found_woken: u64,
    /// The numbers of its radios, among those of all nodes.
    pub radios: Range<u32>,
}

impl NodeLinks {
    /// How many links a row may have.
    pub const ROW: usize = 8;

    pub fn new(identity: NodeId, radios: Range<u32>) -> Self {
        let (sole_radio, at_leisure) = match radios.len() {
            1 => (FIRST_RADIO + radios.start, RadioState::at_leisure(identity)),
            _ => (NEVER_BUSY, RadioState::IDLE),
        };
        Self { rows: Vec::new(), count: 0, identity, sole_radio, at_leisure, found_woken: 0, radios }
    }

    /// Oldest first.
    #[inline]
    pub fn attached(&self) -> &[Attached] {
        &self.rows[..self.count as usize]
    }

    /// Asks for its first row, so that a contact need not wait for memory.
    #[inline]
    pub fn prefetch(&self) {
        self.rows.first().inspect(|link| prefetch_one(*link));
    }

    /// Its one link, if it has exactly one.
    #[inline]
    pub fn only(&self) -> Option<LinkKey> {
        self.rows.first().filter(|_| self.count == 1).map(|link| link.key)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Its links in rows, of which the last is filled with links whose far end is always busy.
    #[inline]
    pub fn rows<const WIDTH: usize>(&self) -> &[[Attached; WIDTH]] {
        &self.rows.as_chunks().0[..(self.count as usize).div_ceil(WIDTH)]
    }

    #[inline]
    pub fn attach(&mut self, link: Attached) {
        if self.rows.len() == self.count as usize {
            self.rows.extend([Attached::BLANK; Self::ROW]);
        }
        self.rows[self.count as usize] = link;
        self.count += 1;
    }

    /// The later links move up, with no branch on where it is.
    #[inline]
    pub fn detach(&mut self, key: LinkKey) {
        let attached = &mut self.rows[..self.count as usize];
        for place in 1..attached.len() {
            attached[place - 1] = attached[place - usize::from(attached[place].key <= key)];
        }
        self.count -= 1;
        attached[self.count as usize] = Attached::BLANK;
    }
}
