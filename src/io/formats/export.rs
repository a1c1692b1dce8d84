//! The argument of every graph writer.

use sprs::CsMatI;

use crate::MatrixRows;
use crate::io::table::StringColumn;

pub struct GraphExport<'a> {
    pub matrix: &'a dyn ExportedMatrix,
    /// The id of each node, for the formats that hold ids. If `None`, it is the row index.
    pub ids: Option<&'a StringColumn>,
}

/// A square sparse matrix that is written a row at a time.
pub trait ExportedMatrix: Sync {
    fn size(&self) -> usize;
    fn nonzeros(&self) -> usize;
    /// The number of diagonal entries if one triangle represents the matrix, and otherwise `None`.
    fn count_symmetric_diagonal(&self) -> Option<usize>;
    /// Replaces `entries` by the columns and values of a row, with the columns ascending.
    fn fill_row(&self, row: usize, entries: &mut Vec<(u32, f64)>);
}

impl ExportedMatrix for MatrixRows<'_> {
    fn size(&self) -> usize {
        self.size()
    }

    fn nonzeros(&self) -> usize {
        self.nonzeros()
    }

    fn count_symmetric_diagonal(&self) -> Option<usize> {
        Some(self.on_diagonal())
    }

    fn fill_row(&self, row: usize, entries: &mut Vec<(u32, f64)>) {
        self.fill_row(row, entries);
    }
}

/// A directed graph in CSR form.
impl ExportedMatrix for CsMatI<f64, u32, usize> {
    fn size(&self) -> usize {
        self.rows()
    }

    fn nonzeros(&self) -> usize {
        self.nnz()
    }

    fn count_symmetric_diagonal(&self) -> Option<usize> {
        None
    }

    fn fill_row(&self, row: usize, entries: &mut Vec<(u32, f64)>) {
        entries.clear();
        entries.extend(
            self.indptr().outer_inds_sz(row).map(|entry| (self.indices()[entry], self.data()[entry])),
        );
    }
}
