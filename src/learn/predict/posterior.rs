//! From the graph's scores to the probabilities and the class of each vertex.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::scores::{Decision, Scores};
use crate::learn::committee::Committee;
use crate::{Labels, Points};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Posterior {
    pub scores: Scores,
    /// Each class's share of the labels.
    pub priors: Vec<f32>,
    /// Without one, the scores are only divided by their sum.
    pub committee: Option<Committee>,
    /// The weight of each vertex's prediction beside the priors. Empty if all are 1.
    pub trust: Vec<f32>,
}

/// Scratch space of [`Posterior::convert_scores`].
#[derive(Default)]
pub struct Workspace {
    point: Vec<f64>,
    logits: [Vec<f32>; 2],
}

impl Posterior {
    pub fn class_count(&self) -> usize {
        self.scores.classes()
    }

    /// The rows of probabilities that one task computes.
    pub fn get_chunk_size(&self) -> usize {
        ((1 << 16) / self.class_count()).clamp(16, 2048)
    }

    pub fn get_trust(&self, vertex: usize) -> f32 {
        self.trust.get(vertex).copied().unwrap_or(1.0)
    }

    /// Writes the probabilities of consecutive vertices to the zeroed `output`.
    pub fn compute_probabilities(
        &self,
        vertices: Range<usize>,
        positions: Option<&Points>,
        output: &mut [f32],
    ) {
        let count = self.class_count();
        self.scores.visit(vertices.clone(), |vertex, class, score| {
            output[(vertex - vertices.start) * count + class as usize] = score
        });
        let mut workspace = Workspace::default();
        for (vertex, scores) in vertices.zip(output.chunks_mut(count)) {
            if !self.scores.is_labeled(vertex) {
                self.convert_scores(
                    scores,
                    positions.map(|positions| (positions, vertex)),
                    self.get_trust(vertex),
                    &mut workspace,
                );
            }
        }
    }

    /// Replaces the graph's `scores` at a row of some points by probabilities. Scores of 0 mean no class, and stay.
    pub fn convert_scores(
        &self,
        scores: &mut [f32],
        row: Option<(&Points, usize)>,
        trust: f32,
        workspace: &mut Workspace,
    ) {
        let sum: f32 = scores.iter().sum();
        match &self.committee {
            _ if sum == 0.0 => return,
            None => scores.iter_mut().for_each(|score| *score /= sum),
            Some(committee) => {
                let row = row.filter(|_| committee.has_feature_models());
                let point = row.map_or(&[][..], |(points, row)| points.read_row(row, &mut workspace.point));
                committee.combine(point, self.scores.crispness, scores, &mut workspace.logits);
            }
        }
        if trust < 1.0 {
            let best = Decision::from_scores(scores).class as usize;
            scores
                .iter_mut()
                .zip(&self.priors)
                .for_each(|(p, prior)| *p = trust * *p + (1.0 - trust) * prior);
            // The best class keeps a minimal lead, so that trust changes only the confidence.
            if let Some(lead) = Some(Decision::from_scores(scores))
                .filter(|lead| lead.margin < 1e-5 || lead.class as usize != best)
                && best < scores.len()
            {
                scores[best] = 1.0001 * scores[lead.class as usize];
                let sum: f32 = scores.iter().sum();
                scores.iter_mut().for_each(|p| *p /= sum);
            }
        }
    }

    /// The decision at each vertex. An unreached one has confidence 0.
    pub fn compute_decisions(&self, positions: Option<&Points>) -> Vec<Decision> {
        if self.committee.is_none() {
            return self.scores.compute_decisions();
        }
        let size = self.get_chunk_size();
        let mut decisions =
            vec![Decision { class: Labels::NONE, confidence: 0.0, margin: 0.0 }; self.scores.reached.len()];
        decisions.par_chunks_mut(size).enumerate().for_each(|(chunk, decisions)| {
            let vertices = chunk * size..chunk * size + decisions.len();
            let mut probabilities = vec![0.0; decisions.len() * self.class_count()];
            self.compute_probabilities(vertices.clone(), positions, &mut probabilities);
            for ((decision, row), vertex) in
                decisions.iter_mut().zip(probabilities.chunks(self.class_count())).zip(vertices)
            {
                let best = Decision::from_scores(row);
                *decision = if self.scores.reached[vertex] {
                    best
                } else {
                    Decision { class: best.class, ..*decision }
                };
            }
        });
        decisions
    }

    /// Whether every index and length is valid, as they may not be in a file.
    pub fn is_consistent(&self, positions: &Points) -> bool {
        self.scores.is_consistent(positions.len())
            && self.priors.len() == self.class_count()
            && [0, positions.len()].contains(&self.trust.len())
            && self
                .committee
                .as_ref()
                .is_none_or(|committee| committee.is_consistent(positions.dim(), self.class_count()))
    }
}
