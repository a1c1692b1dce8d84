//! `graphband filter`: functions of the Laplacian, applied to signals.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::console::Console;
use super::format::{TextTable, escape_controls, format_number};
use super::graph_args::LaplacianArgs;
use super::graph_source::GraphSourceArgs;
use super::parse;
use super::report::print_graph_report;
use crate::io::{ReadOptions, TableFile, Wanted};
use crate::{Accuracy, Filter, Purpose};

#[derive(clap::Args)]
#[command(
    after_help = "Frequencies are eigenvalues of the Laplacian: `graphband spectrum` with the same graph shows them.

Examples:
  graphband filter points.csv --signal label --laplacian normalized --heat 10 -o smooth.csv
  graphband filter points.npy --signal signals.npy --sigma 0.1 --lowpass 0.05 --highpass 0.05 -o parts.npy"
)]
#[command(group = clap::ArgGroup::new("filters").args(["lowpass", "highpass", "bandpass", "heat", "tikhonov", "wavelets"]).required(true).multiple(true))]
pub struct FilterArgs {
    /// A column of POINTS, or a file with a row for each point; repeat for more
    #[arg(long, value_name = "FILE|COLUMN", required = true)]
    signal: Vec<String>,
    /// Keep the frequencies up to T
    #[arg(long, value_name = "T", value_delimiter = ',', value_parser = parse::positive)]
    lowpass: Vec<f64>,
    /// Keep the frequencies above T
    #[arg(long, value_name = "T", value_delimiter = ',', value_parser = parse::positive)]
    highpass: Vec<f64>,
    /// Keep the frequencies from T1 to T2
    #[arg(long, value_name = "T1,T2", value_parser = parse_band)]
    bandpass: Vec<(f64, f64)>,
    /// Diffuse for a time: exp(-τL)
    #[arg(long, value_name = "τ", value_delimiter = ',', value_parser = parse_time)]
    heat: Vec<f64>,
    /// Solve (I + τL)x = f, which also fills in the signal's blank rows
    #[arg(long, value_name = "τ", value_delimiter = ',', value_parser = parse::positive)]
    tikhonov: Vec<f64>,
    /// Split the signal into J bands of a tight frame, each an octave above the last
    #[arg(long, value_name = "J", value_parser = parse::count)]
    wavelets: Option<usize>,
    /// A step at T goes from 1 to 0 between T·(1 - W) and T·(1 + W)
    #[arg(long, value_name = "W", default_value_t = Accuracy::default().transition)]
    transition: f64,
    /// The largest error in a step's gain outside its transition
    #[arg(long, value_name = "E", default_value_t = Accuracy::default().ripple)]
    ripple: f64,
    /// The largest error in the gain of --heat, --tikhonov and --wavelets
    #[arg(long, value_name = "E", default_value_t = Accuracy::default().tolerance)]
    tolerance: f64,
    /// One column for each signal and filter: .csv, .npy or .parquet
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    laplacian: LaplacianArgs,
}

fn parse_band(text: &str) -> Result<(f64, f64), &'static str> {
    let bounds =
        text.split_once(',').and_then(|(low, high)| parse::finite(low).ok().zip(parse::finite(high).ok()));
    bounds
        .filter(|&(low, high)| 0.0 <= low && low < high)
        .ok_or("expected two ascending frequencies, such as 0.1,0.3")
}

fn parse_time(text: &str) -> Result<f64, &'static str> {
    parse::finite(text).ok().filter(|&time| time >= 0.0).ok_or("expected a time of 0 or more")
}

