//! Collections keyed by dense handles.

mod bit_set;
mod node_map;
mod partition;

pub(crate) use bit_set::is_in;
pub use bit_set::{BitSet, members};
pub use node_map::NodeMap;
pub use partition::Partition;
