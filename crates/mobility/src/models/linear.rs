//! One trip along a line.

use muletrain_core::Time;
use muletrain_core::random::Stream;
use muletrain_core::units::{Between, Speed};
use rand::Rng;

use super::diary::{Diary, draw_speed};
use crate::{Legs, Movement, Point};

/// Each node makes one straight trip, and then stays where it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// The ends of the line.
    pub ends: [Point; 2],
    /// The number of nodes. Each has a spot of its own on the line, evenly spaced from its first end.
    pub count: usize,
    /// Whether a node starts anywhere in the box whose diagonal is the line, rather than on its spot.
    pub random_start: bool,
    /// Whether a node goes to the end that is further from it, rather than to its spot.
    pub to_far_end: bool,
    /// When the trip begins.
    pub sets_out: Time,
    /// The speed of the trip.
    pub speed: Between<Speed>,
}

impl Movement for Linear {
    fn legs(&self, member: usize, start: Time, mut random: Stream) -> Legs<'_> {
        let [first, last] = self.ends;
        let spot = first.towards(last, member as f64 / self.count as f64);
        let scattered = Point::new(first.towards(last, random.random()).x, first.towards(last, random.random()).y);
        let place = if self.random_start { scattered } else { spot };
        let far_end = if place.distance(first) > place.distance(last) { first } else { last };
        let mut diary = Diary::new(place, start);
        diary.wait_until(self.sets_out);
        diary.go(if self.to_far_end { far_end } else { spot }, draw_speed(self.speed, &mut random));
        diary.unfold(|_| false)
    }
}
