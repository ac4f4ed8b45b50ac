//! One node: its buffer, lists and links, and the exchange that it takes part in.
//!
//! No function here changes two nodes. Whoever drives them (the engine, the checker or a daemon) carries values
//! from one to the other:
//!
//! | step | sender | receiver |
//! |---|---|---|
//! | meet | [`link_up`](Node::link_up), [`hear`](Node::hear) | the same |
//! | tidy | [`purge`](Node::purge) | the same |
//! | choose | [`next_delivery`](Node::next_delivery), then [`next_relay`](Node::next_relay) | |
//! | start | [`send`](Node::send) | [`admit`](Node::admit) |
//! | finish | [`confirm`](Node::confirm) | [`receive`](Node::receive) |
//! | or fail | [`abort`](Node::abort), or [`doubt`](Node::doubt) | [`abandon`](Node::abandon) |
//!
//! Any number of transfers may be open at once.

mod backlog;
mod buffer;
mod candidates;
mod contacts;
mod exchange;
mod journal;
mod link;
mod lists;
mod memory;
mod room;
pub(crate) mod router;
mod state;
mod transfer;

use std::any::Any;

pub use buffer::Buffer;
pub use contacts::{NewLink, SummaryCopy};
pub use journal::{Change, Journal, Removal};
pub use link::LinkId;
pub use lists::{List, Lists};
pub use state::NodeState;
pub use transfer::{Offer, Purpose, Refusal};

use self::buffer::Slot;
use self::link::Link;
use self::memory::Lapses;
use self::room::Holdings;
use self::router::{Router, Traits};
use self::transfer::Outgoing;
use crate::collections::BitSet;
use crate::scheme::{Memory, Need, Options, Outcome, Protocol};
use crate::{Bytes, Catalog, MessageId, NodeId, StoredCopy, Tag, Time};

/// What every step is told: the time, and the messages that the handles stand for.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The time. It never goes back.
    pub now: Time,
    /// The messages.
    pub catalog: &'a Catalog,
}

/// What a node may know of the other end of a link. In a simulation that is the other [`Node`], on loan.
pub trait Peer {
    /// Its lists. They must be the same value, kept in step, for as long as the link is up.
    fn lists(&self) -> &Lists;

    /// Its summary as it stands, of any scheme.
    fn summary(&self) -> Option<&dyn Any>;

    /// Whether it can make room for a copy with this tag.
    fn has_room(&self, size: Bytes, tag: Tag, at: Context) -> bool;
}

/// A site, a vehicle or a sink.
#[derive(Clone)]
pub struct Node {
    id: NodeId,
    holdings: Holdings,
    lists: Lists,
    /// The copies whose tag lets the rule relay them under some verdict.
    relayable: BitSet,
    lapses: Lapses,
    /// Up and down: one that is down waits to be used again.
    links: Vec<Link>,
    outgoing: Vec<Outgoing>,
    next_serial: u64,
    router: Box<dyn Router>,
    traits: Traits,
    watches_buffer: bool,
    learns_from_peers: bool,
    options: Options,
    seed: u64,
    /// Room for working, kept so that no step allocates.
    scratch: Vec<Slot>,
}

impl Node {
    /// A node that starts at `now` with nothing. Only `order=random` uses the seed.
    pub fn new(id: NodeId, protocol: &Protocol, capacity: Bytes, now: Time, seed: u64) -> Self {
        let router = protocol.blueprint.clone().start(id, now);
        Self {
            id,
            holdings: Holdings::new(Buffer::new(capacity, protocol.options.drop)),
            lists: Lists::new(capacity),
            relayable: BitSet::new(),
            lapses: Lapses::default(),
            links: Vec::new(),
            outgoing: Vec::new(),
            next_serial: 0,
            traits: protocol.blueprint.traits(),
            watches_buffer: router.watches_buffer(),
            learns_from_peers: router.learns_from_peers(),
            router,
            options: protocol.options,
            seed,
            scratch: Vec::new(),
        }
    }

    /// Its handle.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// Its copies.
    pub fn buffer(&self) -> &Buffer {
        &self.holdings.buffer
    }

    /// The room that is neither used nor reserved for a transfer.
    pub fn free(&self) -> Bytes {
        self.holdings.free()
    }

