//! Counts what happens, and passes it on to the observers.

use muletrain_core::collections::members;
use muletrain_core::node::{Change, Journal, List, Offer, Purpose, Removal};
use muletrain_core::scheme::Happening;
use muletrain_core::{Bytes, Message, MessageId, NodeId, RadioId, Time};

use crate::engine::listeners::Listeners;
use crate::metrics::Sums;
use crate::{CopyTrail, Delivery, Event, EventKind, Fate, MessageReport, Metrics, Observers};

/// What is known of a message within its lifetime.
#[derive(Debug, Default)]
struct Story {
    number: u64,
    /// Kept only if the tally is watched.
    relayed: u64,
    is_at_site: bool,
    delivery: Option<Delivery>,
    /// The node that has it in custody.
    keeper: Option<NodeId>,
}

/// One direction of a link, or of an uplink, which has no radio.
#[derive(Clone, Copy)]
pub(crate) struct Way {
    pub from: NodeId,
    pub to: NodeId,
    pub radio: Option<RadioId>,
}

pub(crate) struct Tally<'a> {
    pub now: Time,
    pub observers: Observers<'a>,
    /// `None` unless some scheme listens.
    pub listeners: Option<Box<Listeners>>,
    /// The copies that have left the buffers of the nodes that keep their messages, until the engine takes them.
    pub kept_removals: Vec<(NodeId, MessageId, Removal)>,
    /// Whether anyone wants events or messages. Otherwise a transfer need not touch a story.
    is_watched: bool,
    /// Whether anyone follows what enters and leaves buffers.
    shows_copies: bool,
    stories: Vec<Story>,
    /// For each message, whether it counts in the sums.
    counted: Vec<bool>,
    /// For each message, a bit for each node that must be told to forget it.
    known_to: Vec<u64>,
    words_per_message: usize,
    created: u64,
    sums: Sums,
}

impl<'a> Tally<'a> {
    pub fn new(now: Time, nodes: usize, observers: Observers<'a>) -> Self {
        Self {
            now,
            is_watched: observers.events.is_some() || observers.messages.is_some(),
            shows_copies: observers.buffers.is_some(),
            counted: Vec::new(),
            observers,
            listeners: None,
            kept_removals: Vec::new(),
            stories: Vec::new(),
            known_to: Vec::new(),
            words_per_message: nodes.div_ceil(64),
            created: 0,
            sums: Sums::default(),
        }
    }

    pub fn set_listeners(&mut self, listeners: Option<Box<Listeners>>) {
        self.is_watched |= listeners.is_some();
        self.listeners = listeners;
    }

    pub fn finish(self) -> Metrics {
        self.sums.finish()
    }

    #[inline]
    pub fn log(&mut self, kind: EventKind, node: NodeId, peer: Option<NodeId>, message: Option<MessageId>) {
        self.tell(Event { peer, ..self.event(kind, node) }, message);
    }

    /// Logs what happens to a link, or on one.
    #[inline]
    pub fn log_link(&mut self, kind: EventKind, way: Way, message: Option<MessageId>) {
        self.tell(self.event_on(kind, way), message);
    }

    #[inline]
    fn event(&self, kind: EventKind, node: NodeId) -> Event {
        Event { time: self.now, kind, node, peer: None, message: None, radio: None, copy: None }
    }

    #[inline]
    fn event_on(&self, kind: EventKind, way: Way) -> Event {
        Event { peer: Some(way.to), radio: way.radio, ..self.event(kind, way.from) }
    }

    #[inline]
    fn tell(&mut self, event: Event, id: Option<MessageId>) {
        if self.is_watched {
            self.pass_on(&mut { event }, id);
        }
    }

    /// Gives an event its message's number, and passes it on.
    #[inline(never)]
    fn pass_on(&mut self, event: &mut Event, id: Option<MessageId>) {
        if let Some(listeners) = &mut self.listeners {
            listeners.hear(event.kind, event.node, event.peer, id);
        }
        if let Some(observer) = &mut self.observers.events {
            event.message = id.map(|id| self.stories[id.index()].number);
            observer(event);
        }
    }

