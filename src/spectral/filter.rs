//! Graph filters: functions of L applied to signals.

use std::f64::consts::FRAC_PI_4;
use std::sync::Arc;

use statrs::function::erf::erfc_inv;

use crate::Result;
use crate::error::ensure;
use crate::operator::{Block, Operator, map_batches};
use crate::progress::Stage;
use crate::solvers::{Chebyshev, Interval, RESOLUTION, run_with_interval};

/// A function h of the graph frequency, to be applied as h(L).
#[derive(Clone)]
pub enum Filter {
    /// Keeps the frequencies up to a cutoff. From the top of the spectrum up, it keeps all.
    Lowpass(f64),
    /// Keeps what the low-pass filter drops.
    Highpass(f64),
    /// Keeps the frequencies between two cutoffs.
    Bandpass(f64, f64),
    /// exp(-τL): diffusion for a time τ.
    Heat(f64),
    /// One of `count` bands whose squared responses add up to 1: a tight frame. Band 0 is a low-pass
    /// filter. The edge between bands j - 1 and j is at [`Filtered::highest_frequency`] over 2^(count - j).
    Wavelet {
        /// The index of the band, from the lowest frequencies.
        band: usize,
        /// The number of bands, from 2 to 16.
        count: usize,
    },
    /// Any smooth function.
    Function(Arc<dyn Fn(f64) -> f64 + Send + Sync>),
}

/// How closely filters are followed. Their degree follows from it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    /// The largest error in the gain of a smooth filter.
    pub tolerance: f64,
    /// The largest error in the gain of a step, outside its transition.
    pub ripple: f64,
    /// A step at T passes from 1 to 0 between T·(1 - transition) and T·(1 + transition).
    pub transition: f64,
}

impl Default for Accuracy {
    fn default() -> Self {
        Self { tolerance: 1e-7, ripple: 1e-3, transition: 0.1 }
    }
}

/// Filtered signals.
#[derive(Clone, Debug, PartialEq)]
pub struct Filtered {
    /// For each signal in turn, its result under each filter.
    pub signals: Vec<Vec<f64>>,
    /// The highest degree of the polynomials.
    pub degree: usize,
    /// The products with L that it took, counting each signal.
    pub products: usize,
    /// The largest eigenvalue, estimated from below. NaN if no polynomial was used.
    pub highest_frequency: f64,
    /// False if a linear solve reached its iteration limit.
    pub converged: bool,
}

impl Accuracy {
    pub(crate) fn check(self) -> Result<()> {
        for (name, value) in
            [("tolerance", self.tolerance), ("ripple", self.ripple), ("transition", self.transition)]
        {
            ensure!(
                (1e-12..1.0).contains(&value),
                Option,
                "the {name} must lie between 1e-12 and 1, got {value}"
            );
        }
        Ok(())
    }
}

/// The response of a wavelet band at a fraction of the highest frequency. With smooth steps θ_j from 0 to
/// π/2, band j is sin θ_1 ⋯ sin θ_j·cos θ_(j+1), so the squares add up to 1 exactly.
fn compute_wavelet_response(band: usize, count: usize, fraction: f64) -> f64 {
    let get_angle =
        |edge: usize| FRAC_PI_4 * libm::erfc(3.5 * (1.0 - fraction * f64::from(1 << (count - edge))));
    let upper_edge = if band + 1 < count { get_angle(band + 1).cos() } else { 1.0 };
    upper_edge * (1..=band).map(|edge| get_angle(edge).sin()).product::<f64>()
}

impl Filter {
    /// The filter with any smooth response.
    pub fn from_response(response: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        Self::Function(Arc::new(response))
    }

    /// The bands of a tight frame of `count` wavelets, from the lowest.
    pub fn list_wavelets(count: usize) -> Vec<Self> {
        (0..count.clamp(1, 17)).map(|band| Self::Wavelet { band, count }).collect()
    }

