//! Temperature scaling: p = softmax(t·z), with t fitted on held-out labels.

use rayon::prelude::*;

/// The standard deviation of the prior on ln t, about its default.
const PRIOR_DEVIATION: f64 = 0.4;
/// The assumed share of arbitrary labels. It bounds the loss of one.
const LABEL_NOISE: f64 = 0.02;

/// The best temperature of some held-out logits, and their losses.
#[derive(Clone, Debug)]
pub struct Calibration {
    pub temperature: f32,
    losses: Vec<f64>,
    pub error_count: usize,
}

impl Calibration {
    /// `logits` has a row for each of `classes`. Without rows, the temperature is a little below its default.
    pub fn fit(logits: &[f32], classes: &[u32], default_temperature: f32) -> Self {
        let class_count = (logits.len() / classes.len().max(1)).max(1);
        let rows = || logits.chunks(class_count).zip(classes);
        let evaluate = |step: i32| {
            let log_factor = f64::from(step) / 4.0;
            let temperature = default_temperature * log_factor.exp() as f32;
            let mut probabilities = vec![0.0; class_count];
            let losses = Vec::from_iter(rows().map(|(logits, &class)| {
                probabilities.copy_from_slice(logits);
                apply_softmax(&mut probabilities, temperature);
                let probability = f64::from(probabilities[class as usize]);
                -((1.0 - LABEL_NOISE) * probability + LABEL_NOISE / class_count as f64).ln()
            }));
            (losses.iter().sum::<f64>() + 0.5 * (log_factor / PRIOR_DEVIATION).powi(2), temperature, losses)
        };
        let steps = if classes.is_empty() { -1..0 } else { -10..11 };
        let trials: Vec<_> = steps.into_par_iter().map(evaluate).collect();
        let (_, temperature, losses) =
            trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        let is_error =
            |(logits, class): &(&[f32], &u32)| logits.iter().any(|&z| z > logits[**class as usize]);
        Self { temperature, losses, error_count: rows().filter(is_error).count() }
    }

    /// The log-likelihood over √N. The tempering keeps a slightly worse member in the committee.
    pub fn compute_evidence(&self) -> f64 {
        -self.losses.iter().sum::<f64>() / (self.losses.len().max(1) as f64).sqrt()
    }

    /// Whether the total loss is below that of `other` by `threshold` times its standard error plus one.
    pub fn is_better_than(&self, other: &Self, threshold: f64) -> bool {
        let gains = Vec::from_iter(other.losses.iter().zip(&self.losses).map(|(other, own)| other - own));
        let total: f64 = gains.iter().sum();
        let variance: f64 = gains.iter().map(|gain| (gain - total / gains.len() as f64).powi(2)).sum();
        total > threshold * (variance.sqrt() + 1.0)
    }
}

/// Replaces logits z by softmax(`temperature`·z).
#[inline]
pub fn apply_softmax(values: &mut [f32], temperature: f32) {
    let max = values.iter().fold(f32::MIN, |max, &z| z.max(max));
    // With many classes most logits are equal, so the last exponential is reused.
    let mut last = (max, 1.0);
    for value in values.iter_mut() {
        if *value != last.0 {
            last = (*value, (temperature * (*value - max)).exp());
        }
        *value = last.1;
    }
    let inverse = values.iter().sum::<f32>().recip();
    values.iter_mut().for_each(|value| *value *= inverse);
}
