//! Who gets a link in The ONE. A host takes part in one transfer at a time, on whichever radio. Hosts act only at
//! updates, each in its turn. A transfer holds both its hosts until the sender's turn, so a sender keeps the link while
//! it has more to send, and a host whose turn came earlier waits for the next update.
//!
//! The ONE gives every host a turn at every update. Here only those get one that may have a use for it.

mod offers;
mod turns;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use muletrain_core::scheme::Acks;
use muletrain_core::{Bytes, LinkChange, LinkEvent, Message, NodeId, Span, Time};

use self::offers::purge;
use self::turns::FreeLink;
use super::links::LinkKey;
use super::{Engine, Referee};
use crate::{Metrics, Observers, Run, RunError};

/// How hosts behave in The ONE, where that differs from Muletrain's own model.
#[derive(Clone, Debug)]
pub struct HostRules {
    /// Hosts are updated at each multiple of this, which is above zero, and whenever a message is made. A transfer ends
    /// on time, but its hosts start no other until the next update.
    pub step: Span,
    /// Whether they take their turns in a random order, rather than in that of their numbers.
    pub shuffled: bool,
    /// Whether they are also updated after each link that comes or goes, as they are for the lines of a file of events.
    pub updates_at_links: bool,
    /// When to read the batteries, in order.
    pub readings: Vec<Time>,
}

impl HostRules {
    /// The first regular update at or after `time`.
    #[inline]
    pub fn update_from(&self, time: Time) -> Time {
        time + Span((-time.0).rem_euclid(self.step.0))
    }
}

/// [`simulate`](crate::simulate), under The ONE's rules for hosts. Also gives each reading of the batteries, by node.
pub fn simulate_hosts(
    run: &Run,
    rules: &HostRules,
    links: impl IntoIterator<Item = LinkEvent>,
    messages: impl IntoIterator<Item = Message>,
    observers: Observers,
) -> Result<(Metrics, Vec<Vec<f64>>), RunError> {
    run.network.check().map_err(RunError::Invalid)?;
    let mut hosts = Hosts::new(run, rules);
    let (links, messages) = (&mut links.into_iter(), &mut messages.into_iter());
    super::hosted(run, || {
        let mut engine = Engine::new(run, observers, &rules.readings);
        engine.summary_meter.stop();
        engine.run_within_layers(&mut hosts, links, messages)?;
        Ok(engine.conclude())
    })
}

struct HostState {
    /// Whether a transfer holds it.
    engaged: bool,
    /// The link of the transfer that it last sent, until its turn after that ends; and the receiver, while that is held.
    sending: Option<(LinkKey, Option<NodeId>)>,
    /// Whether it is among the woken.
    is_woken: bool,
    has_several_radios: bool,
    acks: Acks,
    /// The last update, by their count, at which it was given a turn.
    listed_at: u64,
}

struct Hosts<'a> {
    rules: &'a HostRules,
    hosts: Vec<HostState>,
    has_gossips: bool,
    /// The hosts whose links are worth a look at the next update.
    woken: Vec<NodeId>,
    /// Those of them that came free too late in this one.
    late: Vec<NodeId>,
    /// The regular update that they wait for.
    update: Time,
    updates: u64,
    /// What the order of this update is drawn from.
    draw: u64,
    /// The turns of this update that are known as it begins, last first. Each is a place in the order, and then the host.
    turns: Vec<u64>,
    /// Those that are given during it.
    added_turns: BinaryHeap<Reverse<u64>>,
    /// The present one. Zero is before all.
    turn: u64,
    /// Those of the host whose turn it is.
    chances: Vec<FreeLink>,
    started: Vec<LinkEvent>,
    /// Room for the one event of a line.
    line: Vec<LinkEvent>,
}

impl Referee for Hosts<'_> {
    #[inline]
    fn next_due(&self) -> Time {
        self.update
    }

    /// The ONE counts only the whole minutes that a message has left, and looks for those with none once a minute.
    fn removal(&self, message: &Message) -> Time {
        let between_checks = self.rules.update_from(Time::ZERO + Span::MINUTE).0;
        let spent = (message.expires - Span::MINUTE).max(message.created);
        Time((spent.0.div_euclid(between_checks) + 1).saturating_mul(between_checks))
    }

    #[inline]
    fn end_contacts(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        // A battery that runs flat ends all its host's links at once.
        if self.rules.updates_at_links && engine.batteries.is_none() {
            return events.drain(..).try_for_each(|event| self.follow_line(engine, event));
        }
        if events.is_empty() { Ok(()) } else { self.disconnect(engine, events) }
    }

    #[inline]
    fn start_contacts(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        for event in events.iter() {
            // A contact of no length is up for one update, which is enough to start a transfer and make room for it.
            if event.change == LinkChange::Touch {
                self.follow_line(engine, LinkEvent { change: LinkChange::Up, ..*event })?;
                self.follow_line(engine, LinkEvent { change: LinkChange::Down, ..*event })?;
            } else if self.rules.updates_at_links {
                self.follow_line(engine, *event)?;
            }
        }
        events.retain(|event| event.change != LinkChange::Touch && !self.rules.updates_at_links);
        if events.is_empty() { Ok(()) } else { self.connect(engine, events) }
    }

    #[inline]
    fn start_transfers(&mut self, engine: &mut Engine, is_event: bool) -> Result<(), RunError> {
        let has_news = self.take_woken(engine);
        if self.update == engine.now || (is_event && has_news) {
            self.update_hosts(engine)?;
            self.await_update(engine.now + Span(1));
        }
        Ok(())
    }
}

