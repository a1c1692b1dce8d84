//! A multilevel preconditioner for grounded Laplacians: plain aggregation with Notay's K-cycle.
//!
//! Every level is scaled to a unit diagonal, N = S⁻¹(D - W + G)S⁻¹, so that a Jacobi step is one fused product.

mod aggregation;
mod cycle;

pub use aggregation::{Aggregates, EXCLUDED, GroundedLaplacian};
pub use cycle::Multilevel;
