//! The links that are up.

use muletrain_core::collections::prefetch_one;
use muletrain_core::node::LinkId;
use muletrain_core::{LinkChange, LinkEvent, MessageId, NodeId, RadioId, Rate, Time};

use super::attached::{ALWAYS_BUSY, Attached, FIRST_RADIO, NodeLinks, RadioState};
use super::finishes::Seat;
use crate::link::air::PathId;
use crate::tally::Way;
use crate::{Network, NodeSpec, Radio, RunError};

/// The most links that may be up at once.
const MAX_LINKS: usize = 1 << 24;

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
pub(super) fn wake(ends: [NodeId; 2], nodes: [NodeId; 2], is_shared: bool, woken: &mut Vec<NodeId>) {
    if is_shared {
        woken.extend((0..2).filter(|end| ends[*end] == nodes[*end]).map(|end| ends[end]));
    } else {
        woken.extend(ends);
    }
}

/// What a new link needs to know of a radio. The network's own record is large, and slow to fetch for each contact.
#[derive(Clone, Copy, Debug)]
pub(super) struct Port {
    pub rate: Rate,
    kind: RadioId,
    pub is_shared: bool,
}

#[derive(Debug)]
pub(super) struct OpenLinks {
    pub all: Vec<OpenLink>,
    /// For each of those: its ends' [changes](muletrain_core::node::Node::changes) together, when both were last found at rest.
    pub rested_at: Vec<u64>,
    vacant: Vec<usize>,
    /// By node.
    pub by_node: Vec<NodeLinks>,
    /// By radio from the first, so node after node.
    pub ports: Vec<Port>,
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
            NodeLinks::new(network.identity(NodeId(id)), first..end)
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
    pub fn stand_in(&mut self, path: PathId) -> [u32; 2] {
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

    /// Asks for what a contact reads of a node's links, so that it need not wait for memory.
    #[inline]
    pub fn prefetch(&self, node: NodeId) {
        let own = &self.by_node[node.index()];
        self.ports.get(own.radios.start as usize).inspect(|port| prefetch_one(*port));
        own.prefetch();
        prefetch_one(&self.radios[own.sole_radio as usize]);
    }

    /// The key that the next link to come up will have.
    #[inline]
    pub fn next_key(&mut self) -> Result<LinkKey, RunError> {
        self.count += 1;
        match self.vacant.last().copied().unwrap_or(self.all.len()) {
            MAX_LINKS => {
                Err(RunError::Invalid(format!("more than {MAX_LINKS} links are up at once; shorten the range")))
            }
            index => Ok(LinkKey(self.count * MAX_LINKS as u64 + index as u64)),
        }
    }

    #[inline]
    pub fn insert(&mut self, link: OpenLink) {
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
    pub fn remove(&mut self, key: LinkKey) {
        for end in self.all[key.index()].ends {
            self.by_node[end.index()].detach(key);
        }
        self.vacant.push(key.index());
    }
}
