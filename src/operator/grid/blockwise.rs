//! Spreading and interpolation of a whole block, in one or two dimensions. A vector holds the eight signals of
//! a cell, which share the spline weights.
//!
//! The summation order is that of the single-column kernel, so W1 is bitwise identical and cancels exactly.

use std::ops::Range;

use super::splines::{BATCH, STENCIL, Sites, WeightBatch, find_cell_runs, get_stencil_shape};
use crate::numeric::simd::*;
use crate::operator::WIDTH;

impl Sites {
    #[inline(always)]
    pub(super) fn spread_block<S: Simd, const D: usize>(
        &self,
        simd: S,
        points: Range<usize>,
        values: &[f64],
        field: &mut [f64],
        base: usize,
    ) {
        let values = values.as_chunks::<WIDTH>().0;
        let field = field.as_chunks_mut::<WIDTH>().0;
        let mut batch = WeightBatch([[[0.0; 8]; D]; BATCH]);
        let (rows, _) = get_stencil_shape(D);
        for first in points.clone().step_by(BATCH) {
            let cells = &self.cells[first..points.end.min(first + BATCH)];
            self.compute_weights(simd, first, &mut batch.0[..cells.len()], |_| 1.0);
            for run in find_cell_runs(cells) {
                for column in 0..STENCIL {
                    let mut sums = [f64x8::splat(simd, 0.0); STENCIL];
                    for (weights, values) in batch.0[run.clone()].iter().zip(&values[first + run.start..]) {
                        let weighted = f64x8::load_array_ref(simd, values) * weights[0][column];
                        for (row, sum) in sums[..rows].iter_mut().enumerate() {
                            *sum = weighted.mul_add(if D > 1 { weights[1 % D][row] } else { 1.0 }, *sum);
                        }
                    }
                    for (row, &sum) in sums[..rows].iter().enumerate() {
                        let cell =
                            &mut field[cells[run.start] as usize - base + row * self.strides[0] + column];
                        (f64x8::load_array_ref(simd, cell) + sum).store_array(cell);
                    }
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn subtract_block<S: Simd, const D: usize>(
        &self,
        simd: S,
        field: &[f64],
        points: Range<usize>,
        output: &mut [f64],
    ) {
        let field = field.as_chunks::<WIDTH>().0;
        let output = output.as_chunks_mut::<WIDTH>().0;
        let mut batch = WeightBatch([[[0.0; 8]; D]; BATCH]);
        let (rows, _) = get_stencil_shape(D);
        let zero = f64x8::splat(simd, 0.0);
        for first in points.clone().step_by(BATCH) {
            let cells = &self.cells[first..points.end.min(first + BATCH)];
            let mut totals = [zero; BATCH];
            self.compute_weights(simd, first, &mut batch.0[..cells.len()], |_| 1.0);
            for run in find_cell_runs(cells) {
                for pair in (0..STENCIL).step_by(2) {
                    let mut stencil = [[zero; 2]; STENCIL];
                    for (row, values) in stencil[..rows].iter_mut().enumerate() {
                        let index = cells[run.start] as usize + row * self.strides[0] + pair;
                        let load = f64x8::load_array_ref;
                        *values = [load(simd, &field[index]), load(simd, &field[index + 1])];
                    }
                    for (total, weights) in totals[run.clone()].iter_mut().zip(&batch.0[run.clone()]) {
                        let top = if D > 1 { weights[1 % D][0] } else { 1.0 };
                        let mut left = stencil[0][0] * top;
                        let mut right = stencil[0][1] * top;
                        for (values, &weight) in stencil[1..rows].iter().zip(&weights[1 % D][1..]) {
                            left = values[0].mul_add(weight, left);
                            right = values[1].mul_add(weight, right);
                        }
                        *total += left * weights[0][pair] + right * weights[0][pair + 1];
                    }
                }
            }
            for (output, &total) in output[first - points.start..].iter_mut().zip(&totals[..cells.len()]) {
                (f64x8::load_array_ref(simd, output) - total).store_array(output);
            }
        }
    }
}
