//! How popular a node is: how many others it meets in a window of time.

use crate::{Span, Time};

/// The windows over which the number is averaged, counted back from the present.
#[derive(Clone, Copy, Debug)]
pub(super) struct Windows {
    pub length: Span,
    pub count: i64,
}

const UNCOUNTED: (u32, Time) = (0, Time(i64::MIN));

/// The contacts with one peer.
#[derive(Clone, Debug)]
pub(super) struct Acquaintance {
    /// Their total length.
    pub together: Span,
    /// When they ended, in order, leaving out those that cannot change a count.
    pub ends: Vec<Time>,
    /// The last count of windows, and when an end next moves from one window to another.
    counted: (u32, Time),
}

impl Acquaintance {
    pub fn new(together: Span, ends: Vec<Time>) -> Self {
        Self { together, ends, counted: UNCOUNTED }
    }

    pub fn record(&mut self, start: Time, end: Time, windows: Windows) {
        self.together = self.together + (end - start);
        // A window that holds the middle one of three ends so close together holds one of the others too.
        if matches!(self.ends[..], [.., first, _] if end - first <= windows.length) {
            self.ends.pop();
        }
        self.ends.retain(|old| (end - *old).0 / windows.length.0 < windows.count);
        self.ends.push(end);
        self.counted = UNCOUNTED;
    }

    /// In how many of the windows a contact ended. It must be no earlier than when this was last asked.
    #[inline]
    pub fn windows_met(&mut self, now: Time, windows: Windows) -> u32 {
        if now >= self.counted.1 {
            let (mut met, mut last, mut until) = (0, windows.count, Time::NEVER);
            for end in &self.ends {
                let number = (now - *end).0 / windows.length.0;
                (met, last) = (met + u32::from(number < last), number.min(last));
                until = until.min(if *end > now { now } else { *end + windows.length * (number + 1) });
            }
            self.counted = (met, until);
        }
        self.counted.0
    }
}
