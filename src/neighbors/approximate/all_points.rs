//! The neighbours of every point. Each point probes the cells with the nearest centres, and then, round by round,
//! the cells that hold the most neighbours of its current neighbours. Every pair updates both of its points.

use rayon::prelude::*;

use super::partition::Partition;
use super::probe::{Candidates, Cells, NO_CELL, Probes, QueryRole};
use super::recall::{Recall, RecallSample, TARGET_RECALL};
use super::vote::{BALLOT_SIZE, select_cells};
use crate::Result;
use crate::neighbors::blocks::RowReader;
use crate::neighbors::cost::CostModel;
use crate::numeric::{Buffer, parallel};
use crate::points::DistanceSource;

/// The cells that each point probes first, its own included.
const INITIAL_PROBES: usize = 4;
/// For each round of voting, the most probes per point and the least score of a probe.
const VOTING_ROUNDS: [(usize, f32); 7] =
    [(6, 0.025), (6, 0.0125), (6, 0.008), (6, 0.005), (8, 0.0), (12, 0.0), (16, 0.0)];
/// Where voting does not suffice, each point probes this many of its nearest cells, then twice as many, and so on.
const INITIAL_SWEEP: usize = 64;
/// A sweep holds the ranked cells of a batch of points. This is their number per point of the whole set.
const SWEEP_ENTRIES: usize = 16;

pub struct Approximation {
    /// The row in each slot. Consecutive slots are close.
    pub order: Vec<u32>,
    /// `k` keys for each slot, with exact distances, and their sampled recall. `None` if the search gave up.
    pub result: Option<(Buffer<f64>, f64)>,
}

/// Searches until the sampled recall is sufficient. With a finite `budget`, in the nanoseconds per point of the
/// [`CostModel`], it gives up as soon as the remaining work is expected to cost more. Needs over `k` points.
pub fn search_all(points: RowReader, k: usize, budget: f64) -> Result<Approximation> {
    let sample = RecallSample::new(points, k)?;
    let (partition, nearest) = Partition::new(points, INITIAL_PROBES)?;
    let cells = partition.get_cells(points);
    let rows = &partition.members.members;
    let mut search = AllPointsSearch {
        cells,
        slots: parallel::invert_permutation(rows),
        candidates: Candidates::new(rows.len(), Candidates::get_capacity(k).max(BALLOT_SIZE), rows.len()),
        sample,
        cost: 0.0,
        last_measurement: (0.0, 1.0),
    };
    let initial = rows.iter().flat_map(|&row| &nearest[row as usize * INITIAL_PROBES..][..INITIAL_PROBES]);
    let initial = initial.copied().collect();
    drop(nearest);
    let recall = search.run(&partition, initial, budget)?;
    let result =
        (recall.is_sufficient || budget.is_infinite()).then(|| (search.rank_exactly(k), recall.mean));
    Ok(Approximation { order: partition.members.members, result })
}

struct AllPointsSearch<'a> {
    cells: Cells<'a>,
    /// The slot of each row.
    slots: Buffer<u32>,
    candidates: Candidates,
    sample: RecallSample,
    /// The modelled cost so far, per point.
    cost: f64,
    /// The cost and the fraction of missed neighbours at the previous measurement.
    last_measurement: (f64, f64),
}

impl AllPointsSearch<'_> {
    fn run(&mut self, partition: &Partition, mut initial: Vec<u32>, budget: f64) -> Result<Recall> {
        let n = self.slots.len();
        // A point's own cell goes first, which tightens the bounds for the others.
        let own_cells: Vec<u32> =
            initial.iter_mut().step_by(INITIAL_PROBES).map(|cell| std::mem::replace(cell, NO_CELL)).collect();
        self.probe(0..n, &own_cells, true)?;
        self.probe(0..n, &initial, false)?;
        let mut history = vec![own_cells, initial];
        for (width, min_score) in VOTING_ROUNDS {
            if let Some(recall) = self.check_termination(budget) {
                return Ok(recall);
            }
            let probes = select_cells(self.cells.members, &self.candidates, &history, width, min_score);
            self.probe(0..n, &probes, false)?;
            history.push(probes);
        }
        drop(history);

        let mut ranks = 0..INITIAL_SWEEP;
        while ranks.start < self.cells.members.len() {
            if let Some(recall) = self.check_termination(budget) {
                return Ok(recall);
            }
            let batch_size = (n * SWEEP_ENTRIES / ranks.end).max(1024);
            for batch in (0..n).step_by(batch_size).map(|first| first..n.min(first + batch_size)) {
                let rows = &self.cells.members.members[batch.clone()];
                let nearest = partition.centers.find_nearest(self.cells.points, rows, ranks.end)?;
                let probes = nearest.chunks(ranks.end).flat_map(|cells| &cells[ranks.start..]);
                self.probe(batch, &Vec::from_iter(probes.copied()), false)?;
            }
            ranks = ranks.end..2 * ranks.end;
        }
        Ok(self.measure_recall())
    }

    fn probe(&mut self, slots: std::ops::Range<usize>, probed: &[u32], is_own_cell: bool) -> Result<()> {
        let role = if is_own_cell {
            QueryRole::OwnCell
        } else {
            QueryRole::Symmetric { first_slot: slots.start as u32 }
        };
        let rows = &self.cells.members.members[slots.clone()];
        let probes = Probes { queries: self.cells.points, rows, cells: probed, role };
        let pair_count = probes.run(self.cells, &mut self.candidates)?;
        let probe_count = probed.iter().filter(|&&cell| cell != NO_CELL).count();
        let cost = CostModel::new(self.cells.points.points).estimate_probes(probe_count, pair_count);
        self.cost += cost / self.slots.len() as f64;
        Ok(())
    }

    fn measure_recall(&self) -> Recall {
        self.sample.measure(self.cells, &self.candidates, |index| {
            self.slots[self.sample.rows[index] as usize] as usize
        })
    }

    /// The recall, if it is sufficient or out of reach within `budget`. Missed neighbours are assumed to keep
    /// falling exponentially with the cost, which is optimistic.
    fn check_termination(&mut self, budget: f64) -> Option<Recall> {
        let recall = self.measure_recall();
        let missed = (1.0 - recall.mean).max(1e-9);
        let (last_cost, last_missed) = std::mem::replace(&mut self.last_measurement, (self.cost, missed));
        let rate = (last_missed / missed).ln().max(0.01) / (self.cost - last_cost);
        let remaining_cost = (missed / (0.7 * (1.0 - TARGET_RECALL))).ln() / rate;
        (recall.is_sufficient || self.cost.max(2.0 * remaining_cost) > budget).then_some(recall)
    }

    fn rank_exactly(&self, k: usize) -> Buffer<f64> {
        let rows = &self.cells.members.members;
        let mut keys = Buffer::zeros(rows.len() * k);
        let create_source = || DistanceSource::new(self.cells.points.points);
        keys.par_chunks_mut(k).enumerate().for_each_init(create_source, |source, (slot, keys)| {
            self.candidates.rank_exactly(slot, source, rows[slot], self.cells, keys);
        });
        keys
    }
}
