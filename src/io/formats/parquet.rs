//! Parquet files and directories of part files, through Arrow record batches.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufWriter};
use std::iter::zip;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_schema::{ArrowError, Field};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::arrow::{BatchLayout, SAMPLE_ROWS};
use super::dremio::load_dremio_metadata;
use super::export::GraphExport;
use crate::error::{bail, ensure, message};
use crate::io::cell::parse_canonical_integer;
use crate::io::source::{open_file, run_decoder, to_corruption_error, try_allocate, with_path_context};
use crate::io::table::{Cells, OutputColumn, RowParser, Table, TableReader};
use crate::limits::MAX_POINTS;
use crate::numeric::parallel;
use crate::progress::Stage;
use crate::{Error, Message, Result};

/// The rows per row group in an output.
const GROUP_ROWS: usize = 1 << 18;

/// One file of a data set.
struct Part {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    /// The names and values of the `name=value` directories above it, which are constant columns.
    partitions: Vec<(String, String)>,
}

impl Part {
    fn open(path: PathBuf, root: &Path) -> Result<Self> {
        let file = open_file(&path)?;
        let metadata = run_decoder(|| ArrowReaderMetadata::load(&file, Default::default()));
        let metadata = metadata.or_else(|error| load_dremio_metadata(file).ok_or(error))?;
        let directories = path.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
        let partitions = directories
            .filter_map(|name| name.to_str()?.split_once('='))
            .map(|(name, value)| (name.into(), decode_partition_value(value)))
            .collect();
        Ok(Self { path, metadata, partitions })
    }

    fn get_row_counts(&self) -> impl Iterator<Item = usize> {
        self.metadata
            .metadata()
            .row_groups()
            .iter()
            .map(|group| group.num_rows().clamp(0, MAX_POINTS as i64 + 1) as usize)
    }

    /// Whether the columns have the same names and nesting. Scalar types may differ.
    fn is_compatible(&self, other: &Self) -> bool {
        let [fields, other_fields] = [self, other].map(|part| part.metadata.schema().fields());
        let is_equal = |(first, second): (&Arc<Field>, &Arc<Field>)| {
            let types = [first.data_type(), second.data_type()];
            first.name() == second.name()
                && (types[0].equals_datatype(types[1]) || !types.iter().any(|kind| kind.is_nested()))
        };
        fields.len() == other_fields.len()
            && zip(fields, other_fields).all(is_equal)
            && self
                .partitions
                .iter()
                .map(|partition| &partition.0)
                .eq(other.partitions.iter().map(|partition| &partition.0))
    }

    /// The batches of one row group, with the top-level `fields`. Partition columns follow the file's fields.
    fn read_batches(
        &self,
        group: usize,
        fields: &[usize],
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let field_count = self.metadata.schema().fields().len();
        let (stored, partitions) = fields.split_at(fields.partition_point(|&field| field < field_count));
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(open_file(&self.path)?, self.metadata.clone())
                .with_row_groups(vec![group])
                .with_batch_size(batch_rows);
        let mut batches = run_decoder(|| {
            builder
                .with_projection(ProjectionMask::roots(
                    self.metadata.parquet_schema(),
                    stored.iter().copied(),
                ))
                .build()
        })?;
        let append_partitions = move |batch: RecordBatch| {
            let names = batch.schema_ref().fields().iter().map(|field| field.name());
            let constants =
                partitions.iter().map(|field| &self.partitions[field - field_count]).map(|(name, value)| {
                    (name, Arc::new(StringArray::new_repeated(value, batch.num_rows())) as ArrayRef)
                });
            RecordBatch::try_from_iter(zip(names, batch.columns().iter().cloned()).chain(constants))
        };
        Ok(std::iter::from_fn(move || {
            run_decoder(|| batches.next().map(|batch| batch.and_then(append_partitions)).transpose())
                .transpose()
        }))
    }
}

/// Undoes Hive's percent-encoding, and maps its marker for null to a blank.
fn decode_partition_value(value: &str) -> String {
    let mut segments = value.strip_prefix("__HIVE_DEFAULT_PARTITION__").unwrap_or(value).split('%');
    let mut bytes = Vec::from(segments.next().unwrap_or_default());
    for segment in segments {
        let escape = segment
            .split_at_checked(2)
            .and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.unwrap_or((b'%', segment));
        bytes.push(byte);
        bytes.extend(rest.bytes());
    }
    String::from_utf8_lossy(&bytes).into()
}

