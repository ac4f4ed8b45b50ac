//! Where the nodes of a fixed group stand.

use muletrain_core::{random, suggest};
use muletrain_formats::{Result, counted, grouped, quoted};
use muletrain_mobility::models::Fixed;
use muletrain_mobility::placement::far_apart;
use muletrain_mobility::{Modes, Point};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{Crew, Stage};
use crate::settings::{Group, Mode, Position};

/// A rule that may place nodes anywhere chooses among this many random points, or among more if there are more nodes.
const CANDIDATES: usize = 10_000;
/// The most nodes that are placed far apart, which takes a pass over the candidates for each.
const FAR_APART_LIMIT: usize = 10_000;

/// Where a group's nodes stand: by one of `at`, `rule` and `near`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Place {
    /// A position for each.
    pub at: Option<Vec<Position>>,
    /// A rule that places `count` of them.
    pub rule: Option<Rule>,
    /// Another group: a node stands at the spot nearest to each of its nodes, as base stations do for their sites.
    pub near: Option<String>,
    /// The spots that `rule` and `near` choose among.
    pub on: Option<Spots>,
}

/// How places are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// At random.
    Random,
    /// At random, but far from each other and from the placed nodes of earlier groups.
    FarApart,
}

/// The spots where a node may be put.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spots {
    /// The stops at which the scenario's vehicles call, or with no such vehicles the corners of roads.
    Stops,
    /// The corners of roads.
    Roads,
    /// The corners of any street or path. The default on a map.
    Streets,
    /// Any point in the box around the map. The default on open ground.
    Anywhere,
}

impl Place {
    pub(super) fn crew(&self, group: &Group, stage: &mut Stage) -> Result<Crew> {
        let key = format!("group.{}.place", group.name);
        let places = match (&self.at, self.rule, &self.near) {
            (Some(positions), None, None) if self.on.is_none() => stage.locate(&format!("{key}.at"), positions)?,
            (None, Some(rule), None) => self.by_rule(rule, &key, group, stage)?,
            (None, None, Some(other)) => self.near(other, &key, stage)?,
            _ => {
                let remedy = "give `at` alone, or one of `rule` and `near` with an optional `on`";
                return Err(stage.scenario.error(&key, "it does not say one way to place the nodes", remedy));
            }
        };
        if group.count.is_some_and(|count| count != places.len()) {
            return Err(stage.error(
                group,
                "count",
                format!("`place` gives {}", counted(places.len(), "node")),
                "remove it",
            ));
        }
        let mut names = group.numbered_names(places.len());
        for (name, position) in names.iter_mut().zip(self.at.iter().flatten()) {
            position.name.iter().for_each(|own| name.clone_from(own));
        }
        Ok(Crew { names, movement: Box::new(Fixed { places: places.clone() }), places })
    }

    /// The different spots to choose among: at least `count` of them if the choice is free.
    fn spots(&self, key: &str, count: usize, stage: &mut Stage) -> Result<Vec<Point>> {
        let usual = if stage.map.streets.segments().is_empty() { Spots::Anywhere } else { Spots::Streets };
        let mut spots = match self.on.unwrap_or(usual) {
            Spots::Stops if !stage.stops.is_empty() => stage.stops.clone(),
            on @ (Spots::Stops | Spots::Roads) => {
                let roads = stage.network(key, Mode(Modes::CAR))?;
                if on == Spots::Stops {
                    stage
                        .notes
                        .say("no vehicle calls at any stop, so what was to stand at stops stands at corners of roads");
                }
                roads.points().to_vec()
            }
            Spots::Streets => stage.map.streets.points().to_vec(),
            Spots::Anywhere => {
                let (area, random) = (stage.area(key)?, &mut random::stream(stage.scenario.settings.seed, key, 1));
                (0..count.max(CANDIDATES)).map(|_| area.random_point(random)).collect()
            }
        };
        let mut seen = rustc_hash::FxHashSet::default();
        spots.retain(|spot| seen.insert([spot.x, spot.y].map(f64::to_bits)));
        if spots.is_empty() {
            return Err(stage.scenario.error(
                &format!("{key}.on"),
                "the scenario has none of these",
                "choose other spots",
            ));
        }
        Ok(spots)
    }

    fn by_rule(&self, rule: Rule, key: &str, group: &Group, stage: &mut Stage) -> Result<Vec<Point>> {
        let count = stage.count(group, None)?;
        let mut spots = self.spots(key, count, stage)?;
        let random = &mut random::stream(stage.scenario.settings.seed, key, 0);
        let places = match rule {
            Rule::Random => {
                spots.shuffle(random);
                spots.into_iter().take(count).collect()
            }
            Rule::FarApart if count > FAR_APART_LIMIT => {
                let problem = format!("it is above the limit of {} for this rule", grouped(FAR_APART_LIMIT as u64));
                return Err(stage.error(group, "count", problem, "use the rule `random`"));
            }
            Rule::FarApart => {
                let earlier: Vec<Point> =
                    stage.crews.iter().flatten().flat_map(|crew| crew.places.iter().copied()).collect();
                far_apart(&spots, count, &earlier, random)
            }
        };
        if places.len() < count {
            let problem = format!("there is room for only {}", counted(places.len(), "node"));
            return Err(stage.error(group, "count", problem, "give fewer, or choose other spots with `place.on`"));
        }
        Ok(places)
    }

    fn near(&self, other: &str, key: &str, stage: &mut Stage) -> Result<Vec<Point>> {
        let (scenario, spots) = (stage.scenario, self.spots(key, 0, stage)?);
        let groups = scenario.settings.groups.iter().zip(&stage.crews).filter(|(group, _)| group.place.is_some());
        let placed = groups.filter_map(|(group, crew)| Some((group.name.as_str(), crew.as_ref()?)));
        let Some((_, crew)) = placed.clone().find(|(name, _)| *name == other) else {
            let remedy = suggest::remedy(other, placed.map(|(name, _)| name));
            return Err(scenario.error(
                &format!("{key}.near"),
                format!("no placed group is named {}", quoted(other)),
                remedy,
            ));
        };
        let mut places = Vec::new();
        for served in &crew.places {
            let nearest = spots.iter().map(|spot| (spot.distance(*served), *spot)).min_by(|x, y| x.0.total_cmp(&y.0));
            // Nodes whose nearest spot is the same share what stands there.
            places.extend(nearest.map(|(_, spot)| spot).filter(|spot| !places.contains(spot)));
        }
        Ok(places)
    }
}
