//! Dot products in f32, with a rigorous error bound.

use super::scan::{GROUP, Kernel, PANEL, Tile};
use crate::numeric::Buffer;
use crate::numeric::simd::*;

pub struct FloatKernel;

impl Kernel for FloatKernel {
    type Code = f32;
    type Panel = Buffer<[f32; PANEL]>;
    const IS_ESTIMATE_USED: bool = false;

    fn get_relative_error(dim: usize) -> f32 {
        (dim + 16) as f32 * f32::EPSILON
    }

    fn encode(row: &[f32], codes: &mut [f32]) -> [f32; 2] {
        vectorized!(simd => {
            let mut sums = f32x16::splat(simd, 0.0);
            for (values, codes) in row.as_chunks().0.iter().zip(codes.as_chunks_mut().0) {
                let values = f32x16::load_array_ref(simd, values);
                values.store_array(codes);
                sums = values.mul_add(values, sums);
            }
            [1.0, sums.reduce_sum()]
        })
    }

    fn pack(rows: &[f32], dim: usize) -> Self::Panel {
        let mut panel = Buffer::<[f32; PANEL]>::zeros(dim);
        for (lane, row) in rows.chunks_exact(rows.len() / PANEL).enumerate() {
            panel.iter_mut().zip(row).for_each(|(line, &x)| line[lane] = x);
        }
        panel
    }

    fn multiply(rows: &[f32], panel: &Self::Panel, tile: &mut Tile) {
        vectorized!(simd => multiply_tile(simd, rows, panel, tile))
    }
}

#[inline(always)]
fn multiply_tile<S: Simd>(simd: S, rows: &[f32], panel: &[[f32; PANEL]], tile: &mut Tile) {
    // Twelve accumulator registers hold twelve rows with 512-bit vectors, and six with 256-bit vectors.
    if S::f32s::LEN == PANEL {
        return multiply_rows::<S, GROUP>(simd, rows, panel, tile);
    }
    for (rows, tile) in rows.chunks_exact(rows.len() / 2).zip(tile.chunks_exact_mut(GROUP / 2)) {
        multiply_rows::<S, { GROUP / 2 }>(simd, rows, panel, tile);
    }
}

#[inline(always)]
fn multiply_rows<S: Simd, const N: usize>(
    simd: S,
    rows: &[f32],
    panel: &[[f32; PANEL]],
    output: &mut [[f32; PANEL]],
) {
    let stride = rows.len() / N;
    let mut slices = [rows; N];
    for (index, slice) in slices.iter_mut().enumerate() {
        *slice = &rows[index * stride..][..panel.len()];
    }
    let mut sums = [f32x16::splat(simd, 0.0); N];
    for axis in 0..panel.len() {
        let line = f32x16::load_array_ref(simd, &panel[axis]);
        for (sum, row) in sums.iter_mut().zip(slices) {
            *sum = line.mul_add(row[axis], *sum);
        }
    }
    for (sum, output) in sums.iter().zip(output) {
        sum.store_array(output);
    }
}
