//! Headless Chromium, driven by its DevTools protocol over a pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --remote-debugging-pipe --window-size=1200,800";

/// A browser with one page.
pub struct Chromium {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Chromium {
    /// Starts the program that `CHROMIUM` names, or else `chromium`.
    pub fn start() -> Self {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        let mut command = Command::new("sh");
        // It reads commands from its third descriptor, and answers on its fourth.
        command.args(["-c", r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"]);
        command.args(FLAGS.split_whitespace()).args(is_root.then_some("--no-sandbox"));
        command
            .arg("--host-resolver-rules=MAP * ~NOTFOUND")
            .arg(format!("--user-data-dir={}", profile.path().display()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self { child, answers, session: None, calls: 0, events: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let mut attached = browser.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}));
        browser.session = Some(attached["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn next(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        assert!(bytes.pop().is_some(), "Chromium is missing, or has ended");
        serde_json::from_slice(&bytes).unwrap()
    }

    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        self.session.iter().for_each(|session| call["sessionId"] = session.clone());
        self.child.stdin.as_mut().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.next();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn open(&mut self, file: &Path, fragment: &str) {
        self.events.clear();
        self.call("Page.navigate", json!({"url": format!("file://{}{fragment}", file.display())}));
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            let event = self.next();
            self.events.push(event);
        }
    }

    /// The value of a JavaScript expression, once the page has had two frames to settle in. `$` finds an element.
    pub fn value(&mut self, expression: &str) -> Value {
        let frame = "await new Promise(requestAnimationFrame)";
        let expression =
            format!("(async $ => {{ {frame}; {frame}; return {expression}; }})(it => document.querySelector(it))");
        let mut answer = self
            .call("Runtime.evaluate", json!({"expression": expression, "awaitPromise": true, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.value(&format!("$({selector:?}).textContent")).as_str().unwrap().to_owned()
    }

    /// Waits for a JavaScript condition, for at most a minute.
    pub fn until(&mut self, condition: &str) {
        let began = std::time::Instant::now();
        while self.value(&format!("Boolean({condition})")) != true {
            self.assert_quiet();
            assert!(began.elapsed().as_secs() < 60, "it never came true: {condition}");
        }
    }

    pub fn mouse(&mut self, kind: &str, [x, y]: [f64; 2], mut more: Value) {
        (more["type"], more["x"], more["y"]) = (kind.into(), x.into(), y.into());
        self.call("Input.dispatchMouseEvent", more);
    }

    pub fn middle(&mut self, selector: &str) -> [f64; 2] {
        let middle = format!(
            "(box => [box.x + box.width / 2, box.y + box.height / 2])($({selector:?}).getBoundingClientRect())"
        );
        serde_json::from_value(self.value(&middle)).unwrap()
    }

    pub fn click(&mut self, selector: &str) {
        let middle = self.middle(selector);
        for kind in ["mousePressed", "mouseReleased"] {
            self.mouse(kind, middle, json!({"button": "left", "clickCount": 1}));
        }
    }

    /// The page has thrown, logged and opened nothing, and has asked for nothing but itself.
    pub fn assert_quiet(&self) {
        let is_noise = |event: &&Value| match event["method"].as_str().unwrap_or_default() {
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Page.javascriptDialogOpening" => true,
            // Reading a canvas back, as the tests do, earns a hint on speed.
            "Log.entryAdded" => event["params"]["entry"]["source"] != "rendering",
            "Network.requestWillBeSent" => event["params"]["type"] != "Document",
            _ => false,
        };
        assert_eq!(self.events.iter().find(is_noise), None);
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // It ends, with all its processes, when its pipe closes.
        drop(self.child.stdin.take());
        let _ = std::io::copy(&mut self.answers, &mut std::io::sink());
        let _ = self.child.wait();
    }
}
