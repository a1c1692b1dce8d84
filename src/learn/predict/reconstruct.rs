//! Recovering a real signal that is known to be bandlimited.

use super::bandlimited::{LABEL_PENALTY_WEIGHT, SQUARE, check_cutoff};
use crate::Result;
use crate::error::ensure;
use crate::learn::learner::Learner;
use crate::operator::{Block, Constrained, Polynomial};
use crate::progress::Stage;
use crate::solvers::{Chebyshev, ChebyshevOperator, run_with_interval, solve_to_residual};
use crate::spectral::Spectrum;

const MAX_ITERATIONS: usize = 500;

/// A real signal, recovered from some of its values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reconstruction {
    /// Its value at each row; NaN in a component of the graph where none was given.
    pub values: Vec<f64>,
    /// Whether the solver reached its tolerance.
    pub converged: bool,
}

impl Learner {
    /// The signal with no energy above `cutoff` that comes nearest to the `samples`, each a row and its
    /// value. It takes about a quarter more well-chosen samples than there are eigenvalues up to the cutoff.
    pub fn reconstruct(&self, samples: &[(usize, f64)], cutoff: f64) -> Result<Reconstruction> {
        check_cutoff(cutoff)?;
        let (constrained, values) = self.average_by_vertex(samples)?;
        let reached = self.graph.get_components()?.find_reachable(&constrained);
        let sources = self.find_nearest_along_graph(&constrained)?;
        let operator = &*self.graph.weights.get_operator();
        let cutoff = cutoff / self.get_scale();
        // The step leaves the band whole, and is halfway down where the samples stop determining a signal.
        let midpoint = Spectrum::new(operator, &[], 0)?
            .find_frequency(constrained.len())
            .clamp(1.05 * cutoff, 1.3 * cutoff);
        let width = (midpoint - cutoff) / 3.3;
        let (f, statistics) = run_with_interval(operator, |interval| {
            let step = Chebyshev::fit(
                |frequency| 0.5 * libm::erfc((frequency - midpoint) / width),
                interval.upper_bound,
                1e-6,
                interval.upper_bound,
            )?;
            let highpass = ChebyshevOperator(operator, step.complement());
            let operator = &Polynomial::new(&highpass, SQUARE.into());
            let system = Constrained { operator, rows: &constrained, weight: LABEL_PENALTY_WEIGHT };
            let get_start =
                |vertex: usize, _| if reached[vertex] { values[sources[vertex] as usize] } else { 0.0 };
            let start = Block::from_fn(self.vertex_count(), 1, get_start);
            solve_to_residual(system, start, 1e-7, MAX_ITERATIONS, &Stage::start("solving", MAX_ITERATIONS))
        })?;
        let value = |&vertex: &u32| if reached[vertex as usize] { f[(vertex as usize, 0)] } else { f64::NAN };
        Ok(Reconstruction {
            values: self.graph.vertices.vertex_of_row.iter().map(value).collect(),
            converged: statistics.converged,
        })
    }

    fn average_by_vertex(&self, samples: &[(usize, f64)]) -> Result<(Vec<u32>, Vec<f64>)> {
        let rows = self.graph.vertices.vertex_of_row.len();
        let is_usable = |&(row, value): &(usize, f64)| row < rows && value.abs() <= 1e100;
        ensure!(
            !samples.is_empty() && samples.iter().all(is_usable),
            Input,
            "give finite values at some of the {rows} rows"
        );
        let mut samples: Vec<(u32, f64)> =
            samples.iter().map(|&(row, value)| (self.graph.vertices.vertex_of_row[row], value)).collect();
        samples.sort_by_key(|&(vertex, _)| vertex);
        let mean = |same: &[(u32, f64)]| {
            (same[0].0, same.iter().map(|sample| sample.1).sum::<f64>() / same.len() as f64)
        };
        Ok(samples.chunk_by(|a, b| a.0 == b.0).map(mean).unzip())
    }
}
