//! The spread of a sample.

use serde::Serialize;

/// A sample's mean and percentiles, which are interpolated between neighbours as spreadsheets do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Spread {
    pub count: usize,
    pub mean: f64,
    pub min: f64,
    pub p25: f64,
    pub median: f64,
    pub p75: f64,
    pub p95: f64,
    pub max: f64,
}

impl Spread {
    /// `None` for no values.
    pub fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.collect();
        values.sort_unstable_by(f64::total_cmp);
        let (count, min) = (values.len(), *values.first()?);
        let [p25, median, p75, p95, max] = [0.25, 0.5, 0.75, 0.95, 1.0].map(|share| {
            let position = (count - 1) as f64 * share;
            let (below, above) = (values[position.floor() as usize], values[position.ceil() as usize]);
            below + (above - below) * position.fract()
        });
        Some(Self { count, mean: values.iter().sum::<f64>() / count as f64, min, p25, median, p75, p95, max })
    }
}
