//! A published timetable, and what it leaves unsaid about how it is run.

use std::path::PathBuf;

use jiff::civil::Date;
use muletrain_core::Span;
use muletrain_core::units::{Between, Speed};
use muletrain_mobility::timetable::Operation;
use serde::{Deserialize, Serialize};

use super::{List, Written};

/// The timetable that groups with the model `timetable` run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TimetableSource {
    /// A GTFS feed, as a zip or a folder; or bus lines as CSV, which get an invented timetable.
    pub file: Option<PathBuf>,
    /// The run's first day. By default the Monday of a typical week.
    pub date: Option<Written<Date>>,
    /// The kinds of vehicle that run. By default buses, if the feed has any.
    pub transport: Option<List>,
    /// How long a vehicle stands at each stop, where the timetable leaves time for it.
    pub dwell: Written<Span>,
    /// The speed that is never exceeded.
    pub top_speed: Option<Written<Speed>>,
    /// The longest wait at a terminal through which a vehicle stays on.
    pub layover: Written<Span>,
    /// How late each trip is.
    pub lateness: Written<Between<Span>>,
    /// Whether trips without a block are chained across routes.
    pub interline: bool,
}

impl Default for TimetableSource {
    fn default() -> Self {
        let Operation { dwell, top_speed, layover, lateness, interline } = Operation::default();
        Self {
            file: None,
            date: None,
            transport: None,
            dwell: Written(dwell),
            top_speed: top_speed.map(Written),
            layover: Written(layover),
            lateness: Written(lateness),
            interline,
        }
    }
}

impl TimetableSource {
    pub(crate) fn operation(&self) -> Operation {
        Operation {
            dwell: self.dwell.0,
            top_speed: self.top_speed.map(|speed| speed.0),
            layover: self.layover.0,
            lateness: self.lateness.0,
            interline: self.interline,
        }
    }
}
