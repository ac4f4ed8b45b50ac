//! One run, from its checked settings to its reports.

use std::sync::Arc;

use muletrain_core::{Bytes, Message, NodeId, Priority, Time};
use muletrain_files::{Error, Notes, Result, counted, quoted};
use muletrain_mobility::Legs;
use muletrain_scenario::{LinkStream, Scenario, Scene, World, find_ahead, within_memory};
use muletrain_sim::{Event, Network, NodeSpec, Observers, Role, Run, RunError, simulate_hosts};

use crate::applications::Answering;
use crate::events::{Letter, LetterKind};
use crate::links::{self, Traced};
use crate::movement::HostMotion;
use crate::reports::{Recorder, ReportRequest};
use crate::setup::Setup;

/// All that a run needs. Making it finds whatever is left to refuse.
pub(crate) struct ReadyRun<'s> {
    pub setup: &'s Setup,
    pub letters: Vec<Letter>,
    /// `None` if no message asks for an answer.
    pub answering: Option<Answering>,
    pub traced: Traced,
    scene: Option<Arc<Scene>>,
    /// By address: the host's node in the scene, or its track of external movement.
    movers: Vec<usize>,
}

impl<'s> ReadyRun<'s> {
    pub fn new(setup: &'s Setup, notes: &mut Notes) -> Result<Self> {
        let scenario = Scenario::from(setup.scenario());
        let placed = &scenario.settings.groups;
        let world = (!placed.is_empty()).then(|| World::build(&scenario, notes)).transpose()?;
        let mut members = vec![Vec::new(); placed.len()];
        for (node, group) in world.iter().flat_map(|world| world.group_of.iter().enumerate()) {
            group.inspect(|group| members[*group].push(node));
        }
        let (mut movers, mut members) = (Vec::new(), placed.iter().zip(members).peekable());
        for group in &setup.groups {
            match &group.motion {
                HostMotion::Follows(tracks) => movers.extend(tracks.clone()),
                _ => movers.extend(
                    members.next_if(|(placed, _)| placed.name == group.name).into_iter().flat_map(|(_, nodes)| nodes),
                ),
            }
        }
        let mut letters = setup.events.letters(setup.end)?;
        setup.add_pings(&mut letters)?;
        let too_large: Vec<_> =
            letters.iter().filter(|letter| letter.size > setup.group_of(letter.from.index()).router.buffer).collect();
        if let Some(first) = too_large.first() {
            let (count, name) = (counted(too_large.len(), "message"), quoted(&first.id.to_string()));
            notes.say(format!(
                "{count}, such as {name}, are larger than the bufferSize of their source, and no host with a buffer that small will take them"
            ));
        }
        Ok(Self {
            setup,
            traced: Traced::new(setup, notes)?,
            answering: letters.iter().any(|letter| letter.purpose != LetterKind::Plain).then(Answering::default),
            letters,
            scene: world.and_then(|world| world.scene),
            movers,
        })
    }

    /// A host's trajectory.
    pub fn legs(&self, address: usize) -> Legs<'_> {
        let (group, mover) = (self.setup.group_of(address), self.movers[address]);
        match (&group.motion, &self.setup.ground.tracks, &self.scene) {
            (HostMotion::Follows(_), Some((_, tracks)), _) => Box::new(tracks.legs_of(mover)),
            (_, _, Some(scene)) => group.moves.pause(scene.legs(NodeId(mover as u32))),
            _ => unreachable!("a host follows a track or is in the scene"),
        }
    }

    /// The hosts by their addresses, and after them a node that nobody meets.
    fn network(&self) -> Network {
        let host = |address| {
            let group = self.setup.group_of(address);
            let radios = group.radios.all.clone();
            let router = &group.router.protocol;
            let protocol = self.answering.clone().map_or_else(|| router.clone(), |answering| router.within(answering));
            NodeSpec { role: Role::Relay, buffer: group.router.buffer, radios, protocol }
        };
        let nobody = NodeSpec { role: Role::Sink, radios: Vec::new(), ..host(0) };
        Network { nodes: (0..self.setup.hosts.len()).map(host).chain([nobody]).collect() }
    }

    pub fn message(&self, letter: &Letter) -> Message {
        let (setup, &Letter { created, from, to, size, .. }) = (self.setup, letter);
        Message {
            source: from,
            // In The ONE a message to its own source spreads like any other, and is never delivered.
            destination: if to == from { NodeId(setup.hosts.len() as u32) } else { to },
            size: size.max(Bytes(1)),
            created,
            expires: created + setup.lifetime(from),
            priority: Priority::Normal,
        }
    }

    pub fn links(&self) -> LinkStream<'_> {
        let (found, traced) = (links::found(self), self.traced.events());
        if self.traced.contacts.is_empty() {
            return found;
        } else if self.setup.finds_links.is_none() {
            return Box::new(traced);
        }
        let (mut found, mut traced) = (found.peekable(), traced.peekable());
        Box::new(std::iter::from_fn(move || match traced.peek() {
            Some(first) => found.next_if(|event| event.time < first.time).or_else(|| traced.next()),
            None => found.next(),
        }))
    }

    /// Runs, and writes the reports.
    pub fn run(&self, reports: Vec<ReportRequest>, has_spare_thread: bool) -> Result<()> {
        let (setup, network) = (self.setup, self.network());
        let mut recorder = Recorder::new(self, reports)?;
        let rules = muletrain_sim::HostRules { readings: recorder.battery_readings(), ..setup.rules.clone() };
        let batteries: &Vec<_> = &setup.hosts.iter().map(|(_, fitting)| fitting.battery).collect();
        let run = Run { batteries, ..Run::new(&network, Time::ZERO, setup.end, setup.seed_number) };
        let mut record = |event: &Event| recorder.record(event);
        let observers = Observers { events: Some(&mut record), ..Observers::default() };
        let messages = self.letters.iter().map(|letter| self.message(letter));
        let outcome = find_ahead(
            has_spare_thread && setup.finds_links.is_some(),
            || self.links(),
            |links| within_memory(observers, |observers| simulate_hosts(&run, &rules, links, messages, observers)),
        );
        match outcome {
            Ok((_, charges)) => recorder.finish(rules.readings.into_iter().zip(charges).collect()),
            Err(failure @ RunError::Scheme(_)) => {
                Err(Error::outside(format!("{}: {failure}", setup.name), "correct the scheme"))
            }
            Err(failure @ RunError::OutOfMemory(_)) => {
                Err(Error::outside(format!("{}: {failure}", setup.name), "give it fewer hosts, or fewer --threads"))
            }
            Err(refusal) => Err(Error::worded(&format!("{}: {refusal}", setup.name), "correct its settings")),
        }
    }
}