    /// The journal for a step of one node.
    #[inline]
    pub fn at<'t>(&'t mut self, node: NodeId) -> NodeJournal<'t, 'a> {
        NodeJournal { tally: self, node }
    }

    /// Gives the message's place in the order of creation.
    pub fn created(&mut self, id: MessageId, message: &Message, counted: bool) -> u64 {
        self.begin(id, counted, Story { number: self.created, ..Story::default() });
        self.created += 1;
        if counted {
            self.sums.counts.created += 1;
            self.sums.created[message.priority.index()] += 1;
            self.sums.counts.bytes_created = self.sums.counts.bytes_created.saturating_add(message.size.0);
        }
        self.log(EventKind::Created, message.source, Some(message.destination), Some(id));
        self.created - 1
    }

    fn begin(&mut self, id: MessageId, counted: bool, story: Story) {
        self.stories.resize_with(self.stories.len().max(id.index() + 1), Story::default);
        self.counted.resize(self.stories.len(), false);
        (self.stories[id.index()], self.counted[id.index()]) = (story, counted);
        self.known_to.resize(self.stories.len() * self.words_per_message, 0);
        self.known_to[id.index() * self.words_per_message..][..self.words_per_message].fill(0);
    }

    /// Notes that a node has a message in custody, so that it is not lost with its copies.
    pub fn keep(&mut self, id: MessageId, keeper: NodeId) {
        (self.stories[id.index()].keeper, self.shows_copies) = (Some(keeper), true);
    }

    /// Gives a handle to an attempt at some or all of a kept message.
    pub fn attempted(&mut self, attempt: MessageId, of: MessageId, is_repeat: bool) {
        let Story { number, keeper, .. } = self.stories[of.index()];
        self.begin(attempt, self.counted[of.index()], Story { number, keeper, ..Story::default() });
        if let Some(keeper) = keeper.filter(|_| is_repeat) {
            self.count(EventKind::Resent, keeper, attempt);
        }
    }

    /// Adds an attempt's transfers to the story of its message.
    pub fn merge(&mut self, attempt: MessageId, of: MessageId) {
        self.stories[of.index()].relayed += self.stories[attempt.index()].relayed;
    }

    /// Counts an event that leaves no mark on a message's story.
    #[inline]
    pub fn count(&mut self, kind: EventKind, node: NodeId, id: MessageId) {
        self.count_with(kind, node, id, None);
    }

    #[inline]
    fn count_with(&mut self, kind: EventKind, node: NodeId, id: MessageId, copy: Option<CopyTrail>) {
        let (counts, counted) = (&mut self.sums.counts, u64::from(self.counted[id.index()]));
        match kind {
            EventKind::Refused | EventKind::Removed(Removal::Dropped) => counts.dropped += counted,
            EventKind::ExpiredAtSite | EventKind::Removed(Removal::Expired) => counts.expired += counted,
            EventKind::Removed(Removal::Purged) => counts.purged += counted,
            EventKind::Resent => counts.resent += counted,
            _ => {}
        }
        self.tell(Event { copy, ..self.event(kind, node) }, Some(id));
    }

    #[inline]
    pub fn aborted(&mut self, way: Way, id: MessageId) {
        self.sums.counts.aborted += u64::from(self.counted[id.index()]);
        self.log_link(EventKind::Aborted, way, Some(id));
    }

    /// A message's place in the order of creation.
    pub fn number(&self, id: MessageId) -> u64 {
        self.stories[id.index()].number
    }

    /// Counts the bytes that a transfer starts with.
    pub fn resumed(&mut self, id: MessageId, bytes: Bytes) {
        let counted = bytes.0 * u64::from(self.counted[id.index()]);
        self.sums.counts.bytes_resumed = self.sums.counts.bytes_resumed.saturating_add(counted);
    }

    /// Notes that a message is, or no longer is, waiting for an uplink.
    pub fn set_at_site(&mut self, id: MessageId, waiting: bool) {
        self.stories[id.index()].is_at_site = waiting;
    }

    #[inline(always)]
    pub fn transferred(&mut self, way: Way, offer: &Offer, message: &Message) {
        self.count_transfer(offer.message, offer.size, offer.purpose != Purpose::Deliver);
        match offer.purpose {
            Purpose::Deliver => self.delivered(way, offer.message, message, offer.hops),
            _ => self.log_link(EventKind::Relayed, way, Some(offer.message)),
        }
    }

    #[inline]
    pub fn count_transfer(&mut self, id: MessageId, size: Bytes, is_detour: bool) {
        if self.is_watched {
            self.stories[id.index()].relayed += 1;
        }
        if self.counted[id.index()] {
            self.sums.counts.relayed += 1;
            self.sums.counts.bytes_sent = self.sums.counts.bytes_sent.saturating_add(size.0);
            self.sums.detours += u64::from(is_detour);
        }
    }

    #[inline(never)]
    pub fn delivered(&mut self, way: Way, id: MessageId, message: &Message, hops: u32) {
        self.stories[id.index()].delivery = Some(Delivery { time: self.now, hops, via: way.to });
        if self.counted[id.index()] {
            self.sums.counts.delivered += 1;
            self.sums.counts.bytes_offloaded = self.sums.counts.bytes_offloaded.saturating_add(message.size.0);
            self.sums.latencies[message.priority.index()].push(self.now - message.created);
            self.sums.hops += u64::from(hops);
        }
        let copy = Some(CopyTrail { arrived: self.now, hops });
        self.tell(Event { copy, ..self.event_on(EventKind::Delivered, way) }, Some(id));
    }

    /// The nodes that hold a message or have it in a list, or once did.
    pub fn known_to(&self, id: MessageId) -> impl Iterator<Item = NodeId> {
        let words = &self.known_to[id.index() * self.words_per_message..][..self.words_per_message];
        words.iter().enumerate().flat_map(|(index, word)| members(index, *word)).map(NodeId)
    }

    #[inline]
    fn make_known(&mut self, id: MessageId, node: NodeId) {
        self.known_to[id.index() * self.words_per_message + node.index() / 64] |= 1 << (node.0 % 64);
    }

    /// Tells those who watch of a copy that has entered a buffer, or left it for a reason.
    #[inline(never)]
    fn show_copy(&mut self, node: NodeId, message: MessageId, size: Bytes, removal: Option<Removal>) {
        let story = &self.stories[message.index()];
        if let Some(observer) = &mut self.observers.buffers {
            observer(self.now, node, story.number, if removal.is_none() { 1 } else { -1 } * size.0 as i64);
        }
        if let Some(why) = removal.filter(|_| story.keeper == Some(node)) {
            self.kept_removals.push((node, message, why));
        }
    }

    /// Ends a message's story, before its copies are removed. `unfinished` is its fate if some node still `holds` one.
    pub fn conclude(&mut self, id: MessageId, message: &Message, holds: impl Fn(NodeId) -> bool, unfinished: Fate) {
        let (story, counted) = (&self.stories[id.index()], self.counted[id.index()]);
        let is_held = || story.is_at_site || story.keeper.is_some() || self.known_to(id).any(holds);
        let fate = story.delivery.map_or_else(|| if is_held() { unfinished } else { Fate::Dropped }, Fate::Delivered);
        self.sums.counts.underway += u64::from(counted && fate == Fate::Underway);
        if let Some(observer) = &mut self.observers.messages {
            let Story { number, relayed, .. } = *story;
            observer(&MessageReport { number, message: *message, counted, fate, relayed });
        }
    }
}

