//! Each quantity of a class over n, and the rates at which its error and spread fall.

use serde::Serialize;

use super::rows::SummaryRow;
use crate::study::statistics::{
    PowerLaw, Statistics, compute_exponent_interval, fit_power_law, sort_distinct,
};

/// One quantity at one n.
#[derive(Clone, Copy)]
pub struct Measurement {
    /// `None` for the population.
    pub n: Option<usize>,
    pub measured: Statistics,
    pub predicted: f64,
    /// The value that tends to the limit, where that is not the measured mean.
    pub scaled: f64,
}

/// One quantity of one class, over n.
pub struct MeasurementSeries {
    /// `bandwidth`, `label_share`, `cut` or `omega_<m>`.
    pub quantity: String,
    pub measurements: Vec<Measurement>,
    pub limit: f64,
    /// The relative root mean square error.
    pub error: Rate,
    /// The relative standard deviation.
    pub spread: Rate,
}

/// Values over n, and the power law that is fitted to them.
pub struct Rate {
    pub points: Vec<(f64, f64)>,
    pub law: PowerLaw,
    /// The 95% interval of the exponent.
    pub interval: Option<[f64; 2]>,
}

#[derive(Serialize)]
pub struct RateRow {
    pub boundary: String,
    pub quantity: String,
    pub error: f64,
    pub spread: f64,
    pub error_interval: Option<[f64; 2]>,
    pub spread_interval: Option<[f64; 2]>,
    pub reference_sigma: f64,
}

impl Rate {
    /// From triples of n, a root mean square and its degrees of freedom.
    fn fit(triples: Vec<(f64, f64, f64)>) -> Self {
        let points = Vec::from_iter(triples.iter().map(|&(n, value, _)| (n, value)));
        Self {
            law: fit_power_law(points.iter().copied()),
            interval: compute_exponent_interval(&triples),
            points,
        }
    }
}

impl MeasurementSeries {
    /// The bandwidth, label share and cut, and then ω_m for each m, from the rows of one class.
    /// `row_count` is that of the table from which the runs are subsamples.
    pub fn collect(rows: &[SummaryRow], row_count: Option<usize>) -> Vec<Self> {
        let create =
            |quantity: &str, limit, order: Option<usize>, get_values: fn(&SummaryRow) -> [f64; 3]| {
                let mut measurements = Vec::new();
                for row in rows.iter().filter(|row| order.is_none_or(|m| m == row.m)) {
                    let [mean, sd, predicted] = get_values(row);
                    let scaled = order.map_or(f64::NAN, |_| row.omega_scaled);
                    measurements.push(Measurement {
                        n: row.n,
                        measured: Statistics { count: row.repeats, mean, sd },
                        predicted,
                        scaled,
                    });
                }
                measurements.dedup_by_key(|measurement| measurement.n);
                Self::new(quantity.into(), measurements, limit, row_count)
            };
        let SummaryRow { limit, label_share_limit, cut_limit, .. } = rows[0];
        let mut series = vec![
            create("bandwidth", limit, None, |row| {
                [row.bandwidth, row.bandwidth_sd, row.bandwidth_predicted]
            }),
            create("label_share", label_share_limit, None, |row| {
                [row.label_share, row.label_share_sd, row.label_share_predicted]
            }),
            create("cut", cut_limit, None, |row| [row.cut, row.cut_sd, row.cut_predicted]),
        ];
        for m in sort_distinct(&Vec::from_iter(rows.iter().map(|row| row.m))) {
            series.push(create(&format!("omega_{m}"), limit, Some(m), |row| {
                [row.omega, row.omega_sd, row.omega_predicted]
            }));
        }
        series
    }

    fn new(quantity: String, measurements: Vec<Measurement>, limit: f64, row_count: Option<usize>) -> Self {
        let finite = Vec::from_iter(
            measurements.iter().filter_map(|measurement| Some((measurement.n? as f64, *measurement))),
        );
        // Subsamples without replacement share rows, which lowers their variance by this factor.
        let get_variance_factor = |n: f64| row_count.map_or(1.0, |count| 1.0 - n / count as f64);
        let spreads = finite.iter().map(|&(n, Measurement { measured, .. })| {
            (n, measured.sd / get_variance_factor(n).sqrt() / measured.mean, measured.count as f64 - 1.0)
        });
        let errors = match finite.iter().all(|(_, measurement)| measurement.predicted.is_nan()) {
            true => extrapolate_errors(&finite, get_variance_factor),
            false => Vec::from_iter(finite.iter().map(|&(n, Measurement { measured, predicted, .. })| {
                (n, measured.rms_distance_from(predicted) / predicted, measured.count as f64)
            })),
        };
        Self { quantity, limit, error: Rate::fit(errors), spread: Rate::fit(spreads.collect()), measurements }
    }

    /// The reference of a measurement: its prediction or, without one, the mean at the largest n.
    pub fn get_reference(&self, measurement: &Measurement) -> f64 {
        let largest = self.measurements.last().filter(|last| last.n > measurement.n);
        if measurement.predicted.is_nan() {
            largest.map_or(f64::NAN, |last| last.measured.mean)
        } else {
            measurement.predicted
        }
    }
}

/// The errors without a prediction. The mean at the largest size N has the fraction (N/n)ʳ of the bias at n,
/// so the difference from it understates that bias. The correction and r are found by fixed-point iteration.
fn extrapolate_errors(
    sizes: &[(f64, Measurement)],
    get_variance_factor: impl Fn(f64) -> f64,
) -> Vec<(f64, f64, f64)> {
    let Some(((largest, last), smaller)) = sizes.split_last() else { return Vec::new() };
    let reference = last.measured.mean;
    let compute_errors = |exponent: f64| {
        smaller
            .iter()
            .map(|&(n, Measurement { measured, .. })| {
                let variance = if measured.count > 1 { measured.sd.powi(2) } else { 0.0 };
                let squared_difference =
                    ((measured.mean - reference).powi(2) - variance / measured.count as f64).max(0.0);
                let squared_bias = squared_difference / (1.0 - (largest / n).powf(exponent)).powi(2);
                (
                    n,
                    (variance / get_variance_factor(n) + squared_bias).sqrt() / reference,
                    measured.count as f64,
                )
            })
            .collect::<Vec<_>>()
    };
    // The correction diverges as r → 0.
    let refit = |exponent, _| {
        fit_power_law(compute_errors(exponent).iter().map(|&(n, error, _)| (n, error))).exponent.min(-0.1)
    };
    compute_errors((0..100).fold(-0.5, refit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subsample_rates_are_unbiased() {
        let sizes = [1000, 4000, 16_000, 64_000];
        let fit = |bias: f64, noise: f64| {
            let measurements = sizes.map(|n| {
                let sd = noise * (1.0 / n as f64 - 1.0 / 64_000.0).sqrt();
                let measured = Statistics { count: 5, mean: 1.0 + bias * (n as f64).powf(-0.3), sd };
                Measurement { n: Some(n), measured, predicted: f64::NAN, scaled: f64::NAN }
            });
            MeasurementSeries::new(String::new(), measurements.into(), f64::NAN, Some(64_000))
                .error
                .law
                .exponent
        };
        assert!((fit(1.0, 0.0) + 0.3).abs() < 1e-3 && (fit(0.0, 1.0) + 0.5).abs() < 1e-9);
    }
}
