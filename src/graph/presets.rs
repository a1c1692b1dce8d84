//! Shorthands from points to their combinatorial Laplacian.

use super::build::{ImportedGraph, find_neighbors};
use super::data::Graph;
use super::laplacian::Laplacian;
use super::options::{GraphOptions, LaplacianKind, OperatorKind, Purpose, Radius, Weights};
use crate::neighbors::{NeighborGraph, NeighborSearch};
use crate::numeric::Buffer;
use crate::{Points, Result};

const MIN_SUBGRAPH_GRID_POINTS: usize = 500;

impl GraphOptions {
    /// L = (D - W)/n of the graph that these options specify for `points`.
    pub fn laplacian(&self, points: &Points, purpose: Purpose) -> Result<Laplacian> {
        Laplacian::new(Graph::from_points(points, self, purpose)?, LaplacianKind::Combinatorial)
    }
}

impl Laplacian {
    /// The Laplacian of a complete Gaussian graph among some of its `points`, with the same scale.
    pub(crate) fn extract_subgraph(&self, points: &Points) -> Result<Self> {
        // A class's surroundings are nearly a clique, so stored weights are slow at sizes where they usually win.
        let is_grid = points.dim() <= 3 && points.len() >= MIN_SUBGRAPH_GRID_POINTS;
        let options = GraphOptions {
            operator: if is_grid { OperatorKind::Grid } else { OperatorKind::Auto },
            sigma: self.summary().sigma,
            radius: Some(Radius::Infinite),
            weights: Some(Weights::Unit),
            ..GraphOptions::default()
        };
        let mut graph = Graph::from_points(points, &options, Purpose::Spectrum)?;
        graph.scale = self.graph.scale * points.len() as f64 / self.len() as f64;
        Self::new(graph, self.kind)
    }
}

impl ImportedGraph {
    /// L = (D - W)/n.
    pub fn laplacian(&self) -> Result<Laplacian> {
        Laplacian::new(Graph::from_imported(self)?, LaplacianKind::Combinatorial)
    }
}

/// The Gaussian graph: w_ij = (2πσ²)^(-d/2)·exp(-|x_i - x_j|²/2σ²) within a radius, and L = (D - W)/n.
///
/// ```
/// use graphband::{Gaussian, Points, Radius};
///
/// let points = Points::new(vec![0.0, 1.0, 2.0], 1)?;
/// let graph = Gaussian::new(0.5).radius(Radius::Fixed(1.0)).laplacian(&points)?;
/// assert_eq!(graph.summary().edges, 2);
/// # Ok::<(), graphband::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gaussian(GraphOptions);

impl Gaussian {
    /// The graph of width σ.
    pub fn new(sigma: f64) -> Self {
        Self(GraphOptions { sigma: Some(sigma), ..GraphOptions::default() })
    }

    /// Sets [`GraphOptions::radius`].
    pub fn radius(self, radius: Radius) -> Self {
        Self(GraphOptions { radius: Some(radius), ..self.0 })
    }

    /// Sets [`GraphOptions::weights`].
    pub fn weights(self, weights: Weights) -> Self {
        Self(GraphOptions { weights: Some(weights), ..self.0 })
    }

    /// Sets [`GraphOptions::operator`].
    pub fn operator(self, operator: OperatorKind) -> Self {
        Self(GraphOptions { operator, ..self.0 })
    }

    /// Builds the graph.
    pub fn laplacian(&self, points: &Points) -> Result<Laplacian> {
        self.0.laplacian(points, Purpose::Spectrum)
    }
}

/// Each distinct position is joined to its k nearest. With s_i the distance to the k-th,
/// w_ij = max(exp(-4|x_i - x_j|²/(s_i·s_j)), 1e-3), and W is then averaged with its transpose.
/// Coincident rows are joined with weight 1.
///
/// The default is k = 15, or all other positions if there are fewer.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Knn(GraphOptions);

impl Knn {
    /// The graph of the `k` nearest neighbours.
    pub fn new(k: usize) -> Self {
        Self(GraphOptions { knn: Some(k), ..GraphOptions::default() })
    }

    /// Sets [`GraphOptions::operator`].
    pub fn operator(self, operator: OperatorKind) -> Self {
        Self(GraphOptions { operator, ..self.0 })
    }

    /// Builds the graph.
    pub fn laplacian(&self, points: &Points) -> Result<Laplacian> {
        self.0.laplacian(points, Purpose::Learn)
    }

    /// Sets [`GraphOptions::neighbors`].
    pub fn neighbors(self, neighbors: NeighborSearch) -> Self {
        Self(GraphOptions { neighbors, ..self.0 })
    }

    /// The neighbour graph of distinct `positions`, and the position of each vertex.
    pub(crate) fn find_neighbors(&self, positions: &Points) -> Result<(NeighborGraph, Buffer<u32>)> {
        find_neighbors(positions, &self.0)
    }
}
