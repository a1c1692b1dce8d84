//! Matches the rows of a label or signal file to points or nodes.

use std::collections::HashMap;

use crate::error::{bail, ensure, message};
use crate::io::cell::{normalize_id, quote_text};
use crate::io::options::ReadOptions;
use crate::io::table::{Schema, StringColumn};
use crate::{Message, Parameter, Result};

/// The source of a row that the file does not mention.
pub const NO_ROW: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum KeyKind {
    /// The values of this column of the points.
    Shared(usize),
    /// Node ids, or row numbers from 0 or 1.
    Id,
    /// Row numbers from 0, as `select` writes them.
    Row,
    /// A data frame's index, which need not relate to the row numbers.
    Index,
}

/// The column that identifies the rows of a sidecar file.
pub struct Key {
    pub name: String,
    pub kind: KeyKind,
    pub ids: StringColumn,
}

/// The key column of a sidecar file with `schema`. `points` is `None` for a graph.
pub fn find_key(
    schema: &Schema,
    label: Option<usize>,
    points: Option<&Schema>,
    options: &ReadOptions,
) -> Result<Option<(usize, KeyKind)>> {
    let classify = |index: usize| {
        let column = &schema.columns[index];
        let matches =
            points.filter(|_| column.is_named).map(|points| points.find_columns_by_name(&column.name));
        let kind = match (&*column.name.to_lowercase(), matches.as_deref()) {
            ("row", _) => KeyKind::Row,
            (_, Some(&[shared])) => KeyKind::Shared(shared),
            (name, _) if name != "id" && column.is_index && points.is_some() => KeyKind::Index,
            _ => KeyKind::Id,
        };
        (index, kind)
    };
    if let Some(name) = options.join_column.as_deref() {
        return Ok(if name.is_empty() { None } else { Some(classify(schema.resolve_columns(&[name])?[0])) });
    }
    let all = schema.select_columns(|_| true);
    let data_count = schema.select_columns(|column| !column.is_index).len();
    // A lower rank is stronger evidence that the column is a key.
    let get_rank = |&(index, kind): &(usize, KeyKind)| {
        let column = &schema.columns[index];
        let name = column.name.to_lowercase();
        let is_identifier = !column.is_numeric
            || name.ends_with("_id")
            || column.name.ends_with("Id")
            || column.name.ends_with("ID")
            || (label.is_some() && data_count == 2);
        match kind {
            KeyKind::Shared(_) | KeyKind::Id if name == "id" && (kind != KeyKind::Id || points.is_none()) => {
                Some(0)
            }
            KeyKind::Row => Some(1),
            KeyKind::Shared(_) if !column.is_index && is_identifier && data_count > 1 => Some(2),
            KeyKind::Id if name == "id" => Some(3),
            // For a graph, the first column holds the ids, unless the file is a plain array.
            KeyKind::Id if points.is_none() && schema.array_rows.is_none() => {
                Some(if column.is_index == (data_count > 1) { 5 } else { 4 })
            }
            KeyKind::Shared(_) | KeyKind::Index if column.is_index => Some(5),
            _ => None,
        }
    };
    let candidates = all.iter().copied().filter(|&index| Some(index) != label && all.len() > 1).map(classify);
    Ok(candidates
        .filter_map(|key| Some((get_rank(&key)?, key)))
        .min_by_key(|ranked| ranked.0)
        .map(|ranked| ranked.1))
}

impl Key {
    fn parse_numbers(&self) -> Option<Vec<u64>> {
        self.ids.iter().map(|id| normalize_id(id).parse().ok()).collect()
    }

    /// The resolution of a failed match.
    fn create_hint(&self) -> Message {
        message!("{option} matches the rows by position"; option = Parameter::JoinColumn.with("''"))
    }

