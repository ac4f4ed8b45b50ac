//! The plain search for the best relay, among a few copies.
//!
//! The scheme's favourite can nearly always be sent. So it is found first, in a loop with no branch on any answer, and
//! it alone is put to the other tests. Only if it fails them are all the copies put to them.

use std::hint::select_unpredictable;

use super::buffer::Slot;
use super::candidates::{Decision, Hindrance, Relay, Sendable, Standing};
use crate::scheme::{Action, Estimator, Need, Outcome, Rank, Rule, Scope, SendOrder, Verdict};
use crate::{NodeId, StoredCopy, Tag};

type Answer<S> = (<S as Estimator>::Verdict, <S as Estimator>::Rank);

/// The best of some slots whose messages the peer lacks. They come in order if arrival settles ties. `note` is told of each
/// that is judged whether the rule declines it.
#[inline]
pub(super) fn best_relay<S: Rule, Slots: Iterator<Item = Slot>>(
    decision: &Decision,
    hindrance: &mut Hindrance,
    slots: impl Fn() -> Slots,
    scheme: &S,
    mut judge: impl FnMut(&StoredCopy) -> Outcome<Answer<S>>,
    mut note: impl FnMut(Slot, bool),
) -> Outcome<Option<Relay>> {
    // Where copies are shielded, room is often lacking, and judging them all twice would be dear.
    let may_judge_twice = scheme.scope() == Scope::Peer || scheme.shield(Need::Creation, decision.at.now).is_none();
    let mut answers = Answers { scheme, last: None };
    if may_judge_twice && decision.node.has_one_precedence() {
        let mut wants_any = false;
        let found = favourite::<S>(
            decision,
            slots(),
            #[inline(always)]
            |slot| {
                let copy = decision.copy(slot);
                if copy.destination == decision.link.peer {
                    note(slot, true);
                    return Ok(None);
                }
                let (verdict, rank) = answers.get(copy, &mut judge)?;
                let is_wanted = decision.action(scheme, copy, verdict) != Action::Skip;
                note(slot, !is_wanted);
                wants_any |= is_wanted;
                Ok(Some((is_wanted, (verdict, rank))))
            },
        )?;
        if let Some((slot, verdict)) = found
            && let Sendable::Yes(relay) = decision.fit_relay(hindrance, scheme, slot, verdict)
        {
            return Ok(Some(relay));
        }
        if !wants_any {
            return Ok(None);
        }
    }
    best_that_can_start(decision, hindrance, slots(), scheme, |copy| answers.get(copy, &mut judge), note)
}

/// The same, by putting every copy to all the tests.
#[inline]
fn best_that_can_start<S: Rule>(
    decision: &Decision,
    hindrance: &mut Hindrance,
    slots: impl Iterator<Item = Slot>,
    scheme: &S,
    mut judge: impl FnMut(&StoredCopy) -> Outcome<Answer<S>>,
    mut note: impl FnMut(Slot, bool),
) -> Outcome<Option<Relay>> {
    let (mut best, mut best_standing) = (None, Standing::LAST);
    for slot in slots {
        let copy = decision.copy(slot);
        if copy.destination == decision.link.peer {
            note(slot, true);
            continue;
        }
        // Without ranks, a copy that stands behind the best need not be judged.
        if !S::Rank::VARIES && decision.standing(copy, 0) >= best_standing {
            continue;
        }
        // Without tags the room does not depend on the answer, which may be dear.
        if scheme.scope() == Scope::Copy
            && scheme.last_tag() == Tag(0)
            && !decision.can_start(hindrance, &Relay::untagged(slot))
        {
            continue;
        }
        let (verdict, rank) = judge(copy)?;
        let wish = decision.wish(scheme, slot, verdict);
        note(slot, wish.is_none());
        if let Some(relay) = wish
            && let standing = decision.standing(copy, rank.key())
            && standing < best_standing
            && decision.can_start(hindrance, &relay)
        {
            (best, best_standing) = (wish, standing);
        }
    }
    Ok(best)
}

/// The first by rank and place of those that the rule wants relayed, leaving out any whose rank is infinity or no number.
/// `ask` tells whether it wants a copy, and the estimator's answer, unless the copy is not for the scheme to judge.
#[inline]
fn favourite<S: Rule>(
    decision: &Decision,
    slots: impl Iterator<Item = Slot>,
    mut ask: impl FnMut(Slot) -> Outcome<Option<(bool, Answer<S>)>>,
) -> Outcome<Option<(Slot, S::Verdict)>> {
    const NONE: Slot = Slot::MAX;
    let by_arrival = decision.node.options.order == SendOrder::Arrival;
    let place = |slot| decision.place(decision.copy(slot));
    let (mut best, mut best_verdict, mut best_rank, mut best_place) =
        (NONE, S::Verdict::ALL[0], f64::INFINITY, u64::MAX);
    for slot in slots {
        let Some((is_wanted, (verdict, rank))) = ask(slot)? else { continue };
        let unwanted = u64::from(!is_wanted).wrapping_neg();
        let is_better = if S::Rank::VARIES {
            // All ones is not a number, so it is neither lower nor equal.
            let rank = f64::from_bits(rank.number().to_bits() | unwanted);
            if !by_arrival && rank == best_rank {
                best != NONE && place(slot) < place(best)
            } else {
                let is_lower = rank < best_rank;
                best_rank = if is_lower { rank } else { best_rank };
                is_lower
            }
        } else if !by_arrival {
            let place = place(slot) | unwanted;
            let is_lower = place < best_place;
            best_place = best_place.min(place);
            is_lower
        } else if is_wanted {
            return Ok(Some((slot, verdict)));
        } else {
            continue;
        };
        best = select_unpredictable(is_better, slot, best);
        best_verdict = select_unpredictable(is_better, verdict, best_verdict);
    }
    Ok((best != NONE).then_some((best, best_verdict)))
}

/// The estimator's last answer, which serves for as many copies as its scope allows.
struct Answers<'a, S: Rule> {
    scheme: &'a S,
    last: Option<(NodeId, Answer<S>)>,
}

impl<S: Rule> Answers<'_, S> {
    #[inline(always)]
    fn get(
        &mut self,
        copy: &StoredCopy,
        judge: &mut impl FnMut(&StoredCopy) -> Outcome<Answer<S>>,
    ) -> Outcome<Answer<S>> {
        Ok(match (self.last, self.scheme.scope()) {
            (Some((_, answer)), Scope::Peer) => answer,
            (Some((destination, answer)), Scope::Destination) if destination == copy.destination => answer,
            _ => self.last.insert((copy.destination, judge(copy)?)).1,
        })
    }
}
