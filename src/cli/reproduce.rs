//! `graphband reproduce`: the experiments of Anis et al.

use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::format::{TextTable, escape_controls, format_number};
use super::parse;
use super::report::PhaseTimer;
use crate::study::OutputDirectory;
use crate::study::reproduce::{PaperResults, Reproduction, run_experiments};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphband reproduce -o paper
  graphband reproduce -n 400 --repeats 10 --error-repeats 2 -o preview")]
pub struct ReproduceArgs {
    /// A directory for the figures, their data and index.html
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The sample size
    #[arg(short, default_value_t = 2500, value_parser = parse::count)]
    n: usize,
    /// Repeats for each bandwidth and cut
    #[arg(long, value_name = "R", default_value_t = 100, value_parser = parse::count)]
    repeats: usize,
    /// Repeats for each reconstruction error and share of eigenvalues, which cost far more
    #[arg(long, value_name = "R", default_value_t = 6, value_parser = parse::count)]
    error_repeats: usize,
}

pub fn run(args: ReproduceArgs, console: &Console) -> anyhow::Result<()> {
    let ReproduceArgs { output, n, repeats, error_repeats } = args;
    let reproduction = Reproduction { n, repeats, error_repeats, seed: console.seed };
    let mut timer = PhaseTimer::start();
    reproduction.validate()?;
    let results = run_experiments(&reproduction, &OutputDirectory::create(&output, &[])?)?;
    timer.build = results.build_seconds;
    timer.solve = timer.lap() - timer.build;
    let mut json = json!(results);
    let page = escape_controls(&output.join("index.html").display().to_string());
    json["seconds"] = json!(timer);
    let text =
        format!("{}\n{}\nThe full report is {page}", format_bandwidths(&results), format_errors(&results));
    console.print_result(&json, text)
}

fn format_bandwidths(results: &PaperResults) -> TextTable {
    let mut table = TextTable::new(["class", "bandwidth", "s.d.", "limit", "authors' mean", "authors' s.d."]);
    for row in results.bandwidth.iter().filter(|row| row.n == results.n) {
        let numbers = [row.mean, row.sd, row.limit, row.authors_mean, row.authors_sd].map(format_number);
        table.add_row([row.boundary.clone()].into_iter().chain(numbers));
    }
    table
}

fn format_errors(results: &PaperResults) -> TextTable {
    let mut table = TextTable::new(["class", "labelled share", "error", "authors' error"]);
    for row in &results.error {
        let [error, published_error] = [row.error, row.authors_error]
            .map(|x| if x.is_nan() { format_number(x) } else { format!("{x:.4}") });
        table.add_row([row.boundary.clone(), format!("{:.2}", row.share), error, published_error]);
    }
    table
}
