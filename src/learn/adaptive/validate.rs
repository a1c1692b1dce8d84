//! Cross-validation of the whole prediction on the full graph: its accuracy, and suspect labels.

use serde::Serialize;

use super::classifier::{AdaptiveLearner, PredictOptions};
use crate::learn::predict::{Decision, LabeledVertices};
use crate::progress::Stage;
use crate::{Labels, Result};

const FOLD_COUNT: usize = 5;
/// The largest share of the labels that may be alone in their class, and so count as errors.
const MAX_SINGLE_SHARE: f64 = 0.1;

/// How well held-out labels were predicted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// Into how many parts the labels were split. Rows at one position are held out together.
    pub folds: usize,
    /// The method's result.
    pub method: AccuracyScores,
    /// That of the nearest label: in space, or along a graph that has no coordinates.
    pub nearest: AccuracyScores,
}

/// Shares of the labelled rows that were predicted correctly.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AccuracyScores {
    /// Of all of them.
    pub accuracy: f64,
    /// The mean of each class's share.
    pub balanced_accuracy: f64,
}

/// A labelled row, as the other labels predict it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Suspect {
    /// Its index.
    pub row: u32,
    /// Its given class.
    pub label: u32,
    /// Its most probable class.
    pub suggested: u32,
    /// The probability that the label is wrong. It is 0 if no other label bears on it.
    pub score: f64,
}

/// The result of [`AdaptiveLearner::cross_validate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CrossValidation {
    /// `None` if over a tenth of the labels are alone in their class: no fold can predict those.
    pub validation: Option<Validation>,
    /// Every labelled row, the most suspect first.
    pub suspects: Vec<Suspect>,
}

impl AdaptiveLearner {
    /// Five-fold cross-validation of [`AdaptiveLearner::predict`], with each class spread over the folds.
    /// Each fold makes its own choices, except for the scaling.
    pub fn cross_validate(&self, labels: &Labels, options: &PredictOptions) -> Result<CrossValidation> {
        let learner = &self.learner;
        let folds =
            learner.split_labels(&learner.group_labels(labels)?, [FOLD_COUNT, usize::MAX], options.seed);
        let class_count = folds.class_count;
        let get_vertex = |row: u32| learner.graph.vertices.vertex_of_row[row as usize];
        let mut suspects = Vec::from_iter(labels.labeled_rows().map(|(row, label)| Suspect {
            row,
            label,
            suggested: label,
            score: 0.0,
        }));
        let mut correct_counts = [vec![0; class_count], vec![0; class_count]];
        let mut held_out_count = 0;
        let stage = Stage::start("validating", folds.count());
        for fold in 0..folds.count() {
            let mut vertices = Vec::from_iter(folds.get_held_out(fold).iter().map(|example| example.0));
            vertices.sort_unstable();
            let (held_out, training): (Vec<_>, Vec<_>) = suspects
                .iter_mut()
                .partition(|suspect| vertices.binary_search(&get_vertex(suspect.row)).is_ok());
            let pairs = training.iter().map(|suspect| (get_vertex(suspect.row), suspect.label));
            let labeled = LabeledVertices::new(pairs.collect(), class_count);
            let vertices = Vec::from_iter(held_out.iter().map(|suspect| get_vertex(suspect.row)));
            let nearest = match learner.find_nearest_euclidean(&labeled.vertices, &vertices)? {
                Some(nearest) => nearest,
                None => {
                    let sources = learner.find_nearest_along_graph(&labeled.vertices)?;
                    vertices.iter().map(|&vertex| sources[vertex as usize]).collect()
                }
            };
            let posterior = self.solve(&labeled, options)?.posterior;
            held_out_count += held_out.len();
            for (suspect, source) in held_out.into_iter().zip(nearest) {
                let vertex = get_vertex(suspect.row) as usize;
                let label = suspect.label as usize;
                let mut probabilities = vec![0.0; class_count];
                posterior.compute_probabilities(
                    vertex..vertex + 1,
                    learner.positions.as_deref(),
                    &mut probabilities,
                );
                let class = Decision::from_scores(&probabilities).class;
                if class != Labels::NONE {
                    (suspect.suggested, suspect.score) = (class, 1.0 - f64::from(probabilities[label]));
                }
                correct_counts[0][label] += usize::from(class == suspect.label);
                let is_reached = (source as usize) < labeled.len();
                correct_counts[1][label] +=
                    usize::from(is_reached && labeled.get_votes(source)[0].class == suspect.label);
            }
            stage.advance(1)?;
        }
        let counts = labels.counts();
        let [method, nearest] = correct_counts.map(|correct| {
            let shares = correct.iter().zip(&counts).map(|(&correct, &count)| correct as f64 / count as f64);
            AccuracyScores {
                accuracy: correct.iter().sum::<usize>() as f64 / suspects.len() as f64,
                balanced_accuracy: shares.sum::<f64>() / class_count as f64,
            }
        });
        let is_supported = held_out_count as f64 >= (1.0 - MAX_SINGLE_SHARE) * suspects.len() as f64;
        suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(CrossValidation {
            validation: is_supported.then_some(Validation { folds: folds.count(), method, nearest }),
            suspects,
        })
    }
}
