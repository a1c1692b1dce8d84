//! Separable Gaussian convolution of a field.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use rayon::prelude::*;

use super::layout::{CELLS_PER_SIGMA, Layout};
use super::support::{RUN, Support};
use crate::numeric::Buffer;
use crate::numeric::simd::*;
use crate::operator::WIDTH;
use crate::operator::pool::Pool;

/// Taps on each side of the centre. With the splines, the kernel's support exceeds 5.2σ.
pub(super) const HALF: usize = 13;
const TAPS: usize = 2 * HALF + 1;
/// Sums that are kept in registers together.
const LINES: usize = 8;

/// A field has `depth` values per cell, one per signal. Every axis ends in empty cells and the field is padded
/// with zeros, so each pass is a flat loop without boundary cases.
pub struct Convolution {
    taps: [f64; TAPS],
    pub depth: usize,
    /// The stride of each axis, in values.
    strides: Vec<usize>,
    padding: usize,
    len: usize,
    /// The field before the first pass, and after each.
    passes: Vec<PassBuffers>,
}

/// Each pass has its own buffer pool, so that skipped cells remain 0.
struct PassBuffers {
    active: Support,
    fields: Pool<Buffer<f64>>,
}

impl Convolution {
    /// For signals that are spread onto the `touched` cells, and read from them.
    pub fn new(layout: &Layout, touched: &Support, depth: usize) -> Self {
        let shape = layout.shape();
        let stride = |axis: usize| shape[..axis].iter().product::<usize>();
        let dilate =
            |axes: Range<usize>| axes.fold(touched.clone(), |cells, axis| cells.dilate(stride(axis), HALF));
        // A cell is active if the completed passes can write it and the remaining passes propagate it to a
        // point.
        let pass = |completed: usize| PassBuffers {
            active: dilate(0..completed).intersect(&dilate(completed..shape.len())),
            fields: Pool::new(),
        };
        let strides: Vec<usize> = (0..shape.len()).map(|axis| depth * stride(axis)).collect();
        Self {
            taps: std::array::from_fn(|tap| compute_tap(tap.abs_diff(HALF))),
            depth,
            padding: HALF * strides[shape.len() - 1].max(WIDTH),
            len: depth * stride(shape.len()),
            strides,
            passes: (0..=shape.len()).into_par_iter().map(pass).collect(),
        }
    }

    /// The index range of the cells, without the padding.
    pub fn interior(&self) -> Range<usize> {
        self.padding..self.padding + self.len
    }

    /// The convolution of what `spread` adds to empty cells, at the cells that it touches.
    pub fn of(&self, spread: impl FnOnce(&mut [f64])) -> Buffer<f64> {
        const TASK_SIZE: usize = 1 << 13;
        let take_buffer = |pass: &PassBuffers| {
            pass.fields.take().unwrap_or_else(|| Buffer::zeros(self.len + 2 * self.padding))
        };
        let mut field = take_buffer(&self.passes[0]);
        let run = RUN * self.depth;
        let runs = field[self.interior()]
            .par_chunks_mut(2 * TASK_SIZE)
            .zip(self.passes[0].active.runs.par_chunks(2 * TASK_SIZE / run));
        runs.for_each(|(cells, active)| {
            cells.chunks_exact_mut(run).zip(active).filter(|(_, active)| **active).for_each(|(cells, _)| {
                cells.as_chunks_mut().0.fill([0.0; RUN]);
            });
        });
        spread(&mut field[self.interior()]);
        for (axis, (&stride, [before, after])) in
            self.strides.iter().zip(self.passes.array_windows()).enumerate()
        {
            let mut next = take_buffer(after);
            let size = if axis == 0 { TASK_SIZE } else { LINES * stride };
            let tasks =
                next[self.interior()].par_chunks_mut(size).zip(after.active.runs.par_chunks(size / run));
            tasks.enumerate().with_min_len(TASK_SIZE.div_ceil(size)).for_each(|(task, (output, active))| {
                let cells = &field[self.padding + task * size - HALF * stride..];
                vectorized!(simd => match (axis, self.depth) {
                    (0, 1) => self.convolve_contiguous::<_, 1>(simd, cells, active, output),
                    (0, _) => self.convolve_contiguous::<_, WIDTH>(simd, cells, active, output),
                    _ => self.convolve_strided(simd, cells, stride, active, output),
                });
            });
            before.fields.put(std::mem::replace(&mut field, next));
        }
        field
    }

