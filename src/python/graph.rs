//! Graphs and their spectra.

use std::sync::{Arc, OnceLock};

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::arguments::*;
use super::thread_pool::run;
use crate::choice::Choice;
use crate::error::ensure;
use crate::learn::{ClassReport, Difficulty};
use crate::{
    Accuracy, Bandwidth, EdgeValues, Filter, ImportedGraph, Laplacian, Moments, Purpose, Result, Tail,
};

/// The fields of Python's `Bandwidth`.
type BandwidthTuple = (f64, (f64, f64), bool, usize);
/// A class's name, size, moments and bandwidth.
pub type ClassTuple = (String, usize, Vec<f64>, BandwidthTuple);
/// The same, followed by the bandwidth's interval and its denoised value.
type ReportTuple = (String, usize, Vec<f64>, BandwidthTuple, Option<(f64, f64)>, f64);

pub fn to_tuple(&Bandwidth { value, bracket, converged, products, .. }: &Bandwidth) -> BandwidthTuple {
    (value, bracket.into(), converged, products)
}

pub fn get_max_order(orders: &[i64]) -> Result<usize> {
    ensure!(orders.iter().all(|&m| m >= 1), Option, "the order m of a moment must be at least 1");
    Ok(orders.iter().copied().max().map_or(1, to_count))
}

pub fn get_omegas(moments: &Moments, orders: &[i64]) -> Vec<f64> {
    orders.iter().map(|&m| moments.omega(to_count(m))).collect()
}

/// A Python callable as a filter. Its first exception is kept in `failure`, and NaN then stops the fit.
fn wrap_response(response: Py<PyAny>, failure: Arc<OnceLock<PyErr>>) -> Filter {
    Filter::from_response(move |frequency| {
        let gain = Python::attach(|py| response.call1(py, (frequency,))?.extract(py));
        gain.map_err(|error| failure.set(error)).unwrap_or(f64::NAN)
    })
}

#[pyclass(frozen, name = "Network", module = "graphband._core")]
pub struct PyNetwork(pub ImportedGraph);

#[pymethods]
impl PyNetwork {
    #[new]
    fn new(
        py: Python,
        shape: (usize, usize),
        csr: CsrInput,
        distances: bool,
        operator: &str,
    ) -> PyResult<Self> {
        let matrix = to_csr_view(shape, &csr)?.to_owned();
        let values = if distances { EdgeValues::Distances } else { EdgeValues::Weights };
        run(py, || Ok(Self(ImportedGraph::new(matrix, values)?.operator(Choice::from_name(operator)?))))
    }

    /// The Laplacian, the number of dropped self-loops, and whether the matrix was symmetrized.
    fn build_laplacian(&self, py: Python) -> PyResult<(PyLaplacian, usize, bool)> {
        run(py, || Ok((PyLaplacian(self.0.laplacian()?), self.0.loops(), self.0.was_asymmetric())))
    }
}

#[pyclass(frozen, name = "Laplacian", module = "graphband._core")]
pub struct PyLaplacian(Laplacian);

#[pymethods]
impl PyLaplacian {
    #[new]
    fn new(py: Python, points: PointsArray, graph: GraphKeywords, export: bool) -> PyResult<Self> {
        let points = to_points(py, &points, &graph.metric)?;
        let purpose = if export { Purpose::Export } else { Purpose::Spectrum };
        run(py, || graph.to_options()?.laplacian(&points, purpose).map(Self))
    }

    fn with_kind(&self, py: Python, kind: &str) -> PyResult<Self> {
        run(py, || self.0.with_kind(Choice::from_name(kind)?).map(Self))
    }

