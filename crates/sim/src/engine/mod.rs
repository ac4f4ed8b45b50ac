//! The event loop. Within an instant: transfers finish, contacts end, messages expire, contacts start, messages
//! are created, and idle links start transfers.

mod attached;
mod contacts;
mod dispatch;
mod faults;
mod finishes;
mod hosts;
mod keeping;
mod links;
pub(crate) mod listeners;
mod measured;
mod messages;
mod powered;
mod summaries;
mod transfers;
mod upcoming;
mod uplinks;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use muletrain_core::node::{Node, SummaryCopy};
use muletrain_core::{Bytes, Catalog, LinkChange, LinkEvent, Message, MessageId, NodeId, Time};

use self::faults::FaultScript;
use self::finishes::Finishes;
pub use self::hosts::{HostRules, simulate_hosts};
use self::keeping::{Keepers, Keeping};
use self::links::{LinkKey, OpenLinks};
use self::listeners::Listeners;
use self::measured::{Airwaves, Measured};
use self::powered::Powered;
use self::summaries::SummaryMeter;
use self::upcoming::UpcomingLinks;
use self::uplinks::Uplinks;
use crate::battery::Batteries;
use crate::tally::Tally;
use crate::{Metrics, NodeSpec, Observers, Role, Run, RunError};

/// How many steps pass between two reports of progress. An instant is one.
const PROGRESS_EVERY: u64 = 1 << 12;
/// An event of a link counts for more, as a contact can copy a table of megabytes.
const STEPS_OF_A_LINK: u64 = 32;

/// More nodes than these do not fit in a processor's cache.
const NODES_IN_CACHE: usize = 2000;

/// Runs a network on a stream of links and a stream of messages, each in order of time.
pub fn simulate(
    run: &Run,
    links: impl IntoIterator<Item = LinkEvent>,
    messages: impl IntoIterator<Item = Message>,
    observers: Observers,
) -> Result<Metrics, RunError> {
    simulate_and_measure_room(run, links, messages, observers).map(|(metrics, _)| metrics)
}

/// The same, and also gives for each node a size of buffer from which on that size made no difference. The run would have
/// gone the same way if each node's buffer had been either as it was, or both were at least that.
pub fn simulate_and_measure_room(
    run: &Run,
    links: impl IntoIterator<Item = LinkEvent>,
    messages: impl IntoIterator<Item = Message>,
    observers: Observers,
) -> Result<(Metrics, Vec<Option<Bytes>>), RunError> {
    run.network.check().map_err(RunError::Invalid)?;
    let (links, messages) = (&mut links.into_iter(), &mut messages.into_iter());
    hosted(run, || {
        let mut engine = Engine::new(run, observers, &[]);
        engine.run_within_layers(&mut Model, links, messages)?;
        let ample = engine.ample_buffers();
        Ok((engine.conclude().0, ample))
    })
}

/// Makes a run within the host that its schemes ask for, if any.
fn hosted<T>(run: &Run, make: impl FnOnce() -> T) -> T {
    let (mut make, mut made) = (Some(make), None);
    let host = run.network.nodes.iter().find_map(|node| node.protocol.host());
    host.unwrap_or(|_, run| run())(run.seed, &mut || made = make.take().map(|make| make()));
    made.expect("a host makes its run once")
}

/// Who gets a link, and when. The event loop is compiled for each; one that wraps another is a layer.
trait Referee {
    /// The next instant at which it has something of its own to do.
    fn next_due(&self) -> Time;

    /// When the copies of a message go, which is after it is created.
    fn removal(&self, message: &Message) -> Time;

    /// Begins an instant, before transfers finish. Tells whether it has contacts of its own to end or start. If not,
    /// the next two are called only when there are events for them.
    #[inline]
    fn begin_instant(&mut self, _: &mut Engine) -> bool {
        false
    }

