//! The options that choose a model.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::parse;
use crate::error::{bail, ensure, message};
use crate::models::Model;
use crate::{Error, Result};

/// A larger file cannot be a model definition.
const MAX_MODEL_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct ModelArgs {
    /// mixture, overlap, or a .toml file with a model of your own [default: mixture]
    #[arg(long, value_name = "M")]
    pub model: Option<String>,
    /// The exponent e of overlap's density (1 - r²)^(e-1) [default: 3]
    #[arg(long, value_name = "E", value_parser = parse::positive)]
    pub exponent: Option<f64>,
}

impl ModelArgs {
    pub fn name(&self) -> &str {
        self.model.as_deref().unwrap_or("mixture")
    }

    /// The file that the model is read from, if it is not built in.
    pub fn file(&self) -> Option<&Path> {
        Some(Path::new(self.name())).filter(|path| path.extension().is_some())
    }

    pub fn read(&self) -> Result<Model> {
        let name = self.name();
        ensure!(self.exponent.is_none() || name == "overlap", Option, "--exponent is for --model overlap");
        match (name, self.file()) {
            (_, Some(path)) => {
                let mut text = String::new();
                let decode =
                    |file| encoding_rs_io::DecodeReaderBytes::new(file).take(MAX_MODEL_FILE_BYTES + 1);
                let read = File::open(path).and_then(|file| decode(file).read_to_string(&mut text));
                let length = read.map_err(|cause| Error::File { path: path.into(), cause })?;
                ensure!(
                    length as u64 <= MAX_MODEL_FILE_BYTES,
                    Input,
                    "{name} exceeds the 1 MB limit of a model file"
                );
                Model::from_toml(&text).map_err(|error| Error::Input(message!("{name}: {error}")))
            }
            ("mixture", _) => Ok(Model::mixture()),
            ("overlap", _) => Model::overlap(self.exponent.unwrap_or(Model::OVERLAP_EXPONENT)),
            _ => bail!(Option, "{name:?} is not one of the models that --help lists"),
        }
    }
}
