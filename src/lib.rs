//! Graph bandwidth, label complexity and semi-supervised learning on millions of points.
//!
//! [`Points`] become a graph's [`Laplacian`], which says how hard a class is to learn:
//!
//! ```
//! use graphband::{Gaussian, Tail, models::Model};
//!
//! let points = Model::mixture().sample(2500, 0)?.points;
//! let class: Vec<f64> = points.rows().map(|point| f64::from(point[0] > -1.0)).collect();
//!
//! let graph = Gaussian::new(0.1).laplacian(&points)?;
//! let estimate = graph.bandwidth(&class, Tail::default())?;
//! println!("{} in {:?} after {} products", estimate.value, estimate.bracket, estimate.products);
//! // The highest density on the line x = -1 is 0.255.
//! assert!((estimate.value - 0.255).abs() < 0.07);
//! # Ok::<(), graphband::Error>(())
//! ```
//!
//! A [`learn::Learner`] chooses rows to label, and predicts the rest:
//!
//! ```
//! use graphband::learn::{Learner, Method, Selection};
//! use graphband::{GraphOptions, Labels, models::Model};
//!
//! let points = Model::mixture().sample(2500, 0)?.points;
//! let side = |row: usize| if points.row(row)[0] > 0.0 { "east" } else { "west" };
//!
//! let learner = Learner::new(&points, &GraphOptions::default())?;
//! let chosen = learner.select(20, None, Selection::Cluster, 0)?;
//! let labels = Labels::from_names((0..2500).map(|row| chosen.contains(&row).then(|| side(row as usize))))?;
//! let classes = learner.predict(&labels, Method::Smooth)?.classes;
//! let right = (0..2500).filter(|&row| labels.names()[classes[row] as usize] == side(row)).count();
//! assert!(right > 2400);
//! # Ok::<(), graphband::Error>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | choose a graph | [`Gaussian`], [`Knn`], [`ImportedGraph`], or [`GraphOptions`] for the defaults |
//! | measure, count and filter | [`Laplacian`] |
//! | measure more points than fit in memory | [`sketch`] |
//! | select, predict and regress | [`learn`] |
//! | draw from the papers' models, and compute their limits | [`models`] |
//! | read and write files | [`io`] |
//! | watch or cancel a long call | [`progress`] |
//!
//! Work runs on rayon's threads, and no result depends on their number. Without the default feature
//! `cli`, the crate leaves out the command line and its dependencies.

// A module uses only those listed above it.
mod error;

#[cfg(feature = "cli")]
mod choice;

pub mod limits;

pub mod progress;

mod numeric;

mod points;

pub mod models;

mod neighbors;

mod operator;

mod solvers;

mod spectral;

mod graph;

pub mod sketch;

pub mod learn;

pub mod io;

#[cfg(feature = "cli")]
mod plot;

#[cfg(feature = "cli")]
mod study;

#[cfg(feature = "cli")]
mod cli;

#[cfg(feature = "python")]
mod python;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::{CommandLineAllocator, run as run_command_line};
pub use error::{Error, Message, Parameter, Result};
pub use graph::{
    ClassBandwidth, EdgeValues, Eigenpairs, Gaussian, Graph, GraphKind, GraphOptions, GraphPlan,
    ImportedGraph, Knn, Laplacian, LaplacianKind, Matrix, MatrixRows, OperatorKind, Purpose, Radius,
    Schedule, SketchSummary, Summary, Weights,
};
pub use neighbors::{NeighborIndex, NeighborMatrix, NeighborSearch};
pub use operator::{Block, Coefficient, InnerProducts, Operator, Update};
pub use points::{Coordinates, Labels, Metric, Points};
pub use spectral::{Accuracy, Bandwidth, Filter, Filtered, Moments, Share, Spectrum, Tail};
