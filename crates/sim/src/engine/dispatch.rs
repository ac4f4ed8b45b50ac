//! Who gets a link under our own model: the idle links of the woken nodes are gone through twice, oldest first, to
//! purge and deliver and then to relay.

use muletrain_core::NodeId;
use muletrain_core::node::{Context, LinkId, Node, Peer};
use muletrain_core::random::mix;

use super::attached::{NEVER_BUSY, NodeLinks, RadioState};
use super::links::{LinkKey, OpenLink};
use super::{Engine, pair};
use crate::RunError;

/// A place in a stretch of the listed links, which are in order and end with [`LinkKey::NONE`].
#[derive(Clone, Copy)]
struct Cursor {
    next: usize,
    /// A radio that they all need.
    radio: u32,
}

impl Engine<'_, '_> {
    #[inline]
    pub(super) fn start_transfers(&mut self) -> Result<(), RunError> {
        // Where links are few, most join two nodes that have no other, and need not be listed.
        if let [a, b] = self.woken[..]
            && self.links.is_sparse()
        {
            let (at_a, at_b) = (&self.links.by_node[a.index()], &self.links.by_node[b.index()]);
            if at_a.is_empty() & at_b.is_empty() {
                self.woken.clear();
                return Ok(());
            }
            if let Some(key) = at_a.only().filter(|key| a != b && at_b.only() == Some(*key)) {
                return self.dispatch_alone(key);
            }
        }
        self.dispatch()
    }

    #[inline(never)]
    fn dispatch_alone(&mut self, key: LinkKey) -> Result<(), RunError> {
        self.woken.clear();
        let OpenLink { radios, ends, .. } = self.links.all[key.index()];
        if self.links.is_idle(radios) {
            self.purge_and_deliver(key)?;
        }
        if self.links.is_idle(radios) {
            self.relay(key)?;
        }
        ends.into_iter().for_each(|end| _ = self.refresh(end));
        Ok(())
    }

    #[inline(never)]
    fn dispatch(&mut self) -> Result<(), RunError> {
        let shuffles = !self.shuffles.is_empty() && self.woken.iter().any(|node| self.shuffles[node.index()]);
        let (cursors, has_first_pass) = match self.woken[..] {
            // This is nearly always so. The links of each are in order already, and need only be merged.
            [a, b] if !shuffles => {
                let radios = [self.refresh(a), self.refresh(b)];
                let (end, at_a) = self.list_links(a, 1);
                let (_, at_b) = self.list_links(b, end + 1);
                ([Cursor { next: 1, radio: radios[0] }, Cursor { next: end + 1, radio: radios[1] }], at_a | at_b)
            }
            _ => ([1, 0].map(|next| Cursor { next, radio: NEVER_BUSY }), self.list_and_sort_links(shuffles)),
        };
        self.woken.clear();
        if has_first_pass {
            self.purge_and_deliver_on(cursors)?;
        }
        self.go_through(
            cursors,
            #[inline(always)]
            |engine, key| engine.relay(key),
        )
    }

    /// Brings the state of a node's sole radio up to date, and gives that radio.
    #[inline(always)]
    fn refresh(&mut self, node: NodeId) -> u32 {
        let own = &self.links.by_node[node.index()];
        let state = &mut self.links.radios[own.sole_radio as usize];
        if *state != RadioState::BUSY {
            *state = own.at_leisure.with_errands_of(&self.nodes[own.identity.index()]);
        }
        own.sole_radio
    }

    /// Lists a node's links from `start` on, less those whose far end is busy. Gives where they end, and whether the
    /// first pass may do anything on them.
    #[inline(always)]
    fn list_links(&mut self, node: NodeId, start: usize) -> (usize, bool) {
        if self.links.is_sparse() {
            self.list_rows::<2>(node, start)
        } else {
            self.list_rows::<{ NodeLinks::ROW }>(node, start)
        }
    }

    /// Neither how many links a node has nor which are idle can be predicted. So whole rows are gone through, and each
    /// link is written, to be kept only if its far end is idle.
    #[inline(always)]
    fn list_rows<const WIDTH: usize>(&mut self, node: NodeId, start: usize) -> (usize, bool) {
        let (own, radios) = (&self.links.by_node[node.index()], &self.links.radios[..]);
        let rows = own.rows::<WIDTH>();
        if self.listed.len() <= start + WIDTH * rows.len() {
            self.listed.resize(start + WIDTH * rows.len() + 1, LinkKey::NONE);
        }
        let (listed, mut end, mut far_ends) = (&mut self.listed[..], start, 0);
        for row in rows {
            let (room, mut kept) = (&mut listed[end..][..WIDTH], 0);
            for link in row {
                let far_end = radios[link.far_radio as usize];
                room[kept] = link.key;
                kept += usize::from(far_end != RadioState::BUSY);
                far_ends |= far_end.0;
            }
            end += kept;
        }
        listed[end] = LinkKey::NONE;
        (end, radios[own.sole_radio as usize].has_first_pass_with(far_ends))
    }

