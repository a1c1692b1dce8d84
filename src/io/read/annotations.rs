//! The per-row data that accompany points or graph nodes.

use crate::io::cell::parse_canonical_integer;
use crate::io::table::{StringColumn, Table};
use crate::{Labels, Message};

/// Real-valued functions on the rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signals {
    /// The name of each signal.
    pub names: Vec<String>,
    /// The values of each signal, one per row.
    pub columns: Vec<Vec<f64>>,
}

impl Signals {
    /// Appends signals from row-major `values`.
    pub(super) fn extend(&mut self, names: Vec<String>, values: &[f64]) {
        let get_column = |column| values.iter().skip(column).step_by(names.len()).copied().collect();
        self.columns.extend((0..names.len()).map(get_column));
        self.names.extend(names);
    }
}

/// Everything that was read apart from the coordinates or edges.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    /// The names of the numeric feature columns.
    pub features: Vec<String>,
    /// The classes, if they were requested and found.
    pub labels: Option<Labels>,
    /// Real-valued labels with NaN for missing ones, if they were requested and found.
    pub values: Option<Vec<f64>>,
    /// The requested signals.
    pub signals: Signals,
    /// The row index or node ids, and the text and ignored columns, with their names, if they were requested.
    pub passthrough: Vec<(String, StringColumn)>,
    /// The names of the columns that are categorical features.
    pub categories: Vec<String>,
    /// The reader's decisions, to be reported to the user.
    pub notes: Vec<Message>,
}

impl Annotations {
    /// An output table with the passthrough columns. Its row i is the input's row `get_source(i)`.
    pub(crate) fn create_table<'a>(
        &'a self,
        row_count: usize,
        get_source: impl Fn(usize) -> usize + Copy + Sync + 'a,
    ) -> Table<'a> {
        self.passthrough.iter().fold(Table::new(row_count), |table, (name, strings)| {
            let get_text = move |row| strings.get(get_source(row));
            match (0..row_count).all(|row| parse_canonical_integer(get_text(row)).is_some()) {
                true => {
                    table.integer(name, move |row| parse_canonical_integer(get_text(row)).unwrap_or_default())
                }
                false => table.text(name, get_text),
            }
        })
    }
}
