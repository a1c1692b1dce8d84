//! The report of a command that builds a graph: its summary, the results, notes and timings.

use std::fmt::Display;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::console::Console;
use super::format::{format_count, format_number, format_percent, format_quantity};
use crate::choice::Choice as _;
use crate::io::Annotations;
use crate::io::cell::format_list;
use crate::{GraphKind, SketchSummary, Summary};

/// The duration of each phase of a command, in seconds.
#[derive(Serialize)]
pub struct PhaseTimer {
    pub read: f64,
    pub build: f64,
    pub solve: f64,
    pub write: f64,
    #[serde(skip)]
    lap_start: Instant,
}

impl PhaseTimer {
    pub fn start() -> Self {
        Self { read: 0.0, build: 0.0, solve: 0.0, write: 0.0, lap_start: Instant::now() }
    }

    /// The seconds since the previous lap.
    pub fn lap(&mut self) -> f64 {
        std::mem::replace(&mut self.lap_start, Instant::now()).elapsed().as_secs_f64()
    }
}

/// Prints the summary of `graph`, followed by the command's `results` or `text`.
pub fn print_graph_report(
    console: &Console,
    graph: &Summary,
    annotations: &Annotations,
    timer: &PhaseTimer,
    results: Value,
    text: impl Display,
) -> anyhow::Result<()> {
    let mut report = json!({ "graph": graph, "features": annotations.features });
    results.as_object().into_iter().flatten().for_each(|(key, value)| report[key] = value.clone());
    report["notes"] = json!(console.notes());
    report["seconds"] = json!(timer);
    console.print_result(&report, format_args!("{}\n{text}", describe_graph(graph, annotations)))
}

/// The header of a text report: the points and their graph.
fn describe_graph(summary: &Summary, Annotations { features, categories, .. }: &Annotations) -> String {
    let features_text = format_list(features);
    let points = match summary.d {
        Some(_) if features.is_empty() => {
            format!("with the categorical features {}", format_list(categories))
        }
        Some(_) if !categories.is_empty() => {
            format!(
                "with the numeric features {features_text}, and the categorical features {}",
                format_list(categories)
            )
        }
        Some(d) if d == features.len() => format!("with the features {features_text}"),
        Some(d) => format!("in {}, from the features {features_text}", format_quantity(d, "dimension")),
        None => "from a file".into(),
    };
    let points = match summary.intrinsic_dimension.filter(|&dimension| Some(dimension) != summary.d) {
        Some(dimension) => format!("{points}; intrinsic dimension {dimension}"),
        None => points,
    };
    let [sigma, radius] = [summary.sigma, summary.radius].map(|x| format_number(x.unwrap_or(f64::NAN)));
    let kind = match summary.kind {
        GraphKind::Gaussian if summary.is_complete() => format!("Gaussian, σ = {sigma}, complete"),
        GraphKind::Gaussian => {
            let dropped = format_percent(summary.dropped_mass.unwrap_or(f64::NAN));
            format!("Gaussian, σ = {sigma}, cut at {radius}, which drops {dropped} of the kernel's mass")
        }
        GraphKind::Knn => {
            let recall = summary.recall.map(|recall| format!(", approximate (sampled recall {recall:.3})"));
            format!("the {} nearest neighbours{}", summary.k.unwrap_or_default(), recall.unwrap_or_default())
        }
        GraphKind::File => "as given".into(),
    };
    let size = match summary.sketch {
        Some(SketchSummary { nodes, cell_width, error }) => format!(
            "a sketch of {} in cells of width {}, with an estimated error of {}",
            format_quantity(nodes, "node"),
            format_number(cell_width),
            format_percent(error)
        ),
        None => format!(
            "{}, {}, {}",
            format_quantity(summary.edges as usize, "edge"),
            format_quantity(summary.components, "component"),
            format_quantity(summary.isolated, "isolated point")
        ),
    };
    let n = format_count(summary.n);
    format!("points  {n} {points}\ngraph   {kind}\n        {size}; operator {}\n", summary.operator.name())
}
