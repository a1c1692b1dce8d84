//! A column of strings in one allocation.

use crate::Result;
use crate::io::source::{try_extend, try_reserve};

/// One string for each row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StringColumn {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl StringColumn {
    /// The string of one row.
    pub fn get(&self, row: usize) -> &str {
        let start = row.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        str::from_utf8(&self.bytes[start..self.ends[row]]).unwrap_or_default()
    }

    /// The strings in row order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len()).map(|row| self.get(row))
    }

    pub(crate) fn push(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
        self.ends.push(self.bytes.len());
    }

    pub(super) fn append(&mut self, other: &Self) -> Result<()> {
        try_reserve(&mut self.ends, other.ends.len())?;
        self.ends.extend(other.ends.iter().map(|end| self.bytes.len() + end));
        try_extend(&mut self.bytes, &other.bytes)
    }
}

impl<S: AsRef<str>> FromIterator<S> for StringColumn {
    fn from_iter<I: IntoIterator<Item = S>>(rows: I) -> Self {
        let mut column = Self::default();
        rows.into_iter().for_each(|text| column.push(text.as_ref()));
        column
    }
}
