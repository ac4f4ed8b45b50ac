//! Finds contacts exactly from trajectories, with no time step.
//!
//! Time is cut into slabs. Within one, the box around each node's legs picks the pairs that may meet (`pairs`); the
//! instants at which such a pair comes into and out of range are roots of a quadratic (`passing`); and the stretches
//! in range are joined into links (`links`). A node that is off, or stands still for long, sleeps and costs nothing.
//! The length of a slab adapts to the crowd, and changes only the cost: no result depends on it.

mod links;
mod pairs;
mod passing;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use links::{Link, Links};
use muletrain_core::units::Distance;
use muletrain_core::{LinkEvent, NodeId, RadioId, Span, Time};
use pairs::{Area, Parked, Sweep};
use passing::Piece;

use crate::Legs;

/// What the finder needs to know of one of a node's radios.
///
/// A link reaches as far as the shorter range of its two ends, and takes the longer of their set-up times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// Its kind. Only radios of one kind link.
    pub radio: RadioId,
    /// How far it reaches, that very distance included.
    pub range: Distance,
    /// How long two nodes must be in range before their link is up. A shorter pass is no contact.
    pub setup: Span,
}

/// A node as the finder takes it.
pub struct Mover<'a> {
    /// Its trajectory.
    pub legs: Legs<'a>,
    /// Its radios, at most one of each kind.
    pub radios: &'a [Reach],
}

/// The bounds on a slab's length.
const SHORTEST_SLAB: Span = Span(Span::SECOND.0 / 4);
const LONGEST_SLAB: Span = Span::HOUR;
/// A node sleeps if nothing changes for it in this many slabs, which repays the bookkeeping.
const SLABS_WORTH_A_SLEEP: i64 = 12;

struct Node<'a> {
    legs: Legs<'a>,
    radios: &'a [Reach],
    /// Half its longest range: two nodes that can link have boxes that overlap when grown by this.
    margin: f64,
    /// The first leg that had not ended when the last slab did.
    piece: Option<Piece>,
    /// Its pieces in this slab.
    pieces: Range<usize>,
    /// While it sleeps with its radios on, when it moves again.
    parked_until: Option<Time>,
}

impl Node<'_> {
    /// Moves on to the next leg that takes time and ends after `after`.
    #[inline]
    fn advance(&mut self, after: Time, end: Time) {
        let leg = self.legs.find(|leg| leg.end > leg.start.max(after));
        self.piece = leg.filter(|leg| leg.start < end).map(|leg| Piece::new(&leg, end));
    }
}

/// The stream of links going up and down between moving nodes.
///
/// Events come in order of time, then of the pair and the radio. Its memory follows the nodes and the links that are
/// up, however long the run.
pub struct ContactFinder<'a> {
    nodes: Vec<Node<'a>>,
    awake: Vec<u32>,
    alarms: BinaryHeap<Reverse<(Time, u32)>>,
    parked: Parked,
    sweep: Sweep,
    links: Links,
    pieces: Vec<Piece>,
    areas: Vec<Area>,
    pairs: Vec<[u32; 2]>,
    /// The events of this slab, latest first.
    ready: Vec<LinkEvent>,
    run: Range<Time>,
    now: Time,
    slab: Span,
}

