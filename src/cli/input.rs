//! The input options, shared by every command that reads points.

use std::path::{Path, PathBuf};

use super::console::Console;
use super::format::format_count;
use super::parse;
use crate::error::ensure;
use crate::io::cell::format_list;
use crate::io::{Annotations, Dialect, ReadOptions, Wanted, read_columns};
use crate::learn::{Features, Preprocessing, Scaling};
use crate::{Error, Labels, Metric, Points, Result};

#[derive(clap::Args)]
pub struct InputArgs {
    /// A table of points: delimited text (also compressed, or - for standard input), .npy, .xlsx, Feather or Parquet
    #[arg(value_name = "POINTS")]
    pub points: Option<PathBuf>,

    /// The features, by name or by position from 0 [default: the numeric columns]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Points")]
    columns: Vec<String>,
    /// Columns that are not features
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Points")]
    ignore: Vec<String>,
    /// Scale each feature to mean 0 and variance 1
    #[arg(long, help_heading = "Points")]
    standardize: bool,
    /// Keep K principal components
    #[arg(long, value_name = "K", value_parser = parse::count, help_heading = "Points")]
    pca: Option<usize>,
    /// How distance is measured; haversine takes latitude and longitude in degrees, and gives kilometres
    #[arg(long, default_value = "euclidean", value_parser = parse::choice::<Metric>(), help_heading = "Points")]
    metric: Metric,

    /// The column of labels [default: label, in any case]
    #[arg(long, value_name = "NAME", help_heading = "Labels")]
    label_column: Option<String>,
    /// A file with one label on each row, or `id label` rows for a graph
    #[arg(long, value_name = "FILE", help_heading = "Labels")]
    labels: Option<PathBuf>,
    /// The label that denotes an unlabelled row, in addition to a blank; '' for blanks only
    #[arg(long, value_name = "VALUE", help_heading = "Labels")]
    unlabeled: Option<String>,
    /// The column that matches a label or signal file to the rows; '' for their order [default: id, row, or a shared key]
    #[arg(long, value_name = "NAME", help_heading = "Labels")]
    join_column: Option<String>,
    /// The id of the first row, if the ids in a label or signal file are row numbers [default: detected]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u32).range(..=1), help_heading = "Labels")]
    id_base: Option<u32>,

    /// The cell delimiter: one character, tab or space [default: detected]
    #[arg(long, value_name = "C", value_parser = parse_delimiter, help_heading = "Text files")]
    delimiter: Option<u8>,
    /// Read the first row as the column names
    #[arg(long, conflicts_with = "no_header", help_heading = "Text files")]
    header: bool,
    /// Read the first row as data
    #[arg(long, help_heading = "Text files")]
    no_header: bool,
    /// The decimal separator [default: detected]
    #[arg(long, value_name = "C", value_parser = [".", ","], help_heading = "Text files")]
    decimal: Option<String>,
    /// The encoding, such as windows-1252 [default: UTF-8, or as a byte-order mark says]
    #[arg(long, value_name = "NAME", help_heading = "Text files")]
    encoding: Option<String>,
    /// Read a last row that equals the column totals as a point
    #[arg(long, help_heading = "Text files")]
    keep_totals: bool,
    /// As --delimiter, for label and signal files
    #[arg(long, value_name = "C", value_parser = parse_delimiter, help_heading = "Text files")]
    labels_delimiter: Option<u8>,
    /// As --header, for label and signal files
    #[arg(long, conflicts_with = "labels_no_header", help_heading = "Text files")]
    labels_header: bool,
    /// As --no-header, for label and signal files
    #[arg(long, help_heading = "Text files")]
    labels_no_header: bool,
    /// As --decimal, for label and signal files
    #[arg(long, value_name = "C", value_parser = [".", ","], help_heading = "Text files")]
    labels_decimal: Option<String>,
}

fn parse_delimiter(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] => Ok(byte),
        _ => Err("expected one ASCII character, tab or space".into()),
    }
}

impl InputArgs {
    /// The files to be read, which no output may replace.
    pub fn paths(&self) -> Vec<&Path> {
        [&self.points, &self.labels].into_iter().flatten().map(PathBuf::as_path).collect()
    }

    /// Whether the coordinates are transformed after they are read.
    pub fn has_transform(&self) -> bool {
        self.standardize || self.pca.is_some() || self.metric != Metric::Euclidean
    }

    /// Whether an option selects features or labels.
    pub fn has_selection(&self) -> bool {
        !(self.columns.is_empty() && self.ignore.is_empty())
            || self.labels.is_some()
            || self.label_column.is_some()
            || self.unlabeled.is_some()
    }

