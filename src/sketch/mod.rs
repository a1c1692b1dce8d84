//! Sketches: the complete Gaussian graph of any number of points, at a cost that does not grow with n.
//!
//! Within one class and one cell of width about σ, every Krylov vector is a smooth function of position.
//! So the cell's points can be replaced by a few weighted nodes with the same count, mean and covariance.

mod analysis;
mod band;
mod cells;
mod data;
mod file;
#[cfg(feature = "cli")]
mod model;
mod nodes;
#[cfg(feature = "cli")]
mod population;
#[cfg(feature = "cli")]
mod window;

pub use analysis::{SketchAnalysis, SketchMode, SketchQuery};
pub use data::Sketch;
#[cfg(feature = "cli")]
pub(crate) use population::Population;
