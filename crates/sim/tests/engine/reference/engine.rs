//! The naive event loop: at each instant it looks through everything.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use muletrain_core::node::Removal;
use muletrain_core::random::mix;
use muletrain_core::scheme::{Acks, SendOrder};
use muletrain_core::{Contact, Message, NodeId, Time};
use muletrain_sim::{CopyTrail, Event, EventKind, Role};

use super::air::{Air, is_shared};
use super::node::{Held, Node};
use super::schemes::{Relay, clearly_below};
use crate::harness::World;

#[derive(Clone, Copy)]
struct Transfer {
    sender: usize,
    copy: Held,
    delivers: bool,
    keeps: bool,
    generations: [u32; 2],
    finish: Time,
}

struct Link {
    contact: Contact,
    age: u64,
    ends: [usize; 2],
    nodes: [usize; 2],
    salts: [u64; 2],
    crossed: BTreeSet<usize>,
    transfer: Option<Transfer>,
}

#[derive(Default)]
struct Uplink {
    queue: VecDeque<usize>,
    /// When the first in the queue will have crossed.
    done: Option<Time>,
}

struct Engine<'a> {
    world: &'a World,
    now: Time,
    messages: Vec<Message>,
    nodes: Vec<Node>,
    /// Oldest first.
    links: Vec<Link>,
    link_count: u64,
    air: Air,
    uplinks: BTreeMap<usize, Uplink>,
    woken: BTreeSet<usize>,
    events: Vec<Event>,
}

pub fn events_of(world: &World) -> Vec<Event> {
    let nodes = world.network.nodes.iter().map(|spec| match spec.role {
        Role::Sink | Role::AccessPoint { .. } => Node::new(spec.protocol.passive(), 0),
        _ => Node::new(spec.protocol.clone(), spec.buffer.0),
    });
    let messages = world.messages.iter().map(|m| Message { destination: world.network.identity(m.destination), ..*m });
    let mut engine = Engine {
        world,
        now: world.start(),
        messages: messages.collect(),
        nodes: nodes.collect(),
        links: Vec::new(),
        link_count: 0,
        air: Air::default(),
        uplinks: BTreeMap::new(),
        woken: BTreeSet::new(),
        events: Vec::new(),
    };
    let mut contacts = world.contacts.clone();
    contacts.sort();
    let mut instants: BTreeSet<Time> = contacts.iter().flat_map(|contact| [contact.start, contact.end]).collect();
    instants.extend(world.messages.iter().flat_map(|message| [message.created, message.expires]));
    instants.extend(world.steps.iter().map(|step| step.time));
    let end = world.end();
    while let Some(now) = instants.pop_first().filter(|now| *now <= end) {
        engine.instant(now, &contacts);
        instants.extend(engine.links.iter().filter_map(|link| Some(link.transfer?.finish)));
        instants.extend(engine.air.instants());
        instants.extend(engine.uplinks.values().filter_map(|uplink| uplink.done));
    }
    engine.events
}

