//! A map from nodes.

use std::hint::select_unpredictable;

use rustc_hash::FxHashMap;

use crate::NodeId;

/// Lower ids are found by position and the rest by hash: small networks pay for no hashing, and large ones use
/// memory for the pairs that have met, not nodes × nodes.
const DIRECT: usize = 1024;

/// A map from nodes, in order of insertion.
#[derive(Clone, Debug)]
pub struct NodeMap<T> {
    /// One more than each position, or zero. Any node beyond these is in `hashed`.
    direct: Vec<u16>,
    values: Vec<T>,
    nodes: Vec<NodeId>,
    hashed: FxHashMap<NodeId, u32>,
}

impl<T> Default for NodeMap<T> {
    fn default() -> Self {
        Self { direct: Vec::new(), values: Vec::new(), nodes: Vec::new(), hashed: FxHashMap::default() }
    }
}

impl<T> NodeMap<T> {
    /// Where `node` stands in the order of insertion: beyond the end if it is absent.
    #[inline]
    pub(crate) fn position(&self, node: NodeId) -> usize {
        match self.direct.get(node.index()) {
            Some(after) => usize::from(*after).wrapping_sub(1),
            None => self.hashed.get(&node).map_or(usize::MAX, |position| *position as usize),
        }
    }

    /// The value for `node`.
    #[inline]
    pub fn get(&self, node: NodeId) -> Option<&T> {
        self.values.get(self.position(node))
    }

    /// The value for `node`, or else `other`, where there is no telling which it will be.
    #[inline]
    pub(crate) fn get_or<'a>(&'a self, node: NodeId, other: &'a T) -> &'a T {
        let position = self.position(node);
        let found = (&self.values[..], position);
        let (values, at) = select_unpredictable(position < self.values.len(), found, (std::slice::from_ref(other), 0));
        &values[at]
    }

    /// The value for `node`, made first if there is none.
    #[inline]
    pub fn get_or_insert_with(&mut self, node: NodeId, make: impl FnOnce() -> T) -> &mut T {
        let position = self.position(node).min(self.values.len());
        if position == self.values.len() {
            self.values.push(make());
            self.add(node);
        }
        &mut self.values[position]
    }

    fn add(&mut self, node: NodeId) {
        self.nodes.push(node);
        match u16::try_from(self.nodes.len()) {
            Ok(after) if node.index() < DIRECT => {
                self.direct.resize(self.direct.len().max(node.index() + 1), 0);
                self.direct[node.index()] = after;
            }
            Err(_) if !self.direct.is_empty() => {
                self.direct.clear();
                self.hashed.extend(self.nodes.iter().copied().zip(0..));
            }
            _ => _ = self.hashed.insert(node, self.nodes.len() as u32 - 1),
        }
    }

    /// The entries, in order of insertion.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, &T)> {
        self.nodes.iter().copied().zip(&self.values)
    }

    /// The same, for changing the values.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (NodeId, &mut T)> {
        self.nodes.iter().copied().zip(&mut self.values)
    }

    /// Empties the map, keeping its memory.
    pub fn clear(&mut self) {
        for node in self.nodes.drain(..) {
            if let Some(after) = self.direct.get_mut(node.index()) {
                *after = 0;
            }
        }
        self.values.clear();
        self.hashed.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn low_nodes_are_found_before_and_after_very_many_high_ones() {
        let (mut map, nodes) = (NodeMap::default(), || [7, 3].into_iter().chain(2_000..70_000).chain([5]));
        nodes().for_each(|node| _ = map.get_or_insert_with(NodeId(node), || node));
        assert!(nodes().all(|node| map.get(NodeId(node)) == Some(&node)) && map.get(NodeId(4)).is_none());
        assert!(map.iter().map(|(node, _)| node.0).eq(nodes()));
    }
}
