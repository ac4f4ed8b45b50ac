//! One update of the hosts: who gets a turn, in what order, and what a host does with it.

use std::cmp::Reverse;

use muletrain_core::node::Context;
use muletrain_core::random::mix;
use muletrain_core::scheme::Acks;
use muletrain_core::{Bytes, NodeId};

use super::Hosts;
use super::offers::{offer_on, purge};
use crate::RunError;
use crate::engine::Engine;
use crate::engine::links::LinkKey;

/// One host's chance on one link.
#[derive(Clone, Copy)]
pub(super) struct FreeLink {
    key: LinkKey,
    other: NodeId,
}

impl Hosts<'_> {
    #[inline(never)]
    pub(super) fn update_hosts(&mut self, engine: &mut Engine) -> Result<(), RunError> {
        (self.updates, self.turn) = (self.updates + 1, 0);
        self.draw = engine.run.seed << 32 ^ mix(self.updates);
        for position in 0..self.woken.len() {
            let node = self.woken[position];
            if !self.hosts[node.index()].engaged {
                self.offer_links(engine, node);
            } else if self.has_sent(engine, node) {
                self.give_turn(node);
            }
        }
        self.turns.sort_unstable_by_key(|turn| !turn);
        while let Some(turn) = self.next_turn() {
            self.turn = turn;
            let node = NodeId(turn as u32);
            if !self.hosts[node.index()].engaged {
                self.take_turn(engine, node)?;
            } else if self.has_sent(engine, node) {
                self.end_sending(engine, node)?;
            }
        }
        self.woken.iter().for_each(|node| self.hosts[node.index()].is_woken = false);
        self.woken.clear();
        if !self.late.is_empty() {
            std::mem::swap(&mut self.woken, &mut self.late);
            self.woken.iter().for_each(|node| self.hosts[node.index()].is_woken = true);
        }
        Ok(())
    }

    #[inline]
    fn next_turn(&mut self) -> Option<u64> {
        match self.added_turns.peek() {
            Some(added) if self.turns.last().is_none_or(|known| added.0 < *known) => {
                self.added_turns.pop().map(|it| it.0)
            }
            _ => self.turns.pop(),
        }
    }

    /// Whether a host's transfer is over, and waits for its turn.
    #[inline]
    fn has_sent(&self, engine: &Engine, node: NodeId) -> bool {
        self.hosts[node.index()].sending.is_some_and(|(key, _)| {
            let link = &engine.links.all[key.index()];
            link.key != key || link.transfer.is_none()
        })
    }

    /// The turn of a host that [has sent](Self::has_sent): it frees itself and its receiver, and has the first choice.
    #[inline]
    fn end_sending(&mut self, engine: &mut Engine, node: NodeId) -> Result<(), RunError> {
        let receiver = self.hosts[node.index()].sending.take().and_then(|(_, receiver)| receiver);
        let ends = || [node].into_iter().chain(receiver);
        ends().for_each(|end| self.hosts[end.index()].engaged = false);
        // Its buffer may be overfull.
        let at = Context { now: engine.now, catalog: &engine.catalog };
        engine.nodes[node.index()].shed(Bytes::ZERO, at, &mut engine.tally.at(node))?;
        self.take_turn(engine, node)?;
        for end in ends() {
            if !self.hosts[end.index()].engaged && !self.offer_links(engine, end) {
                self.late.push(end);
            }
        }
        Ok(())
    }

    /// Gives a turn to both ends of each link from a free host to another. Tells whether none of those is past.
    #[inline]
    fn offer_links(&mut self, engine: &Engine, node: NodeId) -> bool {
        if engine.links.by_node[node.index()].is_empty() {
            return true;
        }
        let count = self.list_chances(engine, node);
        let own = count == 0 || self.give_turn(node);
        (0..count).fold(own, |all, chance| all & self.give_turn(self.chances[chance].other))
    }

    /// Gives a host its turn in this update. Tells whether that is not past.
    #[inline(always)]
    fn give_turn(&mut self, node: NodeId) -> bool {
        let listed_at = &mut self.hosts[node.index()].listed_at;
        let has_begun = self.turn > 0;
        if !has_begun && *listed_at == self.updates {
            return true;
        }
        let place = if self.rules.shuffled { mix(self.draw ^ u64::from(node.0)) << 32 } else { 0 };
        let turn = 1 << 63 | place | u64::from(node.0);
        if turn > self.turn && std::mem::replace(listed_at, self.updates) != self.updates {
            if has_begun { self.added_turns.push(Reverse(turn)) } else { self.turns.push(turn) }
        }
        turn >= self.turn
    }

    /// Lists a host's links to free hosts, if either end has woken, and gives how many there are.
    #[inline(always)]
    fn list_chances(&mut self, engine: &Engine, node: NodeId) -> usize {
        let (attached, own) = (engine.links.by_node[node.index()].attached(), &self.hosts[node.index()]);
        if self.chances.len() < attached.len() {
            self.chances.resize(attached.len(), FreeLink { key: LinkKey::NONE, other: node });
        }
        let (chances, mut count) = (&mut self.chances[..], 0);
        for link in attached {
            let other = &self.hosts[link.other.index()];
            chances[count] = FreeLink { key: link.key, other: link.other };
            count += usize::from(!other.engaged & (own.is_woken | other.is_woken));
        }
        if own.has_several_radios {
            sort_by_radio(engine, &mut chances[..count]);
        }
        count
    }

    /// A host delivers what it can, or else asks its peers for what is addressed to it, or else relays.
    fn take_turn(&mut self, engine: &mut Engine, node: NodeId) -> Result<(), RunError> {
        let count = self.list_chances(engine, node);
        let (chances, own) = (&self.chances[..count], &engine.nodes[node.index()]);
        let has_first_pass = |chance: &FreeLink| {
            !(own.can_only_relay_to(chance.other) & engine.nodes[chance.other.index()].can_only_relay_to(node))
        };
        if chances.iter().fold(false, |any, chance| any | has_first_pass(chance))
            && self.deliver(engine, node, count)?
        {
            return Ok(());
        }
        for chance in 0..count {
            let FreeLink { key, other } = self.chances[chance];
            if self.try_sending(engine, key, [node, other], false)? {
                break;
            }
        }
        Ok(())
    }

    /// Starts a delivery by a host on one of its chances, or else one to it, and tells whether there was any.
    #[inline(never)]
    fn deliver(&mut self, engine: &mut Engine, node: NodeId, chances: usize) -> Result<bool, RunError> {
        for asks in [false, true] {
            for chance in 0..chances {
                let FreeLink { key, other } = self.chances[chance];
                let [from, to] = if asks { [other, node] } else { [node, other] };
                if self.hosts[from.index()].acks == Acks::Lists {
                    purge(engine, key, usize::from(to < from));
                }
                if self.try_sending(engine, key, [from, to], true)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Starts a delivery or a relay from one host to another, and tells whether there was any.
    #[inline(always)]
    fn try_sending(
        &mut self,
        engine: &mut Engine,
        key: LinkKey,
        [from, to]: [NodeId; 2],
        delivers: bool,
    ) -> Result<bool, RunError> {
        let sender = usize::from(to < from);
        // By reference, as copying an offer that has just been written stalls the processor.
        match offer_on(engine, key, sender, delivers) {
            Ok(Some(ref offer)) => engine.start_transfer(key, sender, offer)?,
            other => return Ok(other.map(|_| false)?),
        }
        self.hosts[from.index()].sending = Some((key, Some(to)));
        (self.hosts[from.index()].engaged, self.hosts[to.index()].engaged) = (true, true);
        Ok(true)
    }
}

#[inline(never)]
fn sort_by_radio(engine: &Engine, chances: &mut [FreeLink]) {
    chances.sort_by_key(|chance| engine.links.all[chance.key.index()].kind);
}
