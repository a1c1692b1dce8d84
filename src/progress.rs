//! Progress reporting and cancellation.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! let print = |step: graphband::progress::Step| {
//!     eprintln!("{}: {} of {}", step.stage, step.done, step.total);
//!     ControlFlow::Continue(())
//! };
//! graphband::progress::watch(print, || { /* any calls into graphband */ });
//! ```

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, Result};

/// A progress report for one stage.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The stage name, such as "building the graph".
    pub stage: &'static str,
    /// How many stages enclose this one. A sweep is at depth 0 and its runs' stages at depth 1.
    pub depth: usize,
    /// Units of work finished. A stage reports 0 first and `total` last.
    pub done: u64,
    /// Units of work expected.
    pub total: u64,
}

type Callback = Arc<dyn Fn(Step) -> ControlFlow<()> + Send + Sync>;

#[derive(Default)]
struct Observer {
    callback: Option<Callback>,
    depth: usize,
}

thread_local!(static OBSERVER: RefCell<Observer> = RefCell::default());

/// Runs `work`, and reports the progress of the calls that it makes on this thread.
///
/// The callback may run on any thread. When it breaks, the call returns [`Error::Cancelled`].
pub fn watch<T>(
    callback: impl Fn(Step) -> ControlFlow<()> + Send + Sync + 'static,
    work: impl FnOnce() -> T,
) -> T {
    struct RestoreGuard(Observer);
    impl Drop for RestoreGuard {
        fn drop(&mut self) {
            OBSERVER.set(std::mem::take(&mut self.0));
        }
    }
    let callback: Option<Callback> = Some(Arc::new(callback));
    let _outer = RestoreGuard(OBSERVER.replace(Observer { callback, depth: 0 }));
    work()
}

/// One stage of a long call. Start it on the calling thread; advance it from any thread.
pub(crate) struct Stage {
    callback: Option<Callback>,
    start: Step,
    done: AtomicU64,
}

impl Stage {
    pub fn start(stage: &'static str, total: usize) -> Self {
        let (callback, depth) = OBSERVER.with_borrow_mut(|observer| {
            observer.depth += 1;
            (observer.callback.clone(), observer.depth - 1)
        });
        let start = Step { stage, depth, done: 0, total: total as u64 };
        let stage = Self { callback, start, done: AtomicU64::new(0) };
        let _ = stage.report(0);
        stage
    }

    /// Adds `units` to the completed work. Fails if the callback requests cancellation.
    pub fn advance(&self, units: usize) -> Result<()> {
        let done = self.done.fetch_add(units as u64, Ordering::Relaxed) + units as u64;
        // Only `drop` reports the total, since an iterative method may exceed its estimate.
        self.report(done.min(self.start.total.saturating_sub(1)))
    }

    fn report(&self, done: u64) -> Result<()> {
        match &self.callback {
            Some(callback) if callback(Step { done, ..self.start }).is_break() => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = self.report(self.start.total);
        OBSERVER.with_borrow_mut(|observer| observer.depth = observer.depth.saturating_sub(1));
    }
}
