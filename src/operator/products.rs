//! Dense products of blocks. Chunks of rows are packed into contiguous matrices that stay in cache.

use std::ops::Range;

use rayon::prelude::*;

use super::block::Block;
use super::panel::WIDTH;
use crate::numeric::dense;

const CHUNK_ROWS: usize = 256;
/// The number of partial sums of a Gram product. It is fixed, so the result does not depend on threads.
const PARTITION_COUNT: usize = 64;

impl Block {
    /// AᵀB in row-major order, where A and B are the concatenated columns of `left` and `right`.
    pub fn compute_gram(left: &[&Self], right: &[&Self]) -> Vec<f64> {
        let widths = [left, right].map(count_columns);
        let row_count = left[0].row_count();
        let partition_rows = row_count.div_ceil(PARTITION_COUNT).next_multiple_of(CHUNK_ROWS);
        let partial_sums = (0..row_count).into_par_iter().step_by(partition_rows).map(|first| {
            let end = row_count.min(first + partition_rows);
            let mut sums = vec![0.0; widths[0] * widths[1]];
            let mut packed = [Vec::new(), Vec::new()];
            for start in (first..end).step_by(CHUNK_ROWS) {
                pack_rows(left, start..end.min(start + CHUNK_ROWS), &mut packed[0]);
                pack_rows(right, start..end.min(start + CHUNK_ROWS), &mut packed[1]);
                dense::add_transposed_product(&mut sums, &packed[0], &packed[1], widths);
            }
            sums
        });
        let partial_sums: Vec<Vec<f64>> = partial_sums.collect();
        (0..widths[0] * widths[1]).map(|index| partial_sums.iter().map(|sums| sums[index]).sum()).collect()
    }

    /// self ← AC, where A is the concatenated columns of `sources`. `coefficients` holds C column by column.
    pub fn multiply_right(&mut self, sources: &[&Self], coefficients: &[f64]) {
        let inner = count_columns(sources);
        let row_count = self.row_count();
        let column_count = self.column_count();
        let mut chunks: Vec<Vec<&mut [f64]>> =
            (0..row_count).step_by(CHUNK_ROWS).map(|_| Vec::new()).collect();
        for panel in &mut self.panels {
            let slices = panel.values[..row_count * panel.width].chunks_mut(CHUNK_ROWS * panel.width);
            chunks.iter_mut().zip(slices).for_each(|(chunk, slice)| chunk.push(slice));
        }
        chunks.into_par_iter().enumerate().for_each_init(
            <[Vec<f64>; 2]>::default,
            |[packed, product], (chunk, panels)| {
                let rows = chunk * CHUNK_ROWS..row_count.min((chunk + 1) * CHUNK_ROWS);
                pack_rows(sources, rows.clone(), packed);
                product.clear();
                product.resize(rows.len() * column_count, 0.0);
                dense::add_product(product, packed, coefficients, inner);
                for (panel, first) in panels.into_iter().zip((0..).step_by(WIDTH)) {
                    let width = panel.len() / rows.len();
                    copy_columns(
                        panel,
                        width,
                        &product[first..],
                        column_count,
                        width.min(column_count - first),
                    );
                }
            },
        );
    }

    /// self ← M·`source`, for a small square matrix M in row-major order.
    pub(crate) fn multiply_left(&mut self, matrix: &[f64], source: &Self) {
        let count = source.row_count();
        for (panel, source) in self.panels.iter_mut().zip(&source.panels) {
            let output = &mut panel.values[..count * source.width];
            output.fill(0.0);
            dense::add_transposed_product(
                output,
                matrix,
                &source.values[..output.len()],
                [count, source.width],
            );
        }
    }
}

fn count_columns(blocks: &[&Block]) -> usize {
    blocks.iter().map(|block| block.column_count()).sum()
}

/// Replaces `packed` by the given rows of the concatenated blocks, in row-major order.
fn pack_rows(blocks: &[&Block], rows: Range<usize>, packed: &mut Vec<f64>) {
    let stride = count_columns(blocks);
    packed.resize(rows.len() * stride, 0.0);
    let mut offset = 0;
    for block in blocks {
        for (panel, first) in block.panels.iter().zip((0..).step_by(WIDTH)) {
            let count = WIDTH.min(block.column_count() - first);
            let source = &panel.values[rows.start * panel.width..rows.end * panel.width];
            copy_columns(&mut packed[offset..], stride, source, panel.width, count);
            offset += count;
        }
    }
}

/// Copies the first `count` values of each row.
#[inline]
fn copy_columns(
    target: &mut [f64],
    target_stride: usize,
    source: &[f64],
    source_stride: usize,
    count: usize,
) {
    for (target, source) in target.chunks_mut(target_stride).zip(source.chunks(source_stride)) {
        // A constant length compiles to vector moves.
        match count {
            WIDTH => target[..WIDTH].copy_from_slice(&source[..WIDTH]),
            _ => target.iter_mut().zip(&source[..count]).for_each(|(target, &value)| *target = value),
        }
    }
}
