//! The links that are up.

use std::ops::Range;

use muletrain_core::collections::prefetch_one;
use muletrain_core::node::{LinkId, Node, Peer, peer_bit};
use muletrain_core::{LinkChange, LinkEvent, MessageId, NodeId, RadioId, Rate, Time};

use super::finishes::Seat;
use super::{Engine, pair};
use crate::link::air::PathId;
use crate::network::rate_between;
use crate::tally::Way;
use crate::{EventKind, Network, NodeSpec, Radio, RunError};

/// The most links that may be up at once.
const MAX_LINKS: usize = 1 << 24;

/// The numbers of two radios that no node has.
const ALWAYS_BUSY: u32 = 0;
pub(super) const NEVER_BUSY: u32 = 1;
const FIRST_RADIO: u32 = 2;

/// A link that is up: how many came up before it, then its place in [`OpenLinks`]. So the oldest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LinkKey(pub u64);

impl LinkKey {
    /// That of no link, which sorts last.
    pub const NONE: Self = Self(u64::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize % MAX_LINKS
    }

    #[inline]
    pub fn age(self) -> u64 {
        self.0 / MAX_LINKS as u64
    }
}

/// A transfer under way. The sender has its offer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transfer {
    /// Whether the sender is the higher node.
    pub is_reply: bool,
    pub seat: Seat,
    pub message: MessageId,
    /// On the air it is not known until it has come.
    pub finish: Time,
}

impl Transfer {
    /// Which end sends: 0 or 1.
    #[inline]
    pub fn sender(&self) -> usize {
        usize::from(self.is_reply)
    }
}

/// A link. In each pair the initiator, which is the lower node, comes first. An ideal one needs only its first cache line.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub(super) struct OpenLink {
    pub transfer: Option<Transfer>,
    pub rate: Rate,
    pub key: LinkKey,
    /// The nodes whose radios it joins.
    pub ends: [NodeId; 2],
    /// The same, with a sink in place of its access point.
    pub nodes: [NodeId; 2],
    /// What each of those calls it.
    pub ids: [LinkId; 2],
    /// What a transfer keeps busy: the two radios, or on shared air only a stand-in for the link itself.
    pub radios: [u32; 2],
    pub kind: RadioId,
    /// `None` if it is ideal.
    pub path: Option<PathId>,
}

impl OpenLink {
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.radios[0] == self.radios[1]
    }

    /// The direction in which one of its ends sends.
    #[inline]
    pub fn way(&self, sender: usize) -> Way {
        Way { from: self.ends[sender], to: self.ends[1 - sender], radio: Some(self.kind) }
    }

    /// The event that ends it.
    pub fn down(&self, time: Time) -> LinkEvent {
        LinkEvent { time, a: self.ends[0], b: self.ends[1], radio: self.kind, change: LinkChange::Down, rate: None }
    }

    #[inline]
    pub fn wake(&self, woken: &mut Vec<NodeId>) {
        wake(self.ends, self.nodes, self.is_shared(), woken);
    }
}

/// Wakes a link's ends. An access point on shared air stays asleep: it sends nothing, and none of its links waits for it.
#[inline]
fn wake(ends: [NodeId; 2], nodes: [NodeId; 2], is_shared: bool, woken: &mut Vec<NodeId>) {
    if is_shared {
        woken.extend((0..2).filter(|end| ends[*end] == nodes[*end]).map(|end| ends[end]));
    } else {
        woken.extend(ends);
    }
}

/// A link as one of its ends lists it, with what is needed to pass over it quickly.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attached {
    pub key: LinkKey,
    /// The radio at the other end.
    pub far_radio: u32,
    pub other: NodeId,
}

impl Attached {
    const BLANK: Self = Self { key: LinkKey::NONE, far_radio: ALWAYS_BUSY, other: NodeId(u32::MAX) };
}

/// Whether a radio is idle, and if so what the first pass may have to do on its links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RadioState(pub u64);

impl RadioState {
    pub const BUSY: Self = Self(0);
    /// With anything to do.
    pub const IDLE: Self = Self(u64::MAX);

    /// That of a node's radio while it has nothing to do there: the node's own bit.
    fn at_leisure(node: NodeId) -> Self {
        Self(peer_bit(node).into())
    }

