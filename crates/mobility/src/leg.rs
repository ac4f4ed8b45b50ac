//! Trajectories: what every movement model makes, and the contact finder and the viewer read.

use std::fmt::Debug;

use muletrain_core::Time;
use muletrain_core::random::Stream;

use crate::Point;

/// A stretch of travel in a straight line at a steady speed, or a wait if its ends are one place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leg {
    /// When the node leaves `from`.
    pub start: Time,
    /// When it reaches `to`: never before `start`. A wait may last until [`Time::NEVER`].
    pub end: Time,
    /// Where it starts.
    pub from: Point,
    /// Where it ends.
    pub to: Point,
}

impl Leg {
    /// Standing at one place.
    #[inline]
    pub fn wait(start: Time, end: Time, place: Point) -> Self {
        Self { start, end, from: place, to: place }
    }

    /// Whether the node stands still.
    #[inline]
    pub fn is_wait(&self) -> bool {
        self.from == self.to
    }

    /// Where the node is at an instant of the leg.
    pub fn at(&self, time: Time) -> Point {
        if self.is_wait() || time >= self.end {
            return self.to;
        }
        self.from.towards(self.to, (time - self.start).0 as f64 / (self.end - self.start).0 as f64)
    }
}

/// One node's legs, in order of time and never overlapping, made as they are asked for. They may go on for ever.
///
/// **A node is off whenever no leg covers the time**: before its first leg, between two that do not touch, and after
/// its last. A leg need not start where the one before it ended. A leg that takes no time is passed over.
pub type Legs<'a> = Box<dyn Iterator<Item = Leg> + Send + 'a>;

/// How the nodes of one group move.
pub trait Movement: Debug + Send + Sync {
    /// The legs of the group's node number `member`, drawing only on that node's own `random` stream.
    ///
    /// A model that makes up its movement sets out at `start`. One that follows a clock, such as a timetable, may
    /// give legs from before `start`, which the reader passes over.
    fn legs(&self, member: usize, start: Time, random: Stream) -> Legs<'_>;

    /// The lines that the group keeps to, for drawing. Empty if it roams.
    fn lines(&self) -> Vec<&[Point]> {
        Vec::new()
    }
}
