//! How hard each class is to learn, on data with missing labels, wrong labels or many classes.

mod local;
mod noise;
mod report;
mod resampling;

use std::borrow::Cow;

pub use self::report::{ClassReport, DifficultyReport};
use super::learner::Learner;
use crate::error::ensure;
use crate::sketch::SketchAnalysis;
use crate::{
    Bandwidth, ClassBandwidth, GraphKind, GraphOptions, Labels, Laplacian, Parameter, Points, Result, Tail,
};

/// The options of a measurement of every class's bandwidth and label share.
///
/// ```
/// use graphband::learn::Difficulty;
/// use graphband::{GraphOptions, Purpose, models::Model};
///
/// let model = Model::mixture();
/// let sample = model.sample(5000, 0)?;
/// let labels = sample.labels(model.boundary("S3")?, 300)?;
/// let graph = GraphOptions::default().laplacian(&sample.points, Purpose::Spectrum)?;
/// let report = Difficulty::default().measure(&graph, Some(&sample.points), &labels)?;
/// assert_eq!(report.predicted_labels, 4700);
/// assert!((report.classes[1].measured.bandwidth.value - 0.255).abs() < 0.06);
/// # Ok::<(), graphband::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Difficulty {
    /// The highest order m of the moments.
    pub order: usize,
    /// The share of the energy above a bandwidth. `None` is the graph's default.
    pub tail: Option<Tail>,
    /// The names of the classes to measure. If empty, all.
    pub classes: Vec<String>,
    /// Whether to skip the eigenvalue count, which gives the label shares.
    pub skips_label_share: bool,
    /// The seed of the probes and of the resampling.
    pub seed: u64,
}

impl Difficulty {
    /// Rejects labels that cannot be measured. It needs no graph, so it can come first.
    pub fn check_labels(&self, labels: &Labels) -> Result<()> {
        ensure!(!labels.names().is_empty(), Input, "no row has a label; label some, or choose another {column}"; column = Parameter::LabelColumn);
        ensure!(
            labels.names().len() > 1 || !labels.codes().contains(&Labels::NONE),
            Input,
            "every label is {:?}, so the missing ones cannot be predicted; label some rows of another class",
            labels.names()[0]
        );
        self.classes.iter().try_for_each(|name| labels.class(name).map(drop))
    }

    /// The labels of the requested classes, with no label on the other rows.
    pub fn select_classes(&self, labels: &Labels) -> Result<Labels> {
        select_classes(labels, &|name| self.is_requested(name))
    }

    /// `labels`, with the prediction that [`Difficulty::measure`] uses on each row that has none.
    pub fn complete_labels(&self, points: &Points, labels: &Labels) -> Result<Labels> {
        self.check_labels(labels)?;
        resampling::complete_labels(&Learner::new(points, &GraphOptions::default())?, labels)
    }

    /// Measures the classes on `laplacian`, which was built from `points` unless it was imported.
    /// Missing labels are predicted first, and resampling the given ones yields the intervals.
    pub fn measure(
        &self,
        laplacian: &Laplacian,
        points: Option<&Points>,
        labels: &Labels,
    ) -> Result<DifficultyReport> {
        laplacian.graph().vertices.check_labels(labels)?;
        self.check_labels(labels)?;
        let tail = self.tail.unwrap_or(laplacian.default_tail());
        let points = points.filter(|points| points.len() == labels.len());
        let measure = |labels: &Labels, order, max_iterations, is_selected: &dyn Fn(&str) -> bool| {
            let labels = select_classes(labels, is_selected)?;
            local::measure_classes(laplacian, points, &labels, order, tail, max_iterations)
        };
        let is_requested = |name: &str| self.is_requested(name);

        let labeled_count = labels.labeled_rows().count();
        let learner = (labeled_count < labels.len()).then(|| build_learner(laplacian, points)).transpose()?;
        let completed =
            learner.as_ref().map(|learner| resampling::complete_labels(learner, labels)).transpose()?;
        let completed = completed.map_or(Cow::Borrowed(labels), Cow::Owned);
        let classes = measure(&completed, self.order, Bandwidth::MAX_ITERATIONS, &is_requested)?;

        let mut replicates = Vec::new();
        if let Some(learner) = &learner {
            // A replicate needs only a few percent of accuracy, which a quarter of the iterations gives.
            let products = classes.iter().map(|class| class.bandwidth.products).max().unwrap_or(0);
            let max_iterations = (products / 4).max(resampling::MIN_REPLICATE_ITERATIONS);
            for resampled in resampling::resample_labels(labels, self.seed) {
                let replicate = resampling::complete_labels(learner, &resampled?)?;
                replicates.push(measure(&replicate, 0, max_iterations, &is_requested)?);
            }
        }

        let mut suspects = noise::find_suspect_labels(laplacian, &completed)?;
        let mut denoised = Vec::new();
        if suspects.iter().any(|&(row, _)| labels.codes()[row] != Labels::NONE) {
            let mut codes = completed.codes().to_vec();
            let mut is_changed = vec![false; labels.names().len()];
            for &(row, class) in &suspects {
                is_changed[std::mem::replace(&mut codes[row], class) as usize] = true;
                is_changed[class as usize] = true;
            }
            let mut corrected = Labels::from_codes(completed.names().to_vec(), codes)?;
            if let Some(learner) = &learner {
                // A wrong label also misleads the predictions around it.
                let get_given = |row: usize| {
                    (labels.codes()[row] != Labels::NONE)
                        .then(|| &corrected.names()[corrected.codes()[row] as usize])
                };
                corrected = resampling::complete_labels(
                    learner,
                    &Labels::from_names((0..labels.len()).map(get_given))?,
                )?;
            }
            let is_selected = |name: &str| {
                is_requested(name) && completed.class(name).is_ok_and(|class| is_changed[class as usize])
            };
            denoised = measure(&corrected, 0, Bandwidth::MAX_ITERATIONS, &is_selected)?;
        }
        suspects.retain(|&(row, _)| labels.codes()[row] != Labels::NONE);

        Ok(DifficultyReport {
            tail,
            classes: self.create_reports(laplacian, classes, &replicates, &denoised)?,
            suspect_rows: suspects.into_iter().map(|(row, _)| row).collect(),
            predicted_labels: completed.labeled_rows().count() - labeled_count,
        })
    }

