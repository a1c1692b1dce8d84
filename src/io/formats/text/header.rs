//! Distinguishes title lines, the header and the first data row.

use std::borrow::Cow;
use std::collections::HashSet;

use super::layout::{Layout, LayoutHints, Role};
use super::records::{Record, Records, WHITESPACE};
use crate::error::{bail, ensure, message};
use crate::io::cell::{is_formatted_number, is_missing, parse_boolean, quote_text};
use crate::{Message, Parameter, Result};

/// Returns the header's names and the number of `rows` that precede the data. `rows` is not empty.
pub fn detect_header(
    rows: &[Record],
    layout: &Layout,
    hints: &LayoutHints,
    notes: &mut Vec<Message>,
) -> Result<(Option<Vec<String>>, usize)> {
    let sample = Sample::new(rows, layout);
    let first_data = sample.find_first_data_row();
    let mut header = find_header_below_titles(rows, layout, hints)
        .map(|index| (index, rows[index].to_strings(layout.width)));
    let candidates = if header.is_some() { 0..0 } else { 0..first_data + 1 };
    for index in candidates.filter(|&index| rows[index].has_width(layout.width)) {
        let is_header = match hints.dialect.header {
            Some(has_header) => has_header && (index == first_data || sample.is_complete(&rows[index])),
            None => sample.has_text_names(index, hints) || sample.has_numeric_names(index, notes)?,
        };
        if is_header {
            header = Some((index, rows[index].to_strings(layout.width)));
            break;
        }
    }
    // Without a header of the rows' width, preceding text is a title or a header of another width.
    let is_title = |row: &&Record| {
        !row.has_width(layout.width) && !row.cells.iter().any(|cell| is_formatted_number(cell))
    };
    let title_count = rows[..first_data].iter().take_while(is_title).count();
    if header.is_none() && title_count > 0 && hints.dialect.header != Some(false) {
        header = sample.parse_irregular_header(title_count - 1)?.map(|names| (title_count - 1, names));
    }
    let title_count = header.as_ref().map_or(title_count, |header| header.0);
    if title_count > 0 {
        notes.push(message!(
            "skipped {title_count} line(s) above the table, from {}",
            quote_text(rows[0].get_line())
        ));
    }
    Ok(header.map_or((None, title_count), |(index, names)| (Some(names), index + 1)))
}

/// In a file of ids, titles cannot be told from data by type. They are the incomplete rows above a row with a known name.
fn find_header_below_titles(rows: &[Record], layout: &Layout, hints: &LayoutHints) -> Option<usize> {
    let is_complete = |row: &Record| {
        row.has_width(layout.width) && row.cells[..layout.width].iter().all(|cell| !cell.is_empty())
    };
    let index = rows.iter().take(20).position(is_complete)?;
    let cells = &rows[index].cells[..layout.width];
    let is_header = cells.iter().any(|cell| hints.is_known_name(cell))
        && !cells.iter().any(|cell| is_formatted_number(cell));
    let has_known_name_above =
        rows[..index].iter().flat_map(|row| &row.cells).any(|cell| hints.is_known_name(cell));
    (index > 0
        && is_header
        && !has_known_name_above
        && layout.role == Role::Nodes
        && hints.dialect.header != Some(false))
    .then_some(index)
}

/// The names in a comment above the rows, as `numpy.savetxt` writes them.
pub fn parse_commented_header(comment: &Record, layout: &Layout) -> Option<Vec<String>> {
    let text = comment.get_line().trim_start_matches('#');
    let split =
        |delimiter| Records::new(text, delimiter).next().filter(|row| row.cells.len() == layout.width);
    let row = [layout.delimiter, b',', WHITESPACE].into_iter().find_map(split)?;
    (!row.cells.iter().all(|cell| is_formatted_number(cell))).then(|| row.to_strings(layout.width))
}

fn is_value(cell: &str) -> bool {
    is_formatted_number(cell) || parse_boolean(cell).is_some()
}

fn is_text(cell: &str) -> bool {
    !cell.is_empty() && !is_missing(cell) && !is_value(cell)
}

fn is_integer(cell: &str) -> bool {
    cell.parse::<i64>().is_ok()
}

struct Sample<'a> {
    rows: &'a [Record<'a>],
    layout: &'a Layout,
    numeric_columns: Vec<usize>,
}

