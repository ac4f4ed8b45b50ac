//! What happens in a run, as observers are told it.

use muletrain_core::node::Removal;
use muletrain_core::{NodeId, RadioId, Time};

/// The kinds of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EventKind {
    /// A link between `node` and `peer` comes up.
    LinkUp,
    /// It goes down.
    LinkDown,
    /// `node` creates a message for `peer`.
    Created,
    /// A message crosses the uplink from site `node` to base station `peer`.
    Uplinked,
    /// `node` starts to send a copy to `peer`.
    Started,
    /// That transfer is cut short.
    Aborted,
    /// It finishes, and `peer` stores the copy.
    Relayed,
    /// The message reaches its destination, which is `peer` or its sink.
    Delivered,
    /// A part reaches the destination without making its message whole, or a repeat does.
    Arrived,
    /// `node` has kept the message and heard nothing of it, so it makes a new attempt at it, or at a part.
    Resent,
    /// A copy leaves the buffer of `node`.
    Removed(Removal),
    /// `node` has no room for a new message, which counts as dropped.
    Refused,
    /// A message's lifetime ends before it has left site `node`, which counts as expired.
    ExpiredAtSite,
}

impl EventKind {
    /// The kind's name in an event log.
    pub fn name(self) -> &'static str {
        match self {
            Self::LinkUp => "link-up",
            Self::LinkDown => "link-down",
            Self::Created => "created",
            Self::Uplinked => "uplinked",
            Self::Started => "started",
            Self::Aborted => "aborted",
            Self::Relayed => "relayed",
            Self::Delivered => "delivered",
            Self::Arrived => "arrived",
            Self::Resent => "resent",
            Self::Removed(Removal::Delivered) => "released",
            Self::Removed(Removal::HandedOver) => "handed-over",
            Self::Removed(Removal::Purged) => "purged",
            Self::Removed(Removal::Dropped) | Self::Refused => "dropped",
            Self::Removed(Removal::Expired) | Self::ExpiredAtSite => "expired",
        }
    }
}

/// One event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    /// When.
    pub time: Time,
    /// What.
    pub kind: EventKind,
    /// Where: the sender of a transfer, or the lower end of a link.
    pub node: NodeId,
    /// The other node, if there is one.
    pub peer: Option<NodeId>,
    /// The message, if there is one, by its place in the order of creation, from zero.
    pub message: Option<u64>,
    /// The kind of radio, if it happens to a link or on one.
    pub radio: Option<RadioId>,
    /// The copy, if one leaves a buffer or is delivered.
    pub copy: Option<CopyTrail>,
}

/// How a copy got where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CopyTrail {
    /// When it came.
    pub arrived: Time,
    /// How many transfers brought it.
    pub hops: u32,
}
