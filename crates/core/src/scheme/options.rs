//! The options that apply to every scheme.

use super::{Parameters, SettingError};

/// How nodes learn that a copy is no longer needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Acks {
    /// They do not.
    #[default]
    None,
    /// From a peer that received the message, or delivered it itself.
    Lists,
    /// From any peer that has heard of the delivery.
    Gossip,
}

/// Which of equally ranked copies is sent first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SendOrder {
    /// The earliest arrived.
    #[default]
    Arrival,
    /// Any, by a seeded draw.
    Random,
}

/// Which copy goes first when room is made. Ties go to the earliest arrived.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DropOrder {
    /// The earliest arrived.
    #[default]
    Earliest,
    /// The latest arrived.
    Latest,
    /// The earliest created.
    Oldest,
    /// The one that expires soonest.
    Expiring,
    /// The one that this node has sent on most often.
    MostForwarded,
    /// The largest.
    Largest,
}

/// Where The ONE's nodes behave otherwise than ours. Schemes never see these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    /// The sender keeps its copy after delivering it.
    pub keep_after_delivery: bool,
    /// A new message is stored whether or not room can be made. The scheme shields copies from it as from a relay.
    pub overfill: bool,
    /// The destination makes room for a message, although it never stores it, and refuses it if it cannot.
    pub destination_makes_room: bool,
    /// A message with less than a minute to live is still delivered, but no longer relayed.
    pub relay_needs_a_minute: bool,
    /// A random order holds until the clock, rounded, shows the next second.
    pub shuffle_each_second: bool,
    /// The sender does not list what it delivered, so only the destination can tell others to purge it.
    pub forget_delivering: bool,
}

/// The options that apply to every scheme.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// How nodes learn that a copy is no longer needed.
    pub acks: Acks,
    /// Whether a message may cross a link again within one contact.
    pub resend: bool,
    /// Which of equally ranked copies is sent first.
    pub order: SendOrder,
    /// Which copy goes first when room is made.
    pub drop: DropOrder,
    /// Departures from the model, which no setting names.
    pub rules: Rules,
}

impl Options {
    /// Reads the options of a scheme whose own default for `acks` is given.
    pub(super) fn read(parameters: &mut Parameters, acks: Acks) -> Result<Self, SettingError> {
        Ok(Self {
            acks: parameters.choice(
                "acks",
                "how nodes learn that a message was delivered",
                acks,
                &[("none", Acks::None), ("lists", Acks::Lists), ("gossip", Acks::Gossip)],
            )?,
            resend: parameters.choice(
                "resend",
                "whether a message may cross a link again within one contact",
                false,
                &[("false", false), ("true", true)],
            )?,
            order: parameters.choice(
                "order",
                "which of equally ranked copies is sent first",
                SendOrder::Arrival,
                &[("arrival", SendOrder::Arrival), ("random", SendOrder::Random)],
            )?,
            drop: parameters.choice(
                "drop",
                "which copy goes first when room is made",
                DropOrder::Earliest,
                &[
                    ("earliest", DropOrder::Earliest),
                    ("latest", DropOrder::Latest),
                    ("oldest", DropOrder::Oldest),
                    ("expiring", DropOrder::Expiring),
                    ("most-forwarded", DropOrder::MostForwarded),
                    ("largest", DropOrder::Largest),
                ],
            )?,
            rules: Rules::default(),
        })
    }
}
