use std::collections::BTreeMap;

use muletrain_core::random::{Stream, stream};
use muletrain_core::units::{Between, Distance};
use muletrain_core::{LinkChange, RadioId, Rate, Span, Time};
use muletrain_mobility::{ContactFinder, Leg, Mover, Point, Reach};
use rand::Rng;

const MILLISECOND: Span = Span(1000);

/// The first and last instants of each contact, by pair and radio.
type Contacts = BTreeMap<(usize, usize, u8), Vec<(Time, Time)>>;

struct Node {
    legs: Vec<Leg>,
    radios: Vec<Reach>,
}

fn reach(radio: u8, metres: f64, setup: f64) -> Reach {
    let setup = Span::from_secs_f64(setup);
    Reach::flat(RadioId(radio), Distance::from_metres(metres), Between { low: setup, high: setup })
}

fn at(seconds: f64) -> Time {
    Time::from_secs_f64(seconds)
}

/// A node with one radio of 10 m, through `(seconds, x, y)`.
fn through(fixes: &[(f64, f64, f64)]) -> Node {
    let leg = |ends: &[(f64, f64, f64)]| {
        let [(start, from), (end, to)] = [ends[0], ends[1]].map(|(seconds, x, y)| (at(seconds), Point::new(x, y)));
        Leg { start, end, from, to }
    };
    Node { legs: fixes.windows(2).map(leg).collect(), radios: vec![reach(0, 10.0, 0.0)] }
}

/// Runs the finder, and holds its stream to the contract.
fn find(nodes: &[Node], start: Time, end: Time) -> Contacts {
    let movers = nodes.iter().map(|node| Mover { legs: Box::new(node.legs.iter().copied()), radios: &node.radios });
    let (mut contacts, mut now) = (Contacts::new(), start);
    for event in ContactFinder::new(movers, start..end, 1) {
        assert!(event.a < event.b && now <= event.time && event.time <= end, "{event:?}");
        now = event.time;
        let list = contacts.entry((event.a.index(), event.b.index(), event.radio.0)).or_default();
        match (event.change, list.last_mut()) {
            (LinkChange::Down, Some((up, down @ Time::NEVER))) if *up < now => *down = now,
            (LinkChange::Down, _) => panic!("{event:?} ends nothing"),
            (change, last) => {
                assert!(last.is_none_or(|(_, down)| *down < now), "{event:?} is not merged");
                list.push((now, if change == LinkChange::Up { Time::NEVER } else { now }));
            }
        }
    }
    assert!(contacts.values().flatten().all(|(_, down)| *down != Time::NEVER));
    contacts
}

fn only_pair(nodes: &[Node], end: f64) -> Vec<(f64, f64)> {
    let contacts = find(nodes, Time::ZERO, at(end)).into_values().flatten();
    contacts.map(|(up, down)| (up.as_secs_f64(), down.as_secs_f64())).collect()
}

/// Travel, short and long waits, spells off and jumps, in a small field far from the origin.
fn wanderer(random: &mut Stream, end: Time) -> Vec<Leg> {
    let point = |random: &mut Stream| Point::new(5e5 + random.random_range(0.0..70.0), random.random_range(0.0..70.0));
    let (mut legs, mut now, mut place) = (Vec::new(), at(random.random_range(-5.0..5.0)), point(random));
    while now < end {
        let kind = random.random_range(0..12);
        let length = Span::from_secs_f64(random.random_range(0.0..if kind % 4 == 0 { 90.0 } else { 6.0 }));
        let to = if kind < 3 { place } else { point(random) };
        match kind {
            3 | 4 => {}
            5 => legs.push(Leg::wait(now, now + length, to)),
            _ => legs.push(Leg { start: now, end: now + length, from: place, to }),
        }
        (now, place) = (now + length, to);
    }
    legs
}

fn random_nodes(seed: u64, end: Time) -> Vec<Node> {
    let random = &mut stream(seed, "finder", 0);
    let mut tracks: Vec<Vec<Leg>> = (0..4).map(|_| wanderer(random, end)).collect();
    // One travels beside the first, just within range or just beyond it, with its corners at other instants.
    let beside = Point::new(0.6, 0.8) * if seed.is_multiple_of(2) { 9.999 } else { 10.001 };
    let halves = |leg: &Leg| {
        let middle = leg.start + Span((leg.end - leg.start).0 / 3);
        let part = |start, end| Leg { start, end, from: leg.at(start) + beside, to: leg.at(end) + beside };
        [part(leg.start, middle), part(middle, leg.end)]
    };
    tracks.push(tracks[0].iter().flat_map(halves).collect());
    // Another grazes a post again and again, a few millimetres either side of the range.
    let post = Point::new(5e5 + 35.0, 35.0);
    tracks.push(vec![Leg::wait(at(-1.0), Time::NEVER, post)]);
    let graze = |pass: i32| {
        let side = post + Point::new(0.0, 10.0 + random.random_range(-0.005..0.005));
        let (start, end) = (at(f64::from(pass) * 4.0), at(f64::from(pass + 1) * 4.0));
        Leg { start, end, from: side - Point::new(30.0, 0.0), to: side + Point::new(30.0, 0.0) }
    };
    tracks.push((0..if seed.is_multiple_of(3) { 5 } else { 50 }).map(graze).collect());
    let radios = |node: usize| match node % 3 {
        0 => vec![reach(0, 10.0, 0.0), reach(1, 30.0, 1.5)],
        1 => vec![reach(1, 40.0, 0.0), reach(0, 12.0, 0.0)],
        _ => vec![reach(0, 10.0, 0.0)],
    };
    tracks.into_iter().enumerate().map(|(node, legs)| Node { legs, radios: radios(node) }).collect()
}

