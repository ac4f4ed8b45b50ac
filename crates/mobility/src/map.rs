//! A map: streets, and what lies along them.

use crate::{Point, Projection, Streets};

/// A named place, such as a bus stop.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// Its name, which may be empty.
    pub name: String,
    /// Where it is.
    pub point: Point,
}

/// A bus line in one direction.
#[derive(Clone, Debug, PartialEq)]
pub struct BusLine {
    /// Its number or name. Lines in the two directions share one.
    pub name: String,
    /// Where it calls, in order: at least two places.
    pub stops: Vec<Point>,
}

/// What a map file or the town generator gives.
#[derive(Debug, Default)]
pub struct Map {
    /// The streets.
    pub streets: Streets,
    /// How longitude and latitude became metres. `None` for a map that was in metres all along.
    pub projection: Option<Projection>,
    /// The points of interest, by kind, such as `shop` or `school`.
    pub interests: std::collections::BTreeMap<String, Vec<Point>>,
    /// The bus stops.
    pub stops: Vec<Place>,
    /// The bus lines, with those of one name side by side.
    pub bus_lines: Vec<BusLine>,
    /// How many more the file has, with fewer than two stops on the map.
    pub lines_left_out: usize,
    /// How many of the lines name no stops, and were given some.
    pub lines_with_made_up_stops: usize,
}

/// Two stops within this many metres are one terminal.
const ONE_TERMINAL: f64 = 500.0;

impl Map {
    /// One line for each name: its variant with the most stops, then the way back if that is mapped. A line that
    /// comes back to its first terminal ends with its first stop.
    pub fn round_trips(&self) -> Vec<BusLine> {
        let joins = |one: &[Point], next: &[Point]| one[one.len() - 1].distance(next[0]) <= ONE_TERMINAL;
        let round_trip = |variants: &[BusLine]| {
            let mut line = variants.iter().max_by_key(|variant| variant.stops.len())?.clone();
            if !joins(&line.stops, &line.stops) {
                let back =
                    variants.iter().filter(|back| joins(&line.stops, &back.stops) && joins(&back.stops, &line.stops));
                let Some(back) = back.max_by_key(|back| back.stops.len()) else { return Some(line) };
                line.stops.extend(&back.stops);
            }
            line.stops.push(line.stops[0]);
            Some(line)
        };
        self.bus_lines.chunk_by(|x, y| x.name == y.name).filter_map(round_trip).collect()
    }
}
