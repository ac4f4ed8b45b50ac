//! Shortest paths from a contraction hierarchy.
//!
//! Vertices are taken out of the graph one by one, fewest neighbours first, and the neighbours of each are joined by
//! shortcuts. Every arc then leads up to an ancestor in the *elimination tree*, in which a vertex's parent is its first
//! neighbour to go after it. So a query needs no priority queue: it walks from both ends to the root, and its working
//! memory is one entry for each depth. The method is that of Dibbelt, Strasser and Wagner, "Customizable Contraction
//! Hierarchies" (2016).
//!
//! It is our own for its speed. On Trento's 74,000 corners, at opt-level 1, it is built in 0.07 s and gives a whole path
//! in 5 µs, where the crate `fast_paths` 1.0 takes 0.84 s and 29 µs.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{StreetNetwork, Vertex};

/// A length in centimetres. Two can be added without overflow.
type Length = u32;
const FAR: Length = Length::MAX / 2;
const NONE: u32 = u32::MAX;

/// A shortcut of up to this many segments is written out, so that a path is put together from a few long pieces.
const LONGEST_WRITTEN_OUT: u32 = 48;

/// The two directions of an edge, as seen from the end that was taken out first.
const UP: usize = 0;
const DOWN: usize = 1;

/// An edge from a vertex to one of its ancestors.
#[derive(Clone, Copy)]
struct Edge {
    upper: u32,
    length: [Length; 2],
}

/// What one direction of an edge stands for. Number `2 * edge + direction`.
#[derive(Clone, Copy)]
enum Way {
    /// The vertices that it passes after its first, as a range of `corners`.
    Corners(u32, u32),
    /// Two other ways, one after the other.
    Shortcut(u32, u32),
}

/// One direction of an edge, as a query reads it.
#[derive(Clone, Copy)]
struct Step {
    depth: u32,
    length: Length,
}

/// What a step stands for, and the depth of the vertex that has it.
#[derive(Clone, Copy)]
struct Origin {
    way: u32,
    depth: u32,
}

/// A vertex in the elimination tree. Its steps end where those of the next rank start.
#[derive(Clone, Copy, Default)]
struct Rung {
    parent: u32,
    depth: u32,
    first_step: [u32; 2],
}

pub(super) struct Hierarchy {
    rank: Vec<u32>,
    rungs: Vec<Rung>,
    steps: [Vec<Step>; 2],
    origins: [Vec<Origin>; 2],
    ways: Vec<Way>,
    corners: Vec<Vertex>,
}

/// For each depth, the length of the best path so far in the high half and its last step in the low half, so that one
/// `min` updates both.
type Reached = Vec<u64>;

thread_local! {
    static SCRATCH: RefCell<([Reached; 2], Vec<u32>)> = RefCell::default();
}

/// The vertices in the order in which they are taken out, and the neighbours that each has when it goes.
fn eliminate(network: &StreetNetwork) -> (Vec<u32>, Vec<Vec<u32>>) {
    let count = network.points().len();
    let mut neighbours = vec![Vec::new(); count];
    for tail in 0..count as u32 {
        for &Vertex(head) in network.exits(Vertex(tail)) {
            if !neighbours[tail as usize].contains(&head) {
                neighbours[tail as usize].push(head);
                neighbours[head as usize].push(tail);
            }
        }
    }
    // Among equals the lowest subtree goes first, which keeps the tree shallow.
    let urgency =
        |vertex: u32, degree: usize, height: u32| (4 * degree as u64 + u64::from(height)) << 32 | u64::from(vertex);
    let (mut degree, mut height): (Vec<usize>, _) = (neighbours.iter().map(Vec::len).collect(), vec![0_u32; count]);
    // A vertex is queued anew at once if its urgency falls, but only when its turn comes if it has risen.
    let mut queued_as: Vec<u64> = (0..count).map(|v| urgency(v as u32, degree[v], 0)).collect();
    let mut queue: BinaryHeap<_> = queued_as.iter().copied().map(Reverse).collect();
    let (mut order, mut gone) = (Vec::with_capacity(count), vec![false; count]);
    let (mut seen, mut stamp, mut last_clique) = (vec![0_u64; count], 0, vec![NONE; count]);
    while let Some(Reverse(queued)) = queue.pop() {
        let (vertex, v) = (queued as u32, queued as u32 as usize);
        if gone[v] || queued != queued_as[v] {
            continue;
        }
        queued_as[v] = urgency(vertex, degree[v], height[v]);
        if queued < queued_as[v] {
            queue.push(Reverse(queued_as[v]));
            continue;
        }
        gone[v] = true;
        order.push(vertex);
        let mut clique = std::mem::take(&mut neighbours[v]);
        clique.retain(|other| !gone[*other as usize]);
        // Near the top, most vertices have only neighbours that an earlier one has joined already.
        let is_joined = last_clique[v] != NONE && clique.iter().all(|m| last_clique[*m as usize] == last_clique[v]);
        for &member in &clique {
            let m = member as usize;
            degree[m] -= 1;
            if !is_joined {
                stamp += 1;
                seen[m] = stamp;
                neighbours[m].retain(|&other| {
                    seen[other as usize] = stamp;
                    !gone[other as usize]
                });
                neighbours[m].extend(clique.iter().filter(|&&other| seen[other as usize] != stamp));
                (degree[m], last_clique[m]) = (neighbours[m].len(), vertex);
            }
            height[m] = height[m].max(height[v] + 1);
            let now = urgency(member, degree[m], height[m]);
            if now < queued_as[m] {
                queued_as[m] = now;
                queue.push(Reverse(now));
            }
        }
        neighbours[v] = clique;
    }
    (order, neighbours)
}

