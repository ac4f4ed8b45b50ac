//! Reports that sum up what became of the messages.

use muletrain_core::{Span, Time};

use super::log::ReportedTransfer;
use super::{Output, Report, ReportEvent, ReportLog};
use crate::events::LetterKind;

impl ReportEvent {
    /// Whether it concerns a message that was created after the report's warm-up.
    #[inline]
    pub(super) fn counts(&self, run: &ReportLog, out: &Output) -> bool {
        let message = match *self {
            Self::Created(message) | Self::Deleted { message, .. } => message,
            Self::Started(transfer)
            | Self::Aborted(transfer)
            | Self::Relayed(transfer)
            | Self::Delivered(transfer, _) => transfer.message,
        };
        out.warm_up == Time::ZERO || run.letter(message).created >= out.warm_up
    }
}

/// The time since the message of a transfer was created.
fn latency(transfer: ReportedTransfer, run: &ReportLog) -> Span {
    run.now - run.letter(transfer.message).created
}

/// The mean, and the upper of the middle two, as `number`s. Both are NaN if there are no values.
fn mean_and_median<T: Copy + Ord>(values: &mut [T], number: impl Fn(T) -> f64) -> [f64; 2] {
    let mean = values.iter().map(|value| number(*value)).sum::<f64>() / values.len() as f64;
    [mean, if values.is_empty() { mean } else { number(*values.select_nth_unstable(values.len() / 2).1) }]
}

#[derive(Default)]
pub(super) struct MessageStats {
    created: usize,
    started: usize,
    relayed: usize,
    aborted: usize,
    dropped: usize,
    removed: usize,
    latencies: Vec<Span>,
    hops: Vec<u32>,
    stays: Vec<Span>,
    requests: usize,
    round_trips: Vec<Span>,
}

impl Report for MessageStats {
    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, out: &mut Output) {
        match *happening {
            _ if !happening.counts(run, out) => {}
            ReportEvent::Created(message) => {
                self.created += 1;
                self.requests += usize::from(matches!(run.letter(message).purpose, LetterKind::Request(_)));
            }
            ReportEvent::Started(_) => self.started += 1,
            ReportEvent::Aborted(_) => self.aborted += 1,
            ReportEvent::Relayed(_) => self.relayed += 1,
            ReportEvent::Delivered(transfer, hops) => {
                self.latencies.push(latency(transfer, run));
                self.hops.push(hops);
                if let LetterKind::Response(asked) = run.letter(transfer.message).purpose {
                    self.round_trips.push(run.now - asked);
                }
            }
            ReportEvent::Deleted { dropped, stayed, .. } => {
                *if dropped { &mut self.dropped } else { &mut self.removed } += 1;
                if let Some(stayed) = stayed {
                    self.stays.push(stayed);
                }
            }
        }
    }

    fn finish(&mut self, run: &mut ReportLog, out: &mut Output) {
        let (setup, delivered) = (run.ready.setup, self.latencies.len());
        let [latency, stay, round_trip] = [&mut self.latencies, &mut self.stays, &mut self.round_trips]
            .map(|spans| mean_and_median(spans, Span::as_secs_f64));
        let hops = mean_and_median(&mut self.hops, f64::from);
        let overhead = if delivered > 0 { self.relayed as f64 / delivered as f64 } else { f64::NAN };
        let number = |number| out.number(number).to_string();
        let rows = [
            ("sim_time", number(setup.clock_at_end)),
            ("created", self.created.to_string()),
            ("started", self.started.to_string()),
            ("relayed", (self.relayed + delivered).to_string()),
            ("aborted", self.aborted.to_string()),
            ("dropped", self.dropped.to_string()),
            ("removed", self.removed.to_string()),
            ("delivered", delivered.to_string()),
            ("delivery_prob", number(delivered as f64 / self.created.max(1) as f64)),
            (
                "response_prob",
                number(if self.requests > 0 { self.round_trips.len() as f64 / self.requests as f64 } else { 0.0 }),
            ),
            ("overhead_ratio", number(overhead)),
            ("latency_avg", number(latency[0])),
            ("latency_med", number(latency[1])),
            ("hopcount_avg", number(hops[0])),
            ("hopcount_med", (hops[1] as u32).to_string()),
            ("buffertime_avg", number(stay[0])),
            ("buffertime_med", number(stay[1])),
            ("rtt_avg", number(round_trip[0])),
            ("rtt_med", number(round_trip[1])),
        ];
        writeln!(out, "Message stats for scenario {}", setup.name);
        rows.iter().for_each(|(name, value)| writeln!(out, "{name}: {value}"));
    }
}

