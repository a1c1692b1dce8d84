//! Writes arrays.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use npyz::{DType, WriteOptions, WriterBuilder};

use crate::Error;
use crate::io::cell::is_safe_integer;
use crate::io::formats::chunked::write_rows;
use crate::io::table::{OutputColumn, Table};

/// Writes the header of a C-order array. `dtype` is a NumPy type string, such as `<f8`.
pub fn write_header(file: impl Write, dtype: &str, shape: &[usize]) -> io::Result<()> {
    let dtype = DType::Plain(dtype.parse().map_err(io::Error::other)?);
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(file).write_header_only().map(drop)
}

/// Writes one column as a vector and several as a matrix, with the narrowest dtype that holds them.
pub fn write_table(table: &Table, file: &mut BufWriter<File>) -> io::Result<()> {
    let columns = Vec::from_iter(table.columns.iter().map(|(_, column)| column));
    let all_rows = || 0..table.row_count;
    let is_integer = columns.iter().all(|column| {
        matches!(column, OutputColumn::Integer(get_value) if all_rows().all(|row| get_value(row).is_some()))
    });
    let has_wide_integer = |column: &&OutputColumn| matches!(column, OutputColumn::Integer(get_value) if all_rows().filter_map(get_value).any(|value| !is_safe_integer(value as f64)));
    let mut char_count = 1;
    let dtype = if let [OutputColumn::Text(get_value)] = columns[..] {
        char_count = all_rows().map(|row| get_value(row).chars().count()).fold(1, usize::max);
        format!("<U{char_count}")
    } else if columns.iter().any(|column| matches!(column, OutputColumn::Text(_))) {
        let message = "a .npy file cannot hold text together with other columns; write .csv or .parquet";
        return Err(io::Error::other(Error::Option(message.into())));
    } else if is_integer {
        "<i8".into()
    } else if columns.iter().any(has_wide_integer) {
        let message =
            "a .npy file cannot hold integers above 2^53 together with blanks; write .csv or .parquet";
        return Err(io::Error::other(Error::Option(message.into())));
    } else {
        "<f8".into()
    };
    let shape = [table.row_count, columns.len()];
    write_header(&mut *file, &dtype, if columns.len() == 1 { &shape[..1] } else { &shape })?;
    write_rows(file, table.row_count, columns.len(), |rows, bytes| {
        for row in rows {
            for column in &columns {
                match column {
                    OutputColumn::Real(get_value) => bytes.extend(get_value(row).to_le_bytes()),
                    OutputColumn::Integer(get_value) => bytes.extend(match get_value(row) {
                        Some(value) if is_integer => value.to_le_bytes(),
                        value => value.map_or(f64::NAN, |value| value as f64).to_le_bytes(),
                    }),
                    OutputColumn::Text(get_value) => {
                        let padded = get_value(row).chars().map(u32::from).chain(std::iter::repeat(0));
                        bytes.extend(padded.take(char_count).flat_map(u32::to_le_bytes));
                    }
                }
            }
        }
        Ok(())
    })
}
