//! When two nodes on straight legs are within range of each other.

use std::hint::select_unpredictable;
use std::ops::Range;

use muletrain_core::{Span, Time};

use super::pairs::{greatest, least};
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
    pub fn at(&self, time: Time) -> Point {
        self.from + self.velocity * (time - self.start).0 as f64
    }
}

/// Two pieces over the whole time that they share, so that every slab gets the same answer from them.
///
/// The square of their distance, less that of the range, is a t² + 2 b t + c at t microseconds from `start`.
#[derive(Clone, Copy, Default)]
struct Approach {
    start: Time,
    end: Time,
    a: f64,
    b: f64,
    c: f64,
}

impl Approach {
    #[inline]
    fn new(one: &Piece, other: &Piece, range_squared: f64) -> Self {
        let (start, end) = (one.start.max(other.start), one.end.min(other.end));
        let (apart, drift) = (one.at(start) - other.at(start), one.velocity - other.velocity);
        Self { start, end, a: drift.dot(drift), b: apart.dot(drift), c: apart.dot(apart) - range_squared }
    }

    /// Whether they are in range at the start, at the end, and at a nearest point between those.
    #[inline]
    fn in_range(&self) -> [bool; 3] {
        let Self { a, b, c, .. } = *self;
        let length = (self.end - self.start).0 as f64;
        let slope_at_end = a * length + b;
        [c <= 0.0, (slope_at_end + b) * length + c <= 0.0, (b < 0.0) & (slope_at_end > 0.0) & (b * b >= a * c)]
    }

    #[inline]
    fn meets(&self) -> bool {
        let [at_start, at_end, between] = self.in_range();
        (at_start | at_end | between) & (self.start < self.end)
    }

    /// The first and last instants in range, if they meet.
    #[inline]
    fn meeting(&self) -> (Time, Time) {
        let Self { start, end, a, b, c } = *self;
        // This form of the roots loses no digits when the nodes barely drift, as when they travel side by side.
        let q = -(b + (b * b - a * c).max(0.0).sqrt().copysign(b));
        let [x, y] = [q / a, c / q];
        let [at_start, at_end, _] = self.in_range();
        let [x, y] = [x, y].map(|root| greatest(root + 0.5, 0.0));
        let instant = |after: f64, is_edge: bool, edge: Time| {
            let after = Span(after as i64);
            select_unpredictable(is_edge, edge, start + select_unpredictable(after < end - start, after, end - start))
        };
        (instant(least(x, y), at_start, start), instant(greatest(x, y), at_end, end))
    }
}

/// The pairs of two nodes' pieces that may share time, in order.
#[inline]
pub(super) fn shared_pieces<'p>(one: &'p [Piece], other: &'p [Piece]) -> impl Iterator<Item = (&'p Piece, &'p Piece)> {
    let (mut i, mut j) = (0, 0);
    std::iter::from_fn(move || {
        let (p, q) = (one.get(i)?, other.get(j)?);
        i += usize::from(p.end <= q.end);
        j += usize::from(q.end <= p.end);
        Some((p, q))
    })
}

/// The first and last instants at which two pieces that share time are within a distance, if they ever are.
#[inline]
pub(super) fn within(one: &Piece, other: &Piece, metres: f64) -> Option<(Time, Time)> {
    let approach = Approach::new(one, other, (metres + SLACK) * (metres + SLACK));
    if let [true, true, _] = approach.in_range() {
        return Some((approach.start, approach.end));
    }
    approach.meets().then(|| approach.meeting())
}

/// Pairs of nodes, each with a `T` of the caller's, that wait to be examined together.
///
/// Whether two pieces meet is a toss-up that the processor cannot predict. So the work goes in passes, each a plain
/// loop over a list, of which only the last has branches that depend on the arithmetic.
pub(super) struct TrialBatch<T> {
    pairs: Vec<T>,
    /// Two pieces, and the position of their pair. Every trial is written here, and only one that meets is counted.
    hits: Vec<(Approach, usize)>,
    met: usize,
    meetings: Vec<(usize, Time, Time)>,
    /// About how many trials of two pieces have found nothing.
    pub missed: usize,
}

impl<T> TrialBatch<T> {
    /// As many pairs as fit well in the fastest cache.
    const SIZE: usize = 64;

    pub fn new() -> Self {
        let (hits, meetings) = (Vec::with_capacity(4 * Self::SIZE), Vec::with_capacity(4 * Self::SIZE));
        Self { pairs: Vec::with_capacity(Self::SIZE), hits, met: 0, meetings, missed: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.pairs.len() >= Self::SIZE
    }

    /// Adds a pair by its two nodes' pieces.
    #[inline]
    pub fn add(&mut self, pair: T, one: &[Piece], other: &[Piece], range: f64) {
        let (range_squared, mut kept) = ((range + SLACK) * (range + SLACK), self.met);
        if self.hits.len() < kept + one.len() + other.len() {
            self.hits.resize(2 * (kept + one.len() + other.len()), Default::default());
        }
        let (hits, position) = (&mut self.hits[..], self.pairs.len());
        for (p, q) in shared_pieces(one, other) {
            let approach = Approach::new(p, q, range_squared);
            hits[kept] = (approach, position);
            kept += usize::from(approach.meets());
        }
        self.missed += one.len() + other.len() - 1 - (kept - self.met);
        self.met = kept;
        self.pairs.push(pair);
    }

    /// Empties the batch. Calls `found` with the first and last instants of each unbroken stretch of `slab` that a
    /// pair spends in range, in order.
    #[inline]
    pub fn examine(&mut self, slab: &Range<Time>, mut found: impl FnMut(&T, Time, Time)) {
        self.meetings.extend(self.hits[..std::mem::take(&mut self.met)].iter().map(|(approach, pair)| {
            let (from, to) = approach.meeting();
            (*pair, from.max(slab.start), to.min(slab.end))
        }));
        let mut meetings = self.meetings.drain(..).filter(|(_, from, to)| from <= to).peekable();
        while let Some((pair, first, mut last)) = meetings.next() {
            while let Some((.., to)) = meetings.next_if(|&(same, from, _)| (same == pair) & (from <= last)) {
                last = to;
            }
            found(&self.pairs[pair], first, last);
        }
        self.pairs.clear();
    }
}
