//! Seeded random streams. Each fixed chunk of work has its own, so results do not depend on the thread count.

use rand::SeedableRng;
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

pub type Stream = Xoshiro256PlusPlus;

/// The `index`-th independent stream of `seed`.
pub fn stream(seed: u64, index: u64) -> Stream {
    Stream::seed_from_u64(derive(seed, index))
}

/// The `index`-th independent seed of `seed`.
pub fn derive(seed: u64, index: u64) -> u64 {
    let mix = |value| rand::Rng::next_u64(&mut SplitMix64::seed_from_u64(value));
    mix(mix(seed) ^ index)
}
