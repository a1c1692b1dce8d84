//! Linear systems with a graph's Laplacian, scaled to a unit diagonal, and their preconditioners.

use std::sync::Arc;

use super::data::{EdgeWeights, Graph};
use crate::Result;
use crate::numeric::Buffer;
use crate::operator::{Constrained, Csr, Grid, Normalized, Operator, Stored, Surrogate};
use crate::solvers::{Aggregates, EXCLUDED, GroundedLaplacian, Multilevel};

/// N = S⁻¹(D - W + G)S⁻¹, where S² is the diagonal of D - W + G.
pub struct ScaledSystem<'a> {
    pub operator: Arc<dyn Operator>,
    /// The diagonal of S. It is 0 at an isolated vertex without grounding.
    pub scales: Buffer<f64>,
    grounding: Option<&'a [f64]>,
    source: Source<'a>,
}

enum Source<'a> {
    Stored(Arc<Csr>),
    Grid(&'a Grid, Option<&'a [f64]>),
}

impl Graph {
    /// The system of the weights m_i·w_ij·m_j, with m = 1 unless `vertex_weights` is given.
    pub(crate) fn build_system<'a>(
        &'a self,
        vertex_weights: Option<&'a [f64]>,
        grounding: Option<&'a [f64]>,
    ) -> Result<ScaledSystem<'a>> {
        let EdgeWeights::Grid(grid) = &self.weights else {
            let csr = self.to_csr()?;
            return Ok(ScaledSystem::from_csr(
                vertex_weights.map_or_else(|| Arc::clone(&csr), |m| Arc::new(csr.scale(m))),
                grounding,
            ));
        };
        let degrees = self.sum_neighbor_weights(vertex_weights)?;
        let get_grounding = |vertex: usize| grounding.map_or(0.0, |grounding| grounding[vertex]);
        let scales = Buffer::from_fn(degrees.len(), |v| {
            (vertex_weights.map_or(1.0, |m| m[v]) * degrees[v] + get_grounding(v)).sqrt()
        });
        let null_vector =
            Arc::new(Buffer::from_fn(scales.len(), |v| if scales[v] > 0.0 { scales[v] } else { 1.0 }));
        let grounded = (0..scales.len()).filter(|&vertex| get_grounding(vertex) > 0.0);
        let diagonal =
            grounded.map(|vertex| (vertex, get_grounding(vertex) / scales[vertex].powi(2))).collect();
        let operator = Arc::new(Normalized::new(grid.clone(), vertex_weights, null_vector, diagonal, 2.0));
        Ok(ScaledSystem { operator, scales, grounding, source: Source::Grid(grid, vertex_weights) })
    }
}

impl<'a> ScaledSystem<'a> {
    pub fn from_csr(weights: Arc<Csr>, grounding: Option<&'a [f64]>) -> Self {
        let (operator, scales) = Stored::normalize(&weights, grounding);
        Self { operator: Arc::new(operator), scales, grounding, source: Source::Stored(weights) }
    }

    /// The diagonal of S⁻¹, with 0 where S is 0.
    pub fn compute_inverse_scales(&self) -> Buffer<f64> {
        Buffer::from_fn(
            self.scales.len(),
            |v| if self.scales[v] > 0.0 { self.scales[v].recip() } else { 0.0 },
        )
    }

    /// An approximate inverse of N with `rows` fixed at 0. On coarse levels, the edges to those rows count
    /// `stiffness` times, which is 1 for N itself and more for a polynomial of N.
    pub fn build_preconditioner<'b>(&'b self, rows: &'b [u32], stiffness: f64) -> Result<Multilevel<'b>> {
        self.build_shifted_preconditioner(rows, stiffness, &[], 0.0)
    }

    /// The same, with `shift` added to the diagonal of N in `shifted_rows` on the coarse levels.
    pub fn build_shifted_preconditioner<'b>(
        &'b self,
        rows: &'b [u32],
        stiffness: f64,
        shifted_rows: &[u32],
        shift: f64,
    ) -> Result<Multilevel<'b>> {
        let count = self.scales.len();
        let mut grounding =
            Buffer::from_fn(count, |vertex| self.grounding.map_or(0.0, |grounding| grounding[vertex]));
        shifted_rows
            .iter()
            .for_each(|&row| grounding[row as usize] += shift * self.scales[row as usize].powi(2));
        let operator: Arc<dyn Operator + 'b> = match rows.is_empty() {
            true => Arc::clone(&self.operator),
            false => Arc::new(Constrained { operator: &*self.operator, rows, weight: f64::INFINITY }),
        };
        match self.source {
            Source::Stored(ref weights) => {
                for &row in rows {
                    weights
                        .row(row as usize)
                        .for_each(|(other, weight)| grounding[other] += (stiffness - 1.0) * weight);
                    grounding[row as usize] = f64::INFINITY;
                }
                let laplacian = GroundedLaplacian { weights: Arc::clone(weights), grounding };
                Ok(Multilevel::from_laplacian(
                    operator,
                    &self.scales,
                    &laplacian,
                    weights.weights.len() + 4 * count,
                ))
            }
            // The first coarse level of the grid is its surrogate. A fixed row grounds its cell with its degree.
            Source::Grid(grid, vertex_weights) => {
                let Surrogate { mut cell_of_vertex, weights } = grid.build_surrogate(vertex_weights)?;
                rows.iter()
                    .for_each(|&row| grounding[row as usize] = stiffness * self.scales[row as usize].powi(2));
                let mut coarse =
                    GroundedLaplacian { grounding: Buffer::zeros(weights.len()), weights: Arc::new(weights) };
                cell_of_vertex
                    .iter()
                    .zip(&*grounding)
                    .for_each(|(&cell, g)| coarse.grounding[cell as usize] += g);
                rows.iter().for_each(|&row| cell_of_vertex[row as usize] = EXCLUDED);
                let aggregates = Aggregates::from_assignment(cell_of_vertex, coarse.weights.len());
                Ok(Multilevel::new(operator, &self.scales, aggregates, coarse, 64 * count))
            }
        }
    }
}
