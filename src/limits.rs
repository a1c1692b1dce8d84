//! Size limits. An input that exceeds one is rejected before any computation.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::ensure;
use crate::{Message, Result};

/// Points in one graph. Indices are 32 bits wide.
pub const MAX_POINTS: usize = 2_000_000_000;
/// Points in one sketched run of a sweep.
pub const MAX_SKETCHED_POINTS: u64 = 1_000_000_000_000;
/// Coordinates of one point.
pub const MAX_DIMENSIONS: usize = 100_000;
/// Columns of sparse points.
pub const MAX_SPARSE_DIMENSIONS: usize = 1 << 26;
/// Distinct classes.
pub const MAX_CLASSES: usize = 100_000;
/// Components of a model.
pub const MAX_MODEL_COMPONENTS: usize = 32;
/// The k of a nearest-neighbour graph.
pub const MAX_NEIGHBORS: usize = 2_000;
/// Labels that the method pivot chooses or starts from. Its time is quadratic in their count.
pub const MAX_PIVOT_LABELS: usize = 10_000;
/// The order m of a moment ω_m.
pub const MAX_MOMENT_ORDER: usize = 10_000;
/// Eigenpairs of one request. Time grows with their square.
pub const MAX_EIGENPAIRS: usize = 1_000;
/// The degree of a Chebyshev filter.
pub const MAX_FILTER_DEGREE: usize = 100_000;
/// Runs at one size of a sweep.
pub const MAX_SWEEP_RUNS: usize = 100_000;
/// Bytes in one line of a text file.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// Smaller allocations are not checked, because querying the system costs more.
const MIN_CHECKED_BYTES: f64 = 16e6;

/// Fails if `bytes` exceed the available memory: "`operation` would need about 3 GB …; `hint`".
pub(crate) fn ensure_memory(bytes: f64, operation: &str, hint: impl Into<Message>) -> Result<()> {
    if bytes > MIN_CHECKED_BYTES {
        let free = get_available_memory() as f64;
        ensure!(
            bytes <= free,
            TooLarge,
            "{operation} would need about {:.2} GB of memory and {:.2} GB is free; {hint}",
            bytes / 1e9,
            free / 1e9; hint = hint
        );
    }
    Ok(())
}

/// The bytes that this process can still allocate: the minimum over the machine, its own cgroup and
/// that cgroup's ancestors (v1 or v2), and `ulimit -v`.
fn get_available_memory() -> u64 {
    let (Ok(mut system), Ok(pid)) = (System::new(), sysinfo::get_current_pid()) else { return u64::MAX };
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing().without_tasks().with_memory(),
    );
    let process = system.process(pid);
    // The page cache counts as used in a cgroup, but it is reclaimed, so only the resident set is subtracted.
    let cgroups = process.and_then(Process::cgroup_limits).into_iter().chain(system.cgroup_limits());
    let in_cgroups = cgroups.map(|cgroup| cgroup.total_memory.saturating_sub(cgroup.rss));
    #[cfg(unix)]
    let address_limit = rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(unix))]
    let address_limit = None::<u64>;
    let in_address_space =
        address_limit.map(|limit| limit.saturating_sub(process.map_or(0, Process::virtual_memory)));
    in_cgroups.chain(in_address_space).fold(system.available_memory(), u64::min)
}
