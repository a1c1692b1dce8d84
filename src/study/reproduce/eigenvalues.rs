//! Theorem 4: the share of the eigenvalues up to t tends to `P(p(X) ≤ t)`.

use super::results::EigenvalueRow;
use super::setup::{PaperModel, Reproduction, SIGMA, configure_complete_graph, map_repeats};
use crate::progress::Stage;
use crate::study::converge::Decay;
use crate::study::statistics::{Statistics, derive_run_seed};
use crate::{Purpose, Result};

/// The sample size of the second curve over that of the first.
const SIZE_RATIO: usize = 40;

pub fn count_eigenvalues(settings: &Reproduction, models: &[PaperModel]) -> Result<Vec<EigenvalueRow>> {
    let frequencies: Vec<f64> = (0..=70).map(|step| f64::from(step) / 100.0).collect();
    let stage =
        Stage::start("counting eigenvalues", models.len() * (1 + SIZE_RATIO) * settings.error_repeats);
    let mut rows = Vec::new();
    for (model, ratio) in models.iter().flat_map(|model| [(model, 1), (model, SIZE_RATIO)]) {
        let n = ratio * settings.n;
        let factor = |n| Decay::Default.compute_factor(n, model.model.dim());
        let sigma = SIGMA * (factor(n) / factor(settings.n));
        let spectra = map_repeats(settings.error_repeats, &stage, ratio, |repeat| {
            let points = settings.draw_sample(model, n, repeat)?.points;
            let graph = configure_complete_graph(sigma).laplacian(&points, Purpose::Spectrum)?;
            graph.spectrum(&frequencies, !derive_run_seed(settings.seed, n, repeat))
        })?;
        for &t in &frequencies {
            let share = Statistics::new(spectra.iter().map(|spectrum| spectrum.share(t).value));
            let limit = model.theories[0].share_below(t);
            rows.push(EigenvalueRow {
                model: model.name,
                n,
                sigma,
                t,
                share: share.mean,
                sd: share.sd,
                limit,
            });
        }
    }
    Ok(rows)
}
