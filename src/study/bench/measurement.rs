//! Measures time, peak memory and memory bandwidth.

use std::hint::black_box;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::numeric::Buffer;
use crate::numeric::simd::*;
use crate::{Result, limits};

/// A short job is repeated until it has run this long.
const MIN_MEASUREMENT_TIME: Duration = Duration::from_millis(250);

const MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_millis(4);

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Cost {
    /// The minimum over the repeats.
    pub seconds: f64,
    /// The peak resident memory of the process during the first repeat, or NaN if it is unavailable.
    pub peak_bytes: f64,
}

/// The result of the first run of `work`, and its cost.
pub fn measure_cost<T>(mut work: impl FnMut() -> Result<T>) -> Result<(T, Cost)> {
    let mut run_timed = || {
        let start = Instant::now();
        work().map(|result| (result, start.elapsed()))
    };
    let (first, peak_bytes) = track_peak_memory(&mut run_timed);
    let (result, mut min_time) = first?;
    let mut total_time = min_time;
    while total_time < MIN_MEASUREMENT_TIME {
        let (_, time) = run_timed()?;
        min_time = min_time.min(time);
        total_time += time;
    }
    Ok((result, Cost { seconds: min_time.as_secs_f64(), peak_bytes }))
}

fn track_peak_memory<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let (running, finished) = channel::<()>();
    let sample_memory = move || {
        let mut system = System::new().ok()?;
        let pid = sysinfo::get_current_pid().ok()?;
        let mut peak = 0;
        loop {
            let is_last = finished.recv_timeout(MEMORY_SAMPLE_INTERVAL) != Err(RecvTimeoutError::Timeout);
            let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
            system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, memory);
            peak = system.process(pid)?.memory().max(peak);
            if is_last {
                return Some(peak as f64);
            }
        }
    };
    std::thread::scope(|scope| {
        let sampler = scope.spawn(sample_memory);
        let result = work();
        drop(running);
        (result, sampler.join().ok().flatten().unwrap_or(f64::NAN))
    })
}

/// The rate in bytes per second at which all threads read an array far larger than the caches.
pub fn measure_memory_bandwidth() -> Result<f64> {
    const BYTES: usize = 1 << 29;
    limits::ensure_memory(BYTES as f64, "measuring memory bandwidth", "free some memory")?;
    let array = Buffer::from_fn(BYTES / 8, |index| index as u64);
    let read = |chunk: &[u64]| vectorized!(_ => chunk.iter().fold(0, |checksum, word| checksum ^ word));
    let pass = || Ok(black_box(array.par_chunks(1 << 18).map(read).reduce(|| 0, |a, b| a ^ b)));
    Ok(BYTES as f64 / measure_cost(pass)?.1.seconds)
}
