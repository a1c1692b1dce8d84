//! The limits of Anis et al. as n → ∞, and their values at finite m, σ and tail.
//!
//! Each is an integral of some function of the density p over one of two measures: the model itself,
//! and the boundary measure μ of the class, which is `p ds` on the surface of a separable class and
//! `α_A p_A α_B p_B / p dx` for an overlapping one. So both are kept as masses at values of p.

use std::f64::consts::{PI, TAU};

use rayon::prelude::*;

use super::boundary::Boundary;
use super::integration::{DensityMeasure, Quadrature, integrate_surface};
use super::model::Model;

use crate::error::{ensure, message};
use crate::numeric::optimize::bisect;
use crate::numeric::quadrature::nodes;
use crate::{Error, Result};

/// The theoretical limits for one class of a model. Probabilities are accurate to about 1e-4 in up to
/// three dimensions.
#[derive(Clone, Debug)]
pub struct Theory {
    separable: bool,
    sup: f64,
    probability: f64,
    model_measure: DensityMeasure,
    boundary_measure: DensityMeasure,
}

impl Theory {
    /// Integrates over the model and its boundary.
    pub fn new(model: &Model, boundary: &Boundary) -> Result<Self> {
        let to_error =
            || Error::Input(message!("the model has no points on the boundary {:?}", boundary.name()));
        Self::new_if_adjacent(model, boundary)?.ok_or_else(to_error)
    }

    /// `None` if a gap separates the class from its complement, so that the theorems do not apply.
    pub(crate) fn new_if_adjacent(model: &Model, boundary: &Boundary) -> Result<Option<Self>> {
        let support = Quadrature::over_support(model);
        let nodes = support.list_nodes(boundary);
        let model_measure = DensityMeasure::from_nodes(&nodes, |_| 1.0);
        let total = model_measure.integrate(|_| 1.0);
        let probability = DensityMeasure::from_nodes(&nodes, |share| share).integrate(|_| 1.0) / total;
        let name = boundary.name();
        ensure!(
            probability.min(1.0 - probability) > 1e-6,
            Input,
            "the model has almost no points on one side of the boundary {name:?}"
        );
        let separable = boundary.is_separable();
        let (boundary_measure, sup) = match separable {
            true => integrate_surface(model, boundary),
            false => (
                DensityMeasure::from_nodes(&nodes, |share| share * (1.0 - share)),
                support.find_sup(|x| model.is_in_overlap(boundary, x)),
            ),
        };
        let is_adjacent = sup > 0.0 && boundary_measure.integrate(|_| 1.0) > 0.0;
        Ok(is_adjacent.then_some(Self { separable, sup, probability, model_measure, boundary_measure }))
    }

    /// The highest density on the boundary or in the overlap: the limit of the bandwidth
    /// (Conjecture 1) and, as m grows too, of the scaled moments (Theorems 1 and 2).
    pub fn sup(&self) -> f64 {
        self.sup
    }

    /// The probability of the class, P(S) or α_A.
    pub fn probability(&self) -> f64 {
        self.probability
    }

    /// `P(p(X) ≤ t)`, the limit of the share of eigenvalues up to t (Theorem 4).
    pub fn share_below(&self, t: f64) -> f64 {
        self.model_measure.integrate(|p| f64::from(p <= t)) / self.model_measure.integrate(|_| 1.0)
    }

    /// `P(p(X) ≤ sup)`, the limit of the label complexity (Conjecture 2).
    pub fn label_share(&self) -> f64 {
        self.share_below(self.sup)
    }

    /// The limit of `1ᵀL1 / (n·scale)` (Theorem 3), for the class's indicator 1.
    pub fn cut(&self) -> f64 {
        self.moment(1)
    }

    /// The limit of `1ᵀLᵐ1 / (n·scale)` (Lemmas 6 and 7).
    pub fn moment(&self, m: usize) -> f64 {
        self.compute_relative_moment(m) * self.sup.powi(m as i32)
    }

    /// σ for a separable class, whose moments shrink with the width of the kernel; else 1.
    pub fn scale(&self, sigma: f64) -> f64 {
        if self.separable { sigma } else { 1.0 }
    }

    /// The prediction of ω_m on the complete graph of width σ.
    pub fn omega(&self, m: usize, sigma: f64) -> f64 {
        self.sup
            * (self.scale(sigma) * self.compute_relative_moment(m) / self.probability).powf(1.0 / m as f64)
    }

    /// The prediction of the share of the indicator's energy above the frequency t:
    /// `σ/(π P(S)) ∫_{p > t} dμ / √(-2 ln(1 - t/p))` for a separable class, and `μ(p > t)/α_A` otherwise.
    pub fn energy_above(&self, t: f64, sigma: f64) -> f64 {
        let above = |p: f64| match (p > t, self.separable) {
            (false, _) => 0.0,
            (true, false) => 1.0,
            (true, true) => sigma / PI / (-2.0 * (-t / p).ln_1p()).sqrt(),
        };
        self.boundary_measure.integrate(above) / self.probability
    }

    /// The prediction of the bandwidth: the frequency with the share `tail` of the energy above it.
    pub fn bandwidth(&self, sigma: f64, tail: f64) -> f64 {
        bisect([0.0, self.sup], 40, |t| self.energy_above(t, sigma) > tail)[0]
    }

    /// The moment in units of supᵐ, which stays in range at any m.
    fn compute_relative_moment(&self, m: usize) -> f64 {
        let factor = if self.separable { boundary_factor(m) / TAU.sqrt() } else { 1.0 };
        factor * self.boundary_measure.integrate(|p| (p / self.sup).powi(m as i32))
    }
}

/// The paper's `t(m) = Σ_r C(m-1,r) (-1)^r (√(r+1) - √r)`, for m ≥ 1.
///
/// That sum cancels, and is off by a factor of 500 at m = 60. It equals
/// `(1/√2π) ∫ (1 - e^(-u²/2))ᵐ / u² du`, which by parts is `E[m (1 - e^(-u²/2))^(m-1)]` for a normal u.
pub fn boundary_factor(m: usize) -> f64 {
    let gaussian = DensityMeasure(nodes(1).map(|([u, ..], weight)| ((-0.5 * u * u).exp(), weight)).collect());
    m as f64 * gaussian.integrate(|gaussian| gaussian * (1.0 - gaussian).powi(m as i32 - 1)) / TAU.sqrt()
}
