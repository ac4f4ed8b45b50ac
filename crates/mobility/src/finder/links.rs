//! Joins stretches in range, across slabs, into links that go up and down.
//!
//! A slab's events fall before its end. What happens at that very instant is left to the next slab, which alone can
//! tell whether a stretch goes on.

use std::ops::Range;

use muletrain_core::{LinkChange, LinkEvent, NodeId, RadioId, Rate, Time};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RadioPair {
    pub a: NodeId,
    pub b: NodeId,
    pub radio: RadioId,
}

/// A pair that is in range.
#[derive(Clone, Copy)]
struct InRange {
    link: RadioPair,
    /// When its set-up is over.
    up_at: Time,
    /// The rate at its distance, if that matters.
    rate: Option<Rate>,
}

impl InRange {
    #[inline]
    fn tell(&self, time: Time, change: LinkChange, events: &mut Vec<LinkEvent>) {
        let RadioPair { a, b, radio } = self.link;
        let rate = self.rate.filter(|_| matches!(change, LinkChange::Up | LinkChange::Step));
        events.push(LinkEvent { time, a, b, radio, change, rate });
    }

    /// It lasts to the end of the slab.
    #[inline]
    fn carry(&self, slab: &Range<Time>, events: &mut Vec<LinkEvent>) {
        if slab.contains(&self.up_at) {
            self.tell(self.up_at, LinkChange::Up, events);
        }
    }

    /// It ends at `end`, in the slab that began at `slab_start`.
    #[inline]
    fn close(&self, slab_start: Time, end: Time, events: &mut Vec<LinkEvent>) {
        if self.up_at < end {
            self.carry(&(slab_start..end), events);
            self.tell(end, LinkChange::Down, events);
        } else if self.up_at == end {
            self.tell(end, LinkChange::Touch, events);
        }
    }
}

#[derive(Default)]
pub(super) struct PairsInRange {
    /// The links that were open as this slab began, and have not yet been seen to go on.
    inherited: FxHashMap<RadioPair, InRange>,
    /// Those that are open at its end.
    carried: Vec<InRange>,
    /// Links between two parked nodes, under the node that wakes first.
    dormant: FxHashMap<NodeId, Vec<InRange>>,
}

impl PairsInRange {
    /// Takes in that a pair is in range from the first to the last instant of `stretch`, within `slab`. It is up
    /// at `up_at` unless it was in range already. `rates` has its rate from each instant on, if that matters.
    #[inline]
    pub fn in_range(
        &mut self,
        link: RadioPair,
        up_at: Time,
        (stretch, rates): (Range<Time>, &[(Time, Rate)]),
        slab: &Range<Time>,
        events: &mut Vec<LinkEvent>,
    ) {
        let inherited = if stretch.start == slab.start { self.inherited.remove(&link) } else { None };
        let mut open = inherited.unwrap_or(InRange { link, up_at, rate: None });
        let (joining, joined) = rates.split_at(rates.partition_point(|(time, _)| *time <= open.up_at));
        open.rate = joining.last().map_or(open.rate, |(_, rate)| Some(*rate));
        let mut stepped = open;
        for &(time, rate) in joined.iter().filter(|(time, _)| *time < stretch.end) {
            if stepped.rate.replace(rate) != Some(rate) {
                stepped.tell(time, LinkChange::Step, events);
            }
        }
        if stretch.end < slab.end {
            open.close(slab.start, stretch.end, events);
        } else {
            open.carry(slab, events);
            self.carried.push(stepped);
        }
    }

    /// Settles the links that were not seen in a slab: they ended as it began, unless both ends are parked. Returns how
    /// many are left to be seen in the next.
    pub fn end_slab(
        &mut self,
        slab: &Range<Time>,
        parked_until: impl Fn(NodeId) -> Option<Time>,
        events: &mut Vec<LinkEvent>,
    ) -> usize {
        for (link, open) in self.inherited.drain() {
            let Some((a_wakes, b_wakes)) = parked_until(link.a).zip(parked_until(link.b)) else {
                open.close(slab.start, slab.start, events);
                continue;
            };
            open.carry(slab, events);
            if open.up_at < slab.end {
                self.dormant.entry(if a_wakes <= b_wakes { link.a } else { link.b }).or_default().push(open);
            } else {
                self.carried.push(open);
            }
        }
        self.inherited.extend(self.carried.drain(..).map(|open| (open.link, open)));
        self.inherited.len()
    }

    /// A parked node has woken, so its links may end.
    pub fn watch_again(&mut self, node: NodeId) {
        self.inherited.extend(self.dormant.remove(&node).into_iter().flatten().map(|open| (open.link, open)));
    }

    /// Ends every link with the run. Every parked node has woken by then.
    pub fn end_all(&mut self, end: Time, events: &mut Vec<LinkEvent>) {
        self.inherited.drain().for_each(|(_, open)| open.close(end, end, events));
    }
}
