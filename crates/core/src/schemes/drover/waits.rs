//! How long a node expects to wait for each destination.
//!
//! That is the age of its freshest news of the destination, which passes from node to node and counts as older at each.
//!
//! A node follows only the destinations that it or some peer has carried a message for. With one sink that is one row,
//! however large the fleet. Among very many it follows the nearest.

use std::cmp::Ordering;

use super::Drover;
use super::meetings::Meetings;
use crate::collections::prefetch;
use crate::scheme::prelude::*;

/// The wait of a node that has no news, in seconds.
const NEVER: f32 = 1e9;
/// The prospect of such a node. Differences far below it are noise, and move no copy.
const UNKNOWN: f32 = 0.001;
/// After hearing a peer, a node follows no more destinations than this.
const MOST_FOLLOWED: usize = 1024;

pub(super) fn seconds(span: Span) -> f32 {
    span.as_secs_f64().max(0.0) as f32
}

/// How many nodes two lists start with alike. Peers' lists mostly differ in few places.
#[inline]
fn shared_start(one: &[NodeId], other: &[NodeId]) -> usize {
    // With no early way out, this compiles to a few wide comparisons.
    let is_alike = |(x, y): &(&[NodeId; 16], &[NodeId; 16])| x.iter().zip(*y).fold(true, |all, (x, y)| all & (x == y));
    let most = 16 * one.as_chunks().0.iter().zip(other.as_chunks().0).take_while(is_alike).count();
    most + one[most..].iter().zip(&other[most..]).take_while(|(x, y)| x == y).count()
}

impl Drover {
    /// Above zero, and about 1 for no wait. Minutes count among people, and hours among buses.
    #[inline]
    pub(super) fn prospect(&self, wait: f32) -> f32 {
        let freshness = self.recency / (self.recency + wait);
        UNKNOWN + freshness * freshness + self.patience * 3600.0 / (3600.0 + wait)
    }
}

/// A column for each figure, so that ageing and hearing work on many destinations at once.
#[derive(Debug)]
pub(super) struct Waits {
    pub as_of: Time,
    /// In rising order.
    destinations: Vec<NodeId>,
    seconds: Vec<f32>,
    /// When the node itself last met any of them. Peers are not told.
    last_call: Option<Time>,
}

impl Clone for Waits {
    fn clone(&self) -> Self {
        Self { destinations: self.destinations.clone(), seconds: self.seconds.clone(), ..*self }
    }

    fn clone_from(&mut self, other: &Self) {
        (self.as_of, self.last_call) = (other.as_of, other.last_call);
        self.destinations.clone_from(&other.destinations);
        self.seconds.clone_from(&other.seconds);
    }
}

impl Waits {
    pub fn new(now: Time) -> Self {
        Self { as_of: now, destinations: Vec::new(), seconds: Vec::new(), last_call: None }
    }

    fn is_full(&self) -> bool {
        self.destinations.len() >= MOST_FOLLOWED
    }

    /// A destination's row, or where it would go.
    #[inline]
    fn row(&self, destination: NodeId) -> Result<usize, usize> {
        // Where every node is a destination, there is nothing to search.
        match self.destinations.get(destination.index()) == Some(&destination) {
            true => Ok(destination.index()),
            false => self.destinations.binary_search(&destination),
        }
    }

    /// In seconds.
    #[inline]
    pub fn of(&self, destination: NodeId) -> f32 {
        self.row(destination).map_or(NEVER, |row| self.seconds[row])
    }

    /// The wait for a destination that has had no row, by the node's own meetings.
    #[inline]
    fn first_wait(&mut self, destination: NodeId, meetings: &Meetings) -> f32 {
        let last = meetings.last_with(destination, self.as_of);
        self.last_call = self.last_call.max(last);
        last.map_or(NEVER, |last| seconds(self.as_of - last))
    }

    /// Gives a destination a row, if it has none. Tells whether the node then knows more of it.
    #[inline]
    pub fn follow(&mut self, destination: NodeId, meetings: &Meetings) -> bool {
        let Err(row) = self.row(destination) else { return false };
        let wait = self.first_wait(destination, meetings);
        self.insert(&[(row, destination, wait)]);
        wait < NEVER
    }

    /// Ages the news.
    pub fn move_to(&mut self, now: Time) {
        // Hearing the peer comes next.
        prefetch(&self.seconds);
        prefetch(&self.destinations);
        let passed = seconds(now - std::mem::replace(&mut self.as_of, now));
        if passed > 0.0 {
            self.seconds.iter_mut().for_each(|wait| *wait += passed);
        }
    }

    /// Notes that the node was with a peer at a time, which counts as so many seconds older.
    #[inline]
    pub fn note_meeting(&mut self, peer: NodeId, time: Time, doubt: f32) {
        // With a full table it can no longer tell who is a destination.
        if let (true, Err(row)) = (self.is_full(), self.row(peer)) {
            self.insert(&[(row, peer, NEVER)]);
        }
        if let Ok(row) = self.row(peer) {
            self.seconds[row] = self.seconds[row].min(seconds(self.as_of - time) + doubt);
            self.last_call = self.last_call.max(Some(time));
        }
    }

