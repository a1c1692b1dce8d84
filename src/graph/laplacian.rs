//! The Laplacian of a graph's rows, represented on its vertices.
//!
//! At a vertex of weight m, a signal is its mean plus a deviation with sum 0. Every deviation is an
//! eigenvector, with an eigenvalue that depends only on the vertex. So the operator has one coordinate
//! per vertex, √m times the mean, and then one per vertex with several rows, the norm of the deviation.

use std::sync::Arc;

use rayon::prelude::*;

use super::data::Graph;
use super::options::LaplacianKind;
use super::summary::Summary;
use crate::Result;
use crate::error::{bail, ensure};
use crate::numeric::{Buffer, parallel};
use crate::operator::{Block, Normalized, Operator, Update, map_batches};
use crate::spectral::{KnownEigenvalues, Tail};

/// L = (D - W)/n, or a normalised form. Signals are in the caller's row order. A clone shares the graph.
///
/// ```
/// use graphband::{Gaussian, Points};
///
/// let points = Points::new(vec![0.0, 0.1, 0.2, 0.3], 1)?;
/// let graph = Gaussian::new(0.1).laplacian(&points)?;
/// assert_eq!(graph.apply(&[[1.0; 4]])?, [[0.0; 4]]);
/// # Ok::<(), graphband::Error>(())
/// ```
#[derive(Clone)]
pub struct Laplacian {
    pub(super) graph: Arc<Graph>,
    pub(super) kind: LaplacianKind,
    /// A in L = `scale`·A, on all coordinates.
    pub(crate) operator: Arc<dyn Operator>,
    pub(super) scale: f64,
    /// A on the coordinates of the means alone.
    pub(super) vertex_operator: Arc<dyn Operator>,
    /// The degree of each vertex's rows. It is empty if A is the graph's own operator.
    pub(super) degrees: Arc<Buffer<f64>>,
    /// The vertices with several rows, ascending.
    pub(super) merged_vertices: Arc<Vec<u32>>,
}

#[expect(clippy::len_without_is_empty, reason = "there is always a point")]
impl Laplacian {
    /// One of the Laplacians of a graph.
    pub fn new(graph: impl Into<Arc<Graph>>, kind: LaplacianKind) -> Result<Self> {
        let graph: Arc<Graph> = graph.into();
        let vertices = &graph.vertices;
        let operator = graph.weights.get_operator();
        let is_combinatorial = kind == LaplacianKind::Combinatorial;
        let mut laplacian = Self {
            graph: Arc::clone(&graph),
            kind,
            operator: Arc::clone(&operator),
            scale: if is_combinatorial { graph.scale / vertices.sum_weights() } else { 1.0 },
            vertex_operator: Arc::clone(&operator),
            degrees: Arc::new(Buffer::zeros(0)),
            merged_vertices: Arc::default(),
        };
        if is_combinatorial && vertices.weights.is_none() {
            return Ok(laplacian);
        }
        let count = vertices.vertex_count();
        let mut degrees = graph.sum_neighbor_weights(vertices.weights.as_deref())?;
        parallel::for_each(&mut degrees, |vertex, degree| *degree += vertices.get_weight(vertex) - 1.0);
        laplacian.degrees = Arc::new(degrees);
        laplacian.merged_vertices = Arc::new(
            (0..count as u32).filter(|&vertex| vertices.get_rows(vertex as usize).len() > 1).collect(),
        );
        let null_vector = Arc::new(Buffer::from_fn(count, |vertex| laplacian.get_null_entry(vertex)));
        let bound =
            2.0 * (0..count).map(|v| laplacian.degrees[v] / laplacian.get_divisor(v)).fold(1.0, f64::max);
        // A degree that is raised to the minimum still gives 1 on the diagonal.
        let min_degree = if is_combinatorial { 0.0 } else { graph.get_min_degree() };
        let unresolved = laplacian.degrees.iter().enumerate().filter(|&(_, &degree)| degree < min_degree);
        let mut diagonal =
            Vec::from_iter(unresolved.map(|(vertex, degree)| (vertex, 1.0 - degree / min_degree)));
        let create_operator = |diagonal| -> Arc<dyn Operator> {
            let weights = vertices.weights.as_deref();
            Arc::new(Normalized::new(
                Arc::clone(&operator),
                weights,
                Arc::clone(&null_vector),
                diagonal,
                bound,
            ))
        };
        laplacian.vertex_operator = create_operator(diagonal.clone());
        laplacian.operator = Arc::clone(&laplacian.vertex_operator);
        if !laplacian.merged_vertices.is_empty() {
            let merged = laplacian.merged_vertices.iter();
            diagonal.extend((count..).zip(merged.map(|&v| laplacian.get_deviation_eigenvalue(v as usize))));
            laplacian.operator = create_operator(diagonal);
        }
        Ok(laplacian)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.graph.vertices.row_count()
    }

    /// The graph, for another view of it.
    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    /// The graph's parameters and size.
    pub fn summary(&self) -> &Summary {
        &self.graph.summary
    }

    /// The tail that matches the graph's σ: the schedule's if σ came from it, else 1e-4.
    pub fn default_tail(&self) -> Tail {
        self.graph.default_tail
    }

    /// Another Laplacian of the same graph.
    pub fn with_kind(&self, kind: LaplacianKind) -> Result<Self> {
        if kind == self.kind { Ok(self.clone()) } else { Self::new(Arc::clone(&self.graph), kind) }
    }

