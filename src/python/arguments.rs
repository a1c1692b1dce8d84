//! Conversion of Python arguments. `python/graphband` makes arrays C-contiguous, and they are borrowed here.

use half::slice::HalfBitsSliceExt;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use sprs::CsMatViewI;

use super::thread_pool::run;
use crate::choice::Choice;
use crate::error::message;
use crate::{Coordinates, Error, GraphOptions, Labels, Points};

pub type Array<'py, T = f64> = Bound<'py, PyArray1<T>>;
/// The values, columns and row offsets of a CSR matrix.
pub type CsrInput<'py> =
    (PyReadonlyArray1<'py, f64>, PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, usize>);
/// The same, as a result.
pub type CsrArrays<'py> = (Array<'py>, Array<'py, u32>, Array<'py, usize>);

/// The class names, and each row's index among them.
pub type EncodedLabels<'py> = (Vec<String>, PyReadonlyArray1<'py, u32>);

/// The keywords that define a graph. `radius` is a number or `auto`, as text.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct GraphKeywords {
    sigma: Option<f64>,
    radius: Option<String>,
    knn: Option<i64>,
    intrinsic_dimension: Option<i64>,
    weights: Option<String>,
    neighbors: String,
    operator: String,
    pub metric: String,
}

impl GraphKeywords {
    pub fn to_options(&self) -> crate::Result<GraphOptions> {
        Ok(GraphOptions {
            intrinsic_dimension: self.intrinsic_dimension.map(to_count),
            sigma: self.sigma,
            radius: self.radius.as_deref().map(str::parse).transpose()?,
            weights: self.weights.as_deref().map(Choice::from_name).transpose()?,
            knn: self.knn.map(to_count),
            neighbors: Choice::from_name(&self.neighbors)?,
            operator: Choice::from_name(&self.operator)?,
        })
    }
}

/// Points in their own type. float16 arrives as a view of its bits.
#[derive(FromPyObject)]
pub enum PointsArray<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    F16(PyReadonlyArray2<'py, u16>),
    U8(PyReadonlyArray2<'py, u8>),
    I8(PyReadonlyArray2<'py, i8>),
    Sparse((usize, usize), CsrInput<'py>),
}

pub fn to_points<'a>(py: Python, array: &'a PointsArray, metric: &str) -> PyResult<Points<'a>> {
    let metric = Choice::from_name(metric)?;
    let (coordinates, shape): (Coordinates, _) = match array {
        PointsArray::F64(array) => (array.as_slice()?.into(), array.shape()),
        PointsArray::F32(array) => (array.as_slice()?.into(), array.shape()),
        PointsArray::F16(array) => (array.as_slice()?.reinterpret_cast::<half::f16>().into(), array.shape()),
        PointsArray::U8(array) => (array.as_slice()?.into(), array.shape()),
        PointsArray::I8(array) => (array.as_slice()?.into(), array.shape()),
        PointsArray::Sparse(shape, csr) => {
            let matrix = to_csr_view(*shape, csr)?;
            return run(py, || Points::from_sparse(matrix)?.with_metric(metric));
        }
    };
    run(py, || Points::from_coordinates(coordinates, shape[1])?.with_metric(metric))
}

pub fn to_csr_view<'a>(
    shape: (usize, usize),
    csr: &'a CsrInput,
) -> PyResult<CsMatViewI<'a, f64, u32, usize>> {
    let matrix = CsMatViewI::try_new(shape, csr.2.as_slice()?, csr.1.as_slice()?, csr.0.as_slice()?);
    Ok(matrix.map_err(|(.., cause)| Error::Input(message!("invalid CSR matrix: {cause}")))?)
}

pub fn to_rows<'a>(array: &'a PyReadonlyArray2<f64>) -> PyResult<Vec<&'a [f64]>> {
    Ok(array.as_slice()?.chunks(array.shape()[1].max(1)).collect())
}

pub fn to_labels((names, array): EncodedLabels) -> PyResult<Labels> {
    let codes = array.as_slice()?;
    run(array.py(), || Labels::from_codes(names, codes.to_vec()))
}

/// Maps a negative count to 0, which the library rejects with its own message.
pub fn to_count(value: i64) -> usize {
    usize::try_from(value).unwrap_or(0)
}

#[pyfunction]
pub fn is_sentinel(name: &str, has_missing: bool) -> bool {
    Labels::is_sentinel(name, has_missing)
}
