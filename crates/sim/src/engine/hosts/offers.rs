//! What a host does on one link.

use std::any::Any;

use muletrain_core::node::{Context, Guest, LinkId, Lists, Node, Offer, Peer};
use muletrain_core::scheme::Outcome;
use muletrain_core::{Bytes, NodeId};

use crate::engine::links::LinkKey;
use crate::engine::{Engine, pair};

/// What one end of a link sends. Room is made for its first choice, even if that then does not fit.
#[inline(always)]
pub(super) fn offer_on(engine: &mut Engine, key: LinkKey, sender: usize, delivers: bool) -> Outcome<Option<Offer>> {
    let (link, at) = (&engine.links.all[key.index()], Context { now: engine.now, catalog: &engine.catalog });
    let (receiver, id) = (link.nodes[1 - sender], link.ids[sender]);
    let [from, to] = pair(&mut engine.nodes, [link.nodes[sender], receiver]);
    from.advance(at.now, &mut ());
    let first = choose(from, id, &RoomyPeer(to), delivers, at);
    match first {
        Ok(Some(Offer { size, tag, .. })) if to.room_for(size, Guest { tag, ..Guest::default() }, at) < size => {
            to.shed(size, at, &mut engine.tally.at(receiver))?;
            choose_again(from, id, to, delivers, at)
        }
        _ => first,
    }
}

#[inline(never)]
fn choose_again(node: &mut Node, link: LinkId, peer: &Node, delivers: bool, at: Context) -> Outcome<Option<Offer>> {
    choose(node, link, peer, delivers, at)
}

/// What a node would deliver on a link, or else what it would relay.
#[inline(always)]
fn choose(node: &mut Node, link: LinkId, peer: &impl Peer, delivers: bool, at: Context) -> Outcome<Option<Offer>> {
    if delivers { node.next_delivery(link, peer, at) } else { node.next_relay(link, peer, at) }
}

/// A peer that is taken to have room for anything.
struct RoomyPeer<'a>(&'a Node);

impl Peer for RoomyPeer<'_> {
    fn accepts(&self, sender: NodeId, offer: &Offer, at: Context) -> Outcome<bool> {
        self.0.accepts(sender, offer, at)
    }

    #[inline]
    fn lists(&self) -> &Lists {
        self.0.lists()
    }

    #[inline]
    fn summary(&self) -> Option<&dyn Any> {
        self.0.summary()
    }

    #[inline]
    fn room_for(&self, size: Bytes, _: Guest, _: Context) -> Bytes {
        size
    }
}

/// One end of a link removes what it learns from the other to be delivered.
pub(super) fn purge(engine: &mut Engine, key: LinkKey, end: usize) {
    let (link, at) = (&engine.links.all[key.index()], Context { now: engine.now, catalog: &engine.catalog });
    let [own, peer] = pair(&mut engine.nodes, [link.nodes[end], link.nodes[1 - end]]);
    own.purge(link.ids[end], peer.lists(), at, &mut engine.tally.at(link.nodes[end]));
}
