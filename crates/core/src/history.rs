//! The contact history that FAR, HSM and UBS keep, and the forecasts that they show their peers.

use std::collections::VecDeque;

use crate::collections::NodeMap;
use crate::forecast::{Smoothing, smooth};
use crate::node::Buffer;
use crate::scheme::{
    Cell, Encounter, Knowledge, Outcome, Parameters, PastContact, Revised, SettingError, Summary, Table,
};
use crate::{NodeId, Span, Time};

impl Smoothing {
    /// Reads the constants as a scheme's parameters. A scheme that forecasts no gaps has none for them.
    pub fn read(parameters: &mut Parameters, forecasts_gaps: bool) -> Result<Self, SettingError> {
        let mut read = Self::default();
        read.window =
            parameters.number("window", "ω: how many of the latest contacts count", read.window, 1..=10_000)?;
        read.phi = parameters.number("phi", "φ: the weight of the latest contact duration", read.phi, 0.0..=1.0)?;
        if forecasts_gaps {
            read.alpha = parameters.number("alpha", "α: the weight of the latest gap", read.alpha, 0.0..=1.0)?;
            read.min_gap = parameters.span("min_gap", "a shorter gap counts as this long", read.min_gap)?;
        }
        Ok(read)
    }
}

/// What a node expects of its next contact with another, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// C: how long it will last.
    pub duration: f64,
    /// Z: the gap before it.
    pub gap: f64,
}

impl Forecast {
    /// The forecast for a node that has never been met.
    pub const NONE: Self = Self { duration: 0.0, gap: f64::INFINITY };
}

#[derive(Clone, Copy, Debug)]
struct Expected {
    forecast: Forecast,
    /// While the pair's first contact is up, its length so far stands in for the duration.
    first_contact_start: Option<Time>,
}

/// A node's forecasts for every node that it has met.
#[derive(Clone, Debug, Default)]
pub struct Forecasts(NodeMap<Expected>);

impl Forecasts {
    /// The forecast for one node.
    #[inline]
    pub fn of(&self, node: NodeId, now: Time) -> Forecast {
        match self.0.get(node) {
            None => Forecast::NONE,
            Some(Expected { forecast, first_contact_start: None }) => *forecast,
            Some(Expected { forecast, first_contact_start: Some(start) }) => {
                Forecast { duration: (now - *start).0 as f64, ..*forecast }
            }
        }
    }

    #[inline]
    fn set(&mut self, node: NodeId, forecast: Forecast, first_contact_start: Option<Time>) {
        let expected = Expected { forecast, first_contact_start };
        *self.0.get_or_insert_with(node, || expected) = expected;
    }
}

