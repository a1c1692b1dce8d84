//! Spectral quantities from products with an operator. Nothing here depends on points or graphs.

mod bandwidth;
mod counting;
mod filter;
mod moments;

pub use bandwidth::{Bandwidth, Tail, estimate_bandwidths};
pub use counting::{KnownEigenvalues, Share, Spectrum};
pub use filter::{Accuracy, Filter, Filtered, apply_filters};
pub use moments::{Moments, compute_moments};
