//! The transfers that a node has started and not yet settled.

use super::Offer;
use super::buffer::Slot;
use crate::MessageId;

#[derive(Clone, Copy, Debug)]
pub(super) struct Outgoing {
    pub offer: Offer,
    pub slot: Slot,
}

/// A simulated node mostly has one at most, which is kept in place.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct OpenSends {
    /// `None` only if there are no others.
    latest: Option<Outgoing>,
    others: Vec<Outgoing>,
}

impl OpenSends {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.latest.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Outgoing> {
        self.others.iter().chain(&self.latest)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Outgoing> {
        self.others.iter_mut().chain(&mut self.latest)
    }

    #[inline]
    pub fn get(&self, message: MessageId) -> Option<&Outgoing> {
        let is_it = |open: &&Outgoing| open.offer.message == message;
        Some(self.latest.as_ref()?).filter(is_it).or_else(|| self.others.iter().find(is_it))
    }

    #[inline]
    pub fn push(&mut self, open: Outgoing) {
        if let Some(earlier) = &self.latest {
            self.others.push(*earlier);
        }
        self.latest = Some(open);
    }

    #[inline]
    pub fn take(&mut self, message: MessageId) -> Option<Outgoing> {
        let latest = self.latest?;
        if latest.offer.message != message {
            return self.take_earlier(message);
        }
        match self.others.pop() {
            None => self.latest = None,
            earlier => self.latest = earlier,
        }
        Some(latest)
    }

    #[cold]
    fn take_earlier(&mut self, message: MessageId) -> Option<Outgoing> {
        let position = self.others.iter().position(|open| open.offer.message == message)?;
        Some(self.others.swap_remove(position))
    }
}
