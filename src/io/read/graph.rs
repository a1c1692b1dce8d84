//! Graph files: sparse and dense matrices, and edge lists.

use std::path::Path;

use sprs::CsMatI;

use super::annotations::Annotations;
use super::edge_list::{ENDPOINT_NAMES, read_edge_list};
use super::join::KeyKind;
use super::sidecar::{MainFile, SidecarFile};
use crate::error::ensure;
use crate::io::formats::{CooMatrix, Duplicates, Format, LayoutHints, Role, find_matrix_reader, open_table};
use crate::io::options::ReadOptions;
use crate::io::source::{Source, with_path_context};
use crate::io::table::{Projection, TableReader};
use crate::{Message, Parameter, Result};

/// Reads a square matrix from SciPy's `.npz`, Matrix Market, a dense `.npy` or an edge list, with any labels and signals.
///
/// The indices are validated and sorted; values, explicit zeros and the diagonal are unchanged. An edge
/// list gives a symmetric matrix with the mean weight of each pair. Its nodes are the ids in it and in
/// the label and signal files: integers in ascending order, then names in order of first occurrence.
pub fn read_graph(
    path: impl AsRef<Path>,
    options: &ReadOptions,
) -> Result<(CsMatI<f64, u32, usize>, Annotations)> {
    let path = path.as_ref();
    let mut annotations = Annotations::default();
    let notes = &mut annotations.notes;
    let source = with_path_context(path, || Source::open(path))?;
    let format = with_path_context(path, || Format::detect(&source))?;
    let signals = Vec::from_iter(options.signals.iter().map(String::as_str));
    let mut sidecars = SidecarFile::read_all(
        options,
        &signals,
        MainFile { is_text: format == Format::Text, points: None },
        notes,
    )?;
    let (matrix, ids) = with_path_context(path, || {
        if let Some(read_matrix) = find_matrix_reader(format) {
            let matrix @ CooMatrix { size, column_count, .. } = read_matrix(source)?;
            ensure!(
                size == column_count,
                Input,
                "the matrix is {size} × {column_count}, expected a square matrix"
            );
            return Ok((matrix.into_csr(Duplicates::Sum)?, None));
        }
        let known_names = &Vec::from_iter(
            ENDPOINT_NAMES.into_iter().flatten().chain(options.columns.iter().map(String::as_str)),
        );
        let reader = open_table(
            source,
            &LayoutHints { dialect: &options.dialect, role: Role::Nodes, known_names },
            notes,
        )?;
        let shape = reader
            .schema
            .array_rows
            .filter(|_| options.columns.is_empty())
            .map(|rows| [rows, reader.schema.columns.len()]);
        if let Some([rows, columns]) = shape
            && (rows == columns || [rows, columns] == [2, 3])
        {
            return Ok((read_dense_matrix(reader, notes)?.into_csr(Duplicates::Sum)?, None));
        }
        let (edges, ids) = read_edge_list(reader, options, &mut sidecars, notes)?;
        Ok((edges.into_csr(Duplicates::Mean)?, Some(ids)))
    })?;
    // NumPy and SciPy count from 0. Labels for Matrix Market follow either the file or the array that it came from.
    let base = options.id_base.or((format != Format::MatrixMarket).then_some(0));
    for file in sidecars {
        file.join(&mut annotations, matrix.rows(), ids.as_ref(), |key, notes| match &ids {
            Some(ids) if key.kind != KeyKind::Row => key.match_ids(ids),
            _ => key.match_row_numbers(matrix.rows(), base, notes),
        })?;
    }
    annotations.passthrough.extend(ids.filter(|_| options.passthrough).map(|ids| ("id".into(), ids)));
    Ok((matrix, annotations))
}

/// An array with at most three columns could also be an edge list, so it must be symmetric.
fn read_dense_matrix(reader: TableReader, notes: &mut Vec<Message>) -> Result<CooMatrix> {
    let size = reader.schema.columns.len();
    let cells = reader.read(&Projection { features: (0..size).collect(), ..Projection::default() }, notes)?;
    let values = cells.features;
    let is_symmetric =
        || (0..values.len()).all(|offset| values[offset] == values[offset % size * size + offset / size]);
    ensure!(cells.row_count == size && (size > 3 || is_symmetric()), Input,
"the {} × {size} array could be a matrix or an edge list; for one edge per row pass {option}, or save it as .npz", cells.row_count; option = Parameter::Columns.with(if size == 3 { "0,1,2" } else { "0,1" }));
    CooMatrix::from_dense(size, values)
}
