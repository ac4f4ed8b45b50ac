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
//! Any number of transfers may be open at once. A receiver may keep the start of one that fails, in its [`Partials`].

mod backlog;
mod buffer;
mod candidates;
mod contacts;
mod contenders;
mod drop_queue;
mod events;
mod exchange;
mod extras;
mod journal;
mod labels;
mod link;
mod lists;
mod memory;
mod news;
mod outgoing;
mod partials;
mod prefetch;
mod rest;
mod room;
pub(crate) mod router;
mod scan;
mod shields;
mod shortlist;
pub(crate) mod stack;
mod state;
mod transfer;
mod turns;
mod word;

use std::any::Any;
use std::cell::Cell;

pub use buffer::Buffer;
pub use contacts::{NewLink, SummaryCopy};
pub use journal::{Change, Journal, Removal};
pub use link::LinkId;
pub use lists::{List, Lists};
pub use partials::{PARTIAL_COUNT, PARTIAL_ROOM, PARTIAL_WAIT, Partial, Partials};
pub use rest::peer_bit;
pub use room::Guest;
pub use state::NodeState;
pub use transfer::{Offer, Purpose, Refusal};

use self::buffer::Slot;
use self::drop_queue::DropQueue;
use self::link::LinkEnd;
use self::memory::Lapses;
use self::news::News;
use self::room::{Holdings, RoomWanted};
use self::router::{Router, SchemeTraits};
use self::turns::Turns;
use crate::collections::BitSet;
use crate::scheme::{Acks, Memory, Need, Options, Outcome, Protocol, Revised};
use crate::{Bytes, Catalog, MessageId, NodeId, StoredCopy, Time};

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

    /// The room that it can make for such a copy. It need not count beyond `size`.
    fn room_for(&self, size: Bytes, guest: Guest, at: Context) -> Bytes;

    /// Whether its scheme [takes](crate::scheme::Estimator::accepts) a relay.
    fn accepts(&self, _sender: NodeId, _offer: &Offer, _at: Context) -> Outcome<bool> {
        Ok(true)
    }
}

/// A site, a vehicle or a sink. What each transfer needs of it lies together, in a few cache lines.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Node {
    lapses: Lapses,
    drop_queue: DropQueue,
    /// The copies whose tag the rule skips under every verdict.
    spent: BitSet,
    /// The linked peers that there may be something to deliver to.
    addressees: Vec<NodeId>,
    seed: u64,
    /// All ones if it purges, or has a memory that lapses.
    tidies_with: u32,
    learns_from_peers: bool,
    traits: SchemeTraits,
    id: NodeId,
    first_pass_peers: u32,
    options: Options,
    watches_buffer: bool,
    /// See [`extras`].
    has_extras: bool,
    /// Whether the scheme shields copies or has its own drop order.
    has_drop_rules: bool,
    next_serial: u64,
    /// When its memory next loses a message, or may.
    next_lapse: Time,
    /// Kept if the scheme has sources take turns.
    turns: Option<Box<Turns>>,
    router: Box<dyn Router>,
    /// Up and down: one that is down waits to be used again.
    links: Vec<LinkEnd>,
    /// For each link as far as the last that is up: its peer, if it is up.
    link_peers: Vec<NodeId>,
    /// The [bits](peer_bit) of their peers.
    linked_bits: u32,
    /// Where the copy that was last chosen probably is.
    offered: Cell<Slot>,
    lists: Lists,
    holdings: Holdings,
}

impl Node {
    /// A node that starts at `now` with nothing. Only `order=random` uses the seed.
    pub fn new(id: NodeId, protocol: &Protocol, capacity: Bytes, now: Time, seed: u64) -> Self {
        let mut router = protocol.blueprint.clone().start(id, now, protocol.situation.as_ref());
        let traits = protocol.traits();
        protocol.plan.iter().filter(|_| traits.wants_plan).for_each(|plan| router.on_plan(plan));
        let buffer = Buffer::new(capacity, protocol.options.drop);
        let mut lists = Lists::new(capacity);
        lists.refuses_delivered = traits.refuses_delivered;
        lists.is_choosy = traits.is_choosy;
        let tidies = protocol.options.acks != Acks::None || matches!(traits.memory, Memory::Received(_));
        let tidies_with = if tidies { u32::MAX } else { 0 };
        let node = Self {
            id,
            has_extras: false,
            has_drop_rules: router.has_drop_rules(&buffer, Context { now, catalog: &Catalog::default() }),
            holdings: Holdings::new(buffer),
            lists,
            turns: traits.shares_fairly.then(Box::default),
            spent: BitSet::new(),
            lapses: Lapses::default(),
            links: Vec::new(),
            link_peers: Vec::new(),
            linked_bits: 0,
            offered: Cell::new(0),
            addressees: Vec::new(),
            next_serial: 0,
            next_lapse: Time::NEVER,
            tidies_with,
            first_pass_peers: tidies_with,
            traits,
            watches_buffer: router.watches_buffer(),
            learns_from_peers: router.learns_from_peers(),
            router,
            options: protocol.options,
            seed,
            drop_queue: DropQueue::default(),
        };
        Self { has_extras: node.needs_extras(), ..node }
    }

