//! Flexible preconditioned conjugate gradients, independently for each column of a block.

use crate::Result;
use crate::operator::{Block, Operator, Update};

/// The state of the iteration for Ax = b. The caller chooses when to stop.
pub struct ConjugateGradient {
    pub solution: Block,
    pub residual: Block,
    /// The last search direction p.
    pub direction: Block,
    /// The last step α, which added α·p to the solution.
    pub step_sizes: Vec<f64>,
    /// rᵀM⁻¹r before the last step.
    pub energies: Vec<f64>,
    /// Ap, and pᵀAp.
    product: Block,
    curvatures: Vec<f64>,
    preconditioned: Option<Block>,
}

impl ConjugateGradient {
    /// Starts from an iterate x and its residual b - Ax.
    pub fn new(solution: Block, residual: Block) -> Self {
        let zeros = vec![0.0; solution.column_count()];
        Self {
            direction: solution.zeros_like(),
            product: solution.zeros_like(),
            step_sizes: zeros.clone(),
            energies: zeros.clone(),
            curvatures: zeros,
            preconditioned: None,
            solution,
            residual,
        }
    }

    /// Starts again from x = 0, and leaves arbitrary values in `right_side`.
    pub fn restart(&mut self, right_side: &mut Block) {
        std::mem::swap(&mut self.residual, right_side);
        self.solution.add(0.0, &self.residual, 0.0);
        self.curvatures.fill(0.0);
    }

    /// Takes one step in each column that is not `frozen`, and returns rᵀr after it. A frozen column
    /// keeps its solution, which therefore does not depend on the other columns.
    pub fn iterate(
        &mut self,
        operator: &dyn Operator,
        preconditioner: Option<&dyn Operator>,
        frozen: &[bool],
    ) -> Result<Vec<f64>> {
        let divide = |numerators: &[f64], denominators: &[f64], sign: f64| -> Vec<f64> {
            let is_active = |c: usize| frozen.get(c) != Some(&true) && denominators[c] > f64::MIN_POSITIVE;
            (0..numerators.len())
                .map(|c| if is_active(c) { sign * numerators[c] / denominators[c] } else { 0.0 })
                .collect()
        };
        let preconditioned = match preconditioner {
            Some(preconditioner) => {
                let z = self.preconditioned.get_or_insert_with(|| self.residual.zeros_like());
                self.energies = preconditioner.apply(&self.residual, z, Update::PRODUCT)?.xy;
                &*z
            }
            None => {
                self.energies = self.residual.dot(&self.residual);
                &self.residual
            }
        };
        // Explicit A-orthogonalisation against the last direction tolerates a nonlinear preconditioner.
        let is_first = self.curvatures.iter().all(|&curvature| curvature == 0.0);
        let overlaps = if is_first { self.curvatures.clone() } else { preconditioned.dot(&self.product) };
        let betas = divide(&overlaps, &self.curvatures, -1.0);
        self.direction.add(1.0, preconditioned, &betas);
        let curvatures = operator.apply(&self.direction, &mut self.product, Update::PRODUCT)?.xy;
        for ((stored, curvature), beta) in self.curvatures.iter_mut().zip(curvatures).zip(betas) {
            // Once the Krylov space is exhausted, the new direction is only the rounding error of a cancellation.
            *stored = if curvature > 1e-12 * beta * beta * *stored { curvature } else { 0.0 };
        }
        self.step_sizes = divide(&self.energies, &self.curvatures, 1.0);
        self.solution.add(&self.step_sizes, &self.direction, 1.0);
        Ok(self.residual.add(&divide(&self.energies, &self.curvatures, -1.0), &self.product, 1.0).yy)
    }
}
