//! Which columns of a table are features, and which are copied to an output.

use std::collections::HashSet;

use crate::error::{bail, ensure, message};
use crate::io::cell::{Cell, format_list, quote_text};
use crate::io::options::ReadOptions;
use crate::io::table::{Projection, Schema, StringColumn};
use crate::learn::{Categorical, Features};
use crate::{Message, Parameter, Result};

/// A column of numbers with more missing values than this allows is no feature, unless it is selected.
const MIN_PRESENT_SHARE: f64 = 0.1;

/// The columns to read, before their cells decide which text columns are categorical.
pub struct ColumnPlan {
    pub projection: Projection,
    /// The columns that are no numeric features, though no option excludes them.
    pub skipped: Vec<usize>,
    /// The text columns that may be categorical.
    pub candidates: Vec<(usize, Candidacy)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Candidacy {
    Optional,
    /// Selected as a feature, so it is an error if it is not categorical.
    Required,
    /// Categorical whatever it holds.
    Forced,
}

impl ColumnPlan {
    /// With `is_mixed`, numbers may be missing and text may be categorical.
    pub fn new(
        schema: &Schema,
        options: &ReadOptions,
        label: Option<usize>,
        signals: Vec<usize>,
        is_mixed: bool,
        notes: &mut Vec<Message>,
    ) -> Result<Self> {
        let ignored = HashSet::<usize>::from_iter(schema.resolve_columns(&options.ignore)?);
        let forced = schema.resolve_columns(if is_mixed { &options.categorical[..] } else { &[] })?;
        let requested = schema.resolve_columns(&options.columns)?;
        ensure!(
            label.is_none_or(|label| !forced.contains(&label)), Option, "{option} names the label column, which is no feature";
            option = Parameter::Categorical
        );
        let has_numbers = |index: usize, min_share: f64| {
            let column = &schema.columns[index];
            column.is_numeric || is_mixed && column.present_share.is_some_and(|share| share >= min_share)
        };
        let is_text = |index: &usize| is_mixed && !has_numbers(*index, 0.0);
        let (texts, numbers): (Vec<usize>, Vec<usize>) =
            requested.iter().filter(|index| !forced.contains(index)).partition(|index| is_text(index));
        let mut candidates = Vec::from_iter(forced.iter().map(|&index| (index, Candidacy::Forced)));
        candidates.extend(
            texts.iter().filter(|index| !ignored.contains(index)).map(|&index| (index, Candidacy::Required)),
        );
        let assigned = HashSet::<&usize>::from_iter(numbers.iter().chain(&signals).chain(&label));
        let mut projection = Projection { allows_missing: is_mixed, ..Projection::default() };
        let mut dropped = Vec::new();
        let mut skipped = Vec::new();
        for index in schema.select_columns(|_| true).into_iter().filter(|index| !assigned.contains(index)) {
            let column = &schema.columns[index];
            let is_feature =
                has_numbers(index, MIN_PRESENT_SHARE) && !column.is_index && !forced.contains(&index);
            let is_excluded = ignored.contains(&index) || !requested.is_empty() || forced.contains(&index);
            // Unnamed numbers and the items of a list, such as an embedding, are too many to copy.
            let is_copied = !is_feature
                || ignored.contains(&index) && column.is_named && !column.is_list_item
                || is_mixed && Features::is_key_name(&column.name);
            if options.passthrough && is_copied {
                projection.strings.push(index);
            } else if options.passthrough && is_excluded {
                dropped.push(index);
            }
            if !is_excluded {
                if is_feature { &mut projection.features } else { &mut skipped }.push(index);
                let is_plain_text = !is_feature && !column.is_index;
                projection.presumed_text.extend(is_plain_text.then_some(index));
                candidates.extend((is_mixed && is_plain_text).then_some((index, Candidacy::Optional)));
            }
        }
        projection.features.extend(numbers.iter().filter(|index| !ignored.contains(index)));
        if !dropped.is_empty() {
            notes.push(message!(
                "neither features nor copied to the output: {}",
                format_list(&schema.get_names(&dropped))
            ));
        }
        let projection = Projection {
            numbers: signals,
            allows_missing_numbers: options.allows_missing_signals,
            ..projection
        };
        let plan = Self { projection, skipped, candidates };
        plan.ensure_features(schema, !plan.candidates.is_empty())?;
        Ok(plan)
    }

    /// The categorical columns among the candidates, whose `cells` are in the same order. Notes the other columns.
    pub fn detect_categories(
        mut self,
        schema: &Schema,
        cells: &[StringColumn],
        notes: &mut Vec<Message>,
    ) -> Result<Vec<Categorical>> {
        let mut categories = Vec::new();
        for (&(index, candidacy), cells) in self.candidates.iter().zip(cells) {
            let name = &schema.columns[index].name;
            let row_count = cells.iter().len();
            let get_cell = |row| Some(cells.get(row)).filter(|text| !Cell::Text(text).is_missing());
            let column = match candidacy {
                Candidacy::Forced => Some(Categorical::new(name, (0..row_count).map(get_cell))),
                _ => Categorical::detect(name, row_count, get_cell),
            };
            match column {
                Some(column) => {
                    categories.push(column);
                    self.skipped.retain(|&other| other != index);
                }
                None if candidacy == Candidacy::Required => bail!(
                    Input, "column {} holds neither numbers nor a few categories; correct it, or name it in {option}", quote_text(name);
                    option = Parameter::Categorical
                ),
                None => {}
            }
        }
        self.ensure_features(schema, !categories.is_empty())?;
        if !self.skipped.is_empty() {
            notes.push(message!(
                "not features (text or a row index): {}",
                format_list(&schema.get_names(&self.skipped))
            ));
        }
        Ok(categories)
    }

    fn ensure_features(&self, schema: &Schema, has_categories: bool) -> Result<()> {
        ensure!(
            has_categories || !self.projection.features.is_empty(),
            Input,
            "none of the columns {} is a numeric feature; select some with {columns}, or set {delimiter}",
            schema.format_names();
            columns = Parameter::Columns, delimiter = Parameter::Delimiter
        );
        Ok(())
    }
}

/// The columns of a table whose features are all numeric.
#[cfg(feature = "cli")]
pub fn select_features(
    schema: &Schema,
    options: &ReadOptions,
    label: Option<usize>,
    notes: &mut Vec<Message>,
) -> Result<Projection> {
    let plan = ColumnPlan::new(schema, options, label, Vec::new(), false, notes)?;
    let projection = plan.projection.clone();
    plan.detect_categories(schema, &[], notes).map(|_| projection)
}
