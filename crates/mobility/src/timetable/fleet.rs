//! The vehicles that run a timetable over some days.

use std::collections::BTreeSet;

use jiff::civil::Date;
use muletrain_core::random::Stream;
use muletrain_core::units::{Between, Speed};
use muletrain_core::{Span, Time};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calendar::after;
use super::course::Surveyor;
use super::drive::Driver;
use super::roster::{Departure, Depot, Duty, Workings, chain};
use super::timing::{TOLERANCE, Timing};
use super::{Timetable, Transport};
use crate::{Legs, Movement, Point, Projection, Streets};

/// What a timetable leaves unsaid about how it is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    /// How long a vehicle stands at each stop, where the timetable leaves time for it.
    pub dwell: Span,
    /// The speed that is never exceeded. By default 100 km/h, and 300 km/h for trains.
    pub top_speed: Option<Speed>,
    /// The longest wait at a terminal through which a vehicle stays on.
    pub layover: Span,
    /// How late each trip is, drawn evenly from this range.
    pub lateness: Between<Span>,
    /// Whether trips without a block are chained across routes.
    pub interline: bool,
}

impl Default for Operation {
    fn default() -> Self {
        Self {
            dwell: Span::SECOND * 15,
            top_speed: None,
            layover: Span::MINUTE * 30,
            lateness: Between { low: Span::ZERO, high: Span::ZERO },
            interline: false,
        }
    }
}

impl Operation {
    /// The top speed of a kind of vehicle, in metres a second.
    pub fn top_speed_of(&self, transport: Transport) -> f64 {
        let usual = if transport == Transport::Rail { 300.0 } else { 100.0 };
        self.top_speed.map_or(usual / 3.6, Speed::metres_per_second)
    }
}

/// One vehicle of a fleet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vehicle {
    /// Its kind, its main route and its number there, as in `bus-5-2`. No two share one.
    pub name: String,
    /// Every route on which it makes a trip.
    pub routes: BTreeSet<usize>,
    /// Every block that it runs.
    pub blocks: BTreeSet<usize>,
}

/// One running of a trip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Journey {
    /// The trip, among the timetable's.
    pub trip: usize,
    /// When it is published to leave its first stop.
    pub departure: Time,
}

/// How well the vehicles can follow the timetable. Each trip counts once, however often it runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FleetReport {
    /// The trips that run on any of the days.
    pub trips: usize,
    /// Those that are somewhere more than [`TOLERANCE`] from their published times, even at top speed.
    pub trips_off_time: usize,
    /// The trip that is farthest from its times, and by how much.
    pub worst: Option<(usize, Span)>,
    /// The trips that start late because their block leaves no time to get to them.
    pub trips_held_up: usize,
    /// The hops from stop to stop of all the trips.
    pub hops: usize,
    /// Those that follow the streets, for want of a shape.
    pub street_hops: usize,
    /// Those that are straight lines, for want of a shape and of streets.
    pub straight_hops: usize,
}

/// A service day of the run.
#[derive(Debug)]
struct Day {
    midnight: Time,
    /// Its place among the rosters. Days with the same services share one.
    roster: usize,
    /// The duty of each vehicle.
    duties: Vec<Option<u32>>,
}

/// The vehicles that run a timetable. The clock's zero is the midnight that starts the first day, and every day has
/// 24 hours. Legs are made a trip at a time, so a further day costs only a number for each vehicle.
#[derive(Debug)]
pub struct Fleet {
    vehicles: Vec<Vehicle>,
    stops: Vec<Point>,
    workings: Workings,
    rosters: Vec<Vec<Duty>>,
    days: Vec<Day>,
    operation: Operation,
    report: FleetReport,
}

