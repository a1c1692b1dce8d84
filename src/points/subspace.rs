//! Coordinates in the affine subspace that the points span. Constant and dependent columns drop out.

use rayon::prelude::*;

use crate::numeric::statistics::select_quantile;
use crate::{Metric, Points};

/// A point is in the subspace if it is within this multiple of the sample's median radius. That covers
/// coordinates that were rounded to f32 or to six digits.
const TOLERANCE: f64 = 2e-5;
const SAMPLE_SIZE: usize = 256;

impl Points<'_> {
    /// The same points in an orthonormal basis of the subspace that they span, which preserves all
    /// distances. `None` unless that has fewer dimensions than they do, and at most `max_rank`.
    pub(crate) fn project_onto_span(&self, max_rank: usize) -> Option<Points<'static>> {
        let max_rank = max_rank.min(self.dim() - 1);
        if self.metric() == Metric::Haversine || max_rank == 0 {
            return None;
        }
        let sample = self.subsample_rows(SAMPLE_SIZE);
        let get_median = |mut values: Vec<f64>| select_quantile(&mut values, 2);
        // A medoid-like origin: it lies in the subspace, and is not an outlier.
        let center = Vec::from_iter(
            (0..self.dim()).map(|axis| get_median(sample.rows().map(|row| row[axis]).collect())),
        );
        let distance_to_center =
            |row: usize| sample.row(row).iter().zip(&center).map(|(x, c)| (x - c).powi(2)).sum::<f64>();
        let origin =
            (0..sample.len()).min_by(|&a, &b| distance_to_center(a).total_cmp(&distance_to_center(b)))?;
        let mut basis = Basis { origin: sample.row(origin).to_vec(), axes: Vec::new() };
        let threshold = TOLERANCE.powi(2) * get_median((0..sample.len()).map(distance_to_center).collect());

        // Pivoted Gram–Schmidt on the sample, and then on all points for the directions that it missed.
        for points in [&sample, self] {
            while let Some(residual) = basis.find_largest_residual(points, threshold) {
                if basis.axes.len() == max_rank {
                    return None;
                }
                basis.axes.push(residual);
            }
        }
        let rank = basis.axes.len();
        let mut coordinates = vec![0.0; self.len() * rank];
        let rows = coordinates.par_chunks_mut(rank.max(1)).enumerate().with_min_len(1024);
        rows.for_each_init(Vec::new, |residual, (row, output)| {
            _ = basis.decompose(self.row(row), residual, output)
        });
        Points::new(coordinates, rank).ok()
    }
}

struct Basis {
    origin: Vec<f64>,
    axes: Vec<Vec<f64>>,
}

impl Basis {
    /// Writes the coordinates of `point` and the part outside the subspace. Returns the squared norms of both parts.
    fn decompose(&self, point: &[f64], residual: &mut Vec<f64>, coordinates: &mut [f64]) -> [f64; 2] {
        residual.clear();
        residual.extend(point.iter().zip(&self.origin).map(|(x, origin)| x - origin));
        for (axis, coordinate) in self.axes.iter().zip(&mut *coordinates) {
            *coordinate = axis.iter().zip(&*residual).map(|(a, x)| a * x).sum();
            residual.iter_mut().zip(axis).for_each(|(x, a)| *x -= *coordinate * a);
        }
        [&*coordinates, residual].map(|values| values.iter().map(|x| x * x).sum())
    }

    /// The unit direction from the subspace to the point farthest from it, if any is farther than its own
    /// rounding error and the squared distance `threshold`.
    fn find_largest_residual(&self, points: &Points, threshold: f64) -> Option<Vec<f64>> {
        let create_scratch = || (Vec::new(), vec![0.0; self.axes.len()]);
        let measure = |(residual, coordinates): &mut (Vec<f64>, Vec<f64>), row: usize| {
            let [inside, outside] = self.decompose(points.row(row), residual, coordinates);
            (outside > threshold.max(1e-12 * inside)).then_some((outside, row))
        };
        let rows = (0..points.len()).into_par_iter().with_min_len(1024).map_init(create_scratch, measure);
        let (squared_norm, row) = rows.flatten().max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
        let (mut residual, mut coordinates) = create_scratch();
        self.decompose(points.row(row), &mut residual, &mut coordinates);
        Some(residual.iter().map(|x| x / squared_norm.sqrt()).collect())
    }
}