impl Engine<'_> {
    fn instant(&mut self, now: Time, contacts: &[Contact]) {
        self.now = now;
        let done = self.air.advance(now);
        for link in 0..self.links.len() {
            let is_done = |transfer: Transfer| transfer.finish == now || done.contains(&self.links[link].contact);
            if self.links[link].transfer.is_some_and(is_done) {
                self.finish(link);
            }
        }
        self.finish_uplinks();
        let mut leaving: Vec<Contact> =
            self.air.paths.iter().map(|path| path.contact).filter(|it| it.end == now).collect();
        leaving.sort_by_key(|contact| (contact.a, contact.b));
        for link in
            leaving.iter().filter_map(|it| self.links.iter().position(|link| link.contact == *it)).collect::<Vec<_>>()
        {
            let Link { ends, nodes, .. } = self.links[link];
            (0..2).filter(|end| ends[1 - end] != nodes[1 - end]).for_each(|end| self.purge(link, end));
        }
        while let Some(link) = self.links.iter().position(|link| link.contact.end == now) {
            self.end_contact(link);
        }
        leaving.iter().for_each(|contact| self.air.leave(self.world, contact));
        for message in 0..self.messages.len() {
            if self.messages[message].expires == now {
                self.expire(message);
            }
        }
        self.links_coming_up(contacts, &done).iter().for_each(|contact| self.start_contact(contact));
        for message in 0..self.messages.len() {
            if self.messages[message].created == now {
                self.create(message);
            }
        }
        for (site, uplink) in &mut self.uplinks {
            if let (Role::Site { rate, .. }, Some(first)) = (self.world.network.nodes[*site].role, uplink.queue.front())
            {
                uplink.done.get_or_insert(now + rate.time_for(self.messages[*first].size));
            }
        }
        self.go_through_links();
    }

    /// On shared air a link is up once it has been joined, and its ends have told each other their lists.
    fn links_coming_up(&mut self, contacts: &[Contact], done: &[Contact]) -> Vec<Contact> {
        let (world, now) = (self.world, self.now);
        let are_apart = |contact: &&Contact| world.network.identity(contact.a) != world.network.identity(contact.b);
        let mut up: Vec<Contact> = contacts.iter().filter(|it| it.start == now).filter(are_apart).copied().collect();
        up.retain(|contact| !is_shared(world, contact) || self.air.enter(world, contact));
        up.extend(self.air.joined());
        self.air.set_rates(world);
        up.retain(|contact| {
            let entries = |end: NodeId| {
                let node = &self.nodes[world.network.identity(end).index()];
                let remembered =
                    node.ever_held.iter().filter(|_| node.protocol.name() == "random" && node.capacity > 0);
                let listed = node.known_delivered().into_iter().chain(remembered.copied());
                node.copies.len() + listed.filter(|message| self.messages[*message].expires > now).count()
            };
            let bytes = 2 * (entries(contact.a) + entries(contact.b)) as u64;
            let Some(path) = self.air.path(contact).filter(|_| bytes > 0) else { return true };
            path.is_greeting = true;
            self.air.start(contact, contact.a, bytes);
            false
        });
        up.extend(done.iter().filter(|it| self.air.path(it).is_some_and(|path| std::mem::take(&mut path.is_greeting))));
        up.sort_by_key(|contact| (contact.a, contact.b, contact.radio));
        up
    }

    /// An access point on shared air never wakes.
    fn wake(&mut self, contact: &Contact) {
        let stays_asleep = |end: &NodeId| is_shared(self.world, contact) && self.world.network.identity(*end) != *end;
        self.woken.extend([contact.a, contact.b].iter().filter(|end| !stays_asleep(end)).map(|end| end.index()));
    }

    fn trim_partials(&mut self, id: usize) {
        let node = &self.nodes[id];
        let used = node.copies.iter().map(|copy| copy.size).sum::<u64>() + node.incoming.values().sum::<u64>();
        self.air.trim(self.world, id, if node.capacity == 0 { u64::MAX } else { node.capacity - used });
    }

    fn log(&mut self, kind: EventKind, node: usize, peer: Option<usize>, message: Option<usize>) {
        let (node, peer) = (NodeId(node as u32), peer.map(|peer| NodeId(peer as u32)));
        let message = message.map(|message| message as u64);
        self.events.push(Event { time: self.now, kind, node, peer, message, radio: None, copy: None });
    }

    /// Adds to the latest event.
    fn log_trail(&mut self, arrived: Time, hops: u32) {
        self.events.last_mut().unwrap().copy = Some(CopyTrail { arrived, hops });
    }

    fn log_on(&mut self, contact: Contact, kind: EventKind, [from, to]: [usize; 2], message: Option<usize>) {
        self.log(kind, from, Some(to), message);
        self.events.last_mut().unwrap().radio = Some(contact.radio);
    }

    fn remove(&mut self, node: usize, message: usize, why: Removal) {
        let copy = *self.nodes[node].copy(message).unwrap();
        self.nodes[node].copies.retain(|copy| copy.message != message);
        self.nodes[node].drover_counts(copy, false);
        self.log(EventKind::Removed(why), node, None, Some(message));
        self.log_trail(copy.arrived, copy.hops);
    }

    fn create(&mut self, message: usize) {
        let Message { source, destination, .. } = self.messages[message];
        self.log(EventKind::Created, source.index(), Some(destination.index()), Some(message));
        match self.world.network.nodes[source.index()].role {
            Role::Site { .. } => self.uplinks.entry(source.index()).or_default().queue.push_back(message),
            _ => self.store_new(self.world.network.identity(source).index(), message),
        }
    }

    fn store_new(&mut self, node: usize, message: usize) {
        let Some(victims) = self.nodes[node].victims(node, self.messages[message], false, self.now, &self.messages)
        else {
            return self.log(EventKind::Refused, node, None, Some(message));
        };
        victims.into_iter().for_each(|victim| self.remove(node, victim, Removal::Dropped));
        self.nodes[node].store((message, &self.messages[message]), self.now, 0, 6, 0);
        self.trim_partials(node);
        self.woken.insert(node);
    }

    fn finish_uplinks(&mut self) {
        for (site, uplink) in std::mem::take(&mut self.uplinks) {
            let mut uplink = uplink;
            if let Role::Site { base, .. } = self.world.network.nodes[site].role
                && uplink.done.take_if(|done| *done == self.now).is_some()
            {
                let (message, node) = (uplink.queue.pop_front().unwrap(), self.world.network.identity(base));
                self.log(EventKind::Uplinked, site, Some(base.index()), Some(message));
                if node == self.messages[message].destination {
                    self.log(EventKind::Delivered, site, Some(base.index()), Some(message));
                    self.log_trail(self.now, 0);
                } else {
                    self.store_new(node.index(), message);
                }
            }
            self.uplinks.insert(site, uplink);
        }
    }

    fn expire(&mut self, message: usize) {
        let source = self.messages[message].source.index();
        if let Some(uplink) = self.uplinks.get_mut(&source)
            && let Some(position) = uplink.queue.iter().position(|queued| *queued == message)
        {
            uplink.queue.remove(position);
            uplink.done.take_if(|_| position == 0);
            self.log(EventKind::ExpiredAtSite, source, None, Some(message));
        }
        for link in 0..self.links.len() {
            if self.links[link].transfer.is_some_and(|transfer| transfer.copy.message == message) {
                self.abort(link);
            }
        }
        for node in 0..self.nodes.len() {
            if self.nodes[node].copy(message).is_some() {
                self.remove(node, message, Removal::Expired);
            }
        }
    }

    fn start_contact(&mut self, contact: &Contact) {
        let (ends, now) = ([contact.a.index(), contact.b.index()], self.now);
        let nodes @ [a, b] = [contact.a, contact.b].map(|end| self.world.network.identity(end).index());
        if a == b {
            return;
        }
        if !self.nodes[a].meeting.contains_key(&b) {
            for (own, peer) in [(a, b), (b, a)] {
                self.nodes[own].meeting.insert(peer, (now, 0));
                self.nodes[own].meet(own, peer, now);
            }
            let before = self.nodes[a].clone();
            let [first, second] = self.nodes.get_disjoint_mut(nodes).unwrap();
            first.hear(a, b, second);
            second.hear(b, a, &before);
        }
        let salts =
            [(a, b), (b, a)].map(|(own, peer)| mix(self.world.seed ^ mix((own << 32 | peer) as u64)) ^ now.0 as u64);
        self.link_count += 1;
        let (age, crossed) = (self.link_count, BTreeSet::new());
        self.links.push(Link { contact: *contact, age, ends, nodes, salts, crossed, transfer: None });
        self.log_on(*contact, EventKind::LinkUp, ends, None);
        self.wake(contact);
        if contact.end == now {
            self.end_contact(self.links.len() - 1);
        }
    }

    fn end_contact(&mut self, link: usize) {
        self.abort(link);
        let Link { contact, ends, nodes: [a, b], .. } = self.links.remove(link);
        if !self.links.iter().any(|link| link.nodes == [a, b] || link.nodes == [b, a]) {
            for (own, peer) in [(a, b), (b, a)] {
                let (start, carried) = self.nodes[own].meeting.remove(&peer).unwrap();
                self.nodes[own].contacts.entry(peer).or_default().push((start, self.now));
                self.nodes[own].carried.push(carried);
                self.nodes[own].drover_parts(peer, start < self.now, self.now);
            }
        }
        self.log_on(contact, EventKind::LinkDown, ends, None);
        self.wake(&contact);
    }

    /// Frees both ends of a link's transfer, and gives it with its sender and receiver.
    fn end_transfer(&mut self, link: usize, kind: impl Fn(&Transfer) -> EventKind) -> Option<(Transfer, usize, usize)> {
        let transfer @ Transfer { sender, copy, .. } = self.links[link].transfer.take()?;
        let Link { contact, ends, nodes, .. } = self.links[link];
        self.nodes[nodes[sender]].copy(copy.message).unwrap().being_sent = false;
        self.nodes[nodes[1 - sender]].incoming.remove(&copy.message);
        self.log_on(contact, kind(&transfer), [ends[sender], ends[1 - sender]], Some(copy.message));
        self.wake(&contact);
        Some((transfer, nodes[sender], nodes[1 - sender]))
    }

    fn abort(&mut self, link: usize) {
        let Some((Transfer { sender, copy, .. }, ..)) = self.end_transfer(link, |_| EventKind::Aborted) else { return };
        let Link { contact, ends, .. } = self.links[link];
        if is_shared(self.world, &contact) {
            if ends[1 - sender] != self.links[link].nodes[1 - sender] {
                let holds = |node: &usize| self.nodes[*node].copies.iter().any(|held| held.message == copy.message);
                self.woken.extend((0..self.nodes.len()).filter(holds));
            }
            let arrived = copy.size - self.air.stop(&contact);
            self.air.keep(ends[1 - sender], copy.message, arrived);
            self.trim_partials(ends[1 - sender]);
        }
    }

    fn finish(&mut self, link: usize) {
        let kind = |transfer: &Transfer| if transfer.delivers { EventKind::Delivered } else { EventKind::Relayed };
        let (Transfer { copy, delivers, keeps, generations: [left, given], .. }, from, to) =
            self.end_transfer(link, kind).unwrap();
        if delivers {
            self.log_trail(self.now, copy.hops + 1);
        }
        let link = &mut self.links[link];
        link.crossed.insert(copy.message);
        for end in 0..2 {
            let node = &mut self.nodes[link.nodes[end]];
            node.meeting.get_mut(&link.nodes[1 - end]).unwrap().1 += copy.size;
            if node.protocol.options.resend {
                link.salts[end] = mix(link.salts[end]);
            }
        }
        self.nodes[from].passed.insert(copy.message);
        if delivers {
            self.nodes[to].received.insert(copy.message);
            self.nodes[from].acknowledged.insert(copy.message);
            return self.remove(from, copy.message, Removal::Delivered);
        }
        let same_scheme = self.nodes[from].protocol.name() == self.nodes[to].protocol.name();
        let tickets = if same_scheme { copy.tickets / 2 } else { 0 };
        self.nodes[to].store((copy.message, &self.messages[copy.message]), self.now, copy.hops + 1, tickets, given);
        self.nodes[to].last_received.insert(copy.message, self.now);
        let kept = self.nodes[from].copy(copy.message).unwrap();
        (kept.forwards, kept.tickets) = (copy.forwards + 1, copy.tickets - copy.tickets / 2);
        if self.nodes[from].is_drover() && left != copy.generation {
            self.nodes[from].drover_counts(copy, false);
            self.nodes[from].copy(copy.message).unwrap().generation = left;
            self.nodes[from].drover_counts(Held { generation: left, ..copy }, true);
        }
        if !keeps {
            self.remove(from, copy.message, Removal::HandedOver);
        }
    }

    fn is_idle(&self, link: usize) -> bool {
        let Link { ends, contact, .. } = &self.links[link];
        if is_shared(self.world, contact) {
            return self.links[link].transfer.is_none();
        }
        let mut busy =
            self.links.iter().filter(|other| other.transfer.is_some() && other.contact.radio == contact.radio);
        !busy.any(|other| other.ends.iter().any(|end| ends.contains(end)))
    }

    fn go_through_links(&mut self) {
        let woken = std::mem::take(&mut self.woken);
        let mut links: Vec<usize> = (0..self.links.len()).collect();
        links.retain(|link| self.links[*link].ends.iter().any(|end| woken.contains(end)));
        if woken.iter().any(|node| self.world.network.nodes[*node].protocol.name() == "random") {
            links.sort_by_key(|link| mix(mix(mix(self.world.seed) ^ self.now.0 as u64) ^ self.links[*link].age));
        }
        for delivers in [true, false] {
            for &link in &links {
                if self.is_idle(link) {
                    if delivers {
                        (0..2).for_each(|end| self.purge(link, end));
                    }
                    let _ = self.start(link, 0, delivers) || self.start(link, 1, delivers);
                }
            }
        }
    }

    fn purge(&mut self, link: usize, end: usize) {
        let nodes = self.links[link].nodes;
        let [own, peer] = self.nodes.get_disjoint_mut([nodes[end], nodes[1 - end]]).unwrap();
        let delivered = match own.protocol.options.acks {
            Acks::None => BTreeSet::new(),
            Acks::Lists => &peer.received | &peer.acknowledged,
            Acks::Gossip => {
                own.heard_of.extend(peer.known_delivered());
                own.known_delivered()
            }
        };
        for copy in own.copies.clone() {
            if delivered.contains(&copy.message) && !copy.being_sent {
                self.remove(nodes[end], copy.message, Removal::Purged);
            }
        }
    }

    /// Starts one end's best delivery or relay, and tells whether it had one.
    fn start(&mut self, index: usize, sender: usize, delivers: bool) -> bool {
        let link = &self.links[index];
        let (from, to) = (link.nodes[sender], link.nodes[1 - sender]);
        let (own, peer, options) = (&self.nodes[from], &self.nodes[to], self.nodes[from].protocol.options);
        let relays =
            if delivers { Vec::new() } else { own.relays(from, peer, (self.world.start(), self.now), &self.messages) };
        let mut copies: Vec<(usize, &Held)> = own.copies.iter().enumerate().collect();
        if options.order == SendOrder::Random {
            copies.sort_by_key(|(_, copy)| mix(mix(link.salts[sender]) ^ copy.serial));
        }
        let precedence = |copy: &Held| (Reverse(copy.priority), own.turn(&self.messages[copy.message]));
        let mut best: Option<(Relay, Held, Vec<usize>)> = None;
        for (position, copy) in copies {
            let message = &self.messages[copy.message];
            if copy.being_sent || peer.incoming.contains_key(&copy.message) || (copy.destination == to) != delivers {
                continue;
            }
            let is_best = |rank| {
                best.as_ref().is_none_or(|(best, other, _)| match precedence(copy).cmp(&precedence(other)) {
                    Ordering::Equal => clearly_below(rank, best.rank, own.protocol.name()),
                    order => order.is_lt(),
                })
            };
            if delivers {
                let rank = if own.is_drover() { own.drover_timing(message, 0.0, 0.0).1 } else { 0.0 };
                if !peer.received.contains(&copy.message) && is_best(rank) {
                    best = Some((Relay { rank, keeps: false, generations: [0; 2] }, *copy, Vec::new()));
                }
            } else if let Some(relay) = relays[position]
                && is_best(relay.rank)
                && peer.copies.iter().all(|theirs| theirs.message != copy.message)
                && (options.resend || !link.crossed.contains(&copy.message))
                && let Some(victims) = peer.victims(to, *message, true, self.now, &self.messages)
            {
                best = Some((relay, *copy, victims));
            }
        }
        let Some((Relay { keeps, generations, .. }, copy, victims)) = best else { return false };
        let (ends, kind) = (link.ends, link.contact.radio.index());
        let rate = ends.map(|end| self.world.network.nodes[end].radios[kind].rate.bits_per_second());
        let micros = (copy.size * 8_000_000).div_ceil(rate[0].min(rate[1]));
        victims.into_iter().for_each(|victim| self.remove(to, victim, Removal::Dropped));
        self.nodes[to].incoming.insert(copy.message, if delivers { 0 } else { copy.size });
        self.nodes[from].copy(copy.message).unwrap().being_sent = true;
        if self.nodes[from].is_drover() {
            self.nodes[from].take_turn(&self.messages[copy.message]);
        }
        let (contact, mut finish) = (self.links[index].contact, Time(self.now.0 + micros as i64));
        if is_shared(self.world, &contact) {
            let left = copy.size - self.air.resume(ends[1 - sender], copy.message);
            self.air.start(&contact, NodeId(ends[sender] as u32), left);
            finish = Time::NEVER;
        }
        self.trim_partials(to);
        self.links[index].transfer = Some(Transfer { sender, copy, delivers, keeps, generations, finish });
        self.log_on(
            self.links[index].contact,
            EventKind::Started,
            [ends[sender], ends[1 - sender]],
            Some(copy.message),
        );
        true
    }
}
