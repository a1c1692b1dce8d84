//! A prediction that extends to new rows.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::classifier::AdaptiveLearner;
use crate::error::{bail, ensure};
use crate::learn::predict::{Decision, Posterior, Workspace};
use crate::learn::regress::INTERPOLATED_COUNT;
use crate::learn::remoteness::Remoteness;
use crate::learn::{Embedding, Features, Prediction};
use crate::neighbors::{NeighborLists, NeighborSearch, QueryIndex};
use crate::{Labels, Points, Result, limits};

/// A new row this close to a fitted one, in radii, coincides with it up to rounding.
const COINCIDENCE_RADII: f64 = 1e-9;

/// The preprocessing, the fitted points and their scores. At a new row, the graph's scores are interpolated
/// from the three nearest fitted points, and the other models are evaluated.
pub struct FittedModel {
    pub(super) classes: Vec<String>,
    pub(super) embedding: Embedding,
    pub(super) positions: Arc<Points<'static>>,
    pub(super) posterior: Arc<Posterior>,
    /// The typical distance from a fitted point to a label.
    pub(super) radius: f64,
    pub(super) index: OnceLock<QueryIndex>,
}

/// The probabilities of every class at some rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ModelPrediction {
    /// Each row's index in [`FittedModel::classes`].
    pub classes: Vec<u32>,
    /// The probability of that class.
    pub confidence: Vec<f64>,
    /// That of every class, row after row, if it was requested.
    pub scores: Vec<f64>,
}

impl AdaptiveLearner {
    /// The model of a `prediction` that this learner made from `labels`.
    pub fn to_model(&self, labels: &Labels, prediction: &Prediction) -> Result<FittedModel> {
        let (Some(embedding), Some(positions)) = (&self.embedding, &self.learner.positions) else {
            bail!(Option, "an imported graph has no features, so it gives no model for new rows");
        };
        let posterior = Arc::clone(&prediction.posterior);
        let is_own = posterior.is_consistent(positions) && posterior.class_count() == labels.names().len();
        ensure!(is_own, Input, "the prediction is not that of this learner and these labels");
        Ok(FittedModel {
            classes: labels.names().to_vec(),
            embedding: embedding.clone(),
            radius: Remoteness::estimate_radius(positions, &self.learner.group_labels(labels)?.vertices)?,
            positions: Arc::clone(positions),
            posterior,
            index: OnceLock::new(),
        })
    }
}

impl FittedModel {
    /// The names of the classes.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The preprocessing, which names the columns that new rows need.
    pub fn embedding(&self) -> &Embedding {
        &self.embedding
    }

    /// Predicts new rows. The first call indexes the fitted points.
    pub fn predict(&self, features: &Features, with_scores: bool) -> Result<ModelPrediction> {
        let queries = self.embedding.apply(features)?;
        let index = match self.index.get() {
            Some(index) => index,
            None => {
                let index = QueryIndex::new(&self.positions, INTERPOLATED_COUNT, NeighborSearch::Auto)?;
                self.index.get_or_init(|| index)
            }
        };
        let nearest = index.search(&self.positions, &queries)?;
        let class_count = self.classes.len();
        let width = if with_scores { class_count } else { 0 };
        limits::ensure_memory(
            12.0 * queries.len() as f64 * width as f64,
            "the scores",
            "do without the scores",
        )?;
        let predict_row = |workspace: &mut Workspace, row: usize| {
            let mut scores = vec![0.0; class_count];
            self.interpolate(&queries, row, &nearest, &mut scores, workspace);
            (Decision::from_scores(&scores), if with_scores { scores } else { Vec::new() })
        };
        let rows =
            (0..queries.len()).into_par_iter().with_min_len(256).map_init(Workspace::default, predict_row);
        let (decisions, scores): (Vec<Decision>, Vec<Vec<f32>>) = rows.unzip();
        let normalize = |scores: &Vec<f32>| {
            let sum: f64 = scores.iter().copied().map(f64::from).sum();
            Vec::from_iter(scores.iter().map(|&score| f64::from(score) / sum))
        };
        Ok(ModelPrediction {
            classes: decisions.iter().map(|decision| decision.class).collect(),
            confidence: decisions.iter().map(|decision| decision.confidence.into()).collect(),
            scores: scores.iter().flat_map(normalize).collect(),
        })
    }

    /// Writes the probabilities of one query to the zeroed `scores`.
    fn interpolate(
        &self,
        queries: &Points,
        row: usize,
        nearest: &NeighborLists,
        scores: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let posterior = &*self.posterior;
        let Some((first, minimum)) = nearest.get(row).next() else {
            return scores.copy_from_slice(&posterior.priors);
        };
        let first = first as usize;
        if minimum.sqrt() <= COINCIDENCE_RADII * self.radius {
            return posterior.compute_probabilities(first..first + 1, Some(&self.positions), scores);
        }
        let total: f64 = nearest.get(row).map(|(_, squared)| minimum / squared).sum();
        let mut distrust = 0.0;
        for (vertex, squared) in nearest.get(row).map(|(vertex, squared)| (vertex as usize, squared)) {
            let weight = (minimum / squared / total) as f32;
            posterior
                .scores
                .visit(vertex..vertex + 1, |_, class, score| scores[class as usize] += weight * score);
            let is_known = posterior.committee.is_some() || posterior.scores.reached[vertex];
            distrust += if is_known { weight * (1.0 - posterior.get_trust(vertex)) } else { weight };
        }
        let trust = (1.0 - distrust).max(0.0) * Remoteness::compute_trust(minimum.sqrt(), self.radius);
        posterior.convert_scores(scores, Some((queries, row)), trust, workspace);
    }
}

impl std::fmt::Debug for FittedModel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("FittedModel").field("classes", &self.classes).finish_non_exhaustive()
    }
}
