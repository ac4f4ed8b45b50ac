//! Random waypoint.

use muletrain_core::random::Stream;
use muletrain_core::{Span, Time};

use super::Pace;
use crate::{Bounds, Legs, Movement};

/// Each trip is a straight line to a random point of an area, whatever streets there are.
#[derive(Clone, Debug, PartialEq)]
pub struct RandomWaypoint {
    /// Where the nodes roam.
    pub area: Bounds,
    /// How fast.
    pub pace: Pace,
}

impl Movement for RandomWaypoint {
    fn legs(&self, _: usize, start: Time, mut random: Stream) -> Legs<'_> {
        let place = self.area.random_point(&mut random);
        self.pace.travel(place, start, random, |random, corners| {
            corners.push(self.area.random_point(random));
            Span::ZERO
        })
    }
}
