//! A table of points: assigns its columns to features, labels, signals and row names.

use std::path::Path;

use super::annotations::Annotations;
use super::columns::ColumnPlan;
use super::join::KeyKind;
use super::labels::parse_classes;
use super::sidecar::{MainFile, SidecarFile};
use crate::error::{ensure, message};
use crate::io::cell::{format_list, quote_text};
use crate::io::formats::{LayoutHints, Role, open_table};
use crate::io::options::ReadOptions;
use crate::io::source::{Source, with_path_context};
use crate::io::table::{StringColumn, TableReader};
use crate::learn::Features;
use crate::numeric::parallel;
use crate::{Parameter, Points, Result};

/// Reads points from a table in any supported format. `-` is standard input.
///
/// The format is detected from the contents. The features are the numeric columns other than the
/// labels, the signals and a row index.
///
/// ```
/// use graphband::io::{ReadOptions, Wanted, read_points};
///
/// # let directory = tempfile::tempdir().unwrap();
/// # let path = directory.path().join("trees.csv");
/// std::fs::write(&path, "id;height;Label\n1;21,5;oak\n2;18;\n").unwrap();
/// let options = ReadOptions { wanted: Wanted::Classes, ..Default::default() };
/// let (points, annotations) = read_points(&path, &options)?;
/// assert_eq!(points.coordinates(), [21.5, 18.0]);
/// assert_eq!(annotations.labels.unwrap().names(), ["oak"]);
/// # Ok::<(), graphband::Error>(())
/// ```
pub fn read_points(path: impl AsRef<Path>, options: &ReadOptions) -> Result<(Points<'static>, Annotations)> {
    let (features, annotations) = read_columns(path.as_ref(), options, false)?;
    Ok((features.into_numbers()?, annotations))
}

/// As [`read_points`], for learning from an ordinary table. Numbers may be missing, text columns with a few
/// levels are categorical features, and integer columns that are named as keys or dates are no features.
pub fn read_features(
    path: impl AsRef<Path>,
    options: &ReadOptions,
) -> Result<(Features<'static>, Annotations)> {
    read_columns(path.as_ref(), options, true)
}

/// [`read_features`] if `is_mixed`, and otherwise [`read_points`].
pub fn read_columns(
    path: &Path,
    options: &ReadOptions,
    is_mixed: bool,
) -> Result<(Features<'static>, Annotations)> {
    let mut annotations = Annotations::default();
    let notes = &mut annotations.notes;
    let names = [&options.columns, &options.ignore, &options.signals, &options.categorical]
        .into_iter()
        .flatten()
        .chain(&options.label_column);
    let known_names = &Vec::from_iter(names.map(String::as_str).chain(["label", "id", "index"]));
    let hints = LayoutHints { dialect: &options.dialect, role: Role::Points, known_names };
    let reader = with_path_context(path, || open_table(Source::open(path)?, &hints, notes))?;
    let schema = reader.schema.clone();

    let is_path = |name: &&str| {
        schema.find_columns_by_name(name).is_empty() && (*name == "-" || Path::new(name).exists())
    };
    let (signal_paths, signals): (Vec<_>, Vec<_>) =
        options.signals.iter().map(String::as_str).partition(is_path);
    let main = MainFile { is_text: schema.is_text(), points: Some(&schema) };
    let sidecars = SidecarFile::read_all(options, &signal_paths, main, notes)?;
    let get_shared_column = |file: &SidecarFile| match file.key.as_ref()?.kind {
        KeyKind::Shared(column) => Some(column),
        _ => None,
    };
    let key_columns = Vec::from_iter(sidecars.iter().filter_map(get_shared_column));
    let (features, keys) = with_path_context(path, || {
        read_table(reader, &signals, &key_columns, options, is_mixed, &mut annotations)
    })?;
    let mut keys = keys.into_iter();
    for file in sidecars {
        let shared =
            get_shared_column(&file).and_then(|column| Some((&schema.columns[column], keys.next()?)));
        file.join(
            &mut annotations,
            features.row_count(),
            shared.as_ref().map(|shared| &shared.1),
            |key, notes| match &shared {
                Some((column, ids))
                    if column.is_index && !key.name.eq_ignore_ascii_case("id") && key.has_same_order(ids) =>
                {
                    Ok((0..features.row_count() as u32).collect())
                }
                Some((column, ids)) => {
                    if key.ids != *ids {
                        notes.push(message!("the rows are matched by the column {:?}", column.name));
                    }
                    key.match_ids(ids)
                }
                None => key.match_row_numbers(features.row_count(), options.id_base, notes),
            },
        )?;
    }
    Ok((features, annotations))
}

