//! The cheapest paths from one node, where a step costs the likelihood that its meeting does not come next.

use std::cell::RefCell;

use wide::f64x4;

use super::likelihoods::Likelihoods;
use super::rows::{LIKELIEST, Row, Step};
use crate::NodeId;
use crate::collections::{members, prefetch, prefetch_one};

/// How far the horizon moves at a time.
const STRIDE: f64 = 0.5;
/// How many turns before its own a row is fetched.
const AHEAD: usize = 6;

/// A search that goes only as far as the questions asked of it need.
///
/// It takes the likeliest steps from each node within a horizon, in any order, until none of them makes a path cheaper.
/// A row's other steps cost nearly one, so they wait until the horizon has gone that much further, as it seldom does.
#[derive(Clone, Debug, Default)]
pub(super) struct PathCosts(RefCell<PathSearch>);

#[derive(Clone, Debug, Default)]
struct PathSearch {
    horizon: f64,
    /// By place: the cost of the cheapest path so far, which is final within the horizon. It is empty before the first
    /// question.
    costs: Vec<f64>,
    /// For each 64 places: whether any may have a path that ends beyond the horizon.
    /// Long paths take many strides, and each must not cost a look at every place.
    is_open: Vec<bool>,
    /// The places whose unlikely steps wait, each with a cost below which none of those ends.
    waiting: Vec<(u32, f64)>,
}

/// The paths from a node, by what it has heard. Where none is known, the cost is infinite.
#[derive(Clone, Copy)]
pub(super) struct Paths<'a> {
    pub from: NodeId,
    pub likelihoods: &'a Likelihoods,
    pub costs: &'a PathCosts,
}

impl Paths<'_> {
    /// The cost of the cheapest path.
    #[inline]
    pub fn to(self, node: NodeId) -> f64 {
        if node == self.from { 0.0 } else { self.to_nearest([node].into_iter()) }
    }

    /// The cost of the nearest of some nodes.
    #[inline]
    pub fn to_nearest(self, nodes: impl Iterator<Item = NodeId> + Clone) -> f64 {
        if nodes.clone().all(|node| self.likelihoods.heard.place(node).is_none()) {
            return f64::INFINITY;
        }
        self.settle(&|costs| nodes.clone().map(|node| self.cost_in(costs, node)).fold(f64::INFINITY, f64::min))
    }

    /// The cost of the second furthest of some nodes, which may repeat. If there is none, it is below any cost.
    pub fn to_second_furthest(self, nodes: &[NodeId]) -> f64 {
        if nodes.iter().all(|node| *node == nodes[0]) {
            return f64::NEG_INFINITY;
        }
        self.settle(&|costs| {
            let (mut furthest, mut second) = ((None, f64::NEG_INFINITY), f64::NEG_INFINITY);
            for node in nodes {
                let cost = self.cost_in(costs, *node);
                if Some(node) != furthest.0 {
                    second = second.max(cost.min(furthest.1));
                    furthest = if cost > furthest.1 { (Some(node), cost) } else { furthest };
                }
            }
            second
        })
    }

    /// Whether a node costs more than an answer that has been given, which takes no more searching.
    #[inline]
    pub fn is_beyond(self, node: NodeId, answer: f64) -> bool {
        self.cost_in(&self.costs.0.borrow().costs, node) > answer
    }

    #[inline]
    fn cost_in(self, costs: &[f64], node: NodeId) -> f64 {
        self.likelihoods.heard.place(node).and_then(|place| costs.get(place)).map_or(f64::INFINITY, |cost| *cost)
    }

    /// Searches until the one of the costs that `goal` picks is final, and gives that.
    #[inline]
    fn settle(self, goal: &impl Fn(&[f64]) -> f64) -> f64 {
        let (heard, mut search) = (&self.likelihoods.heard, self.costs.0.borrow_mut());
        if search.costs.is_empty() {
            let Some(from) = heard.place(self.from) else { return f64::INFINITY };
            *search = PathSearch::new(from, heard.values.len());
        }
        loop {
            let cost = goal(&search.costs);
            if cost <= search.horizon || (search.waiting.is_empty() && !search.is_open.contains(&true)) {
                return cost;
            }
            search.widen(cost, goal, self.likelihoods);
        }
    }
}

