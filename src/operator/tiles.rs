//! Weights in 4 × 4 tiles. In spatial order a point's neighbours come in runs, so one index serves a
//! tile and a product needs no gathers.

use std::ops::Range;

use rayon::prelude::*;

use super::csr::Csr;
use super::csr::load_row;
use super::packing::{QUAD, TILE_SIZE, opaque_zero, store_tile, take_tile};
use super::panel::Panel;
use super::pattern::{Chunk, Pattern};
use crate::numeric::simd::*;
use crate::numeric::{Buffer, parallel};

/// How many tiles ahead of the product their part of x is fetched.
const PREFETCH_DISTANCE: usize = 24;

pub struct Tiles {
    pattern: Pattern,
    weights: Buffer<f32>,
    /// Where each chunk's weights start.
    offsets: Vec<usize>,
}

impl Tiles {
    /// Bytes for this many nonzeros in this many tiles, both counted on each side of the diagonal.
    /// A third more allows for those that cross chunks.
    pub fn estimate_bytes(nonzeros: f64, tiles: f64) -> f64 {
        (4.0 * nonzeros + 6.0 * tiles) * 2.0 / 3.0
    }

    /// Whether tiles with this many weights on average are faster than rows.
    pub fn is_faster_than_csr(fill: f64) -> bool {
        fill >= 3.0
    }

    /// `fill(chunk, weights)` writes the weights of a chunk.
    pub fn new(pattern: Pattern, fill: impl Fn(&Chunk, &mut [f32]) + Sync) -> Self {
        let sizes: Vec<usize> = pattern.chunks.par_iter().map(Chunk::count_weight_slots).collect();
        let (offsets, mut weights) =
            (parallel::compute_offsets(sizes.clone()), Buffer::zeros(sizes.iter().sum()));
        let parts = (&pattern.chunks, parallel::split_by_lengths(&mut weights, sizes)).into_par_iter();
        parts.with_max_len(1).for_each(|(chunk, weights)| fill(chunk, weights));
        Self { pattern, weights, offsets }
    }

    pub fn from_csr(csr: &Csr) -> Self {
        Self::new(Pattern::from_edges(&csr.edges), |chunk, weights| {
            vectorized!(simd => pack(simd, csr, chunk, weights));
        })
    }

    pub(super) fn to_csr(&self) -> Csr {
        self.pattern
            .to_csr(|chunk_index, _, weights| weights.copy_from_slice(self.get_chunk_weights(chunk_index)))
    }

    pub(super) fn len(&self) -> usize {
        self.pattern.len
    }

    pub fn count_bytes(&self) -> usize {
        let indices = |chunk: &Chunk| size_of_val(&chunk.columns[..]) + size_of_val(&chunk.masks[..]);
        size_of_val(&*self.weights) + self.pattern.chunks.iter().map(indices).sum::<usize>()
    }

    pub(super) fn chunk_rows(&self) -> usize {
        self.pattern.chunk_rows
    }

    pub(super) fn compute_row_sums(&self) -> Buffer<f64> {
        let mut sums = Buffer::zeros(self.len());
        sums.par_chunks_mut(self.chunk_rows()).enumerate().for_each(|(chunk_index, output)| {
            let (chunk, weights) = (&self.pattern.chunks[chunk_index], self.get_chunk_weights(chunk_index));
            let mut sums = vec![[0.0; QUAD]; chunk.quads.len() + 1];
            vectorized!(simd => multiply_vector::<_, true>(simd, chunk, weights, &[], &mut sums));
            output.copy_from_slice(&sums.as_flattened()[..output.len()]);
        });
        sums
    }

    /// Adds Σ_j w_ij (x_i - x_j) to `output`, for the rows of one chunk and a padding quad after them.
    pub(super) fn add_differences(&self, rows: Range<usize>, x: &Panel, output: &mut [f64]) {
        let chunk_index = rows.start / self.chunk_rows();
        let (chunk, weights, values) =
            (&self.pattern.chunks[chunk_index], self.get_chunk_weights(chunk_index), &*x.values);
        vectorized!(simd => match x.width {
            1 => multiply_vector::<_, false>(simd, chunk, weights, values.as_chunks().0, output.as_chunks_mut().0),
            2 => multiply_pair(simd, chunk, weights, values.as_chunks().0, output.as_chunks_mut().0),
            4 => multiply_panel::<_, f64x4<_>, 1>(simd, chunk, weights, values, output),
            _ if has_wide_vectors(simd) => multiply_panel::<_, f64x8<_>, 1>(simd, chunk, weights, values, output),
            _ => multiply_panel::<_, f64x4<_>, 2>(simd, chunk, weights, values, output),
        });
    }

