//! Spray and Focus (Spyropoulos, Psounis and Raghavendra, 2007).
//!
//! The paper makes hearsay older by the time that it takes to move as far as the peer. A node here does not know
//! where its peers are, so that time is a parameter.

use super::node_table::NodeTable;
use crate::scheme::prelude::*;

pub(super) fn info() -> SchemeInfo {
    let about = "sprays tickets, then hands the last one to a peer with fresher news of the destination";
    SchemeInfo::new("spray-and-focus", about, Acks::None, |parameters| {
        let about = "how much older a sighting counts each time it is passed on: the time to cross a radio's range";
        let ends = [("kept", false), ("given", true)];
        Ok(SprayAndFocus {
            tickets: parameters.number("tickets", "the most copies of a message", 6, 1..=1_000_000)?,
            transit: parameters.span("transit", about, Span::MINUTE)?,
            gives_odd: parameters.choice("odd_ticket", "what becomes of a ticket that is left over", false, &ends)?,
        })
    })
}

struct SprayAndFocus {
    tickets: u32,
    transit: Span,
    gives_odd: bool,
}

/// When a node was last seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct LastSeen(Time);

/// Earlier than any other, but not so early that a difference from it overflows.
impl Default for LastSeen {
    fn default() -> Self {
        Self(Time(i64::MIN / 4))
    }
}

type Sightings = NodeTable<LastSeen>;

/// A row for each node with its sighting.
impl Summary for Sightings {
    fn export(&self) -> Outcome<Table> {
        let seen = self.iter().filter(|(_, sighting)| **sighting != LastSeen::default());
        Ok(Table(seen.map(|(node, &LastSeen(time))| vec![Cell::Node(node), Cell::Time(time)]).collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let entry = |row: &Vec<Cell>| match row[..] {
            [Cell::Node(node), Cell::Time(time)] if time.0.unsigned_abs() < 1 << 60 => Ok((node, LastSeen(time))),
            _ => Err(Table::misshapen(row)),
        };
        Ok(table.0.iter().map(entry).collect::<Outcome<Vec<_>>>()?.into())
    }
}

#[derive(Clone, Debug)]
struct Timers {
    transit: Span,
    sightings: Sightings,
}

impl Knowledge for Timers {
    type Summary = Sightings;

    fn summary(&self) -> &Sightings {
        &self.sightings
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        self.sightings.prefetch();
        *self.sightings.entry(peer) = LastSeen(now);
        Ok(Revised::Destination(peer))
    }

    fn learns_from_peers(&self) -> bool {
        true
    }

    fn is_echo_harmless(&self) -> bool {
        true
    }

    fn on_summary(&mut self, _: NodeId, theirs: &Sightings, _: Time) -> Outcome<Revised> {
        let transit = self.transit.0;
        self.sightings.learn(theirs, |LastSeen(own), LastSeen(their)| {
            // The later of the two, in a form that any processor can work out for several at once.
            let gain = their.0 - transit - own.0;
            own.0 += gain & !(gain >> 63);
        });
        Ok(Revised::Everything)
    }

    fn save(&self) -> Outcome<Table> {
        self.sightings.export()
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        self.sightings = self.sightings.import(table)?;
        Ok(())
    }
}

impl Estimator for SprayAndFocus {
    type Knowledge = Timers;
    /// Whether the peer has the later sighting of the destination.
    type Verdict = bool;
    type Rank = Arrival;

    fn knowledge(&self, _: NodeId, _: Time) -> Timers {
        Timers { transit: self.transit, sightings: Sightings::default() }
    }

    fn scope(&self) -> Scope {
        Scope::Destination
    }

    fn judge(&self, meeting: &Encounter<Timers>) -> impl FnMut(&StoredCopy) -> Outcome<(bool, Arrival)> {
        let own = &meeting.own.knowledge.sightings;
        let peer = meeting.summary.unwrap_or(own);
        |copy| Ok((peer.of(copy.destination) > own.of(copy.destination), Arrival))
    }
}

impl Rule for SprayAndFocus {
    fn act(&self, peer_is_fresher: bool, Tag(tickets): Tag, _: Listed) -> Action {
        if tickets > 1 {
            let given = if self.gives_odd { tickets.div_ceil(2) } else { tickets / 2 };
            Action::Copy { kept: Tag(tickets - given), given: Tag(given) }
        } else if peer_is_fresher {
            Action::HandOver { given: Tag(tickets) }
        } else {
            Action::Skip
        }
    }

    fn first_tag(&self) -> Tag {
        Tag(self.tickets)
    }
}
