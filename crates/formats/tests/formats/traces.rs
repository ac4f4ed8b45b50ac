use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use muletrain_core::contact::link_events;
use muletrain_core::random::mix;
use muletrain_core::{Bytes, Span, Time};
use muletrain_files::{Notes, Result};
use muletrain_formats::NodeNames;
use muletrain_formats::messages::read_messages;
use muletrain_formats::trace::{Trace, TraceFormat, TraceOptions, write_csv, write_one};

fn options() -> TraceOptions {
    TraceOptions::at("250kB/s".parse().unwrap())
}

fn in_file<T>(text: &str, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("2072007"), text).unwrap();
    read(&folder.path().join("2072007"))
}

fn read_with(text: &str, options: TraceOptions) -> Result<(Trace, String)> {
    let mut notes = Notes::default();
    let trace = in_file(text, |path| Trace::read(path, &options, &mut notes))?;
    Ok((trace, notes.iter().collect()))
}

fn as_csv(trace: &Trace) -> String {
    let mut out = Vec::new();
    write_csv(&mut out, &trace.nodes, &[], trace.contacts.iter().copied()).unwrap();
    String::from_utf8(out).unwrap().replace("start,end,a,b\n", "")
}

#[test]
fn every_form_is_recognised_and_gives_the_same_contacts() {
    for (format, text) in [
        (TraceFormat::Csv, "b,a,Start (min),end\n10,9,0,40\n9,2,1,80\n"),
        (TraceFormat::Pairs, "Our trace\n9 2 60 80\n10 9 20 40\n9 10 0 20\n2 2 5 6\n"),
        (TraceFormat::Haggle, "9 10 0 30 1 0\n10 9 5 40 1 0\n2 9 60 80 1 0\n9 77 3 4 1 0\n"),
        (
            TraceFormat::One,
            "0 C M1 9 10 5\n0 CONN 9 10 up\n5 CONN 10 9 up\n30 CONN 9 10 down\n40 CONN 9 10 down\n60 CONN 2 9 up\n80 CONN 2 9 down\n",
        ),
        (
            TraceFormat::Dtnsim2,
            "@0 9 <-> 10 up\n@5 9 <-> 10 up\n@40 9 <-> 10 down\n@50 2 <-> 9 down\n@60 2 <-> 9 up\n@80 2 <-> 9 down\n",
        ),
        (TraceFormat::Sociopatterns, "t\ti\tj\n20\t9\t10\n40\t10\t9\n80\t2\t9\n"),
    ] {
        let (trace, _) = read_with(text, options()).unwrap();
        assert_eq!((trace.format, as_csv(&trace).as_str()), (format, "0,40,9,10\n60,80,2,9\n"));
    }
}

#[test]
fn dieselnet_takes_its_date_from_the_name_and_durations_from_bytes() {
    let row = "x y 00:00:10 500000 null null false\n";
    let (trace, notes) = read_with(&format!("{row}{row}y x 00:00:11 500000 72.5 42.3 true\n"), options()).unwrap();
    assert_eq!(as_csv(&trace), "1170806410,1170806413,x,y\n");
    assert_eq!(trace.bytes, Some(vec![Bytes(1_000_000)]));
    assert!(notes.contains("1 duplicate row"), "{notes}");
}

#[test]
fn a_scan_period_lengthens_contacts_before_they_merge() {
    let text = "1 2 100 100\n1 2 220 220\n1 2 500 500\n";
    assert!(read_with(text, options()).unwrap().1.contains("3 of 3 contacts (100%)"));
    let (trace, _) = read_with(text, TraceOptions { scan_period: Span::SECOND * 120, ..options() }).unwrap();
    assert_eq!(as_csv(&trace), "100,340,1,2\n500,620,1,2\n");
}

#[test]
fn random_rows_merge_as_a_second_by_second_count_says() {
    for (seed, nodes) in [(1, 3), (2, 12), (3, 400)] {
        let draw = |row: u64, what: u64, below: u64| mix(mix(seed) + 4 * row + what) % below;
        let rows = (0..1500).map(|n| (draw(n, 0, nodes), draw(n, 1, nodes), draw(n, 2, 3000), draw(n, 3, 12)));
        // In half seconds, so that contacts a second apart leave a gap.
        let covered = |(a, b, start, length): (u64, u64, u64, u64)| {
            (2 * start..=2 * (start + length)).map(move |half| (a.min(b), a.max(b), half))
        };
        let halves: BTreeSet<_> = rows.clone().filter(|row| row.0 != row.1).flat_map(covered).collect();
        let starts = halves.iter().filter(|(a, b, half)| !halves.contains(&(*a, *b, half.wrapping_sub(1))));
        let mut expected: Vec<_> = starts.map(|&(a, b, half)| (half, a, b)).collect();
        expected.sort();
        let as_row = |&(start, a, b): &(u64, u64, u64)| {
            format!("{},{},{a},{b}\n", start / 2, (start..).find(|half| !halves.contains(&(a, b, *half))).unwrap() / 2)
        };
        for ending in ["\n", "\r\n", " \n"] {
            let text: String =
                rows.clone().map(|(a, b, start, n)| format!("{a} {b} {start} {}{ending}", start + n)).collect();
            assert_eq!(
                as_csv(&read_with(&text, options()).unwrap().0),
                expected.iter().map(as_row).collect::<String>()
            );
        }
    }
}

