//! A polynomial of an operator, in factored form.

use super::block::{Block, InnerProducts, Update};
use super::interface::Operator;
use super::pool::Pool;
use crate::Result;

/// q(A) = Π_i (a_i·A + b_i·I), with at least one factor and no negative coefficient.
pub struct Polynomial<'a> {
    operator: &'a dyn Operator,
    /// Each `[a_i, b_i]`.
    factors: Vec<[f64; 2]>,
    scratch: Pool<[Block; 2]>,
}

impl<'a> Polynomial<'a> {
    pub fn new(operator: &'a dyn Operator, factors: Vec<[f64; 2]>) -> Self {
        Self { operator, factors, scratch: Pool::new() }
    }
}

impl Operator for Polynomial<'_> {
    fn row_count(&self) -> usize {
        self.operator.row_count()
    }

    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts> {
        // A plain product writes the last factor directly to y, which saves a pass.
        let is_product = update.is_product();
        self.scratch.with_blocks(x.row_count(), x.column_count(), |[first, second]| {
            let [mut partial, mut next] = [first, second];
            for (index, &[a, b]) in self.factors.iter().enumerate() {
                let input = if index == 0 { x } else { &*partial };
                if is_product && index + 1 == self.factors.len() {
                    let yy = self.operator.apply(input, y, Update::new(a, b, 0.0))?.yy;
                    return Ok(InnerProducts { xy: x.dot(y), yy });
                }
                self.operator.apply(input, next, Update::new(a, b, 0.0))?;
                std::mem::swap(&mut partial, &mut next);
            }
            Ok(y.combine(partial, x, update))
        })
    }

    fn compute_spectral_bound(&self) -> f64 {
        let bound = self.operator.compute_spectral_bound();
        self.factors.iter().map(|[a, b]| a * bound + b).product()
    }

    fn batch_width(&self) -> usize {
        self.operator.batch_width()
    }
}
