//! The engine on links that are not ideal.
//!
//! A link on shared air goes through three stages: its radios are in range; a station has joined; and the two ends
//! have greeted each other with their summaries and lists. Only then is it up for the nodes.

use muletrain_core::node::{Context, List, Node, Offer, Partials, Peer};
use muletrain_core::{Bytes, LinkChange, LinkEvent, Message, MessageId, NodeId, Time};

use super::links::LinkKey;
use super::summaries::size_of_summary;
use super::{Engine, Referee};
use crate::link::Medium;
use crate::link::air::{Air, PathId};
use crate::link::joins::Joins;
use crate::{Run, RunError};

/// The bytes for each message in a node's lists, as the difference from the number before it.
const LIST_ENTRY: u64 = 2;
/// Encoding a summary is slow, so a node's is measured at ever longer intervals: up to so many contacts for each
/// [`SMALL_SUMMARY`] bytes of it.
const MEASURE_EVERY: u32 = 16;
const SMALL_SUMMARY: u64 = 2048;

/// What a path is used for.
#[derive(Clone, Copy)]
enum PathUse {
    Nothing,
    Greeting(LinkEvent),
    Link(LinkKey),
}

/// The part of the layer that the engine's transfers reach.
pub(super) struct Airwaves {
    pub air: Air,
    /// By path.
    uses: Vec<PathUse>,
    /// By node, access points apart from their sink. An attempt goes by its message's number and its own handle.
    partials: Vec<Partials<(u64, MessageId)>>,
}

impl Airwaves {
    /// `None` if every radio is ideal.
    pub fn of(run: &Run) -> Option<Box<Self>> {
        let media = || run.network.radios().map(|radio| radio.medium);
        media().any(|medium| medium != Medium::Ideal).then(|| {
            let partials = vec![Partials::default(); run.network.nodes.len()];
            Box::new(Self { air: Air::new(media()), uses: Vec::new(), partials })
        })
    }

    fn set_use(&mut self, path: PathId, to: PathUse) -> PathUse {
        self.uses.resize(self.uses.len().max(path.0 as usize + 1), PathUse::Nothing);
        std::mem::replace(&mut self.uses[path.0 as usize], to)
    }

    /// The path of a link that is coming up, unless it is ideal.
    pub fn attach(&mut self, link: &LinkEvent, key: LinkKey) -> Option<PathId> {
        self.air.find(link).inspect(|path| _ = self.set_use(*path, PathUse::Link(key)))
    }
}

/// Another referee, on such links.
pub(super) struct Measured<'r> {
    inner: &'r mut dyn Referee,
    joins: Joins<'r>,
    /// When the air next finishes something.
    air_due: Time,
    finished: Vec<PathId>,
    greeted: Vec<LinkEvent>,
    out_of_range: Vec<LinkEvent>,
    /// By node: its contacts so far, and the last size of its summary.
    summaries: Vec<(u32, u64)>,
}

impl<'r> Measured<'r> {
    pub fn new(inner: &'r mut dyn Referee, run: &Run<'r>) -> Self {
        let (finished, greeted, out_of_range) = Default::default();
        let summaries = vec![(0, 0); run.network.nodes.len()];
        Self { inner, joins: Joins::new(run), air_due: Time::NEVER, finished, greeted, out_of_range, summaries }
    }

    /// What a node tells a new peer.
    fn greeting(&mut self, node: &Node, now: Time) -> u64 {
        let (contacts, summary) = &mut self.summaries[node.id().index()];
        *contacts += 1;
        let interval = MEASURE_EVERY * (*summary / SMALL_SUMMARY + 1).next_power_of_two() as u32;
        if contacts.is_power_of_two() || contacts.is_multiple_of(interval) {
            *summary = size_of_summary(node, now).unwrap_or(0) as u64;
        }
        let lists = [List::Held, List::KnownDelivered, List::Remembered];
        *summary + LIST_ENTRY * lists.into_iter().map(|list| node.lists().count(list) as u64).sum::<u64>()
    }

    /// Starts the greeting on a link that has been joined. `false` if it needs none.
    fn greet(&mut self, engine: &mut Engine, event: &LinkEvent) -> bool {
        let network = engine.run.network;
        let Some(path) = engine.air().find(event).filter(|_| network.medium_of(event).is_shared()) else {
            return false;
        };
        let greeting = |end: NodeId| self.greeting(&engine.nodes[network.identity(end).index()], engine.now);
        let size = Bytes([event.a, event.b].map(greeting).iter().sum());
        if size > Bytes::ZERO {
            engine.airwaves().set_use(path, PathUse::Greeting(*event));
            engine.air().start(path, 0, size);
        }
        size > Bytes::ZERO
    }
}