/// Where a node is at every millisecond, if it is on.
fn sample(node: &Node, end: Time) -> Vec<Option<Point>> {
    let mut legs = node.legs.iter().peekable();
    let place = |time: Time| {
        while legs.next_if(|leg| leg.end <= time).is_some() {}
        legs.peek().filter(|leg| leg.start <= time).map(|leg| leg.at(time))
    };
    (0..end.0).step_by(MILLISECOND.0 as usize).map(Time).map(place).collect()
}

#[test]
fn contacts_agree_with_a_look_every_millisecond() {
    let (end, mut checked) = (at(200.0), 0);
    for seed in 0..12 {
        let nodes = random_nodes(seed, end);
        let found = find(&nodes, Time::ZERO, end);
        let places: Vec<_> = nodes.iter().map(|node| sample(node, end)).collect();
        for (a, b) in (0..nodes.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            for (mine, theirs) in nodes[a].radios.iter().flat_map(|x| nodes[b].radios.iter().map(move |y| (x, y))) {
                if mine.radio != theirs.radio {
                    continue;
                }
                let (range, setup) = (mine.range.min(theirs.range).metres(), mine.setup.low.max(theirs.setup.low));
                let contacts = found.get(&(a, b, mine.radio.0)).map_or(&[][..], Vec::as_slice);
                checked += contacts.len();
                let (mut since, mut later) = (None, contacts.iter().peekable());
                for (step, (p, q)) in places[a].iter().zip(&places[b]).enumerate() {
                    let now = Time::ZERO + MILLISECOND * step as i64;
                    let in_range = p.zip(*q).is_some_and(|(p, q)| p.distance(q) <= range);
                    since = in_range.then(|| since.unwrap_or(now));
                    while later.next_if(|(_, down)| *down < now).is_some() {}
                    let linked = later.peek().is_some_and(|(up, _)| *up <= now);
                    let on_edge = later.peek().is_some_and(|&&(up, down)| up == now || down == now);
                    // A set-up time is a whole number of steps, so the two can differ only at an edge.
                    let expected = since.is_some_and(|since| now - since >= setup);
                    assert!(linked == expected || on_edge, "seed {seed}: {a} and {b} at {now}");
                }
            }
        }
    }
    assert!(checked > 1000, "{checked}");
}

#[test]
fn where_the_slabs_fall_changes_nothing() {
    for seed in 0..20 {
        let mut nodes = random_nodes(seed, at(3000.0));
        let alone = find(&nodes, Time::ZERO, at(3000.0));
        // A crowd on another radio makes the slabs shorter, so that more nodes sleep.
        let random = &mut stream(seed, "crowd", 0);
        nodes.extend((0..30).map(|_| Node { legs: wanderer(random, at(2000.0)), radios: vec![reach(2, 0.1, 0.0)] }));
        let mut crowded = find(&nodes, Time::ZERO, at(3000.0));
        crowded.retain(|(_, _, radio), _| *radio != 2);
        assert_eq!(alone, crowded, "seed {seed}");
    }
}

#[test]
fn a_pass_starts_and_ends_at_the_roots() {
    let post = || through(&[(0.0, 0.0, 0.0), (100.0, 0.0, 0.0)]);
    let pass = |side: f64| through(&[(0.0, -50.0, side), (100.0, 50.0, side)]);
    assert_eq!(only_pair(&[post(), pass(6.0)], 100.0), [(42.0, 58.0)]);
    assert_eq!(only_pair(&[post(), pass(10.000_001)], 100.0), []);
    let [(up, down)] = only_pair(&[post(), pass(10.0)], 100.0)[..] else { panic!("a tangent is one meeting") };
    assert!(up <= 50.0 && 50.0 <= down && down - up < 0.001);
}

