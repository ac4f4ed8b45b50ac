//! PRoPHET (Lindgren, Doria and Schelén, 2003).

use crate::scheme::prelude::*;

pub(super) fn info() -> SchemeInfo {
    let about = "copies to a peer that is more likely to meet the destination, directly or through others";
    SchemeInfo::new("prophet", about, Acks::None, |parameters| {
        let encounter = parameters.number("encounter", "how far a meeting raises P towards 1", 0.75, 0.0..=1.0)?;
        let beta = parameters.number("beta", "β: the weight of what a peer knows of others", 0.25, 0.0..=1.0)?;
        let gamma = parameters.number("gamma", "γ: what is left of P after one time unit", 0.98, 0.001..=1.0)?;
        let unit = parameters.span("time_unit", "the time unit of ageing", Span::SECOND * 30)?;
        Ok(Prophet { encounter, beta, halvings_per_micro: -libm::log2(gamma) / unit.0 as f64 })
    })
}

#[derive(Clone, Copy, Debug)]
struct Prophet {
    encounter: f64,
    beta: f64,
    halvings_per_micro: f64,
}

impl Prophet {
    /// What is left of P after some time.
    #[inline]
    fn ageing(&self, span: Span) -> f64 {
        if span == Span::ZERO { 1.0 } else { libm::exp2(-self.halvings_per_micro * span.0 as f64) }
    }

    /// The start of the era that an instant is in. An era ages P by 2⁻⁶⁴, which is far from overflow.
    fn era(&self, now: Time) -> Time {
        let length = (64.0 / self.halvings_per_micro.abs()).clamp(1.0, Span::LIMIT.0 as f64) as i64;
        Time(now.0 - now.0.rem_euclid(length))
    }
}

/// P for every node, by handle.
///
/// All entries age alike, so each is kept as the value at the start of the era that would have aged to P by now.
/// Then nothing is aged between eras, and values that are equal in theory stay equal to the bit.
#[derive(Debug)]
struct Predictabilities {
    era: Time,
    values: Vec<f64>,
}

impl Predictabilities {
    #[inline]
    fn of(&self, node: NodeId) -> f64 {
        self.values.get(node.index()).copied().unwrap_or(0.0)
    }

    #[inline]
    fn entry(&mut self, node: NodeId) -> &mut f64 {
        self.values.resize(self.values.len().max(node.index() + 1), 0.0);
        &mut self.values[node.index()]
    }
}

impl Clone for Predictabilities {
    fn clone(&self) -> Self {
        Self { era: self.era, values: self.values.clone() }
    }

    /// A derived `Clone` would allocate here, at every contact.
    fn clone_from(&mut self, other: &Self) {
        self.era = other.era;
        self.values.clone_from(&other.values);
    }
}

/// The era, then a row for each node with its value.
impl Summary for Predictabilities {
    fn export(&self) -> Outcome<Table> {
        let known = (0..).map(NodeId).zip(&self.values).filter(|(_, value)| **value > 0.0);
        let rows = known.map(|(node, value)| vec![Cell::Node(node), Cell::Number(*value)]);
        Ok(Table([vec![Cell::Time(self.era)]].into_iter().chain(rows).collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let mut read = Self { era: self.era, values: Vec::new() };
        for row in &table.0 {
            match row[..] {
                [Cell::Time(era)] => read.era = era,
                [Cell::Node(node), Cell::Number(value @ 0.0..1e20)] => *read.entry(node) = value,
                _ => return Err(Table::misshapen(row)),
            }
        }
        Ok(read)
    }
}

#[derive(Clone, Debug)]
struct Encounters {
    constants: Prophet,
    node: NodeId,
    table: Predictabilities,
    /// What the table's values were to be multiplied by, to give P, when the last contact started.
    aged: (Time, f64),
}

impl Encounters {
    /// Brings the table into the present era, and gives the factor that turns its values into P.
    #[inline]
    fn age(&mut self, now: Time) -> f64 {
        if self.aged.0 != now {
            let era = self.constants.era(now);
            if era != self.table.era {
                let left = self.constants.ageing(era - std::mem::replace(&mut self.table.era, era));
                for value in &mut self.table.values {
                    // Arithmetic on numbers near underflow is slow.
                    *value = if *value * left > 1e-250 { *value * left } else { 0.0 };
                }
            }
            self.aged = (now, self.constants.ageing(now - era));
        }
        self.aged.1
    }
}

impl Knowledge for Encounters {
    type Summary = Predictabilities;

    fn summary(&self) -> &Predictabilities {
        &self.table
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        let aged = self.age(now);
        let value = self.table.entry(peer);
        *value += (1.0 / aged - *value) * self.constants.encounter;
        Ok(Revised::Everything)
    }

    fn learns_from_peers(&self) -> bool {
        true
    }

    fn on_summary(&mut self, peer: NodeId, theirs: &Predictabilities, now: Time) -> Outcome<Revised> {
        let aged = self.age(now);
        let pair = [self.node, peer].map(|node| (node, self.table.of(node)));
        let weight = pair[1].1 * aged * self.constants.beta * self.constants.ageing(self.table.era - theirs.era);
        self.table.values.resize(self.table.values.len().max(theirs.values.len()), 0.0);
        for (own, their) in self.table.values.iter_mut().zip(&theirs.values) {
            *own += (1.0 - *own * aged) * weight * their;
        }
        // Only third nodes are raised.
        pair.into_iter().for_each(|(node, value)| *self.table.entry(node) = value);
        Ok(Revised::Everything)
    }

    fn save(&self) -> Outcome<Table> {
        self.table.export()
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        self.table = self.table.import(table)?;
        Ok(())
    }
}

impl Estimator for Prophet {
    type Knowledge = Encounters;
    /// Whether P is higher at the peer.
    type Verdict = bool;
    /// The peer's P, highest first.
    type Rank = f64;

    fn knowledge(&self, node: NodeId, now: Time) -> Encounters {
        let table = Predictabilities { era: self.era(now), values: Vec::new() };
        Encounters { constants: *self, node, table, aged: (Time::NEVER, 1.0) }
    }

    fn scope(&self) -> Scope {
        Scope::Destination
    }

    fn judge(&self, meeting: &Encounter<Encounters>) -> impl FnMut(&StoredCopy) -> Outcome<(bool, f64)> {
        let own = &meeting.own.knowledge.table;
        let peer = meeting.summary.unwrap_or(own);
        let era = own.era.max(peer.era);
        let (own_left, peer_left) = (self.ageing(era - own.era), self.ageing(era - peer.era));
        move |copy| {
            let at_peer = peer.of(copy.destination) * peer_left;
            Ok((at_peer > own.of(copy.destination) * own_left, -at_peer))
        }
    }
}

impl Rule for Prophet {
    fn act(&self, peer_is_likelier: bool, _: Tag, _: Listed) -> Action {
        if peer_is_likelier { Action::COPY } else { Action::Skip }
    }
}