/// Appends the files under `path` in natural order (`part.2` before `part.10`), except those that start with `_` or `.`.
fn list_parts(path: &Path, paths: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        paths.push(path.into());
        return Ok(());
    }
    let names = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<_> = names.map_err(|cause| Error::File { path: path.into(), cause })?;
    names.retain(|name| !name.to_string_lossy().starts_with(['_', '.']));
    names.sort_by_cached_key(|name| {
        let runs = name
            .as_encoded_bytes()
            .chunk_by(|first, second| first.is_ascii_digit() && second.is_ascii_digit());
        Vec::from_iter(runs.map(|run| (run.len(), run.to_vec())))
    });
    names.iter().try_for_each(|name| list_parts(&path.join(name), paths))
}

pub fn open_table(path: &Path, notes: &mut Vec<Message>) -> Result<TableReader> {
    let mut paths = Vec::new();
    list_parts(path, &mut paths)?;
    let mut parts = Vec::<Part>::new();
    for part_path in paths {
        let name = part_path.strip_prefix(path).unwrap_or(&part_path).to_owned();
        if !path.is_dir() {
            parts.push(Part::open(part_path, path)?);
            continue;
        }
        let is_parquet = name
            .extension()
            .is_none_or(|extension| ["parquet", "parq", "pq"].iter().any(|known| extension == *known));
        ensure!(
            is_parquet,
            Input,
            "the directory contains {}, expected only Parquet part files",
            name.display()
        );
        let part = with_path_context(&name, || Part::open(part_path, path))?;
        ensure!(
            parts.first().is_none_or(|first| first.is_compatible(&part)),
            Input,
            "the columns of {} differ from those of the first part file",
            name.display()
        );
        parts.push(part);
    }
    if parts.len() > 1 {
        notes.push(message!("read {} part files in the order of their names", parts.len()));
    }
    let groups = parts.iter().enumerate().flat_map(|(index, part)| {
        part.get_row_counts().enumerate().map(move |(group, row_count)| RowGroup {
            part: index,
            group,
            row_count,
        })
    });
    let groups = Vec::from_iter(groups.filter(|group| group.row_count > 0));
    let Some(first) = groups.first() else { bail!(Input, "the table has no rows") };
    let part = &parts[first.part];
    let fields = Vec::from_iter(0..part.metadata.schema().fields().len() + part.partitions.len());
    let sample = part.read_batches(first.group, &fields, SAMPLE_ROWS)?.next();
    let (columns, layout) =
        BatchLayout::infer(&sample.ok_or_else(create_row_count_error)??, part.metadata.schema())?;
    TableReader::new(columns, move |parser| match parser.projection.sink {
        Some(_) => stream_groups(&parts, &groups, &layout, parser),
        None => read_groups(&parts, &groups, &layout, parser),
    })
}

struct RowGroup {
    part: usize,
    group: usize,
    row_count: usize,
}

fn create_row_count_error() -> Error {
    to_corruption_error("a row group's length differs from its metadata")
}

/// Passes one batch at a time to the projection's sink, so that memory does not grow with the table.
fn stream_groups(
    parts: &[Part],
    groups: &[RowGroup],
    layout: &BatchLayout,
    parser: &RowParser,
) -> Result<Cells> {
    let fields = layout.find_fields(parser.projection);
    let mut table = parser.allocate_cells(0);
    for group in groups {
        for batch in parts[group.part].read_batches(group.group, &fields, layout.get_batch_rows())? {
            let mut cells = parser.allocate_cells(layout.get_batch_rows());
            layout.push_batch(parser, &mut cells, &batch?, &fields, table.row_count)?;
            table.append(&cells)?;
        }
    }
    Ok(table)
}

/// Decodes the row groups in parallel. Each writes its features directly into its range of the result.
fn read_groups(
    parts: &[Part],
    groups: &[RowGroup],
    layout: &BatchLayout,
    parser: &RowParser,
) -> Result<Cells> {
    let offsets = parallel::compute_offsets(groups.iter().map(|group| group.row_count));
    let row_count = offsets[groups.len()];
    ensure!(row_count <= MAX_POINTS, Input, "the row count exceeds the limit of {MAX_POINTS}");
    let width = parser.projection.features.len();
    let fields = layout.find_fields(parser.projection);
    let stage = Stage::start("reading", row_count);
    let mut features = try_allocate(row_count * width)?;
    let ranges =
        parallel::split_by_lengths(&mut features, groups.iter().map(|group| group.row_count * width));
    let mut tasks = ranges.into_iter().map(Cell::new).enumerate();
    let take_task = |task: &mut _| Ok(tasks.next().map(|next| *task = next).is_some());
    let read_group = |(index, features): &(usize, Cell<&mut [f64]>)| {
        let index = *index;
        let mut features = features.take();
        let RowGroup { part, group, row_count } = groups[index];
        let mut cells = parser.allocate_cells(0);
        for batch in parts[part].read_batches(group, &fields, layout.get_batch_rows())? {
            let batch = batch?;
            let first_row = offsets[index] + cells.row_count;
            layout.push_batch(parser, &mut cells, &batch, &fields, first_row)?;
            features
                .split_off_mut(..cells.features.len())
                .ok_or_else(create_row_count_error)?
                .copy_from_slice(&cells.features);
            cells.features.clear();
            stage.advance(batch.num_rows())?;
        }
        if cells.row_count == row_count { Ok(cells) } else { Err(create_row_count_error()) }
    };
    let mut table = parser.allocate_cells(0);
    table.keys.try_reserve(row_count * parser.projection.keys.len())?;
    parallel::pipeline(take_task, read_group, |cells| table.append(&cells?))?;
    table.features = features;
    Ok(table)
}

