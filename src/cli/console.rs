//! Results on standard output; notes, errors and progress on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::format::escape_controls;
use super::parse;
use crate::progress::{self, Step};
use crate::{Error, Parameter};

/// The options of every command.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub threads: Option<u16>,
    /// Seed of every random choice
    #[arg(long, global = true, value_name = "N", default_value_t = 0, value_parser = parse::unsigned)]
    seed: u64,
    /// Show no progress bars and no notes
    #[arg(long, short, global = true)]
    quiet: bool,
}

/// The context of every command: the seed, and the output streams.
pub struct Console {
    pub seed: u64,
    json: bool,
    quiet: bool,
    bars: MultiProgress,
    notes: Mutex<Vec<String>>,
}

impl Console {
    pub fn new(&GlobalArgs { seed, json, quiet, .. }: &GlobalArgs) -> Self {
        Self { seed, json, quiet, bars: MultiProgress::new(), notes: Mutex::default() }
    }

    /// Prints the command's result, once: `json` with `--json`, else `text`.
    pub fn print_result(&self, json: &impl Serialize, text: impl Display) -> anyhow::Result<()> {
        let result = if self.json { serde_json::to_string_pretty(json)? } else { text.to_string() };
        self.print(format!("{}\n", result.trim_end()).as_bytes())
    }

    /// Records a note on an automatic choice or an uncertain result, and prints it unless `quiet` is set.
    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            self.print_diagnostic("note", &message);
        }
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(message.to_string());
    }

    /// The notes so far, for scripts that do not read standard error.
    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn print_error(&self, error: &anyhow::Error) {
        let text = error.downcast_ref::<Error>().map(|error| error.render(format_flag));
        self.print_diagnostic("error", text.unwrap_or_else(|| format!("{error:#}")));
    }

    pub fn print(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let printed = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
        Ok(printed.map_err(|cause| Error::File { path: "standard output".into(), cause })?)
    }

    fn print_diagnostic(&self, kind: &str, message: impl Display) {
        let line = format!("{kind}: {}\n", escape_controls(&message.to_string()));
        // A failure to write to standard error cannot be reported.
        let _ = self.bars.suspend(|| io::stderr().write_all(line.as_bytes()));
    }

    /// Runs `work` with a progress bar for each active stage, if standard error is a terminal.
    pub fn run_with_progress_bars(&self, work: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
        if self.quiet || !io::stderr().is_terminal() {
            return work();
        }
        let style = ProgressStyle::with_template("{msg:26} {wide_bar} {percent:>3}% {eta:>4} left")?;
        let display = self.bars.clone();
        let bars = Mutex::new(Vec::<ProgressBar>::new());
        let draw = move |Step { stage, depth, done, total }| {
            let mut bars = bars.lock().unwrap_or_else(PoisonError::into_inner);
            if done >= total {
                bars.truncate(depth);
            } else if let Some(bar) = bars.get(depth) {
                bar.set_position(done);
            } else {
                let bar = display.add(ProgressBar::new(total).with_style(style.clone()));
                bar.set_message(stage);
                bars.push(bar.with_finish(ProgressFinish::AndClear));
            }
            ControlFlow::Continue(())
        };
        progress::watch(draw, work)
    }
}

/// A parameter as the command line spells it, such as `--radius inf`.
pub fn format_flag(parameter: Parameter, value: Option<&str>) -> String {
    let flag = format!("--{}", parameter.name().replace('_', "-"));
    value.map_or(flag.clone(), |value| format!("{flag} {value}"))
}