    /// Ends the contacts that `events` name, and empties it.
    fn end_contacts(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError>;

    /// Starts the contacts that `events` name, and empties it.
    fn start_contacts(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError>;

    /// Ends an instant. `is_event` tells whether a link or a message came or went in it.
    fn start_transfers(&mut self, engine: &mut Engine, is_event: bool) -> Result<(), RunError>;
}

/// Muletrain's own model.
struct Model;

impl Referee for Model {
    #[inline]
    fn next_due(&self) -> Time {
        Time::NEVER
    }

    #[inline]
    fn removal(&self, message: &Message) -> Time {
        message.expires
    }

    #[inline]
    fn end_contacts(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        engine.end_contacts(events)
    }

    #[inline]
    fn start_contacts(&mut self, engine: &mut Engine, events: &mut Vec<LinkEvent>) -> Result<(), RunError> {
        engine.start_contacts(events)
    }

    #[inline]
    fn start_transfers(&mut self, engine: &mut Engine, _: bool) -> Result<(), RunError> {
        engine.start_transfers()
    }
}

struct Engine<'r, 'o> {
    run: &'r Run<'r>,
    now: Time,
    /// By id. An access point's entry is never used: its sink's is.
    nodes: Vec<Node>,
    catalog: Catalog,
    /// The size of the largest message so far.
    largest: Bytes,
    links: OpenLinks,
    /// `None` if all links are ideal.
    airwaves: Option<Box<Airwaves>>,
    /// `None` if no node has one.
    batteries: Option<Box<Batteries>>,
    /// The ends of the transfers that have started or ended, if there are batteries to tell.
    stirred: Vec<NodeId>,
    /// `None` unless sources keep their messages.
    keepers: Option<Box<Keepers>>,
    uplinks: Uplinks,
    finishes: Finishes,
    /// When lifetimes end, with the order of creation to settle ties.
    expiries: BinaryHeap<Reverse<(Time, u64, MessageId)>>,
    woken: Vec<NodeId>,
    /// How often they have been searched for repeats.
    searches: u64,
    /// The nodes that know of the message that is expiring.
    known_to: Vec<NodeId>,
    /// The links whose contacts or transfers are being ended.
    ending: Vec<LinkKey>,
    /// The links that are being gone through, after one that is none.
    listed: Vec<LinkKey>,
    /// By node: whether its scheme goes through links in a random order. Empty if none does.
    shuffles: Vec<bool>,
    /// By node: the first node whose scheme is of the same family.
    kin: Vec<u32>,
    summary: SummaryCopy,
    summary_meter: SummaryMeter,
    script: Option<Box<FaultScript<'r>>>,
    tally: Tally<'o>,
}

impl<'r, 'o> Engine<'r, 'o> {
    /// `readings` are the times at which batteries are read.
    fn new(run: &'r Run<'r>, observers: Observers<'o>, readings: &[Time]) -> Self {
        // First, so that a scheme can read its gauge as it starts.
        let (specs, batteries) = (&run.network.nodes, Batteries::of(run, readings));
        let nodes: Vec<Node> = (0..specs.len() as u32).map(|id| new_node(run, NodeId(id))).collect();
        let mut tally = Tally::new(run.start, specs.len(), observers);
        tally.set_listeners(Listeners::of(run.network, &nodes));
        let mut shuffles: Vec<bool> = specs.iter().map(|spec| spec.protocol.shuffles_links()).collect();
        if !shuffles.contains(&true) {
            shuffles.clear();
        }
        let mut first_to_run = std::collections::HashMap::new();
        let kin =
            (0..).zip(specs).map(|(id, spec)| *first_to_run.entry(spec.protocol.family()).or_insert(id)).collect();
        Self {
            run,
            now: run.start,
            links: OpenLinks::new(run.network),
            nodes,
            catalog: Catalog::default(),
            largest: Bytes::ZERO,
            airwaves: Airwaves::of(run),
            batteries,
            stirred: Vec::new(),
            keepers: run.custody.map(|policy| Keepers::new(policy, specs.len())),
            uplinks: Uplinks::default(),
            finishes: Finishes::new(),
            expiries: BinaryHeap::new(),
            woken: Vec::new(),
            searches: 0,
            known_to: Vec::new(),
            ending: Vec::new(),
            listed: vec![LinkKey::NONE; 2],
            shuffles,
            kin,
            summary: SummaryCopy::default(),
            summary_meter: SummaryMeter::new(run),
            script: FaultScript::of(run.faults),
            tally,
        }
    }

    /// Runs under a referee, within the layers that the run needs.
    fn run_within_layers(
        &mut self,
        referee: &mut impl Referee,
        links: &mut dyn Iterator<Item = LinkEvent>,
        messages: &mut dyn Iterator<Item = Message>,
    ) -> Result<(), RunError> {
        if self.airwaves.is_none() && self.batteries.is_none() && self.keepers.is_none() {
            self.run_events(referee, links, messages)?;
        } else if self.script.is_some() {
            let problem = "a script of faults needs ideal links, no batteries and source.keep=false";
            return Err(RunError::Invalid(problem.into()));
        } else {
            let (mut keeping, mut measured, mut powered) = (None, None, None);
            let mut referee: &mut dyn Referee = referee;
            if self.keepers.is_some() {
                referee = keeping.insert(Keeping::new(referee));
            }
            if self.airwaves.is_some() {
                referee = measured.insert(Measured::new(referee, self.run));
            }
            if self.batteries.is_some() {
                referee = powered.insert(Powered::new(referee, self));
            }
            self.run_events(referee, links, messages)?;
        }
        Ok(())
    }

    /// By node: room for the most that it held, a message on its way in on each radio, and one more. Custody and
    /// partial copies go by the free room, and a restart forgets the most.
    fn ample_buffers(&self) -> Vec<Option<Bytes>> {
        let is_known = self.airwaves.is_none() && self.keepers.is_none() && self.script.is_none();
        let ample = |(node, spec): (&Node, &NodeSpec)| {
            let peak = node.buffer().peak_if_capacity_unread().filter(|_| is_known)?;
            Some(Bytes(peak.0.saturating_add(self.largest.0.max(1).saturating_mul(spec.radios.len() as u64 + 1))))
        };
        self.nodes.iter().zip(&self.run.network.nodes).map(ample).collect()
    }

    /// Also gives the batteries' readings.
    fn conclude(mut self) -> (Metrics, Vec<Vec<f64>>) {
        self.conclude_messages();
        let routing_bytes_per_contact = self.summary_meter.bytes_per_contact();
        let mut metrics = Metrics { routing_bytes_per_contact, ..self.tally.finish() };
        let readings = self.batteries.map_or_else(Vec::new, |batteries| batteries.finish(self.run, &mut metrics));
        (metrics, readings)
    }

    fn run_events(
        &mut self,
        referee: &mut (impl Referee + ?Sized),
        links: &mut dyn Iterator<Item = LinkEvent>,
        messages: &mut dyn Iterator<Item = Message>,
    ) -> Result<(), RunError> {
        let (mut links, mut messages) = (UpcomingLinks::new(links, self.run.end), messages.peekable());
        let (mut ending, mut starting) = (Vec::new(), Vec::new());
        // The next instant at which something is due that is rarer than links and transfers.
        let mut next_rare = self.next_rare(messages.peek());
        let mut steps = PROGRESS_EVERY;
        loop {
            let next_event = links.next_time().min(next_rare);
            let now = self.finishes.next_time().min(next_event).min(referee.next_due());
            if now > self.run.end || now == Time::NEVER {
                break;
            }
            self.move_to(now, &mut steps)?;
            let has_contacts = referee.begin_instant(self);
            self.finish_transfers();
            let (is_event, is_rare, mut has_acted) = (now == next_event, now == next_rare, false);
            if is_event || has_contacts {
                if is_rare {
                    self.finish_uplinks()?;
                }
                links.take_due(now, |event| {
                    steps += STEPS_OF_A_LINK;
                    let events = if event.change == LinkChange::Down { &mut ending } else { &mut starting };
                    events.extend_from_slice(std::slice::from_ref(event));
                });
                if self.nodes.len() > NODES_IN_CACHE {
                    self.prefetch_ends(links.newly_read());
                }
                if has_contacts || !ending.is_empty() {
                    referee.end_contacts(self, &mut ending)?;
                }
                if is_rare {
                    self.expire_messages();
                }
                // Before the handles of the messages that have expired are used again.
                has_acted = self.tell_listeners(|message| referee.removal(message))?;
                if has_contacts || !starting.is_empty() {
                    referee.start_contacts(self, &mut starting)?;
                }
                if is_rare {
                    while let Some(message) = messages.next_if(|message| message.created == now) {
                        self.create(message, referee.removal(&message), true)?;
                    }
                    self.apply_faults()?;
                }
            }
            has_acted |= self.tell_listeners(|message| referee.removal(message))?;
            loop {
                referee.start_transfers(self, is_event)?;
                if !self.tell_listeners(|message| referee.removal(message))? {
                    break;
                }
                has_acted = true;
            }
            // A message that a scheme has made may expire before anything else is due.
            if is_rare || has_acted {
                next_rare = self.next_rare(messages.peek());
            }
        }
        Ok(())
    }

    fn next_rare(&self, message: Option<&Message>) -> Time {
        let times = [
            message.map(|message| message.created),
            self.expiries.peek().map(|first| first.0.0),
            self.uplinks.next_arrival(),
            self.script.as_ref().and_then(|script| script.next_time()),
        ];
        times.into_iter().flatten().fold(Time::NEVER, Time::min)
    }

    #[inline]
    fn move_to(&mut self, now: Time, steps: &mut u64) -> Result<(), RunError> {
        if now < self.now {
            return Err(RunError::out_of_order(now));
        }
        (self.now, self.tally.now) = (now, now);
        *steps += 1;
        if *steps > PROGRESS_EVERY {
            *steps = 0;
            if self.tally.observers.progress.as_mut().is_some_and(|progress| progress(now).is_break()) {
                return Err(RunError::Stopped);
            }
        }
        Ok(())
    }
}

fn new_node(run: &Run, id: NodeId) -> Node {
    let spec = &run.network.nodes[id.index()];
    match spec.role {
        Role::Relay | Role::Site { .. } => Node::new(id, &spec.protocol, spec.buffer, run.start, run.seed),
        Role::Sink | Role::AccessPoint { .. } => {
            Node::new(id, &spec.protocol.passive(), Bytes::ZERO, run.start, run.seed)
        }
    }
}

/// Two different nodes at once.
#[inline]
fn pair(nodes: &mut [Node], ids: [NodeId; 2]) -> [&mut Node; 2] {
    nodes.get_disjoint_mut([ids[0].index(), ids[1].index()]).expect("a link joins two different nodes of the network")
}
