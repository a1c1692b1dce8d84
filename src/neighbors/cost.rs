//! The cost model that chooses among the searches. It is a function of the sizes alone, never of a timer, so
//! that results are reproducible. Its unit is about a nanosecond of one AVX2 core.

use crate::Points;

/// An exact search is preferred until it costs this multiple of an approximate one.
const EXACT_PREFERENCE: f64 = 1.5;
/// It is also preferred while its total cost is below this.
const NEGLIGIBLE_COST: f64 = 1e9;

#[derive(Clone, Copy)]
pub struct CostModel {
    dim: f64,
}

impl CostModel {
    pub fn new(points: &Points) -> Self {
        Self { dim: points.dim() as f64 }
    }

    pub fn estimate_brute_force(self, pair_count: usize) -> f64 {
        pair_count as f64 * (0.025 * self.dim + 0.5)
    }

    /// The cost per query of the leaves that a group of eight queries visits.
    pub fn estimate_tree(self, visit_count: f64) -> f64 {
        visit_count * (1.2 * self.dim + 10.0)
    }

    pub fn estimate_probes(self, probe_count: usize, pair_count: usize) -> f64 {
        probe_count as f64 * (0.6 * self.dim + 300.0) + pair_count as f64 * (0.01 * self.dim + 1.0)
    }

    /// The cost per query above which an exact search gives way to an approximate one.
    pub fn get_exact_limit(self, k: usize, point_count: usize) -> f64 {
        let limit = (EXACT_PREFERENCE * (8000.0 + 30.0 * self.dim)).max(NEGLIGIBLE_COST / point_count as f64);
        limit * (k as f64 / 15.0).max(1.0).powf(1.5)
    }
}
