//! Splits text into records and cells.

use std::borrow::Cow;

use fearless_simd::u8x64;
use memchr::{memchr, memchr_iter, memchr3};

use crate::numeric::simd::*;

/// The delimiter that matches any run of spaces and tabs.
pub const WHITESPACE: u8 = b' ';

/// One line, or several if a quoted cell contains line breaks. The cells are trimmed.
#[derive(Clone, Debug, Default)]
pub struct Record<'t> {
    pub cells: Vec<Cow<'t, str>>,
    /// The text from the start of the record to the end of the block.
    pub text: &'t str,
    /// The number of preceding lines.
    pub line: usize,
    pub has_unclosed_quote: bool,
}

impl Record<'_> {
    pub fn is_blank(&self) -> bool {
        self.has_width(0)
    }

    /// Whether it has `width` cells, apart from trailing blanks.
    pub fn has_width(&self, width: usize) -> bool {
        self.cells.get(width..).is_some_and(|extra| extra.iter().all(|cell| cell.is_empty()))
    }

    pub fn get_line(&self) -> &str {
        self.text.split(['\n', '\r']).next().unwrap_or_default()
    }

    pub fn to_strings(&self, width: usize) -> Vec<String> {
        self.cells.iter().take(width).map(|cell| cell.to_string()).collect()
    }
}

/// As `str::trim`, with a fast path for cells without padding.
#[inline(always)]
pub fn trim_cell(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}

pub struct Records<'t> {
    text: &'t str,
    remaining: &'t str,
    /// An ASCII character.
    delimiter: u8,
    /// The number of lines consumed.
    pub line_count: usize,
}

impl<'t> Records<'t> {
    pub fn new(text: &'t str, delimiter: u8) -> Self {
        Self { text, remaining: text, delimiter, line_count: 0 }
    }

    pub fn get_offset(&self) -> usize {
        self.text.len() - self.remaining.len()
    }

    /// Reads the next record into the allocation of `record`. Returns false at the end.
    #[inline]
    pub fn read_record(&mut self, record: &mut Record<'t>) -> bool {
        if self.remaining.is_empty() {
            return false;
        }
        record.cells.clear();
        record.text = self.remaining;
        record.line = self.line_count;
        record.has_unclosed_quote = false;
        loop {
            self.remaining = self.skip_padding(self.remaining);
            let is_quoted = self.remaining.starts_with('"');
            let quoted = if is_quoted { self.read_quoted(&mut record.has_unclosed_quote) } else { None };
            record.cells.push(quoted.unwrap_or_else(|| self.read_unquoted().into()));
            self.remaining = self.skip_padding(self.remaining);
            let (length, ends_record) = match self.remaining.as_bytes() {
                [] => (0, true),
                [b'\r', b'\n', ..] => (2, true),
                [b'\r' | b'\n', ..] => (1, true),
                _ => (usize::from(self.delimiter != WHITESPACE), false),
            };
            self.remaining = &self.remaining[length..];
            if ends_record {
                self.line_count += 1;
                return true;
            }
        }
    }

