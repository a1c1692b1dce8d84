//! Recall on a random sample of rows, against an exact search.

use rayon::prelude::*;

use super::probe::{Candidates, Cells};
use crate::Result;
use crate::neighbors::blocks::RowReader;
use crate::neighbors::brute_force;
use crate::neighbors::lists::KeyPacking;
use crate::numeric::random;
use crate::points::DistanceSource;

/// The search continues until the sampled recall exceeds this by two standard errors.
pub const TARGET_RECALL: f64 = 0.97;
const SAMPLE_SIZE: usize = 256;

pub struct RecallSample {
    pub rows: Vec<u32>,
    /// For each row, the squared distance to its k-th nearest other row.
    kth_distances: Vec<f64>,
    k: usize,
}

#[derive(Clone, Copy)]
pub struct Recall {
    pub mean: f64,
    pub is_sufficient: bool,
}

impl RecallSample {
    /// There must be more than `k` points.
    pub fn new(points: RowReader, k: usize) -> Result<Self> {
        let n = points.points.len();
        let rows = rand::seq::index::sample(&mut random::stream(1, 0), n, SAMPLE_SIZE.min(n));
        let rows: Vec<u32> = rows.into_iter().map(|row| row as u32).collect();
        let keys = brute_force::search_queries(points, points, &rows, k + 1)?;
        let get_last = |keys| KeyPacking::new(n).unpack_list(keys).last().map_or(0.0, |(_, squared)| squared);
        Ok(Self { kth_distances: keys.chunks(k + 1).map(get_last).collect(), rows, k })
    }

    /// `get_list(index)` is the list of `rows[index]`. A neighbour that ties with the k-th counts as correct.
    pub fn measure(
        &self,
        cells: Cells,
        candidates: &Candidates,
        get_list: impl Fn(usize) -> usize + Sync,
    ) -> Recall {
        let recalls =
            self.rows.par_iter().zip(&self.kth_distances).enumerate().map(|(index, (&row, &limit))| {
                let mut keys = vec![0.0; self.k + 1];
                let mut source = DistanceSource::new(cells.points.points);
                candidates.rank_exactly(get_list(index), &mut source, row, cells, &mut keys);
                let others = candidates.packing.unpack_list(&keys).filter(|&(other, _)| other != row);
                others.take(self.k).filter(|&(_, squared)| squared <= limit).count() as f64 / self.k as f64
            });
        let recalls: Vec<f64> = recalls.collect();
        let count = recalls.len() as f64;
        let mean = recalls.iter().sum::<f64>() / count;
        let standard_error = recalls.iter().map(|recall| (recall - mean).powi(2)).sum::<f64>().sqrt() / count;
        Recall { mean, is_sufficient: mean - 2.0 * standard_error >= TARGET_RECALL }
    }
}
