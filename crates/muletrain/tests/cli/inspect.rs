use serde_json::json;

use crate::Desk;

const TRACE: &str = "start,end,a,b,bytes
0,9,bus1,ap,100
100,101,bus1,ap,200
200,208,bus1,ap,600
86000,87000,bus1,bus2,5
90000,90000,bus2,bus3,0
";

#[test]
fn a_small_trace_has_the_figures_worked_out_for_it() {
    let desk = Desk::with(&[("t.csv", TRACE)]);
    let all = &desk.json("inspect t.csv --fixed ap")[0];
    assert_eq!([&all["nodes"], &all["contacts"], &all["zero_length"], &all["pairs"]], [4, 5, 1, 3]);
    assert_eq!(all["duration_s"], 90_000.0);
    // bus1 is active on the second day through a contact that started on the first.
    assert_eq!(all["days"], json!([{"day": 0, "nodes": 3, "contacts": 4}, {"day": 1, "nodes": 3, "contacts": 1}]));
    assert_eq!(all["concentration"]["top_peer"]["observed"], 0.8);
    assert_eq!(all["mobile_to_mobile"]["contacts"], 2);

    let fixed = &all["mobile_to_fixed"];
    assert_eq!([&fixed["contact_duration_s"]["median"], &fixed["inter_contact_s"]["mean"]], [8.0, 95.0]);
    assert_eq!(fixed["bytes_per_contact"]["mean"], 300.0);
    // After 9 s and 1 s the forecast is 4 s, the mean 5 s and the last value 1 s. Then came 8 s.
    let errors = ["forecast", "mean", "last"].map(|rule| &fixed["duration_prediction"][rule]["mean_error_s"]);
    assert_eq!(errors, [4.0, 3.0, 7.0]);
    assert_eq!(desk.json("inspect t.csv --set phi=1")[0]["duration_prediction"]["forecast"]["mean_error_s"], 7.0);
    assert!(desk.output("inspect t.csv --fixed ap").contains("Mobile to fixed: 3, between 1 pair of 2 nodes"));
}

#[test]
fn regular_partners_stand_out_from_chance_and_even_mixing_does_not() {
    let later_share = |peer: fn(u64) -> u64| {
        let rows: String = (0..8000).map(|n| format!("{0},{0},{1},{2}\n", n * 10, n % 40, peer(n))).collect();
        let figures = &Desk::with(&[("t.csv", &format!("start,end,a,b\n{rows}"))]).json("inspect t.csv")[0];
        ["observed", "by_chance"].map(|key| figures["concentration"]["top_3_peers_later"][key].as_f64().unwrap())
    };
    let [observed, by_chance] = later_share(|n| (n % 40) ^ 1);
    assert!(observed == 1.0 && (by_chance - 3.0 / 39.0).abs() < 0.01, "{observed} {by_chance}");
    let [observed, by_chance] = later_share(|n| muletrain_core::random::mix(n) % 40);
    assert!((observed - by_chance).abs() < 0.015, "{observed} {by_chance}");
}
