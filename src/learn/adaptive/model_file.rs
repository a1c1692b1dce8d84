//! The model file. Later releases must keep reading every format.
//!
//! Format 1 is the signature, the format as one byte, the fields of [`FittedModel`] in postcard's wire format,
//! and the CRC-32 of all that precedes it. A change to a serialized type is therefore a new format.

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::model::FittedModel;
use crate::error::{bail, ensure, message};
use crate::learn::Embedding;
use crate::learn::predict::Posterior;
use crate::numeric::compute_checksum;
use crate::{Error, Points, Result};

const SIGNATURE: &[u8] = b"\x89graphband model\n";
const FORMAT: u8 = 1;

impl FittedModel {
    /// The contents of a model file. It holds the fitted points.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        encode(&(&self.classes, &self.embedding, &*self.positions, &*self.posterior, self.radius))
    }

    /// Parses and validates the contents of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (classes, embedding, positions, posterior, radius): (
            Vec<String>,
            Embedding,
            Points,
            Posterior,
            f64,
        ) = decode(bytes)?;
        let is_consistent = embedding.is_consistent()
            && posterior.is_consistent(&positions)
            && posterior.class_count() == classes.len()
            && radius >= 0.0;
        is_consistent.then_some(()).ok_or_else(|| report_damage("its fields are inconsistent"))?;
        Ok(Self {
            classes,
            embedding,
            positions: Arc::new(positions),
            posterior: Arc::new(posterior),
            radius,
            index: OnceLock::new(),
        })
    }
}

/// A pickled regressor holds its embedding in the same container.
#[cfg(feature = "python")]
impl Embedding {
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        encode(self)
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Some(decode(bytes)?)
            .filter(Self::is_consistent)
            .ok_or_else(|| report_damage("its fields are inconsistent"))
    }
}

fn encode(fields: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = [SIGNATURE, &[FORMAT]].concat();
    postcard::to_extend(fields, &mut bytes)
        .map_err(|cause| Error::Input(message!("the model cannot be encoded: {cause}")))?;
    bytes.extend(compute_checksum(&bytes));
    Ok(bytes)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let Some([format, body @ ..]) = bytes.strip_prefix(SIGNATURE) else {
        bail!(Input, "the file is not a saved model");
    };
    ensure!(*format <= FORMAT, Input, "the model has format {format}, from a later graphband; upgrade it");
    let body = body
        .split_last_chunk()
        .filter(|&(_, checksum)| *checksum == compute_checksum(&bytes[..bytes.len() - 4]));
    let (body, _) = body.ok_or_else(|| report_damage("its checksum does not match"))?;
    postcard::from_bytes(body).map_err(|_| report_damage("its fields are malformed"))
}

fn report_damage(cause: &str) -> Error {
    Error::Input(message!("the model is damaged or truncated ({cause}); save or copy it again"))
}
