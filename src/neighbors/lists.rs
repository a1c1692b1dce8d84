//! The result of a nearest-neighbour search.

use crate::numeric::Buffer;
use crate::numeric::simd::*;

/// For each query, its k nearest points in ascending distance. Ties go to the lower row.
pub struct NeighborLists {
    pub(super) k: usize,
    pub(super) packing: KeyPacking,
    /// k keys for each slot. They are infinite where a query has fewer neighbours.
    pub(super) keys: Buffer<f64>,
    /// The slot of each query. Slots are in the order in which the queries were searched.
    pub(super) query_slots: Buffer<u32>,
    /// The recall on a sample of the points, or `None` if the search was exact.
    pub recall: Option<f64>,
}

impl NeighborLists {
    /// The row and squared Euclidean distance of each neighbour of `query`.
    pub fn get(&self, query: usize) -> impl Iterator<Item = (u32, f64)> + Clone {
        self.get_by_slot(self.query_slots[query] as usize)
    }

    pub(super) fn get_by_slot(&self, slot: usize) -> impl Iterator<Item = (u32, f64)> + Clone {
        self.packing.unpack_list(&self.keys[slot * self.k..][..self.k])
    }
}

/// Packs a squared distance and an id into one f64 that sorts by both. The distance is rounded to 28 bits
/// (fewer above 2²⁴ points), so that ties survive a change of units and are broken by id.
#[derive(Clone, Copy)]
pub struct KeyPacking {
    pub id_mask: u64,
}

impl KeyPacking {
    pub fn new(id_count: usize) -> Self {
        Self { id_mask: (id_count as u64).next_power_of_two().max(1 << 24) - 1 }
    }

    #[inline(always)]
    pub fn pack<S: Simd>(self, squared: f64x8<S>, id: u32) -> f64x8<S> {
        let rounded = (squared.bitcast::<u64x8<S>>() + self.id_mask / 2) & !self.id_mask;
        (rounded | u64::from(id)).bitcast()
    }

    #[inline(always)]
    pub fn pack_one(self, squared: f64, id: u32) -> f64 {
        f64::from_bits((squared.to_bits() + self.id_mask / 2) & !self.id_mask | u64::from(id))
    }

    #[inline(always)]
    pub fn get_id(self, key_bits: u64) -> u32 {
        (key_bits & self.id_mask) as u32
    }

    /// The id and squared distance of each finite key of a sorted list.
    #[inline]
    pub fn unpack_list(self, keys: &[f64]) -> impl Iterator<Item = (u32, f64)> + Clone {
        let bits = keys.iter().take_while(|key| key.is_finite()).map(|key| key.to_bits());
        bits.map(move |bits| (self.get_id(bits), f64::from_bits(bits & !self.id_mask)))
    }

    /// A point whose squared distance exceeds a key by this factor has a larger key.
    #[inline(always)]
    pub fn slack(self) -> f64 {
        1.0 + 2.0 * self.id_mask as f64 * f64::EPSILON
    }
}

/// Inserts `key` into the sorted list `keys` if it is below the last, which is dropped.
#[inline]
pub fn insert_key(keys: &mut [f64], key: f64) {
    let index = keys.partition_point(|&other| other < key);
    if index < keys.len() {
        keys.copy_within(index..keys.len() - 1, index + 1);
        keys[index] = key;
    }
}
