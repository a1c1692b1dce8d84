//! Exact nearest neighbours of sparse rows, by accumulating dot products through an inverted index.

use rayon::prelude::*;

use super::lists::{KeyPacking, insert_key};
use crate::numeric::simd::*;
use crate::numeric::{Buffer, Groups};
use crate::progress::Stage;
use crate::{Metric, Points, Result};

const TASK_QUERIES: usize = 128;

pub struct InvertedIndex {
    /// For each feature, the rows that have it. `values` is parallel to its members.
    postings: Groups,
    values: Vec<f64>,
    /// ½|x|² of each row, padded to whole vectors. NaN for an empty row, which is nobody's neighbour.
    half_norms: Vec<f64>,
    /// The dot product that a neighbour must exceed: 0 under the cosine metric.
    min_product: f64,
}

impl InvertedIndex {
    pub fn new(points: &Points) -> Self {
        let mut entries = Vec::new();
        let mut features = Vec::new();
        let mut half_norms = vec![f64::NAN; points.len().next_multiple_of(8)];
        let mut nonzeros = Vec::new();
        for (row, half_norm) in (0..points.len() as u32).zip(&mut half_norms) {
            points.read_nonzeros(row as usize, &mut nonzeros);
            features.extend(nonzeros.iter().map(|&(feature, _)| feature));
            entries.extend(nonzeros.iter().map(|&(_, value)| (row, value)));
            *half_norm = compute_half_norm(&nonzeros);
        }
        let mut postings = Groups::new(&features, points.dim());
        let values = postings.members.iter().map(|&entry| entries[entry as usize].1).collect();
        postings.members.iter_mut().for_each(|entry| *entry = entries[*entry as usize].0);
        let min_product = if points.metric() == Metric::Cosine { 0.0 } else { f64::NEG_INFINITY };
        Self { postings, values, half_norms, min_product }
    }

    /// The `k` keys of each query. An empty query has no neighbours.
    pub fn search(&self, points: &Points, queries: &Points, k: usize) -> Result<Buffer<f64>> {
        let stage = Stage::start("finding neighbours", queries.len());
        let packing = KeyPacking::new(points.len());
        let mut keys = Buffer::from_fn(queries.len() * k, |_| f64::INFINITY);
        keys.par_chunks_mut(TASK_QUERIES * k).enumerate().try_for_each(|(task, keys)| {
            let mut products = vec![0.0; self.half_norms.len()];
            let [mut query, mut neighbor] = [Vec::new(), Vec::new()];
            for (row, keys) in (task * TASK_QUERIES..).zip(keys.chunks_mut(k)) {
                queries.read_nonzeros(row, &mut query);
                for &(feature, weight) in &query {
                    let values = &self.values[self.postings.range(feature as usize)];
                    let postings = self.postings.get(feature as usize).iter().zip(values);
                    postings.for_each(|(&other, value)| products[other as usize] += weight * value);
                }
                vectorized!(simd => self.select_nearest(simd, compute_half_norm(&query), &mut products, packing, keys));
                // The expansion loses digits for close rows, so the reported distances come from subtraction.
                for key in keys.iter_mut().filter(|key| key.is_finite()) {
                    let other = packing.get_id(key.to_bits());
                    points.read_nonzeros(other as usize, &mut neighbor);
                    *key = packing.pack_one(compute_squared_distance(&query, &neighbor), other);
                }
                keys.sort_unstable_by(f64::total_cmp);
            }
            stage.advance(keys.len() / k)
        })?;
        Ok(keys)
    }

    /// Inserts the nearest rows into `keys`, and resets `products` to zero.
    #[inline(always)]
    fn select_nearest<S: Simd>(
        &self,
        simd: S,
        half_norm: f64,
        products: &mut [f64],
        packing: KeyPacking,
        keys: &mut [f64],
    ) {
        let mut limit = f64::INFINITY;
        for (chunk, (products, half_norms)) in
            products.as_chunks_mut().0.iter_mut().zip(self.half_norms.as_chunks().0).enumerate()
        {
            let dots = f64x8::load_array(simd, std::mem::take(products));
            let halves = f64x8::load_array_ref(simd, half_norms) + half_norm - dots;
            for lane in bits((halves.simd_le(limit) & dots.simd_gt(self.min_product)).to_bitmask()) {
                insert_key(keys, packing.pack_one(2.0 * halves[lane].max(0.0), (8 * chunk + lane) as u32));
                limit = 0.5 * keys[keys.len() - 1];
            }
        }
    }
}

fn compute_half_norm(nonzeros: &[(u32, f64)]) -> f64 {
    nonzeros.iter().map(|(_, value)| 0.5 * value * value).reduce(|a, b| a + b).unwrap_or(f64::NAN)
}

/// Merges two rows with ascending features.
fn compute_squared_distance(a: &[(u32, f64)], b: &[(u32, f64)]) -> f64 {
    let mut rest = b.iter().peekable();
    let mut sum = 0.0;
    for &(feature, value) in a {
        while let Some((_, other)) = rest.next_if(|entry| entry.0 < feature) {
            sum += other * other;
        }
        sum += (value - rest.next_if(|entry| entry.0 == feature).map_or(0.0, |entry| entry.1)).powi(2);
    }
    rest.fold(sum, |sum, (_, other)| sum + other * other)
}
