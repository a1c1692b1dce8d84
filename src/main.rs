//! The `graphband` command.

// With the feature `python`, the library installs this allocator itself.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: graphband::CommandLineAllocator = graphband::CommandLineAllocator;

fn main() -> std::process::ExitCode {
    graphband::run_command_line(std::env::args_os()).into()
}
