//! The transfers under way, in the order in which they finish.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use muletrain_core::Time;

use super::links::LinkKey;

/// How many the tournament has room for.
const SEATS: usize = 64;
const EMPTY: i64 = i64::MAX;

/// Where a finish is kept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seat(u8);

impl Seat {
    /// That of a finish in the heap, or nowhere.
    pub const NONE: Self = Self(u8::MAX);
}

/// A tournament finds the first with no branch, where a heap's comparisons cannot be predicted. A heap has those that
/// find no seat.
pub(super) struct Finishes {
    /// A binary tree with its root at 1, in which each entry is the earlier of its two children. An entry is a time, and
    /// below that a seat.
    winners: [i64; 2 * SEATS],
    links: [LinkKey; SEATS],
    free_seats: u64,
    overflow: BinaryHeap<Reverse<(Time, LinkKey)>>,
}

impl Finishes {
    pub fn new() -> Self {
        Self { winners: [EMPTY; _], links: [LinkKey::NONE; _], free_seats: u64::MAX, overflow: BinaryHeap::new() }
    }

    #[inline]
    fn first_seated(&self) -> Time {
        if self.winners[1] == EMPTY { Time::NEVER } else { Time(self.winners[1] >> SEATS.ilog2()) }
    }

    #[inline]
    pub fn next_time(&self) -> Time {
        self.overflow.peek().map_or(self.first_seated(), |other| self.first_seated().min(other.0.0))
    }

    #[inline(always)]
    pub fn push(&mut self, time: Time, link: LinkKey) -> Seat {
        let Some(early) = time.0.checked_mul(SEATS as i64).filter(|it| self.free_seats != 0 && *it < EMPTY / 2) else {
            self.overflow.push(Reverse((time, link)));
            return Seat::NONE;
        };
        let seat = self.free_seats.trailing_zeros() as usize % SEATS;
        self.free_seats &= self.free_seats - 1;
        self.links[seat] = link;
        self.replay(seat, early + seat as i64);
        Seat(seat as u8)
    }

    /// Forgets a finish that has yet to come. One in the heap stays until its time.
    #[inline]
    pub fn cancel(&mut self, Seat(seat): Seat) {
        if usize::from(seat) < SEATS {
            self.free_seats |= 1 << seat;
            self.replay(seat.into(), EMPTY);
        }
    }

    #[inline]
    fn replay(&mut self, seat: usize, mut winner: i64) {
        for level in 0..SEATS.ilog2() {
            let place = (SEATS + seat) >> level;
            self.winners[place] = winner;
            winner = winner.min(self.winners[place ^ 1]);
        }
        self.winners[1] = winner;
    }

    /// Any of the links whose transfers finish now.
    #[inline]
    pub fn pop_due(&mut self, now: Time) -> Option<LinkKey> {
        if self.first_seated() != now {
            self.overflow.peek().filter(|first| first.0.0 == now)?;
            return self.overflow.pop().map(|first| first.0.1);
        }
        let seat = self.winners[1] as usize % SEATS;
        self.cancel(Seat(seat as u8));
        Some(self.links[seat])
    }
}

#[cfg(test)]
mod tests {
    use muletrain_core::random::mix;

    use super::*;

    #[test]
    fn finishes_come_in_order_however_many_are_under_way() {
        for (under_way, start) in [(1, -500), (10, i64::MAX / 128 - 500), (SEATS, 0), (500, 0)] {
            let (mut finishes, mut all, mut now) = (Finishes::new(), Vec::new(), Time(start));
            for number in 0..3000 {
                all.push((Time(now.0 + (mix(number) % 40) as i64), LinkKey(number)));
                finishes.push(all[all.len() - 1].0, LinkKey(number));
                if all.len() > under_way {
                    now = finishes.next_time();
                    assert_eq!(Some(now), all.iter().map(|finish| finish.0).min());
                    assert_eq!(finishes.pop_due(Time(now.0 - 1)), None);
                    let due = (now, finishes.pop_due(now).unwrap());
                    all.remove(all.iter().position(|finish| *finish == due).unwrap());
                }
            }
        }
    }
}
