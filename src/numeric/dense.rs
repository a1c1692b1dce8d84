//! Dense linear algebra on row-major slices, by faer. Every call is sequential, so that results do not
//! depend on the thread count, and non-generic, so that faer is instantiated once.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::{evd, matmul::matmul};
use faer::prelude::default;
use faer::{Accum, Mat, MatMut, MatRef, Par};

fn view(values: &[f64], column_count: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(values, values.len() / column_count, column_count)
}

/// Adds ABᵀ to the leading columns of `output`. A and B have `inner` columns.
pub fn add_product(output: &mut [f64], a: &[f64], b: &[f64], inner: usize) {
    let row_count = a.len() / inner;
    let output = MatMut::from_row_major_slice_mut(output, row_count, output.len() / row_count);
    let output = output.subcols_mut(0, b.len() / inner);
    matmul(output, Accum::Add, view(a, inner), view(b, inner).transpose(), 1.0, Par::Seq);
}

/// The eigenvalues of a symmetric matrix in descending order, and its eigenvectors as rows. Reads only the
/// lower triangle. `None` if the iteration does not converge.
pub fn decompose_symmetric(matrix: &[f64], dim: usize) -> Option<(Vec<f64>, Vec<f64>)> {
    let mut values = Diag::zeros(dim);
    let mut vectors = Mat::zeros(dim, dim);
    let size = evd::self_adjoint_evd_scratch::<f64>(dim, evd::ComputeEigenvectors::Yes, Par::Seq, default());
    let mut scratch = MemBuffer::new(size);
    let stack = MemStack::new(&mut scratch);
    evd::self_adjoint_evd(
        view(matrix, dim),
        values.as_mut(),
        Some(vectors.as_mut()),
        Par::Seq,
        stack,
        default(),
    )
    .ok()?;
    let rows = (0..dim).rev().flat_map(|index| vectors.col_as_slice(index)).copied().collect();
    Some((values.column_vector().iter().rev().copied().collect(), rows))
}

/// Adds AᵀB to `output`. A and B have the given numbers of columns.
pub fn add_transposed_product(output: &mut [f64], a: &[f64], b: &[f64], column_counts: [usize; 2]) {
    let output = MatMut::from_row_major_slice_mut(output, column_counts[0], column_counts[1]);
    matmul(
        output,
        Accum::Add,
        view(a, column_counts[0]).transpose(),
        view(b, column_counts[1]),
        1.0,
        Par::Seq,
    );
}

/// The inverse of a small symmetric positive definite matrix, by Gauss–Jordan elimination without pivoting.
pub fn invert_positive_definite(matrix: &[f64], dim: usize) -> Vec<f64> {
    let mut inverse = matrix.to_vec();
    for pivot in 0..dim {
        let scale = std::mem::replace(&mut inverse[pivot * dim + pivot], 1.0).recip();
        let pivot_row = Vec::from_iter(inverse[pivot * dim..][..dim].iter().map(|x| x * scale));
        for row in inverse.chunks_exact_mut(dim) {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&pivot_row).for_each(|(x, y)| *x -= factor * y);
        }
        inverse[pivot * dim..][..dim].copy_from_slice(&pivot_row);
    }
    inverse
}

/// Replaces each row b of `right_sides` by A⁻¹b, and the positive definite A by its Cholesky factor.
/// If the factorization fails, the rows are unchanged.
pub fn solve_positive_definite(matrix: &mut [f64], dim: usize, right_sides: &mut [f64]) {
    let mut factor = MatMut::from_column_major_slice_mut(matrix, dim, dim);
    let mut scratch = MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f64>(dim, Par::Seq, default()));
    let stack = MemStack::new(&mut scratch);
    if llt::factor::cholesky_in_place(factor.as_mut(), default(), Par::Seq, stack, default()).is_ok() {
        let columns = MatMut::from_column_major_slice_mut(right_sides, dim, right_sides.len() / dim);
        llt::solve::solve_in_place(factor.as_ref(), columns, Par::Seq, stack);
    }
}
