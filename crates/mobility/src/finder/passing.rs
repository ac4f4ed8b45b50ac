//! When two nodes on straight legs are within range of each other.

use std::ops::Range;

use muletrain_core::{Span, Time};

use crate::{Leg, Point};

/// Metres added to every range, so that rounding cannot make a link flicker between nodes exactly that far apart.
const SLACK: f64 = 1e-8;

/// A leg, ready for arithmetic.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub start: Time,
    pub end: Time,
    pub from: Point,
    /// In metres a microsecond.
    velocity: Point,
}

impl Piece {
    /// The part of a leg up to `end`.
    #[inline]
    pub fn new(leg: &Leg, end: Time) -> Self {
        let velocity = (leg.to - leg.from) * (1.0 / leg.end.0.saturating_sub(leg.start.0) as f64);
        Self { start: leg.start, end: leg.end.min(end), from: leg.from, velocity }
    }

    #[inline]
    pub fn is_wait(&self) -> bool {
        self.velocity == Point::default()
    }

    #[inline]
    pub fn at(&self, time: Time) -> Point {
        self.from + self.velocity * (time - self.start).0 as f64
    }
}

/// The first and last instants at which two pieces are within the square root of `range_squared`.
///
/// They are worked out from the whole time that the pieces share, so that every slab gets the same answer.
#[inline]
fn meeting(one: &Piece, other: &Piece, range_squared: f64) -> Option<(Time, Time)> {
    let (start, end) = (one.start.max(other.start), one.end.min(other.end));
    let length = (end - start).0 as f64;
    let (apart, drift) = (one.at(start) - other.at(start), one.velocity - other.velocity);
    // The square of the distance, less that of the range, is a t² + 2 b t + c.
    let (a, b, c) = (drift.dot(drift), apart.dot(drift), apart.dot(apart) - range_squared);
    let slope_at_end = a * length + b;
    let (in_at_start, in_at_end) = (c <= 0.0, (slope_at_end + b) * length + c <= 0.0);
    let discriminant = b * b - a * c;
    let in_between = (b < 0.0) & (slope_at_end > 0.0) & (discriminant >= 0.0);
    if !((in_at_start | in_at_end | in_between) & (start < end)) {
        return None;
    }
    // This form of the roots loses no digits when the nodes barely drift, as when they travel side by side.
    let q = -(b + discriminant.max(0.0).sqrt().copysign(b));
    let (x, y) = (q / a, c / q);
    let instant = |root: f64| start + Span((root.max(0.0).min(length) + 0.5) as i64);
    Some((if in_at_start { start } else { instant(x.min(y)) }, if in_at_end { end } else { instant(x.max(y)) }))
}

/// Calls `found`, in order, with the first and last instants of each unbroken stretch of `slab` that two nodes spend
/// within `range`.
#[inline]
pub(super) fn in_range(
    one: &[Piece],
    other: &[Piece],
    range: f64,
    slab: &Range<Time>,
    mut found: impl FnMut(Time, Time),
) {
    let range_squared = (range + SLACK) * (range + SLACK);
    let mut stretch: Option<(Time, Time)> = None;
    let (mut i, mut j) = (0, 0);
    while let (Some(p), Some(q)) = (one.get(i), other.get(j)) {
        if let Some((from, to)) =
            meeting(p, q, range_squared).filter(|&(from, to)| from <= slab.end && to >= slab.start)
        {
            let (from, to) = (from.max(slab.start), to.min(slab.end));
            stretch = match stretch {
                Some((first, last)) if from <= last => Some((first, to)),
                Some((first, last)) => {
                    found(first, last);
                    Some((from, to))
                }
                None => Some((from, to)),
            };
        }
        i += usize::from(p.end <= q.end);
        j += usize::from(q.end <= p.end);
    }
    if let Some((first, last)) = stretch {
        found(first, last);
    }
}
