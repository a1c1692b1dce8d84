//! Spreading onto the grid and interpolation from it, with quintic B-splines.
//!
//! Points are sorted by cell. A vector holds one stencil row, and one stencil plane stays in registers across
//! the points of a cell.

use std::ops::Range;

use rayon::prelude::*;

use super::layout::Layout;
use super::support::Support;
use crate::Points;
use crate::numeric::Buffer;
use crate::numeric::simd::*;

/// Cells that a point touches on each axis.
pub(super) const STENCIL: usize = 6;
/// Layers of the slowest axis in a slab. A stencil that starts in a slab ends in the next at most.
const SLAB: usize = 8;
/// Points whose spline weights are computed together.
pub(super) const BATCH: usize = 64;

/// 120 times the weight of each cell of the stencil, as a polynomial in the offset, from t⁵ down.
const QUINTIC: [[f64; 8]; 6] = [
    [-1.0, 5.0, -10.0, 10.0, -5.0, 1.0, 0.0, 0.0],
    [5.0, -20.0, 30.0, -20.0, 5.0, 0.0, 0.0, 0.0],
    [-10.0, 20.0, 0.0, -20.0, 10.0, 0.0, 0.0, 0.0],
    [10.0, 20.0, -60.0, 20.0, 10.0, 0.0, 0.0, 0.0],
    [-5.0, -50.0, 0.0, 50.0, 5.0, 0.0, 0.0, 0.0],
    [1.0, 26.0, 66.0, 26.0, 1.0, 0.0, 0.0, 0.0],
];

pub struct Sites {
    dim: usize,
    /// The cell strides of the second and third axes.
    pub(super) strides: [usize; 2],
    /// The first cell of each point's stencil, in ascending order.
    pub(super) cells: Buffer<u32>,
    /// Each point's offset from its cell, on each axis.
    offsets: Buffer<f32>,
    slab_cells: usize,
}

/// The spline weights of a batch of points, by point and axis.
#[repr(align(64))]
pub(super) struct WeightBatch<const D: usize>(pub [[[f64; 8]; D]; BATCH]);

impl Sites {
    /// `rows` lie on the grid and are sorted by cell.
    pub fn new(layout: &Layout, points: &Points, rows: &[u32]) -> Self {
        const CHUNK_SIZE: usize = 1024;
        let dim = points.dim();
        let shape = layout.shape();
        let mut cells = Buffer::zeros(rows.len());
        let mut offsets = Buffer::zeros(rows.len() * dim);
        let chunks = (
            cells.par_chunks_mut(CHUNK_SIZE),
            offsets.par_chunks_mut(CHUNK_SIZE * dim),
            rows.par_chunks(CHUNK_SIZE),
        );
        chunks.into_par_iter().for_each(|(cells, offsets, rows)| {
            // A separate gather loop lets the cache misses overlap.
            let gathered = points.gather_rows(rows);
            for ((cell, offsets), point) in
                cells.iter_mut().zip(offsets.chunks_exact_mut(dim)).zip(gathered.rows())
            {
                let location = layout.locate(point).unwrap_or_default();
                *cell = location.0;
                offsets.iter_mut().zip(location.1).for_each(|(target, offset)| *target = offset);
            }
        });
        let stride = |axis: usize| shape.iter().take(axis).product::<usize>();
        Self { dim, strides: [stride(1), stride(2)], cells, offsets, slab_cells: SLAB * stride(dim - 1) }
    }

    /// A site's coordinates in cells, from the fastest axis.
    #[inline]
    pub fn get_position(&self, site: usize) -> [f64; 3] {
        let cell = self.cells[site] as usize;
        let indices =
            [cell % self.strides[0], cell % self.strides[1] / self.strides[0], cell / self.strides[1]];
        let offsets = &self.offsets[site * self.dim..][..self.dim];
        std::array::from_fn(|axis| {
            indices[axis] as f64 + offsets.get(axis).map_or(0.0, |&offset| offset.into())
        })
    }

