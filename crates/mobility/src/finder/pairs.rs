//! Picks the pairs of nodes whose boxes overlap in a slab.

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};

use crate::Point;

const BOXES_IN_A_STRIP: f32 = 64.0;
/// So few pairs stay in the fastest cache, with their boxes, from one pass over them to the next.
const PAIRS_AT_A_TIME: usize = 256;
/// Marks a box that began in an earlier strip. Two such boxes have been compared there.
const CONTINUED: u32 = 1 << 31;

/// The box in which a node stays during a slab.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct SlabBox {
    /// The position of its track; or if it is parked, the node.
    pub owner: u32,
    pub low: [f32; 2],
    pub high: [f32; 2],
}

/// `min` without its care for NaN, which costs several instructions.
#[inline]
pub(super) fn least<T: PartialOrd>(x: T, y: T) -> T {
    if x < y { x } else { y }
}

#[inline]
pub(super) fn greatest<T: PartialOrd>(x: T, y: T) -> T {
    if x > y { x } else { y }
}

/// An edge of a box, moved to one `side` by `margin` and by what rounding of places and instants may lose.
#[inline]
pub(super) fn grown(edge: f32, side: f32, margin: f32) -> f32 {
    edge + side * (margin * 1.000_001 + 0.02 + edge.abs() * 1e-6)
}

impl SlabBox {
    /// The box of a node that stands still.
    pub fn at(node: u32, place: Point, margin: f32) -> Self {
        let [low, high] = [-1.0, 1.0].map(|side| [place.x, place.y].map(|edge| grown(edge as f32, side, margin)));
        Self { owner: node, low, high }
    }

    fn entry(self) -> ParkedBox {
        GeomWithData::new(Rectangle::from_corners(self.low, self.high), self.owner)
    }
}

/// Finds overlaps among the boxes of the nodes that are awake: the plane is cut into strips, each swept from the west.
#[derive(Default)]
pub(super) struct BoxSweep {
    /// The western edge, as a number that sorts alike, above the box's position.
    order: Vec<u64>,
    strip_ends: Vec<usize>,
    strips: Vec<SlabBox>,
    found: Vec<[u32; 2]>,
}

impl BoxSweep {
    /// Gives `take` the owners of the boxes that overlap, some pairs at a time.
    pub fn overlaps(&mut self, areas: &[SlabBox], mut take: impl FnMut(&[[u32; 2]])) {
        if areas.len() < 2 {
            return;
        }
        let (mut west, mut south, mut north, mut heights) = (f32::MAX, f32::MAX, f32::MIN, 0.0);
        for area in areas {
            west = least(west, area.low[0]);
            (south, north) = (least(south, area.low[1]), greatest(north, area.high[1]));
            heights += area.high[1] - area.low[1];
        }
        // A strip is at least a few boxes high, and has enough of them on average to be worth its keep.
        let per_metre = areas.len() as f32 / greatest(4.0 * heights, BOXES_IN_A_STRIP * (north - south));
        let strip = |y: f32| ((y - south) * per_metre) as u32 as usize;

        self.order.clear();
        self.order.extend(areas.iter().zip(0..).map(|(area, i)| u64::from((area.low[0] - west).to_bits()) << 32 | i));
        self.order.sort_unstable();
        self.strip_ends.clear();
        self.strip_ends.resize(strip(north) + 1, 0);
        for area in areas {
            self.strip_ends[strip(area.low[1])..=strip(area.high[1])].iter_mut().for_each(|count| *count += 1);
        }
        let mut total = 0;
        for end in &mut self.strip_ends {
            total += std::mem::replace(end, total);
        }
        self.strips.resize(total, SlabBox::default());
        for &key in &self.order {
            let area = areas[key as u32 as usize];
            // Measured as they were sorted, so that rounding cannot put two edges out of order.
            let (low, high) = ([area.low[0] - west, area.low[1]], [area.high[0] - west, area.high[1]]);
            let mut owner = area.owner;
            for end in &mut self.strip_ends[strip(area.low[1])..=strip(area.high[1])] {
                self.strips[*end] = SlabBox { owner, low, high };
                *end += 1;
                owner |= CONTINUED;
            }
        }

        let (mut start, mut found) = (0, 0);
        for &end in &self.strip_ends {
            let mut rest = &self.strips[std::mem::replace(&mut start, end)..end];
            while let Some((one, later)) = rest.split_first() {
                if self.found.len() < found + later.len() {
                    self.found.resize(2 * (found + later.len()), [0; 2]);
                }
                // Every pair is written and only an overlap is counted, which spares a branch that cannot be predicted.
                for other in later.iter().take_while(|other| other.low[0] <= one.high[0]) {
                    self.found[found] = [one.owner & !CONTINUED, other.owner & !CONTINUED];
                    let overlap = (one.low[1] <= other.high[1]) & (other.low[1] <= one.high[1]);
                    found += usize::from(overlap & (one.owner & other.owner & CONTINUED == 0));
                }
                if found >= PAIRS_AT_A_TIME {
                    take(&self.found[..std::mem::take(&mut found)]);
                }
                rest = later;
            }
        }
        take(&self.found[..found]);
    }
}

type ParkedBox = GeomWithData<Rectangle<[f32; 2]>, u32>;

/// The boxes of the nodes that stand still for many slabs.
#[derive(Default)]
pub(super) struct Parked(RTree<ParkedBox>);

impl Parked {
    pub fn insert(&mut self, area: SlabBox) {
        self.0.insert(area.entry());
    }

    pub fn remove(&mut self, area: SlabBox) {
        self.0.remove(&area.entry());
    }

    pub fn is_empty(&self) -> bool {
        self.0.size() == 0
    }

    /// Gives `take` the box of each parked node that overlaps `area`.
    #[inline]
    pub fn overlaps(&self, area: &SlabBox, mut take: impl FnMut(&SlabBox)) {
        if !self.is_empty() {
            let _ = self.0.locate_in_envelope_intersecting_int(&AABB::from_corners(area.low, area.high), |parked| {
                take(&SlabBox { owner: parked.data, low: parked.geom().lower(), high: parked.geom().upper() });
                std::ops::ControlFlow::<()>::Continue(())
            });
        }
    }
}
