//! An operator in rescaled coordinates.

use super::block::{Block, InnerProducts, Update};
use super::interface::Operator;
use super::pool::Pool;
use crate::Result;
use crate::numeric::Buffer;

/// TAT for a diagonal T.
pub struct Rescaled<'a> {
    operator: &'a dyn Operator,
    factors: Buffer<f64>,
    scratch: Pool<[Block; 2]>,
}

impl<'a> Rescaled<'a> {
    pub fn new(operator: &'a dyn Operator, factors: Buffer<f64>) -> Self {
        Self { operator, factors, scratch: Pool::new() }
    }
}

impl Operator for Rescaled<'_> {
    fn row_count(&self) -> usize {
        self.operator.row_count()
    }

    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts> {
        self.scratch.with_blocks(x.row_count(), x.column_count(), |[scaled, product]| {
            scaled.scale_rows(x, &self.factors);
            self.operator.apply(scaled, product, Update::PRODUCT)?;
            scaled.scale_rows(product, &self.factors);
            Ok(y.combine(scaled, x, update))
        })
    }

    fn compute_spectral_bound(&self) -> f64 {
        self.operator.compute_spectral_bound() * self.factors.iter().fold(0.0, |max, t| f64::max(max, t * t))
    }
}
