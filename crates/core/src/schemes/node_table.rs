//! A value for each node that has been heard of, for the schemes that pass on whole tables.

use super::node_set::NodeSet;
use crate::NodeId;
use crate::collections::prefetch;

/// A table of no higher nodes than these is always a plain array.
const FEW: usize = 256;

/// It takes memory only for the nodes that it knows, and is a plain array once it knows most of them. Any other node
/// has the default value.
#[derive(Debug, Default)]
pub(super) struct NodeTable<T> {
    nodes: NodeSet,
    /// How many nodes there are, if each one's place is its number; or else zero.
    plain: usize,
    /// By place, which is in order of the nodes.
    pub values: Vec<T>,
}

impl<T: Default> NodeTable<T> {
    /// A table with places for these nodes at least.
    pub fn of_nodes(nodes: NodeSet) -> Self {
        let (nodes, plain) = match nodes.last().filter(|last| last.index() < FEW.max(nodes.len() + nodes.len() / 8)) {
            Some(last) => (NodeSet::up_to(last), last.index() + 1),
            None => (nodes, 0),
        };
        // The next contact starts with one more.
        let mut values = Vec::with_capacity(nodes.len() + 1);
        values.resize_with(nodes.len(), T::default);
        Self { values, nodes, plain }
    }

    /// The values, if each node's place is its number; or else none.
    #[inline]
    pub fn plain_values(&self) -> &[T] {
        &self.values[..self.plain]
    }

    #[inline]
    pub fn place(&self, node: NodeId) -> Option<usize> {
        if node.index() < self.plain { Some(node.index()) } else { self.nodes.position(node) }
    }

    #[inline]
    pub fn of(&self, node: NodeId) -> T
    where
        T: Copy,
    {
        self.place(node).map_or_else(T::default, |place| self.values[place])
    }

    #[inline]
    pub fn entry(&mut self, node: NodeId) -> &mut T {
        let place = self.place(node).unwrap_or_else(|| self.add_one(node));
        &mut self.values[place]
    }

    /// Gives the node's place.
    #[cold]
    fn add_one(&mut self, node: NodeId) -> usize {
        if self.values.len() < FEW {
            self.add(&NodeSet::from_iter([node]));
            return self.place(node).expect("it has been added");
        }
        self.nodes.insert(node);
        let place = self.nodes.position(node).expect("it has been added");
        self.values.reserve_exact(1);
        self.values.insert(place, T::default());
        self.plain =
            if self.nodes.last() == Some(NodeId(self.values.len() as u32 - 1)) { self.values.len() } else { 0 };
        place
    }

    #[cold]
    fn add(&mut self, nodes: &NodeSet) {
        let mut old = std::mem::replace(self, Self::of_nodes(self.nodes.union(nodes)));
        self.nodes.pair_up(&old.nodes, |to, from| self.values[to].swap_with_slice(&mut old.values[from]));
    }

    /// For when a peer's table is about to be learned. Of a long one, the processor fetches the rest by itself.
    #[inline]
    pub fn prefetch(&self) {
        prefetch(&self.values[..self.values.len().min(8192 / size_of::<T>())]);
    }

    /// Changes each value by another table's for the same node. Their default must change nothing.
    #[inline]
    pub fn learn(&mut self, theirs: &Self, change: impl Fn(&mut T, &T)) {
        self.learn_by_runs(theirs, |own, theirs| {
            own.iter_mut().zip(theirs).for_each(|(own, their)| change(own, their))
        });
    }

    /// The same for many values at once.
    #[inline]
    pub fn learn_by_runs(&mut self, theirs: &Self, mut change: impl FnMut(&mut [T], &[T])) {
        let is_start = |own: &Self| (1..=own.plain).contains(&theirs.plain);
        if !is_start(self) && !self.nodes.has_all(&theirs.nodes) {
            self.add(&theirs.nodes);
        }
        if is_start(self) {
            change(&mut self.values[..theirs.values.len()], &theirs.values);
        } else {
            self.nodes.pair_up(&theirs.nodes, |own, their| change(&mut self.values[own], &theirs.values[their]));
        }
    }

    /// The nodes in order with their values, some of which may be the default.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &T)> {
        self.nodes.iter().zip(&self.values)
    }
}

/// Of two values for one node, the later counts.
impl<T: Default> From<Vec<(NodeId, T)>> for NodeTable<T> {
    fn from(entries: Vec<(NodeId, T)>) -> Self {
        let mut table = Self::of_nodes(entries.iter().map(|(node, _)| *node).collect());
        entries.into_iter().for_each(|(node, value)| *table.entry(node) = value);
        table
    }
}

impl<T: Clone> Clone for NodeTable<T> {
    fn clone(&self) -> Self {
        Self { nodes: self.nodes.clone(), plain: self.plain, values: self.values.clone() }
    }

    /// A derived `Clone` would allocate here, at every contact.
    fn clone_from(&mut self, other: &Self) {
        self.nodes.clone_from(&other.nodes);
        self.plain = other.plain;
        self.values.clone_from(&other.values);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::Rng;

    use super::*;

    #[test]
    fn tables_agree_with_maps_and_take_room_only_for_what_they_know() {
        let mut random = crate::random::stream(1, "tables", 0);
        for nodes in [70, 600, 5_000, u32::MAX] {
            let mut all = vec![(NodeTable::<u32>::default(), BTreeMap::new()); 12];
            for _ in 0..300 {
                let theirs = all[random.random_range(0..12)].clone();
                let (table, map) = &mut all[random.random_range(0..12)];
                for value in 1..5 {
                    let node = NodeId(random.random_range(0..nodes));
                    (*table.entry(node), *map.entry(node).or_default()) = (value, value);
                }
                table.learn(&theirs.0, |own, their| *own = own.wrapping_add(*their));
                for (node, value) in theirs.1 {
                    map.entry(node).and_modify(|own: &mut u32| *own = own.wrapping_add(value)).or_insert(value);
                }
                assert!(
                    table.iter().map(|(node, value)| (node, *value)).filter(|(_, value)| *value > 0).eq(map.clone())
                );
                assert!(map.iter().all(|(node, value)| table.of(*node) == *value));
                assert!(table.values.capacity() <= FEW + 1 + 2 * map.len());
            }
        }
    }
}
