//! Every reader and writer, through the crate's public interface.

mod files;
mod gtfs;
mod maps;
mod movement;
mod places;
mod table;
mod traces;