#[test]
fn what_is_written_reads_back() {
    let (trace, _) = read_with("start,end,a,b\n0.5,2,=x,\"b,2\"\n2,2,=x,c\n", options()).unwrap();
    assert_eq!(read_with(&format!("start,end,a,b\n{}", as_csv(&trace)), options()).unwrap().0, trace);
    let mut out = Vec::new();
    write_one(&mut out, &trace.nodes, &[], link_events(&trace.contacts)).unwrap();
    assert_eq!(read_with(str::from_utf8(&out).unwrap(), options()).unwrap().0.contacts, trace.contacts);
}

#[test]
fn other_peoples_headings_and_clocks_give_the_same_contact() {
    let clean = read_with("start,end,a,b\n1741082390,1741082410,x,y\n", options()).unwrap().0.contacts;
    let numbered = [("a", "1"), ("b", "2"), ("start", "4"), ("end", "5")];
    for (text, choices, remark) in [
        (
            "src,dst,start,end,delay\nx,y,1741082390,1741082410,2\n\ny,x,1741082390,1741082410,2\n",
            &[][..],
            "ignored the column `delay`",
        ),
        ("date,start,end,a,b\n2025-03-04,095950,100010,x,y\n", &[], "as hhmmss"),
        ("date,start,end,a,b\n2025-03-04,9:59:50,10:00:10,x,y\n", &[], ""),
        ("startMs,endMs,a,b\n1741082390000,1741082410000,x,y\n", &[], "took `startMs` for `start`"),
        ("start (ms),end,a,b\n1741082390000,1741082410000,x,y\n", &[], ""),
        ("start,duration,a,b\n1741082390,20,x,y\n", &[], ""),
        ("start_date,start_time,end_date,end_time,a,b\n2025-03-04,9:59:50,2025-03-04,10:00:10,x,y\n", &[], ""),
        ("year,month,day,start,end,a,b\n2025,3,4,9:59:50,10:00:10,x,y\n", &[], ""),
        ("start,end,a,b\n1741082390,1741082400,x,y\nstart,end,a,b\n1741082400,1741082410,x,y\n", &[], ""),
        ("x y 1741082390 1741082410\n", &[], "took its columns for `a b start end`"),
        ("von,bis,a,b\n1741082390,1741082410,x,y\n", &[("start", "von"), ("end", "bis")], ""),
        ("x y 0 1741082390 1741082410\n", &numbered, ""),
    ] {
        let (trace, notes) = read_with(text, TraceOptions { columns: crate::columns(choices), ..options() }).unwrap();
        assert!(trace.contacts == clean && notes.contains(remark), "{text}: {notes}");
    }
}

#[test]
fn times_of_day_are_put_on_their_own_days() {
    let read = |text: &str| as_csv(&read_with(text, options()).unwrap().0);
    assert_eq!(read("date,start,end,a,b\n1970-01-01,23:58,00:03,x,y\n"), "86280,86580,x,y\n");
    assert_eq!(read("day,start,end,a,b\n0,0:01,0:02,x,y\n1,0:01,0:02,x,y\n"), "60,120,x,y\n86460,86520,x,y\n");
    assert_eq!(read("start (ms),end,a,b\n1000,2000,x,y\n"), "1,2,x,y\n");
}

#[test]
fn numbers_that_are_no_seconds_are_refused() {
    let read = |time: fn(u32) -> String| {
        let rows: String = (0..20).map(|at| format!("{},{},x,y\n", time(40 * at), time(40 * at + 20))).collect();
        read_with(&format!("start,end,a,b\n{rows}"), options())
    };
    assert!(read(|s| format!("14{:02}{:02}", s / 60, s % 60)).unwrap_err().remedy().contains("(hhmmss)"));
    assert!(read(|s| (f64::from(s) / 86_400.0).to_string()).unwrap_err().problem().contains("spreadsheet"));
    assert_eq!(read(|s| (140_000 + s).to_string()).unwrap().0.contacts.len(), 20);
}

