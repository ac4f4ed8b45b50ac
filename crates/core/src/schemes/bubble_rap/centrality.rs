//! How popular a node is: how many others it meets in a window of time.

use crate::{Span, Time};

/// The windows over which the number is averaged, counted back from the present.
#[derive(Clone, Copy, Debug)]
pub(super) struct Windows {
    pub length: Span,
    pub count: i64,
}

/// The contacts with one peer.
#[derive(Clone, Debug, Default)]
pub(super) struct Acquaintance {
    /// Their total length.
    pub together: Span,
    /// When they ended, in order, leaving out those that cannot change a count.
    pub ends: Vec<Time>,
}

impl Acquaintance {
    pub fn record(&mut self, start: Time, end: Time, windows: Windows) {
        self.together = self.together + (end - start);
        // A window that holds the middle one of three ends so close together holds one of the others too.
        if matches!(self.ends[..], [.., first, _] if end - first <= windows.length) {
            self.ends.pop();
        }
        self.ends.retain(|old| (end - *old).0 / windows.length.0 < windows.count);
        self.ends.push(end);
    }

    /// In how many of the windows a contact ended.
    pub fn windows_met(&self, now: Time, windows: Windows) -> u32 {
        let numbers = self.ends.iter().map(|end| (now - *end).0 / windows.length.0);
        let count_new = |(met, last): (u32, i64), number: i64| (met + u32::from(number < last), number.min(last));
        numbers.fold((0, windows.count), count_new).0
    }
}
