//! Exact search for the labels near each point, in the metric of the points.
//!
//! Queries are in spatial order, so halving them recursively gives smaller balls. At each level the triangle
//! inequality prunes the labels that cannot affect the ball.

use super::kernel::{Neighbor, Smoother};
use crate::progress::Stage;
use crate::{Metric, Points, Result};

/// Queries that share one list of labels.
const BLOCK_SIZE: usize = 32;

/// A search among the labels at the positions `sites`. Position p is row `rows[p]` of `points`.
pub struct EuclideanSearch<'a> {
    pub points: &'a Points<'a>,
    pub rows: &'a [u32],
    pub sites: &'a [u32],
}

impl EuclideanSearch<'_> {
    /// Maps `evaluate(labels)` over the positions `queries`. The labels are unordered, and include the nearest
    /// one and all within the support of `smoother`.
    pub fn map<T: Send>(
        &self,
        queries: &[u32],
        smoother: Smoother,
        evaluate: impl Fn(&mut [Neighbor]) -> T + Sync,
    ) -> Result<Vec<T>> {
        let stage = Stage::start("finding labels", queries.len());
        let all = Vec::from_iter((0..self.sites.len() as u32).map(|label| Neighbor { distance: 0.0, label }));
        self.map_recursively(queries, &all, smoother, &evaluate, &stage)
    }

    fn map_recursively<T: Send>(
        &self,
        queries: &[u32],
        labels: &[Neighbor],
        smoother: Smoother,
        evaluate: &(impl Fn(&mut [Neighbor]) -> T + Sync),
        stage: &Stage,
    ) -> Result<Vec<T>> {
        let mut labels = self.prune_labels(queries, labels, smoother);
        if queries.len() <= BLOCK_SIZE {
            stage.advance(queries.len())?;
            let evaluate_query = |&query: &u32| {
                self.update_distances(self.get_point(query), &mut labels, self.points.metric());
                evaluate(&mut labels)
            };
            return Ok(queries.iter().map(evaluate_query).collect());
        }
        let (left, right) = queries.split_at(queries.len().next_power_of_two() / 2);
        let map_half = |queries| self.map_recursively(queries, &labels, smoother, evaluate, stage);
        let (left, right) = rayon::join(|| map_half(left), || map_half(right));
        let mut results = left?;
        results.append(&mut right?);
        Ok(results)
    }

    /// The subset of `labels` that can affect one of `queries`.
    fn prune_labels(&self, queries: &[u32], labels: &[Neighbor], smoother: Smoother) -> Vec<Neighbor> {
        let sample = queries.iter().step_by(queries.len().div_ceil(BLOCK_SIZE).max(1));
        let mut center = vec![0.0; self.points.dim()];
        let weight = (sample.len() as f64).recip();
        for &query in sample {
            center.iter_mut().zip(self.get_point(query)).for_each(|(mean, x)| *mean += weight * x);
        }
        let radius = queries.iter().map(|&query| self.compute_chord(&center, query)).fold(0.0, f64::max);
        let mut labels = labels.to_vec();
        self.update_distances(&center, &mut labels, Metric::Euclidean);
        // These bounds are chord lengths in the metric's embedding. They are conservative, because a chord is
        // at most its distance and grows no faster.
        let support = smoother.get_support_radius(smoother.get_width(&mut labels) + radius);
        let max_distance = support.max(Neighbor::select_distance(&mut labels, 1) + radius) + radius;
        labels.retain(|neighbor| neighbor.distance <= max_distance * (1.0 + 1e-5));
        labels
    }

    #[inline]
    fn update_distances(&self, from: &[f64], labels: &mut [Neighbor], metric: Metric) {
        for Neighbor { distance, label } in labels {
            *distance = metric.distance(self.compute_chord(from, self.sites[*label as usize]));
        }
    }

    #[inline]
    fn compute_chord(&self, from: &[f64], position: u32) -> f64 {
        from.iter().zip(self.get_point(position)).map(|(a, b)| (a - b) * (a - b)).sum::<f64>().sqrt()
    }

    #[inline]
    fn get_point(&self, position: u32) -> &[f64] {
        self.points.row(self.rows[position as usize] as usize)
    }
}
