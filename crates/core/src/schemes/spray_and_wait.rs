//! Binary Spray and Wait (Spyropoulos, Psounis and Raghavendra, 2005).

use super::blind::blind_estimator;
use crate::scheme::prelude::*;

pub(super) fn info() -> SchemeInfo {
    let about = "gives a peer half of a copy's tickets, and with the last one waits for the destination";
    SchemeInfo::new("spray-and-wait", about, Acks::None, |parameters| {
        Ok(SprayAndWait { tickets: parameters.number("tickets", "the most copies of a message", 6, 1..=1_000_000)? })
    })
}

struct SprayAndWait {
    tickets: u32,
}

impl Estimator for SprayAndWait {
    blind_estimator!();
}

impl Rule for SprayAndWait {
    fn act(&self, (): (), Tag(tickets): Tag, _: Listed) -> Action {
        match tickets / 2 {
            0 => Action::Skip,
            half => Action::Copy { kept: Tag(tickets - half), given: Tag(half) },
        }
    }

    fn first_tag(&self) -> Tag {
        Tag(self.tickets)
    }
}
