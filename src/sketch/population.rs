//! The population problem, n = ∞ at a finite σ, on nodes from the quadrature of a model's density.
//!
//! Each component's parameter domain is divided into cells with the two-point Gauss rule. A cell that a
//! class boundary crosses is subdivided, and gets the cubature nodes of each class's moments.

use std::array::from_fn;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::analysis::{SketchQuery, measure_classes};
use super::cells::BASE_WIDTH;
use super::model::label_patterns;
use super::nodes::{CellMoments, Nodes};
use crate::models::{Boundary, Chart, Model};
use crate::{ClassBandwidth, Laplacian, Result};

/// The total weight of the nodes. Those with a weight below 1 are dropped.
const TOTAL_WEIGHT: f64 = 1e17;
/// The node counts above which the problem is not solved, by the number of coordinates.
const MAX_NODES: [f64; 3] = [2e7, 2e7, 8e6];
/// By the number of parameters: the subdivision depth of a cell, and the minimum cells along an axis for
/// the classes and for the eigenvalue count.
const MAX_DEPTH: [u32; 3] = [16, 6, 2];
const MIN_CELLS: [[f64; 2]; 3] = [[1000.0, 20_000.0], [32.0, 128.0], [16.0, 28.0]];

/// A model with the classes of some boundaries.
pub struct Population<'a> {
    pub model: &'a Model,
    pub boundaries: &'a [&'a Boundary],
    /// The probability that may be truncated from the tails of a Gaussian component.
    pub truncated_mass: f64,
}

/// A box in a component's parameter domain.
#[derive(Clone, Copy)]
struct ParameterCell {
    center: [f64; 3],
    half_size: [f64; 3],
}

