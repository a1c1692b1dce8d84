//! The other labels, from a few.

mod bandlimited;
mod cutoff;
mod full_graph;
mod labeled_vertices;
mod poisson;
mod posterior;
mod reachability;
mod reconstruct;
mod regions;
mod scores;
mod smooth;

use std::sync::Arc;

use rayon::prelude::*;

pub use self::cutoff::Cutoff;
pub(super) use self::labeled_vertices::LabeledVertices;
pub(super) use self::posterior::{Posterior, Workspace};
use self::reachability::Reachability;
pub use self::reconstruct::Reconstruction;
pub(super) use self::scores::Decision;
use self::scores::Scores;
use super::committee::CommitteeWeights;
use super::folds::Folds;
use super::learner::Learner;
use crate::error::{bail, ensure};
use crate::numeric::Buffer;
use crate::numeric::parallel::CHUNK;
use crate::solvers::SolverStatistics;
use crate::{Labels, Result, limits};

/// How labels are spread. Both minimise fᵀq(L)f, given the labels.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    /// q = N + 10·N², with N the normalised Laplacian. It suits any choice of labels.
    #[default]
    Smooth,
    /// The paper's: the least energy above a cutoff θ. It needs well-chosen labels.
    Bandlimited {
        /// θ. Without one, it is the frequency with as many eigenvalues below it as there are labels.
        cutoff: Option<f64>,
    },
}

impl Method {
    /// Sets the cutoff, which only [`Method::Bandlimited`] accepts.
    pub fn with_cutoff(self, cutoff: Option<f64>) -> Result<Self> {
        ensure!(self != Self::Smooth || cutoff.is_none(), Option, "a cutoff is for the method bandlimited");
        Ok(if cutoff.is_some() { Self::Bandlimited { cutoff } } else { self })
    }
}

/// A class for each row. A labelled row keeps its label, or takes the most common at its position.
#[derive(Clone)]
pub struct Prediction {
    /// Each row's index in [`Labels::names`]. An unreached row takes the nearest label in space, or [`Labels::NONE`] if the graph has no coordinates.
    pub classes: Vec<u32>,
    /// The probability of each row's class, or its share of the scores if they are not calibrated; 0 for an unreached row.
    pub confidence: Vec<f64>,
    /// The number of labelled rows.
    pub labeled: usize,
    /// The number of rows in components of the graph that hold no label.
    pub unreached: usize,
    /// The estimated maximum error in the difference of two scores, for [`Method::Smooth`]. A row with a
    /// larger margin has the class of the exact minimiser.
    pub score_error: Option<f64>,
    /// The solver's iterations, for the class that took the most.
    pub iterations: usize,
    /// Whether the solver reached its tolerance for every class.
    pub converged: bool,
    /// The work that it took, in products of the whole graph with one vector.
    pub products: usize,
    /// The θ of [`Method::Bandlimited`].
    pub cutoff: Option<f64>,
    /// The weight of the labels, which is infinite if they are hard.
    pub label_weight: f64,
    /// The weights of the models, if the prediction is calibrated.
    pub weights: Option<CommitteeWeights>,
    /// The number of labelled rows that took another label, which is more common at their position.
    pub relabeled: usize,
    pub(super) posterior: Arc<Posterior>,
    learner: Learner,
}

/// How the labels enter the smooth method.
#[derive(Clone, Copy, Debug)]
pub(super) struct LabelModel {
    /// Infinite for hard labels.
    pub weight: f64,
    /// Whether the scores of Poisson learning are mixed in.
    pub has_sources: bool,
}

impl LabelModel {
    pub const HARD: Self = Self { weight: f64::INFINITY, has_sources: false };
}

pub(super) struct Solution {
    pub posterior: Arc<Posterior>,
    pub statistics: SolverStatistics,
    pub cutoff: Option<f64>,
    pub label_weight: f64,
}

impl Learner {
    /// Predicts a class for every row, from hard labels on this graph alone.
    pub fn predict(&self, labels: &Labels, method: Method) -> Result<Prediction> {
        Ok(Prediction::new(self, labels, self.solve(&self.group_labels(labels)?, method, LabelModel::HARD)?))
    }

    pub(super) fn group_labels(&self, labels: &Labels) -> Result<LabeledVertices> {
        self.graph.vertices.check_labels(labels)?;
        Self::check_classes(labels)?;
        Ok(LabeledVertices::from_labels(labels, &self.graph.vertices.vertex_of_row))
    }

    /// The folds of the labelled vertices, each with its most common class.
    pub(super) fn split_labels(&self, labeled: &LabeledVertices, limits: [usize; 2], seed: u64) -> Folds {
        let examples = (0..)
            .zip(&labeled.vertices)
            .map(|(source, &vertex)| (vertex, labeled.get_votes(source)[0].class));
        Folds::new(examples.collect(), &self.graph.vertices.first_rows, labeled.classes, limits, seed)
    }

