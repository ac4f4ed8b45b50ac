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
    /// The bus lines.
    pub bus_lines: Vec<BusLine>,
}
