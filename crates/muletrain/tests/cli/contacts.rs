use crate::Desk;

#[test]
fn contacts_are_written_merged_in_either_form() {
    let desk = Desk::with(&[("t.txt", "2 1 10 20\n1 2 20 30.5\n3 1 15 15\n")]);
    desk.output("contacts --contacts t.txt --out c.csv");
    assert_eq!(desk.read("c.csv"), "start,end,a,b\n10,30.5,1,2\n15,15,1,3\n");
    let one = "10 CONN 1 2 up\n15 CONN 1 3 up\n15 CONN 1 3 down\n20 CONN 1 2 down\n";
    assert_eq!(desk.output("contacts t.txt --to one --duration 10s"), one);
}

#[test]
fn a_name_that_ends_in_gz_is_gzipped() {
    let desk = Desk::with(&[("t.txt", "2 1 10 20\n")]);
    desk.output("contacts t.txt --out c.csv.gz");
    assert!(std::fs::read(desk.0.path().join("c.csv.gz")).unwrap().starts_with(&[0x1f, 0x8b]));
    assert_eq!(desk.output("contacts c.csv.gz"), "start,end,a,b\n10,20,1,2\n");
    assert!(desk.refusal("contacts t.txt --format one").contains("--format names the form of the input"));
}

#[test]
fn an_input_is_never_overwritten() {
    let desk = Desk::with(&[("t.txt", "2 1 10 20\n")]);
    assert!(desk.refusal("contacts t.txt --out ./t.txt").contains("is an input too"));
    assert_eq!(desk.read("t.txt"), "2 1 10 20\n");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Desk::with(&[]).command("contacts").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_failure_but_not_bad_input() {
    let desk = Desk::with(&[]);
    for arguments in ["schemes", "contacts --out /dev/full", "run --scheme far --events /dev/full"] {
        let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
        let output = desk.command(arguments).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot be written"), "{arguments}");
    }
}

#[test]
fn several_radios_are_told_apart() {
    let scenario = "duration = '100s'
        [[group]]
        name = 'bus'
        count = 1
        movement = { model = 'route', stops = [{ x = 0, y = 0 }, { x = 1000, y = 0 }], speed = '10m/s', wait = '0s' }
        radio = [{ name = 'main' }, { name = 'long range', range = '300m' }]
        [[group]]
        name = 'mast'
        place.at = [{ x = 500, y = 0 }]
        range = '1km'
        radio = [{ name = 'long range' }, { name = 'main' }]";
    let desk = Desk::with(&[("s.toml", scenario)]);
    for file in ["c.csv", "c.one"] {
        desk.output(&format!("contacts s.toml --out {file}"));
        assert!(desk.notes(&format!("contacts {file}")).contains("names several radios"), "{file}");
    }
    let csv = desk.read("c.csv");
    let past_times: Vec<_> = csv.lines().filter_map(|line| line.splitn(3, ',').last()).collect();
    assert_eq!(past_times, ["a,b,radio", "bus1,mast1,long range", "bus1,mast1,main"]);
    let one = desk.read("c.one");
    assert!(one.contains(" CONN 0 1 up long_range\n") && one.contains(" CONN 0 1 down main\n"), "{one}");
}

#[test]
fn a_trace_whose_names_have_colons_is_not_taken_for_gps_fixes() {
    for row in [
        "02:00:00:00:00:01 02:00:00:00:00:02 08:00:00 500000 70.1 40.2 true\n",
        "02:00:00:00:00:01 02:00:00:00:00:02 10 20\n",
        "bus:1 bus:2 10 20\n",
    ] {
        let desk = Desk::with(&[("3012007", row)]);
        assert_eq!(desk.output("contacts 3012007"), desk.output("contacts --contacts 3012007"), "{row}");
    }
}
