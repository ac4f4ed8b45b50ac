//! One scheme wrapped around another.
//!
//! The inner one routes as it always does, and owns the tags, notes and memory. The outer one hears all that it hears.
//! It may veto or reorder the relays that the inner one wants, put its own order of drops or deliveries in place of the
//! inner one's, refuse offers, and show peers a false summary.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use super::backlog::Backlog;
use super::buffer::Slot;
use super::candidates::{Decision, Hindrance, Relay, Sendable};
use super::drop_queue::DropQueue;
use super::labels::SlotSet;
use super::room::{Holdings, RoomWanted};
use super::router::{Blueprint, Router, SchemeTraits};
use super::{Buffer, Context, Offer, SummaryCopy};
use crate::scheme::{
    Cell, DropOrder, Event, Learner, Lie, Outcome, PastContact, Request, Revised, Scope, Situation, Table,
};
use crate::{Bytes, Catalog, ContactPlan, NodeId, Note, StoredCopy, Time};

/// A relay that a scheme wants, with its rank.
#[derive(Clone, Copy)]
pub(crate) struct Wish {
    pub(super) slot: Slot,
    pub(super) relay: Relay,
    pub(super) rank: u64,
}

/// Ranks wishes by a wrapper's rank and then by their own.
pub(super) fn rerank(mut ranked: Vec<(u64, Wish)>) -> Vec<Wish> {
    ranked.sort_unstable_by_key(|(rank, wish)| (*rank, wish.rank));
    let ties = ranked.chunk_by(|x, y| (x.0, x.1.rank) == (y.0, y.1.rank));
    ties.zip(0..).flat_map(|(tied, rank)| tied.iter().map(move |(_, wish)| Wish { rank, ..*wish })).collect()
}

/// The part of a summary that is of this kind.
#[inline]
pub(super) fn part_of<T: Any>(summary: &dyn Any) -> Option<&T> {
    summary.downcast_ref().or_else(|| layers_of(summary).into_iter().flatten().find_map(deep_part_of))
}

#[inline(never)]
fn deep_part_of<T: Any>(summary: &dyn Any) -> Option<&T> {
    part_of(summary)
}

#[inline(never)]
fn layers_of(summary: &dyn Any) -> [Option<&dyn Any>; 2] {
    match (summary.downcast_ref::<Stack>(), summary.downcast_ref::<[SummaryCopy; 2]>()) {
        (Some(stack), _) => [Some(stack.outer.summary()), stack.shown()],
        (_, Some(copies)) => copies.each_ref().map(SummaryCopy::get),
        _ => [None; 2],
    }
}

/// The two schemes, shared by the nodes that run them.
pub(crate) struct Wrapped {
    outer: Arc<dyn Blueprint>,
    inner: Arc<dyn Blueprint>,
    /// Whether the outer one leaves the relays as they are.
    is_clear: bool,
}

impl Wrapped {
    pub fn new(outer: Arc<dyn Blueprint>, inner: Arc<dyn Blueprint>) -> Self {
        Self { is_clear: outer.traits().is_clear, outer, inner }
    }
}

impl Blueprint for Wrapped {
    fn start(self: Arc<Self>, node: NodeId, now: Time, situation: Option<&Arc<dyn Situation>>) -> Box<dyn Router> {
        let [outer, inner] = [&self.outer, &self.inner].map(|scheme| scheme.clone().start(node, now, situation));
        let at = Context { now, catalog: &Catalog::default() };
        let outer_drops = outer.has_drop_rules(&empty_buffer(), at);
        Box::new(Stack { schemes: self, node, situation: situation.cloned(), outer, inner, outer_drops, mask: None })
    }

    fn traits(&self) -> SchemeTraits {
        let (outer, mut traits) = (self.outer.traits(), self.inner.traits());
        if !self.is_clear || outer.scope == Scope::Moment {
            traits.scope = Scope::Moment;
        }
        traits.keeps_drop_order = false;
        traits.delivers &= outer.delivers;
        traits.is_clear &= outer.is_clear;
        traits.is_choosy |= outer.is_choosy;
        traits
    }

    fn verdicts(&self) -> Vec<String> {
        self.inner.verdicts()
    }

    fn files_read(&self) -> Vec<PathBuf> {
        [self.outer.files_read(), self.inner.files_read()].concat()
    }

    fn looks_around(&self) -> bool {
        self.outer.looks_around() || self.inner.looks_around()
    }

    fn learner(&self) -> Option<&dyn Learner> {
        self.outer.learner().or(self.inner.learner())
    }
}

fn empty_buffer() -> Buffer {
    Buffer::new(Bytes::LIMIT, DropOrder::default())
}

/// What peers are shown in place of the inner scheme's summary.
enum Mask {
    Told(Table, SummaryCopy),
    /// The scheme as it would be after another past.
    Persona(Box<dyn Router>),
}