    fn get_chunk_weights(&self, chunk_index: usize) -> &[f32] {
        &self.weights[self.offsets[chunk_index]..self.offsets[chunk_index + 1]]
    }
}

/// Whether a register holds eight `f64`.
#[inline(always)]
fn has_wide_vectors<S: Simd>(_: S) -> bool {
    S::f64s::LEN >= 8
}

/// Writes the weights of a chunk from the rows of a matrix.
#[inline(always)]
fn pack<S: Simd>(simd: S, csr: &Csr, chunk: &Chunk, weights: &mut [f32]) {
    // Tile 0 takes the weights that are left to their mirror image.
    let (mut tile_of, mut dense_tiles, mut offset) =
        (vec![0u32; csr.len().div_ceil(QUAD)], Vec::<[f32; TILE_SIZE]>::new(), 0);
    for (quad, tiles) in chunk.rows() {
        let others = &chunk.columns[tiles.clone()];
        dense_tiles.resize(dense_tiles.len().max(others.len() + 1), [0.0; TILE_SIZE]);
        (1..).zip(others).for_each(|(tile, &other)| tile_of[other as usize] = tile);
        for row in quad * QUAD..csr.len().min((quad + 1) * QUAD) {
            for (column, weight) in csr.row(row) {
                dense_tiles[tile_of[column / QUAD] as usize][row % QUAD * QUAD + column % QUAD] =
                    weight as f32;
            }
        }
        for ((tile, &other), &mask) in dense_tiles[1..].iter().zip(others).zip(&chunk.masks[tiles]) {
            tile_of[other as usize] = 0;
            store_tile(simd, f32x16::load_array_ref(simd, tile), mask, weights, &mut offset);
        }
    }
}

/// A vector holds two rows of a tile. With `SUMS` it adds up the weights themselves, and has no x.
#[inline(always)]
fn multiply_vector<S: Simd, const SUMS: bool>(
    simd: S,
    chunk: &Chunk,
    mut weights: &[f32],
    x: &[[f64; QUAD]],
    output: &mut [[f64; QUAD]],
) {
    let Some(padding_quad) = output.len().checked_sub(1) else { return };
    let (first, zero) = (chunk.quads.start, opaque_zero(simd));
    for (quad, tiles) in chunk.rows() {
        let own = if SUMS { [0.0; QUAD] } else { x[quad] };
        let upper_rows = f64x4::splat(simd, own[0]).combine(f64x4::splat(simd, own[1]));
        let lower_rows = f64x4::splat(simd, own[2]).combine(f64x4::splat(simd, own[3]));
        let (mut upper_sums, mut lower_sums) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        let upcoming =
            &chunk.columns[(tiles.start + PREFETCH_DISTANCE).min(chunk.columns.len() - tiles.len())..];
        for ((&mask, &other), &prefetched) in
            chunk.masks[tiles.clone()].iter().zip(&chunk.columns[tiles]).zip(upcoming)
        {
            let (upper, lower) = take_tile(&mut weights, mask, zero);
            let (mut upper_differences, mut lower_differences) =
                (f64x8::splat(simd, 1.0), f64x8::splat(simd, 1.0));
            if !SUMS {
                prefetch(simd, x.as_ptr().wrapping_add(prefetched as usize));
                let other_values = f64x4::load_array_ref(simd, &x[other as usize]);
                (upper_differences, lower_differences) = (
                    upper_rows - other_values.combine(other_values),
                    lower_rows - other_values.combine(other_values),
                );
            }
            (upper_sums, lower_sums) =
                (upper.mul_add(upper_differences, upper_sums), lower.mul_add(lower_differences, lower_sums));
            let (even, odd) = upper.mul_add(upper_differences, lower * lower_differences).split();
            // The mirror image of a tile that crosses chunks goes to a padding quad.
            let target = &mut output[(other as usize).wrapping_sub(first).min(padding_quad)];
            let partial = f64x4::load_array_ref(simd, target);
            (if SUMS { partial + (even + odd) } else { partial - (even + odd) }).store_array(target);
        }
        let (even, odd) = upper_sums.deinterleave(lower_sums);
        let (upper, lower) = (even + odd).split();
        let (even, odd) = upper.deinterleave(lower);
        let target = &mut output[quad - first];
        (f64x4::load_array_ref(simd, target) + even + odd).store_array(target);
    }
}

