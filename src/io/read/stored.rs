//! The files that graphband stores for itself: sketches and models.

use std::path::Path;

use crate::io::source::with_path_context;
use crate::learn::FittedModel;
use crate::sketch::Sketch;
use crate::{Error, Result};

pub fn read_sketch(path: &Path) -> Result<Sketch> {
    parse_file(path, Sketch::from_bytes)
}

pub fn read_model(path: &Path) -> Result<FittedModel> {
    parse_file(path, FittedModel::from_bytes)
}

fn parse_file<T>(path: &Path, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = std::fs::read(path).map_err(|cause| Error::File { path: path.into(), cause })?;
    with_path_context(path, || parse(&bytes))
}
