//! The Gaussian graph: its width, its radius and the choice of its operator.

use std::f64::consts::TAU;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::geometry::Geometry;
use crate::error::{ensure, message};
use crate::graph::data::{EdgeWeights, Graph};
use crate::graph::kernel::{GaussianKernel, compute_radius_for_mass, compute_tail_mass};
use crate::graph::options::{GraphOptions, OperatorKind, Purpose, Radius, Weights};
use crate::graph::summary::GraphKind;
use crate::graph::vertices::VertexMap;
use crate::neighbors::KdTree;
use crate::numeric::Buffer;
use crate::operator::{Chunk, Grid, Layout, Pattern, Storage, Tiles, count_tiles};
use crate::progress::Stage;
use crate::{Metric, Parameter, Points, Result, Tail, limits};

/// Above this mean number of distinct neighbours, the default is the complete graph.
const COMPLETE_GRAPH_MIN_NEIGHBORS: f64 = 1000.0;
/// With stored weights, the complete graph is truncated where this share of the kernel's mass remains.
const NEGLIGIBLE_MASS: f64 = 1e-9;
/// Up to this many points, stored weights are as fast as the grid, and more accurate.
const GRID_MIN_POINTS: usize = 5000;

/// The graph of `positions`, the distinct ones of `row_count` rows. `map_vertices` receives the position of each vertex.
pub fn build(
    geometry: &Geometry,
    positions: &Points,
    row_count: usize,
    options: &GraphOptions,
    purpose: Purpose,
    map_vertices: impl FnOnce(Buffer<u32>) -> VertexMap,
) -> Result<Graph> {
    let dim = geometry.kernel_dim;
    let (sigma, tail) = geometry.choose_sigma(positions, row_count, options, purpose)?;
    GraphOptions { sigma: Some(sigma), ..GraphOptions::default() }.check()?;
    let weights = options.weights.unwrap_or(if dim <= 10 { Weights::Density } else { Weights::Unit });
    let scale = if weights == Weights::Density { (TAU * sigma * sigma).powf(-0.5 * dim as f64) } else { 1.0 };
    ensure!(
        (1e-280..1e280).contains(&scale), Option, "(2πσ²)^(-d/2) is out of range at σ = {sigma:e} and d = {dim}; use {unit}";
        unit = Parameter::Weights.with("unit")
    );
    let builder =
        Builder { positions, sigma, operator: options.operator, is_export: purpose == Purpose::Export };
    let radius = builder.choose_radius(options, dim);
    // An export contains every edge that its summary counts.
    let cutoff = match radius.is_finite() || builder.is_export {
        true => radius,
        false => sigma * compute_radius_for_mass(1.0 - NEGLIGIBLE_MASS, dim.max(2)),
    };
    let mut graph = match builder.choose_layout(radius, cutoff)? {
        Some(layout) => {
            let hint = message!("increase {sigma}, or use {auto}"; sigma = Parameter::Sigma, auto = Parameter::Radius.with("auto"));
            limits::ensure_memory(layout.estimate_bytes(), "the grid", hint)?;
            let (grid, order) = Grid::new(positions, &layout)?;
            Graph::new(
                GraphKind::Gaussian,
                map_vertices(order),
                EdgeWeights::Grid(Arc::new(grid)),
                None,
                None,
            )
        }
        None => builder.build_stored(cutoff, radius.is_infinite(), map_vertices)?,
    };
    graph.scale = scale;
    graph.default_tail = tail;
    graph.summary.d = Some(geometry.feature_count);
    graph.summary.intrinsic_dimension = geometry.get_intrinsic_dimension();
    graph.summary.is_density = weights == Weights::Density && geometry.get_intrinsic_dimension() == Some(dim);
    graph.summary.sigma = Some(sigma);
    graph.summary.radius = Some(radius);
    graph.summary.weights = Some(weights);
    graph.summary.dropped_mass =
        Some(if radius.is_finite() { compute_tail_mass(radius / sigma, dim) } else { 0.0 });
    Ok(graph)
}

/// σ, the tail and the kernel's dimension, if [`build`] would choose the complete graph for a spectrum and a grid supports it.
pub fn resolve_complete(
    geometry: &Geometry,
    points: &Points,
    options: &GraphOptions,
) -> Result<Option<(f64, Tail, usize)>> {
    let (sigma, tail) = geometry.choose_sigma(points, points.len(), options, Purpose::Spectrum)?;
    let is_complete = |positions: &Points| {
        let builder = Builder { positions, sigma, operator: options.operator, is_export: false };
        builder.supports_grid() && builder.choose_radius(options, geometry.kernel_dim).is_infinite()
    };
    // Only distinct neighbours count towards the default radius.
    let has_distinct_neighbors = || {
        crate::points::Distinct::find(points)
            .is_none_or(|distinct| is_complete(&points.gather_rows(&distinct.first_rows)))
    };
    Ok((is_complete(points) && (options.radius.is_some() || has_distinct_neighbors())).then_some((
        sigma,
        tail,
        geometry.kernel_dim,
    )))
}

struct Builder<'a> {
    positions: &'a Points<'a>,
    sigma: f64,
    operator: OperatorKind,
    is_export: bool,
}

