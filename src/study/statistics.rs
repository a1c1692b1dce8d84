//! Statistics of repeated measurements. A statistic that the sample size does not determine is NaN.

use rand_distr::{ChiSquared, Distribution};

use crate::numeric::random::{derive, stream};

/// The sample mean and standard deviation.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub count: usize,
    pub mean: f64,
    pub sd: f64,
}

impl Statistics {
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        let count = values.len();
        let mean = values.iter().sum::<f64>() / count as f64;
        let sum_of_squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { count, mean, sd: (sum_of_squares / count.saturating_sub(1) as f64).sqrt() }
    }

    /// The standard error of the mean.
    pub fn standard_error(&self) -> f64 {
        self.sd / (self.count as f64).sqrt()
    }

    /// The root mean square of the values' differences from `target`.
    pub fn rms_distance_from(&self, target: f64) -> f64 {
        let population_sd =
            if self.count > 1 { self.sd * (1.0 - 1.0 / self.count as f64).sqrt() } else { 0.0 };
        population_sd.hypot(self.mean - target)
    }
}

/// A power law `y = exp(intercept)·x^exponent`.
#[derive(Clone, Copy)]
pub struct PowerLaw {
    pub exponent: f64,
    pub intercept: f64,
}

/// Least squares on the logarithms. Pairs without logarithms are skipped.
pub fn fit_power_law(pairs: impl IntoIterator<Item = (f64, f64)>) -> PowerLaw {
    let logs = pairs.into_iter().map(|(x, y)| (x.ln(), y.ln()));
    let logs: Vec<(f64, f64)> = logs.filter(|(x, y)| (x + y).is_finite()).collect();
    let x_mean = Statistics::new(logs.iter().map(|&(x, _)| x)).mean;
    let covariance: f64 = logs.iter().map(|(x, y)| (x - x_mean) * y).sum();
    let exponent = covariance / logs.iter().map(|(x, _)| (x - x_mean).powi(2)).sum::<f64>();
    PowerLaw { exponent, intercept: Statistics::new(logs.iter().map(|&(_, y)| y)).mean - exponent * x_mean }
}

/// A 95% interval for the exponent of a power law through root mean squares of normal variables, each
/// given as (x, y, degrees of freedom). `None` if there is no exponent.
///
/// y² over its expectation is χ²_ν/ν, so the fit's error has a known distribution, which is simulated.
/// It is skewed and biased if a size has few repeats.
pub fn compute_exponent_interval(points: &[(f64, f64, f64)]) -> Option<[f64; 2]> {
    const SIMULATIONS: usize = 4000;
    let points = Vec::from_iter(points.iter().filter(|(x, y, _)| (x.ln() + y.ln()).is_finite()));
    let exponent = fit_power_law(points.iter().map(|&&(x, y, _)| (x, y))).exponent;
    let laws = points.iter().map(|&&(x, _, freedom)| Some((x, freedom, ChiSquared::new(freedom).ok()?)));
    let laws = laws.collect::<Option<Vec<_>>>().filter(|_| exponent.is_finite())?;
    let mut random = stream(0, 0);
    let mut simulate = || {
        fit_power_law(laws.iter().map(|(x, freedom, law)| (*x, (law.sample(&mut random) / freedom).sqrt())))
            .exponent
    };
    let mut errors = Vec::from_iter((0..SIMULATIONS).map(|_| simulate()));
    errors.sort_by(f64::total_cmp);
    Some([SIMULATIONS * 39 / 40, SIMULATIONS / 40].map(|rank| exponent - errors[rank]))
}

/// The seed of one run. It depends on no other run, so runs can execute in any order.
pub fn derive_run_seed(seed: u64, n: usize, repeat: usize) -> u64 {
    derive(derive(seed, n as u64), repeat as u64)
}

/// The distinct values in ascending order.
pub fn sort_distinct<T: Copy + Ord>(values: &[T]) -> Vec<T> {
    std::collections::BTreeSet::from_iter(values.iter().copied()).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fit_recovers_power_law() {
        let law = [1e3, 1e4, 1e6].map(|n: f64| (n, 7.0 / n.sqrt()));
        assert!(
            (fit_power_law(law.into_iter().chain([(1e7, f64::NAN), (1e8, 0.0)])).exponent + 0.5).abs()
                < 1e-12
        );
        assert!(fit_power_law([(1e3, 1.0)]).exponent.is_nan());
    }

    #[test]
    fn exponent_interval_has_nominal_coverage() {
        let mut random = stream(1, 0);
        let is_covered = |_: &usize| {
            let points = [(1e4_f64, 10), (1e5, 5), (1e6, 1)].map(|(n, repeats)| {
                let errors = Statistics::new(
                    (0..repeats)
                        .map(|_| rand_distr::Normal::new(0.0, n.powf(-0.4)).unwrap().sample(&mut random)),
                );
                (n, errors.rms_distance_from(0.0), f64::from(repeats))
            });
            compute_exponent_interval(&points).is_some_and(|[low, high]| low <= -0.4 && -0.4 <= high)
        };
        assert!((275..=295).contains(&(0..300).filter(is_covered).count()));
    }

    #[test]
    fn rms_distance_matches_definition() {
        let statistics = Statistics::new([1.0, 2.0, 6.0]);
        assert!((statistics.rms_distance_from(2.0) - (17.0_f64 / 3.0).sqrt()).abs() < 1e-12);
        assert!((statistics.sd - 7_f64.sqrt()).abs() < 1e-12 && Statistics::new([1.0]).sd.is_nan());
    }
}
