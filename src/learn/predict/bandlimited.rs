//! The paper's method: the signal that fits the labels with the minimum energy above a cutoff θ.
//! q = (1 - h)², with h a step at θ.

use super::full_graph::solve_on_full_graph;
use super::labeled_vertices::LabeledVertices;
use super::scores::ClassScores;
use crate::Result;
use crate::error::ensure;
use crate::learn::learner::Learner;
use crate::operator::{Constrained, Polynomial};
use crate::progress::Stage;
use crate::solvers::{Chebyshev, ChebyshevOperator, SolverStatistics, run_with_interval, solve_to_residual};
use crate::spectral::Spectrum;

/// The weight of the labels in the paper's least squares, relative to the energy above θ.
pub const LABEL_PENALTY_WEIGHT: f64 = 0.1;
const MAX_ITERATIONS: usize = 100;
/// The factors of A².
pub const SQUARE: [[f64; 2]; 2] = [[1.0, 0.0]; 2];

/// The scores, the solver's statistics, and θ.
pub fn solve_bandlimited(
    learner: &Learner,
    labeled: &LabeledVertices,
    reached: &[bool],
    cutoff: Option<f64>,
) -> Result<(Vec<ClassScores>, SolverStatistics, f64)> {
    cutoff.map(check_cutoff).transpose()?;
    let operator = &*learner.graph.weights.get_operator();
    let interpolating_cutoff = Spectrum::estimate_frequency(operator, labeled.len())?;
    let sources = learner.find_nearest_along_graph(&labeled.vertices)?;
    let cutoff = cutoff.map_or(interpolating_cutoff, |cutoff| cutoff / learner.get_scale());
    // With more labels than dimensions no signal fits them all, and the paper uses least squares.
    // The margin lets a reported cutoff, rounded to four digits, select the same problem.
    let (degree, weight) =
        if cutoff < 0.999 * interpolating_cutoff { (100, LABEL_PENALTY_WEIGHT) } else { (30, f64::INFINITY) };
    let (columns, mut statistics) = run_with_interval(operator, |interval| {
        let step = Chebyshev::jackson_step(cutoff, interval.upper_bound, degree);
        let highpass = ChebyshevOperator(operator, step.complement());
        let system = Constrained {
            operator: &Polynomial::new(&highpass, SQUARE.into()),
            rows: &labeled.vertices,
            weight,
        };
        let stage =
            Stage::start("solving", MAX_ITERATIONS * labeled.classes.div_ceil(operator.batch_width()));
        let get_start = |vertex: usize, class| labeled.get_share(sources[vertex], class);
        solve_on_full_graph(operator, labeled, reached, &[], get_start, |f| {
            solve_to_residual(system, f, 1e-4, MAX_ITERATIONS, &stage)
        })
    })?;
    statistics.products *= 2.0 * degree as f64;
    Ok((columns, statistics, cutoff * learner.get_scale()))
}

pub fn check_cutoff(cutoff: f64) -> Result<()> {
    ensure!(
        cutoff > 0.0 && cutoff.is_finite(),
        Option,
        "the cutoff must be positive and finite, got {cutoff}"
    );
    Ok(())
}
