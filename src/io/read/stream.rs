//! Tables of any size, read in batches with bounded memory, and sketch files.

use std::io::Read;
use std::path::Path;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{Scope, ScopedJoinHandle};

use indexmap::IndexSet;

use super::columns::select_features;
use super::labels::parse_classes;
use crate::error::{ensure, message};
use crate::io::formats::{LayoutHints, Role, open_stream};
use crate::io::options::{Dialect, ReadOptions, Wanted};
use crate::io::source::{Source, open_file, with_path_context};
use crate::io::table::{Cells, Projection, Schema};
use crate::limits::MAX_CLASSES;
use crate::sketch::Sketch;
use crate::{Error, Message, Parameter, Points, Result};

/// The rows of a pilot sample number from half of this to this.
const MAX_SAMPLE_ROWS: usize = 1 << 18;

/// What is known of a table once it has been read.
struct StreamMetadata {
    features: Vec<String>,
    decimal_comma: bool,
    notes: Vec<Message>,
}

/// A table that a thread reads ahead by a few batches.
struct TableStream<'scope> {
    batches: Receiver<Cells>,
    reader: ScopedJoinHandle<'scope, Result<StreamMetadata>>,
}

impl<'scope> TableStream<'scope> {
    fn open(
        scope: &'scope Scope<'scope, '_>,
        path: &'scope Path,
        options: &'scope ReadOptions,
        role: Role,
    ) -> Result<Self> {
        let (sink, batches) = sync_channel(4);
        // Its workers block on the channel, so they must not be those of the consumer or of another table.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads().min(8)).build();
        let pool = pool.map_err(|cause| Error::TooLarge(message!("{cause}; use fewer threads")))?;
        let read = move || {
            let mut notes = Vec::new();
            let names = options.columns.iter().chain(&options.ignore).chain(&options.label_column);
            let known_names = &Vec::from_iter(names.map(String::as_str).chain(["label", "id", "index"]));
            let sidecar_dialect =
                Dialect { encoding: options.dialect.encoding.clone(), ..options.sidecar_dialect.clone() };
            let dialect = if role == Role::Points { &options.dialect } else { &sidecar_dialect };
            let reader =
                open_stream(Source::open(path)?, &LayoutHints { dialect, role, known_names }, &mut notes)?;
            let schema = reader.schema.clone();
            let projection = Projection {
                sink: Some(sink.clone()),
                ..select_columns(&schema, options, role, &mut notes)?
            };
            // A format that cannot be read in batches returns all its rows.
            let remainder = reader.read(&projection, &mut notes)?;
            ensure!(
                remainder.points.is_none(),
                Input,
                "this format cannot be streamed; save the points as .npy or Parquet"
            );
            sink.send(remainder).map_err(|_| Error::Cancelled)?;
            Ok(StreamMetadata {
                features: schema.get_names(&projection.features),
                decimal_comma: schema.decimal_comma,
                notes,
            })
        };
        Ok(Self { batches, reader: scope.spawn(move || with_path_context(path, || pool.install(read))) })
    }

