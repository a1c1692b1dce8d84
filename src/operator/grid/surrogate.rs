//! A sparse graph of coarse cells that stands in for the grid in components and in preconditioning.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::layout::CELLS_PER_SIGMA;
use super::splines::Sites;
use crate::neighbors::{Components, Edges, KdTree};
use crate::numeric::Buffer;
use crate::operator::csr::Csr;
use crate::{Points, Result};

/// The width of a coarse cell, in grid cells: 2σ.
const CELL_WIDTH: usize = 5;
/// Coarse cells are adjacent if their centroids are within this many σ, the support of the convolution.
const LINK_SIGMAS: f64 = 5.2;

pub struct Surrogate {
    /// Each outlier is a cell of its own.
    pub cell_of_vertex: Vec<u32>,
    /// The approximate sum of m_i·w_ij·m_j between two cells.
    pub weights: Csr,
}

impl Surrogate {
    pub(super) fn new(
        sites: &Sites,
        vertex_count: usize,
        outlier_edges: &[(u32, u32, f32)],
        vertex_weights: Option<&[f64]>,
    ) -> Result<Self> {
        let get_weight = |vertex: usize| vertex_weights.map_or(1.0, |weights| weights[vertex]);
        let mut cell_of_vertex = Vec::with_capacity(vertex_count);
        let mut indices = HashMap::new();
        // The mass and the first moments of each cell.
        let mut moments: Vec<[f64; 4]> = Vec::new();
        for run in sites.cells.chunk_by(u32::eq) {
            let key = sites.get_position(cell_of_vertex.len()).map(|x| x as usize / CELL_WIDTH);
            let cell = *indices.entry(key).or_insert(moments.len());
            moments.resize(moments.len().max(cell + 1), [0.0; 4]);
            for vertex in cell_of_vertex.len()..cell_of_vertex.len() + run.len() {
                let [x, y, z] = sites.get_position(vertex);
                moments[cell]
                    .iter_mut()
                    .zip([1.0, x, y, z])
                    .for_each(|(sum, x)| *sum += get_weight(vertex) * x);
                cell_of_vertex.push(cell as u32);
            }
        }
        let mut rows = connect_cells(&moments)?;
        cell_of_vertex.extend((rows.len() as u32..).take(vertex_count - sites.cells.len()));
        rows.resize(moments.len() + vertex_count - sites.cells.len(), Vec::new());
        for &(vertex, neighbor, weight) in outlier_edges {
            let [vertex, neighbor] = [vertex as usize, neighbor as usize];
            let weight = get_weight(vertex) * get_weight(neighbor) * f64::from(weight);
            rows[cell_of_vertex[vertex] as usize].push((cell_of_vertex[neighbor], weight));
        }
        rows.par_iter_mut().for_each(|row| {
            row.sort_by_key(|entry| entry.0);
            *row = row
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|e| e.1).sum()))
                .collect();
        });
        let edges = Edges::new(rows.iter().map(Vec::len), |row, columns| {
            columns.iter_mut().zip(&rows[row]).for_each(|(column, entry)| *column = entry.0);
        });
        let weights = edges.map(|row, _, edge| rows[row][edge - edges.offsets[row]].1 as f32);
        Ok(Self { cell_of_vertex, weights: Csr { edges: Arc::new(edges), weights } })
    }

    /// The components of the vertices.
    pub fn find_components(&self) -> Components {
        let roots = Components::from_edges(&self.weights.edges).lowest;
        let get_root = |vertex: usize| roots[self.cell_of_vertex[vertex] as usize] as usize;
        let mut lowest_vertices = vec![0; roots.len()];
        (0..self.cell_of_vertex.len())
            .rev()
            .for_each(|vertex| lowest_vertices[get_root(vertex)] = vertex as u32);
        Components {
            lowest: Buffer::from_fn(self.cell_of_vertex.len(), |vertex| lowest_vertices[get_root(vertex)]),
        }
    }
}

/// Each cell's neighbours, with the kernel between their centroids times both masses.
fn connect_cells(moments: &[[f64; 4]]) -> Result<Vec<Vec<(u32, f64)>>> {
    if moments.is_empty() {
        return Ok(Vec::new());
    }
    let centroids =
        Vec::from_iter(moments.iter().map(|[mass, x, y, z]| [x, y, z].map(|x| x / mass / CELLS_PER_SIGMA)));
    let tree = KdTree::new(&Points::new(centroids.as_flattened(), 3)?);
    let connect = |(cell, centroid): (usize, &[f64; 3])| {
        let mut row = Vec::new();
        tree.within(&centroid.map(|x| [x; 2]), LINK_SIGMAS, |slot, squared| {
            let other = tree.order()[slot];
            let weight = moments[cell][0] * moments[other as usize][0] * (-0.5 * squared).exp();
            row.extend((other as usize != cell).then_some((other, weight)));
        });
        row
    };
    Ok(centroids.par_iter().enumerate().map(connect).collect())
}
