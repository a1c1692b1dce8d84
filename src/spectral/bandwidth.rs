//! The bandwidth of a signal: the smallest eigenvalue with at most a tail of its energy above it.

use crate::Result;
use crate::error::ensure;
use crate::operator::{Block, Operator, get_batch_width};
use crate::progress::Stage;
use crate::solvers::{Lanczos, RESOLUTION, SpectralMeasure};

const INITIAL_ITERATIONS: usize = 40;
/// An estimate has converged when doubling the steps moves it by less than this share.
const RELATIVE_TOLERANCE: f64 = 0.003;
/// Or when both ends of its bracket are within this share of it.
const BRACKET_TOLERANCE: f64 = 0.03;

/// The share of a signal's energy that may lie above its bandwidth. The default is the paper's, 1e-4.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Tail(f64);

impl Tail {
    /// A share between 0 and 1.
    pub fn new(share: f64) -> Result<Self> {
        ensure!(
            share > 0.0 && share < 1.0,
            Option,
            "the tail must lie between 0 and 1, not {share}; the paper's is 1e-4"
        );
        Ok(Self(share))
    }

    /// The share.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl Default for Tail {
    fn default() -> Self {
        Self(1e-4)
    }
}

/// An estimate of a signal's bandwidth, with its quality.
#[derive(Clone, Debug, PartialEq)]
pub struct Bandwidth {
    /// The estimate.
    pub value: f64,
    /// The bandwidth lies between these, by the inequalities of Chebyshev, Markov and Stieltjes.
    pub bracket: [f64; 2],
    /// Whether the estimate changed by under 0.3% in the last doubling, or its bracket is within 3%.
    pub converged: bool,
    /// The products with L that it took.
    pub products: usize,
    measure: SpectralMeasure,
}

impl Bandwidth {
    /// The share of the signal's energy above a frequency.
    pub fn energy_above(&self, frequency: f64) -> f64 {
        self.measure.compute_energy_above(frequency)
    }

    /// The highest frequency that the signal was seen to hold.
    pub fn highest_frequency(&self) -> f64 {
        self.measure.nodes.last().map_or(0.0, |top| top.ritz_value)
    }

    /// The same under `scale`·L.
    pub(crate) fn scale(self, scale: f64) -> Self {
        let (value, bracket) = (scale * self.value, self.bracket.map(|end| scale * end));
        Self { value, bracket, measure: self.measure.scale(scale, 1.0), ..self }
    }

    /// The same for a signal with `ratio` times the energy outside the null space, at a matching tail.
    pub(crate) fn scale_energy(self, ratio: f64) -> Self {
        Self { measure: self.measure.scale(1.0, ratio), ..self }
    }

    fn from_measure(measure: SpectralMeasure, tail: Tail, operator: &dyn Operator) -> Self {
        let get_node = |i: usize| measure.nodes.get(i).map(|node| node.ritz_value);
        let (value, [low, high]) = match measure.find_crossing(tail.0) {
            None => (0.0, [0.0; 2]),
            Some((_, value)) if measure.is_exact => (value, [value; 2]),
            Some((i, value)) => (
                value,
                [
                    get_node(i.wrapping_sub(1)).unwrap_or(0.0),
                    get_node(i + 1).unwrap_or_else(|| operator.compute_spectral_bound()),
                ],
            ),
        };
        let bracket = [low * (1.0 - RESOLUTION), high * (1.0 + RESOLUTION)];
        let converged =
            measure.is_exact || bracket.iter().all(|end| (end - value).abs() < BRACKET_TOLERANCE * value);
        Self { value, bracket, converged, products: measure.nodes.len(), measure }
    }
}

/// The bandwidths of `count` signals with the entries `signal(row, index)`. Each gets one estimate per
/// `energy_ratios` entry, for a signal with that multiple of its energy outside the null space. So one
/// run serves a class and its complement.
pub fn estimate_bandwidths(
    operator: &dyn Operator,
    count: usize,
    signal: impl Fn(usize, usize) -> f64 + Sync,
    energy_ratios: &[f64],
    tail: Tail,
    max_iterations: usize,
    stage: &Stage,
) -> Result<Vec<Bandwidth>> {
    let width = get_batch_width(operator).min(count);
    let mut lanczos = Lanczos::new(operator, Block::from_fn(operator.row_count(), width, &signal));
    let mut runs = vec![Run::default(); width];
    let mut run_of_column = Vec::from_iter(0..width);
    loop {
        let mut active = Vec::from_iter(
            (0..run_of_column.len()).filter(|&c| !runs[run_of_column[c]].is_finished(max_iterations)),
        );
        if active.is_empty() {
            return Ok(runs.into_iter().flat_map(|run| run.estimates).collect());
        }
        if active.len().next_power_of_two() < run_of_column.len() {
            lanczos.retain_columns(&active);
            run_of_column = active.iter().map(|&column| run_of_column[column]).collect();
            active = (0..active.len()).collect();
        }
        // Most runs end at twice the initial count, so only those iterations count as progress.
        let early = active.iter().filter(|&&c| runs[run_of_column[c]].iterations < Bandwidth::PROGRESS_UNITS);
        let progress = early.count() * energy_ratios.len();
        lanczos.iterate(INITIAL_ITERATIONS, || stage.advance(progress))?;
        for column in active {
            let next = runs.len();
            let run = &mut runs[run_of_column[column]];
            run.iterations += INITIAL_ITERATIONS;
            if (run.iterations / INITIAL_ITERATIONS).is_power_of_two() {
                let measure = lanczos.compute_measure(column, run.iterations);
                let estimate =
                    |&ratio: &f64| Bandwidth::from_measure(measure.scale(1.0, ratio), tail, operator);
                run.refine(energy_ratios.iter().map(estimate));
            }
            // Run lengths differ by a factor of 30, so a finished column is reused at once.
            if run.is_finished(max_iterations) && next < count {
                lanczos.restart_column(column, |row| signal(row, next));
                run_of_column[column] = next;
                runs.push(Run::default());
            }
        }
    }
}

/// The current estimates for one signal.
#[derive(Clone, Default)]
struct Run {
    iterations: usize,
    estimates: Vec<Bandwidth>,
}

impl Run {
    fn is_finished(&self, max_iterations: usize) -> bool {
        let has_converged = self.iterations > 0 && self.estimates.iter().all(|estimate| estimate.converged);
        has_converged || self.iterations >= max_iterations
    }

    /// Takes the estimates from twice as many iterations, for those that had not converged.
    fn refine(&mut self, newer: impl Iterator<Item = Bandwidth>) {
        let mut older = std::mem::take(&mut self.estimates).into_iter();
        self.estimates.extend(newer.map(|next| match older.next() {
            Some(last) if last.converged => last,
            Some(last) if (next.value - last.value).abs() <= RELATIVE_TOLERANCE * next.value => {
                Bandwidth { converged: true, ..next }
            }
            _ => next,
        }));
    }
}

impl Bandwidth {
    pub(crate) const MAX_ITERATIONS: usize = 1280;
    /// The progress that [`estimate_bandwidths`] reports for each estimate.
    pub(crate) const PROGRESS_UNITS: usize = 2 * INITIAL_ITERATIONS;
}
