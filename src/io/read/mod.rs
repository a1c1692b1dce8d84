//! Interpretation of tables as points, labels, signals and graphs.

mod annotations;
mod columns;
mod edge_list;
mod graph;
mod join;
mod labels;
mod points;
mod sidecar;
#[cfg(feature = "cli")]
mod stored;
#[cfg(feature = "cli")]
mod stream;

pub use annotations::{Annotations, Signals};
pub use graph::read_graph;
#[cfg(feature = "cli")]
pub use points::read_columns;
pub use points::{read_features, read_points};
#[cfg(feature = "cli")]
pub use stored::{read_model, read_sketch};
#[cfg(feature = "cli")]
pub use stream::{is_sketch_file, sample_stream, sketch_stream};
