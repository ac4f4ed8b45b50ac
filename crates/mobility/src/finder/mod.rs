//! Finds contacts exactly from trajectories, with no time step.
//!
//! Time is cut into slabs, and those into ticks. The box around each node's legs in a slab picks the pairs that may meet
//! (`pairs`), and its boxes for each tick say whether and when (`tracks`). The instants at which such a pair comes into
//! and out of range are roots of a quadratic (`passing`); and the stretches in range are joined into links (`links`),
//! whose rates step at more such roots (`steps`).
//! A node that is off, or stands still for long, sleeps and costs nothing.
//! The length of a slab adapts to the crowd, and changes only the cost: no result depends on it.

mod links;
mod pairs;
mod passing;
mod steps;
mod tracks;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{Range, RangeInclusive};

use links::{PairsInRange, RadioPair};
use muletrain_core::collections::TimeSort;
use muletrain_core::units::{Between, Distance};
use muletrain_core::{LinkEvent, NodeId, RadioId, Rate, Span, Time};
use pairs::{BoxSweep, Parked, SlabBox};
use passing::{Piece, TrialBatch};
use tracks::{End, TICKS, Ticks, Tracks};

use crate::{Leg, Legs, Point};

/// What the finder needs to know of one of a node's radios.
///
/// A link reaches as far as the shorter range of its two ends, and takes the longer of their set-up times.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    /// Its kind. Only radios of one kind link.
    pub radio: RadioId,
    /// How far it reaches, that very distance included.
    pub range: Distance,
    /// How long two nodes must be in range before their link is up, drawn for each pass. A shorter one is no contact.
    pub setup: Between<Span>,
    /// Whether it only joins hotspots, so that two such radios never link.
    pub is_station: bool,
    /// The rate out to each distance, nearest first, if the rate depends on that. All radios of a kind have the same.
    pub steps: Vec<(Distance, Rate)>,
}

impl Reach {
    /// A radio that links with any other of its kind, at any distance in range alike.
    pub fn flat(radio: RadioId, range: Distance, setup: Between<Span>) -> Self {
        Self { radio, range, setup, is_station: false, steps: Vec::new() }
    }
}

/// A node as the finder takes it.
pub struct Mover<'a> {
    /// Its trajectory.
    pub legs: Legs<'a>,
    /// Its radios, at most one of each kind.
    pub radios: &'a [Reach],
}

/// A tick is two to the power of so many microseconds: a slab lasts from a quarter of a second to over an hour.
const TICK_BITS: RangeInclusive<u32> = 14..=28;
/// A node sleeps if nothing changes for it in this many slabs, which repays the bookkeeping.
const SLABS_WORTH_A_SLEEP: i64 = 4;

struct TrackedNode<'a> {
    legs: Legs<'a>,
    radios: &'a [Reach],
    /// The last of them to have been read.
    leg: Leg,
    /// Half its longest range: two nodes that can link have boxes that overlap when grown by this.
    margin: f32,
    /// The wait that it sleeps through with its radios on.
    parked: Option<Box<Piece>>,
}

impl TrackedNode<'_> {
    /// The next leg that takes some time after `start`. `None` if there is none before `end`, and then it is not to be
    /// asked again.
    #[inline]
    fn next_leg(&mut self, start: Time, end: Time) -> Option<Leg> {
        loop {
            let leg = self.legs.next().filter(|leg| leg.start < end)?;
            if leg.end > leg.start.max(start) {
                return Some(leg);
            }
        }
    }

    fn parked_box(&self, id: u32) -> SlabBox {
        SlabBox::at(id, self.leg.from, self.margin)
    }
}

/// The stream of links going up and down between moving nodes.
///
/// Events come in order of time, then of the pair and the radio. Its memory follows the nodes and the links that are
/// up, however long the run.
pub struct ContactFinder<'a> {
    nodes: Vec<TrackedNode<'a>>,
    awake: Vec<u32>,
    alarms: BinaryHeap<Reverse<(Time, u32)>>,
    parked: Parked,
    sweep: BoxSweep,
    links: PairsInRange,
    tracks: Tracks<'a>,
    /// Room for one node's legs of a slab.
    legs: Vec<Leg>,
    /// Two tracks, and the ticks in which they may meet.
    near: Vec<([u32; 2], Ticks)>,
    /// The events of this slab, and how many of them have been given.
    ready: Vec<LinkEvent>,
    given: usize,
    sorter: TimeSort<LinkEvent>,
    run: Range<Time>,
    now: Time,
    tick_bits: u32,
    seed: u64,
}

