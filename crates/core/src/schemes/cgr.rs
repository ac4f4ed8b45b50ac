//! Contact graph routing (Burleigh, 2008; CCSDS 734.3-B-1): one copy follows the earliest route through a plan.
//!
//! Every node takes the route that is best as a contact starts, and books no volume. So what a contact had no time for, or
//! what missed a contact that never came, takes the next best route.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ContactPlan;
use crate::scheme::prelude::*;

/// So many routes are kept between two contacts.
const MOST_ROUTES: usize = 4096;

pub(super) fn info() -> SchemeInfo {
    let about = "hands the one copy along the earliest route through a timetable or a contact plan";
    SchemeInfo::new("cgr", about, Acks::None, |_| Ok(Cgr))
}

struct Cgr;

/// The peer, the destination, the size, when the copy is ready, and the message's whole lifetime.
type RouteQuery = (NodeId, NodeId, Bytes, Time, Span);

#[derive(Clone, Debug)]
struct CgrKnowledge {
    node: NodeId,
    plan: Arc<ContactPlan>,
    /// When a contact last started or ended.
    as_of: Time,
    /// When a copy would arrive through the peer, if that is its way.
    answers: RefCell<FxHashMap<RouteQuery, Option<Time>>>,
}

impl CgrKnowledge {
    fn arrival_through(&self, (peer, destination, size, ready, lifetime): RouteQuery) -> Option<Time> {
        // The search need look no further ahead, and copies of any age can share its answer.
        let by = ready + lifetime.min(Span::LIMIT);
        let own = self.plan.recall_route(self.node, destination, size, ready, by);
        if let Some(own) = own.filter(|own| own.next == peer) {
            return Some(own.arrival);
        }
        let contacts = self.plan.between(self.node, peer);
        let next = contacts.get(contacts.partition_point(|contact| contact.end <= ready));
        if next.is_some_and(|contact| contact.start <= ready) {
            return None;
        }
        // A meeting that is not in the plan, as with a bus that is late, is a contact too.
        let theirs = self.plan.recall_route(peer, destination, size, ready, by)?;
        own.is_none_or(|own| (theirs.arrival, theirs.hops) < (own.arrival, own.hops)).then_some(theirs.arrival)
    }

    fn move_to(&mut self, now: Time) -> Outcome<Revised> {
        self.as_of = now;
        self.answers.get_mut().clear();
        Ok(Revised::Everything)
    }
}

impl Knowledge for CgrKnowledge {
    type Summary = ();

    fn summary(&self) -> &() {
        &()
    }

    fn on_plan(&mut self, plan: &Arc<ContactPlan>) {
        self.plan = plan.clone();
    }

    fn on_contact_start(&mut self, _: NodeId, now: Time) -> Outcome<Revised> {
        self.move_to(now)
    }

    fn on_contact_end(&mut self, contact: &PastContact, _: &Buffer) -> Outcome<Revised> {
        self.move_to(contact.end)
    }

    fn save(&self) -> Outcome<Table> {
        Ok(Table::default())
    }

    fn restore(&mut self, _: &Table) -> Outcome<()> {
        Ok(())
    }
}

impl Estimator for Cgr {
    type Knowledge = CgrKnowledge;
    /// Whether the peer is the next node of a route that arrives in time.
    type Verdict = bool;
    type Rank = Arrival;

    fn knowledge(&self, node: NodeId, now: Time) -> CgrKnowledge {
        CgrKnowledge { node, plan: Arc::default(), as_of: now, answers: RefCell::default() }
    }

    fn scope(&self) -> Scope {
        Scope::Copy
    }

    fn wants_plan(&self) -> bool {
        true
    }

    fn judge(&self, meeting: &Encounter<CgrKnowledge>) -> impl FnMut(&StoredCopy) -> Outcome<(bool, Arrival)> {
        let planner = meeting.own.knowledge;
        move |copy| {
            let mut answers = planner.answers.borrow_mut();
            if answers.len() >= MOST_ROUTES {
                answers.clear();
            }
            let (message, ready) = (&meeting.own.at.catalog[copy.message], planner.as_of.max(copy.arrived));
            let question = (meeting.peer, copy.destination, copy.size, ready, message.expires - message.created);
            let arrival = *answers.entry(question).or_insert_with(|| planner.arrival_through(question));
            Ok((arrival.is_some_and(|arrival| arrival <= message.expires), Arrival))
        }
    }

    /// Each is the only copy of its message.
    fn shield(&self, need: Need, _: Time) -> Option<impl Fn(&StoredCopy) -> bool> {
        Some(move |_: &StoredCopy| need != Need::Creation)
    }

    fn shielded_until(&self, _: &StoredCopy) -> Option<Time> {
        Some(Time::NEVER)
    }
}

impl Rule for Cgr {
    fn act(&self, is_next: bool, _: Tag, _: Listed) -> Action {
        if is_next { Action::HAND_OVER } else { Action::Skip }
    }
}