impl Builder<'_> {
    fn supports_grid(&self) -> bool {
        self.positions.dim() <= 3 && self.positions.metric() != Metric::Haversine && !self.is_export
    }

    fn choose_radius(&self, options: &GraphOptions, dim: usize) -> f64 {
        let one_percent = compute_radius_for_mass(0.99, dim);
        let radius = match options.radius.unwrap_or(Radius::Auto) {
            Radius::Auto if options.sigma.is_some() => {
                self.sigma * one_percent.max((-2.0 * dim as f64 * self.sigma.ln()).sqrt())
            }
            Radius::Auto | Radius::OnePercent => self.sigma * one_percent,
            Radius::Fixed(radius) => radius,
            Radius::Infinite => f64::INFINITY,
        };
        let is_complete = options.radius.is_none()
            && self.supports_grid()
            && self.estimate_mean_neighbors(radius) > COMPLETE_GRAPH_MIN_NEIGHBORS;
        if is_complete { f64::INFINITY } else { radius }
    }

    /// The grid's layout, if the grid is requested or faster than weights stored up to `cutoff`.
    fn choose_layout(&self, radius: f64, cutoff: f64) -> Result<Option<Layout>> {
        let is_possible = self.supports_grid() && radius.is_infinite();
        Ok(match self.operator {
            OperatorKind::Grid => {
                ensure!(
                    is_possible, Option, "{grid} requires {complete} and Euclidean points in up to 3 dimensions, and cannot be exported";
                    grid = Parameter::Operator.with("grid"), complete = Parameter::Radius.with("inf")
                );
                Some(Layout::new(self.positions, self.sigma))
            }
            OperatorKind::Auto if is_possible && self.positions.len() > GRID_MIN_POINTS => {
                // A stored weight costs about half a cycle.
                let stored_cost =
                    self.positions.len() as f64 * (10.0 + 0.5 * self.estimate_mean_neighbors(cutoff));
                Some(Layout::new(self.positions, self.sigma)).filter(|layout| layout.cost() < stored_cost)
            }
            _ => None,
        })
    }

    fn build_stored(
        &self,
        cutoff: f64,
        is_complete: bool,
        map_vertices: impl FnOnce(Buffer<u32>) -> VertexMap,
    ) -> Result<Graph> {
        let tree = KdTree::new(self.positions);
        let vertices = map_vertices(Buffer::from_fn(tree.len(), |vertex| tree.order()[vertex]));
        let metric = self.positions.metric();
        let uses_tiles = self.choose_tiles(&tree, metric.chord(cutoff))?;
        let pattern = Pattern::find_within_radius(&tree, metric.chord(cutoff))?;
        let nonzeros = pattern.count_nonzeros();
        let row_pairs = vertices.weights.as_ref().map_or(nonzeros as f64, |m| pattern.sum_weight_products(m));
        let components = Some(pattern.find_components());

        let kernel = GaussianKernel { tree: &tree, sigma: self.sigma, metric };
        let stage = Stage::start("computing weights", tree.len());
        let max_weight = AtomicU32::new(0);
        let fill = |chunk: &Chunk, weights: &mut [f32]| {
            if stage.advance(4 * chunk.quads.len()).is_ok() {
                max_weight.fetch_max(kernel.fill(chunk, weights).to_bits(), Relaxed);
            }
        };
        let storage = match uses_tiles {
            true => Storage::Tiles(Tiles::new(pattern, fill)),
            false => Storage::Csr(Arc::new(pattern.to_csr(|_, chunk, weights| fill(chunk, weights)))),
        };
        stage.advance(0)?;
        ensure!(
            nonzeros == 0 || vertices.weights.is_some() || f32::from_bits(max_weight.into_inner()) > 1e-28,
            Input, "every weight is below 1e-28 at σ = {}; increase {sigma}, or use {knn}", self.sigma;
            sigma = Parameter::Sigma, knn = Parameter::Knn
        );
        let counts = (!is_complete).then_some((nonzeros, row_pairs));
        Ok(Graph::new(GraphKind::Gaussian, vertices, EdgeWeights::from_storage(storage), components, counts))
    }

    /// Whether to use tiles. It also rejects, from a sample, a graph that exceeds the available memory.
    fn choose_tiles(&self, tree: &KdTree, radius: f64) -> Result<bool> {
        let [neighbors, tiles] =
            tree.estimate_pair_counts(radius, |pairs| [pairs.count_ones(), count_tiles(pairs)]);
        let uses_tiles = match self.operator {
            OperatorKind::Auto => !self.is_export && Tiles::is_faster_than_csr(neighbors / tiles),
            operator => operator == OperatorKind::Tiles,
        };
        let csr_bytes = if !uses_tiles || self.is_export { 8.0 * (neighbors + tiles) } else { 0.0 };
        let tile_bytes = if uses_tiles { Tiles::estimate_bytes(neighbors, tiles) } else { 0.0 };
        let count = tree.len() as f64;
        let description =
            format!("a graph of {:.1e} edges ({neighbors:.0} neighbours per point)", 0.5 * neighbors * count);
        let hint = message!(
            "decrease {sigma} or {radius}, or use {knn}";
            sigma = Parameter::Sigma, radius = Parameter::Radius, knn = Parameter::Knn
        );
        limits::ensure_memory(count * (64.0 + csr_bytes + tile_bytes), &description, hint)?;
        Ok(uses_tiles)
    }

    /// The mean number of other positions within `radius`, from a sample.
    fn estimate_mean_neighbors(&self, radius: f64) -> f64 {
        let sample = self.positions.subsample_rows(1 << 14);
        let ratio = (self.positions.len() - 1) as f64 / (sample.len() - 1).max(1) as f64;
        KdTree::new(&sample).estimate_mean_neighbors(radius) * ratio
    }
}