    /// The eigenvalues, the eigenvectors in row-major order, the residuals, and whether they converged.
    fn eigenpairs<'py>(
        &self,
        py: Python<'py>,
        count: i64,
        seed: u64,
    ) -> PyResult<(Array<'py>, Array<'py>, Array<'py>, bool)> {
        let pairs = run(py, || self.0.eigenpairs(to_count(count), seed))?;
        Ok((
            pairs.values.into_pyarray(py),
            pairs.vectors.into_pyarray(py),
            pairs.residuals.into_pyarray(py),
            pairs.converged,
        ))
    }

    /// JSON with the keys of the command line's `graph`.
    fn summary(&self) -> String {
        serde_json::json!(self.0.summary()).to_string()
    }

    fn apply<'py>(&self, py: Python<'py>, signals: PyReadonlyArray2<f64>) -> PyResult<Vec<Array<'py>>> {
        let signals = to_rows(&signals)?;
        Ok(run(py, || self.0.apply(&signals))?.into_iter().map(|product| product.into_pyarray(py)).collect())
    }

    fn moments(&self, py: Python, signal: PyReadonlyArray1<f64>, orders: Vec<i64>) -> PyResult<Vec<f64>> {
        let signal = signal.as_slice()?;
        run(py, || Ok(get_omegas(&self.0.moments(signal, get_max_order(&orders)?)?, &orders)))
    }

    fn bandwidth(&self, signal: PyReadonlyArray1<f64>, tail: Option<f64>) -> PyResult<BandwidthTuple> {
        let values = signal.as_slice()?;
        run(signal.py(), || Ok(to_tuple(&self.0.bandwidth(values, self.get_tail(tail)?)?)))
    }

    fn classes(
        &self,
        points: Option<PointsArray>,
        metric: &str,
        labels: EncodedLabels,
        m: Vec<i64>,
        tail: Option<f64>,
    ) -> PyResult<Vec<ReportTuple>> {
        let py = labels.1.py();
        let labels = to_labels(labels)?;
        let points = points.as_ref().map(|points| to_points(py, points, metric)).transpose()?;
        let difficulty = Difficulty {
            order: get_max_order(&m)?,
            tail: Some(self.get_tail(tail)?),
            skips_label_share: true,
            ..Difficulty::default()
        };
        let report = run(py, || difficulty.measure(&self.0, points.as_ref(), &labels))?;
        let convert = |ClassReport { measured, bandwidth_interval, denoised_bandwidth, .. }| {
            let omegas = get_omegas(&measured.moments, &m);
            (
                measured.class,
                measured.count,
                omegas,
                to_tuple(&measured.bandwidth),
                bandwidth_interval.map(Into::into),
                denoised_bandwidth,
            )
        };
        Ok(report.classes.into_iter().map(convert).collect())
    }

    /// The fraction of eigenvalues up to each frequency, and its standard error.
    fn count(&self, py: Python, frequencies: Vec<f64>, seed: u64) -> PyResult<(Vec<f64>, Vec<f64>)> {
        let spectrum = run(py, || self.0.spectrum(&frequencies, seed))?;
        Ok(frequencies.iter().map(|&t| spectrum.share(t)).map(|share| (share.value, share.error)).unzip())
    }

    fn filter<'py>(
        &self,
        py: Python<'py>,
        signals: PyReadonlyArray2<f64>,
        specification: (String, Bound<'py, PyAny>),
        accuracy: [Option<f64>; 3],
    ) -> PyResult<(Vec<Array<'py>>, bool)> {
        let (name, argument) = specification;
        let failure = Arc::new(OnceLock::new());
        let filters = match name.as_str() {
            "lowpass" => vec![Filter::Lowpass(argument.extract()?)],
            "highpass" => vec![Filter::Highpass(argument.extract()?)],
            "bandpass" => {
                argument.extract().map(|[low, high]: [f64; 2]| vec![Filter::Bandpass(low, high)])?
            }
            "heat" => vec![Filter::Heat(argument.extract()?)],
            "wavelets" => Filter::list_wavelets(to_count(argument.extract()?)),
            "response" => vec![wrap_response(argument.clone().unbind(), Arc::clone(&failure))],
            _ => Vec::new(),
        };
        let tau = (name == "tikhonov").then(|| argument.extract()).transpose()?;
        let accuracy = Accuracy {
            tolerance: accuracy[0].unwrap_or(Accuracy::default().tolerance),
            ripple: accuracy[1].unwrap_or(Accuracy::default().ripple),
            transition: accuracy[2].unwrap_or(Accuracy::default().transition),
        };
        let signals = to_rows(&signals)?;
        let filtered = run(py, || match tau {
            Some(tau) => self.0.solve_tikhonov(&signals, tau, accuracy),
            None => self.0.filter(&signals, &filters, accuracy),
        });
        let filtered = failure.get().map_or(filtered, |error: &PyErr| Err(error.clone_ref(py)))?;
        Ok((filtered.signals.into_iter().map(|signal| signal.into_pyarray(py)).collect(), filtered.converged))
    }

    fn matrix<'py>(&self, py: Python<'py>, name: &str) -> PyResult<CsrArrays<'py>> {
        let matrix = run(py, || self.0.matrix(Choice::from_name(name)?)?.to_sprs())?;
        let (offsets, columns, values) = matrix.into_raw_storage();
        Ok((values.into_pyarray(py), columns.into_pyarray(py), offsets.into_pyarray(py)))
    }
}

impl PyLaplacian {
    fn get_tail(&self, tail: Option<f64>) -> Result<Tail> {
        tail.map_or(Ok(self.0.default_tail()), Tail::new)
    }
}
