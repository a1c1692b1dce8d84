//! Whether the numeric columns share a unit, estimated from the features alone.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::table::Features;
use crate::neighbors::NeighborLists;
use crate::numeric::{quantile, random};
use crate::points::Distinct;
use crate::{Metric, Points, Result};

/// The size of the sample, as coordinates and within these numbers of rows.
const SAMPLE_COORDINATES: usize = 40_000;
const SAMPLE_ROWS: [usize; 2] = [300, 20_000];
const QUERY_COUNT: usize = 200;
/// A query's neighbours, itself included.
const NEIGHBOR_COUNT: usize = 6;
/// Standardization matters if it reduces the unresolved variance by this factor: a stretch of 3 in a plane.
const MIN_RESOLUTION_GAIN: f64 = 1.7;
/// In fewer columns than a signal such as an image has, neighbours are too far apart for that test alone,
/// so the standard deviations must also be within this ratio.
const MIN_SIGNAL_LENGTH: usize = 16;
const MAX_SPREAD_RATIO: f64 = 3.0;
/// Points have structure if shuffling their columns moves neighbours this much further apart.
const MIN_STRUCTURE: f64 = 1.25;
/// Above this dimension, structure is usually mere correlation among the widest columns.
const MAX_COORDINATE_COUNT: usize = 5;

/// How numeric columns are scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Scaling {
    /// By the structure of the features, unless the labels clearly prefer the other choice.
    #[default]
    Auto,
    /// Not at all.
    None,
    /// To mean 0 and variance 1.
    Standard,
}

/// The steps from features to points, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Preprocessing {
    /// `Auto` means `None` for sparse features, under another metric, and with a length in the units of the points.
    pub scaling: Scaling,
    /// The number of principal components to keep.
    pub pca: Option<usize>,
    /// The distance between the points.
    pub metric: Metric,
}

/// The relative scales of the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Numbers as given. A category weighs as much as an average numeric column.
    Unscaled,
    /// Numbers as given. Categories only break ties, since they would cut the manifold into copies.
    Coordinates,
    Standardized,
}

/// The layout that the features suggest, and the one that labels may prefer.
#[derive(Clone, Copy, Debug)]
pub struct LayoutRule {
    pub default: Layout,
    pub alternative: Option<Layout>,
}

impl LayoutRule {
    /// `has_length` says that an option is a length in the units of the points.
    pub fn new(features: &Features, preprocessing: &Preprocessing, has_length: bool) -> Result<Self> {
        let fix = |default| Ok(Self { default, alternative: None });
        let is_free = !has_length && preprocessing.metric == Metric::Euclidean;
        let numbers = match (preprocessing.scaling, &features.numbers) {
            (Scaling::Standard, _) => return fix(Layout::Standardized),
            (Scaling::Auto, Some(numbers))
                if is_free && !numbers.is_sparse() && numbers.metric() == Metric::Euclidean =>
            {
                numbers
            }
            _ => return fix(Layout::Unscaled),
        };
        let sample = numbers
            .subsample_rows((SAMPLE_COORDINATES / numbers.dim()).clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1]));
        let sample = Distinct::find(&sample)
            .map(|distinct| sample.gather_rows(&distinct.first_rows))
            .unwrap_or(sample);
        let standardized = sample.standardized()?;
        let [raw, standard] = [Neighborhoods::new(&sample)?, Neighborhoods::new(&standardized)?];
        let is_neutral = raw.measure_unresolved_variance(&standardized)
            <= MIN_RESOLUTION_GAIN * standard.measure_unresolved_variance(&standardized);
        let deviations = sample.compute_divisors(&sample.compute_mean());
        let max_deviation = deviations.iter().filter(|x| x.is_finite()).fold(0.0, |max, &x| x.max(max));
        let shares_unit = numbers.dim() >= MIN_SIGNAL_LENGTH
            || deviations.iter().all(|x| MAX_SPREAD_RATIO * x >= max_deviation);
        if is_neutral
            && shares_unit
            && (features.categories.is_empty() || numbers.dim() > MAX_COORDINATE_COUNT)
        {
            return fix(Layout::Unscaled);
        }
        let raw_structure = raw.measure_structure(&sample)?;
        let standard_structure = standard.measure_structure(&standardized)?;
        // The estimates vary by a few percent, and for similar scales they are of the same quantity.
        let tolerance = if is_neutral { 0.85 } else { 0.96 };
        let is_manifold = raw_structure >= MIN_STRUCTURE.max(tolerance * standard_structure)
            && (numbers.dim() <= MAX_COORDINATE_COUNT || standard_structure < MIN_STRUCTURE);
        Ok(match is_manifold {
            true => Self { default: Layout::Coordinates, alternative: Some(Layout::Standardized) },
            false => Self { default: Layout::Standardized, alternative: Some(Layout::Coordinates) },
        })
    }
}

/// The nearest neighbours of evenly spaced rows of a sample.
struct Neighborhoods {
    queries: Vec<u32>,
    lists: NeighborLists,
}

impl Neighborhoods {
    fn new(sample: &Points) -> Result<Self> {
        let queries = Vec::from_iter((0..sample.len() as u32).step_by(sample.len().div_ceil(QUERY_COUNT)));
        let lists = NeighborLists::search(sample, &sample.gather_rows(&queries), NEIGHBOR_COUNT)?;
        Ok(Self { queries, lists })
    }

    /// The sum over the columns of the share of their variance that remains between neighbours, up to a factor.
    fn measure_unresolved_variance(&self, standardized: &Points) -> f64 {
        let sum_distances = |(query, &row): (usize, &u32)| {
            let point = standardized.row(row as usize);
            self.lists
                .get(query)
                .map(|(other, _)| standardized.compute_squared_distance(other as usize, point))
                .sum::<f64>()
        };
        self.queries.iter().enumerate().map(sum_distances).sum()
    }

    /// The factor by which the neighbourhoods grow when each column of `sample` is shuffled on its own.
    fn measure_structure(&self, sample: &Points) -> Result<f64> {
        let mut values = sample.coordinates().to_vec();
        for axis in 0..sample.dim() {
            let mut column = Vec::from_iter(sample.rows().map(|row| row[axis]));
            column.shuffle(&mut random::stream(0, axis as u64));
            values[axis..].iter_mut().step_by(sample.dim()).zip(column).for_each(|(target, x)| *target = x);
        }
        Ok(Self::new(&Points::new(values, sample.dim())?)?.measure_radius() / self.measure_radius())
    }

    /// The geometric mean of the distance to the last neighbour. Duplicates count at a tenth of the median.
    fn measure_radius(&self) -> f64 {
        let radii = (0..self.queries.len()).filter_map(|query| Some(self.lists.get(query).last()?.1.sqrt()));
        let floor = (0.1 * quantile(radii.clone(), 0.5)).max(f64::MIN_POSITIVE);
        (radii.map(|radius| radius.max(floor).ln()).sum::<f64>() / self.queries.len() as f64).exp()
    }
}
