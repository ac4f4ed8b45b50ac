//! Transfers from start to end.

use muletrain_core::Time;
use muletrain_core::node::{Context, Offer};

use super::Engine;
use super::attached::RadioState;
use super::finishes::Seat;
use super::links::{LinkKey, Transfer};
use crate::{EventKind, RunError};

impl Engine<'_, '_> {
    pub(super) fn start_transfer(&mut self, key: LinkKey, sender: usize, offer: &Offer) -> Result<(), RunError> {
        if self.script.is_some() && self.hold(key, sender, *offer) {
            return Ok(());
        }
        let link = &mut self.links.all[key.index()];
        let (from, to) = (link.nodes[sender], link.nodes[1 - sender]);
        let at = Context { now: self.now, catalog: &self.catalog };
        if let Err(refusal) = self.nodes[to.index()].admit_chosen(offer, at, &mut self.tally.at(to))? {
            let problem = format!("the scheme of node {} had room for a copy, then refused it ({refusal:?})", to.0);
            return Err(RunError::Scheme(problem.into()));
        }
        self.nodes[from.index()].send(offer, &mut ());
        self.tally.log_link(EventKind::Started, link.way(sender), Some(offer.message));
        link.radios.iter().for_each(|radio| self.links.radios[*radio as usize] = RadioState::BUSY);
        if self.batteries.is_some() {
            self.stirred.extend(link.ends);
        }
        let path = self.airwaves.as_ref().and(link.path);
        let finish = if path.is_none() { self.now + link.rate.time_for(offer.size) } else { Time::NEVER };
        let seat = if path.is_none() { self.finishes.push(finish, key) } else { Seat::NONE };
        link.transfer = Some(Transfer { is_reply: sender == 1, seat, message: offer.message, finish });
        if let Some(path) = path {
            self.send_on_air(key, path, sender, offer);
        }
        self.trim_partials(to);
        Ok(())
    }

    /// Has a transfer on the air finish in this instant.
    pub(super) fn finish_now(&mut self, key: LinkKey) {
        self.links.all[key.index()].transfer.iter_mut().for_each(|transfer| transfer.finish = self.now);
        self.finishes.push(self.now, key);
    }

    /// The offer of a link's transfer.
    #[inline]
    pub(super) fn offer_of(&self, key: LinkKey, transfer: Transfer) -> Offer {
        let sender = self.links.all[key.index()].nodes[transfer.sender()];
        *self.nodes[sender.index()].open_offer(transfer.message).expect("a sender has its offer until it is settled")
    }

    /// Frees the radios of a link whose transfer is over, and wakes its ends.
    #[inline(always)]
    fn release(&mut self, key: LinkKey) {
        let link = &self.links.all[key.index()];
        link.radios.iter().for_each(|radio| self.links.radios[*radio as usize] = RadioState::IDLE);
        link.wake(&mut self.woken);
        if self.batteries.is_some() {
            self.stirred.extend(link.ends);
        }
    }

    /// Finishes the transfers that are due now, oldest link first.
    #[inline]
    pub(super) fn finish_transfers(&mut self) {
        if self.finishes.next_time() == self.now
            && let Some(first) = self.finishes.pop_due(self.now)
        {
            if self.finishes.next_time() == self.now { self.finish_several(first) } else { self.finish_transfer(first) }
        }
    }

    #[inline(never)]
    fn finish_several(&mut self, first: LinkKey) {
        self.ending.clear();
        self.ending.extend([first].into_iter().chain(std::iter::from_fn(|| self.finishes.pop_due(self.now))));
        self.ending.sort_unstable();
        (0..self.ending.len()).for_each(|position| self.finish_transfer(self.ending[position]));
    }

    /// Does nothing if the transfer has been aborted.
    fn finish_transfer(&mut self, key: LinkKey) {
        let link = &mut self.links.all[key.index()];
        let Some(transfer) = link.transfer.take_if(|it| it.finish == self.now && link.key == key) else { return };
        self.release(key);
        let (sender, offer) = (transfer.sender(), self.offer_of(key, transfer));
        if self.keepers.is_some() {
            self.count_kept_transfer(key, sender, &offer);
        } else {
            self.tally.transferred(self.links.all[key.index()].way(sender), &offer, &self.catalog[offer.message]);
        }
        let (link, at) = (&self.links.all[key.index()], Context { now: self.now, catalog: &self.catalog });
        let (receiver, from, to) = (1 - sender, link.nodes[sender], link.nodes[1 - sender]);
        self.nodes[to.index()].receive(link.ids[receiver], &offer, at, &mut self.tally.at(to));
        self.nodes[from.index()].confirm(link.ids[sender], offer.message, at, &mut self.tally.at(from));
    }

    /// Aborts a link's transfer, if it has one.
    #[inline]
    pub(super) fn abort_transfer(&mut self, key: LinkKey) {
        let Some(transfer) = self.links.all[key.index()].transfer.take() else { return };
        self.finishes.cancel(transfer.seat);
        let (link, sender, offer) = (&self.links.all[key.index()], transfer.sender(), self.offer_of(key, transfer));
        self.nodes[link.nodes[1 - sender].index()].abandon(&offer, Context { now: self.now, catalog: &self.catalog });
        self.nodes[link.nodes[sender].index()].abort(offer.message, &mut ());
        self.tally.aborted(link.way(sender), offer.message);
        let path = self.airwaves.as_ref().and(link.path);
        self.release(key);
        path.inspect(|path| self.cut_on_air(key, *path, sender, &offer));
    }
}
