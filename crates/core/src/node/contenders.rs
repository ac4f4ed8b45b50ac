//! The search for the best relay among a few copies, under a scheme whose ranks are dear to find. All that needs no
//! rank is settled first.

use super::buffer::Slot;
use super::candidates::{Decision, Hindrance, Relay};
use super::labels::{SlotSet, slots_in};
use super::scan;
use crate::scheme::{Encounter, Outcome, Rule, Verdict};

/// The same as [`scan::best_relay`] gives.
pub(super) fn best_relay<S: Rule>(
    decision: &Decision,
    hindrance: &mut Hindrance,
    slots: SlotSet,
    scheme: &S,
    meeting: &Encounter<S::Knowledge>,
    mut note: impl FnMut(Slot, bool),
) -> Outcome<Option<Relay>> {
    debug_assert_eq!(S::Verdict::ALL.len(), 1, "a scheme with dear ranks has one verdict");
    let wish = |slot| decision.wish(scheme, slot, S::Verdict::ALL[0]);
    let (mut first, mut contenders): (_, SlotSet) = (u64::MAX, 0);
    for slot in slots_in(slots) {
        let copy = decision.copy(slot);
        let relay = wish(slot).filter(|_| copy.destination != decision.link.peer);
        note(slot, relay.is_none());
        let precedence = decision.precedence(copy.priority, decision.sharer(copy));
        if precedence <= first && relay.is_some_and(|relay| decision.can_start(hindrance, &relay)) {
            (first, contenders) = (precedence, if precedence < first { 0 } else { contenders } | 1 << slot);
        }
    }
    if contenders.count_ones() < 2 {
        return Ok(slots_in(contenders).next().and_then(wish));
    }
    let may_lead = scheme.narrow(meeting, slots_in(contenders).map(|slot| decision.copy(slot)));
    let leading = || slots_in(contenders).filter(|slot| may_lead(decision.copy(*slot)));
    scan::best_relay(decision, hindrance, leading, scheme, scheme.judge(meeting), |_, _| {})
}
