//! Streets, timetables, movement and contact finding for Muletrain.
//!
//! A [`Movement`] streams each node's straight [`Leg`]s across a plane measured in metres.

pub mod geometry;
pub mod leg;
pub mod projection;
pub mod streets;

pub use geometry::{Bounds, Point};
pub use leg::{Leg, Legs, Movement};
pub use projection::{LonLat, Projection};
pub use streets::{Modes, Network, Streets, Vertex};
