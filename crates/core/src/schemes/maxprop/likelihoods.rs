//! Who is likely to meet whom next, as far as a node has heard.

use std::mem::replace;

use wide::i32x8;

use super::rows::{RowId, RowPool, Step};
use crate::collections::{members, prefetch};
use crate::scheme::prelude::*;
use crate::schemes::node_table::NodeTable;

/// The newest row that has been heard from each node.
#[derive(Debug)]
pub(super) struct Likelihoods {
    pub pool: RowPool,
    /// Every peer in a row has a place too.
    pub heard: NodeTable<RowId>,
}

impl Default for Likelihoods {
    fn default() -> Self {
        Self { pool: RowPool::of_thread(), heard: NodeTable::default() }
    }
}

impl Clone for Likelihoods {
    fn clone(&self) -> Self {
        let mut rows = self.pool.lock();
        self.heard.values.iter().for_each(|id| _ = rows.hold(*id));
        Self { pool: self.pool.clone(), heard: self.heard.clone() }
    }
}

impl Drop for Likelihoods {
    fn drop(&mut self) {
        let mut rows = self.pool.lock();
        self.heard.values.iter().for_each(|id| rows.release(*id));
    }
}

impl Likelihoods {
    /// The paper's incremental averaging: add to the peer's likelihood, then make all sum to one again.
    pub fn count_meeting(&mut self, node: NodeId, peer: NodeId, weight: f64, most_peers: usize) {
        self.heard.entry(peer);
        let (id, mut rows) = (*self.heard.entry(node), self.pool.lock());
        let old = &rows[id].steps;
        prefetch(old);
        self.heard.prefetch();
        let total = weight + old.iter().map(|step| step.likelihood).sum::<f64>();
        let before = old.iter().find(|step| { step.peer } == peer).map(|step| step.likelihood);
        let count = most_peers.min(old.len() + usize::from(before.is_none()));
        let mut steps = rows.room_for_steps(count);
        let others = rows[id].steps.iter().filter(|step| { step.peer } != peer).take(most_peers - 1);
        steps.extend(others.map(|step| Step { likelihood: step.likelihood / total, ..*step }));
        let likelihood = (before.unwrap_or(0.0) + weight) / total;
        steps.insert(steps.partition_point(|step| step.likelihood > likelihood), Step { peer, likelihood });
        let meetings = rows.meetings(id) + 1;
        *self.heard.entry(node) = rows.add(node, meetings, steps);
        rows.release(id);
    }

    pub fn take_newer(&mut self, theirs: &Self, node: NodeId) -> Outcome<()> {
        if !self.pool.is(&theirs.pool) {
            return self.take_newer(&self.import(&theirs.export()?)?, node);
        }
        let rows = &mut *self.pool.lock();
        let own = rows.hold(*self.heard.entry(node));
        self.heard.learn_by_runs(&theirs.heard, |own, theirs| {
            for (own, theirs) in own.chunks_mut(64).zip(theirs.chunks(64)) {
                // Which is newer cannot be guessed, so it is found with no branch.
                let is_newer = |at: u32| rows.meetings(theirs[at as usize]) > rows.meetings(own[at as usize]);
                let newer = members(0, differing(own, theirs)).fold(0, |bits, at| bits | u64::from(is_newer(at)) << at);
                for at in members(0, newer) {
                    let old = replace(&mut own[at as usize], rows.hold(theirs[at as usize]));
                    rows.release(old);
                }
            }
        });
        rows.release(replace(self.heard.entry(node), own));
        Ok(())
    }
}

/// Which of at most 64 rows are not the very same. Most are.
#[inline]
fn differing(own: &[RowId], theirs: &[RowId]) -> u64 {
    let ((own, own_rest), (theirs, their_rest)) = (own.as_chunks(), theirs.as_chunks());
    let rest = own_rest.iter().zip(their_rest).rev().fold(0, |bits, (own, their)| bits << 1 | u64::from(own != their));
    let lanes = |ids: &[RowId; 8]| i32x8::from_array(ids.map(|id| id.0 as i32));
    let alike = own.iter().zip(theirs).map(|(own, theirs)| lanes(own).simd_eq(lanes(theirs)).to_bitmask() as u8);
    alike.rev().fold(rest, |bits, alike| bits << 8 | u64::from(!alike))
}

/// A row is a node and its count of meetings, then each of its peers with a likelihood.
impl Summary for Likelihoods {
    fn export(&self) -> Outcome<Table> {
        let rows = self.pool.lock();
        let heard = self.heard.iter().filter(|(_, id)| **id != RowId::default()).map(|(node, id)| {
            let steps = rows[*id].steps.iter().map(|step| (step.peer, step.likelihood));
            let pairs = [(node, rows.meetings(*id) as f64)].into_iter().chain(steps);
            pairs.flat_map(|(node, number)| [Cell::Node(node), Cell::Number(number)]).collect()
        });
        Ok(Table(heard.collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let named = |cell: &Cell| if let Cell::Node(node) = cell { Some(*node) } else { None };
        let heard = NodeTable::of_nodes(table.0.iter().flatten().filter_map(named).collect());
        let mut read = Self { pool: self.pool.clone(), heard };
        for row in &table.0 {
            let [Cell::Node(node), Cell::Number(meetings @ 1.0..=1e15), ref rest @ ..] = row[..] else {
                return Err(Table::misshapen(row));
            };
            let step = |pair: &[Cell]| match *pair {
                [Cell::Node(peer), Cell::Number(likelihood @ 0.0..=1.0)] => Ok(Step { peer, likelihood }),
                _ => Err(Table::misshapen(row)),
            };
            let mut steps = rest.chunks(2).map(step).collect::<Outcome<Vec<_>>>()?;
            steps.sort_by(|x, y| { y.likelihood }.total_cmp(&{ x.likelihood }));
            let mut rows = self.pool.lock();
            let earlier = replace(read.heard.entry(node), rows.add(node, meetings as u64, steps));
            rows.release(earlier);
        }
        Ok(read)
    }
}
