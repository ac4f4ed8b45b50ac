//! A node's state and its summary, out and back in, for every scheme.

use muletrain_core::node::{List, NodeState, Offer, Peer};
use muletrain_core::random::stream;
use muletrain_core::scheme::{Cell, Memory, Table, WireCell, WireTable};
use muletrain_core::{NodeId, Registry, Span, Time};
use rand::Rng;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::stage::Stage;

const NODES: usize = 6;

/// Plays random contacts, and gives every transfer that they had.
fn play(stage: &mut Stage, seed: u64) -> Vec<Offer> {
    let (mut random, mut offers) = (stream(seed, "test", 0), Vec::new());
    for _ in 0..60 {
        let a = random.random_range(0..NODES);
        let [b, destination] = [(); 2].map(|()| (a + random.random_range(1..NODES)) % NODES);
        stage.now += Span::SECOND * random.random_range(1..100);
        stage.create(a, destination);
        let link = stage.connect(a, b);
        for way in [link, link.back(), link, link.back()] {
            stage.now += Span::SECOND * random.random_range(0..5);
            if let Some(offer) = stage.start(way) {
                stage.finish(way, &offer);
                offers.push(offer);
            }
        }
        stage.disconnect(link);
    }
    offers
}

fn for_each_scheme(check: impl Fn(Stage)) {
    for scheme in Registry::default().schemes() {
        let mut stage = Stage::new(&scheme.name, NODES as u32);
        assert_eq!(play(&mut stage, 1).is_empty(), scheme.name == "passive", "{}", scheme.name);
        check(stage);
    }
}

fn through_json<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

#[test]
fn a_restored_node_goes_on_exactly_as_the_first_would_have() {
    for_each_scheme(|mut stage| {
        let mut restarted = stage.clone();
        for node in 0..NODES {
            let state = stage.nodes[node].save().unwrap();
            restarted.restart(node, &through_json(&state));
            assert_eq!(restarted.nodes[node].save().unwrap(), state, "{}", stage.protocol.name());
        }
        assert_eq!(play(&mut restarted, 2), play(&mut stage, 2), "{}", stage.protocol.name());
    });
}

#[test]
fn the_journal_tells_all_that_a_restart_needs() {
    for_each_scheme(|stage| {
        for (node, journal) in stage.nodes.iter().zip(&stage.journals) {
            let mut followed = NodeState { knowledge: node.save_knowledge().unwrap(), ..journal.clone() };
            let times_matter = matches!(stage.protocol.memory(), Memory::Received(_));
            for (_, members) in
                followed.lists.iter_mut().filter(|(list, _)| !times_matter || **list != List::Remembered)
            {
                members.values_mut().for_each(|since| *since = Time::ZERO);
            }
            assert_eq!(followed, node.save().unwrap(), "{}", stage.protocol.name());
        }
    });
}

#[test]
fn a_summary_means_the_same_under_other_handles_and_another_clock() {
    for_each_scheme(|mut stage| {
        // A first contact that is still up puts an instant into the forecasts.
        stage.nodes[0].link_up(NodeId(9), true, stage.now).unwrap();
        let (node, here, there) = (&stage.nodes[0], stage.now + Span::SECOND, Time(-77));
        let summary = node.export_summary().unwrap();
        let sent = through_json(&summary.to_wire(here, |id| id.0.to_string()));
        let abroad = sent.to_local(there, |name| NodeId(100 - name.parse::<u32>().unwrap())).unwrap();
        let returned = abroad.to_wire(there, |id| (100 - id.0).to_string());
        let home = returned.to_local(here, |name| NodeId(name.parse().unwrap())).unwrap();
        assert_eq!(home, summary);

        // A peer learns the same from what was sent as from what the engine lends.
        let (mut lent, mut told) = (stage.nodes[1].clone(), stage.nodes[1].clone());
        let imported = told.import_summary(&home).unwrap();
        lent.hear(node.id(), muletrain_core::node::Peer::summary(node), here).unwrap();
        told.hear(node.id(), imported.get(), here).unwrap();
        assert_eq!(told.save().unwrap(), lent.save().unwrap(), "{}", stage.protocol.name());
    });
}

#[test]
fn routing_state_that_no_scheme_wrote_is_refused() {
    for cell in [WireCell::Name(0), WireCell::Number(f64::NAN), WireCell::Age(Span(i64::MIN))] {
        assert!(WireTable { names: Vec::new(), rows: vec![vec![cell]] }.to_local(Time::ZERO, |_| NodeId(0)).is_err());
    }
    for scheme in [
        "ubs",
        "prophet",
        "maxprop",
        "prophet-v2",
        "spray-and-focus",
        "bubble-rap",
        "ebr",
        "delegation",
        "drover",
        "rapid",
    ] {
        let negative = Table(vec![vec![Cell::Node(NodeId(1)), Cell::Number(-1.0)]]);
        assert!(Stage::new(scheme, 1).nodes[0].import_summary(&negative).is_err(), "{scheme}");
    }
}

#[test]
fn drover_reads_the_knowledge_in_a_store_of_version_1() {
    let (node, now) = (Cell::Node(NodeId(1)), Cell::Time(Time::ZERO));
    let rows =
        vec![vec![now], vec![node, Cell::Number(60.0), Cell::Number(3.0)], vec![], vec![node, now, Cell::Number(3.0)]];
    let mut stage = Stage::new("drover", 2);
    stage.restart(0, &NodeState { knowledge: Table(rows), ..NodeState::default() });
    assert_eq!(stage.nodes[0].export_summary().unwrap().0[2], [node, Cell::Number(60.0)]);
}

#[test]
fn drover_keeps_only_the_nearest_of_very_many_destinations() {
    let mut stage = Stage::new("drover", 1);
    let (node, row) = (&mut stage.nodes[0], |id: u32| vec![Cell::Node(NodeId(id)), Cell::Number((5000 - id).into())]);
    let mut told = node.export_summary().unwrap();
    told.0.extend((1..3000).map(row));
    let told = node.import_summary(&told).unwrap();
    node.hear(NodeId(1), told.get(), stage.now).unwrap();
    let followed = Vec::from_iter(node.export_summary().unwrap().0[2..].iter().map(|row| row[0]));
    assert_eq!(followed, Vec::from_iter((3000 - 1024..3000).map(|id| Cell::Node(NodeId(id)))));
}

#[test]
fn a_scheme_that_calls_an_echo_harmless_learns_the_same_from_one() {
    for_each_scheme(|mut stage| {
        if !stage.nodes[0].is_echo_harmless() {
            return;
        }
        let mut random = stream(2, "test", 0);
        for _ in 0..200 {
            let a = random.random_range(0..NODES);
            let b = (a + random.random_range(1..NODES)) % NODES;
            stage.now += Span::SECOND * random.random_range(0..2000);
            let [mut first, mut second] = [a, b].map(|node| stage.nodes[node].clone());
            first.link_up(second.id(), true, stage.now).unwrap();
            second.link_up(first.id(), true, stage.now).unwrap();
            first.hear(second.id(), second.summary(), stage.now).unwrap();
            second.hear(first.id(), first.summary(), stage.now).unwrap();
            let link = stage.connect(a, b);
            let summaries = [&second, &stage.nodes[b]].map(|node| node.export_summary().unwrap());
            assert_eq!(summaries[0], summaries[1], "{}", stage.protocol.name());
            stage.now += Span::SECOND * random.random_range(0..2000);
            stage.disconnect(link);
        }
    });
}
