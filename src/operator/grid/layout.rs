//! Where the grid lies. It skips empty intervals of an axis, and leaves out thinly spread points
//! (outliers, which get stored edges) where that is cheaper. So outliers and long tails cost little.

use rayon::prelude::*;

use super::convolve::HALF;
use super::splines::STENCIL;
use crate::Points;
use crate::neighbors::KdTree;
use crate::numeric::parallel;

/// Cells to a σ. A weight is then right to 5e-6 of the peak at worst. With two it is 2e-5, which
/// does not average out when the points lie on a lattice or a line.
pub(super) const CELLS_PER_SIGMA: f64 = 2.5;
/// Empty cells after a interval, so that nothing on it is felt on the next.
const MARGIN: usize = STENCIL + HALF;
/// Stored edges of outliers end at this many σ, where a weight is 1e-9.
const CUTOFF_SIGMAS: f64 = 6.44;
const SAMPLE: usize = 1 << 15;

pub struct Layout {
    sigma: f64,
    /// From the fastest in memory to the slowest, which is the longest.
    axes: Vec<Axis>,
    points: f64,
    outlier_edges: f64,
}

struct Axis {
    /// Which coordinate of a point it measures.
    coordinate: usize,
    /// The low end, high end and first cell of each interval, in ascending order.
    intervals: Vec<(f64, f64, f64)>,
    cells: f64,
}

impl Layout {
    /// The cheapest of a few layouts, for points in up to three dimensions.
    pub fn new(points: &Points, sigma: f64) -> Self {
        let find_extent = |coordinate: usize| {
            let chunks = points.coordinates().par_chunks(parallel::CHUNK * points.dim());
            let widen = |span: (f64, f64), other: (f64, f64)| (span.0.min(other.0), span.1.max(other.1));
            let values = chunks.map(|rows| rows[coordinate..].iter().step_by(points.dim()).map(|&x| (x, x)));
            vec![
                values
                    .map(|values| values.fold((f64::MAX, f64::MIN), widen))
                    .reduce(|| (f64::MAX, f64::MIN), widen),
            ]
        };
        let mut best = Self::covering(points, sigma, find_extent);
        if best.cell_cost() < 0.25 * best.cost() {
            return best;
        }
        let sample = points.subsample_rows(SAMPLE);
        let sorted = |coordinate: usize| {
            let mut values: Vec<f64> = sample.rows().map(|point| point[coordinate]).collect();
            values.sort_unstable_by(f64::total_cmp);
            values
        };
        let (tree, sorted): (_, Vec<_>) =
            (KdTree::new(&sample), (0..points.dim()).into_par_iter().map(sorted).collect());
        // Keep the parts of each axis where `min_count` points of the sample lie within 4σ.
        for min_count in (0..12).map(|power| 1 << power) {
            let find_dense_intervals = |coordinate: usize| {
                let runs = sorted[coordinate]
                    .windows(min_count)
                    .filter(|run| run[min_count - 1] - run[0] <= 4.0 * sigma);
                runs.map(|run| (run[0] - sigma, run[min_count - 1] + sigma)).collect()
            };
            let mut layout = Self::covering(points, sigma, find_dense_intervals);
            layout.outlier_edges =
                layout.outlier_edges_in(&sample, &tree) * (points.len() as f64 / sample.len() as f64).powi(2);
            if layout.cost() < best.cost() {
                best = layout;
            } else if layout.cost() - layout.cell_cost() > best.cost() {
                break;
            }
        }
        best
    }

    /// Roughly the processor cycles of one product.
    pub fn cost(&self) -> f64 {
        self.points * [20.0, 35.0, 130.0][self.axes.len() - 1] + self.cell_cost() + 10.0 * self.outlier_edges
    }