/// Picks what the metrics need out of one node's changes.
pub(crate) struct NodeJournal<'t, 'a> {
    tally: &'t mut Tally<'a>,
    node: NodeId,
}

impl Journal for NodeJournal<'_, '_> {
    #[inline(always)]
    fn record(&mut self, change: Change) {
        let tally = &mut *self.tally;
        match change {
            Change::Stored(copy) => {
                if tally.shows_copies {
                    tally.show_copy(self.node, copy.message, copy.size, None);
                }
                tally.make_known(copy.message, self.node);
            }
            Change::Listed(list, message, _) => {
                tally.make_known(message, self.node);
                if let (Some(listeners), List::KnownDelivered) = (&mut tally.listeners, list) {
                    listeners.add(self.node, Happening::Acknowledged, None, Some(message));
                }
            }
            Change::Removed(copy, why) => {
                if tally.shows_copies {
                    tally.show_copy(self.node, copy.message, copy.size, Some(why));
                }
                if tally.counted[copy.message.index()] {
                    tally.sums.stays += 1;
                    tally.sums.stayed_micros += (tally.now - copy.arrived).0 as u128;
                }
                let trail = CopyTrail { arrived: copy.arrived, hops: copy.hops };
                tally.count_with(EventKind::Removed(why), self.node, copy.message, Some(trail));
            }
            _ => {}
        }
    }
}
