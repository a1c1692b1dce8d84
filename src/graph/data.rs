//! A graph as plain data.

use std::sync::{Arc, OnceLock};

use super::options::OperatorKind;
use super::summary::{GraphKind, Summary};
use super::vertices::VertexMap;
use crate::error::message;
use crate::neighbors::Components;
use crate::numeric::{Buffer, parallel};
use crate::operator::{Block, Csr, Grid, Operator, Storage, Stored, Update};
use crate::spectral::Tail;
use crate::{Error, Parameter, Result};

/// A weighted graph on the distinct positions of some rows. [`Laplacian`](crate::Laplacian) and
/// [`Learner`](crate::learn::Learner) are views of it, and can share one.
pub struct Graph {
    pub(crate) vertices: VertexMap,
    pub(crate) weights: EdgeWeights,
    /// The factor of every weight.
    pub(crate) scale: f64,
    /// The grid finds them on first use.
    components: OnceLock<Components>,
    /// The distances along the edges of a nearest-neighbour graph that is built for learning.
    pub(crate) edge_lengths: Option<Csr>,
    /// The number of edges between vertices.
    pub(crate) edge_count: u64,
    pub(crate) summary: Summary,
    pub(crate) default_tail: Tail,
}

/// The weights between vertices, with peak 1 and without the vertex weights.
pub enum EdgeWeights {
    Stored(Arc<Stored>),
    Grid(Arc<Grid>),
}

impl Graph {
    /// A graph with scale 1, whose summary has the fields that every kind shares. `counts` has the
    /// number of adjacent ordered pairs of vertices and of rows, unless the graph is complete.
    pub(super) fn new(
        kind: GraphKind,
        vertices: VertexMap,
        weights: EdgeWeights,
        components: Option<Components>,
        counts: Option<(u64, f64)>,
    ) -> Self {
        let mut summary = Summary::new(vertices.sum_weights().round() as usize, kind, weights.get_kind());
        let mut edge_count = Summary::new(vertices.vertex_count(), kind, summary.operator).edges;
        if let Some(((vertex_pairs, row_pairs), components)) = counts.zip(components.as_ref()) {
            let coincident_pairs: f64 = vertices.weights.iter().flatten().map(|m| m * (m - 1.0)).sum();
            edge_count = vertex_pairs / 2;
            summary.edges = (0.5 * (row_pairs + coincident_pairs)) as u64;
            (summary.components, summary.isolated) =
                components.count(|vertex| vertices.get_weight(vertex).min(2.0) as u32);
        }
        let default_tail = Tail::default();
        let components = components.map_or_else(OnceLock::new, OnceLock::from);
        Self {
            vertices,
            weights,
            scale: 1.0,
            components,
            edge_lengths: None,
            edge_count,
            summary,
            default_tail,
        }
    }

    /// The graph's parameters and size, with counts among rows.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The weights in CSR form. The grid has none.
    pub(crate) fn to_csr(&self) -> Result<Arc<Csr>> {
        match &self.weights {
            EdgeWeights::Stored(stored) => Ok(stored.weights.to_csr()),
            EdgeWeights::Grid(_) => Err(Error::Option(message!(
                "{grid} stores no edges; use a finite {radius}";
                grid = Parameter::Operator.with("grid"), radius = Parameter::Radius
            ))),
        }
    }

    /// The components of the stored edges. A complete graph counts as split where its weights are negligible.
    pub(crate) fn get_components(&self) -> Result<&Components> {
        let components = match (self.components.get(), &self.weights) {
            (Some(components), _) => return Ok(components),
            (None, EdgeWeights::Grid(grid)) => grid.build_surrogate(None)?.find_components(),
            (None, EdgeWeights::Stored(stored)) => Components::from_edges(&stored.weights.to_csr().edges),
        };
        Ok(self.components.get_or_init(|| components))
    }

    /// A complete graph has no isolated vertex, so a degree that underflows is raised to this.
    pub(crate) fn get_min_degree(&self) -> f64 {
        if self.summary.is_complete() && self.summary.n > 1 { 1e-60 } else { 0.0 }
    }

    /// Σ_j w_ij·m_j for each vertex i, which is d_i·m_i - ((D - W)m)_i. Without `vertex_weights`, m = 1.
    pub(crate) fn sum_neighbor_weights(&self, vertex_weights: Option<&[f64]>) -> Result<Buffer<f64>> {
        let mut sums = self.weights.compute_degrees();
        if let Some(weights) = vertex_weights {
            let x = Block::from_fn(weights.len(), 1, |vertex, _| weights[vertex]);
            let mut product = x.zeros_like();
            self.weights.get_operator().apply(&x, &mut product, Update::PRODUCT)?;
            parallel::for_each(&mut sums, |vertex, sum| {
                *sum = (*sum * weights[vertex] - product[(vertex, 0)]).max(0.0)
            });
        }
        Ok(sums)
    }
}

impl EdgeWeights {
    pub fn from_storage(weights: Storage) -> Self {
        Self::Stored(Arc::new(Stored { weights, grounding: None }))
    }

    /// D - W.
    pub fn get_operator(&self) -> Arc<dyn Operator> {
        match self {
            Self::Stored(stored) => stored.clone(),
            Self::Grid(grid) => grid.clone(),
        }
    }

    pub fn compute_degrees(&self) -> Buffer<f64> {
        match self {
            Self::Stored(stored) => stored.compute_diagonal(),
            Self::Grid(grid) => grid.compute_degrees(),
        }
    }

    pub fn get_storage(&self) -> Option<&Storage> {
        if let Self::Stored(stored) = self { Some(&stored.weights) } else { None }
    }

    fn get_kind(&self) -> OperatorKind {
        match self.get_storage() {
            Some(Storage::Csr(_)) => OperatorKind::Csr,
            Some(Storage::Tiles(_)) => OperatorKind::Tiles,
            None => OperatorKind::Grid,
        }
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Graph").field(&self.summary).finish()
    }
}
