//! A generated town of the American plains: a grid of blocks, main roads at set distances, and bus lines that meet
//! downtown.

use muletrain_core::random::{Stream, stream};
use rand::Rng;

use crate::map::{BusLine, Place};
use crate::streets::Segment;
use crate::{Map, Modes, Point, Streets};

/// The share of side streets that a park, a railway or a large lot interrupts.
const MISSING_SIDE_STREETS: f64 = 0.1;
/// Corners stray from the ideal grid by up to this share of a block, so that no two ways are equally long.
const CROOKEDNESS: f64 = 0.02;
/// A bus stops every so many blocks.
const BLOCKS_BETWEEN_STOPS: usize = 3;

/// The plan of a town. One plan always gives the same map, whatever the run's seed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Town {
    /// Its blocks from west to east and from south to north: at least `main_every` each way.
    pub blocks: [u32; 2],
    /// The side of a block, in metres.
    pub block: f64,
    /// Every so many streets is a main road. Cars and buses keep to those; people and bicycles use every street.
    pub main_every: u32,
    /// How many bus lines run from downtown to the outskirts.
    pub bus_lines: u32,
}

/// A corner, by its column and row.
type Corner = [u32; 2];

impl Town {
    /// Lays out the town.
    pub fn map(&self) -> Map {
        let random = &mut stream(0, "town", 0);
        let [columns, rows] = self.blocks.map(|blocks| blocks + 1);
        let corners = (0..rows).flat_map(|row| (0..columns).map(move |column| [column, row]));
        let mut stray = |index: u32| (f64::from(index) + random.random_range(-CROOKEDNESS..CROOKEDNESS)) * self.block;
        let points: Vec<Point> = corners.clone().map(|[column, row]| Point::new(stray(column), stray(row))).collect();
        let id = |[column, row]: Corner| row * columns + column;
        let point = |corner: Corner| points[id(corner) as usize];

        let mut segments = Vec::new();
        for (corner, axis) in corners.flat_map(|corner| [(corner, 0), (corner, 1)]) {
            let mut next = corner;
            next[axis] += 1;
            let is_main = corner[1 - axis].is_multiple_of(self.main_every);
            if next[axis] <= self.blocks[axis] && (is_main || !random.random_bool(MISSING_SIDE_STREETS)) {
                let open = if is_main { Modes::ALL } else { Modes::WALK | Modes::BIKE };
                segments.push(Segment { ends: [id(corner), id(next)], forward: open, backward: open });
            }
        }

        let (mut stops, mut served, mut bus_lines) = (Vec::new(), rustc_hash::FxHashSet::default(), Vec::new());
        for number in 0..self.bus_lines {
            let calls = self.bus_stops(number);
            for &corner in &calls {
                if served.insert(corner) {
                    stops.push(Place {
                        name: format!("Street {} and Avenue {}", corner[0], corner[1]),
                        point: point(corner),
                    });
                }
            }
            bus_lines.push(BusLine { name: (number + 1).to_string(), stops: calls.into_iter().map(point).collect() });
        }
        bus_lines.retain(|line| line.stops.len() > 1);

        // Offices and restaurants cluster downtown, shops there and at a mall across town, and schools everywhere.
        let (downtown, mall, middle) = (self.downtown(), self.junction([0.25, 0.4]), self.junction([0.5, 0.5]));
        let kinds = [
            ("office", vec![(downtown, 0.1, 30)]),
            ("food", vec![(downtown, 0.1, 15), (mall, 0.1, 15)]),
            ("shop", vec![(downtown, 0.1, 10), (mall, 0.05, 20)]),
            ("school", vec![(middle, 0.5, 20)]),
        ];
        let interests = kinds.map(|(kind, clusters)| {
            let near = |(centre, spread, count)| std::iter::repeat_n((centre, spread), count);
            let places = clusters.into_iter().flat_map(near).map(|(centre, spread)| self.near(centre, spread, random));
            (kind.to_owned(), places.map(point).collect())
        });
        Map { streets: Streets::new(points, segments), interests: interests.into(), stops, bus_lines, ..Map::default() }
    }

    /// The junction of main roads nearest to a place that is given as shares of the town's width and height.
    fn junction(&self, shares: [f64; 2]) -> Corner {
        [0, 1].map(|axis| {
            (shares[axis] * f64::from(self.blocks[axis] / self.main_every)).round() as u32 * self.main_every
        })
    }

    /// East of the middle and a little north, as in a town that grew west from its river.
    fn downtown(&self) -> Corner {
        self.junction([0.75, 0.625])
    }

    /// A random corner within a share of the town's size from another.
    fn near(&self, centre: Corner, spread: f64, random: &mut Stream) -> Corner {
        [0, 1].map(|axis| {
            let reach = (spread * f64::from(self.blocks[axis])) as u32;
            random.random_range(centre[axis].saturating_sub(reach)..=(centre[axis] + reach).min(self.blocks[axis]))
        })
    }

    /// The stops of a line. Terminals are spread evenly round a ring just inside the town's edge, and a line reaches
    /// its own by main roads, with two turns.
    fn bus_stops(&self, number: u32) -> Vec<Corner> {
        let round = 4.0 * (f64::from(number) + 0.5) / f64::from(self.bus_lines);
        let along = round.fract();
        let on_edge = [[along, 0.0], [1.0, along], [1.0 - along, 1.0], [0.0, 1.0 - along]][round as usize];
        let terminal = self.junction(on_edge.map(|share| 0.08 + 0.84 * share));
        let mut here = self.downtown();
        let long = usize::from(terminal[1].abs_diff(here[1]) > terminal[0].abs_diff(here[0]));
        let bend = (here[long] + terminal[long]) / 2 / self.main_every * self.main_every;
        let mut way = vec![here];
        for (axis, goal) in [(long, bend), (1 - long, terminal[1 - long]), (long, terminal[long])] {
            while here[axis] != goal {
                here[axis] = if goal > here[axis] { here[axis] + 1 } else { here[axis] - 1 };
                way.push(here);
            }
        }
        let mut stops: Vec<Corner> = way.into_iter().step_by(BLOCKS_BETWEEN_STOPS).chain([terminal]).collect();
        stops.dedup();
        stops
    }
}