impl<'a> ContactFinder<'a> {
    /// The contacts during `run` among `movers`, whose order gives their ids. Links that are up at its end go down then.
    /// The seed draws their set-up times.
    pub fn new(movers: impl IntoIterator<Item = Mover<'a>>, run: Range<Time>, seed: u64) -> Self {
        let node = |Mover { legs, radios }: Mover<'a>| {
            let margin = radios.iter().map(|reach| reach.range.metres() / 2.0).fold(0.0, f64::max);
            let leg = Leg::wait(run.start, run.start, Point::default());
            TrackedNode { legs, radios, leg, margin: margin as f32, parked: None }
        };
        let nodes: Vec<TrackedNode> = movers.into_iter().map(node).collect();
        Self {
            awake: (0..nodes.len() as u32).filter(|id| !nodes[*id as usize].radios.is_empty()).collect(),
            nodes,
            alarms: BinaryHeap::new(),
            parked: Parked::default(),
            sweep: BoxSweep::default(),
            links: PairsInRange::default(),
            tracks: Tracks::default(),
            legs: Vec::new(),
            near: Vec::new(),
            ready: Vec::new(),
            given: 0,
            sorter: TimeSort::default(),
            now: run.start,
            run,
            tick_bits: 20,
            seed,
        }
    }

    fn wake(&mut self, before: Time) {
        while let Some(&Reverse((_, id))) = self.alarms.peek().filter(|Reverse((time, _))| *time <= before) {
            self.alarms.pop();
            let node = &mut self.nodes[id as usize];
            if node.parked.take().is_some() {
                self.parked.remove(node.parked_box(id));
                self.links.watch_again(NodeId(id));
            }
            self.awake.push(id);
        }
    }

    fn slab_length(&self) -> Span {
        Span((TICKS as i64) << self.tick_bits)
    }

    /// Makes the track of each node that is awake, and puts to sleep those that can be.
    #[inline(never)]
    fn gather(&mut self, slab: &Range<Time>) {
        self.tracks.start_slab(slab.start, self.tick_bits, self.run.end);
        let long_after = slab.end + self.slab_length() * SLABS_WORTH_A_SLEEP;
        self.awake.retain(|&id| {
            let node = &mut self.nodes[id as usize];
            if node.leg.end <= slab.start {
                let Some(leg) = node.next_leg(slab.start, self.run.end) else { return false };
                node.leg = leg;
            }
            let (start, end) = (node.leg.start, node.leg.end.min(self.run.end));
            if start > long_after {
                self.alarms.push(Reverse((start, id)));
                return false;
            } else if start >= slab.end {
                return true;
            }
            // Its links to others that are parked were settled in the slab where the wait began.
            let settled = start < slab.start && slab.start > self.run.start;
            if end > long_after && settled && node.leg.is_wait() {
                node.parked = Some(Box::new(Piece::new(&node.leg, end)));
                self.parked.insert(node.parked_box(id));
                self.alarms.push(Reverse((end, id)));
                return false;
            }
            let (legs, mut reached, mut goes_on) = (&mut self.legs, end, true);
            legs.clear();
            legs.push(node.leg);
            while reached < slab.end {
                let Some(leg) = node.next_leg(slab.start, self.run.end) else {
                    goes_on = false;
                    break;
                };
                legs.push(leg);
                reached = leg.end;
            }
            node.leg = legs[legs.len() - 1];
            legs.pop_if(|leg| leg.start >= slab.end);
            self.tracks.add(NodeId(id), node.radios, node.margin, legs);
            goes_on
        });
    }

    /// Finds the stretches that pairs spend in range, and tells the links. Returns how many pairs it looked at,
    /// and trials that found nothing.
    #[inline(never)]
    fn examine(&mut self, slab: &Range<Time>) -> usize {
        let (mut batch, mut rates, mut leaving, mut pairs) = (TrialBatch::new(), Vec::new(), Vec::new(), 0);
        let Self { nodes, tracks, near, links, ready, seed, .. } = self;
        let mut settle = |batch: &mut TrialBatch<Candidate>| {
            batch.examine(slab, |&(link, [mine, theirs], pieces), from, to| {
                let up_at = from + mine.setup.drawn(*seed, from).max(theirs.setup.drawn(*seed, from));
                if !mine.steps.is_empty() {
                    steps::list_rates(pieces, &mine.steps, &(from..to), &mut rates, &mut leaving);
                }
                links.in_range(link, up_at, (from..to, &rates), slab, ready);
                rates.clear();
            })
        };
        self.sweep.overlaps(&tracks.areas, |overlapping| {
            pairs += overlapping.len();
            let mut kept = 0;
            near.resize(overlapping.len(), Default::default());
            for &pair @ [one, other] in overlapping {
                let ticks = tracks.boxes[one as usize].near(&tracks.boxes[other as usize]);
                near[kept] = (pair, ticks);
                kept += usize::from(ticks != 0);
            }
            for &([one, other], ticks) in &near[..kept] {
                try_radios(tracks.end(one, ticks), tracks.end(other, ticks), &mut batch);
                if batch.is_full() {
                    settle(&mut batch);
                }
            }
        });
        for (area, boxes) in tracks.areas.iter().zip(&tracks.boxes) {
            self.parked.overlaps(area, |parked| {
                pairs += 1;
                let ticks = boxes.near_parked(parked);
                if ticks != 0 {
                    let TrackedNode { radios, parked: wait, .. } = &nodes[parked.owner as usize];
                    let pieces = wait.as_deref().map_or(&[][..], std::slice::from_ref);
                    let still = End { node: NodeId(parked.owner), radios, pieces };
                    try_radios(tracks.end(area.owner, ticks), still, &mut batch);
                    if batch.is_full() {
                        settle(&mut batch);
                    }
                }
            });
        }
        settle(&mut batch);
        pairs + batch.missed
    }

    fn run_slab(&mut self) {
        let mut end = self.now + self.slab_length();
        if self.awake.is_empty() {
            // Nothing happens until shortly before the next alarm.
            end = end.max(self.alarms.peek().map_or(self.run.end, |Reverse((time, _))| *time - Span(1)));
        }
        let slab = self.now..end.min(self.run.end);
        self.ready.clear();
        self.wake(slab.end);
        self.gather(&slab);
        let wasted = self.examine(&slab);
        let parked_until = |node: NodeId| self.nodes[node.index()].parked.as_ref().map(|wait| wait.end);
        let open = self.links.end_slab(&slab, parked_until, &mut self.ready);
        if slab.end == self.run.end {
            self.links.end_all(slab.end, &mut self.ready);
        }
        self.sorter.sort(&mut self.ready, |event| event.time, LinkEvent::link);

        // Long slabs waste work on pairs that never meet; short ones repeat the work for each node and link.
        let (tracks, pieces) = (self.tracks.areas.len(), self.tracks.pieces.len());
        let repeated = if self.parked.is_empty() { 20 } else { 35 } * tracks + 10 * open;
        // Pieces cost little while they fit in the cache, or the ticks tell them apart.
        let room = (TICKS * tracks).max(4096);
        let longer = 2 * wasted <= repeated && pieces <= room;
        let shorter = wasted > 2 * repeated || pieces > 4 * room;
        self.tick_bits =
            (self.tick_bits + u32::from(longer) - u32::from(shorter)).clamp(*TICK_BITS.start(), *TICK_BITS.end());
        (self.now, self.given) = (slab.end, 0);
    }
}

