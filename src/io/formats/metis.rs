//! The graph format of METIS: a size line, then each node's neighbours (from 1) with integer weights.

use std::io::{self, Write};

use rayon::prelude::*;

use super::chunked::write_rows;
use super::export::GraphExport;
use crate::Error;

/// The integer weight of the heaviest edge, if the graph is small enough.
const MAX_WEIGHT: usize = 10_000;

/// The weights are scaled and rounded to positive integers whose sum fits METIS's 32-bit type.
pub fn write_graph(
    &GraphExport { matrix, .. }: &GraphExport,
    file: &mut (impl Write + Send),
) -> io::Result<()> {
    if matrix.count_symmetric_diagonal() != Some(0) {
        let message = "a .metis file holds a symmetric adjacency matrix, without a diagonal or negative values; write .npz or .mtx";
        return Err(io::Error::other(Error::Option(message.into())));
    }
    let size = matrix.size();
    let nonzeros = matrix.nonzeros();
    let find_row_maximum = |entries: &mut Vec<_>, row| {
        matrix.fill_row(row, entries);
        entries.iter().map(|entry| entry.1).fold(0.0, f64::max)
    };
    let maximum = (0..size).into_par_iter().map_init(Vec::new, find_row_maximum).reduce(|| 0.0, f64::max);
    let scale = (i32::MAX as usize / nonzeros.max(1)).clamp(1, MAX_WEIGHT) as f64 / maximum;
    writeln!(file, "% integer weight = max(1, round(weight * {scale}))\n{size} {} 001", nonzeros / 2)?;
    write_rows(file, size, nonzeros / size, |rows, bytes| {
        let mut entries = Vec::new();
        for row in rows {
            matrix.fill_row(row, &mut entries);
            let values = entries
                .iter()
                .flat_map(|&(column, weight)| [column + 1, ((weight * scale).round() as u32).max(1)]);
            for (index, value) in values.enumerate() {
                bytes.extend((index > 0).then_some(b' '));
                bytes.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
            }
            bytes.push(b'\n');
        }
        Ok(())
    })
}
