//! What makes a copy a candidate on a link. Both searches, and the checker, put copies to these same tests.

use super::buffer::Slot;
use super::link::LinkEnd;
use super::stack::part_of;
use super::turns::precedence_of;
use super::{Context, Guest, List, Lists, Node, Offer, Peer, Purpose};
use crate::collections::is_in;
use crate::scheme::{Action, Encounter, Holder, Knowledge, Listed, Outcome, Rank, Rule};
use crate::{Bytes, NodeId, Note, Priority, Span, StoredCopy, Tag};

/// One choice of what to send on a link.
pub(crate) struct Decision<'a> {
    pub(super) node: &'a Node,
    pub(super) link: &'a LinkEnd,
    pub(super) theirs: &'a Lists,
    peer: &'a dyn Peer,
    pub(super) at: Context<'a>,
}

/// What one decision has found to be in the way of relays.
#[derive(Default)]
pub(super) struct Hindrance {
    /// The last answer about room: the guest and size that were asked about, and the room.
    room: (Guest, Bytes, Bytes),
    pub obstacle: Obstacle,
}

/// What has kept relays from starting in one decision.
#[derive(Clone, Copy, Default)]
pub(super) enum Obstacle {
    #[default]
    Nothing,
    /// Only that the peer has less room than this for such copies.
    Room(Guest, Bytes),
    Other,
}

/// Whether a copy can be sent.
pub(crate) enum Sendable<T> {
    Yes(T),
    /// Not while a transfer is open or the peer is full. No news will say when that ends.
    NotNow,
    /// Not until there is news.
    No,
}

/// What the rule wants done with a copy.
#[derive(Clone, Copy)]
pub(super) struct Relay {
    slot: Slot,
    /// `None` for a hand-over.
    kept: Option<Tag>,
    given: Tag,
}

impl Relay {
    /// Any relay of a copy, under a scheme that has no tags.
    pub(super) fn untagged(slot: Slot) -> Self {
        Self { slot, kept: None, given: Tag(0) }
    }

    /// The same, with no copy kept.
    pub(super) fn handed_over(self) -> Self {
        Self { kept: None, ..self }
    }
}

/// Where a copy stands among those that could be sent: by precedence, then rank and place. The lowest goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Standing(pub u64, pub u128);

impl Standing {
    pub const LAST: Self = Self(u64::MAX, u128::MAX);
}

type Ranking<'a> = dyn FnMut(&StoredCopy) -> Outcome<f64> + 'a;

/// The scheme's order of deliveries, if it has one.
pub(crate) struct DeliveryOrder<'a>(pub(super) Option<&'a mut Ranking<'a>>);

impl DeliveryOrder<'_> {
    #[inline]
    pub(super) fn rank(&mut self, copy: &StoredCopy) -> Outcome<u64> {
        self.0.as_mut().map_or(Ok(0), |order| order(copy).map(Rank::key))
    }
}

impl<'a> Decision<'a> {
    #[inline]
    pub(super) fn new(node: &'a Node, link: &'a LinkEnd, peer: &'a impl Peer, at: Context<'a>) -> Self {
        Self { node, link, theirs: peer.lists(), peer, at }
    }

