//! The view of a graph that learning works on. Each vertex counts once, whatever its weight.

use std::sync::Arc;

use crate::graph::{EdgeWeights, Graph};
use crate::neighbors::{NeighborLists, VoronoiPartition};
use crate::{GraphKind, GraphOptions, ImportedGraph, Points, Purpose, Result, Summary};

/// A graph on which labels are predicted and selected. Coincident rows count as one point.
///
/// ```
/// use graphband::learn::{Learner, Method};
/// use graphband::{GraphOptions, Labels, Points};
///
/// let points = Points::new(vec![0.0, 0.1, 0.2, 5.0, 5.1, 5.2], 1)?;
/// let labels = Labels::from_names([Some("elm"), None, None, None, None, Some("oak")])?;
/// let learner = Learner::new(&points, &GraphOptions::default())?;
/// assert_eq!(learner.predict(&labels, Method::Smooth)?.classes, [0, 0, 0, 1, 1, 1]);
/// # Ok::<(), graphband::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Learner {
    pub(super) graph: Arc<Graph>,
    /// The coordinates of each vertex, unless the graph was imported.
    pub(super) positions: Option<Arc<Points<'static>>>,
    summary: Summary,
}

impl Learner {
    /// Builds the graph that `options` specify: by default, that of the 15 nearest neighbours.
    pub fn new(points: &Points, options: &GraphOptions) -> Result<Self> {
        Ok(Self::from_graph(Graph::from_points(points, options, Purpose::Learn)?, Some(points)))
    }

    /// Works on an imported graph.
    pub fn from_imported(imported: &ImportedGraph) -> Result<Self> {
        Ok(Self::from_graph(Graph::from_imported(imported)?, None))
    }

    /// Works on a graph that is already built, from `points` if it has any.
    pub fn from_graph(graph: impl Into<Arc<Graph>>, points: Option<&Points>) -> Self {
        let graph: Arc<Graph> = graph.into();
        let points = points.filter(|points| points.len() == graph.vertices.row_count());
        let mut summary = Summary { edges: graph.edge_count, ..graph.summary.clone() };
        if let Some(components) = (!summary.is_complete()).then(|| graph.get_components().ok()).flatten() {
            summary.isolated = components.count(|_| 1).1;
        }
        Self {
            positions: points.map(|points| Arc::new(points.gather_rows(&graph.vertices.first_rows))),
            graph,
            summary,
        }
    }

    /// The graph's parameters and size. `n` counts the rows, and the other counts are among distinct positions.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The number of distinct positions.
    pub fn vertex_count(&self) -> usize {
        self.graph.vertices.vertex_count()
    }

    /// L is this factor times the graph's operator.
    pub(super) fn get_scale(&self) -> f64 {
        self.graph.scale / self.vertex_count() as f64
    }

    /// For each vertex, the index of the nearest of `sources` along the graph. An imported edge of weight
    /// w has length 1/w. The grid is complete, so its shortest paths are straight lines.
    pub(super) fn find_nearest_along_graph(&self, sources: &[u32]) -> Result<Vec<u32>> {
        if let EdgeWeights::Grid(_) = self.graph.weights {
            let vertices = Vec::from_iter(0..self.vertex_count() as u32);
            return Ok(self
                .find_nearest_euclidean(sources, &vertices)?
                .unwrap_or_else(|| vec![0; vertices.len()]));
        }
        let csr = self.graph.to_csr()?;
        let weights = &*csr.weights;
        let lengths = self.graph.edge_lengths.as_ref().map(|lengths| (&lengths.edges, &*lengths.weights));
        let partition = match (lengths, self.summary.kind) {
            (Some((edges, lengths)), _) => {
                VoronoiPartition::new(edges, sources, |_, _, edge| lengths[edge].into())
            }
            (_, GraphKind::File) => {
                VoronoiPartition::new(&csr.edges, sources, |_, _, edge| weights[edge].recip().into())
            }
            _ => VoronoiPartition::new(&csr.edges, sources, |_, _, edge| {
                (1e-12 - weights[edge].min(1.0).ln()).sqrt().into()
            }),
        };
        Ok(partition.source)
    }

    /// For each of `vertices`, the index of the nearest of `sources` in space, if there are coordinates.
    pub(super) fn find_nearest_euclidean(
        &self,
        sources: &[u32],
        vertices: &[u32],
    ) -> Result<Option<Vec<u32>>> {
        let Some(positions) = self.positions.as_ref().filter(|_| !vertices.is_empty()) else {
            return Ok(None);
        };
        let nearest =
            NeighborLists::search(&positions.gather_rows(sources), &positions.gather_rows(vertices), 1)?;
        Ok(Some(
            (0..vertices.len())
                .map(|query| nearest.get(query).next().map_or(0, |(source, _)| source))
                .collect(),
        ))
    }
}
