//! Batteries, which run down in a straight line from one change to the next.

use std::collections::BTreeSet;

use muletrain_core::random::mix;
use muletrain_core::{NodeId, Span, Time};

use super::hosts::HostRules;
use crate::Run;

/// A node's store of energy, and what draws on it, in any one unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Battery {
    /// What it starts with.
    pub charge: f64,
    /// What it uses in every second.
    pub idling: f64,
    /// What it uses on top of that in a second of sending or receiving.
    pub transferring: f64,
    /// What it uses to answer a peer that has found it.
    pub answering: f64,
    /// It uses nothing before this.
    pub from: Time,
}

#[derive(Clone, Copy)]
struct Meter {
    /// With the charge that it had at its `from`, which moves on.
    battery: Battery,
    is_transferring: bool,
    flat_at: Time,
}

impl Meter {
    fn drain(&self) -> f64 {
        self.battery.idling + if self.is_transferring { self.battery.transferring } else { 0.0 }
    }

    fn charge(&self, now: Time) -> f64 {
        let used = self.drain() * (now - self.battery.from).max(Span::ZERO).as_secs_f64();
        if now >= self.flat_at { 0.0 } else { (self.battery.charge - used).max(0.0) }
    }
}

pub(super) struct Batteries<'a> {
    meters: Vec<Option<Meter>>,
    /// Those that will be flat within the run, if nothing changes.
    running_out: BTreeSet<(Time, NodeId)>,
    end: Time,
    to_read: &'a [Time],
    readings: Vec<Vec<f64>>,
}

impl<'a> Batteries<'a> {
    pub fn new(rules: &'a HostRules, run: &Run) -> Self {
        let meter = |battery| Meter { battery, is_transferring: false, flat_at: Time::NEVER };
        let meters = rules.batteries.iter().map(|battery| battery.map(meter)).collect();
        let mut all =
            Self { meters, running_out: BTreeSet::new(), end: run.end, to_read: &rules.readings, readings: Vec::new() };
        (0..rules.batteries.len() as u32).for_each(|node| all.change(NodeId(node), run.start, |_| {}));
        all
    }

    #[inline]
    pub fn is_in_use(&self) -> bool {
        !self.meters.is_empty()
    }

    #[inline]
    pub fn next_flat(&self) -> Time {
        self.running_out.first().map_or(Time::NEVER, |first| first.0)
    }

    /// A node whose battery has gone flat since this was last asked.
    pub fn take_flat(&mut self, now: Time) -> Option<NodeId> {
        (self.next_flat() <= now).then(|| self.running_out.pop_first())?.map(|first| first.1)
    }

    /// Whether two nodes have the energy to link. If so one of them, by a draw, pays for answering the other.
    pub fn answer(&mut self, ends: [NodeId; 2], now: Time) -> bool {
        let is_flat =
            |node: &NodeId| matches!(self.meters.get(node.index()), Some(Some(meter)) if meter.flat_at <= now);
        if ends.iter().any(is_flat) {
            return false;
        }
        let found = ends[(mix(mix(now.0 as u64) ^ u64::from(ends[0].0)) % 2) as usize];
        self.change(found, now, |Meter { battery, .. }| {
            battery.charge -= if battery.from <= now { battery.answering } else { 0.0 };
        });
        true
    }

    pub fn set_transferring(&mut self, node: NodeId, is_transferring: bool, now: Time) {
        if matches!(self.meters.get(node.index()), Some(Some(meter)) if meter.is_transferring != is_transferring) {
            self.change(node, now, |meter| meter.is_transferring = is_transferring);
        }
    }

    /// The readings, once the run is over.
    pub fn finish(mut self, end: Time) -> Vec<Vec<f64>> {
        self.read_before(end + Span(1));
        self.readings
    }

    fn read_before(&mut self, now: Time) {
        while let [time, later @ ..] = self.to_read
            && *time < now
        {
            self.readings
                .push(self.meters.iter().map(|meter| meter.map_or(f64::NAN, |meter| meter.charge(*time))).collect());
            self.to_read = later;
        }
    }

    fn change(&mut self, node: NodeId, now: Time, change: impl FnOnce(&mut Meter)) {
        self.read_before(now);
        let Some(Some(meter)) = self.meters.get_mut(node.index()) else { return };
        if meter.flat_at <= now {
            return;
        }
        (meter.battery.charge, meter.battery.from) = (meter.charge(now), meter.battery.from.max(now));
        change(meter);
        self.running_out.remove(&(meter.flat_at, node));
        let Battery { charge, from, .. } = meter.battery;
        meter.flat_at = match charge / meter.drain() {
            _ if charge <= 0.0 => now,
            left if left <= (self.end - from).as_secs_f64() => from + Span::from_secs_f64(left),
            _ => return meter.flat_at = Time::NEVER,
        };
        self.running_out.insert((meter.flat_at, node));
    }
}
