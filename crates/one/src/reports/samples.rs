//! Reports on the state of the hosts through time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use muletrain_core::{Bytes, NodeId, Span, Time};
use muletrain_files::Result;

use super::{Needs, Output, Report, ReportEvent, ReportLog};
use crate::java::{Fixed, Shortest};
use crate::settings::{Namespace, Value};
use crate::setup::Setup;

/// Starts a snapshot.
fn heading(time: Time, out: &mut Output) {
    writeln!(out, "[{}]", time.0 / Span::SECOND.0);
}

/// The mean and the variance of how full the buffers are, in per cent.
pub(super) struct BufferOccupancy(Span);

impl BufferOccupancy {
    pub fn read(scope: &Namespace, setup: &Setup) -> Result<Box<dyn Report>> {
        let every = scope.read("occupancyInterval", Value::span)?.unwrap_or(Span::SECOND * 5);
        // It counts from the last sample, not from the start.
        Ok(Box::new(Self(setup.rules.update_from(Time::ZERO + every) - Time::ZERO)))
    }
}

impl Report for BufferOccupancy {
    fn needs(&self) -> Needs {
        Needs { samples: Some(self.0), ..Needs::default() }
    }

    fn sample(&mut self, run: &mut ReportLog, out: &mut Output) {
        let (mut sum, mut squares, hosts) = (0.0, 0.0, run.used.len() as f64);
        for group in run.ready.setup.groups.iter().filter(|group| group.router.buffer < Bytes::LIMIT) {
            for used in &run.used[group.addresses.clone()] {
                let full = (100.0 * (used.0 as f64 / group.router.buffer.0 as f64)).min(100.0);
                (sum, squares) = (sum + full, squares + full * full / 100.0);
            }
        }
        let mean = sum / hosts;
        writeln!(
            out,
            "{} {} {}",
            out.time(run.now),
            out.number(mean),
            out.number(squares / hosts - mean * mean / 100.0)
        );
    }
}

/// How many hosts hold each message.
pub(super) struct CopyCount {
    every: Span,
    chosen: Option<BTreeSet<String>>,
    /// The messages that some host may still hold, by name.
    held: BTreeMap<String, usize>,
}

impl CopyCount {
    pub fn read(scope: &Namespace, _: &Setup) -> Result<Box<dyn Report>> {
        let chosen = scope.get("messages").map(|names| names.list().map(String::from).collect());
        Ok(Box::new(Self { every: scope.require("granularity")?.span()?, chosen, held: BTreeMap::new() }))
    }
}

impl Report for CopyCount {
    fn needs(&self) -> Needs {
        Needs { samples: Some(self.every), ..Needs::default() }
    }

    fn record(&mut self, happening: &ReportEvent, run: &mut ReportLog, _: &mut Output) {
        if let ReportEvent::Created(message) = *happening {
            let name = run.letter(message).id.to_string();
            if self.chosen.as_ref().is_none_or(|chosen| chosen.contains(&name)) {
                self.held.insert(name, message);
            }
        }
    }

    fn sample(&mut self, run: &mut ReportLog, out: &mut Output) {
        heading(run.now, out);
        self.held.retain(|_, message| run.holders[*message] > 0);
        self.held.iter().for_each(|(name, message)| writeln!(out, "{name} {}", run.holders[*message]));
    }
}

/// Each host's place, or its energy.
pub(super) struct Snapshots {
    every: Span,
    hosts: Vec<NodeId>,
    of_energy: bool,
}

impl Snapshots {
    pub fn of_places(scope: &Namespace, setup: &Setup) -> Result<Box<dyn Report>> {
        Ok(Box::new(Self::read(scope, setup)?))
    }

    pub fn of_energy(scope: &Namespace, setup: &Setup) -> Result<Box<dyn Report>> {
        let report = Self { of_energy: true, ..Self::read(scope, setup)? };
        if let Some(host) = report.hosts.iter().find(|host| setup.hosts[host.index()].1.battery.is_none()) {
            let problem =
                format!("the report covers {}, which has no initialEnergy", setup.group_of(host.index()).name);
            let remedy = "give it some, or list the other hosts in EnergyLevelReport.nodes";
            return Err(scope.require("granularity")?.error(problem, remedy));
        }
        Ok(Box::new(report))
    }

