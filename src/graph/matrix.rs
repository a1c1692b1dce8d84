//! A graph's matrix in the caller's row order, a row at a time.

use std::sync::Arc;

use rayon::prelude::*;
use sprs::CsMatI;

use super::laplacian::Laplacian;
use super::options::LaplacianKind;
use super::vertices::VertexMap;
use crate::numeric::simd::*;
use crate::numeric::{Buffer, parallel};
use crate::operator::Csr;
use crate::{Result, limits};

/// Which matrix of a graph is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Matrix {
    /// W, or D^(-1/2) W D^(-1/2) for the normalised Laplacian, or D⁻¹W for the random-walk one.
    Adjacency,
    /// L.
    Laplacian,
}

/// A matrix whose rows are made on demand, so that it can be streamed.
pub struct MatrixRows<'a> {
    vertices: &'a VertexMap,
    weights: Arc<Csr>,
    /// An entry off the diagonal is its weight times these factors of its row's and its column's vertex.
    row_factors: Buffer<f64>,
    column_factors: Option<Buffer<f64>>,
    /// By vertex.
    diagonal: Buffer<f64>,
}

impl Laplacian {
    /// The rows of one of the graph's matrices. The grid has none.
    pub fn matrix(&self, matrix: Matrix) -> Result<MatrixRows<'_>> {
        let weights = self.graph.to_csr()?;
        let count = weights.len();
        let is_normalized = self.kind != LaplacianKind::Combinatorial;
        let mut diagonal = Buffer::zeros(count);
        if matrix == Matrix::Laplacian {
            let unweighted = self.degrees.is_empty().then(|| weights.compute_row_sums());
            let degrees = unweighted.as_ref().unwrap_or(&self.degrees);
            let min_degree = if is_normalized { self.graph.get_min_degree() } else { 0.0 };
            parallel::for_each(&mut diagonal, |v, entry| {
                *entry = self.scale * degrees[v].max(min_degree) / self.get_divisor(v)
            });
        }
        let scale = match matrix {
            Matrix::Laplacian => -self.scale,
            Matrix::Adjacency if is_normalized => 1.0,
            Matrix::Adjacency => self.graph.scale,
        };
        let get_factor = |vertex: usize| self.get_divisor(vertex).sqrt().recip();
        let power = if self.kind == LaplacianKind::RandomWalk { 2 } else { 1 };
        let row_factors = Buffer::from_fn(count, |vertex| scale * get_factor(vertex).powi(power));
        let column_factors =
            (self.kind == LaplacianKind::Normalized).then(|| Buffer::from_fn(count, get_factor));
        Ok(MatrixRows { vertices: &self.graph.vertices, weights, row_factors, column_factors, diagonal })
    }
}

