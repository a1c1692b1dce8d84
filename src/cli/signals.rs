//! A termination signal ends the process immediately and leaves no partial output.

use std::ffi::c_int;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::Signals;

/// The signals that terminals, shells and batch schedulers send to end a job.
const TERMINATION_SIGNALS: [c_int; 7] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2];

pub fn clean_up_on_interrupt() -> std::io::Result<()> {
    let handled = TERMINATION_SIGNALS.into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new(handled.chain([SIGXFSZ]))?;
    let wait = move || {
        // With SIGXFSZ caught, a write beyond `ulimit -f` fails as on a full disk.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            crate::io::remove_temporary_files();
            // Terminating by the signal, instead of with an exit code, also stops a shell loop.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

/// Whether the parent process ignores `signal` on this one's behalf, as `nohup` and background jobs do.
#[expect(unsafe_code, reason = "signal-hook cannot query a disposition")]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zero bytes are a valid `sigaction`, and a null new action only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
