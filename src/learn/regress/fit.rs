//! Model selection over α and the width, and prediction.

use rayon::prelude::*;

use super::distance::{DensityDistance, check_alpha};
use super::euclidean::EuclideanSearch;
use super::kernel::{Kernel, KernelWidth, Neighbor, Smoother};
use super::labels::{LabelStatistics, LabeledPositions};
use super::paths::PathSearch;
use super::validation::{LeaveOneOut, MAX_NEARBY_LABELS, Trial, TrialResult};
use crate::error::ensure;
use crate::progress::Stage;
use crate::{Knn, NeighborSearch, Points, Result};

/// The values of α to try in up to three dimensions.
const ALPHAS: [f64; 5] = [0.0, 0.5, 1.0, 2.0, 4.0];
/// The maximum number of held-out labels. More would not change the selected model.
const MAX_HELD_OUT: usize = 10_000;
/// The maximum number of label-to-label distances stored for a fixed width.
const MAX_LABEL_PAIRS: usize = 4_000_000;

/// The options of a regression. What is `None` is chosen by leave-one-out validation.
///
/// ```
/// use graphband::{learn::Regression, models::RegressionModel};
///
/// let (points, mut values) = RegressionModel::Strips.sample(4000, 0.3, 0)?;
/// values[100..].fill(f64::NAN);
/// let fit = Regression::default().fit(&points, &values)?;
/// assert!(fit.chosen.alpha.is_some(), "the density helps here");
/// # Ok::<(), graphband::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Regression {
    /// The exponent of the density. At 0, paths follow the graph but ignore the density.
    pub alpha: Option<f64>,
    /// Use the Euclidean distance, and try no α.
    pub euclidean: bool,
    /// The kernel's width h, in the units of the points.
    pub width: Option<f64>,
    /// The shape of the kernel.
    pub kernel: Kernel,
    /// The share of positions, lowest density first, that paths avoid.
    pub trim: f64,
    /// The neighbours of a point in the graph. `None` is the default of [`Knn`].
    pub knn: Option<usize>,
    /// How those neighbours are searched.
    pub neighbors: NeighborSearch,
}

/// The result of a [`Regression`].
#[derive(Clone, Debug)]
pub struct Fit {
    /// The estimate at every row, labelled or not.
    pub predictions: Vec<f64>,
    /// The distance and width that gave them.
    pub chosen: Trial,
    /// All that were tried, the Euclidean ones first.
    pub trials: Vec<Trial>,
    /// The number of rows with no path to a label. Each takes the label nearest in Euclidean distance.
    pub unreached: usize,
}

impl Fit {
    /// The trial of the best width in each distance, the Euclidean one first.
    pub fn best_of_each(&self) -> Vec<Trial> {
        let best = |trials: &[Trial]| trials.iter().copied().min_by(|a, b| a.error.total_cmp(&b.error));
        self.trials.chunk_by(|a, b| a.alpha == b.alpha).filter_map(best).collect()
    }
}

impl Regression {
    /// Checks what can be checked without the data.
    pub fn check(&self) -> Result<()> {
        ensure!(!(self.euclidean && self.alpha.is_some()), Option, "the Euclidean distance has no α");
        let is_valid = self.width.is_none_or(|width| width > 0.0 && width.is_finite());
        ensure!(is_valid, Option, "width must be above 0 and finite");
        self.alpha.map_or(Ok(()), check_alpha)
    }

    /// Predicts a value at every point from `values`, which is NaN where a row has no label.
    pub fn fit(&self, points: &Points, values: &[f64]) -> Result<Fit> {
        self.check()?;
        LabeledPositions::check(values, points.len())?;
        self.fit_with(&self.distance(points)?, values)
    }

