//! Cubature nodes: a few weighted points with the count, mean and covariance of a cell.

use std::array::from_fn;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::cells::{CellTable, OFFSET_BITS, get_class, get_count, get_subcell};
use crate::{Graph, GraphOptions, Points, Radius, Result};

/// The moments of the points of one class in one cell. Axes beyond the dimension are 0.
#[derive(Clone, Copy, Default)]
pub struct CellMoments {
    pub count: f64,
    pub mean: [f64; 3],
    pub covariance: [[f64; 3]; 3],
}

/// Weighted points, each with the code of its class.
#[derive(Default)]
pub struct Nodes {
    pub dim: usize,
    pub coordinates: Vec<f64>,
    pub weights: Vec<f64>,
    pub classes: Vec<u32>,
}

impl Nodes {
    pub fn new(dim: usize) -> Self {
        Self { dim, ..Self::default() }
    }

    /// The nodes of each cell of `table`, ordered by cell and class name. `width` is that of a level-0 cell.
    pub fn from_cells(table: &CellTable, width: f64, names: &IndexSet<String>) -> Self {
        let dim = table.dim;
        let mut records = Vec::from_iter(table.records());
        records.par_sort_unstable_by_key(|&record| {
            (&record[..dim], get_subcell(record, dim), &names[get_class(record, dim) as usize])
        });
        let mut nodes = Self::new(dim);
        for record in records {
            nodes.add_cell(&decode_moments(record, dim, width), get_class(record, dim));
        }
        nodes
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn get_position(&self, node: usize) -> &[f64] {
        &self.coordinates[node * self.dim..][..self.dim]
    }

    pub fn add_node(&mut self, position: &[f64], weight: f64, class: u32) {
        self.coordinates.extend(&position[..self.dim]);
        self.weights.push(weight);
        self.classes.push(class);
    }

    /// Adds `mean + Σ^½·z` for the vertices z of a cube in the range of Σ or, if the count is too small to
    /// give each a weight of 1, for those of a regular simplex.
    pub fn add_cell(&mut self, moments: &CellMoments, class: u32) {
        let (columns, rank) = factor_covariance(moments.covariance);
        let rank = rank.min((moments.count as usize).saturating_sub(1));
        let is_cube = moments.count >= f64::from(1 << rank);
        let node_count = if is_cube { 1 << rank } else { rank + 1 };
        for node in 0..node_count {
            let mut position = moments.mean;
            for (axis, column) in columns[..rank].iter().enumerate() {
                // The simplex is the Helmert matrix, scaled to unit variance.
                let helmert = (node_count as f64 / ((axis + 1) * (axis + 2)) as f64).sqrt();
                let z = match is_cube {
                    true => [-1.0, 1.0][node >> axis & 1],
                    false if node == axis + 1 => -((axis + 1) as f64) * helmert,
                    false => f64::from(node <= axis) * helmert,
                };
                position = from_fn(|i| position[i] + z * column[i]);
            }
            self.add_node(&position, moments.count / node_count as f64, class);
        }
    }

    /// The complete Gaussian graph with the other settings of `options`.
    pub fn build_graph(&self, options: &GraphOptions) -> Result<Graph> {
        let options = GraphOptions { radius: Some(Radius::Infinite), ..*options };
        Graph::from_weighted_points(&Points::new(&self.coordinates[..], self.dim)?, &self.weights, &options)
    }
}

/// The covariance has an exact integer numerator, so coincident points have exactly 0.
fn decode_moments(record: &[u64], dim: usize, width: f64) -> CellMoments {
    let count = get_count(record, dim);
    let (sums, products) = record[dim + 1..].split_at(dim);
    let quantum = width / f64::from(1 << OFFSET_BITS);
    let mut moments = CellMoments { count: count as f64, ..CellMoments::default() };
    for axis in 0..dim {
        let offset = sums[axis] as f64 / count as f64 + 0.5;
        moments.mean[axis] = f64::from_bits(record[axis]) * width + offset * quantum;
    }
    for ((i, j), &product) in (0..dim).flat_map(|i| (i..dim).map(move |j| (i, j))).zip(products) {
        let numerator = i128::from(count) * i128::from(product) - i128::from(sums[i]) * i128::from(sums[j]);
        moments.covariance[i][j] = numerator as f64 / moments.count.powi(2) * quantum * quantum;
        moments.covariance[j][i] = moments.covariance[i][j];
    }
    moments
}

/// The non-zero columns of the Cholesky factor of a positive semidefinite matrix, and their number.
fn factor_covariance(mut matrix: [[f64; 3]; 3]) -> ([[f64; 3]; 3], usize) {
    let min_pivot = 1e-10 * (matrix[0][0] + matrix[1][1] + matrix[2][2]);
    let mut columns = [[0.0; 3]; 3];
    let mut rank = 0;
    for axis in 0..3 {
        let pivot = matrix[axis][axis];
        if pivot > min_pivot.max(0.0) {
            let column = matrix[axis].map(|entry| entry / pivot.sqrt());
            matrix = from_fn(|i| from_fn(|j| matrix[i][j] - column[i] * column[j]));
            columns[rank] = column;
            rank += 1;
        }
    }
    (columns, rank)
}
