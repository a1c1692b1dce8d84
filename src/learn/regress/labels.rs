//! The labels, merged by position.

use crate::Result;
use crate::error::{bail, ensure};
use crate::graph::VertexMap;

/// Larger values would overflow a squared error.
const MAX_VALUE: f64 = 1e70;

/// A *label* aggregates the labelled rows at one position. Labels are in spatial order.
pub struct LabeledPositions {
    pub positions: Vec<u32>,
    pub labels: Vec<LabelStatistics>,
}

#[derive(Clone, Copy)]
pub struct LabelStatistics {
    pub rows: f64,
    pub mean: f64,
    /// The sum of the rows' squared differences from the mean.
    pub sum_of_squares: f64,
}

impl LabeledPositions {
    /// Checks that there is a number or NaN for each of `n` rows, and at least one number.
    pub fn check(values: &[f64], n: usize) -> Result<()> {
        ensure!(values.len() == n, Input, "labels has length {}, expected {n} (one per point)", values.len());
        ensure!(values.iter().any(|value| !value.is_nan()), Input, "no row has a label");
        if let Some(row) = values.iter().position(|value| value.abs() > MAX_VALUE) {
            bail!(Input, "row {row} has label {:e}, expected a value within ±{MAX_VALUE:e}", values[row]);
        }
        Ok(())
    }

    pub fn new(positions: &VertexMap, values: &[f64]) -> Self {
        let rows = positions.vertex_of_row.iter().copied().zip(values.iter().copied());
        let mut rows: Vec<(u32, f64)> = rows.filter(|(_, value)| !value.is_nan()).collect();
        rows.sort_by_key(|&(position, _)| position);
        let merge = |rows: &[(u32, f64)]| {
            let (position, first) = rows[0];
            let count = rows.len() as f64;
            let mean = first + rows.iter().map(|(_, value)| value - first).sum::<f64>() / count;
            let sum_of_squares = rows.iter().map(|(_, value)| (value - mean).powi(2)).sum();
            (position, LabelStatistics { rows: count, mean, sum_of_squares })
        };
        let (positions, labels) = rows.chunk_by(|a, b| a.0 == b.0).map(merge).unzip();
        Self { positions, labels }
    }
}

impl LabelStatistics {
    /// The sum of its rows' squared errors.
    pub fn loss(&self, prediction: f64) -> f64 {
        self.sum_of_squares + self.rows * (self.mean - prediction).powi(2)
    }
}
