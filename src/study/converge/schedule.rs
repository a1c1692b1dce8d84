//! How σ, the tail and the order m change with n.

use serde::Serialize;

use crate::error::ensure;
use crate::{Result, Schedule};

/// How the width σ falls from its reference value at n = 2500.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decay {
    /// `σ ∝ n^(-1/(d+3))`, slowly enough that the neighbours of a point keep growing.
    Default,
    /// `σ ∝ n^(-power)`. At 0 the width is fixed.
    Power(f64),
    /// The paper's Remark 1: the order grows as `m = [m0 (ln n)^y]`, and `σ ∝ n^(-x/(md))`.
    Remark1 { x: f64, y: f64, m0: f64 },
}

impl Decay {
    pub(super) fn validate(self) -> Result<()> {
        match self {
            Self::Default => {}
            Self::Power(power) => {
                ensure!((0.0..=1.0).contains(&power), Option, "the power must be from 0 to 1")
            }
            Self::Remark1 { x, y, m0 } => ensure!(
                x > 0.0 && x < 1.0 && y > 0.0 && y < 0.5 && m0 > 0.0 && m0 <= 1000.0,
                Option,
                "Remark 1 needs 0 < x < 1, 0 < y < 0.5 and 0 < m0 ≤ 1000"
            ),
        }
        Ok(())
    }

    /// The order m at size n, if the schedule sets it.
    pub(super) fn get_order(self, n: f64) -> Option<usize> {
        let Self::Remark1 { y, m0, .. } = self else { return None };
        Some((m0 * n.ln().powf(y)).round().max(1.0) as usize)
    }

    /// σ at size n, as a multiple of the reference width.
    pub(crate) fn compute_factor(self, n: usize, dim: usize) -> f64 {
        let power = |n: f64| match self {
            Self::Default => Schedule::compute_exponent(dim),
            Self::Power(power) => power,
            Self::Remark1 { x, .. } => x / (self.get_order(n).unwrap_or(1) * dim) as f64,
        };
        Schedule::REFERENCE_SIZE.powf(power(Schedule::REFERENCE_SIZE)) / (n as f64).powf(power(n as f64))
    }
}

/// Whether a schedule meets the conditions of a theorem as n → ∞.
#[derive(Serialize)]
pub struct TheoremConditions {
    pub theorem: usize,
    pub met: bool,
    pub sigma_vanishes: bool,
    pub order_grows: bool,
    /// `nσ^(md+1)/(m²Cᵐ) → ∞` and `m2ᵐσ → 0` for Theorem 1, and `nσ^(md)/(m²Cᵐ) → ∞` and `m2ᵐσ² → 0` for
    /// Theorem 2, at the highest order m.
    pub rate_conditions: bool,
}

impl Decay {
    /// The conditions of Theorems 1 and 2. `max_order` is `None` if the schedule sets the order.
    pub(super) fn check_theorems(self, dim: usize, max_order: Option<usize>) -> [TheoremConditions; 2] {
        let power = match self {
            Self::Default => Schedule::compute_exponent(dim),
            Self::Power(power) => power,
            // σ falls more slowly than any power of n, and faster than 2^(-m).
            Self::Remark1 { .. } => f64::MIN_POSITIVE,
        };
        [1, 2].map(|theorem| {
            let sigma_exponent = max_order.unwrap_or(1) * dim + 2 - theorem;
            let rate_conditions = power > 0.0 && power * (sigma_exponent as f64) < 1.0;
            let order_grows = max_order.is_none();
            TheoremConditions {
                theorem,
                met: rate_conditions && order_grows,
                sigma_vanishes: power > 0.0,
                order_grows,
                rate_conditions,
            }
        })
    }
}

/// The share of a class's energy that may lie above its bandwidth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TailRule {
    /// This share at n = 2500, and in proportion to σ elsewhere, as the boundary's own share is.
    Proportional(f64),
    /// This share at every n. As σ falls, the bandwidth of a separable class then leaves its limit.
    Fixed(f64),
}

impl TailRule {
    /// The tail where σ is `factor` times the reference width.
    pub(super) fn compute_tail(self, factor: f64) -> f64 {
        match self {
            Self::Proportional(tail) => tail * factor,
            Self::Fixed(tail) => tail,
        }
    }
}
