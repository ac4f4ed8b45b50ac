//! What must hold in every run of every scheme, checked from the event log alone.

use std::collections::{BTreeMap, BTreeSet};

use muletrain_core::node::Removal;
use muletrain_core::{NodeId, Registry};
use muletrain_sim::{EventKind, Fate};

use crate::harness::{Outcome, World};
use crate::random_world::random_world;

fn for_each_run(mut check: impl FnMut(&World, &Outcome)) {
    let registry = Registry::default();
    let schemes: Vec<&str> = registry.schemes().iter().map(|scheme| scheme.name.as_str()).collect();
    for seed in 10_000..10_300 {
        let world = random_world(seed, &schemes);
        check(&world, &world.run());
    }
}

#[test]
fn no_buffer_overfills_and_every_copy_is_accounted_for() {
    let mut filled_to_the_brim = 0;
    for_each_run(|world, run| {
        // What each node holds or has reserved room for.
        let mut taken: BTreeMap<NodeId, BTreeSet<u64>> = BTreeMap::new();
        let size = |message: &u64| world.messages[*message as usize].size.0;
        let mut events = run.events.iter().filter(|event| event.message.is_some()).peekable();
        while let Some(event) = events.next() {
            let message = event.message.unwrap();
            let destination = run.reports[message as usize].message.destination;
            let peer = event.peer.map(|peer| world.network.identity(peer)).filter(|peer| *peer != destination);
            let node = world.network.identity(event.node);
            match (event.kind, peer) {
                (EventKind::Created, _) => assert!(taken.entry(node).or_default().insert(message)),
                (EventKind::Started, Some(peer)) => {
                    assert!(taken[&node].contains(&message), "sent a copy that it lacks: {event:?}");
                    assert!(taken.entry(peer).or_default().insert(message), "two copies in one buffer: {event:?}");
                }
                (EventKind::Aborted, Some(peer)) => assert!(taken.entry(peer).or_default().remove(&message)),
                (EventKind::Removed(_) | EventKind::Refused | EventKind::ExpiredAtSite | EventKind::Uplinked, _) => {
                    assert!(taken.entry(node).or_default().remove(&message), "lost a copy that it lacks: {event:?}");
                    peer.into_iter().for_each(|base| assert!(taken.entry(base).or_default().insert(message)));
                }
                _ => {}
            }
            if events.peek().is_none_or(|next| next.time > event.time) {
                // A site's queue for its uplink is outside its buffer.
                for (node, messages) in &taken {
                    let spec = &world.network.nodes[node.index()];
                    let is_queued = |message: &&u64| {
                        matches!(spec.role, muletrain_sim::Role::Site { .. })
                            && world.messages[**message as usize].source == *node
                    };
                    let used: u64 = messages.iter().filter(|message| !is_queued(message)).map(size).sum();
                    assert!(used <= spec.buffer.0, "{node:?} is overfull at {}", event.time);
                    filled_to_the_brim += u32::from(used == spec.buffer.0);
                }
            }
        }
        let left: BTreeSet<u64> = taken.into_values().flatten().collect();
        for report in &run.reports {
            match report.fate {
                Fate::Delivered(_) => assert!(!left.contains(&report.number) || report.message.expires > world.end()),
                fate => assert_eq!(left.contains(&report.number), fate == Fate::Underway, "{report:?}"),
            }
        }
    });
    assert!(filled_to_the_brim > 0);
}

#[test]
fn no_radio_is_in_two_transfers() {
    let mut most_at_once = 0;
    for_each_run(|world, run| {
        let mut open = vec![0; world.network.nodes.len()];
        let mut just_uplinked = None;
        for event in &run.events {
            let change = match event.kind {
                EventKind::Started => 1,
                EventKind::Aborted | EventKind::Relayed => -1,
                EventKind::Delivered if just_uplinked != Some((event.time, event.message)) => -1,
                _ => 0,
            };
            just_uplinked = (event.kind == EventKind::Uplinked).then_some((event.time, event.message));
            for node in [event.node].into_iter().chain(event.peer) {
                open[node.index()] += change;
                assert!((0..=world.network.nodes[node.index()].radios.len() as i32).contains(&open[node.index()]));
                most_at_once = most_at_once.max(open[node.index()]);
            }
        }
    });
    assert_eq!(most_at_once, 2, "two radios never worked at once");
}

#[test]
fn no_message_is_delivered_twice_or_late() {
    let mut at_the_last_moment = 0;
    for_each_run(|world, run| {
        let mut delivered = BTreeSet::new();
        for event in run.events.iter().filter(|event| event.kind == EventKind::Delivered) {
            let message = &world.messages[event.message.unwrap() as usize];
            assert!(delivered.insert(event.message) && event.time <= message.expires, "{event:?}");
            assert_eq!(world.network.identity(event.peer.unwrap()), world.network.identity(message.destination));
            at_the_last_moment += u32::from(event.time == message.expires);
        }
    });
    assert!(at_the_last_moment > 0);
}

#[test]
fn the_metrics_count_the_events() {
    for_each_run(|_, run| {
        let count = |kinds: &[EventKind]| run.events.iter().filter(|event| kinds.contains(&event.kind)).count() as u64;
        let metrics = &run.metrics;
        assert_eq!(metrics.created, count(&[EventKind::Created]));
        assert_eq!(metrics.created, run.reports.len() as u64);
        assert_eq!(metrics.delivered, count(&[EventKind::Delivered]));
        assert_eq!(metrics.aborted, count(&[EventKind::Aborted]));
        assert_eq!(metrics.dropped, count(&[EventKind::Removed(Removal::Dropped), EventKind::Refused]));
        assert_eq!(metrics.expired, count(&[EventKind::Removed(Removal::Expired), EventKind::ExpiredAtSite]));
        assert_eq!(metrics.relayed, run.reports.iter().map(|report| report.relayed).sum::<u64>());
    });
}
