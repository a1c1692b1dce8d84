//! Splits many columns into batches that fit in bounded memory.

use std::ops::Range;

use super::interface::Operator;
use crate::Result;
use crate::numeric::parallel;

/// The maximum total size of the blocks of concurrent batches.
const MAX_CONCURRENT_BLOCK_VALUES: usize = 1 << 20;
const MAX_BLOCK_VALUES: usize = 1 << 27;

/// The number of columns in a batch.
pub fn get_batch_width(operator: &dyn Operator) -> usize {
    operator.batch_width().min(1 << (MAX_BLOCK_VALUES / operator.row_count()).max(1).ilog2())
}

/// Runs `work` on batches of the columns, and concatenates the results. Small batches run concurrently.
pub fn map_batches<T: Send>(
    operator: &dyn Operator,
    column_count: usize,
    work: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let width = get_batch_width(operator);
    let batches: Vec<_> = (0..column_count).step_by(width).map(|i| i..column_count.min(i + width)).collect();
    let concurrency = MAX_CONCURRENT_BLOCK_VALUES / (operator.row_count() * width);
    let concurrency = concurrency.clamp(1, rayon::current_num_threads());
    // A parallel loop starts much faster from a worker thread than from outside the pool.
    let results =
        rayon::scope(|_| parallel::map_with_concurrency(&batches, concurrency, |b| work(b.clone())))?;
    Ok(results.into_iter().flatten().collect())
}

/// As [`map_batches`], for `work` that streams any number of columns through one block. It receives
/// all columns, unless batches can run concurrently.
pub fn map_queues<T: Send>(
    operator: &dyn Operator,
    column_count: usize,
    work: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    match 2 * operator.row_count() * get_batch_width(operator) <= MAX_CONCURRENT_BLOCK_VALUES {
        true => map_batches(operator, column_count, work),
        false => rayon::scope(|_| work(0..column_count)),
    }
}
