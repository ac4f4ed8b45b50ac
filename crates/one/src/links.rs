//! The links of a run as The ONE's hosts notice them: from movement, at updates and scans; and from files of events.

use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BTreeSet, BinaryHeap};

use muletrain_core::contact::Endings;
use muletrain_core::{Contact, LinkChange, LinkEvent, NodeId, RadioId, Span, Time};
use muletrain_files::{Notes, Result, quoted};
use muletrain_mobility::{ContactFinder, Mover};
use muletrain_scenario::LinkStream;
use muletrain_sim::link::Medium;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::events::{EventFile, LinkSwitch};
use crate::run::ReadyRun;
use crate::setup::Setup;

/// Two hosts, the lower first, and their radio.
type LinkName = (NodeId, NodeId, RadioId);

/// How many changes are put off at a time.
const BATCH: usize = 256;

/// The links that hosts find for themselves.
pub(crate) fn found<'a>(ready: &'a ReadyRun) -> LinkStream<'a> {
    let setup = ready.setup;
    if setup.finds_links.is_none() {
        return Box::new(std::iter::empty());
    }
    // Just past the last update, so that links that are up then do not end with the run.
    let end = if setup.links_once { Time::ZERO + setup.rules.step } else { setup.end } + Span(1);
    let mover = |address| {
        let radios = &setup.group_of(address).radios;
        Mover { legs: radios.on.cut(ready.legs(address), setup.hosts[address].1.ahead, end), radios: &radios.reaches }
    };
    let exact = ContactFinder::new((0..setup.hosts.len()).map(mover), Time::ZERO..end, setup.seed_number);
    let noticed = at_updates(exact, setup, end);
    match setup.groups.iter().any(|group| group.radios.scan_period.is_some()) {
        true => Box::new(at_scans(noticed, setup)),
        false => Box::new(noticed),
    }
}

/// Puts each change off until the next update before `end`. A contact or a gap between two updates goes unnoticed.
fn at_updates(mut exact: impl Iterator<Item = LinkEvent>, setup: &Setup, end: Time) -> impl Iterator<Item = LinkEvent> {
    let (mut changes, mut is_over) = (Vec::<LinkEvent>::new(), false);
    let batches = std::iter::from_fn(move || {
        if is_over {
            return None;
        }
        let before = changes.len();
        changes.extend(exact.by_ref().filter(|event| event.change != LinkChange::Touch).take(BATCH));
        changes[before..].iter_mut().for_each(|event| event.time = setup.rules.update_from(event.time.max(Time(1))));
        is_over = changes.len() < before + BATCH;
        // The latest update may have more to come.
        let until = changes.last().filter(|_| !is_over).map_or(end, |last| last.time.min(end));
        let whole = changes.partition_point(|event| event.time < until);
        let mut noticed = Vec::with_capacity(whole);
        for update in changes[..whole].chunk_by_mut(|x, y| x.time == y.time) {
            if let [only] = update {
                noticed.push(*only);
            } else {
                update.sort_by_key(|event| Reverse(event.link()));
                noticed.extend(update.chunk_by(|x, y| x.link() == y.link()).filter_map(net_change));
            }
        }
        changes.drain(..whole);
        Some(noticed)
    });
    batches.flatten()
}

/// What one link's changes between two updates come to.
fn net_change(changes: &[LinkEvent]) -> Option<LinkEvent> {
    let last = changes[changes.len() - 1];
    match (changes[0].change == LinkChange::Up, last.change == LinkChange::Down) {
        (true, true) => None,
        (true, false) => Some(LinkEvent { change: LinkChange::Up, ..last }),
        (false, true) => Some(last),
        (false, false) => last.rate.map(|_| LinkEvent { change: LinkChange::Step, ..last }),
    }
}

/// Brings each link up only at the next scan of either end, if it is still there.
fn at_scans(events: impl Iterator<Item = LinkEvent>, setup: &Setup) -> impl Iterator<Item = LinkEvent> {
    let next_scan = |node: NodeId, time: Time| {
        let Some(period) = setup.group_of(node.index()).radios.scan_period else { return time };
        let first = setup.rules.update_from(setup.hosts[node.index()].1.first_scan);
        first.max(time + Span((first - time).0.rem_euclid(period.0)))
    };
    let (mut events, mut waiting, mut due) =
        (events.peekable(), FxHashMap::default(), BTreeSet::<(Time, LinkName)>::new());
    std::iter::from_fn(move || {
        loop {
            let first_due = due.first().map_or(Time::NEVER, |first| first.0);
            let Some(event) = events.next_if(|event| event.time <= first_due) else {
                let (time, link @ (a, b, radio)) = due.pop_first()?;
                let rate = waiting.remove(&link).and_then(|(_, rate)| rate);
                return Some(LinkEvent { time, a, b, radio, change: LinkChange::Up, rate });
            };
            let link = event.link();
            if event.change == LinkChange::Up {
                let time = next_scan(event.a, event.time).min(next_scan(event.b, event.time));
                waiting.insert(link, (time, event.rate));
                due.insert((time, link));
            } else if let Some((_, rate)) = waiting.get_mut(&link).filter(|_| event.change == LinkChange::Step) {
                *rate = event.rate;
            } else if let Some((time, _)) = waiting.remove(&link) {
                due.remove(&(time, link));
            } else {
                return Some(event);
            }
        }
    })
}

