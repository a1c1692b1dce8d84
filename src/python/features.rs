//! Conversion of a table's columns, as `python/graphband/_tables.py` passes them.

use pyo3::prelude::*;

use super::arguments::{PointsArray, to_points};
use super::thread_pool::run;
use crate::choice::Choice;
use crate::io::cell::Cell;
use crate::learn::{Categorical, Features, Preprocessing};

#[derive(FromPyObject)]
pub struct TableColumns<'py> {
    numbers: Option<PointsArray<'py>>,
    /// Whether `numbers` is float64 with NaN for missing values.
    is_incomplete: bool,
    names: Vec<String>,
    /// The name and the cells of each text column, and whether it is categorical whatever it holds.
    texts: Vec<(String, Vec<String>, bool)>,
    /// Whether key columns are to be removed.
    is_detected: bool,
}

pub fn to_features<'a>(py: Python, table: &'a TableColumns) -> PyResult<Features<'a>> {
    let numeric: Option<Features> = match &table.numbers {
        Some(PointsArray::F64(array)) if table.is_incomplete => {
            Some(Features::from_incomplete(array.as_slice()?.to_vec(), array.as_array().ncols())?)
        }
        Some(array) => Some(to_points(py, array, "euclidean")?.into()),
        None => None,
    };
    let TableColumns { names, texts, is_detected, .. } = table;
    run(py, || {
        let to_category = |(name, cells, is_forced): &(String, Vec<String>, bool)| {
            let get_cell = |row: usize| Some(cells[row].trim()).filter(|text| !Cell::Text(text).is_missing());
            match is_forced {
                true => Some(Categorical::new(name, (0..cells.len()).map(get_cell))),
                false => Categorical::detect(name, cells.len(), get_cell),
            }
        };
        let mut features = Features::combine(numeric, texts.iter().filter_map(to_category).collect())?;
        if !names.is_empty() {
            features = features.with_names(names.clone())?;
        }
        if *is_detected {
            features.remove_keys()?;
        }
        Ok(features)
    })
}

pub fn to_preprocessing(scaling: &str, metric: &str) -> crate::Result<Preprocessing> {
    Ok(Preprocessing { scaling: Choice::from_name(scaling)?, pca: None, metric: Choice::from_name(metric)? })
}
