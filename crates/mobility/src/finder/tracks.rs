//! Where each node that is awake goes during a slab: its legs, and a box around them for each tick.

use std::array::from_fn;

use muletrain_core::{NodeId, Span, Time};

use super::Reach;
use super::pairs::{SlabBox, greatest, grown, least};
use super::passing::Piece;
use crate::{Leg, Point};

/// A slab has this many ticks, which are compared all at once.
pub(super) const TICKS: usize = 16;

/// A set of ticks, as bits.
pub(super) type Ticks = u32;

/// A number for each tick.
type Lanes = [f32; TICKS];

/// The box in which a node stays during each tick, by axis.
#[repr(align(64))]
pub(super) struct TickBoxes {
    low: [Lanes; 2],
    high: [Lanes; 2],
}

impl TickBoxes {
    /// The ticks in which it overlaps the box that `other` gives for each.
    #[inline]
    fn overlaps(&self, other: impl Fn(usize) -> [[f32; 2]; 2]) -> Ticks {
        (0..TICKS).fold(0, |ticks, tick| {
            let [low, high] = other(tick);
            let along = |axis: usize| (self.low[axis][tick] <= high[axis]) & (low[axis] <= self.high[axis][tick]);
            ticks | Ticks::from(along(0) & along(1)) << tick
        })
    }

    /// The ticks in which the node may meet another.
    #[inline]
    pub fn near(&self, other: &Self) -> Ticks {
        self.overlaps(|tick| [[other.low[0][tick], other.low[1][tick]], [other.high[0][tick], other.high[1][tick]]])
    }

    /// The ticks in which it may meet one that is parked.
    #[inline]
    pub fn near_parked(&self, parked: &SlabBox) -> Ticks {
        self.overlaps(|_| [parked.low, parked.high])
    }
}

/// One end of a link that may be.
#[derive(Clone, Copy)]
pub(super) struct End<'a> {
    pub node: NodeId,
    pub radios: &'a [Reach],
    pub pieces: &'a [Piece],
}

struct Track<'a> {
    node: NodeId,
    radios: &'a [Reach],
    /// As each tick starts, and as the last ends: the latest of its pieces to have begun, or else its first.
    under_way: [u32; TICKS + 1],
}

/// The tracks of one slab, known by their positions.
#[derive(Default)]
pub(super) struct Tracks<'a> {
    start: Time,
    /// A tick is two to the power of this many microseconds.
    tick_bits: u32,
    run_end: Time,
    tracks: Vec<Track<'a>>,
    pub pieces: Vec<Piece>,
    pub boxes: Vec<TickBoxes>,
    /// The box around all of each track.
    pub areas: Vec<SlabBox>,
}

impl<'a> Tracks<'a> {
    pub fn start_slab(&mut self, start: Time, tick_bits: u32, run_end: Time) {
        (self.start, self.tick_bits, self.run_end) = (start, tick_bits, run_end);
        self.tracks.clear();
        self.pieces.clear();
        self.boxes.clear();
        self.areas.clear();
    }

    /// Makes a track of a node's legs in this slab, of which there is at least one.
    ///
    /// Within a tick a node is between its places at the two ends, and the corners that it turns. Those are found in
    /// a loop each, as one loop over both would not be predicted.
    #[inline]
    pub fn add(&mut self, node: NodeId, radios: &'a [Reach], margin: f32, legs: &[Leg]) {
        let narrow = |place: Point| [place.x as f32, place.y as f32];
        let (mut low, mut high) = ([[f32::MAX; TICKS]; 2], [[f32::MIN; TICKS]; 2]);
        let mut include = |tick: usize, place: Point| {
            for (axis, at) in narrow(place).into_iter().enumerate() {
                (low[axis][tick], high[axis][tick]) = (least(low[axis][tick], at), greatest(high[axis][tick], at));
            }
        };
        let (first, run_end) = (self.pieces.len(), self.run_end);
        self.pieces.extend(legs.iter().map(|leg| Piece::new(leg, run_end)));
        let mut under_way = [first as u32; TICKS + 1];
        for (turn, position) in legs.windows(2).zip(first as u32 + 1..) {
            // An instant between two ticks belongs to the earlier, which a node may leave by a jump.
            let tick = (((turn[1].start - self.start).0 - 1) >> self.tick_bits) as usize % TICKS;
            under_way[tick + 1] = position;
            include(tick, turn[1].from);
            if turn[0].to != turn[1].from {
                include(tick, turn[0].to);
            }
        }
        let (mut places, mut latest) = ([[0.0; TICKS + 1]; 2], 0);
        for (tick, position) in under_way.iter_mut().enumerate() {
            latest = latest.max(*position);
            *position = latest;
            let (piece, time) = (&self.pieces[latest as usize], self.start + Span((tick as i64) << self.tick_bits));
            [places[0][tick], places[1][tick]] = narrow(piece.at(time.max(piece.start).min(piece.end)));
        }
        let edges = |corners: &[Lanes; 2], outer: fn(f32, f32) -> f32, side: f32| {
            let edge =
                |axis: usize, tick| outer(outer(places[axis][tick], places[axis][tick + 1]), corners[axis][tick]);
            from_fn(|axis| from_fn(|tick| grown(edge(axis, tick), side, margin)))
        };
        let boxes = TickBoxes { low: edges(&low, least, -1.0), high: edges(&high, greatest, 1.0) };
        let (low, high) = (boxes.low.map(|it| outermost(it, least)), boxes.high.map(|it| outermost(it, greatest)));
        self.areas.push(SlabBox { owner: self.tracks.len() as u32, low, high });
        self.boxes.push(boxes);
        self.tracks.push(Track { node, radios, under_way });
    }

    /// A track's node, with its pieces from the first of some ticks to the last.
    #[inline]
    pub fn end(&self, track: u32, ticks: Ticks) -> End<'_> {
        let Track { node, radios, under_way } = &self.tracks[track as usize];
        let within =
            under_way[ticks.trailing_zeros() as usize] as usize..under_way[ticks.ilog2() as usize + 1] as usize + 1;
        End { node: *node, radios, pieces: &self.pieces[within] }
    }
}

/// Halves the lanes until one is left, which takes several at a time.
#[inline]
fn outermost(mut lanes: Lanes, outer: impl Fn(f32, f32) -> f32) -> f32 {
    for half in (0..TICKS.ilog2()).rev().map(|bits| 1 << bits) {
        (0..half).for_each(|lane| lanes[lane] = outer(lanes[lane], lanes[lane + half]));
    }
    lanes[0]
}
