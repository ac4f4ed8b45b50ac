//! What every part of Muletrain shares. Nothing here does I/O, reads a clock or keeps global state that could
//! change a result.

pub mod collections;
pub mod contact;
pub mod contact_plan;
pub mod custody;
pub mod forecast;
pub mod history;
pub mod ids;
pub mod message;
pub mod node;
pub mod priority;
pub mod random;
pub mod scheme;
pub mod schemes;
pub mod suggest;
pub mod units;

pub use contact::{Contact, LinkChange, LinkEvent};
pub use contact_plan::ContactPlan;
pub use ids::{MessageId, NodeId, RadioId};
pub use message::{Catalog, Message, Note, StoredCopy, Tag};
pub use priority::Priority;
pub use scheme::{Protocol, Registry, Settings};
pub use units::{Bytes, Rate, Span, Time};
