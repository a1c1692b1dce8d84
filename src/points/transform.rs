//! Linear transforms: standardization and principal component analysis.

use std::ops::Range;

use rayon::prelude::*;

use super::Points;
use crate::error::{bail, ensure};
use crate::numeric::dense;
use crate::progress::Stage;
use crate::{Result, limits};

/// Coordinates per task. Partial sums over these fixed chunks are added in order.
const CHUNK_SIZE: usize = 1 << 16;
/// Rows of a Gram matrix per task.
const PANEL_ROWS: usize = 64;

/// The map to principal components.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Projection {
    mean: Vec<f64>,
    /// Orthonormal rows.
    axes: Vec<f64>,
}

impl Projection {
    pub fn fit(points: &Points, count: usize) -> Result<Self> {
        let dim = points.dim();
        ensure!(count > 0, Option, "the number of principal components must be at least 1");
        ensure!(count <= dim, Input, "{count} principal components exceed the {dim} features");
        let mean = points.compute_mean();
        let mut axes = points.compute_principal_axes(&mean, count)?;
        for axis in axes.chunks_mut(dim) {
            // As in scikit-learn, the entry of largest magnitude is positive.
            let peak =
                axis.iter().fold(f64::MIN_POSITIVE, |peak, &x| if x.abs() > peak.abs() { x } else { peak });
            let norm = peak * axis.iter().map(|x| (x / peak).powi(2)).sum::<f64>().sqrt().max(1.0);
            axis.iter_mut().for_each(|x| *x /= norm);
        }
        Ok(Self { mean, axes })
    }

    /// Whether it applies to points of dimension `dim`.
    pub fn is_consistent(&self, dim: usize) -> bool {
        self.mean.len() == dim && !self.axes.is_empty() && self.axes.len().is_multiple_of(dim)
    }

    pub fn apply(&self, points: &Points) -> Result<Points<'static>> {
        let Self { mean, axes } = self;
        let dim = mean.len();
        let count = axes.len() / dim;
        let mut scores = vec![0.0; points.len() * count];
        let chunks = points.split_rows(points.get_chunk_rows());
        let tasks = scores.par_chunks_mut(points.get_chunk_rows() * count).zip(chunks);
        tasks.for_each(|(scores, rows)| {
            dense::add_product(scores, &points.center_rows(rows, mean), axes, dim)
        });
        Points::new(scores, count)
    }
}

