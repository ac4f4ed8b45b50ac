//! Each scheme against Epidemic on Infocom06, and its memory.

use crate::infocom::Infocom;
use crate::measure::{SCHEMES, verdict};
use crate::{Bench, Result};

pub fn run(bench: &Bench) -> Result<()> {
    let Some(infocom) = Infocom::find(bench) else { return Ok(()) };
    println!("| scheme | resend | CPU (ms) | × Epidemic | at most 2 | memory (MB) | under 64 |");
    println!("|---|---|--:|--:|---|--:|---|");
    for resend in [true, false] {
        let mut epidemic_s = None;
        for scheme in SCHEMES.into_iter().filter(|scheme| *scheme == "epidemic" || bench.wants(scheme)) {
            let cost = infocom.measure(bench, scheme, resend)?;
            let ratio = cost.cpu_s / *epidemic_s.get_or_insert(cost.cpu_s);
            println!(
                "| {scheme} | {resend} | {:.0} | {ratio:.2} | {} | {:.0} | {} |",
                cost.cpu_s * 1e3,
                verdict(ratio <= 2.0),
                cost.memory_mb,
                verdict(cost.memory_mb < 64.0),
            );
        }
    }
    Ok(())
}