    /// The graph and the density that `knn` and `trim` describe.
    pub fn distance<'a>(&self, points: &'a Points) -> Result<DensityDistance<'a>> {
        DensityDistance::new(points, self.knn.map(Knn::new).unwrap_or_default().neighbors(self.neighbors))?
            .trim(self.trim)
    }

    /// As [`Regression::fit`], on a distance that is built already: for several targets, or a known density.
    pub fn fit_with(&self, distance: &DensityDistance, values: &[f64]) -> Result<Fit> {
        self.check()?;
        LabeledPositions::check(values, distance.points.len())?;
        distance.points.ensure_dense_memory()?;
        let labeled = LabeledPositions::new(&distance.positions, values);
        let rows = &distance.positions.first_rows;
        let euclidean = EuclideanSearch { points: distance.points, rows, sites: &labeled.positions };
        let pair_limit = self.width.map_or(0, |_| MAX_LABEL_PAIRS / labeled.labels.len());
        let max_count = pair_limit.max(MAX_NEARBY_LABELS);
        let problem = RegressionProblem { distance, labels: &labeled.labels, euclidean, max_count };
        let (chosen, trials) = problem.select_model(self)?;
        let (by_position, unreached) = problem.predict(chosen.alpha, chosen.smoother(self.kernel))?;
        let unreached =
            unreached.iter().map(|&position| distance.row_counts[position as usize] as usize).sum();
        Ok(Fit { predictions: distance.map_to_rows(&by_position), chosen, trials, unreached })
    }

    fn get_alphas(&self, dim: usize) -> Vec<f64> {
        // The density varies as a distance to the power d, so more dimensions need a smaller α.
        let scale = f64::from(1 << (dim / 2).max(1).ilog2());
        match self.alpha {
            _ if self.euclidean => Vec::new(),
            Some(alpha) => vec![alpha],
            None => ALPHAS.iter().map(|alpha| alpha / scale).collect(),
        }
    }
}

struct RegressionProblem<'a> {
    distance: &'a DensityDistance<'a>,
    labels: &'a [LabelStatistics],
    euclidean: EuclideanSearch<'a>,
    /// The maximum number of labels per search. A fixed width may cover any number of them.
    max_count: usize,
}

impl RegressionProblem<'_> {
    /// The best trial, and all of them.
    fn select_model(&self, options: &Regression) -> Result<(Trial, Vec<Trial>)> {
        let &Self { labels, max_count, euclidean: EuclideanSearch { sites, .. }, .. } = self;
        let count = labels.len().min(MAX_HELD_OUT);
        let held_out: &Vec<u32> = &(0..count).map(|index| (index * labels.len() / count) as u32).collect();
        let validation = LeaveOneOut { labels, held_out, kernel: options.kernel, width: options.width };

        let queries: Vec<u32> = held_out.iter().map(|&label| sites[label as usize]).collect();
        let smoother = Smoother { kernel: Kernel::Boxcar, width: KernelWidth::Adaptive(max_count) };
        let nearest = self.euclidean.map(&queries, smoother, |neighbors| {
            neighbors.sort_unstable_by(Neighbor::compare);
            neighbors[..neighbors.len().min(max_count)].to_vec()
        })?;
        let baselines = validation.run(None, &nearest, &nearest);

        let alphas = options.get_alphas(self.distance.points.dim());
        let stage = Stage::start("validating", alphas.len());
        let results = alphas.par_iter().with_max_len(1).map(|&alpha| {
            let paths = PathSearch::new(self.distance.compute_costs(alpha)?, sites);
            let lists = paths.find_nearby_labels(held_out, max_count, f64::INFINITY);
            stage.advance(1).map(|()| validation.run(Some(alpha), &lists, &nearest))
        });
        let results: Vec<_> = results.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

        let baseline = TrialResult::best(&baselines).unwrap_or(&baselines[0]);
        let is_better = |best: &&TrialResult| options.alpha.is_some() || best.is_better_than(baseline);
        let chosen = TrialResult::best(&results).filter(is_better).unwrap_or(baseline).trial;
        Ok((chosen, baselines.iter().chain(&results).map(|result| result.trial).collect()))
    }

    /// The prediction at each position, and the positions with no path to a label.
    fn predict(&self, alpha: Option<f64>, smoother: Smoother) -> Result<(Vec<f64>, Vec<u32>)> {
        let predict_euclidean = |queries: &[u32], smoother: Smoother| {
            self.euclidean.map(queries, smoother, |neighbors| smoother.predict(neighbors, self.labels))
        };
        let all = 0..self.distance.positions.vertex_count() as u32;
        let Some(alpha) = alpha else {
            return Ok((predict_euclidean(&Vec::from_iter(all), smoother)?, Vec::new()));
        };
        let paths = PathSearch::new(self.distance.compute_costs(alpha)?, self.euclidean.sites);
        let mut predictions = paths.predict(smoother, self.labels, self.max_count)?;
        let unreached: Vec<u32> = all.filter(|&position| predictions[position as usize].is_nan()).collect();
        let nearest = predict_euclidean(&unreached, Smoother { width: KernelWidth::Fixed(0.0), ..smoother })?;
        unreached.iter().zip(nearest).for_each(|(&position, value)| predictions[position as usize] = value);
        Ok((predictions, unreached))
    }
}
