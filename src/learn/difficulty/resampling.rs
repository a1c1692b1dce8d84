//! Missing labels: their prediction, and the uncertainty that they leave in a bandwidth.

use rand::RngExt;

use crate::learn::learner::Learner;
use crate::learn::predict::Method;
use crate::numeric::{Groups, random};
use crate::{Labels, Result};

/// The number of bootstrap replicates. With many classes each costs more, and there are half as many.
const REPLICATE_COUNT: u64 = 16;
/// The Lanczos iterations that a replicate may always take.
pub const MIN_REPLICATE_ITERATIONS: usize = 80;
/// How far a 90% interval reaches below and above the value, in root mean squared deviations of the replicates.
/// A bandwidth is the highest density on a boundary, so errors in the boundary raise it more often than they
/// lower it. Calibrated on the mixture.
const INTERVAL_FACTORS: [f64; 2] = [2.7, 1.3];

/// `labels`, with a prediction on each row that has none. Given labels are kept, also among duplicates.
pub fn complete_labels(learner: &Learner, labels: &Labels) -> Result<Labels> {
    let mut codes = learner.predict(labels, Method::Smooth)?.classes;
    labels.labeled_rows().for_each(|(row, class)| codes[row as usize] = class);
    Labels::from_codes(labels.names().to_vec(), codes)
}

/// Bootstrap replicates: the labels that draws with replacement reach, within each class.
pub fn resample_labels(labels: &Labels, seed: u64) -> impl Iterator<Item = Result<Labels>> {
    let class_count = labels.names().len();
    let rows_by_class = Groups::new(labels.codes(), class_count);
    let count = if class_count > 8 { REPLICATE_COUNT / 2 } else { REPLICATE_COUNT };
    (0..count).map(move |replicate| {
        let mut stream = random::stream(seed, replicate);
        let mut codes = vec![Labels::NONE; labels.len()];
        for class in 0..class_count {
            let rows = rows_by_class.get(class);
            rows.iter().for_each(|_| codes[rows[stream.random_range(0..rows.len())] as usize] = class as u32);
        }
        Labels::from_codes(labels.names().to_vec(), codes)
    })
}

/// The 90% interval around `value`. Deviations from the value include the bias that fewer labels cause.
pub fn compute_interval(value: f64, replicates: &[f64]) -> Option<[f64; 2]> {
    let mean_square =
        replicates.iter().map(|replicate| (replicate - value).powi(2)).sum::<f64>() / replicates.len() as f64;
    let [below, above] = INTERVAL_FACTORS.map(|factor| factor * mean_square.sqrt());
    (!replicates.is_empty()).then_some([(value - below).max(0.0), value + above])
}
