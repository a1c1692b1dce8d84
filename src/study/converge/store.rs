//! The saved runs of a sweep. Later releases must keep reading every format.
//!
//! Format 1 is `settings.json`, with the keys `format` and `settings`, and a file `runs/n<N>-r<R>.json`
//! for each finished run. Format 2 adds the settings `kernel`, `laplacian` and `sketch`, the suffix
//! `-s<V>` for each reference σ after the first, and `runs/<run>.part<I>of<N>.sketch` for a split run.

use std::io::ErrorKind;

use serde_json::{Value, json};

use super::run::{RunId, RunResult};
use crate::error::{ensure, message};
use crate::sketch::Sketch;
use crate::study::OutputDirectory;
use crate::{Error, Parameter, Result};

const FORMAT: u64 = 2;
const SETTINGS: &str = "settings.json";
const RUNS: &str = "runs";

pub struct RunStore<'a>(pub &'a OutputDirectory);

impl RunStore<'_> {
    /// The saved format and settings, with the values that format 1 implies. `None` for a new directory.
    pub fn load_settings(&self) -> Result<Option<(u64, Value)>> {
        let hint = message!("give {output} a new directory"; output = Parameter::Output);
        // A concurrent shard writes the settings before `runs`, so test them in the reverse order.
        let runs = self.0.join(RUNS);
        let has_runs = runs.exists();
        let Some(bytes) = self.read_file(SETTINGS)? else {
            ensure!(!has_runs, Input, "{} has no matching {SETTINGS}; {hint}", runs.display(); hint = hint);
            return Ok(None);
        };
        let path = self.0.join(SETTINGS);
        let saved: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let format = saved["format"].as_u64().unwrap_or(0);
        ensure!(format <= FORMAT, Input, "{} is from a later graphband; upgrade it", path.display());
        let mut settings = saved["settings"].clone();
        ensure!(format > 0 && settings.is_object(), Input, "{} is not the settings of a sweep; {hint}", path.display(); hint = hint);
        if format == 1 {
            settings["kernel"] = json!("gaussian");
            settings["laplacian"] = json!("combinatorial");
            settings["sketch"] = json!("off");
        }
        Ok(Some((format, settings)))
    }

    /// Rejects a directory with other settings. Returns whether it has any.
    pub fn check_settings(&self, settings: &Value) -> Result<bool> {
        let Some((_, saved)) = self.load_settings()? else { return Ok(false) };
        let path = self.0.join(SETTINGS);
        for (key, current) in settings.as_object().into_iter().flatten() {
            ensure!(
                saved[key] == *current, Input,
                "{} is from a sweep with other settings ({key} was {} and is now {current}); repeat its command, or give {output} a new directory",
                path.display(), saved[key]; output = Parameter::Output
            );
        }
        Ok(true)
    }

    /// Records the settings, which must precede the first run.
    pub fn save_settings(&self, settings: &Value) -> Result<()> {
        if !self.check_settings(settings)? {
            self.0.write_json(SETTINGS, &json!({ "format": FORMAT, "settings": settings }))?;
        }
        OutputDirectory::create(self.0.join(RUNS), &[]).map(drop)
    }

    /// The run's result, unless it is missing or truncated.
    pub fn load_run(&self, job: RunId) -> Result<Option<RunResult>> {
        let bytes = self.read_file(&format!("{RUNS}/{}.json", format_stem(job)))?;
        Ok(bytes
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .filter(|run: &RunResult| run.job == job))
    }

    /// Saves a result, and removes the parts of its sketch.
    pub fn save_run(&self, run: &RunResult) -> Result<()> {
        self.0.write_json(&format!("{RUNS}/{}.json", format_stem(run.job)), run)?;
        for part in self.list_parts(run.job) {
            // A part that remains only wastes space.
            let _ = std::fs::remove_file(self.0.join(&format_part_name(run.job, part)));
        }
        Ok(())
    }

    /// The index and the part count of each saved part of a run's sketch.
    pub fn list_parts(&self, job: RunId) -> Vec<[usize; 2]> {
        let prefix = format!("{}.part", format_stem(job));
        let parse = |name: &str| {
            let (index, count) = name.strip_prefix(&prefix)?.strip_suffix(".sketch")?.split_once("of")?;
            Some([index.parse().ok()?, count.parse().ok()?]).filter(|[index, count]| index < count)
        };
        let entries = self.0.join(RUNS).read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| parse(entry.file_name().to_str()?)).collect()
    }

    /// A part of a run's sketch, unless it is missing or damaged.
    pub fn load_part(&self, job: RunId, part: [usize; 2]) -> Result<Option<Sketch>> {
        Ok(self.read_file(&format_part_name(job, part))?.and_then(|bytes| Sketch::from_bytes(&bytes).ok()))
    }

    pub fn save_part(&self, job: RunId, part: [usize; 2], sketch: &Sketch) -> Result<()> {
        self.0.write(&format_part_name(job, part), &sketch.to_bytes()?)
    }

    fn read_file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.0.join(name);
        match std::fs::read(&path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::File { path, cause }),
        }
    }
}

fn format_stem(RunId { n, repeat, variant }: RunId) -> String {
    if variant == 0 { format!("n{n}-r{repeat}") } else { format!("n{n}-r{repeat}-s{variant}") }
}

fn format_part_name(job: RunId, [index, count]: [usize; 2]) -> String {
    format!("{RUNS}/{}.part{index}of{count}.sketch", format_stem(job))
}
