//! A scheme behind a trait object. Each call here is one whole decision, so the loops inside are compiled per scheme.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use super::backlog::Backlog;
use super::buffer::Slot;
use super::candidates::{Decision, DeliveryOrder, Hindrance, Sendable};
use super::drop_queue::DropQueue;
use super::labels::SlotSet;
use super::room::{Holdings, RoomWanted};
use super::stack::{Wish, part_of, rerank};
use super::{Buffer, Context, List, Offer, SummaryCopy, shortlist};
use crate::collections::BitSet;
use crate::scheme::{
    Action, Event, Holder, Knowledge, Learner, Lie, Listed, Memory, Need, Outcome, PastContact, Rank, Request, Revised,
    Rule, Scope, Situation, Summary, Table, Verdict,
};
use crate::{Bytes, ContactPlan, NodeId, Note, StoredCopy, Tag, Time};

/// What is fixed about a scheme, read once. What each transfer needs comes last, beside the node's own.
#[derive(Clone, Debug)]
#[repr(C)]
pub(crate) struct SchemeTraits {
    /// The verdicts under which the rule skips every tag.
    hopeless_verdicts: BitSet,
    /// Of the first 64 tags, those that the rule skips under every verdict.
    spent_tags: u64,
    pub memory: Memory,
    pub first_tag: Tag,
    pub last_tag: Tag,
    pub shuffles_links: bool,
    pub shares_fairly: bool,
    pub wants_plan: bool,
    pub refuses_delivered: bool,
    pub is_choosy: bool,
    /// Whether, as a wrapper, it leaves every relay and their order as they are.
    pub is_clear: bool,
    /// Whether the rule skips all that the peer remembers.
    pub skips_remembered: bool,
    pub keeps_drop_order: bool,
    pub delivers: bool,
    pub ever_relays: bool,
    pub scope: Scope,
}

impl SchemeTraits {
    /// Finds what the rule never relays by trying it, so that no scheme has to say so and none can say so wrongly.
    fn of<S: Rule>(scheme: &S) -> Self {
        let skips = |verdict: S::Verdict, tag| {
            [false, true]
                .iter()
                .all(|&peer_remembers| scheme.act(verdict, tag, Listed { peer_remembers }) == Action::Skip)
        };
        let tags = || (0..=scheme.last_tag().0).map(Tag);
        let mut hopeless_verdicts = BitSet::new();
        for verdict in S::Verdict::ALL.iter().filter(|verdict| tags().all(|tag| skips(**verdict, tag))) {
            hopeless_verdicts.insert(position_of(*verdict) as u32);
        }
        let spent = tags().take(64).filter(|tag| S::Verdict::ALL.iter().all(|verdict| skips(*verdict, *tag)));
        Self {
            scope: if scheme.keeps_answers() { scheme.scope() } else { Scope::Moment },
            memory: scheme.memory(),
            first_tag: scheme.first_tag(),
            last_tag: scheme.last_tag(),
            shuffles_links: scheme.shuffles_links(),
            delivers: scheme.delivers(),
            wants_plan: scheme.wants_plan(),
            shares_fairly: scheme.shares_fairly(),
            refuses_delivered: scheme.refuses_delivered(),
            keeps_drop_order: scheme.keeps_drop_order(),
            is_choosy: scheme.is_choosy(),
            is_clear: scheme.scope() == Scope::Peer
                && S::Verdict::ALL.iter().take(scheme.verdicts().len()).all(|verdict| {
                    let act = |peer_remembers| scheme.act(*verdict, Tag(0), Listed { peer_remembers });
                    [false, true].map(act).iter().all(|action| matches!(action, Action::Copy { .. }))
                }),
            ever_relays: hopeless_verdicts.iter().count() < S::Verdict::ALL.len(),
            skips_remembered: tags().all(|tag| {
                let skips =
                    |verdict: &S::Verdict| scheme.act(*verdict, tag, Listed { peer_remembers: true }) == Action::Skip;
                S::Verdict::ALL.iter().all(skips)
            }),
            spent_tags: spent.map(|tag| 1 << tag.0).sum(),
            hopeless_verdicts,
        }
    }

    #[inline]
    pub(super) fn spends_tags(&self) -> bool {
        self.spent_tags != 0
    }

