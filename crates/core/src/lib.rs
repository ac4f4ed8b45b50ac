//! What every part of Muletrain shares. Nothing here does I/O, reads a clock or keeps global state.

pub mod contact;
pub mod forecast;
pub mod ids;
pub mod message;
pub mod random;
pub mod suggest;
pub mod units;

pub use contact::{Contact, LinkChange, LinkEvent};
pub use ids::{MessageId, NodeId, RadioId};
pub use message::Message;
pub use units::{Bytes, Rate, Span, Time};
