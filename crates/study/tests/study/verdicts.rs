use muletrain_study::Metric;
use muletrain_study::paper::{At, Claim, Comparison, Term, Test};

use crate::Bench;

type Side = (&'static str, At);

fn claim(swept: bool, metric: &str, comparisons: &[(Side, Test, Side)]) -> Claim {
    let term = |(scheme, at): Side| vec![Term { schemes: vec![scheme], at, weight: 1.0 }];
    let comparisons =
        comparisons.iter().map(|&(left, test, right)| Comparison { left: term(left), test, right: term(right) });
    let (source, statement, sweep) = (String::new(), String::new(), "buffer".to_owned());
    Claim {
        source,
        statement,
        sweep,
        swept,
        metric: Metric::named(metric).unwrap(),
        comparisons: comparisons.collect(),
    }
}

fn conclusions(seeds: u32, claims: Vec<Claim>) -> Vec<String> {
    let bench = Bench::new();
    let sweep = "[[sweep]]\nvary.buffer = ['1MB', '1GB', '2GB']";
    let mut study = bench.study(&format!("seeds = {seeds}\nschemes = 'epidemic,direct'\nset.rate = '1GB/s'\n{sweep}"));
    study.claims = claims;
    bench.run_study(&study).1.findings.into_iter().map(|finding| finding.conclusion).collect()
}

#[test]
fn verdicts_follow_the_intervals() {
    let (flood, wait) = (("epidemic", At::Mean), ("direct", At::Mean));
    let at = |level| ("epidemic", At::Level(level));
    let claims = vec![
        claim(true, "relayed", &[(flood, Test::Above, wait)]),
        claim(true, "relayed", &[(flood, Test::Above, wait), (flood, Test::Below, wait)]),
        claim(true, "delivered", &[(at(2), Test::Level, at(1))]),
        claim(true, "delivered", &[(at(1), Test::Level, at(0))]),
        claim(true, "delivered", &[(at(2), Test::Above, at(1))]),
        // With room for everything, neither drops anything.
        claim(false, "dropped", &[(flood, Test::Above, wait)]),
    ];
    assert_eq!(conclusions(10, claims.clone()), ["holds", "fails", "holds", "fails", "fails", "depends on buffer"]);
    assert_eq!(conclusions(1, claims)[0], "too few runs to tell");
}

#[test]
fn an_interval_across_zero_is_too_close_to_call() {
    // Both ranges of sizes have one mean.
    let bench = Bench::new();
    let sweep = "[[sweep]]\nname = 'buffer'\nvary.traffic.size = ['700kB..800kB', '690kB..810kB']";
    let mut study = bench.study(&format!("seeds = 5\nschemes = 'direct'\n{sweep}"));
    study.claims =
        vec![claim(true, "bytes_created", &[(("direct", At::Level(0)), Test::Above, ("direct", At::Level(1)))])];
    let case = bench.run_study(&study).1.findings.remove(0).cases.remove(0);
    let (low, high) = case.difference.unwrap().interval().unwrap();
    assert!(low < 0.0 && high > 0.0);
    assert_eq!(case.verdict.name(), "too close to call");
}
