//! What a node learns from its contacts, and the part of it that peers may see.

use std::sync::Arc;

use super::{Event, Outcome, Request, Table};
use crate::node::Buffer;
use crate::{Bytes, ContactPlan, NodeId, StoredCopy, Time};

/// Which of an estimator's answers a change in knowledge may have changed, at this node or at its peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revised {
    /// None.
    Nothing,
    /// Those about one destination.
    Destination(NodeId),
    /// Those about one destination, which go on changing with time until it is revised again.
    Drifting(NodeId),
    /// Any.
    Everything,
}

/// A contact that has just ended. Overlapping links to one peer are one contact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PastContact {
    /// The other node.
    pub peer: NodeId,
    /// When the first link came up.
    pub start: Time,
    /// When the last link went down.
    pub end: Time,
    /// What finished transfers carried, both ways.
    pub carried: Bytes,
}

/// What a wrapper shows peers in place of the summary of the scheme that it wraps.
#[derive(Clone, Debug, PartialEq)]
pub enum Lie {
    /// This, in that scheme's own layout.
    Summary(Table),
    /// The summary that it would have after these rounds of contacts and no others, which works for any scheme.
    History(Vec<Vec<PastContact>>),
}

/// What a node tells its peers. The engine lends it as it stands; a real node sends it as a [`Table`].
pub trait Summary: Clone + Send + 'static {
    /// The summary as a table.
    fn export(&self) -> Outcome<Table>;

    /// The summary that a peer exported. `self` is the reader's own, for its parameters.
    fn import(&self, table: &Table) -> Outcome<Self>;
}

/// A node's state for routing.
pub trait Knowledge: Clone + Send + 'static {
    /// The part that peers see.
    type Summary: Summary;

    /// The part that peers see.
    fn summary(&self) -> &Self::Summary;

    /// Everything, for keeping across a restart.
    fn save(&self) -> Outcome<Table>;

    /// Replaces fresh knowledge with what was saved. No contact is up, and the copies are stored afterwards.
    fn restore(&mut self, table: &Table) -> Outcome<()>;

    /// The node, which starts, is given the plan that its scheme [wants](super::Estimator::wants_plan), if there is one.
    fn on_plan(&mut self, _plan: &Arc<ContactPlan>) {}

    /// A contact starts.
    fn on_contact_start(&mut self, _peer: NodeId, _now: Time) -> Outcome<Revised> {
        Ok(Revised::Nothing)
    }

    /// Whether to call [`on_summary`](Self::on_summary), which costs a copy of a summary at every contact unless
    /// [an echo is harmless](Self::is_echo_harmless).
    fn learns_from_peers(&self) -> bool {
        false
    }

    /// The peer's summary, taken after both ends saw the contact start and before either read the other's.
    fn on_summary(&mut self, _peer: NodeId, _summary: &Self::Summary, _now: Time) -> Outcome<Revised> {
        Ok(Revised::Nothing)
    }

    /// Whether a peer with this scheme learns the same from this node's summary after this node has read the peer's, as
    /// when each only takes what is newer. If so, the simulator may show it that one, and spare the copy.
    fn is_echo_harmless(&self) -> bool {
        false
    }

    /// A contact ends.
    fn on_contact_end(&mut self, _contact: &PastContact, _buffer: &Buffer) -> Outcome<Revised> {
        Ok(Revised::Nothing)
    }

    /// Whether to call [`on_buffer_change`](Self::on_buffer_change).
    fn watches_buffer(&self) -> bool {
        false
    }

    /// A copy was stored, or else removed. A change of its tag is told as the one and then the other.
    fn on_buffer_change(&mut self, _copy: &StoredCopy, _stored: bool, _buffer: &Buffer) -> Revised {
        Revised::Nothing
    }

    /// Whether to call [`on_event`](Self::on_event).
    fn listens(&self) -> bool {
        false
    }

    /// Something has happened at the node. What is added to `requests` is done when this returns.
    fn on_event(&mut self, _event: &Event, _requests: &mut Vec<Request>) -> Outcome<Revised> {
        Ok(Revised::Nothing)
    }

    /// For a wrapper, as each contact starts: what peers are shown until the next does. `truth` gives the real summary.
    fn lie(&mut self, _truth: &dyn Fn() -> Outcome<Table>, _now: Time) -> Outcome<Option<Lie>> {
        Ok(None)
    }
}

impl Summary for () {
    fn export(&self) -> Outcome<Table> {
        Ok(Table::default())
    }

    fn import(&self, _: &Table) -> Outcome<Self> {
        Ok(())
    }
}

/// The knowledge of a scheme that learns nothing.
impl Knowledge for () {
    type Summary = ();

    fn summary(&self) -> &() {
        self
    }

    fn save(&self) -> Outcome<Table> {
        self.export()
    }

    fn restore(&mut self, _: &Table) -> Outcome<()> {
        Ok(())
    }
}
