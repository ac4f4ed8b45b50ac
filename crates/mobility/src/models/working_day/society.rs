//! Who goes out with whom.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use muletrain_core::random::Stream;
use muletrain_core::{Span, Time};
use rand::Rng;
use rustc_hash::FxHashMap;

use super::{Person, Routine, WorkingDay};
use crate::Point;
use crate::models::bus_service::bits;
use crate::models::diary::{Diary, draw_span, draw_speed};
use crate::models::map_walk::onward;

/// How many corners a stroll passes.
const CORNERS: Range<u32> = 10..100;

/// One party's evening.
#[derive(Debug)]
pub(super) struct Outing {
    /// When the last of the party has come.
    pub sets_out: Time,
    pub stroll: Vec<Point>,
    pub speed: f64,
    pub stay: Span,
}

impl Outing {
    fn new(routine: &Routine, spot: Point, sets_out: Time, random: &mut Stream) -> Self {
        let streets = &routine.evening.streets;
        let mut here = streets.nearest(spot);
        let (mut behind, mut stroll) = (here, vec![streets.point(here)]);
        for _ in 0..random.random_range(CORNERS) {
            (here, behind) = (onward(streets, here, behind, random), here);
            stroll.push(streets.point(here));
        }
        let (speed, stay) = (draw_speed(routine.transport.walking, random), draw_span(routine.evening.stay, random));
        Self { sets_out, stroll, speed, stay }
    }
}

/// People who may go out together. Those who leave work for one meeting spot make up its parties in that order.
#[derive(Debug)]
pub struct Society {
    period: Range<Time>,
    random: Stream,
    people: Mutex<Vec<(Arc<Routine>, Stream)>>,
    /// Each person's outings, worked out when legs are first asked for.
    outings: OnceLock<Vec<Vec<Arc<Outing>>>>,
}

impl Society {
    /// A society whose people are at home when `period` starts, and form parties until it ends.
    pub fn new(period: Range<Time>, random: Stream) -> Arc<Self> {
        Arc::new(Self { period, random, people: Mutex::default(), outings: OnceLock::new() })
    }

    /// Adds a group, with a stream for each of its people. All groups must join before any is asked for legs.
    pub fn join(self: &Arc<Self>, routine: Routine, streams: impl IntoIterator<Item = Stream>) -> WorkingDay {
        assert!(self.outings.get().is_none(), "a group joined a society whose evenings were settled");
        let (routine, mut people) = (Arc::new(routine), self.people());
        let first = people.len();
        people.extend(streams.into_iter().map(|random| (routine.clone(), random)));
        WorkingDay { society: self.clone(), routine, first }
    }

    pub(super) fn start(&self) -> Time {
        self.period.start
    }

    /// A person's stream and outings.
    pub(super) fn life_of(&self, number: usize) -> (Stream, &[Arc<Outing>]) {
        let outings = &self.outings.get_or_init(|| self.settle_outings())[number];
        (self.people()[number].1.clone(), outings)
    }

    fn people(&self) -> MutexGuard<'_, Vec<(Arc<Routine>, Stream)>> {
        self.people.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lives everybody's days in the order in which they leave work to go out, keeping only the outings.
    fn settle_outings(&self) -> Vec<Vec<Arc<Outing>>> {
        let (people, mut random) = (self.people(), self.random.clone());
        let born = |number: usize| Person::new(&people[number].0, number, self.start(), people[number].1.clone());
        let mut lives: Vec<_> = (0..people.len()).map(born).collect();
        let next_evening = |number: usize, (person, diary): &mut (Person, Diary)| {
            while diary.now < self.period.end && person.routine.evening.chance > 0.0 {
                let left_work = person.live_a_day(diary);
                diary.forget();
                if let Some(time) = left_work {
                    return Some(Reverse((time, number)));
                }
            }
            None
        };
        let mut leaving: BinaryHeap<_> =
            lives.iter_mut().enumerate().filter_map(|(number, life)| next_evening(number, life)).collect();
        let (mut gathering, mut outings) = (FxHashMap::default(), vec![Vec::new(); lives.len()]);
        while let Some(Reverse((_, number))) = leaving.pop() {
            let (routine, spot) = (lives[number].0.routine, lives[number].0.spot);
            let (size, mut party) = gathering
                .remove(&bits(spot))
                .unwrap_or_else(|| (random.random_range(routine.evening.party.clone()), Vec::new()));
            party.push(number);
            if party.len() < size {
                gathering.insert(bits(spot), (size, party));
                continue;
            }
            let all_there = party.iter().fold(self.period.start, |latest, member| latest.max(lives[*member].1.now));
            let outing = Arc::new(Outing::new(routine, spot, all_there, &mut random));
            for member in party {
                let life = &mut lives[member];
                life.0.go_out(&outing, &mut life.1);
                outings[member].push(outing.clone());
                leaving.extend(next_evening(member, life));
            }
        }
        outings
    }
}
