//! The rows of a sweep's tables. An unknown value is NaN.

use std::f64::consts::TAU;

use serde::Serialize;
use serde_json::{Value, json};

use super::run::{ClassResult, RunResult, RunSettings, SweepKernel};
use super::source::SweepClass;
use crate::models::{Theory, compute_ball_volume};
use crate::study::statistics::Statistics;
use crate::{LaplacianKind, Weights};

/// Means and standard deviations over the repeats of one class, n and m.
#[derive(Clone, Debug, Serialize)]
pub struct SummaryRow {
    /// The model's boundary, or the file's class.
    pub boundary: String,
    /// `None` for the population.
    pub n: Option<usize>,
    pub sigma: f64,
    pub tail: f64,
    pub m: usize,
    /// The runs in which the class had a point.
    pub repeats: usize,
    pub omega: f64,
    pub omega_sd: f64,
    pub omega_predicted: f64,
    /// `σ^(-1/m) ω_m` for a separable class (Theorem 1), else ω_m (Theorem 2). It tends to `limit`.
    pub omega_scaled: f64,
    pub bandwidth: f64,
    pub bandwidth_sd: f64,
    pub bandwidth_predicted: f64,
    /// The highest density on the boundary or in the overlap.
    pub limit: f64,
    /// `1ᵀL1 / (nσ)` for a separable class, else `1ᵀL1 / n`.
    pub cut: f64,
    pub cut_sd: f64,
    pub cut_limit: f64,
    pub label_share: f64,
    pub label_share_sd: f64,
    pub label_share_predicted: f64,
    pub label_share_limit: f64,
    /// The runs whose bandwidth did not converge.
    pub unconverged: usize,
    pub cut_predicted: f64,
    /// The source of the predictions: `population`, `asymptotic` or `none`.
    pub prediction: &'static str,
    pub reference_sigma: f64,
}

/// One class under the settings of one n and one reference σ.
pub struct RowBuilder<'a> {
    pub class: &'a SweepClass,
    pub settings: &'a RunSettings,
    pub reference_sigma: f64,
    pub intrinsic_dim: usize,
    /// The solution at n = ∞.
    pub population: Option<&'a ClassResult>,
}

impl RowBuilder<'_> {
    /// A row for each order, from the class's result in each repeat.
    pub fn build_summary_rows(&self, n: Option<usize>, results: &[&ClassResult]) -> Vec<SummaryRow> {
        let sigma = self.settings.graph.sigma.unwrap_or(f64::NAN);
        let tail = self.settings.tail.get();
        let scale = self.get_cut_scale();
        let summarize =
            |get: &dyn Fn(&ClassResult) -> f64| Statistics::new(results.iter().map(|result| get(result)));
        let bandwidth = summarize(&|result| result.bandwidth);
        let cut = summarize(&|result| result.cut / scale);
        let label_share = summarize(&|result| result.label_share);

        let theory = self.get_theory();
        let get_limit = |get: &dyn Fn(&Theory) -> f64| theory.map_or(f64::NAN, get);
        let predict = |get: &dyn Fn(&ClassResult) -> f64, asymptotic: &dyn Fn(&Theory) -> f64| {
            self.population.map_or_else(|| get_limit(asymptotic), get)
        };
        let bandwidth_predicted =
            predict(&|result| result.bandwidth, &|theory| theory.bandwidth(sigma, tail));
        let label_share_predicted =
            predict(&|result| result.label_share, &|theory| theory.share_below(bandwidth_predicted));
        let label_share_limit = get_limit(&Theory::label_share);
        let cut_limit = self.compute_cut_limit();
        let build_row = |(index, &m): (usize, &usize)| {
            let omega = summarize(&|result| result.omega.get(index).copied().unwrap_or(f64::NAN));
            SummaryRow {
                boundary: self.class.name.clone(),
                n,
                sigma,
                tail,
                m,
                repeats: results.len(),
                omega: omega.mean,
                omega_sd: omega.sd,
                omega_predicted: predict(&|result| result.omega[index], &|theory| theory.omega(m, sigma)),
                omega_scaled: self.scale_moment(omega.mean, m),
                bandwidth: bandwidth.mean,
                bandwidth_sd: bandwidth.sd,
                bandwidth_predicted,
                limit: get_limit(&Theory::sup),
                cut: cut.mean,
                cut_sd: cut.sd,
                cut_limit,
                label_share: label_share.mean,
                label_share_sd: label_share.sd,
                label_share_predicted,
                label_share_limit,
                unconverged: results.iter().filter(|result| !result.converged).count(),
                cut_predicted: self.population.map_or(cut_limit, |result| result.cut / scale),
                prediction: self
                    .population
                    .map(|_| "population")
                    .or(theory.map(|_| "asymptotic"))
                    .unwrap_or("none"),
                reference_sigma: self.reference_sigma,
            }
        };
        self.settings.orders.iter().enumerate().filter(|_| !results.is_empty()).map(build_row).collect()
    }

    /// The class's row of the table of runs, with two columns for each of `all_orders`.
    pub fn build_run_row(&self, run: &RunResult, result: &ClassResult, all_orders: &[usize]) -> Value {
        let mut row = json!({
            "boundary": result.class, "reference_sigma": self.reference_sigma, "n": run.job.n, "repeat": run.job.repeat,
            "sigma": run.sigma, "tail": run.tail, "bandwidth": result.bandwidth, "label_share": result.label_share,
            "cut": result.cut / self.get_cut_scale(), "converged": u8::from(result.converged),
            "sketch_error": run.graph["sketch"]["error"],
        });
        for &m in all_orders {
            let omega =
                run.orders.iter().zip(&result.omega).find(|(order, _)| **order == m).map(|(_, &omega)| omega);
            row[format!("omega_{m}")] = json!(omega);
            row[format!("omega_{m}_scaled")] = json!(omega.map(|omega| self.scale_moment(omega, m)));
        }
        row
    }

    fn get_cut_scale(&self) -> f64 {
        self.settings.graph.sigma.filter(|_| self.class.is_separable).unwrap_or(1.0)
    }

    fn scale_moment(&self, omega: f64, m: usize) -> f64 {
        self.settings.graph.sigma.map_or(f64::NAN, |_| omega * self.get_cut_scale().powf(-1.0 / m as f64))
    }

    /// The theory, if the frequencies are densities.
    fn get_density_theory(&self) -> Option<&Theory> {
        let RunSettings { graph, laplacian, .. } = self.settings;
        let is_density = graph.sigma.is_some()
            && graph.weights != Some(Weights::Unit)
            && *laplacian == LaplacianKind::Combinatorial;
        self.class.theory.as_ref().filter(|_| is_density)
    }

    /// The limits of an overlapping class hold for any kernel, and those of a separable one for the Gaussian.
    fn get_theory(&self) -> Option<&Theory> {
        self.get_density_theory()
            .filter(|_| self.settings.kernel == SweepKernel::Gaussian || !self.class.is_separable)
    }

    /// A separable cut is proportional to E[max(u₁, 0)] under the kernel, which is 1/√2π for the Gaussian.
    fn compute_cut_limit(&self) -> f64 {
        let dim = self.intrinsic_dim;
        let ball_factor =
            TAU.sqrt() * compute_ball_volume(dim - 1) / ((dim + 1) as f64 * compute_ball_volume(dim));
        let factor = if self.get_theory().is_some() { 1.0 } else { ball_factor };
        factor * self.get_density_theory().map_or(f64::NAN, Theory::cut)
    }
}
