//! Forecasts of a pair's next contact (equations 1 to 8 of Ghosh et al., 2019).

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
    let (sum, count) = samples.clone().fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    samples.fold(sum / count, |forecast, x| weight * x + (1.0 - weight) * forecast)
}
