//! The engine against exact cases, a naive reference and its invariants.

mod air;
mod baselines;
mod behaviour;
mod bound;
mod cases;
mod ceiling;
mod dear_ranks;
mod drover;
mod harness;
mod invariants;
mod layers;
mod priorities;
mod random_world;
mod reference;
mod rivals;
mod shields;