    /// The same, with the node's [`first_pass_peers`](Node::first_pass_peers) above that.
    #[inline]
    pub fn with_errands_of(self, node: &Node) -> Self {
        Self(self.0 | u64::from(node.first_pass_peers()) << 32)
    }

    /// Whether the first pass may do anything between this radio and one of some others, whose states are joined.
    #[inline]
    pub fn has_first_pass_with(self, others: u64) -> bool {
        self.0.rotate_left(32) & others != 0
    }
}

/// A node's side of its links.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub(super) struct NodeLinks {
    /// Oldest first, and then [`Attached::BLANK`] to fill whole rows.
    rows: Vec<Attached>,
    count: u32,
    /// Whom meeting it is meeting.
    pub identity: NodeId,
    /// The radio that all its links need, or else one that is never busy.
    pub sole_radio: u32,
    /// That radio's state while it has nothing to do.
    pub at_leisure: RadioState,
    /// The last time that the node was found among the woken, by the count of such searches.
    pub found_woken: u64,
    /// The numbers of its radios, among those of all nodes.
    radios: Range<u32>,
}

impl NodeLinks {
    /// How many links a row may have.
    pub const ROW: usize = 8;

    /// Oldest first.
    #[inline]
    pub fn attached(&self) -> &[Attached] {
        &self.rows[..self.count as usize]
    }

    /// Its one link, if it has exactly one.
    #[inline]
    pub fn only(&self) -> Option<LinkKey> {
        self.rows.first().filter(|_| self.count == 1).map(|link| link.key)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The same in rows, of which the last is filled with links whose far end is always busy.
    #[inline]
    pub fn rows<const WIDTH: usize>(&self) -> &[[Attached; WIDTH]] {
        &self.rows.as_chunks().0[..(self.count as usize).div_ceil(WIDTH)]
    }

    #[inline]
    fn attach(&mut self, link: Attached) {
        if self.rows.len() == self.count as usize {
            self.rows.extend([Attached::BLANK; Self::ROW]);
        }
        self.rows[self.count as usize] = link;
        self.count += 1;
    }

    #[inline]
    fn detach(&mut self, key: LinkKey) {
        let attached = &mut self.rows[..self.count as usize];
        for place in 1..attached.len() {
            attached[place - 1] = attached[place - usize::from(attached[place].key <= key)];
        }
        self.count -= 1;
        attached[self.count as usize] = Attached::BLANK;
    }
}

/// What a new link needs to know of a radio. The network's own record is large, and slow to fetch for each contact.
#[derive(Clone, Copy, Debug)]
struct Port {
    rate: Rate,
    kind: RadioId,
    is_shared: bool,
}

#[derive(Debug)]
pub(super) struct OpenLinks {
    pub all: Vec<OpenLink>,
    /// For each of those: its ends' [changes](Node::changes) together, when both were last found at rest.
    pub rested_at: Vec<u64>,
    vacant: Vec<usize>,
    /// By node.
    pub by_node: Vec<NodeLinks>,
    /// By radio from the first, so node after node.
    ports: Vec<Port>,
    /// By radio, and then by path.
    pub radios: Vec<RadioState>,
    count: u64,
}

impl OpenLinks {
    pub fn new(network: &Network) -> Self {
        let port = |&Radio { rate, kind, medium }| Port { rate, kind, is_shared: medium.is_shared() };
        let ports: Vec<Port> = network.radios().map(port).collect();
        let (mut radios, mut end) = (vec![RadioState::IDLE; FIRST_RADIO as usize + ports.len()], 0);
        radios[ALWAYS_BUSY as usize] = RadioState::BUSY;
        let links_of = |(id, spec): (u32, &NodeSpec)| {
            let first = end;
            end += spec.radios.len() as u32;
            let identity = network.identity(NodeId(id));
            let (sole_radio, at_leisure) = match spec.radios.len() {
                1 => (FIRST_RADIO + first, RadioState::at_leisure(identity)),
                _ => (NEVER_BUSY, RadioState::IDLE),
            };
            NodeLinks {
                rows: Vec::new(),
                count: 0,
                identity,
                sole_radio,
                at_leisure,
                found_woken: 0,
                radios: first..end,
            }
        };
        let by_node = (0..).zip(&network.nodes).map(links_of).collect();
        Self { all: Vec::new(), rested_at: Vec::new(), vacant: Vec::new(), by_node, ports, radios, count: 0 }
    }

