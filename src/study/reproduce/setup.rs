//! The settings, models and samples that the experiments share.

use crate::error::ensure;
use crate::limits::{MAX_PIVOT_LABELS, MAX_SWEEP_RUNS};
use crate::models::{Boundary, Model, Sample, Theory};
use crate::numeric::parallel;
use crate::progress::Stage;
use crate::study::statistics::derive_run_seed;
use crate::{GraphOptions, OperatorKind, Radius, Result};

/// The paper's kernel width.
pub const SIGMA: f64 = 0.1;

/// The settings of a reproduction.
pub struct Reproduction {
    /// The sample size. The standard deviation is measured from n/5 to 7n/5.
    pub n: usize,
    /// Repeats for each bandwidth and cut.
    pub repeats: usize,
    /// Repeats for each reconstruction error and share of eigenvalues.
    pub error_repeats: usize,
    pub seed: u64,
}

/// One of the paper's two models, with the theory of each of its classes.
pub struct PaperModel {
    pub name: &'static str,
    pub model: Model,
    pub theories: Vec<Theory>,
}

impl Reproduction {
    pub fn validate(&self) -> Result<()> {
        let n = self.n;
        ensure!(
            (100..=MAX_PIVOT_LABELS).contains(&n),
            Option,
            "n must be from 100 to {MAX_PIVOT_LABELS}, got {n}"
        );
        let max_repeats = self.repeats.max(self.error_repeats);
        ensure!(max_repeats <= MAX_SWEEP_RUNS, Option, "the repeats must be from 1 to {MAX_SWEEP_RUNS}");
        Ok(())
    }

    /// Every experiment gets the same points for the same `n` and `repeat`.
    pub(super) fn draw_sample(&self, model: &PaperModel, n: usize, repeat: usize) -> Result<Sample> {
        model.model.sample(n, derive_run_seed(self.seed, n, repeat))
    }
}

impl PaperModel {
    pub fn new(name: &'static str, model: Model) -> Result<Self> {
        let theories = model.boundaries().iter().map(|boundary| Theory::new(&model, boundary));
        Ok(Self { name, theories: theories.collect::<Result<_>>()?, model })
    }

    pub fn classes(&self) -> impl Iterator<Item = (&Boundary, &Theory)> {
        self.model.boundaries().iter().zip(&self.theories)
    }
}

/// A point has hundreds of neighbours, so the grid is fastest even at the paper's size.
pub fn configure_complete_graph(sigma: f64) -> GraphOptions {
    let radius = Some(Radius::Infinite);
    GraphOptions { sigma: Some(sigma), radius, operator: OperatorKind::Grid, ..GraphOptions::default() }
}

/// Runs `work` for each repeat, one per thread. Each advances `stage` by `cost`.
pub fn map_repeats<T: Send>(
    repeats: usize,
    stage: &Stage,
    cost: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let run = |&repeat: &usize| work(repeat).and_then(|result| stage.advance(cost).map(|()| result));
    parallel::map_with_concurrency(&Vec::from_iter(0..repeats), rayon::current_num_threads(), run)
}
