//! BUBBLE Rap in its distributed form (Hui, Crowcroft and Yoneki, 2008).
//!
//! A message climbs to ever more popular nodes until it meets one whose community has the destination. It then stays
//! in that community, and climbs by popularity within it.

mod centrality;
mod community;

use std::sync::Arc;

use centrality::{Acquaintance, Windows};
use community::{Circle, Detection};

use crate::collections::NodeMap;
use crate::scheme::prelude::*;
use crate::scheme::{Parameters, SettingError};

pub(super) fn info() -> SchemeInfo {
    let about = "copies to more popular peers, first among all nodes and then in the destination's community";
    SchemeInfo::new("bubble-rap", about, Acks::None, BubbleRap::read)
}

#[derive(Clone, Copy, Debug)]
struct BubbleRap {
    familiar_after: Span,
    detection: Detection,
    windows: Windows,
    refresh: Span,
}

impl BubbleRap {
    fn read(parameters: &mut Parameters) -> Result<Self, SettingError> {
        let about = "the time in contact, all told, beyond which a peer is familiar and in the community";
        let familiar_after = parameters.span("familiar_after", about, Span::SECOND * 700)?;
        let about = "how others join the community";
        let by_clique = parameters.choice("community", about, true, &[("k-clique", true), ("simple", false)])?;
        let k = parameters.number("k", "k-clique: a peer joins if k − 1 of its familiars are in", 5, 1..=1_000_000)?;
        let about = "simple, λ: a peer joins if more than this share of its familiars are in";
        let admit = parameters.number("admit", about, 0.6, 0.0..=1.0)?;
        let about = "simple, γ: its community joins too if the two have more than this share in common";
        let merge = parameters.number("merge", about, 0.6, 0.0..=1.0)?;
        let about = "the window in which the nodes that are met are counted, for popularity";
        let length = parameters.span("centrality_window", about, Span::HOUR * 6)?;
        let about = "over how many windows that is averaged: 1 is the paper's S-window, more its C-window";
        let count = parameters.number("centrality_windows", about, 5, 1..=10_000)?;
        let about = "for how long a node keeps its popularity before counting again";
        let refresh = parameters.span("centrality_refresh", about, Span::MINUTE * 10)?;
        let detection = if by_clique { Detection::KClique { k } } else { Detection::Simple { admit, merge } };
        Ok(Self { familiar_after, detection, windows: Windows { length, count }, refresh })
    }
}

/// What a node tells its peers.
#[derive(Clone, Debug)]
struct Standing {
    circle: Arc<Circle>,
    /// Its popularity among all nodes.
    global: f64,
    /// Its popularity in its community.
    local: f64,
}

impl Standing {
    fn from_rows(rows: &[Vec<Cell>]) -> Outcome<Self> {
        let first = rows.first().map_or(&[][..], Vec::as_slice);
        let [Cell::Number(global @ 0.0..), Cell::Number(local @ 0.0..)] = *first else {
            return Err(Table::misshapen(first));
        };
        Ok(Self { circle: Circle::from_rows(&rows[1..])?.into(), global, local })
    }
}

/// The two popularities, then the circle.
impl Summary for Standing {
    fn export(&self) -> Outcome<Table> {
        let popularities = vec![Cell::Number(self.global), Cell::Number(self.local)];
        Ok(Table([popularities].into_iter().chain(self.circle.rows()).collect()))
    }

    fn import(&self, table: &Table) -> Outcome<Self> {
        Self::from_rows(&table.0)
    }
}

#[derive(Clone, Debug)]
struct SocialLife {
    constants: BubbleRap,
    standing: Standing,
    next_count: Time,
    acquaintances: NodeMap<Acquaintance>,
}

impl Knowledge for SocialLife {
    type Summary = Standing;

    fn summary(&self) -> &Standing {
        &self.standing
    }

    fn on_contact_start(&mut self, _: NodeId, now: Time) -> Outcome<Revised> {
        if now < self.next_count {
            return Ok(Revised::Nothing);
        }
        self.next_count = now + self.constants.refresh;
        let (windows, mut global, mut local) = (self.constants.windows, 0, 0);
        for (node, acquaintance) in self.acquaintances.iter_mut() {
            let met = u64::from(acquaintance.windows_met(now, windows));
            global += met;
            local += if self.standing.circle.has(node) { met } else { 0 };
        }
        [self.standing.global, self.standing.local] = [global, local].map(|met| met as f64 / windows.count as f64);
        Ok(Revised::Everything)
    }

