//! MaxProp (Burgess, Gallagher, Jensen and Levine, 2006).
//!
//! A buffer is in two parts. Copies that have made few hops come first, fewest first, so that new messages get a
//! head start. The rest follow by the cost of the best known path to their destination. Sending starts at the
//! front and dropping at the back.
//!
//! The paper keeps a list of visited nodes with each copy. Here each node remembers what it has held, which stops
//! the same loops and needs no growing header.

mod head_start;
mod imitations;
mod likelihoods;
mod paths;
mod rows;

use self::head_start::HeadStart;
use self::imitations::Imitations;
use self::likelihoods::Likelihoods;
use self::paths::{PathCosts, Paths};
use crate::scheme::prelude::*;

/// Among so few copies, much of a search is spared by not finding how far the furthest destination is. It comes last
/// anyway. The order of drops then depends on which copies there are.
const FEW_COPIES: usize = 12;

pub(super) fn info() -> SchemeInfo {
    let about = "copies to any peer that has never held the message; sends and drops by hop count, then path cost";
    SchemeInfo::new("maxprop", about, Acks::Gossip, |parameters| {
        Ok(MaxProp {
            weight: parameters.number(
                "weight",
                "what a meeting adds before likelihoods are normalised",
                1.0,
                1e-3..=1e3,
            )?,
            peers: parameters.number("peers", "the most peers in a node's table", 50, 1..=1_000_000)?,
            samples: parameters.number(
                "samples",
                "over how many contacts the bytes carried are averaged",
                10,
                1..=10_000,
            )?,
            imitations: Imitations::read(parameters)?,
        })
    })
}

#[derive(Clone, Copy, Debug)]
struct MaxProp {
    weight: f64,
    peers: usize,
    samples: usize,
    imitations: Imitations,
}

#[derive(Clone, Debug)]
struct MaxPropTables {
    constants: MaxProp,
    node: NodeId,
    likelihoods: Likelihoods,
    costs: PathCosts,
    head_start: HeadStart,
    /// How many contacts are under way.
    contacts: u32,
}

impl MaxPropTables {
    #[inline]
    fn paths(&self) -> Paths<'_> {
        Paths { from: self.node, likelihoods: &self.likelihoods, costs: &self.costs }
    }

    #[inline]
    fn has_head_start(&self, copy: &StoredCopy) -> bool {
        copy.hops < self.head_start.threshold()
    }

    /// A copy's place in the buffer: the lowest is sent first and dropped last.
    #[inline]
    fn place(&self, copy: &StoredCopy) -> f64 {
        if self.has_head_start(copy) {
            // Below every cost, fewest hops first.
            return f64::from(copy.hops) + self.constants.imitations.lot(copy) - f64::from(u32::MAX);
        }
        self.paths().to(copy.destination)
    }
}

impl Knowledge for MaxPropTables {
    type Summary = Likelihoods;

    fn summary(&self) -> &Likelihoods {
        &self.likelihoods
    }

    fn on_contact_start(&mut self, peer: NodeId, _: Time) -> Outcome<Revised> {
        self.contacts += 1;
        self.likelihoods.count_meeting(self.node, peer, self.constants.weight, self.constants.peers);
        self.costs = PathCosts::default();
        Ok(Revised::Everything)
    }

    fn learns_from_peers(&self) -> bool {
        true
    }

    fn is_echo_harmless(&self) -> bool {
        true
    }

    fn on_summary(&mut self, _: NodeId, theirs: &Likelihoods, _: Time) -> Outcome<Revised> {
        self.likelihoods.take_newer(theirs, self.node)?;
        self.costs = PathCosts::default();
        Ok(Revised::Everything)
    }

    fn on_contact_end(&mut self, contact: &PastContact, buffer: &Buffer) -> Outcome<Revised> {
        self.contacts = self.contacts.saturating_sub(1);
        if self.contacts == 0 {
            // A search is as large as the tables, and the next contact ends its use.
            self.costs = PathCosts::default();
        }
        Ok(self.head_start.count_contact(contact.carried, buffer.capacity(), &self.constants))
    }

    fn watches_buffer(&self) -> bool {
        true
    }

    fn on_buffer_change(&mut self, copy: &StoredCopy, stored: bool, buffer: &Buffer) -> Revised {
        let revised = self.head_start.count_copy(copy, stored);
        if buffer.len() <= FEW_COPIES + 1 { Revised::Everything } else { revised }
    }

    /// The head start's row, then the summary.
    fn save(&self) -> Outcome<Table> {
        let mut table = self.likelihoods.export()?;
        table.0.insert(0, self.head_start.save());
        Ok(table)
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        if let Some((first, rest)) = table.0.split_first() {
            self.head_start.restore(first)?;
            self.likelihoods = self.likelihoods.import(&Table(rest.to_vec()))?;
        }
        Ok(())
    }
}

impl Estimator for MaxProp {
    type Knowledge = MaxPropTables;
    type Verdict = ();
    type Rank = f64;
    const HAS_DEAR_RANKS: bool = true;

    fn knowledge(&self, node: NodeId, _: Time) -> MaxPropTables {
        let (likelihoods, costs, head_start) = Default::default();
        MaxPropTables { constants: *self, node, likelihoods, costs, head_start, contacts: 0 }
    }

    fn scope(&self) -> Scope {
        Scope::Copy
    }

    fn judge(&self, meeting: &Encounter<MaxPropTables>) -> impl FnMut(&StoredCopy) -> Outcome<((), f64)> {
        |copy| Ok(((), meeting.own.knowledge.place(copy)))
    }

    fn narrow<'c>(
        &self,
        meeting: &Encounter<MaxPropTables>,
        copies: impl Iterator<Item = &'c StoredCopy> + Clone,
    ) -> impl Fn(&StoredCopy) -> bool {
        let (tables, paths) = (meeting.own.knowledge, meeting.own.knowledge.paths());
        let by_cost = !copies.clone().any(|copy| tables.has_head_start(copy));
        let nearest = by_cost.then(|| paths.to_nearest(copies.map(|copy| copy.destination)));
        move |copy| nearest.map_or_else(|| tables.has_head_start(copy), |cost| !paths.is_beyond(copy.destination, cost))
    }

    fn drop_order(&self, own: &Holder<MaxPropTables>) -> Option<impl FnMut(&StoredCopy) -> Outcome<f64>> {
        let (tables, paths, mut second_furthest) = (own.knowledge, own.knowledge.paths(), None);
        let search = move || {
            let by_cost = own.buffer.iter().filter(|copy| !tables.has_head_start(copy));
            paths.to_second_furthest(&by_cost.map(|copy| copy.destination).collect::<Vec<_>>())
        };
        Some(move |copy: &StoredCopy| {
            let is_last = own.buffer.len() <= FEW_COPIES
                && !tables.has_head_start(copy)
                && paths.is_beyond(copy.destination, *second_furthest.get_or_insert_with(search));
            Ok(if is_last { f64::NEG_INFINITY } else { -tables.place(copy) })
        })
    }

    fn keeps_drop_order(&self) -> bool {
        true
    }
}

impl Rule for MaxProp {
    fn act(&self, (): (), _: Tag, listed: Listed) -> Action {
        if listed.peer_remembers { Action::Skip } else { Action::COPY }
    }

    fn memory(&self) -> Memory {
        self.imitations.memory
    }
}
