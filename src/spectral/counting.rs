//! Eigenvalue counts by stochastic Lanczos quadrature: a random ±1 vector has the same expected
//! energy in every eigenvector.

use crate::Result;
use crate::numeric::optimize::bisect;
use crate::operator::{Block, Distribution, Operator, map_batches};
use crate::progress::Stage;
use crate::solvers::{Lanczos, RESOLUTION, SpectralMeasure};

const INITIAL_ITERATIONS: usize = 64;
const MAX_ITERATIONS: usize = 1024;
/// The quadrature error at which a share has converged.
const TOLERANCE: f64 = 0.004;

/// The distribution of a Laplacian's eigenvalues.
#[derive(Clone, Debug)]
pub struct Spectrum {
    /// The dimension of the space that the probes sample.
    dimension: usize,
    probes: Vec<Probe>,
    known: KnownEigenvalues,
    /// The multiplicity of the eigenvalue 0, or 0 if that is unknown.
    null_dimension: usize,
}

/// The eigenvalues outside the probed space, which have a closed form.
#[derive(Clone, Debug, Default)]
pub struct KnownEigenvalues {
    /// Each eigenvalue with its multiplicity.
    pub entries: Vec<(f64, f64)>,
}

/// The measure of one random vector after k and after k/2 iterations.
#[derive(Clone, Debug)]
struct Probe {
    full_measure: SpectralMeasure,
    half_measure: SpectralMeasure,
}

/// N(t)/n, the share of the eigenvalues that are at most t.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    /// The estimate.
    pub value: f64,
    /// Its standard error, from the random probes and the quadrature together.
    pub error: f64,
}

impl KnownEigenvalues {
    pub(crate) fn count_up_to(&self, frequency: f64) -> f64 {
        let limit = frequency * (1.0 + RESOLUTION);
        self.entries.iter().filter(|entry| entry.0 <= limit).map(|entry| entry.1).sum()
    }
}

impl Spectrum {
    /// The spectrum of any operator, refined until the shares at `frequencies` have converged.
    pub fn new(operator: &dyn Operator, frequencies: &[f64], seed: u64) -> Result<Self> {
        let has_converged =
            |probes: &[Probe]| frequencies.iter().all(|&t| estimate_quadrature_error(probes, t) < TOLERANCE);
        Self::estimate(operator, 1, seed, has_converged)
    }

    /// The t with `count` eigenvalues at or below it. A count is only a small share of the spectrum,
    /// so the probes and iterations are chosen for its relative error.
    pub(crate) fn estimate_frequency(operator: &dyn Operator, count: usize) -> Result<f64> {
        let dimension = operator.row_count();
        let has_converged = |probes: &[Probe]| {
            let batch = Self {
                dimension,
                probes: probes.into(),
                known: KnownEigenvalues::default(),
                null_dimension: 0,
            };
            estimate_quadrature_error(probes, batch.find_frequency(count)) * (dimension as f64)
                < 0.1 * count as f64
        };
        // The variance of one probe's count is about twice the count.
        let probe_count = 800usize.div_ceil(count).min(64);
        Ok(Self::estimate(operator, probe_count, 0, has_converged)?.find_frequency(count))
    }

    fn estimate(
        operator: &dyn Operator,
        min_probes: usize,
        seed: u64,
        has_converged: impl Fn(&[Probe]) -> bool + Sync,
    ) -> Result<Self> {
        // A probe's variance is at most 1/(2n), so this keeps the standard error under 0.004.
        let dimension = operator.row_count();
        let count = 32_000usize
            .div_ceil(dimension)
            .max(128_000usize.div_ceil(dimension).min(16))
            .max(min_probes)
            .min(dimension);
        // With as many probes as rows, unit vectors give the exact count.
        let is_exhaustive = count == dimension;
        // On a small graph the probes' variance exceeds the quadrature error after a few iterations.
        let limit = if is_exhaustive { MAX_ITERATIONS } else { (dimension / 8).clamp(128, MAX_ITERATIONS) };
        let stage = Stage::start("counting eigenvalues", count * 2 * INITIAL_ITERATIONS);
        let probes = map_batches(operator, count, |batch| {
            let start = match is_exhaustive {
                true => Block::from_fn(dimension, batch.len(), |row, c| f64::from(row == batch.start + c)),
                false => Block::random(dimension, batch.clone(), seed, Distribution::Rademacher),
            };
            let evaluate = |lanczos: &Lanczos, iterations: usize| {
                let probes = Vec::from_iter((0..batch.len()).map(|column| Probe {
                    full_measure: lanczos.compute_measure(column, iterations),
                    half_measure: lanczos.compute_measure(column, iterations / 2),
                }));
                let converged = has_converged(&probes);
                (probes, converged)
            };
            let mut lanczos = Lanczos::new(operator, start);
            Ok(lanczos.double_until([INITIAL_ITERATIONS, limit], || stage.advance(batch.len()), evaluate)?.0)
        })?;
        Ok(Self { dimension, probes, known: KnownEigenvalues::default(), null_dimension: 0 })
    }

