//! The Laplacian of stored weights, in either sparse format.

use std::sync::Arc;

use super::block::{Block, InnerProducts, Update};
use super::csr::Csr;
use super::interface::{Operator, compute_gershgorin_bound};
use super::tiles::Tiles;
use crate::Result;
use crate::numeric::{Buffer, parallel};

/// Symmetric weights with no diagonal.
pub enum Storage {
    Csr(Arc<Csr>),
    Tiles(Tiles),
}

impl Storage {
    /// Converts to tiles if their products are faster.
    pub fn choose_fastest(csr: Arc<Csr>) -> Self {
        match Tiles::is_faster_than_csr(csr.estimate_tile_fill()) {
            true => Self::Tiles(Tiles::from_csr(&csr)),
            false => Self::Csr(csr),
        }
    }

    /// The bytes of weights and indices that a product reads.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command line uses it"))]
    pub fn count_bytes(&self) -> usize {
        match self {
            Self::Csr(csr) => 8 * (csr.weights.len() + csr.len()),
            Self::Tiles(tiles) => tiles.count_bytes(),
        }
    }

    pub fn to_csr(&self) -> Arc<Csr> {
        match self {
            Self::Csr(csr) => Arc::clone(csr),
            Self::Tiles(tiles) => Arc::new(tiles.to_csr()),
        }
    }
}

/// (Ax)_i = Σ_j w_ij (x_i - x_j) + g_i x_i. Summing differences gives exact zeros on constants,
/// which an assembled D - W does not. The grounding g is 0 for a Laplacian.
pub struct Stored {
    pub weights: Storage,
    pub grounding: Option<Buffer<f64>>,
}

impl Stored {
    /// N = S⁻¹(D - W + G)S⁻¹ and the diagonal s of S, where S² = D + G. Scaling W once saves two passes per
    /// product. The diagonal of N is computed from the rounded weights, so that s stays an exact null vector
    /// when G = 0: the lowest eigenvalues of a large graph are far below the rounding error of f32.
    pub fn normalize(weights: &Csr, grounding: Option<&[f64]>) -> (Self, Buffer<f64>) {
        let get_grounding = |row: usize| grounding.map_or(0.0, |grounding| grounding[row]);
        let mut scales = weights.compute_row_sums();
        parallel::for_each(&mut scales, |row, scale| *scale = (*scale + get_grounding(row)).sqrt());
        let scaled = weights.scale(&Buffer::from_fn(weights.len(), |row| scales[row].recip()));
        let s = &*scales;
        let grounding = Buffer::from_fn(weights.len(), |row| {
            let imbalance: f64 = scaled.row(row).map(|(column, weight)| weight * (s[column] - s[row])).sum();
            if s[row] > 0.0 { (imbalance + get_grounding(row) / s[row]) / s[row] } else { 0.0 }
        });
        (Self { weights: Storage::choose_fastest(Arc::new(scaled)), grounding: Some(grounding) }, scales)
    }

    pub fn compute_diagonal(&self) -> Buffer<f64> {
        let mut diagonal = match &self.weights {
            Storage::Csr(csr) => csr.compute_row_sums(),
            Storage::Tiles(tiles) => tiles.compute_row_sums(),
        };
        diagonal.iter_mut().zip(self.grounding.iter().flat_map(|g| g.iter())).for_each(|(sum, g)| *sum += g);
        diagonal
    }
}

impl Operator for Stored {
    fn row_count(&self) -> usize {
        match &self.weights {
            Storage::Csr(csr) => csr.len(),
            Storage::Tiles(tiles) => tiles.len(),
        }
    }

    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts> {
        let chunk_rows = match &self.weights {
            Storage::Csr(_) => Csr::CHUNK_ROWS,
            Storage::Tiles(tiles) => tiles.chunk_rows(),
        };
        Ok(y.update_panels(update, |index, y, update| {
            let x = &x.panels[index];
            y.sweep(x, update, chunk_rows, |rows, product| {
                if let Some(grounding) = &self.grounding {
                    x.scale_rows_into(grounding, rows.clone(), product);
                }
                match &self.weights {
                    Storage::Csr(csr) => csr.add_differences(rows, x, product),
                    Storage::Tiles(tiles) => tiles.add_differences(rows, x, product),
                }
            })
        }))
    }

    fn compute_spectral_bound(&self) -> f64 {
        compute_gershgorin_bound(&self.compute_diagonal())
    }
}
