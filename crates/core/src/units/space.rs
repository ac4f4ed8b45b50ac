//! Distances, speeds and shares of a whole.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::text::{Measure, UnitError, write_in_units};

/// A distance, in millimetres.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Distance(pub u64);

/// A speed, in millimetres an hour, so that metres a second and kilometres an hour are both exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Speed(pub u64);

/// A part of a whole, in millionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Share(pub u32);

impl Distance {
    /// The distance nearest to a number of metres.
    pub const fn from_metres(metres: f64) -> Self {
        Self((metres * 1e3).round() as u64)
    }

    /// The distance in metres.
    #[inline]
    pub fn metres(self) -> f64 {
        self.0 as f64 / 1e3
    }
}

impl Speed {
    const METRE_PER_SECOND: u64 = 3_600_000;

    /// The speed nearest to a number of metres a second.
    pub const fn from_metres_per_second(speed: f64) -> Self {
        Self((speed * Self::METRE_PER_SECOND as f64).round() as u64)
    }

    /// The speed in metres a second.
    #[inline]
    pub fn metres_per_second(self) -> f64 {
        self.0 as f64 / Self::METRE_PER_SECOND as f64
    }
}

impl Share {
    /// The whole.
    pub const ALL: Self = Self(1_000_000);

    /// The share as a number from 0 to 1.
    pub fn fraction(self) -> f64 {
        f64::from(self.0) / f64::from(Self::ALL.0)
    }
}

const DISTANCE: Measure = Measure {
    name: "a distance",
    example: "100m or 2.5km",
    limit: (40_000_000_000, "40,000km"),
    unit: |unit| match unit.to_lowercase().as_str() {
        "mm" => Ok(1),
        "cm" => Ok(10),
        "m" | "metre" | "metres" | "meter" | "meters" => Ok(1000),
        "km" => Ok(1_000_000),
        "mi" | "mile" | "miles" => Ok(1_609_344),
        _ => Err("has an unknown unit"),
    },
};

const SPEED: Measure = Measure {
    name: "a speed",
    example: "1.5m/s or 50km/h",
    limit: (10_000 * Speed::METRE_PER_SECOND, "10,000m/s"),
    unit: |unit| match unit.to_lowercase().as_str() {
        "m/s" => Ok(Speed::METRE_PER_SECOND),
        "km/h" | "kmh" | "kph" => Ok(1_000_000),
        "mph" => Ok(1_609_344),
        _ => Err("has an unknown unit"),
    },
};

const SHARE: Measure = Measure {
    name: "a share",
    example: "90%",
    limit: (Share::ALL.0 as u64, "100%"),
    unit: |unit| if unit == "%" { Ok(10_000) } else { Err("has an unknown unit") },
};

impl FromStr for Distance {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        DISTANCE.parse(text).map(Self)
    }
}

impl FromStr for Speed {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        SPEED.parse(text).map(Self)
    }
}

impl FromStr for Share {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        SHARE.parse(text).map(|millionths| Self(millionths as u32))
    }
}

impl fmt::Display for Distance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_in_units(f, self.0, &[(1_000_000, "km"), (1000, "m")], 3)
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let in_metres = !self.0.is_multiple_of(1_000_000) && self.0.is_multiple_of(Self::METRE_PER_SECOND / 1000);
        write_in_units(f, self.0, &[if in_metres { (Self::METRE_PER_SECOND, "m/s") } else { (1_000_000, "km/h") }], 6)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_in_units(f, self.0.into(), &[(10_000, "%")], 4)
    }
}
