//! Which vehicle makes which trips: a day's trips are chained into duties, and duties are given to vehicles.

use muletrain_core::{Span, Time};
use rustc_hash::FxHashMap;

use super::course::Course;
use super::timing::Timing;
use super::{Operation, Timetable};
use crate::Point;

/// Stops within this many metres of each other are one terminal.
pub(super) const TERMINAL: f64 = 400.0;
/// Metres a second, as the crow flies, at which a vehicle out of service gets to another terminal: 30 km/h.
const EMPTY_SPEED: f64 = 30.0 / 3.6;

/// One running of a trip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Departure {
    /// When it is published to leave, from the start of the service day.
    pub time: Span,
    pub trip: usize,
}

/// What one vehicle does in a service day.
#[derive(Debug)]
pub(super) struct Duty {
    pub departures: Vec<Departure>,
    pub block: Option<usize>,
    /// The route on which it makes most trips.
    pub route: usize,
    /// When and where it leaves its first stop.
    pub start: (Span, Point),
    /// When and where it reaches its last.
    pub end: (Span, Point),
    /// When it is published to reach it.
    published_end: Span,
}

/// The courses and times of the trips that run.
#[derive(Debug)]
pub(super) struct Workings {
    pub courses: Vec<Course>,
    pub timings: Vec<Timing>,
    /// For each trip of the timetable that runs, its place among the timings.
    pub timing_of: Vec<usize>,
}

impl Workings {
    pub fn of(&self, trip: usize) -> (&Timing, &Course) {
        let timing = &self.timings[self.timing_of[trip]];
        (timing, &self.courses[timing.course])
    }
}

/// The trips that one vehicle may share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pool {
    Block(usize),
    Route(usize),
    Transport(super::Transport),
}

/// The time to get from the end of one trip to the start of another.
fn transfer(from: Point, to: Point, top_speed: f64) -> Span {
    let metres = from.distance(to);
    Span::from_secs_f64(metres / if metres <= TERMINAL { top_speed } else { EMPTY_SPEED.min(top_speed) })
}

/// A day's duties in order of their start, and the trips that their block makes too late to keep the timetable.
pub(super) fn chain(
    mut departures: Vec<Departure>,
    timetable: &Timetable,
    workings: &Workings,
    operation: &Operation,
) -> (Vec<Duty>, Vec<usize>) {
    departures.sort_unstable();
    let (mut duties, mut held_up) = (Vec::<Duty>::new(), Vec::new());
    let mut pools: FxHashMap<Pool, Vec<usize>> = FxHashMap::default();
    for departure in departures {
        let (trip, (timing, course)) = (&timetable.trips[departure.trip], workings.of(departure.trip));
        let pool = pools.entry(match trip.block {
            Some(block) => Pool::Block(block),
            None if operation.interline => Pool::Transport(timetable.routes[trip.route].transport),
            None => Pool::Route(trip.route),
        });
        let pool = pool.or_default();
        let latest = departure.time + timing.latest_start;
        let can_take = |duty: &Duty| {
            // A block is believed even if it leaves no time, but not if it has two trips under way at once.
            duty.published_end <= departure.time
                && (trip.block.is_some()
                    || duty.end.0 + transfer(duty.end.1, course.start(), timing.top_speed) <= latest)
        };
        // At the terminal, the one that has waited longest goes first, unless it has gone out of service.
        let preference = |duty: &Duty| {
            let (elsewhere, waited) = (duty.end.1.distance(course.start()) > TERMINAL, departure.time - duty.end.0);
            let resting = elsewhere || waited > operation.layover;
            let changes_route =
                duty.departures.last().is_some_and(|last| timetable.trips[last.trip].route != trip.route);
            (elsewhere, resting, changes_route, if resting { waited.0 } else { -waited.0 })
        };
        let taker = pool.iter().copied().filter(|&at| can_take(&duties[at])).min_by_key(|&at| preference(&duties[at]));
        let mut leaves = departure.time + timing.halts[0][1];
        let duty = match taker {
            Some(at) => {
                let (free, place) = duties[at].end;
                leaves = leaves.max(free + Span::from_secs_f64(place.distance(course.start()) / timing.top_speed));
                &mut duties[at]
            }
            None => {
                pool.push(duties.len());
                let (start, block, route) = ((leaves, course.start()), trip.block, trip.route);
                duties.push_mut(Duty { departures: Vec::new(), block, route, start, end: start, published_end: leaves })
            }
        };
        let late = (leaves - latest).max(Span::ZERO);
        if late > Span::SECOND {
            held_up.push(departure.trip);
        }
        duty.end = (departure.time + late + timing.arrival(course, leaves - late - departure.time), course.end());
        duty.published_end = departure.time + timing.published;
        duty.departures.push(departure);
    }
    for duty in &mut duties {
        let mut routes: Vec<usize> = duty.departures.iter().map(|run| timetable.trips[run.trip].route).collect();
        routes.sort_unstable();
        duty.route = routes.chunk_by(usize::eq).rev().max_by_key(|same| same.len()).map_or(duty.route, |same| same[0]);
    }
    (duties, held_up)
}

/// Gives duties to vehicles, day after day. Each route keeps vehicles of its own, and uses the first that is free,
/// so that the same ones run from day to day. A block stays with the vehicle that last ran it.
#[derive(Default)]
pub(super) struct Depot {
    /// Each vehicle's route, and when and where its latest duty ends.
    pub vehicles: Vec<(usize, Time, Point)>,
    by_route: FxHashMap<usize, Vec<usize>>,
    by_block: FxHashMap<usize, usize>,
}

impl Depot {
    /// For each vehicle so far, the duty that it has on the service day that starts at `midnight`. Duties that lie
    /// wholly outside the run, from its clock's zero to `end`, are left out.
    pub fn assign(&mut self, duties: &[Duty], midnight: Time, end: Time) -> Vec<Option<u32>> {
        let mut given = vec![None; self.vehicles.len()];
        let mut waiting: Vec<usize> = (0..duties.len())
            .filter(|&at| midnight + duties[at].end.0 > Time::ZERO && midnight + duties[at].start.0 < end)
            .collect();
        let is_free = |vehicles: &[(usize, Time, Point)], vehicle: usize, duty: &Duty| {
            let (_, free, place) = vehicles[vehicle];
            free + transfer(place, duty.start.1, EMPTY_SPEED) <= midnight + duty.start.0
        };
        waiting.retain(|&at| {
            let usual = duties[at].block.and_then(|block| self.by_block.get(&block).copied());
            let usual =
                usual.filter(|&vehicle| given[vehicle].is_none() && is_free(&self.vehicles, vehicle, &duties[at]));
            usual.inspect(|&vehicle| given[vehicle] = Some(at as u32)).is_none()
        });
        for at in waiting {
            let (duty, own) = (&duties[at], self.by_route.entry(duties[at].route).or_default());
            match own.iter().find(|&&vehicle| given[vehicle].is_none() && is_free(&self.vehicles, vehicle, duty)) {
                Some(&vehicle) => given[vehicle] = Some(at as u32),
                None => {
                    own.push(self.vehicles.len());
                    self.vehicles.push((duty.route, midnight, duty.start.1));
                    given.push(Some(at as u32));
                }
            }
        }
        for (vehicle, duty) in
            given.iter().enumerate().filter_map(|(vehicle, at)| Some((vehicle, &duties[(*at)? as usize])))
        {
            (self.vehicles[vehicle].1, self.vehicles[vehicle].2) = (midnight + duty.end.0, duty.end.1);
            self.by_block.extend(duty.block.map(|block| (block, vehicle)));
        }
        given
    }
}
