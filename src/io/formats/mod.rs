//! The file formats, and their registration: readers by [`Format`], writers by extension.

#[cfg(feature = "arrow")]
mod arrow;
mod chunked;
mod coordinate;
#[cfg(feature = "arrow")]
mod dremio;
mod export;
#[cfg(feature = "arrow")]
mod feather;
mod matrix_market;
mod metis;
mod npy;
mod npz;
#[cfg(feature = "arrow")]
mod parquet;
mod signature;
mod text;
#[cfg(feature = "xlsx")]
mod xlsx;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub use coordinate::{CooMatrix, Duplicates};
pub use signature::Format;
pub use text::{LayoutHints, Role};

use super::output::Output;
use super::source::Source;
use super::table::{Column, StringColumn, Table, TableReader};
use crate::error::{bail, ensure};
use crate::{Message, Parameter, Points, Result};
pub use export::ExportedMatrix;
use export::GraphExport;

pub fn open_table(source: Source, hints: &LayoutHints, notes: &mut Vec<Message>) -> Result<TableReader> {
    match Format::detect(&source)? {
        Format::Text => text::open_table(source, hints, notes),
        Format::Npy => npy::open_table(source, hints.role),
        #[cfg(feature = "arrow")]
        Format::Parquet => parquet::open_table(&source.into_path()?, notes),
        #[cfg(feature = "arrow")]
        Format::Feather => feather::open_table(source),
        #[cfg(feature = "xlsx")]
        Format::Xlsx => xlsx::open_table(source, hints, notes),
        Format::MatrixMarket if hints.role == Role::Points => {
            open_sparse_points(matrix_market::read_matrix(source)?)
        }
        Format::Npz if hints.role == Role::Points => open_sparse_points(npz::read_matrix(source)?),
        Format::MatrixMarket => {
            bail!(Input, "the file is a Matrix Market matrix, not a table; pass a graph to {option}"; option = Parameter::Graph)
        }
        Format::Npz => {
            bail!(Input, "the file is an .npz archive, not a table; save an array as .npy, or pass a graph to {option}"; option = Parameter::Graph)
        }
        #[cfg(not(all(feature = "arrow", feature = "xlsx")))]
        format => bail!(Input, "{format:?} support was disabled in this build's Cargo features"),
    }
}

/// As [`open_table`], for a reader whose projection has a sink.
pub fn open_stream(source: Source, hints: &LayoutHints, notes: &mut Vec<Message>) -> Result<TableReader> {
    match Format::detect(&source)? {
        Format::Npy => npy::open_stream(source),
        Format::Npz | Format::MatrixMarket => {
            bail!(Input, "a sparse matrix cannot be streamed; save the points as .npy")
        }
        _ => open_table(source, hints, notes),
    }
}

/// A sparse matrix as a table with one column, which stands for all of its features.
fn open_sparse_points(matrix: CooMatrix) -> Result<TableReader> {
    let CooMatrix { size, column_count, .. } = matrix;
    ensure!(
        size != column_count, Input,
        "the matrix is square, so it may be a graph or points; pass a graph to {option}, or append an empty column to points";
        option = Parameter::Graph
    );
    let points = Points::from_sparse(matrix.into_csr(Duplicates::Sum)?.view())?;
    let mut reader =
        TableReader::new(vec![Column::new(Some("sparse matrix".into()), true)], move |parser| {
            ensure!(
                parser.projection.iter().eq([0]),
                Input,
                "a sparse matrix holds only features; give labels and signals in files"
            );
            let mut cells = parser.allocate_cells(0);
            cells.row_count = size;
            cells.points = Some(points);
            Ok(cells)
        })?;
    reader.schema.array_rows = Some(size);
    Ok(reader)
}

/// The reader of a sparse matrix format.
pub fn find_matrix_reader(format: Format) -> Option<fn(Source) -> Result<CooMatrix>> {
    match format {
        Format::Npz => Some(npz::read_matrix),
        Format::MatrixMarket => Some(matrix_market::read_matrix),
        _ => None,
    }
}

type TableWriter = fn(&Table, &mut BufWriter<File>) -> io::Result<()>;

/// By extension: the minimum bytes per cell, and the writer.
const TABLE_FORMATS: &[(&str, (f64, TableWriter))] = &[
    (".csv", (2.0, |table, file| text::write_table(table, file, b',', false))),
    (".tsv", (2.0, |table, file| text::write_table(table, file, b'\t', false))),
    (".csv.gz", (0.0, |table, file| text::write_table(table, file, b',', true))),
    (".tsv.gz", (0.0, |table, file| text::write_table(table, file, b'\t', true))),
    (".npy", (4.0, npy::write_table)),
    #[cfg(feature = "arrow")]
    (".parquet", (0.0, parquet::write_table)),
];

type GraphWriter = fn(&GraphExport, &mut BufWriter<File>) -> io::Result<()>;

/// By extension: the typical bytes per nonzero including temporary files, whether it is an edge list, and the writer.
const GRAPH_FORMATS: &[(&str, (f64, bool, GraphWriter))] = &[
    (".npz", (16.0, false, npz::write_matrix)),
    (".mtx", (15.0, false, matrix_market::write_matrix)),
    (".metis", (10.0, false, metis::write_graph)),
    (".tsv", (15.0, true, |graph, file| text::write_edge_list(graph, file, false))),
    (".tsv.gz", (5.0, true, |graph, file| text::write_edge_list(graph, file, true))),
    #[cfg(feature = "arrow")]
    (".parquet", (5.0, true, parquet::write_edge_list)),
];

/// A validated output for a [`Table`], in the format that its extension selects.
pub struct TableFile {
    output: Output,
    format: (f64, TableWriter),
}

impl TableFile {
    pub fn new(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<Self> {
        let output = Output::new(path, inputs)?;
        Ok(Self { format: output.select_format(TABLE_FORMATS)?, output })
    }

    /// Whether the format holds a single array, without column names or passthrough columns.
    pub fn is_array(&self) -> bool {
        self.output.select_format(&[(".npy", ())]).is_ok()
    }

    pub fn write(self, table: &Table) -> Result<()> {
        let (cell_bytes, write_table) = self.format;
        self.output.ensure_space(cell_bytes * table.row_count as f64 * table.columns.len() as f64)?;
        self.output.write(|file| write_table(table, file))
    }
}

/// A validated output for a graph, in the format that its extension selects.
pub struct GraphFile {
    output: Output,
    format: (f64, bool, GraphWriter),
}

impl GraphFile {
    pub fn new(path: impl AsRef<Path>, inputs: &[&Path]) -> Result<Self> {
        let output = Output::new(path, inputs)?;
        Ok(Self { format: output.select_format(GRAPH_FORMATS)?, output })
    }

    /// An edge list holds node ids but no isolated nodes. The other formats hold the reverse.
    pub fn is_edge_list(&self) -> bool {
        self.format.1
    }

    pub fn write(self, matrix: &dyn ExportedMatrix, ids: Option<&StringColumn>) -> Result<()> {
        let (entry_bytes, _, write_graph) = self.format;
        self.output.ensure_space(entry_bytes * matrix.nonzeros() as f64)?;
        self.output.write(|file| write_graph(&GraphExport { matrix, ids }, file))
    }
}

/// Writes a tab-separated edge list to a stream, such as standard output.
pub fn write_edge_stream(
    matrix: &dyn ExportedMatrix,
    ids: Option<&StringColumn>,
    stream: &mut (impl Write + Send),
) -> io::Result<()> {
    text::write_edge_list(&GraphExport { matrix, ids }, stream, false).and_then(|()| stream.flush())
}