    fn read(scope: &Namespace, setup: &Setup) -> Result<Self> {
        let chosen = scope.read("nodes", |nodes| Ok(BTreeSet::from_iter(nodes.counts()?)))?;
        let hosts = (0..setup.hosts.len()).filter(|host| chosen.as_ref().is_none_or(|chosen| chosen.contains(host)));
        let hosts = hosts.map(|host| NodeId(host as u32)).collect();
        Ok(Self { every: scope.require("granularity")?.span()?, hosts, of_energy: false })
    }
}

impl Report for Snapshots {
    fn needs(&self) -> Needs {
        Needs { samples: Some(self.every), charges: self.of_energy, ..Needs::default() }
    }

    fn sample(&mut self, run: &mut ReportLog, out: &mut Output) {
        if !self.of_energy && run.now >= out.warm_up {
            heading(run.now, out);
            for host in &self.hosts {
                let place = run.place(*host);
                writeln!(out, "{} {} {}", run.name(*host), out.number(place.x), out.number(place.y));
            }
        }
    }

    fn finish(&mut self, run: &mut ReportLog, out: &mut Output) {
        let warm_up = out.warm_up;
        for (time, charges) in run.charges.iter().filter(|(time, _)| self.of_energy && *time >= warm_up) {
            heading(*time, out);
            self.hosts
                .iter()
                .for_each(|host| writeln!(out, "{} {}", run.name(*host), out.number(charges[host.index()])));
        }
    }
}

/// The movement as a script for ns-2, from the start of its warm-up.
pub(super) struct MovementNs2 {
    nodes: String,
    simulator: String,
}

impl MovementNs2 {
    pub fn read(scope: &Namespace, _: &Setup) -> Result<Box<dyn Report>> {
        let text = |key, usual: &str| scope.get(key).map_or(usual.to_owned(), |value| value.text);
        Ok(Box::new(Self { nodes: text("nodeArray", "$node_"), simulator: text("nsCmd", "$ns_") }))
    }
}

impl Report for MovementNs2 {
    fn finish(&mut self, run: &mut ReportLog, out: &mut Output) {
        // ns-2 refuses a coordinate of zero.
        let coordinate = |metres: f64| Fixed(if metres == 0.0 { 1e-5 } else { metres }, 5);
        let (Self { nodes, simulator }, end) = (self, run.now);
        let mut trips = Vec::new();
        for host in 0..run.used.len() {
            let mut legs = run.ready.legs(host).take_while(|leg| leg.start <= end).peekable();
            let start = legs.peek().map(|leg| leg.from).unwrap_or_default();
            writeln!(
                out,
                "{nodes}({host}) set X_ {}\n{nodes}({host}) set Y_ {}",
                coordinate(start.x),
                coordinate(start.y)
            );
            writeln!(out, "{nodes}({host}) set Z_ 0");
            trips.push(legs.filter(|leg| !leg.is_wait() && leg.end > leg.start).peekable());
        }
        let first = trips.iter_mut().enumerate().filter_map(|(host, legs)| Some(Reverse((legs.peek()?.start, host))));
        let mut due: BinaryHeap<_> = first.collect();
        while let Some(Reverse((time, host))) = due.pop()
            && let Some(leg) = trips[host].next()
        {
            let speed = Shortest(leg.from.distance(leg.to) / (leg.end - leg.start).as_secs_f64());
            let (time, x, y) = (Shortest(time.as_secs_f64()), coordinate(leg.to.x), coordinate(leg.to.y));
            writeln!(out, "{simulator} at {time} \"\\{nodes}({host}) setdest {x} {y} {speed}\"");
            due.extend(trips[host].peek().map(|next| Reverse((next.start, host))));
        }
    }
}
