//! `graphband predict`: a class for every row, from a few.

use std::path::PathBuf;

use clap::builder::ArgPredicate;
use serde_json::json;

use super::console::Console;
use super::dataset_args::{ScalingArgs, describe_scaling};
use super::format::{TextTable, format_number, format_percent, format_quantity};
use super::graph_source::GraphSourceArgs;
use super::prediction_output::{PredictionFiles, count_classes};
use super::report::print_graph_report;
use super::{apply_model, input, parse};
use crate::choice::Choice as _;
use crate::io::{Annotations, Output, ReadOptions, TableFile, Wanted};
use crate::learn::{
    CommitteeWeights, Cutoff, Dataset, Learner, Method, PredictOptions, Prediction, Suspect, Validation,
};
use crate::{Labels, plot};

#[derive(clap::Args)]
#[command(after_help = "Leave the label of a row blank to have it predicted.

Examples:
  graphband sample -n 1e5 --labeled 50 -o few.csv
  graphband predict few.csv --validate -o predicted.csv --plot predicted.svg
  graphband predict few.csv --audit suspects.csv --save-model few.model
  graphband predict few.csv --model few.model -o scored.csv
  graphband predict --graph friends.txt --labels known.txt -o predicted.csv")]
pub struct PredictArgs {
    /// The columns `prediction` and `confidence` as .csv or .parquet, or the predictions alone as .npy
    #[arg(long, short, value_name = "FILE", required_unless_present_any = ["validate", "plot", "scores", "audit", "save_model"])]
    output: Option<PathBuf>,
    /// smooth suits any labels; the paper's bandlimited needs well-chosen ones
    #[arg(long, value_name = "M", default_value = "smooth", value_parser = parse::choice::<Method>())]
    #[arg(default_value_if("cutoff", ArgPredicate::IsPresent, "bandlimited"))]
    method: Method,
    /// The frequency θ of bandlimited [default: that with an eigenvalue below it for each label]
    #[arg(long, value_name = "T", value_parser = parse::positive)]
    cutoff: Option<f64>,
    /// The weight of the labels on the graph, which then predicts alone; inf holds them fixed, and calibrates nothing
    #[arg(long, value_name = "W", default_value = "auto", value_parser = parse_label_weight)]
    label_weight: LabelWeight,
    /// Estimate the frequency below which the labelled rows determine any signal
    #[arg(long)]
    estimate_cutoff: bool,
    /// Cross-validate on the labels, against a nearest-label baseline, to see whether the graph helps
    #[arg(long)]
    validate: bool,
    /// Write every class's probability, one column for each
    #[arg(long, value_name = "FILE")]
    scores: Option<PathBuf>,
    /// Draw the points in the colours of their predictions
    #[arg(long, value_name = "FILE.svg", conflicts_with = "graph")]
    plot: Option<PathBuf>,
    /// Write the labelled rows, the most suspect first: row, label, suggested, score
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// Save the preprocessing, the points and the fitted models, for --model
    #[arg(long, value_name = "FILE", conflicts_with = "graph")]
    save_model: Option<PathBuf>,
    /// Predict POINTS with a saved model; their columns are matched by name
    #[arg(long, value_name = "FILE", conflicts_with_all = [
        "graph", "method", "cutoff", "label_weight", "estimate_cutoff", "validate", "plot", "audit", "save_model",
        "labels", "scaling", "categorical", "standardize", "pca", "metric", "sigma", "radius", "weights",
        "intrinsic_dimension", "knn", "neighbors", "operator",
    ])]
    model: Option<PathBuf>,
    #[command(flatten)]
    source: GraphSourceArgs,
    #[command(flatten)]
    scaling: ScalingArgs,
}

/// `None` is `auto`. The alias keeps clap from treating the option as absent.
type LabelWeight = Option<f64>;

fn parse_label_weight(text: &str) -> Result<LabelWeight, String> {
    let weight = text.parse().ok().filter(|&weight: &f64| weight > 0.0);
    if weight.is_some() || text == "auto" {
        Ok(weight)
    } else {
        Err("expected auto, inf or a number above 0".into())
    }
}

