//! Matrix Market: a banner, comments, a size line, and either entries with 1-based indices or a dense array.

use std::io::{self, Write};

use super::chunked::write_rows;
use super::coordinate::{CooMatrix, validate_shape};
use super::export::GraphExport;
use super::text::{self, Blocks, Layout, NodeNames, Records, Role};
use crate::Result;
use crate::error::{bail, ensure};
use crate::io::cell::quote_text;
use crate::io::source::{Source, to_corruption_error};
use crate::io::table::{Column, Projection};

const FIELDS: [&str; 5] = ["real", "double", "integer", "unsigned-integer", "pattern"];

pub fn read_matrix(source: Source) -> Result<CooMatrix> {
    let mut blocks = Blocks::new(source, None)?;
    let mut records = Records::new(&blocks.head, b' ');
    let banner = records.find(|record| !record.is_blank()).unwrap_or_default().cells.join(" ").to_lowercase();
    let (width, is_symmetric) = match Vec::from_iter(banner.split(' '))[1..] {
        ["matrix", format @ ("coordinate" | "array"), field, symmetry @ ("general" | "symmetric")]
            if FIELDS.contains(&field) =>
        {
            let index_count = if format == "array" { 0 } else { 2 };
            ((index_count + usize::from(field != "pattern")).max(1), symmetry == "symmetric")
        }
        _ => bail!(
            Input,
            "the banner is {}, expected a real matrix, general or symmetric",
            quote_text(&banner[banner.find(' ').map_or(0, |space| space + 1)..])
        ),
    };
    let is_dense = width == 1;
    let size_line = records.find(|record| !record.is_blank() && !record.cells[0].starts_with('%'));
    let sizes = size_line
        .and_then(|line| line.cells.iter().map(|cell| cell.parse().ok()).collect::<Option<Vec<usize>>>());
    let (rows, columns, entry_count) = match sizes.as_deref() {
        Some(&[rows, columns, entry_count]) if !is_dense => (rows, columns, entry_count),
        Some(&[rows, columns]) if is_dense && is_symmetric => {
            (rows, columns, rows.saturating_mul(rows.saturating_add(1)) / 2)
        }
        Some(&[rows, columns]) if is_dense => (rows, columns, rows.saturating_mul(columns)),
        _ => return Err(to_corruption_error("the line with its size is missing or malformed")),
    };
    let first_line = records.line_count;
    let layout = Layout { first_line, ..Layout::new(b' ', width, Role::Nodes) };
    blocks.head.drain(..records.get_offset());

    let keys = if is_dense { vec![] } else { vec![0, 1] };
    let projection = Projection { numbers: (keys.len()..width).collect(), keys, ..Projection::default() };
    let cells = text::create_reader(blocks, layout, vec![Column::new(None, true); width])?
        .read(&projection, &mut Vec::new())?;
    if cells.row_count != entry_count {
        return Err(to_corruption_error(format!(
            "it declares {entry_count} entries and holds {}",
            cells.row_count
        )));
    }
    let size = validate_shape(rows, columns, entry_count)?;
    ensure!(rows == columns || !is_symmetric, Input, "the matrix is symmetric, but {rows} × {columns}");
    if is_dense {
        // The array is column-major, and a symmetric one holds the lower triangle.
        let get_column =
            |column: u32| (if is_symmetric { column } else { 0 }..size as u32).map(move |row| [row, column]);
        let entries =
            (0..columns as u32).flat_map(get_column).zip(cells.numbers).filter(|entry| entry.1 != 0.0);
        let (indices, values): (Vec<_>, _) = entries.unzip();
        return Ok(CooMatrix {
            size,
            column_count: columns,
            indices: indices.into_flattened(),
            values,
            is_symmetric,
        });
    }
    let reject_index = |text: String| to_corruption_error(format!("{} is not an index", quote_text(&text)));
    let mut indices = cells.keys.into_integers().map_err(reject_index)?;
    ensure!(!indices.contains(&0), Input, "an entry has index 0, but Matrix Market counts from 1");
    indices.iter_mut().for_each(|index| *index -= 1);
    Ok(CooMatrix { size, column_count: columns, indices, values: cells.numbers, is_symmetric })
}

/// Writes only the lower triangle of a symmetric matrix.
pub fn write_matrix(
    &GraphExport { matrix, .. }: &GraphExport,
    file: &mut (impl Write + Send),
) -> io::Result<()> {
    let size = matrix.size();
    let diagonal_count = matrix.count_symmetric_diagonal();
    let entry_count = diagonal_count.map_or(matrix.nonzeros(), |count| (matrix.nonzeros() + count) / 2);
    let symmetry = diagonal_count.map_or("general", |_| "symmetric");
    writeln!(file, "%%MatrixMarket matrix coordinate real {symmetry}\n{size} {size} {entry_count}")?;
    write_rows(file, size, matrix.nonzeros() / size, |rows, bytes| {
        text::encode_entries(matrix, rows, bytes, b' ', NodeNames::Numbers(1), |row, column| {
            diagonal_count.is_none() || column <= row
        });
        Ok(())
    })
}
