//! Past each limit, the real program refuses within caps on its memory and its CPU time.

use std::fs::File;

use crate::Desk;
use crate::packing::{field, gzip, pbf_block, samples, zip};

const MEMORY_KB: u64 = 500_000;
const CPU_S: u64 = 10;

impl Desk {
    /// Checks that each command is refused with these words.
    fn refuses_quickly(&self, cases: &[(&str, &str)]) {
        let mistakes = cases.iter().filter_map(|(arguments, words)| {
            let output = self.shell(&format!("ulimit -d {MEMORY_KB}; ulimit -t {CPU_S}; muletrain {arguments}"));
            let said = String::from_utf8_lossy(&output.stderr);
            let is_right = output.status.code() == Some(2) && said.contains(words) && said.len() < 2000;
            (!is_right).then(|| format!("{arguments}: {}, {said:.500}", output.status))
        });
        assert_eq!(mistakes.collect::<Vec<_>>(), [""; 0]);
    }
}

fn numbered(count: usize, row: impl Fn(usize) -> String) -> String {
    (0..count).map(row).collect()
}

#[test]
fn bombs() {
    let desk = Desk::with_samples();
    // Gzip members may follow each other, so this makes 5 GB from one that is packed once.
    let bomb = |start: &str, part: &str| {
        [gzip(start.as_bytes()), gzip(part.repeat(1_000_000 / part.len()).as_bytes()).repeat(5000)].concat()
    };
    desk.write("rows.gz", bomb("start,end,a,b\n", "0,1,1,2\n"));
    desk.write("map.gz", bomb("<osm version='0.6'>", " "));
    desk.write("cells.gz", gzip(format!("start,end,a,b\n0,1,x,y\n{}", ",".repeat(10_000_001)).as_bytes()));
    let (header, padding) = (pbf_block("OSMHeader", &[], false), field(15, &vec![0; 1_000_000]));
    desk.write("bomb.pbf", [header, pbf_block("OSMData", &padding, true).repeat(5000)].concat());

    // A zip's directory gives the size of a member 24 bytes into its entry, which is the last here.
    let mut feed = samples("feed");
    feed.last_mut().unwrap().1.extend(vec![b'\n'; 1_000_000]);
    for (name, size) in [("large.zip", 4_000_000_000_u32), ("liar.zip", 500)] {
        let mut bytes = zip(feed.clone());
        let entry = bytes.windows(4).rposition(|mark| mark == b"PK\x01\x02").unwrap();
        bytes[entry + 24..][..4].copy_from_slice(&size.to_le_bytes());
        desk.write(name, bytes);
    }
    desk.refuses_quickly(&[
        ("run rows.gz", "limit of 200 times its size"),
        ("run --contacts /dev/stdin < rows.gz", "limit of 200 times its size"),
        ("run map.gz", "limit of 200 times its size"),
        ("run cells.gz", "limit of 10,000,000 cells"),
        ("run bomb.pbf", "limit of 200 times its size"),
        ("run large.zip", "limit of 200 times its size"),
        ("run liar.zip", "liar.zip/trips.txt: cannot be read"),
        ("run --contacts /dev/zero", "not a text file"),
    ]);
}

#[test]
fn large_and_deep_files() {
    let desk = Desk::with_samples();
    let table = "start,end,a,b\n0,1,x,y\n";
    for (name, start) in
        [("big.csv", table), ("big.toml", "#"), ("big.txt", "#"), ("big.geojson", "{"), ("big.wkt", "POINT (1 1)")]
    {
        desk.write(name, format!("{start:2000}"));
        File::options().write(true).open(desk.0.path().join(name)).unwrap().set_len(2_000_000_000).unwrap();
    }
    desk.write("deep.toml", format!("seed = {}", "[".repeat(1_000_000)));
    desk.write("dotted.toml", format!("{}a = 1", "a.".repeat(100_000)));
    desk.write("deep.geojson", format!("{{\"features\": {}{}}}", "[".repeat(1_000_000), "]".repeat(1_000_000)));
    desk.write("deep.osm", format!("<osm version='0.6'>{}", "<a>".repeat(1_000_000)));
    desk.write("deep.wkt", format!("LINESTRING {}", "(".repeat(1_000_000)));
    desk.write("quote.csv", format!("start,end,a,b\n0,1,\"x,y\n{}", "0,1,x,y\n".repeat(200_000)));
    desk.write("titles.csv", format!("{}start,end,a,b\n0,1,x,y\n", "A title\n".repeat(100)));
    desk.write("faults.csv", format!("time,node,fault,value\n{}", "1,bus1,restart,\n".repeat(10_001)));
    desk.write("nodes.csv", "start,end,a,b\n".to_owned() + &numbered(500_001, |n| format!("0,1,a{n},b{n}\n")));
    desk.write("tracks.csv", "node,time,x,y\n".to_owned() + &numbered(1_000_001, |n| format!("{n},0,0,0\n")));
    desk.refuses_quickly(&[
        ("run big.csv", "limit of 64MB"),
        ("run big.toml", "limit of 10MB"),
        ("study big.toml --out out", "limit of 10MB"),
        ("one big.txt", "limit of 10MB"),
        ("inspect big.geojson", "limit of 100MB"),
        ("inspect big.wkt", "limit of 1GB"),
        ("run deep.toml", "recurs"),
        ("study deep.toml --out out", "recurs"),
        ("run dotted.toml", "recurs"),
        ("inspect deep.geojson", "recursion limit"),
        ("inspect deep.osm", "limit of 100"),
        ("inspect deep.wkt", "never closed"),
        ("run quote.csv", "limit of 1MB"),
        ("run titles.csv", "header"),
        ("run traces/own.csv --faults faults.csv", "more than 10,000 faults"),
        ("run nodes.csv", "limit of 1,000,000 nodes"),
        ("run tracks.csv", "limit of 1,000,000 nodes"),
    ]);
}

