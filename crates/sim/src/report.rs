//! The story of one message.

use muletrain_core::{Message, NodeId, Time};

/// How a message arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// When.
    pub time: Time,
    /// How many transfers the copy that arrived had taken. An uplink is not one.
    pub hops: u32,
    /// The node that took it in: the destination, or one of its access points.
    pub via: NodeId,
}

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It reached its destination.
    Delivered(Delivery),
    /// Every copy was dropped for lack of room.
    Dropped,
    /// Its lifetime ended first.
    Expired,
    /// It was still on its way when the run ended.
    Underway,
}

impl Fate {
    /// The fate's name in a table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Delivered(_) => "delivered",
            Self::Dropped => "dropped",
            Self::Expired => "expired",
            Self::Underway => "underway",
        }
    }
}

/// The story of one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MessageReport {
    /// Its place in the order of creation, from zero.
    pub number: u64,
    /// The message. If it named an access point, its destination here is the sink.
    pub message: Message,
    /// Whether it counts in the metrics.
    pub counted: bool,
    /// What became of it.
    pub fate: Fate,
    /// How many transfers of it finished.
    pub relayed: u64,
}