/// The contacts that files of events give.
#[derive(Default)]
pub(crate) struct Traced {
    /// In order of their start.
    pub contacts: Vec<Contact>,
    endings: Endings,
    /// The changes, up or not, that a file wrote with the higher host first.
    pub reversed: FxHashSet<(Time, NodeId, NodeId, bool)>,
}

impl Traced {
    pub fn new(setup: &Setup, notes: &mut Notes) -> Result<Self> {
        let (mut traced, mut up, mut overruled) = (Self::default(), FxHashMap::<LinkName, usize>::default(), None);
        let after_the_run = setup.end + Span(1);
        for (file, switch) in switches(setup).take_while(|(_, switch)| switch.time <= setup.end) {
            let (&LinkSwitch { time, ends, .. }, radio) = (switch, radio_of(setup, file, switch)?);
            let (a, b) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            let has_range =
                |end: &NodeId| setup.group_of(end.index()).radios.reaches.iter().any(|reach| reach.radio == radio);
            if let Some(setting) = setup.finds_links.as_ref().filter(|_| ends.iter().any(has_range)) {
                overruled.get_or_insert((setting, file));
                continue;
            }
            let latest = up.entry((a, b, radio)).or_insert(usize::MAX);
            let open = traced.contacts.get_mut(*latest).filter(|open| open.end > time);
            match (open, switch.up) {
                (Some(open), false) => open.end = time,
                (None, true) => {
                    let on_until = |end: NodeId| {
                        let window =
                            setup.group_of(end.index()).radios.on.window(time, setup.hosts[end.index()].1.ahead);
                        window.filter(|window| window.start <= time).map(|window| window.end)
                    };
                    let Some((first, second)) = on_until(a).zip(on_until(b)) else { continue };
                    *latest = traced.contacts.len();
                    traced.contacts.push(Contact {
                        start: time,
                        a,
                        b,
                        radio,
                        end: first.min(second).min(after_the_run),
                    });
                }
                _ => continue,
            }
            if ends[0] != a {
                traced.reversed.insert((time, a, b, switch.up));
            }
        }
        if let Some((setting, file)) = overruled {
            notes.say(format!(
                "{}: {} is true, so the hosts' positions decide their links and the CONN lines of {} count for nothing",
                setting.origin,
                setting.key,
                file.path.display()
            ));
        }
        Ok(Self { endings: Endings::of(&traced.contacts), ..traced })
    }

    pub fn events(&self) -> impl Iterator<Item = LinkEvent> {
        self.endings.stream(&self.contacts)
    }
}

/// The switches of all files in order of time, and within an instant in that of the files.
fn switches(setup: &Setup) -> impl Iterator<Item = (&EventFile, &LinkSwitch)> {
    let files: Vec<_> = setup.events.files().filter(|file| !file.switches.is_empty()).collect();
    let mut heads: BinaryHeap<_> = (0..files.len()).map(|at| Reverse((files[at].switches[0].time, at, 0))).collect();
    std::iter::from_fn(move || {
        let mut head = heads.peek_mut()?;
        let Reverse((_, at, position)) = *head;
        match files[at].switches.get(position + 1) {
            Some(next) => *head = Reverse((next.time, at, position + 1)),
            None => drop(PeekMut::pop(head)),
        }
        Some((files[at], &files[at].switches[position]))
    })
}

/// The interface that a switch names, or else the first of both hosts.
fn radio_of(setup: &Setup, file: &EventFile, switch: &LinkSwitch) -> Result<RadioId> {
    let named = switch.interface.map(|position| &file.interfaces[usize::from(position)]);
    let kind_at = |end: NodeId| {
        let ideal = setup.group_of(end.index()).radios.all.iter().filter(|own| own.medium == Medium::Ideal);
        let mut kinds = ideal.map(|own| own.kind);
        kinds.find(|kind| named.is_none_or(|name| setup.kinds[kind.index()] == *name))
    };
    let shared = kind_at(switch.ends[0]).filter(|kind| Some(*kind) == kind_at(switch.ends[1]));
    shared.ok_or_else(|| {
        let problem = match named {
            Some(name) => format!("the two hosts do not both have a SimpleBroadcastInterface {}", quoted(name)),
            None => "the two hosts do not have the same first interface, a SimpleBroadcastInterface".to_owned(),
        };
        file.error(switch.line.into(), problem, "end the line with the name of one that both have")
    })
}
