use std::fs;
use std::path::Path;

use muletrain_study::{Metric, Store};

use crate::Bench;

const STUDY: &str = "seeds = 3\nschemes = 'ubs'";

#[test]
fn a_folder_of_format_1_is_read_and_its_report_is_kept() {
    let (bench, old) = (Bench::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/study/format-1"));
    fs::create_dir_all(bench.path("out/store")).unwrap();
    for file in ["runs.csv", "store/format", "store/runs-1.jsonl", "store/report.jsonl"] {
        fs::copy(old.join(file), bench.path("out").join(file)).unwrap();
    }
    let store = Store::join(&bench.path("out")).unwrap();
    let mut runs: Vec<_> = store.keys().map(|key| store.get(key).unwrap().unwrap()).collect();
    runs.sort_by_key(|run| run.seed);
    let ratios: Vec<String> = runs.iter().map(|run| run.get(Metric::DELIVERY).unwrap().to_string()).collect();
    assert_eq!((runs.len(), ratios), (2, bench.column("out/runs.csv", "delivery_ratio")));

    // Another version made it, so nothing of it is used, and nothing is lost.
    assert_eq!(bench.run(STUDY).0, 3);
    assert_eq!(bench.read("out/earlier/1/runs.csv"), fs::read_to_string(old.join("runs.csv")).unwrap());
    assert_eq!(Store::join(&bench.path("out")).unwrap().keys().count(), 5);
}

#[test]
fn a_line_that_is_cut_short_or_spoilt_is_run_again() {
    let bench = Bench::new();
    bench.run(STUDY);
    let (journal, runs) = (bench.read("out/store/runs-1.jsonl"), bench.read("out/runs.csv"));
    let spoilt = journal.replacen("\"delivered\":", "\"delivered\":1", 1);
    fs::write(bench.path("out/store/runs-1.jsonl"), &spoilt[..spoilt.len() - 20]).unwrap();
    assert_eq!((bench.run(STUDY).0, bench.read("out/runs.csv")), (2, runs));
    assert_eq!(bench.run(STUDY).0, 0);
}

#[test]
fn a_folder_that_is_not_ours_to_write_is_refused() {
    let bench = Bench::new();
    let refusal = |name| Store::open(&bench.path(name)).unwrap_err().to_string();
    fs::write(bench.path("index.html"), "mine").unwrap();
    assert!(refusal("").contains("would write over its `index.html`"));

    let open = Store::open(&bench.path("out")).unwrap();
    assert!(refusal("out").contains("is in use by another study"));
    drop(open);
    fs::write(bench.path("out/store/format"), "muletrain study 2\n").unwrap();
    assert!(refusal("out").contains("use the version that made it"));
}