#[test]
fn a_meeting_just_before_a_jump_is_found_wherever_the_ticks_fall() {
    for jump in (1..200).flat_map(|ticks| [-1, 0, 1].map(|off| Time((ticks << 20) + off))) {
        let (far, start) = (Point::new(500.0, 0.0), jump - Span::SECOND);
        let dash = Leg { start, end: jump, from: far, to: Point::default() };
        let legs = vec![Leg::wait(Time::ZERO, start, far), dash, Leg::wait(jump, Time::NEVER, far)];
        let nodes = [through(&[(0.0, 0.0, 0.0), (300.0, 0.0, 0.0)]), Node { legs, radios: vec![reach(0, 10.0, 0.0)] }];
        assert_eq!(find(&nodes, Time::ZERO, at(300.0))[&(0, 1, 0)], [(jump - MILLISECOND * 20, jump)]);
    }
}

#[test]
fn side_by_side_at_exactly_the_range_is_one_contact() {
    let lane = |y: f64, legs: i32| {
        let fix = |leg| f64::from(leg) * 700.0 / f64::from(legs);
        through(&(0..=legs).map(|leg| (fix(leg), 1.3 * fix(leg), y)).collect::<Vec<_>>())
    };
    assert_eq!(only_pair(&[lane(0.1, 70), lane(10.1, 33)], 700.0), [(0.0, 700.0)]);
}

#[test]
fn a_link_is_up_only_after_its_set_up() {
    let pair = |setup: f64| {
        let post = Node { radios: vec![reach(0, 10.0, setup)], ..through(&[(0.0, 0.0, 0.0), (100.0, 0.0, 0.0)]) };
        only_pair(&[post, through(&[(0.0, -50.0, 6.0), (100.0, 50.0, 6.0)])], 100.0)
    };
    assert_eq!((pair(5.0), pair(16.0), pair(16.1)), (vec![(47.0, 58.0)], vec![(58.0, 58.0)], vec![]));
}

#[test]
fn still_nodes_stay_linked_for_centuries_at_no_cost() {
    let centuries = Span::LIMIT.as_secs_f64();
    let post =
        |x: f64, until: f64| Node { radios: vec![reach(0, 10.0, 900.0)], ..through(&[(0.0, x, 0.0), (until, x, 0.0)]) };
    let nodes = [post(0.0, centuries), post(8.0, centuries), post(16.0, 1e9)];
    assert_eq!(only_pair(&nodes, centuries), [(900.0, centuries), (900.0, 1e9)]);
}

#[test]
fn rates_agree_with_the_distance_at_every_millisecond() {
    let (end, mut checked) = (at(200.0), 0);
    let steps: Vec<_> = [(4.0, 900), (9.0, 500), (15.0, 700), (30.0, 100)]
        .map(|(metres, bits)| (Distance::from_metres(metres), Rate::at_least_one(bits)))
        .into();
    let setup = Between { low: Span::ZERO, high: Span::SECOND * 3 };
    let radios = [Reach { steps: steps.clone(), ..Reach::flat(RadioId(0), steps[3].0, setup) }];
    for seed in 0..6 {
        let nodes = random_nodes(seed, end);
        let places: Vec<_> = nodes.iter().map(|node| sample(node, end)).collect();
        let movers = nodes.iter().map(|node| Mover { legs: Box::new(node.legs.iter().copied()), radios: &radios });
        let mut up = BTreeMap::new();
        for event in ContactFinder::new(movers, Time::ZERO..end, seed) {
            let before = up.remove(&(event.a, event.b));
            assert_eq!(before.is_some(), matches!(event.change, LinkChange::Step | LinkChange::Down), "{event:?}");
            up.extend(event.rate.map(|rate| ((event.a, event.b), (event.time, rate))));
            let Some((since, rate)) = before else { continue };
            assert!(since < event.time && event.rate != Some(rate), "{event:?}");
            for tick in (since.0 / MILLISECOND.0 + 1..event.time.0 / MILLISECOND.0).map(|tick| tick as usize) {
                let [p, q] = [event.a, event.b].map(|node| places[node.index()][tick].unwrap());
                let rate_at = |metres: f64| steps.iter().find(|step| metres <= step.0.metres()).map(|step| step.1);
                assert!([-1e-3, 1e-3].map(|error| rate_at(p.distance(q) + error)).contains(&Some(rate)), "{event:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 1_000_000, "{checked}");
}

#[test]
fn two_stations_never_link() {
    let parked = |is_station| Node {
        radios: vec![Reach { is_station, ..reach(0, 10.0, 0.0) }],
        ..through(&[(0.0, 0.0, 0.0), (9.0, 0.0, 0.0)])
    };
    let found = find(&[parked(true), parked(true), parked(false)], Time::ZERO, at(9.0));
    assert_eq!(found.into_keys().collect::<Vec<_>>(), [(0, 2, 0), (1, 2, 0)]);
}