    #[inline]
    pub(super) fn copy(&self, slot: Slot) -> &'a StoredCopy {
        self.node.buffer().copy(slot)
    }

    #[inline]
    pub(super) fn place(&self, copy: &StoredCopy) -> u64 {
        self.link.place(copy.serial, self.node.options.order)
    }

    /// Whose turn a copy is sent in: its source's, unless all share one.
    #[inline]
    pub(super) fn sharer(&self, copy: &StoredCopy) -> NodeId {
        if self.node.turns.is_some() { self.at.catalog[copy.message].source } else { NodeId(0) }
    }

    /// What comes before any rank: the priority, and then the turn. The lowest goes first.
    #[inline]
    pub(super) fn precedence(&self, priority: Priority, sharer: NodeId) -> u64 {
        self.node.turns.as_ref().map_or(precedence_of(priority), |turns| turns.precedence(priority, sharer))
    }

    #[inline]
    pub(super) fn standing(&self, copy: &StoredCopy, rank: u64) -> Standing {
        Standing(self.precedence(copy.priority, self.sharer(copy)), self.standing_among_equals(copy, rank))
    }

    /// Among the copies of one precedence.
    #[inline]
    pub(super) fn standing_among_equals(&self, copy: &StoredCopy, rank: u64) -> u128 {
        u128::from(rank) << 64 | u128::from(self.place(copy))
    }

    #[inline]
    fn is_under_way(&self, copy: &StoredCopy) -> bool {
        self.node.is_sending(copy.message) || self.theirs.has(List::Incoming, copy.message)
    }

    #[inline]
    pub(super) fn fit_delivery(&self, copy: &StoredCopy) -> Sendable<()> {
        let is_due = copy.destination == self.link.peer && self.node.traits.delivers;
        if !is_due || self.theirs.has(List::Received, copy.message) || self.link.crossed.contains(copy.message.0) {
            return Sendable::No;
        }
        if self.node.options.rules.destination_makes_room
            && self.peer.room_for(copy.size, Guest { tag: Tag::default(), priority: copy.priority }, self.at)
                < copy.size
        {
            return Sendable::NotNow;
        }
        if self.is_under_way(copy) { Sendable::NotNow } else { Sendable::Yes(()) }
    }

    /// Which of the messages of one word the peer lacks and has not had on this link.
    #[inline]
    pub(super) fn lacking(&self, word: usize) -> u64 {
        !(self.theirs.set(List::Held).word(word) | self.link.crossed.word(word))
    }

    /// Whether the scheme need be asked about a copy.
    #[inline]
    pub(super) fn is_open(&self, copy: &StoredCopy) -> bool {
        is_in(copy.message.0, |word| self.lacking(word)) & (copy.destination != self.link.peer)
    }

    /// What the rule wants done with a copy that [is open](Self::is_open).
    #[inline]
    pub(super) fn action<S: Rule>(&self, scheme: &S, copy: &StoredCopy, verdict: S::Verdict) -> Action {
        scheme.act(verdict, copy.tag, Listed { peer_remembers: self.theirs.has(List::Remembered, copy.message) })
    }

    /// The same, if the copy could ever fit at the peer.
    #[inline(always)]
    pub(super) fn wish<S: Rule>(&self, scheme: &S, slot: Slot, verdict: S::Verdict) -> Option<Relay> {
        let copy = self.copy(slot);
        let action = self.action(scheme, copy, verdict);
        let (kept, given) = match action {
            Action::Copy { kept, given } => (Some(kept), given),
            Action::HandOver { given } => (None, given),
            Action::Skip => (None, Tag::default()),
        };
        if self.node.options.rules.relay_needs_a_minute
            && self.at.catalog[copy.message].expires - self.at.now < Span::MINUTE
        {
            return None;
        }
        if self.theirs.turns_away(copy.message) {
            return None;
        }
        let given = if self.link.same_scheme { given } else { Tag::default() };
        ((action != Action::Skip) & (copy.size <= self.theirs.capacity())).then_some(Relay { slot, kept, given })
    }

    /// Whether no open transfer and no lack of room is in the way of a relay.
    #[inline(always)]
    pub(super) fn can_start(&self, hindrance: &mut Hindrance, relay: &Relay) -> bool {
        let copy = self.copy(relay.slot);
        let guest = Guest { tag: relay.given, priority: copy.priority };
        let (last, asked, mut room) = hindrance.room;
        // Less than was asked for is all that there is. Otherwise there may be more.
        if last != guest || (room >= asked && room < copy.size) {
            room = self.peer.room_for(copy.size, guest, self.at);
            hindrance.room = (guest, copy.size, room);
        }
        if copy.size <= room && !self.is_under_way(copy) {
            return true;
        }
        hindrance.obstacle = match hindrance.obstacle {
            _ if copy.size <= room => Obstacle::Other,
            Obstacle::Nothing => Obstacle::Room(guest, copy.size),
            Obstacle::Room(last, least) if last == guest => Obstacle::Room(guest, least.min(copy.size)),
            _ => Obstacle::Other,
        };
        false
    }

    /// Whether the peer has been found to lack the room for any copy of a large buffer.
    #[inline]
    pub(super) fn is_peer_full(&self, hindrance: &Hindrance) -> bool {
        let (node, (guest, asked, room)) = (self.node, hindrance.room);
        let are_all_such_guests = node.traits.last_tag == Tag(0) && node.buffer().has_only(guest.priority);
        room < asked && room < node.buffer().smallest && are_all_such_guests
    }

    /// For a copy that [is open](Self::is_open).
    #[inline(always)]
    pub(super) fn fit_relay<S: Rule>(
        &self,
        hindrance: &mut Hindrance,
        scheme: &S,
        slot: Slot,
        verdict: S::Verdict,
    ) -> Sendable<Relay> {
        match self.wish(scheme, slot, verdict) {
            None => Sendable::No,
            Some(relay) if self.can_start(hindrance, &relay) => Sendable::Yes(relay),
            Some(_) => Sendable::NotNow,
        }
    }

    /// What the estimator may see.
    #[inline(always)]
    pub(super) fn encounter<'k, K: Knowledge>(&self, knowledge: &'k K) -> Encounter<'k, K>
    where
        'a: 'k,
    {
        // A summary with nothing in it is not worth fetching.
        let summary = if size_of::<K::Summary>() > 0 { self.peer.summary() } else { None };
        Encounter {
            own: Holder { knowledge, buffer: self.node.buffer(), at: self.at },
            peer: self.link.peer,
            summary: summary.and_then(part_of),
            closed: [self.theirs.set(List::Held), &self.link.crossed],
        }
    }

    #[inline]
    pub(super) fn delivery_offer(&self, slot: Slot) -> Offer {
        self.offer(self.copy(slot), Purpose::Deliver, Tag::default(), Note::default())
    }

    /// The offer of a relay, with the notes that the estimator gives both copies.
    #[inline(always)]
    pub(super) fn relay_offer(
        &self,
        relay: Relay,
        annotate: impl FnOnce(&StoredCopy) -> Outcome<(Note, Note)>,
    ) -> Outcome<Offer> {
        self.node.offered.set(relay.slot);
        let copy = self.copy(relay.slot);
        let (kept, given) = annotate(copy)?;
        let purpose = relay.kept.map_or(Purpose::HandOver, |tag| Purpose::Copy(tag, kept));
        Ok(self.offer(copy, purpose, relay.given, if self.link.same_scheme { given } else { Note::default() }))
    }

    #[inline]
    fn offer(&self, copy: &StoredCopy, purpose: Purpose, tag: Tag, note: Note) -> Offer {
        let (message, hops) = (copy.message, copy.hops.saturating_add(1));
        let despite_memory = self.theirs.has(List::Remembered, message);
        Offer { message, size: copy.size, hops, tag, note, purpose, despite_memory }
    }
}