    /// Stops the reader, and returns its result.
    fn close(self) -> Result<StreamMetadata> {
        drop(self.batches);
        self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

fn select_columns(
    schema: &Schema,
    options: &ReadOptions,
    role: Role,
    notes: &mut Vec<Message>,
) -> Result<Projection> {
    let requested = options.label_column.as_deref();
    if role == Role::Points {
        let label = schema.find_label_column(requested.filter(|_| options.labels.is_none()))?;
        let label = label.or(requested.and_then(|name| schema.find_columns_by_name(name).first().copied()));
        let mut projection = select_features(schema, options, label, notes)?;
        projection.add_labels(label.filter(|_| options.labels.is_none()), options);
        return Ok(projection);
    }
    let keys = schema.select_columns(|_| true);
    ensure!(
        keys.len() == 1,
        Input,
        "a stream joins labels by position, so their file must have exactly one column"
    );
    Ok(Projection { keys, ..Projection::default() })
}

/// Every k-th row of a table, and its row count. `None` above three dimensions.
pub fn sample_stream(path: &Path, options: &ReadOptions) -> Result<Option<(Points<'static>, usize)>> {
    std::thread::scope(|scope| {
        let stream = TableStream::open(scope, path, options, Role::Points)?;
        let mut sample = Vec::new();
        let mut row_count = 0_usize;
        let mut stride = 1;
        let mut dim = 1;
        for batch in stream.batches.iter().filter(|batch| !batch.features.is_empty()) {
            dim = batch.features.len() / batch.row_count;
            if dim > 3 {
                return Ok(None);
            }
            let rows = batch.features.chunks_exact(dim).skip(row_count.next_multiple_of(stride) - row_count);
            sample.extend(rows.step_by(stride).flatten());
            row_count += batch.row_count;
            while sample.len() > MAX_SAMPLE_ROWS * dim {
                sample = sample.chunks_exact(dim).step_by(2).flatten().copied().collect();
                stride *= 2;
            }
        }
        stream.close()?;
        Ok(Some((with_path_context(path, || Points::new(sample, dim))?, row_count)))
    })
}

/// The sketch of a table and of its label file, if any, with the reader's notes.
pub fn sketch_stream(path: &Path, options: &ReadOptions, sigma: f64) -> Result<(Sketch, Vec<Message>)> {
    std::thread::scope(|scope| {
        let points = TableStream::open(scope, path, options, Role::Points)?;
        let label_path = options.labels.as_deref().filter(|_| options.wanted != Wanted::Nothing);
        let sidecar =
            label_path.map(|path| TableStream::open(scope, path, options, Role::Sidecar)).transpose()?;
        let mut spellings = IndexSet::new();
        let sketch =
            with_path_context(path, || consume_batches(&points, sidecar.as_ref(), sigma, &mut spellings));
        // An error of a reader is the cause of any error of the consumer, unless that one stopped it.
        let results = [Some(points), sidecar].map(|stream| stream.map(TableStream::close).transpose());
        let [points, sidecar] =
            results.map(|result| if matches!(result, Err(Error::Cancelled)) { Ok(None) } else { result });
        let mut metadata = Vec::from_iter([points?, sidecar?].into_iter().flatten());
        let sketch = sketch?;
        let features = std::mem::take(&mut metadata[0].features);
        let mut sketch = sketch.map_or_else(|| Sketch::new(sigma, features.len()), Ok)?;
        let decimal_comma = metadata[metadata.len() - 1].decimal_comma;
        let mut notes = Vec::from_iter(metadata.into_iter().flat_map(|metadata| metadata.notes));
        let codes = (0..spellings.len() as u32).collect();
        sketch.assign_names(
            features,
            &parse_classes(&Vec::from_iter(spellings), codes, decimal_comma, options, &mut notes)?,
        )?;
        Ok((sketch, notes))
    })
}

/// Adds every row to a sketch, with code i + 1 for the i-th of `spellings`. `None` if there are no rows.
fn consume_batches(
    points: &TableStream,
    sidecar: Option<&TableStream>,
    sigma: f64,
    spellings: &mut IndexSet<String>,
) -> Result<Option<Sketch>> {
    let mut append_codes = |batch: Cells, codes: &mut Vec<u32>| {
        let (names, indices) = batch.keys.into_dictionary();
        let mapping = Vec::from_iter(names.into_iter().map(|name| spellings.insert_full(name).0 as u32 + 1));
        ensure!(spellings.len() <= MAX_CLASSES, Input, "the class count exceeds the limit of {MAX_CLASSES}");
        codes.extend(indices.iter().map(|&index| mapping[index as usize]));
        Ok(())
    };
    let mut sketch = None;
    let mut codes = Vec::new();
    let mut label_batches = sidecar.into_iter().flat_map(|stream| &stream.batches);
    let mismatch = || {
        Error::Input(message!("the file of {labels} must have one label per row"; labels = Parameter::Labels))
    };
    for mut batch in points.batches.iter().filter(|batch| !batch.features.is_empty()) {
        let row_count = batch.row_count;
        let features = std::mem::take(&mut batch.features);
        let dim = features.len() / row_count;
        append_codes(batch, &mut codes)?;
        while sidecar.is_some() && codes.len() < row_count {
            append_codes(label_batches.next().ok_or_else(mismatch)?, &mut codes)?;
        }
        codes.resize(codes.len().max(row_count), 0);
        let sketch = match &mut sketch {
            Some(sketch) => sketch,
            None => sketch.insert(Sketch::new(sigma, dim)?),
        };
        sketch.add_points(Points::new(features, dim)?.coordinates(), &codes[..row_count])?;
        codes.drain(..row_count);
    }
    label_batches.try_for_each(|batch| {
        if codes.is_empty() { append_codes(batch, &mut codes) } else { Err(mismatch()) }
    })?;
    if codes.is_empty() { Ok(sketch) } else { Err(mismatch()) }
}

/// Whether `path` has the extension of a sketch, or is a regular file with its signature.
pub fn is_sketch_file(path: &Path) -> bool {
    let mut prefix = [0; Sketch::SIGNATURE.len()];
    let mut has_signature = || {
        open_file(path)
            .is_ok_and(|mut file| file.read_exact(&mut prefix).is_ok() && prefix == Sketch::SIGNATURE)
    };
    path.extension().is_some_and(|extension| extension == "sketch") || path.is_file() && has_signature()
}