/// A row is a node, then C or the start of a first contact, then Z.
impl Summary for Forecasts {
    fn export(&self) -> Outcome<Table> {
        let row = |(node, expected): (NodeId, &Expected)| {
            let duration = expected.first_contact_start.map_or(Cell::Number(expected.forecast.duration), Cell::Time);
            vec![Cell::Node(node), duration, Cell::Number(expected.forecast.gap)]
        };
        Ok(Table(self.0.iter().map(row).collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let mut forecasts = Self::default();
        for row in &table.0 {
            match row[..] {
                [Cell::Node(node), Cell::Number(duration @ 0.0..), Cell::Number(gap @ 1.0..)] => {
                    forecasts.set(node, Forecast { duration, gap }, None);
                }
                [Cell::Node(node), Cell::Time(start), Cell::Number(gap @ 1.0..)] => {
                    forecasts.set(node, Forecast { duration: 0.0, gap }, Some(start));
                }
                _ => return Err(Table::misshapen(row)),
            }
        }
        Ok(forecasts)
    }
}

/// The latest contacts with one node.
#[derive(Clone, Debug, Default)]
struct Samples {
    last_end: Time,
    /// Duration and gap in microseconds, oldest first.
    latest: VecDeque<[f64; 2]>,
}

/// For each node that has been met, the last ω contact durations and gaps.
#[derive(Clone, Debug)]
pub struct History {
    smoothing: Smoothing,
    /// The first gap of every pair is measured from here.
    origin: Time,
    /// In the order of `forecasts`, so that one look-up serves both.
    samples: Vec<Samples>,
    forecasts: Forecasts,
}

impl History {
    /// The history of a node that starts at `origin`.
    pub fn new(smoothing: Smoothing, origin: Time) -> Self {
        Self { smoothing, origin, samples: Vec::new(), forecasts: Forecasts::default() }
    }

    /// Takes the sample of a contact that has ended.
    #[inline]
    pub fn add_contact(&mut self, peer: NodeId, start: Time, end: Time) {
        let samples = self.samples.get(self.forecasts.0.position(peer)).filter(|samples| !samples.latest.is_empty());
        let last_end = samples.map_or(self.origin, |samples| samples.last_end);
        self.record(peer, [(end - start).0 as f64, self.gap(start - last_end)], end);
    }

    fn gap(&self, gap: Span) -> f64 {
        gap.max(self.smoothing.min_gap).0 as f64
    }

    #[inline]
    fn record(&mut self, peer: NodeId, sample: [f64; 2], end: Time) {
        self.forecasts.0.get_or_insert_with(peer, || Expected { forecast: Forecast::NONE, first_contact_start: None });
        let position = self.forecasts.0.position(peer);
        self.samples.resize_with(self.samples.len().max(position + 1), Samples::default);
        let samples = &mut self.samples[position];
        samples.last_end = end;
        if samples.latest.len() == self.smoothing.window {
            samples.latest.pop_front();
        }
        samples.latest.push_back(sample);
        let forecast = Forecast {
            duration: smooth(samples.latest.iter().map(|sample| sample[0]), self.smoothing.phi),
            gap: smooth(samples.latest.iter().map(|sample| sample[1]), self.smoothing.alpha),
        };
        self.forecasts.set(peer, forecast, None);
    }
}

impl Knowledge for History {
    type Summary = Forecasts;

    fn summary(&self) -> &Forecasts {
        &self.forecasts
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        if self.forecasts.0.get(peer).is_some_and(|known| known.first_contact_start.is_none()) {
            return Ok(Revised::Nothing);
        }
        // Without this, a gateway whose link never goes down would look useless.
        self.forecasts.set(peer, Forecast { duration: 0.0, gap: self.gap(now - self.origin) }, Some(now));
        Ok(Revised::Drifting(peer))
    }

    fn on_contact_end(&mut self, contact: &PastContact, _: &Buffer) -> Outcome<Revised> {
        self.add_contact(contact.peer, contact.start, contact.end);
        Ok(Revised::Destination(contact.peer))
    }

    /// The origin, then a row for each sample: the node, the end of its last contact, the duration and the gap.
    fn save(&self) -> Outcome<Table> {
        let mut rows = vec![vec![Cell::Time(self.origin)]];
        for ((node, _), samples) in self.forecasts.0.iter().zip(&self.samples) {
            rows.extend(samples.latest.iter().map(|[duration, gap]| {
                vec![Cell::Node(node), Cell::Time(samples.last_end), Cell::Number(*duration), Cell::Number(*gap)]
            }));
        }
        Ok(Table(rows))
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        for row in &table.0 {
            match row[..] {
                [Cell::Time(origin)] => self.origin = origin,
                [Cell::Node(node), Cell::Time(end), Cell::Number(duration @ 0.0..), Cell::Number(gap @ 1.0..)] => {
                    self.record(node, [duration, gap], end);
                }
                _ => return Err(Table::misshapen(row)),
            }
        }
        Ok(())
    }
}

impl Encounter<'_, History> {
    /// The sender's and the receiver's forecast for a destination. A peer with no summary has never met it.
    #[inline]
    pub fn forecasts(&self, destination: NodeId) -> (Forecast, Forecast) {
        let now = self.own.at.now;
        let peer = self.summary.map_or(Forecast::NONE, |peer| peer.of(destination, now));
        (self.own.knowledge.forecasts.of(destination, now), peer)
    }
}
