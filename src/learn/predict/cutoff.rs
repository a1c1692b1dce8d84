//! The cutoff frequency ω_c of a labelled set: every signal below it is determined by those labels.

use super::labeled_vertices::LabeledVertices;
use crate::learn::Learner;
use crate::numeric::random;
use crate::operator::{Block, Constrained, Operator, Polynomial};
use crate::progress::Stage;
use crate::solvers::Lanczos;
use crate::{Labels, Result};

const MAX_ITERATIONS: usize = 1024;

/// λ_min((Lᵏ)_UU)^(1/k) on the unlabelled rows U, which rises to the cutoff frequency as k grows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cutoff {
    /// The estimate.
    pub value: f64,
    /// Its k: the highest of 1, 2, 4 and 8 at which Lanczos converged.
    pub order: usize,
    /// False if it did not converge even at k = 1, so that the value is too high for that k.
    pub converged: bool,
}

impl Learner {
    /// An estimate, from below, of the cutoff frequency of the labelled rows.
    pub fn cutoff_frequency(&self, labels: &Labels) -> Result<Cutoff> {
        self.graph.vertices.check_labels(labels)?;
        let labeled = LabeledVertices::from_labels(labels, &self.graph.vertices.vertex_of_row);
        let laplacian = &*self.graph.weights.get_operator();
        let bound = laplacian.compute_spectral_bound().max(f64::MIN_POSITIVE);
        let stage = Stage::start("estimating the cutoff", 15 * MAX_ITERATIONS);
        let estimate = |order: usize| -> Result<Cutoff> {
            let operator = &Polynomial::new(laplacian, vec![[bound.recip(), 0.0]; order]);
            let system = Constrained { operator, rows: &labeled.vertices, weight: f64::INFINITY };
            let (lowest, converged) = estimate_lowest_eigenvalue(system, || stage.advance(order))?;
            Ok(Cutoff { value: self.get_scale() * bound * lowest.powf(1.0 / order as f64), order, converged })
        };
        let mut best = estimate(1)?;
        while best.converged && best.value > 0.0 && best.order < 8 {
            match estimate(2 * best.order)? {
                next if next.converged && next.value > 0.0 => best = next,
                _ => break,
            }
        }
        Ok(best)
    }
}

/// The lowest Ritz value, and whether it has converged.
fn estimate_lowest_eigenvalue(
    system: Constrained,
    on_iteration: impl Fn() -> Result<()>,
) -> Result<(f64, bool)> {
    let mut start =
        Block::from_fn(system.row_count(), 1, |vertex, _| random::derive(0, vertex as u64) as f64);
    start.clear_rows(system.rows);
    Lanczos::new(&system, start).double_until([32, MAX_ITERATIONS], on_iteration, |lanczos, iterations| {
        // With every row labelled there is no node, and every frequency is determined.
        lanczos.compute_measure(0, iterations).nodes.first().map_or((1.0, true), |node| {
            (node.ritz_value, node.ritz_value == 0.0 || node.residual_bound <= 0.05 * node.ritz_value)
        })
    })
}