impl Points<'_> {
    /// The points with each coordinate at mean 0 and variance 1. One that is constant up to rounding becomes 0.
    ///
    /// ```
    /// let points = graphband::Points::new(vec![10.0, 7.0, 30.0, 7.0], 2)?;
    /// assert_eq!(points.standardized()?.coordinates(), [-1.0, 0.0, 1.0, 0.0]);
    /// # Ok::<(), graphband::Error>(())
    /// ```
    pub fn standardized(&self) -> Result<Points<'static>> {
        limits::ensure_memory(
            8.0 * (self.len() * self.dim()) as f64,
            "the standardized points",
            "use fewer features",
        )?;
        let mean = self.compute_mean();
        let divisors = self.compute_divisors(&mean);
        let mut scores = self.center_rows(0..self.len(), &mean);
        let rows = scores.par_chunks_mut(self.dim()).with_min_len(self.get_chunk_rows());
        rows.for_each(|row| row.iter_mut().zip(&divisors).for_each(|(x, divisor)| *x /= divisor));
        Points::new(scores, self.dim())
    }

    /// The standard deviation of each coordinate, or infinity if it is constant up to rounding.
    pub(crate) fn compute_divisors(&self, mean: &[f64]) -> Vec<f64> {
        let variances = self.compute_column_means(|axis, x| (x - mean[axis]).powi(2));
        let to_divisor = |(variance, mean): (&f64, &f64)| match variance.sqrt() {
            deviation if deviation <= 16.0 * f64::EPSILON * mean.abs() => f64::INFINITY,
            deviation => deviation,
        };
        variances.iter().zip(mean).map(to_divisor).collect()
    }

    /// The coordinates along the `count` directions of greatest variance, greatest first.
    ///
    /// ```
    /// let line = graphband::Points::new(vec![0.0, 0.0, 6.0, 8.0], 2)?.pca(1)?;
    /// assert!((line.row(1)[0] - line.row(0)[0] - 10.0).abs() < 1e-12);
    /// # Ok::<(), graphband::Error>(())
    /// ```
    pub fn pca(&self, count: usize) -> Result<Points<'static>> {
        Projection::fit(self, count)?.apply(self)
    }

    /// The leading right singular vectors of the centred data X, unnormalized, from the smaller of XᵀX and XXᵀ.
    fn compute_principal_axes(&self, mean: &[f64], count: usize) -> Result<Vec<f64>> {
        let dim = self.dim();
        let is_wide = (count + 1..dim).contains(&self.len());
        let size = if is_wide { self.len() } else { dim };
        limits::ensure_memory(
            (48 * size + 24 * dim) as f64 * size as f64,
            "the principal components",
            "use fewer features",
        )?;
        let stage = Stage::start("principal components", self.len());
        let transpose = |rows: Range<usize>| -> Vec<f64> {
            let centered = self.center_rows(rows, mean);
            (0..dim).flat_map(|axis| centered[axis..].iter().step_by(dim).copied()).collect()
        };
        let mut gram = vec![0.0; size * size];
        for rows in self.split_rows(if is_wide { size } else { 8 * self.get_chunk_rows() }) {
            let row_count = rows.len();
            let factor = if is_wide { self.center_rows(rows, mean) } else { transpose(rows) };
            let inner = factor.len() / size;
            gram.par_chunks_mut(PANEL_ROWS * size).enumerate().for_each(|(panel, output)| {
                let leading = &factor[..(panel * PANEL_ROWS + output.len() / size) * inner];
                dense::add_product(output, &leading[panel * PANEL_ROWS * inner..], leading, inner);
            });
            stage.advance(row_count)?;
        }
        let scale = gram.iter().fold(f64::MIN_POSITIVE, |max, &x| x.max(max));
        gram.iter_mut().for_each(|x| *x /= scale);
        let Some((_, mut vectors)) = dense::decompose_symmetric(&gram, size) else {
            bail!(Input, "the eigendecomposition of the covariance matrix did not converge");
        };
        vectors.truncate(count * size);
        if !is_wide {
            return Ok(vectors);
        }
        let mut axes = vec![0.0; count * dim];
        dense::add_product(&mut axes, &vectors, &transpose(0..size), size);
        Ok(axes)
    }

    fn get_chunk_rows(&self) -> usize {
        (CHUNK_SIZE / self.dim()).max(64)
    }

    /// Accumulated relative to the first point, so that an offset loses no precision.
    pub(crate) fn compute_mean(&self) -> Vec<f64> {
        let first = self.read_row(0, &mut Vec::new()).to_vec();
        let shifts = self.compute_column_means(|axis, x| x - first[axis]);
        shifts.iter().zip(first).map(|(shift, x)| x + shift).collect()
    }

    /// For each axis, the mean of `term(axis, coordinate)`.
    fn compute_column_means(&self, term: impl Fn(usize, f64) -> f64 + Sync) -> Vec<f64> {
        let dim = self.dim();
        let sum_rows = |rows: Range<usize>| {
            let mut sums = vec![0.0; dim];
            self.read_rows(rows, &mut Vec::new())
                .chunks(dim)
                .for_each(|row| (0..dim).for_each(|axis| sums[axis] += term(axis, row[axis])));
            sums
        };
        let parts: Vec<_> = self.split_rows(self.get_chunk_rows()).into_par_iter().map(sum_rows).collect();
        (0..dim).map(|axis| parts.iter().map(|sums| sums[axis]).sum::<f64>() / self.len() as f64).collect()
    }

    fn split_rows(&self, chunk_rows: usize) -> Vec<Range<usize>> {
        (0..self.len()).step_by(chunk_rows).map(|first| first..self.len().min(first + chunk_rows)).collect()
    }

    fn center_rows(&self, rows: Range<usize>, mean: &[f64]) -> Vec<f64> {
        let mut buffer = Vec::new();
        let rows = self.read_rows(rows, &mut buffer).chunks_exact(self.dim());
        rows.flat_map(|row| row.iter().zip(mean).map(|(x, mean)| x - mean)).collect()
    }
}