    /// Refuses labels that leave nothing to predict. It needs no graph, so it can come first.
    pub(crate) fn check_classes(labels: &Labels) -> Result<()> {
        match labels.names() {
            [] => bail!(Input, "no row has a label; label a few of each class first (select chooses which)"),
            [only] => bail!(Input, "every label is {only:?}; label a few rows of at least one more class"),
            _ => Ok(()),
        }
    }

    pub(super) fn solve(
        &self,
        labeled: &LabeledVertices,
        method: Method,
        model: LabelModel,
    ) -> Result<Solution> {
        let reachability = Reachability::new(self, &labeled.vertices)?;
        let ((columns, statistics, crispness), cutoff) = match method {
            Method::Smooth => {
                let reached = &reachability.reached;
                let (mut columns, mut statistics, crispness) =
                    smooth::solve_smooth(&self.graph, labeled, model.weight, reached)?;
                if model.has_sources
                    && let Some(extra) =
                        poisson::mix_poisson_scores(&self.graph, labeled, reached, &mut columns, crispness)?
                {
                    statistics.products += smooth::PRODUCTS_PER_ITERATION * extra.products;
                    statistics.converged &= extra.converged;
                }
                ((columns, statistics, crispness), None)
            }
            Method::Bandlimited { cutoff } => {
                let (columns, statistics, cutoff) =
                    bandlimited::solve_bandlimited(self, labeled, &reachability.reached, cutoff)?;
                ((columns, statistics, 1.0), Some(cutoff))
            }
        };
        let posterior = Posterior {
            scores: Scores::new(columns, crispness, labeled, reachability),
            priors: labeled.compute_priors().iter().map(|&prior| prior as f32).collect(),
            committee: None,
            trust: Vec::new(),
        };
        Ok(Solution { posterior: Arc::new(posterior), statistics, cutoff, label_weight: model.weight })
    }
}

impl Prediction {
    pub(super) fn new(learner: &Learner, labels: &Labels, solution: Solution) -> Self {
        let Solution { posterior, statistics, cutoff, label_weight } = solution;
        let decisions = posterior.compute_decisions(learner.positions.as_deref());
        let vertices = || learner.graph.vertices.vertex_of_row.par_iter().with_min_len(CHUNK);
        let by_row = vertices().map(|&vertex| decisions[vertex as usize]);
        let (classes, confidence): (Vec<u32>, _) =
            by_row.map(|decision| (decision.class, f64::from(decision.confidence))).unzip();
        Self {
            labeled: labels.labeled_rows().count(),
            relabeled: labels.labeled_rows().filter(|&(row, class)| classes[row as usize] != class).count(),
            unreached: vertices().filter(|&&vertex| !posterior.scores.reached[vertex as usize]).count(),
            classes,
            confidence,
            converged: statistics.converged,
            products: statistics.products.ceil() as usize,
            iterations: statistics.iterations,
            score_error: Some(statistics.error).filter(|error| !error.is_nan()),
            cutoff,
            label_weight,
            weights: posterior.committee.as_ref().map(|committee| committee.weights),
            posterior,
            learner: learner.clone(),
        }
    }

    /// Every class's probability or score, row after row. A row's add up to 1, unless it has no class.
    pub fn scores(&self) -> Result<Vec<f64>> {
        let vertex_of_row = &*self.learner.graph.vertices.vertex_of_row;
        let rows = vertex_of_row.len();
        let classes = self.posterior.class_count();
        let what = format!("the scores of {classes} classes for {rows} rows");
        limits::ensure_memory(12.0 * rows as f64 * classes as f64, &what, "do without the scores")?;
        let size = self.posterior.get_chunk_size();
        let mut by_vertex = Buffer::<f32>::zeros(self.learner.vertex_count() * classes);
        by_vertex.par_chunks_mut(size * classes).enumerate().for_each(|(chunk, scores)| {
            let vertices = size * chunk..size * chunk + scores.len() / classes;
            self.posterior.compute_probabilities(vertices, self.learner.positions.as_deref(), scores);
        });
        let mut by_row = vec![0.0; rows * classes];
        by_row.par_chunks_mut(classes).zip(vertex_of_row).with_min_len(1024).for_each(|(row, &vertex)| {
            let scores =
                by_vertex[vertex as usize * classes..][..classes].iter().map(|&score| f64::from(score));
            let sum = scores.clone().sum::<f64>().max(f64::MIN_POSITIVE);
            row.iter_mut().zip(scores).for_each(|(target, score)| *target = score / sum);
        });
        Ok(by_row)
    }
}

impl std::fmt::Debug for Prediction {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { labeled, unreached, converged, .. } = self;
        write!(
            formatter,
            "Prediction {{ labeled: {labeled}, unreached: {unreached}, converged: {converged}, .. }}"
        )
    }
}
