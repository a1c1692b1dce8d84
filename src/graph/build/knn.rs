//! The nearest-neighbour graph, for many dimensions or very uneven density.

use std::sync::Arc;

use super::sparse::build_from_csr;
use crate::error::ensure;
use crate::graph::data::Graph;
use crate::graph::options::{GraphOptions, OperatorKind, Purpose};
use crate::graph::summary::GraphKind;
use crate::graph::vertices::VertexMap;
use crate::neighbors::NeighborGraph;
use crate::numeric::Buffer;
use crate::operator::Csr;
use crate::{Parameter, Points, Result, limits};

pub const DEFAULT_NEIGHBOR_COUNT: usize = 15;

/// The graph of distinct `positions`. `map_vertices` receives the position of each vertex.
pub fn build(
    positions: &Points,
    options: &GraphOptions,
    purpose: Purpose,
    map_vertices: impl FnOnce(Buffer<u32>) -> VertexMap,
) -> Result<Graph> {
    let (neighbors, order) = find_neighbors(positions, options)?;
    let vertices = map_vertices(order);
    let scales =
        Buffer::from_fn(vertices.vertex_count(), |vertex| neighbors.get_kth_neighbor_distance(vertex));
    let (scales, lengths) = (&*scales, &*neighbors.lengths);
    let weights = neighbors.edges.map(|i, j, edge| {
        let multiplicity = if neighbors.is_mutual(i, edge) { 1.0 } else { 0.5 };
        multiplicity * compute_weight(lengths[edge], scales[i], scales[j])
    });
    let operator = match (options.operator, purpose) {
        (OperatorKind::Auto, Purpose::Export | Purpose::Learn) => OperatorKind::Csr,
        (operator, _) => operator,
    };
    let csr = Csr { edges: Arc::clone(&neighbors.edges), weights };
    let mut graph = build_from_csr(GraphKind::Knn, vertices, csr, operator)?;
    graph.summary.d = Some(positions.kernel_dim());
    graph.summary.k = Some(neighbors.k);
    graph.summary.recall = neighbors.recall;
    graph.edge_lengths =
        (purpose == Purpose::Learn).then(|| Csr { edges: neighbors.edges, weights: neighbors.lengths });
    Ok(graph)
}

/// The neighbour graph of distinct `points`, and the row of each vertex.
pub fn find_neighbors(points: &Points, options: &GraphOptions) -> Result<(NeighborGraph, Buffer<u32>)> {
    let k = options.knn.unwrap_or(DEFAULT_NEIGHBOR_COUNT);
    let limit = limits::MAX_NEIGHBORS;
    ensure!((1..=limit).contains(&k), Option, "{knn} must be from 1 to {limit}, got {k}"; knn = Parameter::Knn);
    let required = 1 + options.knn.unwrap_or(1);
    ensure!(
        points.len() >= required, Input, "{knn} requires at least {required} distinct points, got {}", points.len();
        knn = Parameter::Knn.with(k)
    );
    NeighborGraph::new(points, k, options.neighbors)
}

/// The weight of an edge whose ends have their k-th neighbours at `scale` and `other_scale`.
#[inline]
pub fn compute_weight(length: f32, scale: f32, other_scale: f32) -> f32 {
    (-4.0 * ((length / scale) * (length / other_scale))).exp().max(1e-3)
}