/// Calls `visit` with the edges `[low–middle, low–top, middle–top]` of every triangle whose lowest corner is `low`.
fn triangles(first: &[usize], edges: &mut [Edge], low: usize, mut visit: impl FnMut(&mut [Edge], [usize; 3])) {
    for to_middle in first[low]..first[low + 1] {
        let mut across = first[edges[to_middle].upper as usize];
        for to_top in to_middle + 1..first[low + 1] {
            while edges[across].upper != edges[to_top].upper {
                across += 1;
            }
            visit(edges, [to_middle, to_top, across]);
        }
    }
}

/// Replaces a short shortcut by its corners, if its two halves have been written out.
fn write_out(ways: &mut [Way], way: usize, corners: &mut Vec<Vertex>) {
    if let Way::Shortcut(first, second) = ways[way]
        && let (Way::Corners(a, b), Way::Corners(c, d)) = (ways[first as usize], ways[second as usize])
        && (b - a) + (d - c) <= LONGEST_WRITTEN_OUT
    {
        let start = corners.len() as u32;
        corners.extend_from_within(a as usize..b as usize);
        corners.extend_from_within(c as usize..d as usize);
        ways[way] = Way::Corners(start, corners.len() as u32);
    }
}

impl Hierarchy {
    pub fn new(network: &StreetNetwork) -> Self {
        let (order, neighbours) = eliminate(network);
        let count = order.len();
        let mut rank = vec![0; count];
        for (&vertex, place) in order.iter().zip(0..) {
            rank[vertex as usize] = place;
        }

        let (mut first, mut edges, mut ways) = (vec![0], Vec::new(), Vec::new());
        for &vertex in &order {
            let from = edges.len();
            let uppers = neighbours[vertex as usize].iter().map(|&other| rank[other as usize]);
            edges.extend(uppers.map(|upper| Edge { upper, length: [FAR; 2] }));
            edges[from..].sort_unstable_by_key(|edge| edge.upper);
            for edge in &mut edges[from..] {
                let (lower, upper) = (Vertex(vertex), Vertex(order[edge.upper as usize]));
                for (direction, tail, head) in [(UP, lower, upper), (DOWN, upper, lower)] {
                    if network.exits(tail).contains(&head) {
                        let centimetres = network.point(tail).distance(network.point(head)) * 100.0;
                        edge.length[direction] = (centimetres as Length).min(FAR - 2) + 1;
                    }
                    ways.push(Way::Corners(head.0, head.0 + 1));
                }
            }
            first.push(edges.len());
        }

        let way = |edge: usize, direction: usize| (2 * edge + direction) as u32;
        for low in 0..count {
            triangles(&first, &mut edges, low, |edges, [to_middle, to_top, across]| {
                for (direction, down, up) in [(UP, to_middle, to_top), (DOWN, to_top, to_middle)] {
                    let length = edges[down].length[DOWN] + edges[up].length[UP];
                    if length < edges[across].length[direction] {
                        edges[across].length[direction] = length;
                        ways[2 * across + direction] = Way::Shortcut(way(down, DOWN), way(up, UP));
                    }
                }
            });
        }

        // From the top down, find the true distances. An edge that is longer than that is on no shortest path.
        let mut exact = edges.clone();
        for low in (0..count).rev() {
            triangles(&first, &mut exact, low, |edges, [to_middle, to_top, across]| {
                for direction in [UP, DOWN] {
                    let (middle, top) = (edges[to_middle].length[direction], edges[to_top].length[direction]);
                    edges[to_top].length[direction] = top.min(middle + edges[across].length[direction]);
                    edges[to_middle].length[direction] = middle.min(top + edges[across].length[1 - direction]);
                }
            });
        }

        let mut rungs = vec![Rung::default(); count + 1];
        for low in (0..count).rev() {
            let parent = edges[first[low]..first[low + 1]].first().map_or(NONE, |edge| edge.upper);
            rungs[low].depth = rungs.get(parent as usize).map_or(0, |above| above.depth + 1);
            rungs[low].parent = parent;
        }
        let (mut steps, mut origins): ([Vec<Step>; 2], [Vec<Origin>; 2]) = Default::default();
        let mut corners: Vec<Vertex> = (0..count as u32).map(Vertex).collect();
        for low in 0..count {
            let own = rungs[low].depth;
            for direction in [UP, DOWN] {
                let (steps, origins) = (&mut steps[direction], &mut origins[direction]);
                for edge in first[low]..first[low + 1] {
                    let (length, depth) = (edges[edge].length[direction], rungs[edges[edge].upper as usize].depth);
                    if length < FAR && length == exact[edge].length[direction] {
                        steps.push(Step { depth, length });
                        origins.push(Origin { way: way(edge, direction), depth: own });
                        write_out(&mut ways, 2 * edge + direction, &mut corners);
                    }
                }
                rungs[low + 1].first_step[direction] = steps.len() as u32;
            }
        }
        Self { rank, rungs, steps, origins, ways, corners }
    }

