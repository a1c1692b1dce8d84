//! File input and output.
//!
//! [`read_points`] reads points, labels and signals from a table, and [`read_graph`] reads a graph.
//! Internally, `formats` converts between bytes and the format-independent types of `table`, and
//! `read` assigns a meaning to the columns.

#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "only front ends write files"))]

pub(crate) mod cell;
mod formats;
mod options;
mod output;
mod read;
mod source;
mod table;

pub(crate) use formats::{ExportedMatrix, GraphFile, TableFile, write_edge_stream};
pub use options::{Dialect, ReadOptions, Wanted};
pub(crate) use output::{Output, remove_temporary_files};
pub use read::{Annotations, Signals, read_features, read_graph, read_points};
#[cfg(feature = "cli")]
pub(crate) use read::{is_sketch_file, read_columns, read_model, read_sketch, sample_stream, sketch_stream};
pub(crate) use source::{is_catching_panics, with_path_context};
pub use table::StringColumn;
pub(crate) use table::Table;
