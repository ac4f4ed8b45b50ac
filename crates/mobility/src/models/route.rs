//! Routes with stops.

use muletrain_core::Time;
use muletrain_core::random::Stream;
use rand::Rng;

use super::Pace;
use crate::{Legs, Movement, Network, Point};

/// What a vehicle does at the last stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// It goes on to the first.
    Loop,
    /// It calls at the stops in reverse.
    Back,
}

/// A round trip from stop to stop.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// The corners from each stop to the next, both included. The last hop ends where the first starts.
    hops: Vec<Vec<Point>>,
}

impl Route {
    /// The round trip through some stops: by the shortest way between the vertices nearest to them, or with no
    /// `network` in straight lines. `None` if the stops are all one place.
    pub fn through(stops: &[Point], turn: Turn, network: Option<&Network>) -> Option<Self> {
        let mut calls = stops.to_vec();
        match turn {
            Turn::Loop => calls.extend(stops.first()),
            Turn::Back => calls.extend(stops.iter().rev().skip(1)),
        }
        let hop = |ends: &[Point]| match network {
            Some(network) => network.path(network.nearest(ends[0]), network.nearest(ends[1])),
            None => ends.to_vec(),
        };
        let hops: Vec<_> = calls.windows(2).map(hop).filter(|hop| hop.first() != hop.last()).collect();
        (!hops.is_empty()).then_some(Self { hops })
    }

    /// Where it calls, in order.
    pub fn stops(&self) -> impl Iterator<Item = Point> {
        self.hops.iter().map(|hop| hop[0])
    }
}

/// Vehicles that go round their routes for ever, and wait at every stop. Members are dealt to the routes in turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Routes {
    /// At least one.
    pub routes: Vec<Route>,
    /// The number of members, if those of a route are to start evenly spread along it. Otherwise each starts at a
    /// random stop.
    pub spread: Option<usize>,
    /// How fast.
    pub pace: Pace,
}

impl Movement for Routes {
    fn legs(&self, member: usize, start: Time, mut random: Stream) -> Legs<'_> {
        let (number, place) = (member % self.routes.len(), member / self.routes.len());
        let hops = &self.routes[number].hops;
        let mut next = match self.spread {
            Some(members) => place * hops.len() / (members - number).div_ceil(self.routes.len()),
            None => random.random_range(0..hops.len()),
        };
        self.pace.travel(hops[next][0], start, random, move |_, corners| {
            corners.extend(&hops[next][1..]);
            next = (next + 1) % hops.len();
        })
    }

    fn lines(&self) -> Vec<&[Point]> {
        self.routes.iter().flat_map(|route| route.hops.iter().map(Vec::as_slice)).collect()
    }
}
