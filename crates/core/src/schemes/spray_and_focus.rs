//! Spray and Focus (Spyropoulos, Psounis and Raghavendra, 2007).
//!
//! The paper makes hearsay older by the time that it takes to move as far as the peer. A node here does not know
//! where its peers are, so that time is a parameter.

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

/// Earlier than any sighting.
const UNSEEN: Time = Time(i64::MIN);

/// When each node was last seen, by handle.
#[derive(Debug, Default)]
struct Sightings(Vec<Time>);

impl Sightings {
    #[inline]
    fn of(&self, node: NodeId) -> Time {
        self.0.get(node.index()).copied().unwrap_or(UNSEEN)
    }

    fn set(&mut self, node: NodeId, time: Time) {
        self.0.resize(self.0.len().max(node.index() + 1), UNSEEN);
        self.0[node.index()] = time;
    }
}

impl Clone for Sightings {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    /// A derived `Clone` would allocate here, at every contact.
    fn clone_from(&mut self, other: &Self) {
        self.0.clone_from(&other.0);
    }
}

/// A row for each node with its sighting.
impl Summary for Sightings {
    fn export(&self) -> Outcome<Table> {
        let seen = (0..).map(NodeId).zip(&self.0).filter(|(_, time)| **time != UNSEEN);
        Ok(Table(seen.map(|(node, time)| vec![Cell::Node(node), Cell::Time(*time)]).collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let mut read = Self::default();
        for row in &table.0 {
            let [Cell::Node(node), Cell::Time(time)] = row[..] else { return Err(Table::misshapen(row)) };
            read.set(node, time);
        }
        Ok(read)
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
        self.sightings.set(peer, now);
        Ok(Revised::Destination(peer))
    }

    fn learns_from_peers(&self) -> bool {
        true
    }

    fn on_summary(&mut self, _: NodeId, theirs: &Sightings, _: Time) -> Outcome<Revised> {
        let own = &mut self.sightings.0;
        own.resize(own.len().max(theirs.0.len()), UNSEEN);
        for (own, their) in own.iter_mut().zip(&theirs.0) {
            own.0 = own.0.max(their.0.saturating_sub(self.transit.0));
        }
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