pub fn run(args: FilterArgs, console: &Console) -> anyhow::Result<()> {
    let inputs = [args.source.paths(), args.signal.iter().map(Path::new).collect()].concat();
    let file = TableFile::new(&args.output, &inputs)?;
    let options = args.source.input.options(Wanted::Nothing);
    let options = ReadOptions {
        signals: args.signal.clone(),
        allows_missing_signals: !args.tikhonov.is_empty(),
        passthrough: !file.is_array(),
        ..options
    };
    let (source, annotations, mut timer) = args.source.read(&options, console)?;
    let graph = source.into_laplacian(Purpose::Filter, console)?.with_kind(args.laplacian.laplacian)?;
    timer.build = timer.lap();

    let (suffixes, filters): (Vec<_>, Vec<_>) = args.list_filters().unzip();
    let accuracy = Accuracy { tolerance: args.tolerance, ripple: args.ripple, transition: args.transition };
    let signals = &annotations.signals;
    let mut runs = Vec::new();
    if !filters.is_empty() {
        runs.push((suffixes, graph.filter(&signals.columns, &filters, accuracy)?));
    }
    for &tau in &args.tikhonov {
        runs.push((vec![format!("tikhonov_{tau}")], graph.solve_tikhonov(&signals.columns, tau, accuracy)?));
    }
    timer.solve = timer.lap();

    let mut table = annotations.create_table(graph.len(), |row| row);
    let mut names = Vec::new();
    let mut energy_table = TextTable::new(["column", "energy kept"]);
    for (index, (signal_name, signal)) in signals.names.iter().zip(&signals.columns).enumerate() {
        for (suffix, result) in runs
            .iter()
            .flat_map(|(suffixes, run)| suffixes.iter().zip(&run.signals[index * suffixes.len()..]))
        {
            let mut name = format!("{signal_name}_{suffix}");
            if names.contains(&name) {
                name = format!("{name}_{}", names.len());
            }
            energy_table
                .add_row([name.clone(), format_number(compute_energy(result) / compute_energy(signal))]);
            table = table.real(&name, |row| result[row]);
            names.push(name);
        }
    }
    file.write(&table)?;
    timer.write = timer.lap();

    let degree = runs.iter().map(|(_, run)| run.degree).max().unwrap_or(0);
    let products: usize = runs.iter().map(|(_, run)| run.products).sum();
    let highest = runs.iter().map(|(_, run)| run.highest_frequency).fold(f64::NAN, f64::max);
    let cutoffs = args.lowpass.iter().chain(&args.highpass).chain(args.bandpass.iter().map(|(low, _)| low));
    for cutoff in cutoffs.filter(|&&cutoff| cutoff >= highest) {
        let highest = format_number(highest);
        console.note(format_args!("the cutoff {cutoff} is above the spectrum, 0 to {highest}, so its filter keeps everything or nothing"));
    }
    if runs.iter().any(|(_, run)| !run.converged) {
        console.note("the Tikhonov solve reached its iteration limit before its tolerance");
    }
    if runs.iter().flat_map(|(_, run)| &run.signals).flatten().any(|value| value.is_nan()) {
        console.note("some rows stay blank, because no path joins them to a row with a value");
    }
    let path = escape_controls(&args.output.to_string_lossy());
    let text =
        format!("{energy_table}\nwrote {path}; the degree was {degree}, and it took {products} products");
    let results = json!({ "laplacian": args.laplacian.laplacian, "columns": names, "degree": degree, "products": products, "highest": highest });
    print_graph_report(console, graph.summary(), &annotations, &timer, results, text)
}

impl FilterArgs {
    /// Each filter, with the suffix of its column names.
    fn list_filters(&self) -> impl Iterator<Item = (String, Filter)> {
        let lowpass = self.lowpass.iter().map(|&t| (format!("lowpass_{t}"), Filter::Lowpass(t)));
        let highpass = self.highpass.iter().map(|&t| (format!("highpass_{t}"), Filter::Highpass(t)));
        let bandpass = self
            .bandpass
            .iter()
            .map(|&(low, high)| (format!("bandpass_{low}_{high}"), Filter::Bandpass(low, high)));
        let heat = self.heat.iter().map(|&time| (format!("heat_{time}"), Filter::Heat(time)));
        let wavelets = self.wavelets.into_iter().flat_map(Filter::list_wavelets).enumerate();
        let wavelets = wavelets.map(|(band, filter)| (format!("wavelet_{band}"), filter));
        lowpass.chain(highpass).chain(bandpass).chain(heat).chain(wavelets)
    }
}

fn compute_energy(signal: &[f64]) -> f64 {
    signal.iter().filter(|value| !value.is_nan()).map(|value| value * value).sum()
}
