//! `graphband converge`: a sweep over n, compared with the theory.

use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::format::{
    TextTable, escape_controls, format_count, format_if_finite, format_number, format_percent,
};
use super::graph_args::{GraphArgs, LaplacianArgs};
use super::input::{self, InputArgs};
use super::model_args::ModelArgs;
use super::parse;
use super::report::PhaseTimer;
use crate::error::ensure;
use crate::io::Wanted;
use crate::learn::Difficulty;
use crate::models::Model;
use crate::sketch::SketchMode;
use crate::study::OutputDirectory;
use crate::study::converge::{
    ClassSummary, Decay, MeasurementSeries, Shard, Sweep, SweepKernel, SweepSource, SweepSummary, TailRule,
    TheoremConditions, is_format_1, run_shard, run_sweep,
};
use crate::{Result, Tail};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  graphband converge
  graphband converge --boundary S1,S3 -n 1e4,1e6,1e8,inf --repeats 3 -o sweep
  graphband converge points.csv")]
#[command(mut_arg("points", |arg| arg.conflicts_with_all(["model", "exponent", "boundary"])))]
#[command(mut_group("InputArgs", |options| options.requires("points")))]
#[command(mut_arg("sigma", |arg| arg.value_delimiter(',').value_name("S1,S2").help("σ at every n or, with --schedule, at n = 2500; each value is swept [default: from the data]")))]
#[command(mut_arg("radius", |arg| arg.help("Where the graph is cut: a distance, auto or inf [default: inf in d ≤ 3]")))]
pub struct ConvergeArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// The model's classes: S1 to S5 of mixture, or names in your file [default: the first]
    #[arg(long, value_name = "B1,B2", value_delimiter = ',')]
    boundary: Vec<String>,
    /// Only this class of POINTS; give it again for more
    #[arg(long, value_name = "NAME", requires = "points")]
    class: Vec<String>,
    /// Subsample only the labelled rows of POINTS, and predict no label
    #[arg(long, requires = "points")]
    labeled_only: bool,
    /// The numbers of points, or inf for the population [default: 1e4,1e5,1e6, or 1/64, 1/16, 1/4 and all of POINTS]
    #[arg(short, value_name = "N1,N2", value_delimiter = ',', value_parser = parse_size)]
    n: Vec<SampleSize>,
    /// The orders of the moments ω_m [default: 1,2,5,10,20, or as remark1 sets it]
    #[arg(short, value_name = "M1,M2", value_delimiter = ',', value_parser = parse::count)]
    m: Vec<usize>,
    /// Runs at every n, or at each n in turn
    #[arg(long, value_name = "R", value_delimiter = ',', default_value = "5", value_parser = parse::count)]
    repeats: Vec<usize>,
    /// A directory for the runs, tables and figures; the same command again resumes
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Do only share I (from 0) of N; the command without it completes and merges the directory
    #[arg(long, value_name = "I/N", requires = "output", value_parser = parse_shard)]
    shard: Option<Shard>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    schedule: ScheduleArgs,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    laplacian: LaplacianArgs,
    /// The kernel: Gaussian, or constant within the radius σ
    #[arg(long, default_value = "gaussian", value_parser = parse::choice::<SweepKernel>(), help_heading = "Graph")]
    kernel: SweepKernel,
    /// Replace the points by a sketch, whose cost does not grow with n
    #[arg(long, default_value = "auto", value_parser = parse::choice::<SketchMode>(), help_heading = "Graph")]
    sketch: SketchMode,
}

/// `None` is n = ∞.
type SampleSize = Option<usize>;

#[derive(clap::Args)]
#[command(next_help_heading = "Schedule")]
struct ScheduleArgs {
    /// How σ falls: as n^(-1/(d+3)), not at all, as n^(-P), or by the paper's Remark 1
    #[arg(long, value_name = "S", value_parser = ["default", "fixed", "power", "remark1"])]
    schedule: Option<String>,
    /// The P of power, from 0 to 1
    #[arg(long, value_name = "P", value_parser = parse::finite, required_if_eq("schedule", "power"))]
    power: Option<f64>,
    /// In remark1, σ falls as n^(-X/(md)) [default: 0.5]
    #[arg(long, value_parser = parse::positive)]
    x: Option<f64>,
    /// In remark1, m = M0·(ln n)^Y [default: 0.4]
    #[arg(long, value_parser = parse::positive)]
    y: Option<f64>,
    /// The M0 of remark1 [default: 8]
    #[arg(long, value_parser = parse::positive)]
    m0: Option<f64>,
    /// The share of a class's energy above its bandwidth, at every n
    #[arg(long, value_name = "SHARE", value_parser = parse::positive, conflicts_with = "reference_tail")]
    tail: Option<f64>,
    /// That share at n = 2500, from where it falls with σ [default: 1e-4]
    #[arg(long, value_name = "SHARE", value_parser = parse::positive)]
    reference_tail: Option<f64>,
}

