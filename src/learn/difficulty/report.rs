//! The results of a measurement of the classes.

use crate::{ClassBandwidth, Share, Spectrum, Tail};

/// How hard each class is to learn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DifficultyReport {
    /// The share of a class's energy above its bandwidth.
    pub tail: Tail,
    /// The requested classes, in the order of their names.
    pub classes: Vec<ClassReport>,
    /// The rows whose given label is an isolated exception among its neighbours, ascending.
    pub suspect_rows: Vec<usize>,
    /// The number of labels that were missing and have been predicted.
    pub predicted_labels: usize,
}

/// The measurements of one class. The shares are `None` if the eigenvalue count was skipped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClassReport {
    /// The size, moments and bandwidth, for the labels as given and predicted.
    pub measured: ClassBandwidth,
    /// The share of the eigenvalues up to the bandwidth.
    pub label_share: Option<Share>,
    /// A 90% interval for the bandwidth with all true labels, if some were predicted.
    pub bandwidth_interval: Option<[f64; 2]>,
    /// The same for the label share.
    pub label_share_interval: Option<[f64; 2]>,
    /// The bandwidth after each suspect label is replaced by the class around it.
    pub denoised_bandwidth: f64,
    /// The label share at that bandwidth.
    pub denoised_label_share: Option<Share>,
}

impl ClassReport {
    /// The report of a class whose bandwidth has the given interval and denoised value.
    pub fn new(
        measured: ClassBandwidth,
        interval: Option<[f64; 2]>,
        denoised_bandwidth: f64,
        spectrum: Option<&Spectrum>,
    ) -> Self {
        let get_share = |frequency: f64| spectrum.map(|spectrum| spectrum.share(frequency));
        let share_bounds = interval.and_then(|[low, high]| get_share(low).zip(get_share(high)));
        Self {
            label_share: get_share(measured.bandwidth.value),
            bandwidth_interval: interval,
            label_share_interval: share_bounds
                .map(|(low, high)| [(low.value - low.error).max(0.0), (high.value + high.error).min(1.0)]),
            denoised_label_share: get_share(denoised_bandwidth),
            denoised_bandwidth,
            measured,
        }
    }
}