#[test]
fn scenarios() {
    let desk = Desk::with_samples();
    desk.write("year.csv", "start,end,a,b\n0,31536000,x,y\n");
    desk.write("ages.csv", "start,end,a,b\n0,1e12,x,y\n");
    desk.write("decades.csv", "node,time,x,y\na,0,0,0\na,1,1,1\nb,1e9,0,0\n");
    desk.write("long.csv", "route,lat,lon\n1,40,0\n1,50,0\n");
    desk.write("wide.osm", desk.read("maps/streets.osm").replace("11.020", "51.020"));
    desk.write("far.wkt", "LINESTRING (0 0, 1e9 0)");
    let radios = numbered(17, |n| format!("{{ name = 'r{n}' }},"));
    desk.write("radios.toml", desk.read("settings/scenario.toml") + &format!("radio = [{radios}]"));
    let feed = |name: &str, frequencies: &str| {
        let others = samples("feed").into_iter().filter(|(name, _)| name != "frequencies.txt");
        let table = format!("trip_id,start_time,end_time,headway_secs\n{frequencies}");
        desk.write(name, zip(others.chain([("frequencies.txt".into(), table.into())])));
    };
    feed("often.zip", &numbered(1000, |n| format!("up,00:00:00,{}:{:02}:00,1\n", 200 + n / 60, n % 60)));
    feed("late.zip", "up,00:00:00,241:00:00,600\n");
    desk.refuses_quickly(&[
        ("run --ttl 365001d", "limit of"),
        ("run ages.csv", "over 1,000 years"),
        ("run --buffer 1001TB", "limit of"),
        ("run --rate 1001TB/s", "limit of"),
        ("run --set group.cars.movement.speed=1e9m/s", "limit of 10,000m/s"),
        ("run --set ubs.window=1000000000", "from 1 to 10000"),
        ("run year.csv --interval 1us", "limit of 100,000,000 messages"),
        ("view year.csv --interval 1us", "limit of 100,000,000 messages"),
        ("run --duration 365d --interval 1us", "limit of 100,000,000 messages"),
        ("run feed --volume 1000TB/day", "limit of 100,000,000 messages"),
        ("run year.csv --interval 100us --duration 2h", "limit of 20,000,000 messages"),
        ("run --nodes 1000000000", "limit of 1,000,000"),
        ("contacts --set group.cars.count=1000000000", "limit of 1,000,000"),
        ("run --access-points 10001", "10,000"),
        ("run --duration 3651d", "limit of 3650d"),
        ("inspect --set settle=3651d", "limit of 3650d"),
        ("run decades.csv", "limit of 3650d"),
        ("run radios.toml", "16"),
        ("run wide.osm", "limit of 850km"),
        ("run far.wkt", "not a position"),
        ("run often.zip", "limit of 2,000,000 trips"),
        ("run late.zip", "up to 240:00:00"),
        ("run feed --lateness 7h", "6h"),
        ("run feed --set timetable.dwell=7h", "6h"),
        ("run long.csv", "1,000 km"),
        ("run --set map.town.block=1m", "1,000,000"),
        ("run --set map.town.bus_lines=1001", "limit of 1000 bus lines"),
    ]);
}

#[test]
fn studies() {
    let desk = Desk::with(&[]);
    let values = |count, unit| numbered(count, |n| format!("'{}{unit}',", n + 1));
    let sweep = |count| {
        let [sizes, spans, ranges] = ["MB", "h", "m"].map(|unit| values(count, unit));
        format!("[[sweep]]\nvary.buffer = [{sizes}]\nvary.ttl = [{spans}]\nvary.range = [{ranges}]\n")
    };
    desk.write("billion.toml", sweep(1000));
    desk.write("runs.toml", format!("seeds = 100000\n{}", sweep(20)));
    desk.write("sweeps.toml", numbered(201, |n| format!("[[sweep]]\nname = 's{n}'\n")));
    desk.refuses_quickly(&[
        ("study billion.toml --out out", "limit of 10,000 combinations"),
        ("study runs.toml --out out", "limit of 2,000,000 runs"),
        ("study sweeps.toml --out out", "limit of 200 sweeps"),
        ("study paper --out out --seeds 1000000000", "limit of 100000 seeds"),
        ("study paper --out out --seeds 1..1000000000", "limit of 100000 seeds"),
    ]);
    assert!(!desk.0.path().join("out").exists());
}