fn parse_size(text: &str) -> Result<SampleSize, String> {
    if text.eq_ignore_ascii_case("inf") { Ok(None) } else { parse::count(text).map(Some) }
}

fn parse_shard(text: &str) -> Result<Shard, String> {
    let parts = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    let shard = parts.filter(|(index, count)| index < count).map(|(index, count)| Shard { index, count });
    shard.ok_or_else(|| "expected I/N with I from 0 to N - 1, such as 0/8".into())
}

pub fn run(args: ConvergeArgs, console: &Console) -> anyhow::Result<()> {
    let graph = args.graph.options()?;
    let sweep = Sweep {
        sizes: args.n.iter().copied().flatten().collect(),
        includes_infinity: args.n.contains(&None),
        orders: args.m.clone(),
        repeats: args.repeats.clone(),
        sigmas: args.graph.sigma.clone(),
        decay: args.schedule.select_decay(graph.sigma.is_some())?,
        tail: args.schedule.select_tail(),
        graph,
        kernel: args.kernel,
        laplacian: args.laplacian.laplacian,
        sketch: args.sketch,
        seed: console.seed,
    };
    let mut timer = PhaseTimer::start();
    let model = args.model.read()?;
    let inputs: Vec<_> = args.input.paths().into_iter().chain(args.model.file()).collect();
    let directory = args.output.as_ref().map(|path| OutputDirectory::create(path, &inputs)).transpose()?;
    let source = args.read_source(&model, directory.as_ref(), console)?;
    timer.read = timer.lap();

    if let Some((shard @ Shard { index, count }, directory)) = args.shard.zip(directory.as_ref()) {
        let [runs, parts] = run_shard(&sweep, &source, directory, shard)?;
        let text = format!(
            "shard {index}/{count} has {runs} run(s) and {parts} part(s) of split runs; the command without --shard merges them"
        );
        return console
            .print_result(&json!({ "shard": index, "shards": count, "runs": runs, "parts": parts }), text);
    }
    let summary = run_sweep(&sweep, &source, directory.as_ref())?;
    timer.build = summary.build_seconds;
    timer.solve = timer.lap() - timer.build;
    add_notes(&summary, console);
    let mut json = summary.to_json();
    json["notes"] = json!(console.notes());
    json["seconds"] = json!(timer);
    console.print_result(&json, format_summary(&summary))
}

fn add_notes(summary: &SweepSummary, console: &Console) {
    let rows = summary.list_rows();
    if rows.iter().any(|row| row.unconverged > 0) {
        console.note("some bandwidths did not converge; `unconverged` counts them");
    }
    if rows.iter().any(|row| row.prediction == "asymptotic") {
        console.note("some predictions are asymptotic in σ, for the complete graph; a truncated graph lies a little below them");
    }
    if summary.graph["kind"] == "knn" {
        console.note("the frequencies of a nearest-neighbour graph fall with n and have no limit, so compare the label shares");
    }
}

impl ConvergeArgs {
    fn read_source<'a>(
        &self,
        model: &'a Model,
        directory: Option<&OutputDirectory>,
        console: &Console,
    ) -> Result<SweepSource<'a>> {
        if self.input.points.is_none() {
            let named = self.boundary.iter().map(|name| model.boundary(name)).collect::<Result<Vec<_>>>()?;
            return SweepSource::model(
                model,
                &if named.is_empty() { vec![&model.boundaries()[0]] } else { named },
            );
        }
        let (mut points, annotations) = self.input.read(&self.input.options(Wanted::Classes), console)?;
        let mut labels = input::classes(&annotations)?.clone();
        let difficulty = Difficulty { classes: self.class.clone(), ..Difficulty::default() };
        let is_labeled_only = self.labeled_only || is_format_1(directory)?;
        if is_labeled_only && let Some(rows) = input::list_labeled_rows(&labels, console) {
            points = points.gather_rows(&rows);
            labels = labels.gather_rows(&rows)?;
        }
        difficulty.check_labels(&labels)?;
        let missing_count = labels.len() - labels.labeled_rows().count();
        let checksum = SweepSource::compute_checksum(&points, &difficulty.select_classes(&labels)?);
        if missing_count > 0 {
            labels = difficulty.complete_labels(&points, &labels)?;
            input::note_predicted_labels(missing_count, console);
        }
        SweepSource::subsamples(points, difficulty.select_classes(&labels)?, checksum)
    }
}

