//! The hierarchy of coarse levels, and one cycle through it.

use std::sync::Arc;

use super::aggregation::{Aggregates, GroundedLaplacian};
use crate::Result;
use crate::numeric::{Buffer, dense};
use crate::operator::{Block, InnerProducts, Operator, Pool, Stored, Update};
use crate::solvers::conjugate_gradient::ConjugateGradient;

/// The damping ω of the Jacobi smoother. The eigenvalues of N are at most 2.
const DAMPING: f64 = 0.85;
/// A level with at most this many rows is solved directly.
const MAX_DENSE_ROWS: usize = 100;
/// A level gets two iterations if that keeps the cost of its visits below this fraction of the finest level's.
const MAX_LEVEL_COST: f64 = 0.5;

/// An approximate inverse of N: γω(2I - ωN) + (I - ωN)·P·N_c⁻¹·Pᵀ·(I - ωN).
///
/// With γ = 1 that is a symmetric cycle. A smaller γ suits a polynomial such as N + 10·N², which is close
/// to N only at low frequencies. The coarse solve is iterative, so the caller must be a flexible method.
pub struct Multilevel<'a> {
    operator: Arc<dyn Operator + 'a>,
    smoother_weight: f64,
    coarse: Option<Box<CoarseLevel>>,
    scratch: Pool<[Block; 2]>,
}

struct CoarseLevel {
    aggregates: Aggregates,
    /// The entry of P in each fine row.
    transfer: Buffer<f64>,
    solver: CoarseSolver,
    scratch: Pool<[Block; 2]>,
}

enum CoarseSolver {
    /// The inverse, in row-major order.
    Dense(Vec<f64>),
    Iterative {
        preconditioner: Multilevel<'static>,
        iterations: usize,
        workspaces: Pool<ConjugateGradient>,
    },
}

impl<'a> Multilevel<'a> {
    /// `operator` is the finest N, with S = diag(`scales`). `coarse` approximates the Galerkin product of
    /// its Laplacian on `aggregates`.
    pub fn new(
        operator: Arc<dyn Operator + 'a>,
        scales: &[f64],
        aggregates: Aggregates,
        coarse: GroundedLaplacian,
        fine_cost: usize,
    ) -> Self {
        let coarse = (aggregates.members.len() > 0)
            .then(|| Box::new(CoarseLevel::new(scales, aggregates, &coarse, fine_cost as f64)));
        Self { operator, smoother_weight: 1.0, coarse, scratch: Pool::new() }
    }

    /// The hierarchy of a Laplacian with stored weights.
    pub fn from_laplacian(
        operator: Arc<dyn Operator + 'a>,
        scales: &[f64],
        laplacian: &GroundedLaplacian,
        cost: usize,
    ) -> Self {
        let mut aggregates = Aggregates::new(laplacian);
        // A stalled coarsening leaves the smoother alone.
        if aggregates.members.len() == scales.len() && scales.len() > MAX_DENSE_ROWS {
            aggregates = Aggregates::from_assignment(Vec::new(), 0);
        }
        let coarse = aggregates.coarsen(laplacian);
        Self::new(operator, scales, aggregates, coarse, cost)
    }

    /// Sets γ.
    pub fn with_smoother_weight(self, smoother_weight: f64) -> Self {
        Self { smoother_weight, ..self }
    }
}

impl Operator for Multilevel<'_> {
    fn row_count(&self) -> usize {
        self.operator.row_count()
    }

    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts> {
        let weight = self.smoother_weight * DAMPING;
        self.scratch.with_blocks(x.row_count(), x.column_count(), |[result, correction]| {
            let smoothed = if update.is_product() { &mut *y } else { &mut *result };
            self.operator.apply(x, smoothed, Update::new(-DAMPING, 1.0, 0.0))?;
            let mut smoothed_weight = weight;
            if let Some(coarse) = &self.coarse {
                coarse.correct(smoothed, correction)?;
                self.operator.apply(correction, smoothed, Update::new(-DAMPING, 1.0, weight))?;
                smoothed_weight = 1.0;
            }
            let products = smoothed.add(weight, x, smoothed_weight);
            Ok(if update.is_product() { products } else { y.combine(result, x, update) })
        })
    }

    fn compute_spectral_bound(&self) -> f64 {
        f64::INFINITY
    }

    fn batch_width(&self) -> usize {
        self.operator.batch_width()
    }
}

impl CoarseLevel {
    /// `budget` is the cost of the finest level divided by the number of visits to this one.
    fn new(fine_scales: &[f64], aggregates: Aggregates, laplacian: &GroundedLaplacian, budget: f64) -> Self {
        let (operator, scales) = Stored::normalize(&laplacian.weights, Some(&laplacian.grounding));
        let transfer = Buffer::from_fn(fine_scales.len(), |row| {
            scales
                .get(aggregates.of_vertex[row] as usize)
                .filter(|&&scale| scale > 0.0)
                .map_or(0.0, |scale| fine_scales[row] / scale)
        });
        let solver = if scales.len() <= MAX_DENSE_ROWS {
            CoarseSolver::Dense(invert_normalized(laplacian, &scales))
        } else {
            // A call has a fixed cost of about 2,000 entries.
            let cost = (laplacian.weights.weights.len() + 4 * scales.len() + 2000) as f64;
            let iterations = if 2.0 * cost <= MAX_LEVEL_COST * budget { 2 } else { 1 };
            let preconditioner = Multilevel::from_laplacian(
                Arc::new(operator),
                &scales,
                laplacian,
                budget as usize / iterations,
            );
            CoarseSolver::Iterative { preconditioner, iterations, workspaces: Pool::new() }
        };
        Self { aggregates, transfer, solver, scratch: Pool::new() }
    }

    /// `correction` ← P·N_c⁻¹·Pᵀ·`residual`.
    fn correct(&self, residual: &Block, correction: &mut Block) -> Result<()> {
        let count = self.aggregates.members.len();
        self.scratch.with_blocks(count, residual.column_count(), |[right_side, solution]| {
            right_side.sum_row_groups(residual, &self.aggregates.members, &self.transfer);
            match &self.solver {
                CoarseSolver::Dense(inverse) => solution.multiply_left(inverse, right_side),
                CoarseSolver::Iterative { preconditioner, iterations, workspaces } => {
                    let cached = workspaces
                        .take()
                        .filter(|solver| solver.solution.column_count() == residual.column_count());
                    let mut solver = cached.unwrap_or_else(|| {
                        ConjugateGradient::new(solution.zeros_like(), solution.zeros_like())
                    });
                    solver.restart(right_side);
                    for _ in 0..*iterations {
                        solver.iterate(&*preconditioner.operator, Some(preconditioner), &[])?;
                    }
                    std::mem::swap(solution, &mut solver.solution);
                    workspaces.put(solver);
                }
            }
            correction.gather_scaled_rows(solution, &self.aggregates.of_vertex, &self.transfer);
            Ok(())
        })
    }
}

/// (N + εI)⁻¹ for a small N. The shift ε keeps a component without grounding from making it singular.
fn invert_normalized(laplacian: &GroundedLaplacian, scales: &[f64]) -> Vec<f64> {
    let count = scales.len();
    let mut matrix = vec![0.0; count * count];
    for row in 0..count {
        matrix[row * count + row] = 1.0 + 1e-12;
        for (column, weight) in laplacian.weights.row(row) {
            matrix[row * count + column] = -weight / (scales[row] * scales[column]);
        }
    }
    dense::invert_positive_definite(&matrix, count)
}
