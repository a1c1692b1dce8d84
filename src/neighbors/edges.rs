//! The sparsity pattern of a graph in compressed sparse row form.

use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;

use crate::numeric::{Buffer, parallel};

/// Unsorted adjacency lists. Each edge is stored in both directions; value arrays are parallel to `columns`.
pub struct Edges {
    pub offsets: Vec<usize>,
    pub columns: Buffer<u32>,
}

impl Edges {
    /// Creates rows of the given lengths, which `fill(vertex, columns)` writes in parallel.
    pub fn new(lengths: impl IntoIterator<Item = usize>, fill: impl Fn(usize, &mut [u32]) + Sync) -> Self {
        let mut edges = Self { offsets: parallel::compute_offsets(lengths), columns: Buffer::zeros(0) };
        edges.columns = edges.fill(fill);
        edges
    }

    pub fn vertex_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The indices in `columns` of the edges of `vertex`.
    #[inline]
    pub fn range(&self, vertex: usize) -> Range<usize> {
        self.offsets[vertex]..self.offsets[vertex + 1]
    }

    #[inline]
    pub fn neighbors(&self, vertex: usize) -> &[u32] {
        &self.columns[self.range(vertex)]
    }

    /// Creates an array of edge values, which `fill(vertex, values)` writes in parallel.
    pub fn fill<T: Pod + Send>(&self, fill: impl Fn(usize, &mut [T]) + Sync) -> Buffer<T> {
        const CHUNK_ROWS: usize = 2048;
        let n = self.vertex_count();
        let mut values = Buffer::zeros(self.offsets[n]);
        let chunks = || (0..n).step_by(CHUNK_ROWS).map(|first| first..n.min(first + CHUNK_ROWS));
        let lengths = chunks().map(|rows| self.offsets[rows.end] - self.offsets[rows.start]);
        let tasks: Vec<_> = chunks().zip(parallel::split_by_lengths(&mut values, lengths)).collect();
        tasks.into_par_iter().for_each(|(rows, values)| {
            let base = self.offsets[rows.start];
            rows.for_each(|row| {
                fill(row, &mut values[self.offsets[row] - base..self.offsets[row + 1] - base])
            });
        });
        values
    }

    /// The array of `value(vertex, neighbor, edge index)`.
    pub fn map<T: Pod + Send>(&self, value: impl Fn(usize, usize, usize) -> T + Sync) -> Buffer<T> {
        self.fill(|vertex, values| {
            let edges = self.neighbors(vertex).iter().zip(self.range(vertex)).zip(values);
            edges.for_each(|((&other, edge), target)| *target = value(vertex, other as usize, edge));
        })
    }
}
