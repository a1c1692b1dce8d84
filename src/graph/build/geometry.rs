//! What the points' shape implies for their graph: its kind, its dimension and its width.

use crate::graph::kernel::compute_radius_for_mass;
use crate::graph::options::{GraphOptions, Purpose, Radius};
use crate::graph::schedule::{MAX_GAUSSIAN_DIMENSION, Schedule, convert_radius_to_sigma};
use crate::neighbors::{KdTree, NeighborLists};
use crate::numeric::statistics::select_quantile;
use crate::spectral::Tail;
use crate::{Points, Result};

/// The mean number of distinct neighbours of a graph for filtering or export.
const FILTER_NEIGHBORS: usize = 100;
/// The entries of the largest default Gaussian graph that the grid cannot hold.
const MAX_DEFAULT_NONZEROS: f64 = 1e8;

/// The shape of some points, as far as a Gaussian graph depends on it.
pub struct Geometry {
    /// The points in the subspace that they span, if that has fewer dimensions.
    pub projected: Option<Points<'static>>,
    /// `None` if all points coincide.
    pub schedule: Option<Schedule>,
    pub feature_count: usize,
    /// The d of the kernel's constant and radius.
    pub kernel_dim: usize,
}

impl Geometry {
    pub fn new(points: &Points, options: &GraphOptions) -> Self {
        let projected = points.project_onto_span(MAX_GAUSSIAN_DIMENSION);
        let reduced = projected.as_ref().unwrap_or(points);
        // With a given width the schedule only reports the dimension, for which fewer pairs suffice.
        let has_width = options.sigma.is_some() || matches!(options.radius, Some(Radius::Fixed(_)));
        let max_pairs = if has_width { 1 << 17 } else { 1 << 20 };
        let schedule =
            Schedule::estimate(reduced, reduced.kernel_dim(), options.intrinsic_dimension, max_pairs).ok();
        let estimated = schedule.as_ref().filter(|_| !has_width).map(Schedule::dimension);
        let kernel_dim = options.intrinsic_dimension.or(estimated).unwrap_or(points.kernel_dim());
        Self { projected, schedule, feature_count: points.kernel_dim(), kernel_dim }
    }

    pub fn get_intrinsic_dimension(&self) -> Option<usize> {
        self.schedule.as_ref().map(Schedule::dimension)
    }

    /// The largest number of `points` for which the default graph is Gaussian. It is finite where that
    /// graph needs stored edges, whose number grows faster than n.
    pub fn find_max_gaussian_size(&self, points: &Points, purpose: Purpose) -> usize {
        let is_low_dimensional = self.projected.as_ref().unwrap_or(points).kernel_dim() <= 3;
        match self.schedule.as_ref().filter(|schedule| schedule.supports_gaussian()) {
            _ if is_low_dimensional => usize::MAX,
            Some(schedule) if purpose == Purpose::Spectrum => {
                schedule.find_size_for_nonzeros(MAX_DEFAULT_NONZEROS)
            }
            Some(schedule) if schedule.dimension() <= 3 => usize::MAX,
            _ => 0,
        }
    }

    /// σ and the tail that matches it, for `row_count` rows at the distinct `positions`.
    pub fn choose_sigma(
        &self,
        positions: &Points,
        row_count: usize,
        options: &GraphOptions,
        purpose: Purpose,
    ) -> Result<(f64, Tail)> {
        let sigma = match (options.sigma, options.radius) {
            (Some(sigma), _) => sigma,
            (None, Some(Radius::Fixed(radius))) if radius.is_finite() => {
                radius / compute_radius_for_mass(0.99, self.kernel_dim)
            }
            _ if purpose == Purpose::Spectrum => {
                let schedule = self.schedule.map_or_else(|| Schedule::new(positions), Ok)?;
                return Ok((schedule.sigma(row_count), schedule.tail(row_count)));
            }
            _ => convert_radius_to_sigma(find_filter_radius(positions)?, positions.metric(), self.kernel_dim),
        };
        Ok((sigma, Tail::default()))
    }
}

/// The radius that gives a position 100 neighbours on average. If dense clumps hold those neighbours, so
/// that the median position has fewer than 40, the median position gets 100.
fn find_filter_radius(positions: &Points) -> Result<f64> {
    let count = FILTER_NEIGHBORS.min(positions.len() - 1);
    if count == 0 {
        return Ok(1.0);
    }
    let tree = KdTree::new(positions);
    let radius = tree.find_radius_for_neighbors(count as f64);
    let queries = positions.subsample_rows(256);
    let count_neighbors = |query: usize| {
        let mut found = 0.0;
        tree.within(&Vec::from_iter(queries.row(query).iter().map(|&x| [x; 2])), radius, |_, _| found += 1.0);
        found
    };
    if select_quantile(&mut Vec::from_iter((0..queries.len()).map(count_neighbors)), 2) >= 0.4 * count as f64
    {
        return Ok(radius);
    }
    let neighbors = NeighborLists::search(positions, &queries, count + 1)?;
    let distances = (0..queries.len()).filter_map(|query| neighbors.get(query).last());
    Ok(select_quantile(&mut Vec::from_iter(distances.map(|(_, squared)| squared.sqrt())), 2))
}
