//! The symmetric form of a Laplacian with vertex weights, or normalised by degrees.

use std::sync::{Arc, OnceLock};

use super::block::{Block, InnerProducts, Update};
use super::interface::Operator;
use super::panel::{Panel, with_width};
use super::pool::Pool;
use crate::Result;
use crate::numeric::Buffer;

const CHUNK_ROWS: usize = 2048;

/// S⁻¹ÃS⁻¹ + E, where Ã is the Laplacian of the weights m_i·w_ij·m_j, and S and E are diagonal.
///
/// With A the Laplacian of the w_ij and r = m/s, the first term maps u to (r/s)∘(s∘A(r∘u) - u∘A(r∘s)).
/// Both products use the same code, so the result is exactly 0 where u equals the null vector s.
pub struct Normalized {
    laplacian: Arc<dyn Operator>,
    /// s.
    null_vector: Arc<Buffer<f64>>,
    /// r.
    input_scales: Buffer<f64>,
    /// A(r∘s) for each panel width, because the order of summation depends on the width.
    null_products: [OnceLock<Buffer<f64>>; 4],
    /// The entries of E by ascending row. Rows past those of A extend the operator.
    diagonal: Vec<(usize, f64)>,
    spectral_bound: f64,
    scratch: Pool<[Block; 2]>,
}

impl Normalized {
    pub fn new(
        laplacian: Arc<dyn Operator>,
        vertex_weights: Option<&[f64]>,
        null_vector: Arc<Buffer<f64>>,
        diagonal: Vec<(usize, f64)>,
        spectral_bound: f64,
    ) -> Self {
        let input_scales = Buffer::from_fn(null_vector.len(), |row| {
            vertex_weights.map_or(1.0, |m| m[row]) / null_vector[row]
        });
        let null_products = Default::default();
        Self {
            laplacian,
            null_vector,
            input_scales,
            null_products,
            diagonal,
            spectral_bound,
            scratch: Pool::new(),
        }
    }

    fn get_null_product(&self, width: usize) -> Result<&[f64]> {
        let cache = &self.null_products[width.ilog2() as usize];
        if let Some(product) = cache.get() {
            return Ok(product);
        }
        // Computed outside `get_or_init`, which would deadlock if this thread stole a concurrent product.
        let row_count = self.null_vector.len();
        let x = Block::from_fn(row_count, width, |row, _| self.null_vector[row] * self.input_scales[row]);
        let mut y = x.zeros_like();
        self.laplacian.apply(&x, &mut y, Update::PRODUCT)?;
        let product = Buffer::from_fn(row_count, |row| y[(row, 0)]);
        Ok(cache.get_or_init(|| product))
    }

    /// Writes the rows of the result from `first` on. `product` is A(r∘u).
    fn combine_rows(
        &self,
        first: usize,
        u: &Panel,
        product: &Panel,
        null_product: &[f64],
        output: &mut [f64],
    ) {
        let rows = first.min(product.row_count)..product.row_count.min(first + CHUNK_ROWS);
        let scales = self.null_vector[rows.clone()].iter().zip(&self.input_scales[rows.clone()]);
        with_width!(u.width, WIDTH => {
            let inputs = u.values.as_chunks::<WIDTH>().0[rows.clone()].iter().zip(&null_product[rows.clone()]);
            let outputs = output.as_chunks_mut::<WIDTH>().0.iter_mut().zip(&product.values.as_chunks::<WIDTH>().0[rows]);
            for (((output, p), (u, null)), (s, r)) in outputs.zip(inputs).zip(scales) {
                *output = std::array::from_fn(|column| r / s * (s * p[column] - u[column] * null));
            }
        });
        let diagonal = &self.diagonal[self.diagonal.partition_point(|&(row, _)| row < first)..];
        for &(row, entry) in diagonal.iter().take_while(|&&(row, _)| row < first + CHUNK_ROWS) {
            let targets = output[(row - first) * u.width..].iter_mut();
            targets.zip(u.row(row)).for_each(|(target, u)| *target += entry * u);
        }
    }
}

impl Operator for Normalized {
    fn row_count(&self) -> usize {
        self.null_vector.len().max(self.diagonal.last().map_or(0, |&(row, _)| row + 1))
    }

    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts> {
        let null_products = x.panels.iter().map(|panel| self.get_null_product(panel.width));
        let null_products = null_products.collect::<Result<Vec<_>>>()?;
        self.scratch.with_blocks(self.null_vector.len(), x.column_count(), |[scaled, product]| {
            for (scaled, x) in scaled.panels.iter_mut().zip(&x.panels) {
                scaled.reduce_chunks(CHUNK_ROWS, |rows, output| {
                    x.scale_rows_into(&self.input_scales, rows, output);
                    Default::default()
                });
            }
            self.laplacian.apply(scaled, product, Update::PRODUCT)?;
            Ok(y.update_panels(update, |index, y, update| {
                let x = &x.panels[index];
                y.sweep(x, update, CHUNK_ROWS, |rows, output| {
                    self.combine_rows(rows.start, x, &product.panels[index], null_products[index], output);
                })
            }))
        })
    }

    fn compute_spectral_bound(&self) -> f64 {
        self.spectral_bound
    }

    fn batch_width(&self) -> usize {
        self.laplacian.batch_width()
    }
}
