//! Distances between blocks of points by matrix products, which the brute-force and approximate searches share.

mod candidates;
mod float;
mod integer;
mod rows;
mod scan;

pub use candidates::CandidateLists;
pub use float::FloatKernel;
pub use integer::IntegerKernel;
pub use rows::{Frame, RowReader};
pub use scan::{Block, Pair, PairVisitor, Targets};