    #[inline]
    pub(super) fn is_spent(&self, tag: Tag) -> bool {
        self.spent_tags.checked_shr(tag.0).is_some_and(|bits| bits & 1 != 0)
    }

    #[inline]
    pub(super) fn is_hopeless(&self, verdict: usize) -> bool {
        self.hopeless_verdicts.contains(verdict as u32)
    }
}

#[inline]
pub(super) fn position_of<V: Verdict>(verdict: V) -> usize {
    V::ALL.iter().position(|other| *other == verdict).expect("`Verdict::ALL` must list every verdict")
}

/// A scheme, shared by the nodes that run it.
pub(crate) trait Blueprint: Send + Sync {
    fn start(self: Arc<Self>, node: NodeId, now: Time, situation: Option<&Arc<dyn Situation>>) -> Box<dyn Router>;
    fn traits(&self) -> SchemeTraits;
    fn verdicts(&self) -> Vec<String>;
    fn files_read(&self) -> Vec<PathBuf>;
    fn looks_around(&self) -> bool;
    fn learner(&self) -> Option<&dyn Learner>;
}

impl<S: Rule> Blueprint for S {
    fn start(self: Arc<Self>, node: NodeId, now: Time, situation: Option<&Arc<dyn Situation>>) -> Box<dyn Router> {
        let knowledge = situation.map_or_else(|| self.knowledge(node, now), |it| self.knowledge_in(node, now, it));
        Box::new(Running { knowledge, scheme: self })
    }

    fn looks_around(&self) -> bool {
        crate::scheme::Estimator::looks_around(self)
    }

    fn learner(&self) -> Option<&dyn Learner> {
        crate::scheme::Estimator::learner(self)
    }

    fn traits(&self) -> SchemeTraits {
        SchemeTraits::of(self)
    }

    fn verdicts(&self) -> Vec<String> {
        crate::scheme::Estimator::verdicts(self)
    }

    fn files_read(&self) -> Vec<PathBuf> {
        crate::scheme::Estimator::files_read(self)
    }
}

/// A scheme with one node's knowledge.
pub(crate) trait Router: Send {
    fn boxed_clone(&self) -> Box<dyn Router>;

    fn best_in_shortlist(&self, decision: &Decision, slots: SlotSet) -> Outcome<Option<Offer>>;
    fn best_in_backlog(&self, decision: &Decision, backlog: &mut Backlog) -> Outcome<Option<Offer>>;
    fn best_delivery(&self, decision: &Decision, backlog: Option<&mut Backlog>) -> Outcome<Sendable<Slot>>;
    fn relay_under(&self, verdict: usize, slot: Slot, decision: &Decision) -> Option<Offer>;
    fn first_note(&self, buffer: &Buffer, copy: &StoredCopy, at: Context) -> Outcome<Note>;
    fn has_drop_rules(&self, buffer: &Buffer, at: Context) -> bool;
    fn room_for(&self, holdings: &Holdings, wanted: RoomWanted, now: Time) -> Bytes;
    fn plan_room(&self, holdings: &Holdings, wanted: RoomWanted, at: Context, queue: &mut DropQueue) -> Outcome<Bytes>;

    fn accepts(&self, buffer: &Buffer, sender: NodeId, copy: &StoredCopy, at: Context) -> Outcome<bool>;

    // The steps of a decision one by one, for a scheme that wraps or is wrapped.
    fn orders_deliveries(&self, decision: &Decision) -> bool;
    fn wishes(&self, decision: &Decision) -> Outcome<Vec<Wish>>;
    fn vet(&self, decision: &Decision, wishes: Vec<Wish>) -> Outcome<Vec<Wish>>;
    fn offer(&self, decision: &Decision, wish: &Wish) -> Outcome<Offer>;
    fn lie(&mut self, truth: &dyn Fn() -> Outcome<Table>, now: Time) -> Outcome<Option<Lie>>;

    fn listens(&self) -> bool;
    fn on_event(&mut self, event: &Event, requests: &mut Vec<Request>) -> Outcome<Revised>;
    fn learns_from_peers(&self) -> bool;
    fn is_echo_harmless(&self) -> bool;
    fn watches_buffer(&self) -> bool;
    fn on_plan(&mut self, plan: &Arc<ContactPlan>);
    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised>;
    fn on_summary(&mut self, peer: NodeId, summary: &dyn Any, now: Time) -> Outcome<Revised>;
    fn on_contact_end(&mut self, contact: &PastContact, buffer: &Buffer) -> Outcome<Revised>;
    fn on_buffer_change(&mut self, copy: &StoredCopy, stored: bool, buffer: &Buffer) -> Revised;

