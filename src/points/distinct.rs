//! Detection of duplicate rows.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::{Metric, Points};
use crate::numeric::parallel::CHUNK;
use crate::numeric::random;
use crate::numeric::simd::*;

/// The distinct positions of a point set, numbered in order of first occurrence.
pub(crate) struct Distinct {
    /// The first row at each position.
    pub first_rows: Vec<u32>,
    /// The position of each row.
    pub of_row: Vec<u32>,
}

impl Distinct {
    /// `None` if no two rows coincide. Empty sparse rows have no position, and coincide with nothing.
    pub fn find(points: &Points) -> Option<Self> {
        let slots = (0..(2 * points.len()).next_power_of_two()).into_par_iter().with_min_len(CHUNK);
        let key_count = if points.is_sparse() { 0 } else { points.dim() as u64 };
        let keys = (0..key_count).map(|axis| random::derive(0, axis)).collect();
        let row_mask = u32::MAX >> (points.len() as u32).leading_zeros();
        let table =
            RowTable { points, keys, row_mask, slots: slots.map(|_| AtomicU32::new(EMPTY)).collect() };
        let mut of_row = vec![0; points.len()];
        table.insert_all(&mut of_row);
        if (0..).zip(&of_row).fold(true, |is_distinct, (row, &first)| is_distinct & (first == row)) {
            return None;
        }
        table.insert_all(&mut of_row);
        let mut first_rows = Vec::new();
        for row in 0..of_row.len() {
            of_row[row] = if of_row[row] as usize == row {
                first_rows.push(row as u32);
                first_rows.len() as u32 - 1
            } else {
                of_row[of_row[row] as usize]
            };
        }
        Some(Self { first_rows, of_row })
    }
}

const EMPTY: u32 = u32::MAX;
/// The rows whose slots are prefetched together, since an atomic operation waits for its cache miss.
const BATCH_ROWS: usize = 32;

#[derive(Default)]
struct RowBuffers {
    dense: [Vec<f64>; 2],
    sparse: [Vec<(u32, f64)>; 2],
}

/// A concurrent open-addressing hash table. Each slot stores the lowest row at one position.
struct RowTable<'a> {
    points: &'a Points<'a>,
    /// A random hash key for each axis.
    keys: Vec<u64>,
    /// The bits of a slot that hold its row. The others hold bits of the hash, which saves most comparisons.
    row_mask: u32,
    slots: Vec<AtomicU32>,
}

impl RowTable<'_> {
    /// Inserts every row. Writes the previously stored row at its position, or the row itself if there was none.
    /// In a second call, that is the lowest row at the position.
    fn insert_all(&self, stored_rows: &mut [u32]) {
        let min_batches = CHUNK / BATCH_ROWS / self.points.dim().min(64);
        let batches = stored_rows.par_chunks_mut(BATCH_ROWS).enumerate().with_min_len(min_batches);
        batches.for_each_init(RowBuffers::default, |buffers, (batch, stored_rows)| {
            let rows = batch * BATCH_ROWS..batch * BATCH_ROWS + stored_rows.len();
            let mut hashes = [0; BATCH_ROWS];
            hashes.iter_mut().zip(rows.clone()).for_each(|(hash, row)| *hash = self.hash_row(row, buffers));
            vectorized!(simd => hashes.iter().for_each(|&hash| prefetch(simd, self.get_slot(hash as usize))));
            for ((stored_row, row), hash) in stored_rows.iter_mut().zip(rows).zip(hashes) {
                *stored_row =
                    if self.points.is_empty_row(row) { row as u32 } else { self.insert(row, hash, buffers) };
            }
        });
    }

    #[inline]
    fn insert(&self, row: usize, hash: u64, buffers: &mut RowBuffers) -> u32 {
        let entry = (hash >> 32) as u32 & !self.row_mask | row as u32;
        let mut index = hash as usize;
        loop {
            let slot = self.get_slot(index);
            let Err(other) = slot.compare_exchange(EMPTY, entry, Relaxed, Relaxed) else { return row as u32 };
            if other ^ entry <= self.row_mask
                && self.are_equal(row, (other & self.row_mask) as usize, buffers)
            {
                return slot.fetch_min(entry, Relaxed) & self.row_mask;
            }
            index = index.wrapping_add(1);
        }
    }

    #[inline]
    fn get_slot(&self, index: usize) -> &AtomicU32 {
        &self.slots[index & (self.slots.len() - 1)]
    }

    /// Scaled copies of a vector differ by rounding after normalization, so those compare as f32.
    #[inline]
    fn get_bits(&self, x: f64) -> u64 {
        // Adding 0 turns -0 into +0.
        (if self.points.metric() == Metric::Cosine { f64::from(x as f32) } else { x } + 0.0).to_bits()
    }

    /// NH (Black et al.) of the keyed coordinates, which has no serial dependency, and a final avalanche.
    #[inline]
    fn hash_row(&self, row: usize, buffers: &mut RowBuffers) -> u64 {
        let add_term = |sum: u64, x: f64, key: u64| {
            let word = self.get_bits(x).wrapping_add(key);
            sum.wrapping_add((word >> 32) * (word & 0xFFFF_FFFF))
        };
        let sum = if self.points.is_sparse() {
            let entries = self.points.read_nonzeros(row, &mut buffers.sparse[0]).iter();
            entries.fold(0, |sum, &(column, x)| add_term(sum, x, random::derive(0, column.into())))
        } else {
            let entries = self.points.read_row(row, &mut buffers.dense[0]).iter().zip(&self.keys);
            entries.fold(0, |sum, (&x, &key)| add_term(sum, x, key))
        };
        let product = u128::from(sum) * 0x9E37_79B9_7F4A_7C15;
        product as u64 ^ (product >> 64) as u64
    }

    fn are_equal(&self, row: usize, other: usize, buffers: &mut RowBuffers) -> bool {
        let RowBuffers { dense: [dense, other_dense], sparse: [sparse, other_sparse] } = buffers;
        if row == other {
            true
        } else if self.points.is_sparse() {
            let get_entry = |&(column, x): &(u32, f64)| (column, self.get_bits(x));
            let entries = self.points.read_nonzeros(row, sparse).iter().map(get_entry);
            entries.eq(self.points.read_nonzeros(other, other_sparse).iter().map(get_entry))
        } else {
            let get_bits = |&x: &f64| self.get_bits(x);
            let point = self.points.read_row(row, dense).iter().map(get_bits);
            point.eq(self.points.read_row(other, other_dense).iter().map(get_bits))
        }
    }
}
