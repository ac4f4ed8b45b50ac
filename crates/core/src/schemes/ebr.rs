//! EBR, encounter-based routing (Nelson, Bakht and Kravets, 2009).
//!
//! Each node keeps an encounter value, EV: a moving average of its contacts per period. Two that meet tell each
//! other their values, and a copy's tickets are shared in that proportion, rounded in the sender's favour.

use rustc_hash::FxHashMap;

use crate::scheme::prelude::*;

/// A verdict is a number of tickets, and verdicts must be few.
const MOST_TICKETS: usize = 128;

pub(super) fn info() -> SchemeInfo {
    let about = "shares a copy's tickets with a peer in proportion to how often each meets others";
    SchemeInfo::new("ebr", about, Acks::None, |parameters| {
        Ok(Ebr {
            tickets: parameters.number("replicas", "the most copies of a message", 11, 1..=MOST_TICKETS as u32)?,
            period: parameters.span("period", "W: the period in which contacts are counted", Span::SECOND * 30)?,
            weight: parameters.number("weight", "α: the weight of the latest period's count", 0.85, 0.0..=1.0)?,
        })
    })
}

#[derive(Clone, Copy, Debug)]
struct Ebr {
    tickets: u32,
    period: Span,
    weight: f64,
}

/// How many of a copy's tickets are due to the peer.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Due(u8);

impl Verdict for Due {
    const ALL: &'static [Self] = &{
        let (mut all, mut count) = ([Self(0); MOST_TICKETS], 0);
        while count < MOST_TICKETS {
            all[count] = Self(count as u8);
            count += 1;
        }
        all
    };
}

#[derive(Clone, Copy, Debug)]
struct EncounterValue(f64);

impl Summary for EncounterValue {
    fn export(&self) -> Outcome<Table> {
        Ok(Table(vec![vec![Cell::Number(self.0)]]))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        match table.0.concat()[..] {
            [Cell::Number(value @ 0.0..1e20)] => Ok(Self(value)),
            ref cells => Err(Table::misshapen(cells)),
        }
    }
}

#[derive(Clone, Debug)]
struct Activity {
    constants: Ebr,
    /// As it stood when the present period began.
    value: EncounterValue,
    period_start: Time,
    /// The contacts since then.
    count: f64,
    /// The share of the tickets that is due to each peer in contact.
    shares: FxHashMap<NodeId, f64>,
}

impl Knowledge for Activity {
    type Summary = EncounterValue;

    fn summary(&self) -> &EncounterValue {
        &self.value
    }

    fn on_contact_start(&mut self, _: NodeId, now: Time) -> Outcome<Revised> {
        let Ebr { period, weight, .. } = self.constants;
        let ended = (now - self.period_start).0 / period.0;
        if ended > 0 {
            let after_first = weight * self.count + (1.0 - weight) * self.value.0;
            self.value.0 = after_first * libm::pow(1.0 - weight, (ended - 1) as f64);
            self.period_start += period * ended;
            self.count = 0.0;
        }
        self.count += 1.0;
        Ok(Revised::Nothing)
    }

    fn learns_from_peers(&self) -> bool {
        true
    }

    fn on_summary(&mut self, peer: NodeId, theirs: &EncounterValue, _: Time) -> Outcome<Revised> {
        let both = self.value.0 + theirs.0;
        self.shares.insert(peer, if both > 0.0 { theirs.0 / both } else { 0.5 });
        Ok(Revised::Everything)
    }

    fn on_contact_end(&mut self, contact: &PastContact, _: &Buffer) -> Outcome<Revised> {
        self.shares.remove(&contact.peer);
        Ok(Revised::Nothing)
    }

    fn save(&self) -> Outcome<Table> {
        Ok(Table(vec![vec![Cell::Number(self.value.0), Cell::Time(self.period_start), Cell::Number(self.count)]]))
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        let cells = table.0.concat();
        let [Cell::Number(value @ 0.0..1e20), Cell::Time(start), Cell::Number(count @ 0.0..1e20)] = cells[..] else {
            return Err(Table::misshapen(&cells));
        };
        (self.value.0, self.period_start, self.count) = (value, start, count);
        Ok(())
    }
}

impl Estimator for Ebr {
    type Knowledge = Activity;
    type Verdict = Due;
    type Rank = Arrival;

    fn knowledge(&self, _: NodeId, now: Time) -> Activity {
        let shares = FxHashMap::default();
        Activity { constants: *self, value: EncounterValue(0.0), period_start: now, count: 0.0, shares }
    }

    fn scope(&self) -> Scope {
        Scope::Copy
    }

    fn judge(&self, meeting: &Encounter<Activity>) -> impl FnMut(&StoredCopy) -> Outcome<(Due, Arrival)> {
        let share = meeting.own.knowledge.shares.get(&meeting.peer).copied().unwrap_or(0.0);
        move |copy| Ok((Due(((f64::from(copy.tag.0) * share) as usize).min(MOST_TICKETS - 1) as u8), Arrival))
    }
}

impl Rule for Ebr {
    fn act(&self, Due(due): Due, Tag(tickets): Tag, _: Listed) -> Action {
        match u32::from(due).min(tickets.saturating_sub(1)) {
            0 => Action::Skip,
            given => Action::Copy { kept: Tag(tickets - given), given: Tag(given) },
        }
    }

    fn first_tag(&self) -> Tag {
        Tag(self.tickets)
    }
}
