//! The lowest eigenpairs of a Laplacian.

use rayon::prelude::*;

use super::laplacian::Laplacian;
use super::options::LaplacianKind;
use crate::error::ensure;
use crate::numeric::Buffer;
use crate::operator::{Block, Distribution, Rescaled};
use crate::solvers::{RitzPairs, find_lowest_eigenpairs, try_block_lanczos};
use crate::{Result, limits};

/// The residual norm at which a pair has converged, relative to ‖L‖.
const TOLERANCE: f64 = 1e-6;

/// Eigenpairs in ascending order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Eigenpairs {
    /// The eigenvalues, with their multiplicities.
    pub values: Vec<f64>,
    /// The n × k matrix of eigenvectors, in row-major order. They are orthonormal, except that those of
    /// the random-walk Laplacian are orthonormal in the inner product weighted by degree over mean degree.
    pub vectors: Vec<f64>,
    /// ‖Lv - λv‖ for each pair, in the same inner product.
    pub residuals: Vec<f64>,
    /// The number of block iterations.
    pub iterations: usize,
    /// Whether every residual is at most 1e-6·‖L‖.
    pub converged: bool,
}

/// The origin of an eigenvector.
#[derive(Clone, Copy)]
enum Eigenvector {
    /// A column of the Ritz vectors, which is constant on the rows of each vertex.
    Ritz(usize),
    /// The Helmert contrast between the first `rank` rows of a vertex and the next.
    Contrast { vertex: usize, rank: usize },
}

impl Laplacian {
    /// The `count` lowest eigenpairs, by block Lanczos or, where small or repeated eigenvalues defeat that,
    /// by LOBPCG with the multilevel preconditioner.
    ///
    /// ```
    /// use graphband::{Gaussian, Points};
    ///
    /// let two_pairs = Gaussian::new(1.0).laplacian(&Points::new(vec![0.0, 1.0, 50.0, 51.0], 1)?)?;
    /// let values = two_pairs.eigenpairs(3, 0)?.values;
    /// assert!(values[1] < 1e-12 && values[2] > 0.1);
    /// # Ok::<(), graphband::Error>(())
    /// ```
    pub fn eigenpairs(&self, count: usize, seed: u64) -> Result<Eigenpairs> {
        let limit = self.len().min(limits::MAX_EIGENPAIRS);
        ensure!(
            (1..=limit).contains(&count),
            Option,
            "the number of eigenpairs must be from 1 to {limit}, got {count}"
        );
        let description = format!("{count} eigenvectors of {} points", self.len());
        limits::ensure_memory(
            128.0 * (count + 8) as f64 * self.len() as f64,
            &description,
            "request fewer eigenpairs",
        )?;
        let vertices = &self.graph.vertices;
        let ritz = rayon::scope(|_| self.find_ritz_pairs(count.min(vertices.vertex_count()), seed))?;

        let mut pairs = Vec::from_iter(
            ritz.values.iter().enumerate().take(count).map(|(c, v)| (v.max(0.0), Eigenvector::Ritz(c))),
        );
        for vertex in self.merged_vertices.iter().map(|&vertex| vertex as usize) {
            let ranks = (1..vertices.get_rows(vertex).len()).take(count);
            pairs.extend(
                ranks.map(|rank| {
                    (self.get_deviation_eigenvalue(vertex), Eigenvector::Contrast { vertex, rank })
                }),
            );
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        pairs.truncate(count);
        let mean_degree = match self.kind {
            LaplacianKind::RandomWalk => {
                (0..vertices.vertex_count()).map(|v| self.get_null_entry(v).powi(2)).sum::<f64>()
                    / vertices.sum_weights()
            }
            _ => 1.0,
        };
        let mut vectors = vec![0.0; self.len() * count];
        let rows = vectors.par_chunks_mut(count).with_min_len(256);
        rows.enumerate().for_each(|(row, entries)| {
            let own_vertex = vertices.vertex_of_row[row] as usize;
            let factor = mean_degree.sqrt() / self.get_coordinate_scale(own_vertex);
            for (entry, pair) in entries.iter_mut().zip(&pairs) {
                *entry = factor
                    * match pair.1 {
                        Eigenvector::Ritz(column) => ritz.vectors[(own_vertex, column)],
                        Eigenvector::Contrast { vertex, rank } if vertex == own_vertex => {
                            let index =
                                vertices.get_rows(vertex).partition_point(|&other| (other as usize) < row);
                            let contrast = f64::from(index < rank) - rank as f64 * f64::from(index == rank);
                            contrast * (vertices.get_weight(vertex) / (rank * (rank + 1)) as f64).sqrt()
                        }
                        Eigenvector::Contrast { .. } => 0.0,
                    };
            }
        });
        let get_residual = |pair: &(f64, Eigenvector)| match pair.1 {
            Eigenvector::Ritz(column) => self.scale * ritz.residual_norms[column],
            Eigenvector::Contrast { .. } => 0.0,
        };
        Ok(Eigenpairs {
            values: pairs.iter().map(|pair| self.scale * pair.0).collect(),
            residuals: pairs.iter().map(get_residual).collect(),
            vectors,
            iterations: ritz.iterations,
            converged: ritz.converged,
        })
    }

    fn find_ritz_pairs(&self, count: usize, seed: u64) -> Result<RitzPairs> {
        let operator = &*self.vertex_operator;
        let vertex_count = operator.row_count();
        // Half of Gershgorin's bound is at most ‖A‖. The second term resolves eigenvalues below the first.
        let norm = 0.5 * operator.compute_spectral_bound();
        let get_tolerance = |values: &[f64]| {
            (0.1 * values[values.len().min(count) - 1]).clamp(1e-12 * norm, TOLERANCE * norm)
        };
        if let Some(pairs) = try_block_lanczos(operator, count, get_tolerance, seed)? {
            return Ok(pairs);
        }

        // Guard vectors widen the gap after the last pair. The block starts with the null space, which is known.
        let block_size = (count + 2.max(count / 8)).next_multiple_of(4).min(vertex_count);
        let components = self.graph.get_components()?;
        let has_null_vector = |root: usize| {
            self.kind == LaplacianKind::Combinatorial || self.degrees[root] >= self.graph.get_min_degree()
        };
        let roots = (0..vertex_count)
            .filter(|&vertex| components.lowest[vertex] as usize == vertex && has_null_vector(vertex));
        let mut start = Block::random(vertex_count, 0..block_size, seed, Distribution::Uniform);
        for (column, root) in roots.take(block_size).enumerate() {
            start.set_column(column, |v| {
                f64::from(components.lowest[v] as usize == root) * self.get_null_entry(v)
            });
        }
        start.normalize_columns();

        let system = self.graph.build_system(self.graph.vertices.weights.as_deref(), None)?;
        let get_factor =
            |v: usize| if system.scales[v] > 0.0 { self.get_null_entry(v) / system.scales[v] } else { 1.0 };
        let multilevel = system.build_preconditioner(&[], 1.0)?;
        let preconditioner = Rescaled::new(&multilevel, Buffer::from_fn(vertex_count, get_factor));
        find_lowest_eigenpairs(operator, &preconditioner, start, count, get_tolerance)
    }
}