/// Returns the features, and the values of `key_columns`, to which sidecar files refer.
fn read_table(
    reader: TableReader,
    signals: &[&str],
    key_columns: &[usize],
    options: &ReadOptions,
    is_mixed: bool,
    annotations: &mut Annotations,
) -> Result<(Features<'static>, Vec<StringColumn>)> {
    let mut schema = reader.schema.clone();
    key_columns.iter().for_each(|&column| schema.columns[column].is_index = true);
    let notes = &mut annotations.notes;
    let requested = options.label_column.as_deref();
    let label = if options.labels.is_some() {
        // `label_column` refers to the label file, but a column of that name is still not a feature.
        let mut matches =
            requested.into_iter().chain(["label"]).flat_map(|name| schema.find_columns_by_name(name));
        matches.find(|&index| schema.columns[index].is_named)
    } else {
        schema.find_label_column(requested)?
    };
    let plan = ColumnPlan::new(&schema, options, label, schema.resolve_columns(signals)?, is_mixed, notes)?;
    let mut projection = plan.projection.clone();
    projection.add_labels(label.filter(|_| options.labels.is_none()), options);
    let passthrough_names = schema.get_names(&projection.strings);
    projection.strings.extend(plan.candidates.iter().map(|candidate| &candidate.0).chain(key_columns));

    let cells = reader.read(&projection, notes)?;
    ensure!(cells.row_count > 0, Input, "there are no rows below the header");
    let mut strings = cells.strings.into_iter();
    annotations.features = schema.get_names(&projection.features);
    annotations.passthrough = passthrough_names.into_iter().zip(&mut strings).collect();
    annotations.signals.extend(schema.get_names(&projection.numbers), &cells.numbers);
    annotations.values = projection.targets.map(|_| cells.targets);
    if !projection.keys.is_empty() {
        let (spellings, codes) = cells.keys.into_dictionary();
        annotations.labels = Some(parse_classes(&spellings, codes, schema.decimal_comma, options, notes)?);
    }
    let texts = Vec::from_iter(strings.by_ref().take(plan.candidates.len()));
    let categories = plan.detect_categories(&schema, &texts, notes)?;
    let dim = projection.features.len();
    let numeric = match cells.points {
        Some(points) => Some(points.into()),
        None if dim == 0 => None,
        None if is_mixed
            && parallel::find_first_failing(&cells.features, |value| !value.is_nan()).is_some() =>
        {
            Some(Features::from_incomplete(cells.features, dim)?)
        }
        None => Some(Points::new(cells.features, dim)?.into()),
    };
    // A sparse matrix has one name for all of its columns.
    let add_names = |numeric: Features<'static>| match numeric.numbers().is_some_and(Points::is_sparse) {
        true => Ok(numeric),
        false => numeric.with_names(annotations.features.clone()),
    };
    let numeric = numeric.map(add_names).transpose()?;
    let mut features = Features::combine(numeric, categories)?;
    if is_mixed && options.columns.is_empty() {
        let keys = features.remove_keys()?;
        if !keys.is_empty() {
            notes.push(message!("not features (a key or a date): {}", format_list(&keys)));
            annotations.features = features.numeric_names().to_vec();
        }
    }
    annotations.categories = features.categorical_names();
    let missing_counts = features.count_missing();
    if !missing_counts.is_empty() {
        let columns = annotations.features.iter().zip(&missing_counts).filter(|(_, count)| **count > 0);
        let names = format_list(&Vec::from_iter(columns.map(|(name, _)| name)));
        notes.push(message!(
            "replaced {} missing value(s) in {names} by the column's mean",
            missing_counts.iter().sum::<usize>()
        ));
    }
    let Some(points) = features.numbers() else { return Ok((features, strings.collect())) };
    if schema.is_text()
        && !options.keep_totals
        && has_totals_row(points, |offset| features.is_missing(offset))
    {
        let row = points.len() - 1;
        let message = message!("row {row}, the last, equals the column totals; remove it, or pass {option} if it is a point"; option = Parameter::KeepTotals);
        // In a single column of small integers, the sum can match by chance.
        let may_be_chance = points.dim() == 1
            && schema.columns.len() == 1 + usize::from(label.is_some())
            && points.coordinates().iter().all(|value| value.fract() == 0.0);
        ensure!(may_be_chance, Input, "{message}"; message = message);
        notes.push(message);
    }
    if options.columns.is_empty()
        && let Some(feature) = find_row_counter(points)
    {
        let name = quote_text(&annotations.features[feature]);
        notes.push(message!("the feature {name} counts the rows; if it is an index, exclude it with {option}"; option = Parameter::Ignore));
    }
    Ok((features, strings.collect()))
}

/// One of several features that increases by 1 from each row to the next.
fn find_row_counter(points: &Points) -> Option<usize> {
    if points.is_sparse() || points.dim() == 1 || points.len() < 10 {
        return None;
    }
    let mut axes = Vec::from_iter(0..points.dim());
    let mut buffer = Vec::new();
    let has_counter = (1..points.len()).all(|row| {
        let (previous, next) = points.read_rows(row - 1..row + 1, &mut buffer).split_at(points.dim());
        axes.retain(|&axis| next[axis] == previous[axis] + 1.0);
        !axes.is_empty()
    });
    has_counter.then(|| axes[0])
}

/// Whether the last row is the sum of the others, as in a spreadsheet. Missing cells are skipped.
fn has_totals_row(points: &Points, is_missing: impl Fn(usize) -> bool) -> bool {
    let get_others = || points.rows().take(points.len() - 1);
    let last = points.row(points.len() - 1);
    let get_present =
        |row: usize, axis: usize| (!is_missing(row * points.dim() + axis)).then(|| points.row(row)[axis]);
    let totals = (0..points.dim()).filter_map(|axis| Some((axis, get_present(points.len() - 1, axis)?)));
    let is_total = |(axis, total): (usize, f64)| {
        let sum: f64 = (0..points.len() - 1).filter_map(|row| get_present(row, axis)).sum();
        (sum - total).abs() <= 1e-5 * total.abs()
    };
    // Fewer rows sum by chance, and more do not fit in a spreadsheet.
    (8..=1 << 20).contains(&points.len())
        && totals.clone().all(is_total)
        && totals.clone().any(|(_, total)| total != 0.0)
        // A duplicate of the only non-zero row is not a total.
        && get_others().all(|row| row != last)
}
