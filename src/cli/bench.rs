//! `graphband bench`: the scaling study.

use std::path::PathBuf;

use super::console::Console;
use super::format::{TextTable, format_count, format_if_finite, format_number, format_percent};
use super::parse::{self, choice};
use crate::OperatorKind;
use crate::choice::Choice as _;
use crate::study::OutputDirectory;
use crate::study::bench::{Bench, BenchJob, BenchReport, Factor, Growth, Timing};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphband bench -o scaling
  graphband bench -n 1e5,1e6,1e7 -d 2 --neighbors 60 --jobs build,product")]
pub struct BenchArgs {
    /// The numbers of points; the other factors vary at the median
    #[arg(short, value_name = "N1,N2", value_delimiter = ',', default_value = "1e4,1e5,1e6", value_parser = parse::count)]
    n: Vec<usize>,
    /// The dimensions; the other factors vary at the first
    #[arg(short, value_name = "D1,D2", value_delimiter = ',', default_value = "2,3,5", value_parser = parse::count)]
    d: Vec<usize>,
    /// The neighbours of a point, and four times the k of learning; the other factors vary at the median
    #[arg(long, value_name = "K1,K2", value_delimiter = ',', default_value = "15,60,240", value_parser = parse::count)]
    neighbors: Vec<usize>,
    /// The jobs to time
    #[arg(long, value_name = "J1,J2", value_delimiter = ',', value_parser = choice::<BenchJob>())]
    #[arg(default_value = "build,product,bandwidth,filter,predict,select")]
    jobs: Vec<BenchJob>,
    /// The operators of the Gaussian graph
    #[arg(long, value_name = "O1,O2", value_delimiter = ',', default_value = "csr,tiles,grid", value_parser = choice::<OperatorKind>())]
    operators: Vec<OperatorKind>,
    /// A directory for the results as JSON and CSV, and their plots
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: BenchArgs, console: &Console) -> anyhow::Result<()> {
    let BenchArgs { n: sizes, d: dims, neighbors, jobs, operators, output } = args;
    let directory = output.map(|path| OutputDirectory::create(path, &[])).transpose()?;
    let report = Bench { sizes, dims, neighbors, jobs, operators, seed: console.seed }.run()?;
    directory.map(|directory| report.write(&directory)).transpose()?;
    console.print_result(&report, format_report(&report))
}

fn format_report(report: &BenchReport) -> String {
    let curves: Vec<(&[Timing], &Growth)> = report.curves().zip(&report.growth).collect();
    let tables: String =
        curves.chunk_by(|a, b| a.1.curve.factor == b.1.curve.factor).map(format_table).collect();
    format!(
        "{tables}Time and memory grow as the factor to the power of their exponents. The peak, the products and\n\
         the share of this machine's {} GB/s of memory bandwidth are those of the last time on each line.",
        format_number(report.memory_bandwidth / 1e9)
    )
}

/// The curves of one factor, with a column of seconds for each of its values.
fn format_table(curves: &[(&[Timing], &Growth)]) -> String {
    let longest = curves.iter().map(|(rows, _)| *rows).max_by_key(|rows| rows.len()).unwrap_or_default();
    let factor = longest[0].curve.factor;
    let fixed = [Factor::N, Factor::D, Factor::Neighbors, Factor::Threads]
        .into_iter()
        .filter(|&other| other != factor);
    let fixed = Vec::from_iter(
        fixed.map(|other| format!("{other} = {}", format_count(other.get_value(longest[0].case)))),
    );

    let mut header = vec![factor.to_string()];
    header.extend(longest.iter().map(|row| format_count(factor.get_value(row.case))));
    header.extend(["time exp.", "memory exp.", "peak MB", "products", "share"].map(String::from));
    let mut table = TextTable::new(header);
    for (rows, Growth { curve, time_exponent, memory_exponent }) in curves {
        let operator = if curve.operator == OperatorKind::Auto { "" } else { curve.operator.name() };
        let mut cells = vec![format!("{} {operator}", curve.job.name())];
        cells.extend(rows.iter().map(|row| format_number(row.cost.seconds)));
        cells.resize(1 + longest.len(), String::new());
        cells.extend([time_exponent, memory_exponent].map(|&r| format_if_finite(r, |r| format!("{r:.2}"))));
        let last = &rows[rows.len() - 1];
        cells.push(format!("{:.0}", last.cost.peak_bytes / 1e6));
        cells.push(last.products.map(format_count).unwrap_or_default());
        cells.push(format_if_finite(last.bandwidth_share, format_percent));
        table.add_row(cells);
    }
    format!("Seconds at {}\n{table}\n", fixed.join(", "))
}
