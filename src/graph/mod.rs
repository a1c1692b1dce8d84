//! The [`Graph`], its builders, and its [`Laplacian`] view.

mod analysis;
mod build;
mod data;
mod eigenpairs;
mod kernel;
mod laplacian;
mod matrix;
mod options;
mod presets;
mod schedule;
mod summary;
mod system;
mod tikhonov;
mod vertices;

pub use analysis::ClassBandwidth;
pub(crate) use analysis::MAX_FULL_GRAPH_CLASSES;
#[cfg(feature = "cli")]
pub(crate) use build::DEFAULT_NEIGHBOR_COUNT;
pub use build::{EdgeValues, GraphPlan, ImportedGraph};
pub(crate) use data::EdgeWeights;
pub use data::Graph;
pub use eigenpairs::Eigenpairs;
pub use laplacian::Laplacian;
pub use matrix::{Matrix, MatrixRows};
pub use options::{GraphOptions, LaplacianKind, OperatorKind, Purpose, Radius, Weights};
pub use presets::{Gaussian, Knn};
pub use schedule::Schedule;
pub use summary::{GraphKind, SketchSummary, Summary};
pub(crate) use system::ScaledSystem;
pub(crate) use vertices::VertexMap;
