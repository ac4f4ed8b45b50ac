//! Collections keyed by dense handles, and a sort by time.

mod bit_set;
mod node_map;
mod partition;
mod prefetch;
mod time_sort;

pub(crate) use bit_set::is_in;
pub use bit_set::{BitSet, members};
pub use node_map::NodeMap;
pub use partition::Partition;
pub use prefetch::{prefetch, prefetch_one};
pub use time_sort::TimeSort;