pub fn run(args: PredictArgs, console: &Console) -> anyhow::Result<()> {
    let method = args.method.with_cutoff(args.cutoff)?;
    let options = PredictOptions { method, label_weight: args.label_weight, seed: console.seed };
    options.check()?;
    let inputs = Vec::from_iter(args.source.paths().into_iter().chain(args.model.as_deref()));
    let files = PredictionFiles::new(&args.output, &args.scores, &inputs)?;
    if let Some(path) = &args.model {
        return apply_model::run(path, &args.source.input, files, console);
    }
    let audit_file = args.audit.as_ref().map(|path| TableFile::new(path, &inputs)).transpose()?;
    anyhow::ensure!(
        !audit_file.as_ref().is_some_and(TableFile::is_array),
        "--audit writes class names, so it requires .csv, .tsv or .parquet"
    );
    let model_file = args.save_model.as_ref().map(|path| Output::new(path, &inputs)).transpose()?;
    let figure = args.plot.as_ref().map(|path| Output::svg(path, &inputs)).transpose()?;
    let passthrough = files.has_table() || audit_file.is_some();
    let read_options = ReadOptions { passthrough, ..args.source.input.options(Wanted::SomeClasses) };
    let (dataset, annotations, mut timer) =
        args.scaling.read_dataset(&args.source, read_options, false, console)?;
    let given = input::classes(&annotations)?;
    Learner::check_classes(given)?;
    let learner = dataset.build_learner(Some(given), console.seed)?;
    let dataset = figure.is_some().then_some(dataset);
    timer.build = timer.lap();

    let mut prediction = learner.predict(given, &options)?;
    let scores = files.has_scores().then(|| prediction.scores()).transpose()?;
    let folds = (args.validate || audit_file.is_some())
        .then(|| learner.cross_validate(given, &options))
        .transpose()?;
    let validation = folds.as_ref().filter(|_| args.validate).and_then(|folds| folds.validation);
    let cutoff = args.estimate_cutoff.then(|| learner.learner().cutoff_frequency(given)).transpose()?;
    let predicted = Labels::from_codes(given.names().to_vec(), std::mem::take(&mut prediction.classes))?;
    timer.solve = timer.lap();

    files.write(
        &annotations,
        &predicted,
        &prediction.confidence,
        given.names(),
        &scores.unwrap_or_default(),
    )?;
    if let Some((file, folds)) = audit_file.zip(folds) {
        write_audit(file, &folds.suspects, given, &annotations)?;
    }
    if let Some(file) = model_file {
        file.write_bytes(learner.to_model(given, &prediction)?.to_bytes()?)?;
    }
    if let Some((figure, dataset)) = figure.zip(dataset) {
        figure.write_bytes(draw_predictions(&args, &dataset, &predicted, &annotations, console.seed)?)?;
    }
    timer.write = timer.lap();

    add_notes(&prediction, &annotations, console);
    if args.validate && validation.is_none() {
        console.note(
            "too many classes have a single label for cross-validation; label at least two rows of each",
        );
    }
    let (classes, table) = count_classes(given.names(), Some(given), &predicted);
    let Prediction { labeled, unreached, converged, products, label_weight, weights, .. } = prediction;
    let name = args.method.name();
    let mut results = json!({
        "method": name,
        "labeled": labeled,
        "unreached": unreached,
        "converged": converged,
        "score_error": prediction.score_error,
        "iterations": prediction.iterations,
        "products": products,
        "label_weight": if label_weight.is_finite() { json!(label_weight) } else { json!("inf") },
        "model_weights": weights,
        "cutoff": prediction.cutoff,
        "cutoff_frequency": cutoff.map(|Cutoff { value, order, converged }| json!({ "value": value, "order": order, "converged": converged })),
        "validation": validation,
        "classes": classes,
    });
    let mut text = format!("{table}\n{name} from {}", format_quantity(labeled, "label"));
    text.extend(prediction.cutoff.map(|cutoff| format!(", at θ = {}", format_number(cutoff))));
    text.extend(label_weight.is_finite().then(|| format!(" of weight {label_weight}")));
    text += &format!("; it took {}\n", format_quantity(products, "product"));
    text += describe_scaling(learner.scaling(), &annotations, &mut results);
    text.extend(weights.and_then(describe_weights));
    text.extend(cutoff.map(describe_cutoff));
    text.extend(validation.map(|validation| describe_validation(name, validation)));
    print_graph_report(console, learner.learner().summary(), &annotations, &timer, results, text)
}

