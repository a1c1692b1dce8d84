//! Parallel loops whose results do not depend on the number of threads.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

/// Elements in one task of a cheap loop.
pub const CHUNK: usize = 1 << 14;

/// Calls `update(i, &mut values[i])` for every i.
pub fn for_each<T: Send>(values: &mut [T], update: impl Fn(usize, &mut T) + Sync) {
    values.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, values)| {
        (chunk * CHUNK..).zip(values).for_each(|(i, value)| update(i, value));
    });
}

/// Σ `term(i)` for i below `len`. Fixed chunks are added in order, which rayon's `sum` is not.
pub fn sum(len: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
    let sum_chunk = |chunk: usize| (chunk * CHUNK..len.min((chunk + 1) * CHUNK)).map(&term).sum();
    (0..len.div_ceil(CHUNK)).into_par_iter().map(sum_chunk).collect::<Vec<f64>>().iter().sum()
}

/// The index of the first value that fails `test`.
pub fn find_first_failing<T: Sync>(values: &[T], test: impl Fn(&T) -> bool + Sync) -> Option<usize> {
    // No early exit inside a chunk, so that the loop vectorizes.
    let fails = |chunk: &[T]| !chunk.iter().fold(true, |all, value| all & test(value));
    let first = 4 * CHUNK * values.par_chunks(4 * CHUNK).position_first(fails)?;
    Some(first + values[first..].iter().position(|value| !test(value))?)
}

/// Whether each integer below `count` occurs in `codes`.
pub fn find_occurring_codes(codes: &[u32], count: usize) -> Vec<bool> {
    let flags: Vec<AtomicBool> = (0..count).map(|_| AtomicBool::new(false)).collect();
    codes.par_chunks(CHUNK).for_each(|codes| {
        // Load before storing, to avoid contention on flags that are already set.
        let unseen =
            codes.iter().filter_map(|&code| flags.get(code as usize)).filter(|flag| !flag.load(Relaxed));
        unseen.for_each(|flag| flag.store(true, Relaxed));
    });
    flags.into_iter().map(AtomicBool::into_inner).collect()
}

/// Splits `values` into consecutive slices of the given lengths.
pub fn split_by_lengths<T>(mut values: &mut [T], lengths: impl IntoIterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.into_iter().filter_map(|length| values.split_off_mut(..length)).collect()
}

/// The prefix sums of `counts`, starting at 0.
pub fn compute_offsets(counts: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut offsets = Vec::from_iter(std::iter::once(0).chain(counts));
    (1..offsets.len()).for_each(|index| offsets[index] += offsets[index - 1]);
    offsets
}

/// The inverse of the permutation `order`.
pub fn invert_permutation(order: &[u32]) -> super::Buffer<u32> {
    let mut inverse = super::Buffer::zeros(order.len());
    let indices = &mut *inverse;
    (0..).zip(order).for_each(|(index, &item)| indices[item as usize] = index);
    inverse
}

/// Maps `work` over `items` in order, with at most `worker_count` concurrent calls. Stops at the first error.
pub fn map_with_concurrency<I: Sync, T: Send, E: Send>(
    items: &[I],
    worker_count: usize,
    work: impl Fn(&I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let next = AtomicUsize::new(0);
    let run_worker = |_| {
        let jobs =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < items.len());
        jobs.map(|index| Ok((index, work(&items[index])?)))
    };
    let results = (0..worker_count).into_par_iter().flat_map_iter(run_worker);
    Ok(results.collect::<Result<BTreeMap<_, _>, E>>()?.into_values().collect())
}

/// A three-stage pipeline: `read` fills a per-thread buffer serially until it returns false, `work` runs in
/// parallel, and `merge` receives the results (or the first error) in read order.
pub fn pipeline<B: Default, T: Send, E: Send>(
    read: impl FnMut(&mut B) -> Result<bool, E> + Send,
    work: impl Fn(&B) -> T + Sync,
    merge: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let reader = Mutex::new((read, 0usize));
    let merger = Mutex::new((merge, 0usize, BTreeMap::new()));
    let is_finished = AtomicBool::new(false);
    (0..rayon::current_num_threads()).into_par_iter().try_for_each(|_| {
        let mut buffer = B::default();
        loop {
            let (sequence, filled) = {
                let (read, count) = &mut *reader.lock().unwrap_or_else(PoisonError::into_inner);
                let filled = if is_finished.load(Relaxed) { Ok(false) } else { read(&mut buffer) };
                is_finished.fetch_or(!matches!(filled, Ok(true)), Relaxed);
                if matches!(filled, Ok(false)) {
                    return Ok(());
                }
                *count += 1;
                (*count - 1, filled)
            };
            let result = filled.map(|_| work(&buffer));
            let (merge, next_sequence, pending) = &mut *merger.lock().unwrap_or_else(PoisonError::into_inner);
            pending.insert(sequence, result);
            while let Some(result) = pending.remove(next_sequence) {
                result.and_then(&mut *merge).inspect_err(|_| is_finished.store(true, Relaxed))?;
                *next_sequence += 1;
            }
        }
    })
}
