//! Long calls run without the GIL, while the calling thread polls for signals.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result, progress};

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Runs `work` on the thread pool. Only the main thread receives signals, so the caller waits and polls.
pub fn run<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    let pool = get_pool()?;
    let stop = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&stop);
    let watch = move |_| if flag.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move |_| drop(sender.send(progress::watch(watch, work))));
            loop {
                match receiver.recv_timeout(SIGNAL_POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals()).inspect_err(|_| stop.store(true, Relaxed))?;
                    }
                    // After a panic nothing is sent, and the scope propagates the panic.
                    outcome => return Ok(outcome.unwrap_or(Err(Error::Cancelled))?),
                }
            }
        })
    })
}

/// The thread pool of this process. A forked child inherits no threads, so it creates its own pool and leaks
/// the parent's.
fn get_pool() -> PyResult<&'static ThreadPool> {
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let mut cached = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if let Some((_, pool)) = cached.filter(|&(owner, _)| owner == process) {
        return Ok(pool);
    }
    let pool = ThreadPoolBuilder::new().build().map_err(|cause| PyOSError::new_err(cause.to_string()))?;
    Ok(cached.insert((process, Box::leak(Box::new(pool)))).1)
}
