//! Forecasts of a pair's next contact (equations 1 to 8 of Ghosh et al., 2019).

use std::array::from_fn;

use crate::Span;

/// The constants of the forecasts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Smoothing {
    /// ω: how many of the latest samples count.
    pub window: usize,
    /// φ: the weight of the latest contact duration.
    pub phi: f64,
    /// α: the weight of the latest gap between contacts.
    pub alpha: f64,
    /// A shorter gap counts as this long, so that nothing divides by zero.
    pub min_gap: Span,
}

impl Default for Smoothing {
    fn default() -> Self {
        Self { window: 10, phi: 0.5, alpha: 0.5, min_gap: Span::SECOND }
    }
}

/// Exponential smoothing of samples, oldest first, starting from their mean. There must be at least one.
#[inline]
pub fn smooth(samples: impl Iterator<Item = f64> + Clone, weight: f64) -> f64 {
    smooth_each(samples.map(|sample| [sample]), [weight])[0]
}

/// The same for several series at once, each with its weight.
#[inline]
pub(crate) fn smooth_each<const N: usize>(
    samples: impl Iterator<Item = [f64; N]> + Clone,
    weights: [f64; N],
) -> [f64; N] {
    let add = |(sums, count): ([f64; N], f64), x: [f64; N]| (from_fn(|i| sums[i] + x[i]), count + 1.0);
    let (sums, count) = samples.clone().fold(([0.0; N], 0.0), add);
    let step = |forecasts: [f64; N], x: [f64; N]| from_fn(|i| weights[i] * x[i] + (1.0 - weights[i]) * forecasts[i]);
    samples.fold(sums.map(|sum| sum / count), step)
}
