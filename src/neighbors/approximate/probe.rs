//! Comparison of queries with the members of the cells that they probe.

use rayon::prelude::*;

use crate::Result;
use crate::neighbors::blocks::{Block, CandidateLists, IntegerKernel, Pair, PairVisitor, RowReader, Targets};
use crate::neighbors::lists::{KeyPacking, insert_key};
use crate::numeric::simd::*;
use crate::numeric::{Buffer, Groups};
use crate::points::DistanceSource;
use crate::progress::Stage;

/// An unused entry in a list of cells.
pub const NO_CELL: u32 = u32::MAX;
/// Queries per task.
const TASK_QUERIES: usize = 2048;
/// An estimate below this multiple of its error margin is recomputed in f32.
const MIN_ESTIMATE_TO_MARGIN: f32 = 10.0;

/// Points that are grouped into cells. A point's *slot* is its index in `members.members`.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub points: RowReader<'a>,
    pub members: &'a Groups,
    /// The centre of each cell in frame coordinates, row-major.
    pub centers: &'a [f32],
}

/// For each query, `k` sorted keys of a slot and an estimated squared distance in the frame.
pub struct Candidates {
    pub keys: Buffer<f64>,
    pub k: usize,
    pub packing: KeyPacking,
}

impl Candidates {
    /// The candidates to keep for `k` neighbours, since quantization perturbs their order.
    pub fn get_capacity(k: usize) -> usize {
        k + k / 4 + 2
    }

    pub fn new(query_count: usize, k: usize, point_count: usize) -> Self {
        Self {
            keys: Buffer::from_fn(query_count * k, |_| f64::INFINITY),
            k,
            packing: KeyPacking::new(point_count),
        }
    }

    #[inline]
    pub fn get_slots(&self, query: usize) -> impl Iterator<Item = u32> + Clone {
        self.packing.unpack_list(&self.keys[query * self.k..][..self.k]).map(|(slot, _)| slot)
    }

    /// Writes the keys of the candidates that are nearest by exact distance to `query_row` of `source`, with rows as ids.
    pub fn rank_exactly(
        &self,
        query: usize,
        source: &mut DistanceSource,
        query_row: u32,
        cells: Cells,
        output: &mut [f64],
    ) {
        let rows = self.get_slots(query).map(|slot| cells.members.members[slot as usize]);
        vectorized!(simd => for row in rows.clone() {
            cells.points.prefetch(simd, row, 256);
        });
        output.fill(f64::INFINITY);
        let mut next_rows = rows.clone().skip(1);
        for (index, row) in rows.enumerate() {
            vectorized!(simd => next_rows.next().map(|next| cells.points.prefetch(simd, next, 4096)));
            let key = self.packing.pack_one(source.compute_squared(query_row, cells.points.points, row), row);
            // Candidates are nearly in order, so most keys go to the end of those ranked so far.
            let length = output.len().min(index + 1);
            match &mut output[..length] {
                [.., previous, last] if *previous < key => *last = key.min(*last),
                ranked => insert_key(ranked, key),
            }
        }
    }
}

/// One round of probes: query i is row `rows[i]`, and probes the cells `cells[i·width..][..width]`.
pub struct Probes<'a> {
    pub queries: RowReader<'a>,
    pub rows: &'a [u32],
    pub cells: &'a [u32],
    pub role: QueryRole,
}

#[derive(Clone, Copy, PartialEq)]
pub enum QueryRole {
    /// The queries are other points.
    External,
    /// Query i is the point in slot i, and probes its own cell.
    OwnCell,
    /// Query i is the point in slot `first_slot + i`. A pair updates the lists of both of its points.
    Symmetric { first_slot: u32 },
}

impl QueryRole {
    fn get_first_list(self) -> u32 {
        if let Self::Symmetric { first_slot } = self { first_slot } else { 0 }
    }
}

