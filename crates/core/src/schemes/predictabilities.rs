//! The table of delivery predictabilities, P, that both versions of PRoPHET keep.

use super::node_table::NodeTable;
use crate::scheme::prelude::*;
use crate::scheme::{Parameters, SettingError};

/// How fast P fades.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ageing {
    halvings_per_micro: f64,
    /// An era ages P by 2⁻⁶⁴, which is far from overflow.
    era: Span,
}

impl Ageing {
    /// Reads γ, whose default is given, and the time unit.
    pub fn read(parameters: &mut Parameters, gamma: f64) -> Result<Self, SettingError> {
        let gamma = parameters.number("gamma", "γ: what is left of P after one time unit", gamma, 0.001..=1.0)?;
        let unit = parameters.span("time_unit", "the time unit of ageing", Span::SECOND * 30)?;
        let halvings_per_micro = -libm::log2(gamma) / unit.0 as f64;
        let era = Span((64.0 / halvings_per_micro.abs()).clamp(1.0, Span::LIMIT.0 as f64) as i64);
        Ok(Self { halvings_per_micro, era })
    }

    /// What is left of P after some time.
    #[inline]
    pub fn over(&self, span: Span) -> f64 {
        if span == Span::ZERO { 1.0 } else { libm::exp2(-self.halvings_per_micro * span.0 as f64) }
    }

    /// The start of the era that an instant is in.
    fn era(&self, now: Time) -> Time {
        Time(now.0 - now.0.rem_euclid(self.era.0))
    }
}

/// P for every node that has been heard of.
///
/// All entries age alike, so each is kept as the value at the start of the era that would have aged to P by now.
/// Then nothing is aged between eras, and ageing never breaks a tie.
#[derive(Debug)]
pub(super) struct Predictabilities {
    pub era: Time,
    pub nodes: NodeTable<f64>,
    /// Whether it was read from bytes, and so may hold anything.
    is_imported: bool,
}

impl Clone for Predictabilities {
    fn clone(&self) -> Self {
        Self { nodes: self.nodes.clone(), ..*self }
    }

    /// A derived `Clone` would allocate here, at every contact.
    fn clone_from(&mut self, other: &Self) {
        (self.era, self.is_imported) = (other.era, other.is_imported);
        self.nodes.clone_from(&other.nodes);
    }
}

/// The era, then a row for each node with its value.
impl Summary for Predictabilities {
    fn export(&self) -> Outcome<Table> {
        let known = self.nodes.iter().filter(|(_, value)| **value > 0.0);
        let rows = known.map(|(node, value)| vec![Cell::Node(node), Cell::Number(*value)]);
        Ok(Table([vec![Cell::Time(self.era)]].into_iter().chain(rows).collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let (mut era, mut entries) = (self.era, Vec::new());
        for row in &table.0 {
            match row[..] {
                [Cell::Time(time)] => era = time,
                [Cell::Node(node), Cell::Number(value @ 0.0..1e20)] => entries.push((node, value)),
                _ => return Err(Table::misshapen(row)),
            }
        }
        Ok(Self { era, nodes: entries.into(), is_imported: true })
    }
}

/// A node's own table, which it ages as it goes.
#[derive(Clone, Debug)]
pub(super) struct OwnTable {
    pub ageing: Ageing,
    pub table: Predictabilities,
    /// What the table's values were to be multiplied by, to give P, when the last contact started.
    aged: (Time, f64),
}

impl OwnTable {
    pub fn new(ageing: Ageing, now: Time) -> Self {
        let table = Predictabilities { era: ageing.era(now), nodes: NodeTable::default(), is_imported: false };
        Self { ageing, table, aged: (Time::NEVER, 1.0) }
    }

    /// Whether no P in a peer's table is above 1. Learning from one that is would spoil this table for good.
    #[inline]
    pub fn believes(&self, peer: &Predictabilities, now: Time) -> bool {
        !peer.is_imported || {
            let aged = self.ageing.over(now - peer.era);
            peer.nodes.values.iter().all(|value| value * aged <= 1.0 + 1e-9)
        }
    }

    /// Brings the table into the present era, and gives the factor that turns its values into P.
    #[inline]
    pub fn age(&mut self, now: Time) -> f64 {
        if self.aged.0 != now {
            let era = self.ageing.era(now);
            if era != self.table.era {
                let left = self.ageing.over(era - std::mem::replace(&mut self.table.era, era));
                for value in &mut self.table.nodes.values {
                    // Arithmetic on numbers near underflow is slow.
                    *value = if *value * left > 1e-250 { *value * left } else { 0.0 };
                }
            }
            self.aged = (now, self.ageing.over(now - era));
        }
        self.aged.1
    }

    /// Raises a node's P by a share of the way to 1.
    #[inline]
    pub fn raise(&mut self, node: NodeId, share: f64, now: Time) {
        self.table.nodes.prefetch();
        let aged = self.age(now);
        let value = self.table.nodes.entry(node);
        *value += (1.0 / aged - *value) * share;
    }

    /// The function that gives a destination's values here and at a peer, on one scale.
    #[inline]
    pub fn beside(&self, peer: &Predictabilities) -> impl Fn(NodeId) -> (f64, f64) {
        // Nearly always the values lie side by side as they are.
        let (here, there) = (self.table.nodes.plain_values(), peer.nodes.plain_values());
        let alike = if self.table.era == peer.era { here.len().min(there.len()) } else { 0 };
        let (here, there) = (&here[..alike], &there[..alike]);
        #[inline(always)]
        move |node| if node.index() < alike { (here[node.index()], there[node.index()]) } else { self.find(node, peer) }
    }

    /// A node's values here and at a peer, in the later of their eras.
    #[inline(never)]
    fn find(&self, node: NodeId, peer: &Predictabilities) -> (f64, f64) {
        let era = self.table.era.max(peer.era);
        let value = |table: &Predictabilities| table.nodes.of(node) * self.ageing.over(era - table.era);
        (value(&self.table), value(peer))
    }
}
