//! The Gaussian kernel: its mass, and its weights a tile at a time.

use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::Metric;
use crate::neighbors::KdTree;
use crate::numeric::optimize::bisect;
use crate::numeric::simd::*;
use crate::operator::{Chunk, QUAD, store_tile};

/// The radius, in σ, that holds this share of a Gaussian's mass.
pub fn compute_radius_for_mass(mass: f64, dim: usize) -> f64 {
    bisect([0.0, 10.0 + (dim as f64).sqrt()], 56, |radius| compute_tail_mass(radius, dim) > 1.0 - mass)[1]
}

/// The share of a Gaussian's mass beyond this many σ.
pub fn compute_tail_mass(sigmas: f64, dim: usize) -> f64 {
    ChiSquared::new(dim as f64).map_or(0.0, |law| law.sf(sigmas * sigmas))
}

/// w_ij = exp(-|x_i - x_j|²/2σ²) between the slots of a tree.
pub struct GaussianKernel<'a> {
    pub tree: &'a KdTree,
    pub sigma: f64,
    pub metric: Metric,
}

impl GaussianKernel<'_> {
    /// Writes the weights of a chunk, and returns the maximum.
    pub fn fill(&self, chunk: &Chunk, weights: &mut [f32]) -> f32 {
        vectorized!(simd => self.fill_with(simd, chunk, weights))
    }

    /// A vector holds two rows of a tile.
    #[inline(always)]
    fn fill_with<S: Simd>(&self, simd: S, chunk: &Chunk, weights: &mut [f32]) -> f32 {
        let (dim, leaves) = (self.tree.dim(), self.tree.leaves());
        let axes = |quad: usize| {
            leaves[quad / 2 * dim..][..dim].iter().map(move |axis| &axis.as_chunks::<QUAD>().0[quad % 2])
        };
        let (rate, zero) = (-0.5 * std::f64::consts::LOG2_E / self.sigma.powi(2), f64x8::splat(simd, 0.0));
        let (mut own, mut max_weight, mut offset) = (vec![[zero; 2]; dim], f32x16::splat(simd, 0.0), 0);
        for (quad, tiles) in chunk.rows() {
            for (own, x) in own.iter_mut().zip(axes(quad)) {
                for (half, rows) in own.iter_mut().enumerate() {
                    *rows = f64x4::splat(simd, x[2 * half]).combine(f64x4::splat(simd, x[2 * half + 1]));
                }
            }
            for (&other, &mask) in chunk.columns[tiles.clone()].iter().zip(&chunk.masks[tiles]) {
                let mut halves = [zero; 2];
                for (own, other_values) in own.iter().zip(axes(other as usize)) {
                    let other_values = f64x4::load_array_ref(simd, other_values);
                    for (squared, &own) in halves.iter_mut().zip(own) {
                        let difference = own - other_values.combine(other_values);
                        *squared = difference.mul_add(difference, *squared);
                    }
                }
                for half in &mut halves {
                    if self.metric == Metric::Haversine {
                        *half = f64x8::load_array(simd, convert_chords_to_arcs(half.to_array()));
                    }
                    // An edge keeps the minimum weight that f32 holds.
                    *half = exp2(simd, (*half * rate).max(-125.0));
                }
                let values = halves[0].narrow(halves[1]);
                max_weight =
                    mask32x16::from_bitmask(simd, mask.into()).select(max_weight.max(values), max_weight);
                store_tile(simd, values, mask, weights, &mut offset);
            }
        }
        max_weight.reduce_max()
    }
}

#[inline(never)]
fn convert_chords_to_arcs(squared_chords: [f64; 8]) -> [f64; 8] {
    squared_chords.map(|squared| Metric::Haversine.distance(squared.sqrt()).powi(2))
}
