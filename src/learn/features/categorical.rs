//! Text columns, and which of them hold categories.

use indexmap::{IndexMap, IndexSet};

use crate::Labels;

/// The most frequent levels of a column that become coordinates. The others count as missing.
const MAX_LEVELS: usize = 64;
/// The cells that decide whether a column is categorical.
const SAMPLE_SIZE: usize = 4096;
/// A column whose levels have more words than this on average is free text.
const MAX_MEAN_WORDS: usize = 5;

/// A column of categories. Levels are compared without case and surrounding spaces.
#[derive(Clone, Debug)]
pub struct Categorical {
    pub(super) name: String,
    pub(super) levels: IndexSet<String>,
    /// Each row's index in `levels`, or [`Labels::NONE`].
    pub(super) codes: Vec<u32>,
}

impl Categorical {
    /// The column of `cells`, where `None` is missing.
    pub fn new<'a>(name: &str, cells: impl Iterator<Item = Option<&'a str>>) -> Self {
        let mut levels = IndexSet::new();
        let mut codes_by_spelling = IndexMap::new();
        let mut encode = |cell: &'a str| {
            *codes_by_spelling
                .entry(cell)
                .or_insert_with(|| levels.insert_full(cell.trim().to_lowercase()).0 as u32)
        };
        let codes = cells.map(|cell| cell.map_or(Labels::NONE, &mut encode)).collect();
        Self { name: name.into(), levels, codes }
    }

    /// As [`Categorical::new`], unless the column is constant or nearly empty, or holds keys, dates or free text.
    pub fn detect<'a>(
        name: &str,
        row_count: usize,
        get_cell: impl Fn(usize) -> Option<&'a str>,
    ) -> Option<Self> {
        // Hashed rows, since a stride could match a period of the column.
        let get_row = |index: usize| match row_count > SAMPLE_SIZE {
            true => crate::numeric::random::derive(0, index as u64) as usize % row_count,
            false => index,
        };
        let sample = Self::new(name, (0..row_count.min(SAMPLE_SIZE)).map(|index| get_cell(get_row(index))));
        let present_count = sample.codes.iter().filter(|&&code| code != Labels::NONE).count();
        let level_count = sample.levels.len();
        let covered_count: usize = sample.find_frequent_levels().iter().map(|level| level.1).sum();
        let word_count: usize = sample.levels.iter().map(|level| level.split_whitespace().count()).sum();
        let is_categorical = level_count >= 2
            && 10 * present_count >= sample.codes.len()
            && (3 * level_count <= present_count || level_count <= 3 && level_count < present_count)
            && 2 * covered_count >= present_count
            && word_count <= MAX_MEAN_WORDS * level_count
            && 2 * sample.levels.iter().filter(|level| is_date(level)).count() <= level_count;
        is_categorical.then(|| Self::new(name, (0..row_count).map(get_cell)))
    }

    /// The most frequent levels with their counts, in an order that does not depend on that of the rows.
    pub(super) fn find_frequent_levels(&self) -> Vec<(&str, usize)> {
        let mut counts = Vec::from_iter(self.levels.iter().map(|level| (level.as_str(), 0)));
        self.codes
            .iter()
            .filter(|&&code| code != Labels::NONE)
            .for_each(|&code| counts[code as usize].1 += 1);
        counts.sort_unstable_by_key(|&(level, count)| (std::cmp::Reverse(count), level));
        counts.truncate(MAX_LEVELS);
        counts
    }
}

/// Whether `text` has three numbers, such as 5/1/24 or 10:30:00, or a year and a month.
fn is_date(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let numbers =
        Vec::from_iter(text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()));
    let is_year = |digits: &&str| digits.len() == 4 && ("1900".."2100").contains(digits);
    let has_month =
        MONTHS.iter().any(|month| text.contains(month)) || numbers.iter().any(|digits| digits.len() <= 2);
    numbers.len() >= 3 || numbers.iter().any(is_year) && has_month
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detect_accepts_only_categories() {
        let is_categorical = |get_text: fn(usize) -> String| {
            let cells = Vec::from_iter((0..9000).map(get_text));
            Categorical::detect("x", cells.len(), |row| Some(&*cells[row]).filter(|cell| !cell.is_empty()))
                .is_some()
        };
        assert!(is_categorical(|row| ["male", "Female", "female ", ""][row % 4].into()));
        assert!(is_categorical(|row| format!("{}0-{0}9", row % 7)));
        assert!(!is_categorical(|row| format!("customer {row}")));
        assert!(!is_categorical(|row| format!("household {}", row / 8)));
        assert!(!is_categorical(|row| format!("2024-01-0{}", row % 7)));
        assert!(!is_categorical(|row| format!("March 201{}", row % 7)));
        assert!(!is_categorical(|row| format!("the parcel arrived late for reason {}", row % 7)));
        assert!(!is_categorical(|row| if row < 90 { ["ab", "cd"][row % 2].into() } else { String::new() }));
        assert!(!is_categorical(|_| "constant".into()));
    }
}
