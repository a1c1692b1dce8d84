//! The choice between the Gaussian graph and nearest neighbours, which precedes the build.

use super::geometry::Geometry;
use super::{gaussian, knn};
use crate::graph::data::Graph;
use crate::graph::options::{GraphOptions, Purpose};
use crate::graph::vertices::VertexMap;
use crate::numeric::random;
use crate::points::Distinct;
use crate::{Points, Result};

/// The graph that some options specify for some points, before it is built.
pub struct GraphPlan<'a> {
    points: &'a Points<'a>,
    options: GraphOptions,
    purpose: Purpose,
    /// `None` for nearest neighbours.
    pub(crate) geometry: Option<Geometry>,
    /// The largest number of rows for which the graph is Gaussian.
    max_gaussian_size: usize,
}

impl<'a> GraphPlan<'a> {
    /// Estimates the geometry of `points`, unless `options` and `purpose` imply nearest neighbours.
    pub fn new(points: &'a Points<'a>, options: &GraphOptions, purpose: Purpose) -> Result<Self> {
        options.check()?;
        let is_default = !options.requests_gaussian();
        if !is_default {
            points.ensure_dense_memory()?;
        }
        let is_knn = options.knn.is_some() || is_default && (purpose == Purpose::Learn || points.is_sparse());
        let geometry = (!is_knn).then(|| Geometry::new(points, options));
        let max_gaussian_size = match &geometry {
            Some(geometry) if is_default => geometry.find_max_gaussian_size(points, purpose),
            Some(_) => usize::MAX,
            None => 0,
        };
        let geometry = geometry.filter(|_| points.len() <= max_gaussian_size);
        Ok(Self { points, options: *options, purpose, geometry, max_gaussian_size })
    }

    /// Random rows, ascending, if all of them would give the default Gaussian graph too many edges to store.
    /// Bandwidths and shares are functions of the density, which a sample preserves.
    pub fn choose_subsample(&self, seed: u64) -> Option<Vec<u32>> {
        let row_count = self.points.len();
        // The margin covers the variance of the sample's size.
        let threshold = (0.95 * self.max_gaussian_size as f64 / row_count as f64 * u64::MAX as f64) as u64;
        let rows = (0..row_count as u32).filter(|&row| random::derive(seed, row.into()) < threshold);
        (1..row_count).contains(&self.max_gaussian_size).then(|| rows.collect())
    }

    /// Builds the graph on all rows. Coincident rows become one weighted vertex.
    pub fn build(self) -> Result<Graph> {
        let Self { points, options, purpose, geometry, .. } = self;
        let distinct = Distinct::find(points);
        let map_vertices = |order| VertexMap::new(order, distinct.as_ref());
        let reduced = geometry.as_ref().and_then(|geometry| geometry.projected.as_ref()).unwrap_or(points);
        let merged = distinct.as_ref().map(|distinct| reduced.gather_rows(&distinct.first_rows));
        let positions = merged.as_ref().unwrap_or(reduced);
        match &geometry {
            Some(geometry) => {
                gaussian::build(geometry, positions, points.len(), &options, purpose, map_vertices)
            }
            None => knn::build(positions, &options, purpose, map_vertices),
        }
    }
}
