//! One run's settings, translated: its hosts, its events and the scenario that moves them.

use std::ops::Range;

use muletrain_core::{NodeId, Registry, Span, Time};
use muletrain_files::Result;
use muletrain_scenario::settings::{self as scenario, Written};
use muletrain_sim::HostRules;

use crate::applications::Ping;
use crate::events::{EventFiles, Events};
use crate::movement::{self, HostGround, HostMotion};
use crate::radios::{Draws, Fitting, HostRadios};
use crate::routers::RouterSetup;
use crate::schedule::Schedule;
use crate::settings::{OneSettings, Value};

/// The most hosts, and the most groups.
const HOST_LIMIT: usize = 1_000_000;
/// The longest run, and the longest warm-up of movement.
const DURATION_LIMIT: Span = Span(3600 * Span::DAY.0);
/// The most updates in a run.
const STEP_LIMIT: i64 = 4_000_000_000;

/// Hosts with the same settings.
pub(crate) struct HostGroup {
    /// Its namespace, such as `Group2`.
    pub name: String,
    /// What its hosts' names start with, before their addresses.
    pub id: String,
    pub addresses: Range<usize>,
    pub motion: HostMotion,
    pub moves: Schedule,
    pub radios: HostRadios,
    pub router: RouterSetup,
    pub ping: Option<Ping>,
}

pub(crate) struct Setup {
    pub name: String,
    /// The last update.
    pub end: Time,
    /// What The ONE's clock reads then.
    pub clock_at_end: f64,
    pub warm_up: Span,
    pub seed: Option<Value>,
    pub seed_number: u64,
    /// The setting that has hosts find their own links, if it does.
    pub finds_links: Option<Value>,
    /// Whether they do so only at the first update.
    pub links_once: bool,
    pub rules: HostRules,
    pub groups: Vec<HostGroup>,
    /// By address: the position of its group, and what was drawn for it.
    pub hosts: Vec<(usize, Fitting)>,
    /// The names of the interfaces, by their ids.
    pub kinds: Vec<String>,
    pub ground: HostGround,
    pub events: Events,
}

fn duration(value: &Value) -> Result<Span> {
    match value.span()? {
        span if span > DURATION_LIMIT => {
            Err(value.error(format!("it is above the limit of {DURATION_LIMIT}"), "give less"))
        }
        span => Ok(span),
    }
}

/// The step, the last update, and The ONE's clock then. That adds up its steps in floating point, and so may fall
/// just short of the end and take one more.
fn clock(length: &Value, interval: &Value) -> Result<(Span, Time, f64)> {
    let step = duration(interval)?;
    if duration(length)? == Span::ZERO {
        return Err(length.error("it is zero", "give the seconds to run for"));
    } else if step == Span::ZERO || duration(length)?.0 / step.0 > STEP_LIMIT {
        return Err(interval.error("it is too short for the run ever to end", "give more, such as 0.1"));
    }
    let (steps, clock) = add_up(interval.number()?, length.number()?);
    Ok((step, Time::ZERO + step * steps, clock))
}

/// How often `interval` is added to zero until the sum is at least `length`, and that sum.
///
/// Between two powers of two, every addition after the first is rounded alike, so those are made all at once.
fn add_up(interval: f64, length: f64) -> (i64, f64) {
    const FRACTION: u64 = (1 << 52) - 1;
    let (mut steps, mut sum) = (0, 0.0);
    while sum < length {
        let last = (f64::to_bits(sum) | FRACTION).min(length.to_bits() - 1);
        let [first, second] = [sum + interval, sum + interval + interval].map(f64::to_bits);
        let more = if second <= last { (last - first) / (second - first) } else { 0 };
        sum = f64::from_bits(first + more * (second - first));
        steps += 1 + more as i64;
    }
    (steps, sum)
}