struct Stack {
    schemes: Arc<Wrapped>,
    node: NodeId,
    situation: Option<Arc<dyn Situation>>,
    outer: Box<dyn Router>,
    inner: Box<dyn Router>,
    outer_drops: bool,
    mask: Option<Mask>,
}

/// Only the inner scheme's relays are kept, so its word comes first.
fn either(inner: Revised, outer: Revised) -> Revised {
    if inner == Revised::Nothing { outer } else { inner }
}

impl Stack {
    fn shown(&self) -> Option<&dyn Any> {
        match &self.mask {
            None => Some(self.inner.summary()),
            Some(Mask::Told(_, summary)) => summary.get(),
            Some(Mask::Persona(persona)) => Some(persona.summary()),
        }
    }

    fn dropper(&self) -> &dyn Router {
        if self.outer_drops { &*self.outer } else { &*self.inner }
    }

    fn mask_for(&self, lie: Lie, now: Time) -> Outcome<Mask> {
        let rounds = match lie {
            Lie::Summary(table) => return self.inner.import_summary(&table).map(|summary| Mask::Told(table, summary)),
            Lie::History(rounds) => rounds,
        };
        let mut clock = rounds.iter().flatten().map(|contact| contact.start).min().unwrap_or(now);
        let mut persona = self.schemes.inner.clone().start(self.node, clock, self.situation.as_ref());
        let buffer = empty_buffer();
        // Some schemes follow only the destinations that they have carried something for.
        for contact in rounds.iter().take(1).flatten() {
            let copy = StoredCopy { destination: contact.peer, size: Bytes(1), ..StoredCopy::default() };
            [true, false].into_iter().for_each(|stored| _ = persona.on_buffer_change(&copy, stored, &buffer));
        }
        for round in &rounds {
            for contact in round {
                clock = clock.max(contact.start);
                persona.on_contact_start(contact.peer, clock)?;
            }
            for contact in round {
                clock = clock.max(contact.end);
                persona.on_contact_end(contact, &buffer)?;
            }
        }
        Ok(Mask::Persona(persona))
    }

    /// Every copy is judged for each decision, as a wrapper's answers are not kept.
    fn best_wish(&self, decision: &Decision) -> Outcome<Option<Offer>> {
        let mut wishes = self.wishes(decision)?;
        wishes.sort_unstable_by_key(|wish| decision.standing(decision.copy(wish.slot), wish.rank));
        let hindrance = &mut Hindrance::default();
        let best = wishes.iter().find(|wish| decision.can_start(hindrance, &wish.relay));
        best.map(|wish| self.offer(decision, wish)).transpose()
    }
}

impl Router for Stack {
    /// The clone shows the truth until its next contact starts.
    fn boxed_clone(&self) -> Box<dyn Router> {
        let (schemes, situation) = (self.schemes.clone(), self.situation.clone());
        Box::new(Self { schemes, situation, outer: self.outer.clone(), inner: self.inner.clone(), mask: None, ..*self })
    }

    fn best_in_shortlist(&self, decision: &Decision, slots: SlotSet) -> Outcome<Option<Offer>> {
        if self.schemes.is_clear { self.inner.best_in_shortlist(decision, slots) } else { self.best_wish(decision) }
    }

    fn best_in_backlog(&self, decision: &Decision, backlog: &mut Backlog) -> Outcome<Option<Offer>> {
        if self.schemes.is_clear { self.inner.best_in_backlog(decision, backlog) } else { self.best_wish(decision) }
    }

    fn best_delivery(&self, decision: &Decision, backlog: Option<&mut Backlog>) -> Outcome<Sendable<Slot>> {
        if self.outer.orders_deliveries(decision) { &self.outer } else { &self.inner }.best_delivery(decision, backlog)
    }

    fn orders_deliveries(&self, decision: &Decision) -> bool {
        self.outer.orders_deliveries(decision) || self.inner.orders_deliveries(decision)
    }

    fn wishes(&self, decision: &Decision) -> Outcome<Vec<Wish>> {
        self.outer.vet(decision, self.inner.wishes(decision)?)
    }

    fn vet(&self, decision: &Decision, wishes: Vec<Wish>) -> Outcome<Vec<Wish>> {
        self.outer.vet(decision, self.inner.vet(decision, wishes)?)
    }

    fn offer(&self, decision: &Decision, wish: &Wish) -> Outcome<Offer> {
        self.inner.offer(decision, wish)
    }

    fn relay_under(&self, verdict: usize, slot: Slot, decision: &Decision) -> Option<Offer> {
        self.inner.relay_under(verdict, slot, decision)
    }

    fn on_plan(&mut self, plan: &Arc<ContactPlan>) {
        self.inner.on_plan(plan);
    }