    fn check(&self) -> Result<()> {
        match *self {
            Self::Lowpass(t) | Self::Highpass(t) => {
                ensure!(t > 0.0, Option, "a cutoff must be above 0, not {t}")
            }
            Self::Bandpass(low, high) => {
                ensure!(0.0 <= low && low < high, Option, "a band needs 0 ≤ low < high, not {low} and {high}")
            }
            Self::Heat(time) => ensure!(
                time >= 0.0 && time.is_finite(),
                Option,
                "a heat filter's time must be 0 or more, not {time}"
            ),
            Self::Wavelet { band, count } => {
                ensure!(
                    (2..=16).contains(&count) && band < count,
                    Option,
                    "a wavelet frame has 2 to 16 bands, got {count}"
                )
            }
            Self::Function(_) => {}
        }
        Ok(())
    }

    /// The polynomial in A for this filter of L = `scale`·A.
    fn fit_polynomial(&self, interval: Interval, scale: f64, accuracy: Accuracy) -> Result<Chebyshev> {
        // A step is an error function. It gets a quarter of the ripple, since a band has two, and the polynomial half.
        let width = accuracy.transition / erfc_inv(0.5 * accuracy.ripple);
        let step = |cutoff: f64, frequency: f64| match cutoff / scale {
            0.0 => 0.0,
            cutoff if cutoff * (1.0 + RESOLUTION) >= interval.max_ritz_value => 1.0,
            cutoff => 0.5 * libm::erfc((frequency / cutoff - 1.0) / width),
        };
        let smooth = |h: &dyn Fn(f64) -> f64| {
            Chebyshev::fit(
                |frequency| h(frequency * scale),
                interval.upper_bound,
                accuracy.tolerance,
                interval.upper_bound,
            )
        };
        let band = |low: f64, high: f64, narrowest: f64| {
            Chebyshev::fit(
                |frequency| step(high, frequency) - step(low, frequency),
                interval.upper_bound,
                0.5 * accuracy.ripple,
                narrowest / scale,
            )
        };
        match *self {
            Self::Lowpass(cutoff) => band(0.0, cutoff, f64::INFINITY),
            Self::Highpass(cutoff) => band(cutoff, f64::INFINITY, f64::INFINITY),
            Self::Bandpass(low, high) => band(low, high, width * high),
            Self::Heat(time) => smooth(&|frequency| (-time * frequency).exp()),
            Self::Wavelet { band, count } => smooth(&|frequency| {
                compute_wavelet_response(
                    band,
                    count,
                    frequency / (scale * interval.max_ritz_value).max(f64::MIN_POSITIVE),
                )
            }),
            Self::Function(ref h) => smooth(h.as_ref()),
        }
    }
}

/// Applies the `filters` of L = `scale`·A to `count` signals. `load` makes the block of some
/// signals, and `store(block, column, signal index)` extracts a result.
pub fn apply_filters(
    operator: &dyn Operator,
    scale: f64,
    filters: &[Filter],
    accuracy: Accuracy,
    count: usize,
    load: impl Fn(std::ops::Range<usize>) -> Block + Sync,
    store: impl Fn(&Block, usize, usize) -> Vec<f64> + Sync,
) -> Result<Filtered> {
    filters.iter().try_for_each(Filter::check)?;
    accuracy.check()?;
    run_with_interval(operator, |interval| {
        let bank = filters
            .iter()
            .map(|filter| filter.fit_polynomial(interval, scale, accuracy))
            .collect::<Result<Vec<_>>>()?;
        let degree = bank.iter().map(Chebyshev::degree).max().unwrap_or(0);
        let stage = Stage::start("filtering", degree * count.div_ceil(operator.batch_width()));
        let signals = map_batches(operator, count, |batch| {
            let results = Chebyshev::apply_bank(&bank, operator, load(batch.clone()), || stage.advance(1))?;
            let columns =
                (0..batch.len()).flat_map(|column| results.iter().map(move |result| (result, column)));
            Ok(columns.map(|(result, column)| store(result, column, batch.start + column)).collect())
        })?;
        Ok(Filtered {
            signals,
            degree,
            products: interval.products + degree * count,
            highest_frequency: scale * interval.max_ritz_value,
            converged: true,
        })
    })
}
