//! Options of the readers.

use std::path::PathBuf;

/// The syntax of a text file. A field that is `None` is detected.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    /// The cell delimiter. A space matches any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// Whether the first row holds the column names.
    pub header: Option<bool>,
    /// Whether the decimal separator is a comma.
    pub decimal_comma: Option<bool>,
    /// An encoding such as `windows-1252`, for text that is not UTF-8 and has no byte-order mark.
    pub encoding: Option<String>,
}

/// The type that labels are parsed as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wanted {
    /// The label column is skipped.
    #[default]
    Nothing,
    /// Classes.
    Classes,
    /// Classes with unlabelled rows. If no cell is blank, a marker such as `NA`, or else `-1`, denotes them.
    SomeClasses,
    /// Real numbers.
    Values,
}

/// Selects the data to read from a table of points or a graph, and from its label and signal files.
///
/// A column is identified by its name, or by its index from 0 (from the end if negative).
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The syntax of the main file, if it is text.
    pub dialect: Dialect,
    /// The syntax of label and signal files. Unset fields follow `dialect` if the main file is not text.
    pub sidecar_dialect: Dialect,
    /// The column that matches the rows of label and signal files to the points. If empty, they are
    /// matched by position; if `None`, the column is detected.
    pub join_column: Option<String>,
    /// The id of the first row, 0 or 1, when the ids in a label or signal file are row numbers.
    pub id_base: Option<u32>,
    /// Whether a last row that equals the sum of the others is a point.
    pub keep_totals: bool,
    /// Columns that [`read_features`](super::read_features) reads as categories, whatever they hold.
    pub categorical: Vec<String>,
    /// Whether a missing signal value is NaN, instead of being an error.
    pub allows_missing_signals: bool,
    /// The features, or the endpoints and weight of an edge list. If empty, they are detected.
    pub columns: Vec<String>,
    /// Columns to exclude from the features.
    pub ignore: Vec<String>,
    /// The type of the labels.
    pub wanted: Wanted,
    /// The label column, if it is not named `label`.
    pub label_column: Option<String>,
    /// A separate label file.
    pub labels: Option<PathBuf>,
    /// The label that denotes an unlabelled row, in addition to a blank.
    pub unlabeled: Option<String>,
    /// Each signal's column in the main file, or else the path of a numeric file.
    pub signals: Vec<String>,
    /// Whether to keep the row index, the text columns and the ignored columns, for copying to an output.
    pub passthrough: bool,
}
