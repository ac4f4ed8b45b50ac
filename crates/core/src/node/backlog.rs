//! The search for the best candidate in a large buffer.
//!
//! Going through thousands of copies for every transfer would cost far more than the transfer. So a link queues
//! the copies that its peer lacks, and news keeps the queues up to date. They may hold too much, never too little:
//! each entry is put to the same tests as in the plain search when it reaches the front.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Offer;
use super::buffer::Slot;
use super::candidates::{Decision, Fit};
use super::router::position_of;
use crate::collections::NodeMap;
use crate::scheme::{Outcome, Rank, Rule, Scope, Verdict};
use crate::{MessageId, NodeId, StoredCopy};

/// A queued copy. The derived order is the order of sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Queued {
    /// Zero, unless the scheme ranks each copy by itself.
    rank: u64,
    place: u64,
    slot: Slot,
}

#[derive(Clone, Debug, Default)]
struct Queue(BinaryHeap<Reverse<Queued>>);

impl Queue {
    #[inline]
    fn push(&mut self, decision: &Decision, slot: Slot, rank: u64) {
        self.0.push(Reverse(Queued { rank, place: decision.place(decision.copy(slot)), slot }));
    }

    #[inline]
    fn first(&self) -> Option<Queued> {
        self.0.peek().map(|first| first.0)
    }
}

impl Queued {
    /// The copy, unless it has left the buffer.
    #[inline]
    fn copy<'a>(&self, decision: &Decision<'a>) -> Option<&'a StoredCopy> {
        let copy = decision.copy(self.slot);
        (decision.view.holdings.buffer.is_occupied(self.slot) && decision.place(copy) == self.place).then_some(copy)
    }
}

/// The copies that share one answer of the estimator, so that a new answer moves them all at once.
#[derive(Clone, Debug, Default)]
struct Lane {
    /// A copy that the answer was given for, kept for asking again.
    sample: StoredCopy,
    verdict: usize,
    rank: u64,
    /// The rule relays nothing under this verdict, so nothing is queued.
    is_shut: bool,
    is_listed_as_open: bool,
    queue: Queue,
}

/// A link's queues.
#[derive(Clone, Debug, Default)]
pub(super) struct Backlog {
    deliveries: Queue,
    deliveries_are_valid: bool,
    /// Messages that have yet to be queued, or were held up.
    new_deliveries: Vec<MessageId>,

    /// Only the first `lane_count` are in use; the rest keep their memory for later.
    lanes: Vec<Lane>,
    lane_count: usize,
    lane_of: NodeMap<usize>,
    /// The lanes that may have something queued.
    open_lanes: Vec<usize>,
    relays_are_valid: bool,
    new_relays: Vec<MessageId>,
    /// Whether lanes go by destination, or one takes all.
    by_destination: bool,
    doubtful_lanes: Vec<usize>,
    all_doubtful: bool,
}

/// A list of things to look at that outgrows this is given up for a fresh start, so that a link on which some step
/// is never taken cannot grow without bound.
const LONGEST_WAITING_LIST: usize = 4096;

impl Backlog {
    #[inline]
    pub fn invalidate(&mut self) {
        (self.deliveries_are_valid, self.relays_are_valid) = (false, false);
    }

    #[inline]
    pub fn add(&mut self, message: MessageId, as_delivery: bool, as_relay: bool) {
        if as_delivery && self.deliveries_are_valid {
            self.new_deliveries.push(message);
            self.deliveries_are_valid = self.new_deliveries.len() < LONGEST_WAITING_LIST;
        }
        if as_relay && self.relays_are_valid {
            self.new_relays.push(message);
            self.relays_are_valid = self.new_relays.len() < LONGEST_WAITING_LIST;
        }
    }

    /// Notes a new estimate for a destination, and tells whether that can matter.
    #[inline]
    pub fn rejudge(&mut self, destination: NodeId) -> bool {
        if !self.by_destination || self.doubtful_lanes.len() > self.lane_count {
            self.rejudge_all();
            return true;
        }
        let lane = self.lane_of.get(destination);
        self.doubtful_lanes.extend(lane);
        lane.is_some()
    }

    #[inline]
    pub fn rejudge_all(&mut self) {
        self.all_doubtful = true;
    }

    /// The best copy, and whether any other is only held up.
    pub fn best_delivery(&mut self, decision: &Decision) -> (Option<Slot>, bool) {
        let view = &decision.view;
        let buffer = &view.holdings.buffer;
        if !std::mem::replace(&mut self.deliveries_are_valid, true) {
            self.deliveries.0.clear();
            self.new_deliveries.clear();
            let (addressed, received) =
                (view.at.catalog.addressed_to(decision.link.peer), view.theirs.set(super::List::Received));
            let mask = |word| addressed.word(word) & !received.word(word);
            buffer.for_each_within(view.held, mask, |message| self.new_deliveries.push(message));
        }
        for slot in self.new_deliveries.drain(..).filter_map(|message| buffer.slot_of(message)) {
            self.deliveries.push(decision, slot, 0);
        }
        while let Some(first) = self.deliveries.first() {
            if let Some(copy) = first.copy(decision).filter(|copy| copy.destination == decision.link.peer) {
                match decision.fit_delivery(copy.message) {
                    Fit::Yes(()) => return (Some(first.slot), false),
                    Fit::NotNow => self.new_deliveries.push(copy.message),
                    Fit::No => {}
                }
            }
            self.deliveries.0.pop();
        }
        (None, !self.new_deliveries.is_empty())
    }