impl ScheduleArgs {
    /// Without --schedule, the constants that are given say which one is meant.
    fn select_decay(&self, has_sigma: bool) -> Result<Decay> {
        let has_remark1 = self.x.or(self.y).or(self.m0).is_some();
        let implied = [("power", self.power.is_some()), ("remark1", has_remark1), ("fixed", has_sigma)];
        let implied = implied.into_iter().find_map(|(name, given)| given.then_some(name));
        let name = self.schedule.as_deref().or(implied).unwrap_or("default");
        ensure!(self.power.is_none() || name == "power", Option, "--power is for --schedule power");
        ensure!(!has_remark1 || name == "remark1", Option, "--x, --y and --m0 are for --schedule remark1");
        let x = self.x.unwrap_or(0.5);
        let y = self.y.unwrap_or(0.4);
        let m0 = self.m0.unwrap_or(8.0);
        Ok(match name {
            "default" => Decay::Default,
            "remark1" => Decay::Remark1 { x, y, m0 },
            _ => Decay::Power(self.power.unwrap_or(0.0)),
        })
    }

    fn select_tail(&self) -> TailRule {
        let proportional = TailRule::Proportional(self.reference_tail.unwrap_or(Tail::default().get()));
        self.tail.map_or(proportional, TailRule::Fixed)
    }
}

fn format_summary(summary: &SweepSummary) -> String {
    let rows = summary.list_rows();
    let mut sizes = TextTable::new(["n", "σ", "tail"]);
    let lines =
        rows.iter().map(|row| [format_size(row.n), format_number(row.sigma), format_number(row.tail)]);
    indexmap::IndexSet::<_>::from_iter(lines).into_iter().for_each(|line| sizes.add_row(line));
    let mut text = format!("{sizes}\n");
    for class in &summary.classes {
        text += &format!("class {}\n{}\n", escape_controls(&class.title), format_class_table(class));
    }
    text += match rows.iter().any(|row| row.cut_predicted.is_finite()) {
        true => {
            "`predicted` is the value for n = ∞ at each run's own m, σ and tail, and `off` the mean's distance from it.\n\
`limit` is the value as σ → 0 too; for ω_m it is that of `scaled`, as m grows.\n"
        }
        false => "`off` is the mean's distance from that at the largest n.\n",
    };
    text += "The relative error and spread go as n to the power of their rates, which have 95% intervals.\n";
    text.extend(summary.conditions.iter().map(format_conditions));
    if let Some(error) = summary.runs.iter().filter_map(|run| run["sketch_error"].as_f64()).reduce(f64::max) {
        text += &format!("Runs on sketches have an estimated error of at most {}.\n", format_percent(error));
    }
    text
}

fn format_size(n: SampleSize) -> String {
    n.map_or("inf".into(), format_count)
}

fn format_conditions(conditions: &TheoremConditions) -> String {
    let failures = [
        (!conditions.sigma_vanishes, "σ does not tend to 0"),
        (!conditions.order_grows, "m does not grow"),
        (conditions.sigma_vanishes && !conditions.rate_conditions, "σ falls too fast for the highest m"),
    ];
    match &Vec::from_iter(failures.iter().filter(|failure| failure.0).map(|failure| failure.1))[..] {
        [] => format!("The schedule meets the conditions of Theorem {}.\n", conditions.theorem),
        reasons => format!(
            "The schedule does not meet the conditions of Theorem {}: {}.\n",
            conditions.theorem,
            reasons.join(", and ")
        ),
    }
}

/// Columns without a value are omitted, as the theory is for a file.
fn format_class_table(class: &ClassSummary) -> TextTable {
    let header =
        ["", "n", "measured", "s.d.", "predicted", "off", "scaled", "limit", "error rate", "spread rate"];
    let lines = Vec::from_iter(class.series.iter().flat_map(format_series));
    let columns =
        Vec::from_iter((0..header.len()).filter(|&column| lines.iter().any(|line| !line[column].is_empty())));
    let mut table = TextTable::new(columns.iter().map(|&column| header[column]));
    lines.iter().for_each(|line| table.add_row(columns.iter().map(|&column| &line[column])));
    table
}

fn format_series(series: &MeasurementSeries) -> Vec<[String; 10]> {
    let mut lines = Vec::new();
    for measurement in &series.measurements {
        let measured = measurement.measured;
        let values = [measured.mean, measured.sd, measurement.predicted, measurement.scaled, series.limit];
        let [mean, sd, predicted, scaled, limit] = values.map(|x| format_if_finite(x, format_number));
        let deviation = measurement
            .n
            .map_or(f64::NAN, |_| 100.0 * (measured.mean / series.get_reference(measurement) - 1.0));
        let deviation = format_if_finite(deviation, |percent| format!("{percent:+.2}%"));
        let n = format_size(measurement.n);
        lines.push(["", &n, &mean, &sd, &predicted, &deviation, &scaled, &limit, "", ""].map(String::from));
    }
    lines[0][0] = series.quantity.replace('_', " ").replace("omega ", "ω_");
    for (cell, rate) in lines[0][8..].iter_mut().zip([&series.error, &series.spread]) {
        cell.extend(
            rate.interval.map(|[low, high]| format!("{:.2} [{low:.2}, {high:.2}]", rate.law.exponent)),
        );
    }
    lines
}
