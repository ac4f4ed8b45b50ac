//! Tests of geometry, streets, movement and contacts.

mod projection;
mod streets;