    /// The reader's options. Set `passthrough` on the result to keep the text columns for an output.
    pub fn options(&self, wanted: Wanted) -> ReadOptions {
        ReadOptions {
            dialect: Dialect {
                delimiter: self.delimiter,
                header: (self.header || self.no_header).then_some(self.header),
                decimal_comma: self.decimal.as_deref().map(|mark| mark == ","),
                encoding: self.encoding.clone(),
            },
            sidecar_dialect: Dialect {
                delimiter: self.labels_delimiter,
                header: (self.labels_header || self.labels_no_header).then_some(self.labels_header),
                decimal_comma: self.labels_decimal.as_deref().map(|mark| mark == ","),
                encoding: None,
            },
            join_column: self.join_column.clone(),
            id_base: self.id_base,
            keep_totals: self.keep_totals,
            columns: self.columns.clone(),
            ignore: self.ignore.clone(),
            wanted,
            label_column: self.label_column.clone(),
            labels: self.labels.clone(),
            unlabeled: self.unlabeled.clone(),
            ..ReadOptions::default()
        }
    }

    /// The transforms that the options specify. The scaling is `Auto` unless it is `Standard`.
    pub fn get_preprocessing(&self) -> Result<Preprocessing> {
        let keeps_degrees = self.metric != Metric::Haversine || !(self.standardize || self.pca.is_some());
        ensure!(
            keeps_degrees,
            Option,
            "--metric haversine requires degrees, so it conflicts with --standardize and --pca"
        );
        let scaling = if self.standardize { Scaling::Standard } else { Scaling::Auto };
        Ok(Preprocessing { scaling, pca: self.pca, metric: self.metric })
    }

    /// Reads the columns as they are, and prints the reader's notes. With `is_mixed`, they may be incomplete or categorical.
    pub fn read_features(
        &self,
        options: &ReadOptions,
        is_mixed: bool,
        console: &Console,
    ) -> Result<(Features<'static>, Annotations)> {
        let path = self.points.as_ref().ok_or_else(|| Error::Option("a POINTS file is required".into()))?;
        let (features, annotations) = read_columns(path, options, is_mixed)?;
        annotations.notes.iter().for_each(|note| console.note(note.render(super::console::format_flag)));
        Ok((features, annotations))
    }

    /// Reads and transforms the points, and prints the reader's notes.
    pub fn read(&self, options: &ReadOptions, console: &Console) -> Result<(Points<'static>, Annotations)> {
        self.get_preprocessing()?;
        let (features, annotations) = self.read_features(options, false, console)?;
        let mut points = features.into_numbers()?;
        if self.standardize {
            points = points.standardized()?;
        }
        if let Some(count) = self.pca {
            points = points.pca(count)?;
        }
        Ok((points.with_metric(self.metric)?, annotations))
    }
}

/// The classes that were read, or an error that names the options for labels.
pub fn classes(annotations: &Annotations) -> Result<&Labels> {
    annotations.labels.as_ref().ok_or_else(|| create_missing_labels_error(annotations))
}

/// The rows that have a label, with a note, if some do and others do not.
pub fn list_labeled_rows(labels: &Labels, console: &Console) -> Option<Vec<u32>> {
    let rows = Vec::from_iter(labels.labeled_rows().map(|(row, _)| row));
    (1..labels.len()).contains(&rows.len()).then(|| {
        let [labeled_count, row_count] = [rows.len(), labels.len()].map(format_count);
        console.note(format_args!(
            "{labeled_count} of {row_count} rows have a label, and the graph is built on those alone"
        ));
        rows
    })
}

pub fn note_predicted_labels(row_count: usize, console: &Console) {
    let rows = super::format::format_quantity(row_count, "row");
    console.note(format_args!("predicted the labels of {rows} that had none; --labeled-only omits them"));
}

/// As [`classes`], for real labels.
pub fn values(annotations: &Annotations) -> Result<&[f64]> {
    annotations.values.as_deref().ok_or_else(|| create_missing_labels_error(annotations))
}

fn create_missing_labels_error(annotations: &Annotations) -> Error {
    let text: String = match &[&annotations.features[..], &annotations.categories].concat()[..] {
        [] => "a graph needs its labels in a file; give it with --labels".into(),
        features => format!(
            "no column is called `label` (the features are {}); name the labels with --label-column, \
             or give a file with --labels",
            format_list(features)
        ),
    };
    Error::Input(text.into())
}
