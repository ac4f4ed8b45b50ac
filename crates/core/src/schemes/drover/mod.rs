//! Drover, Muletrain's own scheme. docs/drover.md says what each part contributes.
//!
//! A message's primary copy climbs towards nodes that expect to [wait](waits) less for its destination, and leaves a
//! spare behind at each step. A copy's tag is its generation: 0 for the primary, and one more for each time that it
//! was left behind. One number, its worth, decides both what is sent and what is dropped. A peer takes a copy only if
//! that is worth much more than [what would have to go](load), and never gives up a primary for it. Spares get only the
//! air that no primary wants. Sources take turns, and of a source's like copies the most urgent that can still arrive
//! goes first.

mod knowledge;
mod load;
mod meetings;
mod waits;

use self::knowledge::DroverKnowledge;
use self::waits::seconds;
use crate::scheme::prelude::*;

const PRIMARY: Tag = Tag(0);
/// Spares of this generation stay in it.
const LAST: Tag = Tag(3);
/// The note on a message that its source has taken up long after it was made, as it does when it has heard nothing of
/// its first try. Most first tries are only slow, so the second goes after other messages' first.
const SECOND_TRY: Note = Note(1);

pub(super) fn info() -> SchemeInfo {
    let about = "recommended: hands a primary copy towards the destination, and spends spare room on spares";
    SchemeInfo::new("drover", about, Acks::Gossip, |set| {
        Ok(Drover {
            recency: seconds(set.span("recency", "how soon news of a destination goes stale", Span::MINUTE * 2)?),
            hop: seconds(set.span(
                "hop",
                "how much older news counts for each node that passes it on",
                Span::MINUTE * 4,
            )?),
            glimpse: seconds(set.span("glimpse", "how old a contact counts until it has lasted", Span::MINUTE)?),
            far: seconds(set.span(
                "far",
                "the same for a node that has long met no destination itself",
                Span::HOUR * 6,
            )?),
            patience: set.number(
                "patience",
                "what a wait of hours is worth, where none is worth 1",
                0.01,
                0.0..=1.0,
            )?,
            queue: set.number(
                "queue",
                "the time that a primary needs on top, for each second that its node has been behind",
                1.0,
                0.0..=1e6,
            )?,
            climb: set.number("climb", "how much better a peer must be for a copy to climb", 1.2, 1.0..=1e3)?,
            crowding: set.number("crowding", "how much primaries in a buffer put others off", 1.7, 0.0..=20.0)?,
            spare: set.number("spare", "what is left of a copy's worth when it is left behind", 0.35, 0.001..=1.0)?,
            outbid: set.number("outbid", "how many times a copy must be worth what it displaces", 2.5, 0.0..=1e6)?,
            headroom: set.number("headroom", "the share of a buffer at which room is priced", 0.08, 0.001..=1.0)?,
            spread: set.number(
                "spread",
                "a peer that is less full than this gets a spare of everything; primaries count four times",
                0.9,
                0.0..=1.0,
            )?,
        })
    })
}

#[derive(Clone, Copy, Debug)]
struct Drover {
    /// In seconds, as are the next three.
    recency: f32,
    hop: f32,
    glimpse: f32,
    far: f32,
    patience: f32,
    queue: f32,
    climb: f32,
    crowding: f32,
    spare: f32,
    outbid: f32,
    headroom: f32,
    spread: f32,
}

impl Drover {
    /// What a copy is worth at a node with this prospect for its destination.
    #[inline]
    fn worth(&self, generation: Tag, prospect: f32) -> f32 {
        /// Even a node with no prospect may yet meet one that has.
        const HOPE: f32 = 0.025;
        let share = [1.0, self.spare, self.spare * self.spare, self.spare * self.spare * self.spare];
        share[generation.min(LAST).0 as usize] * (prospect + HOPE).sqrt()
    }

    /// A copy's chance to be in time at a node with this wait, and its place among its source's like copies, from 0 to 1.
    /// Those that have the time for the wait and so many seconds more go by their deadlines. The rest follow, freshest first.
    #[inline]
    fn timing(&self, own: &Holder<DroverKnowledge>, copy: &StoredCopy, wait: f32, more: f32) -> (f64, f64) {
        let message = &own.at.catalog[copy.message];
        let left = (message.expires - own.knowledge.load.now).as_secs_f64().max(1e-6);
        // The transfer takes a moment too.
        let journey = f64::from(wait.min(self.far)) + (message.expires - message.created).as_secs_f64() / 100.0;
        let need = journey + f64::from(more);
        ((left / journey).min(1.0), if left >= need { 0.5 * left / (left + need) } else { 1.0 - 0.5 * left / need })
    }
}

/// What a peer is good for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum PeerUse {
    /// Nothing.
    Pass,
    /// It is better placed, and the copy is worth its room.
    Climb,
    /// It is no better placed, but has room to spare.
    Spread,
}

impl Verdict for PeerUse {
    const ALL: &'static [Self] = &[Self::Pass, Self::Climb, Self::Spread];
}