    /// The best copy, and whether any other is only held up.
    pub fn best_relay<S: Rule>(
        &mut self,
        decision: &Decision,
        scheme: &S,
        mut judge: impl FnMut(&StoredCopy) -> Outcome<(S::Verdict, S::Rank)>,
    ) -> Outcome<(Option<(Slot, Offer)>, bool)> {
        let each_by_itself = matches!(scheme.scope(), Scope::Copy | Scope::Moment);
        self.by_destination = scheme.scope() == Scope::Destination;
        if !self.relays_are_valid || (self.all_doubtful && !self.by_destination) {
            self.restart_relays(decision);
        }
        self.ask_again::<S>(decision, &mut judge)?;
        self.queue_new_relays::<S>(decision, each_by_itself, &mut judge)?;

        while let Some((lane, first)) = self.front() {
            if let Some(copy) = first.copy(decision).filter(|copy| decision.is_open(copy.message, copy.destination)) {
                let (verdict, rank) = match each_by_itself {
                    true => judge(copy).map(|(verdict, rank)| (verdict, rank.key()))?,
                    false => (S::Verdict::ALL[self.lanes[lane].verdict], 0),
                };
                // Under a new rank the copy has been queued again.
                if rank == first.rank {
                    match decision.fit_relay(scheme, copy, verdict) {
                        Fit::Yes(offer) => return Ok((Some((first.slot, offer)), false)),
                        Fit::NotNow => self.new_relays.push(copy.message),
                        Fit::No => {}
                    }
                }
            }
            self.lanes[lane].queue.0.pop();
        }
        Ok((None, !self.new_relays.is_empty()))
    }

    fn restart_relays(&mut self, decision: &Decision) {
        self.lane_count = 0;
        self.lane_of.clear();
        self.open_lanes.clear();
        self.doubtful_lanes.clear();
        self.new_relays.clear();
        (self.relays_are_valid, self.all_doubtful) = (true, false);
        let view = &decision.view;
        let add = |message| self.new_relays.push(message);
        view.holdings.buffer.for_each_within(view.relayable, |word| decision.lacking(word), add);
    }

    /// Asks the estimator again about the destinations whose estimates have changed.
    fn ask_again<S: Rule>(
        &mut self,
        decision: &Decision,
        judge: &mut impl FnMut(&StoredCopy) -> Outcome<(S::Verdict, S::Rank)>,
    ) -> Outcome<()> {
        let view = &decision.view;
        if std::mem::take(&mut self.all_doubtful) {
            self.doubtful_lanes.clear();
            self.doubtful_lanes.extend(0..self.lane_count);
        }
        for lane in self.doubtful_lanes.drain(..) {
            let lane = &mut self.lanes[lane];
            let (verdict, rank) = judge(&lane.sample)?;
            lane.rank = rank.key();
            if std::mem::replace(&mut lane.verdict, position_of(verdict)) != lane.verdict {
                // What the old verdict turned away may now be wanted.
                lane.is_shut = view.traits.is_hopeless(lane.verdict);
                lane.queue.0.clear();
                if !lane.is_shut {
                    let addressed = view.at.catalog.addressed_to(lane.sample.destination);
                    let mask = |word| addressed.word(word) & decision.lacking(word);
                    view.holdings.buffer.for_each_within(view.relayable, mask, |message| self.new_relays.push(message));
                }
            }
        }
        Ok(())
    }

    fn queue_new_relays<S: Rule>(
        &mut self,
        decision: &Decision,
        each_by_itself: bool,
        judge: &mut impl FnMut(&StoredCopy) -> Outcome<(S::Verdict, S::Rank)>,
    ) -> Outcome<()> {
        let view = &decision.view;
        for message in self.new_relays.drain(..) {
            let destination = view.at.catalog[message].destination;
            let name = if self.by_destination { destination } else { NodeId(0) };
            let known = self.lane_of.get(name).copied();
            if known.is_some_and(|lane| self.lanes[lane].is_shut) || !decision.is_open(message, destination) {
                continue;
            }
            let Some(slot) = view.holdings.buffer.slot_of(message) else { continue };
            let copy = decision.copy(slot);
            let position = known.unwrap_or(self.lane_count);
            if known.is_none() {
                self.lane_of.get_or_insert_with(name, || position);
                self.lane_count += 1;
                self.lanes.resize_with(self.lanes.len().max(self.lane_count), Lane::default);
                let mut queue = std::mem::take(&mut self.lanes[position].queue);
                queue.0.clear();
                let mut lane = Lane { sample: *copy, queue, ..Lane::default() };
                if !each_by_itself {
                    let (verdict, rank) = judge(copy)?;
                    (lane.verdict, lane.rank) = (position_of(verdict), rank.key());
                    lane.is_shut = view.traits.is_hopeless(lane.verdict);
                }
                self.lanes[position] = lane;
            }
            let lane = &mut self.lanes[position];
            if !lane.is_shut {
                lane.queue.push(decision, slot, if each_by_itself { judge(copy)?.1.key() } else { 0 });
                if !std::mem::replace(&mut lane.is_listed_as_open, true) {
                    self.open_lanes.push(position);
                }
            }
        }
        Ok(())
    }

    /// The first entry of all lanes.
    #[inline]
    fn front(&mut self) -> Option<(usize, Queued)> {
        let mut best: Option<(u64, Queued, usize)> = None;
        self.open_lanes.retain(|position| {
            let lane = &mut self.lanes[*position];
            let first = lane.queue.first().map(|first| (lane.rank, first, *position));
            best = best.into_iter().chain(first).min();
            lane.is_listed_as_open = first.is_some();
            lane.is_listed_as_open
        });
        best.map(|(_, first, position)| (position, first))
    }
}
