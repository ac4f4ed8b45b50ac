//! The ceiling: what would arrive if each message had the network to itself and took its earliest journey.
//!
//! Transfers take their time and must fit within a contact, unless it is on shared air, where they resume. A node
//! carries only what fits in its buffer. Nothing waits for a radio, an uplink or room. Every scheme's journeys are among those searched, so none delivers a message
//! that the ceiling does not, or delivers it sooner.

mod inflow;
mod search;
mod window;

use muletrain_core::node::Removal;
use muletrain_core::{Bytes, LinkEvent, Message, MessageId, NodeId, Time};

use self::search::{EarliestJourney, EarliestSearch};
use self::window::ContactWindow;
use crate::link::usable;
use crate::tally::{Tally, Way};
use crate::{EventKind, Fate, Metrics, Network, Observers, Role, Run, RunError};

/// How many messages pass between two reports of progress.
const PROGRESS_EVERY: usize = 64;

/// One message is dealt with at a time, so all have this handle.
const ONLY: MessageId = MessageId(0);

/// The ceiling for what [`simulate`](crate::simulate) takes. The nodes' schemes and the run's faults play no part.
///
/// `relayed` counts the transfers of the journeys that arrive. The observer of events is told only of links.
pub fn ceiling(
    run: &Run,
    links: impl IntoIterator<Item = LinkEvent>,
    messages: impl IntoIterator<Item = Message>,
    observers: Observers,
) -> Result<Metrics, RunError> {
    run.network.check().map_err(RunError::Invalid)?;
    let Observers { events, messages: stories, mut progress, .. } = observers;
    let mut links = usable(run, links.into_iter().take_while(|event| event.time <= run.end));
    let mut window = ContactWindow::new(run.network, &mut links, events);
    let mut tally = Tally::new(run.start, 0, Observers { messages: stories, ..Observers::default() });
    let mut search = EarliestSearch::new(run.network);
    let mut latest = run.start;
    for (number, message) in messages.into_iter().take_while(|message| message.created <= run.end).enumerate() {
        let message = run.network.addressed(message)?;
        if std::mem::replace(&mut latest, message.created) > message.created {
            return Err(RunError::out_of_order(message.created));
        }
        if number.is_multiple_of(PROGRESS_EVERY) && progress.as_mut().is_some_and(|tell| tell(latest).is_break()) {
            return Err(RunError::Stopped);
        }
        tally.created(ONLY, &message, run.counted.contains(&message.created));
        let fate = send_alone(run, &message, &mut search, &mut window, &mut tally)?;
        tally.conclude(ONLY, &message, |_| false, fate);
    }
    window.finish()?;
    Ok(tally.finish())
}

/// Where a message's offloading starts, and the earliest that it can.
pub(crate) fn entry(network: &Network, message: &Message) -> (NodeId, Time) {
    match network.nodes[message.source.index()].role {
        Role::Site { base, rate } => (base, message.created + rate.time_for(message.size)),
        _ => (message.source, message.created),
    }
}

/// Counts a message's earliest journey, and gives its fate if it has none.
fn send_alone(
    run: &Run,
    message: &Message,
    search: &mut EarliestSearch,
    window: &mut ContactWindow,
    tally: &mut Tally,
) -> Result<Fate, RunError> {
    let network = run.network;
    let (first, ready) = entry(network, message);
    // No message in custody arrives before its first byte does, however it is cut.
    let piece = Message { size: if run.custody.is_some() { Bytes(1) } else { message.size }, ..*message };
    let (start, deadline) = (network.identity(first), message.expires.min(run.end));
    let journey = match ready <= deadline {
        true if start == message.destination => Some(EarliestJourney { arrival: ready, hops: 0, via: first }),
        true if network.room_at(start) < piece.size => {
            tally.count(EventKind::Refused, start, ONLY);
            return Ok(Fate::Dropped);
        }
        true => search.earliest(&piece, start, ready..=deadline, window)?,
        false => None,
    };
    let Some(EarliestJourney { arrival, hops, via }) = journey else {
        tally.set_at_site(ONLY, true);
        if message.expires > run.end {
            return Ok(Fate::Underway);
        }
        tally.count(EventKind::Removed(Removal::Expired), start, ONLY);
        return Ok(Fate::Expired);
    };
    tally.now = arrival;
    (0..hops).for_each(|hop| tally.count_transfer(ONLY, message.size, hop + 1 < hops));
    tally.delivered(Way { from: start, to: via, radio: None }, ONLY, message, hops);
    Ok(Fate::Underway)
}
