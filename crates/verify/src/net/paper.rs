//! The three nets: Figures 3 to 5, with the rules of equations 10 and 14 to 19.

use super::Effect::{Add, MakeRoom, Remove};
use super::Place::{AckL, Buff, CInfo, Cd, ConN, Ict, MsgL, Pml, RInfo, RecL};
use super::Side::{Own, Peer};
use super::Test::{Alive, CdHigher, Fits, ForPeer, IctHigher, Listed};
use super::Transition::{CCd, CF, CIct, CSD, Ready, Rel};
use super::{Arc, Clause, Effect, Flow, Net, Part, Place, Test, Transition};

/// A1 to A18 as the equations use them. A19 is ours: a delivery also joins the PML.
const ARCS: [(Place, Transition, Flow); 19] = [
    (CInfo, Ready, Flow::Out),
    (CInfo, CF, Flow::In),
    (CInfo, CSD, Flow::In),
    (ConN, CF, Flow::In),
    (ConN, CSD, Flow::In),
    (Buff, CSD, Flow::Both),
    (RecL, CSD, Flow::Both),
    (AckL, CSD, Flow::Both),
    (MsgL, CSD, Flow::Both),
    (Buff, Rel, Flow::Both),
    (MsgL, Rel, Flow::Both),
    (RInfo, Rel, Flow::Both),
    (RInfo, CSD, Flow::Out),
    (Cd, CCd, Flow::Both),
    (RInfo, CCd, Flow::Both),
    (RInfo, CIct, Flow::Both),
    (Ict, CIct, Flow::Both),
    (Pml, Rel, Flow::Both),
    (Pml, CSD, Flow::Out),
];

/// A clause about a message that its node holds and that is within its lifetime.
fn clause(part: Part, verb: &'static str, when: &[(Test, bool)], then: &[Effect]) -> Clause {
    Clause { part, verb, when: [&[(Listed(Own, MsgL), true), (Alive, true)], when].concat(), then: then.to_vec() }
}

/// A case of `Rel`, with what equations 17 to 19 share.
fn relay(verb: &'static str, when: &[(Test, bool)], then: &[Effect]) -> Clause {
    let when = [&[(ForPeer, false), (Listed(Peer, MsgL), false), (Fits, true)], when].concat();
    clause(Part::Relay, verb, &when, &[&[MakeRoom, Add(Peer, MsgL)], then].concat())
}

impl Net {
    /// The schemes that have a net.
    pub const SCHEMES: [&str; 3] = ["far", "hsm", "ubs"];

    /// The net of one of the paper's schemes.
    pub fn of(scheme: &str) -> Option<Self> {
        Some(match scheme.to_ascii_lowercase().as_str() {
            "far" => Self::new("far", &[], 18, vec![relay("copies", &[(CdHigher, true)], &[])]),
            "hsm" => {
                let copy = relay("copies", &[(CdHigher, true), (IctHigher, false)], &[]);
                let hand_over = relay("hands over", &[(CdHigher, true), (IctHigher, true)], &[Remove(Own, MsgL)]);
                Self::new("hsm", &[Ict], 17, vec![copy, hand_over])
            }
            "ubs" => {
                let copy = relay("copies", &[(Listed(Peer, Pml), false)], &[Add(Own, Pml)]);
                Self { sorts: true, ..Self::new("ubs", &[Ict, Pml], 19, vec![copy]) }
            }
            _ => return None,
        })
    }

    fn new(scheme: &'static str, more_places: &[Place], equation: u8, relays: Vec<Clause>) -> Self {
        let places = [&[CInfo, ConN, Buff, RecL, AckL, MsgL, RInfo, Cd], more_places].concat();
        let mut transitions = vec![
            (Ready, None),
            (CF, Some(10)),
            (CSD, Some(14)),
            (CCd, Some(15)),
            (CIct, Some(16)),
            (Rel, Some(equation)),
        ];
        transitions.retain(|(transition, _)| *transition != CIct || places.contains(&Ict));
        let arcs = (1..).zip(ARCS).map(|(label, (place, transition, flow))| Arc { label, place, transition, flow });
        let arcs =
            arcs.filter(|arc| places.contains(&arc.place) && transitions.iter().any(|(t, _)| *t == arc.transition));
        let mut delivery = vec![Add(Peer, RecL), Add(Own, AckL), Remove(Own, MsgL)];
        delivery.extend(places.contains(&Pml).then_some(Add(Own, Pml)));
        let mut clauses = vec![
            clause(Part::Purge, "purges", &[(Listed(Peer, RecL), true)], &[Remove(Own, MsgL)]),
            clause(Part::Purge, "purges", &[(Listed(Peer, AckL), true)], &[Remove(Own, MsgL)]),
            clause(Part::Deliver, "delivers", &[(ForPeer, true)], &delivery),
        ];
        clauses.extend(relays);
        Self { scheme, arcs: arcs.collect(), places, transitions, clauses, sorts: false }
    }
}
