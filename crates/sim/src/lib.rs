//! The event engine, traffic and metrics of Muletrain.
//!
//! [`simulate`] takes a [`Network`], a stream of links going up and down and a stream of messages, drives one
//! [`Node`](muletrain_core::node::Node) for each node, and returns [`Metrics`]. There is no time step.
//! [`ceiling`] takes the same, and returns the most that any scheme could deliver if no message were in another's way;
//! [`bound`] respects what the links and buffers can carry.

mod battery;
mod bound;
mod ceiling;
mod engine;
mod event;
mod fault;
pub mod link;
mod metrics;
mod network;
mod report;
mod run;
mod stretches;
mod tally;
pub mod traffic;

pub use battery::{Battery, Gauge};
pub use bound::{Bound, Limit, Scarcity, bound};
pub use ceiling::ceiling;
pub use engine::{HostRules, simulate, simulate_and_measure_room, simulate_hosts};
pub use event::{CopyTrail, Event, EventKind};
pub use fault::{Fault, FaultKind, MessageFault};
pub use metrics::{Metrics, latency_figures, quantile};
pub use network::{Network, NodeSpec, Radio, Role};
pub use report::{Delivery, Fate, MessageReport};
pub use run::{MAX_LIVE_MESSAGES, Observers, Run, RunError};
pub use stretches::{OpenStretches, Stretch, contact_plan};
