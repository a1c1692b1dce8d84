//! The interface between matrices and solvers.

use super::block::{Block, InnerProducts, Update};
use super::panel::WIDTH;
use crate::Result;

/// A symmetric positive semidefinite matrix A, given by its products with blocks of vectors.
pub trait Operator: Send + Sync {
    /// The number of rows and columns.
    fn row_count(&self) -> usize;

    /// y ← a·Ax + b·x + c·y for each column. [`Block::combine`] does this once Ax is known.
    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts>;

    /// An upper bound on the eigenvalues, such as Gershgorin's.
    fn compute_spectral_bound(&self) -> f64;

    /// The largest number of columns for which one block product is faster than separate products.
    fn batch_width(&self) -> usize {
        WIDTH
    }
}

/// Gershgorin's bound for a diagonally dominant matrix.
pub fn compute_gershgorin_bound(diagonal: &[f64]) -> f64 {
    2.0 * diagonal.iter().copied().fold(0.0, f64::max)
}
