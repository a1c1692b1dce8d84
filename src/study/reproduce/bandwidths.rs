//! Figures 5 and 6, and Theorem 3: the bandwidth and the cut of each class, at seven sizes.

use super::published;
use super::results::{BandwidthRow, CutRow};
use super::setup::{PaperModel, Reproduction, SIGMA, configure_complete_graph, map_repeats};
use crate::progress::Stage;
use crate::study::statistics::Statistics;
use crate::{Purpose, Result, Tail};

/// The rows of each class in turn, in ascending order of n.
pub fn measure_bandwidths(
    settings: &Reproduction,
    models: &[PaperModel],
) -> Result<(Vec<BandwidthRow>, Vec<CutRow>)> {
    let sizes = [1, 2, 3, 4, 5, 6, 7].map(|fifths| settings.n * fifths / 5);
    let class_count = models.iter().flat_map(PaperModel::classes).count();
    let stage = Stage::start("measuring bandwidths", class_count * sizes.len() * settings.repeats);
    let mut bandwidths = Vec::new();
    let mut cuts = Vec::new();
    for model in models {
        let measure_size = |n| {
            map_repeats(settings.repeats, &stage, model.theories.len(), |repeat| {
                measure_sample(settings, model, n, repeat)
            })
        };
        let runs_by_size = sizes.into_iter().map(measure_size).collect::<Result<Vec<_>>>()?;
        for (class, (boundary, theory)) in model.classes().enumerate() {
            for (&n, runs) in sizes.iter().zip(&runs_by_size) {
                let [bandwidth, cut] =
                    [0, 1].map(|index| Statistics::new(runs.iter().map(|run| run[class][index])));
                let authors = published::get_bandwidth(boundary.name(), n);
                let boundary = boundary.name().to_owned();
                bandwidths.push(BandwidthRow {
                    boundary: boundary.clone(),
                    n,
                    mean: bandwidth.mean,
                    sd: bandwidth.sd,
                    limit: theory.sup(),
                    authors_mean: authors.mean,
                    authors_sd: authors.sd,
                    difference: (bandwidth.mean - authors.mean)
                        / bandwidth.standard_error().hypot(authors.standard_error()),
                });
                cuts.push(CutRow { boundary, n, mean: cut.mean, sd: cut.sd, limit: theory.cut() });
            }
        }
    }
    Ok((bandwidths, cuts))
}

/// The bandwidth and the scaled cut of each class.
fn measure_sample(
    settings: &Reproduction,
    model: &PaperModel,
    n: usize,
    repeat: usize,
) -> Result<Vec<[f64; 2]>> {
    let sample = settings.draw_sample(model, n, repeat)?;
    let graph = configure_complete_graph(SIGMA).laplacian(&sample.points, Purpose::Spectrum)?;
    let results = model.classes().map(|(boundary, theory)| {
        let signal = sample.indicator(boundary);
        let cut = graph.moments(&signal, 1)?.omega(1) * signal.iter().sum::<f64>() / n as f64;
        Ok([graph.bandwidth(&signal, Tail::default())?.value, cut / theory.scale(SIGMA)])
    });
    results.collect()
}
