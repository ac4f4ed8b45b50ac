//! Transfers as a real node has them: several at once, and not always with an answer.

use muletrain_core::node::{Context, List, Peer, Refusal};
use muletrain_core::{Bytes, Tag};

use crate::stage::Stage;

#[test]
fn several_transfers_may_be_open_and_each_reserves_its_room() {
    let mut stage = Stage::new("epidemic", 4);
    let messages: Vec<_> = (0..6).map(|number| stage.create(number % 2, 3)).collect();
    let ways = [stage.connect(0, 2), stage.connect(1, 2)];
    let open: Vec<_> = (0..6).filter_map(|number| stage.start(ways[number % 2])).collect();
    assert_eq!(open.iter().map(|offer| offer.message).collect::<Vec<_>>(), messages[..5]);
    assert_eq!(stage.nodes[2].free(), Bytes::ZERO);
    for (number, offer) in open.iter().enumerate().rev() {
        stage.finish(ways[number % 2], offer);
    }
    assert_eq!(stage.nodes[2].buffer().iter().next().unwrap().message, messages[4]);
}

#[test]
fn an_offer_that_is_out_of_date_is_refused() {
    let mut stage = Stage::new("epidemic", 3);
    stage.create(0, 2);
    let way = stage.connect(0, 1);
    let offer = stage.start(way).unwrap();
    let admit = |stage: &mut Stage| {
        stage.nodes[1].admit(&offer, Context { now: stage.now, catalog: &stage.catalog }, &mut ()).unwrap()
    };
    assert_eq!(admit(&mut stage), Err(Refusal::Incoming));
    stage.finish(way, &offer);
    assert_eq!(admit(&mut stage), Err(Refusal::Has));
}

#[test]
fn a_restart_leaves_an_open_transfer_in_doubt() {
    let restarted = |scheme| {
        let mut stage = Stage::new(scheme, 3);
        let message = stage.create(0, 2);
        let way = stage.connect(0, 1);
        let offer = stage.start(way).unwrap();
        stage.receive(way, &offer);
        stage.restart(0, &stage.journals[0].clone());
        assert!(stage.journals[0].sending.is_empty());
        (stage.nodes.swap_remove(0), message)
    };
    let (node, message) = restarted("spray-and-wait");
    assert_eq!(node.buffer().get(message).unwrap().tag, Tag(3), "tickets must not multiply");
    let (node, message) = restarted("ubs");
    assert!(node.lists().has(List::Remembered, message));
    let (node, message) = restarted("random");
    assert!(node.buffer().get(message).is_some(), "it may be the last copy");
}
