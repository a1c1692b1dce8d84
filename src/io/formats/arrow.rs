//! Arrow record batches as table rows. A struct contributes its fields, and a numeric list its items.

use std::collections::BTreeSet;
use std::iter::zip;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch, StructArray};
use arrow_cast::cast;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{ArrowError, DataType, Fields, Schema};

use crate::error::message;
use crate::io::cell::{Cell, is_formatted_number, is_safe_integer, quote_text};
use crate::io::source::run_decoder;
use crate::io::table::{
    Cells, Column, Projection, RowError, RowParser, StringColumn, ensure_width, is_numeric_majority,
};
use crate::limits::MAX_DIMENSIONS;
use crate::{Parameter, Result};

/// The rows from which the columns are inferred.
pub const SAMPLE_ROWS: usize = 1000;
const BATCH_CELLS: usize = 1 << 15;

/// The values of a field that is not a struct, in one batch.
struct Leaf {
    name: String,
    /// The values are in one of these two. A null number is NaN.
    numbers: Option<Float64Array>,
    strings: StringColumn,
    /// The length of each row's list. Empty for a scalar field.
    list_lengths: Vec<usize>,
}

impl Leaf {
    /// Appends the leaves of `array`.
    fn decode_all(name: String, array: &ArrayRef, leaves: &mut Vec<Self>) -> Result<(), ArrowError> {
        let mut leaf =
            Self { name, numbers: None, strings: StringColumn::default(), list_lengths: Vec::new() };
        match array.data_type() {
            DataType::Struct(fields) if is_spark_vector(fields) => {
                let (numbers, lengths) = densify_spark_vectors(array.as_struct())?;
                leaf.numbers = Some(numbers);
                leaf.list_lengths = lengths;
            }
            DataType::Struct(_) => {
                let (fields, children) = array.as_struct().flatten();
                let names = fields.iter().map(|field| format!("{}.{}", leaf.name, field.name()));
                return zip(names, &children)
                    .try_for_each(|(name, child)| Self::decode_all(name, child, leaves));
            }
            DataType::Dictionary(_, values) => {
                return Self::decode_all(leaf.name, &cast(array, values)?, leaves);
            }
            DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _)
                if item.data_type().is_numeric() =>
            {
                let (numbers, lengths) = flatten_lists(array)?;
                leaf.numbers = Some(numbers);
                leaf.list_lengths = lengths;
            }
            kind if kind.is_floating() => leaf.numbers = Some(cast_to_f64(array)?),
            kind if kind.is_integer() => {
                let is_exact = |all, &value: &f64| all & (is_safe_integer(value) | value.is_nan());
                leaf.numbers =
                    Some(cast_to_f64(array)?).filter(|numbers| numbers.values().iter().fold(true, is_exact));
            }
            _ => {}
        }
        if leaf.numbers.is_none() {
            leaf.strings = format_values(array)?;
        }
        leaves.push(leaf);
        Ok(())
    }

    #[inline(always)]
    fn get_cell(&self, offset: usize) -> Cell<'_> {
        match &self.numbers {
            Some(numbers) => Cell::Number(numbers.values()[offset]),
            None => Cell::Text(self.strings.get(offset).trim()),
        }
    }
}

fn cast_to_f64(array: &ArrayRef) -> Result<Float64Array, ArrowError> {
    let numbers = cast(array, &DataType::Float64)?.as_primitive::<Float64Type>().clone();
    let replace_nulls = || numbers.iter().map(|value| value.unwrap_or(f64::NAN)).collect();
    Ok(if numbers.null_count() == 0 { numbers } else { replace_nulls() })
}

