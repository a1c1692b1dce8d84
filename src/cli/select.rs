//! `graphband select`: the rows that are most worth a label.

use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::dataset_args::{ScalingArgs, describe_scaling};
use super::format::{escape_controls, format_quantity};
use super::graph_source::GraphSourceArgs;
use super::parse;
use super::report::print_graph_report;
use crate::Labels;
use crate::choice::Choice as _;
use crate::io::{ReadOptions, TableFile, Wanted};
use crate::learn::Selection;

#[derive(clap::Args)]
#[command(after_help = "Methods:
  cluster    the medoids of as many clusters, away from the rows that have labels
  uncertain  a spread-out batch of the least certain predictions; cluster until two classes are known
  pivot      the paper's, for predict --method bandlimited on small problems
  degree     the lowest degrees first

Examples:
  graphband select points.csv --count 20 -o rows.csv
  graphband select few.csv --count 10 --method uncertain -o next.csv")]
pub struct SelectArgs {
    /// How many rows to choose
    #[arg(long, value_name = "B", value_parser = parse::count)]
    count: usize,
    /// How to choose them
    #[arg(long, value_name = "M", default_value = "cluster", value_parser = parse::choice::<Selection>())]
    method: Selection,
    /// A column `row` that counts from 0, the best first: .csv, .npy or .parquet
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    scaling: ScalingArgs,
}

pub fn run(args: SelectArgs, console: &Console) -> anyhow::Result<()> {
    let file = TableFile::new(&args.output, &args.source.paths())?;
    let options =
        ReadOptions { passthrough: !file.is_array(), ..args.source.input.options(Wanted::SomeClasses) };
    let (dataset, annotations, mut timer) =
        args.scaling.read_dataset(&args.source, options, false, console)?;
    let mut labels = annotations.labels.as_ref().filter(|labels| !labels.names().is_empty());
    let is_complete = |labels: &mut &Labels| !labels.codes().contains(&Labels::NONE);
    if args.method != Selection::Uncertain && labels.take_if(is_complete).is_some() {
        console.note("every row has a label already, so the rows are chosen as if none had");
    }
    let is_exploring =
        args.method == Selection::Uncertain && labels.is_none_or(|labels| labels.names().len() < 2);
    if is_exploring {
        console.note(
            "fewer than two classes are known, so the rows are chosen by cluster, away from the labels",
        );
    }
    let learner = dataset.build_learner(labels, console.seed)?;
    drop(dataset);
    timer.build = timer.lap();
    let rows = learner.select(args.count, labels, args.method, console.seed)?;
    timer.solve = timer.lap();
    let table = annotations.create_table(rows.len(), |index| rows[index] as usize);
    file.write(&table.integer("row", |index| rows[index].into()))?;
    timer.write = timer.lap();

    let method = if is_exploring { Selection::Cluster } else { args.method }.name();
    let labeled = labels.map_or(0, |labels| labels.labeled_rows().count());
    let count = format_quantity(rows.len(), "row");
    let path = args.output.display();
    let text =
        format!("wrote {count} to {path}, chosen by {method} given {}", format_quantity(labeled, "label"));
    let mut results = json!({ "method": method, "labeled": labeled, "rows": rows });
    let text = format!(
        "{}\n{}",
        escape_controls(&text),
        describe_scaling(learner.scaling(), &annotations, &mut results)
    );
    print_graph_report(console, learner.learner().summary(), &annotations, &timer, results, text)
}