impl Estimator for Drover {
    type Knowledge = DroverKnowledge;
    type Verdict = PeerUse;
    type Rank = f64;

    fn knowledge(&self, _: NodeId, now: Time) -> DroverKnowledge {
        DroverKnowledge::new(*self, now)
    }

    fn scope(&self) -> Scope {
        Scope::Copy
    }

    /// Climbs go first, by the worth that they gain in time, shared among the times that the copy has been sent on.
    /// Spreads follow, those with the fewest siblings first.
    fn judge(&self, meeting: &Encounter<DroverKnowledge>) -> impl FnMut(&StoredCopy) -> Outcome<(PeerUse, f64)> {
        let (knowledge, own) = (meeting.own.knowledge, &meeting.own.knowledge.summary);
        move |copy| {
            let own_wait = own.waits.of(copy.destination);
            // Any relay would take air from the deliveries.
            if own_wait <= self.glimpse && knowledge.is_calling_at(copy.destination) {
                return Ok((PeerUse::Pass, 0.0));
            }
            let wait = meeting.summary.map_or(self.far, |peer| peer.waits.of(copy.destination));
            // A node that stays behind will lose primaries in any case, and had best lose those that have least time.
            // An old spare is the likeliest to be needed, as word of its primary should have come.
            let more = if copy.tag == PRIMARY { self.queue * knowledge.load.behind_for } else { 0.0 };
            let is_second_try = copy.note == SECOND_TRY;
            let timing = || self.timing(&meeting.own, copy, wait, more);
            let spread = || {
                let generation = copy.tag.min(LAST).0 + if is_second_try { LAST.0 + 1 } else { 0 };
                let siblings = f64::from(generation) + f64::from(copy.forwards) / 10.0;
                Ok((PeerUse::Spread, siblings + timing().1 / 10.0))
            };
            // A peer with another scheme may lose what it gets, so it gets only spares.
            let Some(peer) = meeting.summary else { return spread() };
            let [here, there] = [own_wait, wait].map(|wait| self.prospect(wait));
            if there * peer.terms.ease <= here * own.terms.ease * self.climb {
                // A peer that is worse placed wants the air for its own primaries.
                let is_air_wanted = peer.terms.has_primaries && here > there * self.climb;
                return if peer.terms.is_roomy && !is_air_wanted { spread() } else { Ok((PeerUse::Pass, 0.0)) };
            }
            let worth = self.worth(copy.tag, there);
            if worth <= peer.terms.price_for(copy.priority) * self.outbid {
                return Ok((PeerUse::Pass, 0.0));
            }
            let gain = (worth - self.worth(copy.tag, here)).max(worth / 1e4) / (1.0 + copy.forwards as f32);
            let gain = if is_second_try { gain * 0.1 } else { gain };
            let (chance, place) = timing();
            Ok((PeerUse::Climb, -f64::from(gain) * chance * (1.0 - place / 1000.0)))
        }
    }

    /// The most urgent first: what the peer takes has arrived, however late in its life.
    fn delivery_order(&self, meeting: &Encounter<DroverKnowledge>) -> Option<impl FnMut(&StoredCopy) -> Outcome<f64>> {
        Some(|copy: &StoredCopy| Ok(self.timing(&meeting.own, copy, 0.0, 0.0).1))
    }

    fn first_note(&self, own: &Holder<DroverKnowledge>, copy: &StoredCopy) -> Outcome<Note> {
        let is_late = copy.arrived - own.at.catalog[copy.message].created > Span::HOUR;
        Ok(if is_late { SECOND_TRY } else { Note::default() })
    }

    fn shield(&self, need: Need, _: Time) -> Option<impl Fn(&StoredCopy) -> bool> {
        Some(move |copy: &StoredCopy| need != Need::Creation && self.shielded_until(copy).is_some())
    }

    fn shielded_until(&self, copy: &StoredCopy) -> Option<Time> {
        (copy.tag == PRIMARY).then_some(Time::NEVER)
    }

    /// Spares go before any primary.
    fn drop_order(&self, own: &Holder<DroverKnowledge>) -> Option<impl FnMut(&StoredCopy) -> Outcome<f64>> {
        Some(|copy: &StoredCopy| {
            let worth = self.worth(copy.tag, self.prospect(own.knowledge.summary.waits.of(copy.destination)));
            Ok(f64::from(worth) + if copy.tag == PRIMARY { 2.0 } else { 0.0 })
        })
    }

    fn keeps_drop_order(&self) -> bool {
        true
    }
}

impl Rule for Drover {
    fn act(&self, verdict: PeerUse, generation: Tag, _: Listed) -> Action {
        match verdict {
            PeerUse::Pass => Action::Skip,
            PeerUse::Climb => Action::Copy { kept: Tag(generation.0.saturating_add(1)).min(LAST), given: generation },
            PeerUse::Spread => Action::Copy { kept: generation, given: LAST },
        }
    }

    fn shares_fairly(&self) -> bool {
        true
    }

    fn refuses_delivered(&self) -> bool {
        true
    }

    fn last_tag(&self) -> Tag {
        LAST
    }
}
