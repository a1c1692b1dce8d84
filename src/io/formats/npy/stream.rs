//! An array as a table that is read in batches.

use std::io::{self, Read, Seek, SeekFrom};
use std::iter::StepBy;
use std::path::Path;
use std::slice::IterMut;

use npyz::TypeChar::{ByteStr, Float, UnicodeStr};

use super::array::ArrayReader;
use crate::Result;
use crate::error::ensure;
use crate::io::cell::{Cell, is_safe_integer};
use crate::io::source::{Source, open_file, to_corruption_error};
use crate::io::table::{Cells, Column, RowParser, TableReader, ensure_width};

/// As [`open_table`], but the array is read in batches.
pub fn open_stream(source: Source) -> Result<TableReader> {
    let path = source.seekable_path;
    let array = ArrayReader::open(source.stream, source.length)?;
    let [row_count, width] = [0, 1].map(|axis| array.shape.get(axis).copied().unwrap_or(1));
    ensure!(
        matches!(array.shape.len(), 1 | 2) && width > 0,
        Input,
        "the array has shape {:?}, expected rows and columns",
        array.shape
    );
    let is_supported = path.is_some() || !array.is_fortran_order;
    ensure!(is_supported, Input, "an array in Fortran order can be streamed only from an uncompressed file");
    ensure_width(width)?;
    let is_numeric = !matches!(array.kind, ByteStr | UnicodeStr);
    let columns = vec![Column::new(None, is_numeric); width];
    TableReader::new(columns, move |parser| stream_rows(array, path.as_deref(), [row_count, width], parser))
}

/// Parses an array in batches. Each column of a Fortran-order array is read through its own handle.
fn stream_rows(
    array: ArrayReader<Box<dyn Read + Send>>,
    path: Option<&Path>,
    [row_count, width]: [usize; 2],
    parser: &RowParser,
) -> Result<Cells> {
    let ArrayReader { is_fortran_order, is_big_endian, kind, item_bytes, file_length, data, .. } = array;
    let mut streams = vec![data];
    if let Some(path) = path.filter(|_| is_fortran_order) {
        for column in 1..width {
            let mut file = open_file(path)?;
            let offset = file_length.saturating_sub((width - column) * row_count * item_bytes);
            file.seek(SeekFrom::Start(offset as u64)).map_err(to_corruption_error)?;
            streams.push(Box::new(file));
        }
    }
    let stream_width = width / streams.len();
    let batch_rows = ((1 << 15) / width).max(1);
    let mut table = parser.allocate_cells(0);
    for start in (0..row_count).step_by(batch_rows) {
        let count = batch_rows.min(row_count - start);
        let file_length = count * stream_width * item_bytes;
        let readers = streams.iter_mut().map(|stream| {
            let data = stream.take(file_length as u64);
            let shape = vec![count * stream_width];
            ArrayReader {
                shape,
                is_fortran_order,
                is_big_endian,
                kind,
                item_bytes,
                header_bytes: 0,
                file_length,
                data,
            }
        });
        // With one stream the batch is row-major, and with one per column it is column-major.
        let (row_stride, column_stride) = if stream_width == width { (width, 1) } else { (1, count) };
        let mut cells = parser.allocate_cells(count);
        let result = if matches!(kind, ByteStr | UnicodeStr) {
            let strings = readers.map(ArrayReader::read_strings).collect::<Result<Vec<_>>>()?.concat();
            parser.push_rows(
                &mut cells,
                count,
                |_, _| (),
                |row, column| Cell::Text(strings[row * row_stride + column * column_stride].trim()),
            )
        } else {
            let numbers = readers
                .map(|reader| reader.read_numbers(|value| value))
                .collect::<Result<Vec<_>>>()?
                .concat();
            let get_number = |row: usize, column: usize| numbers[row * row_stride + column * column_stride];
            let is_exact = |&column: &usize| (0..count).all(|row| is_safe_integer(get_number(row, column)));
            let are_keys_exact = kind == Float || parser.projection.keys.iter().all(is_exact);
            ensure!(
                are_keys_exact,
                Input,
                "integer labels above 2^53 cannot be streamed; save them with .astype(str)"
            );
            let fill_column = |column, values: StepBy<IterMut<f64>>| {
                values.enumerate().for_each(|(row, value)| *value = get_number(row, column))
            };
            parser.push_rows(&mut cells, count, fill_column, |row, column| {
                Cell::Number(get_number(row, column))
            })
        };
        result.map_err(|error| error.locate(start, None))?;
        table.append(&cells)?;
    }
    // The first handle reads through the other columns, which verifies the length that their offsets assume.
    let expected_bytes = (streams.len() - 1) * row_count * item_bytes;
    let remaining_bytes = io::copy(&mut streams[0], &mut io::sink()).map_err(to_corruption_error)?;
    let is_complete = remaining_bytes == expected_bytes as u64;
    is_complete.then_some(table).ok_or_else(|| to_corruption_error("its length does not match its shape"))
}
