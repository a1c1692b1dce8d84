//! `graphband predict --model`: a class for new rows, from a saved model.

use std::path::Path;

use serde_json::json;

use super::console::Console;
use super::format::format_quantity;
use super::input::InputArgs;
use super::prediction_output::{PredictionFiles, count_classes};
use super::report::PhaseTimer;
use crate::error::ensure;
use crate::io::cell::format_list;
use crate::io::{ReadOptions, Wanted, read_model};
use crate::{Error, Labels, Metric};

pub fn run(path: &Path, input: &InputArgs, files: PredictionFiles, console: &Console) -> anyhow::Result<()> {
    let mut timer = PhaseTimer::start();
    let model = read_model(path)?;
    let embedding = model.embedding();
    let categorical = embedding.categorical_names();
    let names = embedding.numeric_names();
    // The columns of an array have no names, so they are matched by their order.
    let is_named = !categorical.is_empty() || names.iter().any(|name| name.parse::<usize>().is_err());
    let mut options =
        ReadOptions { passthrough: files.has_table(), categorical, ..input.options(Wanted::Nothing) };
    if is_named {
        if !options.columns.is_empty() {
            return Err(
                Error::Option("the model names its columns, so it conflicts with --columns".into()).into()
            );
        }
        options.columns = names.to_vec();
    }
    let (features, annotations) =
        input.read_features(&options, embedding.metric() != Metric::Haversine, console)?;
    if is_named {
        check_columns(names, &annotations.features)?;
    }
    for (name, count) in embedding.count_unknown_levels(&features) {
        console.note(format_args!(
            "in {}, the model does not know the level of {name:?}, so it counts as missing",
            format_quantity(count, "row")
        ));
    }
    timer.read = timer.lap();
    let prediction = model.predict(&features, files.has_scores())?;
    let predicted = Labels::from_codes(model.classes().to_vec(), prediction.classes)?;
    timer.solve = timer.lap();
    files.write(&annotations, &predicted, &prediction.confidence, model.classes(), &prediction.scores)?;
    timer.write = timer.lap();

    let (classes, table) = count_classes(model.classes(), None, &predicted);
    let results = json!({
        "n": predicted.len(), "features": annotations.features, "categorical": embedding.categorical_names(),
        "scaling": embedding.scaling(), "classes": classes, "notes": console.notes(), "seconds": timer,
    });
    console.print_result(
        &results,
        format_args!("{table}\npredicted {} with the saved model", format_quantity(predicted.len(), "row")),
    )
}

/// A name that the file lacks can still select a column by its index, and one that holds text is no number.
fn check_columns(expected: &[String], actual: &[String]) -> crate::Result<()> {
    let is_read = |name: &&String| actual.iter().any(|other| other.eq_ignore_ascii_case(name));
    let missing =
        Vec::from_iter(expected.iter().filter(|_| expected != actual).filter(|name| !is_read(name)));
    ensure!(missing.is_empty(), Input, "the model requires the numeric column(s) {}", format_list(&missing));
    Ok(())
}
