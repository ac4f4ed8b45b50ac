//! Who gets a link in The ONE. A host takes part in one transfer at a time, on whichever radio. Hosts act only at
//! updates, each in its turn. A transfer holds both its hosts until the sender's turn, so a sender keeps the link while
//! it has more to send, and a host whose turn came earlier waits for the next update.
//!
//! The ONE gives every host a turn at every update. Here only those get one that may have a use for it.

use std::any::Any;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use muletrain_core::node::{Context, Guest, LinkId, Lists, Node, Offer, Peer};
use muletrain_core::random::mix;
use muletrain_core::scheme::{Acks, Outcome};
use muletrain_core::{Bytes, LinkChange, LinkEvent, Message, NodeId, Span, Time};

use super::links::LinkKey;
use super::{Engine, Referee, pair};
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

/// One host's chance on one link.
#[derive(Clone, Copy)]
struct FreeLink {
    key: LinkKey,
    other: NodeId,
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

    #[inline(never)]
    fn update_hosts(&mut self, engine: &mut Engine) -> Result<(), RunError> {
        (self.updates, self.turn) = (self.updates + 1, 0);
        self.draw = engine.run.seed << 32 ^ mix(self.updates);
        for position in 0..self.woken.len() {
            let node = self.woken[position];
            if !self.hosts[node.index()].engaged {
                self.offer_links(engine, node);
            } else if self.has_sent(engine, node) {
                self.give_turn(node);
            }
        }
        self.turns.sort_unstable_by_key(|turn| !turn);
        while let Some(turn) = self.next_turn() {
            self.turn = turn;
            let node = NodeId(turn as u32);
            if !self.hosts[node.index()].engaged {
                self.take_turn(engine, node)?;
            } else if self.has_sent(engine, node) {
                self.end_sending(engine, node)?;
            }
        }
        self.woken.iter().for_each(|node| self.hosts[node.index()].is_woken = false);
        self.woken.clear();
        if !self.late.is_empty() {
            std::mem::swap(&mut self.woken, &mut self.late);
            self.woken.iter().for_each(|node| self.hosts[node.index()].is_woken = true);
        }
        Ok(())
    }

    #[inline]
    fn next_turn(&mut self) -> Option<u64> {
        match self.added_turns.peek() {
            Some(added) if self.turns.last().is_none_or(|known| added.0 < *known) => {
                self.added_turns.pop().map(|it| it.0)
            }
            _ => self.turns.pop(),
        }
    }

    /// Whether a host's transfer is over, and waits for its turn.
    #[inline]
    fn has_sent(&self, engine: &Engine, node: NodeId) -> bool {
        self.hosts[node.index()].sending.is_some_and(|(key, _)| {
            let link = &engine.links.all[key.index()];
            link.key != key || link.transfer.is_none()
        })
    }

    /// The turn of a host that [has sent](Self::has_sent): it frees itself and its receiver, and has the first choice.
    #[inline]
    fn end_sending(&mut self, engine: &mut Engine, node: NodeId) -> Result<(), RunError> {
        let receiver = self.hosts[node.index()].sending.take().and_then(|(_, receiver)| receiver);
        let ends = || [node].into_iter().chain(receiver);
        ends().for_each(|end| self.hosts[end.index()].engaged = false);
        // Its buffer may be overfull.
        let at = Context { now: engine.now, catalog: &engine.catalog };
        engine.nodes[node.index()].shed(Bytes::ZERO, at, &mut engine.tally.at(node))?;
        self.take_turn(engine, node)?;
        for end in ends() {
            if !self.hosts[end.index()].engaged && !self.offer_links(engine, end) {
                self.late.push(end);
            }
        }
        Ok(())
    }

    /// Gives a turn to both ends of each link from a free host to another. Tells whether none of those is past.
    #[inline]
    fn offer_links(&mut self, engine: &Engine, node: NodeId) -> bool {
        if engine.links.by_node[node.index()].is_empty() {
            return true;
        }
        let count = self.list_chances(engine, node);
        let own = count == 0 || self.give_turn(node);
        (0..count).fold(own, |all, chance| all & self.give_turn(self.chances[chance].other))
    }

    /// Gives a host its turn in this update. Tells whether that is not past.
    #[inline(always)]
    fn give_turn(&mut self, node: NodeId) -> bool {
        let listed_at = &mut self.hosts[node.index()].listed_at;
        let has_begun = self.turn > 0;
        if !has_begun && *listed_at == self.updates {
            return true;
        }
        let place = if self.rules.shuffled { mix(self.draw ^ u64::from(node.0)) << 32 } else { 0 };
        let turn = 1 << 63 | place | u64::from(node.0);
        if turn > self.turn && std::mem::replace(listed_at, self.updates) != self.updates {
            if has_begun { self.added_turns.push(Reverse(turn)) } else { self.turns.push(turn) }
        }
        turn >= self.turn
    }

    /// Lists a host's links to free hosts, if either end has woken, and gives how many there are.
    #[inline(always)]
    fn list_chances(&mut self, engine: &Engine, node: NodeId) -> usize {
        let (attached, own) = (engine.links.by_node[node.index()].attached(), &self.hosts[node.index()]);
        if self.chances.len() < attached.len() {
            self.chances.resize(attached.len(), FreeLink { key: LinkKey::NONE, other: node });
        }
        let (chances, mut count) = (&mut self.chances[..], 0);
        for link in attached {
            let other = &self.hosts[link.other.index()];
            chances[count] = FreeLink { key: link.key, other: link.other };
            count += usize::from(!other.engaged & (own.is_woken | other.is_woken));
        }
        if own.has_several_radios {
            sort_by_radio(engine, &mut chances[..count]);
        }
        count
    }

