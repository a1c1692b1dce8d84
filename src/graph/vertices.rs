//! The map between the caller's rows and a graph's vertices.

use crate::error::ensure;
use crate::numeric::{Buffer, Groups, parallel};
use crate::points::Distinct;
use crate::{Labels, Result};

/// Vertices are in spatial order. Coincident rows share a vertex, whose weight is their number.
pub struct VertexMap {
    pub vertex_of_row: Buffer<u32>,
    /// The lowest row of each vertex.
    pub first_rows: Buffer<u32>,
    /// The rows of each vertex, unless each has one.
    groups: Option<Groups>,
    /// The weight of each vertex, unless each has weight 1.
    pub weights: Option<Vec<f64>>,
}

impl VertexMap {
    /// Vertex v is position `order[v]` of `distinct`, or row `order[v]` if all rows are distinct.
    pub fn new(order: Buffer<u32>, distinct: Option<&Distinct>) -> Self {
        let inverse = parallel::invert_permutation(&order);
        let Some(Distinct { first_rows, of_row }) = distinct else {
            return Self { vertex_of_row: inverse, first_rows: order, groups: None, weights: None };
        };
        let vertex_of_row = Buffer::from_fn(of_row.len(), |row| inverse[of_row[row] as usize]);
        let groups = Groups::new(&vertex_of_row, order.len());
        Self {
            first_rows: Buffer::from_fn(order.len(), |vertex| first_rows[order[vertex] as usize]),
            weights: Some((0..groups.len()).map(|vertex| groups.range(vertex).len() as f64).collect()),
            groups: Some(groups),
            vertex_of_row,
        }
    }

    pub fn vertex_count(&self) -> usize {
        self.first_rows.len()
    }

    pub fn row_count(&self) -> usize {
        self.vertex_of_row.len()
    }

    /// The rows of a vertex, ascending.
    #[inline]
    pub fn get_rows(&self, vertex: usize) -> &[u32] {
        self.groups.as_ref().map_or_else(|| &self.first_rows[vertex..=vertex], |groups| groups.get(vertex))
    }

    #[inline]
    pub fn get_weight(&self, vertex: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[vertex])
    }

    /// n, the total weight.
    pub fn sum_weights(&self) -> f64 {
        self.weights.as_ref().map_or(self.vertex_count() as f64, |weights| weights.iter().sum())
    }

    /// The total weight of each class.
    pub fn sum_class_weights(&self, labels: &Labels) -> Vec<f64> {
        let mut sums = vec![0.0; labels.names().len()];
        let has_weighted_rows = self.groups.is_none() && self.weights.is_some();
        for (row, class) in labels.labeled_rows() {
            let vertex = self.vertex_of_row[row as usize] as usize;
            sums[class as usize] += if has_weighted_rows { self.get_weight(vertex) } else { 1.0 };
        }
        sums
    }

    pub fn check_labels(&self, labels: &Labels) -> Result<()> {
        let expected = self.row_count();
        ensure!(
            labels.len() == expected,
            Input,
            "labels has length {}, expected {expected} (one per point)",
            labels.len()
        );
        Ok(())
    }

    /// The mean of `value(row)` over a vertex. Equal values give that value exactly.
    #[inline]
    pub fn compute_mean(&self, vertex: usize, value: impl Fn(usize) -> f64) -> f64 {
        let rows = self.get_rows(vertex);
        let first = value(rows[0] as usize);
        first + rows[1..].iter().map(|&row| value(row as usize) - first).sum::<f64>() / rows.len() as f64
    }
}
