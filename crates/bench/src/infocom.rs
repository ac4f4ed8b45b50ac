//! The paper's trace experiment: Infocom06, 10 MB buffers, 250 kB/s, 500 min.

use std::path::PathBuf;

use crate::measure::Cost;
use crate::{Bench, Result};

pub struct Infocom {
    pub contacts: PathBuf,
    pub messages: PathBuf,
}

impl Infocom {
    /// Its files, or a line that says why the benchmark is left out.
    pub fn find(bench: &Bench) -> Option<Self> {
        let Some(traces) = bench.data.as_ref().map(|data| data.join("traces")) else {
            println!("Left out: it needs --data.");
            return None;
        };
        Some(Self { contacts: traces.join("infocom06.txt"), messages: traces.join("infocom06-messages.csv") })
    }

    /// Our run of it.
    pub fn measure(&self, bench: &Bench, scheme: &str, resend: bool) -> Result<Cost> {
        let mut command = bench.run_command(scheme);
        command.arg("--contacts").arg(&self.contacts).arg("--messages").arg(&self.messages);
        bench.median(command.args(["--set", &format!("resend={resend}")]))
    }
}