    /// The cells, out of `len`, that lie in a stencil.
    pub fn touched(&self, len: usize) -> Support {
        let (rows, planes) = get_stencil_shape(self.dim);
        let lines = |cell: usize| {
            (0..rows * planes)
                .map(move |line| cell + line % rows * self.strides[0] + line / rows * self.strides[1])
        };
        let corners = self.cells.chunk_by(u32::eq).map(|same| same[0] as usize);
        Support::new(len, corners.flat_map(lines).flat_map(|first| [first, first + STENCIL - 1]))
    }

    /// Adds the `depth` values at `values[point·stride]` to the field. Even slabs precede odd slabs, so threads
    /// write disjoint cells and the summation order is fixed.
    pub fn spread(&self, values: &[f64], stride: usize, field: &mut [f64], depth: usize) {
        let find_first_point = |cell: usize| self.cells.partition_point(|&own| (own as usize) < cell);
        for parity in 0..2 {
            let pairs = field[parity * self.slab_cells * depth..].par_chunks_mut(2 * self.slab_cells * depth);
            pairs.enumerate().with_max_len(1 + 1024 / self.slab_cells).for_each(|(pair, field)| {
                let base = (2 * pair + parity) * self.slab_cells;
                let points = find_first_point(base)..find_first_point(base + self.slab_cells);
                vectorized!(simd => match (self.dim, depth) {
                    (1, 1) => self.spread_column::<_, 1>(simd, points, values, stride, field, base),
                    (2, 1) => self.spread_column::<_, 2>(simd, points, values, stride, field, base),
                    (1, _) => self.spread_block::<_, 1>(simd, points, values, field, base),
                    (2, _) => self.spread_block::<_, 2>(simd, points, values, field, base),
                    _ => self.spread_column::<_, 3>(simd, points, values, stride, field, base),
                });
            });
        }
    }

    /// Interpolates the field at the sites among `rows`, and subtracts it from the `depth` values at
    /// `output[index·stride]`.
    pub fn subtract(
        &self,
        field: &[f64],
        depth: usize,
        rows: Range<usize>,
        output: &mut [f64],
        stride: usize,
    ) {
        let points = rows.start.min(self.cells.len())..rows.end.min(self.cells.len());
        vectorized!(simd => match (self.dim, depth) {
            (1, 1) => self.subtract_column::<_, 1>(simd, field, points, output, stride),
            (2, 1) => self.subtract_column::<_, 2>(simd, field, points, output, stride),
            (1, _) => self.subtract_block::<_, 1>(simd, field, points, output),
            (2, _) => self.subtract_block::<_, 2>(simd, field, points, output),
            _ => self.subtract_column::<_, 3>(simd, field, points, output, stride),
        });
    }

