//! What the eigensolvers share.

use crate::operator::Block;

/// Directions whose squared norm falls below this after orthogonalisation are dropped.
pub const RANK_TOLERANCE: f64 = 1e-9;

/// Ritz pairs in ascending order.
pub struct RitzPairs {
    pub values: Vec<f64>,
    pub vectors: Block,
    pub residual_norms: Vec<f64>,
    pub iterations: usize,
    pub converged: bool,
}