    /// The number of a node's radio of a kind, among those of all nodes.
    #[inline]
    pub fn radio_number(&self, node: NodeId, kind: RadioId) -> Option<u32> {
        self.by_node[node.index()].radios.clone().find(|number| self.ports[*number as usize].kind == kind)
    }

    /// What a transfer on shared air keeps busy.
    fn stand_in(&mut self, path: PathId) -> [u32; 2] {
        let number = FIRST_RADIO + self.ports.len() as u32 + path.0;
        self.radios.resize(self.radios.len().max(number as usize + 1), RadioState::IDLE);
        [number; 2]
    }

    /// Whether nodes have had only a link or two each.
    #[inline]
    pub fn is_sparse(&self) -> bool {
        self.all.len() < self.by_node.len()
    }

    #[inline]
    pub fn is_idle(&self, radios: [u32; 2]) -> bool {
        radios.iter().fold(true, |all, radio| all & (self.radios[*radio as usize] != RadioState::BUSY))
    }

    /// A node's links, oldest first.
    #[inline]
    pub fn of(&self, node: NodeId) -> impl Iterator<Item = &OpenLink> {
        self.by_node[node.index()].attached().iter().map(|attached| &self.all[attached.key.index()])
    }

    #[inline]
    pub fn find(&self, event: &LinkEvent) -> Option<LinkKey> {
        let mut links = self.by_node.get(event.a.index())?.attached().iter();
        links
            .find(|attached| attached.other == event.b && self.all[attached.key.index()].kind == event.radio)
            .map(|attached| attached.key)
    }

    /// See [`Node::prefetch_contents`].
    #[inline]
    pub fn prefetch(&self, node: NodeId) {
        let own = &self.by_node[node.index()];
        self.ports.get(own.radios.start as usize).inspect(|port| prefetch_one(*port));
        own.rows.first().inspect(|link| prefetch_one(*link));
        prefetch_one(&self.radios[own.sole_radio as usize]);
    }

    /// The key that the next link to come up will have.
    #[inline]
    fn next_key(&mut self) -> Result<LinkKey, RunError> {
        self.count += 1;
        match self.vacant.last().copied().unwrap_or(self.all.len()) {
            MAX_LINKS => {
                Err(RunError::Invalid(format!("more than {MAX_LINKS} links are up at once; shorten the range")))
            }
            index => Ok(LinkKey(self.count * MAX_LINKS as u64 + index as u64)),
        }
    }

    #[inline]
    fn insert(&mut self, link: OpenLink) {
        match self.vacant.pop() {
            Some(index) => (self.all[index], self.rested_at[index]) = (link, 0),
            None => {
                self.all.push(link);
                self.rested_at.push(0);
            }
        }
        for (near, far) in [(0, 1), (1, 0)] {
            let attached = Attached { key: link.key, far_radio: link.radios[far], other: link.ends[far] };
            self.by_node[link.ends[near].index()].attach(attached);
        }
    }

    #[inline]
    fn remove(&mut self, key: LinkKey) {
        for end in self.all[key.index()].ends {
            self.by_node[end.index()].detach(key);
        }
        self.vacant.push(key.index());
    }
}

impl Engine<'_, '_> {
    /// Ends the contacts that `events` name, oldest first, and empties it.
    #[inline]
    pub(super) fn end_contacts(&mut self, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        if let [event] = &events[..] {
            let found = self.links.find(event);
            events.clear();
            return found.map_or(Ok(()), |key| self.end_contact(key));
        }
        self.ending.clear();
        self.ending.extend(events.drain(..).filter_map(|event| self.links.find(&event)));
        self.ending.sort_unstable();
        self.ending.dedup();
        (0..self.ending.len()).try_for_each(|position| self.end_contact(self.ending[position]))
    }

    fn end_contact(&mut self, key: LinkKey) -> Result<(), RunError> {
        match &self.links.all[key.index()] {
            link if link.transfer.is_none() => link.wake(&mut self.woken),
            _ => self.abort_transfer(key),
        }
        self.links.remove(key);
        let link = &self.links.all[key.index()];
        self.nodes[link.nodes[0].index()].link_down(link.ids[0], self.now)?;
        self.nodes[link.nodes[1].index()].link_down(link.ids[1], self.now)?;
        self.tally.log_link(EventKind::LinkDown, link.way(0), None);
        Ok(())
    }

