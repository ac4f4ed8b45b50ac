//! The results of a run (equations 11 to 13 of Ghosh et al., 2019, and more).

use muletrain_core::Span;
use serde::{Deserialize, Serialize};

/// The results of a run, over the messages that count. A mean over nothing is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    /// Messages created.
    pub created: u64,
    /// Messages that reached their destination.
    pub delivered: u64,
    /// Transfers that finished, deliveries included.
    pub relayed: u64,
    /// Transfers that were cut short.
    pub aborted: u64,
    /// Copies lost for lack of room.
    pub dropped: u64,
    /// Copies removed at the end of their lifetime.
    pub expired: u64,
    /// Copies removed because their message was known to be delivered.
    pub purged: u64,
    /// Messages still on their way when the run ended.
    pub underway: u64,
    /// Delivered over created.
    pub delivery_ratio: Option<f64>,
    /// The mean time from creation to delivery.
    pub latency_mean_s: Option<f64>,
    /// Its median.
    pub latency_median_s: Option<f64>,
    /// Its 95th percentile.
    pub latency_p95_s: Option<f64>,
    /// Transfers that were not deliveries, for each message delivered.
    pub overhead_ratio: Option<f64>,
    /// How long a copy stayed in a buffer, over all copies that left one.
    pub buffer_time_mean_s: Option<f64>,
    /// The mean number of transfers that a delivered copy took.
    pub hops_mean: Option<f64>,
    /// The size of the messages created.
    pub bytes_created: u64,
    /// What finished transfers carried.
    pub bytes_sent: u64,
    /// The size of the messages delivered.
    pub bytes_offloaded: u64,
}

/// The sums that the means are made from. They are whole numbers, so the order of adding never matters.
#[derive(Debug, Default)]
pub(crate) struct Sums {
    pub counts: Metrics,
    pub latencies: Vec<Span>,
    pub hops: u64,
    /// Relays that were not deliveries.
    pub detours: u64,
    pub stays: u64,
    pub stayed_micros: u128,
}

impl Sums {
    pub fn finish(mut self) -> Metrics {
        let mean = |sum: f64, count: u64| (count > 0).then(|| sum / count as f64);
        let delivered = self.counts.delivered;
        self.latencies.sort_unstable();
        let waited: i128 = self.latencies.iter().map(|latency| i128::from(latency.0)).sum();
        Metrics {
            delivery_ratio: mean(delivered as f64, self.counts.created),
            latency_mean_s: mean(waited as f64 / 1e6, delivered),
            latency_median_s: quantile(&self.latencies, 0.5),
            latency_p95_s: quantile(&self.latencies, 0.95),
            overhead_ratio: mean(self.detours as f64, delivered),
            buffer_time_mean_s: mean(self.stayed_micros as f64 / 1e6, self.stays),
            hops_mean: mean(self.hops as f64, delivered),
            ..self.counts
        }
    }
}

/// A quantile of sorted spans in seconds, interpolated between neighbours as spreadsheets, R and NumPy do.
pub fn quantile(sorted: &[Span], share: f64) -> Option<f64> {
    let position = sorted.len().checked_sub(1)? as f64 * share;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some((below + Span(((above - below).0 as f64 * position.fract()).round() as i64)).as_secs_f64())
}
