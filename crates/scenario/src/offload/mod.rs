//! What a planner asks of a run: how much of each site's data is offloaded, and where it comes in.
//!
//! A [`Deployment`] is made once for a world. Each run hands its messages to a [`Ledger`], which gives the
//! [`Offloading`].

mod figures;

pub use figures::{AccessPointLoad, Figures, Offloading, SiteFigures, Whereabouts};
use muletrain_core::{LinkChange, NodeId, Span, Time};
use muletrain_sim::{Fate, MessageReport, Network, Role};

use self::figures::Sums;
use crate::World;
use crate::settings::{self, Settings};

/// A stop within this many metres is worth naming to say where something is.
const NEARBY: f64 = 1000.0;

/// The sites and the access points of a scenario, and how often each is visited.
#[derive(Clone, Debug)]
pub struct Deployment {
    /// Each with its figures still empty.
    sites: Vec<SiteFigures>,
    access_points: Vec<AccessPointLoad>,
    /// For each node, its position among the sites or among the access points.
    site_of: Vec<Option<usize>>,
    access_point_of: Vec<Option<usize>>,
    end: Time,
}

impl Deployment {
    /// `None` unless there are both access points and sites: nodes with an uplink, or fixed ones with traffic of
    /// their own. It goes through the links once, up to `end`.
    pub fn of(world: &World, settings: &Settings, network: &Network, end: Time) -> Option<Self> {
        let roles = world.roles(settings);
        let group = |node: NodeId| world.group_of[node.index()].map(|group| &settings.groups[group]);
        let is_access_point = |node: NodeId| matches!(network.nodes[node.index()].role, Role::AccessPoint { .. });
        let is_mobile = |node: NodeId| roles[node.index()] == settings::Role::Mobile;
        // Where a site's data is picked up.
        let station = |node: NodeId| match network.nodes[node.index()].role {
            Role::Site { base, .. } => Some(base),
            _ => group(node).filter(|group| group.traffic.is_some() && !is_mobile(node)).map(|_| node),
        };
        let nodes = || world.nodes.iter().map(|(node, _)| node);
        if !nodes().any(is_access_point) || nodes().all(|node| station(node).is_none()) {
            return None;
        }

        let mut visits = vec![0; world.nodes.len()];
        let mut is_connected: Vec<bool> = nodes().map(is_access_point).collect();
        let links = world.links.stream().take_while(|link| link.time <= end);
        for link in links.filter(|link| link.change != LinkChange::Down) {
            for (node, peer) in [(link.a, link.b), (link.b, link.a)] {
                visits[node.index()] += u64::from(is_mobile(peer));
                is_connected[node.index()] |= is_mobile(peer) || is_access_point(peer);
            }
        }

        let (mut sites, mut access_points) = (Vec::new(), Vec::new());
        let (mut site_of, mut access_point_of) = (vec![None; world.nodes.len()], vec![None; world.nodes.len()]);
        for (node, name) in world.nodes.iter() {
            let invented = group(node).and_then(|group| group.place.as_ref()).is_some_and(|place| place.rule.is_some());
            let place = || whereabouts(world, node, name, invented);
            if let Some(station) = station(node) {
                site_of[node.index()] = Some(sites.len());
                let (reached, visits) = (is_connected[station.index()], visits[station.index()]);
                sites.push(SiteFigures { place: place(), reached, visits, figures: Figures::default() });
            } else if is_access_point(node) {
                access_point_of[node.index()] = Some(access_points.len());
                access_points.push(AccessPointLoad::idle(place(), visits[node.index()]));
            }
        }
        Some(Self { sites, access_points, site_of, access_point_of, end })
    }

    /// An empty ledger for one run.
    pub fn ledger(&self) -> Ledger<'_> {
        let (sites, hours) =
            (vec![Sums::default(); self.sites.len()], vec![Default::default(); self.access_points.len()]);
        Ledger { deployment: self, sites, hours }
    }
}

fn whereabouts(world: &World, node: NodeId, name: &str, invented: bool) -> Whereabouts {
    let mut place =
        Whereabouts { name: name.to_owned(), invented, lat: None, lon: None, stop: None, stop_distance_m: None };
    let Some((scene, point)) = world.scene.as_ref().and_then(|scene| Some((scene, scene.place(node)?))) else {
        return place;
    };
    let on_earth = scene.map.projection.map(|projection| projection.unproject(point));
    let rounded = |degrees: f64| (degrees * 1e6).round() / 1e6;
    (place.lat, place.lon) = on_earth.map(|at| (rounded(at.lat), rounded(at.lon))).unzip();
    let stops: Vec<(f64, &str)> = match &scene.transit {
        Some(transit) => {
            let stops = transit.fleet.stops().iter().zip(&transit.timetable.stops);
            stops.map(|(at, stop)| (at.distance(point), stop.name.as_str())).collect()
        }
        None => scene.map.stops.iter().map(|stop| (stop.point.distance(point), stop.name.as_str())).collect(),
    };
    let nearby = stops.into_iter().filter(|(metres, name)| *metres <= NEARBY && !name.is_empty());
    let nearest = nearby.min_by(|x, y| x.0.total_cmp(&y.0));
    (place.stop_distance_m, place.stop) = nearest.map(|(metres, name)| (metres.round(), name.to_owned())).unzip();
    place
}

/// Adds up the stories of one run's messages.
#[derive(Clone, Debug)]
pub struct Ledger<'d> {
    deployment: &'d Deployment,
    sites: Vec<Sums>,
    /// For each access point, the bytes that it took in, by the hour of the run's clock.
    hours: Vec<rustc_hash::FxHashMap<i64, u64>>,
}

impl Ledger<'_> {
    /// Takes a message's story, if it counts and comes from a site.
    pub fn record(&mut self, report: &MessageReport) {
        let Some(site) = self.deployment.site_of[report.message.source.index()].filter(|_| report.counted) else {
            return;
        };
        self.sites[site].add(report, self.deployment.end);
        if let Fate::Delivered(delivery) = report.fate
            && let Some(access_point) = self.deployment.access_point_of[delivery.via.index()]
        {
            let bytes = self.hours[access_point].entry(delivery.time.0.div_euclid(Span::HOUR.0)).or_default();
            *bytes = bytes.saturating_add(report.message.size.0);
        }
    }

    /// The results.
    pub fn finish(self) -> Offloading {
        let total = self.sites.iter().fold(Sums::default(), Sums::plus).figures();
        let sites = self.deployment.sites.iter().zip(self.sites);
        let sites: Vec<_> = sites.map(|(site, sums)| SiteFigures { figures: sums.figures(), ..site.clone() }).collect();
        let load = |(access_point, hours): (&AccessPointLoad, rustc_hash::FxHashMap<i64, u64>)| {
            let bytes = hours.values().copied().fold(0, u64::saturating_add);
            AccessPointLoad {
                bytes,
                share: figures::share(bytes, total.bytes_offloaded),
                busiest_hour_bytes: hours.into_values().max().unwrap_or(0),
                ..access_point.clone()
            }
        };
        Offloading {
            unreached_sites: sites.iter().filter(|site| !site.reached).map(|site| site.place.name.clone()).collect(),
            access_points: self.deployment.access_points.iter().zip(self.hours).map(load).collect(),
            sites,
            total,
        }
    }
}
