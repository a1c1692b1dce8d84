//! The columns of an input table, and their lookup by name or index.

use crate::error::{bail, ensure};
use crate::io::cell::{format_list, quote_text};
use crate::limits::MAX_DIMENSIONS;
use crate::{Parameter, Result};

#[derive(Clone, Debug)]
pub struct Column {
    /// The name in the header, or else the column's index.
    pub name: String,
    pub is_named: bool,
    /// Whether the sampled cells are predominantly numbers.
    pub is_numeric: bool,
    /// The share of the sampled cells that are numbers, if all others are missing values.
    pub present_share: Option<f64>,
    /// Whether it identifies the rows.
    pub is_index: bool,
    /// Whether it has neither a name nor cells.
    pub is_empty: bool,
    /// Whether it is one item of a list column.
    pub is_list_item: bool,
}

impl Column {
    pub fn new(name: Option<String>, is_numeric: bool) -> Self {
        let lowercase = name.as_deref().unwrap_or_default().to_lowercase();
        let is_index = ["id", "index", "...1"].contains(&&*lowercase)
            || ["unnamed: 0", "__index_level_"].iter().any(|prefix| lowercase.starts_with(prefix));
        Self {
            is_named: name.is_some(),
            name: name.unwrap_or_default(),
            is_numeric,
            present_share: None,
            is_index,
            is_empty: false,
            is_list_item: false,
        }
    }
}

/// A tie counts as numeric, so that an ambiguous column is rejected instead of dropped.
pub fn is_numeric_majority(number_count: usize, cell_count: usize) -> bool {
    number_count > 0 && 2 * number_count >= cell_count
}

/// Allows for label, signal and text columns in addition to the features.
pub fn ensure_width(width: usize) -> Result<()> {
    let hint = "each point must be a row, so the table may need transposing";
    ensure!(
        width <= 2 * MAX_DIMENSIONS,
        Input,
        "{width} columns exceed the limit of {MAX_DIMENSIONS} features; {hint}"
    );
    Ok(())
}

#[derive(Clone, Default)]
pub struct Schema {
    pub columns: Vec<Column>,

    /// The row count, if the file is a plain array.
    pub array_rows: Option<usize>,
    /// The first line of a text file, if it is a comment.
    pub first_comment: String,
    /// The delimiter of a text file.
    pub delimiter: Option<u8>,
    pub decimal_comma: bool,
}

impl Schema {
    pub(super) fn new(mut columns: Vec<Column>) -> Result<Self> {
        ensure_width(columns.len())?;
        for column in columns.iter_mut().take_while(|column| column.is_named && column.name.is_empty()) {
            column.is_index = !column.is_empty;
        }
        for (index, column) in columns.iter_mut().enumerate().filter(|(_, column)| column.name.is_empty()) {
            column.name = if column.is_index && index == 0 { "index".into() } else { index.to_string() };
        }
        Ok(Self { columns, ..Self::default() })
    }

    pub fn is_text(&self) -> bool {
        self.delimiter.is_some()
    }

    pub fn get_names(&self, indices: &[usize]) -> Vec<String> {
        indices.iter().map(|&index| self.columns[index].name.clone()).collect()
    }

    /// The indices of the non-empty columns that satisfy `predicate`.
    pub fn select_columns(&self, predicate: impl Fn(&Column) -> bool) -> Vec<usize> {
        let columns = self.columns.iter().enumerate();
        columns.filter(|(_, column)| !column.is_empty && predicate(column)).map(|(index, _)| index).collect()
    }

    /// Exact matches, or else case-insensitive ones, or else the items of a list column.
    pub fn find_columns_by_name(&self, name: &str) -> Vec<usize> {
        let is_item = |other: &str| other.strip_prefix(name).is_some_and(|rest| rest.starts_with('['));
        let matchers: [&dyn Fn(&str) -> bool; 3] =
            [&|other| other == name, &|other| other.eq_ignore_ascii_case(name), &is_item];
        let mut matches = matchers.iter().map(|matcher| self.select_columns(|column| matcher(&column.name)));
        matches.find(|indices| !indices.is_empty()).unwrap_or_default()
    }

    /// The columns that the user's names or indices refer to.
    pub fn resolve_columns(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let width = self.columns.len() as i64;
        let resolve = |name: &str| match (self.find_columns_by_name(name.trim()), name.parse::<i64>()) {
            (indices, _) if !indices.is_empty() => Ok(indices),
            (_, Ok(index)) if (-width..width).contains(&index) => Ok(vec![index.rem_euclid(width) as usize]),
            _ => bail!(
                Input,
                "there is no column {}; the columns are {}",
                quote_text(name),
                self.format_names()
            ),
        };
        Ok(names.iter().map(|name| resolve(name.as_ref())).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The `requested` column, or else the one named `label`, if any.
    pub fn find_label_column(&self, requested: Option<&str>) -> Result<Option<usize>> {
        match requested
            .map_or(Ok(self.find_columns_by_name("label")), |name| self.resolve_columns(&[name]))?[..]
        {
            [] => Ok(None),
            [index] => Ok(Some(index)),
            ref indices => self.reject_label_columns(indices),
        }
    }

    pub fn reject_label_columns<T>(&self, candidates: &[usize]) -> Result<T> {
        let names = format_list(&self.get_names(candidates));
        bail!(Input, "the label column is ambiguous among {names}; select one with {option}"; option = Parameter::LabelColumn)
    }

    pub fn format_names(&self) -> String {
        format_list(&self.get_names(&self.select_columns(|_| true)))
    }
}
