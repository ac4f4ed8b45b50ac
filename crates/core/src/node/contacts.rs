//! Links coming and going, and what a node learns from them.

use std::any::Any;

use super::{LinkEnd, LinkId, Node, peer_bit};
use crate::random::mix;
use crate::scheme::{Outcome, PastContact, SendOrder, Table};
use crate::{Bytes, NodeId, Time};

/// The peer of a link that is down.
const NOBODY: NodeId = NodeId(u32::MAX);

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
        let position = self.link_peers.iter().position(|other| *other == NOBODY).unwrap_or(self.link_peers.len());
        match self.link_peers.get_mut(position) {
            Some(vacant) => *vacant = peer,
            None => self.link_peers.push(peer),
        }
        if position == self.links.len() {
            self.links.push(LinkEnd::default());
        }
        if self.buffer().may_hold_for(peer) {
            self.add_addressee(peer);
        }
        let salt = match self.options.order {
            SendOrder::Arrival => 0,
            SendOrder::Random => {
                mix(mix(self.seed ^ mix(u64::from(self.id.0) << 32 | u64::from(peer.0))) ^ now.0 as u64)
            }
        };
        self.linked_bits |= peer_bit(peer);
        let link = &mut self.links[position];
        link.open(peer, same_scheme, ongoing.unwrap_or(now), salt);
        link.has_overlapped = ongoing.is_some();
        if ongoing.is_none() {
            self.start_contact(peer, now)?;
        }
        Ok(NewLink { id: LinkId(position as u32), starts_contact: ongoing.is_none() })
    }

    /// A contact of no length starts, which opens no link. `false` if a link to that peer is up, and it adds nothing.
    /// Otherwise summaries should be exchanged, and the contact be [ended](Self::end_touch).
    #[inline]
    pub fn start_touch(&mut self, peer: NodeId, now: Time) -> Outcome<bool> {
        if self.is_linked_to(peer) { Ok(false) } else { self.start_contact(peer, now).map(|()| true) }
    }

    /// Ends a contact of no length.
    #[inline]
    pub fn end_touch(&mut self, peer: NodeId, now: Time) -> Outcome<()> {
        self.end_contact(&PastContact { peer, start: now, end: now, carried: Bytes::ZERO })
    }

    #[inline]
    fn start_contact(&mut self, peer: NodeId, now: Time) -> Outcome<()> {
        self.router.on_contact_start(peer, now).map(|revised| self.revise(revised))
    }

    #[inline]
    fn end_contact(&mut self, contact: &PastContact) -> Outcome<()> {
        self.router.on_contact_end(contact, &self.holdings.buffer).map(|revised| self.revise(revised))
    }

    /// Counts the bytes of a transfer that was cut short among those that a link has carried.
    pub fn count_carried(&mut self, link: LinkId, bytes: Bytes) {
        self.links[link.index()].carried += bytes;
    }

    /// A link goes down. Its transfers must have ended.
    #[inline]
    pub fn link_down(&mut self, link: LinkId, now: Time) -> Outcome<()> {
        self.link_peers[link.index()] = NOBODY;
        let (mut bits, mut needed) = (0, 0);
        for (count, &peer) in (1..).zip(&self.link_peers) {
            (bits, needed) = if peer == NOBODY { (bits, needed) } else { (bits | peer_bit(peer), count) };
        }
        self.link_peers.truncate(needed);
        self.linked_bits = bits;
        let link = &self.links[link.index()];
        let contact = PastContact { peer: link.peer, start: link.contact_start, end: now, carried: link.carried };
        match if link.has_overlapped { self.link_to(contact.peer) } else { None } {
            Some(other) => other.carried += contact.carried,
            None => {
                self.remove_addressee(contact.peer);
                self.end_contact(&contact)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn link_to(&mut self, peer: NodeId) -> Option<&mut LinkEnd> {
        if self.is_linked_to(peer) { self.links_up().find(|link| link.peer == peer) } else { None }
    }

    #[inline]
    pub(super) fn is_linked_to(&self, peer: NodeId) -> bool {
        self.linked_bits & peer_bit(peer) != 0 && self.link_peers.contains(&peer)
    }

    #[inline]
    pub(super) fn add_addressee(&mut self, peer: NodeId) {
        if !self.addressees.contains(&peer) {
            self.addressees.push(peer);
            self.first_pass_peers |= peer_bit(peer);
        }
    }

    #[inline]
    pub(super) fn remove_addressee(&mut self, peer: NodeId) {
        if self.first_pass_peers & peer_bit(peer) != 0 {
            self.addressees.retain(|other| *other != peer);
            self.first_pass_peers = self.addressees.iter().fold(self.tidies_with, |bits, peer| bits | peer_bit(*peer));
        }
    }

    #[inline]
    pub(super) fn links_up(&mut self) -> impl Iterator<Item = &mut LinkEnd> {
        self.links.iter_mut().zip(&self.link_peers).filter(|(_, peer)| **peer != NOBODY).map(|(link, _)| link)
    }

    /// Whether [`hear`](Self::hear) does anything.
    #[inline]
    pub fn learns_from_peers(&self) -> bool {
        self.learns_from_peers
    }

    /// See [`Knowledge::is_echo_harmless`](crate::scheme::Knowledge::is_echo_harmless).
    pub fn is_echo_harmless(&self) -> bool {
        self.router.is_echo_harmless()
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