/// A link that may be, with the radios and the pieces of its two ends.
type Candidate<'a> = (RadioPair, [&'a Reach; 2], [&'a [Piece]; 2]);

/// Adds to `batch` each pair of two nodes' radios that can link.
#[inline]
fn try_radios<'a>(one: End<'a>, other: End<'a>, batch: &mut TrialBatch<Candidate<'a>>) {
    let (first, second) = std::hint::select_unpredictable(one.node < other.node, (&one, &other), (&other, &one));
    for mine in first.radios {
        let Some(theirs) = second.radios.iter().find(|theirs| theirs.radio == mine.radio) else { continue };
        if !(mine.is_station && theirs.is_station) {
            let link = RadioPair { a: first.node, b: second.node, radio: mine.radio };
            let range = mine.range.min(theirs.range).metres();
            batch.add((link, [mine, theirs], [first.pieces, second.pieces]), first.pieces, second.pieces, range);
        }
    }
}

impl Iterator for ContactFinder<'_> {
    type Item = LinkEvent;

    #[inline]
    fn next(&mut self) -> Option<LinkEvent> {
        while self.given == self.ready.len() {
            if self.now >= self.run.end {
                return None;
            }
            self.run_slab();
        }
        self.given += 1;
        Some(self.ready[self.given - 1])
    }
}