fn format_values(array: &ArrayRef) -> Result<StringColumn, ArrowError> {
    if let Some(booleans) = array.as_boolean_opt() {
        let format_boolean = |value| if value { "True" } else { "False" };
        return Ok(booleans.iter().map(|value| value.map_or("", format_boolean)).collect());
    } else if let Some(strings) = array.as_string_opt::<i32>() {
        return Ok(strings.iter().map(Option::unwrap_or_default).collect());
    }
    let array = match array.data_type() {
        DataType::FixedSizeBinary(16) => {
            return Ok(array
                .as_fixed_size_binary()
                .iter()
                .map(|bytes| bytes.map(format_uuid).unwrap_or_default())
                .collect());
        }
        // Strings without a UTF-8 annotation, as older writers store them.
        DataType::Binary if array.as_binary::<i32>().iter().flatten().all(is_printable) => {
            &cast(array, &DataType::Utf8)?
        }
        // Named time zones need a database, so such instants are printed in UTC.
        DataType::Timestamp(unit, Some(_)) => {
            &cast(array, &DataType::Timestamp(*unit, Some("+00:00".into())))?
        }
        _ => array,
    };
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
    (0..array.len()).map(|row| formatter.value(row).try_to_string()).collect()
}

fn format_uuid(bytes: &[u8]) -> String {
    let hex = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn is_printable(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| !text.contains(char::is_control))
}

/// Spark ML's `VectorUDT`: type 1 is dense, and type 0 is sparse with `size`, `indices` and `values`.
fn is_spark_vector(fields: &Fields) -> bool {
    fields.iter().map(|field| field.name()).eq(["type", "size", "indices", "values"])
}

/// Returns the concatenated dense vectors and their lengths.
fn densify_spark_vectors(vectors: &StructArray) -> Result<(Float64Array, Vec<usize>), ArrowError> {
    let (_, fields) = vectors.flatten();
    let sizes = cast_to_f64(&fields[1])?;
    let (indices, index_counts) = flatten_lists(&fields[2])?;
    let (values, mut lengths) = flatten_lists(&fields[3])?;
    let mut indices = indices.values().iter();
    let mut values = values.values().iter();
    let mut dense = Vec::new();
    for ((length, &size), index_count) in zip(zip(&mut lengths, sizes.values()), index_counts) {
        let stored = values.by_ref().take(*length);
        // The size of a dense vector is null.
        if size.is_nan() {
            dense.extend(stored);
            continue;
        }
        let reject = || {
            ArrowError::InvalidArgumentError(format!(
                "a sparse vector of size {size} is malformed or too long"
            ))
        };
        if index_count != *length || size > MAX_DIMENSIONS as f64 {
            return Err(reject());
        }
        *length = size as usize;
        let start = dense.len();
        dense.resize(start + *length, 0.0);
        for (&value, &index) in zip(stored, &mut indices) {
            *dense[start..].get_mut(index as i64 as usize).ok_or_else(reject)? = value;
        }
    }
    Ok((dense.into(), lengths))
}

/// Returns the concatenated items of numeric lists and the lists' lengths. A null list has length 0.
fn flatten_lists(array: &ArrayRef) -> Result<(Float64Array, Vec<usize>), ArrowError> {
    let item = match array.data_type() {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => item.clone(),
        other => return Err(ArrowError::CastError(format!("{other} is not a list"))),
    };
    let lists = cast(array, &DataType::LargeList(item))?;
    let lists = lists.as_list::<i64>();
    let offsets = lists.offsets();
    let items = lists.values().slice(offsets[0] as usize, (offsets[lists.len()] - offsets[0]) as usize);
    let get_length = |(row, length)| if lists.is_valid(row) { length } else { 0 };
    Ok((cast_to_f64(&items)?, offsets.lengths().enumerate().map(get_length).collect()))
}

/// The position of a table column in a batch.
#[derive(Clone, Copy)]
struct Location {
    /// The index of the top-level field.
    field: usize,
    leaf: usize,
    item: usize,
    /// The items per row.
    width: usize,
}

/// The location of each table column.
pub struct BatchLayout(Vec<Location>);

