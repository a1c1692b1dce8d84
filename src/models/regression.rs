//! Test problems for regression on the unit square.

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand_distr::StandardNormal;

use super::sample::generate_points;
use crate::error::ensure;
use crate::{Points, Result};

/// A density on the unit square and a function f on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegressionModel {
    /// Six horizontal strips and 5% uniform clutter, with `f = (-1)^⌊6y⌋ (1 + x)/2`: the density helps.
    Strips,
    /// Uniform points with `f = sin 2πx · cos πy`: the density is uninformative.
    Uniform,
    /// The points of the strips with `f = sin 2πx`: following the density hurts.
    Misleading,
}

impl RegressionModel {
    /// The standard deviation of the noise in the usual test.
    pub const NOISE: f64 = 0.3;

    /// The function f.
    pub fn truth(self, x: f64, y: f64) -> f64 {
        match self {
            Self::Strips => (-1.0_f64).powi((6.0 * y) as i32) * (1.0 + x) / 2.0,
            Self::Uniform => (TAU * x).sin() * (PI * y).cos(),
            Self::Misleading => (TAU * x).sin(),
        }
    }

    /// Draws `n` independent points, and f at each plus Gaussian noise with the standard deviation
    /// `noise`. The points do not depend on the noise.
    pub fn sample(self, n: usize, noise: f64, seed: u64) -> Result<(Points<'static>, Vec<f64>)> {
        ensure!(noise >= 0.0 && noise.is_finite(), Option, "the noise must be 0 or more, not {noise}");
        generate_points(n, 2, seed, |random, point| {
            let (x, mut y): (f64, f64) = random.random();
            if self != Self::Uniform && random.random_bool(0.95) {
                y = (f64::from(random.random_range(0..6)) + 0.25 + y / 2.0) / 6.0;
            }
            point.copy_from_slice(&[x, y]);
            self.truth(x, y) + noise * random.sample::<f64, _>(StandardNormal)
        })
    }
}
