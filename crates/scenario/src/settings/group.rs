//! Groups of nodes.

use muletrain_core::{Bytes, Rate};
use serde::{Deserialize, Serialize};

use super::{List, Traffic, Written};

/// Nodes with settings of their own. A node is in one group at most.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    /// What traffic and dotted keys call it.
    pub name: String,
    /// Its nodes: names, ranges of numbers such as `1..20`, or patterns such as `bus*`.
    #[serde(default)]
    pub nodes: List,
    /// Whether they move. Access points and sites are fixed by default, and the rest mobile.
    pub role: Option<Role>,
    /// The buffer of each.
    pub buffer: Option<Written<Bytes>>,
    /// The rate of each.
    pub rate: Option<Written<Rate>>,
    /// The scheme that they run, whichever the other nodes run.
    pub scheme: Option<String>,
    /// Makes them access points of the sink with this name.
    pub sink: Option<String>,
    /// Makes them sites, which hand their messages to a base station.
    pub uplink: Option<Uplink>,
    /// The traffic that they make.
    pub traffic: Option<Traffic>,
}

/// Whether a node moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It moves.
    Mobile,
    /// It stays where it is.
    Fixed,
}

/// A site's first-in, first-out link to its base station.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Uplink {
    /// The base station's name.
    pub to: String,
    /// How fast it is. By default, the group's rate.
    pub rate: Option<Written<Rate>>,
}

impl Group {
    /// Whether its nodes move.
    pub fn role(&self) -> Role {
        self.role.unwrap_or(if self.sink.is_some() || self.uplink.is_some() { Role::Fixed } else { Role::Mobile })
    }
}
