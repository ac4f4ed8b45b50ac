//! Seeded random streams, one for each purpose, so that drawing more for one never shifts another.

use rand::SeedableRng;

/// The generator of every stream. Its output is fixed by its algorithm, whatever the platform.
pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream for a purpose (such as `"movement"`) and one of its members (such as a node), under a run's seed.
pub fn stream(seed: u64, purpose: &str, member: u64) -> Stream {
    let named = purpose.bytes().fold(mix(seed), |state, byte| mix(state ^ u64::from(byte)));
    Stream::seed_from_u64(mix(named ^ member))
}

/// Scrambles a number, one to one: a step of SplitMix64.
#[inline]
pub fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
