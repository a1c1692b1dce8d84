//! Conversion of the cells of any format to typed columns.

use std::iter::{StepBy, zip};
use std::slice::IterMut;
use std::sync::mpsc::SyncSender;

use super::keys::Keys;
use super::schema::{Schema, is_numeric_majority};
use super::strings::StringColumn;
use crate::error::{ensure, message};
use crate::io::cell::{Cell, is_formatted_number, parse_number, quote_text};
use crate::io::options::{ReadOptions, Wanted};
use crate::io::source::try_extend;
use crate::limits::MAX_POINTS;
use crate::{Error, Message, Parameter, Result};

/// The indices of the columns to read, by target type.
#[derive(Clone, Default)]
pub struct Projection {
    /// Coordinates: finite numbers.
    pub features: Vec<usize>,
    /// Whether a missing feature value is read as NaN, instead of being an error.
    pub allows_missing: bool,
    /// The same for a cell of `numbers`.
    pub allows_missing_numbers: bool,
    /// Signals or weights: finite numbers.
    pub numbers: Vec<usize>,
    /// Real-valued labels: finite numbers or missing values.
    pub targets: Option<usize>,
    /// An additional marker of a missing target.
    pub unlabeled: Option<String>,
    /// Classes or node ids.
    pub keys: Vec<usize>,
    pub strings: Vec<usize>,
    /// Columns that were classified as text from a sample, to be verified on all rows.
    pub presumed_text: Vec<usize>,
    /// If set, it receives the features and keys in batches, and the result omits them.
    pub sink: Option<SyncSender<Cells>>,
}

impl Projection {
    /// Reads `column` as the type of label that `options` requests.
    pub fn add_labels(&mut self, column: Option<usize>, options: &ReadOptions) {
        self.unlabeled = options.unlabeled.clone();
        match options.wanted {
            Wanted::Nothing => {}
            Wanted::Values => self.targets = column,
            Wanted::Classes | Wanted::SomeClasses => self.keys.extend(column),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let lists = [&self.features, &self.numbers, &self.keys, &self.strings, &self.presumed_text];
        lists.into_iter().flatten().copied().chain(self.targets)
    }
}

/// The values of a [`Projection`], in row-major order within each type.
#[derive(Default)]
pub struct Cells {
    pub row_count: usize,
    /// The comment lines among the rows.
    pub comment_count: usize,
    pub features: Vec<f64>,
    /// In place of `features`, where the file has them in a narrower type or sparse.
    pub points: Option<crate::Points<'static>>,
    pub numbers: Vec<f64>,
    pub targets: Vec<f64>,
    pub keys: Keys,
    pub strings: Vec<StringColumn>,
    /// For each presumed text column, the count of numbers, and the row and text of the first other cell.
    tallies: Vec<(usize, Option<(usize, String)>)>,
    sink: Option<SyncSender<Cells>>,
}

impl Cells {
    pub fn append(&mut self, other: &Self) -> Result<()> {
        try_extend(&mut self.features, &other.features)?;
        try_extend(&mut self.numbers, &other.numbers)?;
        try_extend(&mut self.targets, &other.targets)?;
        self.keys.append(&other.keys)?;
        self.strings.iter_mut().zip(&other.strings).try_for_each(|(column, other)| column.append(other))?;
        for ((number_count, first_text), other) in zip(&mut self.tallies, &other.tallies) {
            *number_count += other.0;
            *first_text =
                first_text.take().or(other.1.clone().map(|(row, text)| (self.row_count + row, text)));
        }
        self.row_count += other.row_count;
        self.comment_count += other.comment_count;
        if let Some(sink) = &self.sink {
            let features = std::mem::take(&mut self.features);
            let batch = Self {
                row_count: other.row_count,
                features,
                keys: std::mem::take(&mut self.keys),
                ..Self::default()
            };
            return sink.send(batch).map_err(|_| Error::Cancelled);
        }
        ensure!(self.row_count <= MAX_POINTS, Input, "the row count exceeds the limit of {MAX_POINTS}");
        Ok(())
    }
}

/// An invalid row of a batch.
pub struct RowError {
    row: usize,
    /// The text that follows "row N".
    description: Message,
}

impl RowError {
    pub fn new(row: usize, description: impl Into<Message>) -> Self {
        Self { row, description: description.into() }
    }

    /// `first_row` and `first_line` locate the batch in the file. Each of its rows is one line.
    pub fn locate(self, first_row: usize, first_line: Option<usize>) -> Error {
        let line = first_line.map(|line| format!(" (line {})", line + self.row)).unwrap_or_default();
        Error::Input(message!("row {}{line}{text}", first_row + self.row; text = self.description))
    }
}

pub struct RowParser<'a> {
    pub projection: &'a Projection,
    pub schema: &'a Schema,
}

