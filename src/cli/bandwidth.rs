//! `graphband bandwidth`: each class's moments, bandwidth and label complexity.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::console::Console;
use super::format::{TextTable, format_count, format_number, format_percent, format_quantity};
use super::graph_args::LaplacianArgs;
use super::graph_source::{GraphOrRows, GraphSource, GraphSourceArgs};
use super::report::{PhaseTimer, print_graph_report};
use super::sketch_source::{SketchModeArgs, SketchOrSource};
use super::{input, parse};
use crate::io::{Output, Wanted};
use crate::learn::{ClassReport, Difficulty, DifficultyReport};
use crate::sketch::SketchQuery;
use crate::{Labels, Laplacian, LaplacianKind, Purpose, Result, Share, Tail, plot};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphband bandwidth points.csv
  graphband bandwidth points.npy --labels labels.npy --sigma 0.1 -m 1,20,60 --plot energy.svg")]
pub struct BandwidthArgs {
    /// The orders m of the moments ω_m
    #[arg(short, value_name = "M1,M2", value_delimiter = ',', default_value = "1,2,5,10,20", value_parser = parse::moment_order)]
    m: Vec<usize>,
    /// The share of a class's energy that may lie above its bandwidth [default: 1e-4, or as σ's schedule sets it]
    #[arg(long, value_name = "SHARE")]
    tail: Option<f64>,
    /// Only this class; repeat for more
    #[arg(long, value_name = "NAME")]
    class: Vec<String>,
    /// Skip the eigenvalue count, and report no label share
    #[arg(long)]
    no_label_share: bool,
    /// Build the graph on the labelled rows alone, and predict no label
    #[arg(long)]
    labeled_only: bool,
    /// Draw each class's energy over frequency
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    laplacian: LaplacianArgs,
    #[command(flatten)]
    sketch: SketchModeArgs,
}

pub fn run(args: BandwidthArgs, console: &Console) -> anyhow::Result<()> {
    let difficulty = Difficulty {
        order: args.m.iter().copied().max().unwrap_or(1),
        tail: args.tail.map(Tail::new).transpose()?,
        classes: args.class.clone(),
        skips_label_share: args.no_label_share,
        seed: console.seed,
    };
    let figure = args.plot.as_ref().map(|path| Output::svg(path, &args.source.paths())).transpose()?;
    let (source, annotations, mut timer) = args.sketch.read(&args.source, Wanted::Classes, console)?;
    let (graph, report) = match source {
        SketchOrSource::Sketch(sketch, query) => {
            let analysis = sketch.analyze_classes(&args.class, &args.complete_query(query, &difficulty))?;
            let report = difficulty.report_sketch(&analysis)?;
            (analysis.laplacian, report)
        }
        SketchOrSource::Source(source) => {
            args.measure_source(source, input::classes(&annotations)?, &difficulty, &mut timer, console)?
        }
    };
    timer.solve = timer.lap();

    if let Some(figure) = figure {
        let classes = Vec::from_iter(report.classes.iter().map(|class| class.measured.clone()));
        figure.write_bytes(plot::draw_energy(&classes, report.tail.get()))?;
    }
    add_notes(&report, console);
    let results = json!({
        "laplacian": args.laplacian.laplacian,
        "tail": report.tail.get(),
        "classes": Vec::from_iter(report.classes.iter().map(|class| args.format_json(class))),
        "predicted_labels": report.predicted_labels,
        "suspect_labels": report.suspect_rows.len(),
        "suspect_rows": report.suspect_rows,
    });
    let is_density = graph.summary().is_density && args.laplacian.laplacian == LaplacianKind::Combinatorial;
    let text = if is_density { args.format_densities(&report) } else { args.format_ranking(&report) };
    print_graph_report(console, graph.summary(), &annotations, &timer, results, text)
}

/// The rows that are measured.
struct RowSelection {
    source: GraphSource,
    labels: Labels,
    /// Their indices in the input, unless they are all its rows.
    rows: Option<Vec<u32>>,
}

impl RowSelection {
    fn select(self, rows: Vec<u32>) -> Result<Self> {
        let get_input_row = |&row: &u32| self.rows.as_ref().map_or(row, |rows| rows[row as usize]);
        Ok(Self {
            rows: Some(rows.iter().map(get_input_row).collect()),
            labels: self.labels.gather_rows(&rows)?,
            source: self.source.select_rows(&rows)?,
        })
    }
}

