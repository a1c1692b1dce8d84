//! The feature columns of a table.

use super::categorical::Categorical;
use crate::error::ensure;
use crate::{Points, Result};

/// The last words of names that denote a key or a date, even if the column holds integers.
const KEY_WORDS: [&str; 5] = ["id", "uuid", "guid", "date", "timestamp"];

/// Numeric columns, which may have missing values, and categorical ones. [`Points`] convert with `into()`.
#[derive(Clone, Debug)]
pub struct Features<'a> {
    /// A missing value is the mean of its column here.
    pub(super) numbers: Option<Points<'a>>,
    /// The names of the numeric columns, or none.
    pub(super) names: Vec<String>,
    /// The row-major offsets of the missing numbers.
    pub(super) missing: Vec<usize>,
    pub(super) categories: Vec<Categorical>,
}

impl<'a> From<Points<'a>> for Features<'a> {
    fn from(points: Points<'a>) -> Self {
        Self { numbers: Some(points), names: Vec::new(), missing: Vec::new(), categories: Vec::new() }
    }
}

impl<'a> Features<'a> {
    /// A row-major matrix with `dim` columns, in which NaN is missing.
    pub fn from_incomplete(mut values: Vec<f64>, dim: usize) -> Result<Self> {
        let missing = Vec::from_iter((0..values.len()).filter(|&offset| values[offset].is_nan()));
        if !missing.is_empty() && dim > 0 {
            let mut sums = vec![(0.0, 0.0_f64); dim];
            for row in values.chunks(dim) {
                for ((sum, count), value) in sums.iter_mut().zip(row).filter(|(_, value)| value.is_finite()) {
                    *sum += value;
                    *count += 1.0;
                }
            }
            missing
                .iter()
                .for_each(|&offset| values[offset] = sums[offset % dim].0 / sums[offset % dim].1.max(1.0));
        }
        Ok(Self { missing, ..Points::new(values, dim)?.into() })
    }

    /// Numeric columns, if there are any, beside categorical ones of the same length.
    pub fn combine(numeric: Option<Self>, categories: Vec<Categorical>) -> Result<Self> {
        let empty = Self { numbers: None, names: Vec::new(), missing: Vec::new(), categories: Vec::new() };
        let features = Self { categories, ..numeric.unwrap_or(empty) };
        ensure!(features.row_count() > 0, Input, "no column is numeric or categorical");
        let has_equal_lengths =
            features.categories.iter().all(|column| column.codes.len() == features.row_count());
        ensure!(has_equal_lengths, Input, "every column must have {} rows", features.row_count());
        Ok(features)
    }

    /// Names the numeric columns, so that a saved model can find them.
    pub fn with_names(self, names: Vec<String>) -> Result<Self> {
        let count = self.get_numeric_count();
        ensure!(names.len() == count, Input, "got {} names for {count} numeric columns", names.len());
        Ok(Self { names, ..self })
    }

    /// Whether `name` ends in a word such as `id` or `date`: `customer_id` or `PassengerId`, but not `fluid`.
    pub(crate) fn is_key_name(name: &str) -> bool {
        KEY_WORDS.iter().any(|word| {
            let parts = name.split_at_checked(name.len().saturating_sub(word.len()));
            parts.is_some_and(|(prefix, suffix)| {
                let is_camel_case =
                    prefix.ends_with(char::is_lowercase) && suffix.starts_with(char::is_uppercase);
                suffix.eq_ignore_ascii_case(word) && (is_camel_case || !prefix.ends_with(char::is_alphabetic))
            })
        })
    }

