//! The experiments of Anis, El Gamal, Avestimehr and Ortega, *A Sampling Theory Perspective of
//! Graph-based Semi-supervised Learning*, reproduced without eigenvectors.

mod bandwidths;
mod eigenvalues;
mod figures;
mod page;
mod published;
mod reconstruction;
mod results;
mod setup;

use std::time::Instant;

pub use results::PaperResults;
pub use setup::Reproduction;
use setup::{PaperModel, SIGMA, configure_complete_graph};

use crate::models::Model;
use crate::study::OutputDirectory;
use crate::{Purpose, Result};

/// Runs every experiment, and writes the figures, their data and `index.html`.
pub fn run_experiments(settings: &Reproduction, directory: &OutputDirectory) -> Result<PaperResults> {
    let models = [
        PaperModel::new("mixture", Model::mixture())?,
        PaperModel::new("overlap", Model::overlap(Model::OVERLAP_EXPONENT)?)?,
    ];
    let start = Instant::now();
    let points = settings.draw_sample(&models[0], settings.n, 0)?.points;
    let graph = configure_complete_graph(SIGMA).laplacian(&points, Purpose::Spectrum)?;
    let build_seconds = start.elapsed().as_secs_f64();
    let (bandwidth, cut) = bandwidths::measure_bandwidths(settings, &models)?;
    let results = PaperResults {
        n: settings.n,
        sigma: SIGMA,
        repeats: settings.repeats,
        error_repeats: settings.error_repeats,
        boundaries: models.iter().flat_map(PaperModel::classes).map(results::LimitRow::new).collect(),
        bandwidth,
        eigenvalues: eigenvalues::count_eigenvalues(settings, &models)?,
        error: reconstruction::measure_errors(settings, &models)?,
        cut,
        graph: graph.summary().clone(),
        build_seconds,
    };
    directory.write_table("boundaries.csv", &results.boundaries)?;
    directory.write_table("bandwidth.csv", &results.bandwidth)?;
    directory.write_table("error.csv", &results.error)?;
    directory.write_table("cut.csv", &results.cut)?;
    directory.write_table("eigenvalues.csv", &results.eigenvalues)?;
    directory.write_table("densities.csv", &figures::tabulate_densities(&models))?;
    directory.write("densities.svg", &figures::draw_densities(&models))?;
    directory.write("boundaries.svg", &figures::draw_boundaries(&models, &results))?;
    directory.write("bandwidth.svg", &figures::draw_bandwidths(&results))?;
    directory.write("spread.svg", &figures::draw_spreads(&results))?;
    directory.write("error.svg", &figures::draw_errors(&results))?;
    directory.write("cut.svg", &figures::draw_cuts(&results))?;
    directory.write("eigenvalues.svg", &figures::draw_eigenvalues(&results))?;
    directory.write("index.html", &page::render_page(&results))?;
    Ok(results)
}