impl<'a> Sample<'a> {
    fn new(rows: &'a [Record<'a>], layout: &'a Layout) -> Self {
        let sample = Self { rows, layout, numeric_columns: Vec::new() };
        let first = rows.iter().position(|row| row.has_width(layout.width)).unwrap_or(0);
        let is_numeric = |&column: &usize| {
            let cells = Vec::from_iter(sample.get_cells_below(first, column).take(100));
            let text_count = cells.iter().filter(|cell| is_text(cell)).count();
            let value_count = cells.iter().filter(|cell| is_value(cell) && !is_missing(cell)).count();
            // Node ids may mix numbers and names.
            let max_text_count = if layout.role == Role::Nodes { 0 } else { value_count };
            (value_count > 0 && text_count <= max_text_count)
                || (layout.role == Role::Points && cells.is_empty())
        };
        Self { numeric_columns: (0..layout.width).filter(is_numeric).collect(), ..sample }
    }

    fn get_cells_below(&self, index: usize, column: usize) -> impl Iterator<Item = &'a str> {
        self.rows[index + 1..]
            .iter()
            .filter(|row| row.has_width(self.layout.width))
            .map(move |row| &*row.cells[column])
    }

    /// Whether any cell of `row` in a numeric column satisfies `predicate`.
    fn has_cell(&self, row: &Record, predicate: fn(&str) -> bool) -> bool {
        self.numeric_columns.iter().any(|&column| predicate(&row.cells[column]))
    }

    /// The first row with values and no text in the numeric columns.
    fn find_first_data_row(&self) -> usize {
        let has_width = |row: &Record| row.has_width(self.layout.width);
        let is_data =
            |row: &Record| has_width(row) && !self.has_cell(row, is_text) && self.has_cell(row, is_value);
        self.rows.iter().position(is_data).or_else(|| self.rows.iter().position(has_width)).unwrap_or(0)
    }

    /// Whether `row` names every column except the index, unlike a title that a spreadsheet padded.
    fn is_complete(&self, row: &Record) -> bool {
        let pairs = row.cells.iter().zip(&self.rows[self.rows.len() - 1].cells).take(self.layout.width);
        pairs.skip_while(|(name, _)| name.is_empty()).all(|(name, last)| !name.is_empty() || last.is_empty())
    }

    fn has_text_names(&self, index: usize, hints: &LayoutHints) -> bool {
        let row = &self.rows[index];
        let has_known_name = row.cells.iter().enumerate().any(|(column, cell)| {
            is_text(cell)
                && hints.is_known_name(cell)
                && self.get_cells_below(index, column).all(|other| other != cell)
        });
        // An edge between nodes named `from` and `to` is recognised by its real weight.
        let has_weight = self.layout.role == Role::Nodes
            && row.cells.iter().any(|cell| is_formatted_number(cell) && !is_integer(cell));
        // In a table of categories alone, the levels of a data row recur below it.
        let is_new = |(column, cell): (usize, &Cow<str>)| {
            self.get_cells_below(index, column).all(|other| other != cell)
        };
        let names_categories = self.layout.role == Role::Points
            && self.numeric_columns.is_empty()
            && self.is_complete(row)
            && row.cells[..self.layout.width].iter().enumerate().all(is_new);
        (has_known_name && !has_weight)
            || names_categories
            || (self.has_cell(row, is_text)
                && !self.has_cell(row, is_formatted_number)
                && self.is_complete(row))
    }

    /// pandas names the columns of an array 0, 1, 2, …, after a blank for the index.
    fn has_numeric_names(&self, index: usize, notes: &mut Vec<Message>) -> Result<bool> {
        let row = &self.rows[index];
        let cells = &row.cells[..self.layout.width];
        let is_name = |cell: &str| is_integer(cell) || is_text(cell);
        if cells[0].is_empty()
            && cells.len() > 1
            && cells[1..].iter().all(|cell| is_name(cell))
            && self.has_index(index)
        {
            return Ok(true);
        }
        let columns = Vec::from_iter((0..cells.len()).filter(|&column| is_formatted_number(&cells[column])));
        let is_sequence = columns.iter().enumerate().all(|(rank, &column)| cells[column] == rank.to_string());
        if columns.is_empty()
            || !is_sequence
            || self.layout.role == Role::Nodes
            || self.rows.len() == index + 1
        {
            return Ok(false);
        }
        // pandas writes every real number with a decimal point.
        let has_no_integers = |&column: &usize| {
            let mut values = self.get_cells_below(index, column).filter(|cell| !cell.is_empty()).peekable();
            values.peek().is_some() && !values.any(is_integer)
        };
        let line = quote_text(row.get_line());
        let is_header = columns.len() >= 4
            || self.has_cell(row, is_text)
            || (columns.iter().any(has_no_integers) && (cells.len() == 1 || columns.len() > 1));
        ensure!(
            is_header || columns.len() == 1,
            Input,
            "the first line, {line}, could be data or pandas' column names; pass {data} or {header}";
            data = Parameter::NoHeader, header = Parameter::Header
        );
        if is_header {
            notes.push(message!("read {line} as the header; {option} reads it as data"; option = Parameter::NoHeader));
        }
        Ok(is_header)
    }

    /// Whether the first column below row `index` holds unique row names.
    fn has_index(&self, index: usize) -> bool {
        let mut names = HashSet::new();
        self.get_cells_below(index, 0).all(|cell| (is_integer(cell) || is_text(cell)) && names.insert(cell))
    }

    /// The names in row `index`, whose width differs from the data's, or `None` if it is a title.
    fn parse_irregular_header(&self, index: usize) -> Result<Option<Vec<String>>> {
        let Layout { width, delimiter, .. } = *self.layout;
        let names = self.rows[index].to_strings(usize::MAX);
        let has_trailing_delimiter = self.rows[index + 1..].iter().all(|row| row.has_width(names.len()));
        // R's write.table has no name for its row names. Unquoted, `1,5` under `x` may be one number.
        let is_unambiguous = width > 2 || delimiter != b',' || self.rows[index + 1].text.starts_with('"');
        if has_trailing_delimiter || (names.len() > width && delimiter != WHITESPACE) {
            Ok(Some(names))
        } else if names.len() + 1 != width {
            Ok(None)
        } else if is_unambiguous && self.has_index(index) {
            Ok(Some([vec![String::new()], names].concat()))
        } else {
            bail!(
                Input,
                "line {} has {} name(s), expected {width}; add the missing name, skip the line with {data}, or set {delimiter}",
                self.rows[index].line + 1, names.len();
                data = Parameter::NoHeader, delimiter = Parameter::Delimiter
            )
        }
    }
}
