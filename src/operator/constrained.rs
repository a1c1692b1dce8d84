//! The linear system of a minimisation with constraints on some rows.

use super::block::{Block, InnerProducts, Update};
use super::interface::Operator;
use crate::Result;

/// The Hessian of xᵀAx + w·‖x - y‖² on the constrained rows: A + w·I on those rows.
///
/// With w = ∞ it is A restricted to the other rows, and every input must be 0 on the constrained ones.
#[derive(Clone, Copy)]
pub struct Constrained<'a> {
    pub operator: &'a dyn Operator,
    pub rows: &'a [u32],
    pub weight: f64,
}

impl Constrained<'_> {
    /// The residual at an iterate `x` that equals y on the constrained rows.
    pub fn compute_residual(&self, x: &Block) -> Result<Block> {
        let mut residual = x.zeros_like();
        self.operator.apply(x, &mut residual, Update::new(-1.0, 0.0, 0.0))?;
        if self.weight.is_infinite() {
            residual.clear_rows(self.rows);
        }
        Ok(residual)
    }

    /// The squared norms of the right-hand side, for the y in the constrained rows of `x`.
    pub fn compute_right_side_norms(&self, x: &Block) -> Result<Vec<f64>> {
        let targets = x.gather_rows(self.rows);
        if self.weight.is_finite() {
            return Ok(targets.dot(&targets).iter().map(|squared| squared * self.weight.powi(2)).collect());
        }
        let mut boundary = x.zeros_like();
        boundary.scatter_rows(self.rows, &targets);
        let right_side = self.compute_residual(&boundary)?;
        Ok(right_side.dot(&right_side))
    }
}

impl Operator for Constrained<'_> {
    fn row_count(&self) -> usize {
        self.operator.row_count()
    }

    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts> {
        let mut products = self.operator.apply(x, y, update)?;
        if self.weight.is_infinite() {
            let removed = y.clear_rows(self.rows);
            products.yy.iter_mut().zip(removed).for_each(|(yy, removed)| *yy = (*yy - removed).max(0.0));
            return Ok(products);
        }
        let x_rows = x.gather_rows(self.rows);
        let mut y_rows = y.gather_rows(self.rows);
        let before = y_rows.add(0.0, &x_rows, 1.0);
        let scaled_weights = Vec::from_iter((0..x.column_count()).map(|c| self.weight * update.0[0].get(c)));
        let after = y_rows.add(&scaled_weights, &x_rows, 1.0);
        y.scatter_rows(self.rows, &y_rows);
        for column in 0..x.column_count() {
            products.xy[column] += after.xy[column] - before.xy[column];
            products.yy[column] = (products.yy[column] - before.yy[column]).max(0.0) + after.yy[column];
        }
        Ok(products)
    }

    fn compute_spectral_bound(&self) -> f64 {
        self.operator.compute_spectral_bound() + if self.weight.is_finite() { self.weight } else { 0.0 }
    }

    fn batch_width(&self) -> usize {
        self.operator.batch_width()
    }
}
