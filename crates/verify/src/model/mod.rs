//! The model: what a node can be, and every way in which nodes can move.
//!
//! No rule is written here. A [`Local`] is turned into a real node, the core's own step is run on it, and the result
//! is read back ([`runner`]). The [`Table`] keeps each answer, so that a search runs the core once for each distinct
//! step and then only looks things up.

mod local;
mod moves;
mod runner;
mod table;
mod world;

pub(crate) use local::{Cell, Local, MAX_MESSAGES, Phase, Settlement};
pub(crate) use moves::{Act, Ending, Move};
pub(crate) use table::{StateId, Table};
pub(crate) use world::{DESTINATION, Step, World};
