//! Labels and signals in separate files.

use std::path::Path;

use super::annotations::Annotations;
use super::join::{Key, KeyKind, NO_ROW, find_key};
use super::labels::parse_classes;
use crate::error::{bail, ensure, message};
use crate::io::cell::{format_list, is_formatted_number, quote_text};
use crate::io::formats::{LayoutHints, Role, open_table};
use crate::io::options::{Dialect, ReadOptions, Wanted};
use crate::io::source::{Source, with_path_context};
use crate::io::table::{Cells, Projection, Schema, StringColumn};
use crate::{Error, Labels, Message, Parameter, Result};

/// The file that sidecar files describe.
#[derive(Clone, Copy)]
pub struct MainFile<'a> {
    pub is_text: bool,
    /// `None` for a graph.
    pub points: Option<&'a Schema>,
}

/// A file that has been read but not yet joined.
pub struct SidecarFile<'p> {
    path: &'p Path,
    options: &'p ReadOptions,
    /// Empty for a label file.
    signal_names: Vec<String>,
    schema: Schema,
    cells: Cells,
    /// The distinct labels, and each row's index into them.
    spellings: Vec<String>,
    codes: Vec<u32>,
    /// Whether the first row was read as data without evidence for or against a header.
    may_have_header: bool,
    pub key: Option<Key>,
}

impl<'p> SidecarFile<'p> {
    /// Reads the label file, if labels are requested, and the signal files.
    pub fn read_all(
        options: &'p ReadOptions,
        signals: &[&'p str],
        main: MainFile,
        notes: &mut Vec<Message>,
    ) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        let labels = options.labels.as_deref().filter(|_| options.wanted != Wanted::Nothing);
        for (index, path) in labels.into_iter().chain(signals.iter().copied().map(Path::new)).enumerate() {
            let is_labels = index == 0 && labels.is_some();
            files.push(with_sidecar_context(path, notes, |notes| {
                Self::read(path, is_labels, options, main, notes)
            })?);
        }
        Ok(files)
    }

    fn read(
        path: &'p Path,
        is_labels: bool,
        options: &'p ReadOptions,
        main: MainFile,
        notes: &mut Vec<Message>,
    ) -> Result<Self> {
        let requested = options.label_column.as_deref().filter(|_| is_labels);
        let names = ["label", "id", "index", "node", "row"]
            .into_iter()
            .chain(requested)
            .chain(options.join_column.as_deref());
        let point_columns = main
            .points
            .into_iter()
            .flat_map(|schema| &schema.columns)
            .filter(|column| column.is_named && !column.is_numeric);
        let known_names = &Vec::from_iter(names.chain(point_columns.map(|column| &*column.name)));
        let role = if main.points.is_some() { Role::Sidecar } else { Role::Nodes };
        let dialect = &resolve_dialect(options, main);
        let reader = open_table(Source::open(path)?, &LayoutHints { dialect, role, known_names }, notes)?;
        let schema = reader.schema.clone();
        let has_header = schema.columns[0].is_named;

        let label = if is_labels { schema.find_label_column(requested)? } else { None };
        let key = find_key(&schema, label, main.points, options)?;
        let key_column = key.map(|(column, _)| column);
        let mut data = schema.select_columns(|column| !column.is_index);
        data.retain(|&column| Some(column) != key_column);
        let mut projection =
            Projection { strings: key_column.into_iter().collect(), ..Projection::default() };
        if is_labels {
            let column = match (label, &data[..]) {
                (Some(column), _) | (None, &[column]) => column,
                _ => schema.reject_label_columns(&schema.select_columns(|_| true))?,
            };
            projection.add_labels(Some(column), options);
        } else {
            projection.allows_missing_numbers = options.allows_missing_signals;
            projection.numbers = data.clone();
            projection.numbers.retain(|&column| schema.columns[column].is_numeric || data.len() == 1);
            let names = schema.format_names();
            ensure!(!projection.numbers.is_empty(), Input, "none of the columns {names} is a numeric signal");
        }
        data.retain(|column| !projection.iter().any(|used| used == *column));
        if !data.is_empty() && (key.is_none() || !is_labels) {
            let names = format_list(&schema.get_names(&data));
            notes.push(message!("the columns {names} are not used; if one identifies the rows, pass it to {option}"; option = Parameter::JoinColumn));
        }
        let stem = path.file_prefix().filter(|stem| *stem != "-");
        let stem = stem.map_or("signal".into(), |stem| stem.to_string_lossy());
        let signal_names = match schema.get_names(&projection.numbers) {
            names if has_header => names,
            names if names.len() == 1 => vec![stem.into()],
            names => names.iter().map(|name| format!("{stem}{name}")).collect(),
        };
        let mut cells = reader.read(&projection, notes)?;
        let (spellings, codes) = std::mem::take(&mut cells.keys).into_dictionary();
        let key = key.zip(cells.strings.pop()).map(|((column, kind), ids)| Key {
            name: schema.columns[column].name.clone(),
            kind,
            ids,
        });
        if main.points.is_none()
            && let Some(row) = key.as_ref().and_then(|key| key.ids.iter().position(str::is_empty))
        {
            bail!(Input, "row {row} has a blank node id");
        }
        let may_have_header = schema.is_text() && !has_header && dialect.header.is_none();
        Ok(Self { path, options, signal_names, schema, cells, spellings, codes, may_have_header, key })
    }