    /// Roughly the memory of the operator and a product; infinite if cells cannot be numbered.
    pub fn estimate_bytes(&self) -> f64 {
        let numbered = if self.cells() < f64::from(u32::MAX) { 0.0 } else { f64::INFINITY };
        numbered
            + 8.0 * (self.axes.len() + 2) as f64 * self.cells()
            + 24.0 * self.outlier_edges
            + 52.0 * self.points
    }

    /// How many cells each axis has, from the fastest. Each is a multiple of 8.
    pub(super) fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.cells as usize).collect()
    }

    /// The first cell of a point's stencil and its offset on each axis, unless it is an outlier.
    #[inline]
    pub(super) fn locate(&self, point: &[f64]) -> Option<(u32, [f32; 3])> {
        let (mut cell, mut offsets, per_unit) = (0, [0.0; 3], CELLS_PER_SIGMA / self.sigma);
        for (axis, offset) in self.axes.iter().zip(&mut offsets).rev() {
            let x = point[axis.coordinate];
            let &(low, _, first) =
                axis.intervals.get(axis.intervals.partition_point(|interval| interval.1 < x))?;
            let index = (x >= low).then_some((x - low) * per_unit + first)?;
            cell = u32::wrapping_mul(cell, axis.cells as u32).wrapping_add(index as u32);
            *offset = (index - f64::from(index as u32)) as f32;
        }
        Some((cell, offsets))
    }

    /// Calls `visit(slot, weight)` for the points of `tree` whose weight to `point` matters.
    pub(super) fn visit_neighbors(&self, tree: &KdTree, point: &[f64], mut visit: impl FnMut(usize, f32)) {
        let spans: [_; 3] = std::array::from_fn(|axis| [point.get(axis).copied().unwrap_or(0.0); 2]);
        let weight = |squared: f64| (-0.5 * squared / self.sigma.powi(2)).exp() as f32;
        tree.within(&spans[..point.len()], CUTOFF_SIGMAS * self.sigma, |slot, squared| {
            visit(slot, weight(squared))
        });
    }

    /// The layout that covers `spans(coordinate)` of each axis. They ascend, and may overlap.
    fn covering(points: &Points, sigma: f64, spans: impl Fn(usize) -> Vec<(f64, f64)>) -> Self {
        let per_unit = CELLS_PER_SIGMA / sigma;
        let axis = |coordinate: usize| {
            let (mut intervals, mut cells) = (Vec::<(f64, f64, f64)>::new(), 0.0);
            for (low, high) in spans(coordinate) {
                match intervals.last_mut() {
                    Some(last) if (low - last.1) * per_unit < MARGIN as f64 => last.1 = high,
                    _ => intervals.push((low, high, 0.0)),
                }
            }
            for (low, high, first) in &mut intervals {
                *first = cells;
                cells += ((*high - *low) * per_unit).ceil() + MARGIN as f64;
            }
            Axis { coordinate, intervals, cells: 8.0 * (cells / 8.0).ceil().max(2.0) }
        };
        let mut axes: Vec<Axis> = (0..points.dim()).map(axis).collect();
        axes.sort_by(|a, b| a.cells.total_cmp(&b.cells));
        Self { sigma, axes, points: points.len() as f64, outlier_edges: 0.0 }
    }

    fn outlier_edges_in(&self, sample: &Points, tree: &KdTree) -> f64 {
        let outliers: Vec<_> = sample.rows().filter(|point| self.locate(point).is_none()).collect();
        let (step, mut neighbors) = (outliers.len().div_ceil(128).max(1), 0);
        for point in outliers.iter().step_by(step) {
            self.visit_neighbors(tree, point, |_, _| neighbors += 1);
            neighbors -= 1;
        }
        // One more, for what the sample is too small to show.
        2.0 * (f64::from(neighbors) * step as f64 + 1.0)
    }

    fn cells(&self) -> f64 {
        self.axes.iter().map(|axis| axis.cells).product()
    }

    fn cell_cost(&self) -> f64 {
        self.cells() * (2.0 + 3.0 * self.axes.len() as f64)
    }
}