/// A vector holds two rows of a block of two columns, and each weight is repeated for both columns.
#[inline(always)]
fn multiply_pair<S: Simd>(
    simd: S,
    chunk: &Chunk,
    mut weights: &[f32],
    x: &[[f64; 2 * QUAD]],
    output: &mut [[f64; 2 * QUAD]],
) {
    let Some(padding_quad) = output.len().checked_sub(1) else { return };
    let first = chunk.quads.start;
    let zero = f64x4::splat(simd, 0.0);
    let no_weights = opaque_zero(simd);
    for (quad, tiles) in chunk.rows() {
        let [mut own, mut sums] = [[zero; QUAD]; 2];
        for (row, own) in own.iter_mut().enumerate() {
            let values: f64x2<S> = load_row(simd, &x[quad], row);
            *own = values.combine(values);
        }
        for (&mask, &other) in chunk.masks[tiles.clone()].iter().zip(&chunk.columns[tiles]) {
            let (upper, lower) = take_tile(&mut weights, mask, no_weights);
            let tile = [upper.split().0, upper.split().1, lower.split().0, lower.split().1];
            let (left_values, right_values) = f64x8::load_array_ref(simd, &x[other as usize]).split();
            let [mut left_mirrored, mut right_mirrored] = [zero; 2];
            for row in 0..QUAD {
                let (left, right) = tile[row].interleave(tile[row]);
                let left_differences = own[row] - left_values;
                let right_differences = own[row] - right_values;
                sums[row] = left.mul_add(left_differences, right.mul_add(right_differences, sums[row]));
                left_mirrored = left.mul_add(left_differences, left_mirrored);
                right_mirrored = right.mul_add(right_differences, right_mirrored);
            }
            let target = &mut output[(other as usize).wrapping_sub(first).min(padding_quad)];
            (f64x8::load_array_ref(simd, target) - left_mirrored.combine(right_mirrored)).store_array(target);
        }
        for (target, sum) in output[quad - first].as_chunks_mut().0.iter_mut().zip(sums) {
            let (even, odd) = sum.split();
            (f64x2::load_array_ref(simd, target) + (even + odd)).store_array(target);
        }
    }
}

/// A row of the block has `PARTS` vectors. Tiles are unpacked into memory, where a load broadcasts a weight for
/// free, and each part takes its own pass over them, so that its sums stay in registers.
#[inline(always)]
fn multiply_panel<S: Simd, V: SimdFloat<S, Element = f64>, const PARTS: usize>(
    simd: S,
    chunk: &Chunk,
    mut weights: &[f32],
    x: &[f64],
    output: &mut [f64],
) {
    const BATCH_SIZE: usize = 32;
    let size = QUAD * PARTS * V::LEN;
    let first = chunk.quads.start;
    let padding_quad = output.len() / size - 1;
    let no_weights = opaque_zero(simd);
    let mut unpacked = [[[0.0; TILE_SIZE / 2]; 2]; BATCH_SIZE];
    for (quad, tiles) in chunk.rows() {
        let masks = chunk.masks[tiles.clone()].chunks(BATCH_SIZE);
        for (masks, columns) in masks.zip(chunk.columns[tiles].chunks(BATCH_SIZE)) {
            for (tile, &mask) in unpacked.iter_mut().zip(masks) {
                let (upper, lower) = take_tile(&mut weights, mask, no_weights);
                *tile = [upper.to_array(), lower.to_array()];
            }
            for part in 0..PARTS {
                let [mut own, mut sums] = [[V::splat(simd, 0.0); QUAD]; 2];
                for (row, own) in own.iter_mut().enumerate() {
                    *own = load_row(simd, x, (quad * QUAD + row) * PARTS + part);
                }
                for (tile, &other) in unpacked.iter().zip(columns) {
                    let other_values = &x[other as usize * size..][..size];
                    let targets =
                        &mut output[(other as usize).wrapping_sub(first).min(padding_quad) * size..][..size];
                    for column in 0..QUAD {
                        let index = column * PARTS + part;
                        let other_value: V = load_row(simd, other_values, index);
                        let mut mirrored: V = load_row(simd, targets, index);
                        for row in 0..QUAD {
                            let weight = V::splat(simd, tile.as_flattened()[row * QUAD + column]);
                            let difference = other_value - own[row];
                            sums[row] = weight.mul_add(difference, sums[row]);
                            mirrored = weight.mul_add(difference, mirrored);
                        }
                        mirrored.store_slice(&mut targets[index * V::LEN..][..V::LEN]);
                    }
                }
                for (row, sum) in sums.into_iter().enumerate() {
                    let target =
                        &mut output[(((quad - first) * QUAD + row) * PARTS + part) * V::LEN..][..V::LEN];
                    (V::from_slice(simd, target) - sum).store_slice(target);
                }
            }
        }
    }
}