    /// Its handle.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// Its copies.
    #[inline]
    pub fn buffer(&self) -> &Buffer {
        &self.holdings.buffer
    }

    /// The room that is neither used nor reserved for a transfer.
    #[inline]
    pub fn free(&self) -> Bytes {
        self.holdings.free()
    }

    /// Stores a message that starts its journey here, making room for it. `false` if no room can be made.
    pub fn create(&mut self, message: MessageId, at: Context, journal: &mut impl Journal) -> Outcome<bool> {
        if self.lists.has(List::Held, message) {
            return Ok(true);
        }
        let size = at.catalog[message].size;
        if self.options.rules.overfill {
            self.shed(size, at, journal)?;
        } else if !self.make_room(message, size, Need::Creation, at, journal)? {
            return Ok(false);
        }
        let mut copy = StoredCopy { tag: self.traits.first_tag, ..self.arriving(message, size, at) };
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
        // A sink sends nothing, so what has crossed its links, of which it may have hundreds, never matters.
        if self.buffer().capacity > Bytes::ZERO {
            self.links_up().for_each(|link| _ = link.crossed.remove(message.0));
        }
        journal.record(Change::Forgotten(message));
    }

    /// A copy that arrives now, with no marks.
    #[inline]
    fn arriving(&self, message: MessageId, size: Bytes, at: Context) -> StoredCopy {
        let (destination, priority) = (at.catalog.destination(message), at.catalog.priority(message));
        StoredCopy {
            message,
            destination,
            size,
            priority,
            arrived: at.now,
            serial: self.next_serial,
            ..StoredCopy::default()
        }
    }

    #[inline(always)]
    fn store(&mut self, copy: StoredCopy, at: Context, journal: &mut impl Journal) {
        self.next_serial = copy.serial + 1;
        if self.buffer().is_out_of_slots() {
            self.pack(at);
        }
        self.holdings.buffer.push(copy, at.catalog);
        self.lists.insert(List::Held, copy.message);
        if self.buffer().is_large() {
            self.draw_attention_to(copy.message);
        }
        if self.is_linked_to(copy.destination) {
            self.add_addressee(copy.destination);
        }
        journal.record(Change::Stored(&copy));
        if self.has_extras {
            self.note_stored(at.now, journal);
        }
    }

    #[inline(always)]
    fn remove(&mut self, slot: Slot, why: Removal, at: Context, journal: &mut impl Journal) {
        let copy = self.holdings.buffer.copy(slot);
        let (message, serial) = (copy.message, copy.serial);
        journal.record(Change::Removed(copy, why));
        self.holdings.buffer.remove(slot, at.catalog);
        self.lists.remove(List::Held, message);
        if self.has_extras {
            self.note_removed(slot, serial);
        }
    }

    #[inline(never)]
    fn pack(&mut self, at: Context) {
        if self.holdings.pack(at.catalog) {
            self.links_up().for_each(LinkEnd::start_afresh);
        }
    }

    #[inline]
    fn enlist(&mut self, list: List, message: MessageId, now: Time, journal: &mut impl Journal) {
        if self.lists.insert(list, message) {
            journal.record(Change::Listed(list, message, now));
            if list == List::KnownDelivered && self.lists.has(List::Held, message) {
                self.lists.own_news.report(News::Delivered(message));
            }
        }
    }

    /// Has every link look at a held message again.
    #[inline]
    fn draw_attention_to(&mut self, message: MessageId) {
        self.lists.own_news.report(News::Sendable(message));
    }

    /// Has this node's links, and its peers', ask their estimators again.
    #[inline(always)]
    fn revise(&mut self, revised: Revised) {
        let buffer = &mut self.holdings.buffer;
        let has_such_copies = match revised {
            Revised::Nothing => return,
            // A link that comes up looks at everything anyway.
            _ if self.link_peers.is_empty() => false,
            Revised::Destination(node) => buffer.may_hold_for(node),
            Revised::Drifting(_) | Revised::Everything => true,
        };
        buffer.is_ranked &= !self.traits.keeps_drop_order;
        self.lists.revise_for(revised, has_such_copies);
    }
}

impl Peer for Node {
    fn accepts(&self, sender: NodeId, offer: &Offer, at: Context) -> Outcome<bool> {
        let &Offer { message, size, hops, tag, note, .. } = offer;
        self.router.accepts(
            self.buffer(),
            sender,
            &StoredCopy { hops, tag, note, ..self.arriving(message, size, at) },
            at,
        )
    }

    #[inline]
    fn lists(&self) -> &Lists {
        &self.lists
    }

    #[inline]
    fn summary(&self) -> Option<&dyn Any> {
        Some(self.router.summary())
    }

    #[inline]
    fn room_for(&self, size: Bytes, Guest { tag, priority }: Guest, at: Context) -> Bytes {
        self.room(RoomWanted { size, need: Need::Relay(tag), priority }, at.now)
    }
}
