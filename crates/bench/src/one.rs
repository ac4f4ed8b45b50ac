//! `muletrain one` against The ONE itself, on the very same settings files.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::city::town_for_the_one;
use crate::measure::{once, verdict};
use crate::peers::{delivery, the_one_command};
use crate::{Bench, Result};

/// Each scheme with its router, and how many times faster it must be and should be.
const ROUTERS: [(&str, &str, [f64; 2]); 7] = [
    ("epidemic", "EpidemicRouter", [200.0, 500.0]),
    ("prophet", "ProphetRouter", [200.0, 500.0]),
    ("spray-and-wait", "SprayAndWaitRouter", [200.0, 500.0]),
    ("maxprop", "MaxPropRouter", [50.0, 150.0]),
    ("first-contact", "FirstContactRouter", [200.0, 500.0]),
    ("direct", "DirectDeliveryRouter", [200.0, 500.0]),
    ("wave", "WaveRouter", [200.0, 500.0]),
];

/// The town with each router; or with `--settings`, those files.
pub fn run(bench: &Bench) -> Result<()> {
    let Some(home) = &bench.the_one else {
        println!("Left out: it needs --the-one.");
        return Ok(());
    };
    println!("| settings | The ONE (s) | ours (ms) | times faster | floor | aim | its delivery | ours |");
    println!("|---|--:|--:|--:|---|---|--:|--:|");
    for file in &bench.settings {
        row(bench, home, Path::new("."), (file, ""), &file.display().to_string(), &[30.0])?;
    }
    if bench.settings.is_empty()
        && let Some((_, town)) = town_for_the_one(bench)?
    {
        for (_, router, targets) in ROUTERS.iter().filter(|(scheme, ..)| bench.wants(scheme)) {
            row(bench, home, town.path(), ("town.txt".as_ref(), &format!("Group.router = {router}")), router, targets)?;
        }
    }
    Ok(())
}

/// Times both programs in `folder` on a file with more lines over it. Their reports go to a scratch folder.
fn row(
    bench: &Bench,
    home: &Path,
    folder: &Path,
    (file, more): (&Path, &str),
    name: &str,
    targets: &[f64],
) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (last, stats) = (scratch.path().join("last.txt"), scratch.path().join("stats.txt"));
    let [reports, output] = [scratch.path(), &stats].map(|path| path.display().to_string().replace('\\', "/"));
    fs::write(&last, format!("{more}\nReport.reportDir = {reports}\nMessageStatsReport.output = {output}\n"))?;
    let delivered = || delivery(&stats).unwrap_or_default();
    let (theirs, their_delivery) = (once(the_one_command(home, folder)?.arg(file).arg(&last))?, delivered());
    let program = Path::new(bench.run_command("").get_program()).canonicalize()?;
    let ours = bench.median(Command::new(program).current_dir(folder).args(["one", "-b", "1"]).arg(file).arg(&last))?;
    let ratio = theirs.cpu_s / ours.cpu_s;
    let target =
        |at: usize| targets.get(at).map_or(String::new(), |times| format!("{times}: {}", verdict(ratio >= *times)));
    println!(
        "| {name} | {:.1} | {:.0} | {ratio:.0} | {} | {} | {their_delivery} | {} |",
        theirs.cpu_s,
        ours.cpu_s * 1e3,
        target(0),
        target(1),
        delivered()
    );
    Ok(())
}
