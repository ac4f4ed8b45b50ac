//! Movement models, one to a file.
//!
//! Most alternate waits and trips. Such a model only says where each trip goes, and [`Pace::travel`] makes the legs.

mod fixed;
mod map_walk;
mod pace;
mod recorded;
mod route;
mod shortest_path;
mod waypoint;

pub use fixed::Fixed;
pub use map_walk::MapWalk;
pub use pace::Pace;
pub use recorded::{Fix, Recorded};
pub use route::{Route, Routes, Turn};
pub use shortest_path::{Attraction, ShortestPath};
pub use waypoint::RandomWaypoint;