    /// The share of the eigenvalues that are at most `t`.
    pub fn share(&self, t: f64) -> Share {
        let get_share = |probe: &Probe| (1.0 - probe.full_measure.compute_energy_above(t)).clamp(0.0, 1.0);
        let shares = Vec::from_iter(self.probes.iter().map(get_share));
        let count = shares.len() as f64;
        let dimension = self.dimension as f64;
        let total = dimension + self.known.count_up_to(f64::INFINITY);
        let null_dimension = if t < 0.0 { 0.0 } else { self.null_dimension as f64 };
        if t <= 0.0 && self.null_dimension > 0 {
            return Share { value: null_dimension / total, error: 0.0 };
        }
        let mean = (shares.iter().sum::<f64>() / count).max(null_dimension / dimension);
        let variance = match shares.len() {
            all if all == self.dimension => 0.0,
            // Too few probes for a sample variance, so use its upper bound.
            ..8 => 2.0 * mean * (1.0 - mean) / dimension,
            _ => shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>() / (count - 1.0),
        };
        let error = (variance / count + estimate_quadrature_error(&self.probes, t).powi(2)).sqrt();
        // Probes that all miss an eigenvalue, or all see it, agree without being exact.
        let error = if shares.len() == self.dimension { error } else { error.max(0.5 / dimension) };
        Share {
            value: (mean * dimension + self.known.count_up_to(t)) / total,
            error: error * dimension / total,
        }
    }

    /// A lower bound on the largest eigenvalue.
    pub fn highest_frequency(&self) -> f64 {
        let ritz_values =
            self.probes.iter().filter_map(|probe| Some(probe.full_measure.nodes.last()?.ritz_value));
        ritz_values.chain(self.known.entries.iter().map(|entry| entry.0)).fold(0.0, f64::max)
    }

    /// The number of products with L.
    pub fn products(&self) -> usize {
        self.probes.iter().map(|probe| probe.full_measure.nodes.len()).sum()
    }

    /// The t with `count` eigenvalues at or below it.
    pub(crate) fn find_frequency(&self, count: usize) -> f64 {
        let is_too_low = |t: f64| self.share(t).value * (self.dimension as f64) < count as f64;
        bisect([0.0, self.highest_frequency()], 40, is_too_low)[1]
    }

    /// tr h(A).
    pub(crate) fn compute_trace(&self, h: impl Fn(f64) -> f64) -> f64 {
        let nodes = self.probes.iter().flat_map(|probe| &probe.full_measure.nodes);
        let sum: f64 = nodes.map(|node| node.weight * h(node.ritz_value)).sum();
        sum * self.dimension as f64 / self.probes.len() as f64
    }

    /// The spectrum of `scale`·(A ⊕ diag(`known`)).
    pub(crate) fn extend(mut self, scale: f64, mut known: KnownEigenvalues, null_dimension: usize) -> Self {
        for probe in &mut self.probes {
            probe.full_measure = probe.full_measure.scale(scale, 1.0);
            probe.half_measure = probe.half_measure.scale(scale, 1.0);
        }
        known.entries.iter_mut().for_each(|entry| entry.0 *= scale);
        Self { known, null_dimension, ..self }
    }
}

/// Estimates the quadrature error of the eigenvalue share at `frequency`. Combines the change between
/// k/2 and k Lanczos iterations with 0.1 times the weight of the node that straddles `frequency`.
fn estimate_quadrature_error(probes: &[Probe], frequency: f64) -> f64 {
    let mut change = 0.0;
    let mut unresolved_weight = 0.0;
    for Probe { full_measure, half_measure } in probes.iter().filter(|probe| !probe.full_measure.is_exact) {
        change += full_measure.compute_energy_above(frequency) - half_measure.compute_energy_above(frequency);
        unresolved_weight += full_measure.compute_unresolved_weight(frequency);
    }
    f64::hypot(change, 0.1 * unresolved_weight) / probes.len() as f64
}
