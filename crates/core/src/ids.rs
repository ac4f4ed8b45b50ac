//! Ids are dense local handles. Names live outside the core, and only names go on the wire.

use serde::{Deserialize, Serialize};

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($repr:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $repr);

        impl $name {
            /// The handle as a position in a table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

handle! {
    /// A node or a sink. A run numbers them in the order of their names, which settles ties.
    NodeId(u32)
}
handle! {
    /// A message within its lifetime. The handle is used again once every node has forgotten the message.
    MessageId(u32)
}
handle! {
    /// A kind of radio. A link joins two radios of one kind, and a node has at most one of each.
    RadioId(u8)
}
