//! From longitude and latitude to metres on a plane, and back.

use std::fmt;

use crate::Point;

/// WGS 84: the equator's radius in metres, and the square of the eccentricity.
const RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;

/// A place on the Earth, in degrees of WGS 84.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LonLat {
    /// Degrees east.
    pub lon: f64,
    /// Degrees north.
    pub lat: f64,
}

/// A position or direction from the Earth's centre.
type Vector = [f64; 3];

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// `base + factor * step`.
fn step(base: Vector, factor: f64, step: Vector) -> Vector {
    [0, 1, 2].map(|axis| base[axis] + factor * step[axis])
}

impl LonLat {
    /// `None` if the longitude is beyond ±180° or the latitude beyond ±90°.
    pub fn new(lon: f64, lat: f64) -> Option<Self> {
        (lon.abs() <= 180.0 && lat.abs() <= 90.0).then_some(Self { lon, lat })
    }

    /// The place that was meant if the two numbers were given the wrong way round.
    pub fn swapped(self) -> Option<Self> {
        Self::new(self.lat, self.lon)
    }

    /// Metres to another place over the surface: within 0.5% at any distance, and far better across a region.
    pub fn distance(self, other: Self) -> f64 {
        const MEAN_RADIUS: f64 = 6_371_008.8;
        let chord = step(other.position(), -1.0, self.position());
        2.0 * MEAN_RADIUS * libm::asin((dot(chord, chord).sqrt() / (2.0 * MEAN_RADIUS)).min(1.0))
    }

    fn position(self) -> Vector {
        let ((sin_lon, cos_lon), (sin_lat, cos_lat)) =
            (libm::sincos(self.lon.to_radians()), libm::sincos(self.lat.to_radians()));
        let normal = RADIUS / (1.0 - ECCENTRICITY_SQUARED * sin_lat * sin_lat).sqrt();
        [normal * cos_lat * cos_lon, normal * cos_lat * sin_lon, normal * (1.0 - ECCENTRICITY_SQUARED) * sin_lat]
    }

    /// The place on the surface in a direction from the Earth's centre.
    fn in_direction([x, y, z]: Vector) -> Self {
        let lat = libm::atan2(z, (1.0 - ECCENTRICITY_SQUARED) * libm::hypot(x, y));
        Self { lon: libm::atan2(y, x).to_degrees(), lat: lat.to_degrees() }
    }
}

impl fmt::Display for LonLat {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "latitude {:.5}, longitude {:.5}", self.lat, self.lon)
    }
}

/// A stereographic projection of the ellipsoid onto the plane that touches it at a centre.
///
/// It works at the poles and across the 180th meridian, and never folds a far place onto a near one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    centre: LonLat,
    /// Where the rays come from: a diameter below the centre.
    eye: Vector,
    east: Vector,
    north: Vector,
    up: Vector,
}

impl Projection {
    /// Up to this many metres from the centre, distances are within 0.5% of the geodesic (0.01% up to 100 km).
    pub const REACH: f64 = 850_000.0;

    /// The projection whose origin is `centre`.
    pub fn centred_on(centre: LonLat) -> Self {
        let ((sin_lon, cos_lon), (sin_lat, cos_lat)) =
            (libm::sincos(centre.lon.to_radians()), libm::sincos(centre.lat.to_radians()));
        let up = [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat];
        Self {
            centre,
            eye: step(centre.position(), -2.0 * RADIUS, up),
            east: [-sin_lon, cos_lon, 0.0],
            north: [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
            up,
        }
    }

    /// The projection centred on the mean of some places. `None` if there are none.
    pub fn around(places: impl IntoIterator<Item = LonLat>) -> Option<Self> {
        let sum = places.into_iter().map(LonLat::position).reduce(|sum, position| step(sum, 1.0, position))?;
        Some(Self::centred_on(LonLat::in_direction(sum)))
    }

    /// The place at the origin.
    pub fn centre(&self) -> LonLat {
        self.centre
    }

    /// A place in metres.
    pub fn project(&self, place: LonLat) -> Point {
        let ray = step(place.position(), -1.0, self.eye);
        Point::new(dot(ray, self.east), dot(ray, self.north)) * (2.0 * RADIUS / dot(ray, self.up).max(1.0))
    }

    /// The place that projects to a point.
    pub fn unproject(&self, point: Point) -> LonLat {
        let ray = step(step(self.up.map(|part| part * 2.0 * RADIUS), point.x, self.east), point.y, self.north);
        // Stretched along its axis, the ellipsoid is a sphere, which the ray leaves at the larger root.
        let stretch = |[x, y, z]: Vector| [x, y, z / (1.0 - ECCENTRICITY_SQUARED).sqrt()];
        let (eye, towards) = (stretch(self.eye), stretch(ray));
        let (a, b, c) = (dot(towards, towards), dot(eye, towards), dot(eye, eye) - RADIUS * RADIUS);
        LonLat::in_direction(step(self.eye, ((b * b - a * c).max(0.0).sqrt() - b) / a, ray))
    }
}
