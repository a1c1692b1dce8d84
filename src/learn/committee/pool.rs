//! The committee's probabilities: p = Σ w_k·softmax(t_k·z_k), with w_k ∝ prior_k·exp(evidence_k).

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::calibration::{Calibration, apply_softmax};
use super::discriminant::{Discriminant, Normalization};
use super::forest::Forest;
use crate::Points;
use crate::learn::folds::Folds;

/// Added to a score or a share of votes before its logarithm.
const SCORE_FLOOR: f32 = 0.15;
/// Flatter graph scores are stretched to this crispness, so that one temperature serves any label density.
const STANDARD_CRISPNESS: f32 = 0.8;
/// The graph's log prior odds: a constant for mixed units and for a common one, and a slope in its crispness.
const GRAPH_PRIORS: [f64; 2] = [-1.5, 1.3];
const CRISPNESS_PRIOR: f64 = 2.0;
/// A member with less weight is dropped.
const MIN_WEIGHT: f64 = 0.05;
const MAX_FOREST_DIM: usize = 128;
/// With more classes, only the graph is affordable.
const MAX_CLASSES: usize = 1000;
/// More classes than this tile the space like a map, which suits only the graph.
const MAX_CLASSES_PER_AXIS: usize = 10;
/// The trees of the final forest, and of that of one fold.
const TREE_COUNTS: [usize; 2] = [64, 20];

/// The weight of each model in a prediction. They add up to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CommitteeWeights {
    /// That of the scores on the graph.
    pub graph: f64,
    /// That of linear discriminant analysis.
    pub linear: f64,
    /// That of a forest of randomized trees.
    pub forest: f64,
}

/// The graph's result on held-out labels.
pub struct HeldOutGraph {
    pub calibration: Calibration,
    /// The crispness of its scores under hard labels: near 1 if bottlenecks separate the classes.
    pub crispness: f32,
}

/// Each member has its temperature beside it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Committee {
    pub weights: CommitteeWeights,
    graph_temperature: f32,
    linear: Option<(Discriminant, f32)>,
    forest: Option<(Forest, f32)>,
}

impl Committee {
    /// The graph alone.
    pub fn from_graph(graph: &HeldOutGraph) -> Self {
        let weights = CommitteeWeights { graph: 1.0, linear: 0.0, forest: 0.0 };
        Self { weights, graph_temperature: graph.calibration.temperature, linear: None, forest: None }
    }

    /// Validates the other models on the graph's `folds`. The graph's prior is higher if its columns share a unit.
    pub fn fit(
        graph: &HeldOutGraph,
        points: &Points,
        indicator_count: usize,
        has_common_unit: bool,
        folds: &Folds,
    ) -> Self {
        let class_count = folds.class_count;
        if points.is_sparse() || class_count > MAX_CLASSES.min(MAX_CLASSES_PER_AXIS * points.dim()) {
            return Self::from_graph(graph);
        }
        let sample = points.subsample_rows((200_000 / points.dim()).clamp(200, 2000));
        let normalization = Normalization::new(&sample, indicator_count);
        let fit_linear =
            |examples: &[(u32, u32)]| Discriminant::fit(points, &normalization, examples, class_count);
        let fit_forest = |examples: &[(u32, u32)], tree_count, index: usize| {
            Forest::fit(points, examples, class_count, tree_count, folds.seed.wrapping_add(index as u64))
        };
        let classes = folds.list_held_out_classes();
        let calibrate = |temperature, predict_fold: &(dyn Fn(usize) -> Vec<f32> + Sync)| {
            let logits: Vec<Vec<f32>> = (0..folds.count()).into_par_iter().map(predict_fold).collect();
            Calibration::fit(&logits.concat(), &classes, temperature)
        };
        let tabulate = |fold: usize, compute_logits: &mut dyn FnMut(&[f64], &mut [f32])| {
            let mut logits = vec![0.0; folds.get_held_out(fold).len() * class_count];
            let mut buffer = Vec::new();
            for (logits, &(row, _)) in logits.chunks_mut(class_count).zip(folds.get_held_out(fold)) {
                compute_logits(points.read_row(row as usize, &mut buffer), logits);
            }
            logits
        };

        let linear = fit_linear(&folds.examples);
        let linear_calibration =
            calibrate(estimate_linear_temperature(&linear, &sample, class_count), &|fold| {
                let model = fit_linear(&folds.list_training(fold));
                let mut buffer = Vec::new();
                tabulate(fold, &mut |point, logits| model.compute_logits(point, logits, &mut buffer))
            });
        let forest_calibration = (points.dim() <= MAX_FOREST_DIM).then(|| {
            calibrate(0.7 * get_graph_temperature(class_count), &|fold| {
                let model = fit_forest(&folds.list_training(fold), TREE_COUNTS[1], fold + 1);
                tabulate(fold, &mut |point, logits| compute_forest_logits(&model, point, logits))
            })
        });

        let graph_prior = CRISPNESS_PRIOR * f64::from(graph.crispness.min(1.0))
            + GRAPH_PRIORS[usize::from(has_common_unit)];
        // Trees need several examples of a class to choose among the columns.
        let forest_prior = if classes.is_empty() { -0.7 } else { 0.0 };
        let log_weights = [
            graph_prior + graph.calibration.compute_evidence(),
            linear_calibration.compute_evidence(),
            forest_calibration
                .as_ref()
                .map_or(f64::MIN, |calibration| forest_prior + calibration.compute_evidence()),
        ];
        let max = log_weights.into_iter().fold(f64::MIN, f64::max);
        let normalize = |weights: [f64; 3]| weights.map(|weight| weight / weights.iter().sum::<f64>());
        let weights = normalize(log_weights.map(|log_weight| (log_weight - max).exp()));
        let [graph_weight, linear_weight, forest_weight] =
            normalize(weights.map(|weight| if weight >= MIN_WEIGHT { weight } else { 0.0 }));
        Self {
            weights: CommitteeWeights { graph: graph_weight, linear: linear_weight, forest: forest_weight },
            graph_temperature: graph.calibration.temperature,
            linear: (linear_weight > 0.0).then_some((linear, linear_calibration.temperature)),
            forest: forest_calibration
                .filter(|_| forest_weight > 0.0)
                .map(|calibration| (fit_forest(&folds.examples, TREE_COUNTS[0], 0), calibration.temperature)),
        }
    }

