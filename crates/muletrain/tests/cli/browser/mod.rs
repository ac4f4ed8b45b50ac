//! The pages, in a real browser.

mod chromium;

use serde_json::json;

use self::chromium::Chromium;
use crate::Desk;

/// Names that would end an element, a script, an attribute or a comment.
const HOSTILE: [&str; 3] =
    ["</script><script>console.log(1)</script>", "\"><img src=x onerror=console.log(2)>", "<!-- ${x} &amp; 名"];

/// A hash of what is drawn on a canvas.
fn drawing(browser: &mut Chromium, canvas: &str) -> u64 {
    let pixels = format!("(it => it.getContext('2d').getImageData(0, 0, it.width, it.height).data)($({canvas:?}))");
    browser
        .value(&format!("new Uint32Array({pixels}.buffer).reduce((hash, it) => (hash * 31 + it) >>> 0, 0)"))
        .as_u64()
        .unwrap()
}

fn view(desk: &Desk, options: &str, fragment: &str) -> Chromium {
    desk.output(&format!("view {options}"));
    let mut browser = Chromium::start();
    browser.open(&desk.0.path().join("replay.html"), fragment);
    browser.until("'ready' in document.body.dataset");
    browser
}

fn scrub(browser: &mut Chromium, seconds: u64) {
    browser.value(&format!("($('#scrub').value = {seconds}000, $('#scrub').dispatchEvent(new Event('input')))"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_trace_is_replayed_on_a_timeline_and_its_names_stay_text() {
    let [a, b, c] = HOSTILE.map(|name| format!("\"{}\"", name.replace('"', "\"\"")));
    let trace = format!("start,end,a,b\n0,20,{a},{b}\n100,120,{b},{c}\n150,200,{a},{c}\n");
    let messages = format!("time,source,destination,size\n10,{a},{c},250000\n");
    let desk = Desk::with(&[("trace.csv", &trace), ("messages.csv", &messages)]);
    let mut browser = view(&desk, "trace.csv --messages messages.csv --scheme epidemic", "");
    let [a, b, c] = HOSTILE;
    assert_eq!(browser.text("#messages"), format!("0: {a} → {c}, delivered"));
    browser.click("#messages option");
    assert_eq!(browser.text("#hops"), format!("00:00:11 {a} → {b}00:01:41 {b} → {c}"));
    assert_eq!(browser.text("#counts"), "Now: 1 made, 0 delivered, 1 link up.");

    // The rows are in the order of the names, and the relay's is the first.
    let relay = [500.0, 60.0];
    browser.mouse("mouseMoved", relay, json!({}));
    for (seconds, held) in [(50, "250 kB"), (130, "0 B"), (50, "250 kB"), (5, "0 B")] {
        scrub(&mut browser, seconds);
        assert_eq!(browser.text("#tip"), format!("{b}: {held} of 10 MB"));
    }
    assert_ne!(drawing(&mut browser, "#ground"), 0);
    assert_eq!(browser.value("document.querySelectorAll('img, script').length"), 1);
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn a_town_plays_zooms_and_shows_the_path_that_the_engine_reports() {
    let (desk, options) = (Desk::with(&[]), "--duration 3h --scheme ubs");
    desk.output(&format!("run {options} --per-message messages.csv"));
    let messages = desk.read("messages.csv");
    let mut rows = messages.lines().map(|row| row.split(',').collect::<Vec<_>>());
    let at = rows.next().unwrap().iter().position(|name| *name == "hops").unwrap();
    let delivered: Vec<_> = rows.filter(|row| row.contains(&"delivered")).collect();
    let longest = delivered.iter().max_by_key(|row| row[at].parse::<u32>().unwrap()).unwrap();

    let mut browser = view(&desk, options, &format!("#message={}", longest[1]));
    // The first step is the site's uplink, which is no hop.
    assert_eq!(browser.value("$('#hops').children.length - 1").to_string(), longest[at]);
    assert!(browser.text("#hops li:last-child").ends_with(&format!("→ {}", longest[at + 1])));

    let (clock, ground, live) =
        (browser.text("#clock"), drawing(&mut browser, "#ground"), drawing(&mut browser, "#live"));
    browser.click("#play");
    browser.until(&format!("$('#clock').textContent != {clock:?}"));
    browser.click("#play");
    assert!(drawing(&mut browser, "#ground") == ground && drawing(&mut browser, "#live") != live);
    browser.click("#zoom-in");
    assert_ne!(drawing(&mut browser, "#ground"), ground);
    scrub(&mut browser, 3 * 3600);
    assert!(browser.text("#counts").contains(&format!(" {} delivered", delivered.len())));
    browser.assert_quiet();
}

#[test]
#[ignore = "needs Chromium"]
fn hostile_names_stay_text_on_the_map_and_on_the_page_of_a_study() {
    let [a, b, c] = HOSTILE.map(|name| json!(name).to_string());
    let places = format!("{{ name = {b}, x = 0, y = 0 }}, {{ name = {c}, x = 50, y = 0 }}");
    let town = format!("duration = '5min'\n[[group]]\nname = {a}\nplace.at = [{places}]");
    let sweep = format!("[[sweep]]\nname = {b}\nvary.traffic.sources = [{b}, {c}]\nvary.traffic.destinations = [{a}]");
    let study = format!("title = {a}\nscenario = 'town.toml'\nseeds = 2\nschemes = 'ubs,wave'\n{sweep}");
    let desk = Desk::with(&[("town.toml", &town), ("study.toml", &study)]);
    let mut browser = view(&desk, "town.toml", "#message=0");
    browser.click("#show-names");
    assert_eq!(browser.text("#legend"), format!("{} (2)", HOSTILE[0]));
    assert!(browser.text("#hops").contains(HOSTILE[1]));
    browser.assert_quiet();

    desk.output("study study.toml --out out");
    browser.open(&desk.0.path().join("out/index.html"), "");
    assert_eq!([browser.text("h1"), browser.text("h2")], HOSTILE[..2]);
    assert!(browser.text("svg").contains(HOSTILE[2]));
    assert_eq!(browser.value("['svg', 'img, script'].map(it => document.querySelectorAll(it).length)"), json!([4, 0]));
    browser.assert_quiet();
}

#[test]
fn view_does_not_write_over_a_page_that_is_not_its_own() {
    let desk = Desk::with(&[("replay.html", "mine")]);
    assert!(desk.refusal("view --duration 1min").contains("replay.html: is no replay"));
    desk.output("view --duration 1min --out replay.html");
    desk.output("view --duration 2min");
}
