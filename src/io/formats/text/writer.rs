//! Writes tables and matrix entries as delimited text.

use std::io::{self, Write};
use std::ops::Range;

use flate2::{Compression, write::GzEncoder};

use crate::io::cell::escape_formula;
use crate::io::formats::chunked::write_rows;
use crate::io::formats::export::{ExportedMatrix, GraphExport};
use crate::io::table::{OutputColumn, StringColumn, Table};

pub fn write_table(
    table: &Table,
    file: &mut (impl Write + Send),
    delimiter: u8,
    gzip: bool,
) -> io::Result<()> {
    write_rows(file, table.row_count, table.columns.len(), |rows, bytes| match gzip {
        // Concatenated gzip members form a valid gzip stream.
        true => encode_rows(table, rows, delimiter, GzEncoder::new(bytes, Compression::fast())),
        false => encode_rows(table, rows, delimiter, bytes),
    })
}

/// The header precedes row 0.
fn encode_rows(table: &Table, rows: Range<usize>, delimiter: u8, bytes: impl Write) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).comment(Some(b'#')).from_writer(bytes);
    if rows.start == 0 {
        writer.write_record(table.columns.iter().map(|(name, _)| escape_formula(name).into_owned()))?;
    }
    for row in rows {
        for (_, column) in &table.columns {
            match column {
                OutputColumn::Real(get_value) => match get_value(row) {
                    value if value.is_nan() => writer.write_field(""),
                    value => writer.write_field(zmij::Buffer::new().format(value)),
                },
                OutputColumn::Integer(get_value) => match get_value(row) {
                    None => writer.write_field(""),
                    Some(value) => writer.write_field(itoa::Buffer::new().format(value)),
                },
                OutputColumn::Text(get_value) => writer.write_field(&*escape_formula(get_value(row))),
            }?;
        }
        writer.write_record(None::<&str>)?;
    }
    writer.flush()
}

/// Writes each undirected edge once, without a header.
pub fn write_edge_list(
    &GraphExport { matrix, ids }: &GraphExport,
    file: &mut (impl Write + Send),
    gzip: bool,
) -> io::Result<()> {
    let is_directed = matrix.count_symmetric_diagonal().is_none();
    let quoted: Option<StringColumn> = ids.map(|ids| ids.iter().map(quote_id).collect());
    let names = quoted.as_ref().map_or(NodeNames::Numbers(0), NodeNames::Strings);
    write_rows(file, matrix.size(), matrix.nonzeros() / matrix.size(), |rows, bytes| {
        encode_entries(matrix, rows, bytes, b'\t', names, |row, column| is_directed || column >= row);
        if gzip {
            let text = std::mem::take(bytes);
            let mut encoder = GzEncoder::new(bytes, Compression::fast());
            encoder.write_all(&text)?;
            encoder.finish()?;
        }
        Ok(())
    })
}

/// Quotes an id that could be read as a comment or a format signature, or that contains a possible delimiter.
fn quote_id(id: &str) -> String {
    let id = escape_formula(id);
    let needs_quotes =
        id.starts_with(['#', '%', '{', '[', '<', '*']) || id.contains(['\t', '\n', '\r', '"', ',', ';', '|']);
    if needs_quotes { format!("\"{}\"", id.replace('"', "\"\"")) } else { id.into() }
}

#[derive(Clone, Copy)]
pub enum NodeNames<'a> {
    /// Row indices, counted from this number.
    Numbers(usize),
    Strings(&'a StringColumn),
}

impl<'a> NodeNames<'a> {
    #[inline(always)]
    fn format<'b>(self, node: usize, buffer: &'b mut itoa::Buffer) -> &'b str
    where
        'a: 'b,
    {
        match self {
            Self::Numbers(base) => buffer.format(node + base),
            Self::Strings(names) => names.get(node),
        }
    }
}

/// Appends a line `row column value` for each entry of `rows` that `filter` accepts.
pub fn encode_entries(
    matrix: &dyn ExportedMatrix,
    rows: Range<usize>,
    bytes: &mut Vec<u8>,
    delimiter: u8,
    names: NodeNames,
    filter: impl Fn(usize, usize) -> bool,
) {
    let mut entries = Vec::new();
    let mut value_buffer = zmij::Buffer::new();
    let [mut row_buffer, mut column_buffer] = [itoa::Buffer::new(); 2];
    for row in rows {
        matrix.fill_row(row, &mut entries);
        let source = names.format(row, &mut row_buffer);
        for &(column, value) in entries.iter().filter(|(column, _)| filter(row, *column as usize)) {
            let target = names.format(column as usize, &mut column_buffer);
            let weight = value_buffer.format(value);
            for (text, end) in [(source, delimiter), (target, delimiter), (weight, b'\n')] {
                bytes.extend_from_slice(text.as_bytes());
                bytes.push(end);
            }
        }
    }
}
