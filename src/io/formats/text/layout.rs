//! The layout of a table in a text file.

use std::collections::BTreeMap;

use super::records::Record;
use crate::io::options::Dialect;

/// The purpose of a file, which resolves some ambiguities of its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Points,
    /// Labels or signals, one row per point.
    Sidecar,
    /// Rows that start with node ids: edges, or `id label`.
    Nodes,
}

impl Role {
    pub(super) fn has_comment_prefix(self, record: &Record) -> bool {
        record.text.starts_with('#') || (self == Self::Nodes && record.text.starts_with('%'))
    }
}

/// What the caller knows about a file before it is opened.
pub struct LayoutHints<'a> {
    pub dialect: &'a Dialect,
    pub role: Role,
    /// Column names that identify a row as the header.
    pub known_names: &'a [&'a str],
}

impl LayoutHints<'_> {
    pub(super) fn is_known_name(&self, cell: &str) -> bool {
        self.known_names.iter().any(|name| name.eq_ignore_ascii_case(cell))
    }
}

pub struct Layout {
    pub delimiter: u8,
    pub decimal_comma: bool,
    pub width: usize,
    pub role: Role,
    /// The number of lines before the first row.
    pub first_line: usize,
    /// Whether a line of the table's width that starts with `#` and no space is a row.
    pub has_hash_rows: bool,
}

impl Layout {
    pub fn new(delimiter: u8, width: usize, role: Role) -> Self {
        Self {
            delimiter,
            decimal_comma: false,
            width,
            role,
            first_line: 0,
            has_hash_rows: role != Role::Nodes,
        }
    }

    /// In a single-column sidecar file, a blank line is a row too.
    #[inline]
    pub(super) fn is_row(&self, record: &Record) -> bool {
        !self.is_comment(record) && (!record.is_blank() || (self.role == Role::Sidecar && self.width == 1))
    }

    /// A row can start with `#N/A`, `#ff0000` or a hashtag, so a comment needs a space or a different width.
    #[inline]
    pub(super) fn is_comment(&self, record: &Record) -> bool {
        self.role.has_comment_prefix(record)
            && (!self.has_hash_rows || record.text[1..].starts_with(' ') || !record.has_width(self.width))
    }
}

/// The most frequent cell count. Ties go to the one that occurs last.
pub fn find_modal_width<'r, 't: 'r>(rows: impl IntoIterator<Item = &'r Record<'t>>) -> Option<usize> {
    let mut ranks = BTreeMap::new();
    for (index, row) in rows.into_iter().enumerate() {
        let rank = ranks.entry(row.cells.len()).or_insert((0, 0));
        *rank = (rank.0 + 1, index);
    }
    ranks.into_iter().max_by_key(|&(_, rank)| rank).map(|(width, _)| width)
}
