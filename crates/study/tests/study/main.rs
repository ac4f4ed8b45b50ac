//! Statistics, plots, pages and whole studies.

mod plot;
mod stats;
