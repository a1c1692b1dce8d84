//! Approximate nearest neighbours, by probing k-means cells with 8-bit matrix products.
//!
//! A *probe* compares a point with every member of a cell. Both are quantized relative to the cell's centre, so
//! the precision follows the local scale of the data. The best candidates are then ranked by exact distances.

mod all_points;
mod partition;
mod probe;
mod queries;
mod recall;
mod vote;

pub use all_points::{Approximation, search_all};
pub use partition::Partition;
pub use queries::CellIndex;
