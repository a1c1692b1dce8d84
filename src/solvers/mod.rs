//! Iterative methods. They use only [`Operator`](crate::Operator) and block operations, and know no graph.

mod block_lanczos;
mod chebyshev;
mod conjugate_gradient;
mod lanczos;
mod lobpcg;
mod multilevel;
mod ritz;
mod spectral_measure;
mod stopping;

pub use block_lanczos::try_block_lanczos;
pub use chebyshev::{Chebyshev, ChebyshevOperator, Interval, run_with_interval};
pub use conjugate_gradient::ConjugateGradient;
pub use lanczos::Lanczos;
pub use lobpcg::find_lowest_eigenpairs;
pub use multilevel::{Aggregates, EXCLUDED, GroundedLaplacian, Multilevel};
pub use ritz::RitzPairs;
pub use spectral_measure::{RESOLUTION, SpectralMeasure};
pub use stopping::{SolverStatistics, solve_to_error, solve_to_residual};
