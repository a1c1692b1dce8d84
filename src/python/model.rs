//! Fitted models, which predict new rows.

use std::path::PathBuf;

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::arguments::Array;
use super::features::{TableColumns, to_features, to_preprocessing};
use super::thread_pool::run;
use crate::choice::Choice;
use crate::io::{Output, read_model};
use crate::learn::{Embedding, FittedModel, Layout};

/// The numeric and the categorical columns that new rows need, the metric and the scaling.
type EmbeddingDescription = (Vec<String>, Vec<String>, &'static str, &'static str);

fn describe(embedding: &Embedding) -> EmbeddingDescription {
    (
        embedding.numeric_names().to_vec(),
        embedding.categorical_names(),
        embedding.metric().name(),
        embedding.scaling().name(),
    )
}

#[pyclass(frozen, name = "Model", module = "graphband._core")]
pub struct PyModel(pub FittedModel);

#[pymethods]
impl PyModel {
    #[new]
    fn new(py: Python, data: &[u8]) -> PyResult<Self> {
        run(py, || FittedModel::from_bytes(data).map(Self))
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<(Vec<u8>,)> {
        run(py, || Ok((self.0.to_bytes()?,)))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        run(py, || read_model(&path).map(Self))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, || Output::new(path, &[])?.write_bytes(self.0.to_bytes()?))
    }

    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    fn describe(&self) -> EmbeddingDescription {
        describe(self.0.embedding())
    }

    /// The class of each row, and the probabilities if they are requested.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: TableColumns,
        with_scores: bool,
    ) -> PyResult<(Array<'py, u32>, Array<'py>)> {
        let features = to_features(py, &table)?;
        let prediction = run(py, || self.0.predict(&features, with_scores))?;
        Ok((prediction.classes.into_pyarray(py), prediction.scores.into_pyarray(py)))
    }
}

/// The preprocessing of a regression.
#[pyclass(frozen, name = "Embedding", module = "graphband._core")]
pub struct PyEmbedding(pub Embedding);

#[pymethods]
impl PyEmbedding {
    #[new]
    fn new(data: &[u8]) -> PyResult<Self> {
        Ok(Self(Embedding::from_bytes(data)?))
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        Ok((self.0.to_bytes()?,))
    }

    /// The embedding that only applies `metric` to the columns of `table`.
    #[staticmethod]
    fn from_metric(py: Python, table: TableColumns, metric: &str) -> PyResult<Self> {
        let features = to_features(py, &table)?;
        run(py, || {
            Ok(Self(Embedding::fit(&features, Layout::Unscaled, &to_preprocessing("none", metric)?)?.0))
        })
    }

    fn describe(&self) -> EmbeddingDescription {
        describe(&self.0)
    }
}