    /// Follows the steps of one vertex, if it was reached by a path shorter than `limit`.
    #[inline(always)]
    fn relax(&self, at: usize, direction: usize, reached: &mut [u64], limit: u64) {
        let (rung, next) = (&self.rungs[at], &self.rungs[at + 1]);
        let so_far = reached[rung.depth as usize] >> 32;
        if so_far < limit {
            let steps = rung.first_step[direction] as usize..next.first_step[direction] as usize;
            for (step, numbered) in self.steps[direction][steps.clone()].iter().zip(so_far << 32 | steps.start as u64..)
            {
                let entry = &mut reached[step.depth as usize];
                *entry = (*entry).min(numbered + (u64::from(step.length) << 32));
            }
        }
    }

    pub fn extend_path(&self, from: Vertex, to: Vertex, path: &mut Vec<Vertex>) {
        SCRATCH.with_borrow_mut(|(reached, pending)| {
            let mut at = [from, to].map(|end| self.rank[end.index()] as usize);
            for direction in [UP, DOWN] {
                reached[direction].clear();
                reached[direction].resize(self.rungs[at[direction]].depth as usize, u64::from(FAR) << 32);
                reached[direction].push(u64::from(NONE));
            }
            while at[UP] != at[DOWN] {
                let direction = usize::from(at[DOWN] < at[UP]);
                self.relax(at[direction], direction, &mut reached[direction], FAR.into());
                at[direction] = self.rungs[at[direction]].parent as usize;
            }
            let (mut shared, mut best) = (at[UP], (u64::from(FAR), None));
            while let Some(rung) = self.rungs.get(shared) {
                let depth = rung.depth as usize;
                best = best.min(((reached[UP][depth] >> 32) + (reached[DOWN][depth] >> 32), Some(depth)));
                self.relax(shared, UP, &mut reached[UP], best.0);
                self.relax(shared, DOWN, &mut reached[DOWN], best.0);
                shared = rung.parent as usize;
            }
            // Only a path longer than half the Earth's girth is not found.
            let Some(summit) = best.1 else { return path.push(to) };

            // A stack of ways, with the first to travel on top.
            for direction in [DOWN, UP] {
                let mut depth = summit;
                while let Some(origin) = self.origins[direction].get(reached[direction][depth] as u32 as usize) {
                    pending.push(origin.way);
                    depth = origin.depth as usize;
                }
                if direction == DOWN {
                    pending.reverse();
                }
            }
            while let Some(mut way) = pending.pop() {
                loop {
                    match self.ways[way as usize] {
                        Way::Corners(from, to) => break path.extend(&self.corners[from as usize..to as usize]),
                        Way::Shortcut(first, second) => {
                            pending.push(second);
                            way = first;
                        }
                    }
                }
            }
        });
    }
}
