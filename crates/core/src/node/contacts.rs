//! Links coming and going, and what a node learns from them.

use std::any::Any;

use super::{Link, LinkId, Node};
use crate::random::mix;
use crate::scheme::{Outcome, PastContact, Table};
use crate::{Bytes, NodeId, Time};

/// The peer of a link that is down.
const NOBODY: NodeId = NodeId(u32::MAX);

/// Room for links is made this many at a time.
const LINK_GROUP: usize = 16;

/// A link that has come up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NewLink {
    /// Its handle at this node.
    pub id: LinkId,
    /// Whether it is the only link to that peer, so that summaries should now be exchanged.
    pub starts_contact: bool,
}

/// A summary that is held apart from its node. Using one again saves allocating.
#[derive(Default)]
pub struct SummaryCopy(pub(super) Option<Box<dyn Any + Send>>);

impl SummaryCopy {
    /// The summary, if one has been taken.
    pub fn get(&self) -> Option<&dyn Any> {
        self.0.as_deref().map(|summary| summary as &dyn Any)
    }
}

impl Node {
    /// A link to `peer` comes up. Tags and notes only cross it if the peer runs the same scheme.
    #[inline]
    pub fn link_up(&mut self, peer: NodeId, same_scheme: bool, now: Time) -> Outcome<NewLink> {
        let ongoing = self.link_to(peer).map(|other| {
            other.has_overlapped = true;
            other.contact_start
        });
        let position = self.link_peers.iter().position(|peer| *peer == NOBODY).unwrap_or(self.link_peers.len());
        if position == self.links.len() {
            self.links.push(Link::default());
            self.link_peers.resize(self.links.len().next_multiple_of(LINK_GROUP), NOBODY);
        }
        if self.buffer().is_large() || self.buffer().sets.addressed_to(peer) != 0 {
            self.add_errand(peer);
        }
        let salt = mix(self.seed ^ mix(u64::from(self.id.0) << 32 | u64::from(peer.0))) ^ now.0 as u64;
        self.link_peers[position] = peer;
        self.links[position].open(peer, same_scheme, ongoing.unwrap_or(now), salt);
        self.links[position].has_overlapped = ongoing.is_some();
        if ongoing.is_none() {
            let revised = self.router.on_contact_start(peer, now)?;
            self.revise(revised);
        }
        Ok(NewLink { id: LinkId(position as u32), starts_contact: ongoing.is_none() })
    }

    /// Counts the bytes of a transfer that was cut short among those that a link has carried.
    pub fn count_carried(&mut self, link: LinkId, bytes: Bytes) {
        self.links[link.index()].carried += bytes;
    }

    /// A link goes down. Its transfers must have ended.
    #[inline]
    pub fn link_down(&mut self, link: LinkId, now: Time) -> Outcome<()> {
        self.link_peers[link.index()] = NOBODY;
        let link = &self.links[link.index()];
        let contact = PastContact { peer: link.peer, start: link.contact_start, end: now, carried: link.carried };
        match if link.has_overlapped { self.link_to(contact.peer) } else { None } {
            Some(other) => other.carried += contact.carried,
            None => {
                self.errands.retain(|peer| *peer != contact.peer);
                let revised = self.router.on_contact_end(&contact, &self.holdings.buffer)?;
                self.revise(revised);
            }
        }
        Ok(())
    }

    #[inline]
    fn link_to(&mut self, peer: NodeId) -> Option<&mut Link> {
        if self.is_linked_to(peer) { self.links_up().find(|link| link.peer == peer) } else { None }
    }

    #[inline(always)]
    pub(super) fn is_linked_to(&self, peer: NodeId) -> bool {
        // With no early way out, this compiles to a few wide comparisons.
        let in_group = |group: &[NodeId; LINK_GROUP]| group.iter().fold(false, |found, other| found | (*other == peer));
        self.link_peers.as_chunks().0.iter().any(in_group)
    }

    #[inline]
    pub(super) fn add_errand(&mut self, peer: NodeId) {
        if !self.errands.contains(&peer) {
            self.errands.push(peer);
        }
    }

    #[inline]
    pub(super) fn links_up(&mut self) -> impl Iterator<Item = &mut Link> {
        self.links.iter_mut().zip(&self.link_peers).filter(|(_, peer)| **peer != NOBODY).map(|(link, _)| link)
    }

    /// Whether [`hear`](Self::hear) does anything.
    #[inline]
    pub fn learns_from_peers(&self) -> bool {
        self.learns_from_peers
    }

    /// Takes this node's summary as it stands, so that the node can hear a peer before the peer hears it.
    #[inline]
    pub fn copy_summary(&self, into: &mut SummaryCopy) {
        self.router.copy_summary(into);
    }

    /// Learns from the summary that a peer gave as their contact started. One of another kind is ignored.
    #[inline]
    pub fn hear(&mut self, peer: NodeId, summary: Option<&dyn Any>, now: Time) -> Outcome<()> {
        if let Some(summary) = summary {
            let revised = self.router.on_summary(peer, summary, now)?;
            self.revise(revised);
        }
        Ok(())
    }

    /// This node's summary, for sending.
    pub fn export_summary(&self) -> Outcome<Table> {
        self.router.export_summary()
    }

    /// Reads the summary that a peer with the same scheme sent.
    pub fn import_summary(&self, table: &Table) -> Outcome<SummaryCopy> {
        self.router.import_summary(table)
    }
}
