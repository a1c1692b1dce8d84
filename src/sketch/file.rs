//! The sketch file. Later releases must keep reading every format.
//!
//! Format 1 is the signature, one line of JSON, the cell records in ascending order as little-endian
//! words, and the CRC-32 of all that precedes it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cells::{MAX_LEVEL, MIN_LEVEL, OFFSET_BITS, get_class, get_count, get_record_length};
use super::data::Sketch;
use crate::error::{ensure, message};
use crate::numeric::compute_checksum;
use crate::{Error, Result};

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct SketchHeader {
    format: u64,
    sigma: f64,
    columns: Vec<String>,
    /// The names of the class codes from 1, in ascending order.
    classes: Vec<String>,
    rows: u64,
    level: u32,
}

impl Sketch {
    /// The first bytes of every sketch file.
    pub const SIGNATURE: &[u8] = b"\x89graphband sketch\n";

    /// The contents of a sketch file. Sketches of the same rows have the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let counts = self.count_rows()?;
        let used = self.names.iter().zip(counts).skip(1).filter(|&(_, count)| count > 0);
        let mut classes = Vec::from_iter(used.map(|(name, _)| name.clone()));
        classes.sort_unstable();
        let codes = Vec::from_iter(
            self.names.iter().map(|name| classes.binary_search(name).map_or(0, |index| index as u32 + 1)),
        );
        let table = &self.table;
        let recoded = table.map_classes(|class| codes[class as usize])?;
        let mut records = Vec::from_iter(recoded.records());
        records.par_sort_unstable();

        let columns = self.columns.clone();
        let header = SketchHeader {
            format: FORMAT,
            sigma: self.sigma,
            columns,
            classes,
            rows: self.row_count,
            level: table.level,
        };
        let mut bytes = [Self::SIGNATURE, format!("{}\n", serde_json::json!(header)).as_bytes()].concat();
        bytes.reserve_exact(8 * records.len() * get_record_length(table.dim) + 4);
        bytes.extend(records.into_iter().flatten().flat_map(|word| word.to_le_bytes()));
        bytes.extend(compute_checksum(&bytes));
        Ok(bytes)
    }

    /// Parses and validates the contents of a sketch file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.starts_with(Self::SIGNATURE), Input, "the file is not a sketch");
        let to_error = |cause: &str| {
            Error::Input(message!("the sketch is damaged or truncated ({cause}); create or copy it again"))
        };
        let mut parts = bytes[Self::SIGNATURE.len()..].splitn(2, |&byte| byte == b'\n');
        let header: serde_json::Value =
            parts.next().and_then(|line| serde_json::from_slice(line).ok()).unwrap_or_default();
        let format = header["format"].as_u64().unwrap_or(FORMAT);
        ensure!(
            format <= FORMAT,
            Input,
            "the sketch has format {format}, from a later graphband; upgrade it"
        );
        let payload = parts.next().and_then(<[u8]>::split_last_chunk);
        let payload =
            payload.filter(|&(_, checksum)| *checksum == compute_checksum(&bytes[..bytes.len() - 4]));
        let (payload, _) = payload.ok_or_else(|| to_error("its checksum does not match"))?;
        let header = SketchHeader::deserialize(header).map_err(|_| to_error("its header is malformed"))?;

        let mut sketch = Self::with_columns(header.sigma, header.columns)?;
        let dim = sketch.table.dim;
        let length = get_record_length(dim);
        let class_count = header.classes.len();
        sketch.names.extend(header.classes);
        let words = Vec::from_iter(payload.as_chunks().0.iter().copied().map(u64::from_le_bytes));
        let is_valid_record = |record: &[u64]| {
            let count = get_count(record, dim);
            count > 0
                && get_class(record, dim) as usize <= class_count
                && record[dim + 1..][..dim].iter().all(|&sum| sum < count << OFFSET_BITS)
        };
        let is_valid = payload.len().is_multiple_of(8 * length)
            && (MIN_LEVEL..=MAX_LEVEL).contains(&header.level)
            && sketch.names.len() == class_count + 1
            && words.chunks_exact(length).all(is_valid_record)
            && words.chunks_exact(length).map(|record| get_count(record, dim)).sum::<u64>() == header.rows;
        is_valid.then_some(()).ok_or_else(|| to_error("its cells are inconsistent"))?;
        sketch.row_count = header.rows;
        sketch.table = sketch.table.rebuild(header.level, words.len() / length)?;
        sketch.table.add_records(words.chunks_exact(length), |class| class)?;
        Ok(sketch)
    }
}