    /// For each of `ids`, the file's row with that id, or [`NO_ROW`].
    pub fn match_ids(&self, ids: &StringColumn) -> Result<Vec<u32>> {
        if self.ids == *ids {
            return Ok((0..ids.iter().len() as u32).collect());
        }
        let mut rows = HashMap::new();
        for (row, id) in (0..).zip(self.ids.iter()) {
            let is_new = rows.insert(normalize_id(id), row).is_none();
            ensure!(is_new, Input, "row {row} repeats the id {} in column {:?}", quote_text(id), self.name);
        }
        let sources: Vec<u32> =
            ids.iter().map(|id| rows.get(&normalize_id(id)).copied().unwrap_or(NO_ROW)).collect();
        ids.iter().for_each(|id| _ = rows.remove(&normalize_id(id)));
        if let Some((id, row)) = rows.into_iter().min_by_key(|&(_, row)| row) {
            bail!(Input, "row {row} has the id {} in column {:?}, which matches no point; correct it, or {hint}", quote_text(&id), self.name; hint = self.create_hint());
        }
        Ok(sources)
    }

    /// Whether this key and `ids` are both ascending integers of equal count, as the indices of two
    /// data frames are when only one of them was reset.
    pub fn has_same_order(&self, ids: &StringColumn) -> bool {
        let is_ascending = |ids: &StringColumn| {
            ids.iter()
                .map(|id| id.parse::<u64>().ok())
                .is_sorted_by(|first, second| first.is_some() && first < second)
        };
        self.ids.iter().len() == ids.iter().len() && is_ascending(&self.ids) && is_ascending(ids)
    }

    /// Matches the ids to `row_count` rows that have no ids of their own. `base` is the id of the first row, if it is known.
    pub fn match_row_numbers(
        &self,
        row_count: usize,
        base: Option<u32>,
        notes: &mut Vec<Message>,
    ) -> Result<Vec<u32>> {
        let name = &self.name;
        let numbers = self.parse_numbers();
        let is_complete = self.ids.iter().len() == row_count;
        let is_ascending =
            numbers.as_ref().is_some_and(|numbers| numbers.is_sorted_by(|first, second| first < second));
        let is_valid_base = |base: u64| {
            numbers.as_ref().is_some_and(|numbers| {
                numbers.iter().all(|number| (base..base + row_count as u64).contains(number))
            })
        };
        let bases = [is_valid_base(0), is_valid_base(1)];
        let base = match (base.or((self.kind == KeyKind::Row).then_some(0)), bases) {
            (Some(base), _) => base,
            _ if is_complete && (is_ascending || (self.kind == KeyKind::Index && bases == [false; 2])) => {
                if bases == [false; 2] {
                    notes.push(message!(
                        "the input has no column {name:?}, so the rows are matched by position"
                    ));
                }
                return Ok((0..row_count as u32).collect());
            }
            (None, [false, false]) => {
                bail!(Input, "the values of column {name:?} are not row numbers from 0 or 1 for {row_count} rows, and the input has no such column; add it there, or {hint}"; hint = self.create_hint())
            }
            (None, [zero, one]) if zero != one && self.kind != KeyKind::Index => {
                notes.push(message!(
                    "the values of column {name:?} are matched as row numbers from {}",
                    u32::from(one)
                ));
                one.into()
            }
            _ => bail!(
                Input,
                "column {name:?} could hold row numbers from 0 or from 1; pass {zero} or {one}, or {hint}";
                zero = Parameter::IdBase.with(0), one = Parameter::IdBase.with(1), hint = self.create_hint()
            ),
        };
        let mut sources = vec![NO_ROW; row_count];
        for (row, id) in (0..).zip(self.ids.iter()) {
            let index =
                normalize_id(id).parse::<usize>().ok().and_then(|number| number.checked_sub(base as usize));
            let Some(source) = index.and_then(|index| sources.get_mut(index)) else {
                let last = row_count + base as usize - 1;
                bail!(Input, "row {row} has the id {}, expected a row number from {base} to {last} (see {option})", quote_text(id); option = Parameter::IdBase);
            };
            ensure!(
                *source == NO_ROW,
                Input,
                "row {row} repeats the id {} in column {name:?}",
                quote_text(id)
            );
            *source = row;
        }
        Ok(sources)
    }
}
