//! The scaling study: the time and memory of each job over n, the dimension, the neighbour count and
//! the thread count. One factor varies at a time.

mod jobs;
mod measurement;
mod plan;
mod report;

pub use jobs::BenchJob;
pub use plan::Bench;
pub use report::{BenchReport, Factor, Growth, Timing};
