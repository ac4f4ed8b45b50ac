//! What a node's peers may know about the messages that it has, and what has lately changed there.

use serde::{Deserialize, Serialize};

use super::buffer::MANY;
use super::news::{News, NewsRing};
use crate::collections::BitSet;
use crate::scheme::Revised;
use crate::{Bytes, MessageId, NodeId};

/// One of a node's lists of messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum List {
    /// ML: those in its buffer.
    Held,
    /// Those on their way to it.
    Incoming,
    /// RL: those that it received as their destination.
    Received,
    /// AL: those that it handed to their destination itself.
    Acknowledged,
    /// Those that it knows were delivered: the last two, and what it has heard by gossip.
    KnownDelivered,
    /// Those in its scheme's [`Memory`](crate::scheme::Memory), such as the PML of UBS.
    Remembered,
}

impl List {
    /// Every list.
    pub const ALL: [Self; 6] =
        [Self::Held, Self::Incoming, Self::Received, Self::Acknowledged, Self::KnownDelivered, Self::Remembered];

    /// Where a node keeps it. Those that each relay reads come first.
    #[inline]
    fn place(self) -> usize {
        [0, 1, 3, 4, 5, 2][self as usize]
    }
}

/// How much news is kept while a node has held few copies, and after that.
const NEWS_KEPT: [usize; 2] = [32, 1024];

/// A node's lists. The engine lends them to the node's peers; a real node keeps one in step for each peer.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Lists {
    drifting: Vec<NodeId>,
    /// What matters to the peers' ends of its links.
    pub(super) news: NewsRing,
    /// What matters to its own ends.
    pub(super) own_news: NewsRing,
    capacity: Bytes,
    held: u32,
    /// See [`Rule::refuses_delivered`](crate::scheme::Rule::refuses_delivered).
    pub(super) refuses_delivered: bool,
    /// See [`Estimator::is_choosy`](crate::scheme::Estimator::is_choosy).
    pub(super) is_choosy: bool,
    /// One message of [`List::Incoming`], which mostly has no more. It is not in that set.
    incoming: Option<MessageId>,
    sets: [BitSet; List::ALL.len()],
}

impl Lists {
    /// The empty lists of a node with a buffer of this size.
    pub fn new(capacity: Bytes) -> Self {
        Self {
            drifting: Vec::new(),
            news: NewsRing::new(NEWS_KEPT[0]),
            own_news: NewsRing::new(NEWS_KEPT[0]),
            capacity,
            held: 0,
            refuses_delivered: false,
            is_choosy: false,
            incoming: None,
            sets: Default::default(),
        }
    }

    /// The size of the node's buffer.
    #[inline]
    pub fn capacity(&self) -> Bytes {
        self.capacity
    }

    /// Whether a message is in a list.
    #[inline(always)]
    pub fn has(&self, list: List, message: MessageId) -> bool {
        self.apart(list) == Some(message) || self.set(list).contains(message.0)
    }

    /// The message of a list that is kept apart from its set.
    #[inline]
    fn apart(&self, list: List) -> Option<MessageId> {
        self.incoming.filter(|_| list == List::Incoming)
    }

    /// The messages in a list, by handle.
    pub fn iter(&self, list: List) -> impl Iterator<Item = MessageId> {
        let (apart, others) = (self.apart(list), || self.set(list).iter().map(MessageId));
        let is_before = move |other: &MessageId| Some(*other) < apart;
        others().take_while(is_before).chain(apart).chain(others().skip_while(is_before))
    }

    /// How many messages a list has.
    pub fn count(&self, list: List) -> usize {
        self.set(list).as_words().iter().map(|word| word.count_ones() as usize).sum::<usize>()
            + self.apart(list).iter().len()
    }

    /// Adds a message to a list, and tells whether it is new there.
    #[inline(always)]
    pub fn insert(&mut self, list: List, message: MessageId) -> bool {
        if list == List::Incoming && self.incoming.is_none_or(|other| other == message) {
            return !self.set(list).contains(message.0) && self.incoming.replace(message).is_none();
        }
        let new = self.sets[list.place()].insert(message.0);
        match list {
            List::Held if new => self.count_gain(),
            List::Received | List::Acknowledged | List::KnownDelivered if new => {
                self.news.report(News::Delivered(message))
            }
            // A rule may act on what the peer remembers, in either direction.
            List::Remembered if new && !self.has(List::Held, message) => self.news.report(News::Sendable(message)),
            _ => {}
        }
        new
    }

    #[inline]
    fn count_gain(&mut self) {
        self.held += 1;
        if self.held as usize == MANY + 1 {
            [&mut self.news, &mut self.own_news].into_iter().for_each(|news| news.keep(NEWS_KEPT[1]));
        }
    }

    /// Takes a message out of a list, and tells whether it was there.
    #[inline(always)]
    pub fn remove(&mut self, list: List, message: MessageId) -> bool {
        if self.apart(list) == Some(message) {
            self.incoming = None;
            return true;
        }
        let was = self.sets[list.place()].remove(message.0);
        self.held -= u32::from(was && list == List::Held);
        if was && matches!(list, List::Held | List::Remembered) {
            self.news.report(News::Sendable(message));
        }
        was
    }

    /// Takes a message out of every list, so that its handle can be used again.
    #[inline]
    pub fn forget(&mut self, message: MessageId) {
        self.held -= u32::from(self.has(List::Held, message));
        self.incoming.take_if(|other| *other == message);
        for set in &mut self.sets {
            set.remove(message.0);
        }
    }

    /// Notes that the node's knowledge has changed.
    #[inline]
    pub fn revise(&mut self, revised: Revised) {
        self.revise_for(revised, true);
    }

    /// The same, where the node's own links need be told only if it `has_such_copies`.
    #[inline]
    pub(super) fn revise_for(&mut self, revised: Revised, has_such_copies: bool) {
        let news = match revised {
            Revised::Destination(node) => {
                self.drifting.retain(|other| *other != node);
                News::Estimate(node)
            }
            Revised::Drifting(node) if !self.drifting.contains(&node) => {
                self.drifting.push(node);
                News::Estimate(node)
            }
            Revised::Nothing | Revised::Drifting(_) => return,
            Revised::Everything => News::Estimates,
        };
        self.news.report(news);
        if has_such_copies {
            self.own_news.report(news);
        }
    }

    /// Whether the node would refuse to carry a message, since it knows it to be delivered.
    #[inline]
    pub(super) fn turns_away(&self, message: MessageId) -> bool {
        self.refuses_delivered && self.has(List::KnownDelivered, message)
    }

    #[inline]
    pub(super) fn set(&self, list: List) -> &BitSet {
        &self.sets[list.place()]
    }

    /// The destinations whose estimates change with time alone.
    #[inline]
    pub(super) fn drifting(&self) -> &[NodeId] {
        &self.drifting
    }
}
