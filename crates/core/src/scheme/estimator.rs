//! The part of a scheme that weighs a peer against its own node.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Knowledge, Outcome, Situation};
use crate::collections::BitSet;
use crate::node::{Buffer, Context};
use crate::{NodeId, Note, StoredCopy, Tag, Time};

/// An estimator's answer: one of a few values, so that the checker can try them all.
pub trait Verdict: Copy + PartialEq + Debug + 'static {
    /// Every value.
    const ALL: &'static [Self];
}

impl Verdict for () {
    const ALL: &'static [Self] = &[()];
}

impl Verdict for bool {
    const ALL: &'static [Self] = &[false, true];
}

/// Which candidate of a priority goes first: the lowest.
pub trait Rank: Copy {
    /// Whether two ranks can differ.
    const VARIES: bool;

    /// A number that sorts as the rank does.
    fn key(self) -> u64;

    /// The rank as a number, which is quicker to compare. Without one, copies are judged a second time, by their keys.
    fn number(self) -> f64 {
        f64::NAN
    }
}

/// The rank of a scheme that ranks all copies alike, which leaves them in order of arrival.
#[derive(Clone, Copy, Debug)]
pub struct Arrival;

impl Rank for Arrival {
    const VARIES: bool = false;

    #[inline]
    fn key(self) -> u64 {
        0
    }
}

impl Rank for f64 {
    const VARIES: bool = true;

    #[inline]
    fn key(self) -> u64 {
        // Adding zero makes -0.0 tie with 0.0. What is no number ties with infinity, whichever sign the processor gave it.
        let bits = (self + 0.0).min(f64::INFINITY).to_bits();
        if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
    }

    #[inline]
    fn number(self) -> f64 {
        self
    }
}

/// What a verdict and rank depend on. The less that is, the less often the estimator is asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Only the peer: all copies get the same answer, until either end's knowledge is [revised](super::Revised).
    Peer,
    /// The copy's destination too.
    Destination,
    /// Anything about the copy too.
    Copy,
    /// The time or the buffer too, so that no answer can be kept.
    Moment,
}

/// All that an estimator sees of its own node.
pub struct Holder<'a, K> {
    /// What the node has learned.
    pub knowledge: &'a K,
    /// Its copies.
    pub buffer: &'a Buffer,
    /// The time, and the messages.
    pub at: Context<'a>,
}

/// All that an estimator sees on a link.
pub struct Encounter<'a, K: Knowledge> {
    /// The sender.
    pub own: Holder<'a, K>,
    /// The receiver.
    pub peer: NodeId,
    /// The receiver's summary, unless it gave none or one of another kind.
    pub summary: Option<&'a K::Summary>,
    /// The messages that the receiver holds, and those that have crossed this link.
    pub(crate) closed: [&'a BitSet; 2],
}

impl<K: Knowledge> Encounter<'_, K> {
    /// The copies that might be relayed now, for an estimator that judges many at once.
    pub fn candidates(&self) -> impl Iterator<Item = &StoredCopy> {
        let is_open = |copy: &&StoredCopy| !self.closed.iter().any(|set| set.contains(copy.message.0));
        self.own.buffer.iter().filter(|copy| copy.destination != self.peer).filter(is_open)
    }
}

/// What room is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A message that the node itself creates.
    Creation,
    /// A copy from a peer, which will have this tag.
    Relay(Tag),
}

/// What a scheme keeps from run to run. It is frozen unless it is being trained, and a scheme reads it back through a
/// [path](super::Parameters::path).
pub trait Learner {
    /// Lets the runs that follow change it. They are made one after another.
    fn start_training(&self) -> Outcome<()>;

    /// All that it has learned, as the content of a file.
    fn model(&self) -> Outcome<Vec<u8>>;
}