/// How many pings and pongs were sent and received, warm-up or not.
#[derive(Default)]
pub(super) struct Pings([[u32; 2]; 2]);

impl Report for Pings {
    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, _: &mut Output) {
        let (message, is_received) = match *happening {
            ReportEvent::Created(message) => (message, false),
            // Only an application takes a ping in.
            ReportEvent::Delivered(it, _) if run.ready.setup.group_of(it.to.index()).ping.is_some() => {
                (it.message, true)
            }
            _ => return,
        };
        if let Some(kind) =
            [LetterKind::Ping, LetterKind::Pong].iter().position(|it| *it == run.letter(message).purpose)
        {
            self.0[kind][usize::from(is_received)] += 1;
        }
    }

    fn finish(&mut self, run: &mut ReportLog, out: &mut Output) {
        let (setup, [pings, pongs]) = (run.ready.setup, self.0);
        writeln!(out, "Ping stats for scenario {}\nsim_time: {}", setup.name, out.number(setup.clock_at_end));
        for (kind, [sent, received]) in [("pings", pings), ("pongs", pongs)] {
            writeln!(out, "{kind} sent: {sent}\n{kind} received: {received}");
        }
        for (name, sent, received) in [
            ("ping delivery", pings[0], pings[1]),
            ("pong delivery", pongs[0], pongs[1]),
            ("ping/pong success", pings[0], pongs[1]),
        ] {
            writeln!(out, "{name} prob: {}", out.number(f64::from(received) / f64::from(sent.max(1))));
        }
    }
}

/// The distribution of latencies.
#[derive(Default)]
pub(super) struct MessageDelay {
    created: usize,
    latencies: Vec<Span>,
}

impl Report for MessageDelay {
    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, out: &mut Output) {
        match *happening {
            ReportEvent::Created(_) if happening.counts(run, out) => self.created += 1,
            ReportEvent::Delivered(transfer, _) if happening.counts(run, out) => {
                self.latencies.push(latency(transfer, run))
            }
            _ => {}
        }
    }

    fn finish(&mut self, run: &mut ReportLog, out: &mut Output) {
        writeln!(out, "# messageDelay  cumulativeProbability");
        if self.latencies.is_empty() {
            writeln!(out, "# no messages delivered in sim time {}", out.number(run.ready.setup.clock_at_end));
        }
        self.latencies.sort_unstable();
        for (latency, count) in self.latencies.iter().zip(1..) {
            writeln!(out, "{} {}", out.span(*latency), out.number(f64::from(count) / self.created as f64));
        }
    }
}

/// The delivery ratio as it changes.
#[derive(Default)]
pub(super) struct MessageDelivery {
    created: u32,
    delivered: u32,
}

impl Report for MessageDelivery {
    fn start(&mut self, _: &mut ReportLog, out: &mut Output) {
        writeln!(out, "# time  created  delivered  delivered/created");
    }

    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, out: &mut Output) {
        match *happening {
            ReportEvent::Created(_) if happening.counts(run, out) => self.created += 1,
            ReportEvent::Delivered(..) if happening.counts(run, out) => self.delivered += 1,
            _ => return,
        }
        let Self { created, delivered } = *self;
        writeln!(
            out,
            "{} {created} {delivered} {}",
            out.time(run.now),
            out.number(f64::from(delivered) / f64::from(created))
        );
    }
}