impl<'a> ContactFinder<'a> {
    /// The contacts during `run` among `movers`, whose order gives their ids. Links that are up at its end go down then.
    pub fn new(movers: impl IntoIterator<Item = Mover<'a>>, run: Range<Time>) -> Self {
        let node = |Mover { legs, radios }: Mover<'a>| {
            let margin = radios.iter().map(|reach| reach.range.metres() / 2.0).fold(0.0, f64::max);
            let mut node = Node { legs, radios, margin, piece: None, pieces: 0..0, parked_until: None };
            if !radios.is_empty() {
                node.advance(run.start, run.end);
            }
            node
        };
        let nodes: Vec<Node> = movers.into_iter().map(node).collect();
        Self {
            awake: (0..nodes.len() as u32).collect(),
            nodes,
            alarms: BinaryHeap::new(),
            parked: Parked::default(),
            sweep: Sweep::default(),
            links: Links::default(),
            pieces: Vec::new(),
            areas: Vec::new(),
            pairs: Vec::new(),
            ready: Vec::new(),
            now: run.start,
            run,
            slab: Span::SECOND,
        }
    }

    fn wake(&mut self, before: Time) {
        while let Some(&Reverse((_, id))) = self.alarms.peek().filter(|Reverse((time, _))| *time <= before) {
            self.alarms.pop();
            let node = &mut self.nodes[id as usize];
            if let (Some(_), Some(piece)) = (node.parked_until.take(), &node.piece) {
                self.parked.remove(Area::around(id, piece.from, node.margin));
                self.links.watch_again(NodeId(id));
            }
            self.awake.push(id);
        }
    }

    /// Collects the pieces and the box of each node that is awake, and puts to sleep those that can be.
    fn gather(&mut self, slab: &Range<Time>) {
        self.pieces.clear();
        self.areas.clear();
        let long_after = slab.end + self.slab * SLABS_WORTH_A_SLEEP;
        self.awake.retain(|&id| {
            let node = &mut self.nodes[id as usize];
            let Some(piece) = node.piece else { return false };
            if piece.start > long_after {
                self.alarms.push(Reverse((piece.start, id)));
                return false;
            }
            // Its links to others that are parked were settled in the slab where the wait began.
            let settled = piece.start < slab.start && slab.start > self.run.start;
            if piece.end > long_after && settled && piece.is_wait() {
                node.parked_until = Some(piece.end);
                self.parked.insert(Area::around(id, piece.from, node.margin));
                self.alarms.push(Reverse((piece.end, id)));
                return false;
            }
            let first = self.pieces.len();
            let mut area = Area::empty(id);
            while let Some(piece) = node.piece.filter(|piece| piece.start < slab.end) {
                self.pieces.push(piece);
                area.cover(piece.at(piece.start.max(slab.start)), piece.at(piece.end.min(slab.end)));
                if piece.end > slab.end {
                    break;
                }
                node.advance(piece.end, self.run.end);
            }
            node.pieces = first..self.pieces.len();
            if !node.pieces.is_empty() {
                self.areas.push(area.grown(node.margin));
            }
            true
        });
    }

    /// Examines the pairs, and returns the work spent on those that did not meet and the number that did.
    fn examine(&mut self, slab: &Range<Time>) -> (usize, usize) {
        let (mut wasted, mut met) = (0, 0);
        for &[one, other] in &self.pairs {
            let (a, b) = (one.min(other), one.max(other));
            let ends = [&self.nodes[a as usize], &self.nodes[b as usize]];
            let [first, second] = ends.map(|node| match node.parked_until {
                Some(_) => node.piece.as_slice(),
                None => &self.pieces[node.pieces.clone()],
            });
            let before = met;
            for mine in ends[0].radios {
                let Some(theirs) = ends[1].radios.iter().find(|theirs| theirs.radio == mine.radio) else { continue };
                let link = Link { a: NodeId(a), b: NodeId(b), radio: mine.radio };
                passing::in_range(first, second, mine.range.min(theirs.range).metres(), slab, |from, to| {
                    met += 1;
                    self.links.in_range(link, mine.setup.max(theirs.setup), from..to, slab, &mut self.ready);
                });
            }
            wasted += if met == before { first.len() + second.len() } else { 0 };
        }
        (wasted, met)
    }

    fn run_slab(&mut self) {
        let mut end = self.now + self.slab;
        if self.awake.is_empty() {
            // Nothing happens until shortly before the next alarm.
            end = end.max(self.alarms.peek().map_or(self.run.end, |Reverse((time, _))| *time - Span(1)));
        }
        let slab = self.now..end.min(self.run.end);
        self.wake(slab.end);
        self.gather(&slab);
        self.pairs.clear();
        self.sweep.overlaps(&self.areas, &mut self.pairs);
        self.parked.overlaps(&self.areas, &mut self.pairs);
        let (wasted, met) = self.examine(&slab);
        self.links.end_slab(&slab, |node| self.nodes[node.index()].parked_until, &mut self.ready);
        if slab.end == self.run.end {
            self.links.end_all(slab.end, &mut self.ready);
        }
        self.ready.sort_unstable_by_key(|event| Reverse((event.time, event.a, event.b, event.radio)));

        // Long slabs waste work on pairs that never meet; short ones repeat the work for each node and link.
        let repeated = 3 * self.areas.len() + 2 * met;
        let too_long = wasted > repeated || self.pieces.len() > 32 * self.areas.len();
        let next = if too_long { self.slab.0 - self.slab.0 / 8 } else { self.slab.0 + self.slab.0 / 8 };
        self.slab = Span(next).clamp(SHORTEST_SLAB, LONGEST_SLAB);
        self.now = slab.end;
    }
}

impl Iterator for ContactFinder<'_> {
    type Item = LinkEvent;

    #[inline]
    fn next(&mut self) -> Option<LinkEvent> {
        while self.ready.is_empty() && self.now < self.run.end {
            self.run_slab();
        }
        self.ready.pop()
    }
}
