//! Who is likely to meet whom next, as far as a node has heard, and the cheapest paths that follow from that.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::scheme::prelude::*;

/// One node's own table. It never changes once made, so every node that has heard it shares it.
#[derive(Clone, Debug, Default)]
struct Row {
    /// How many meetings its owner had had: of two rows, the one with more is newer, whatever the clocks say.
    meetings: u64,
    /// The likelihood that each peer is the next to be met, highest first.
    peers: Option<Arc<[(NodeId, f64)]>>,
}

impl Row {
    fn peers(&self) -> &[(NodeId, f64)] {
        self.peers.as_deref().unwrap_or(&[])
    }
}

/// The newest table that has been heard from each node, by handle.
#[derive(Debug, Default)]
pub(super) struct Likelihoods(Vec<Row>);

impl Likelihoods {
    fn row_mut(&mut self, node: NodeId) -> &mut Row {
        self.0.resize(self.0.len().max(node.index() + 1), Row::default());
        &mut self.0[node.index()]
    }

    /// The paper's incremental averaging: add to the peer's likelihood, then make all sum to one again.
    pub fn count_meeting(&mut self, node: NodeId, peer: NodeId, weight: f64, most_peers: usize) {
        let row = self.row_mut(node);
        let total = weight + row.peers().iter().map(|(_, likelihood)| likelihood).sum::<f64>();
        let before = row.peers().iter().find(|(other, _)| *other == peer).map_or(0.0, |(_, likelihood)| *likelihood);
        let others = row.peers().iter().filter(|(other, _)| *other != peer);
        let mut peers: Vec<_> = others.map(|(other, likelihood)| (*other, likelihood / total)).collect();
        let raised = (before + weight) / total;
        peers.truncate(most_peers - 1);
        peers.insert(peers.partition_point(|(_, likelihood)| *likelihood > raised), (peer, raised));
        *row = Row { meetings: row.meetings + 1, peers: Some(peers.into()) };
    }

    pub fn take_newer(&mut self, theirs: &Self, own: NodeId) {
        self.0.resize(self.0.len().max(theirs.0.len()), Row::default());
        for (node, (row, their)) in self.0.iter_mut().zip(&theirs.0).enumerate() {
            if their.meetings > row.meetings && node != own.index() {
                row.clone_from(their);
            }
        }
    }
}

impl Clone for Likelihoods {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    /// Most rows are shared already, and need not be counted again.
    fn clone_from(&mut self, other: &Self) {
        self.0.resize(other.0.len(), Row::default());
        for (row, new) in self.0.iter_mut().zip(&other.0) {
            if !std::ptr::eq(row.peers(), new.peers()) || row.meetings != new.meetings {
                row.clone_from(new);
            }
        }
    }
}

/// A row is a node and its count of meetings, then each of its peers with a likelihood.
impl Summary for Likelihoods {
    fn export(&self) -> Outcome<Table> {
        let rows = (0..).map(NodeId).zip(&self.0).filter(|(_, row)| row.meetings > 0).map(|(node, row)| {
            let pairs = [(node, row.meetings as f64)].into_iter().chain(row.peers().iter().copied());
            pairs.flat_map(|(node, number)| [Cell::Node(node), Cell::Number(number)]).collect()
        });
        Ok(Table(rows.collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        let mut read = Self::default();
        for row in &table.0 {
            let [Cell::Node(node), Cell::Number(meetings @ 1.0..=1e15), ref rest @ ..] = row[..] else {
                return Err(Table::misshapen(row));
            };
            let peer = |pair: &[Cell]| match *pair {
                [Cell::Node(peer), Cell::Number(likelihood @ 0.0..=1.0)] => Ok((peer, likelihood)),
                _ => Err(Table::misshapen(row)),
            };
            let mut peers = rest.chunks(2).map(peer).collect::<Outcome<Vec<_>>>()?;
            peers.sort_by(|x, y| y.1.total_cmp(&x.1));
            *read.row_mut(node) = Row { meetings: meetings as u64, peers: Some(peers.into()) };
        }
        Ok(read)
    }
}

/// Dijkstra's search from one node, where a step costs the likelihood that its meeting does not come next.
/// It goes only as far as the questions asked of it need.
#[derive(Clone, Debug, Default)]
pub(super) struct PathCosts(RefCell<Search>);

#[derive(Clone, Debug, Default)]
struct Search {
    costs: Vec<f64>,
    /// Steps not yet tried: the cost after the step (as bits, which sort alike), where from, and which of its peers.
    /// A row is sorted, so only its cheapest untried step waits here.
    steps: BinaryHeap<Reverse<(u64, NodeId, u32)>>,
}

impl PathCosts {
    pub fn reset(&mut self) {
        self.0.get_mut().costs.clear();
    }

    /// The cost of the cheapest path, which is infinite if none is known.
    #[inline]
    pub fn to(&self, destination: NodeId, from: NodeId, likelihoods: &Likelihoods) -> f64 {
        let mut search = self.0.borrow_mut();
        if search.costs.is_empty() {
            search.steps.clear();
            search.reach(from, 0.0, likelihoods);
        }
        while search.cost(destination).is_infinite()
            && let Some(Reverse((cost, via, position))) = search.steps.pop()
        {
            let (peer, _) = likelihoods.0[via.index()].peers()[position as usize];
            if search.cost(peer).is_infinite() {
                search.reach(peer, f64::from_bits(cost), likelihoods);
            }
            search.queue_step(via, position as usize + 1, likelihoods);
        }
        search.cost(destination)
    }
}

impl Search {
    #[inline]
    fn cost(&self, node: NodeId) -> f64 {
        self.costs.get(node.index()).copied().unwrap_or(f64::INFINITY)
    }

    fn reach(&mut self, node: NodeId, cost: f64, likelihoods: &Likelihoods) {
        self.costs.resize(self.costs.len().max(node.index() + 1).max(likelihoods.0.len()), f64::INFINITY);
        self.costs[node.index()] = cost;
        self.queue_step(node, 0, likelihoods);
    }

    /// Queues the first step from `via`, at or after `from` in its row, that leads somewhere new.
    #[inline]
    fn queue_step(&mut self, via: NodeId, from: usize, likelihoods: &Likelihoods) {
        let peers = likelihoods.0.get(via.index()).map_or(&[][..], Row::peers);
        if let Some(position) = (from..peers.len()).find(|position| self.cost(peers[*position].0).is_infinite()) {
            let cost = self.cost(via) + (1.0 - peers[position].1);
            self.steps.push(Reverse((cost.to_bits(), via, position as u32)));
        }
    }
}
