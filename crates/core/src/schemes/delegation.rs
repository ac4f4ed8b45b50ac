//! Delegation forwarding (Erramilli, Crovella, Chaintreau and Diot, 2008).
//!
//! A copy's note is the best quality of any node that it has been copied to. The paper also raises it on meeting a
//! better node that already holds the message; here a note changes only with a transfer.

use crate::collections::NodeMap;
use crate::scheme::prelude::*;

pub(super) fn info() -> SchemeInfo {
    let about = "copies only to a peer that is better than any that the copy has seen";
    SchemeInfo::new("delegation", about, Acks::None, |parameters| {
        let qualities = [
            ("destination-frequency", Delegation::DestinationFrequency),
            ("destination-recency", Delegation::DestinationRecency),
            ("frequency", Delegation::Frequency),
        ];
        parameters.choice("quality", "what makes a node better", Delegation::DestinationFrequency, &qualities)
    })
}

/// The scheme, by its measure of quality.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Delegation {
    /// More contacts with the destination.
    DestinationFrequency,
    /// A later contact with the destination.
    DestinationRecency,
    /// More contacts with anyone.
    Frequency,
}

#[derive(Clone, Debug)]
struct Meetings {
    measure: Delegation,
    /// How many contacts there have been with each node, and when the last began.
    with: NodeMap<(u64, Time)>,
    total: u64,
}

impl Meetings {
    /// This node's quality for a copy, which is zero if it has met nobody who counts.
    #[inline]
    fn quality(&self, copy: &StoredCopy, own: &Holder<Self>) -> Note {
        Note(match (self.measure, self.with.get(copy.destination)) {
            (Delegation::Frequency, _) => self.total,
            (_, None) => 0,
            (Delegation::DestinationFrequency, Some((count, _))) => *count,
            // A note holds no instants, so this counts from the message's creation, which is the middle of the range.
            (Delegation::DestinationRecency, Some((_, last))) => {
                (1u64 << 63).wrapping_add_signed((*last - own.at.catalog[copy.message].created).0)
            }
        })
    }
}

/// A row for each node that has been met.
impl Summary for Meetings {
    fn export(&self) -> Outcome<Table> {
        let row = |(node, &(count, last))| vec![Cell::Node(node), Cell::Number(count as f64), Cell::Time(last)];
        Ok(Table(self.with.iter().map(row).collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let mut read = Self { measure: self.measure, with: NodeMap::default(), total: 0 };
        for row in &table.0 {
            let [Cell::Node(node), Cell::Number(count @ 1.0..1e12), Cell::Time(last)] = row[..] else {
                return Err(Table::misshapen(row));
            };
            read.with.get_or_insert_with(node, || (count as u64, last));
            read.total = read.total.saturating_add(count as u64);
        }
        Ok(read)
    }
}

impl Knowledge for Meetings {
    type Summary = Self;

    fn summary(&self) -> &Self {
        self
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        let entry = self.with.get_or_insert_with(peer, || (0, now));
        *entry = (entry.0 + 1, now);
        self.total += 1;
        Ok(if self.measure == Delegation::Frequency { Revised::Everything } else { Revised::Destination(peer) })
    }

    fn save(&self) -> Outcome<Table> {
        self.export()
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        *self = self.import(table)?;
        Ok(())
    }
}

impl Estimator for Delegation {
    type Knowledge = Meetings;
    /// Whether the peer is better than the sender and than the copy's note.
    type Verdict = bool;
    type Rank = Arrival;

    fn knowledge(&self, _: NodeId, _: Time) -> Meetings {
        Meetings { measure: *self, with: NodeMap::default(), total: 0 }
    }

    fn scope(&self) -> Scope {
        Scope::Copy
    }

    fn judge(&self, meeting: &Encounter<Meetings>) -> impl FnMut(&StoredCopy) -> Outcome<(bool, Arrival)> {
        let own = &meeting.own;
        let peer = meeting.summary.filter(|peer| peer.measure == *self).unwrap_or(own.knowledge);
        move |copy| Ok((peer.quality(copy, own) > own.knowledge.quality(copy, own).max(copy.note), Arrival))
    }

    fn annotate(&self, meeting: &Encounter<Meetings>, copy: &StoredCopy) -> Outcome<(Note, Note)> {
        let best = meeting.summary.map_or(copy.note, |peer| peer.quality(copy, &meeting.own));
        Ok((best, best))
    }
}

impl Rule for Delegation {
    fn act(&self, peer_is_best_yet: bool, _: Tag, _: Listed) -> Action {
        if peer_is_best_yet { Action::COPY } else { Action::Skip }
    }
}