impl PathSearch {
    fn new(from: usize, places: usize) -> Self {
        let blocks = places.div_ceil(64);
        let (mut costs, mut is_open) = (vec![f64::INFINITY; blocks * 64], vec![false; blocks]);
        (costs[from], is_open[from / 64]) = (0.0, true);
        Self { horizon: -f64::MIN_POSITIVE, costs, is_open, waiting: Vec::with_capacity(places.min(256)) }
    }

    /// Moves the horizon on, but not past the goal, which so far has this cost.
    fn widen(&mut self, cost: f64, goal: &dyn Fn(&[f64]) -> f64, likelihoods: &Likelihoods) {
        let (heard, rows) = (&likelihoods.heard, &*likelihoods.pool.lock());
        let (horizon, row_at) = (cost.min(self.horizon + STRIDE), |place: u32| &rows[heard.values[place as usize]]);
        let place_of = |peer| heard.place(peer).expect("every peer has a place");
        match heard.plain_values() {
            [] => self.widen_to(horizon, goal, row_at, place_of),
            _ => self.widen_to(horizon, goal, row_at, NodeId::index),
        }
    }

    fn widen_to<'r>(
        &mut self,
        horizon: f64,
        goal: &dyn Fn(&[f64]) -> f64,
        row_at: impl Fn(u32) -> &'r Row,
        place_of: impl Fn(NodeId) -> usize,
    ) {
        let (costs, is_open) = (&mut self.costs[..], &mut self.is_open[..]);
        // Gives where a step ends, at what cost, and what that was before.
        let take = |costs: &mut [f64], is_open: &mut [bool], start: f64, step: &Step| {
            let (place, cost) = (place_of(step.peer), start + (1.0 - step.likelihood));
            let before = costs[place];
            (costs[place], is_open[place / 64]) = (if cost < before { cost } else { before }, true);
            (place as u32, cost, before)
        };
        let mut due = Vec::with_capacity(256);
        due.extend(self.waiting.extract_if(.., |(_, least)| *least <= horizon).map(|(place, _)| place));
        // In a crowd, most rows are not in the cache.
        due.iter().for_each(|from| prefetch_one(row_at(*from)));
        due.iter().take(AHEAD).for_each(|from| prefetch(row_at(*from).unlikely()));
        for (turn, from) in due.iter().enumerate() {
            due.get(turn + AHEAD).into_iter().for_each(|later| prefetch(row_at(*later).unlikely()));
            let start = costs[*from as usize];
            row_at(*from).unlikely().iter().for_each(|step| _ = take(costs, is_open, start, step));
        }
        due.clear();

        let horizon = goal(costs).min(horizon);
        let passed = std::mem::replace(&mut self.horizon, horizon);
        for (number, (block, is_open)) in costs.as_chunks().0.iter().zip(&mut *is_open).enumerate() {
            if *is_open {
                let between;
                (between, *is_open) = sift(block, passed, horizon);
                due.extend(members(number, between).inspect(|place| prefetch_one(row_at(*place))));
            }
        }
        let mut turn = 0;
        while let Some(&from) = due.get(turn) {
            turn += 1;
            let (row, start) = (row_at(from), costs[from as usize]);
            let mut follow = |step: &Step| match take(costs, is_open, start, step) {
                (place, cost, before) if cost <= horizon && cost < before => due.push(place),
                _ => {}
            };
            if !row.steps.is_empty() {
                row.likeliest.iter().for_each(&mut follow);
            }
            match 1.0 - row.likeliest[LIKELIEST - 1].likelihood {
                // Only a false row has so many cheap steps.
                least if least < STRIDE => row.unlikely().iter().for_each(follow),
                least if row.steps.len() > LIKELIEST => self.waiting.push((from, start + least)),
                _ => {}
            }
        }
    }
}