    /// Follows what a peer follows, and takes its waits where they are shorter even when they count as older.
    pub fn hear(&mut self, theirs: &Self, meetings: &Meetings, constants: &Drover) {
        // News leads a person to a room, but a base station goes nowhere, however fresh its news.
        let away = self.last_call.map_or(NEVER, |last| seconds(self.as_of - last));
        let older = away.min(constants.far).max(constants.hop) + seconds(self.as_of - theirs.as_of);
        let shorter = |own: f32, heard: f32| if heard + older < own { heard + older } else { own };
        // A full table takes only what would stay in it. It has had a row for everyone that the node met.
        let longest =
            self.is_full().then(|| self.seconds.iter().map(|wait| wait.to_bits()).max().map_or(0.0, f32::from_bits));
        let (mut here, mut there, mut new) = (0, 0, Vec::new());
        while let Some(&destination) = theirs.destinations.get(there) {
            match self.destinations.get(here).map_or(Ordering::Greater, |own| own.cmp(&destination)) {
                Ordering::Less => here += 1,
                Ordering::Equal => {
                    let shared = shared_start(&self.destinations[here..], &theirs.destinations[there..]);
                    let rows = self.seconds[here..][..shared].iter_mut().zip(&theirs.seconds[there..]);
                    rows.for_each(|(own, heard)| *own = shorter(*own, *heard));
                    (here, there) = (here + shared, there + shared);
                }
                Ordering::Greater => {
                    let own = longest.unwrap_or_else(|| self.first_wait(destination, meetings));
                    let wait = shorter(own, theirs.seconds[there]);
                    if Some(wait) != longest {
                        new.push((here, destination, wait));
                    }
                    there += 1;
                }
            }
        }
        self.insert(&new);
        if self.destinations.len() > MOST_FOLLOWED {
            self.keep_nearest();
        }
    }

    /// Adds rows in rising order, each with the row that it goes before.
    fn insert(&mut self, new: &[(usize, NodeId, f32)]) {
        let mut end = self.destinations.len();
        self.destinations.reserve_exact(new.len());
        self.seconds.reserve_exact(new.len());
        self.destinations.resize(end + new.len(), NodeId(0));
        self.seconds.resize(end + new.len(), NEVER);
        for (earlier, &(row, destination, wait)) in new.iter().enumerate().rev() {
            self.destinations.copy_within(row..end, row + earlier + 1);
            self.seconds.copy_within(row..end, row + earlier + 1);
            (self.destinations[row + earlier], self.seconds[row + earlier], end) = (destination, wait, row);
        }
    }

    /// Drops the rows with the longest waits, and of equal ones the last.
    fn keep_nearest(&mut self) {
        let key = |row: usize, wait: f32| u64::from(wait.to_bits()) << 32 | row as u64;
        let mut keys: Vec<u64> = self.seconds.iter().enumerate().map(|(row, wait)| key(row, *wait)).collect();
        let (first_out, mut kept) = (*keys.select_nth_unstable(MOST_FOLLOWED).1, 0);
        for row in 0..self.seconds.len() {
            let (destination, wait) = (self.destinations[row], self.seconds[row]);
            (self.destinations[kept], self.seconds[kept]) = (destination, wait);
            kept += usize::from(key(row, wait) < first_out);
        }
        self.destinations.truncate(kept);
        self.seconds.truncate(kept);
    }

    /// The time that they are as of, then a row for each destination.
    pub fn rows(&self) -> impl Iterator<Item = Vec<Cell>> {
        let row = |(node, wait): (&NodeId, &f32)| vec![Cell::Node(*node), Cell::Number((*wait).into())];
        [vec![Cell::Time(self.as_of)]].into_iter().chain(self.destinations.iter().zip(&self.seconds).map(row))
    }

    pub fn read(rows: &[Vec<Cell>]) -> Outcome<Self> {
        let first = rows.first().map_or(&[][..], Vec::as_slice);
        let [Cell::Time(as_of)] = *first else { return Err(Table::misshapen(first)) };
        // A store of version 1 has a third cell.
        let figures = rows[1..].iter().map(|row| match row[..] {
            [Cell::Node(node), Cell::Number(wait @ 0.0..1e12)]
            | [Cell::Node(node), Cell::Number(wait @ 0.0..1e12), Cell::Number(_)] => Ok((node, wait as f32)),
            _ => Err(Table::misshapen(row)),
        });
        let mut figures = figures.collect::<Outcome<Vec<_>>>()?;
        figures.sort_by_key(|(node, _)| *node);
        figures.dedup_by_key(|(node, _)| *node);
        let (destinations, seconds) = figures.into_iter().collect();
        Ok(Self { as_of, destinations, seconds, last_call: None })
    }

    /// Recalls a meeting after a restart. The waits have it already.
    pub fn recall(&mut self, peer: NodeId, time: Time) {
        self.last_call = self.last_call.max(self.row(peer).ok().map(|_| time));
    }
}
