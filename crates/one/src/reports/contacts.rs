//! Reports on when contacts come and how long they last.

use muletrain_core::{NodeId, Span, Time};
use muletrain_files::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Output, Report, ReportLog};
use crate::java::{Fixed, Shortest};
use crate::settings::{Namespace, seconds};
use crate::setup::Setup;

/// The most rows of a histogram.
const ROW_LIMIT: f64 = 1e8;

/// A histogram of the lengths of contacts, or of the gaps between them. As in The ONE, a pair has one clock however
/// many links it has.
pub(super) struct Durations {
    /// Whether a link's coming up starts the clock, rather than stopping it.
    starts_on_up: bool,
    /// The width of a row, in seconds.
    width: f64,
    row: Span,
    started: FxHashMap<[NodeId; 2], Time>,
    counts: Vec<u32>,
}

impl Durations {
    pub fn of_contacts(scope: &Namespace, setup: &Setup) -> Result<Box<dyn Report>> {
        Self::read(true, scope, setup)
    }

    pub fn of_gaps(scope: &Namespace, setup: &Setup) -> Result<Box<dyn Report>> {
        Self::read(false, scope, setup)
    }

    fn read(starts_on_up: bool, scope: &Namespace, setup: &Setup) -> Result<Box<dyn Report>> {
        let width = scope.read("granularity", |value| match value.number()? {
            width if width >= 1e-6 && setup.end.as_secs_f64() / width <= ROW_LIMIT.max(setup.end.as_secs_f64()) => {
                Ok(width)
            }
            _ => Err(value.error("it would make over 100 million rows", "give more")),
        })?;
        Ok(Box::new(Self {
            starts_on_up,
            width: width.unwrap_or(1.0),
            row: seconds(width.unwrap_or(1.0)),
            started: FxHashMap::default(),
            counts: Vec::new(),
        }))
    }
}

impl Report for Durations {
    fn link(&mut self, ends: [NodeId; 2], up: bool, run: &mut ReportLog, out: &mut Output) {
        if up == self.starts_on_up {
            if run.now >= out.warm_up {
                self.started.insert(ends, run.now);
            }
            return;
        }
        let mut started = self.started.remove(&ends);
        if out.is_full(run.now) && (self.starts_on_up || started.is_some()) {
            self.finish(run, out);
            out.start_next_file(run.now);
            // Each file starts with no clock running.
            self.started.clear();
            started.take_if(|_| self.starts_on_up);
        }
        if let Some(start) = started {
            let row = ((run.now - start).0 / self.row.0) as usize;
            if row >= self.counts.len() {
                self.counts.resize(row + 2, 0);
            }
            self.counts[row] += 1;
        }
    }

    fn finish(&mut self, _: &mut ReportLog, out: &mut Output) {
        for (row, count) in self.counts.drain(..).enumerate() {
            writeln!(out, "{} {count}", Shortest(row as f64 * self.width));
        }
    }
}

#[derive(Default)]
pub(super) struct PerHour(Vec<u64>);

impl Report for PerHour {
    fn link(&mut self, _: [NodeId; 2], up: bool, run: &mut ReportLog, _: &mut Output) {
        if up {
            let hour = ((run.now.0 + Span::SECOND.0 / 2) / Span::HOUR.0) as usize;
            self.0.resize(hour + 1, 0);
            self.0[hour] += 1;
        }
    }

    fn finish(&mut self, _: &mut ReportLog, out: &mut Output) {
        // The ONE leaves out the hour of the last contact.
        self.0.pop();
        self.0.iter().enumerate().for_each(|(hour, count)| writeln!(out, "{hour}\t{count}"));
    }
}

/// The links as a file of external events.
#[derive(Default)]
pub(super) struct Connectivity {
    up_in_warm_up: FxHashSet<[NodeId; 2]>,
}

impl Report for Connectivity {
    fn link(&mut self, ends: [NodeId; 2], up: bool, run: &mut ReportLog, out: &mut Output) {
        let is_early = run.now < out.warm_up;
        if up && is_early {
            self.up_in_warm_up.insert(ends);
        } else if up || !(self.up_in_warm_up.remove(&ends) || is_early) {
            if up && out.is_full(run.now) {
                out.start_next_file(run.now);
            }
            let (time, change) = (Fixed(run.now.as_secs_f64(), 2), if up { "up" } else { "down" });
            writeln!(out, "{time} CONN {} {} {change}", ends[0].0, ends[1].0);
        }
    }
}
