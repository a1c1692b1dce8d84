//! The density estimate, and the distance D_α that it defines on the nearest-neighbour graph.

use rayon::prelude::*;

use crate::error::ensure;
use crate::graph::VertexMap;
use crate::neighbors::{Components, NeighborGraph, NeighborSearch, VoronoiPartition};
use crate::numeric::quantile;
use crate::points::Distinct;
use crate::{GraphKind, Knn, OperatorKind, Points, Result, Summary};

/// A bound on the logarithm of `p^(-α)`, which in many dimensions would leave the range of f64.
const MAX_LOG_COST: f64 = 300.0;

/// Distances that are short through dense regions: `D_α(a, b) = inf over paths of ∫ p^(-α) ds`.
///
/// Paths use the nearest-neighbour graph of the distinct positions. An edge costs its length times the mean of
/// `p^(-α)` at its endpoints.
///
/// ```
/// use graphband::{Knn, Points, learn::DensityDistance};
///
/// let points = Points::new(vec![0.0, 1.0, 2.0, 3.0], 1)?;
/// let distance = DensityDistance::new(&points, Knn::new(2))?.with_density(&[4.0; 4])?;
/// assert_eq!(distance.from_rows(&[0], 0.5)?, [0.0, 0.5, 1.0, 1.5]);
/// # Ok::<(), graphband::Error>(())
/// ```
pub struct DensityDistance<'a> {
    pub(super) points: &'a Points<'a>,
    pub(super) positions: VertexMap,
    pub(super) graph: NeighborGraph,
    pub(super) row_counts: Vec<u32>,
    log_density: Vec<f64>,
    /// For each trimmed position, its only allowed neighbour, or itself. Empty if nothing is trimmed.
    anchors: Vec<Option<u32>>,
}

impl<'a> DensityDistance<'a> {
    /// Builds the k-nearest-neighbour graph. The density is the row count of the k neighbours divided by the
    /// volume of their ball, scaled to a median of 1, so D_α has the units of the points.
    pub fn new(points: &'a Points<'a>, knn: Knn) -> Result<Self> {
        let distinct = Distinct::find(points);
        let merged = distinct.as_ref().map(|distinct| points.gather_rows(&distinct.first_rows));
        let (graph, order) = match merged.as_ref().unwrap_or(points) {
            single if single.len() == 1 => NeighborGraph::new(single, 0, NeighborSearch::Exact)?,
            positions => knn.find_neighbors(positions)?,
        };
        let positions = VertexMap::new(order, distinct.as_ref());
        let row_counts: Vec<u32> =
            (0..positions.vertex_count()).map(|position| positions.get_rows(position).len() as u32).collect();
        let dim = points.dim() - usize::from(points.metric() != crate::Metric::Euclidean);
        let estimate = |position: usize| {
            let nearest = graph.get_nearest(position).iter();
            let rows = row_counts[position] + nearest.map(|&other| row_counts[other as usize]).sum::<u32>();
            f64::from(rows).ln() - dim as f64 * f64::from(graph.get_kth_neighbor_distance(position)).ln()
        };
        let mut log_density: Vec<f64> = (0..positions.vertex_count()).into_par_iter().map(estimate).collect();
        let median = quantile(log_density.iter().copied(), 0.5);
        log_density.iter_mut().for_each(|log| *log -= median);
        Ok(Self { points, positions, graph, row_counts, log_density, anchors: Vec::new() })
    }

    /// Replaces the estimate with a given density at each row.
    pub fn with_density(mut self, density: &[f64]) -> Result<Self> {
        let n = self.positions.vertex_of_row.len();
        let is_valid = density.len() == n && density.iter().all(|p| *p > 0.0 && p.is_finite());
        ensure!(is_valid, Input, "density must have {n} positive, finite values (one per row)");
        self.log_density = self.positions.first_rows.iter().map(|&row| density[row as usize].ln()).collect();
        Ok(self)
    }

    /// Excludes the fraction `share` of positions with the lowest density from the interior of paths. Each
    /// stays connected to its nearest untrimmed neighbour, so a path can start or end there.
    pub fn trim(mut self, share: f64) -> Result<Self> {
        ensure!((0.0..1.0).contains(&share), Option, "trim must be in [0, 1), got {share}");
        let threshold = quantile(self.log_density.iter().copied(), share);
        let edges = &self.graph.edges;
        let is_kept = |position: usize| self.log_density[position] >= threshold;
        let anchor = |position: usize| {
            let candidates = edges.range(position).filter(|&edge| is_kept(edges.columns[edge] as usize));
            let shortest = candidates.min_by_key(|&edge| self.graph.lengths[edge].to_bits());
            shortest.map_or(position as u32, |edge| edges.columns[edge])
        };
        let positions = 0..if share > 0.0 { edges.vertex_count() } else { 0 };
        self.anchors = positions.map(|position| (!is_kept(position)).then(|| anchor(position))).collect();
        Ok(self)
    }

