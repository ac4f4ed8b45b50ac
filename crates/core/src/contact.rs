//! Contacts, and the stream of links going up and down that the engine runs on.

use std::hint::select_unpredictable;

use crate::collections::TimeSort;
use crate::{NodeId, RadioId, Rate, Span, Time};

/// Two nodes in range of each other on one kind of radio. The derived order is oldest first, then the lower pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Contact {
    /// When it starts.
    pub start: Time,
    /// The lower node.
    pub a: NodeId,
    /// The higher node.
    pub b: NodeId,
    /// The kind of radio.
    pub radio: RadioId,
    /// When it ends: never before it starts.
    pub end: Time,
}

impl Contact {
    /// How long it lasts.
    pub fn duration(&self) -> Span {
        self.end - self.start
    }
}

/// What happens to a link. Within an instant, links go down before others come up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LinkChange {
    /// A contact ends.
    Down,
    /// A contact starts.
    Up,
    /// A contact of zero length: a meeting that carries nothing.
    Touch,
    /// A link that is up changes its rate.
    Step,
}

/// One item of a link stream.
///
/// A stream is in order of time, and has at most one event for a link in an instant: contacts that overlap or
/// touch are merged first. The order within an instant is free, as the engine settles it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkEvent {
    /// When it happens.
    pub time: Time,
    /// The lower node.
    pub a: NodeId,
    /// The higher node.
    pub b: NodeId,
    /// The kind of radio.
    pub radio: RadioId,
    /// What happens.
    pub change: LinkChange,
    /// The most that it carries from now on, where its distance or a trace says so. Its radios may be slower.
    pub rate: Option<Rate>,
}

impl LinkEvent {
    /// The link that it happens to: the lower node, the higher, and the kind of radio.
    #[inline]
    pub fn link(&self) -> (NodeId, NodeId, RadioId) {
        (self.a, self.b, self.radio)
    }
}

/// The link stream of merged contacts that are sorted by their start.
pub fn link_events(contacts: &[Contact]) -> Vec<LinkEvent> {
    Endings::of(contacts).stream(contacts).collect()
}

/// The order in which contacts end. With it their link stream is made as it is read, and takes no memory.
#[derive(Clone, Debug, Default)]
pub struct Endings(Vec<usize>);

impl Endings {
    /// For merged contacts that are sorted by their start.
    pub fn of(contacts: &[Contact]) -> Self {
        let (mut lasting, mut count) = (vec![0; contacts.len()], 0);
        for (position, contact) in contacts.iter().enumerate() {
            lasting[count] = position;
            count += usize::from(contact.end > contact.start);
        }
        lasting.truncate(count);
        TimeSort::default().sort(&mut lasting, |position| contacts[*position].end, |_| ());
        Self(lasting)
    }

    /// The link stream of those same contacts.
    #[inline]
    pub fn stream<'a>(&'a self, contacts: &'a [Contact]) -> impl Iterator<Item = LinkEvent> + 'a {
        let (mut started, mut ended) = (0, 0);
        std::iter::from_fn(move || {
            let (next, over) = (contacts.get(started), self.0.get(ended).map(|position| &contacts[*position]));
            let is_end = over.is_some_and(|over| next.is_none_or(|next| over.end <= next.start));
            let &Contact { start, a, b, radio, end } = select_unpredictable(is_end, over, next)?;
            (started, ended) = (started + usize::from(!is_end), ended + usize::from(is_end));
            let beginning = select_unpredictable(end > start, LinkChange::Up, LinkChange::Touch);
            let change = select_unpredictable(is_end, LinkChange::Down, beginning);
            Some(LinkEvent { time: select_unpredictable(is_end, end, start), a, b, radio, change, rate: None })
        })
    }
}