    /// Stores a message that starts its journey here, making room for it. `false` if no room can be made.
    pub fn create(&mut self, message: MessageId, at: Context, journal: &mut impl Journal) -> Outcome<bool> {
        if self.lists.has(List::Held, message) {
            return Ok(true);
        }
        if !self.make_room(at.catalog[message].size, Need::Creation, at, journal)? {
            return Ok(false);
        }
        let mut copy = StoredCopy { tag: self.traits.first_tag, ..self.arriving(message, at) };
        copy.note = self.router.first_note(&self.holdings.buffer, &copy, at)?;
        self.store(copy, at, journal);
        Ok(true)
    }

    /// Drops a copy as if room were needed. `false` if there is none, or it is being sent.
    pub fn discard(&mut self, message: MessageId, at: Context, journal: &mut impl Journal) -> bool {
        let slot = self.holdings.buffer.slot_of(message).filter(|_| !self.holdings.is_sending(message));
        slot.map(|slot| self.remove(slot, Removal::Dropped, at, journal)).is_some()
    }

    /// Ends a message's lifetime here: its copy goes, and every list forgets it. Transfers of it must have ended.
    #[inline]
    pub fn forget(&mut self, message: MessageId, at: Context, journal: &mut impl Journal) {
        debug_assert!(!self.holdings.is_sending(message) && !self.lists.has(List::Incoming, message));
        let held = self.lists.has(List::Held, message);
        // First, so that the removal makes no news: no peer will offer it again.
        self.lists.forget(message);
        if held && let Some(slot) = self.holdings.buffer.slot_of(message) {
            self.remove(slot, Removal::Expired, at, journal);
        }
        self.lapses.forget(message);
        self.links.iter_mut().for_each(|link| link.forget(message));
        journal.record(Change::Forgotten(message));
    }

    /// A copy that arrives now, with no marks.
    #[inline]
    fn arriving(&self, message: MessageId, at: Context) -> StoredCopy {
        let (destination, size) = (at.catalog[message].destination, at.catalog[message].size);
        StoredCopy { message, destination, size, arrived: at.now, serial: self.next_serial, ..StoredCopy::default() }
    }

    #[inline]
    fn store(&mut self, copy: StoredCopy, at: Context, journal: &mut impl Journal) {
        self.next_serial = copy.serial + 1;
        self.holdings.buffer.push(copy, at.catalog);
        self.lists.insert(List::Held, copy.message);
        self.mark_relayable(copy.message, copy.tag);
        journal.record(Change::Stored(&copy));
        if self.traits.memory == Memory::Held {
            self.enlist(List::Remembered, copy.message, at.now, journal);
        }
        if self.watches_buffer {
            self.lists.revise(self.router.on_buffer_change(&copy, true));
        }
    }

    #[inline]
    fn mark_relayable(&mut self, message: MessageId, tag: Tag) {
        if self.traits.is_spent(tag) {
            self.relayable.remove(message.0);
        } else {
            self.relayable.insert(message.0);
        }
    }

    #[inline]
    fn remove(&mut self, slot: Slot, why: Removal, at: Context, journal: &mut impl Journal) {
        let copy = self.holdings.buffer.remove(slot, at.catalog);
        self.lists.remove(List::Held, copy.message);
        self.relayable.remove(copy.message.0);
        journal.record(Change::Removed(&copy, why));
        if self.watches_buffer {
            self.lists.revise(self.router.on_buffer_change(&copy, false));
        }
    }

    #[inline]
    fn enlist(&mut self, list: List, message: MessageId, now: Time, journal: &mut impl Journal) {
        if self.lists.insert(list, message) {
            journal.record(Change::Listed(list, message, now));
        }
    }
}

impl Peer for Node {
    #[inline]
    fn lists(&self) -> &Lists {
        &self.lists
    }

    #[inline]
    fn summary(&self) -> Option<&dyn Any> {
        Some(self.router.summary())
    }

    #[inline]
    fn has_room(&self, size: Bytes, tag: Tag, at: Context) -> bool {
        size <= self.free() || self.router.can_make_room(&self.holdings, size, Need::Relay(tag), at.now)
    }
}
