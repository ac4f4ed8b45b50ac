//! Every reader and writer, through the crate's public interface.

mod files;
mod maps;
mod table;
mod traces;
