//! Reports on how often, and whom, each host meets. As in The ONE, they miss what happens by the first update.

use muletrain_core::{NodeId, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Output, Report, ReportLog};

fn is_missed(run: &ReportLog) -> bool {
    run.now <= Time::ZERO + run.ready.setup.rules.step
}

fn count(histogram: &mut Vec<u64>, value: usize) {
    histogram.resize(histogram.len().max(value + 1), 0);
    histogram[value] += 1;
}

/// Writes a report from each host's number of encounters and number of peers.
type Layout = fn(&[[usize; 2]], &mut Output);

pub(super) struct Encounters {
    layout: Layout,
    hosts: Vec<[usize; 2]>,
    met: FxHashSet<[NodeId; 2]>,
}

impl Encounters {
    pub fn new(layout: Layout) -> Self {
        Self { layout, hosts: Vec::new(), met: FxHashSet::default() }
    }
}

impl Report for Encounters {
    fn start(&mut self, run: &mut ReportLog, _: &mut Output) {
        self.hosts = vec![[0; 2]; run.used.len()];
    }

    fn link(&mut self, ends: [NodeId; 2], up: bool, run: &mut ReportLog, _: &mut Output) {
        if !up || is_missed(run) {
            return;
        }
        let is_new = self.met.insert(ends);
        for end in ends {
            let [encounters, peers] = &mut self.hosts[end.index()];
            *encounters += 1;
            *peers += usize::from(is_new);
        }
    }

    fn finish(&mut self, _: &mut ReportLog, out: &mut Output) {
        (self.layout)(&self.hosts, out);
    }
}

/// How many hosts had each number of encounters.
pub(super) fn total(hosts: &[[usize; 2]], out: &mut Output) {
    let mut histogram = Vec::new();
    hosts.iter().for_each(|[encounters, _]| count(&mut histogram, *encounters));
    histogram.iter().enumerate().for_each(|(encounters, hosts)| writeln!(out, "{encounters} {hosts}"));
}

/// How many hosts met each share of all hosts, in thousandths.
pub(super) fn unique(hosts: &[[usize; 2]], out: &mut Output) {
    let mut histogram = vec![0; 1000];
    hosts.iter().for_each(|[_, peers]| count(&mut histogram, peers * 1000 / hosts.len()));
    histogram.iter().enumerate().for_each(|(share, hosts)| writeln!(out, "{share} {hosts}"));
}

pub(super) fn both(hosts: &[[usize; 2]], out: &mut Output) {
    hosts.iter().enumerate().for_each(|(host, [encounters, peers])| writeln!(out, "{host}\t{encounters}\t{peers}"));
}

/// How many contacts a host has between two with the same peer.
#[derive(Default)]
pub(super) struct DuringGaps {
    /// By host: its contacts so far.
    contacts: Vec<usize>,
    /// For each pair that has parted, what those were then.
    parted: FxHashMap<[NodeId; 2], [usize; 2]>,
    histogram: Vec<u64>,
}

impl Report for DuringGaps {
    fn start(&mut self, run: &mut ReportLog, _: &mut Output) {
        self.contacts = vec![0; run.used.len()];
    }

    fn link(&mut self, ends: [NodeId; 2], up: bool, run: &mut ReportLog, _: &mut Output) {
        if is_missed(run) {
            return;
        }
        let so_far = ends.map(|end| self.contacts[end.index()]);
        if !up {
            self.parted.entry(ends).or_insert(so_far);
            return;
        }
        if let Some(then) = self.parted.remove(&ends) {
            (0..2).for_each(|end| count(&mut self.histogram, so_far[end] - then[end]));
        }
        ends.iter().for_each(|end| self.contacts[end.index()] += 1);
    }

    fn finish(&mut self, _: &mut ReportLog, out: &mut Output) {
        self.histogram.iter().enumerate().for_each(|(contacts, gaps)| writeln!(out, "{contacts}\t{gaps}"));
    }
}
