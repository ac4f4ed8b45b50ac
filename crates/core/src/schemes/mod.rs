//! The built-in schemes, one to a file.

mod blind;
mod direct;
mod epidemic;
mod far;
mod hsm;
mod maxprop;
mod prophet;
mod random;
mod spray_and_wait;
mod ubs;
mod wave;

pub(crate) use direct::Direct;

use crate::scheme::SchemeInfo;

/// The schemes that are shown side by side unless others are asked for: the paper's three, then the baselines.
pub const COMPARED: [&str; 9] =
    ["far", "hsm", "ubs", "epidemic", "prophet", "random", "wave", "direct", "spray-and-wait"];

pub(crate) fn built_in() -> Vec<SchemeInfo> {
    vec![
        far::info(),
        hsm::info(),
        ubs::info(),
        epidemic::info(),
        prophet::info(),
        random::info(),
        wave::info(),
        direct::info(),
        spray_and_wait::info(),
        maxprop::info(),
    ]
}
