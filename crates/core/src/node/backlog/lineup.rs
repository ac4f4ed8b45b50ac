//! Queues side by side, and which has the copy that goes first. The copies of a lane share an answer of the
//! estimator or a source's turn, so a change of that moves them all at once.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use super::queue::{Queue, Queued};
use crate::collections::NodeMap;
use crate::node::candidates::{Decision, Standing};
use crate::{NodeId, StoredCopy};

#[derive(Clone, Debug, Default)]
pub(super) struct Lane {
    /// The first copy that came, kept for asking the estimator again.
    pub sample: StoredCopy,
    pub verdict: usize,
    /// The rank that its copies share. Otherwise each entry has its own.
    pub rank: u64,
    pub queue: Queue,
    name: NodeId,
    /// Its entry among the heads. Any other is out of date.
    listed: Option<Standing>,
    is_touched: bool,
}

impl Lane {
    /// Where its first entry stands among those of all lanes.
    #[inline]
    fn head(&self, decision: &Decision) -> Option<Standing> {
        let first = self.queue.first()?;
        Some(Standing(decision.precedence(first.priority.0, self.name), u128::from(self.rank) << 64 | first.key))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Lineup {
    /// Only the first `count` are in use; the rest keep their memory for later.
    lanes: Vec<Lane>,
    count: usize,
    lane_of: NodeMap<usize>,
    /// The lanes that have something queued. One may since have fallen behind where it stands here.
    heads: BinaryHeap<Reverse<(Standing, usize)>>,
    /// The lanes that may have moved ahead.
    touched: Vec<usize>,
}

impl Lineup {
    pub fn clear(&mut self) {
        self.count = 0;
        self.lane_of.clear();
        self.heads.clear();
        self.touched.clear();
    }

    /// Whether it is known to hold nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty() && self.touched.is_empty()
    }

    #[inline]
    pub fn lane_count(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn position(&self, name: NodeId) -> Option<usize> {
        self.lane_of.get(name).copied()
    }

    /// A lane, for changing.
    #[inline(always)]
    pub fn lane(&mut self, position: usize) -> &mut Lane {
        let lane = &mut self.lanes[position];
        if !std::mem::replace(&mut lane.is_touched, true) {
            self.touched.push(position);
        }
        lane
    }

    /// The lane of this name for a copy, and whether it is new.
    #[inline(always)]
    pub fn lane_for(&mut self, name: NodeId, copy: &StoredCopy) -> (&mut Lane, bool) {
        let position = *self.lane_of.get_or_insert_with(name, || self.count);
        let is_new = position == self.count;
        if is_new {
            self.count += 1;
            self.lanes.resize_with(self.lanes.len().max(self.count), Lane::default);
            let lane = &mut self.lanes[position];
            (lane.sample, lane.name, lane.rank, lane.listed, lane.is_touched) = (*copy, name, 0, None, false);
            lane.queue.clear();
        }
        (self.lane(position), is_new)
    }

    /// The first entry of all, and its lane, where it may be popped or put further back.
    #[inline]
    pub fn front(&mut self, decision: &Decision) -> Option<(&mut Lane, Queued)> {
        if self.heads.len() > 2 * self.count {
            self.heads.retain(|Reverse((standing, position))| self.lanes[*position].listed == Some(*standing));
        }
        for position in self.touched.drain(..) {
            let lane = &mut self.lanes[position];
            lane.is_touched = false;
            if let Some(head) = lane.head(decision).filter(|head| lane.listed.is_none_or(|listed| *head < listed)) {
                lane.listed = Some(head);
                self.heads.push(Reverse((head, position)));
            }
        }
        let position = loop {
            let mut front = self.heads.peek_mut()?;
            let Reverse((standing, position)) = *front;
            let lane = &mut self.lanes[position];
            if lane.listed != Some(standing) {
                PeekMut::pop(front);
                continue;
            }
            lane.listed = lane.head(decision);
            match lane.listed {
                Some(head) if head == standing => break position,
                Some(head) => front.0.0 = head,
                None => _ = PeekMut::pop(front),
            }
        };
        let lane = &mut self.lanes[position];
        lane.queue.first().map(|first| (lane, first))
    }
}
