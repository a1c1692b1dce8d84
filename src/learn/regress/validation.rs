//! Leave-one-out validation of kernel widths for one distance.

use std::iter::zip;

use rayon::prelude::*;
use serde::Serialize;

use super::kernel::{Kernel, KernelWidth, Neighbor, Smoother};
use super::labels::LabelStatistics;
use crate::numeric::quantile;

/// The widths to try are the distances to the nearest other labels of these ranks.
const RANKS: [usize; 12] = [1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64];

/// The maximum number of labels per path search. In the plane, the widest Gaussian covers 144.
pub(super) const MAX_NEARBY_LABELS: usize = 160;

/// A distance and a kernel width, with their leave-one-out error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Trial {
    /// The α of the distance D_α, or `None` for the Euclidean distance.
    pub alpha: Option<f64>,
    /// The width h. Where each point has its own, their median over the labels.
    pub width: f64,
    /// The width is the median distance to the nearest label of this rank. `None` if it was given.
    pub rank: Option<usize>,
    /// Whether each point takes its own distance to the label of that rank.
    pub local: bool,
    /// The root mean squared error. NaN if all labels are at one position.
    pub error: f64,
}

impl Trial {
    pub(super) fn smoother(&self, kernel: Kernel) -> Smoother {
        let local_width = self.rank.filter(|_| self.local);
        Smoother { kernel, width: local_width.map_or(KernelWidth::Fixed(self.width), KernelWidth::Adaptive) }
    }
}

/// A trial, and the squared error of each label left out.
pub(super) struct TrialResult {
    pub trial: Trial,
    losses: Vec<f64>,
}

impl TrialResult {
    /// The first result with the minimum error.
    pub fn best(results: &[Self]) -> Option<&Self> {
        results.iter().min_by(|a, b| a.trial.error.total_cmp(&b.trial.error))
    }

    /// Whether the paired difference of losses exceeds its standard error.
    pub fn is_better_than(&self, other: &Self) -> bool {
        let gains = || other.losses.iter().zip(&self.losses).map(|(other_loss, loss)| other_loss - loss);
        let count = self.losses.len() as f64;
        let mean = gains().sum::<f64>() / count;
        let variance = gains().map(|gain| (gain - mean).powi(2)).sum::<f64>() / (count - 1.0);
        // Where both are the same estimator, their difference is rounding.
        mean > (variance / count).sqrt() && self.trial.error < other.trial.error * (1.0 - 1e-6)
    }
}

pub(super) struct LeaveOneOut<'a> {
    pub labels: &'a [LabelStatistics],
    /// The indices of the held-out labels.
    pub held_out: &'a [u32],
    pub kernel: Kernel,
    pub width: Option<f64>,
}

impl LeaveOneOut<'_> {
    /// Evaluates every width. `lists` has the labels near each held-out label, nearest first, starting with
    /// itself. A label with no other in its list uses the nearest in `fallback`.
    pub fn run(
        &self,
        alpha: Option<f64>,
        lists: &[Vec<Neighbor>],
        fallback: &[Vec<Neighbor>],
    ) -> Vec<TrialResult> {
        let others: Vec<_> = zip(lists, fallback)
            .map(|(list, fallback)| match &list[1..] {
                [] => &fallback[1..fallback.len().min(2)],
                others => others,
            })
            .collect();
        let trial = |width, rank, local| Trial { alpha, width, rank, local, error: f64::NAN };
        let ranks = RANKS.into_iter().filter(|&rank| rank < self.labels.len().max(2));
        let candidates = ranks.flat_map(|rank| {
            let widths = others.iter().filter_map(|list| get_ranked_distance(list, rank));
            let median = quantile(widths, 0.5);
            [false, true].map(|local| trial(median, Some(rank), local))
        });
        let trials = self.width.map_or_else(|| candidates.collect(), |width| vec![trial(width, None, false)]);
        trials.into_par_iter().map(|trial| self.evaluate(trial, &others)).collect()
    }

    fn evaluate(&self, trial: Trial, others: &[&[Neighbor]]) -> TrialResult {
        let smoother = trial.smoother(self.kernel);
        let labels = self.held_out.iter().map(|&label| &self.labels[label as usize]);
        let losses = zip(labels.clone(), others).map(|(label, list)| {
            let rank = trial.rank.filter(|_| trial.local);
            let width = rank.and_then(|rank| get_ranked_distance(list, rank)).unwrap_or(trial.width);
            let count = list.partition_point(|other| other.distance <= smoother.get_support_radius(width));
            label.loss(smoother.average(&list[..list.len().min(count.max(1))], width, self.labels))
        });
        let losses: Vec<f64> = losses.collect();
        let error = (losses.iter().sum::<f64>() / labels.map(|label| label.rows).sum::<f64>()).sqrt();
        TrialResult { trial: Trial { error, ..trial }, losses }
    }
}

/// The distance of that rank in a sorted list, or the last if it is shorter.
fn get_ranked_distance(neighbors: &[Neighbor], rank: usize) -> Option<f64> {
    neighbors.get(rank - 1).or(neighbors.last()).map(|neighbor| neighbor.distance)
}
