//! A sparse matrix in coordinate (COO) form, and its conversion to CSR.

use rayon::prelude::*;
use sprs::CsMatI;

use crate::error::ensure;
use crate::io::source::{to_corruption_error, try_allocate, try_reserve};
use crate::numeric::parallel;
use crate::{Result, limits};

/// How entries with equal coordinates are combined.
#[derive(Clone, Copy, PartialEq)]
pub enum Duplicates {
    Sum,
    Mean,
}

pub struct CooMatrix {
    /// The number of rows.
    pub size: usize,
    pub column_count: usize,
    /// The row and the column of each entry, interleaved.
    pub indices: Vec<u32>,
    /// Empty if every value is 1.
    pub values: Vec<f64>,
    /// Whether each entry also represents its transpose.
    pub is_symmetric: bool,
}

/// The number of rows. It is bounded by `entry_count`, so that a header cannot force a large allocation.
pub fn validate_shape(rows: usize, columns: usize, entry_count: usize) -> Result<usize> {
    let is_valid = rows > 0 && (1..=rows.max(limits::MAX_SPARSE_DIMENSIONS)).contains(&columns);
    ensure!(is_valid, Input, "the matrix is {rows} × {columns}, which is empty or too wide");
    let limit = entry_count.saturating_mul(100).saturating_add(1_000_000).min(limits::MAX_POINTS);
    ensure!(
        rows <= limit,
        Input,
        "the header claims {rows} rows, above the limit of {limit} for {entry_count} entries"
    );
    Ok(rows)
}

impl CooMatrix {
    /// The non-zero entries of a dense matrix whose rows are consecutive in `values`.
    pub fn from_dense(size: usize, mut values: Vec<f64>) -> Result<Self> {
        let mut indices = Vec::new();
        try_reserve(&mut indices, 2 * values.iter().filter(|&&value| value != 0.0).count())?;
        let offsets = (0..values.len()).filter(|&offset| values[offset] != 0.0);
        indices.extend(offsets.flat_map(|offset| [(offset / size) as u32, (offset % size) as u32]));
        values.retain(|&value| value != 0.0);
        Ok(Self { size, column_count: size, indices, values, is_symmetric: false })
    }

    #[inline(always)]
    fn for_each_entry(&self, mut visit: impl FnMut(usize, u32, f64)) {
        for (entry, &[row, column]) in self.indices.as_chunks().0.iter().enumerate() {
            let value = self.values.get(entry).copied().unwrap_or(1.0);
            visit(row as usize, column, value);
            if self.is_symmetric && row != column {
                visit(column as usize, row, value);
            }
        }
    }

    pub fn into_csr(self, duplicates: Duplicates) -> Result<CsMatI<f64, u32, usize>> {
        let Self { size, column_count, .. } = self;
        let is_outside = |&[row, column]: &[u32; 2]| row as usize >= size || column as usize >= column_count;
        if let Some(entry) = self.indices.as_chunks().0.iter().position(is_outside) {
            return Err(to_corruption_error(format!(
                "entry {entry} is outside its {size} rows and {column_count} columns"
            )));
        }
        let mut lengths = try_allocate(size)?;
        self.for_each_entry(|row, _, _| lengths[row] += 1);
        let mut cursors = parallel::compute_offsets(lengths.iter().copied());
        let mut entries = try_allocate(cursors[size])?;
        self.for_each_entry(|row, column, value| {
            entries[cursors[row]] = (column, value);
            cursors[row] += 1;
        });
        drop(self);

        let mut rows = parallel::split_by_lengths(&mut entries, lengths);
        // The sort is stable, so that an entry and its transpose are summed in the same order.
        rows.par_iter_mut().for_each(|row| row.sort_by_key(|entry| entry.0));
        let mut offsets = vec![0];
        let mut columns = Vec::new();
        let mut values = Vec::new();
        try_reserve(&mut columns, cursors[size]).and(try_reserve(&mut values, cursors[size]))?;
        for row in rows {
            for group in row.chunk_by(|first, second| first.0 == second.0) {
                let group_values = || group.iter().map(|entry| entry.1);
                let sum: f64 = group_values().sum();
                columns.push(group[0].0);
                values.push(match duplicates {
                    Duplicates::Sum => sum,
                    // A negative weight is rejected later, and a mean must not hide it.
                    Duplicates::Mean => {
                        group_values().find(|&value| value < 0.0).unwrap_or(sum / group.len() as f64)
                    }
                });
            }
            offsets.push(columns.len());
        }
        CsMatI::try_new((size, column_count), offsets, columns, values)
            .map_err(|(.., cause)| to_corruption_error(cause))
    }
}