    /// The report of a sketch's classes. It has denoised values, but no rows to list as suspect.
    pub fn report_sketch(&self, analysis: &SketchAnalysis) -> Result<DifficultyReport> {
        let suspects = noise::find_suspect_labels(&analysis.laplacian, &analysis.node_labels)?;
        self.report_with_suspects(analysis, &suspects)
    }

    /// As [`Difficulty::report_sketch`], but `None` if the class of some node is suspect.
    pub fn report_clean_sketch(&self, analysis: &SketchAnalysis) -> Result<Option<DifficultyReport>> {
        let suspects = noise::find_suspect_labels(&analysis.laplacian, &analysis.node_labels)?;
        suspects.is_empty().then(|| self.report_with_suspects(analysis, &[])).transpose()
    }

    fn report_with_suspects(
        &self,
        analysis: &SketchAnalysis,
        suspects: &[(usize, u32)],
    ) -> Result<DifficultyReport> {
        let SketchAnalysis { laplacian, node_labels, .. } = analysis;
        let tail = self.tail.unwrap_or(laplacian.default_tail());
        let mut denoised = Vec::new();
        if !suspects.is_empty() {
            let mut codes = node_labels.codes().to_vec();
            suspects.iter().for_each(|&(node, class)| codes[node] = class);
            denoised =
                laplacian.classes(&Labels::from_codes(node_labels.names().to_vec(), codes)?, 0, tail)?;
        }
        let classes =
            analysis.classes.iter().filter(|class| self.is_requested(&class.class)).cloned().collect();
        let classes = self.create_reports(laplacian, classes, &[], &denoised)?;
        Ok(DifficultyReport { tail, classes, suspect_rows: Vec::new(), predicted_labels: 0 })
    }

    fn is_requested(&self, name: &str) -> bool {
        self.classes.is_empty() || self.classes.iter().any(|class| class == name)
    }

    /// Adds the intervals, the denoised values and the label shares to `classes`.
    fn create_reports(
        &self,
        laplacian: &Laplacian,
        classes: Vec<ClassBandwidth>,
        replicates: &[Vec<ClassBandwidth>],
        denoised: &[ClassBandwidth],
    ) -> Result<Vec<ClassReport>> {
        let frequencies = Vec::from_iter(classes.iter().chain(denoised).map(|class| class.bandwidth.value));
        let spectrum =
            (!self.skips_label_share).then(|| laplacian.spectrum(&frequencies, self.seed)).transpose()?;
        let create_report = |measured: ClassBandwidth| {
            let find = |classes: &[ClassBandwidth]| -> Option<Bandwidth> {
                classes
                    .iter()
                    .find(|class| class.class == measured.class)
                    .map(|class| class.bandwidth.clone())
            };
            let values = Vec::from_iter(
                replicates.iter().map(|replicate| find(replicate).map_or(0.0, |estimate| estimate.value)),
            );
            let interval = resampling::compute_interval(measured.bandwidth.value, &values);
            let denoised = find(denoised).map_or(measured.bandwidth.value, |estimate| estimate.value);
            ClassReport::new(measured, interval, denoised, spectrum.as_ref())
        };
        Ok(classes.into_iter().map(create_report).collect())
    }
}

/// Prediction uses nearest neighbours, which adapt to the density, unless the graph was imported.
fn build_learner(laplacian: &Laplacian, points: Option<&Points>) -> Result<Learner> {
    match points.filter(|_| laplacian.summary().kind == GraphKind::Gaussian) {
        Some(points) => Learner::new(points, &GraphOptions::default()),
        None => Ok(Learner::from_graph(laplacian.graph().clone(), points)),
    }
}

/// The labels of the selected classes, with no label on the other rows.
fn select_classes(labels: &Labels, is_selected: &dyn Fn(&str) -> bool) -> Result<Labels> {
    let table = Vec::from_iter(
        (0..).zip(labels.names()).map(|(code, name)| if is_selected(name) { code } else { Labels::NONE }),
    );
    let mut codes = labels.codes().to_vec();
    Labels::recode(&mut codes, &table);
    Labels::from_codes(labels.names().to_vec(), codes)
}