impl Population<'_> {
    /// The classes, and a Laplacian for eigenvalue counts. `None` if σ is too small for [`MAX_NODES`].
    pub fn solve(&self, sigma: f64, query: &SketchQuery) -> Result<Option<(Vec<ClassBandwidth>, Laplacian)>> {
        let options = crate::GraphOptions { sigma: Some(sigma), ..query.graph };
        let Some(nodes) = self.build_nodes(0.5 * BASE_WIDTH * sigma, 0) else { return Ok(None) };
        let labelings = label_patterns(&Vec::from_iter(0..1 << self.boundaries.len()), self.boundaries)?;
        let classes = measure_classes(&nodes, &labelings, &options, query, true)?;
        drop(nodes);
        // Eigenvalues are degrees here, which need neither the classes nor narrow cells.
        let Some(nodes) = Self { boundaries: &[], ..*self }.build_nodes(BASE_WIDTH * sigma, 1) else {
            return Ok(None);
        };
        Ok(Some((classes, Laplacian::new(nodes.build_graph(&options)?, query.laplacian)?)))
    }

    fn build_nodes(&self, width: f64, resolution: usize) -> Option<Nodes> {
        let dim = self.model.native_dim();
        let charts = self.model.create_charts(self.truncated_mass);
        let count_cells =
            |chart: &Chart| -> [f64; 3] {
                let min_cells = MIN_CELLS[chart.dim - 1][resolution];
                from_fn(|axis| {
                    if axis < chart.dim { (chart.lengths[axis] / width).max(min_cells).ceil() } else { 1.0 }
                })
            };
        let node_count: f64 = charts
            .iter()
            .map(|chart| count_cells(chart).iter().product::<f64>() * f64::from(1 << chart.dim))
            .sum();
        if node_count > MAX_NODES[dim - 1] {
            return None;
        }
        let mut nodes = Nodes::new(dim);
        for chart in &charts {
            let counts = count_cells(chart).map(|count| count as usize);
            let half_size =
                from_fn(|axis| 0.5 * (chart.domain[axis][1] - chart.domain[axis][0]) / counts[axis] as f64);
            let integrate_slab = |i: usize| {
                let mut slab = Nodes::new(dim);
                for index in (0..counts[1]).flat_map(|j| (0..counts[2]).map(move |k| [i, j, k])) {
                    let center = from_fn(|axis| {
                        chart.domain[axis][0] + (2 * index[axis] + 1) as f64 * half_size[axis]
                    });
                    self.add_cell(chart, ParameterCell { center, half_size }, &mut slab);
                }
                slab
            };
            for slab in (0..counts[0]).into_par_iter().map(integrate_slab).collect::<Vec<_>>() {
                nodes.coordinates.extend(slab.coordinates);
                nodes.weights.extend(slab.weights);
                nodes.classes.extend(slab.classes);
            }
        }
        Some(nodes)
    }

    fn add_cell(&self, chart: &Chart, cell: ParameterCell, nodes: &mut Nodes) {
        let Some((origin, _)) = chart.evaluate(cell.center).filter(|&(_, density)| density > 0.0) else {
            return;
        };
        if !self.is_split(chart, cell) {
            return self.integrate(chart, cell, 0, &mut |x, weight, pattern| {
                if weight >= 1.0 {
                    nodes.add_node(&x, weight, pattern);
                }
            });
        }
        // The mean and the covariance hold sums about `origin` at first.
        let mut classes = BTreeMap::<u32, CellMoments>::new();
        self.integrate(chart, cell, MAX_DEPTH[chart.dim - 1], &mut |x, weight, pattern| {
            let offset: [f64; 3] = from_fn(|axis| x[axis] - origin[axis]);
            let sums = classes.entry(pattern).or_default();
            sums.count += weight;
            sums.mean = from_fn(|i| sums.mean[i] + weight * offset[i]);
            sums.covariance =
                from_fn(|i| from_fn(|j| sums.covariance[i][j] + weight * offset[i] * offset[j]));
        });
        for (pattern, sums) in classes.into_iter().filter(|(_, sums)| sums.count >= 1.0) {
            let offset = sums.mean.map(|sum| sum / sums.count);
            let covariance =
                from_fn(|i| from_fn(|j| sums.covariance[i][j] / sums.count - offset[i] * offset[j]));
            let mean = from_fn(|axis| origin[axis] + offset[axis]);
            nodes.add_cell(&CellMoments { count: sums.count, mean, covariance }, pattern);
        }
    }

    /// Visits the Gauss points of `cell`, subdivided up to `depth` times along the class boundaries.
    fn integrate(
        &self,
        chart: &Chart,
        cell: ParameterCell,
        depth: u32,
        visit: &mut dyn FnMut([f64; 3], f64, u32),
    ) {
        if depth > 0 && self.is_split(chart, cell) {
            let half_size = cell.half_size.map(|size| size / 2.0);
            for center in cell.list_corners(chart.dim, 0.5) {
                self.integrate(chart, ParameterCell { center, half_size }, depth - 1, visit);
            }
            return;
        }
        let weight = TOTAL_WEIGHT * cell.half_size[..chart.dim].iter().product::<f64>();
        for (x, density) in
            cell.list_corners(chart.dim, 3_f64.sqrt().recip()).filter_map(|u| chart.evaluate(u))
        {
            visit(x, weight * density, self.classify(chart, x));
        }
    }

    fn is_split(&self, chart: &Chart, cell: ParameterCell) -> bool {
        let parameters = cell.list_corners(chart.dim, 1.0).chain([cell.center]);
        let mut patterns = parameters.filter_map(|u| chart.evaluate(u)).map(|(x, _)| self.classify(chart, x));
        !self.boundaries.is_empty()
            && patterns.next().is_some_and(|first| patterns.any(|pattern| pattern != first))
    }

    fn classify(&self, chart: &Chart, x: [f64; 3]) -> u32 {
        let x = &x[..self.model.native_dim()];
        (0..)
            .zip(self.boundaries)
            .map(|(bit, boundary)| u32::from(boundary.contains(x, chart.component_index)) << bit)
            .sum()
    }
}

impl ParameterCell {
    /// The corners of the cell scaled by `factor` about its centre.
    fn list_corners(self, dim: usize, factor: f64) -> impl Iterator<Item = [f64; 3]> {
        (0..1_usize << dim).map(move |corner| {
            from_fn(|axis| self.center[axis] + [-factor, factor][corner >> axis & 1] * self.half_size[axis])
        })
    }
}
