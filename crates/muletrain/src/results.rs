//! The results of a scenario's runs, side by side.

use std::collections::BTreeMap;
use std::io::{self, Write};

use muletrain_core::{Protocol, Span};
use muletrain_formats::{counted, grouped, printable};
use muletrain_scenario::Plan;
use muletrain_scenario::settings::Settings;
use muletrain_sim::Metrics;
use serde::Serialize;

use crate::show::{self, amount, fixed, row, size};

/// One line of `run --json`.
#[derive(Serialize)]
struct Line<'a> {
    scheme: &'a str,
    #[serde(flatten)]
    metrics: &'a Metrics,
    seed: u64,
    duration_s: f64,
    parameters: BTreeMap<&'a str, &'a str>,
}

fn parameters(scheme: &Protocol) -> BTreeMap<&str, &str> {
    scheme.parameters().iter().map(|parameter| (parameter.name.as_str(), parameter.value.as_str())).collect()
}

pub fn write_json(out: &mut dyn Write, plan: &Plan, settings: &Settings, results: &[Metrics]) -> io::Result<()> {
    let (seed, duration_s) = (settings.seed, (plan.end - plan.start).as_secs_f64());
    plan.schemes.iter().zip(results).try_for_each(|(scheme, metrics)| {
        show::json_line(out, &Line { scheme: scheme.name(), metrics, seed, duration_s, parameters: parameters(scheme) })
    })
}

pub fn write_table(out: &mut dyn Write, plan: &Plan, settings: &Settings, results: &[Metrics]) -> io::Result<()> {
    let Settings { buffer, rate, ttl, seed, warm_up, cool_down, groups, .. } = settings;
    writeln!(out, "{}", printable(&plan.world.title))?;
    let (messages, bytes) = (counted(results[0].created as usize, "message"), size(results[0].bytes_created as f64));
    write!(out, "{messages} ({bytes}) in {}", show::duration((plan.end - plan.start).as_secs_f64()))?;
    for (end, span) in [("first", warm_up.0), ("last", cool_down.0)].into_iter().filter(|(_, span)| *span > Span::ZERO)
    {
        write!(out, ", less the {end} {span}")?;
    }
    let differ = groups.iter().any(|group| group.buffer.is_some() || group.rate.is_some() || group.radios.is_some());
    let unless = if differ { " (unless a group has its own)" } else { "" };
    writeln!(out, "; buffer {}, rate {}{unless}, lifetime {}, seed {seed}\n", buffer.0, rate.0, ttl.0)?;

    let mut rows = vec![
        row("", ["delivery", "latency", "median", "95%", "", "buffer", "", "bytes", "bytes"]),
        row("scheme", ["ratio", "mean (s)", "(s)", "(s)", "overhead", "time (s)", "hops", "sent", "offloaded"]),
    ];
    rows.extend(plan.schemes.iter().zip(results).map(|(scheme, metrics)| {
        let cells = [
            fixed(metrics.delivery_ratio, 4),
            amount(metrics.latency_mean_s),
            amount(metrics.latency_median_s),
            amount(metrics.latency_p95_s),
            fixed(metrics.overhead_ratio, 1),
            amount(metrics.buffer_time_mean_s),
            fixed(metrics.hops_mean, 1),
            size(metrics.bytes_sent as f64),
            size(metrics.bytes_offloaded as f64),
        ];
        row(scheme.name(), cells)
    }));
    show::table(out, 1, &rows)?;

    let remarks = remarks(plan, settings, results);
    if !remarks.is_empty() {
        writeln!(out, "\n{}", remarks.join("\n"))?;
    }
    Ok(())
}

/// What a reader must know to compare the rows fairly.
fn remarks(plan: &Plan, settings: &Settings, results: &[Metrics]) -> Vec<String> {
    let mut remarks = Vec::new();
    let mut by_acks = BTreeMap::<&str, Vec<&str>>::new();
    for scheme in &plan.schemes {
        by_acks.entry(parameters(scheme).get("acks").copied().unwrap_or_default()).or_default().push(scheme.name());
    }
    if by_acks.len() > 1 {
        remarks.push("Acknowledgments differ; for equal terms add --set acks=lists or --set acks=gossip.".to_owned());
        remarks.extend(by_acks.iter().map(|(acks, schemes)| format!("  acks={acks}: {}", schemes.join(", "))));
    }
    for (group, scheme) in settings.groups.iter().filter_map(|group| Some((&group.name, group.scheme.as_ref()?))) {
        remarks.push(printable(&format!("In every row, the group {group} runs {scheme}.")));
    }
    if let Some(most) = results.iter().map(|metrics| metrics.underway).max().filter(|most| *most > 0) {
        remarks.push(format!(
            "Messages still on their way at the end (at most {}) count as not delivered; --cool-down leaves out the last.",
            grouped(most)
        ));
    }
    remarks
}
