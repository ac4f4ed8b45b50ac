//! The ONE's reports, in its layouts and under its file names.

mod contacts;
mod encounters;
mod log;
mod messages;
mod output;
mod paths;
mod samples;
mod stats;

use std::path::PathBuf;

use muletrain_core::{NodeId, Span, Time};
use muletrain_files::Result;
use muletrain_sim::{Event, EventKind};

use self::log::{ReportEvent, ReportLog};
use self::output::Output;
use crate::run::ReadyRun;
use crate::settings::{Namespace, OneSettings, Value, portable};
use crate::setup::Setup;

/// The most reports in a run.
const REPORT_LIMIT: usize = 200;
/// The most decimals.
const PRECISION_LIMIT: usize = 100;

/// What a report does. It writes only through its [`Output`].
trait Report: Send {
    fn start(&mut self, _: &mut ReportLog, _: &mut Output) {}

    /// A link comes up or goes down. The lower host is first.
    fn link(&mut self, _: [NodeId; 2], _up: bool, _: &mut ReportLog, _: &mut Output) {}

    fn record(&mut self, _: &ReportEvent, _: &mut ReportLog, _: &mut Output) {}

    /// Takes a sample, if it asked for [`Needs::samples`].
    fn sample(&mut self, _: &mut ReportLog, _: &mut Output) {}

    fn finish(&mut self, _: &mut ReportLog, _: &mut Output) {}

    fn needs(&self) -> Needs {
        Needs::default()
    }
}

/// What a report needs beyond the happenings.
#[derive(Clone, Copy, Default)]
struct Needs {
    /// A sample at the first update after each multiple of this.
    samples: Option<Span>,
    /// The batteries' charges at those times, when it finishes.
    charges: bool,
    /// The path of each copy.
    paths: bool,
}

type Make = fn(&Namespace, &Setup) -> Result<Box<dyn Report>>;

fn plain<R: Report + Default + 'static>(_: &Namespace, _: &Setup) -> Result<Box<dyn Report>> {
    Ok(Box::new(R::default()))
}

const REPORTS: &[(&str, Make)] = &[
    ("MessageStatsReport", plain::<stats::MessageStats>),
    ("PingAppReporter", plain::<stats::Pings>),
    ("MessageDelayReport", plain::<stats::MessageDelay>),
    ("MessageDeliveryReport", plain::<stats::MessageDelivery>),
    ("CreatedMessagesReport", plain::<messages::CreatedMessages>),
    ("DeliveredMessagesReport", plain::<messages::DeliveredMessages>),
    ("MessageReport", plain::<messages::Messages>),
    ("DistanceDelayReport", plain::<messages::DistanceDelay>),
    ("EventLogReport", plain::<messages::EventLog>),
    ("ContactTimesReport", contacts::Durations::of_contacts),
    ("InterContactTimesReport", contacts::Durations::of_gaps),
    ("ContactsPerHourReport", plain::<contacts::PerHour>),
    ("ConnectivityONEReport", plain::<contacts::Connectivity>),
    ("TotalEncountersReport", |_, _| Ok(Box::new(encounters::Encounters::new(encounters::total)))),
    ("UniqueEncountersReport", |_, _| Ok(Box::new(encounters::Encounters::new(encounters::unique)))),
    ("EncountersVSUniqueEncountersReport", |_, _| Ok(Box::new(encounters::Encounters::new(encounters::both)))),
    ("ContactsDuringAnICTReport", plain::<encounters::DuringGaps>),
    ("BufferOccupancyReport", samples::BufferOccupancy::read),
    ("MessageCopyCountReport", samples::CopyCount::read),
    ("EnergyLevelReport", samples::Snapshots::of_energy),
    ("LocationSnapshotReport", samples::Snapshots::of_places),
    ("MovementNs2Report", samples::MovementNs2::read),
];

/// A report that the settings ask for.
pub(crate) struct ReportRequest {
    pub class: &'static str,
    /// Its file; or with an interval, what its files' names start with.
    pub path: PathBuf,
    /// The setting that the path comes from.
    pub named_by: Value,
    interval: Option<Span>,
    precision: usize,
    warm_up: Time,
    report: Box<dyn Report>,
}

