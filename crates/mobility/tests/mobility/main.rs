//! Tests of geometry, streets, movement and contacts.

mod finder;
mod models;
mod projection;
mod streets;
