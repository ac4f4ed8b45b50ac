//! The few things of Java's that decide what The ONE draws and prints, from the specifications in Java's API docs.

mod random;
mod text;

pub(crate) use self::random::{Random, hash_code};
pub(crate) use self::text::{Fixed, Shortest};