    /// Lists the links of all the woken nodes in one stretch. Tells whether the first pass may do anything.
    #[inline(never)]
    fn list_and_sort_links(&mut self, shuffles: bool) -> bool {
        let mut woken = std::mem::take(&mut self.woken);
        self.searches += 1;
        let mut kept = 0;
        for position in 0..woken.len() {
            let node = woken[position];
            let is_new =
                std::mem::replace(&mut self.links.by_node[node.index()].found_woken, self.searches) != self.searches;
            let radio = self.refresh(node);
            woken[kept] = node;
            kept += usize::from(is_new & (self.links.radios[radio as usize] != RadioState::BUSY));
        }
        woken.truncate(kept);
        let (end, has_first_pass) = woken.iter().fold((1, false), |(start, any), node| {
            let (end, has_first_pass) = self.list_links(*node, start);
            (end, any | has_first_pass)
        });
        (self.listed[end], self.woken) = (LinkKey::NONE, woken);
        if shuffles {
            let draw = mix(mix(self.run.seed) ^ self.now.0 as u64);
            self.listed[1..end].sort_unstable_by_key(|key| mix(draw ^ key.age()));
        } else {
            self.listed[1..end].sort_unstable();
        }
        has_first_pass
    }

    /// Takes each listed link that is idle when its turn comes. One between two woken nodes is listed twice.
    #[inline(always)]
    fn go_through(
        &mut self,
        mut cursors: [Cursor; 2],
        take: impl Fn(&mut Self, LinkKey) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let mut last = LinkKey::NONE;
        loop {
            let is_busy = |radio: u32| self.links.radios[radio as usize] == RadioState::BUSY;
            let head = |it: Cursor| self.listed[it.next].0 | u64::from(is_busy(it.radio)).wrapping_neg();
            let heads = [head(cursors[0]), head(cursors[1])];
            let key = LinkKey(heads[0].min(heads[1]));
            if key == LinkKey::NONE {
                return Ok(());
            }
            (0..2).for_each(|side| cursors[side].next += usize::from(heads[side] == key.0));
            if std::mem::replace(&mut last, key) != key && self.links.is_idle(self.links.all[key.index()].radios) {
                take(self, key)?;
            }
        }
    }

    #[inline(never)]
    fn purge_and_deliver_on(&mut self, cursors: [Cursor; 2]) -> Result<(), RunError> {
        self.go_through(
            cursors,
            #[inline(always)]
            |engine, key| engine.purge_and_deliver(key),
        )
    }

    #[inline(always)]
    fn purge_and_deliver(&mut self, key: LinkKey) -> Result<(), RunError> {
        let link = &self.links.all[key.index()];
        let at = Context { now: self.now, catalog: &self.catalog };
        let [a, b] = pair(&mut self.nodes, link.nodes);
        let is_at_rest = self.links.rested_at[key.index()] == a.changes() + b.changes();
        if is_at_rest | (a.can_only_relay_to(link.nodes[1]) & b.can_only_relay_to(link.nodes[0])) {
            return Ok(());
        }
        a.advance(at.now, &mut ());
        b.advance(at.now, &mut ());
        a.purge(link.ids[0], b.lists(), at, &mut self.tally.at(link.nodes[0]));
        b.purge(link.ids[1], a.lists(), at, &mut self.tally.at(link.nodes[1]));
        if let Some(offer) = a.next_delivery(link.ids[0], b, at)? {
            return self.start_transfer(key, 0, &offer);
        }
        if let Some(offer) = b.next_delivery(link.ids[1], a, at)? {
            return self.start_transfer(key, 1, &offer);
        }
        self.links.rested_at[key.index()] = rest_of([a, b], link.ids);
        if a.can_only_relay_to(link.nodes[1]) | b.can_only_relay_to(link.nodes[0]) {
            link.ends.into_iter().for_each(|end| _ = self.refresh(end));
        }
        Ok(())
    }

    #[inline(always)]
    fn relay(&mut self, key: LinkKey) -> Result<(), RunError> {
        if self.script.is_some() {
            let chosen = self.scripted_relay(key)?;
            return chosen.map_or(Ok(()), |(sender, offer)| self.start_transfer(key, sender, &offer));
        }
        let (link, at) = (&self.links.all[key.index()], Context { now: self.now, catalog: &self.catalog });
        let [a, b] = pair(&mut self.nodes, link.nodes);
        if self.links.rested_at[key.index()] == a.changes() + b.changes() {
            return Ok(());
        }
        // By reference, as copying an offer that has just been written stalls the processor.
        match a.next_relay(link.ids[0], b, at) {
            Ok(Some(ref offer)) => return self.start_transfer(key, 0, offer),
            other => other?,
        };
        match b.next_relay(link.ids[1], a, at) {
            Ok(Some(ref offer)) => return self.start_transfer(key, 1, offer),
            other => other?,
        };
        self.links.rested_at[key.index()] = rest_of([a, b], link.ids);
        Ok(())
    }
}

/// The changes of a link's ends together, if both are at rest. Otherwise zero.
#[inline]
fn rest_of([a, b]: [&Node; 2], ids: [LinkId; 2]) -> u64 {
    if a.is_at_rest(ids[0], b.lists()) && b.is_at_rest(ids[1], a.lists()) { a.changes() + b.changes() } else { 0 }
}