    /// Lf for each signal f.
    pub fn apply<F: AsRef<[f64]> + Sync>(&self, signals: &[F]) -> Result<Vec<Vec<f64>>> {
        signals.iter().try_for_each(|signal| self.check_signal(signal.as_ref()))?;
        map_batches(&*self.operator, signals.len(), |batch| {
            let signals = &signals[batch];
            let x = self.encode_signals(signals);
            let mut y = x.zeros_like();
            self.operator.apply(&x, &mut y, Update::new(self.scale, 0.0, 0.0))?;
            Ok((0..)
                .zip(signals)
                .map(|(column, signal)| self.decode_result(&y, column, signal.as_ref()))
                .collect())
        })
    }

    pub(super) fn check_signal(&self, signal: &[f64]) -> Result<()> {
        let length = signal.len();
        ensure!(
            length == self.len(),
            Input,
            "signal has length {length}, expected {} (one per point)",
            self.len()
        );
        if let Some(row) = parallel::find_first_failing(signal, |value| value.abs() <= 1e100) {
            let value = signal[row];
            bail!(Input, "row {row} of the signal is {value:?}, expected a finite value within ±1e100");
        }
        Ok(())
    }

    /// One coordinate of the signal `value(row)`. The random-walk Laplacian is D^(-1/2) N D^(1/2), so
    /// its coordinates are those of D^(1/2) times the signal.
    #[inline]
    pub(super) fn encode(&self, coordinate: usize, value: impl Fn(usize) -> f64) -> f64 {
        let vertices = &self.graph.vertices;
        if self.degrees.is_empty() {
            return value(vertices.first_rows[coordinate] as usize);
        }
        let Some(index) = coordinate.checked_sub(vertices.vertex_count()) else {
            return self.get_coordinate_scale(coordinate) * vertices.compute_mean(coordinate, value);
        };
        let vertex = self.merged_vertices[index] as usize;
        let mean = vertices.compute_mean(vertex, &value);
        let rows = vertices.get_rows(vertex);
        let variance =
            rows.iter().map(|&row| (value(row as usize) - mean).powi(2)).sum::<f64>() / rows.len() as f64;
        self.get_coordinate_scale(vertex) * variance.sqrt()
    }

    pub(super) fn encode_signals<F: AsRef<[f64]> + Sync>(&self, signals: &[F]) -> Block {
        let encode = |coordinate, column: usize| self.encode(coordinate, |row| signals[column].as_ref()[row]);
        Block::from_fn(self.operator.row_count(), signals.len(), encode)
    }

    /// h(L)·`signal` by row, from its coordinates in a column of `block`.
    pub(super) fn decode_result(&self, block: &Block, column: usize, signal: &[f64]) -> Vec<f64> {
        let vertices = &self.graph.vertices;
        let decode_mean =
            |&vertex: &u32| block[(vertex as usize, column)] / self.get_coordinate_scale(vertex as usize);
        let mut result: Vec<f64> =
            vertices.vertex_of_row.par_iter().with_min_len(parallel::CHUNK).map(decode_mean).collect();
        for (coordinate, &vertex) in (vertices.vertex_count()..).zip(&*self.merged_vertices) {
            let gain = block[(coordinate, column)]
                / self.encode(coordinate, |row| signal[row]).max(f64::MIN_POSITIVE);
            let mean = vertices.compute_mean(vertex as usize, |row| signal[row]);
            for &row in vertices.get_rows(vertex as usize) {
                result[row as usize] += gain * (signal[row as usize] - mean);
            }
        }
        result
    }

    /// The eigenvalues of A that belong to deviations.
    pub(super) fn list_deviation_eigenvalues(&self) -> KnownEigenvalues {
        let merged =
            self.graph.vertices.weights.iter().flatten().enumerate().filter(|&(_, &weight)| weight > 1.0);
        KnownEigenvalues {
            entries: merged.map(|(v, weight)| (self.get_deviation_eigenvalue(v), weight - 1.0)).collect(),
        }
    }

    /// What normalisation divides a vertex's row of D - W by. An isolated vertex keeps its zero row.
    #[inline]
    pub(super) fn get_divisor(&self, vertex: usize) -> f64 {
        if self.kind == LaplacianKind::Combinatorial {
            return 1.0;
        }
        let degree = self.degrees[vertex].max(self.graph.get_min_degree());
        if degree > 0.0 { degree } else { 1.0 }
    }

    /// An entry of the null vector of A.
    #[inline]
    pub(super) fn get_null_entry(&self, vertex: usize) -> f64 {
        (self.graph.vertices.get_weight(vertex) * self.get_divisor(vertex)).sqrt()
    }

    /// The coordinate of a signal that is 1 on a vertex.
    #[inline]
    pub(super) fn get_coordinate_scale(&self, vertex: usize) -> f64 {
        match self.kind {
            LaplacianKind::Normalized => self.graph.vertices.get_weight(vertex).sqrt(),
            _ => self.get_null_entry(vertex),
        }
    }

    pub(super) fn get_deviation_eigenvalue(&self, vertex: usize) -> f64 {
        (self.degrees[vertex] + 1.0) / self.get_divisor(vertex)
    }
}

impl std::fmt::Debug for Laplacian {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Laplacian").field(self.summary()).finish()
    }
}