    fn first_note(&self, buffer: &Buffer, copy: &StoredCopy, at: Context) -> Outcome<Note> {
        self.inner.first_note(buffer, copy, at)
    }

    fn accepts(&self, buffer: &Buffer, sender: NodeId, copy: &StoredCopy, at: Context) -> Outcome<bool> {
        Ok(self.outer.accepts(buffer, sender, copy, at)? && self.inner.accepts(buffer, sender, copy, at)?)
    }

    fn has_drop_rules(&self, buffer: &Buffer, at: Context) -> bool {
        self.dropper().has_drop_rules(buffer, at)
    }

    fn room_for(&self, holdings: &Holdings, wanted: RoomWanted, now: Time) -> Bytes {
        self.dropper().room_for(holdings, wanted, now)
    }

    fn plan_room(&self, holdings: &Holdings, wanted: RoomWanted, at: Context, queue: &mut DropQueue) -> Outcome<Bytes> {
        self.dropper().plan_room(holdings, wanted, at, queue)
    }

    fn learns_from_peers(&self) -> bool {
        self.outer.learns_from_peers() || self.inner.learns_from_peers()
    }

    /// A liar's summary is not what it has read.
    fn is_echo_harmless(&self) -> bool {
        false
    }

    fn watches_buffer(&self) -> bool {
        self.outer.watches_buffer() || self.inner.watches_buffer()
    }

    fn listens(&self) -> bool {
        self.outer.listens() || self.inner.listens()
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        let revised = either(self.inner.on_contact_start(peer, now)?, self.outer.on_contact_start(peer, now)?);
        let lie = self.outer.lie(&|| self.inner.export_summary(), now)?;
        let was_masked = self.mask.is_some();
        self.mask = lie.map(|lie| self.mask_for(lie, now)).transpose()?;
        Ok(either(revised, if was_masked || self.mask.is_some() { Revised::Everything } else { Revised::Nothing }))
    }

    fn on_summary(&mut self, peer: NodeId, summary: &dyn Any, now: Time) -> Outcome<Revised> {
        Ok(either(self.inner.on_summary(peer, summary, now)?, self.outer.on_summary(peer, summary, now)?))
    }

    fn on_contact_end(&mut self, contact: &PastContact, buffer: &Buffer) -> Outcome<Revised> {
        Ok(either(self.inner.on_contact_end(contact, buffer)?, self.outer.on_contact_end(contact, buffer)?))
    }

    fn on_buffer_change(&mut self, copy: &StoredCopy, stored: bool, buffer: &Buffer) -> Revised {
        either(self.inner.on_buffer_change(copy, stored, buffer), self.outer.on_buffer_change(copy, stored, buffer))
    }

    fn on_event(&mut self, event: &Event, requests: &mut Vec<Request>) -> Outcome<Revised> {
        Ok(either(self.inner.on_event(event, requests)?, self.outer.on_event(event, requests)?))
    }

    fn lie(&mut self, truth: &dyn Fn() -> Outcome<Table>, now: Time) -> Outcome<Option<Lie>> {
        self.outer.lie(truth, now)
    }

    fn summary(&self) -> &dyn Any {
        self
    }

    fn copy_summary(&self, into: &mut SummaryCopy) {
        let mut copies: Box<[SummaryCopy; 2]> = into.0.take().and_then(|old| old.downcast().ok()).unwrap_or_default();
        self.outer.copy_summary(&mut copies[0]);
        match &self.mask {
            None => self.inner.copy_summary(&mut copies[1]),
            // It has been read once already, so this does not fail.
            Some(Mask::Told(table, _)) => copies[1] = self.inner.import_summary(table).unwrap_or_default(),
            Some(Mask::Persona(persona)) => persona.copy_summary(&mut copies[1]),
        }
        into.0 = Some(copies);
    }

    /// For its size alone: a wrapped scheme runs on no real node.
    fn export_summary(&self) -> Outcome<Table> {
        Ok(Table([self.inner.export_summary()?.0, self.outer.export_summary()?.0].concat()))
    }

    fn import_summary(&self, table: &Table) -> Outcome<SummaryCopy> {
        self.inner.import_summary(table)
    }

    /// How many rows the inner one has, those rows, and the outer one's.
    fn save(&self) -> Outcome<Table> {
        let inner = self.inner.save()?.0;
        Ok(Table([vec![vec![Cell::Number(inner.len() as f64)]], inner, self.outer.save()?.0].concat()))
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        let Some((head, rows)) = table.0.split_first() else { return Ok(()) };
        let [Cell::Number(count)] = head[..] else { return Err(Table::misshapen(head)) };
        let (inner, outer) = rows.split_at_checked(count as usize).ok_or_else(|| Table::misshapen(head))?;
        self.inner.restore(&Table(inner.to_vec()))?;
        self.outer.restore(&Table(outer.to_vec()))
    }
}
