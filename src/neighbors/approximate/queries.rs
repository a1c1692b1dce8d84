//! The neighbours of new points, which probe a calibrated number of their nearest cells.

use rayon::prelude::*;

use super::partition::Partition;
use super::probe::{Candidates, Probes, QueryRole};
use super::recall::RecallSample;
use crate::Result;
use crate::neighbors::blocks::RowReader;
use crate::neighbors::cost::CostModel;
use crate::numeric::Buffer;
use crate::points::DistanceSource;

/// The most probes in memory at once.
const BATCH_PROBES: usize = 1 << 22;

pub struct CellIndex {
    partition: Partition,
    probe_count: usize,
    k: usize,
    /// The recall with a sample of the points as queries.
    pub recall: f64,
}

impl CellIndex {
    /// Increases the probes until the sampled recall is sufficient. `None` if a query would then exceed `budget`,
    /// in the nanoseconds of the [`CostModel`]. Needs over `k` points.
    pub fn new(points: RowReader, k: usize, budget: f64) -> Result<Option<Self>> {
        let sample = RecallSample::new(points, k)?;
        let mut index = Self { partition: Partition::new(points, 1)?.0, probe_count: 4, k, recall: 0.0 };
        loop {
            let (candidates, pair_count) = index.find_candidates(points, points, &sample.rows)?;
            let recall = sample.measure(index.partition.get_cells(points), &candidates, |index| index);
            let cost = CostModel::new(points.points)
                .estimate_probes(index.probe_count, pair_count / sample.rows.len());
            let is_exhausted = index.probe_count >= 2 * index.partition.members.len();
            if cost > budget || is_exhausted && budget.is_finite() {
                return Ok(None);
            } else if recall.is_sufficient || is_exhausted {
                return Ok(Some(Self { recall: recall.mean, ..index }));
            }
            index.probe_count += index.probe_count / 2;
        }
    }

    /// The k keys of each query, with exact distances.
    pub fn search(&self, points: RowReader, queries: RowReader) -> Result<Buffer<f64>> {
        let rows = Vec::from_iter(0..queries.points.len() as u32);
        let mut keys = Buffer::zeros(rows.len() * self.k);
        let batch_size = BATCH_PROBES.div_ceil(self.probe_count);
        for (rows, keys) in rows.chunks(batch_size).zip(keys.chunks_mut(batch_size * self.k)) {
            let (candidates, _) = self.find_candidates(points, queries, rows)?;
            let create_source = || DistanceSource::new(queries.points);
            keys.par_chunks_mut(self.k).enumerate().for_each_init(create_source, |source, (index, keys)| {
                candidates.rank_exactly(index, source, rows[index], self.partition.get_cells(points), keys);
            });
        }
        Ok(keys)
    }

    fn find_candidates(
        &self,
        points: RowReader,
        queries: RowReader,
        rows: &[u32],
    ) -> Result<(Candidates, usize)> {
        let cells = &self.partition.centers.find_nearest(queries, rows, self.probe_count)?;
        let mut candidates =
            Candidates::new(rows.len(), Candidates::get_capacity(self.k + 1), points.points.len());
        let probes = Probes { queries, rows, cells, role: QueryRole::External };
        let pair_count = probes.run(self.partition.get_cells(points), &mut candidates)?;
        Ok((candidates, pair_count))
    }
}
