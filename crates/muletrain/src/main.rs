//! The `muletrain` program, with the built-in schemes.

use std::process::ExitCode;

use muletrain_core::Registry;

fn main() -> ExitCode {
    muletrain::main(&Registry::default(), std::env::args_os()).into()
}
