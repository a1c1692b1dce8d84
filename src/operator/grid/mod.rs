//! The complete Gaussian graph in up to three dimensions, with no edges stored.
//!
//! Wx is a convolution. Spread x onto a grid with quintic B-splines, convolve each axis with a
//! Gaussian from which the two splines are divided out, and interpolate back.

mod blockwise;
mod convolve;
mod layout;
mod splines;
mod support;
mod surrogate;

use std::ops::Range;

use rayon::prelude::*;

use self::convolve::Convolution;
pub use self::layout::Layout;
use self::splines::Sites;
pub use self::surrogate::Surrogate;
use super::block::{Block, InnerProducts, Update};
use super::interface::{Operator, compute_gershgorin_bound};
use super::panel::{Panel, PanelProducts, PanelUpdate, WIDTH};
use crate::neighbors::KdTree;
use crate::numeric::{Buffer, parallel};
use crate::progress::Stage;
use crate::{Points, Result};

const CHUNK_ROWS: usize = 2048;
/// Weights on the grid are accurate to 5e-6 of the peak, so a point with a lower degree gets explicit edges.
const MIN_SITE_DEGREE: f64 = 0.05;

/// Ax = (W1)∘x - Wx. Both terms come from the same code, so they cancel exactly where x is 1 all
/// round, and the weight of a point to itself cancels.
pub struct Grid {
    len: usize,
    /// The points on the grid. They come first, and the outliers after them.
    sites: Sites,
    single: Convolution,
    /// For a whole block at once, where the splines of the points cost more than the cells do.
    blockwise: Option<Convolution>,
    /// W1 among the sites, each with its weight to itself.
    masses: Buffer<f64>,
    /// The edges that touch an outlier, from both ends, by ascending row.
    outlier_edges: Vec<(u32, u32, f32)>,
}

impl Grid {
    /// The operator, and the row of `points` that each of its rows stands for.
    pub fn new(points: &Points, layout: &Layout) -> Result<(Self, Buffer<u32>)> {
        let (len, stage) = (points.len(), Stage::start("building the grid", 3));
        let cell = |row: usize| layout.locate(points.row(row)).map_or(u32::MAX, |(cell, _)| cell);
        let mut keys = Buffer::from_fn(len, |row| u64::from(cell(row)) << 32 | row as u64);
        keys.par_sort_unstable();
        let on_grid = keys.partition_point(|&key| (key >> 32) as u32 != u32::MAX);
        let mut order = Buffer::from_fn(len, |slot| keys[slot] as u32);
        drop(keys);
        stage.advance(1)?;

        let mut grid = Self::build_sites(points, layout, &order, on_grid);
        stage.advance(1)?;
        let is_resolved = |&slot: &usize| grid.masses[slot] >= 1.0 + MIN_SITE_DEGREE;
        if !(0..on_grid).all(|slot| is_resolved(&slot)) {
            let remote = (0..on_grid).filter(|slot| !is_resolved(slot)).chain(on_grid..len);
            let slots = (0..on_grid).filter(is_resolved).chain(remote);
            let rows = Vec::from_iter(slots.map(|slot| order[slot]));
            let site_count = (0..on_grid).filter(is_resolved).count();
            order.copy_from_slice(&rows);
            drop((grid, rows));
            grid = Self::build_sites(points, layout, &order, site_count);
        }
        grid.outlier_edges = find_outlier_edges(points, &order, grid.sites.cells.len(), layout);
        Ok((grid, order))
    }

    /// The sparse stand-in for the weights m_i·w_ij·m_j.
    pub fn build_surrogate(&self, vertex_weights: Option<&[f64]>) -> Result<Surrogate> {
        Surrogate::new(&self.sites, self.len, &self.outlier_edges, vertex_weights)
    }