fn write_audit(
    file: TableFile,
    suspects: &[Suspect],
    given: &Labels,
    annotations: &Annotations,
) -> crate::Result<()> {
    let to_labels = |get_class: fn(&Suspect) -> u32| {
        Labels::from_codes(given.names().to_vec(), suspects.iter().map(get_class).collect())
    };
    let [labels, suggested] = [to_labels(|suspect| suspect.label)?, to_labels(|suspect| suspect.suggested)?];
    let table = annotations
        .create_table(suspects.len(), |index| suspects[index].row as usize)
        .integer("row", |index| suspects[index].row.into())
        .labels("label", &labels)
        .labels("suggested", &suggested)
        .real("score", |index| suspects[index].score);
    file.write(&table)
}

/// One or two numeric columns are drawn in their own units, unless an option transforms them.
fn draw_predictions(
    args: &PredictArgs,
    dataset: &Dataset,
    predicted: &Labels,
    annotations: &Annotations,
    seed: u64,
) -> crate::Result<String> {
    let given = input::classes(annotations)?;
    let numbers = dataset.features().and_then(|features| features.numbers());
    let points = match numbers.filter(|numbers| numbers.dim() <= 2 && !args.source.input.has_transform()) {
        Some(numbers) => Some(numbers.to_borrowed()),
        None => dataset.embed(Some(given), seed)?,
    };
    points.map_or(Ok(String::new()), |points| {
        plot::draw_predictions(&points, predicted, given, &annotations.features)
    })
}

fn add_notes(prediction: &Prediction, annotations: &Annotations, console: &Console) {
    if prediction.unreached > 0 {
        let outcome = match prediction.weights {
            _ if annotations.features.is_empty() && annotations.categories.is_empty() => "is left blank",
            Some(weights) if weights.graph < 0.5 => "is predicted by the other models",
            _ => "takes the nearest label",
        };
        let rows = format_quantity(prediction.unreached, "row");
        console.note(format_args!("no path leads from {rows} to a label; each {outcome}, with confidence 0"));
    }
    if prediction.relabeled > 0 {
        let rows = format_quantity(prediction.relabeled, "labelled row");
        console.note(format_args!("duplicate rows have different labels, so the prediction of {rows} is another label at the same position"));
    }
    if !prediction.converged {
        console.note("the solver reached its iteration limit, so rows far from the labels are inaccurate");
    }
    if prediction.labeled == prediction.confidence.len() {
        console.note("every row has a label already; leave some blank, or set --unlabeled");
    }
}

fn describe_weights(CommitteeWeights { graph, linear, forest }: CommitteeWeights) -> Option<String> {
    let members = [("the graph", graph), ("a linear model", linear), ("a forest", forest)];
    let parts = members
        .iter()
        .filter(|member| member.1 > 0.0)
        .map(|(name, weight)| format!("{name} {:.0}%", 100.0 * weight));
    (graph < 1.0).then(|| format!("The models are weighted: {}.\n", Vec::from_iter(parts).join(", ")))
}

fn describe_cutoff(Cutoff { value, order, converged }: Cutoff) -> String {
    let value = format_number(value);
    let relation = if converged { "at least" } else { "roughly (not converged)" };
    format!("The labelled rows have a cutoff frequency of {relation} {value}, estimated at order {order}.\n")
}

fn describe_validation(name: &str, Validation { folds, method, nearest }: Validation) -> String {
    let mut table = TextTable::new([&format!("{folds}-fold validation"), "accuracy", "balanced accuracy"]);
    for (name, scores) in [(name, method), ("nearest label", nearest)] {
        table.add_row([
            name.into(),
            format_percent(scores.accuracy),
            format_percent(scores.balanced_accuracy),
        ]);
    }
    format!("\n{table}")
}
