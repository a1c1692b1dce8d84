//! Out-of-sample prediction by inverse-distance interpolation.

use std::sync::LazyLock;

use rayon::prelude::*;

use crate::error::ensure;
use crate::neighbors::{NeighborIndex, NeighborLists, NeighborSearch};
use crate::{Points, Result};

/// Small, so that the neighbours of a query do not cross a gap in the density.
pub const INTERPOLATED_COUNT: usize = 3;

/// Interpolates `values` at `queries`: the mean over the three nearest `points`, weighted by inverse squared
/// distance. It is exact at a point. With several values per point, input and output are row-major.
/// A sparse query with no neighbour gets the mean over all points.
///
/// ```
/// use graphband::{Points, learn::interpolate};
///
/// let (points, queries) = (Points::new(vec![0.0, 2.0], 1)?, Points::new(vec![1.0, 2.0], 1)?);
/// assert_eq!(interpolate(&points, &[10.0, 20.0], &queries)?, [15.0, 20.0]);
/// # Ok::<(), graphband::Error>(())
/// ```
pub fn interpolate(points: &Points, values: &[f64], queries: &Points) -> Result<Vec<f64>> {
    interpolate_lists(
        &NeighborLists::search(points, queries, INTERPOLATED_COUNT)?,
        points.len(),
        values,
        queries.len(),
    )
}

/// [`interpolate`] with an index that is built once, for repeated queries.
pub struct Interpolator<'a>(NeighborIndex<'a>);

impl<'a> Interpolator<'a> {
    /// Indexes `points`.
    pub fn new(points: Points<'a>, method: NeighborSearch) -> Result<Self> {
        let k = INTERPOLATED_COUNT.min(points.len());
        NeighborIndex::new(points, k, method).map(Self)
    }

    /// As [`interpolate`].
    pub fn interpolate(&self, values: &[f64], queries: &Points) -> Result<Vec<f64>> {
        interpolate_lists(&self.0.search(queries)?, self.0.points().len(), values, queries.len())
    }
}

fn interpolate_lists(
    nearest: &NeighborLists,
    point_count: usize,
    values: &[f64],
    query_count: usize,
) -> Result<Vec<f64>> {
    let width = values.len() / point_count;
    let is_matrix = width > 0 && values.len() == width * point_count;
    ensure!(is_matrix, Input, "values has length {}, expected a multiple of {point_count}", values.len());
    let compute_mean = |column| values[column..].iter().step_by(width).sum::<f64>() / point_count as f64;
    let means = LazyLock::new(|| Vec::from_iter((0..width).map(compute_mean)));
    let mut results = vec![0.0; query_count * width];
    results.par_chunks_mut(width).enumerate().for_each(|(query, results)| {
        let Some((first, minimum)) = nearest.get(query).next() else {
            return results.copy_from_slice(&means);
        };
        let weight = |squared: f64| if squared > minimum { minimum / squared } else { 1.0 };
        let total: f64 = nearest.get(query).map(|(_, squared)| weight(squared)).sum();
        for (column, result) in results.iter_mut().enumerate() {
            let value = |row: u32| values[row as usize * width + column];
            let terms =
                nearest.get(query).map(|(row, squared)| weight(squared) * (value(row) - value(first)));
            *result = value(first) + terms.sum::<f64>() / total;
        }
    });
    Ok(results)
}