#[test]
fn the_checker() {
    Desk::with(&[]).refuses_quickly(&[
        ("verify ubs --engine exact --nodes 1000000000", "1,000"),
        ("verify ubs --engine exact --messages 7", "6"),
        ("verify ubs --smv model.smv --nodes 1000000000 --messages 1000000000", "variables"),
    ]);
}

#[test]
fn the_ones_settings() {
    let desk = Desk::with_samples();
    desk.refuses_quickly(&[("one -b 1000000000 settings/one.txt", "100000")]);
    for (setting, words) in [
        ("Group.nrofHosts = 1000000000", "nrofHosts"),
        ("Scenario.nrofHostGroups = 1000000000", "nrofHostGroups"),
        ("Scenario.endTime = 1000000000", "limit of 3600d"),
        ("Scenario.endTime = 31536000\nScenario.updateInterval = 0.000001", "updateInterval"),
        ("Events.nrof = 1000000000", "Events.nrof"),
        ("Scenario.endTime = 31536000\nEvents1.interval = 0", "interval"),
        ("Scenario.endTime = 311040000\nEvents1.interval = 1", "past 20,000,000 messages"),
        ("Events1.class = MessageBurstGenerator\nGroup.nrofHosts = 9000\nEvents1.hosts = 0, 9000", "past 20,000,000"),
        ("Report.nrofReports = 1000000000", "nrofReports"),
        ("Group.nrofInterfaces = 1000000000", "nrofInterfaces"),
        ("MovementModel.worldSize = 1000000000, 1", "worldSize"),
    ] {
        desk.write("more.txt", setting);
        desk.refuses_quickly(&[("one settings/one.txt more.txt", words)]);
    }
}

#[test]
fn plans() {
    let desk = Desk::with_samples();
    let places = |count| {
        let row = |n| format!("p{n},{},{}\n", 46.0 + (n / 250) as f64 * 1e-4, 11.0 + (n % 250) as f64 * 1e-4);
        "name,lat,lon\n".to_owned() + &numbered(count, row)
    };
    desk.write("sites.csv", places(5001));
    desk.write("candidates.csv", places(50_001));
    desk.refuses_quickly(&[
        ("plan --gtfs feed --sites sites.csv", "from 1 to 5000"),
        ("plan --gtfs feed --candidates candidates.csv", "more than 50,000"),
        ("plan --gtfs feed --price years=101", "at most 100"),
        ("plan --gtfs feed --price bus-unit=1000000000000", "bus unit"),
        ("plan --gtfs feed --volume 1000TB/day", "messages"),
        ("plan --gtfs feed --within 365001d", "limit of"),
    ]);
    assert!(!desk.0.path().join("plan").exists());
}

#[test]
fn nodes() {
    let desk = Desk::with_samples();
    desk.write("crowd.csv", "start,end,a,b\n".to_owned() + &numbered(101, |n| format!("0,600,a{n},b{n}\n")));
    desk.refuses_quickly(&[
        ("node emulate crowd.csv", "at most 200 nodes"),
        ("node emulate traces/own.csv --interval 1ms", "at most 1,000,000 messages"),
        ("node emulate traces/own.csv --speed 1000000000", "100000"),
        (&format!("node init --local --bus {}", "b".repeat(64)), "63"),
    ]);
    assert!(!desk.0.path().join("fleet").exists());
}

/// Runs a scheme in so many megabytes, on a trace in which these pairs meet in turn.
fn run_within(megabytes: u64, scheme: &str, pairs: &[(usize, usize)]) -> std::process::Output {
    let rows = numbered(pairs.len(), |at| format!("{0},{0},{1},{2}\n", at / 100, pairs[at].0, pairs[at].1));
    let desk = Desk::with(&[("trace.csv", &format!("start,end,a,b\n{rows}"))]);
    desk.shell(&format!("ulimit -d {megabytes}000; muletrain run --json --contacts trace.csv --scheme {scheme}"))
}

#[test]
fn memory_follows_what_nodes_know() {
    // Arrays by the nodes' numbers would take 30 GB, and sets of bits 500 MB.
    let pairs: Vec<_> = (0..40_000).map(|node| (node, 79_999 - node)).collect();
    for scheme in ["prophet", "prophet-v2", "maxprop", "spray-and-focus", "bubble-rap"] {
        let output = run_within(500, scheme, &pairs);
        assert!(output.status.success(), "{scheme}: {output:?}");
    }
}

#[test]
fn a_run_that_outgrows_its_memory_says_so() {
    // Each node hears of all those before it, which takes 1.6 GB, or half that under MaxProp.
    let pairs: Vec<_> = (0..20_000).map(|node| (node, node + 1)).collect();
    for scheme in ["prophet", "maxprop"] {
        let output = run_within(300, scheme, &pairs);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && said.contains("needs more memory"), "{scheme}: {output:?}");
    }
}