impl Referee for Measured<'_> {
    #[inline]
    fn next_due(&self) -> Time {
        self.inner.next_due().min(self.joins.next_due()).min(self.air_due)
    }

    fn removal(&self, message: &Message) -> Time {
        self.inner.removal(message)
    }

    fn begin_instant(&mut self, engine: &mut Engine) -> bool {
        let now = engine.now;
        engine.air().finish(now, &mut self.finished);
        for path in self.finished.drain(..) {
            match engine.airwaves().uses[path.0 as usize] {
                PathUse::Link(key) => engine.finish_now(key),
                PathUse::Greeting(event) => self.greeted.push(event),
                PathUse::Nothing => {}
            }
        }
        self.inner.begin_instant(engine) | !self.greeted.is_empty() | (self.joins.next_due() == now)
    }

    fn end_contacts(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        events.sort_unstable_by_key(LinkEvent::link);
        for event in events.iter() {
            let Some(path) = engine.air().find(event) else { continue };
            self.joins.take(event);
            self.out_of_range.push(*event);
            match engine.airwaves().set_use(path, PathUse::Nothing) {
                PathUse::Link(key) => engine.last_purge(key),
                _ => {
                    let now = engine.now;
                    engine.air().stop(path, now);
                    self.greeted.retain(|other| other.link() != event.link());
                }
            }
        }
        self.inner.end_contacts(engine, events)?;
        self.out_of_range.drain(..).for_each(|event| engine.air().close(&event));
        Ok(())
    }

    fn start_contacts(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        let (network, now) = (engine.run.network, engine.now);
        events.sort_unstable_by_key(LinkEvent::link);
        events.iter().try_for_each(|event| network.check_node(event.a.max(event.b)))?;
        events.retain(|event| {
            let Some(rate) = network.rate_of(event) else { return false };
            match (network.medium_of(event), event.change, engine.air().find(event)) {
                // The engine refuses a link that is up already.
                (Medium::Ideal, ..) | (_, LinkChange::Up, Some(_)) => return true,
                (_, LinkChange::Step, Some(path)) => engine.air().set_rate(path, rate, now),
                (_, LinkChange::Up, None) => {
                    let number =
                        |end| engine.links.radio_number(end, event.radio).expect("a link with a rate has its radios");
                    let radios = [event.a, event.b].map(|end| number(end) as usize);
                    engine.air().open(event, radios, rate, now);
                }
                _ => {}
            }
            self.joins.take(event) && event.change != LinkChange::Step
        });
        events.extend(std::iter::from_fn(|| self.joins.pop_due(now)));
        events.retain(|event| event.change != LinkChange::Up || !self.greet(engine, event));
        events.append(&mut self.greeted);
        self.inner.start_contacts(engine, events)
    }

    fn start_transfers(&mut self, engine: &mut Engine, is_event: bool) -> Result<(), RunError> {
        self.inner.start_transfers(engine, is_event)?;
        let now = engine.now;
        engine.air().settle(now);
        self.air_due = engine.air().next_due();
        Ok(())
    }
}

impl Engine<'_, '_> {
    fn airwaves(&mut self) -> &mut Airwaves {
        self.airwaves.as_mut().expect("only links that are not ideal come here")
    }

    pub(super) fn air(&mut self) -> &mut Air {
        &mut self.airwaves().air
    }

    /// Puts a transfer that has been admitted on the air, less what the receiver kept of it.
    pub(super) fn send_on_air(&mut self, key: LinkKey, path: PathId, sender: usize, offer: &Offer) {
        let (link, now) = (self.links.all[key.index()], self.now);
        let (receiver, number) = (link.ends[1 - sender], self.tally.number(offer.message));
        let arrived = self.airwaves().partials[receiver.index()].resume(&(number, offer.message), now);
        self.tally.resumed(offer.message, arrived);
        self.air().start(path, sender, offer.size - arrived);
    }

    /// Takes an aborted transfer off the air. On shared air the receiver keeps what has arrived.
    pub(super) fn cut_on_air(&mut self, key: LinkKey, path: PathId, sender: usize, offer: &Offer) {
        let (link, now) = (self.links.all[key.index()], self.now);
        let arrived = offer.size - self.air().stop(path, now);
        if link.is_shared() {
            let (receiver, number) = (link.ends[1 - sender], self.tally.number(offer.message));
            let expires = self.catalog[offer.message].expires;
            self.airwaves().partials[receiver.index()].keep((number, offer.message), arrived, expires, now);
            self.trim_partials(receiver);
            // An access point stays asleep, so those who may have been waiting to deliver this message are woken instead.
            if receiver != link.nodes[1 - sender] {
                let holds = |node: &NodeId| self.nodes[node.index()].lists().has(List::Held, offer.message);
                self.woken.extend(self.tally.known_to(offer.message).filter(holds));
            }
        }
    }

    /// Partial copies have only the room that no whole one wants. An access point has no buffer to limit them.
    #[inline]
    pub(super) fn trim_partials(&mut self, node: NodeId) {
        if self.airwaves.is_some() {
            self.trim_partials_on_air(node);
        }
    }

    fn trim_partials_on_air(&mut self, node: NodeId) {
        let is_sink = self.run.network.room_at(node) == Bytes::ZERO;
        let free = if is_sink { Bytes::LIMIT } else { self.nodes[node.index()].free() };
        let now = self.now;
        self.airwaves().partials[node.index()].trim(free, now, drop);
    }

    /// On shared air an access point does not wake its idle links for each delivery, so they catch up as they end.
    fn last_purge(&mut self, key: LinkKey) {
        let (link, at) = (&self.links.all[key.index()], Context { now: self.now, catalog: &self.catalog });
        for end in (0..2).filter(|end| link.is_shared() && link.ends[1 - end] != link.nodes[1 - end]) {
            let [own, sink] = super::pair(&mut self.nodes, [link.nodes[end], link.nodes[1 - end]]);
            own.purge(link.ids[end], sink.lists(), at, &mut self.tally.at(link.nodes[end]));
        }
    }
}
