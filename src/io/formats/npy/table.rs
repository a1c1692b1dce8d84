//! An array as a table. A vector is one column.

use npyz::TypeChar::{ByteStr, Int, Uint, UnicodeStr};
use rayon::prelude::*;

use super::array::ArrayReader;
use crate::error::bail;
use crate::io::cell::{Cell, is_formatted_number};
use crate::io::formats::text::Role;
use crate::io::source::{Source, try_reserve};
use crate::io::table::{Column, TableReader, ensure_width, is_numeric_majority};
use crate::points::{Scalar, with_values};
use crate::{Points, Result};

/// For [`Role::Nodes`], an array of shape (2, E) is transposed, as PyTorch Geometric's `edge_index` requires.
pub fn open_table(source: Source, role: Role) -> Result<TableReader> {
    let array = ArrayReader::open(source.stream, source.length)?;
    let (row_count, width) = match array.shape[..] {
        [row_count @ (1..)] => (row_count, 1),
        [row_count @ (1..), width @ (1..)] => (row_count, width),
        _ => bail!(
            Input,
            "the array has shape {:?}, expected rows and columns; save x.reshape(len(x), -1)",
            array.shape
        ),
    };
    let is_transposed = role == Role::Nodes && row_count == 2 && width > 3;
    let (row_count, width) = if is_transposed { (width, row_count) } else { (row_count, width) };
    ensure_width(width)?;
    let (row_stride, column_stride) =
        if array.is_fortran_order != is_transposed { (1, row_count) } else { (width, 1) };
    let get_offset = move |row: usize, column: usize| row * row_stride + column * column_stride;
    let is_complete =
        array.file_length.checked_sub(array.header_bytes) == Some(row_count * width * array.item_bytes);
    let path =
        source.seekable_path.as_ref().filter(|_| role == Role::Points && is_complete && row_stride == width);
    let narrow = path.map(|path| array.read_narrow_numbers(path)).transpose()?.flatten();
    let (mut numbers, strings) = match (array.kind, source.seekable_path) {
        _ if narrow.is_some() => Default::default(),
        (ByteStr | UnicodeStr, _) => (Vec::new(), array.read_strings()?),
        (Int | Uint, _) if array.item_bytes == 8 => array.read_wide_integers()?,
        (_, Some(path)) if is_complete => (array.read_numbers_in_parallel(&path)?, Vec::new()),
        _ => (array.read_numbers(|value| value)?, Vec::new()),
    };
    let count_numbers = |column| {
        (0..row_count).filter(|&row| is_formatted_number(strings[get_offset(row, column)].trim())).count()
    };
    let is_numeric = |column| strings.is_empty() || is_numeric_majority(count_numbers(column), row_count);
    let columns = (0..width).map(|column| Column::new(None, is_numeric(column))).collect();

    let mut reader = TableReader::new(columns, move |parser| {
        let mut cells = parser.allocate_cells(0);
        let is_identity = parser.projection.features.len() == width && parser.projection.iter().eq(0..width);
        if let Some(narrow) = narrow {
            let has_missing =
                || with_values!(&narrow, values => values.par_iter().any(|value| value.to_single().is_nan()));
            if is_identity && !(parser.projection.allows_missing && has_missing()) {
                cells.row_count = row_count;
                cells.points = Some(Points::from_coordinates(narrow, width)?);
                return Ok(cells);
            }
            try_reserve(&mut numbers, row_count * width)?;
            with_values!(&narrow, values => numbers.extend(values.iter().map(|&value| value.to_double())));
        }
        // `Points::new` rejects non-finite values, so they are not searched for here.
        if is_identity && row_stride == width && strings.is_empty() {
            cells.row_count = row_count;
            cells.features = numbers;
            return Ok(cells);
        }
        try_reserve(&mut cells.features, row_count * parser.projection.features.len())?;
        let get_cell = |row, column| match numbers.get(get_offset(row, column)) {
            Some(&value) => Cell::Number(value),
            None => Cell::Text(strings[get_offset(row, column)].trim()),
        };
        parser
            .push_rows(&mut cells, row_count, |_, _| (), get_cell)
            .map_err(|error| error.locate(0, None))?;
        Ok(cells)
    })?;
    reader.schema.array_rows = Some(row_count);
    Ok(reader)
}