    /// Returns a result's buffer to the pool.
    pub fn recycle(&self, field: Buffer<f64>) {
        self.passes[self.strides.len()].fields.put(field);
    }

    /// `output[i] = Σ_t taps[t]·cells[i + t·DEPTH]`.
    #[inline(always)]
    fn convolve_contiguous<S: Simd, const DEPTH: usize>(
        &self,
        simd: S,
        cells: &[f64],
        active: &[bool],
        output: &mut [f64],
    ) {
        let lanes = S::f64s::LEN;
        for (index, output) in output.chunks_exact_mut(lanes).enumerate() {
            if !active[index * lanes / (RUN * DEPTH)] {
                continue;
            }
            let cells = &cells[index * lanes..][..(TAPS - 1) * DEPTH + lanes];
            let mut sum = S::f64s::from_slice(simd, &cells[HALF * DEPTH..][..lanes]) * self.taps[HALF];
            for tap in 0..HALF {
                let before = S::f64s::from_slice(simd, &cells[tap * DEPTH..][..lanes]);
                let after = S::f64s::from_slice(simd, &cells[(TAPS - 1 - tap) * DEPTH..][..lanes]);
                sum = (before + after).mul_add(self.taps[tap], sum);
            }
            sum.store_slice(output);
        }
    }

    /// `output[i] = Σ_t taps[t]·cells[i + t·stride]` for eight lines, which share most of their loads.
    #[inline(always)]
    fn convolve_strided<S: Simd>(
        &self,
        simd: S,
        cells: &[f64],
        stride: usize,
        active: &[bool],
        output: &mut [f64],
    ) {
        let lanes = S::f64s::LEN;
        let zero = S::f64s::splat(simd, 0.0);
        let run = RUN * self.depth;
        let runs = active.len() / LINES;
        for first in
            (0..runs).filter(|first| (0..LINES).fold(false, |any, line| any | active[first + line * runs]))
        {
            for index in (first * run..(first + 1) * run).step_by(lanes) {
                let mut lines = [zero; TAPS + LINES - 1];
                for (line, values) in lines.iter_mut().enumerate() {
                    *values = S::f64s::from_slice(simd, &cells[index + line * stride..][..lanes]);
                }
                let mut sums = [zero; LINES];
                for (tap, &weight) in self.taps.iter().enumerate() {
                    for (sum, values) in sums.iter_mut().zip(&lines[tap..]) {
                        *sum = values.mul_add(weight, *sum);
                    }
                }
                for (line, sum) in sums.iter().enumerate() {
                    sum.store_slice(&mut output[index + line * stride..][..lanes]);
                }
            }
        }
    }
}

/// The inverse Fourier transform of the Gaussian's over the two splines', sinc¹²(ξ/2), at a cell.
fn compute_tap(cell: usize) -> f64 {
    const NODES: usize = 64;
    let term = |node: usize| {
        let frequency = PI * (node as f64 + 0.5) / NODES as f64;
        let gaussian = TAU.sqrt() * CELLS_PER_SIGMA * (-0.5 * (CELLS_PER_SIGMA * frequency).powi(2)).exp();
        gaussian / ((0.5 * frequency).sin() / (0.5 * frequency)).powi(12) * (cell as f64 * frequency).cos()
    };
    (0..NODES).map(term).sum::<f64>() / NODES as f64
}
