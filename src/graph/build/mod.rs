//! The builders of a [`Graph`], one for each source of edges.

mod contracted;
mod gaussian;
mod geometry;
mod imported;
mod knn;
mod plan;
mod sparse;

pub use imported::{EdgeValues, ImportedGraph};
#[cfg(feature = "cli")]
pub use knn::DEFAULT_NEIGHBOR_COUNT;
pub use knn::find_neighbors;
pub use plan::GraphPlan;

use self::geometry::Geometry;
use super::data::Graph;
use super::options::{GraphOptions, Purpose};
use super::vertices::VertexMap;
use crate::error::ensure;
use crate::{Points, Result, Tail};

impl Graph {
    /// The graph that `options` specify for `points`. Coincident rows become one weighted vertex.
    pub fn from_points(points: &Points, options: &GraphOptions, purpose: Purpose) -> Result<Self> {
        GraphPlan::new(points, options, purpose)?.build()
    }

    /// σ, the default tail and the kernel's dimension, if `options` select the complete Gaussian graph of
    /// `points` and a grid supports it.
    pub(crate) fn resolve_complete(
        points: &Points,
        options: &GraphOptions,
    ) -> Result<Option<(f64, Tail, usize)>> {
        if points.dim() > 3 {
            return Ok(None);
        }
        let geometry = GraphPlan::new(points, options, Purpose::Spectrum)?.geometry;
        geometry.map_or(Ok(None), |geometry| gaussian::resolve_complete(&geometry, points, options))
    }

    /// The Gaussian graph of `weights[i]` coincident rows at each point i. A weight is at least 1, and
    /// need not be an integer. A signal has one value per point.
    pub fn from_weighted_points(points: &Points, weights: &[f64], options: &GraphOptions) -> Result<Self> {
        options.check()?;
        let is_valid = weights.len() == points.len() && weights.iter().all(|m| (1.0..1e30).contains(m));
        ensure!(is_valid, Input, "expected {} vertex weights from 1 to 1e30 (one per point)", points.len());
        let geometry = Geometry::new(points, options);
        let positions = geometry.projected.as_ref().unwrap_or(points);
        gaussian::build(&geometry, positions, points.len(), options, Purpose::Spectrum, |order| {
            let mut vertices = VertexMap::new(order, None);
            vertices.weights = Some(vertices.first_rows.iter().map(|&row| weights[row as usize]).collect());
            vertices
        })
    }
}
