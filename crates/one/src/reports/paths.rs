//! The hosts that each copy has passed.

use muletrain_core::NodeId;
use rustc_hash::FxHashMap;

use super::log::ReportedTransfer;

#[derive(Default)]
pub(super) struct CopyPaths {
    /// Every hop: the host that it reached, and the hop before it.
    hops: Vec<(NodeId, Option<u32>)>,
    /// By host and message: the last hop of a copy that has made one.
    last: FxHashMap<(NodeId, usize), u32>,
}

impl CopyPaths {
    /// Notes a copy that has been relayed.
    pub fn extend(&mut self, ReportedTransfer { message, from, to }: ReportedTransfer) {
        self.hops.push((to, self.last.get(&(from, message)).copied()));
        self.last.insert((to, message), self.hops.len() as u32 - 1);
    }

    /// Forgets a copy that has gone.
    pub fn end(&mut self, host: NodeId, message: usize) {
        self.last.remove(&(host, message));
    }

    /// The hosts after the source, in order, to the end of a transfer whose sender still has its copy.
    pub fn through(&self, ReportedTransfer { message, from, to }: ReportedTransfer) -> Vec<NodeId> {
        let last = (to, self.last.get(&(from, message)).copied());
        let backwards = std::iter::successors(Some(last), |(_, before)| before.map(|hop| self.hops[hop as usize]));
        let mut path: Vec<NodeId> = backwards.map(|(host, _)| host).collect();
        path.reverse();
        path
    }
}
