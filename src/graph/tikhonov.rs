//! Tikhonov smoothing and interpolation: the solution of (M + τL)x = Mf, where M marks the known rows.

use super::laplacian::Laplacian;
use super::options::LaplacianKind;
use crate::Result;
use crate::error::ensure;
use crate::numeric::Buffer;
use crate::operator::{Block, Constrained};
use crate::progress::Stage;
use crate::solvers::{ConjugateGradient, solve_to_error};
use crate::spectral::{Accuracy, Filter, Filtered};

/// Up to this τ·‖L‖, a Chebyshev series is faster than building a hierarchy.
const MAX_CHEBYSHEV_CONDITION: f64 = 1000.0;

impl Laplacian {
    /// (I + τL)⁻¹f for each signal f. NaN marks a blank row: the misfit then counts only on the other rows,
    /// and the blank is interpolated. It stays NaN in a component with no known row.
    ///
    /// ```
    /// use graphband::{Accuracy, Gaussian, Points};
    ///
    /// let graph = Gaussian::new(1.0).laplacian(&Points::new(vec![0.0, 1.0, 2.0], 1)?)?;
    /// let filled = graph.solve_tikhonov(&[[1.0, f64::NAN, 3.0]], 0.1, Accuracy::default())?;
    /// assert!((filled.signals[0][1] - 2.0).abs() < 1e-6);
    /// # Ok::<(), graphband::Error>(())
    /// ```
    pub fn solve_tikhonov<F: AsRef<[f64]> + Sync>(
        &self,
        signals: &[F],
        tau: f64,
        accuracy: Accuracy,
    ) -> Result<Filtered> {
        ensure!(
            (1e-100..1e100).contains(&tau),
            Option,
            "Tikhonov's τ must be from 1e-100 to 1e100, got {tau}"
        );
        accuracy.check()?;
        let has_blanks = signals.iter().any(|signal| signal.as_ref().iter().any(|value| value.is_nan()));
        if !has_blanks && tau * self.scale * self.operator.compute_spectral_bound() <= MAX_CHEBYSHEV_CONDITION
        {
            let response = Filter::from_response(move |frequency| (1.0 + tau * frequency).recip());
            return self.filter(signals, &[response], accuracy);
        }
        let mut result = Filtered {
            signals: Vec::new(),
            degree: 0,
            products: 0,
            highest_frequency: f64::NAN,
            converged: true,
        };
        for signal in signals {
            rayon::scope(|_| self.solve_masked(signal.as_ref(), tau, accuracy.tolerance, &mut result))?;
        }
        Ok(result)
    }

    /// With t = τ·scale/divisor and κ = degree + 1, a vertex of m rows of which k are known has the grounding
    /// g = k/(t + (m - k)/(mκ)). The vertex means μ solve (D - W + G)μ = G·(mean of the known values).
    fn solve_masked(&self, signal: &[f64], tau: f64, tolerance: f64, result: &mut Filtered) -> Result<()> {
        self.check_signal(&Vec::from_iter(
            signal.iter().map(|&value| if value.is_nan() { 0.0 } else { value }),
        ))?;
        let vertices = &self.graph.vertices;
        let count = vertices.vertex_count();
        let get_stiffness = |vertex: usize| tau * self.scale / self.get_divisor(vertex);
        let get_kappa = |vertex: usize| self.degrees.get(vertex).map_or(1.0, |degree| degree + 1.0);
        // The normalised Laplacian acts on D^(-1/2)x as the random-walk Laplacian does.
        let get_scale =
            |v: usize| if self.kind == LaplacianKind::Normalized { self.get_divisor(v).sqrt() } else { 1.0 };
        let [grounding, targets] = [0, 1].map(|index| {
            Buffer::from_fn(count, |vertex| {
                let rows = vertices.get_rows(vertex);
                let known = rows.iter().map(|&row| signal[row as usize]).filter(|value| !value.is_nan());
                let known_count = known.clone().count() as f64;
                let share = known_count / rows.len() as f64;
                let grounding = share * vertices.get_weight(vertex)
                    / (get_stiffness(vertex) + (1.0 - share) / get_kappa(vertex));
                [grounding, known.sum::<f64>() / known_count.max(1.0) / get_scale(vertex)][index]
            })
        });
        let sources = Vec::from_iter((0..count as u32).filter(|&vertex| grounding[vertex as usize] > 0.0));
        ensure!(!sources.is_empty(), Input, "every row of the signal is blank");
        let reached = self.graph.get_components()?.find_reachable(&sources);
        let unreached = Vec::from_iter((0..count as u32).filter(|&vertex| !reached[vertex as usize]));

        let system = self.graph.build_system(vertices.weights.as_deref(), Some(&grounding))?;
        let inverse_scales = system.compute_inverse_scales();
        let right_side = Block::from_fn(count, 1, |vertex, _| {
            grounding[vertex] * targets[vertex] * inverse_scales[vertex]
        });
        let error_weights = Buffer::from_fn(count, |vertex| inverse_scales[vertex] * get_scale(vertex));
        let tolerance = tolerance * signal.iter().fold(0.0, |max, value| f64::max(max, value.abs()));
        let solver = ConjugateGradient::new(right_side.zeros_like(), right_side);
        let stage = Stage::start("solving", 40);
        let operator = Constrained { operator: &*system.operator, rows: &unreached, weight: f64::INFINITY };
        let preconditioner = system.build_preconditioner(&unreached, 1.0)?;
        let (solution, statistics) =
            solve_to_error(&operator, &preconditioner, solver, &error_weights, |_| vec![tolerance], &stage)?;

        let recover_row = |(&vertex, &value): (&u32, &f64)| {
            let vertex = vertex as usize;
            let mean =
                if reached[vertex] { solution[(vertex, 0)] * inverse_scales[vertex] } else { f64::NAN };
            if vertices.get_rows(vertex).len() == 1 {
                return get_scale(vertex) * mean;
            }
            // Σ_j w_ij x_j over all rows j, with the row itself at weight 1.
            let neighbor_sum = get_kappa(vertex) * mean
                + grounding[vertex] * (mean - targets[vertex]) / vertices.get_weight(vertex);
            let coupling = get_stiffness(vertex) * get_scale(vertex) * neighbor_sum;
            let diagonal = get_stiffness(vertex) * get_kappa(vertex);
            if value.is_nan() { coupling / diagonal } else { (value + coupling) / (1.0 + diagonal) }
        };
        result.signals.push(vertices.vertex_of_row.iter().zip(signal).map(recover_row).collect());
        result.products += 3 * statistics.iterations;
        result.converged &= statistics.converged;
        Ok(())
    }
}
