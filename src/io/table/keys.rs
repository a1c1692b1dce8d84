//! Dictionary encoding of class names and node ids as 32-bit codes.

use indexmap::IndexSet;
use rayon::prelude::*;

use crate::Result;
use crate::io::cell::{Cell, normalize_id, parse_float_integer};
use crate::io::source::{try_extend, try_reserve};
use crate::numeric::parallel;

/// Codes from this value upward index the string dictionary.
const FIRST_STRING_CODE: u32 = 1 << 31;

/// A small non-negative integer is its own code, which avoids hashing in the most common files.
#[derive(Default)]
pub struct Keys {
    codes: Vec<u32>,
    strings: IndexSet<String>,
}

impl Keys {
    #[inline(always)]
    pub fn push(&mut self, cell: Cell) {
        let integer = match cell {
            Cell::Number(value) => Some(value as u32).filter(|&integer| f64::from(integer) == value),
            Cell::Text(text) => match text.as_bytes() {
                &[digit @ b'0'..=b'9'] => Some(u32::from(digit - b'0')),
                [b'0', ..] => parse_float_integer(text),
                [b'1'..=b'9', ..] => text.parse().ok().or_else(|| parse_float_integer(text)),
                _ => None,
            },
        };
        let code =
            integer.filter(|&code| code < FIRST_STRING_CODE).unwrap_or_else(|| self.intern(&cell.to_text()));
        self.codes.push(code);
    }

    /// Equivalent to pushing each value, and vectorised if all are small integers.
    pub fn extend_numbers(&mut self, values: &[f64]) {
        // Adding 2^52 moves an integer into the low bits of the mantissa.
        let to_code = |value: f64| (value + (1u64 << 52) as f64).to_bits() as u32 % FIRST_STRING_CODE;
        if values.iter().fold(true, |all, &value| all & (f64::from(to_code(value) as i32) == value)) {
            self.codes.extend(values.iter().map(|&value| to_code(value)));
        } else {
            values.iter().for_each(|&value| self.push(Cell::Number(value)));
        }
    }

    fn intern(&mut self, text: &str) -> u32 {
        let index = self.strings.get_index_of(text);
        FIRST_STRING_CODE + index.unwrap_or_else(|| self.strings.insert_full(text.into()).0) as u32
    }

    pub fn try_reserve(&mut self, additional: usize) -> Result<()> {
        try_reserve(&mut self.codes, additional)
    }

    pub(super) fn append(&mut self, other: &Self) -> Result<()> {
        let mapping: Vec<u32> = other.strings.iter().map(|text| self.intern(text)).collect();
        if mapping.is_empty() {
            return try_extend(&mut self.codes, &other.codes);
        }
        self.try_reserve(other.codes.len())?;
        let recode =
            |&code: &u32| code.checked_sub(FIRST_STRING_CODE).map_or(code, |index| mapping[index as usize]);
        self.codes.extend(other.codes.iter().map(recode));
        Ok(())
    }

    /// Replaces each string by its [`normalize_id`] form. Returns the first one that changed.
    pub fn normalize_ids(&mut self) -> Option<String> {
        let changed = self.strings.iter().find(|id| normalize_id(id) != **id)?.clone();
        let mut normalized = Self::default();
        self.strings.iter().for_each(|id| normalized.push(Cell::Text(&normalize_id(id))));
        parallel::for_each(&mut self.codes, |_, code| {
            *code =
                code.checked_sub(FIRST_STRING_CODE).map_or(*code, |index| normalized.codes[index as usize]);
        });
        self.strings = normalized.strings;
        Some(changed)
    }

    /// The offset of the first key that equals `text`.
    pub fn find(&self, text: &str) -> Option<usize> {
        let code = self
            .strings
            .get_index_of(text)
            .map(|index| FIRST_STRING_CODE + index as u32)
            .or_else(|| text.parse().ok().filter(|&code| code < FIRST_STRING_CODE))?;
        self.codes.iter().position(|&other| other == code)
    }

    /// Whether every key is an integer below `limit`.
    pub fn are_below(&self, limit: usize) -> bool {
        self.strings.is_empty() && self.codes.iter().all(|&code| (code as usize) < limit)
    }

    /// The keys as integers, or the first one that is not an integer.
    pub fn into_integers(mut self) -> Result<Vec<u32>, String> {
        self.strings.swap_remove_index(0).map_or(Ok(self.codes), Err)
    }

    /// The distinct keys and each cell's index into them. Integers come first in ascending order,
    /// then strings in order of first occurrence.
    pub fn into_dictionary(self) -> (Vec<String>, Vec<u32>) {
        let Self { mut codes, strings } = self;
        let get_end = |&code: &u32| if code < FIRST_STRING_CODE { code + 1 } else { 0 };
        let ends = codes.par_chunks(parallel::CHUNK).filter_map(|codes| codes.iter().map(get_end).max());
        let end = ends.max().unwrap_or(0) as usize;
        // Dense integers are ranked with a lookup table, and sparse ones by binary search.
        let mut ranks = vec![0; if end <= 4 * codes.len() { end } else { 0 }];
        let mut integers: Vec<u32> = if ranks.is_empty() {
            codes.iter().copied().filter(|&code| code < FIRST_STRING_CODE).collect()
        } else {
            let occurs = parallel::find_occurring_codes(&codes, end);
            (0..end as u32).filter(|&integer| occurs[integer as usize]).collect()
        };
        integers.par_sort_unstable();
        integers.dedup();
        for (rank, &integer) in (0..).zip(&integers).take(ranks.len()) {
            ranks[integer as usize] = rank;
        }
        if integers.len() < end || !strings.is_empty() {
            parallel::for_each(&mut codes, |_, code| {
                *code = match (code.checked_sub(FIRST_STRING_CODE), ranks.get(*code as usize)) {
                    (Some(index), _) => integers.len() as u32 + index,
                    (None, Some(&rank)) => rank,
                    (None, None) => integers.partition_point(|integer| integer < code) as u32,
                }
            });
        }
        (integers.iter().map(u32::to_string).chain(strings).collect(), codes)
    }
}