    /// A summary of the path graph, in which duplicate rows are adjacent.
    pub fn summary(&self) -> Summary {
        let edges = &self.graph.edges;
        let rows = |position: usize| u64::from(self.row_counts[position]);
        let degree = |position: usize| {
            let others: u64 = edges.neighbors(position).iter().map(|&other| rows(other as usize)).sum();
            rows(position) * (others + rows(position) - 1)
        };
        let mut summary = Summary::new(self.points.len(), GraphKind::Knn, OperatorKind::Csr);
        summary.d = Some(self.points.kernel_dim());
        summary.k = Some(self.graph.k);
        summary.recall = self.graph.recall;
        summary.edges = (0..edges.vertex_count()).into_par_iter().map(degree).sum::<u64>() / 2;
        (summary.components, summary.isolated) =
            Components::from_edges(edges).count(|position| self.row_counts[position]);
        summary
    }

    /// The density at each row.
    pub fn density(&self) -> Vec<f64> {
        self.map_to_rows(&self.log_density).into_iter().map(f64::exp).collect()
    }

    /// D_α from the nearest of the rows `sources` to each row. It is infinite where no path leads.
    pub fn from_rows(&self, sources: &[usize], alpha: f64) -> Result<Vec<f64>> {
        let of_row = &self.positions.vertex_of_row;
        let last = of_row.len() - 1;
        ensure!(sources.iter().all(|&row| row <= last), Input, "the sources must be rows from 0 to {last}");
        let sources: Vec<u32> = sources.iter().map(|&row| of_row[row]).collect();
        Ok(self.map_to_rows(&self.compute_costs(alpha)?.compute_partition(&sources).distance))
    }

    pub(super) fn compute_costs(&self, alpha: f64) -> Result<EdgeCosts<'_>> {
        check_alpha(alpha)?;
        let half_cost =
            |log: &f64| self.graph.unit / 2.0 * (-alpha * log).clamp(-MAX_LOG_COST, MAX_LOG_COST).exp();
        Ok(EdgeCosts { distance: self, half_costs: self.log_density.par_iter().map(half_cost).collect() })
    }

    pub(super) fn map_to_rows(&self, by_position: &[f64]) -> Vec<f64> {
        self.positions.vertex_of_row.par_iter().map(|&position| by_position[position as usize]).collect()
    }
}

/// The edge costs for one α.
pub(super) struct EdgeCosts<'a> {
    distance: &'a DensityDistance<'a>,
    /// Half of `p^(-α)` at each position, in the graph's unit of length.
    half_costs: Vec<f64>,
}

impl EdgeCosts<'_> {
    /// Each neighbour of `from`, with the edge cost.
    #[inline]
    pub fn outgoing(&self, from: usize) -> impl Iterator<Item = (usize, f64)> {
        let edges = &self.distance.graph.edges;
        let ends = edges.neighbors(from).iter().zip(edges.range(from));
        ends.map(move |(&to, edge)| (to as usize, self.cost(from, to as usize, edge)))
    }

    pub fn compute_partition(&self, sources: &[u32]) -> VoronoiPartition {
        VoronoiPartition::new(&self.distance.graph.edges, sources, |from, to, edge| self.cost(from, to, edge))
    }

    #[inline]
    fn cost(&self, from: usize, to: usize, edge: usize) -> f64 {
        let DensityDistance { graph, anchors, .. } = self.distance;
        let allows = |end: usize, other: usize| anchors[end].is_none_or(|anchor| anchor as usize == other);
        match anchors.is_empty() || allows(from, to) && allows(to, from) {
            true => f64::from(graph.lengths[edge]) * (self.half_costs[from] + self.half_costs[to]),
            false => f64::INFINITY,
        }
    }
}

pub(super) fn check_alpha(alpha: f64) -> Result<()> {
    ensure!(alpha >= 0.0 && alpha.is_finite(), Option, "α must be finite and at least 0, got {alpha}");
    Ok(())
}
