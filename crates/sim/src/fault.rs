//! Faults that a script makes happen in a run, as the checker's counterexamples need.

use muletrain_core::{NodeId, Time};

/// One line of a script. It comes after all else in its instant but the start of transfers, and does nothing if the
/// node is in no position for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// When.
    pub time: Time,
    /// Where. For a held transfer, that is its sender.
    pub node: NodeId,
    /// What.
    pub kind: FaultKind,
}

/// What a script does to a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// Its contacts end, and it starts again from what it has saved.
    Restart,
    /// From now on its rule is given the verdict of this name, or with none the estimator's again.
    Verdict(Option<String>),
    /// Something about one message, named by its place in the order of creation, from zero.
    Message(u64, MessageFault),
}

/// What a script does to a node about one message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageFault {
    /// Its copy is dropped.
    Drop,
    /// The message leaves its scheme's memory.
    Lapse,
    /// The message leaves its buffer and all its lists.
    Forget,
    /// Its next transfer of the message is *held*: it is offered, takes no radio, and goes on only as the script says.
    Hold,
    /// The held offer reaches the receiver, which admits or refuses it.
    Admit,
    /// The admitted copy reaches the receiver.
    Arrive,
    /// The held transfer goes no further.
    Cut,
    /// The sender learns whether the copy arrived.
    Answer,
    /// The sender stops waiting, and never learns.
    LoseAck,
}
