//! The active cells of the grid. Clustered or low-dimensional data leaves most of its bounding box empty.

/// Cells that are kept or skipped together. Every axis is a multiple of it.
pub const RUN: usize = 8;

/// A set of cells, rounded up to whole runs.
#[derive(Clone)]
pub struct Support {
    pub runs: Vec<bool>,
}

impl Support {
    /// The set of `cells`, out of `len`.
    pub fn new(len: usize, cells: impl Iterator<Item = usize>) -> Self {
        let mut runs = vec![false; len / RUN];
        cells.for_each(|cell| runs[cell / RUN] = true);
        Self { runs }
    }

    /// The dilation by `radius` steps of `stride` in both directions.
    pub fn dilate(&self, stride: usize, radius: usize) -> Self {
        let mut runs = self.runs.clone();
        let mut shifts: Vec<usize> =
            (1..=radius).map(|steps| (steps * stride).div_ceil(RUN).min(runs.len())).collect();
        shifts.dedup();
        for shift in shifts {
            runs[shift..].iter_mut().zip(&self.runs).for_each(|(run, other)| *run |= other);
            runs.iter_mut().zip(&self.runs[shift..]).for_each(|(run, other)| *run |= other);
        }
        Self { runs }
    }

    /// The intersection with `other`.
    pub fn intersect(mut self, other: &Self) -> Self {
        self.runs.iter_mut().zip(&other.runs).for_each(|(run, other)| *run &= other);
        self
    }
}