impl Setup {
    pub fn read(settings: &OneSettings, registry: &Registry, files: &mut EventFiles) -> Result<Self> {
        let [top, movement, tuning] = ["Scenario", "MovementModel", "Optimization"].map(|name| settings.scope(name));
        let group_count = top.require("nrofHostGroups")?;
        let name = settings.fill(&top.require("name")?)?;
        let (step, end, clock_at_end) = clock(&top.require("endTime")?, &top.require("updateInterval")?)?;
        let finds_links = top.require("simulateConnections")?;
        let simulates_links = finds_links.boolean()?;
        let seed = movement.get("rngSeed");

        let (mut ground, mut draws) = (HostGround::new(settings)?, Draws::default());
        let (mut groups, mut hosts, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
        for number in 1..=group_count.count_up_to(HOST_LIMIT)? {
            let group = settings.scope_over(&format!("Group{number}"), "Group");
            let (id, count) =
                (group.require("groupID")?.text, group.require("nrofHosts")?.count_up_to(HOST_LIMIT - hosts.len())?);
            let (motion, moves) = (movement::translate(&group, count, &mut ground)?, Schedule::read(&group)?);
            let (router, radios) =
                (RouterSetup::read(&group, registry)?, HostRadios::read(&group, &mut kinds, step, end)?);
            if let Some(value) = group.get("activeTimes").filter(|_| radios.on == Schedule::Always) {
                settings.note(&value, "only stops the hosts from moving; net.activeTimes switches their radios off");
            }
            let addresses = hosts.len()..hosts.len() + count;
            hosts.extend(addresses.clone().map(|_| (groups.len(), radios.fit(&mut draws))));
            groups.push(HostGroup {
                name: group.name().to_owned(),
                id,
                addresses,
                motion,
                moves,
                radios,
                router,
                ping: Ping::read(&group)?,
            });
        }
        if hosts.is_empty() {
            return Err(group_count.error("the groups have no hosts", "give one of them some, with nrofHosts"));
        }
        let shuffled = tuning.read("randomizeUpdateOrder", Value::boolean)?.unwrap_or(true);
        Ok(Self {
            name,
            end,
            clock_at_end,
            warm_up: movement.read("warmup", duration)?.unwrap_or_default(),
            seed_number: seed.as_ref().map_or(Ok(0), |seed| seed.exactly().map(|[seed]| seed as i64 as u32))?.into(),
            seed,
            finds_links: simulates_links.then_some(finds_links),
            links_once: tuning.read("simulateConnectionsOnce", Value::boolean)?.unwrap_or(false),
            rules: HostRules { step, shuffled, updates_at_links: !simulates_links, readings: Vec::new() },
            events: Events::read(settings, hosts.len(), end, files)?,
            groups,
            hosts,
            kinds,
            ground,
        })
    }

    pub fn group_of(&self, address: usize) -> &HostGroup {
        &self.groups[self.hosts[address].0]
    }

    /// The lifetime of the messages that a host makes. With no `msgTtl` they outlive the run.
    pub fn lifetime(&self, source: NodeId) -> Span {
        let minutes = self.group_of(source.index()).router.ttl;
        minutes.map_or(self.end - Time::ZERO + Span::DAY, |minutes| Span::MINUTE * minutes.max(1).into())
    }

    /// The scenario in which the hosts move or stand, apart from those that follow external movement.
    pub fn scenario(&self) -> scenario::Settings {
        let placed = |group: &HostGroup| {
            let (movement, place) = match &group.motion {
                HostMotion::Moves(movement) => (Some((**movement).clone()), None),
                HostMotion::Stands(place) if !group.addresses.is_empty() => (None, Some((**place).clone())),
                HostMotion::Stands(_) | HostMotion::Follows(_) => return None,
            };
            let (name, count, prefix) = (group.name.clone(), Some(group.addresses.len()), Some(group.prefix()));
            Some(scenario::Group { name, count, prefix, movement, place, ..Default::default() })
        };
        let mut settings = scenario::Settings {
            seed: self.seed_number,
            duration: Some(Written(self.end - Time::ZERO)),
            settle: Written(self.warm_up),
            groups: self.groups.iter().filter_map(placed).collect(),
            ..Default::default()
        };
        self.ground.describe(&mut settings);
        settings
    }
}

impl HostGroup {
    /// What its nodes' names start with in a scenario, where each group counts from 1.
    pub fn prefix(&self) -> String {
        format!("{}-{}", self.name.to_lowercase(), self.id.trim_end_matches(|c: char| c.is_ascii_digit()))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_clock_adds_up_as_it_would_step_by_step() {
        for interval in [1e-6, 0.01, 0.1, 0.3, 1.0, 1.0 + 0.5_f64.powi(40), 1.0 + 3.0 * 0.5_f64.powi(41), 7.7, 60.0] {
            for length in [0.5, 1.0, 2.0, 3.0, 10.0, 1024.0, 4321.5, 432_000.0].map(|steps| steps * interval) {
                let (mut steps, mut sum) = (0, 0.0);
                while sum < length {
                    (steps, sum) = (steps + 1, sum + interval);
                }
                assert_eq!(super::add_up(interval, length), (steps, sum), "{interval} up to {length}");
            }
        }
    }
}