impl MatrixRows<'_> {
    /// The number of rows.
    pub fn size(&self) -> usize {
        self.vertices.row_count()
    }

    /// The number of entries in all rows together.
    pub fn nonzeros(&self) -> usize {
        let vertices = (0..self.weights.len()).into_par_iter().with_min_len(parallel::CHUNK);
        vertices.map(|vertex| self.vertices.get_rows(vertex).len() * self.count_row_entries(vertex)).sum()
    }

    /// The number of nonzeros on the diagonal.
    pub fn on_diagonal(&self) -> usize {
        let vertices = (0..self.weights.len()).filter(|&vertex| self.diagonal[vertex] != 0.0);
        vertices.map(|vertex| self.vertices.get_rows(vertex).len()).sum()
    }

    /// Replaces `entries` by the columns and values of one row, with the columns ascending.
    pub fn fill_row(&self, row: usize, entries: &mut Vec<(u32, f64)>) {
        let vertex = self.vertices.vertex_of_row[row] as usize;
        let factor = self.row_factors[vertex];
        let column_factors = self.column_factors.as_deref();
        let first_rows = &*self.vertices.first_rows;
        let scale =
            move |other: usize, weight: f64| factor * column_factors.map_or(1.0, |f| f[other]) * weight;
        self.prefetch(row + 1);
        entries.clear();
        if self.size() == first_rows.len() {
            entries
                .extend(self.weights.row(vertex).map(move |(other, w)| (first_rows[other], scale(other, w))));
        } else {
            for (other, weight) in self.weights.row(vertex).chain([(vertex, 1.0)]) {
                let columns = self.vertices.get_rows(other).iter().filter(|&&column| column as usize != row);
                let value = scale(other, weight);
                entries.extend(columns.map(|&column| (column, value)));
            }
        }
        entries.extend(Some((row as u32, self.diagonal[vertex])).filter(|entry| entry.1 != 0.0));
        sort_by_column(entries);
    }

    /// The whole matrix in memory.
    pub fn to_sprs(&self) -> Result<CsMatI<f64, u32, usize>> {
        const CHUNK_ROWS: usize = 1024;
        let (n, nonzeros) = (self.size(), self.nonzeros());
        limits::ensure_memory(
            12.0 * nonzeros as f64,
            &format!("a matrix of {nonzeros} entries"),
            "use a smaller σ or radius",
        )?;
        let vertices = self.vertices.vertex_of_row.par_iter();
        let lengths: Vec<usize> = vertices.map(|&vertex| self.count_row_entries(vertex as usize)).collect();
        let (mut columns, mut values) = (vec![0; nonzeros], vec![0.0; nonzeros]);
        let sizes = || lengths.chunks(CHUNK_ROWS).map(|lengths| lengths.iter().sum());
        let parts = (
            parallel::split_by_lengths(&mut columns, sizes()),
            parallel::split_by_lengths(&mut values, sizes()),
        )
            .into_par_iter();
        parts.enumerate().for_each(|(chunk, (columns, values))| {
            let (mut entries, mut targets) = (Vec::new(), columns.iter_mut().zip(values));
            for row in chunk * CHUNK_ROWS..n.min((chunk + 1) * CHUNK_ROWS) {
                self.fill_row(row, &mut entries);
                entries
                    .iter()
                    .zip(&mut targets)
                    .for_each(|(&entry, (column, value))| (*column, *value) = entry);
            }
        });
        Ok(CsMatI::new((n, n), parallel::compute_offsets(lengths), columns, values))
    }

    /// Consecutive rows are far apart in vertex order, so each would miss the cache.
    fn prefetch(&self, row: usize) {
        let Some(&vertex) = self.vertices.vertex_of_row.get(row) else { return };
        let Csr { edges, weights } = &*self.weights;
        vectorized!(simd => for edge in edges.range(vertex as usize).step_by(16) {
            prefetch(simd, edges.columns.as_ptr().wrapping_add(edge));
            prefetch(simd, weights.as_ptr().wrapping_add(edge));
        });
    }

    /// The number of entries in each row of a vertex.
    fn count_row_entries(&self, vertex: usize) -> usize {
        let neighbors = self.weights.edges.neighbors(vertex);
        let count_rows = |vertex: usize| self.vertices.get_rows(vertex).len();
        let off_diagonal = match self.size() == self.weights.len() {
            true => neighbors.len(),
            false => {
                neighbors.iter().map(|&other| count_rows(other as usize)).sum::<usize>() + count_rows(vertex)
                    - 1
            }
        };
        off_diagonal + usize::from(self.diagonal[vertex] != 0.0)
    }
}

/// Sorts entries with distinct columns. In a short row, counting the smaller columns gives each entry
/// its rank with no branch, several times as fast as comparing them in pairs.
fn sort_by_column(entries: &mut Vec<(u32, f64)>) {
    const MAX_SHORT_ROW: usize = 256;
    let count = entries.len();
    if count > MAX_SHORT_ROW {
        return entries.sort_unstable_by_key(|&(column, _)| column);
    }
    // Signed, because AVX2 compares nothing else.
    let (mut columns, mut ranks) = ([i32::MAX; MAX_SHORT_ROW], [0; MAX_SHORT_ROW]);
    columns.iter_mut().zip(&*entries).for_each(|(column, entry)| *column = entry.0 as i32);
    vectorized!(simd => {
        for (own, ranks) in columns.as_chunks().0.iter().zip(ranks.as_chunks_mut().0).take(count.div_ceil(16)) {
            let (own, mut counts) = (i32x16::load_array_ref(simd, own), [i32x16::splat(simd, 0); 4]);
            for others in &columns.as_chunks::<4>().0[..count.div_ceil(4)] {
                for (smaller, &other) in counts.iter_mut().zip(others) {
                    // A true lane is -1.
                    *smaller -= i32x16::load_array(simd, own.simd_gt(other).into());
                }
            }
            (counts[0] + counts[1] + counts[2] + counts[3]).store_array(ranks);
        }
    });
    entries.extend_from_within(..);
    let (sorted, unsorted) = entries.split_at_mut(count);
    unsorted.iter().zip(&ranks).for_each(|(&entry, &rank)| sorted[rank as usize] = entry);
    entries.truncate(count);
}
