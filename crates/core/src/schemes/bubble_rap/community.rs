//! Finding a node's community from its own contacts (Hui, Yoneki, Chan and Crowcroft, 2007).

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::collections::BitSet;
use crate::scheme::prelude::*;

/// When a peer that is not familiar joins the community, and who comes with it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Detection {
    /// It joins if more than `admit` of its familiars are members. All of its community follows if the two then
    /// have more than `merge` of their union in common.
    Simple { admit: f64, merge: f64 },
    /// It joins if k − 1 of its familiars are members, and so does any of its community of whom that is true.
    KClique { k: usize },
}

/// A node's community, which only grows.
#[derive(Clone, Debug, Default)]
pub(super) struct Circle {
    /// The node itself among them.
    members: BitSet,
    /// Those with whom it has spent long enough. All are members.
    familiars: Arc<BitSet>,
    /// The familiars of other members, as last heard. Only k-clique detection keeps them.
    familiars_of: BTreeMap<NodeId, Arc<BitSet>>,
}

fn count_common(a: &BitSet, b: &BitSet) -> usize {
    (0..a.words()).map(|word| (a.word(word) & b.word(word)).count_ones() as usize).sum()
}

fn count(set: &BitSet) -> usize {
    count_common(set, set)
}

impl Circle {
    pub fn of(node: NodeId) -> Self {
        let mut circle = Self::default();
        circle.members.insert(node.0);
        circle
    }

    #[inline]
    pub fn has(&self, node: NodeId) -> bool {
        self.members.contains(node.0)
    }

    pub fn is_familiar(&self, node: NodeId) -> bool {
        self.familiars.contains(node.0)
    }

    pub fn befriend(&mut self, node: NodeId) {
        Arc::make_mut(&mut self.familiars).insert(node.0);
        self.members.insert(node.0);
    }

    /// Learns from a peer's circle. Most meetings change nothing, and then nothing is copied.
    pub fn meet(self: &mut Arc<Self>, peer: NodeId, theirs: &Self, detection: Detection) {
        let is_new = !self.has(peer);
        let known = count_common(&theirs.familiars, &self.members);
        match detection {
            Detection::Simple { admit, merge } if is_new && known as f64 > admit * count(&theirs.familiars) as f64 => {
                let members = &mut Arc::make_mut(self).members;
                members.insert(peer.0);
                let common = count_common(members, &theirs.members);
                if common as f64 > merge * (count(members) + count(&theirs.members) - common) as f64 {
                    theirs.members.iter().for_each(|member| _ = members.insert(member));
                }
            }
            Detection::KClique { k } if is_new && known + 1 >= k => {
                let own = Arc::make_mut(self);
                own.admit(peer, &theirs.familiars);
                for (member, familiars) in &theirs.familiars_of {
                    if !own.has(*member) && count_common(familiars, &own.members) + 1 >= k {
                        own.admit(*member, familiars);
                    }
                }
            }
            Detection::KClique { .. } if !is_new && self.heard_of(peer) < count(&theirs.familiars) => {
                Arc::make_mut(self).admit(peer, &theirs.familiars);
            }
            _ => {}
        }
    }

    /// How many familiars a member was last heard to have.
    fn heard_of(&self, member: NodeId) -> usize {
        self.familiars_of.get(&member).map_or(0, |familiars| count(familiars))
    }

    fn admit(&mut self, node: NodeId, familiars: &Arc<BitSet>) {
        self.members.insert(node.0);
        if count(familiars) > 0 {
            self.familiars_of.insert(node, familiars.clone());
        }
    }

    /// Rows of nodes alone: the members, the familiars, then each member before its own familiars.
    pub fn rows(&self) -> impl Iterator<Item = Vec<Cell>> {
        let row = |first: Option<NodeId>, set: &BitSet| {
            first.into_iter().chain(set.iter().map(NodeId)).map(Cell::Node).collect()
        };
        let others = self.familiars_of.iter().map(move |(member, familiars)| row(Some(*member), familiars));
        [row(None, &self.members), row(None, &self.familiars)].into_iter().chain(others)
    }

    pub fn from_rows(rows: &[Vec<Cell>]) -> Outcome<Self> {
        let set = |cells: &[Cell]| {
            cells.iter().try_fold(BitSet::new(), |mut set, cell| {
                let Cell::Node(node) = cell else { return Err(Table::misshapen(cells)) };
                set.insert(node.0);
                Ok(set)
            })
        };
        let [members, familiars, others @ ..] = rows else { return Err(Table::misshapen(&[])) };
        let mut read = Self { members: set(members)?, familiars: set(familiars)?.into(), ..Self::default() };
        for row in others {
            let [Cell::Node(member), familiars @ ..] = &row[..] else { return Err(Table::misshapen(row)) };
            read.familiars_of.insert(*member, set(familiars)?.into());
        }
        Ok(read)
    }
}