    fn learns_from_peers(&self) -> bool {
        true
    }

    /// Under k-clique detection a node takes from a peer only what that knows of its own members.
    fn is_echo_harmless(&self) -> bool {
        matches!(self.constants.detection, Detection::KClique { .. })
    }

    fn on_summary(&mut self, peer: NodeId, theirs: &Standing, _: Time) -> Outcome<Revised> {
        let circle = &mut self.standing.circle;
        let was_member = circle.has(peer);
        circle.meet(peer, &theirs.circle, self.constants.detection);
        Ok(if circle.has(peer) == was_member { Revised::Nothing } else { Revised::Everything })
    }

    fn on_contact_end(&mut self, contact: &PastContact, _: &Buffer) -> Outcome<Revised> {
        let acquaintance =
            self.acquaintances.get_or_insert_with(contact.peer, || Acquaintance::new(Span::ZERO, Vec::new()));
        acquaintance.record(contact.start, contact.end, self.constants.windows);
        if acquaintance.together <= self.constants.familiar_after || self.standing.circle.is_familiar(contact.peer) {
            return Ok(Revised::Nothing);
        }
        Arc::make_mut(&mut self.standing.circle).befriend(contact.peer);
        Ok(Revised::Destination(contact.peer))
    }

    /// A row for each acquaintance, the time of the next count, then the summary.
    fn save(&self) -> Outcome<Table> {
        let acquaintances = self.acquaintances.iter().map(|(node, Acquaintance { together, ends, .. })| {
            let head = [Cell::Node(node), Cell::Number(together.0 as f64)];
            head.into_iter().chain(ends.iter().copied().map(Cell::Time)).collect()
        });
        Ok(Table(acquaintances.chain([vec![Cell::Time(self.next_count)]]).chain(self.standing.export()?.0).collect()))
    }

    fn restore(&mut self, table: &Table) -> Outcome<()> {
        for (position, row) in table.0.iter().enumerate() {
            match row[..] {
                [Cell::Node(node), Cell::Number(together @ 0.0..1e17), ref ends @ ..] => {
                    let time = |cell: &Cell| if let Cell::Time(time) = cell { Some(*time) } else { None };
                    let ends = ends.iter().map(time).collect::<Option<_>>().ok_or_else(|| Table::misshapen(row))?;
                    let together = Span(together as i64);
                    self.acquaintances.get_or_insert_with(node, || Acquaintance::new(together, ends));
                }
                [Cell::Time(next_count)] => {
                    (self.next_count, self.standing) = (next_count, Standing::from_rows(&table.0[position + 1..])?);
                    return Ok(());
                }
                _ => return Err(Table::misshapen(row)),
            }
        }
        Err(Table::misshapen(&[]))
    }
}

/// What passing a copy to the peer would do for it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    NoGain,
    Climbs,
    EntersCommunity,
}

impl Verdict for Step {
    const ALL: &'static [Self] = &[Self::NoGain, Self::Climbs, Self::EntersCommunity];
}

impl Estimator for BubbleRap {
    type Knowledge = SocialLife;
    type Verdict = Step;
    type Rank = Arrival;

    fn knowledge(&self, node: NodeId, now: Time) -> SocialLife {
        let standing = Standing { circle: Circle::of(node).into(), global: 0.0, local: 0.0 };
        SocialLife { constants: *self, standing, next_count: now, acquaintances: NodeMap::default() }
    }

    fn scope(&self) -> Scope {
        Scope::Destination
    }

    fn judge(&self, meeting: &Encounter<SocialLife>) -> impl FnMut(&StoredCopy) -> Outcome<(Step, Arrival)> {
        let own = &meeting.own.knowledge.standing;
        let peer = meeting.summary.unwrap_or(own);
        |copy| {
            let step = match (own.circle.has(copy.destination), peer.circle.has(copy.destination)) {
                (false, true) => Step::EntersCommunity,
                (false, false) if peer.global > own.global => Step::Climbs,
                (true, true) if peer.local > own.local => Step::Climbs,
                _ => Step::NoGain,
            };
            Ok((step, Arrival))
        }
    }
}

impl Rule for BubbleRap {
    fn act(&self, step: Step, _: Tag, _: Listed) -> Action {
        match step {
            Step::NoGain => Action::Skip,
            Step::Climbs => Action::COPY,
            Step::EntersCommunity => Action::HAND_OVER,
        }
    }
}