    /// Starts the contacts that `events` name, lower pair first, and empties it.
    #[inline(never)]
    pub(super) fn start_contacts(&mut self, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        events.sort_unstable_by_key(LinkEvent::link);
        for event in events.iter() {
            self.run.network.check_node(event.b)?;
            if event.change == LinkChange::Step {
                return Err(RunError::Invalid(format!("the rate of an ideal link steps at {} s", self.now)));
            }
            if event.a >= event.b || self.links.find(event).is_some() {
                let (a, b) = (event.a.0, event.b.0);
                let problem =
                    format!("link {a}-{b} at {} s is up already, or does not name its lower node first", self.now);
                return Err(RunError::Invalid(problem));
            }
            if let [Some(a), Some(b)] = [event.a, event.b].map(|end| self.links.radio_number(end, event.radio)) {
                self.meet(event, [a, b])?;
            }
        }
        events.clear();
        Ok(())
    }

    /// Tells both ends of a new contact between two radios, and opens its link unless it has no length.
    #[inline]
    fn meet(&mut self, event: &LinkEvent, radios: [u32; 2]) -> Result<(), RunError> {
        let (now, ends) = (self.now, [event.a, event.b]);
        let nodes = ends.map(|end| self.links.by_node[end.index()].identity);
        let ports = radios.map(|radio| self.links.ports[radio as usize]);
        let Some(rate) = rate_between([(ports[0].rate, nodes[0]), (ports[1].rate, nodes[1])], event) else {
            return Ok(());
        };
        let key = self.links.next_key()?;
        let way = Way { from: event.a, to: event.b, radio: Some(event.radio) };
        let [a, b] = pair(&mut self.nodes, nodes);
        if event.change == LinkChange::Touch {
            if a.start_touch(nodes[1], now)? & b.start_touch(nodes[0], now)? {
                self.exchange_summaries(nodes)?;
                (0..2).try_for_each(|end| self.nodes[nodes[end].index()].end_touch(nodes[1 - end], now))?;
            }
            [EventKind::LinkUp, EventKind::LinkDown].into_iter().for_each(|kind| self.tally.log_link(kind, way, None));
            wake(ends, nodes, ports[0].is_shared, &mut self.woken);
            return Ok(());
        }
        let same_scheme = self.kin[nodes[0].index()] == self.kin[nodes[1].index()];
        let (at_a, at_b) = (a.link_up(nodes[1], same_scheme, now)?, b.link_up(nodes[0], same_scheme, now)?);
        if at_a.starts_contact {
            self.exchange_summaries(nodes)?;
        }
        self.tally.log_link(EventKind::LinkUp, way, None);
        let path = self.airwaves.as_mut().and_then(|airwaves| airwaves.attach(event, key));
        let radios = path
            .filter(|_| ports[0].is_shared)
            .map_or(radios.map(|radio| FIRST_RADIO + radio), |path| self.links.stand_in(path));
        let link = OpenLink {
            key,
            ends,
            nodes,
            ids: [at_a.id, at_b.id],
            radios,
            kind: event.radio,
            rate,
            path,
            transfer: None,
        };
        link.wake(&mut self.woken);
        self.links.insert(link);
        Ok(())
    }

    #[inline]
    fn exchange_summaries(&mut self, nodes: [NodeId; 2]) -> Result<(), RunError> {
        let [a, b] = pair(&mut self.nodes, nodes);
        self.summary_meter.count([a, b], self.now);
        let are_kin = || self.kin[nodes[0].index()] == self.kin[nodes[1].index()];
        let both_learn = a.learns_from_peers() && b.learns_from_peers();
        let needs_copy = both_learn && !(are_kin() && a.is_echo_harmless() && b.is_echo_harmless());
        if needs_copy {
            a.copy_summary(&mut self.summary);
        }
        if a.learns_from_peers() {
            a.hear(nodes[1], b.summary(), self.now)?;
        }
        if b.learns_from_peers() {
            b.hear(nodes[0], if needs_copy { self.summary.get() } else { a.summary() }, self.now)?;
        }
        Ok(())
    }
}
