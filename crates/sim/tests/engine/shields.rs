//! Copies that are shielded from relays cost nothing while they stay so, and saying for how long changes no result.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use muletrain_core::random::mix;
use muletrain_core::scheme::Options;
use muletrain_core::scheme::prelude::*;
use muletrain_core::{Priority, Protocol};

use crate::harness::World;
use crate::random_world::random_world;

/// Floods, and shields its own messages until it has sent them on, though they come first in its order of drops.
#[derive(Clone, Default)]
struct Keeper {
    says_how_long: bool,
    judged: Arc<AtomicUsize>,
    ranked: Arc<AtomicUsize>,
}

fn is_kept(copy: &StoredCopy) -> bool {
    copy.hops == 0 && copy.forwards == 0
}

impl Estimator for Keeper {
    type Knowledge = ();
    type Verdict = ();
    type Rank = f64;

    fn knowledge(&self, _: NodeId, _: Time) {}

    fn scope(&self) -> Scope {
        Scope::Copy
    }

    fn judge(&self, _: &Encounter<()>) -> impl FnMut(&StoredCopy) -> Outcome<((), f64)> {
        |_| {
            self.judged.fetch_add(1, Relaxed);
            Ok(((), 0.0))
        }
    }

    fn shield(&self, need: Need, _: Time) -> Option<impl Fn(&StoredCopy) -> bool> {
        Some(move |copy: &StoredCopy| need != Need::Creation && is_kept(copy))
    }

    fn shielded_until(&self, copy: &StoredCopy) -> Option<Time> {
        (self.says_how_long && is_kept(copy)).then_some(Time::NEVER)
    }

    fn drop_order(&self, _: &Holder<()>) -> Option<impl FnMut(&StoredCopy) -> Outcome<f64>> {
        Some(|copy: &StoredCopy| {
            self.ranked.fetch_add(1, Relaxed);
            Ok(copy.hops.into())
        })
    }

    fn keeps_drop_order(&self) -> bool {
        true
    }
}

impl Rule for Keeper {
    fn act(&self, (): (), _: Tag, _: Listed) -> Action {
        Action::COPY
    }
}

impl Keeper {
    fn runs_on(&self, world: &mut World) {
        let protocol = Protocol::new("keeper", self.clone(), Options::default());
        world.network.nodes.iter_mut().for_each(|node| node.protocol = protocol.clone());
    }
}

/// Node 0 has 500 messages for node 1 to carry, whose buffer has so many of its own and room for 200.
fn offering_to_one_that_holds(own: usize) -> (Keeper, u64) {
    let keeper = Keeper { says_how_long: true, ..Keeper::default() };
    let mut world = World::new(3, crate::harness::protocol("epidemic", ""));
    keeper.runs_on(&mut world);
    (world.network.nodes[0].buffer, world.network.nodes[1].buffer) = (Bytes(5000), Bytes(2000));
    (0..own).for_each(|_| _ = world.message(0.0, 1, 2, 10));
    (0..500).for_each(|_| _ = world.message(0.0, 0, 2, 10));
    world.contact(1.0, 50.0, 0, 1);
    (keeper, world.run().metrics.relayed)
}

#[test]
fn a_drop_does_not_rank_again_the_copies_that_are_shielded_for_good() {
    let (keeper, relayed) = offering_to_one_that_holds(150);
    assert!(relayed >= 500 && keeper.ranked.load(Relaxed) < 10 * relayed as usize, "{:?}", keeper.ranked);
}

#[test]
fn nothing_is_judged_for_a_peer_that_has_no_room() {
    let keeper = Keeper::default();
    let mut world = World::new(3, crate::harness::protocol("epidemic", ""));
    keeper.runs_on(&mut world);
    world.network.nodes.iter_mut().for_each(|node| node.buffer = Bytes(100));
    world.message(0.0, 0, 2, 100).message(0.0, 1, 2, 100).contact(1.0, 5.0, 0, 1);
    assert_eq!((world.run().metrics.relayed, keeper.judged.load(Relaxed)), (0, 0));
}

#[test]
fn saying_for_how_long_changes_no_event() {
    for seed in 0..90 {
        let [told, untold] = [true, false].map(|says_how_long| {
            let mut world = random_world(seed, &["epidemic"]);
            Keeper { says_how_long, ..Keeper::default() }.runs_on(&mut world);
            for (message, at) in world.messages.iter_mut().zip(0..).filter(|_| seed % 2 > 0) {
                message.priority = Priority::ALL[(mix(seed ^ at) % 3) as usize];
            }
            world.run().events
        });
        assert!(told == untold, "seed {seed}");
    }
}
