//! Sketches.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::arguments::{EncodedLabels, PointsArray, to_labels, to_points};
use super::graph::{ClassTuple, get_max_order, get_omegas, to_tuple};
use super::thread_pool::run;
use crate::Tail;
use crate::io::{Output, read_sketch};
use crate::sketch::{Sketch, SketchQuery};

#[pyclass(name = "Sketch", module = "graphband._core")]
pub struct PySketch(Sketch);

#[pymethods]
impl PySketch {
    #[new]
    fn new(sigma: f64, columns: Vec<String>) -> PyResult<Self> {
        Ok(Self(Sketch::with_columns(sigma, columns)?))
    }

    /// σ, the column names and the row count.
    fn describe(&self) -> (f64, Vec<String>, u64) {
        (self.0.sigma(), self.0.columns().to_vec(), self.0.row_count())
    }

    fn update(&mut self, py: Python, points: PointsArray, labels: Option<EncodedLabels>) -> PyResult<()> {
        let labels = labels.map(to_labels).transpose()?;
        let rows = to_points(py, &points, "euclidean")?;
        run(py, || self.0.update(&rows, labels.as_ref()))
    }

    fn merge(&mut self, py: Python, other: PyRef<Self>) -> PyResult<()> {
        let other = &other.0;
        run(py, || self.0.merge(other))
    }

    fn classes(&self, py: Python, m: Vec<i64>, tail: Option<f64>) -> PyResult<(Vec<ClassTuple>, String)> {
        let tail = tail.map_or(Ok(Tail::default()), Tail::new)?;
        let query = SketchQuery { order: get_max_order(&m)?, tail, ..SketchQuery::default() };
        let analysis = run(py, || self.0.analyze_classes(&[], &query))?;
        let rows = analysis
            .classes
            .into_iter()
            .map(|row| (row.class, row.count, get_omegas(&row.moments, &m), to_tuple(&row.bandwidth)));
        Ok((rows.collect(), serde_json::json!(analysis.laplacian.summary()).to_string()))
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        run(py, || self.0.to_bytes())
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        run(py, || Sketch::from_bytes(bytes).map(Self))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, || Output::new(path, &[])?.write_bytes(self.0.to_bytes()?))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        run(py, || read_sketch(&path).map(Self))
    }
}
