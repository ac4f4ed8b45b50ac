//! A setting's values as numbers, where they are all of one kind.

use muletrain_core::units::{Between, Distance, Share, Speed};
use muletrain_core::{Bytes, Rate, Span};

/// A kind of quantity.
pub(super) struct Kind {
    /// Reads a value in the base unit.
    read: fn(&str) -> Option<f64>,
    /// What the name of a column in the base unit ends with. A plain number needs no such column.
    pub suffix: Option<&'static str>,
    /// The units for an axis with their sizes, largest first.
    units: &'static [(f64, &'static str)],
}

/// A value alone, and not a range of them.
fn single<T: PartialEq>(between: Between<T>) -> Option<T> {
    (between.low == between.high).then_some(between.low)
}

const KINDS: [Kind; 7] = [
    Kind {
        read: |text| text.parse().ok().filter(|number: &f64| number.is_finite()),
        suffix: None,
        units: &[(1.0, "")],
    },
    Kind {
        read: |text| Some(single::<Bytes>(text.parse().ok()?)?.0 as f64),
        suffix: Some("bytes"),
        units: &[(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1.0, "B")],
    },
    Kind {
        read: |text| Some(text.parse::<Distance>().ok()?.metres()),
        suffix: Some("m"),
        units: &[(1e3, "km"), (1.0, "m")],
    },
    Kind {
        read: |text| Some(single::<Span>(text.parse().ok()?)?.as_secs_f64()),
        suffix: Some("s"),
        units: &[(86_400.0, "d"), (3600.0, "h"), (60.0, "min"), (1.0, "s")],
    },
    Kind {
        read: |text| Some(text.parse::<Rate>().ok()?.bits_per_second() as f64 / 8.0),
        suffix: Some("bytes_per_s"),
        units: &[(1e9, "GB/s"), (1e6, "MB/s"), (1e3, "kB/s"), (1.0, "B/s")],
    },
    Kind {
        read: |text| Some(text.parse::<Speed>().ok()?.metres_per_second()),
        suffix: Some("m_per_s"),
        units: &[(1.0, "m/s")],
    },
    Kind { read: |text| Some(text.parse::<Share>().ok()?.fraction()), suffix: Some("fraction"), units: &[(0.01, "%")] },
];

impl Kind {
    /// The kind that all these values are of, if there is one.
    pub fn of<'v>(values: impl Iterator<Item = &'v String> + Clone) -> Option<&'static Self> {
        KINDS.iter().find(|kind| values.clone().all(|value| kind.read(value).is_some()))
    }

    /// A value in the base unit.
    pub fn read(&self, text: &str) -> Option<f64> {
        (self.read)(text)
    }

    /// These values in the largest unit that none but zero is less than, and that unit.
    pub fn scaled(&self, values: &[String]) -> (Vec<f64>, &'static str) {
        let numbers: Vec<f64> = values.iter().filter_map(|value| self.read(value)).collect();
        let least = numbers.iter().copied().filter(|number| *number > 0.0).reduce(f64::min).unwrap_or_default();
        let (size, unit) =
            self.units.iter().find(|(size, _)| *size <= least).unwrap_or(&self.units[self.units.len() - 1]);
        (numbers.iter().map(|number| number / size).collect(), unit)
    }
}
