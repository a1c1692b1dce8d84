//! Detection of the cell delimiter and the decimal separator.

use super::layout::{Layout, LayoutHints, Role, find_modal_width};
use super::records::{Record, Records, WHITESPACE};
use crate::io::cell::parse_number;

/// A delimiter that occurs in no text, so that each line is one cell.
const NO_DELIMITER: u8 = 0;
const SAMPLE_ROWS: usize = 50;

fn is_number(cell: &str) -> bool {
    parse_number(cell, false).or_else(|| parse_number(cell, true)).is_some()
}

/// The quality of a candidate delimiter. Fields are compared in order, and greater is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    splits_rows: bool,
    has_known_name: bool,
    /// A wrong delimiter splits numbers or leaves them joined, as `,` does in `1,5;2,5`.
    numeric_bytes: usize,
    regular_rows: usize,
}

fn score_delimiter(text: &str, delimiter: u8, hints: &LayoutHints) -> Score {
    let get_records = || Records::new(text, delimiter).filter(|row| !row.is_blank());
    let has_only_comments = get_records()
        .take(SAMPLE_ROWS)
        .all(|row| hints.role.has_comment_prefix(&row) && !row.text[1..].starts_with(' '));
    let records = get_records().filter(|row| has_only_comments || !hints.role.has_comment_prefix(row));
    // After an unclosed quote, the lines of one cell would be mistaken for rows.
    let is_usable = |row: &Record| !row.has_unclosed_quote && text.len() - row.text.len() < 1 << 16;
    let mut rows: Vec<Record> = records.take_while(is_usable).take(SAMPLE_ROWS).collect();
    if rows.is_empty() {
        rows.extend(get_records().take(1).filter(|row| row.has_unclosed_quote));
    }
    let width = find_modal_width(&rows).unwrap_or(0);
    let has_known_name =
        |row: &Record| row.cells.iter().any(|cell| !is_number(cell) && hints.is_known_name(cell));
    // A single column of names such as `class 1` must not be split.
    let starts_table = |row: &Record| match delimiter {
        WHITESPACE if row.text.starts_with('"') || row.cells.iter().all(|cell| is_number(cell)) => true,
        _ => row.cells.len() > 1 && (delimiter != WHITESPACE || has_known_name(row)),
    };
    let splits_rows = width > 1 && (hints.role != Role::Sidecar || starts_table(&rows[0]));
    rows.retain(|row| row.cells.len() == width);
    Score {
        splits_rows,
        has_known_name: rows.first().is_some_and(has_known_name),
        numeric_bytes: rows
            .iter()
            .flat_map(|row| &row.cells)
            .filter(|cell| is_number(cell))
            .map(|cell| cell.len())
            .sum(),
        regular_rows: rows.len(),
    }
}

pub fn detect_delimiter(text: &str, hints: &LayoutHints) -> u8 {
    let mut candidates =
        [WHITESPACE, b'|', b',', b';', b'\t'].map(|byte| (score_delimiter(text, byte, hints), byte));
    // Tabs are whitespace too, but in a tab-separated file a space is text, as in `Route 66`.
    let [(whitespace, _), .., (tab, _)] = &mut candidates;
    whitespace.splits_rows &= !tab.splits_rows || whitespace.regular_rows > tab.regular_rows;
    let best = candidates.into_iter().filter(|(score, _)| score.splits_rows).max_by(|a, b| a.0.cmp(&b.0));
    // In a single column, a comma is a decimal separator or text.
    best.map_or(if hints.role == Role::Sidecar { NO_DELIMITER } else { b',' }, |(_, delimiter)| delimiter)
}

/// Whether decimal commas outnumber decimal points. `1,234` may have a thousands separator, so it
/// counts only between semicolons, which are the delimiter in locales with a decimal comma.
pub fn detect_decimal_comma(rows: &[Record], layout: &Layout) -> bool {
    let delimiter = layout.delimiter;
    let id_count = if layout.role == Role::Nodes { layout.width.clamp(2, 3) - 1 } else { 0 };
    let get_cells = || rows.iter().flat_map(|row| row.cells.iter().skip(id_count));
    let may_be_grouped = |cell: &str| {
        let parts = cell.trim_start_matches(['-', '+']).split_once(',');
        parts.is_some_and(|(left, right)| {
            (1..=3).contains(&left.len()) && !left.starts_with('0') && right.len() == 3
        })
    };
    let commas = get_cells().filter(|cell| cell.contains(',') && parse_number(cell, true).is_some());
    let points = get_cells().filter(|cell| cell.contains('.') && parse_number(cell, false).is_some());
    commas.filter(|cell| delimiter == b';' || !may_be_grouped(cell)).count() > points.count()
}
