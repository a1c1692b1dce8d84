//! Decides the layout of a text file from its first rows, and reports the decisions.
//!
//! What the file determines is read, and what is ambiguous is an error that names the option.

use super::blocks::Blocks;
use super::delimiter::{detect_decimal_comma, detect_delimiter};
use super::header::{detect_header, parse_commented_header};
use super::layout::{Layout, LayoutHints, Role, find_modal_width};
use super::reader::create_reader;
use super::records::{Record, Records};
use super::rewrite::detect_rewrite;
use crate::error::{ensure, message};
use crate::io::cell::{Cell, format_list, is_formatted_number, unescape_formula};
use crate::io::source::Source;
use crate::io::table::{Column, TableReader, is_numeric_majority};
use crate::{Message, Parameter, Result};

/// The layout is detected from this many rows, or from fewer if they exceed [`SAMPLE_BYTES`].
const SAMPLE_ROWS: usize = 1000;
const SAMPLE_BYTES: usize = 1 << 17;

pub fn open_table(source: Source, hints: &LayoutHints, notes: &mut Vec<Message>) -> Result<TableReader> {
    let dialect = hints.dialect;
    let mut blocks = Blocks::new(source, dialect.encoding.as_deref())?;
    if let Some((rewrite, note)) = detect_rewrite(&blocks.head, hints) {
        blocks.set_rewrite(rewrite);
        notes.push(note.into());
    }
    let text = &blocks.head;
    let delimiter = dialect.delimiter.unwrap_or_else(|| detect_delimiter(text, hints));
    let is_valid = delimiter.is_ascii() && !b"\"\r\n".contains(&delimiter);
    ensure!(is_valid, Option, "{:?} cannot be a delimiter", char::from(delimiter));

    let sample = sample_records(text, delimiter);
    let mut layout = create_layout(&sample, delimiter, hints);
    let (comments, rows): (Vec<_>, Vec<_>) = sample.into_iter().partition(|record| layout.is_comment(record));
    ensure!(!rows.is_empty(), Input, "there are no rows; the file is empty or contains only comments");
    ensure!(
        !rows[0].has_unclosed_quote,
        Input,
        "line {} has an unclosed quote; close or remove it",
        rows[0].line + 1
    );
    let last_comment = comments.iter().rfind(|comment| comment.line < rows[0].line);

    let (mut names, preamble_length) = detect_header(&rows, &layout, hints, notes)?;
    if names.is_none() && dialect.header != Some(false) && layout.role != Role::Nodes {
        names = last_comment.and_then(|comment| parse_commented_header(comment, &layout));
        notes.extend(names.as_ref().map(|names| {
            message!(
                "read the column names {} from a comment; if it is a row, quote its first cell",
                format_list(names)
            )
        }));
    }
    let (preamble, rows) = rows.split_at(preamble_length);
    ensure!(!rows.is_empty() || layout.role != Role::Points, Input, "there are no rows below the header");
    layout.width = names.as_ref().map_or(layout.width, Vec::len);
    layout.decimal_comma = dialect.decimal_comma.unwrap_or_else(|| detect_decimal_comma(rows, &layout));
    if layout.decimal_comma && dialect.decimal_comma.is_none() {
        notes.push(message!("read the comma as the decimal separator; {option} overrides this"; option = Parameter::Decimal));
    }
    let columns =
        (0..layout.width).map(|index| infer_column(rows, names.as_deref(), index, layout.width)).collect();

    // The data start directly after the header or the leading comments, because blank lines can be rows.
    let mut records = Records::new(text, delimiter);
    let leading_comments = comments.iter().enumerate().take_while(|(line, comment)| comment.line == *line);
    if let Some(last) = preamble.last().or(leading_comments.last().map(|(_, comment)| comment)) {
        records.find(|record| record.line == last.line);
    }
    layout.first_line = records.line_count;
    let first_comment =
        comments.first().filter(|comment| comment.line == 0).map(|comment| comment.get_line().to_owned());
    blocks.head.drain(..records.get_offset());
    let mut reader = create_reader(blocks, layout, columns)?;
    reader.schema.first_comment = first_comment.unwrap_or_default();
    Ok(reader)
}

fn sample_records(text: &str, delimiter: u8) -> Vec<Record<'_>> {
    let records =
        Records::new(text, delimiter).filter(|record| !record.is_blank()).take(SAMPLE_ROWS).enumerate();
    let sample =
        records.take_while(|(index, record)| *index < 20 || text.len() - record.text.len() < SAMPLE_BYTES);
    sample.map(|(_, record)| record).collect()
}

fn create_layout(sample: &[Record], delimiter: u8, hints: &LayoutHints) -> Layout {
    let get_rows = || sample.iter().filter(|record| !hints.role.has_comment_prefix(record));
    let width = find_modal_width(get_rows()).or_else(|| find_modal_width(sample)).unwrap_or(0);
    let role = if hints.role == Role::Nodes && width == 1 { Role::Sidecar } else { hints.role };
    let mut layout = Layout::new(delimiter, width, role);
    // Edge lists use `#` for comments, but ids can be hashtags: under a header, or if both endpoints can be.
    let has_header = hints.dialect.header == Some(true)
        || get_rows().next().is_some_and(|row| row.cells.iter().any(|cell| hints.is_known_name(cell)));
    let is_hashtag =
        |cell: &str| cell.strip_prefix('#').is_some_and(|tag| tag.starts_with(char::is_alphanumeric));
    let has_hashtag_target = sample
        .iter()
        .any(|row| row.has_width(width) && row.cells.get(1).is_some_and(|cell| is_hashtag(cell)));
    let has_named_nodes =
        !get_rows().all(|row| is_formatted_number(&row.cells[0])) || get_rows().next().is_none();
    let starts_with_row = sample.first().is_some_and(|first| !hints.role.has_comment_prefix(first));
    layout.has_hash_rows |=
        has_named_nodes && (has_hashtag_target || (starts_with_row && (has_header || delimiter == b',')));
    layout
}

fn infer_column(rows: &[Record], names: Option<&[String]>, index: usize, width: usize) -> Column {
    let get_cells = || rows.iter().filter_map(|row| row.cells.get(index));
    let name = names.map(|names| unescape_formula(&names[index]).to_owned());
    let number_count = get_cells().filter(|cell| is_formatted_number(cell)).count();
    let is_numeric = is_numeric_majority(number_count, rows.len());
    let has_text = get_cells().any(|cell| !is_formatted_number(cell) && !Cell::Text(cell).is_missing());
    let present_share = (!has_text).then_some(number_count as f64 / rows.len().max(1) as f64);
    let is_empty = name.as_ref().is_none_or(String::is_empty) && get_cells().all(|cell| cell.is_empty());
    Column { is_empty: is_empty && width > 1, present_share, ..Column::new(name, is_numeric) }
}
