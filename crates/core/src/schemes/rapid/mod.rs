//! RAPID (Balasubramanian, Levine and Venkataramani, 2007).
//!
//! Each replica of a message is delivered after an exponential time, whose mean is its holder's [outlook](outlook). The
//! rates of all replicas add up, which gives the message a utility under the chosen metric. Copies are sent in the order
//! of the utility that they add for each byte, and the one with the lowest utility is dropped.
//!
//! The paper's control channel spreads word of every replica. Here a copy knows of those that it descends from and those
//! that were made from it.

mod outlook;

use std::collections::BTreeMap;

use self::outlook::Outlook;
use crate::collections::NodeMap;
use crate::scheme::prelude::*;

/// The rate of a message with no known way, which keeps its expected delay finite.
const LEAST_RATE: f64 = 1e-9;

pub(super) fn info() -> SchemeInfo {
    let about = "copies first what gains most for each byte, by the expected delays of its replicas";
    SchemeInfo::new("rapid", about, Acks::Gossip, |parameters| {
        let metrics = [
            ("delay", RapidMetric::Delay),
            ("deadline", RapidMetric::Deadline),
            ("worst-delay", RapidMetric::WorstDelay),
        ];
        let about = "what it lowers: the mean delay, the share that misses its deadline, or the longest delay";
        Ok(Rapid(parameters.choice("metric", about, RapidMetric::Delay, &metrics)?))
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum RapidMetric {
    Delay,
    Deadline,
    WorstDelay,
}

struct Rapid(RapidMetric);

/// A copy's note.
#[derive(Clone, Copy)]
struct Replica {
    /// The sum of the rates of the other replicas that it knows of.
    others: f32,
    /// How many seconds old the message was when it came.
    age: u32,
}

impl Replica {
    fn of(copy: &StoredCopy) -> Self {
        let others = f32::from_bits(copy.note.0 as u32);
        Self { others: if (0.0..=1e9).contains(&others) { others } else { 0.0 }, age: (copy.note.0 >> 32) as u32 }
    }

    fn note(self) -> Note {
        Note(u64::from(self.age) << 32 | u64::from(self.others.to_bits()))
    }
}

fn age(own: &Holder<RapidKnowledge>, copy: &StoredCopy) -> u32 {
    (own.at.now - own.at.catalog[copy.message].created).as_secs_f64() as u32
}

#[derive(Clone, Debug)]
struct RapidKnowledge {
    node: NodeId,
    started: Time,
    /// When a contact last started.
    as_of: Time,
    meetings: NodeMap<f64>,
    /// How many contacts carried anything, and what they carried.
    opportunities: (f64, f64),
    copies: BTreeMap<(NodeId, Time, u64), Bytes>,
    outlook: Outlook,
}

impl Knowledge for RapidKnowledge {
    type Summary = Outlook;

    fn summary(&self) -> &Outlook {
        &self.outlook
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        let meetings = self.meetings.get_or_insert_with(peer, || 0.0);
        (*meetings, self.as_of) = (*meetings + 1.0, now);
        self.outlook.set_gap(peer, ((now - self.started).as_secs_f64() / *meetings).max(1.0) as f32);
        let (count, bytes) = self.opportunities;
        self.outlook.set_queues(&self.copies, if count > 0.0 { bytes / count } else { f64::INFINITY });
        Ok(Revised::Everything)
    }

    fn learns_from_peers(&self) -> bool {
        true
    }

    fn on_summary(&mut self, peer: NodeId, theirs: &Outlook, _: Time) -> Outcome<Revised> {
        self.outlook.hear(self.node, peer, theirs);
        Ok(Revised::Everything)
    }

    fn on_contact_end(&mut self, contact: &PastContact, _: &Buffer) -> Outcome<Revised> {
        if contact.carried > Bytes::ZERO {
            self.opportunities = (self.opportunities.0 + 1.0, self.opportunities.1 + contact.carried.0 as f64);
        }
        Ok(Revised::Nothing)
    }

    fn watches_buffer(&self) -> bool {
        true
    }

    fn on_buffer_change(&mut self, copy: &StoredCopy, stored: bool, _: &Buffer) -> Revised {
        let key = (copy.destination, copy.arrived - Span::SECOND * Replica::of(copy).age.into(), copy.serial);
        if stored {
            self.copies.insert(key, copy.size)
        } else {
            self.copies.remove(&key)
        };
        Revised::Nothing
    }

    /// The times and the opportunities, a row for each node met, and the outlook.
    fn save(&self) -> Outcome<Table> {
        let first = vec![
            Cell::Time(self.started),
            Cell::Time(self.as_of),
            Cell::Number(self.opportunities.0),
            Cell::Number(self.opportunities.1),
        ];
        let meetings = self.meetings.iter().map(|(node, count)| vec![Cell::Node(node), Cell::Number(*count)]);
        Ok(Table([first].into_iter().chain(meetings).chain(self.outlook.export()?.0).collect()))
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        let mut outlook = Table::default();
        for row in &table.0 {
            match row[..] {
                [Cell::Time(started), Cell::Time(as_of), Cell::Number(count @ 0.0..), Cell::Number(bytes)]
                    if bytes >= count =>
                {
                    (self.started, self.as_of, self.opportunities) = (started, as_of, (count, bytes));
                }
                [Cell::Node(node), Cell::Number(count @ 1.0..)] => {
                    *self.meetings.get_or_insert_with(node, || 0.0) = count
                }
                _ => outlook.0.push(row.clone()),
            }
        }
        self.outlook = self.outlook.import(&outlook)?;
        Ok(())
    }
}

impl Rapid {
    /// A message's utility with one more replica of this rate: less its expected delay, or its chance to be in time.
    #[inline]
    fn utility(&self, own: &Holder<RapidKnowledge>, copy: &StoredCopy) -> impl Fn(f64) -> f64 + use<> {
        let (ledger, message, metric) = (own.knowledge, &own.at.catalog[copy.message], self.0);
        let known =
            LEAST_RATE + f64::from(Replica::of(copy).others) + ledger.outlook.rate(copy.destination, message.created);
        let now = ledger.as_of.max(copy.arrived);
        let (age, left) = ((now - message.created).as_secs_f64(), (message.expires - now).as_secs_f64());
        move |more| match metric {
            RapidMetric::Delay | RapidMetric::WorstDelay => -(age + 1.0 / (known + more)),
            RapidMetric::Deadline => -libm::expm1(-(known + more) * left),
        }
    }
}

impl Estimator for Rapid {
    type Knowledge = RapidKnowledge;
    type Verdict = ();
    type Rank = f64;

    fn knowledge(&self, node: NodeId, now: Time) -> RapidKnowledge {
        let (meetings, opportunities, copies, outlook) = Default::default();
        RapidKnowledge { node, started: now, as_of: now, meetings, opportunities, copies, outlook }
    }

    fn scope(&self) -> Scope {
        Scope::Copy
    }

    fn judge(&self, meeting: &Encounter<RapidKnowledge>) -> impl FnMut(&StoredCopy) -> Outcome<((), f64)> {
        move |copy| {
            let created = meeting.own.at.catalog[copy.message].created;
            let there = meeting.summary.map_or(0.0, |theirs| theirs.rate(copy.destination, created));
            let utility = self.utility(&meeting.own, copy);
            let rank = match self.0 {
                RapidMetric::WorstDelay if there > 0.0 => utility(0.0),
                _ => (utility(0.0) - utility(there)) / copy.size.0 as f64,
            };
            Ok(((), rank))
        }
    }

    /// The oldest first, as the estimate takes it.
    fn delivery_order(&self, meeting: &Encounter<RapidKnowledge>) -> Option<impl FnMut(&StoredCopy) -> Outcome<f64>> {
        Some(|copy: &StoredCopy| Ok(meeting.own.at.catalog[copy.message].created.0 as f64))
    }

    fn first_note(&self, own: &Holder<RapidKnowledge>, copy: &StoredCopy) -> Outcome<Note> {
        Ok(Replica { others: 0.0, age: age(own, copy) }.note())
    }

    fn annotate(&self, meeting: &Encounter<RapidKnowledge>, copy: &StoredCopy) -> Outcome<(Note, Note)> {
        let (old, created) = (Replica::of(copy), meeting.own.at.catalog[copy.message].created);
        let with = |outlook: Option<&Outlook>| {
            old.others + outlook.map_or(0.0, |it| it.rate(copy.destination, created)) as f32
        };
        let given = Replica { others: with(Some(&meeting.own.knowledge.outlook)), age: age(&meeting.own, copy) };
        Ok((Replica { others: with(meeting.summary), ..old }.note(), given.note()))
    }

    /// A source keeps its own until they are acknowledged.
    fn shield(&self, need: Need, _: Time) -> Option<impl Fn(&StoredCopy) -> bool> {
        Some(move |copy: &StoredCopy| need != Need::Creation && self.shielded_until(copy).is_some())
    }

    fn shielded_until(&self, copy: &StoredCopy) -> Option<Time> {
        (copy.hops == 0).then_some(Time::NEVER)
    }

    fn drop_order(&self, own: &Holder<RapidKnowledge>) -> Option<impl FnMut(&StoredCopy) -> Outcome<f64>> {
        Some(|copy: &StoredCopy| Ok(self.utility(own, copy)(0.0)))
    }

    fn keeps_drop_order(&self) -> bool {
        true
    }
}

impl Rule for Rapid {
    fn act(&self, (): (), _: Tag, _: Listed) -> Action {
        Action::COPY
    }
}