    fn summary(&self) -> &dyn Any;
    fn copy_summary(&self, into: &mut SummaryCopy);
    fn export_summary(&self) -> Outcome<Table>;
    fn import_summary(&self, table: &Table) -> Outcome<SummaryCopy>;
    fn save(&self) -> Outcome<Table>;
    fn restore(&mut self, table: &Table) -> Outcome<()>;
}

impl Clone for Box<dyn Router> {
    fn clone(&self) -> Self {
        self.boxed_clone()
    }
}

struct Running<S: Rule> {
    scheme: Arc<S>,
    knowledge: S::Knowledge,
}

type SummaryOf<S> = <<S as crate::scheme::Estimator>::Knowledge as Knowledge>::Summary;

impl<S: Rule> Router for Running<S> {
    fn boxed_clone(&self) -> Box<dyn Router> {
        Box::new(Self { scheme: self.scheme.clone(), knowledge: self.knowledge.clone() })
    }

    fn best_in_shortlist(&self, decision: &Decision, slots: SlotSet) -> Outcome<Option<Offer>> {
        let meeting = decision.encounter(&self.knowledge);
        let best = shortlist::best_relay(decision, slots, &*self.scheme, &meeting)?;
        best.map(|relay| decision.relay_offer(relay, |copy| self.scheme.annotate(&meeting, copy))).transpose()
    }

    fn best_in_backlog(&self, decision: &Decision, backlog: &mut Backlog) -> Outcome<Option<Offer>> {
        let meeting = decision.encounter(&self.knowledge);
        let best = backlog.best_relay(decision, &*self.scheme, self.scheme.judge(&meeting))?;
        best.map(|relay| decision.relay_offer(relay, |copy| self.scheme.annotate(&meeting, copy))).transpose()
    }

    fn best_delivery(&self, decision: &Decision, backlog: Option<&mut Backlog>) -> Outcome<Sendable<Slot>> {
        let meeting = decision.encounter(&self.knowledge);
        let mut order = self.scheme.delivery_order(&meeting);
        let order = DeliveryOrder(order.as_mut().map(|order| order as _));
        match backlog {
            Some(backlog) => backlog.best_delivery(decision, order),
            None => shortlist::best_delivery(decision, order),
        }
    }

    fn relay_under(&self, verdict: usize, slot: Slot, decision: &Decision) -> Option<Offer> {
        let (hindrance, verdict) = (&mut Hindrance::default(), *S::Verdict::ALL.get(verdict)?);
        let Sendable::Yes(relay) = decision.fit_relay(hindrance, &*self.scheme, slot, verdict) else {
            return None;
        };
        decision.relay_offer(relay, |copy| Ok((copy.note, copy.note))).ok()
    }

    fn has_drop_rules(&self, buffer: &Buffer, at: Context) -> bool {
        let own = Holder { knowledge: &self.knowledge, buffer, at };
        self.scheme.shield(Need::Creation, at.now).is_some() || self.scheme.drop_order(&own).is_some()
    }

    fn first_note(&self, buffer: &Buffer, copy: &StoredCopy, at: Context) -> Outcome<Note> {
        self.scheme.first_note(&Holder { knowledge: &self.knowledge, buffer, at }, copy)
    }

    fn room_for(&self, holdings: &Holdings, wanted: RoomWanted, now: Time) -> Bytes {
        holdings.room_for(&*self.scheme, wanted, now)
    }

    fn plan_room(&self, holdings: &Holdings, wanted: RoomWanted, at: Context, queue: &mut DropQueue) -> Outcome<Bytes> {
        let own = Holder { knowledge: &self.knowledge, buffer: &holdings.buffer, at };
        holdings.plan_room(&*self.scheme, &own, wanted, queue)
    }

    fn accepts(&self, buffer: &Buffer, sender: NodeId, copy: &StoredCopy, at: Context) -> Outcome<bool> {
        let own = Holder { knowledge: &self.knowledge, buffer, at };
        if self.scheme.is_choosy() { self.scheme.accepts(&own, sender, copy) } else { Ok(true) }
    }

