//! `graphband._core`, the native module of the Python package. It converts arguments and calls the library.

mod arguments;
mod features;
mod graph;
mod learn;
mod model;
mod neighbors;
mod sketch;
mod thread_pool;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyValueError};
use pyo3::prelude::*;

use self::arguments::is_sentinel;
use self::graph::{PyLaplacian, PyNetwork};
use crate::Error;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::learn::{PyLearner, PyPrediction, measure_budget, regress};
    #[pymodule_export]
    use super::model::{PyEmbedding, PyModel};
    #[pymodule_export]
    use super::neighbors::{PyInterpolator, PyNeighborIndex, check_points, find_neighbors};
    #[pymodule_export]
    use super::sketch::PySketch;
    #[pymodule_export]
    use super::{PyLaplacian, PyNetwork, is_sentinel, main};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Runs the command line, and returns its exit code.
#[pyfunction]
fn main(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| crate::cli::run(arguments))
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::TooLarge(_) => PyMemoryError::new_err(error.to_string()),
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            _ => PyValueError::new_err(error.to_string()),
        }
    }
}