    /// Consumes as many simple records as fit in `spans`, and returns their count. A simple record is
    /// one line of `width` cells that has no quote and starts with neither a comment nor a blank.
    /// Each span is the byte range of a cell, including its padding.
    #[inline(always)]
    pub fn split_simple_rows(&mut self, simd: impl Simd, width: usize, spans: &mut [[usize; 2]]) -> usize {
        let bytes = self.text.as_bytes();
        let delimiter = self.delimiter;
        let mut offset = self.get_offset();
        let mut row_count = 0;
        let mut separators = Separators { simd, bytes, delimiter, mask: 0, scanned: offset };
        'rows: for row in spans.chunks_exact_mut(width) {
            if !matches!(bytes.get(offset), Some(&first @ b'&'..=b'~') if first != delimiter) {
                break;
            }
            let mut start = offset;
            for (column, span) in row.iter_mut().enumerate() {
                let Some(end) = separators.next().filter(|&end| end > start || delimiter != WHITESPACE)
                else {
                    break 'rows;
                };
                *span = [start, end];
                start = end + 1;
                match (bytes[end], column + 1 == width) {
                    (byte, false) if byte == delimiter => {}
                    (b'\n', true) => {}
                    (b'\r', true) if bytes.get(start) == Some(&b'\n') && separators.next().is_some() => {
                        start += 1
                    }
                    _ => break 'rows,
                }
            }
            offset = start;
            row_count += 1;
        }
        self.remaining = &self.text[offset..];
        self.line_count += row_count;
        row_count
    }

    #[inline]
    fn skip_padding(&self, text: &'t str) -> &'t str {
        let is_padding = |&byte: &u8| byte == b' ' || (byte == b'\t' && self.delimiter != b'\t');
        &text[text.bytes().take_while(is_padding).count()..]
    }

    #[inline]
    fn read_unquoted(&mut self) -> &'t str {
        let bytes = self.remaining.as_bytes();
        let end = match self.delimiter {
            WHITESPACE => bytes.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')),
            delimiter => memchr3(delimiter, b'\n', b'\r', bytes),
        };
        let (cell, remaining) = self.remaining.split_at(end.unwrap_or(bytes.len()));
        self.remaining = remaining;
        trim_cell(cell)
    }

    /// The content of a quoted cell, or `None` if the quotes are part of the text, as in `"Big" Joe`.
    fn read_quoted(&mut self, is_unclosed: &mut bool) -> Option<Cow<'t, str>> {
        let text = self.remaining;
        let mut start = 1;
        let mut unescaped = String::new();
        while let Some(quote) = memchr(b'"', &text.as_bytes()[start..]).map(|offset| start + offset) {
            let rest = &text[quote + 1..];
            let next =
                if self.delimiter == WHITESPACE { rest } else { self.skip_padding(rest) }.bytes().next();
            let ends_cell = next.is_none_or(|next| next == self.delimiter || b"\t\r\n".contains(&next));
            let is_doubled = rest.starts_with('"');
            // R's write.table escapes a quote as \", and CSV as "".
            if text[..quote].ends_with('\\') && (self.delimiter == WHITESPACE || !(ends_cell || is_doubled)) {
                unescaped.extend([&text[start..quote - 1], "\""]);
                start = quote + 1;
            } else if is_doubled {
                unescaped.push_str(&text[start..=quote]);
                start = quote + 2;
            } else if ends_cell {
                self.line_count += memchr_iter(b'\n', &text.as_bytes()[..quote]).count();
                self.remaining = rest;
                let last = &text[start..quote];
                return Some(if start == 1 {
                    last.trim().into()
                } else {
                    (unescaped + last).trim().to_owned().into()
                });
            } else {
                return None;
            }
        }
        *is_unclosed = true;
        None
    }
}

impl<'t> Iterator for Records<'t> {
    type Item = Record<'t>;

    fn next(&mut self) -> Option<Record<'t>> {
        let mut record = Record::default();
        self.read_record(&mut record).then_some(record)
    }
}

/// The offsets of delimiters, quotes and control characters. It scans complete 64-byte chunks only.
struct Separators<'t, S> {
    simd: S,
    bytes: &'t [u8],
    delimiter: u8,
    /// One bit for each unconsumed separator in the 64 bytes before `scanned`.
    mask: u64,
    scanned: usize,
}

impl<S: Simd> Iterator for Separators<'_, S> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            let chunk = u8x64::load_array_ref(self.simd, self.bytes.get(self.scanned..)?.first_chunk()?);
            self.mask =
                (chunk.simd_eq(self.delimiter) | chunk.simd_eq(b'"') | chunk.simd_lt(b' ')).to_bitmask();
            self.scanned += 64;
        }
        let offset = self.scanned - 64 + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(offset)
    }
}
