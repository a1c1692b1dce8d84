//! A graph that was made elsewhere.

use sprs::CsMatI;

use super::knn;
use super::sparse::build_from_csr;
use crate::error::{bail, ensure};
use crate::graph::data::Graph;
use crate::graph::options::OperatorKind;
use crate::graph::summary::GraphKind;
use crate::graph::vertices::VertexMap;
use crate::neighbors::Edges;
use crate::numeric::Buffer;
use crate::operator::Csr;
use crate::{Result, limits};

type Sparse = CsMatI<f64, u32, usize>;

/// What the values in a matrix mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EdgeValues {
    /// Similarities. A stored 0 is no edge.
    #[default]
    Weights,
    /// Distances, to be weighted as in [`Knn`](crate::Knn), with s_i the longest in row i.
    Distances,
}

/// Symmetric weights with no loops, from any square sparse matrix.
#[derive(Clone, Debug)]
pub struct ImportedGraph {
    weights: Sparse,
    loops: usize,
    was_asymmetric: bool,
    operator: OperatorKind,
}

impl ImportedGraph {
    /// Checks the values, drops loops and averages the matrix with its transpose.
    pub fn new(matrix: Sparse, values: EdgeValues) -> Result<Self> {
        let (n, columns) = matrix.shape();
        let limit = limits::MAX_POINTS;
        ensure!(n == columns, Input, "a graph's matrix must be square, and this one is {n} × {columns}");
        ensure!((1..=limit).contains(&n), Input, "a graph needs 1 to {limit} points, got {n}");
        let matrix = matrix.into_csr();
        if let Some((value, (row, column))) = matrix.iter().find(|(value, _)| !(0.0..1e150).contains(*value))
        {
            let is_laplacian = matrix
                .iter()
                .all(|(&value, (row, column))| if row == column { value >= 0.0 } else { value <= 0.0 })
                && matrix.diag_iter().flatten().any(|&value| value > 0.0);
            ensure!(
                !is_laplacian,
                Input,
                "the matrix looks like a Laplacian (negative off the diagonal); give its adjacency matrix"
            );
            bail!(
                Input,
                "row {row}, column {column} is {value:?}, but an edge's value must be finite and not negative"
            );
        }
        let loops = matrix.diag_iter().flatten().filter(|&&value| value != 0.0).count();
        let scales: Vec<f64> = matrix
            .outer_iterator()
            .map(|row| row.data().iter().fold(0.0, |max, &value| value.max(max)))
            .collect();
        let weight = |row: usize, column: usize, value: f64| match values {
            EdgeValues::Weights => value,
            EdgeValues::Distances if value == 0.0 => 1.0,
            EdgeValues::Distances => {
                let other_scale = if scales[column] > 0.0 { scales[column] } else { scales[row] };
                f64::from(knn::compute_weight(
                    1.0,
                    (scales[row] / value) as f32,
                    (other_scale / value) as f32,
                ))
            }
        };
        let (mut offsets, mut indices, mut data) =
            (vec![0], Vec::with_capacity(matrix.nnz()), Vec::with_capacity(matrix.nnz()));
        for (row, entries) in matrix.outer_iterator().enumerate() {
            let weights = entries.iter().map(|(column, &value)| (column, weight(row, column, value)));
            for (column, weight) in weights.filter(|&(column, weight)| column != row && weight > 0.0) {
                indices.push(column as u32);
                data.push(weight);
            }
            offsets.push(data.len());
        }
        drop(matrix);
        let directed = Sparse::new((n, n), offsets, indices, data);
        let transposed = directed.transpose_view().to_csr();
        let was_asymmetric = directed != transposed;
        let weights = match was_asymmetric {
            true => sprs::binop::csmat_binop(directed.view(), transposed.view(), |a, b| 0.5 * (a + b)),
            false => directed,
        };
        Ok(Self { weights, loops, was_asymmetric, operator: OperatorKind::Auto })
    }

    /// How products are computed.
    pub fn operator(self, operator: OperatorKind) -> Self {
        Self { operator, ..self }
    }

    /// How many loops were dropped.
    pub fn loops(&self) -> usize {
        self.loops
    }

    /// Whether the matrix differed from its transpose.
    pub fn was_asymmetric(&self) -> bool {
        self.was_asymmetric
    }

    /// The graph among the given points alone, which are numbered in the order given.
    pub fn extract_subgraph(&self, rows: &[u32]) -> Result<Self> {
        let n = self.weights.rows();
        ensure!(
            !rows.is_empty() && rows.iter().all(|&row| (row as usize) < n),
            Input,
            "choose some of the graph's {n} points"
        );
        let choice =
            Sparse::new((rows.len(), n), (0..=rows.len()).collect(), rows.to_vec(), vec![1.0; rows.len()]);
        let weights = &(&choice * &self.weights) * &choice.transpose_view().to_csr();
        Ok(Self { weights, loops: self.loops, was_asymmetric: self.was_asymmetric, operator: self.operator })
    }

    /// A vertex order with good locality, whatever the order of the input.
    fn compute_breadth_first_order(&self) -> Buffer<u32> {
        let n = self.weights.rows();
        let (mut order, mut seen, mut next) = (Vec::<u32>::with_capacity(n), vec![false; n], 0);
        for start in 0..n as u32 {
            let mut found: &[u32] = &[start];
            loop {
                order.extend(
                    found.iter().filter(|&&vertex| !std::mem::replace(&mut seen[vertex as usize], true)),
                );
                let Some(&vertex) = order.get(next) else { break };
                (found, next) =
                    (&self.weights.indices()[self.weights.indptr().outer_inds_sz(vertex as usize)], next + 1);
            }
        }
        Buffer::from_fn(n, |slot| order[slot])
    }
}

impl Graph {
    /// The graph with the weights of a matrix.
    pub fn from_imported(imported: &ImportedGraph) -> Result<Self> {
        let matrix = &imported.weights;
        let vertices = VertexMap::new(imported.compute_breadth_first_order(), None);
        let scale = matrix.data().iter().copied().fold(1e-150, f64::max);
        let get_range = |vertex: usize| matrix.indptr().outer_inds_sz(vertices.first_rows[vertex] as usize);
        let edges =
            Edges::new((0..matrix.rows()).map(|vertex| get_range(vertex).len()), |vertex, targets| {
                let columns = targets.iter_mut().zip(&matrix.indices()[get_range(vertex)]);
                columns.for_each(|(target, &column)| *target = vertices.vertex_of_row[column as usize]);
            });
        let weights = edges.fill(|vertex, targets: &mut [f32]| {
            let weights = targets.iter_mut().zip(&matrix.data()[get_range(vertex)]);
            weights.for_each(|(target, weight)| *target = ((weight / scale) as f32).max(f32::MIN_POSITIVE));
        });
        let csr = Csr { edges: edges.into(), weights };
        let mut graph = build_from_csr(GraphKind::File, vertices, csr, imported.operator)?;
        graph.scale = scale;
        Ok(graph)
    }
}