    /// A host delivers what it can, or else asks its peers for what is addressed to it, or else relays.
    fn take_turn(&mut self, engine: &mut Engine, node: NodeId) -> Result<(), RunError> {
        let count = self.list_chances(engine, node);
        let (chances, own) = (&self.chances[..count], &engine.nodes[node.index()]);
        let has_first_pass = |chance: &FreeLink| {
            !(own.can_only_relay_to(chance.other) & engine.nodes[chance.other.index()].can_only_relay_to(node))
        };
        if chances.iter().fold(false, |any, chance| any | has_first_pass(chance))
            && self.deliver(engine, node, count)?
        {
            return Ok(());
        }
        for chance in 0..count {
            let FreeLink { key, other } = self.chances[chance];
            if self.try_sending(engine, key, [node, other], false)? {
                break;
            }
        }
        Ok(())
    }

    /// Starts a delivery by a host on one of its chances, or else one to it, and tells whether there was any.
    #[inline(never)]
    fn deliver(&mut self, engine: &mut Engine, node: NodeId, chances: usize) -> Result<bool, RunError> {
        for asks in [false, true] {
            for chance in 0..chances {
                let FreeLink { key, other } = self.chances[chance];
                let [from, to] = if asks { [other, node] } else { [node, other] };
                if self.hosts[from.index()].acks == Acks::Lists {
                    purge(engine, key, usize::from(to < from));
                }
                if self.try_sending(engine, key, [from, to], true)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Starts a delivery or a relay from one host to another, and tells whether there was any.
    #[inline(always)]
    fn try_sending(
        &mut self,
        engine: &mut Engine,
        key: LinkKey,
        [from, to]: [NodeId; 2],
        delivers: bool,
    ) -> Result<bool, RunError> {
        let sender = usize::from(to < from);
        // By reference, as copying an offer that has just been written stalls the processor.
        match offer_on(engine, key, sender, delivers) {
            Ok(Some(ref offer)) => engine.start_transfer(key, sender, offer)?,
            other => return Ok(other.map(|_| false)?),
        }
        self.hosts[from.index()].sending = Some((key, Some(to)));
        (self.hosts[from.index()].engaged, self.hosts[to.index()].engaged) = (true, true);
        Ok(true)
    }
}

#[inline(never)]
fn sort_by_radio(engine: &Engine, chances: &mut [FreeLink]) {
    chances.sort_by_key(|chance| engine.links.all[chance.key.index()].kind);
}

/// What one end of a link sends. Room is made for its first choice, even if that then does not fit.
#[inline(always)]
fn offer_on(engine: &mut Engine, key: LinkKey, sender: usize, delivers: bool) -> Outcome<Option<Offer>> {
    let (link, at) = (&engine.links.all[key.index()], Context { now: engine.now, catalog: &engine.catalog });
    let (receiver, id) = (link.nodes[1 - sender], link.ids[sender]);
    let [from, to] = pair(&mut engine.nodes, [link.nodes[sender], receiver]);
    from.advance(at.now, &mut ());
    let first = choose(from, id, &RoomyPeer(to), delivers, at);
    match first {
        Ok(Some(Offer { size, tag, .. })) if to.room_for(size, Guest { tag, ..Guest::default() }, at) < size => {
            to.shed(size, at, &mut engine.tally.at(receiver))?;
            choose_again(from, id, to, delivers, at)
        }
        _ => first,
    }
}

#[inline(never)]
fn choose_again(node: &mut Node, link: LinkId, peer: &Node, delivers: bool, at: Context) -> Outcome<Option<Offer>> {
    choose(node, link, peer, delivers, at)
}

/// What a node would deliver on a link, or else what it would relay.
#[inline(always)]
fn choose(node: &mut Node, link: LinkId, peer: &impl Peer, delivers: bool, at: Context) -> Outcome<Option<Offer>> {
    if delivers { node.next_delivery(link, peer, at) } else { node.next_relay(link, peer, at) }
}

/// A peer that is taken to have room for anything.
struct RoomyPeer<'a>(&'a Node);

impl Peer for RoomyPeer<'_> {
    fn accepts(&self, sender: NodeId, offer: &Offer, at: Context) -> Outcome<bool> {
        self.0.accepts(sender, offer, at)
    }

    #[inline]
    fn lists(&self) -> &Lists {
        self.0.lists()
    }

    #[inline]
    fn summary(&self) -> Option<&dyn Any> {
        self.0.summary()
    }

    #[inline]
    fn room_for(&self, size: Bytes, _: Guest, _: Context) -> Bytes {
        size
    }
}

/// One end of a link removes what it learns from the other to be delivered.
fn purge(engine: &mut Engine, key: LinkKey, end: usize) {
    let (link, at) = (&engine.links.all[key.index()], Context { now: engine.now, catalog: &engine.catalog });
    let [own, peer] = pair(&mut engine.nodes, [link.nodes[end], link.nodes[1 - end]]);
    own.purge(link.ids[end], peer.lists(), at, &mut engine.tally.at(link.nodes[end]));
}
