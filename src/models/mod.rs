//! Distributions to draw points from, and their theoretical limits.
//!
//! ```
//! use graphband::models::{Model, Theory};
//!
//! let model = Model::mixture();
//! let valley = model.boundary("S1")?;
//! let sample = model.sample(1000, 0)?;
//! assert_eq!(sample.indicator(valley).len(), 1000);
//! assert!((Theory::new(&model, valley)?.sup() - 0.0607).abs() < 1e-4);
//! # Ok::<(), graphband::Error>(())
//! ```

mod boundary;
#[cfg(feature = "cli")]
mod chart;
mod component;
mod definition;
mod integration;
mod model;
mod normal;
mod regression;
mod sample;
mod theory;
mod vector;

pub use boundary::Boundary;
pub use model::Model;
pub use regression::RegressionModel;
pub use sample::Sample;
pub use theory::{Theory, boundary_factor};
#[cfg(feature = "cli")]
pub(crate) use {
    chart::Chart, component::compute_ball_volume, sample::STREAM_LENGTH, sample::generate_points,
};
