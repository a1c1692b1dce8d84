//! `graphband budget`: the accuracy that a number of labels gives.

use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::dataset_args::{ScalingArgs, describe_scaling};
use super::format::{TextTable, format_count, format_percent};
use super::graph_source::GraphSourceArgs;
use super::report::print_graph_report;
use super::{input, parse};
use crate::io::{Output, Wanted};
use crate::learn::{Budget, BudgetOptions};
use crate::plot;

#[derive(clap::Args)]
#[command(
    after_help = "It hides all labels but those that select chooses, and scores predict on the other rows.

Example:
  graphband sample -n 2000 -o labeled.csv
  graphband budget labeled.csv --accuracy 0.95,0.99 --plot budget.svg"
)]
pub struct BudgetArgs {
    /// The accuracies to find the number of labels for
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "0.9,0.95,0.99", value_parser = parse::positive)]
    accuracy: Vec<f64>,
    /// The largest number of labels to try [default: 1,000 or 20 a class, and at most half the points]
    #[arg(long, value_name = "B", value_parser = parse::count)]
    max_count: Option<usize>,
    /// Runs for each number of labels, with consecutive seeds
    #[arg(long, value_name = "R", default_value_t = BudgetOptions::default().repeats, value_parser = parse::count)]
    repeats: usize,
    /// Draw the accuracy over the number of labels
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    scaling: ScalingArgs,
}

pub fn run(args: BudgetArgs, console: &Console) -> anyhow::Result<()> {
    let options = BudgetOptions {
        accuracies: args.accuracy,
        max_count: args.max_count,
        repeats: args.repeats,
        seed: console.seed,
    };
    options.check()?;
    let figure = args.plot.map(|path| Output::svg(path, &args.source.paths())).transpose()?;
    let read_options = args.source.input.options(Wanted::Classes);
    let (dataset, annotations, mut timer) =
        args.scaling.read_dataset(&args.source, read_options, true, console)?;
    let learner = dataset.build_learner(None, console.seed)?;
    timer.build = timer.lap();
    let budget = dataset.measure_budget(input::classes(&annotations)?, &options)?;
    timer.solve = timer.lap();
    figure.map(|figure| figure.write_bytes(plot::draw_budget(&budget))).transpose()?;
    timer.write = timer.lap();

    let mut results = json!({ "repeats": options.repeats, "curve": budget.curve, "targets": budget.targets });
    let scaling = describe_scaling(learner.scaling(), &annotations, &mut results);
    let text = format!("{}{scaling}", format_budget(&budget));
    print_graph_report(console, learner.learner().summary(), &annotations, &timer, results, text)
}

fn format_budget(Budget { curve, targets }: &Budget) -> String {
    let mut table = TextTable::new(["labels", "selected", "s.d.", "random"]);
    for point in curve {
        let [accuracy, random] = [point.accuracy, point.random_accuracy].map(format_percent);
        table.add_row([
            format_count(point.count),
            accuracy,
            format!("{:.1}", 100.0 * point.accuracy_sd),
            random,
        ]);
    }
    let max_count = format_count(curve.last().map_or(0, |point| point.count));
    let lines = targets.iter().map(|target| match (format_percent(target.accuracy), target.count) {
        (accuracy, Some(count)) => format!("{accuracy} takes {} selected labels.\n", format_count(count)),
        (accuracy, None) => format!("{accuracy} is not reached with up to {max_count} labels.\n"),
    });
    format!("{table}\n{}", String::from_iter(lines))
}
