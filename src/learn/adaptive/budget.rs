//! The accuracy that a number of labels gives, measured by selecting and predicting on labelled data.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::classifier::PredictOptions;
use super::dataset::Dataset;
use crate::error::ensure;
use crate::learn::{Learner, Selection};
use crate::numeric::random;
use crate::progress::Stage;
use crate::{Labels, Parameter, Result};

/// The ratio of consecutive counts in the upward search.
const GROWTH: f64 = 1.6;
/// A target's count is refined until the next lower one that was tried is within this ratio.
const RESOLUTION: f64 = 1.1;
/// Up to this many vertices, the repeats of one count run at the same time.
const MAX_CONCURRENT_VERTICES: usize = 50_000;

/// The options of [`Dataset::measure_budget`].
#[derive(Clone, Debug, PartialEq)]
pub struct BudgetOptions {
    /// The accuracies to reach, above 0 and at most 1.
    pub accuracies: Vec<f64>,
    /// The largest count to try. The default is 1,000, or 20 a class if that is more. It is at most half the points.
    pub max_count: Option<usize>,
    /// The runs for each count.
    pub repeats: usize,
    /// Run i selects and predicts with this seed plus i.
    pub seed: u64,
}

impl Default for BudgetOptions {
    fn default() -> Self {
        Self { accuracies: vec![0.9, 0.95, 0.99], max_count: None, repeats: 3, seed: 0 }
    }
}

impl BudgetOptions {
    /// Checks what can be checked without the data.
    pub fn check(&self) -> Result<()> {
        let is_valid = !self.accuracies.is_empty() && self.accuracies.iter().all(|&x| x > 0.0 && x <= 1.0);
        ensure!(is_valid, Option, "each {name} must be above 0 and at most 1, such as 0.95"; name = Parameter::Accuracy);
        ensure!((1..=1000).contains(&self.repeats), Option, "{name} must be from 1 to 1000"; name = Parameter::Repeats);
        Ok(())
    }
}

/// The mean accuracy on the other rows, from some number of labels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BudgetPoint {
    /// The number of labels.
    pub count: usize,
    /// With selected labels.
    pub accuracy: f64,
    /// Its standard deviation over the runs.
    pub accuracy_sd: f64,
    /// With random labels.
    pub random_accuracy: f64,
}

/// The number of selected labels that reaches an accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BudgetTarget {
    /// The accuracy.
    pub accuracy: f64,
    /// The smallest count on the curve that reaches it, if any does.
    pub count: Option<usize>,
}

/// The result of [`Dataset::measure_budget`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Budget {
    /// By ascending count.
    pub curve: Vec<BudgetPoint>,
    /// In the order of [`BudgetOptions::accuracies`].
    pub targets: Vec<BudgetTarget>,
}

impl Dataset<'_> {
    /// Hides all but some of `labels`, which every row has, and predicts the rest. The counts rise from the
    /// number of classes until every target is reached, and each target's count is then found by bisection.
    pub fn measure_budget(&self, labels: &Labels, options: &BudgetOptions) -> Result<Budget> {
        options.check()?;
        Learner::check_classes(labels)?;
        ensure!(
            !labels.codes().contains(&Labels::NONE),
            Input,
            "a budget is measured on rows that all have a label"
        );
        let learner = self.build_learner(None, options.seed)?;
        learner.learner.graph.vertices.check_labels(labels)?;
        let class_count = labels.names().len();
        let limit =
            options.max_count.unwrap_or(1000.max(20 * class_count)).min(learner.learner.vertex_count() / 2);
        ensure!(
            limit >= class_count, Input, "{class_count} classes need at least as many labels, but {name} and half of the distinct points allow {limit}";
            name = Parameter::MaxCount
        );

        let stage = Stage::start("measuring budgets", 12 + 2 * options.accuracies.len());
        let measure = |count: usize| {
            let measure_run = |run: usize| {
                let seed = options.seed.wrapping_add(run as u64 / 2);
                let rows = match run % 2 {
                    0 => learner.select(count, None, Selection::Cluster, seed)?,
                    _ => Vec::from_iter(
                        rand::seq::index::sample(&mut random::stream(seed, 0), labels.len(), count)
                            .iter()
                            .map(|row| row as u32),
                    ),
                };
                self.measure_accuracy(labels, &rows, seed)
            };
            let min_length =
                if learner.learner.vertex_count() > MAX_CONCURRENT_VERTICES { usize::MAX } else { 1 };
            let runs =
                (0..2 * options.repeats).into_par_iter().with_min_len(min_length.min(2 * options.repeats));
            let runs: Vec<f64> = runs.map(measure_run).collect::<Result<_>>()?;
            let compute_mean =
                |first: usize| runs[first..].iter().step_by(2).sum::<f64>() / options.repeats as f64;
            let squares: f64 = runs.iter().step_by(2).map(|x| (x - compute_mean(0)).powi(2)).sum();
            let accuracy_sd = (squares / (options.repeats - 1).max(1) as f64).sqrt();
            stage.advance(1).map(|()| BudgetPoint {
                count,
                accuracy: compute_mean(0),
                accuracy_sd,
                random_accuracy: compute_mean(1),
            })
        };
        let mut curve = BTreeMap::new();
        let find_count = |curve: &BTreeMap<usize, BudgetPoint>, target: f64| {
            curve.values().find(|point| point.accuracy >= target).map(|point| point.count)
        };
        let counts = std::iter::successors(Some(class_count), |&count| {
            (count < limit).then(|| limit.min((GROWTH * count as f64).ceil() as usize))
        });
        for count in counts {
            if options.accuracies.iter().any(|&target| find_count(&curve, target).is_none()) {
                curve.insert(count, measure(count)?);
            }
        }
        for &target in &options.accuracies {
            while let Some(high) = find_count(&curve, target)
                && let Some((&low, _)) = curve.range(..high).next_back()
                && high > (low + 1).max((RESOLUTION * low as f64) as usize)
            {
                curve.insert(low.midpoint(high), measure(low.midpoint(high))?);
            }
        }
        let targets = options
            .accuracies
            .iter()
            .map(|&accuracy| BudgetTarget { accuracy, count: find_count(&curve, accuracy) });
        Ok(Budget { targets: targets.collect(), curve: curve.into_values().collect() })
    }

    /// The accuracy on the other rows, from the labels of `rows`.
    fn measure_accuracy(&self, truth: &Labels, rows: &[u32], seed: u64) -> Result<f64> {
        let mut codes = vec![Labels::NONE; truth.len()];
        rows.iter().for_each(|&row| codes[row as usize] = truth.codes()[row as usize]);
        let given = Labels::from_codes(truth.names().to_vec(), codes)?;
        let predicted = match given.names().len() {
            1 => vec![0; truth.len()],
            _ => {
                self.build_learner(Some(&given), seed)?
                    .predict(&given, &PredictOptions { seed, ..Default::default() })?
                    .classes
            }
        };
        let mut true_codes = vec![0; given.names().len()];
        given
            .labeled_rows()
            .for_each(|(row, class)| true_codes[class as usize] = truth.codes()[row as usize]);
        let is_correct = |&row: &usize| {
            given.codes()[row] == Labels::NONE
                && true_codes.get(predicted[row] as usize) == Some(&truth.codes()[row])
        };
        Ok((0..truth.len()).filter(is_correct).count() as f64 / (truth.len() - rows.len()) as f64)
    }
}
