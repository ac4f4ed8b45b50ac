//! Nodes that go where a recording says.

use muletrain_core::Time;
use muletrain_core::random::Stream;

use crate::{Leg, Legs, Movement, Point};

/// Where a node was at an instant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fix {
    /// When.
    pub time: Time,
    /// Where.
    pub point: Point,
    /// Whether the node came straight from the fix before. If not, it was off between them.
    pub joined: bool,
}

/// Each member follows its own fixes, and is off before the first and after the last.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recorded {
    /// Each member's fixes, in order of time.
    pub tracks: Vec<Vec<Fix>>,
}

impl Recorded {
    /// A member's legs.
    pub fn legs_of(&self, member: usize) -> impl Iterator<Item = Leg> + Send {
        let joined = self.tracks[member].array_windows().filter(|[from, to]| to.joined && to.time > from.time);
        joined.map(|[from, to]| Leg { start: from.time, end: to.time, from: from.point, to: to.point })
    }
}

impl Movement for Recorded {
    fn legs(&self, member: usize, _: Time, _: Stream) -> Legs<'_> {
        Box::new(self.legs_of(member))
    }
}
