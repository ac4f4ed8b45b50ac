//! The days on which trips run.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use jiff::civil::{Date, Weekday};

use super::Timetable;

/// A set of days.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Service {
    /// Its regular days.
    pub periods: Vec<Period>,
    /// Days that are added (`true`) or taken away.
    pub exceptions: BTreeMap<Date, bool>,
}

/// Certain days of the week between two dates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// Its first date.
    pub first: Date,
    /// Its last date.
    pub last: Date,
    /// Which days count, from Monday.
    pub weekdays: [bool; 7],
}

impl Service {
    /// Whether it runs on a date.
    pub fn runs_on(&self, date: Date) -> bool {
        self.exceptions.get(&date).copied().unwrap_or_else(|| self.is_regular(date))
    }

    fn is_regular(&self, date: Date) -> bool {
        self.periods.iter().any(|period| (period.first..=period.last).contains(&date) && period.weekdays[weekday(date)])
    }
}

fn weekday(date: Date) -> usize {
    date.weekday().to_monday_zero_offset() as usize
}

/// The date some days later, or earlier, as far as dates go.
pub(super) fn after(date: Date, days: i64) -> Date {
    date.saturating_add(SignedDuration::from_hours(24 * days))
}

fn days_between(first: Date, last: Date) -> i64 {
    last.duration_since(first).as_hours() / 24
}

/// How many trips run on each day, from the first that has any to the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Calendar {
    first: Date,
    trips: Vec<i64>,
}

impl Calendar {
    /// Feeds write "for ever" as any far year. Dates outside these are not looked at.
    const YEARS: [Date; 2] = [Date::constant(1970, 1, 1), Date::constant(2199, 12, 31)];

    /// `None` if no trip ever runs.
    pub fn of(timetable: &Timetable) -> Option<Self> {
        let mut weights = vec![0; timetable.services.len()];
        timetable.trips.iter().for_each(|trip| weights[trip.service] += trip.runs_per_day() as i64);
        let [origin, horizon] = Self::YEARS;
        let day = |date: Date| days_between(origin, date) as usize;
        // First the change from a week before, so that a period costs the same however long it is.
        let mut trips = vec![0; day(horizon) + 8];
        for (service, &weight) in timetable.services.iter().zip(&weights) {
            let mut periods = service.periods.clone();
            periods.sort_by_key(|period| period.first);
            let mut counted_until = [0; 7];
            for period in periods.iter().filter(|period| period.last >= origin && period.first <= horizon) {
                let (first, last) = (day(period.first.max(origin)), day(period.last.min(horizon)));
                for start in first..(first + 7).min(last + 1) {
                    let weekday = (weekday(origin) + start) % 7;
                    let (from, until) = (start.max(counted_until[weekday]), start + ((last - start) / 7 + 1) * 7);
                    if period.weekdays[weekday] && from < until {
                        trips[from] += weight;
                        trips[until] -= weight;
                        counted_until[weekday] = until;
                    }
                }
            }
        }
        (7..trips.len()).for_each(|day| trips[day] += trips[day - 7]);
        for (service, &weight) in timetable.services.iter().zip(&weights) {
            for (&date, &runs) in service.exceptions.range(origin..=horizon) {
                trips[day(date)] += weight * (i64::from(runs) - i64::from(service.is_regular(date)));
            }
        }
        let (first, last) = (trips.iter().position(|&count| count > 0)?, trips.iter().rposition(|&count| count > 0)?);
        Some(Self { first: after(origin, first as i64), trips: trips[first..=last].to_vec() })
    }

    /// The first date with service.
    pub fn first(&self) -> Date {
        self.first
    }

    /// The last date with service.
    pub fn last(&self) -> Date {
        after(self.first, self.trips.len() as i64 - 1)
    }

    /// How many trips run on a date.
    pub fn trips_on(&self, date: Date) -> u64 {
        let day = usize::try_from(days_between(self.first, date)).ok();
        day.and_then(|day| self.trips.get(day)).map_or(0, |&count| count as u64)
    }

    /// The dates with service, in order.
    pub fn dates(&self) -> impl DoubleEndedIterator<Item = Date> {
        self.trips.iter().enumerate().filter(|(_, count)| **count > 0).map(|(day, _)| after(self.first, day as i64))
    }

    /// The first day of a typical week: of the weeks with service that start on a Monday and have the next Monday
    /// within the feed, the earliest with the median number of trips. A feed too short for that gives its first day.
    pub fn typical_week(&self) -> Date {
        let monday = self.first.weekday().until(Weekday::Monday) as usize;
        let weeks = self.trips.windows(8).enumerate().skip(monday).step_by(7);
        let mut weeks: Vec<(i64, usize)> =
            weeks.map(|(day, week)| (week.iter().sum(), day)).filter(|(trips, _)| *trips > 0).collect();
        weeks.sort_unstable();
        let median = weeks.get(weeks.len() / 2).map(|(trips, _)| *trips);
        let day = weeks.iter().find(|(trips, _)| Some(*trips) == median).map_or(0, |(_, day)| *day);
        after(self.first, day as i64)
    }
}