impl Probes<'_> {
    /// Updates `candidates`, and returns the number of pairs compared.
    pub fn run(&self, cells: Cells, candidates: &mut Candidates) -> Result<usize> {
        let width = (self.cells.len() / self.rows.len()) as u32;
        let mut by_cell = Groups::new(self.cells, cells.members.len());
        let first_list = self.role.get_first_list();
        by_cell.members.iter_mut().for_each(|probe| *probe = first_list + *probe / width);
        let stage = Stage::start("probing cells", by_cell.members.len());
        let capacity = candidates.k;
        let lists = CandidateLists::new(&mut candidates.keys, candidates.k, candidates.packing, 1.0, 0.0);
        let tasks = (0..by_cell.len())
            .flat_map(|cell| by_cell.get(cell).chunks(TASK_QUERIES).map(move |queries| (cell, queries)));
        let pair_counts = Vec::from_iter(tasks).into_par_iter().with_max_len(64).map(|(cell, queries)| {
            self.probe_cell(cells, cell, queries, &lists, capacity);
            stage.advance(queries.len()).map(|()| queries.len() * cells.members.get(cell).len())
        });
        pair_counts.sum()
    }

    fn probe_cell(
        &self,
        cells: Cells,
        cell: usize,
        queries: &[u32],
        lists: &CandidateLists,
        capacity: usize,
    ) {
        let dim = cells.points.points.dim();
        let center = &cells.centers[cell * dim..][..dim];
        let slots = cells.members.range(cell);
        let members = cells.members.get(cell);
        let first_list = self.role.get_first_list();
        let rows: &Vec<u32> =
            &queries.iter().map(|&query| self.rows[(query - first_list) as usize]).collect();
        let first_slot = slots.start as u32;
        let (first_member, max_per_row) = match self.role {
            QueryRole::External => (None, Some(capacity)),
            QueryRole::OwnCell => (None, Some(capacity + 1)),
            QueryRole::Symmetric { .. } => (Some(first_slot), None),
        };
        let targets = Targets { candidates: lists, first_member, streamed: queries, max_per_row };
        let mut visitor =
            EstimateVisitor { probes: self, cells, first_slot, queries, rows, buffers: Vec::new() };
        Block::<IntegerKernel>::new(cells.points, members, center).scan(
            self.queries,
            rows,
            &targets,
            &mut visitor,
        );
    }
}

struct EstimateVisitor<'a> {
    probes: &'a Probes<'a>,
    cells: Cells<'a>,
    first_slot: u32,
    /// The list and the row of each streamed query.
    queries: &'a [u32],
    rows: &'a [u32],
    buffers: Vec<f32>,
}

impl EstimateVisitor<'_> {
    /// The member's slot, the query's list and their estimated squared distance, unless they are one point.
    #[inline(always)]
    fn estimate(&mut self, pair: Pair) -> Option<([u32; 2], f64)> {
        let slot = self.first_slot + pair.member as u32;
        let query = self.queries[pair.streamed];
        if slot == query && self.probes.role != QueryRole::External {
            return None;
        }
        let mut estimate = pair.lower_bound + pair.margin;
        if estimate < MIN_ESTIMATE_TO_MARGIN * pair.margin {
            estimate = self.measure(slot, self.rows[pair.streamed]).max(pair.lower_bound);
        }
        Some(([slot, query], 2.0 * f64::from(estimate.max(0.0))))
    }

    /// The half squared distance, by subtraction in f32.
    fn measure(&mut self, slot: u32, query_row: u32) -> f32 {
        let dim = self.cells.points.points.dim();
        self.buffers.resize(3 * dim, 0.0);
        let (origin, rest) = self.buffers.split_at_mut(dim);
        let (query, difference) = rest.split_at_mut(dim);
        self.probes.queries.read(query_row, origin, query);
        self.cells.points.read(self.cells.members.members[slot as usize], query, difference);
        0.5 * sum_squares(difference)
    }
}

impl PairVisitor for EstimateVisitor<'_> {
    #[inline(always)]
    fn offer_to_member(&mut self, pair: Pair) -> Option<(u32, f64)> {
        self.estimate(pair).map(|([_, query], squared)| (query, squared))
    }

    #[inline(always)]
    fn offer_to_streamed(&mut self, pair: Pair) -> Option<(u32, f64)> {
        self.estimate(pair).map(|([slot, _], squared)| (slot, squared))
    }
}

fn sum_squares(values: &[f32]) -> f32 {
    let (chunks, tail) = values.as_chunks();
    vectorized!(simd => {
        let mut sums = f32x16::splat(simd, 0.0);
        for chunk in chunks {
            sums += f32x16::load_array_ref(simd, chunk) * f32x16::load_array_ref(simd, chunk);
        }
        sums.reduce_sum() + tail.iter().map(|x| x * x).sum::<f32>()
    })
}
