//! Every step of a node reports what it changed, so that a real node can make it durable before it answers.

use super::{List, Offer};
use crate::{MessageId, StoredCopy, Time};

/// Why a copy left a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Removal {
    /// The node gave it to its destination.
    Delivered,
    /// The node gave it to a relay and kept none.
    HandedOver,
    /// The node learned that the message had been delivered.
    Purged,
    /// Room was needed.
    Dropped,
    /// Its lifetime ended.
    Expired,
}

/// One change to what a node must keep across a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<'a> {
    /// A copy entered the buffer.
    Stored(&'a StoredCopy),
    /// A copy's marks or counts changed.
    Updated(&'a StoredCopy),
    /// A copy left the buffer.
    Removed(&'a StoredCopy, Removal),
    /// A message joined a list other than [`List::Held`] and [`List::Incoming`], at this time.
    Listed(List, MessageId, Time),
    /// A message left the scheme's memory.
    Lapsed(MessageId),
    /// A message left every list.
    Forgotten(MessageId),
    /// The node began to send a copy.
    Sending(&'a Offer),
    /// That transfer was confirmed, aborted or left in doubt.
    Settled(MessageId),
}

/// Where a node reports its changes.
pub trait Journal {
    /// Takes one change. Those of one step belong together.
    fn record(&mut self, change: Change);
}

/// The journal that keeps nothing.
impl Journal for () {
    #[inline]
    fn record(&mut self, _: Change) {}
}
