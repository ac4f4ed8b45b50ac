//! PRoPHETv2 (Grasic, Davies, Lindgren and Doria, 2011; RFC 6693, section 2.1.2).
//!
//! It differs from the first version in two ways. Meetings in quick succession count for little, and what a peer
//! knows of others replaces a lower value instead of adding to it.

use super::predictabilities::{Ageing, OwnTable, Predictabilities};
use crate::collections::NodeMap;
use crate::scheme::prelude::*;

pub(super) fn info() -> SchemeInfo {
    let about = "PRoPHET in which repeated meetings and hearsay do not pile up";
    SchemeInfo::new("prophet-v2", about, Acks::None, |parameters| {
        let about = "the usual time between meetings: one that comes sooner counts for that much less";
        let ties = [("copy", true), ("skip", false)];
        Ok(ProphetV2 {
            encounter: parameters.number("encounter", "how far a meeting raises P towards 1", 0.5, 0.0..=1.0)?,
            typical_gap: parameters.span("typical_gap", about, Span::MINUTE * 30)?,
            beta: parameters.number("beta", "β: the weight of what a peer knows of others", 0.9, 0.0..=1.0)?,
            ageing: Ageing::read(parameters, 0.999_885_791)?,
            copies_on_tie: parameters.choice("ties", "what to do when P is the same at both ends", true, &ties)?,
        })
    })
}

#[derive(Clone, Copy, Debug)]
struct ProphetV2 {
    encounter: f64,
    typical_gap: Span,
    beta: f64,
    ageing: Ageing,
    copies_on_tie: bool,
}

#[derive(Clone, Debug)]
struct Encounters {
    constants: ProphetV2,
    node: NodeId,
    own: OwnTable,
    last_met: NodeMap<Time>,
}

impl Knowledge for Encounters {
    type Summary = Predictabilities;

    fn summary(&self) -> &Predictabilities {
        &self.own.table
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        let typical = self.constants.typical_gap;
        let last = std::mem::replace(self.last_met.get_or_insert_with(peer, || now - typical), now);
        let novelty = ((now - last).0 as f64 / typical.0 as f64).clamp(0.0, 1.0);
        self.own.raise(peer, self.constants.encounter * novelty, now);
        Ok(Revised::Everything)
    }

    fn learns_from_peers(&self) -> bool {
        true
    }

    fn on_summary(&mut self, peer: NodeId, theirs: &Predictabilities, now: Time) -> Outcome<Revised> {
        if !self.own.believes(theirs, now) {
            return Ok(Revised::Nothing);
        }
        let aged = self.own.age(now);
        let table = &mut self.own.table;
        let weight = table.nodes.of(peer) * aged * self.constants.beta * self.own.ageing.over(table.era - theirs.era);
        table.nodes.learn(&theirs.nodes, |own, their| *own = own.max(weight * their));
        *table.nodes.entry(self.node) = 0.0;
        Ok(Revised::Everything)
    }

    /// The table, then a row for each node with its last meeting.
    fn save(&self) -> Outcome<Table> {
        let mut table = self.own.table.export()?;
        table.0.extend(self.last_met.iter().map(|(node, time)| vec![Cell::Node(node), Cell::Time(*time)]));
        Ok(table)
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        let mut rest = Table::default();
        for row in &table.0 {
            match row[..] {
                [Cell::Node(node), Cell::Time(time)] => _ = self.last_met.get_or_insert_with(node, || time),
                _ => rest.0.push(row.clone()),
            }
        }
        self.own.table = self.own.table.import(&rest)?;
        Ok(())
    }
}

impl Estimator for ProphetV2 {
    type Knowledge = Encounters;
    /// Whether P is high enough at the peer.
    type Verdict = bool;
    /// The peer's P, highest first.
    type Rank = f64;

    fn knowledge(&self, node: NodeId, now: Time) -> Encounters {
        Encounters { constants: *self, node, own: OwnTable::new(self.ageing, now), last_met: NodeMap::default() }
    }

    fn scope(&self) -> Scope {
        Scope::Destination
    }

    #[inline]
    fn judge(&self, meeting: &Encounter<Encounters>) -> impl FnMut(&StoredCopy) -> Outcome<(bool, f64)> {
        let own = &meeting.own.knowledge.own;
        let values = own.beside(meeting.summary.unwrap_or(&own.table));
        let copies_on_tie = self.copies_on_tie && meeting.summary.is_some();
        #[inline(always)]
        move |copy| {
            let (here, at_peer) = values(copy.destination);
            Ok((at_peer > here || (copies_on_tie && at_peer == here), -at_peer))
        }
    }
}

impl Rule for ProphetV2 {
    fn act(&self, peer_is_likely: bool, _: Tag, _: Listed) -> Action {
        if peer_is_likely { Action::COPY } else { Action::Skip }
    }
}
