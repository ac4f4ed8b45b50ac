//! Messages.

use serde::{Deserialize, Serialize};

use crate::{Bytes, NodeId, Time};

/// What is true of a message wherever its copies are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    /// Where it was made.
    pub source: NodeId,
    /// The node or sink that it is addressed to.
    pub destination: NodeId,
    /// Its size, above zero.
    pub size: Bytes,
    /// When it was made.
    pub created: Time,
    /// When its lifetime ends.
    pub expires: Time,
}
