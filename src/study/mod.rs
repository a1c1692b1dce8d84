//! Multi-run experiments: convergence sweeps, the paper's figures, and scaling.

pub mod bench;
pub mod converge;
mod output_directory;
pub mod reproduce;
mod statistics;

pub use output_directory::OutputDirectory;
