//! The command line. Each command has one file, which parses, calls the library and prints.

mod allocator;
mod apply_model;
mod bandwidth;
mod bench;
mod budget;
mod console;
mod converge;
mod dataset_args;
mod filter;
mod format;
mod graph;
mod graph_args;
mod graph_source;
mod input;
mod model_args;
mod parse;
mod predict;
mod prediction_output;
mod regress;
mod report;
mod reproduce;
mod sample;
mod select;
#[cfg(unix)]
mod signals;
mod sketch;
mod sketch_source;
mod spectrum;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::sync::Once;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::Error;
pub use allocator::CommandLineAllocator;
use console::{Console, GlobalArgs};

/// Graph bandwidth, label complexity and semi-supervised learning on millions of points.
#[derive(Parser)]
#[command(name = "graphband", bin_name = "graphband", version, max_term_width = 100)]
#[command(after_help = "Each command's help ends with an example: graphband bandwidth --help")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Draw points and labels from the papers' models, or from your own
    Sample(sample::SampleArgs),
    /// Build a graph and write its adjacency matrix or Laplacian
    Graph(graph::ExportArgs),
    /// Measure each class's bandwidth, and how many labels it needs
    Bandwidth(bandwidth::BandwidthArgs),
    /// Count the Laplacian's eigenvalues below given frequencies
    Spectrum(spectrum::SpectrumArgs),
    /// Stream files of any size into a sketch for bandwidth and spectrum, or merge sketches
    Sketch(sketch::SketchArgs),
    /// Smooth or sharpen signals along the graph
    Filter(filter::FilterArgs),
    /// Choose the rows that are most worth a label
    Select(select::SelectArgs),
    /// Predict a class for every row from a few labels
    Predict(predict::PredictArgs),
    /// Measure the accuracy that a number of labels gives, on labelled data
    Budget(budget::BudgetArgs),
    /// Predict a real value for every point, following the density where that helps
    Regress(regress::RegressArgs),
    /// Sweep over n, and compare the measured bandwidth with its theory
    Converge(converge::ConvergeArgs),
    /// Reproduce the experiments of Anis et al., with figures and a page
    Reproduce(reproduce::ReproduceArgs),
    /// Measure how time and memory grow on this machine
    Bench(bench::BenchArgs),
    /// Print a script that completes commands and options in your shell
    #[command(after_help = "Example:\n  source <(graphband completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, console: &Console) -> anyhow::Result<()> {
        match self {
            Self::Sample(args) => sample::run(args, console),
            Self::Graph(args) => graph::run(args, console),
            Self::Bandwidth(args) => bandwidth::run(args, console),
            Self::Spectrum(args) => spectrum::run(args, console),
            Self::Sketch(args) => sketch::run(args, console),
            Self::Filter(args) => filter::run(args, console),
            Self::Select(args) => select::run(args, console),
            Self::Predict(args) => predict::run(args, console),
            Self::Budget(args) => budget::run(args, console),
            Self::Regress(args) => regress::run(args, console),
            Self::Converge(args) => converge::run(args, console),
            Self::Reproduce(args) => reproduce::run(args, console),
            Self::Bench(args) => bench::run(args, console),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "graphband", &mut script);
                console.print(&script)
            }
        }
    }
}

/// Runs the `graphband` command and returns its exit code: 0, 2 for a usage error, else 1.
///
/// `arguments` start with the program's name. The first call configures the process's threads and
/// signals, and later calls keep that configuration.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let parser = Cli::command().mut_subcommands(|command| command.allow_negative_numbers(true));
    let Cli { command, global } =
        match parser.try_get_matches_from(arguments).and_then(|matches| Cli::from_arg_matches(&matches)) {
            Ok(cli) => cli,
            Err(usage) => {
                let _ = usage.print();
                return if usage.use_stderr() { 2 } else { 0 };
            }
        };

    let console = Console::new(&global);
    let run_command = || {
        static SETUP: Once = Once::new();
        let mut result = Ok(());
        SETUP.call_once(|| result = set_up_process(global.threads));
        result?;
        console.run_with_progress_bars(|| command.run(&console))
    };
    let Err(error) = run_command() else { return 0 };
    let code = match error.downcast_ref() {
        // The reader closed the pipe, as `head` does.
        Some(Error::File { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => return 0,
        Some(Error::Option(_)) => 2,
        _ => 1,
    };
    console.print_error(&error);
    code
}

/// Configures allocation failure, the panic hook, signals and the global thread pool.
fn set_up_process(thread_count: Option<u16>) -> anyhow::Result<()> {
    allocator::configure_allocator();
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !crate::io::is_catching_panics() {
            report_panic(panic);
        }
    }));
    #[cfg(unix)]
    signals::clean_up_on_interrupt()?;
    let threads = rayon::ThreadPoolBuilder::new().num_threads(thread_count.map_or(0, usize::from));
    threads.build_global().map_err(|cause| anyhow::anyhow!("{cause}; try fewer --threads"))
}
