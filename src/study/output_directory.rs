//! The directory that a study writes its results into.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::io::{Output, Table, TableFile};
use crate::{Error, Result};

/// A directory that exists and is writable. Each file is written atomically.
#[derive(Clone, Debug)]
pub struct OutputDirectory {
    path: PathBuf,
    inputs: Vec<PathBuf>,
}

impl OutputDirectory {
    /// Creates the directory if it is missing. No file in it will overwrite one of `inputs`.
    pub fn create(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<Self> {
        let path = path.as_ref();
        std::fs::create_dir_all(path).map_err(|cause| {
            let description = format!("cannot be created as a directory ({cause})");
            Error::File { path: path.into(), cause: std::io::Error::new(cause.kind(), description) }
        })?;
        let directory = Self { path: path.into(), inputs: inputs.iter().map(PathBuf::from).collect() };
        Output::new(directory.join(".writable"), &[])?;
        Ok(directory)
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: &str, bytes: &impl AsRef<[u8]>) -> Result<()> {
        Output::new(self.join(name), &self.inputs())?.write_bytes(bytes)
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, &format!("{:#}\n", serde_json::json!(value)))
    }

    /// Writes flat records as a table, with a column for each field. NaN and `None` are blanks. A field
    /// `x_interval` becomes the columns `x_low` and `x_high`.
    pub fn write_table(&self, name: &str, records: &[impl Serialize]) -> Result<()> {
        let records: Vec<Value> = records.iter().map(|record| serde_json::json!(record)).collect();
        let mut table = Table::new(records.len());
        for field in records.first().and_then(Value::as_object).into_iter().flat_map(|record| record.keys()) {
            let cells = Vec::from_iter(records.iter().map(|record| &record[field]));
            let to_real = |cell: &Value| cell.as_f64().unwrap_or(f64::NAN);
            table = if let Some(stem) = field.strip_suffix("_interval") {
                let lows = cells.clone();
                let table = table.real(format!("{stem}_low"), move |row| to_real(&lows[row][0]));
                table.real(format!("{stem}_high"), move |row| to_real(&cells[row][1]))
            } else if cells[0].is_string() {
                table.text(field, move |row| cells[row].as_str().unwrap_or_default())
            } else if cells.iter().all(|cell| cell.is_i64() || cell.is_null()) {
                table.optional_integer(field, move |row| cells[row].as_i64())
            } else {
                table.real(field, move |row| to_real(cells[row]))
            };
        }
        TableFile::new(self.join(name), &self.inputs())?.write(&table)
    }

    fn inputs(&self) -> Vec<&Path> {
        self.inputs.iter().map(PathBuf::as_path).collect()
    }
}
