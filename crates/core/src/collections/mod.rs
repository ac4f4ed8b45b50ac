//! Collections keyed by dense handles.

mod bit_set;
mod node_map;

pub use bit_set::{BitSet, members};
pub use node_map::NodeMap;