    /// Whether a member reads the coordinates of a point.
    pub fn has_feature_models(&self) -> bool {
        self.linear.is_some() || self.forest.is_some()
    }

    /// Replaces the graph's `scores` at `point` by probabilities. `buffers` is scratch space.
    pub fn combine(&self, point: &[f64], crispness: f32, scores: &mut [f32], buffers: &mut [Vec<f32>; 2]) {
        compute_graph_logits(scores, crispness);
        apply_softmax(scores, self.graph_temperature);
        if !self.has_feature_models() {
            return;
        }
        let [logits, buffer] = buffers;
        logits.resize(scores.len(), 0.0);
        scores.iter_mut().for_each(|score| *score *= self.weights.graph as f32);
        let mut add_member = |logits: &mut [f32], temperature: f32, weight: f64| {
            apply_softmax(logits, temperature);
            scores
                .iter_mut()
                .zip(logits)
                .for_each(|(score, probability)| *score += weight as f32 * *probability);
        };
        if let Some((model, temperature)) = &self.linear {
            model.compute_logits(point, logits, buffer);
            add_member(logits, *temperature, self.weights.linear);
        }
        if let Some((model, temperature)) = &self.forest {
            compute_forest_logits(model, point, logits);
            add_member(logits, *temperature, self.weights.forest);
        }
    }

    pub fn is_consistent(&self, dim: usize, class_count: usize) -> bool {
        self.linear.as_ref().is_none_or(|(model, _)| model.is_consistent(dim, class_count))
            && self.forest.as_ref().is_none_or(|(model, _)| model.is_consistent(dim, class_count))
    }
}

/// The temperature at which a score of 1 is a probability of 0.99.
pub fn get_graph_temperature(class_count: usize) -> f32 {
    (99.0 * (class_count - 1) as f32).ln() / (1.0 + 1.0 / SCORE_FLOOR).ln()
}

/// Replaces centred scores of the given crispness by logits.
#[inline]
pub fn compute_graph_logits(scores: &mut [f32], crispness: f32) {
    let even = 1.0 / scores.len() as f32;
    let stretch = (STANDARD_CRISPNESS / crispness.clamp(1e-6, STANDARD_CRISPNESS)).sqrt();
    scores.iter_mut().for_each(|score| *score = to_logit(even + stretch * (*score - even)));
}

#[inline]
fn to_logit(score: f32) -> f32 {
    if score > 1e-6 { (score.min(1.0) / SCORE_FLOOR).ln_1p() } else { 0.0 }
}

fn compute_forest_logits(forest: &Forest, point: &[f64], logits: &mut [f32]) {
    forest.compute_votes(point, logits);
    logits.iter_mut().for_each(|vote| *vote = to_logit(*vote));
}

/// In many dimensions the discriminant is overconfident, so the spread of its logits is bounded.
fn estimate_linear_temperature(model: &Discriminant, sample: &Points, class_count: usize) -> f32 {
    let mut logits = vec![0.0; class_count];
    let mut buffer = Vec::new();
    let rows = sample.rows().step_by(sample.len().div_ceil(200));
    let variances = Vec::from_iter(rows.map(|point| {
        model.compute_logits(point, &mut logits, &mut buffer);
        let mean = logits.iter().sum::<f32>() / class_count as f32;
        logits.iter().map(|logit| (logit - mean).powi(2)).sum::<f32>() / class_count as f32
    }));
    let spread = (variances.iter().sum::<f32>() / variances.len() as f32).sqrt();
    (0.4 * (9.0 * (class_count - 1) as f32).ln() / spread).min(0.6)
}
