//! Weights as compressed sparse rows: for graphs too scattered for tiles, and for export.

use std::ops::Range;
use std::sync::Arc;

use super::packing::QUAD;
use super::panel::Panel;
use crate::neighbors::Edges;
use crate::numeric::Buffer;
use crate::numeric::simd::*;

pub struct Csr {
    pub edges: Arc<Edges>,
    pub weights: Buffer<f32>,
}

impl Csr {
    pub(super) const CHUNK_ROWS: usize = 1024;

    pub fn len(&self) -> usize {
        self.edges.vertex_count()
    }

    /// The columns and weights of a row.
    #[inline]
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let pairs = self.edges.neighbors(row).iter().zip(&self.weights[self.edges.range(row)]);
        pairs.map(|(&column, &weight)| (column as usize, f64::from(weight)))
    }

    pub fn compute_row_sums(&self) -> Buffer<f64> {
        Buffer::from_fn(self.len(), |row| self.row(row).map(|(_, weight)| weight).sum())
    }

    /// The weights f_i·w_ij·f_j.
    pub fn scale(&self, factors: &[f64]) -> Self {
        let weights = &*self.weights;
        let scaled =
            |i: usize, j: usize, edge: usize| (factors[i] * factors[j] * f64::from(weights[edge])) as f32;
        Self { weights: self.edges.map(scaled), edges: Arc::clone(&self.edges) }
    }

    /// The rows and columns `vertices`, numbered by `indices`, which is `u32::MAX` for the others.
    /// Also returns each row's total weight to the others.
    pub fn extract_submatrix(&self, vertices: &[u32], indices: &[u32]) -> (Self, Vec<f64>) {
        let capacity = vertices.iter().map(|&vertex| self.edges.range(vertex as usize).len()).sum();
        let mut columns = Buffer::zeros(capacity);
        let mut weights = Buffer::zeros(capacity);
        let mut offsets = vec![0];
        let mut cut_weights = vec![0.0; vertices.len()];
        let (column_slots, weight_slots) = (&mut *columns, &mut *weights);
        let mut count = 0;
        for (&vertex, cut_weight) in vertices.iter().zip(&mut cut_weights) {
            for (column, weight) in self.row(vertex as usize) {
                if indices[column] == u32::MAX {
                    *cut_weight += weight;
                } else {
                    column_slots[count] = indices[column];
                    weight_slots[count] = weight as f32;
                    count += 1;
                }
            }
            offsets.push(count);
        }
        columns.truncate(count);
        weights.truncate(count);
        (Self { edges: Arc::new(Edges { offsets, columns }), weights }, cut_weights)
    }

    /// About how many weights a tile would hold, from a sample of the rows.
    pub(super) fn estimate_tile_fill(&self) -> f64 {
        let (quads, mut weights, mut tiles) = (self.len().div_ceil(QUAD), 0, 0);
        for quad in (0..quads).step_by(quads.div_ceil(64)) {
            let rows = quad * QUAD..self.len().min((quad + 1) * QUAD);
            let mut touched: Vec<u32> =
                rows.flat_map(|row| self.edges.neighbors(row)).map(|column| column / QUAD as u32).collect();
            weights += touched.len();
            touched.sort_unstable();
            touched.dedup();
            tiles += touched.len();
        }
        weights as f64 / tiles.max(1) as f64
    }

    /// Adds Σ_j w_ij (x_i - x_j) to `output`, which starts at the first of `rows`.
    pub(super) fn add_differences(&self, rows: Range<usize>, x: &Panel, output: &mut [f64]) {
        let (offsets, values) = (&self.edges.offsets[rows.start..=rows.end], &*x.values);
        let part =
            RowSlice { first: rows.start, offsets, columns: &self.edges.columns, weights: &self.weights };
        vectorized!(simd => match x.width {
            1 => part.multiply_vector(values, output),
            2 => part.multiply_panel::<_, f64x2<_>>(simd, values, output),
            4 => part.multiply_panel::<_, f64x4<_>>(simd, values, output),
            _ => part.multiply_panel::<_, f64x8<_>>(simd, values, output),
        });
    }
}

struct RowSlice<'a> {
    first: usize,
    offsets: &'a [usize],
    columns: &'a [u32],
    weights: &'a [f32],
}

impl RowSlice<'_> {
    /// Gathers gain nothing from vectors; four sums hide the latency of the additions.
    #[inline(always)]
    fn multiply_vector(&self, x: &[f64], output: &mut [f64]) {
        for ((output, &own), edges) in output.iter_mut().zip(&x[self.first..]).zip(self.offsets.windows(2)) {
            let (columns, last_columns) = self.columns[edges[0]..edges[1]].as_chunks::<4>();
            let (weights, last_weights) = self.weights[edges[0]..edges[1]].as_chunks::<4>();
            let term = |column: u32, weight: f32| f64::from(weight) * (own - x[column as usize]);
            let mut sums = [0.0; 4];
            for (columns, weights) in columns.iter().zip(weights) {
                sums = std::array::from_fn(|lane| sums[lane] + term(columns[lane], weights[lane]));
            }
            let rest = last_columns.iter().zip(last_weights).map(|(&column, &weight)| term(column, weight));
            *output += (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest.sum::<f64>();
        }
    }

    #[inline(always)]
    fn multiply_panel<S: Simd, V: SimdFloat<S, Element = f64>>(
        &self,
        simd: S,
        x: &[f64],
        output: &mut [f64],
    ) {
        for ((row, output), edges) in
            (self.first..).zip(output.chunks_exact_mut(V::LEN)).zip(self.offsets.windows(2))
        {
            let (own, mut sum) = (load_row::<S, V>(simd, x, row), V::from_slice(simd, output));
            for (&column, &weight) in
                self.columns[edges[0]..edges[1]].iter().zip(&self.weights[edges[0]..edges[1]])
            {
                sum += (own - load_row::<S, V>(simd, x, column as usize)) * f64::from(weight);
            }
            sum.store_slice(output);
        }
    }
}

/// A row of a block that is one vector wide.
#[inline(always)]
pub(super) fn load_row<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S, values: &[f64], row: usize) -> V {
    V::from_slice(simd, &values[row * V::LEN..row * V::LEN + V::LEN])
}
