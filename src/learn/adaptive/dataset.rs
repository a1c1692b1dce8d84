//! The features of a table with the options of their graph, and the choice of their scaling.

use std::sync::{Arc, OnceLock};

use super::classifier::AdaptiveLearner;
use super::holdout::{FOLD_LIMITS, Holdout, MIN_ERROR_COUNT};
use crate::error::ensure;
use crate::learn::features::{Layout, LayoutRule};
use crate::learn::predict::LabelModel;
use crate::learn::{Embedding, Features, Learner, Preprocessing, Regression};
use crate::numeric::random;
use crate::{GraphOptions, ImportedGraph, Labels, Points, Result};

/// The fewest labels that may overrule the features' scaling.
const MIN_LABEL_COUNT: usize = 10;
/// The labelled and the unlabelled rows on which two scalings are compared.
const SAMPLE_SIZES: [usize; 2] = [500, 1000];
/// The standard errors by which the labels must prefer the other scaling.
const MIN_SIGNIFICANCE: f64 = 1.5;

/// A table or an imported graph to learn on.
///
/// ```
/// use graphband::learn::{Dataset, PredictOptions, Preprocessing, Scaling};
/// use graphband::{GraphOptions, Labels, Points};
///
/// // The class follows the first column, and the second is noise in a much smaller unit.
/// let rows = (0..400).flat_map(|row| [f64::from(row % 2) + f64::from(row % 7) / 50.0, f64::from(row * row % 997)]);
/// let points = Points::new(Vec::from_iter(rows), 2)?;
/// let labels = Labels::from_names((0..400).map(|row| (row < 8).then(|| ["even", "odd"][row % 2])))?;
///
/// let dataset = Dataset::new(points.into(), Preprocessing::default(), GraphOptions::default())?;
/// let learner = dataset.build_learner(Some(&labels), 0)?;
/// let prediction = learner.predict(&labels, &PredictOptions::default())?;
/// assert_eq!(learner.scaling(), Scaling::Standard);
/// assert!((0..400).all(|row| prediction.classes[row] == row as u32 % 2));
/// # Ok::<(), graphband::Error>(())
/// ```
pub struct Dataset<'a>(Source<'a>);

#[expect(clippy::large_enum_variant, reason = "there is one per dataset")]
enum Source<'a> {
    Table {
        table: ScaledTable<'a>,
        options: GraphOptions,
        /// The graphs of the default layout and of the alternative.
        learners: [OnceLock<Arc<AdaptiveLearner>>; 2],
    },
    Graph(Arc<AdaptiveLearner>),
}

impl<'a> Dataset<'a> {
    /// Examines the scales of `features`. No graph is built yet.
    pub fn new(features: Features<'a>, preprocessing: Preprocessing, options: GraphOptions) -> Result<Self> {
        options.check()?;
        let table = ScaledTable::new(features, preprocessing, options.has_length())?;
        Ok(Self(Source::Table { table, options, learners: Default::default() }))
    }

    /// Works on an imported graph.
    pub fn from_imported(imported: &ImportedGraph) -> Result<Self> {
        Ok(Self(Source::Graph(Arc::new(Learner::from_imported(imported)?.into()))))
    }

    /// The graph in the scaling that the features suggest, unless `labels` clearly prefer the other. It is cached.
    pub fn build_learner(&self, labels: Option<&Labels>, seed: u64) -> Result<Arc<AdaptiveLearner>> {
        let (table, options, learners) = match &self.0 {
            Source::Table { table, options, learners } => (table, options, learners),
            Source::Graph(learner) => return Ok(Arc::clone(learner)),
        };
        let layout = table.choose_for_classes(labels, options, seed)?;
        let cache = &learners[usize::from(layout != table.rule.default)];
        if let Some(learner) = cache.get() {
            return Ok(Arc::clone(learner));
        }
        let (embedding, points) = Embedding::fit(&table.features, layout, &table.preprocessing)?;
        let learner = AdaptiveLearner {
            learner: Learner::new(&points, options)?,
            has_common_unit: embedding.has_common_unit(layout),
            embedding: Some(embedding),
        };
        Ok(Arc::clone(cache.get_or_init(|| Arc::new(learner))))
    }

    /// The columns, unless the graph was imported.
    pub fn features(&self) -> Option<&Features<'a>> {
        if let Source::Table { table, .. } = &self.0 { Some(&table.features) } else { None }
    }

    /// The points that [`Dataset::build_learner`] builds its graph on, unless that was imported.
    pub fn embed(&self, labels: Option<&Labels>, seed: u64) -> Result<Option<Points<'_>>> {
        let Source::Table { table, options, .. } = &self.0 else { return Ok(None) };
        let layout = table.choose_for_classes(labels, options, seed)?;
        Ok(Some(Embedding::fit(&table.features, layout, &table.preprocessing)?.1))
    }
}

