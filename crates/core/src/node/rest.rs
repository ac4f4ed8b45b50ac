//! What a node can say in a few steps about having nothing to do, so that whoever drives many can pass over most links.

use super::news::Seen;
use super::{LinkId, Lists, Node};
use crate::NodeId;
use crate::scheme::{Acks, Memory, Scope};

/// The bit that stands for a node, and for others, in [`Node::first_pass_peers`].
#[inline]
pub fn peer_bit(node: NodeId) -> u32 {
    1 << (node.0 % u32::BITS)
}

impl Node {
    /// The [bits](peer_bit) of the peers on whose links [`advance`](Self::advance), [`purge`](Self::purge) or
    /// [`next_delivery`](Self::next_delivery) may do something. It gains one only with a copy or a link.
    #[inline]
    pub fn first_pass_peers(&self) -> u32 {
        self.first_pass_peers
    }

    /// Whether those three are sure to do nothing on a link to this peer.
    #[inline]
    pub fn can_only_relay_to(&self, peer: NodeId) -> bool {
        self.first_pass_peers & peer_bit(peer) == 0
    }

    /// A number above zero that rises with every change which may give a link something to do, at either of its ends.
    #[inline]
    pub fn changes(&self) -> u64 {
        self.lists.news.count() + self.lists.own_news.count() + self.next_serial
    }

    /// Whether this end of a link is sure to purge, deliver and relay nothing until one of its ends [changes](Self::changes).
    #[inline(always)]
    pub fn is_at_rest(&self, link: LinkId, peer: &Lists) -> bool {
        let (end, buffer) = (&self.links[link.index()], self.buffer());
        let (relays, purges) = (self.may_relay_to(peer), self.options.acks != Acks::None);
        let may_relay = match buffer.is_large() {
            true => !end.is_relayed,
            false => (end.shortlist.to_relay.get() | end.shortlist.crowded_out.get().2) & buffer.occupied != 0,
        };
        !((relays && may_relay)
            || (purges && self.may_purge(end))
            || ((relays || purges) && end.seen != Seen::all(&self.lists, peer))
            || (relays && self.answers_drift(peer))
            || matches!(self.traits.memory, Memory::Received(_))
            || self.has_addressee(link))
    }

    #[inline]
    pub(super) fn may_relay_to(&self, peer: &Lists) -> bool {
        self.traits.ever_relays & (peer.capacity().0 > 0)
    }

    /// Whether time alone may change what its estimator says of a peer.
    #[inline]
    pub(super) fn answers_drift(&self, peer: &Lists) -> bool {
        !(self.lists.drifting().is_empty() & peer.drifting().is_empty()) | (self.traits.scope == Scope::Moment)
    }
}
