//! Sweeps over n, which compare the measured bandwidth, moments, cut and label share with their theory.

mod execution;
mod figures;
mod rates;
mod rows;
mod run;
mod schedule;
mod source;
mod store;
mod summary;
mod sweep;

pub use execution::{Shard, is_format_1, run_shard, run_sweep};
pub use rates::MeasurementSeries;
pub use run::SweepKernel;
pub use schedule::{Decay, TailRule, TheoremConditions};
pub use source::SweepSource;
pub use summary::{ClassSummary, SweepSummary};
pub use sweep::Sweep;
