//! What can be asked of the checker.

use std::fmt;
use std::str::FromStr;

use muletrain_core::suggest;
use serde::{Serialize, Serializer};

/// Something that may be true of a scheme, for every message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// The paper's: a node never takes back a message that it has passed on.
    NeverRetakesRelayed,
    /// The destination takes a message at most once.
    DeliversOnce,
    /// A node never takes a message that it has held before.
    NeverTakesTwice,
    /// A node never takes a message that it has purged.
    PurgedStaysGone,
    /// With no drops, a message that is not delivered is held somewhere.
    KeepsLastCopy,
    /// With no drops, on a line of nodes whose neighbours keep meeting, a message is delivered.
    EventuallyDelivers,
}

impl Property {
    /// Every property.
    pub const ALL: [Self; 6] = [
        Self::NeverRetakesRelayed,
        Self::DeliversOnce,
        Self::NeverTakesTwice,
        Self::PurgedStaysGone,
        Self::KeepsLastCopy,
        Self::EventuallyDelivers,
    ];

    /// What users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::NeverRetakesRelayed => "never-retakes-relayed",
            Self::DeliversOnce => "delivers-once",
            Self::NeverTakesTwice => "never-takes-twice",
            Self::PurgedStaysGone => "purged-stays-gone",
            Self::KeepsLastCopy => "keeps-last-copy",
            Self::EventuallyDelivers => "eventually-delivers",
        }
    }

    /// What must be able to happen for the property to say anything.
    pub fn situation(self) -> &'static str {
        match self {
            Self::NeverRetakesRelayed => "a node has passed the message on and lost it, while another holds it",
            Self::DeliversOnce => "the message is delivered, while a node still holds it",
            Self::NeverTakesTwice => "a node has held the message and lost it, while another holds it",
            Self::PurgedStaysGone => "a node has purged the message, while another holds it",
            Self::KeepsLastCopy => "a node has passed the message on and kept no copy",
            Self::EventuallyDelivers => "the message is delivered",
        }
    }

    /// Whether copies may be dropped and buffers fill.
    pub(crate) fn allows_drops(self) -> bool {
        !matches!(self, Self::KeepsLastCopy | Self::EventuallyDelivers)
    }
}

impl FromStr for Property {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|property| property.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| suggest::remedy(text, Self::ALL.into_iter().map(Self::name)))
    }
}

/// How many nodes or messages there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Count {
    /// So many.
    Exactly(usize),
    /// Every number.
    Any,
}

impl Count {
    /// The number, or `limit` if that is less.
    pub(crate) fn at_most(self, limit: usize) -> usize {
        match self {
            Self::Exactly(count) => count.min(limit),
            Self::Any => limit,
        }
    }
}

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            any if any.eq_ignore_ascii_case("any") => Ok(Self::Any),
            number => number.parse().map(Self::Exactly).map_err(|_| "give a whole number, or `any`".to_owned()),
        }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exactly(count) => count.fmt(f),
            Self::Any => f.write_str("any"),
        }
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Exactly(count) => count.serialize(serializer),
            Self::Any => serializer.serialize_str("any"),
        }
    }
}

/// What may go wrong beyond drops and aborted transfers, which always may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// A sender may never learn how its transfer ended.
    pub lost_acks: bool,
    /// A node may restart from what it saved, also during a transfer.
    pub restarts: bool,
    /// Several transfers may be open at once, so that an offer arrives after the lists that it was chosen on changed.
    pub overlap: bool,
    /// A defect: the scheme's memory, such as the PML, may lose entries.
    pub trimmed_memory: bool,
    /// A defect: the destination's RL may lose entries.
    pub trimmed_received: bool,
}

impl Faults {
    /// Everything that a sound node must survive, and no defect.
    pub const ALL: Self =
        Self { lost_acks: true, restarts: true, overlap: true, trimmed_memory: false, trimmed_received: false };

    fn switches(&mut self) -> [(&'static str, &mut bool); 5] {
        [
            ("lost-acks", &mut self.lost_acks),
            ("restarts", &mut self.restarts),
            ("overlap", &mut self.overlap),
            ("trimmed-memory", &mut self.trimmed_memory),
            ("trimmed-received", &mut self.trimmed_received),
        ]
    }

    /// The names of those that are on.
    pub fn names(mut self) -> Vec<&'static str> {
        self.switches().into_iter().filter(|(_, on)| **on).map(|(name, _)| name).collect()
    }
}

/// Names with commas between, `all` or `none`.
impl FromStr for Faults {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut faults = Self::default();
        for word in text.split(',').map(|word| word.trim().to_ascii_lowercase()) {
            let switches = faults.switches();
            match (word.as_str(), switches.iter().position(|(name, _)| *name == word)) {
                ("none", _) => {}
                ("all", _) => (faults.lost_acks, faults.restarts, faults.overlap) = (true, true, true),
                (_, Some(position)) => *switches[position].1 = true,
                _ => return Err(suggest::remedy(&word, switches.iter().map(|(name, _)| *name).chain(["all", "none"]))),
            }
        }
        Ok(faults)
    }
}

/// One property, and the networks that it is asked of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    /// The property.
    pub property: Property,
    /// The nodes, with the destination.
    pub nodes: Count,
    /// The messages.
    pub messages: Count,
    /// How many copies a buffer holds, where a search is exact. As drops are free, no verdict depends on it.
    pub buffer: usize,
    /// What may go wrong.
    pub faults: Faults,
}

impl Question {
    /// The copies that a buffer holds by default.
    pub const BUFFER: usize = 2;

    /// A property for any size, with no faults.
    pub fn new(property: Property) -> Self {
        Self { property, nodes: Count::Any, messages: Count::Any, buffer: Self::BUFFER, faults: Faults::default() }
    }

    /// The same question of one size.
    pub fn sized(self, nodes: usize, messages: usize) -> Self {
        Self { nodes: Count::Exactly(nodes), messages: Count::Exactly(messages), ..self }
    }

    /// The copies that a buffer holds, if it can fill with so many messages.
    pub(crate) fn tight_buffer(&self, messages: usize) -> Option<usize> {
        Some(self.buffer).filter(|buffer| *buffer < messages && self.property.allows_drops())
    }
}
