//! The spread of a sample.

use muletrain_sim::quantile;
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
        let (count, at) = (values.len(), |share| quantile(&values, share, |value| value));
        let mean = values.iter().sum::<f64>() / count as f64;
        Some(Self {
            count,
            mean,
            min: at(0.0)?,
            p25: at(0.25)?,
            median: at(0.5)?,
            p75: at(0.75)?,
            p95: at(0.95)?,
            max: at(1.0)?,
        })
    }
}