impl Regression {
    /// The embedding of `features` for this regression on `values`, in which NaN is unlabelled.
    pub fn fit_embedding(
        &self,
        features: &Features,
        preprocessing: Preprocessing,
        values: &[f64],
    ) -> Result<Embedding> {
        let table = ScaledTable::new(features.to_borrowed(), preprocessing, self.width.is_some())?;
        table.check_length(values.len())?;
        let is_labeled = |row: usize| !values[row].is_nan();
        let layout = table.choose(is_labeled, 0, |rows, candidates| {
            let values = Vec::from_iter(rows.iter().map(|&row| values[row as usize]));
            let regression = Regression { knn: None, ..self.clone() };
            let [default, alternative] =
                candidates.map(|points| Ok(regression.fit(points, &values)?.chosen.error));
            // The relative standard error of a root mean square of N errors is about 1/√(2N).
            let count = values.iter().filter(|value| !value.is_nan()).count();
            Ok(alternative? < default? * (1.0 - MIN_SIGNIFICANCE / (2.0 * count as f64).sqrt()))
        })?;
        Ok(Embedding::fit(features, layout, &preprocessing)?.0)
    }
}

struct ScaledTable<'a> {
    features: Features<'a>,
    preprocessing: Preprocessing,
    rule: LayoutRule,
}

impl<'a> ScaledTable<'a> {
    fn new(features: Features<'a>, preprocessing: Preprocessing, has_length: bool) -> Result<Self> {
        let rule = LayoutRule::new(&features, &preprocessing, has_length)?;
        Ok(Self { features, preprocessing, rule })
    }

    fn check_length(&self, length: usize) -> Result<()> {
        let expected = self.features.row_count();
        ensure!(length == expected, Input, "labels has length {length}, expected {expected} (one per point)");
        Ok(())
    }

    fn choose_for_classes(
        &self,
        labels: Option<&Labels>,
        options: &GraphOptions,
        seed: u64,
    ) -> Result<Layout> {
        let Some(labels) = labels else { return Ok(self.rule.default) };
        self.check_length(labels.len())?;
        self.choose(
            |row| labels.codes()[row] != Labels::NONE,
            seed,
            |rows, [default, alternative]| {
                let labels = labels.gather_rows(rows)?;
                if labels.names().len() < 2 {
                    return Ok(false);
                }
                let options = GraphOptions { neighbors: options.neighbors, ..GraphOptions::default() };
                let validate = |points: &Points| {
                    let learner = Learner::new(points, &options)?;
                    let folds = learner.split_labels(&learner.group_labels(&labels)?, FOLD_LIMITS, seed);
                    Holdout::new(&learner, &folds)?.validate(LabelModel::HARD).map(|graph| graph.calibration)
                };
                let default = validate(default)?;
                Ok(default.error_count >= MIN_ERROR_COUNT
                    && validate(alternative)?.is_better_than(&default, MIN_SIGNIFICANCE))
            },
        )
    }

    /// `prefers_alternative` receives a sample of the rows, and their points in the two layouts.
    fn choose(
        &self,
        is_labeled: impl Fn(usize) -> bool,
        seed: u64,
        prefers_alternative: impl Fn(&[u32], [&Points; 2]) -> Result<bool>,
    ) -> Result<Layout> {
        let LayoutRule { default, alternative: Some(alternative) } = self.rule else {
            return Ok(self.rule.default);
        };
        let all_rows = 0..self.features.row_count() as u32;
        let mut groups: [Vec<u32>; 2] = all_rows.partition(|&row| is_labeled(row as usize)).into();
        if groups[0].len() < MIN_LABEL_COUNT {
            return Ok(default);
        }
        for (rows, size) in groups.iter_mut().zip(SAMPLE_SIZES) {
            let threshold = (size as f64 / rows.len() as f64 * u64::MAX as f64) as u64;
            rows.retain(|&row| random::derive(!seed, row.into()) <= threshold);
        }
        let rows = groups.concat();
        let sample = self.features.gather_rows(&rows);
        let embed = |layout| Embedding::fit(&sample, layout, &self.preprocessing).map(|(_, points)| points);
        let candidates = [embed(default)?, embed(alternative)?];
        // A sample of duplicates may have no graph, where the whole table has one.
        let is_degenerate = |points: &Points| {
            crate::points::Distinct::find(points).is_some_and(|distinct| distinct.first_rows.len() < 2)
        };
        let is_preferred =
            !candidates.iter().any(is_degenerate) && prefers_alternative(&rows, candidates.each_ref())?;
        Ok(if is_preferred { alternative } else { default })
    }
}
