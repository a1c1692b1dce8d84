//! Nearest-neighbour lists and query indexes.

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;

use super::arguments::*;
use super::features::{TableColumns, to_features};
use super::model::PyEmbedding;
use super::thread_pool::run;
use crate::choice::Choice;
use crate::learn::{Embedding, Interpolator};
use crate::{NeighborIndex, NeighborMatrix};

/// The distances as CSR arrays with the nearest first, and the sampled recall.
type NeighborArrays<'py> = (CsrArrays<'py>, Option<f64>);

fn to_arrays(py: Python<'_>, matrix: NeighborMatrix) -> NeighborArrays<'_> {
    let NeighborMatrix { distances, indices, offsets, recall, .. } = matrix;
    ((distances.into_pyarray(py), indices.into_pyarray(py), offsets.into_pyarray(py)), recall)
}

#[pyfunction]
pub fn find_neighbors<'py>(
    py: Python<'py>,
    points: PointsArray,
    metric: &str,
    k: i64,
    method: &str,
) -> PyResult<NeighborArrays<'py>> {
    let points = to_points(py, &points, metric)?;
    Ok(to_arrays(
        py,
        run(py, || NeighborMatrix::from_points(&points, to_count(k), Choice::from_name(method)?))?,
    ))
}

#[pyfunction]
pub fn check_points(py: Python, points: PointsArray, metric: &str) -> PyResult<()> {
    to_points(py, &points, metric).map(drop)
}

/// An index owns a copy of its points, in their type.
#[pyclass(frozen, name = "NeighborIndex", module = "graphband._core")]
pub struct PyNeighborIndex(NeighborIndex<'static>);

#[pymethods]
impl PyNeighborIndex {
    #[new]
    fn new(py: Python, points: PointsArray, metric: &str, k: i64, method: &str) -> PyResult<Self> {
        let points = to_points(py, &points, metric)?;
        run(py, || {
            NeighborIndex::new(points.to_owned_points(), to_count(k), Choice::from_name(method)?).map(Self)
        })
    }

    fn query<'py>(&self, py: Python<'py>, queries: PointsArray) -> PyResult<NeighborArrays<'py>> {
        let queries = to_points(py, &queries, self.0.points().metric().name())?;
        Ok(to_arrays(py, run(py, || self.0.query(&queries))?))
    }
}

#[pyclass(frozen, name = "Interpolator", module = "graphband._core")]
pub struct PyInterpolator(Interpolator<'static>, Embedding);

#[pymethods]
impl PyInterpolator {
    #[new]
    fn new(py: Python, table: TableColumns, embedding: &PyEmbedding, method: &str) -> PyResult<Self> {
        let features = to_features(py, &table)?;
        run(py, || {
            let points = embedding.0.apply(&features)?.to_owned_points();
            Ok(Self(Interpolator::new(points, Choice::from_name(method)?)?, embedding.0.clone()))
        })
    }

    fn interpolate<'py>(
        &self,
        py: Python<'py>,
        values: PyReadonlyArray2<f64>,
        queries: TableColumns,
    ) -> PyResult<Array<'py>> {
        let features = to_features(py, &queries)?;
        let values = values.as_slice()?;
        Ok(run(py, || self.0.interpolate(values, &self.1.apply(&features)?))?.into_pyarray(py))
    }
}
