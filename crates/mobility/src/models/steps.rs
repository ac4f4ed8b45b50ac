//! Random walk on open ground.

use std::f64::consts::TAU;

use muletrain_core::random::Stream;
use muletrain_core::{Span, Time};
use rand::Rng;

use super::Pace;
use crate::{Bounds, Legs, Movement, Point};

/// A step that would leave the area is drawn again, this often at most. Then the node stays for that turn.
const TRIES: usize = 1000;

/// Each trip is a step of random length in a random direction, whatever streets there are.
#[derive(Clone, Debug, PartialEq)]
pub struct RandomSteps {
    /// Where the nodes roam.
    pub area: Bounds,
    /// The longest step, in metres.
    pub longest: f64,
    /// How fast.
    pub pace: Pace,
}

impl Movement for RandomSteps {
    fn legs(&self, _: usize, start: Time, mut random: Stream) -> Legs<'_> {
        let mut here = self.area.random_point(&mut random);
        self.pace.travel(here, start, random, move |random, corners| {
            let mut steps = (0..TRIES).map(|_| {
                let (sine, cosine) = libm::sincos(random.random::<f64>() * TAU);
                here + Point::new(cosine, sine) * (random.random::<f64>() * self.longest)
            });
            here = steps.find(|there| self.area.distance(*there) == 0.0).unwrap_or(here);
            corners.push(here);
            Span::ZERO
        })
    }
}
