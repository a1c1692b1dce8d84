//! The fitted map from features to points, which applies to new rows too.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::scaling::{Layout, Preprocessing, Scaling};
use super::table::Features;
use crate::error::{bail, ensure};
use crate::points::Projection;
use crate::{Metric, Points, Result, limits};

/// The weight of categories that only break ties, relative to a numeric column.
const TIE_BREAK_WEIGHT: f64 = 1e-6;

/// Imputation, scaling, one-hot encoding, projection and the metric, with their fitted parameters.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedding {
    /// The names of the numeric columns, or none.
    names: Vec<String>,
    numeric_count: usize,
    /// Empty for sparse features.
    means: Vec<f64>,
    /// The standard deviations, if the columns are standardized. That of a constant column is infinite.
    divisors: Option<Vec<f64>>,
    /// The name and the levels of each categorical column.
    categories: Vec<(String, Vec<String>)>,
    /// The coordinate of a row's own level.
    category_weight: f64,
    projection: Option<Projection>,
    metric: Metric,
}

impl Embedding {
    /// The embedding, and the points of `features`.
    pub(crate) fn fit<'a>(
        features: &'a Features,
        layout: Layout,
        preprocessing: &Preprocessing,
    ) -> Result<(Self, Points<'a>)> {
        let is_standardized = layout == Layout::Standardized;
        let is_plain = !is_standardized && features.categories.is_empty();
        let keeps_degrees =
            preprocessing.metric != Metric::Haversine || is_plain && preprocessing.pca.is_none();
        ensure!(
            keeps_degrees, Option, "{haversine} requires degrees, so it conflicts with {standard}, {pca} and categories";
            haversine = crate::Parameter::Metric.with("haversine"), standard = crate::Parameter::Scaling.with("standard"),
            pca = crate::Parameter::Pca
        );
        let numbers = features.numbers.as_ref().filter(|numbers| !(numbers.is_sparse() && is_plain));
        let means = numbers.map_or_else(Vec::new, Points::compute_mean);
        let divisors =
            numbers.filter(|_| !is_plain).map_or_else(Vec::new, |numbers| numbers.compute_divisors(&means));
        let variances = Vec::from_iter(divisors.iter().filter(|x| x.is_finite()).map(|x| x * x));
        let unit = match is_standardized || variances.is_empty() {
            true => 1.0,
            false => (variances.iter().sum::<f64>() / variances.len() as f64).sqrt(),
        };
        let list_levels = |column: &super::categorical::Categorical| {
            (column.name.clone(), column.find_frequent_levels().iter().map(|level| level.0.into()).collect())
        };
        let mut embedding = Self {
            names: features.names.clone(),
            numeric_count: features.get_numeric_count(),
            means,
            divisors: is_standardized.then_some(divisors),
            categories: features.categories.iter().map(list_levels).collect(),
            category_weight: if layout == Layout::Coordinates { TIE_BREAK_WEIGHT * unit } else { unit },
            projection: None,
            metric: preprocessing.metric,
        };
        let encoded = embedding.encode(features)?;
        embedding.projection = preprocessing.pca.map(|count| Projection::fit(&encoded, count)).transpose()?;
        let points = embedding.project(encoded)?;
        Ok((embedding, points))
    }

    /// The points of new rows. Their numeric columns are in the order of [`Embedding::numeric_names`].
    /// An unknown level counts as missing.
    pub fn apply<'a>(&self, features: &'a Features) -> Result<Points<'a>> {
        let count = features.get_numeric_count();
        ensure!(
            count == self.numeric_count || self.numeric_count == 0,
            Input,
            "the rows have {count} numeric column(s), but the model was fitted on {}",
            self.numeric_count
        );
        self.project(self.encode(features)?)
    }

    /// The name of each categorical column that has levels without an indicator, and the number of such rows.
    pub fn count_unknown_levels(&self, features: &Features) -> Vec<(String, usize)> {
        let count_rows = |(name, levels): &(String, Vec<String>)| {
            let column = features.find_category(name)?;
            let is_unknown = Vec::from_iter(column.levels.iter().map(|level| !levels.contains(level)));
            let count =
                column.codes.iter().filter(|&&code| is_unknown.get(code as usize) == Some(&true)).count();
            (count > 0).then(|| (name.clone(), count))
        };
        self.categories.iter().filter_map(count_rows).collect()
    }

    /// How the numeric columns are scaled. It is never `Auto`.
    pub fn scaling(&self) -> Scaling {
        if self.divisors.is_some() { Scaling::Standard } else { Scaling::None }
    }

    /// The metric of the points.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The number of numeric columns.
    pub fn numeric_count(&self) -> usize {
        self.numeric_count
    }

    /// The names of the numeric columns, if they had any.
    pub fn numeric_names(&self) -> &[String] {
        &self.names
    }

    /// The names of the categorical columns.
    pub fn categorical_names(&self) -> Vec<String> {
        self.categories.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The number of trailing coordinates of a point that are indicators of a level.
    pub(in crate::learn) fn count_indicators(&self) -> usize {
        if self.projection.is_some() { 0 } else { self.count_levels() }
    }

    /// Whether distances are in the columns' own common unit, to which categories add little.
    pub(in crate::learn) fn has_common_unit(&self, layout: Layout) -> bool {
        layout == Layout::Coordinates
            || layout == Layout::Unscaled && self.count_levels() <= self.numeric_count / 4
    }

    /// Whether the lengths of the parameters agree, as they may not in a file.
    pub(in crate::learn) fn is_consistent(&self) -> bool {
        let is_sparse = self.means.is_empty() && self.divisors.is_none() && self.categories.is_empty();
        let dim = self.numeric_count.saturating_add(self.count_levels());
        (is_sparse || self.means.len() == self.numeric_count)
            && dim > 0
            && [0, self.numeric_count].contains(&self.names.len())
            && self.divisors.as_ref().is_none_or(|divisors| divisors.len() == self.numeric_count)
            && self.projection.as_ref().is_none_or(|projection| projection.is_consistent(dim))
    }

    fn count_levels(&self) -> usize {
        self.categories.iter().map(|(_, levels)| levels.len()).sum()
    }

    fn project<'a>(&self, encoded: Points<'a>) -> Result<Points<'a>> {
        let points = self.projection.as_ref().map(|projection| projection.apply(&encoded)).transpose()?;
        let points = points.unwrap_or(encoded);
        if self.metric == Metric::Euclidean { Ok(points) } else { points.with_metric(self.metric) }
    }

    /// The scaled numbers, then one indicator for each level. Plain numbers are borrowed.
    fn encode<'a>(&self, features: &'a Features) -> Result<Points<'a>> {
        let numbers = features.numbers.as_ref().filter(|_| self.numeric_count > 0);
        let is_plain = self.divisors.is_none() && self.categories.is_empty() && features.missing.is_empty();
        if let Some(numbers) = numbers.filter(|_| is_plain) {
            return Ok(numbers.to_borrowed());
        }
        let dim = self.numeric_count + self.count_levels();
        limits::ensure_memory(
            8.0 * features.row_count() as f64 * dim as f64,
            "the encoded features",
            "use fewer columns",
        )?;
        let mut values = vec![0.0; features.row_count() * dim];
        if let Some(numbers) = numbers {
            let scale = |axis: usize, x: f64| {
                self.divisors.as_ref().map_or(x, |divisors| (x - self.means[axis]) / divisors[axis])
            };
            values.par_chunks_mut(dim).enumerate().with_min_len(1024).for_each_init(
                Vec::new,
                |buffer, (row, point)| {
                    let cells = point.iter_mut().zip(numbers.read_row(row, buffer)).enumerate();
                    cells.for_each(|(axis, (target, &x))| *target = scale(axis, x));
                },
            );
            for (row, axis) in
                features.missing.iter().map(|offset| (offset / numbers.dim(), offset % numbers.dim()))
            {
                values[row * dim + axis] = scale(axis, self.means.get(axis).copied().unwrap_or(0.0));
            }
        }
        let mut first_axis = self.numeric_count;
        for (name, levels) in &self.categories {
            let Some(column) = features.find_category(name) else {
                bail!(Input, "the categorical column {name:?} is missing");
            };
            let axes = Vec::from_iter(
                column.levels.iter().map(|level| levels.iter().position(|known| known == level)),
            );
            for (point, &code) in values.chunks_mut(dim).zip(&column.codes) {
                if let Some(&Some(axis)) = axes.get(code as usize) {
                    point[first_axis + axis] = self.category_weight;
                }
            }
            first_axis += levels.len();
        }
        Points::new(values, dim)
    }
}