impl BatchLayout {
    /// Infers the columns from the first rows. The metadata of `schema` may name a pandas frame's index columns.
    pub fn infer(sample: &RecordBatch, schema: &Schema) -> Result<(Vec<Column>, Self)> {
        let pandas: serde_json::Value =
            schema.metadata().get("pandas").and_then(|json| json.parse().ok()).unwrap_or_default();
        let mut columns = Vec::new();
        let mut locations = Vec::new();
        for (field, array) in sample.columns().iter().enumerate() {
            let name = sample.schema_ref().field(field).name();
            let is_index =
                pandas["index_columns"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
            for (leaf, Leaf { name, numbers, strings, list_lengths }) in
                decode_field(sample, field)?.into_iter().enumerate()
            {
                let number_count = strings.iter().filter(|text| is_formatted_number(text.trim())).count();
                let is_numeric = numbers.is_some()
                    || array.data_type().is_numeric()
                    || (may_hold_numbers(array.data_type())
                        && is_numeric_majority(number_count, array.len()));
                let width = list_lengths.first().map_or(1, |&length| length.max(1));
                ensure_width(columns.len() + width)?;
                let is_list_item = !list_lengths.is_empty();
                for item in 0..width {
                    let column = Column::new(
                        Some(if is_list_item { format!("{name}[{item}]") } else { name.clone() }),
                        is_numeric,
                    );
                    columns.push(Column { is_index: column.is_index || is_index, is_list_item, ..column });
                    locations.push(Location { field, leaf, item, width });
                }
            }
        }
        Ok((columns, Self(locations)))
    }

    /// The rows per batch that keep it in the cache.
    pub fn get_batch_rows(&self) -> usize {
        (BATCH_CELLS / self.0.len().max(1)).max(64)
    }

    /// The ascending indices of the top-level fields that `projection` reads.
    pub fn find_fields(&self, projection: &Projection) -> Vec<usize> {
        Vec::from_iter(BTreeSet::from_iter(projection.iter().map(|column| self.0[column].field)))
    }

    /// Appends the rows of `batch`, which holds the top-level `fields` and starts at row `first_row` of the table.
    pub fn push_batch(
        &self,
        parser: &RowParser,
        cells: &mut Cells,
        batch: &RecordBatch,
        fields: &[usize],
        first_row: usize,
    ) -> Result<()> {
        let mut leaves = Vec::new();
        for (index, &field) in fields.iter().enumerate() {
            leaves.resize_with(field, Vec::new);
            leaves.push(decode_field(batch, index)?);
        }
        let locate = |column: usize| (&leaves[self.0[column].field][self.0[column].leaf], self.0[column]);
        for (leaf, Location { width, .. }) in parser.projection.iter().map(locate) {
            if let Some(row) = leaf.list_lengths.iter().position(|&length| length != width) {
                let name = quote_text(&leaf.name);
                let length = leaf.list_lengths[row];
                let description = message!(", column {name}: the list has length {length}, expected {width}; correct it, or use {option}"; option = Parameter::Ignore);
                return Err(RowError::new(row, description).locate(first_row, None));
            }
        }
        // Keys that are numbers take a vectorised path.
        let mut projection = None;
        if let [column] = parser.projection.keys[..]
            && let (Leaf { numbers: Some(numbers), .. }, Location { width: 1, .. }) = locate(column)
        {
            cells.keys.extend_numbers(numbers.values());
            projection = Some(Projection { keys: Vec::new(), ..parser.projection.clone() });
        }
        let parser = RowParser { projection: projection.as_ref().unwrap_or(parser.projection), ..*parser };
        let result = parser.push_rows(
            cells,
            batch.num_rows(),
            |column, values| {
                if let (Leaf { numbers: Some(numbers), .. }, Location { item, width, .. }) = locate(column) {
                    let numbers = numbers.values()[item..].iter().step_by(width);
                    zip(values, numbers).for_each(|(value, number)| *value = *number);
                }
            },
            #[inline(always)]
            |row, column| {
                let (leaf, Location { item, width, .. }) = locate(column);
                leaf.get_cell(row * width + item)
            },
        );
        result.map_err(|error| error.locate(first_row, None))
    }
}

fn decode_field(batch: &RecordBatch, index: usize) -> Result<Vec<Leaf>> {
    let mut leaves = Vec::new();
    let name = batch.schema_ref().field(index).name().clone();
    run_decoder(|| Leaf::decode_all(name, batch.column(index), &mut leaves)).map(|()| leaves)
}

/// Bytes are printed in hexadecimal, which can resemble a number.
fn may_hold_numbers(kind: &DataType) -> bool {
    !matches!(
        kind,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_)
    )
}
