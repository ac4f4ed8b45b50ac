//! Every reader and writer, through the crate's public interface.

mod files;
mod table;
mod traces;
