//! `graphband sketch`: streams files into a sketch file, and merges such files.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::console::{Console, format_flag};
use super::format::{escape_controls, format_quantity};
use super::input::InputArgs;
use super::parse;
use super::report::PhaseTimer;
use crate::error::{ensure, message};
use crate::io::{Output, Wanted, is_sketch_file, read_sketch, sketch_stream, with_path_context};
use crate::sketch::Sketch;
use crate::{Error, Result};

#[derive(clap::Args)]
#[command(after_help = "`bandwidth` and `spectrum` read a sketch in place of POINTS.

Examples:
  graphband sketch january.parquet more/ --sigma 0.02 -o points.sketch
  graphband sketch a.sketch b.sketch -o points.sketch")]
#[command(mut_arg("points", |arg| arg.required(true).index(1).help("A table of points, a sketch, or a directory of them")))]
#[command(mut_arg("standardize", |arg| arg.hide(true)), mut_arg("pca", |arg| arg.hide(true)), mut_arg("metric", |arg| arg.hide(true)))]
pub struct SketchArgs {
    #[command(flatten)]
    input: InputArgs,
    /// More of them
    #[arg(value_name = "MORE", index = 2, help_heading = None::<&str>)]
    more: Vec<PathBuf>,
    /// The width of the complete Gaussian graph; required unless an input is a sketch
    #[arg(long, value_name = "S", value_parser = parse::positive)]
    sigma: Option<f64>,
    /// The sketch to write
    #[arg(long, short, value_name = "FILE.sketch")]
    output: PathBuf,
}

pub fn run(args: SketchArgs, console: &Console) -> anyhow::Result<()> {
    let mut timer = PhaseTimer::start();
    let mut files = Vec::new();
    args.input.points.iter().chain(&args.more).try_for_each(|path| list_files(path, &mut files))?;
    let inputs = Vec::from_iter(files.iter().map(PathBuf::as_path).chain(args.input.paths()));
    let output = Output::new(&args.output, &inputs)?;
    output.select_format(&[(".sketch", ())])?;
    let sketch = args.sketch_files(&files, console)?;
    timer.read = timer.lap();
    output.write_bytes(sketch.to_bytes()?)?;
    timer.write = timer.lap();

    let unlabeled = sketch.count_rows()?[0];
    let results = json!({
        "n": sketch.row_count(), "d": sketch.columns().len(), "sigma": sketch.sigma(), "features": sketch.columns(),
        "cells": sketch.cell_count(), "classes": sketch.get_labels()?.names(), "unlabeled": unlabeled,
        "files": files.len(), "notes": console.notes(), "seconds": timer,
    });
    let text = format!(
        "wrote {} of {} ({unlabeled} unlabelled) from {} to {}",
        format_quantity(sketch.cell_count(), "cell"),
        format_quantity(sketch.row_count() as usize, "row"),
        format_quantity(files.len(), "file"),
        args.output.display()
    );
    console.print_result(&results, escape_controls(&text))
}

impl SketchArgs {
    fn sketch_files(&self, files: &[PathBuf], console: &Console) -> Result<Sketch> {
        ensure!(
            !self.input.has_transform(),
            Option,
            "a stream cannot be standardised, projected or given another metric"
        );
        let options = self.input.options(Wanted::Classes);
        let (sketches, tables): (Vec<_>, Vec<_>) = files.iter().partition(|path| is_sketch_file(path));
        ensure!(
            options.labels.is_none() || tables.len() == 1,
            Option,
            "--labels requires exactly one table of points"
        );
        let mut merged: Option<Sketch> = None;
        for (index, path) in sketches.iter().chain(&tables).enumerate() {
            let sketch = if index < sketches.len() {
                read_sketch(path)?
            } else {
                let sigma = self.sigma.or(merged.as_ref().map(Sketch::sigma));
                let sigma = sigma
                    .ok_or_else(|| Error::Option("--sigma is required to sketch a table of points".into()))?;
                let (sketch, notes) = sketch_stream(path, &options, sigma)?;
                let notes = notes.iter().map(|note| note.render(format_flag));
                notes.filter(|note| !console.notes().contains(note)).for_each(|note| console.note(note));
                sketch
            };
            let sigma = sketch.sigma();
            ensure!(
                self.sigma.is_none_or(|requested| requested == sigma),
                Input,
                "{} has σ = {sigma}, which differs from --sigma",
                path.display()
            );
            match &mut merged {
                Some(merged) => with_path_context(path, || merged.merge(&sketch))?,
                None => merged = Some(sketch),
            }
        }
        merged.ok_or_else(|| Error::Input(message!("the directory has no files")))
    }
}

/// Appends `path`, or the files below it in order. Names that start with `.` or `_` are metadata by the
/// convention of Spark, Dask and Arrow.
fn list_files(path: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let entries = path.read_dir().and_then(|entries| entries.collect::<std::io::Result<Vec<_>>>());
    let mut entries = entries.map_err(|cause| Error::File { path: path.into(), cause })?;
    entries.retain(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_']));
    entries.sort_by_key(|entry| entry.file_name());
    entries.iter().try_for_each(|entry| list_files(&entry.path(), files))
}