/// Which costs are above `low` and at most `high`, and whether any finite one is higher.
#[inline]
fn sift(costs: &[f64; 64], low: f64, high: f64) -> (u64, bool) {
    let (mut between, mut higher) = (0, f64x4::ZERO);
    for costs in costs.as_chunks().0.iter().rev().map(|costs| f64x4::from_array(*costs)) {
        let is_within = costs.simd_le(f64x4::splat(high));
        between = between << 4 | u64::from((is_within & costs.simd_gt(f64x4::splat(low))).to_bitmask());
        higher |= !is_within & costs.simd_lt(f64x4::splat(f64::INFINITY));
    }
    (between, higher.any())
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;
    use crate::scheme::{Cell, Summary, Table};

    #[test]
    fn a_search_goes_no_further_than_the_nearest_that_is_asked_for() {
        let mut chain = Likelihoods::default();
        for node in 0..1000 {
            [node + 2, node + 1].into_iter().for_each(|peer| chain.count_meeting(NodeId(node), NodeId(peer), 1.0, 50));
        }
        let paths = Paths { from: NodeId(0), likelihoods: &chain, costs: &PathCosts::default() };
        let reached = || (0..1000).filter(|node| !paths.is_beyond(NodeId(*node), f64::MAX)).count();
        assert!(paths.to(NodeId(5000)).is_infinite() && reached() == 0);
        assert!(paths.to_nearest([900, 10].map(NodeId).into_iter()) == 2.5 && reached() == 13);
        assert_eq!(paths.to(NodeId(900)), 225.0);
    }

    #[test]
    fn every_answer_is_that_of_taking_all_steps_until_nothing_changes() {
        let mut random = crate::random::stream(1, "paths", 0);
        for case in 0..60 {
            // Some tables are sparse, and some have rows that no honest node would make.
            let (spacing, highest) = ([1, 97][case % 2], [0.3, 0.3, 1.0][case % 3]);
            let mut steps = Vec::new();
            for from in (0..90).flat_map(|from| std::iter::repeat_n(from, from % 10)) {
                let likelihood = (random.random_range(0.0..=highest) * 64.0_f64).round() / 64.0;
                steps.push((from, random.random_range(0..100), likelihood));
            }
            let mut costs = [f64::INFINITY; 100];
            costs[9] = 0.0;
            for &(from, to, likelihood) in steps.iter().cycle().take(100 * steps.len()) {
                costs[to] = costs[to].min(costs[from] + (1.0 - likelihood));
            }
            let id = |node: usize| NodeId(node as u32 * spacing);
            let rows = steps.chunk_by(|x, y| x.0 == y.0).map(|row| {
                let pairs = [(row[0].0, 1.0)].into_iter().chain(row.iter().map(|step| (step.1, step.2)));
                pairs.flat_map(|(node, number)| [Cell::Node(id(node)), Cell::Number(number)]).collect()
            });
            let likelihoods = &Likelihoods::default().import(&Table(rows.collect())).unwrap();
            let paths = Paths { from: id(9), likelihoods, costs: &PathCosts::default() };
            for _ in 0..4 {
                let mut asked: Vec<usize> = (0..4).map(|_| random.random_range(0..20) * 5).collect();
                let ids: Vec<_> = asked.iter().copied().map(id).collect();
                asked.sort_by(|x, y| costs[*y].total_cmp(&costs[*x]).then(x.cmp(y)));
                asked.dedup();
                assert_eq!(paths.to_nearest(ids.iter().copied()), costs[asked[asked.len() - 1]]);
                let second = paths.to_second_furthest(&ids);
                assert_eq!(second, costs[asked[1]]);
                assert!(asked.iter().all(|node| paths.is_beyond(id(*node), second) == (costs[*node] > second)));
            }
            assert!((0..100).all(|node| paths.to(id(node)) == costs[node]));
        }
    }
}