/// Extends sampled `rows` by a row of every class, and by all labelled rows if those are scarce.
fn add_scarce_labels(mut rows: Vec<u32>, labels: &Labels) -> Vec<u32> {
    let mut is_present = vec![false; labels.names().len()];
    let is_scarce = labels.labeled_rows().count() < rows.len() / 50;
    let is_kept =
        |&(_, class): &(u32, u32)| !std::mem::replace(&mut is_present[class as usize], true) || is_scarce;
    rows.extend(labels.labeled_rows().filter(is_kept).map(|(row, _)| row));
    rows.sort_unstable();
    rows.dedup();
    rows
}

fn add_notes(report: &DifficultyReport, console: &Console) {
    if report.predicted_labels > 0 {
        input::note_predicted_labels(report.predicted_labels, console);
    }
    if !report.suspect_rows.is_empty() {
        let labels = format_quantity(report.suspect_rows.len(), "suspect label");
        console.note(format_args!(
            "{labels}, isolated among another class; the denoised values replace each by that class"
        ));
    }
    let unconverged = report.classes.iter().filter(|class| !class.measured.bandwidth.converged).count();
    if unconverged > 0 {
        let bandwidths = format_quantity(unconverged, "bandwidth");
        console.note(format_args!("{bandwidths} did not converge; use the bracket of each value marked ~"));
    }
}

/// The header of a table column, and its cell for a class.
type Column<'a> = (String, Box<dyn Fn(&ClassReport) -> Option<String> + 'a>);

fn create_column<'a>(
    header: impl Into<String>,
    format_cell: impl Fn(&ClassReport) -> Option<String> + 'a,
) -> Column<'a> {
    (header.into(), Box::new(format_cell))
}

fn format_share(share: Share) -> String {
    format!("{} ± {}", format_percent(share.value), format_percent(share.error))
}

impl BandwidthArgs {
    fn complete_query(&self, query: SketchQuery, difficulty: &Difficulty) -> SketchQuery {
        let tail = difficulty.tail.unwrap_or(query.tail);
        SketchQuery { order: difficulty.order, tail, laplacian: self.laplacian.laplacian, ..query }
    }

    /// Measures rows in memory. A sketch has no rows to predict or to name as suspect, so it is used only
    /// for complete labels, and by default only for clean ones.
    fn measure_source(
        &self,
        source: GraphSource,
        labels: &Labels,
        difficulty: &Difficulty,
        timer: &mut PhaseTimer,
        console: &Console,
    ) -> Result<(Laplacian, DifficultyReport)> {
        let mut selection = RowSelection { source, labels: labels.clone(), rows: None };
        if self.labeled_only
            && let Some(rows) = input::list_labeled_rows(labels, console)
        {
            selection = selection.select(rows)?;
        }
        let RowSelection { source, labels, .. } = &selection;
        difficulty.check_labels(labels)?;
        if !labels.codes().contains(&Labels::NONE)
            && let Some((sketch, query)) = self.sketch.sketch_source(source, Some(labels))?
            && let Some(analysis) = sketch.try_analyze_classes(&self.complete_query(query, difficulty))?
            && let Some(report) = match query.max_nodes {
                Some(_) => difficulty.report_clean_sketch(&analysis)?,
                None => Some(difficulty.report_sketch(&analysis)?),
            }
        {
            return Ok((analysis.laplacian, report));
        }
        let graph = match source.build_or_subsample(console)? {
            GraphOrRows::Graph(graph) => graph,
            GraphOrRows::Rows(rows) => {
                let rows = add_scarce_labels(rows, labels);
                selection = selection.select(rows)?;
                selection.source.build_laplacian(Purpose::Spectrum, console)?
            }
        };
        let graph = graph.with_kind(self.laplacian.laplacian)?;
        timer.build = timer.lap();
        let mut report = difficulty.measure(&graph, selection.source.get_points(), &selection.labels)?;
        if let Some(rows) = selection.rows {
            report.suspect_rows.iter_mut().for_each(|row| *row = rows[*row] as usize);
        }
        Ok((graph, report))
    }

