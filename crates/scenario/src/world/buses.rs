//! The built-in scenario: a few bus lines that pass sensor sites, cross at interchanges, and reach two access points.

use muletrain_core::contact::link_events;
use muletrain_core::units::Between;
use muletrain_core::{Contact, NodeId, RadioId, Span, Time, random};
use muletrain_formats::{NodeNames, Result, counted};
use rand::Rng;

use super::{World, groups};
use crate::Scenario;
use crate::settings::{Contacts, Group, Role, Settings, Traffic, Written};

/// Each line's stops, out and back. A stop named for a site or an access point has that node at it.
const LINES: [&[&str]; 4] = [
    &["site1", "site2", "market", "station", "ap1"],
    &["site3", "site4", "market", "school", "site5"],
    &["site6", "school", "station", "ap2"],
    &["site7", "site8", "school", "market"],
];
const BUSES_PER_LINE: usize = 4;
const DURATION: Span = Span(12 * Span::HOUR.0);
const DURATION_LIMIT: Span = Span(3650 * Span::DAY.0);

pub(super) fn fill_in(settings: &mut Settings) {
    let group = |name: &str, nodes: &str| Group { name: name.into(), nodes: nodes.into(), ..Group::default() };
    let interval = Some(Written(Between { low: Span::MINUTE, high: Span::MINUTE * 3 }));
    let traffic = settings.traffic.is_none().then(|| Traffic { interval, ..Traffic::default() });
    settings.groups = vec![
        group("buses", "bus*"),
        Group { role: Some(Role::Fixed), traffic, ..group("sites", "site*") },
        Group { sink: Some("internet".into()), ..group("access-points", "ap*") },
    ];
}

pub(super) fn world(scenario: &Scenario) -> Result<World> {
    let settings = &scenario.settings;
    if settings.contacts != Contacts::default() {
        return Err(scenario.error(
            "contacts",
            "no trace is named for these settings",
            "give --contacts, or its `file`",
        ));
    }
    let duration = settings.duration.map_or(DURATION, |duration| duration.0);
    if duration > DURATION_LIMIT {
        return Err(scenario.error("duration", format!("it is above the limit of {DURATION_LIMIT}"), "shorten it"));
    }
    let end = Time::ZERO + duration;
    let is_node = |stop: &&&str| stop.starts_with("site") || stop.starts_with("ap");
    let fixed = LINES.iter().flat_map(|line| line.iter()).filter(is_node).map(|stop| stop.to_string());
    let buses = (1..=LINES.len() * BUSES_PER_LINE).map(|bus| format!("bus{bus}"));
    let met = NodeNames::new(fixed.clone().chain(buses.clone()));
    let (nodes, group_of) = groups::assign(scenario, &met)?;

    let mut stays: Vec<Stay> = Vec::new();
    let mut contacts = Vec::new();
    for (number, bus) in buses.filter_map(|name| nodes.id(&name)).enumerate() {
        stays.extend(drive(
            bus,
            LINES[number / BUSES_PER_LINE],
            random::stream(settings.seed, "movement", number as u64),
            end,
        ));
    }
    stays.sort_by_key(|stay| (stay.stop, stay.from));
    for (index, stay) in stays.iter().enumerate() {
        let mut meet = |other: NodeId, start, end| {
            contacts.push(Contact { start, a: stay.bus.min(other), b: stay.bus.max(other), radio: RadioId(0), end });
        };
        if let Some(node) = nodes.id(stay.stop).filter(|_| is_node(&&stay.stop)) {
            meet(node, stay.from, stay.until);
        }
        for later in stays[index + 1..].iter().take_while(|later| later.stop == stay.stop && later.from < stay.until) {
            meet(later.bus, later.from, stay.until.min(later.until));
        }
    }
    contacts.sort();
    let title = format!("Generated bus lines: {}, {}", counted(met.len(), "node"), counted(contacts.len(), "contact"));
    Ok(World { nodes, group_of, start: Time::ZERO, end, links: Box::new(link_events(&contacts)), title, trace: None })
}

/// A bus standing at a stop.
struct Stay {
    bus: NodeId,
    stop: &'static str,
    from: Time,
    until: Time,
}

fn drive(bus: NodeId, line: &[&'static str], mut random: random::Stream, end: Time) -> Vec<Stay> {
    let round_trip = line.iter().chain(line[1..line.len() - 1].iter().rev()).cycle();
    let (mut stays, mut now) = (Vec::new(), Time::ZERO);
    for &stop in round_trip.skip(random.random_range(0..2 * line.len() as u32) as usize) {
        now += Span::SECOND * random.random_range(240..=600);
        if now >= end {
            break;
        }
        let dwell = Span::SECOND * random.random_range(if stop.starts_with("site") { 10..=40 } else { 30..=150 });
        stays.push(Stay { bus, stop, from: now, until: end.min(now + dwell) });
        now += dwell;
    }
    stays
}