impl RowParser<'_> {
    pub fn allocate_cells(&self, row_capacity: usize) -> Cells {
        Cells {
            features: Vec::with_capacity(row_capacity * self.projection.features.len()),
            strings: vec![StringColumn::default(); self.projection.strings.len()],
            tallies: vec![(0, None); self.projection.presumed_text.len()],
            sink: self.projection.sink.clone(),
            ..Cells::default()
        }
    }

    /// Appends a batch of rows, a column at a time. `fill_column(column, values)` is a fast path that
    /// may leave any value NaN; those, and all other cells, come from `get_cell(row, column)`.
    #[inline(always)]
    pub fn push_rows<'c>(
        &self,
        cells: &mut Cells,
        row_count: usize,
        mut fill_column: impl FnMut(usize, StepBy<IterMut<f64>>),
        get_cell: impl Fn(usize, usize) -> Cell<'c>,
    ) -> Result<(), RowError> {
        let projection = self.projection;
        let decimal_comma = self.schema.decimal_comma;
        let destinations = [&mut cells.features, &mut cells.numbers];
        let sources = [
            (&projection.features, projection.allows_missing),
            (&projection.numbers, projection.allows_missing_numbers),
        ];
        for ((columns, allows_missing), values) in zip(sources, destinations) {
            let start = values.len();
            values.resize(start + row_count * columns.len(), f64::NAN);
            let values = &mut values[start..];
            for (offset, &column) in columns.iter().enumerate().filter(|_| row_count > 0 && !decimal_comma) {
                fill_column(column, values[offset..].iter_mut().step_by(columns.len()));
            }
            // The fold has no early exit, so that it is vectorised.
            if values.iter().fold(true, |all, value| all & value.is_finite()) {
                continue;
            }
            for (row, values) in values.chunks_exact_mut(columns.len()).enumerate() {
                for (value, &column) in zip(values, columns).filter(|(value, _)| !value.is_finite()) {
                    let cell = get_cell(row, column);
                    let get_missing = || (allows_missing && cell.is_missing()).then_some(f64::NAN);
                    *value = cell
                        .to_finite(decimal_comma)
                        .or_else(get_missing)
                        .ok_or_else(|| self.reject_cell(row, column, cell))?;
                }
            }
        }
        if let Some(column) = projection.targets {
            for row in 0..row_count {
                let cell = get_cell(row, column);
                let target = self.parse_target(cell).ok_or_else(|| self.reject_cell(row, column, cell));
                cells.targets.push(target?);
            }
        }
        if let [column] = projection.keys[..] {
            for row in 0..row_count {
                cells.keys.push(get_cell(row, column));
            }
        } else if let [source, target] = projection.keys[..] {
            for row in 0..row_count {
                cells.keys.push(get_cell(row, source));
                cells.keys.push(get_cell(row, target));
            }
        }
        for (&column, strings) in projection.strings.iter().zip(&mut cells.strings) {
            (0..row_count).for_each(|row| strings.push(&get_cell(row, column).to_text()));
        }
        for (&column, (number_count, first_text)) in zip(&projection.presumed_text, &mut cells.tallies) {
            for row in 0..row_count {
                match get_cell(row, column) {
                    Cell::Text(text) if parse_number(text, decimal_comma).is_none() => {
                        first_text.get_or_insert_with(|| (cells.row_count + row, text.into()));
                    }
                    _ => *number_count += 1,
                }
            }
        }
        cells.row_count += row_count;
        Ok(())
    }

    /// A real-valued label, NaN if it is missing, or `None` if it is invalid.
    #[inline(always)]
    fn parse_target(&self, cell: Cell) -> Option<f64> {
        let marker = self.projection.unlabeled.as_deref();

        match cell.to_finite(self.schema.decimal_comma) {
            Some(value) if marker.and_then(|marker| parse_number(marker, false)) == Some(value) => {
                Some(f64::NAN)
            }
            value => {
                value.or_else(|| (cell.is_missing() || Some(&*cell.to_text()) == marker).then_some(f64::NAN))
            }
        }
    }

    /// Rejects a column that starts with text or blanks but is predominantly numeric.
    pub(super) fn ensure_text_columns(&self, cells: &Cells) -> Result<()> {
        for (&column, (number_count, first_text)) in zip(&self.projection.presumed_text, &cells.tallies) {
            if let Some((row, text)) = first_text
                && is_numeric_majority(*number_count, cells.row_count)
            {
                return Err(self.reject_cell(*row, column, Cell::Text(text)).locate(0, None));
            }
        }
        Ok(())
    }

    #[cold]
    fn reject_cell(&self, row: usize, column: usize, cell: Cell) -> RowError {
        let text = cell.to_text();
        let hint = if parse_number(&text, self.schema.decimal_comma).is_none() && is_formatted_number(&text) {
            message!("remove units and thousands separators, or set {option}"; option = Parameter::Decimal)
        } else if self.projection.targets == Some(column) {
            message!("correct it, or pass it to {option} if it denotes a missing label"; option = Parameter::Unlabeled)
        } else if self.projection.numbers.contains(&column) {
            "correct it".into()
        } else {
            message!("correct it, remove the row, or exclude the column with {option}"; option = Parameter::Ignore)
        };
        let value = match cell {
            Cell::Number(value) if value.is_nan() => "a blank or NaN".into(),
            Cell::Text("") => "a blank".into(),
            _ => quote_text(&text),
        };
        let name = quote_text(&self.schema.columns[column].name);
        RowError::new(row, message!(", column {name}: {value} is not a finite number; {hint}"; hint = hint))
    }
}
