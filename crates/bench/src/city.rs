//! Scenarios of movement: a town against The ONE, ten times the nodes, a dense crowd, and a real city.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::measure::once;
use crate::{Bench, Result};

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The ONE's folder, and a scratch folder with its settings for the town; or a line that says what is missing.
pub fn town_for_the_one(bench: &Bench) -> Result<Option<(&Path, tempfile::TempDir)>> {
    // The folder that the scenario takes its maps from holds The ONE's settings too.
    let (Some(home), Ok(files)) = (&bench.the_one, fs::read_dir(in_project("../shared/the-one/town"))) else {
        println!("Left out: it needs --the-one, and the town that examples/one-town.toml names.");
        return Ok(None);
    };
    let scratch = tempfile::tempdir()?;
    for file in files.flatten().filter(|file| file.path().is_file()) {
        fs::copy(file.path(), scratch.path().join(file.file_name()))?;
    }
    Ok(Some((home, scratch)))
}

/// The same hosts, maps and traffic in both programs, with The ONE at its usual step of 0.1 s.
pub fn town(bench: &Bench) -> Result<()> {
    let scenario = in_project("examples/one-town.toml");
    let Some((home, scratch)) = town_for_the_one(bench)? else { return Ok(()) };
    println!("| scheme | The ONE (s) | ours (ms) | times faster | its delivery | ours |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (scheme, router) in [("epidemic", "EpidemicRouter"), ("prophet", "ProphetRouter")] {
        if !bench.wants(scheme) {
            continue;
        }
        fs::write(scratch.path().join("router.txt"), format!("Group.router = {router}"))?;
        let theirs = once(crate::peers::the_one_command(home, scratch.path())?.args(["town.txt", "router.txt"]))?;
        let delivery =
            crate::peers::delivery(&scratch.path().join(format!("reports/town_{router}_1_MessageStatsReport.txt")))?;
        let ours = bench.median(bench.run_command(scheme).arg(&scenario))?;
        let ratio = theirs.cpu_s / ours.cpu_s;
        println!(
            "| {scheme} | {:.1} | {:.0} | {ratio:.0} | {delivery} | {:.4} |",
            theirs.cpu_s,
            ours.cpu_s * 1e3,
            ours.figure("delivery_ratio")?,
        );
    }
    Ok(())
}

const HEADING: &str = "| Epidemic on | contacts | CPU (s) | µs a contact | memory (MB) | times faster on two threads |
|---|--:|--:|--:|--:|--:|";

/// Runs Epidemic on a scenario on one thread and on two, and prints a row.
fn row(bench: &Bench, name: &str, arguments: &[String]) -> Result<()> {
    let mut listing = Command::new(bench.run_command("").get_program());
    let mut child = listing.arg("contacts").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let rows = BufReader::new(child.stdout.take().ok_or("no pipe")?).split(b'\n').count();
    child.wait()?;
    let timed = |threads: &str| {
        let start = Instant::now();
        let cost = once(bench.run_command("epidemic").args(arguments).args(["--threads", threads]));
        cost.map(|cost| (cost, start.elapsed().as_secs_f64()))
    };
    let (contacts, (cost, alone), (second, helped)) = (rows.saturating_sub(1), timed("1")?, timed("2")?);
    if cost.output != second.output {
        return Err(format!("{name} gives other results on two threads").into());
    }
    let (each, gain) = (cost.cpu_s * 1e6 / contacts as f64, alone / helped);
    let contacts = muletrain_files::grouped(contacts as u64);
    println!("| {name} | {contacts} | {:.2} | {each:.2} | {:.0} | {gain:.2} |", cost.cpu_s, cost.memory_mb);
    Ok(())
}

/// The arguments for one of our scenarios with more options.
fn with(scenario: &str, options: &str) -> Vec<String> {
    let file = in_project("crates/bench/scenarios").join(scenario).display().to_string();
    std::iter::once(file).chain(options.split_whitespace().map(String::from)).collect()
}

/// The streets with so many nodes, at the same density.
fn streets(nodes: u32, side: &str) -> Vec<String> {
    with("streets.toml", &format!("--nodes {nodes} --set map.town.width={side} --set map.town.height={side}"))
}

/// This takes about twelve minutes.
pub fn metropolis(bench: &Bench) -> Result<()> {
    println!("{HEADING}");
    row(bench, "100,000 nodes for a day", &streets(100_000, "96km"))
}

/// Each of these takes seconds, so it is not repeated.
pub fn movement(bench: &Bench) -> Result<()> {
    println!("{HEADING}");
    row(bench, "1,000 nodes for a day", &streets(1000, "9.6km"))?;
    row(bench, "10,000 nodes for a day", &streets(10_000, "30.4km"))?;
    row(bench, "a dense crowd", &with("crowd.toml", ""))?;
    for (name, duration) in [("the built-in town for a day", "1d"), ("the built-in town for 30 days", "30d")] {
        row(bench, name, &["--duration", duration].map(String::from))?;
    }
    if let Some(data) = &bench.data {
        let [map, feed] =
            ["trento.osm.pbf", "trento.gtfs.zip"].map(|file| data.join("cities").join(file).display().to_string());
        row(
            bench,
            "Trento's map and timetable",
            &["--map", &map, "--gtfs", &feed, "--date", "2024-10-01"].map(String::from),
        )?;
        row(bench, "Trento's map alone", &["--map".to_owned(), map])?;
    } else {
        println!("\nTrento is left out: it needs --data.");
    }
    Ok(())
}
