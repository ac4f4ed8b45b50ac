//! Reports with a line for each message, or for each event.

use std::collections::BTreeMap;

use muletrain_core::NodeId;

use super::log::ReportedTransfer;
use super::{Needs, Output, Report, ReportEvent, ReportLog};
use crate::events::{Letter, LetterKind};
use crate::java::Shortest;

fn is_response(letter: &Letter) -> char {
    if matches!(letter.purpose, LetterKind::Response(_)) { 'Y' } else { 'N' }
}

#[derive(Default)]
pub(super) struct CreatedMessages;

impl Report for CreatedMessages {
    fn start(&mut self, _: &mut ReportLog, out: &mut Output) {
        writeln!(out, "# time  ID  size  fromHost  toHost  TTL  isResponse");
    }

    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, out: &mut Output) {
        if let ReportEvent::Created(message) = *happening
            && happening.counts(run, out)
        {
            let letter @ Letter { id, from, to, size, .. } = run.letter(message);
            writeln!(
                out,
                "{} {id} {} {} {} {} {} ",
                out.time(run.now),
                size.0,
                run.name(*from),
                run.name(*to),
                run.ttl(letter),
                is_response(letter)
            );
        }
    }
}

#[derive(Default)]
pub(super) struct DeliveredMessages;

impl Report for DeliveredMessages {
    fn needs(&self) -> Needs {
        Needs { paths: true, ..Needs::default() }
    }

    fn start(&mut self, _: &mut ReportLog, out: &mut Output) {
        writeln!(out, "# time  ID  size  hopcount  deliveryTime  fromHost  toHost  remainingTtl  isResponse  path");
    }

    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, out: &mut Output) {
        if let ReportEvent::Delivered(transfer, hops) = *happening
            && happening.counts(run, out)
        {
            let letter @ Letter { id, from, to, size, created, .. } = run.letter(transfer.message);
            let (time, latency, from, to) =
                (out.time(run.now), out.span(run.now - *created), run.name(*from), run.name(*to));
            write!(
                out,
                "{time} {id} {} {} {latency} {from} {to} {} {} {from}",
                size.0,
                hops,
                run.ttl(letter),
                is_response(letter)
            );
            run.path(transfer).into_iter().for_each(|host| write!(out, "->{}", run.name(host)));
            writeln!(out);
        }
    }
}

/// When each delivered message was created and delivered, warm-up or not.
#[derive(Default)]
pub(super) struct Messages;

impl Report for Messages {
    fn start(&mut self, _: &mut ReportLog, out: &mut Output) {
        writeln!(out, "# messages: ID, start time, end time");
    }

    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, out: &mut Output) {
        if let ReportEvent::Delivered(transfer, _) = *happening {
            let Letter { id, created, .. } = run.letter(transfer.message);
            writeln!(out, "{id} {} {}", out.time(*created), out.time(run.now));
        }
    }
}

/// Each message's latency, beside how far away its destination was when it was created.
#[derive(Default)]
pub(super) struct DistanceDelay {
    undelivered: BTreeMap<usize, f64>,
}

impl Report for DistanceDelay {
    fn start(&mut self, run: &mut ReportLog, out: &mut Output) {
        writeln!(out, "# Scenario {}\n# distance at msg send, delivery time, hop count, MSG_ID", run.ready.setup.name);
    }

    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, out: &mut Output) {
        match *happening {
            ReportEvent::Created(message) if happening.counts(run, out) => {
                let &Letter { from, to, .. } = run.letter(message);
                self.undelivered.insert(message, run.place(from).distance(run.place(to)));
            }
            ReportEvent::Delivered(ReportedTransfer { message, .. }, hops) => {
                let Some(distance) = self.undelivered.remove(&message) else { return };
                let Letter { id, created, .. } = run.letter(message);
                writeln!(out, "{} {} {hops} {id}", out.number(distance), out.span(run.now - *created));
            }
            _ => {}
        }
    }

    fn finish(&mut self, run: &mut ReportLog, out: &mut Output) {
        for (message, distance) in &self.undelivered {
            writeln!(out, "{} {} -1 {}", out.number(*distance), out.number(-1.0), run.letter(*message).id);
        }
    }
}

#[derive(Default)]
pub(super) struct EventLog;

impl Report for EventLog {
    fn link(&mut self, [a, b]: [NodeId; 2], up: bool, run: &mut ReportLog, out: &mut Output) {
        let (a, b) = if run.ready.traced.reversed.contains(&(run.now, a, b, up)) { (b, a) } else { (a, b) };
        let (time, change) = (Shortest(run.now.as_secs_f64()), if up { "up" } else { "down" });
        writeln!(out, "{time} CONN {} {} {change}", run.name(a), run.name(b));
    }

    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, out: &mut Output) {
        let time = Shortest(run.now.as_secs_f64());
        let (action, ReportedTransfer { message, from, to }, outcome) = match *happening {
            ReportEvent::Created(message) => {
                let Letter { id, from, .. } = run.letter(message);
                return writeln!(out, "{time} C {} {id}", run.name(*from));
            }
            ReportEvent::Deleted { message, host, dropped, .. } => {
                return writeln!(
                    out,
                    "{time} {} {} {}",
                    if dropped { "DR" } else { "R" },
                    run.name(host),
                    run.letter(message).id
                );
            }
            ReportEvent::Started(transfer) => ("S", transfer, ""),
            ReportEvent::Aborted(transfer) => ("A", transfer, ""),
            ReportEvent::Relayed(transfer) => ("DE", transfer, " R"),
            ReportEvent::Delivered(transfer, _) => ("DE", transfer, " D"),
        };
        writeln!(out, "{time} {action} {} {} {}{outcome}", run.name(from), run.name(to), run.letter(message).id);
    }
}
