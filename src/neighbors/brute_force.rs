//! Exact nearest neighbours in high dimensions, by blocked matrix products.
//!
//! Pairs are filtered by |a|² + |b|² - 2a·b in f32, lowered by a bound on its rounding error. The remaining
//! pairs are measured by subtraction in f64, so the result is exact.

use std::ops::Range;

use rayon::prelude::*;

use super::blocks::{Block, CandidateLists, FloatKernel, Pair, PairVisitor, RowReader, Targets};
use super::lists::KeyPacking;
use crate::Result;
use crate::numeric::Buffer;
use crate::points::DistanceSource;
use crate::progress::Stage;

/// Rows that are packed together, and reused for every streamed row.
const BLOCK_ROWS: usize = 256;
/// Streamed rows per task.
const TASK_ROWS: usize = 64 * BLOCK_ROWS;

/// The `k` keys of each row of `order`, among the other rows. Each pair is computed once, for both of its rows.
/// The search is faster if consecutive rows of `order` are close.
pub fn search_all(points: RowReader, order: &[u32], k: usize) -> Result<Buffer<f64>> {
    let n = order.len();
    // Pairs that are close in `order` go first, which tightens the bounds for the others.
    let split = |start: usize| n.min(start + 2 * BLOCK_ROWS);
    let passes: [&(dyn Fn(usize) -> Range<usize> + Sync); 2] =
        [&|start| start..split(start), &|start| split(start)..n];
    BruteForceSearch { points, rows: order, queries: points, query_rows: order, is_symmetric: true }
        .run(k, &passes)
}

/// The `k` keys of each of `query_rows`, among all of `points`.
pub fn search_queries(
    points: RowReader,
    queries: RowReader,
    query_rows: &[u32],
    k: usize,
) -> Result<Buffer<f64>> {
    let rows = &Vec::from_iter(0..points.points.len() as u32);
    BruteForceSearch { points, rows, queries, query_rows, is_symmetric: false }.run(k, &[&|_| 0..rows.len()])
}

/// Fills each list of `keys` that is not full by an exact search. List i belongs to `query_rows[i]`.
pub fn complete_lists(
    points: RowReader,
    queries: RowReader,
    query_rows: &[u32],
    keys: &mut [f64],
    excludes_self: bool,
) -> Result<()> {
    let k = keys.len() / query_rows.len();
    let (lists, rows): (Vec<_>, Vec<u32>) =
        keys.chunks_mut(k).zip(query_rows).filter(|(list, _)| list[k - 1].is_infinite()).unzip();
    if rows.is_empty() {
        return Ok(());
    }
    let packing = KeyPacking::new(points.points.len());
    let exact_count = k + usize::from(excludes_self);
    let exact = search_queries(points, queries, &rows, exact_count)?;
    for ((list, row), exact) in lists.into_iter().zip(rows).zip(exact.chunks(exact_count)) {
        let others = exact.iter().filter(|key| !excludes_self || packing.get_id(key.to_bits()) != row);
        list.iter_mut().zip(others).for_each(|(key, other)| *key = *other);
    }
    Ok(())
}

struct BruteForceSearch<'a> {
    points: RowReader<'a>,
    rows: &'a [u32],
    queries: RowReader<'a>,
    query_rows: &'a [u32],
    /// Whether the queries are the points, in the same order.
    is_symmetric: bool,
}

impl BruteForceSearch<'_> {
    /// A pass maps the start of a block of queries to the range of `rows` that it is compared with.
    fn run(&self, k: usize, passes: &[&(dyn Fn(usize) -> Range<usize> + Sync)]) -> Result<Buffer<f64>> {
        let starts = (0..self.query_rows.len()).step_by(BLOCK_ROWS);
        let total = passes.iter().flat_map(|pass| starts.clone().map(|start| pass(start).len())).sum();
        let stage = Stage::start("finding neighbours", total);
        let mut keys = Buffer::from_fn(self.query_rows.len() * k, |_| f64::INFINITY);
        let frame = self.points.frame;
        let lists =
            CandidateLists::new(&mut keys, k, KeyPacking::new(self.rows.len()), frame.scale, frame.error);
        // A few blocks are split finely enough for all threads.
        let task_rows = (total / 16).clamp(4 * BLOCK_ROWS, TASK_ROWS);
        for pass in passes {
            Vec::from_iter(starts.clone()).into_par_iter().with_max_len(1).try_for_each(|start| {
                let range = pass(start);
                range.clone().into_par_iter().step_by(task_rows).try_for_each(|first| {
                    let streamed = first..range.end.min(first + task_rows);
                    self.compare(start, streamed.clone(), &lists);
                    stage.advance(streamed.len())
                })
            })?;
        }
        drop(lists);
        Ok(keys)
    }

    fn compare(&self, start: usize, streamed: Range<usize>, lists: &CandidateLists) {
        let end = self.query_rows.len().min(start + BLOCK_ROWS);
        let center = vec![0.0; self.points.points.dim()];
        let block = Block::<FloatKernel>::new(self.queries, &self.query_rows[start..end], &center);
        let slots = if self.is_symmetric { streamed.start as u32..streamed.end as u32 } else { 0..0 };
        let targets = Targets {
            candidates: lists,
            first_member: Some(start as u32),
            streamed: &Vec::from_iter(slots),
            max_per_row: None,
        };
        let source = DistanceSource::new(self.points.points);
        let mut visitor =
            ExactVisitor { search: self, first_member: start, first_streamed: streamed.start, source };
        block.scan(self.points, &self.rows[streamed], &targets, &mut visitor);
    }
}

struct ExactVisitor<'a> {
    search: &'a BruteForceSearch<'a>,
    first_member: usize,
    first_streamed: usize,
    source: DistanceSource<'a>,
}

impl ExactVisitor<'_> {
    /// The rows of the member and the streamed point, and their squared distance. Each pair counts once.
    fn measure(&mut self, pair: Pair) -> Option<([u32; 2], f64)> {
        let member = self.first_member + pair.member;
        let streamed = self.first_streamed + pair.streamed;
        let rows = [self.search.query_rows[member], self.search.rows[streamed]];
        let is_new = !self.search.is_symmetric || member < streamed;
        is_new.then(|| (rows, self.source.compute_squared(rows[1], self.search.queries.points, rows[0])))
    }
}

impl PairVisitor for ExactVisitor<'_> {
    fn offer_to_member(&mut self, pair: Pair) -> Option<(u32, f64)> {
        self.measure(pair).map(|([_, row], squared)| (row, squared))
    }

    fn offer_to_streamed(&mut self, pair: Pair) -> Option<(u32, f64)> {
        self.measure(pair).map(|([row, _], squared)| (row, squared))
    }
}
