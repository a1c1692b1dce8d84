//! Validated points and labels. Downstream code does not check them again.

mod coordinates;
mod distance;
mod distinct;
mod labels;
mod metric;
mod point_set;
mod serialization;
mod sparse;
mod subspace;
mod transform;

pub use coordinates::Coordinates;
pub(crate) use coordinates::{Scalar, with_values};
pub(crate) use distance::DistanceSource;
pub(crate) use distinct::Distinct;
pub use labels::Labels;
pub use metric::Metric;
pub use point_set::Points;
pub(crate) use transform::Projection;
