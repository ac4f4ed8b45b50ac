use serde_json::{Value, json};

use crate::{Desk, succeed};

#[test]
fn each_property_gets_a_line_and_only_a_required_failure_is_an_error() {
    let desk = Desk::with(&[]);
    let lines = desk.json("verify ubs --nodes 100 --messages any");
    let holds: Vec<&Value> = lines.iter().map(|line| &line["holds"]).collect();
    assert_eq!(holds, [true, true, false, false, true, true]);
    let first = ["scheme", "property", "nodes", "messages", "counterexample"].map(|key| &lines[0][key]);
    assert_eq!(json!(first), json!(["ubs", "never-retakes-relayed", 100, "any", null]));
    let status =
        |scheme| desk.command(&format!("verify {scheme} --require never-retakes-relayed")).output().unwrap().status;
    assert_eq!((status("ubs").code(), status("far").code()), (Some(0), Some(1)));
}

#[test]
fn run_replays_the_files_of_a_counterexample() {
    for (question, relayed, delivered) in [
        ("far --property never-retakes-relayed", 2, 0),
        ("hsm --property never-retakes-relayed", 2, 0),
        ("hsm --property purged-stays-gone", 4, 1),
        ("far --property eventually-delivers", 0, 0),
        ("ubs --property purged-stays-gone --faults overlap --set acks=gossip", 4, 1),
        ("ubs --property purged-stays-gone --faults restarts", 3, 1),
        ("ubs --property delivers-once --faults trimmed-received", 3, 2),
    ] {
        let desk = Desk::with(&[]);
        let found = &desk.json(&format!("verify {question}"))[0]["counterexample"];
        let arguments: Vec<&str> =
            found["replay"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
        let run = &desk.json(&format!("{} --events events.csv", arguments.join(" ")))[0];
        let events = desk.read("events.csv");
        assert_eq!((&run["relayed"], &run["delivered"]), (&json!(relayed), &json!(delivered)), "{question}\n{events}");
        if question.ends_with("relayed") {
            assert!(events.find("relayed,1,2").unwrap() < events.find("relayed,2,1").unwrap(), "{events}");
        }
    }
}

#[test]
fn a_script_holds_restarts_and_outlives_transfers() {
    let run = |script: &str| {
        let desk = Desk::with(&[
            ("c.csv", "start,end,a,b\n0,10,a,b\n20,30,b,c\n90,91,a,c\n"),
            ("m.csv", "time,source,destination,size,ttl\n0,a,c,1000000,60\n"),
            ("f.csv", &format!("time,node,fault,value\n{script}")),
        ]);
        let line = &desk.json("run --scheme ubs --contacts c.csv --messages m.csv --faults f.csv")[0];
        ["delivered", "aborted", "dropped"].map(|count| line[count].as_u64().unwrap())
    };
    assert_eq!(run(""), [1, 0, 0]);
    assert_eq!(run("15,b,drop,0\n"), [0, 0, 1]);
    assert_eq!(run("15,b,restart,\n"), [1, 0, 0]);
    assert_eq!(run("2,b,restart,\n"), [0, 1, 0]);
    assert_eq!(run("0,a,hold,0\n1,a,admit,0\n"), [0, 1, 0]);
    assert_eq!(run("0,a,hold,0\n1,a,admit,0\n12,a,arrive,0\n13,a,lose-ack,0\n"), [1, 0, 0]);
}

#[test]
fn what_cannot_be_done_is_refused_with_a_remedy() {
    let desk = Desk::with(&[
        ("c.csv", "start,end,a,b\n0,10,a,b\n"),
        ("typo.csv", "time,node,fault,value\n1,a,dorp,0\n"),
        ("late.csv", "time,node,fault,value\n11,a,drop,0\n"),
        ("verdict.csv", "time,node,fault,value\n1,a,verdict,maybe\n"),
    ]);
    for (arguments, said) in [
        ("verify ubs --engine exact --nodes 9 --messages 9", "leave out --engine"),
        ("verify ubs --engine nusmv --nodes any", "give numbers"),
        ("verify epidemic --engine nusmv", "no net for epidemic"),
        ("verify ubs --engine nusmv --set acks=gossip", "acks=lists"),
        ("verify ubs --engine nusmv --faults all", "no faults"),
        ("verify ubs --nodes 1", "--nodes 2"),
        ("verify ubs --property delivers-one", "delivers-once"),
        ("run --contacts c.csv --faults typo.csv", "drop"),
        ("run --contacts c.csv --faults late.csv --events ./late.csv", "would be lost"),
        ("run --contacts c.csv --faults late.csv", "outside the run"),
        ("run --contacts c.csv --scheme far --faults verdict.csv", "false, true"),
    ] {
        let refusal = desk.refusal(arguments);
        assert!(refusal.contains(said), "{arguments}: {refusal}");
    }
}

#[test]
fn a_net_is_listed_stepped_through_drawn_and_translated() {
    let desk = Desk::with(&[]);
    assert!(desk.output("verify net ubs").contains("id ∉ PML(j)"));
    let steps = desk.output("verify net hsm --step --svg hsm.svg");
    assert!(steps.contains("600 s  Rel at site and bus; site hands over message 0"), "{steps}");
    assert!(desk.read("hsm.svg").contains(">C_ICT<"));
    desk.output("verify far --smv far.smv");
    assert!(desk.read("far.smv").contains("CTLSPEC AG !broken_2"));
}

#[test]
#[ignore = "needs NuSMV"]
fn figure_14_is_redrawn() {
    let desk = Desk::with(&[]);
    succeed(&mut desk.command("verify figure14 --out f --sizes 3 --options-size 3 --time-cap 2s"));
    let times = desk.read("f/times.csv");
    assert_eq!(times.lines().count(), 1 + 3 * 3 * 2 + 5 * 3);
    assert!(times.contains("c-both,far,muletrain,,3,3,false,"), "{times}");
    assert!(desk.read("f/c-both.svg").contains("ubs, NuSMV"));
}
