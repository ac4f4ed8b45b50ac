//! The nodes of a run.

use muletrain_core::{Bytes, LinkEvent, Message, NodeId, Protocol, RadioId, Rate};

use crate::RunError;
use crate::link::Medium;

/// One radio of a node. A link runs at the lower of its two ends' rates, or at its own if that is lower still.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Radio {
    /// Its kind.
    pub kind: RadioId,
    /// Its rate.
    pub rate: Rate,
    /// What its transfers go through.
    pub medium: Medium,
}

impl Radio {
    /// A radio with ideal links.
    pub fn ideal(kind: RadioId, rate: Rate) -> Self {
        Self { kind, rate, medium: Medium::Ideal }
    }
}

/// What a node is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It stores and relays. A source, a vehicle, a base station and a roadside unit are all this.
    Relay,
    /// It sends all that it creates to a base station, first in, first out, where offloading starts.
    Site {
        /// The base station: a relay, or an access point.
        base: NodeId,
        /// The uplink's rate.
        rate: Rate,
    },
    /// A radio of a sink. Meeting it is meeting the sink.
    AccessPoint {
        /// The sink.
        sink: NodeId,
    },
    /// One destination with one received list, which neither stores nor relays. It may have radios of its own.
    Sink,
}

/// One node.
#[derive(Clone, Debug)]
pub struct NodeSpec {
    /// What it is for.
    pub role: Role,
    /// The size of its buffer. Sinks and access points have none, whatever this says.
    pub buffer: Bytes,
    /// Its radios. Links on a kind that either end lacks are ignored.
    pub radios: Vec<Radio>,
    /// Its scheme. Sinks take only the options from it.
    pub protocol: Protocol,
}

impl NodeSpec {
    /// A relay with one radio, of the first kind.
    pub fn relay(protocol: Protocol, buffer: Bytes, rate: Rate) -> Self {
        Self { role: Role::Relay, buffer, radios: vec![Radio::ideal(RadioId(0), rate)], protocol }
    }
}

/// The rate of a link, from the rate and the identity of each end, unless those are one node.
#[inline]
pub(crate) fn rate_between([(x, a), (y, b)]: [(Rate, NodeId); 2], link: &LinkEvent) -> Option<Rate> {
    (a != b).then(|| link.rate.map_or(x.min(y), |own| own.min(x.min(y))))
}

/// The nodes of a run, by [`NodeId`].
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// The nodes.
    pub nodes: Vec<NodeSpec>,
}

impl Network {
    /// The node that a peer meets, or a message is addressed to, when `node` is named: an access point's sink, or
    /// else `node` itself.
    #[inline]
    pub fn identity(&self, node: NodeId) -> NodeId {
        match self.nodes[node.index()].role {
            Role::AccessPoint { sink } => sink,
            _ => node,
        }
    }

    /// The size of the buffer that a node has for what is not addressed to it.
    pub(crate) fn room_at(&self, node: NodeId) -> Bytes {
        match &self.nodes[node.index()] {
            NodeSpec { role: Role::Sink | Role::AccessPoint { .. }, .. } => Bytes::ZERO,
            spec => spec.buffer,
        }
    }

    /// Every node's radios, in order.
    pub(crate) fn radios(&self) -> impl Iterator<Item = &Radio> {
        self.nodes.iter().flat_map(|spec| &spec.radios)
    }

    /// A node's radio of a kind.
    #[inline]
    pub(crate) fn radio(&self, node: NodeId, kind: RadioId) -> Option<&Radio> {
        self.nodes.get(node.index())?.radios.iter().find(|radio| radio.kind == kind)
    }

    /// The rate of a link from an event on, unless an end lacks its radio or both belong to one sink.
    pub fn rate_of(&self, link: &LinkEvent) -> Option<Rate> {
        let end = |node| Some((self.radio(node, link.radio)?.rate, self.identity(node)));
        rate_between([end(link.a)?, end(link.b)?], link)
    }

    /// What a link's transfers go through.
    #[inline]
    pub fn medium_of(&self, link: &LinkEvent) -> Medium {
        self.radio(link.a, link.radio).map_or(Medium::Ideal, |radio| radio.medium)
    }

    #[inline]
    pub(crate) fn check_node(&self, node: NodeId) -> Result<(), RunError> {
        match node.index() < self.nodes.len() {
            true => Ok(()),
            false => Err(RunError::Invalid(format!("node {} is not in the network", node.0))),
        }
    }

    /// A message that has been checked, with a sink in place of its access point as the destination.
    pub(crate) fn addressed(&self, message: Message) -> Result<Message, RunError> {
        self.check_node(message.source)?;
        self.check_node(message.destination)?;
        let Message { source, size, created, expires, .. } = message;
        let destination = self.identity(message.destination);
        if size == Bytes::ZERO || expires <= created || destination == self.identity(source) {
            let problem = format!("the message at {created} s needs a size, a lifetime and another node to go to");
            return Err(RunError::Invalid(problem));
        }
        Ok(Message { destination, ..message })
    }

    /// What is wrong with the roles or the radios, if anything.
    pub(crate) fn check(&self) -> Result<(), String> {
        let mut media = [None; 1 << u8::BITS];
        for radio in self.radios() {
            let medium = if radio.medium.is_shared() { Medium::Air } else { radio.medium };
            if *media[radio.kind.index()].get_or_insert(medium) != medium {
                return Err(format!("the radios of kind {} do not all have one medium", radio.kind.0));
            }
        }
        let role = |node: NodeId| self.nodes.get(node.index()).map(|spec| spec.role);
        for (node, spec) in self.nodes.iter().enumerate() {
            match spec.role {
                Role::AccessPoint { sink } if role(sink) != Some(Role::Sink) => {
                    return Err(format!("access point {node} belongs to node {}, which is no sink", sink.0));
                }
                Role::Site { base, .. } if matches!(role(base), None | Some(Role::Site { .. })) => {
                    return Err(format!("site {node} has its uplink to node {}, which is no base station", base.0));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
