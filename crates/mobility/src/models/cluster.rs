//! Random waypoint within a circle.

use muletrain_core::random::Stream;
use muletrain_core::{Span, Time};

use super::Pace;
use crate::{Bounds, Legs, Movement, Point};

/// Each trip is a straight line to a random point of a disc.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// The middle of the disc.
    pub centre: Point,
    /// Its radius in metres.
    pub radius: f64,
    /// How fast.
    pub pace: Pace,
}

impl Cluster {
    fn random_point(&self, random: &mut Stream) -> Point {
        let square = Bounds { low: Point::new(-1.0, -1.0), high: Point::new(1.0, 1.0) };
        loop {
            let point = square.random_point(random);
            if point.dot(point) <= 1.0 {
                return self.centre + point * self.radius;
            }
        }
    }
}

impl Movement for Cluster {
    fn legs(&self, _: usize, start: Time, mut random: Stream) -> Legs<'_> {
        let place = self.random_point(&mut random);
        self.pace.travel(place, start, random, |random, corners| {
            corners.push(self.random_point(random));
            Span::ZERO
        })
    }
}