impl<'a> Hosts<'a> {
    fn new(run: &Run, rules: &'a HostRules) -> Self {
        let hosts = run.network.nodes.iter().map(|spec| {
            let (has_several_radios, acks) = (spec.radios.len() > 1, spec.protocol.options.acks);
            HostState { engaged: false, sending: None, is_woken: false, has_several_radios, acks, listed_at: 0 }
        });
        let hosts: Vec<HostState> = hosts.collect();
        let has_gossips = hosts.iter().any(|host| host.acks == Acks::Gossip);
        let (woken, late, turns, added_turns, chances, started, line) = Default::default();
        let (update, updates, draw, turn) = (Time::NEVER, 0, 0, 0);
        Self {
            rules,
            hosts,
            has_gossips,
            woken,
            late,
            update,
            updates,
            draw,
            turns,
            added_turns,
            turn,
            chances,
            started,
            line,
        }
    }

    /// Takes over the hosts that the engine has woken, and tells whether there were any.
    #[inline]
    fn take_woken(&mut self, engine: &mut Engine) -> bool {
        if engine.woken.is_empty() {
            return false;
        }
        for &node in &engine.woken {
            if !std::mem::replace(&mut self.hosts[node.index()].is_woken, true) {
                self.woken.push(node);
            }
        }
        engine.woken.clear();
        if self.update == Time::NEVER {
            self.await_update(engine.now);
        }
        true
    }

    #[inline]
    fn await_update(&mut self, from: Time) {
        self.update = if self.woken.is_empty() { Time::NEVER } else { self.rules.update_from(from) };
    }

    /// Takes one link up or down, and updates the hosts.
    fn follow_line(&mut self, engine: &mut Engine, event: LinkEvent) -> Result<(), RunError> {
        let mut line = std::mem::take(&mut self.line);
        line.push(event);
        match event.change {
            LinkChange::Down => self.disconnect(engine, &mut line)?,
            _ => self.connect(engine, &mut line)?,
        }
        self.line = line;
        self.take_woken(engine);
        self.update_hosts(engine)
    }

    /// Takes links down. What one has carried includes the part of a transfer that it cuts short, whose receiver is
    /// free at once.
    fn disconnect(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        for link in events.iter().filter_map(|event| Some(&engine.links.all[engine.links.find(event)?.index()])) {
            let Some(transfer) = link.transfer else { continue };
            let left = match engine.airwaves.as_ref().zip(link.path) {
                Some((airwaves, path)) => airwaves.air.left(path, engine.now).0,
                None => {
                    ((transfer.finish - engine.now).as_secs_f64() * link.rate.bits_per_second() as f64 / 8.0) as u64
                }
            };
            let sent = Bytes(engine.offer_of(link.key, transfer).size.0.saturating_sub(left));
            (0..2).for_each(|end| engine.nodes[link.nodes[end].index()].count_carried(link.ids[end], sent));
            self.hosts[link.nodes[transfer.sender()].index()].sending = Some((link.key, None));
            self.hosts[link.nodes[1 - transfer.sender()].index()].engaged = false;
        }
        engine.end_contacts(events)
    }

    /// Brings links up. Hosts that gossip do so only then, busy or not.
    #[inline]
    fn connect(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        if !self.has_gossips {
            return engine.start_contacts(events);
        }
        let gossips = |node: NodeId| self.hosts.get(node.index()).is_some_and(|host| host.acks == Acks::Gossip);
        self.started.extend(events.iter().filter(|event| gossips(event.a) || gossips(event.b)));
        engine.start_contacts(events)?;
        for event in self.started.drain(..) {
            if let Some(key) = engine.links.find(&event) {
                (0..2).for_each(|end| purge(engine, key, end));
            }
        }
        Ok(())
    }
}
