//! One person's days.

use std::f64::consts::TAU;

use muletrain_core::random::Stream;
use muletrain_core::{Span, Time};
use rand::Rng;

use super::Routine;
use super::society::Outing;
use crate::Point;
use crate::models::diary::{Diary, draw_span, draw_speed};

/// The side of the square around a home in which its people sleep, in metres.
const HOME_SIZE: f64 = 100.0;
/// The speed within a home or an office, in metres a second.
const INDOORS: f64 = 1.0;

pub(super) struct Person<'a> {
    pub routine: &'a Routine,
    random: Stream,
    home: Point,
    office: Point,
    desk: Point,
    pub spot: Point,
    /// One of the times at which they leave home.
    morning: Time,
    has_car: bool,
}

impl<'a> Person<'a> {
    /// The person of this number, who is at home at `start`.
    pub fn new(routine: &'a Routine, number: usize, start: Time, mut random: Stream) -> (Self, Diary) {
        let [home, office] =
            [&routine.homes, &routine.work.offices].map(|places| places[random.random_range(0..places.len())]);
        let ([even, angle], half_day) = (random.random::<[f64; 2]>(), routine.day.as_secs_f64() / 2.0);
        let lateness = match routine.morning_spread {
            Some(spread) => spread.as_secs_f64() * (-2.0 * libm::log(1.0 - even)).sqrt() * libm::cos(angle * TAU),
            None => (2.0 * even - 1.0) * half_day,
        };
        let morning = routine.morning + Span::from_secs_f64(lateness.clamp(-half_day, half_day));
        let has_car = random.random::<f64>() < routine.transport.car_owners;
        let spot = routine.evening.spots[number % routine.evening.spots.len()];
        let mut person = Self { routine, random, home, office, desk: office, spot, morning, has_car };
        person.desk = person.somewhere_in(office, routine.work.office_size);
        (person, Diary::new(home, start))
    }

    /// Sleeps and works. Then either goes home, or goes to the meeting spot and tells when they left work for it.
    pub fn live_a_day(&mut self, diary: &mut Diary) -> Option<Time> {
        self.sleep(diary);
        self.commute(self.office, diary);
        self.work(diary);
        let left_work = Some(diary.now).filter(|_| self.random.random::<f64>() < self.routine.evening.chance);
        self.commute(if left_work.is_some() { self.spot } else { self.home }, diary);
        left_work
    }

    /// Waits for the rest of the party, spends the evening with it, and goes home.
    pub fn go_out(&mut self, outing: &Outing, diary: &mut Diary) {
        diary.wait_until(outing.sets_out);
        outing.stroll.iter().for_each(|corner| diary.go(*corner, outing.speed));
        diary.wait(outing.stay);
        self.commute(self.home, diary);
    }

    fn sleep(&mut self, diary: &mut Diary) {
        diary.go(self.somewhere_in(self.home, HOME_SIZE), self.walking_speed());
        let day = self.routine.day.0;
        diary.wait(Span(day - (diary.now - self.morning).0.rem_euclid(day)));
        diary.go(self.home, INDOORS);
    }

    fn work(&mut self, diary: &mut Diary) {
        let (end, mut at_desk) = (diary.now + self.routine.work.length, false);
        while diary.now < end {
            let before = diary.now;
            at_desk = !at_desk;
            let size = self.routine.work.office_size;
            diary.go(if at_desk { self.desk } else { self.somewhere_in(self.office, size) }, INDOORS);
            diary.wait_until((diary.now + self.pause()).min(end));
            if diary.now == before {
                break;
            }
        }
        diary.go(self.office, INDOORS);
    }

    /// Draws from the bounded Pareto distribution by inverting it. A pause lasts a second at least.
    fn pause(&mut self) -> Span {
        let (work, even) = (&self.routine.work, self.random.random::<f64>());
        let [low, high] = [work.pause.low, work.pause.high].map(|span| span.max(Span::SECOND).as_secs_f64());
        let within = 1.0 - libm::pow(low / high, work.pause_shape);
        Span::from_secs_f64((low * libm::pow(1.0 - even * within, -1.0 / work.pause_shape)).min(high))
    }

    fn commute(&mut self, to: Point, diary: &mut Diary) {
        let transport = &self.routine.transport;
        if self.has_car {
            diary.travel(&transport.roads, to, draw_speed(transport.driving, &mut self.random));
            return diary.wait(draw_span(transport.parking, &mut self.random));
        }
        let (from, buses) = (diary.place, &transport.buses);
        if let (Some(on), Some(off)) = (buses.nearest_stop(from), buses.nearest_stop(to))
            && from.distance(on) + off.distance(to) <= from.distance(to)
        {
            diary.travel(&transport.paths, on, self.walking_speed());
            // They take whichever bus comes, in either direction, and get off as it is about to leave their stop.
            loop {
                let Some(bus) = buses.next(diary) else { return diary.wait_until(Time::NEVER) };
                if diary.place == off {
                    diary.wait_until(bus.leaves);
                    break;
                }
                buses.ride(bus, diary);
            }
        }
        diary.travel(&transport.paths, to, self.walking_speed());
    }

    fn walking_speed(&mut self) -> f64 {
        draw_speed(self.routine.transport.walking, &mut self.random)
    }

    /// A random point of the square around a place.
    fn somewhere_in(&mut self, middle: Point, side: f64) -> Point {
        let ([x, y], area) = (self.random.random::<[f64; 2]>().map(|even| (even - 0.5) * side), self.routine.area);
        Point::new((middle.x + x).clamp(area.low.x, area.high.x), (middle.y + y).clamp(area.low.y, area.high.y))
    }
}
