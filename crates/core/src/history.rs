//! The contact history that FAR, HSM and UBS keep, and the forecasts that they show their peers.

use std::num::NonZeroU16;
use std::ops::Range;

use crate::collections::{NodeMap, prefetch, prefetch_one};
use crate::forecast::{Smoothing, smooth_each};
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

/// What is known of one node. It is small because a decision's cost is mostly that of fetching it.
#[derive(Clone, Copy, Debug)]
enum Pair {
    /// The first contact is up.
    New {
        start: Time,
        gap: f64,
    },
    Sampled(Forecast, Stretch),
}

/// How many times as long a stretch gets when it is outgrown.
const GROWTH: NonZeroU16 = NonZeroU16::new(4).unwrap();

/// Where a pair's samples are among the history's, how many there are, and how many there is room for.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    first: u32,
    count: u16,
    room: NonZeroU16,
}

impl Stretch {
    /// That of a forecast whose samples are not here.
    const EMPTY: Self = Self { first: 0, count: 0, room: NonZeroU16::MIN };

    #[inline]
    fn range(self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.count)
    }
}

/// A node's forecasts for every node that it has met.
#[derive(Clone, Debug, Default)]
pub struct Forecasts(NodeMap<Pair>);

impl Forecasts {
    /// The forecast for one node.
    #[inline(always)]
    pub fn of(&self, node: NodeId, now: Time) -> Forecast {
        match *self.0.get_or(node, &Pair::Sampled(Forecast::NONE, Stretch::EMPTY)) {
            // The contact's length so far stands in for the duration.
            Pair::New { start, gap } => Forecast { duration: (now - start).0 as f64, gap },
            Pair::Sampled(forecast, _) => forecast,
        }
    }
}

/// A row is a node, then C or the start of a first contact, then Z.
impl Summary for Forecasts {
    fn export(&self) -> Outcome<Table> {
        let row = |(node, pair): (NodeId, &Pair)| match *pair {
            Pair::New { start, gap } => vec![Cell::Node(node), Cell::Time(start), Cell::Number(gap)],
            Pair::Sampled(it, _) => vec![Cell::Node(node), Cell::Number(it.duration), Cell::Number(it.gap)],
        };
        Ok(Table(self.0.iter().map(row).collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let mut forecasts = Self::default();
        for row in &table.0 {
            let (node, pair) = match row[..] {
                [Cell::Node(node), Cell::Number(duration @ 0.0..), Cell::Number(gap @ 1.0..)] => {
                    (node, Pair::Sampled(Forecast { duration, gap }, Stretch::EMPTY))
                }
                [Cell::Node(node), Cell::Time(start), Cell::Number(gap @ 1.0..)] => (node, Pair::New { start, gap }),
                _ => return Err(Table::misshapen(row)),
            };
            forecasts.0.get_or_insert_with(node, || pair);
        }
        Ok(forecasts)
    }
}

/// For each node that has been met, the last ω contact durations and gaps.
#[derive(Clone, Debug)]
pub struct History {
    smoothing: Smoothing,
    /// The first gap of every pair is measured from here.
    origin: Time,
    /// Durations and gaps in microseconds. Each pair has a stretch of them, oldest first.
    samples: Vec<[f64; 2]>,
    forecasts: Forecasts,
    /// In the forecasts' order: when each pair's last contact ended.
    ends: Vec<Time>,
}

impl History {
    /// The history of a node that starts at `origin`.
    pub fn new(smoothing: Smoothing, origin: Time) -> Self {
        Self { smoothing, origin, samples: Vec::new(), forecasts: Forecasts::default(), ends: Vec::new() }
    }

    /// Takes the sample of a contact that has ended.
    #[inline]
    pub fn add_contact(&mut self, peer: NodeId, start: Time, end: Time) {
        let last_end = *self.ends.get(self.forecasts.0.position(peer)).unwrap_or(&self.origin);
        self.record(peer, [(end - start).0 as f64, self.gap(start - last_end)], end);
    }

    fn gap(&self, gap: Span) -> f64 {
        gap.max(self.smoothing.min_gap).0 as f64
    }

    #[inline]
    fn record(&mut self, peer: NodeId, sample: [f64; 2], end: Time) {
        let window = NonZeroU16::new(self.smoothing.window.min(u16::MAX.into()) as u16).unwrap_or(NonZeroU16::MIN);
        let mut stretch = match self.forecasts.0.get(peer) {
            Some(Pair::Sampled(_, stretch)) => *stretch,
            _ => Stretch::EMPTY,
        };
        if stretch.count == window.get() {
            self.samples[stretch.range()].copy_within(1.., 0);
            stretch.count -= 1;
        } else if stretch.count == 0 || stretch.count == stretch.room.get() {
            // Most pairs meet only a few times, so a stretch starts short and moves to the end when it is outgrown.
            let first = self.samples.len();
            stretch.room = stretch.room.saturating_mul(GROWTH).min(window);
            self.samples.extend_from_within(stretch.range());
            self.samples.resize(first + usize::from(stretch.room.get()), [0.0; 2]);
            stretch.first = first as u32;
        }
        let earlier = self.samples[stretch.range()].iter().copied();
        let [duration, gap] = smooth_each(earlier.chain([sample]), [self.smoothing.phi, self.smoothing.alpha]);
        self.samples[stretch.range().end] = sample;
        stretch.count += 1;
        self.set(peer, Pair::Sampled(Forecast { duration, gap }, stretch), end);
    }

    #[inline]
    fn set(&mut self, peer: NodeId, pair: Pair, end: Time) {
        *self.forecasts.0.get_or_insert_with(peer, || pair) = pair;
        match self.ends.get_mut(self.forecasts.0.position(peer)) {
            Some(last) => *last = end,
            None => self.ends.push(end),
        }
    }
}

impl Knowledge for History {
    type Summary = Forecasts;

    fn summary(&self) -> &Forecasts {
        &self.forecasts
    }

    fn on_contact_start(&mut self, peer: NodeId, now: Time) -> Outcome<Revised> {
        if let Some(Pair::Sampled(_, stretch)) = self.forecasts.0.get(peer) {
            // The contact's end needs these.
            prefetch(&self.samples[stretch.range()]);
            prefetch_one(&self.ends[self.forecasts.0.position(peer)]);
            return Ok(Revised::Nothing);
        }
        // Without this, a gateway whose link never goes down would look useless.
        self.set(peer, Pair::New { start: now, gap: self.gap(now - self.origin) }, self.origin);
        Ok(Revised::Drifting(peer))
    }

    fn on_contact_end(&mut self, contact: &PastContact, _: &Buffer) -> Outcome<Revised> {
        self.add_contact(contact.peer, contact.start, contact.end);
        Ok(Revised::Destination(contact.peer))
    }

    /// The origin, then a row for each sample: the node, the end of its last contact, the duration and the gap.
    fn save(&self) -> Outcome<Table> {
        let mut rows = vec![vec![Cell::Time(self.origin)]];
        for ((node, pair), end) in self.forecasts.0.iter().zip(&self.ends) {
            let Pair::Sampled(_, stretch) = pair else { continue };
            rows.extend(self.samples[stretch.range()].iter().map(|[duration, gap]| {
                vec![Cell::Node(node), Cell::Time(*end), Cell::Number(*duration), Cell::Number(*gap)]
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
    #[inline(always)]
    pub fn forecasts(&self, destination: NodeId) -> (Forecast, Forecast) {
        let now = self.own.at.now;
        let peer = self.summary.map_or(Forecast::NONE, |peer| peer.of(destination, now));
        (self.own.knowledge.forecasts.of(destination, now), peer)
    }
}