pub(crate) fn read(settings: &OneSettings, setup: &Setup) -> Result<Vec<ReportRequest>> {
    let (common, mut requests) = (settings.scope("Report"), Vec::new());
    for number in 1..=common.require("nrofReports")?.count_up_to(REPORT_LIMIT)? {
        let name = common.require(&format!("report{number}"))?;
        let known = REPORTS.iter().find(|(class, _)| *class == name.text);
        let &(class, make) =
            known.ok_or_else(|| name.unknown_class("a report", REPORTS.iter().map(|(class, _)| *class)))?;
        let own = settings.scope_over(class, "Report");
        let interval = own
            .read("interval", |value| Ok(crate::settings::seconds(value.exactly::<1>()?[0])))?
            .filter(|span| span.0 > 0);
        let (path, named_by) = match own.get("output") {
            Some(output) => (settings.fill(&output)?, output),
            None => {
                let folder = common.require("reportDir")?;
                if folder.text.contains("%%") {
                    settings.note(
                        &folder,
                        "is taken as it stands: only Scenario.name and a report's output fill in %%key%%",
                    );
                }
                let path = format!(
                    "{}/{}_{class}{}",
                    folder.text.trim_end_matches('/'),
                    setup.name,
                    if interval.is_none() { ".txt" } else { "" }
                );
                (path, settings.scope("Scenario").require("name")?)
            }
        };
        requests.push(ReportRequest {
            class,
            path: portable(&path),
            named_by,
            interval,
            precision: own.read("precision", |value| value.count_up_to(PRECISION_LIMIT))?.unwrap_or(4),
            warm_up: Time::ZERO + own.read("warmup", Value::span)?.unwrap_or_default(),
            report: make(&own, setup)?,
        });
    }
    Ok(requests)
}

struct OpenReport {
    report: Box<dyn Report>,
    output: Output,
    next_sample: Time,
}

/// Tells the reports of a run what the engine does.
pub(crate) struct Recorder<'r> {
    log: ReportLog<'r>,
    reports: Vec<OpenReport>,
    next_sample: Time,
}

/// The first sample after `time`, of those that follow each multiple of `every`.
fn sample_after(time: Time, every: Span, setup: &Setup) -> Time {
    let every = every.0.max(1);
    setup.rules.update_from(Time((time.0 / every + 1) * every))
}

/// The times of all those samples.
fn sample_times(every: Span, setup: &Setup) -> impl Iterator<Item = Time> {
    let times = std::iter::successors(Some(Time::ZERO), move |time| Some(sample_after(*time, every, setup)));
    times.skip(1).take_while(|time| *time <= setup.end)
}

impl<'r> Recorder<'r> {
    pub fn new(ready: &'r ReadyRun, requests: Vec<ReportRequest>) -> Result<Self> {
        let mut log = ReportLog::new(ready, requests.iter().any(|request| request.report.needs().paths));
        let mut reports = Vec::new();
        for request in requests {
            let (mut output, mut report) = (Output::new(&request)?, request.report);
            report.start(&mut log, &mut output);
            let next_sample =
                report.needs().samples.map_or(Time::NEVER, |every| sample_after(Time::ZERO, every, ready.setup));
            reports.push(OpenReport { report, output, next_sample });
        }
        Ok(Self { log, reports, next_sample: Time::ZERO })
    }

    /// When the batteries are to be read.
    pub fn battery_readings(&self) -> Vec<Time> {
        let needs = self.reports.iter().map(|open| open.report.needs()).find(|needs| needs.charges);
        needs
            .and_then(|needs| needs.samples)
            .into_iter()
            .flat_map(|every| sample_times(every, self.log.ready.setup))
            .collect()
    }

    #[inline]
    pub fn record(&mut self, event: &Event) {
        if self.next_sample < event.time {
            self.sample_before(event.time);
        }
        self.log.now = event.time;
        if let (EventKind::LinkUp | EventKind::LinkDown, Some(peer)) = (event.kind, event.peer) {
            let (ends, up) = ([event.node, peer], event.kind == EventKind::LinkUp);
            self.reports.iter_mut().for_each(|open| open.report.link(ends, up, &mut self.log, &mut open.output));
        } else if let Some(happening) = &self.log.enter(event) {
            self.reports.iter_mut().for_each(|open| open.report.record(happening, &mut self.log, &mut open.output));
        }
    }

    #[cold]
    fn sample_before(&mut self, time: Time) {
        while let Some(open) = self.reports.iter_mut().min_by_key(|open| open.next_sample) {
            self.next_sample = open.next_sample;
            let Some(every) = open.report.needs().samples.filter(|_| open.next_sample < time) else { return };
            self.log.now = open.next_sample;
            open.report.sample(&mut self.log, &mut open.output);
            open.next_sample = sample_after(open.next_sample, every, self.log.ready.setup);
        }
    }

    /// Ends the reports and gives them their names, once the batteries' readings are known.
    pub fn finish(mut self, charges: Vec<(Time, Vec<f64>)>) -> Result<()> {
        let end = self.log.ready.setup.end;
        self.sample_before(end + Span(1));
        (self.log.now, self.log.charges) = (end, charges);
        self.reports.into_iter().try_for_each(|OpenReport { mut report, mut output, .. }| {
            report.finish(&mut self.log, &mut output);
            output.commit()
        })
    }
}
