//! Figure 7: the error on unlabelled points, with labels chosen by `pivot` and propagated by `bandlimited`.

use super::published;
use super::results::ErrorRow;
use super::setup::{PaperModel, Reproduction, SIGMA, configure_complete_graph, map_repeats};
use crate::learn::{Learner, Method, Selection};
use crate::models::{Boundary, Theory};
use crate::progress::Stage;
use crate::study::statistics::{Statistics, derive_run_seed};
use crate::{Labels, Result};

/// The classes that the paper reconstructs.
const CLASSES: [&str; 3] = ["S1", "S3", "A"];
/// The labelled share increases in steps of 1/`STEP_COUNT`.
const STEP_COUNT: usize = 20;

pub fn measure_errors(settings: &Reproduction, models: &[PaperModel]) -> Result<Vec<ErrorRow>> {
    let repeats = settings.error_repeats;
    let stage = Stage::start("reconstructing", models.iter().flat_map(list_steps).count() * repeats);
    let mut rows = Vec::new();
    for model in models {
        let cost = list_steps(model).count();
        let runs = map_repeats(repeats, &stage, cost, |repeat| reconstruct_sample(settings, model, repeat))?;
        for (index, (boundary, step)) in list_steps(model).enumerate() {
            let errors = Statistics::new(runs.iter().map(|errors| errors[index]));
            let authors_error = published::get_errors(boundary.name()).get(step - 1);
            rows.push(ErrorRow {
                boundary: boundary.name().into(),
                share: step as f64 / STEP_COUNT as f64,
                error: errors.mean,
                standard_error: errors.standard_error(),
                authors_error: *authors_error
                    .filter(|_| settings.n == published::SAMPLE_SIZE)
                    .unwrap_or(&f64::NAN),
            });
        }
    }
    Ok(rows)
}

/// The error at each of [`list_steps`]. Selected rows are in order of priority, so one selection serves all.
fn reconstruct_sample(settings: &Reproduction, model: &PaperModel, repeat: usize) -> Result<Vec<f64>> {
    let n = settings.n;
    let sample = settings.draw_sample(model, n, repeat)?;
    let learner = Learner::new(&sample.points, &configure_complete_graph(SIGMA))?;
    let max_count = list_steps(model).map(|(_, step)| n * step / STEP_COUNT).max().unwrap_or(1);
    let selected =
        learner.select(max_count, None, Selection::Pivot, !derive_run_seed(settings.seed, n, repeat))?;
    let errors = list_steps(model).map(|(boundary, step)| {
        compute_error(&learner, &sample.labels(boundary, n)?, &selected[..n * step / STEP_COUNT])
    });
    errors.collect()
}

/// Each class with each step, up to a labelled share of 0.1 above its predicted label complexity.
fn list_steps(model: &PaperModel) -> impl Iterator<Item = (&Boundary, usize)> {
    let last_step = |theory: &Theory| ((theory.label_share() + 0.1) * STEP_COUNT as f64).round() as usize;
    let classes = model.classes().filter(|(boundary, _)| CLASSES.contains(&boundary.name()));
    classes.flat_map(move |(boundary, theory)| (1..=last_step(theory)).map(move |step| (boundary, step)))
}

/// The error rate on the other rows, given the true labels of the `selected` rows.
fn compute_error(learner: &Learner, truth: &Labels, selected: &[u32]) -> Result<f64> {
    let mut codes = vec![Labels::NONE; truth.len()];
    selected.iter().for_each(|&row| codes[row as usize] = truth.codes()[row as usize]);
    let labels = Labels::from_codes(truth.names().to_vec(), codes)?;
    let predicted = match labels.names() {
        [only] => vec![truth.class(only)?; truth.len()],
        _ => learner.predict(&labels, Method::Bandlimited { cutoff: None })?.classes,
    };
    let is_wrong = |&row: &usize| labels.codes()[row] == Labels::NONE && predicted[row] != truth.codes()[row];
    Ok((0..truth.len()).filter(is_wrong).count() as f64 / (truth.len() - selected.len()) as f64)
}