    fn orders_deliveries(&self, decision: &Decision) -> bool {
        self.scheme.delivery_order(&decision.encounter(&self.knowledge)).is_some()
    }

    fn wishes(&self, decision: &Decision) -> Outcome<Vec<Wish>> {
        let meeting = decision.encounter(&self.knowledge);
        let (mut judge, mut wishes) = (self.scheme.judge(&meeting), Vec::new());
        for (slot, copy) in meeting.own.buffer.slots_from(0).filter(|(_, copy)| decision.is_open(copy)) {
            let (verdict, rank) = judge(copy)?;
            wishes.extend(decision.wish(&*self.scheme, slot, verdict).map(|relay| Wish {
                slot,
                relay,
                rank: rank.key(),
            }));
        }
        Ok(wishes)
    }

    fn vet(&self, decision: &Decision, wishes: Vec<Wish>) -> Outcome<Vec<Wish>> {
        let meeting = decision.encounter(&self.knowledge);
        let (mut judge, mut ranked) = (self.scheme.judge(&meeting), Vec::new());
        for wish in wishes {
            let copy = decision.copy(wish.slot);
            let (verdict, rank) = judge(copy)?;
            let listed = Listed { peer_remembers: decision.theirs.has(List::Remembered, copy.message) };
            match self.scheme.act(verdict, Tag(0), listed) {
                Action::Skip => {}
                Action::Copy { .. } => ranked.push((rank.key(), wish)),
                Action::HandOver { .. } => ranked.push((rank.key(), Wish { relay: wish.relay.handed_over(), ..wish })),
            }
        }
        Ok(rerank(ranked))
    }

    fn offer(&self, decision: &Decision, wish: &Wish) -> Outcome<Offer> {
        decision.relay_offer(wish.relay, |copy| self.scheme.annotate(&decision.encounter(&self.knowledge), copy))
    }

    fn lie(&mut self, truth: &dyn Fn() -> Outcome<Table>, now: Time) -> Outcome<Option<Lie>> {
        self.knowledge.lie(truth, now)
    }

    fn listens(&self) -> bool {
        self.knowledge.listens()
    }

    fn on_event(&mut self, event: &Event, requests: &mut Vec<Request>) -> Outcome<Revised> {
        self.knowledge.on_event(event, requests)
    }

    fn learns_from_peers(&self) -> bool {
        self.knowledge.learns_from_peers()
    }

    fn is_echo_harmless(&self) -> bool {
        self.knowledge.is_echo_harmless()
    }

    fn watches_buffer(&self) -> bool {
        self.knowledge.watches_buffer()
    }

    fn on_plan(&mut self, plan: &Arc<ContactPlan>) {
        self.knowledge.on_plan(plan);
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        self.knowledge.on_contact_start(peer, now)
    }

    fn on_summary(&mut self, peer: NodeId, summary: &dyn Any, now: Time) -> Outcome<Revised> {
        part_of(summary).map_or(Ok(Revised::Nothing), |summary| self.knowledge.on_summary(peer, summary, now))
    }

    fn on_contact_end(&mut self, contact: &PastContact, buffer: &Buffer) -> Outcome<Revised> {
        self.knowledge.on_contact_end(contact, buffer)
    }

    fn on_buffer_change(&mut self, copy: &StoredCopy, stored: bool, buffer: &Buffer) -> Revised {
        self.knowledge.on_buffer_change(copy, stored, buffer)
    }

    fn summary(&self) -> &dyn Any {
        self.knowledge.summary()
    }

    fn copy_summary(&self, into: &mut SummaryCopy) {
        match into.0.as_mut().and_then(|old| old.downcast_mut::<SummaryOf<S>>()) {
            Some(old) => old.clone_from(self.knowledge.summary()),
            None => into.0 = Some(Box::new(self.knowledge.summary().clone())),
        }
    }

    fn export_summary(&self) -> Outcome<Table> {
        self.knowledge.summary().export()
    }

    fn import_summary(&self, table: &Table) -> Outcome<SummaryCopy> {
        Ok(SummaryCopy(Some(Box::new(self.knowledge.summary().import(table)?))))
    }

    fn save(&self) -> Outcome<Table> {
        self.knowledge.save()
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        self.knowledge.restore(table)
    }
}