#[test]
fn faults_and_doubts_are_refused() {
    for (text, expected) in [
        ("start,end,a,b\n1,2,x,y\n9,3,x,y\n", ":3: the contact ends at 3, before it starts at 9"),
        ("start,finish,a,b\n1,2,3,4\n", ":1: there is no column `end`"),
        ("t0,t1,u,v\n1,2,3,4\n", ":1: the columns `t0,t1,u,v` are not known"),
        ("10 20 1 2\n30 40 1 2\n50 60 1 2\n", "more like times than nodes"),
        ("1 2 1000\n2 3 1020\n", "20 s steps"),
        ("1 2 x 4\n1 2 3 4\n", ":1: column 3 is `x`"),
        ("1 2 3 4\n1 2 3\n", ":2: the row has 3 cells"),
        ("start,end,a,b\n170000000000,170000000001,x,y\n", "with (ms)"),
        ("start,end,a,b\n", "has no contacts"),
        ("20 1 2\n#N/A 1 2\n", ":2: column 1 is `#N/A`"),
        ("1 8 121 121 1\n", "not a contact trace"),
        ("1 2 3 4\n1 2 5 6\n1 2 9 8\n", ":3: the contact ends at 8"),
        ("hello\n", "not a contact trace"),
    ] {
        let error = read_with(text, options()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn names_are_ordered_with_numbers_by_value() {
    let ordered = ["007", "7", "10", "99999999999999999999999", "bus", "bus9", "bus10"];
    let nodes = NodeNames::new(ordered.iter().rev().map(|name| name.to_string()));
    assert_eq!(nodes.iter().map(|(_, name)| name).collect::<Vec<_>>(), ordered);
}

#[test]
fn messages_are_checked_and_sorted_stably() {
    let nodes = NodeNames::new(["weir", "mill"].map(String::from));
    let read = |rows: &str| {
        in_file(&format!("time,source,destination,size\n{rows}"), |path| {
            read_messages(muletrain_files::Text::open(path)?, &nodes, None, &mut Notes::default())
        })
    };
    let sorted: Vec<_> = read("5,weir,mill,2kB\n5,mill,weir,1\n0,mill,weir,3\n").unwrap();
    let sorted: Vec<_> = sorted.iter().map(|message| (message.time, message.size.0)).collect();
    assert_eq!(sorted, [(Time::ZERO, 3), (Time(5_000_000), 2000), (Time(5_000_000), 1)]);
    for (rows, expected) in
        [("0,wier,mill,1", "did you mean `weir`"), ("0,mill,mill,1", "its own source"), ("0,weir,mill,0", "above zero")]
    {
        assert!(read(rows).unwrap_err().to_string().contains(expected), "{rows}");
    }
}

fn public(name: &str) -> Trace {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/traces").join(name);
    Trace::read(&path, &options(), &mut Notes::default()).unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn public_traces_have_their_published_counts() {
    for (name, nodes, contacts) in [
        ("infocom06.txt", 98, 148_784),
        ("infocom05.Exp3.dat", 41, 17_712),
        ("intel.Exp1.dat", 9, 1001),
        ("intel.one.tsv", 9, 1001),
    ] {
        let trace = public(name);
        assert_eq!((trace.nodes.len(), trace.contacts.len()), (nodes, contacts), "{name}");
    }
    for (name, nodes, rows) in
        [("dieselnet", 33, 8512), ("hospital.tij.csv", 75, 32_424), ("reality.dtnsim2.txt", 102, 84_480)]
    {
        let trace = public(name);
        assert_eq!((trace.nodes.len(), trace.rows), (nodes, rows), "{name}");
    }
    let infocom = public("infocom06.txt");
    assert_eq!(infocom.end() - infocom.start(), Span::SECOND * 337_418);
    let durations = |name| {
        let mut durations: Vec<Span> = public(name).contacts.iter().map(|contact| contact.duration()).collect();
        durations.sort();
        durations
    };
    assert_eq!(durations("intel.Exp1.dat"), durations("intel.one.tsv"));
}

#[test]
fn a_contact_plan_of_ion_gives_contacts_with_rates_and_says_what_it_leaves() {
    let read = |text: &str| read_with(text, options());
    let plan = "## begin ionadmin\n1 1 ''\ns\n@ 1970/01/01-00:01:00\na contact -1 0 1 1 0\na contact +0 +30 1 2 500\n\
                a contact +0 +30 2 1 400\n# next\na contact 1970/01/01-00:02:00 +90 2 3 100\na range +0 +30 1 2 1\nm horizon +0\n";
    let (trace, notes) = read(plan).unwrap();
    let periods = Vec::from_iter(trace.contacts.iter().map(|it| (it.start.as_secs_f64(), it.end.as_secs_f64())));
    assert_eq!((trace.format, periods), (TraceFormat::Ion, vec![(60.0, 90.0), (120.0, 150.0)]));
    assert_eq!(Vec::from_iter(trace.rates.unwrap().iter().map(|rate| rate.bits_per_second())), [3200, 800]);
    assert!(["register", "light time", "both ways", "lower rate"].iter().all(|it| notes.contains(it)), "{notes}");
    for bad in [
        "a contact +9 1970/01/01-00:02:00 1 2 5",
        "a contact 9 +20 1 2 5",
        "a contact +9 +20 1 2 0",
        "d contact +0 1 2",
    ] {
        assert!(read(&format!("a contact +0 +5 1 2 5\n{bad}\n")).is_err(), "{bad}");
    }
}

#[test]
fn ends_that_report_different_rates_get_the_lower_in_either_order() {
    for rows in ["0,10,a,b,1Mbps\n0,10,b,a,2Mbps\n", "0,10,b,a,2Mbps\n0,10,a,b,1Mbps\n"] {
        let (trace, _) = read_with(&format!("start,end,a,b,rate\n{rows}"), options()).unwrap();
        assert_eq!(Vec::from_iter(trace.rates.unwrap().iter().map(|rate| rate.bits_per_second())), [1_000_000]);
    }
}
