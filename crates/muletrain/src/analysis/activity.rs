//! Activity by day.

use std::collections::BTreeMap;

use muletrain_core::{Contact, Span, Time};
use serde::Serialize;

/// One day's activity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Day {
    /// Whole days from the zero of the trace's clock.
    pub day: i64,
    /// The nodes that are in a contact at some time in it.
    pub nodes: usize,
    /// The contacts that start in it.
    pub contacts: usize,
}

pub(super) fn day_of(time: Time) -> i64 {
    time.0.div_euclid(Span::DAY.0)
}

/// The days on which a contact starts.
pub(super) fn days(contacts: &[Contact], nodes: usize) -> Vec<Day> {
    // A contact may last for years, so keep only the days on which the count changes.
    let mut changes = BTreeMap::<i64, isize>::new();
    let mut counted_until = vec![i64::MIN; nodes];
    for contact in contacts {
        let until = day_of(contact.start.max(contact.end - Span(1))) + 1;
        for node in [contact.a.index(), contact.b.index()] {
            if counted_until[node] < until {
                *changes.entry(counted_until[node].max(day_of(contact.start))).or_default() += 1;
                *changes.entry(until).or_default() -= 1;
                counted_until[node] = until;
            }
        }
    }
    let (mut changes, mut active) = (changes.into_iter().peekable(), 0);
    let by_day = contacts.chunk_by(|x, y| day_of(x.start) == day_of(y.start));
    by_day
        .map(|contacts| {
            let day = day_of(contacts[0].start);
            while let Some((_, change)) = changes.next_if(|(when, _)| *when <= day) {
                active += change;
            }
            Day { day, nodes: active as usize, contacts: contacts.len() }
        })
        .collect()
}