    pub fn get_row_count(&self) -> usize {
        self.cells.row_count
    }

    /// The ids, if they name nodes instead of row numbers.
    pub fn get_node_ids(&self) -> Option<&StringColumn> {
        self.key.as_ref().filter(|key| key.kind != KeyKind::Row).map(|key| &key.ids)
    }

    /// Whether the first label occurs only once, as a column name would.
    fn has_unique_first_label(&self) -> bool {
        let is_unique = |(first, others): (&u32, &[u32])| {
            !others.contains(first) && !self.spellings[*first as usize].is_empty()
        };
        self.may_have_header && self.codes.split_first().is_some_and(is_unique)
    }

    /// Removes a first row that names neither a node nor a class, such as `name,club` or pandas' `0,1`.
    pub fn remove_undetected_header(&mut self, is_node: impl Fn(&str) -> bool, notes: &mut Vec<Message>) {
        let is_candidate = self.has_unique_first_label() && self.codes.len() > 1;
        let Some(key) = self.key.as_mut().filter(|_| is_candidate) else { return };
        let names = [key.ids.get(0), &self.spellings[self.codes[0] as usize]];
        let has_text_classes = self.spellings.iter().filter(|label| is_formatted_number(label)).count() == 1;
        if (!is_node(names[0]) && !names.into_iter().any(is_formatted_number))
            || (names == ["0", "1"] && has_text_classes)
        {
            let path = self.path.display();
            notes.push(message!("{path}: read {} as the header; {option} reads it as data", format_list(&names); option = Parameter::LabelsNoHeader));
            key.ids = key.ids.iter().skip(1).collect();
            self.codes.remove(0);
            self.cells.row_count -= 1;
        }
    }

    /// Adds the file's labels or signals to `annotations`. `match_key` finds the file's row for each of `row_count` rows, whose `ids` are used in errors.
    pub fn join(
        self,
        annotations: &mut Annotations,
        row_count: usize,
        ids: Option<&StringColumn>,
        match_key: impl FnOnce(&Key, &mut Vec<Message>) -> Result<Vec<u32>>,
    ) -> Result<()> {
        let Annotations { labels, values, signals, notes, .. } = annotations;
        with_sidecar_context(self.path, notes, |notes| {
            let sources = match &self.key {
                Some(key) => match_key(key, notes)?,
                None => (self.find_first_row(row_count, notes)?..).take(row_count).collect(),
            };
            let width = self.signal_names.len();
            if width > 0 {
                if let Some(row) = sources.iter().position(|&source| source == NO_ROW) {
                    let name = ids
                        .map_or(format!("row {row}"), |ids| format!("the id {}", quote_text(ids.get(row))));
                    bail!(Input, "there is no value for {name}; a signal needs one for every row");
                }
                let values =
                    sources.iter().flat_map(|&row| &self.cells.numbers[row as usize * width..][..width]);
                signals.extend(self.signal_names, &Vec::from_iter(values.copied()));
            } else if self.options.wanted == Wanted::Values {
                *values = Some(gather_rows(&self.cells.targets, &sources, f64::NAN));
            } else {
                let codes = gather_rows(&self.codes, &sources, Labels::NONE);
                *labels = Some(parse_classes(
                    &self.spellings,
                    codes,
                    self.schema.decimal_comma,
                    self.options,
                    notes,
                )?);
            }
            Ok(())
        })
    }

