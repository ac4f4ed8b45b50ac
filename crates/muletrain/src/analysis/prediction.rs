//! How well the forecasts predict a pair's next contact, against two simpler rules.

use muletrain_core::forecast::smooth;
use serde::Serialize;

use super::Spread;

/// With fewer earlier samples than this, the three rules agree.
const LEAST_HISTORY: usize = 2;

/// Three ways to predict a pair's next sample from its earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Prediction {
    /// How many samples were predicted: each pair's third and later.
    pub samples: usize,
    /// The schemes' forecast.
    pub forecast: Accuracy,
    /// The mean of all earlier samples.
    pub mean: Accuracy,
    /// The last sample.
    pub last: Accuracy,
}

/// How near predictions came.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Accuracy {
    /// The mean absolute error.
    pub mean_error_s: f64,
    /// The median absolute error.
    pub median_error_s: f64,
    /// Spearman's correlation with what happened. Schemes mostly compare forecasts, so their order matters most.
    pub rank_correlation: Option<f64>,
}

impl Prediction {
    /// From each pair's samples, oldest first.
    pub(super) fn of(pairs: impl Iterator<Item = Vec<f64>>, window: usize, weight: f64) -> Option<Self> {
        let (mut actual, mut forecast, mut mean, mut last) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for samples in pairs {
            let mut sum = 0.0;
            for (earlier, &sample) in samples.iter().enumerate() {
                if earlier >= LEAST_HISTORY {
                    actual.push(sample);
                    forecast.push(smooth(samples[earlier.saturating_sub(window)..earlier].iter().copied(), weight));
                    mean.push(sum / earlier as f64);
                    last.push(samples[earlier - 1]);
                }
                sum += sample;
            }
        }
        let actual_ranks = centred_ranks(&actual);
        let accuracy = |predicted: &[f64]| {
            let errors =
                Spread::of(predicted.iter().zip(&actual).map(|(predicted, actual)| (predicted - actual).abs()))?;
            let rank_correlation = correlation(&centred_ranks(predicted), &actual_ranks);
            Some(Accuracy { mean_error_s: errors.mean, median_error_s: errors.median, rank_correlation })
        };
        Some(Self {
            samples: actual.len(),
            forecast: accuracy(&forecast)?,
            mean: accuracy(&mean)?,
            last: accuracy(&last)?,
        })
    }
}

/// Each value's rank less the mean rank. Equal values share the mean of their ranks.
fn centred_ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|x, y| x.0.total_cmp(&y.0));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0.0);
    for tied in order.chunk_by(|x, y| x.0 == y.0) {
        let rank = below + (tied.len() as f64 - values.len() as f64) / 2.0;
        tied.iter().for_each(|(_, at)| ranks[*at] = rank);
        below += tied.len() as f64;
    }
    ranks
}

/// The correlation of two centred series, unless one is constant.
fn correlation(x: &[f64], y: &[f64]) -> Option<f64> {
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    Some(dot(x, y) / (dot(x, x) * dot(y, y)).sqrt()).filter(|correlation| correlation.is_finite())
}
