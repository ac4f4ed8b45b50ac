//! How many bytes of routing state a contact costs.
//!
//! The engine lends summaries as they stand, and never encodes one. So a few contacts are sampled, evenly over the run,
//! and their summaries are encoded as a real node would send them.

use muletrain_core::node::Node;
use muletrain_core::{Span, Time};

use crate::Run;

const SAMPLES: i64 = 32;

#[derive(Debug)]
pub(super) struct SummaryMeter {
    next_sample: Time,
    period: Span,
    contacts: u64,
    /// How many contacts there had been at the last sample, and its size.
    last: Option<(u64, f64)>,
    /// The estimate for the contacts up to then. It is not a number once a summary could not be sent.
    total: f64,
}

impl SummaryMeter {
    pub fn new(run: &Run) -> Self {
        Self {
            next_sample: run.start,
            period: Span((run.end - run.start).0 / SAMPLES),
            contacts: 0,
            last: None,
            total: 0.0,
        }
    }

    /// For a run that has no use for the figure.
    pub fn stop(&mut self) {
        self.next_sample = Time::NEVER;
    }

    /// Counts a contact whose ends are about to hear each other.
    #[inline]
    pub fn count(&mut self, ends: [&Node; 2], now: Time) {
        self.contacts += 1;
        if now >= self.next_sample {
            self.sample(ends, now);
        }
    }

    #[cold]
    fn sample(&mut self, ends: [&Node; 2], now: Time) {
        let size: f64 =
            ends.into_iter().map(|node| size_of_summary(node, now).map_or(f64::NAN, |size| size as f64)).sum();
        let (counted, last_size) = self.last.replace((self.contacts, size)).unwrap_or((0, size));
        // The contacts between two samples are taken to lie halfway between them.
        self.total += size + (self.contacts - counted - 1) as f64 * (size + last_size) / 2.0;
        self.next_sample = now + self.period;
    }

    pub fn bytes_per_contact(&self) -> Option<f64> {
        let (counted, size) = self.last?;
        let mean = (self.total + (self.contacts - counted) as f64 * size) / self.contacts as f64;
        mean.is_finite().then(|| mean.round())
    }
}

/// With nodes named by their numbers.
pub(super) fn size_of_summary(node: &Node, now: Time) -> Option<usize> {
    let table = node.export_summary().ok()?;
    if table.0.is_empty() {
        return Some(0);
    }
    // Counting a name's digits is much quicker than writing them.
    let mut digits = 0;
    let nameless = table.into_wire(now, |node| {
        digits += node.0.max(1).ilog10() as usize + 1;
        String::new()
    });
    Some(postcard::experimental::serialized_size(&nameless).ok()? + digits)
}
