//! Turns a failed allocation into exit code 1 and a message, instead of an abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs::File;
use std::io::{Read, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

/// Off until the command line starts, so that a Python interpreter that only imports the package is not exited.
static EXITS_ON_FAILURE: AtomicBool = AtomicBool::new(false);

pub fn configure_allocator() {
    EXITS_ON_FAILURE.store(true, Ordering::Relaxed);
    // glibc reserves 64 MB of address space for each thread's arena, which would use up `ulimit -v`.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if rustix::process::getrlimit(rustix::process::Resource::As).current.is_some() {
        #[expect(unsafe_code, reason = "mallopt has no safe wrapper")]
        // SAFETY: the call takes no pointer, and only bounds the number of arenas that are created later.
        let _ = unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// The system allocator, for a program that calls [`run_command_line`](crate::run_command_line).
pub struct CommandLineAllocator;

// SAFETY: every call is forwarded unchanged to `System`, and `check_allocation` does not unwind.
#[expect(unsafe_code, reason = "stable Rust has no hook for allocation failure")]
unsafe impl GlobalAlloc for CommandLineAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        check_allocation(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        check_allocation(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        check_allocation(unsafe { System.realloc(pointer, layout, size) }, size)
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[inline]
fn check_allocation(pointer: *mut u8, size: usize) -> *mut u8 {
    if pointer.is_null() && EXITS_ON_FAILURE.load(Ordering::Relaxed) {
        exit_out_of_memory(size);
    }
    pointer
}

/// Does not allocate. Other threads that fail wait here until the process has ended.
#[cold]
fn exit_out_of_memory(size: usize) {
    static EXIT: Once = Once::new();
    EXIT.call_once(|| {
        let total = (read_address_space().unwrap_or(0) as f64 + size as f64) / 1e9;
let hint = "raise the limit, or use fewer rows, columns or threads";
let _ = writeln!(std::io::stderr(), "error: an allocation of {size} bytes failed, so the command needs at least {total:.2} GB of memory; {hint}");
        crate::io::remove_temporary_files();
        std::process::exit(1);
    });
}

/// The bytes that the process has mapped, on Linux. Unlike sysinfo, this does not allocate.
fn read_address_space() -> Option<u64> {
    let mut buffer = [0; 4096];
    let length = File::open("/proc/self/status").ok()?.read(&mut buffer).ok()?;
    let (_, rest) = str::from_utf8(&buffer[..length]).ok()?.split_once("VmSize:")?;
    Some(1024 * rest.split_whitespace().next()?.parse::<u64>().ok()?)
}

/// The Python package's `graphband` command runs inside the extension module.
#[cfg(feature = "python")]
#[global_allocator]
static ALLOCATOR: CommandLineAllocator = CommandLineAllocator;