    /// The operator on the first `on_grid` rows of `order`, without the edges of the others.
    fn build_sites(points: &Points, layout: &Layout, order: &[u32], on_grid: usize) -> Self {
        let len = order.len();
        let sites = Sites::new(layout, points, &order[..on_grid]);
        let touched = sites.touched(layout.shape().iter().product());
        let single = Convolution::new(layout, &touched, 1);
        let is_dense = points.dim() < 3 && 2 * on_grid >= single.interior().len();
        let blockwise = is_dense.then(|| Convolution::new(layout, &touched, WIDTH));
        let mut masses = Buffer::from_fn(len, |_| 1.0);
        let field = single.of(|cells| sites.spread(&masses, 1, cells, 1));
        masses.par_chunks_mut(CHUNK_ROWS).enumerate().for_each(|(chunk, masses)| {
            masses.fill(0.0);
            sites.subtract(
                &field[single.interior()],
                1,
                chunk * CHUNK_ROWS..chunk * CHUNK_ROWS + masses.len(),
                masses,
                1,
            );
            masses.iter_mut().for_each(|mass| *mass = -*mass);
        });
        single.recycle(field);
        Self { len, sites, single, blockwise, masses, outlier_edges: Vec::new() }
    }

    fn get_outlier_edges(&self, rows: Range<usize>) -> &[(u32, u32, f32)] {
        let index = |row: usize| self.outlier_edges.partition_point(|edge| (edge.0 as usize) < row);
        &self.outlier_edges[index(rows.start)..index(rows.end)]
    }

    fn apply_panel(&self, x: &Panel, y: &mut Panel, update: &PanelUpdate) -> PanelProducts {
        let width = x.width;
        let convolution = self.blockwise.as_ref().filter(|_| width == WIDTH).unwrap_or(&self.single);
        let (depth, columns) = (convolution.depth, || (0..width).step_by(convolution.depth));
        let field = |column: usize| {
            convolution.of(|cells| self.sites.spread(&x.values[column..], width, cells, depth))
        };
        let fields: Vec<_> = columns().map(field).collect();
        let dots = y.sweep(x, update, CHUNK_ROWS / depth, |rows, product| {
            x.scale_rows_into(&self.masses, rows.clone(), product);
            for (column, field) in columns().zip(&fields) {
                self.sites.subtract(
                    &field[convolution.interior()],
                    depth,
                    rows.clone(),
                    &mut product[column..],
                    width,
                );
            }
            for &(row, other, weight) in self.get_outlier_edges(rows.clone()) {
                for (column, sum) in
                    product[(row as usize - rows.start) * width..][..width].iter_mut().enumerate()
                {
                    *sum += f64::from(weight) * (x.row(row as usize)[column] - x.row(other as usize)[column]);
                }
            }
        });
        fields.into_iter().for_each(|field| convolution.recycle(field));
        dots
    }

    pub fn compute_degrees(&self) -> Buffer<f64> {
        let mut degrees = Buffer::from_fn(self.len, |row| (self.masses[row] - 1.0).max(0.0));
        self.outlier_edges.iter().for_each(|&(row, _, weight)| degrees[row as usize] += f64::from(weight));
        degrees
    }
}

impl Operator for Grid {
    fn row_count(&self) -> usize {
        self.len
    }

    fn apply(&self, x: &Block, y: &mut Block, update: Update) -> Result<InnerProducts> {
        Ok(y.update_panels(update, |index, y, update| self.apply_panel(&x.panels[index], y, update)))
    }

    fn compute_spectral_bound(&self) -> f64 {
        compute_gershgorin_bound(&self.compute_degrees())
    }

    fn batch_width(&self) -> usize {
        self.blockwise.as_ref().unwrap_or(&self.single).depth
    }
}

/// The weights between the outliers, `order[on_grid..]`, and all points in reach of them.
fn find_outlier_edges(
    points: &Points,
    order: &[u32],
    on_grid: usize,
    layout: &Layout,
) -> Vec<(u32, u32, f32)> {
    if on_grid == order.len() {
        return Vec::new();
    }
    let (outliers, slots) =
        (KdTree::new(&points.gather_rows(&order[on_grid..])), parallel::invert_permutation(order));
    let found = (0..order.len()).into_par_iter().with_min_len(CHUNK_ROWS).fold(Vec::new, |mut edges, row| {
        let slot = slots[row];
        layout.visit_neighbors(&outliers, points.row(row), |outlier, weight| {
            let other = on_grid as u32 + outliers.order()[outlier];
            if slot < other {
                edges.extend([(slot, other, weight), (other, slot, weight)]);
            }
        });
        edges
    });
    let mut edges: Vec<_> = found.flatten().collect();
    edges.par_sort_unstable_by_key(|&(row, other, _)| (row, other));
    edges
}
