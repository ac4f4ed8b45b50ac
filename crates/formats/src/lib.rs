//! Readers and writers of outside formats, one module for each, on plumbing that they all share.

mod error;
pub mod input;
mod notes;
pub mod output;
pub mod table;
pub mod text;

pub use error::{Error, Result, printable, quoted};
pub use notes::{Notes, counted, grouped};
pub use output::{AtomicFile, write_file};
pub use table::{CsvWriter, Row, Table};
pub use text::Text;
