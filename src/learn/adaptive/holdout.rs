//! Cross-validation of the graph, at a cost that hardly grows with the number of unlabelled rows.

use rayon::prelude::*;

use crate::Result;
use crate::learn::committee::{Calibration, HeldOutGraph, compute_graph_logits, get_graph_temperature};
use crate::learn::folds::Folds;
use crate::learn::predict::{LabelModel, LabeledVertices};
use crate::learn::{Learner, Method};
use crate::numeric::random;
use crate::{Graph, GraphOptions};

/// The largest number of folds and of held-out labels.
pub const FOLD_LIMITS: [usize; 2] = [5, 1000];
/// The unlabelled vertices of the contracted graph, unless there are more labels.
const LANDMARK_COUNT: usize = 900;
/// The soft label weights, in the order in which they are tried.
const LABEL_WEIGHTS: [f64; 4] = [1.0, 0.3, 0.1, 0.03];
/// With fewer held-out errors, no other candidate can win.
pub const MIN_ERROR_COUNT: usize = 4;

/// A graph with the same folds as a larger one.
pub struct Holdout<'a> {
    learner: Learner,
    folds: &'a Folds,
    /// The ascending vertices of the larger graph that are rows here. Empty if the graphs are the same.
    sources: Vec<u32>,
}

impl<'a> Holdout<'a> {
    /// Contracts a large graph to the Voronoi cells of its labels and of random landmarks. Unlike the graph
    /// of a sample, that keeps the bottlenecks which only all the points reveal.
    pub fn new(learner: &Learner, folds: &'a Folds) -> Result<Self> {
        let count = learner.vertex_count();
        let landmark_count = LANDMARK_COUNT.max(folds.examples.len());
        if folds.count() == 0 || 2 * count < 3 * (landmark_count + folds.examples.len()) {
            return Ok(Self { learner: learner.clone(), folds, sources: Vec::new() });
        }
        let vertices = &learner.graph.vertices;
        let draw = |index| {
            vertices.vertex_of_row[random::derive(!folds.seed, index) as usize % vertices.row_count()]
        };
        let mut sources = Vec::from_iter(
            (0..landmark_count as u64).map(draw).chain(folds.examples.iter().map(|example| example.0)),
        );
        sources.sort_unstable();
        sources.dedup();
        let positions = learner.positions.as_ref().map(|positions| positions.gather_rows(&sources));
        let learner = match (learner.graph.weights.get_storage(), &positions) {
            (None, Some(positions)) => Learner::new(positions, &GraphOptions::default())?,
            _ => {
                let cells = learner.find_nearest_along_graph(&sources)?;
                Learner::from_graph(
                    Graph::from_cells(&learner.graph, cells, sources.len())?,
                    positions.as_ref(),
                )
            }
        };
        Ok(Self { learner, folds, sources })
    }

    /// The given label weight, or else the hardest one that no softer one beats, with its held-out result.
    ///
    /// Sources help where degrees are uneven, as in an imported graph, and with a single label a class.
    pub fn choose_label_model(&self, given: Option<f64>) -> Result<(LabelModel, HeldOutGraph)> {
        let has_sources = given.is_none() && (self.learner.positions.is_none() || self.folds.count() == 0);
        let mut model = LabelModel { weight: given.unwrap_or(f64::INFINITY), has_sources };
        let mut best = self.validate(model)?;
        let mut try_candidate = |model: &mut LabelModel, candidate: LabelModel| -> Result<bool> {
            if best.calibration.error_count < 2 * MIN_ERROR_COUNT {
                return Ok(false);
            }
            let calibration = self.validate(candidate)?.calibration;
            // Softer labels can improve the probabilities alone, which is not worth giving up hard ones.
            let has_fewer_errors = calibration.error_count < best.calibration.error_count;
            // Contraction changes the degrees, so dropping the sources takes more evidence.
            let threshold = if candidate.has_sources == model.has_sources { 1.0 } else { 2.5 };
            let is_better = calibration.is_better_than(&best.calibration, threshold)
                && (has_fewer_errors || model.weight.is_finite());
            if is_better {
                (*model, best.calibration) = (candidate, calibration);
            }
            Ok(is_better)
        };
        if has_sources {
            try_candidate(&mut model, LabelModel::HARD)?;
        }
        for weight in LABEL_WEIGHTS.into_iter().filter(|_| given.is_none()) {
            let candidate = LabelModel { weight, ..model };
            if !try_candidate(&mut model, candidate)? {
                break;
            }
        }
        Ok((model, best))
    }

    /// The crispness is NaN if there are no folds.
    pub fn validate(&self, model: LabelModel) -> Result<HeldOutGraph> {
        let class_count = self.folds.class_count;
        let find_vertex = |vertex: u32| match self.sources.binary_search(&vertex) {
            Ok(row) => self.learner.graph.vertices.vertex_of_row[row],
            Err(_) => vertex,
        };
        let predict_fold = |fold: usize| {
            let pairs = self
                .folds
                .list_training(fold)
                .into_iter()
                .map(|(vertex, class)| (find_vertex(vertex), class));
            let labeled = LabeledVertices::new(pairs.collect(), class_count);
            let scores = &self.learner.solve(&labeled, Method::Smooth, model)?.posterior.scores;
            let mut logits = vec![0.0; self.folds.get_held_out(fold).len() * class_count];
            for (row, &(vertex, _)) in logits.chunks_mut(class_count).zip(self.folds.get_held_out(fold)) {
                let vertex = find_vertex(vertex) as usize;
                scores.visit(vertex..vertex + 1, |_, class, score| row[class as usize] = score);
                compute_graph_logits(row, scores.crispness);
            }
            Ok((logits, scores.crispness))
        };
        let results: Vec<_> =
            (0..self.folds.count()).into_par_iter().map(predict_fold).collect::<Result<_>>()?;
        let (logits, crispness): (Vec<Vec<f32>>, Vec<f32>) = results.into_iter().unzip();
        let classes = self.folds.list_held_out_classes();
        Ok(HeldOutGraph {
            calibration: Calibration::fit(&logits.concat(), &classes, get_graph_temperature(class_count)),
            crispness: crispness.iter().sum::<f32>() / crispness.len() as f32,
        })
    }
}