pub fn write_table(table: &Table, file: &mut BufWriter<File>) -> io::Result<()> {
    write_batches(file, table.row_count, 1024, |rows| {
        let arrays = table.columns.iter().map(|(name, column)| {
            let rows = rows.clone();
            let array: ArrayRef = match column {
                OutputColumn::Real(get_value) => Arc::new(Float64Array::from_iter(
                    rows.map(get_value).map(|value| (!value.is_nan()).then_some(value)),
                )),
                OutputColumn::Integer(get_value) => Arc::new(Int64Array::from_iter(rows.map(get_value))),
                OutputColumn::Text(get_value) => Arc::new(StringArray::from_iter(
                    rows.map(get_value).map(|text| (!text.is_empty()).then_some(text)),
                )),
            };
            (name, array, true)
        });
        RecordBatch::try_from_iter_with_nullable(arrays)
    })
}

/// Writes each undirected edge once, as `source`, `target` and `weight`. Ids are integers if all of them are.
pub fn write_edge_list(
    &GraphExport { matrix, ids }: &GraphExport,
    file: &mut BufWriter<File>,
) -> io::Result<()> {
    let integers = ids.and_then(|ids| ids.iter().map(parse_canonical_integer).collect::<Option<Vec<i64>>>());
    let create_ids = |nodes: Vec<usize>| -> ArrayRef {
        match (&integers, ids) {
            (None, Some(ids)) => {
                Arc::new(StringArray::from_iter_values(nodes.into_iter().map(|node| ids.get(node))))
            }
            _ => {
                let get_id = |node: usize| integers.as_ref().map_or(node as i64, |integers| integers[node]);
                Arc::new(Int64Array::from_iter_values(nodes.into_iter().map(get_id)))
            }
        }
    };
    let is_directed = matrix.count_symmetric_diagonal().is_none();
    write_batches(file, matrix.size(), 64, |rows| {
        let mut entries = Vec::new();
        let mut edges = (Vec::new(), Vec::new(), Vec::new());
        for row in rows {
            matrix.fill_row(row, &mut entries);
            edges.extend(
                entries
                    .iter()
                    .map(|&(column, weight)| (row, column as usize, weight))
                    .filter(|edge| is_directed || edge.1 >= row),
            );
        }
        let (sources, targets, weights) = edges;
        let arrays = [create_ids(sources), create_ids(targets), Arc::new(Float64Array::from(weights))];
        RecordBatch::try_from_iter(zip(["source", "target", "weight"], arrays))
    })
}

/// Writes the batch of each range of `batch_rows` rows with Snappy compression, as pandas does.
fn write_batches(
    file: &mut BufWriter<File>,
    row_count: usize,
    batch_rows: usize,
    create_batch: impl Fn(Range<usize>) -> Result<RecordBatch, ArrowError>,
) -> io::Result<()> {
    let schema = create_batch(0..0).map_err(io::Error::other)?.schema();
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(GROUP_ROWS));
    for field in schema.fields().iter().filter(|field| field.data_type().is_floating()) {
        properties = properties.set_column_dictionary_enabled(field.name().as_str().into(), false);
    }
    let mut writer = ArrowWriter::try_new(file, schema, Some(properties.build()))?;
    let stage = Stage::start("writing", row_count);
    for start in (0..row_count).step_by(batch_rows) {
        let rows = start..row_count.min(start + batch_rows);
        stage.advance(rows.len()).map_err(io::Error::other)?;
        writer.write(&create_batch(rows).map_err(io::Error::other)?)?;
    }
    Ok(writer.close().map(drop)?)
}
