//! Models that ignore the graph, and their weighted average with it.

mod calibration;
mod discriminant;
mod forest;
mod pool;

pub use calibration::Calibration;
pub use pool::{Committee, CommitteeWeights, HeldOutGraph, compute_graph_logits, get_graph_temperature};