impl Fleet {
    /// The fleet for `duration` from the start of `first_day`, with the trips of earlier days that are still under
    /// way. Buses without a shape follow the `streets`, which must be in the same `projection`.
    pub fn new(
        timetable: &Timetable,
        (first_day, duration): (Date, Span),
        projection: &Projection,
        streets: Option<&Streets>,
        operation: Operation,
    ) -> Self {
        let ends = timetable.trips.iter().map(|trip| {
            let arrival = trip.calls[trip.calls.len() - 1].times.map_or(0, |[arrival, _]| arrival);
            trip.frequencies
                .iter()
                .map(|f| f.end + arrival.saturating_sub(trip.own_departure()))
                .fold(arrival, u32::max)
        });
        let days_before = (Span::SECOND * ends.max().unwrap_or(0).into()).0 / Span::DAY.0;
        let mut kinds_of_day: Vec<Vec<bool>> = Vec::new();
        let mut days: Vec<Day> = (-days_before..(duration.0 + Span::DAY.0 - 1) / Span::DAY.0)
            .map(|day| {
                let running = timetable.services.iter().map(|service| service.runs_on(after(first_day, day))).collect();
                let roster = kinds_of_day.iter().position(|known| *known == running).unwrap_or_else(|| {
                    kinds_of_day.push(running);
                    kinds_of_day.len() - 1
                });
                Day { midnight: Time::ZERO + Span::DAY * day, roster, duties: Vec::new() }
            })
            .collect();

        let mut surveyor = Surveyor::new(timetable, projection, streets);
        let (workings, mut report) = work_out(timetable, &kinds_of_day, &mut surveyor, &operation);
        let mut held_up = FxHashSet::default();
        let roster_of = |running: &Vec<bool>| {
            let trips = timetable.trips.iter().enumerate().filter(|(_, trip)| running[trip.service]);
            let departures = trips.flat_map(|(trip, its)| {
                its.departures().map(move |seconds| Departure { time: Span::SECOND * seconds.into(), trip })
            });
            let (duties, late) = chain(departures.collect(), timetable, &workings, &operation);
            held_up.extend(late);
            duties
        };
        let rosters: Vec<Vec<Duty>> = kinds_of_day.iter().map(roster_of).collect();
        report.trips_held_up = held_up.len();

        let mut depot = Depot::default();
        for day in &mut days {
            day.duties = depot.assign(&rosters[day.roster], day.midnight, Time::ZERO + duration);
        }
        let mut fleet =
            Self { vehicles: Vec::new(), stops: surveyor.stops, workings, rosters, days, operation, report };
        let mut numbers: FxHashMap<String, usize> = FxHashMap::default();
        for (vehicle, &(route, ..)) in depot.vehicles.iter().enumerate() {
            let route = &timetable.routes[route];
            let stem = format!("{}-{}", route.transport.name(), route.name.replace([' ', ','], "_"));
            let number = *numbers.entry(stem.clone()).and_modify(|number| *number += 1).or_insert(1);
            let (mut routes, mut blocks) = (BTreeSet::new(), BTreeSet::new());
            for trip in fleet.journeys(vehicle).map(|journey| &timetable.trips[journey.trip]) {
                routes.insert(trip.route);
                blocks.extend(trip.block);
            }
            fleet.vehicles.push(Vehicle { name: format!("{stem}-{number}"), routes, blocks });
        }
        fleet
    }

    /// The vehicles. A vehicle's position here is its `member` as a [`Movement`].
    pub fn vehicles(&self) -> &[Vehicle] {
        &self.vehicles
    }

    /// Where each of the timetable's stops is.
    pub fn stops(&self) -> &[Point] {
        &self.stops
    }

    /// How well the timetable can be followed.
    pub fn report(&self) -> &FleetReport {
        &self.report
    }

    /// The line that a trip of some [`Journey`] follows.
    pub fn line(&self, trip: usize) -> &[Point] {
        &self.workings.of(trip).1.points
    }

    /// Every different line that the vehicles follow.
    pub fn lines(&self) -> impl Iterator<Item = &[Point]> {
        self.workings.courses.iter().map(|course| &course.points[..])
    }

    /// A vehicle's trips, in order.
    pub fn journeys(&self, vehicle: usize) -> impl Iterator<Item = Journey> + Send {
        self.days.iter().flat_map(move |day| {
            let duty = day.duties.get(vehicle).copied().flatten().map(|duty| &self.rosters[day.roster][duty as usize]);
            let departures = duty.into_iter().flat_map(|duty| &duty.departures);
            departures.map(|run| Journey { trip: run.trip, departure: day.midnight + run.time })
        })
    }
}

impl Movement for Fleet {
    fn legs(&self, member: usize, _start: Time, random: Stream) -> Legs<'_> {
        Box::new(Driver::new(self.journeys(member), &self.workings, &self.operation, random))
    }
}

/// The course and the times of every trip that runs on any of these kinds of day.
fn work_out(
    timetable: &Timetable,
    kinds_of_day: &[Vec<bool>],
    surveyor: &mut Surveyor,
    operation: &Operation,
) -> (Workings, FleetReport) {
    let (mut timings, mut report) = (Vec::new(), FleetReport::default());
    let mut timing_of = vec![usize::MAX; timetable.trips.len()];
    // Most trips repeat another at a different hour.
    let mut known = FxHashMap::default();
    for (index, trip) in timetable.trips.iter().enumerate() {
        if !kinds_of_day.iter().any(|running| running[trip.service]) {
            continue;
        }
        let (course, transport) = (surveyor.course_of(trip), timetable.routes[trip.route].transport);
        let origin = trip.own_departure();
        let times: Vec<_> =
            trip.calls.iter().map(|call| call.times.map(|t| t.map(|t| t.wrapping_sub(origin)))).collect();
        let line = &surveyor.courses[course];
        timing_of[index] = *known.entry((course, transport, times)).or_insert_with(|| {
            timings.push(Timing::fit(trip, (course, line), operation.dwell, operation.top_speed_of(transport)));
            timings.len() - 1
        });
        let deviation = timings[timing_of[index]].deviation;
        report.trips += 1;
        report.trips_off_time += usize::from(deviation > TOLERANCE);
        if report.worst.is_none_or(|(_, worst)| deviation > worst) {
            report.worst = Some((index, deviation));
        }
        report.hops += trip.calls.len() - 1;
        report.street_hops += line.street_hops;
        report.straight_hops += line.straight_hops;
    }
    (Workings { courses: std::mem::take(&mut surveyor.courses), timings, timing_of }, report)
}
