//! Points and boxes on the plane.

use std::ops::{Add, Mul, Sub};

use muletrain_core::random::Stream;
use rand::Rng;
use rstar::RTree;
use rstar::primitives::GeomWithData;

/// A place, or the way from one place to another, in metres.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    /// Metres to the east.
    pub x: f64,
    /// Metres to the north.
    pub y: f64,
}

impl Point {
    /// The point `x` metres east and `y` metres north of the origin.
    #[inline]
    pub const fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    /// The scalar product.
    #[inline]
    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }

    /// Metres to another point, in a straight line.
    #[inline]
    pub fn distance(self, other: Self) -> f64 {
        (other - self).dot(other - self).sqrt()
    }

    /// The point a `fraction` of the way to another.
    #[inline]
    pub fn towards(self, other: Self, fraction: f64) -> Self {
        self + (other - self) * fraction
    }
}

impl Add for Point {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Point {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

/// An upright box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The south-west corner.
    pub low: Point,
    /// The north-east corner.
    pub high: Point,
}

impl Bounds {
    /// The smallest box around some points. `None` if there are none.
    pub fn around(points: impl IntoIterator<Item = Point>) -> Option<Self> {
        let mut points = points.into_iter();
        let first = points.next()?;
        Some(points.fold(Self { low: first, high: first }, |Self { low, high }, p| Self {
            low: Point::new(low.x.min(p.x), low.y.min(p.y)),
            high: Point::new(high.x.max(p.x), high.y.max(p.y)),
        }))
    }

    /// Its width and height.
    pub fn size(&self) -> Point {
        self.high - self.low
    }

    /// A point drawn evenly from the box.
    pub fn random_point(&self, random: &mut Stream) -> Point {
        let size = self.size();
        self.low + Point::new(size.x * random.random::<f64>(), size.y * random.random::<f64>())
    }

    /// Metres from a point to the box: 0 inside it.
    pub fn distance(&self, point: Point) -> f64 {
        point.distance(Point::new(point.x.clamp(self.low.x, self.high.x), point.y.clamp(self.low.y, self.high.y)))
    }
}

/// Finds which of many points is nearest to another.
pub struct Nearest(RTree<GeomWithData<[f64; 2], usize>>);

impl Nearest {
    /// An index of some points.
    pub fn among(points: &[Point]) -> Self {
        Self(RTree::bulk_load(points.iter().enumerate().map(|(at, p)| GeomWithData::new([p.x, p.y], at)).collect()))
    }

    /// The position of the nearest among the points. `None` if there are none.
    pub fn to(&self, point: Point) -> Option<usize> {
        self.0.nearest_neighbor(&[point.x, point.y]).map(|found| found.data)
    }
}