    /// 1 if only the row count reveals a header, otherwise 0. Blank lines may follow the rows.
    fn find_first_row(&self, row_count: usize, notes: &mut Vec<Message>) -> Result<u32> {
        let actual = self.cells.row_count;
        let get_label = |row: usize| self.codes.get(row).map(|&code| self.spellings[code as usize].as_str());
        let name = get_label(0).filter(|label| self.has_unique_first_label() && !is_formatted_number(label));
        let first = usize::from(name.is_some() && actual > row_count);
        let is_blank = |row| {
            get_label(row) == Some("") || self.cells.targets.get(row).is_some_and(|value| value.is_nan())
        };
        let is_valid = actual >= row_count
            && (first + row_count..actual).all(|row| self.schema.is_text() && is_blank(row));
        let kind = if self.signal_names.is_empty() { "labels" } else { "values" };
        let hint = if self.may_have_header && actual == row_count + 1 {
            message!("; if the first is a column name, pass {option}"; option = Parameter::Header)
        } else {
            Message::default()
        };
        ensure!(is_valid, Input, "there are {actual} {kind} for {row_count} points, expected one per point{hint}"; hint = hint);
        if let Some(name) = name
            && first == 1
        {
            notes.push(message!("read {name:?} as the header; {option} reads it as data"; option = Parameter::NoHeader));
        } else if let Some(name) = name
            && self.spellings.len() * 10 <= actual
        {
            notes.push(message!("the label {name:?} occurs only in the first row; if it is a column name, pass {option}"; option = Parameter::Header));
        }
        Ok(first as u32)
    }
}

/// The main file's dialect applies to its sidecar files if it cannot apply to the main file itself.
fn resolve_dialect(options: &ReadOptions, main: MainFile) -> Dialect {
    let own = &options.sidecar_dialect;
    let inherited = if main.is_text { &Dialect::default() } else { &options.dialect };
    Dialect {
        delimiter: own.delimiter.or(inherited.delimiter),
        header: own.header.or(inherited.header),
        decimal_comma: own.decimal_comma.or(inherited.decimal_comma),
        encoding: own.encoding.clone().or(options.dialect.encoding.clone()),
    }
}

/// Runs `read`. Its notes and error get the file's name, and refer to the parameters for sidecar files.
fn with_sidecar_context<T>(
    path: &Path,
    notes: &mut Vec<Message>,
    read: impl FnOnce(&mut Vec<Message>) -> Result<T>,
) -> Result<T> {
    let redirect = |mut message: Message| {
        message.map_parameters(|parameter| match parameter {
            Parameter::Decimal => Parameter::LabelsDecimal,
            Parameter::Delimiter => Parameter::LabelsDelimiter,
            Parameter::Header => Parameter::LabelsHeader,
            Parameter::NoHeader => Parameter::LabelsNoHeader,
            other => other,
        });
        message
    };
    let mut file_notes = Vec::new();
    let result = with_path_context(path, || read(&mut file_notes));
    notes.extend(
        file_notes.into_iter().map(|note| message!("{}: {note}", path.display(); note = redirect(note))),
    );
    result.map_err(|error| match error {
        Error::Input(message) => Error::Input(redirect(message)),
        other => other,
    })
}

fn gather_rows<T: Copy>(values: &[T], sources: &[u32], missing: T) -> Vec<T> {
    sources.iter().map(|&row| values.get(row as usize).copied().unwrap_or(missing)).collect()
}