    #[inline(always)]
    fn spread_column<S: Simd, const D: usize>(
        &self,
        simd: S,
        points: Range<usize>,
        values: &[f64],
        stride: usize,
        field: &mut [f64],
        base: usize,
    ) {
        let mut batch = WeightBatch([[[0.0; 8]; D]; BATCH]);
        let (rows, planes) = get_stencil_shape(D);
        for first in points.clone().step_by(BATCH) {
            let cells = &self.cells[first..points.end.min(first + BATCH)];
            self.compute_weights(simd, first, &mut batch.0[..cells.len()], |point| values[point * stride]);
            for run in find_cell_runs(cells) {
                for plane in 0..planes {
                    let mut sums = [f64x8::splat(simd, 0.0); STENCIL];
                    for weights in &batch.0[run.clone()] {
                        let weighted = f64x8::load_array_ref(simd, &weights[0])
                            * if D == 3 { weights[D - 1][plane] } else { 1.0 };
                        for (row, sum) in sums[..rows].iter_mut().enumerate() {
                            *sum = weighted.mul_add(if D > 1 { weights[1 % D][row] } else { 1.0 }, *sum);
                        }
                    }
                    let corner = cells[run.start] as usize - base + plane * self.strides[1];
                    for (row, &sum) in sums[..rows].iter().enumerate() {
                        let index = corner + row * self.strides[0];
                        (f64x8::from_slice(simd, &field[index..index + 8]) + sum)
                            .store_slice(&mut field[index..index + 8]);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn subtract_column<S: Simd, const D: usize>(
        &self,
        simd: S,
        field: &[f64],
        points: Range<usize>,
        output: &mut [f64],
        stride: usize,
    ) {
        let mut batch = WeightBatch([[[0.0; 8]; D]; BATCH]);
        let (rows, planes) = get_stencil_shape(D);
        let zero = f64x8::splat(simd, 0.0);
        let mut sums = [zero; BATCH];
        for first in points.clone().step_by(BATCH) {
            let cells = &self.cells[first..points.end.min(first + BATCH)];
            self.compute_weights(simd, first, &mut batch.0[..cells.len()], |_| 1.0);
            for run in find_cell_runs(cells) {
                for plane in 0..planes {
                    let corner = cells[run.start] as usize + plane * self.strides[1];
                    let mut stencil = [zero; STENCIL];
                    for (row, values) in stencil[..rows].iter_mut().enumerate() {
                        let index = corner + row * self.strides[0];
                        *values = f64x8::from_slice(simd, &field[index..index + 8]);
                    }
                    for (sum, weights) in sums[run.clone()].iter_mut().zip(&batch.0[run.clone()]) {
                        let mut interpolated = stencil[0] * if D > 1 { weights[1 % D][0] } else { 1.0 };
                        for row in 1..rows {
                            interpolated = stencil[row].mul_add(weights[1 % D][row], interpolated);
                        }
                        let previous = if plane == 0 { zero } else { *sum };
                        *sum = if D == 3 {
                            interpolated.mul_add(weights[D - 1][plane], previous)
                        } else {
                            interpolated
                        };
                    }
                }
            }
            for (group, (sums, weights)) in
                sums.as_chunks::<8>().0.iter().zip(batch.0.as_chunks::<8>().0).enumerate()
            {
                let mut products = *sums;
                for (product, weights) in products.iter_mut().zip(weights) {
                    *product *= f64x8::load_array_ref(simd, &weights[0]);
                }
                let totals = reduce_sums(products).to_array();
                for (point, total) in (8 * group..cells.len()).zip(totals) {
                    output[(first - points.start + point) * stride] -= total;
                }
            }
        }
    }

    /// The spline weights of the points from `first` on, with `factor(point)` in those of the first axis.
    #[inline(always)]
    pub(super) fn compute_weights<S: Simd, const D: usize>(
        &self,
        simd: S,
        first: usize,
        batch: &mut [[[f64; 8]; D]],
        factor: impl Fn(usize) -> f64,
    ) {
        for ((point, weights), offsets) in
            (first..).zip(batch).zip(self.offsets[first * D..].as_chunks::<D>().0)
        {
            for axis in 0..D {
                let offset = f64::from(offsets[axis]);
                let mut spline = f64x8::load_array(simd, QUINTIC[0]) / 120.0;
                for coefficients in &QUINTIC[1..] {
                    spline = spline.mul_add(offset, f64x8::load_array_ref(simd, coefficients) / 120.0);
                }
                (if axis == 0 { spline * factor(point) } else { spline }).store_array(&mut weights[axis]);
            }
        }
    }
}

/// The number of rows per stencil plane, and the number of planes.
pub(super) const fn get_stencil_shape(dim: usize) -> (usize, usize) {
    (if dim > 1 { STENCIL } else { 1 }, if dim > 2 { STENCIL } else { 1 })
}

/// The runs of equal cells in a batch.
#[inline(always)]
pub(super) fn find_cell_runs(cells: &[u32]) -> impl Iterator<Item = Range<usize>> {
    let mut ends = 1 << (cells.len() - 1);
    for (point, (own, next)) in cells.iter().zip(&cells[1..]).enumerate() {
        ends |= u64::from(own != next) << point;
    }
    bits(ends).scan(0, |start, last| Some(std::mem::replace(start, last + 1)..last + 1))
}

/// The horizontal sums of eight vectors.
#[inline(always)]
fn reduce_sums<S: Simd>(mut vectors: [f64x8<S>; 8]) -> f64x8<S> {
    for pairs in [4, 2, 1] {
        for pair in 0..pairs {
            let (even, odd) = vectors[2 * pair].deinterleave(vectors[2 * pair + 1]);
            vectors[pair] = even + odd;
        }
    }
    vectors[0]
}
