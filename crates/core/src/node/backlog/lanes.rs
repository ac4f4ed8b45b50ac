//! The queues of relays.

use super::lineup::Lineup;
use super::queue::Inbox;
use crate::collections::{BitSet, is_in};
use crate::node::candidates::{Decision, Hindrance, Relay, Sendable};
use crate::node::router::position_of;
use crate::node::{List, scan};
use crate::scheme::{Outcome, Rank, Rule, Scope, Verdict};
use crate::{NodeId, StoredCopy};

/// Many contacts are over after one look. So the first scans the inbox, unless it is longer than this, and only
/// later ones sort it into lanes.
const LONGEST_SCAN: usize = 128;

#[derive(Clone, Debug, Default)]
pub(super) struct Lanes {
    pub inbox: Inbox,
    lineup: Lineup,
    /// The lanes, by name, under whose verdict the rule relays nothing. Nothing is queued in them.
    shut: BitSet,
    /// Whether lanes are named for destinations. Otherwise they are for the sources that take turns, or one takes all.
    by_destination: bool,
    doubtful: Vec<usize>,
    all_doubtful: bool,
}

/// Which of the messages of one word are worth queueing, as far as the lists can tell.
#[inline]
fn worth_queueing(decision: &Decision, word: usize) -> u64 {
    let node = decision.node;
    let refused = if node.traits.skips_remembered { decision.theirs.set(List::Remembered).word(word) } else { 0 };
    decision.lacking(word) & !(refused | node.spent.word(word))
}

impl Lanes {
    /// Notes a new estimate for a destination.
    #[inline]
    pub fn rejudge(&mut self, destination: NodeId) {
        if self.by_destination && self.doubtful.len() <= self.lineup.lane_count() {
            self.doubtful.extend(self.lineup.position(destination));
        } else {
            self.rejudge_all();
        }
    }

    #[inline]
    pub fn rejudge_all(&mut self) {
        self.all_doubtful = true;
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        !(self.inbox.is_empty() && self.lineup.is_empty() && self.doubtful.is_empty()) || self.all_doubtful
    }

    pub fn best<S: Rule>(
        &mut self,
        decision: &Decision,
        scheme: &S,
        mut judge: impl FnMut(&StoredCopy) -> Outcome<(S::Verdict, S::Rank)>,
    ) -> Outcome<Option<Relay>> {
        let hindrance = &mut Hindrance::default();
        let each_by_itself = decision.node.turns.is_some() || matches!(scheme.scope(), Scope::Copy | Scope::Moment);
        self.by_destination = !each_by_itself && scheme.scope() == Scope::Destination;
        if self.all_doubtful && !self.by_destination {
            self.inbox.spill();
        }
        if self.inbox.refill(decision.node, |word| worth_queueing(decision, word)) {
            self.all_doubtful = false;
            self.lineup.clear();
            self.shut.clear();
            self.doubtful.clear();
            if (1..=LONGEST_SCAN).contains(&self.inbox.messages.len()) {
                let (buffer, mut slots) = (decision.node.buffer(), [0; LONGEST_SCAN]);
                let count = self.inbox.messages.len();
                for (slot, message) in slots.iter_mut().zip(&self.inbox.messages) {
                    *slot = buffer.slot_of_held(*message);
                }
                if decision.node.goes_by_rank_and_arrival() {
                    slots[..count].sort_unstable();
                }
                return scan::best_relay(
                    decision,
                    hindrance,
                    || slots[..count].iter().copied(),
                    scheme,
                    judge,
                    |_, _| {},
                );
            }
        }
        self.ask_again::<S>(decision, &mut judge)?;
        self.sort_inbox::<S>(decision, each_by_itself, &mut judge)?;

        while let Some((lane, first)) = self.lineup.front(decision) {
            if let Some(copy) = first.copy(decision).filter(|copy| decision.is_open(copy)) {
                let (verdict, rank) = match each_by_itself {
                    true => judge(copy).map(|(verdict, rank)| (verdict, rank.key()))?,
                    false => (S::Verdict::ALL[lane.verdict], 0),
                };
                // Under a new rank the copy has been queued again.
                if rank == first.rank() {
                    match decision.fit_relay(hindrance, scheme, first.slot, verdict) {
                        Sendable::Yes(relay) => return Ok(Some(relay)),
                        Sendable::NotNow if decision.is_peer_full(hindrance) => break,
                        Sendable::NotNow => self.inbox.messages.push(copy.message),
                        Sendable::No => {}
                    }
                }
            }
            lane.queue.pop();
        }
        Ok(None)
    }

    /// Asks the estimator again about the destinations whose estimates have changed.
    fn ask_again<S: Rule>(
        &mut self,
        decision: &Decision,
        judge: &mut impl FnMut(&StoredCopy) -> Outcome<(S::Verdict, S::Rank)>,
    ) -> Outcome<()> {
        if std::mem::take(&mut self.all_doubtful) {
            self.doubtful.clear();
            self.doubtful.extend(0..self.lineup.lane_count());
        }
        let mut reopened = Vec::new();
        for lane in self.doubtful.drain(..) {
            let lane = self.lineup.lane(lane);
            let (verdict, rank) = judge(&lane.sample)?;
            lane.rank = rank.key();
            if std::mem::replace(&mut lane.verdict, position_of(verdict)) == lane.verdict {
                continue;
            }
            lane.queue.clear();
            let destination = lane.sample.destination;
            if decision.node.traits.is_hopeless(lane.verdict) {
                self.shut.insert(destination.0);
            } else {
                // What the old verdict turned away may now be wanted.
                self.shut.remove(destination.0);
                reopened.push(decision.at.catalog.addressed_to(destination));
            }
        }
        if !reopened.is_empty() {
            self.inbox.add_all(decision.node, |word| match reopened.iter().fold(0, |any, set| any | set.word(word)) {
                0 => 0,
                addressed => addressed & worth_queueing(decision, word),
            });
        }
        Ok(())
    }

    fn sort_inbox<S: Rule>(
        &mut self,
        decision: &Decision,
        each_by_itself: bool,
        judge: &mut impl FnMut(&StoredCopy) -> Outcome<(S::Verdict, S::Rank)>,
    ) -> Outcome<()> {
        for message in self.inbox.messages.drain(..) {
            let destination = decision.at.catalog.destination(message);
            let name = if self.by_destination { destination } else { NodeId(0) };
            if self.shut.contains(name.0) || !is_in(message.0, |word| worth_queueing(decision, word)) {
                continue;
            }
            let Some(slot) = decision.node.buffer().slot_of(message) else { continue };
            let copy = decision.copy(slot);
            if destination == decision.link.peer {
                continue;
            }
            let (lane, is_new) = self.lineup.lane_for(if each_by_itself { decision.sharer(copy) } else { name }, copy);
            if is_new && !each_by_itself {
                let (verdict, rank) = judge(copy)?;
                (lane.verdict, lane.rank) = (position_of(verdict), rank.key());
                if decision.node.traits.is_hopeless(lane.verdict) {
                    self.shut.insert(name.0);
                    continue;
                }
            }
            if !each_by_itself {
                lane.queue.push(decision, slot, 0);
            } else if let (verdict, rank) = judge(copy)?
                && !decision.node.traits.is_hopeless(position_of(verdict))
            {
                lane.queue.push(decision, slot, rank.key());
            }
        }
        Ok(())
    }
}
