//! Prediction, selection, label budgets and regression.

use std::mem::take;
use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::arguments::*;
use super::features::{TableColumns, to_features, to_preprocessing};
use super::graph::PyNetwork;
use super::model::{PyEmbedding, PyModel};
use super::thread_pool::run;
use crate::Labels;
use crate::choice::Choice;
use crate::learn::{
    self, AdaptiveLearner, BudgetOptions, Dataset, Learner, Method, PredictOptions, Prediction, Regression,
};

/// The method, its cutoff, the label weight and the seed.
type PredictKeywords = (String, Option<f64>, Option<f64>, u64);

fn to_predict_options(
    (method, cutoff, label_weight, seed): PredictKeywords,
) -> crate::Result<PredictOptions> {
    Ok(PredictOptions { method: Method::from_name(&method)?.with_cutoff(cutoff)?, label_weight, seed })
}

fn to_dataset<'a>(
    py: Python,
    table: &'a TableColumns,
    graph: &GraphKeywords,
    scaling: &str,
) -> PyResult<Dataset<'a>> {
    let features = to_features(py, table)?;
    run(py, || Dataset::new(features, to_preprocessing(scaling, &graph.metric)?, graph.to_options()?))
}

#[pyclass(frozen, name = "Learner", module = "graphband._core")]
pub struct PyLearner(Arc<AdaptiveLearner>);

#[pymethods]
impl PyLearner {
    /// `labels` may overrule the scaling that the features suggest.
    #[new]
    fn new(
        py: Python,
        table: TableColumns,
        graph: GraphKeywords,
        scaling: &str,
        labels: Option<EncodedLabels>,
        seed: u64,
    ) -> PyResult<Self> {
        let labels = labels.map(to_labels).transpose()?;
        let dataset = to_dataset(py, &table, &graph, scaling)?;
        run(py, || dataset.build_learner(labels.as_ref(), seed).map(Self))
    }

    #[staticmethod]
    fn on_network(py: Python, network: &PyNetwork) -> PyResult<Self> {
        run(py, || Ok(Self(Arc::new(Learner::from_imported(&network.0)?.into()))))
    }

    fn select(
        &self,
        py: Python,
        count: i64,
        labels: Option<EncodedLabels>,
        method: &str,
        seed: u64,
    ) -> PyResult<Vec<u32>> {
        let labels = labels.map(to_labels).transpose()?;
        run(py, || self.0.select(to_count(count), labels.as_ref(), Choice::from_name(method)?, seed))
    }

    /// The scores, and a dictionary of the other results. Class codes are indices into its `names`.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        labels: EncodedLabels,
        keywords: PredictKeywords,
    ) -> PyResult<(PyPrediction, Bound<'py, PyDict>)> {
        let labels = to_labels(labels)?;
        let mut prediction = run(py, || self.0.predict(&labels, &to_predict_options(keywords)?))?;
        let weights = prediction
            .weights
            .map_or([1.0, 0.0, 0.0], |weights| [weights.graph, weights.linear, weights.forest]);
        let result = PyDict::new(py);
        result.set_item("names", labels.names())?;
        result.set_item("classes", take(&mut prediction.classes).into_pyarray(py))?;
        result.set_item("confidence", take(&mut prediction.confidence).into_pyarray(py))?;
        result.set_item("unreached", prediction.unreached)?;
        result.set_item("relabeled", prediction.relabeled)?;
        result.set_item("converged", prediction.converged)?;
        result.set_item("cutoff", prediction.cutoff)?;
        result.set_item("scaling", self.0.scaling().name())?;
        result.set_item("label_weight", prediction.label_weight)?;
        result.set_item("weights", weights)?;
        Ok((PyPrediction(prediction, labels), result))
    }

    fn to_model(&self, py: Python, prediction: &PyPrediction) -> PyResult<PyModel> {
        run(py, || self.0.to_model(&prediction.1, &prediction.0).map(PyModel))
    }

    /// The class names, and the row, label, suggested class and score of each labelled row.
    #[expect(clippy::type_complexity, reason = "it is a Python tuple")]
    fn audit(
        &self,
        py: Python,
        labels: EncodedLabels,
        keywords: PredictKeywords,
    ) -> PyResult<(Vec<String>, Vec<(u32, u32, u32, f64)>)> {
        let labels = to_labels(labels)?;
        let suspects = run(py, || self.0.cross_validate(&labels, &to_predict_options(keywords)?))?.suspects;
        Ok((
            labels.names().to_vec(),
            suspects.iter().map(|x| (x.row, x.label, x.suggested, x.score)).collect(),
        ))
    }
}

#[pyclass(frozen, name = "Prediction", module = "graphband._core")]
pub struct PyPrediction(Prediction, Labels);

#[pymethods]
impl PyPrediction {
    fn scores<'py>(&self, py: Python<'py>) -> PyResult<Array<'py>> {
        Ok(run(py, || self.0.scores())?.into_pyarray(py))
    }
}

/// The budget as JSON. `options` has the accuracies, the largest count, the repeats and the seed.
#[pyfunction]
pub fn measure_budget(
    py: Python,
    table: TableColumns,
    graph: GraphKeywords,
    scaling: &str,
    labels: EncodedLabels,
    options: (Vec<f64>, Option<i64>, i64, u64),
) -> PyResult<String> {
    let labels = to_labels(labels)?;
    let dataset = to_dataset(py, &table, &graph, scaling)?;
    let (accuracies, max_count, repeats, seed) = options;
    let options =
        BudgetOptions { accuracies, max_count: max_count.map(to_count), repeats: to_count(repeats), seed };
    run(py, || Ok(serde_json::json!(dataset.measure_budget(&labels, &options)?).to_string()))
}

/// Fits a `DensityRegressor`. Returns the predictions, α, the width, the validation error, the unreached count
/// and the preprocessing.
#[pyfunction]
pub fn regress<'py>(
    table: TableColumns,
    values: PyReadonlyArray1<f64>,
    estimator: Bound<'py, PyAny>,
) -> PyResult<(Array<'py>, Option<f64>, f64, f64, usize, PyEmbedding)> {
    let regression = Regression {
        alpha: estimator.getattr("alpha")?.extract()?,
        euclidean: estimator.getattr("euclidean")?.extract()?,
        width: estimator.getattr("width")?.extract()?,
        kernel: Choice::from_name(estimator.getattr("kernel")?.extract()?)?,
        trim: estimator.getattr("trim")?.extract()?,
        knn: estimator.getattr("knn")?.extract::<Option<i64>>()?.map(to_count),
        neighbors: Choice::from_name(estimator.getattr("neighbors")?.extract()?)?,
    };
    let preprocessing =
        to_preprocessing(estimator.getattr("scaling")?.extract()?, estimator.getattr("metric")?.extract()?)?;
    let features = to_features(estimator.py(), &table)?;
    let values = values.as_slice()?;
    let (learn::Fit { predictions, chosen, unreached, .. }, embedding) = run(estimator.py(), || {
        let embedding = regression.fit_embedding(&features, preprocessing, values)?;
        Ok((regression.fit(&embedding.apply(&features)?, values)?, embedding))
    })?;
    Ok((
        predictions.into_pyarray(estimator.py()),
        chosen.alpha,
        chosen.width,
        chosen.error,
        unreached,
        PyEmbedding(embedding),
    ))
}
