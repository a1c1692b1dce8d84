//! `graphband spectrum`: the share of the eigenvalues below each frequency.

use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::format::{TextTable, format_count, format_number, format_percent};
use super::graph_args::LaplacianArgs;
use super::graph_source::{GraphOrRows, GraphSourceArgs};
use super::parse;
use super::report::print_graph_report;
use super::sketch_source::{SketchModeArgs, SketchOrSource};
use crate::io::{Output, ReadOptions, TableFile, Wanted};
use crate::sketch::{Sketch, SketchQuery};
use crate::{Purpose, plot};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphband spectrum points.csv --plot spectrum.svg
  graphband spectrum points.csv --laplacian normalized --at 0.1,0.5,1
  graphband spectrum points.csv --knn 15 --laplacian normalized --eigenpairs 16 -o vectors.npy")]
pub struct SpectrumArgs {
    /// The frequencies t at which to count [default: ten, up to the highest]
    #[arg(long = "at", value_name = "T1,T2", value_delimiter = ',', value_parser = parse::finite)]
    frequencies: Vec<f64>,
    /// Also find the K lowest eigenvalues, with their eigenvectors and residuals
    #[arg(long, value_name = "K", value_parser = parse::count)]
    eigenpairs: Option<usize>,
    /// The eigenvectors, one per column: .csv, .npy or .parquet
    #[arg(long, short, value_name = "FILE", requires = "eigenpairs")]
    output: Option<PathBuf>,
    /// Draw the share of the eigenvalues, N(t)/n
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    laplacian: LaplacianArgs,
    #[command(flatten)]
    sketch: SketchModeArgs,
}

pub fn run(args: SpectrumArgs, console: &Console) -> anyhow::Result<()> {
    let figure = args.plot.as_ref().map(|path| Output::svg(path, &args.source.paths())).transpose()?;
    let file = args.output.as_ref().map(|path| TableFile::new(path, &args.source.paths())).transpose()?;
    let (source, annotations, mut timer) = if args.eigenpairs.is_some() {
        let passthrough = file.as_ref().is_some_and(|file| !file.is_array());
        let options = ReadOptions { passthrough, ..args.source.input.options(Wanted::Nothing) };
        let (source, annotations, timer) = args.source.read(&options, console)?;
        (SketchOrSource::Source(source), annotations, timer)
    } else {
        args.sketch.read(&args.source, Wanted::Nothing, console)?
    };
    // Eigenvectors need every row, so they exclude a sketch and a sample.
    let needs_rows = args.eigenpairs.is_some();
    let laplacian = args.laplacian.laplacian;
    let analyze = |sketch: Sketch, query| {
        sketch.analyze_spectrum(&args.frequencies, console.seed, &SketchQuery { laplacian, ..query })
    };
    let (graph, spectrum) = match source {
        SketchOrSource::Sketch(sketch, query) => analyze(sketch, query)?,
        SketchOrSource::Source(source) => {
            match if needs_rows { None } else { args.sketch.sketch_source(&source, None)? } {
                Some((sketch, query))
                    if query
                        .max_nodes
                        .is_none_or(|limit| sketch.count_min_nodes().is_ok_and(|count| count <= limit)) =>
                {
                    analyze(sketch, query)?
                }
                _ => {
                    let graph = if needs_rows {
                        source.into_laplacian(Purpose::Spectrum, console)?
                    } else {
                        match source.build_or_subsample(console)? {
                            GraphOrRows::Graph(graph) => {
                                drop(source);
                                graph
                            }
                            GraphOrRows::Rows(rows) => {
                                source.select_rows(&rows)?.into_laplacian(Purpose::Spectrum, console)?
                            }
                        }
                    };
                    let graph = graph.with_kind(laplacian)?;
                    timer.build = timer.lap();
                    let spectrum = graph.spectrum(&args.frequencies, console.seed)?;
                    (graph, spectrum)
                }
            }
        }
    };
    let count_seconds = timer.lap();
    let eigenpairs = args.eigenpairs.map(|count| graph.eigenpairs(count, console.seed)).transpose()?;
    let eigenpair_seconds = timer.lap();
    timer.solve = count_seconds + eigenpair_seconds;

    if let Some((file, pairs)) = file.zip(eigenpairs.as_ref()) {
        let names = (0..pairs.values.len()).map(|index| format!("eigenvector_{index}"));
        file.write(&annotations.create_table(graph.len(), |row| row).matrix(names, &pairs.vectors))?;
        timer.write = timer.lap();
    }

    figure.map(|figure| figure.write_bytes(plot::draw_spectrum(&spectrum))).transpose()?;
    let deciles = (1..=10).map(|step| spectrum.highest_frequency() * (f64::from(step) / 10.0));
    let frequencies = if args.frequencies.is_empty() { deciles.collect() } else { args.frequencies };
    let mut table = TextTable::new(["frequency t", "eigenvalues up to t", "share", "standard error"]);
    let mut counts = Vec::new();
    for frequency in frequencies {
        let mut share = spectrum.share(frequency);
        share.error = share.error.hypot(graph.summary().sketch.map_or(0.0, |sketch| sketch.error));
        let count = (share.value * graph.summary().n as f64).round() as usize;
        table.add_row([
            format_number(frequency),
            format_count(count),
            format_percent(share.value),
            format_percent(share.error),
        ]);
        counts.push(json!({ "at": frequency, "share": share.value, "error": share.error }));
    }
    let mut results = json!({
        "laplacian": args.laplacian.laplacian,
        "highest": spectrum.highest_frequency(),
        "products": spectrum.products(),
        "counts": counts,
    });
    let mut text = table.to_string();
    if let Some(pairs) = eigenpairs {
        if !pairs.converged {
            console.note("the eigensolver reached its iteration limit; check the residuals");
        }
        let mut table = TextTable::new(["index", "eigenvalue", "residual"]);
        for (index, (&value, &residual)) in pairs.values.iter().zip(&pairs.residuals).enumerate() {
            table.add_row([index.to_string(), format_number(value), format_number(residual)]);
        }
        text += &format!("\n{table}");
        results["eigenvalues"] = json!(pairs.values);
        results["residuals"] = json!(pairs.residuals);
        results["eigensolver"] = json!({ "converged": pairs.converged, "iterations": pairs.iterations, "seconds": eigenpair_seconds });
    }
    print_graph_report(console, graph.summary(), &annotations, &timer, results, text)
}
