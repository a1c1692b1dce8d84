//! Linear solves with a stopping rule: on the residual, or on an estimate of the error.

use super::conjugate_gradient::ConjugateGradient;
use crate::Result;
use crate::operator::{Block, Constrained, Operator};
use crate::progress::Stage;

/// The iteration limit of a preconditioned solve.
pub const MAX_PRECONDITIONED_ITERATIONS: usize = 500;
/// The number of iterations over which the rate of convergence is measured.
const RATE_WINDOW: usize = 3;

/// The cost and outcome of one or more solves.
#[derive(Clone, Copy, Debug)]
pub struct SolverStatistics {
    /// Products of the whole graph with one vector.
    pub products: f64,
    /// The maximum over the solves.
    pub iterations: usize,
    /// The estimated maximum error of an entry. NaN if the solve stopped on its residual.
    pub error: f64,
    pub converged: bool,
}

impl std::iter::Sum for SolverStatistics {
    fn sum<I: Iterator<Item = Self>>(solves: I) -> Self {
        solves.fold(
            Self { products: 0.0, iterations: 0, error: f64::NAN, converged: true },
            |total, solve| Self {
                products: total.products + solve.products,
                iterations: total.iterations.max(solve.iterations),
                error: total.error.max(solve.error),
                converged: total.converged && solve.converged,
            },
        )
    }
}

/// Minimises the objective of `system` from `x`, whose constrained rows hold their targets, until the
/// residual is `tolerance` times the right-hand side. The statistics count products with `system`.
pub fn solve_to_residual(
    system: Constrained,
    x: Block,
    tolerance: f64,
    max_iterations: usize,
    stage: &Stage,
) -> Result<(Block, SolverStatistics)> {
    let thresholds =
        Vec::from_iter(system.compute_right_side_norms(&x)?.iter().map(|b| tolerance.powi(2) * b));
    let compare =
        |squared_norms: Vec<f64>| Vec::from_iter(squared_norms.iter().zip(&thresholds).map(|(r, t)| r <= t));
    let residual = system.compute_residual(&x)?;
    let mut converged = compare(residual.dot(&residual));
    let mut solver = ConjugateGradient::new(x, residual);
    let mut iterations = 0;
    while iterations < max_iterations && converged.contains(&false) {
        converged = compare(solver.iterate(&system, None, &converged)?);
        iterations += 1;
        stage.advance(1)?;
    }
    stage.advance(max_iterations - iterations)?;
    let converged = !converged.contains(&false);
    Ok((
        solver.solution,
        SolverStatistics { products: (iterations + 2) as f64, iterations, error: f64::NAN, converged },
    ))
}

/// Iterates until max_i |`weights[i]`·(x - x*)_i| is estimated to be below `get_tolerances(x)` in each column.
///
/// A preconditioner that is spectrally equivalent to A⁻¹ makes each step comparable to the error. With the
/// observed rate ρ, the steps still to come add up to about ρ/(1 - ρ) times the last. The estimate takes
/// 1/(1 - ρ) times the larger of the last two, discounted by the rate. The statistics count iterations as products.
pub fn solve_to_error(
    operator: &dyn Operator,
    preconditioner: &dyn Operator,
    mut solver: ConjugateGradient,
    weights: &[f64],
    get_tolerances: impl Fn(&Block) -> Vec<f64>,
    stage: &Stage,
) -> Result<(Block, SolverStatistics)> {
    let count = solver.solution.column_count();
    let mut converged = vec![false; count];
    let mut errors = vec![f64::INFINITY; count];
    let mut tolerances = vec![f64::INFINITY; count];
    let mut previous_steps = vec![f64::INFINITY; count];
    let mut energies = Vec::new();
    while energies.len() < MAX_PRECONDITIONED_ITERATIONS && converged.contains(&false) {
        solver.iterate(operator, Some(preconditioner), &converged)?;
        energies.push(solver.energies.clone());
        let window = RATE_WINDOW.min(energies.len() - 1);
        let maxima = solver.direction.compute_max_norms(weights);
        for column in (0..count).filter(|&column| !converged[column]) {
            let step = solver.step_sizes[column].abs() * maxima[column];
            let reduction = solver.energies[column] / energies[energies.len() - 1 - window][column];
            let rate = reduction.powf(0.5 / window as f64).clamp(0.3, 0.98);
            errors[column] =
                if step == 0.0 { 0.0 } else { step.max(rate * previous_steps[column]) / (1.0 - rate) };
            previous_steps[column] = step;
        }
        // The tolerances change slowly, so they are refreshed only when a column may stop.
        if (0..count).any(|column| !converged[column] && errors[column] <= tolerances[column]) {
            tolerances = get_tolerances(&solver.solution);
            (0..count).for_each(|column| converged[column] |= errors[column] <= tolerances[column]);
        }
        stage.advance(1)?;
    }
    let iterations = energies.len();
    let error = errors.into_iter().fold(0.0, f64::max);
    let statistics = SolverStatistics {
        products: iterations as f64,
        iterations,
        error,
        converged: !converged.contains(&false),
    };
    Ok((solver.solution, statistics))
}
