//! A station is joined to one hotspot at a time, and stays with it until it is out of range.

use std::collections::BTreeSet;

use muletrain_core::{LinkChange, LinkEvent, NodeId, RadioId, Time};
use rustc_hash::FxHashMap;

use super::Medium;
use crate::{Network, Run};

/// A station's node and radio.
type Station = (NodeId, RadioId);

#[derive(Default)]
struct InRange {
    /// The last event of the link to each hotspot, in the order that they came into range. It uses the first.
    links: Vec<LinkEvent>,
    /// When it will have joined the first, if it has not yet.
    joins_at: Option<Time>,
}

pub(crate) struct Joins<'r> {
    network: &'r Network,
    seed: u64,
    stations: FxHashMap<Station, InRange>,
    due: BTreeSet<(Time, Station)>,
}

impl<'r> Joins<'r> {
    pub fn new(run: &Run<'r>) -> Self {
        Self { network: run.network, seed: run.seed, stations: FxHashMap::default(), due: BTreeSet::new() }
    }

    /// The next instant at which a station has moved on to another hotspot.
    #[inline]
    pub fn next_due(&self) -> Time {
        self.due.first().map_or(Time::NEVER, |first| first.0)
    }

    /// Takes an event, and tells whether it is of a link that is in use. In an instant, those that end come first.
    pub fn take(&mut self, event: &LinkEvent) -> bool {
        let station = |node| match self.network.radio(node, event.radio)?.medium {
            Medium::Station(joining) => Some(((node, event.radio), joining)),
            _ => None,
        };
        let Some((station, joining)) = station(event.a).or_else(|| station(event.b)) else { return true };
        let InRange { links, joins_at } = self.stations.entry(station).or_default();
        let position = links.iter().position(|link| (link.a, link.b) == (event.a, event.b));
        let is_joined = position == Some(0) && joins_at.is_none();
        match (event.change, position) {
            (LinkChange::Touch, _) => return links.is_empty(),
            (LinkChange::Up, None) => {
                links.push(*event);
                return links.len() == 1;
            }
            (LinkChange::Step, Some(position)) => links[position] = *event,
            (LinkChange::Down, Some(0)) => {
                links.remove(0);
                joins_at.inspect(|time| _ = self.due.remove(&(*time, station)));
                // At least an instant later, so that the link's other events of this one are over.
                let delay = joining.drawn(self.seed, event.time).max(muletrain_core::Span(1));
                *joins_at = (!links.is_empty()).then_some(event.time + delay);
                self.due.extend(joins_at.map(|time| (time, station)));
            }
            (LinkChange::Down, Some(position)) => _ = links.remove(position),
            _ => {}
        }
        is_joined
    }

    /// A link that a station has now moved on to. Ask once the instant's events have been taken.
    pub fn pop_due(&mut self, now: Time) -> Option<LinkEvent> {
        let (time, station) = (self.next_due() <= now).then(|| self.due.pop_first())??;
        let in_range = self.stations.get_mut(&station)?;
        in_range.joins_at = None;
        Some(LinkEvent { time, change: LinkChange::Up, ..in_range.links[0] })
    }
}

/// The links of a world's stream that a run can use, each with the rate that it runs at. Every node that the stream
/// names must be in the network.
pub fn usable<'a>(
    run: &Run<'a>,
    links: impl IntoIterator<Item = LinkEvent, IntoIter: 'a>,
) -> impl Iterator<Item = LinkEvent> + 'a {
    let (network, mut joins, mut links) = (run.network, Joins::new(run), links.into_iter().peekable());
    // A hotspot that has gone flat frees its stations, so with batteries they may use any link.
    let has_stations = run.batteries.iter().all(Option::is_none)
        && network.radios().any(|radio| matches!(radio.medium, Medium::Station(_)));
    let mut instant: Vec<LinkEvent> = Vec::new();
    let joined = std::iter::from_fn(move || {
        if !has_stations {
            return links.next();
        }
        while instant.is_empty() {
            let now = links.peek()?.time.min(joins.next_due());
            instant.extend(std::iter::from_fn(|| links.next_if(|event| event.time == now)));
            instant.sort_unstable_by_key(|event| (event.change != LinkChange::Down, event.a, event.b, event.radio));
            instant.retain(|event| network.rate_of(event).is_some() && joins.take(event));
            instant.extend(std::iter::from_fn(|| joins.pop_due(now)));
            instant.reverse();
        }
        instant.pop()
    });
    joined.filter_map(|event| Some(LinkEvent { rate: Some(network.rate_of(&event)?), ..event }))
}
