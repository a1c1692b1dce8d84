//! `graphband regress`: a real value for every point, from a few.

use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::dataset_args::{ScalingArgs, describe_scaling};
use super::format::{TextTable, format_number, format_quantity};
use super::input::{self, InputArgs};
use super::parse;
use super::report::{PhaseTimer, print_graph_report};
use crate::io::{Output, ReadOptions, TableFile, Wanted};
use crate::learn::{Kernel, Regression, Trial};
use crate::{NeighborSearch, plot};

#[derive(clap::Args)]
#[command(after_help = "Example:
  graphband sample --model strips -n 4000 --labeled 100 -o strips.csv
  graphband regress strips.csv -o predicted.csv --plot validation.svg")]
#[command(mut_arg("points", |points| points.required(true)))]
pub struct RegressArgs {
    /// The predictions: .csv, .npy or .parquet
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// How far to trust the density, from 0 [default: by validation, which may choose --euclidean]
    #[arg(long, value_name = "A", value_parser = parse::finite)]
    alpha: Option<f64>,
    /// Use the Euclidean distance, which ignores the unlabelled points
    #[arg(long, conflicts_with = "alpha")]
    euclidean: bool,
    /// The kernel's width, in the units of the points [default: by validation]
    #[arg(long, value_name = "H", value_parser = parse::positive)]
    width: Option<f64>,
    /// The shape of the kernel
    #[arg(long, value_name = "K", default_value = "gaussian", value_parser = parse::choice::<Kernel>())]
    kernel: Kernel,
    /// The share of points, lowest density first, that paths avoid
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = parse::finite)]
    trim: f64,
    /// Neighbours of each point in the graph that paths run on [default: 15]
    #[arg(long, value_name = "K", value_parser = parse::count)]
    knn: Option<usize>,
    /// How those neighbours are searched; auto is exact while that is about as fast
    #[arg(long, default_value = "auto", value_parser = parse::choice::<NeighborSearch>())]
    neighbors: NeighborSearch,
    /// Draw the validation error over α and width
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    scaling: ScalingArgs,
}

pub fn run(args: RegressArgs, console: &Console) -> anyhow::Result<()> {
    let RegressArgs { alpha, euclidean, width, kernel, trim, knn, neighbors, .. } = args;
    let regression = Regression { alpha, euclidean, width, kernel, trim, knn, neighbors };
    regression.check()?;
    let file = TableFile::new(&args.output, &args.input.paths())?;
    let figure = args.plot.map(|path| Output::svg(path, &args.input.paths())).transpose()?;
    let options = ReadOptions { passthrough: !file.is_array(), ..args.input.options(Wanted::Values) };
    let mut timer = PhaseTimer::start();
    let (features, preprocessing, annotations) =
        args.scaling.read_features(&args.input, options, width.is_some(), console)?;
    let values = input::values(&annotations)?;
    timer.read = timer.lap();

    let embedding = regression.fit_embedding(&features, preprocessing, values)?;
    let points = embedding.apply(&features)?;
    let distance = regression.distance(&points)?;
    let graph = distance.summary();
    timer.build = timer.lap();
    let fit = regression.fit_with(&distance, values)?;
    timer.solve = timer.lap();

    file.write(
        &annotations.create_table(points.len(), |row| row).real("prediction", |row| fit.predictions[row]),
    )?;
    figure.map(|figure| figure.write_bytes(plot::draw_validation(&fit))).transpose()?;
    timer.write = timer.lap();
    if fit.unreached > 0 {
        let rows = format_quantity(fit.unreached, "row");
        console.note(format!("no path leads from {rows} to a label; each takes the nearest label"));
    }
    let Trial { alpha, width, rank, local, error } = fit.chosen;
    let best = fit.best_of_each();
    let labeled = values.iter().filter(|value| !value.is_nan()).count();
    let mut json = json!({
        "labeled": labeled, "unreached": fit.unreached, "alpha": alpha.unwrap_or(0.0), "euclidean": alpha.is_none(),
        "width": width, "rank": rank, "local": local, "validation_error": error, "validation": best,
    });
    let table = format_trials(&best, &fit.chosen);
    let conclusion = format_conclusion(&best, &fit.chosen);
    let scaling = describe_scaling(embedding.scaling(), &annotations, &mut json);
    let text = format!(
        "{table}\nThe errors are root mean squares over {}, each left out in turn.\n{scaling}{conclusion}",
        format_quantity(labeled, "label")
    );
    print_graph_report(console, &graph, &annotations, &timer, json, text)
}

fn format_distance(trial: &Trial) -> String {
    trial.alpha.map_or("Euclidean".into(), |alpha| format!("α = {alpha}"))
}

fn format_trials(best: &[Trial], chosen: &Trial) -> TextTable {
    let mut table = TextTable::new(["distance", "width", "set by", "validation error", ""]);
    for trial in best {
        let rule = match trial.rank {
            None => "--width".into(),
            Some(rank) => format!("{} distance to label {rank}", if trial.local { "own" } else { "median" }),
        };
        let mark = if trial.alpha == chosen.alpha { "chosen" } else { "" };
        let [width, error] = [trial.width, trial.error].map(format_number);
        table.add_row([format_distance(trial), width, rule, error, mark.into()]);
    }
    table
}

fn format_conclusion(best: &[Trial], chosen: &Trial) -> String {
    let euclidean_error = best[0].error;
    let name = format_distance(chosen);
    let reduction = 100.0 * (1.0 - chosen.error / euclidean_error);
    match chosen.alpha {
        _ if euclidean_error.is_nan() => "All labels are at one position, so none can be left out.".into(),
        None if best.len() == 1 => String::new(),
        None => {
            "The unlabelled points did not help: no α beat the Euclidean distance by a standard error.".into()
        }
        _ if reduction > 0.0 => format!("With {name} the error is {reduction:.0}% below the Euclidean one."),
        _ => format!("With {name} the error is no lower than the Euclidean one."),
    }
}
