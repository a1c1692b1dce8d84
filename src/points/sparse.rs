//! The index arrays of points in compressed sparse row form.

use std::ops::Range;

use crate::numeric::parallel;

/// Each row's columns are ascending, and each of their values is nonzero.
#[derive(Clone, Debug)]
pub(super) struct SparsePattern {
    pub offsets: Vec<usize>,
    pub columns: Vec<u32>,
}

impl SparsePattern {
    #[inline]
    pub fn get_range(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The pattern of `rows`, and the index here of each of its entries.
    pub fn gather_rows(&self, rows: &[u32]) -> (Self, Vec<u32>) {
        let ranges = rows.iter().map(|&row| self.get_range(row as usize));
        let entries: Vec<u32> = ranges.clone().flatten().map(|entry| entry as u32).collect();
        let offsets = parallel::compute_offsets(ranges.map(|range| range.len()));
        (
            Self { offsets, columns: entries.iter().map(|&entry| self.columns[entry as usize]).collect() },
            entries,
        )
    }
}