    fn format_json(&self, report: &ClassReport) -> Value {
        let measured = &report.measured;
        json!({
            "class": measured.class,
            "count": measured.count,
            "omega": self.m.iter().map(|&m| (m.to_string(), json!(measured.moments.omega(m)))).collect::<Map<_, _>>(),
            "bandwidth": measured.bandwidth.value,
            "bracket": measured.bandwidth.bracket,
            "converged": measured.bandwidth.converged,
            "products": measured.bandwidth.products,
            "label_share": report.label_share.map(|share| share.value),
            "label_share_error": report.label_share.map(|share| share.error),
            "bandwidth_interval": report.bandwidth_interval,
            "label_share_interval": report.label_share_interval,
            "denoised_bandwidth": report.denoised_bandwidth,
            "denoised_label_share": report.denoised_label_share.map(|share| share.value),
        })
    }

    /// The table for a graph whose frequencies are densities.
    fn format_densities(&self, report: &DifficultyReport) -> String {
        let mut columns = self.list_columns(&self.m, report);
        // With predicted labels, the interval is the uncertainty, and the numerical error is far below it.
        columns.push(create_column("label share", |class| match class.label_share_interval {
            Some(_) => class.label_share.map(|share| format_percent(share.value)),
            None => class.label_share.map(format_share),
        }));
        columns.push(create_column("90% interval", |class| {
            Some(class.label_share_interval?.map(format_percent).join(" to "))
        }));
        if !report.suspect_rows.is_empty() {
            columns.push(create_column("denoised", |class| {
                Some(format_percent(class.denoised_label_share?.value))
            }));
        }
        let share_legend = "To recover a class exactly takes labels on about its label share of the points, well chosen.\n\
                            Good accuracy usually takes far fewer.";
        format!(
            "{}\nA class has {:.1e} of its energy above its bandwidth.\n\
             It estimates the highest density of points on the class's boundary.\n{}",
            format_table(&Vec::from_iter(&report.classes), &columns),
            report.tail.get(),
            if self.no_label_share { "" } else { share_legend }
        )
    }

    /// The table for any other graph. There ω_1 tracks a class's error, and the label share does not.
    fn format_ranking(&self, report: &DifficultyReport) -> String {
        let mut classes = Vec::from_iter(&report.classes);
        classes.sort_by(|a, b| b.measured.moments.omega(1).total_cmp(&a.measured.moments.omega(1)));
        let orders = Vec::from_iter([1].into_iter().chain(self.m.iter().copied().filter(|&m| m > 1)));
        format!(
            "{}\nThe hardest class is first, by ω_1: the weight of the edges that leave the class, per row.\n\
             On this graph a bandwidth is no density, and says nothing about the number of labels to collect.\n\
             A class has {:.1e} of its energy above its bandwidth; that energy can lift a high moment above it.",
            format_table(&classes, &self.list_columns(&orders, report)),
            report.tail.get()
        )
    }

    fn list_columns(&self, orders: &[usize], report: &DifficultyReport) -> Vec<Column<'static>> {
        let mut columns = vec![
            create_column("class", |class| Some(class.measured.class.clone())),
            create_column("count", |class| Some(format_count(class.measured.count))),
        ];
        columns.extend(orders.iter().map(|&m| {
            create_column(format!("ω_{m}"), move |class| {
                Some(format_number(class.measured.moments.omega(m)))
            })
        }));
        columns.push(create_column("bandwidth", |ClassReport { measured, .. }| {
            Some(format!(
                "{}{}",
                if measured.bandwidth.converged { "" } else { "~" },
                format_number(measured.bandwidth.value)
            ))
        }));
        let header = if report.predicted_labels > 0 { "90% interval" } else { "bracket" };
        columns.push(create_column(header, |class| {
            Some(
                class
                    .bandwidth_interval
                    .unwrap_or(class.measured.bandwidth.bracket)
                    .map(format_number)
                    .join(" to "),
            )
        }));
        if !report.suspect_rows.is_empty() {
            columns.push(create_column("denoised", |class| Some(format_number(class.denoised_bandwidth))));
        }
        columns
    }
}

/// The table of the columns that have cells.
fn format_table(classes: &[&ClassReport], columns: &[Column]) -> TextTable {
    let columns = Vec::from_iter(
        columns.iter().filter(|(_, format_cell)| classes.iter().any(|class| format_cell(class).is_some())),
    );
    let mut table = TextTable::new(columns.iter().map(|(header, _)| header));
    for class in classes {
        table.add_row(columns.iter().map(|(_, format_cell)| format_cell(class).unwrap_or_default()));
    }
    table
}
