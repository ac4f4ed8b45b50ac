//! The rows that nodes pass on. A row never changes once made, so all that have heard it share it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Index;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::NodeId;
use crate::collections::{prefetch, prefetch_one};

/// How many of a row's steps lie ready. Likelihoods fall so fast that a search seldom needs the rest.
pub(super) const LIKELIEST: usize = 4;

/// A peer, and the likelihood that it is the next to be met.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
pub(super) struct Step {
    pub peer: NodeId,
    pub likelihood: f64,
}

/// One node's own table.
#[derive(Debug)]
#[repr(align(64))]
pub(super) struct Row {
    /// The first steps, filled up with ones that cannot be taken.
    pub likeliest: [Step; LIKELIEST],
    /// Likeliest first.
    pub steps: Box<[Step]>,
}

impl Row {
    fn new(owner: NodeId, steps: Vec<Step>) -> Self {
        let step = |at: usize| steps.get(at).copied().unwrap_or(Step { peer: owner, likelihood: f64::NEG_INFINITY });
        Self { likeliest: std::array::from_fn(step), steps: steps.into() }
    }

    /// The steps after the likeliest.
    #[inline]
    pub fn unlikely(&self) -> &[Step] {
        self.steps.get(LIKELIEST..).unwrap_or_default()
    }
}

/// A row's handle. The default is that of an empty row, of no meetings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RowId(pub u32);

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
struct Counts {
    /// How many meetings its owner had had: of two rows, the one with more is newer, whatever the clocks say.
    meetings: u64,
    holders: u32,
}

/// The rows that some table holds.
#[derive(Debug)]
pub(super) struct Rows {
    rows: Vec<Row>,
    /// Apart from the rows, as hearing a peer needs only these.
    counts: Vec<Counts>,
    vacant: VecDeque<RowId>,
}

impl Rows {
    /// Room for the next row's steps. It is that of a row that has gone, and the next such is fetched meanwhile.
    pub fn room_for_steps(&mut self, count: usize) -> Vec<Step> {
        self.vacant.get(2).into_iter().for_each(|later| prefetch_one(&self[*later]));
        self.vacant.get(1).into_iter().for_each(|next| prefetch(&self[*next].steps));
        let old = self.vacant.front().map(|id| std::mem::take(&mut self.rows[id.0 as usize].steps));
        let mut steps = old.filter(|old| old.len() == count).map_or_else(|| Vec::with_capacity(count), Vec::from);
        steps.clear();
        steps
    }

    /// Adds a row with one holder.
    pub fn add(&mut self, owner: NodeId, meetings: u64, steps: Vec<Step>) -> RowId {
        let (row, counts) = (Row::new(owner, steps), Counts { meetings, holders: 1 });
        let Some(id) = self.vacant.pop_front() else {
            self.rows.push(row);
            self.counts.push(counts);
            return RowId(self.rows.len() as u32 - 1);
        };
        (self.rows[id.0 as usize], self.counts[id.0 as usize]) = (row, counts);
        id
    }

    #[inline]
    pub fn meetings(&self, id: RowId) -> u64 {
        self.counts[id.0 as usize].meetings
    }

    #[inline]
    pub fn hold(&mut self, id: RowId) -> RowId {
        self.counts[id.0 as usize].holders += u32::from(id != RowId::default());
        id
    }

    #[inline]
    pub fn release(&mut self, id: RowId) {
        let counts = &mut self.counts[id.0 as usize];
        counts.holders -= u32::from(id != RowId::default());
        if counts.holders == 0 {
            self.vacant.push_back(id);
        }
    }
}

impl Index<RowId> for Rows {
    type Output = Row;

    #[inline]
    fn index(&self, id: RowId) -> &Row {
        &self.rows[id.0 as usize]
    }
}

/// Where tables keep their rows. It only stands in for an `Arc` to each: a contact changes hundreds of holders, and
/// here that takes one lock and no atomic counts. A node can reach no row but those that it has heard.
#[derive(Clone, Debug)]
pub(super) struct RowPool(Arc<Mutex<Rows>>);

impl RowPool {
    /// The pool of the nodes that start on this thread, as those of a run do. It goes when the last of them does.
    pub fn of_thread() -> Self {
        thread_local!(static POOL: RefCell<Weak<Mutex<Rows>>> = const { RefCell::new(Weak::new()) });
        Self(POOL.with_borrow_mut(|shared| {
            shared.upgrade().unwrap_or_else(|| {
                let mut rows = Rows { rows: Vec::new(), counts: Vec::new(), vacant: VecDeque::new() };
                rows.add(NodeId(0), 0, Vec::new());
                let pool = Arc::new(Mutex::new(rows));
                *shared = Arc::downgrade(&pool);
                pool
            })
        }))
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::super::likelihoods::Likelihoods;
    use super::*;
    use crate::scheme::Summary;

    #[test]
    fn a_row_lasts_as_long_as_some_table_holds_it_on_whatever_thread_they_began() {
        let elsewhere = std::thread::spawn(Likelihoods::default).join().unwrap();
        let mut all = [Likelihoods::default(), Likelihoods::default(), elsewhere];
        let mut kept = Vec::new();
        for (round, (own, peer)) in [(0, 1), (1, 2), (2, 0)].into_iter().cycle().take(300).enumerate() {
            let theirs = all[peer].clone();
            all[own].count_meeting(NodeId(own as u32), NodeId(peer as u32), 1.0, 50);
            all[own].take_newer(&theirs, NodeId(own as u32)).unwrap();
            kept.extend((round == 10).then(|| (theirs.export().unwrap(), theirs)));
        }
        assert!(kept.iter().all(|(table, old)| old.export().unwrap() == *table));
        assert!(all.iter().all(|one| one.export().unwrap().0.len() == 3 && one.pool.lock().rows.len() < 16));
    }
}
