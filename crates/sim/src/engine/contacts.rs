//! Contacts starting and ending.

use muletrain_core::collections::prefetch_one;
use muletrain_core::node::Peer;
use muletrain_core::{LinkChange, LinkEvent, NodeId};

use super::attached::FIRST_RADIO;
use super::links::{LinkKey, OpenLink, wake};
use super::{Engine, pair};
use crate::network::rate_between;
use crate::tally::Way;
use crate::{EventKind, RunError};

impl Engine<'_, '_> {
    /// Asks for the nodes that some events will touch, all at once.
    #[inline(never)]
    pub(super) fn prefetch_ends<'e>(&self, events: impl Iterator<Item = &'e LinkEvent> + Clone) {
        let ends = || events.clone().flat_map(|event| [event.a, event.b]).filter(|end| end.index() < self.nodes.len());
        for end in ends() {
            prefetch_one(&self.links.by_node[end.index()]);
            self.nodes[end.index()].prefetch_fields();
        }
        for end in ends() {
            self.links.prefetch(end);
            self.nodes[end.index()].prefetch_contents();
        }
    }

    /// Ends the contacts that `events` name, oldest first, and empties it.
    #[inline]
    pub(super) fn end_contacts(&mut self, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        if let [event] = &events[..] {
            let found = self.links.find(event);
            events.clear();
            return found.map_or(Ok(()), |key| self.end_contact(key));
        }
        self.ending.clear();
        self.ending.extend(events.drain(..).filter_map(|event| self.links.find(&event)));
        self.ending.sort_unstable();
        self.ending.dedup();
        (0..self.ending.len()).try_for_each(|position| self.end_contact(self.ending[position]))
    }

    fn end_contact(&mut self, key: LinkKey) -> Result<(), RunError> {
        match &self.links.all[key.index()] {
            link if link.transfer.is_none() => link.wake(&mut self.woken),
            _ => self.abort_transfer(key),
        }
        self.links.remove(key);
        let link = &self.links.all[key.index()];
        self.nodes[link.nodes[0].index()].link_down(link.ids[0], self.now)?;
        self.nodes[link.nodes[1].index()].link_down(link.ids[1], self.now)?;
        self.tally.log_link(EventKind::LinkDown, link.way(0), None);
        Ok(())
    }

    /// Starts the contacts that `events` name, lower pair first, and empties it.
    #[inline(never)]
    pub(super) fn start_contacts(&mut self, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        events.sort_unstable_by_key(LinkEvent::link);
        for event in events.iter() {
            self.run.network.check_node(event.b)?;
            if event.change == LinkChange::Step {
                return Err(RunError::Invalid(format!("the rate of an ideal link steps at {} s", self.now)));
            }
            if event.a >= event.b || self.links.find(event).is_some() {
                let (a, b) = (event.a.0, event.b.0);
                let problem =
                    format!("link {a}-{b} at {} s is up already, or does not name its lower node first", self.now);
                return Err(RunError::Invalid(problem));
            }
            if let [Some(a), Some(b)] = [event.a, event.b].map(|end| self.links.radio_number(end, event.radio)) {
                self.meet(event, [a, b])?;
            }
        }
        events.clear();
        Ok(())
    }

    /// Tells both ends of a new contact between two radios, and opens its link unless it has no length.
    #[inline]
    fn meet(&mut self, event: &LinkEvent, radios: [u32; 2]) -> Result<(), RunError> {
        let (now, ends) = (self.now, [event.a, event.b]);
        let nodes = ends.map(|end| self.links.by_node[end.index()].identity);
        let ports = radios.map(|radio| self.links.ports[radio as usize]);
        let Some(rate) = rate_between([(ports[0].rate, nodes[0]), (ports[1].rate, nodes[1])], event) else {
            return Ok(());
        };
        let key = self.links.next_key()?;
        let way = Way { from: event.a, to: event.b, radio: Some(event.radio) };
        let [a, b] = pair(&mut self.nodes, nodes);
        if event.change == LinkChange::Touch {
            if a.start_touch(nodes[1], now)? & b.start_touch(nodes[0], now)? {
                self.exchange_summaries(nodes)?;
                (0..2).try_for_each(|end| self.nodes[nodes[end].index()].end_touch(nodes[1 - end], now))?;
            }
            [EventKind::LinkUp, EventKind::LinkDown].into_iter().for_each(|kind| self.tally.log_link(kind, way, None));
            wake(ends, nodes, ports[0].is_shared, &mut self.woken);
            return Ok(());
        }
        let same_scheme = self.kin[nodes[0].index()] == self.kin[nodes[1].index()];
        let (at_a, at_b) = (a.link_up(nodes[1], same_scheme, now)?, b.link_up(nodes[0], same_scheme, now)?);
        if at_a.starts_contact {
            self.exchange_summaries(nodes)?;
        }
        self.tally.log_link(EventKind::LinkUp, way, None);
        let path = self.airwaves.as_mut().and_then(|airwaves| airwaves.attach(event, key));
        let radios = path
            .filter(|_| ports[0].is_shared)
            .map_or(radios.map(|radio| FIRST_RADIO + radio), |path| self.links.stand_in(path));
        let link = OpenLink {
            key,
            ends,
            nodes,
            ids: [at_a.id, at_b.id],
            radios,
            kind: event.radio,
            rate,
            path,
            transfer: None,
        };
        link.wake(&mut self.woken);
        self.links.insert(link);
        Ok(())
    }

    #[inline]
    fn exchange_summaries(&mut self, nodes: [NodeId; 2]) -> Result<(), RunError> {
        let [a, b] = pair(&mut self.nodes, nodes);
        self.summary_meter.count([a, b], self.now);
        let are_kin = || self.kin[nodes[0].index()] == self.kin[nodes[1].index()];
        let both_learn = a.learns_from_peers() && b.learns_from_peers();
        let needs_copy = both_learn && !(are_kin() && a.is_echo_harmless() && b.is_echo_harmless());
        if needs_copy {
            a.copy_summary(&mut self.summary);
        }
        if a.learns_from_peers() {
            a.hear(nodes[1], b.summary(), self.now)?;
        }
        if b.learns_from_peers() {
            b.hear(nodes[0], if needs_copy { self.summary.get() } else { a.summary() }, self.now)?;
        }
        Ok(())
    }
}
