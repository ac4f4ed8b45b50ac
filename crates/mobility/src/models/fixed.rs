//! Nodes that never move.

use muletrain_core::Time;
use muletrain_core::random::Stream;

use crate::{Leg, Legs, Movement, Point};

/// Each member stands at its own place for ever.
#[derive(Clone, Debug, PartialEq)]
pub struct Fixed {
    /// Where each member is.
    pub places: Vec<Point>,
}

impl Movement for Fixed {
    fn legs(&self, member: usize, start: Time, _: Stream) -> Legs<'_> {
        Box::new(self.places.get(member).map(|&place| Leg::wait(start, Time::NEVER, place)).into_iter())
    }
}
