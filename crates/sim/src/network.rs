//! The nodes of a run.

use muletrain_core::{Bytes, NodeId, Protocol, RadioId, Rate};

/// One radio of a node. A link runs at the lower of its two ends' rates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Radio {
    /// Its kind.
    pub kind: RadioId,
    /// Its rate.
    pub rate: Rate,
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
        Self { role: Role::Relay, buffer, radios: vec![Radio { kind: RadioId(0), rate }], protocol }
    }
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

    /// What is wrong with the roles, if anything.
    pub(crate) fn check(&self) -> Result<(), String> {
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
