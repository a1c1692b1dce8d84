//! Parses the rows of delimited text whose layout is known.

use super::blocks::Blocks;
use super::decimal::Digits;
use super::layout::Layout;
use super::records::{Record, Records, trim_cell};
use crate::error::message;
use crate::io::cell::{Cell, unescape_formula};
use crate::io::table::{Cells, Column, RowError, RowParser, TableReader};
use crate::numeric::simd::{Simd, vectorized};
use crate::{Parameter, Result};

const BATCH_CELLS: usize = 1024;

/// A reader for `blocks`, whose head starts at the first row.
pub fn create_reader(blocks: Blocks, layout: Layout, columns: Vec<Column>) -> Result<TableReader> {
    let Layout { delimiter, decimal_comma, .. } = layout;
    let mut reader = TableReader::new(columns, move |parser| {
        let mut table = parser.allocate_cells(0);
        let mut line = layout.first_line;
        let parse = |block: &str| {
            let mut cells = parser.allocate_cells(block.len() / (12 * layout.width));
            let (line_count, result) =
                vectorized!(simd => parse_block(simd, block, &layout, parser, &mut cells));
            (cells, line_count, result)
        };
        blocks.parse_all(parse, |(cells, line_count, result)| {
            line += line_count;
            result.map_err(|error| error.locate(table.row_count + cells.row_count, Some(line + 1)))?;
            table.append(&cells)
        })?;
        Ok(table)
    })?;
    reader.schema.delimiter = Some(delimiter);
    reader.schema.decimal_comma = decimal_comma;
    Ok(reader)
}

/// Parses batches of rows until one has an error. Returns the number of lines before that batch.
#[inline(always)]
fn parse_block(
    simd: impl Simd,
    block: &str,
    layout: &Layout,
    parser: &RowParser,
    cells: &mut Cells,
) -> (usize, Result<(), RowError>) {
    let width = layout.width;
    let mut spans = vec![[0; 2]; BATCH_CELLS.max(width)];
    let mut digits = vec![Digits::default(); BATCH_CELLS];
    let mut records = Records::new(block, layout.delimiter);
    let mut record = Record::default();
    loop {
        let line = records.line_count;
        let row_count = records.split_simple_rows(simd, width, &mut spans);
        let spans = &spans[..];
        let result = if row_count > 0 {
            parser.push_rows(
                cells,
                row_count,
                #[inline(always)]
                |column, values| {
                    for (digits, spans) in digits[..row_count].iter_mut().zip(spans.chunks_exact(width)) {
                        *digits = Digits::extract(simd, block.as_bytes(), spans[column]);
                    }
                    for (digits, value) in digits[..row_count].iter().zip(values) {
                        *value = digits.to_f64();
                    }
                },
                #[inline(always)]
                move |row, column| {
                    let [start, end] = spans[row * width + column];
                    Cell::Text(unescape_formula(trim_cell(&block[start..end])))
                },
            )
        } else if !records.read_record(&mut record) {
            return (line, Ok(()));
        } else if !layout.is_row(&record) {
            cells.comment_count += usize::from(layout.is_comment(&record));
            continue;
        } else if record.has_unclosed_quote {
            Err(RowError::new(0, " has an unclosed quote; close or remove it"))
        } else if !record.has_width(width) {
            let count = record.cells.len();
            let description = message!(" has {count} cell(s), expected {width}; correct the row, or set {option}"; option = Parameter::Delimiter);
            Err(RowError::new(0, description))
        } else {
            let get_cell = |_, column: usize| Cell::Text(unescape_formula(&record.cells[column]));
            parser.push_rows(cells, 1, |_, _| (), get_cell)
        };
        if result.is_err() {
            return (line, result);
        }
    }
}