/// The part of a scheme that may use numbers, history and the time.
pub trait Estimator: Send + Sync + 'static {
    /// What each node learns from its contacts.
    type Knowledge: Knowledge;
    /// What the rule is told.
    type Verdict: Verdict;
    /// [`Arrival`], or `f64` with the lowest sent first.
    type Rank: Rank;

    /// Whether it has one verdict, and ranks that are so dear to find that it should [narrow](Self::narrow) first.
    const HAS_DEAR_RANKS: bool = false;

    /// What `node` knows when it starts, at `now`.
    fn knowledge(&self, node: NodeId, now: Time) -> Self::Knowledge;

    /// Whether a node's [`Situation`] is wanted.
    fn looks_around(&self) -> bool {
        false
    }

    /// The same as [`knowledge`](Self::knowledge), for a scheme that looks around. The checker has no situation to give.
    fn knowledge_in(&self, node: NodeId, now: Time, _situation: &Arc<dyn Situation>) -> Self::Knowledge {
        self.knowledge(node, now)
    }

    /// What it keeps from run to run, if anything.
    fn learner(&self) -> Option<&dyn Learner> {
        None
    }

    /// What [`judge`](Self::judge) depends on.
    fn scope(&self) -> Scope;

    /// Whether an answer holds until it is [revised](super::Revised). If not, every decision asks again, though
    /// still only once for all the copies that the scope makes alike.
    fn keeps_answers(&self) -> bool {
        true
    }

    /// The files that it has read or looked for so far, beyond its [paths](super::Parameters::path). A study runs it
    /// again when one changes.
    fn files_read(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether its nodes should be [given](Knowledge::on_plan) the contacts that are planned.
    fn wants_plan(&self) -> bool {
        false
    }

    /// The verdicts in words. A scheme that is made at run time may use, and list, only the first few of its type.
    fn verdicts(&self) -> Vec<String> {
        Self::Verdict::ALL.iter().map(|verdict| format!("{verdict:?}")).collect()
    }

    /// Prepares one decision on a link, and returns the function that judges each copy in it.
    fn judge(
        &self,
        meeting: &Encounter<Self::Knowledge>,
    ) -> impl FnMut(&StoredCopy) -> Outcome<(Self::Verdict, Self::Rank)>;

    /// Given several copies that could all be relayed now, the function that tells those that may rank first. Only
    /// they are judged.
    fn narrow<'c>(
        &self,
        _meeting: &Encounter<Self::Knowledge>,
        _copies: impl Iterator<Item = &'c StoredCopy> + Clone,
    ) -> impl Fn(&StoredCopy) -> bool {
        |_| true
    }

    /// The scheme's own order of the copies that are addressed to the peer, as a function that gives the lowest number
    /// to the one that goes first. It may depend on anything about a copy, and its answers are kept as long as
    /// [`judge`](Self::judge)'s. The `order` option settles ties. A scheme has one always or never.
    fn delivery_order(&self, _meeting: &Encounter<Self::Knowledge>) -> Option<impl FnMut(&StoredCopy) -> Outcome<f64>> {
        None::<fn(&StoredCopy) -> Outcome<f64>>
    }

    /// Whether to call [`accepts`](Self::accepts).
    fn is_choosy(&self) -> bool {
        false
    }

    /// Whether the node takes a copy to carry for another. One that it refuses is not offered again on that link.
    fn accepts(&self, _own: &Holder<Self::Knowledge>, _sender: NodeId, _copy: &StoredCopy) -> Outcome<bool> {
        Ok(true)
    }

    /// The note on a new message.
    fn first_note(&self, _own: &Holder<Self::Knowledge>, _copy: &StoredCopy) -> Outcome<Note> {
        Ok(Note::default())
    }

    /// The notes on the sender's and the receiver's copy after a relay.
    fn annotate(&self, _meeting: &Encounter<Self::Knowledge>, copy: &StoredCopy) -> Outcome<(Note, Note)> {
        Ok((copy.note, copy.note))
    }

    /// The function that tells which copies are passed over when room is made for one of their own priority. A scheme
    /// has one always or never.
    fn shield(&self, _need: Need, _now: Time) -> Option<impl Fn(&StoredCopy) -> bool> {
        None::<fn(&StoredCopy) -> bool>
    }

    /// A time before which a copy, as long as it does not change, is sure to be [shielded](Self::shield) from every relay.
    /// Saying so changes no result, and makes room quicker to find.
    fn shielded_until(&self, _copy: &StoredCopy) -> Option<Time> {
        None
    }

    /// The scheme's own drop order, as a function that gives the lowest number to the copy of a priority that goes first.
    /// The `drop` option settles ties, or everything if there is none. A scheme has one always or never.
    fn drop_order(&self, _own: &Holder<Self::Knowledge>) -> Option<impl FnMut(&StoredCopy) -> Outcome<f64>> {
        None::<fn(&StoredCopy) -> Outcome<f64>>
    }

    /// Whether a copy keeps its number in [that order](Self::drop_order) until it changes or the node's knowledge is
    /// [revised](super::Revised). If not, every copy is ranked for each drop.
    fn keeps_drop_order(&self) -> bool {
        false
    }
}
