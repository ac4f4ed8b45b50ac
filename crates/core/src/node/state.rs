//! What a node keeps across a restart.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Change, Context, Journal, List, Node, Offer};
use crate::scheme::{Outcome, Table};
use crate::{MessageId, StoredCopy, Time};

/// A node at rest, by its own handles and clock. Links and what was on its way in are not part of it.
///
/// It is also a [`Journal`]: given a node's changes it follows the node, in all but knowledge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeState {
    /// The copies.
    pub copies: BTreeMap<MessageId, StoredCopy>,
    /// For each list that is not empty, other than held and incoming: its messages, and when each joined it.
    /// [`Node::save`] knows that time only where it matters, under [`Memory::Received`](crate::scheme::Memory::Received), and otherwise gives zero.
    pub lists: BTreeMap<List, BTreeMap<MessageId, Time>>,
    /// The transfers that were started and not settled.
    pub sending: BTreeMap<MessageId, Offer>,
    /// The scheme's knowledge.
    pub knowledge: Table,
}

impl NodeState {
    fn unlist(&mut self, message: MessageId, from: impl Fn(List) -> bool) {
        self.lists.retain(|list, members| {
            if from(*list) {
                members.remove(&message);
            }
            !members.is_empty()
        });
    }
}

impl Journal for NodeState {
    fn record(&mut self, change: Change) {
        match change {
            Change::Stored(copy) | Change::Updated(copy) => _ = self.copies.insert(copy.message, *copy),
            Change::Removed(copy, _) => _ = self.copies.remove(&copy.message),
            Change::Listed(list, message, time) => _ = self.lists.entry(list).or_default().insert(message, time),
            Change::Lapsed(message) => self.unlist(message, |list| list == List::Remembered),
            Change::Forgotten(message) => self.unlist(message, |_| true),
            Change::Sending(offer) => _ = self.sending.insert(offer.message, *offer),
            Change::Settled(message) => _ = self.sending.remove(&message),
        }
    }
}

impl Node {
    /// Everything that must outlive a restart.
    pub fn save(&self) -> Outcome<NodeState> {
        let mut state = NodeState { knowledge: self.save_knowledge()?, ..NodeState::default() };
        self.buffer().iter().for_each(|copy| state.record(Change::Stored(copy)));
        self.holdings.outgoing.iter().for_each(|open| state.record(Change::Sending(&open.offer)));
        for list in List::ALL.into_iter().filter(|list| !matches!(list, List::Held | List::Incoming)) {
            for message in self.lists.iter(list) {
                let since = self.lapses.received(message).filter(|_| list == List::Remembered);
                state.record(Change::Listed(list, message, since.unwrap_or(Time::ZERO)));
            }
        }
        Ok(state)
    }

    /// The scheme's knowledge, which no journal follows: save it when contacts start and end.
    pub fn save_knowledge(&self) -> Outcome<Table> {
        self.router.save()
    }

    /// Fills a new node with what was saved. Transfers that were open are [in doubt](Self::doubt), and that alone
    /// goes to the journal.
    pub fn restore(&mut self, state: &NodeState, at: Context, journal: &mut impl Journal) -> Outcome<()> {
        let mut listed = Vec::new();
        for (list, members) in &state.lists {
            let start = listed.len();
            listed.extend(members.iter().map(|(message, since)| (*list, *since, *message)));
            listed[start..].sort();
        }
        let (copies, sending) = (state.copies.values().copied().collect(), state.sending.values().copied());
        self.restore_from(&state.knowledge, copies, listed, sending, at, journal)
    }

    /// The same from the state's pieces, which takes far less memory. Under [`Memory::Received`](crate::scheme::Memory::Received), the members of
    /// [`List::Remembered`] must come earliest first.
    pub fn restore_from(
        &mut self,
        knowledge: &Table,
        mut copies: Vec<StoredCopy>,
        listed: impl IntoIterator<Item = (List, Time, MessageId)>,
        sending: impl IntoIterator<Item = Offer>,
        at: Context,
        journal: &mut impl Journal,
    ) -> Outcome<()> {
        self.router.restore(knowledge)?;
        copies.sort_unstable_by_key(|copy| (copy.serial, copy.message));
        for copy in copies {
            self.store(StoredCopy { priority: at.catalog.priority(copy.message), ..copy }, at, &mut ());
        }
        for (list, since, message) in listed {
            self.lists.insert(list, message);
            if list == List::Remembered {
                self.start_lapsing(message, since);
            }
        }
        for offer in sending {
            self.send(&offer, &mut ());
            self.doubt(offer.message, at, journal);
        }
        Ok(())
    }
}
