//! Density-sensitive regression (Azizyan, Singh and Wasserman, *Adaptive Semisupervised Inference*):
//!
//! ```text
//! D_α(a, b) = inf over paths of ∫ p^(-α) ds        f̂(x) = Σ_i Y_i K(D_α(x, X_i)/h) / Σ_i K(D_α(x, X_i)/h)
//! ```
//!
//! Leave-one-out validation picks α and h, or the Euclidean distance where the density does not help.

mod distance;
mod euclidean;
mod fit;
mod interpolate;
mod kernel;
mod labels;
mod paths;
mod validation;

pub use distance::DensityDistance;
pub use fit::{Fit, Regression};
pub(super) use interpolate::INTERPOLATED_COUNT;
pub use interpolate::{Interpolator, interpolate};
pub use kernel::Kernel;
pub use validation::Trial;
