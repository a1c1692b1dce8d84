//! Prediction and selection on one graph, with the committee and calibrated probabilities.

use std::sync::Arc;

use super::holdout::{FOLD_LIMITS, Holdout};
use crate::error::ensure;
use crate::learn::committee::Committee;
use crate::learn::predict::{LabelModel, LabeledVertices, Posterior, Solution};
use crate::learn::remoteness::Remoteness;
use crate::learn::{Embedding, Learner, Method, Prediction, Scaling, Selection};
use crate::{Labels, Parameter, Result};

/// The range of a finite label weight. Above it, labels are hard to within the solver's tolerance.
const LABEL_WEIGHT_RANGE: [f64; 2] = [1e-6, 1e4];

/// How [`AdaptiveLearner::predict`] works.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PredictOptions {
    /// How labels are spread on the graph. [`Method::Bandlimited`] has hard labels, and no other model.
    pub method: Method,
    /// The weight W of the misfit at the labels, relative to their degrees; infinite for hard labels. With one,
    /// the graph predicts alone. Without, validation chooses it, and weights the other models.
    pub label_weight: Option<f64>,
    /// The seed of the folds and the trees.
    pub seed: u64,
}

impl PredictOptions {
    /// Checks what can be checked without the data.
    pub fn check(&self) -> Result<()> {
        let Some(weight) = self.label_weight else { return Ok(()) };
        let [min, _] = LABEL_WEIGHT_RANGE;
        ensure!(weight >= min, Option, "{name} must be at least {min:e}, got {weight}"; name = Parameter::LabelWeight);
        ensure!(
            weight.is_infinite() || self.method == Method::Smooth, Option, "a finite {name} requires {smooth}";
            name = Parameter::LabelWeight, smooth = Parameter::Method.with("smooth")
        );
        Ok(())
    }
}

/// A graph with the embedding that produced its points. [`Dataset`](super::Dataset) builds one.
#[derive(Clone, Debug)]
pub struct AdaptiveLearner {
    pub(super) learner: Learner,
    /// `None` for an imported graph.
    pub(super) embedding: Option<Embedding>,
    /// Whether the distances are in one unit, which makes the graph more credible.
    pub(super) has_common_unit: bool,
}

impl From<Learner> for AdaptiveLearner {
    /// Works on the graph of `learner`, with its points as they are.
    fn from(learner: Learner) -> Self {
        Self { learner, embedding: None, has_common_unit: true }
    }
}

impl AdaptiveLearner {
    /// The graph.
    pub fn learner(&self) -> &Learner {
        &self.learner
    }

    /// The map from features to the graph's points, unless the graph was imported.
    pub fn embedding(&self) -> Option<&Embedding> {
        self.embedding.as_ref()
    }

    /// The scaling that was chosen. It is never `Auto`.
    pub fn scaling(&self) -> Scaling {
        self.embedding.as_ref().map_or(Scaling::None, Embedding::scaling)
    }

    /// Predicts a class for every row, with a confidence that is a probability. With an infinite label
    /// weight, it is [`Learner::predict`].
    pub fn predict(&self, labels: &Labels, options: &PredictOptions) -> Result<Prediction> {
        let solution = self.solve(&self.learner.group_labels(labels)?, options)?;
        Ok(Prediction::new(&self.learner, labels, solution))
    }

    /// As [`Learner::select`], with the uncertainty of [`AdaptiveLearner::predict`].
    pub fn select(
        &self,
        count: usize,
        labels: Option<&Labels>,
        selection: Selection,
        seed: u64,
    ) -> Result<Vec<u32>> {
        let options = PredictOptions { seed, ..PredictOptions::default() };
        self.learner.select_with(count, labels, selection, seed, |labeled| self.solve(labeled, &options))
    }

    pub(super) fn solve(&self, labeled: &LabeledVertices, options: &PredictOptions) -> Result<Solution> {
        options.check()?;
        let learner = &self.learner;
        let given = options
            .label_weight
            .map(|weight| if weight > LABEL_WEIGHT_RANGE[1] { f64::INFINITY } else { weight });
        if options.method != Method::Smooth || given == Some(f64::INFINITY) {
            return learner.solve(labeled, options.method, LabelModel::HARD);
        }
        let folds = learner.split_labels(labeled, FOLD_LIMITS, options.seed);
        // The contraction is mostly sequential, so the distances to the labels are found meanwhile.
        let find_remoteness =
            || learner.positions.as_deref().map(|positions| Remoteness::new(positions, &labeled.vertices));
        let (holdout, remoteness) = rayon::join(|| Holdout::new(learner, &folds), find_remoteness);
        let (model, mut graph) = holdout?.choose_label_model(given)?;
        let Solution { posterior, statistics, cutoff, label_weight } =
            learner.solve(labeled, Method::Smooth, model)?;
        let Posterior { scores, priors, .. } = Arc::unwrap_or_clone(posterior);
        if graph.crispness.is_nan() {
            // Without folds, crisp scores are the only evidence that the graph is right.
            graph.crispness = scores.crispness;
            graph.calibration.temperature *= 1.0 + scores.crispness.clamp(0.0, 1.0);
        }
        let committee = match learner.positions.as_deref().filter(|_| given.is_none()) {
            Some(positions) => {
                let indicator_count = self.embedding.as_ref().map_or(0, Embedding::count_indicators);
                Committee::fit(&graph, positions, indicator_count, self.has_common_unit, &folds)
            }
            None => Committee::from_graph(&graph),
        };
        let mut trust = match remoteness.transpose()? {
            Some(Remoteness { distances, radius }) => {
                distances.iter().map(|&distance| Remoteness::compute_trust(distance, radius)).collect()
            }
            None => vec![1.0; learner.vertex_count()],
        };
        let unreached = trust.iter_mut().zip(&scores.reached).filter(|(_, is_reached)| !**is_reached);
        unreached.for_each(|(trust, _)| *trust *= 1.0 - committee.weights.graph as f32);
        let posterior = Arc::new(Posterior { scores, priors, committee: Some(committee), trust });
        Ok(Solution { posterior, statistics, cutoff, label_weight })
    }
}
