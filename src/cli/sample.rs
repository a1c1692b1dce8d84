//! `graphband sample`: points and labels from a model.

use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::format::{escape_controls, format_count};
use super::model_args::ModelArgs;
use super::parse;
use crate::error::ensure;
use crate::io::{Table, TableFile};
use crate::models::RegressionModel;
use crate::{Labels, Points, Result};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphband sample -n 1e5 --boundary S3 -o points.csv
  graphband sample -n 1e7 -o points.npy --labels-out labels.npy
  graphband sample --model strips -n 4000 --labeled 100 -o strips.csv")]
#[command(mut_arg("model", |model| model.help(
    "mixture, overlap or a .toml file of your own, with classes; strips, uniform or misleading, \
     with a real label [default: mixture]"
)))]
pub struct SampleArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// The class that gets the label 1: S1 to S5 of mixture, or a name in your file [default: the first]
    #[arg(long, value_name = "B")]
    boundary: Option<String>,
    /// How many points
    #[arg(short, value_parser = parse::count)]
    n: usize,
    /// Keep the labels of the first K rows, which are a random choice, and leave the rest blank
    #[arg(long, value_name = "K", value_parser = parse::unsigned)]
    labeled: Option<u64>,
    /// The standard deviation of the noise in a real label [default: 0.3]
    #[arg(long, value_name = "S", value_parser = parse::finite)]
    noise: Option<f64>,
    /// The points: .csv or .parquet with a column `label`, or .npy without
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// The labels alone
    #[arg(long, value_name = "FILE")]
    labels_out: Option<PathBuf>,
}

enum Targets {
    Classes(Labels),
    Values(Vec<f64>),
}

pub fn run(args: SampleArgs, console: &Console) -> anyhow::Result<()> {
    let inputs = Vec::from_iter(args.model.file());
    let points_file = TableFile::new(&args.output, &inputs)?;
    let labels_file = args.labels_out.as_ref().map(|path| TableFile::new(path, &inputs)).transpose()?;
    let labeled = args.labeled.map_or(args.n, |labeled| args.n.min(labeled as usize));
    let (points, targets) = args.draw(labeled, console.seed)?;

    let get_name =
        |axis: usize| if points.dim() <= 3 { ["x", "y", "z"][axis].into() } else { format!("x{axis}") };
    let columns = (0..points.dim()).map(get_name);
    let table = Table::new(args.n).matrix(columns, points.coordinates());
    if points_file.is_array() && labels_file.is_none() {
        console.note("a .npy file holds the points alone; --labels-out FILE writes their labels");
    }
    let table = if points_file.is_array() { table } else { targets.add_to(table) };
    points_file.write(&table)?;
    if let Some(file) = labels_file {
        file.write(&targets.add_to(Table::new(args.n)))?;
    }
    let name = args.model.name();
    let output = args.output.display();
    let text =
        format!("{} points of {name}, {} labelled, in {output}", format_count(args.n), format_count(labeled));
    let results = json!({ "model": name, "n": args.n, "d": points.dim(), "labeled": labeled });
    console.print_result(&results, escape_controls(&text))
}

impl SampleArgs {
    fn draw(&self, labeled: usize, seed: u64) -> Result<(Points<'static>, Targets)> {
        let regression = match self.model.name() {
            "strips" => RegressionModel::Strips,
            "uniform" => RegressionModel::Uniform,
            "misleading" => RegressionModel::Misleading,
            _ => return self.draw_classes(labeled, seed),
        };
        let is_valid = self.boundary.is_none() && self.model.exponent.is_none();
        ensure!(is_valid, Option, "--boundary and --exponent are for the models with classes");
        let noise = self.noise.unwrap_or(RegressionModel::NOISE);
        let (points, mut values) = regression.sample(self.n, noise, seed)?;
        values[labeled..].fill(f64::NAN);
        Ok((points, Targets::Values(values)))
    }

    fn draw_classes(&self, labeled: usize, seed: u64) -> Result<(Points<'static>, Targets)> {
        ensure!(self.noise.is_none(), Option, "--noise is for the models strips, uniform and misleading");
        let model = self.model.read()?;
        let boundary =
            self.boundary.as_ref().map_or(Ok(&model.boundaries()[0]), |name| model.boundary(name))?;
        let sample = model.sample(self.n, seed)?;
        let labels = sample.labels(boundary, labeled)?;
        Ok((sample.points, Targets::Classes(labels)))
    }
}

impl Targets {
    fn add_to<'a>(&'a self, table: Table<'a>) -> Table<'a> {
        match self {
            Self::Classes(labels) => table.labels("label", labels),
            Self::Values(values) => table.real("label", |row| values[row]),
        }
    }
}
