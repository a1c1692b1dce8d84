//! The Lanczos recurrence, with no stored basis and no reorthogonalisation.

use super::spectral_measure::SpectralMeasure;
use crate::Result;
use crate::operator::{Block, Operator, Update, compute_inverse_norms};

/// A β below this multiple of the largest α means that the Krylov space is invariant.
const BREAKDOWN_TOLERANCE: f64 = 1e-12;

/// β_(k+1) v_(k+1) = A v_k - α_k v_k - β_k v_(k-1), independently for each column of a block.
pub struct Lanczos<'a> {
    operator: &'a dyn Operator,
    /// β_k v_k and β_(k-1) v_(k-1). The scaling is fused with the next product.
    current: Block,
    previous: Block,
    columns: Vec<Recurrence>,
}

/// The state of one column.
#[derive(Clone, Default)]
struct Recurrence {
    alphas: Vec<f64>,
    betas: Vec<f64>,
    max_alpha: f64,
    /// 1/β_k, or 0 after a breakdown.
    inverse_beta: f64,
    previous_inverse_beta: f64,
}

impl<'a> Lanczos<'a> {
    pub fn new(operator: &'a dyn Operator, start: Block) -> Self {
        let inverse_norms = compute_inverse_norms(&start.dot(&start)).into_iter();
        let columns = inverse_norms.map(|inverse_beta| Recurrence { inverse_beta, ..Default::default() });
        Self { operator, previous: start.zeros_like(), current: start, columns: columns.collect() }
    }

    /// Restarts a column from the vector of `value(row)`.
    pub fn restart_column(&mut self, column: usize, value: impl Fn(usize) -> f64 + Sync) {
        self.current.set_column(column, value);
        let inverse_beta = compute_inverse_norms(&self.current.dot(&self.current))[column];
        self.columns[column] = Recurrence { inverse_beta, ..Default::default() };
    }

    /// Keeps only the given columns, renumbered in that order.
    pub fn retain_columns(&mut self, columns: &[usize]) {
        self.current = self.current.gather_columns(columns);
        self.previous = self.previous.gather_columns(columns);
        self.columns = columns.iter().map(|&column| self.columns[column].clone()).collect();
    }

    /// Runs `count` more iterations, and calls `on_iteration` after each.
    pub fn iterate(&mut self, count: usize, on_iteration: impl Fn() -> Result<()>) -> Result<()> {
        for _ in 0..count {
            if self.columns.iter().any(|column| column.inverse_beta > 0.0) {
                self.iterate_once()?;
                on_iteration()?;
            }
        }
        Ok(())
    }

    /// Doubles the iteration count from `initial` until `evaluate(self, count)` reports convergence or
    /// the count reaches `limit`. Returns the last evaluation.
    pub fn double_until<T>(
        &mut self,
        [initial, limit]: [usize; 2],
        on_iteration: impl Fn() -> Result<()>,
        evaluate: impl Fn(&Self, usize) -> (T, bool),
    ) -> Result<(T, bool)> {
        let mut count = initial;
        self.iterate(count, &on_iteration)?;
        loop {
            let (result, converged) = evaluate(self, count);
            if converged || count >= limit {
                return Ok((result, converged));
            }
            self.iterate(count, &on_iteration)?;
            count *= 2;
        }
    }

    /// The Gauss quadrature of a column's spectral measure, from its first `count` iterations.
    pub fn compute_measure(&self, column: usize, count: usize) -> SpectralMeasure {
        let Recurrence { alphas, betas, .. } = &self.columns[column];
        let count = count.min(alphas.len());
        SpectralMeasure::new(&alphas[..count], &betas[..count])
    }

    fn iterate_once(&mut self) -> Result<()> {
        let scales = Vec::from_iter(self.columns.iter().map(|column| column.inverse_beta));
        let previous_scales = Vec::from_iter(self.columns.iter().map(|column| match column.inverse_beta {
            0.0 => 0.0,
            inverse_beta => -column.previous_inverse_beta / inverse_beta,
        }));
        let update = Update::new(&scales, 0.0, &previous_scales);
        let products = self.operator.apply(&self.current, &mut self.previous, update)?;
        let alphas = Vec::from_iter(scales.iter().zip(products.xy).map(|(scale, xy)| scale * xy));
        let shifts = Vec::from_iter(alphas.iter().zip(&scales).map(|(alpha, scale)| -alpha * scale));
        let squared_betas = self.previous.add(&shifts, &self.current, 1.0).yy;
        for ((column, alpha), squared_beta) in self.columns.iter_mut().zip(alphas).zip(squared_betas) {
            if column.inverse_beta > 0.0 {
                column.push(alpha, squared_beta.sqrt());
            }
        }
        std::mem::swap(&mut self.current, &mut self.previous);
        Ok(())
    }
}

impl Recurrence {
    fn push(&mut self, alpha: f64, beta: f64) {
        self.max_alpha = self.max_alpha.max(alpha);
        let continues = beta > BREAKDOWN_TOLERANCE * self.max_alpha;
        self.alphas.push(alpha);
        self.betas.push(if continues { beta } else { 0.0 });
        self.previous_inverse_beta = self.inverse_beta;
        self.inverse_beta = if continues { beta.recip() } else { 0.0 };
    }
}