    /// Removes the integer columns that are named as keys or dates, unless no feature would remain.
    /// Returns their names.
    pub fn remove_keys(&mut self) -> Result<Vec<String>> {
        let Some(numbers) = self.numbers.as_ref().filter(|numbers| !numbers.is_sparse()) else {
            return Ok(Vec::new());
        };
        let dim = numbers.dim();
        let is_integer = |axis: usize| {
            let mut cells = numbers.coordinates().iter().enumerate().skip(axis).step_by(dim);
            cells.all(|(offset, value)| value.fract() == 0.0 || self.is_missing(offset))
        };
        let (keys, kept): (Vec<usize>, Vec<usize>) =
            (0..self.names.len()).partition(|&axis| Self::is_key_name(&self.names[axis]) && is_integer(axis));
        if keys.is_empty() || kept.is_empty() && self.categories.is_empty() {
            return Ok(Vec::new());
        }
        let get_names = |axes: &[usize]| Vec::from_iter(axes.iter().map(|&axis| self.names[axis].clone()));
        let removed = get_names(&keys);
        let mut values = numbers.coordinates().to_vec();
        self.missing.iter().for_each(|&offset| values[offset] = f64::NAN);
        let values = Vec::from_iter(values.chunks(dim).flat_map(|row| kept.iter().map(|&axis| row[axis])));
        let numeric = (!kept.is_empty())
            .then(|| Self::from_incomplete(values, kept.len())?.with_names(get_names(&kept)));
        *self = Self::combine(numeric.transpose()?, std::mem::take(&mut self.categories))?;
        Ok(removed)
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        let lengths = self.categories.iter().map(|column| column.codes.len());
        self.numbers.iter().map(Points::len).chain(lengths).next().unwrap_or(0)
    }

    /// The numeric columns, with each missing value replaced by its column's mean.
    pub fn numbers(&self) -> Option<&Points<'a>> {
        self.numbers.as_ref()
    }

    /// As [`Features::numbers`], or an error if no column is numeric.
    pub fn into_numbers(self) -> Result<Points<'a>> {
        self.numbers.ok_or_else(|| crate::Error::Input("no column is numeric".into()))
    }

    /// The names of the numeric columns, if they have any.
    pub fn numeric_names(&self) -> &[String] {
        &self.names
    }

    /// The names of the categorical columns.
    pub fn categorical_names(&self) -> Vec<String> {
        self.categories.iter().map(|column| column.name.clone()).collect()
    }

    /// The number of missing values in each numeric column, or nothing if none is missing.
    pub fn count_missing(&self) -> Vec<usize> {
        let dim = self.get_numeric_count();
        let mut counts = vec![0; if self.missing.is_empty() { 0 } else { dim }];
        self.missing.iter().for_each(|offset| counts[offset % dim] += 1);
        counts
    }

    /// Whether the number at a row-major offset was missing.
    pub(crate) fn is_missing(&self, offset: usize) -> bool {
        self.missing.binary_search(&offset).is_ok()
    }

    /// The column of that name, or else one that differs from it in case, as the readers match it.
    pub(super) fn find_category(&self, name: &str) -> Option<&Categorical> {
        let exact = self.categories.iter().find(|column| column.name == name);
        exact.or_else(|| self.categories.iter().find(|column| column.name.eq_ignore_ascii_case(name)))
    }

    pub(super) fn get_numeric_count(&self) -> usize {
        self.numbers.as_ref().map_or(0, Points::dim)
    }

    pub(in crate::learn) fn to_borrowed(&self) -> Features<'_> {
        Features {
            numbers: self.numbers.as_ref().map(Points::to_borrowed),
            names: self.names.clone(),
            missing: self.missing.clone(),
            categories: self.categories.clone(),
        }
    }

    /// A copy of `rows`, which must not be empty. Imputed values stay as they are.
    pub(crate) fn gather_rows(&self, rows: &[u32]) -> Features<'static> {
        let gather_column = |column: &Categorical| Categorical {
            name: column.name.clone(),
            levels: column.levels.clone(),
            codes: rows.iter().map(|&row| column.codes[row as usize]).collect(),
        };
        Features {
            numbers: self.numbers.as_ref().map(|numbers| numbers.gather_rows(rows)),
            names: self.names.clone(),
            missing: Vec::new(),
            categories: self.categories.iter().map(gather_column).collect(),
        }
    }
}
