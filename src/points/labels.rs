//! Class labels, with missing values.

use indexmap::IndexSet;

use crate::Result;
use crate::error::{bail, ensure};
use crate::limits::MAX_CLASSES;
use crate::numeric::parallel;

/// A class name, or none, for each row. Classes are numbered from 0 in the order of their names:
/// by value if all are numbers, else as text.
///
/// ```
/// let labels = graphband::Labels::from_names([Some("oak"), None, Some("elm")])?;
/// assert_eq!(labels.names(), ["elm", "oak"]);
/// assert_eq!(labels.indicator("oak")?, [1.0, 0.0, 0.0]);
/// # Ok::<(), graphband::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    names: Vec<String>,
    codes: Vec<u32>,
}

impl Labels {
    /// The code of a row that has no label.
    pub const NONE: u32 = u32::MAX;

    /// Labels from one name, or none, for each row.
    pub fn from_names<S: AsRef<str>>(rows: impl IntoIterator<Item = Option<S>>) -> Result<Self> {
        let mut names = IndexSet::<String>::new();
        let mut encode =
            |name: &str| names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.into()).0);
        let codes =
            rows.into_iter().map(|row| row.map_or(Self::NONE, |name| encode(name.as_ref()) as u32)).collect();
        Self::from_codes(names.into_iter().collect(), codes)
    }

    /// Labels from distinct `names` and, for each row, an index into them or [`Labels::NONE`].
    /// Names that no row has are dropped, and the rest are put in order.
    pub fn from_codes(mut names: Vec<String>, mut codes: Vec<u32>) -> Result<Self> {
        let is_named = |&code: &u32| (code == Self::NONE) | ((code as usize) < names.len());
        if let Some(row) = parallel::find_first_failing(&codes, is_named) {
            bail!(Input, "row {row} has class code {}, expected less than {}", codes[row], names.len());
        }
        let used = parallel::find_occurring_codes(&codes, names.len());
        let mut order: Vec<usize> = (0..names.len()).filter(|&code| used[code]).collect();
        let count = order.len();
        ensure!(
            count <= MAX_CLASSES,
            Input,
            "{count} classes exceed the limit of {MAX_CLASSES}; for real values use regress"
        );
        let value = |code: usize| names[code].parse::<f64>().ok();
        order.sort_by_key(|&code| &names[code]);
        if order.iter().all(|&code| value(code).is_some_and(f64::is_finite)) {
            order.sort_by(|&a, &b| value(a).partial_cmp(&value(b)).unwrap_or(std::cmp::Ordering::Equal));
        }
        let mut rank = vec![Self::NONE; names.len()];
        (0..).zip(&order).for_each(|(index, &code)| rank[code] = index);
        Self::recode(&mut codes, &rank);
        let names = order.iter().map(|&code| std::mem::take(&mut names[code])).collect();
        Ok(Self { names, codes })
    }

    /// Whether `name` is scikit-learn's marker for an unlabelled row: -1, unless a missing value marks those rows.
    pub(crate) fn is_sentinel(name: &str, has_missing: bool) -> bool {
        !has_missing && name.parse() == Ok(-1.0)
    }

    /// The number of rows, labelled or not.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    /// The name of each class.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Each row's class, or [`Labels::NONE`].
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The rows that have a label, each with its class.
    pub fn labeled_rows(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(self.codes.iter().copied()).filter(|&(_, code)| code != Self::NONE)
    }

    /// The number of rows in each class.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.names.len()];
        self.labeled_rows().for_each(|(_, code)| counts[code as usize] += 1);
        counts
    }

    /// The code of the class `name`.
    pub fn class(&self, name: &str) -> Result<u32> {
        let Some(class) = self.names.iter().position(|other| other == name) else {
            let examples = self.names[..self.names.len().min(10)].join(", ");
            bail!(Input, "no row has the label {name:?}; the classes include {examples}");
        };
        Ok(class as u32)
    }

    /// The signal that is 1 on the class called `name` and 0 elsewhere.
    pub fn indicator(&self, name: &str) -> Result<Vec<f64>> {
        let class = self.class(name)?;
        Ok(self.codes.iter().map(|&code| f64::from(code == class)).collect())
    }

    /// Replaces each code but [`Labels::NONE`] by its entry in `table`.
    pub(crate) fn recode(codes: &mut [u32], table: &[u32]) {
        if (0..).zip(table).any(|(code, &entry)| code != entry) {
            parallel::for_each(codes, |_, code| {
                *code = table.get(*code as usize).copied().unwrap_or(Self::NONE)
            });
        }
    }

    /// The labels of the given rows, in the order given.
    pub(crate) fn gather_rows(&self, rows: &[u32]) -> Result<Self> {
        Self::from_codes(self.names.clone(), rows.iter().map(|&row| self.codes[row as usize]).collect())
    }
}
