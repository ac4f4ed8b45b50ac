//! Studies: sweeps and seeds to tables, plots and a page.

pub mod page;
pub mod plot;
pub mod stats;
