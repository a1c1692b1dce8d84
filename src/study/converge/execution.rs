//! Executes the runs of a sweep or of a shard that are not saved yet.

use std::time::Instant;

use super::figures;
use super::run::{RunId, RunResult, RunSettings};
use super::source::SweepSource;
use super::store::RunStore;
use super::summary::SweepSummary;
use super::sweep::Sweep;
use crate::progress::Stage;
use crate::sketch::{Sketch, SketchMode};
use crate::study::OutputDirectory;
use crate::study::statistics::derive_run_seed;
use crate::{Result, limits};

/// A lower bound, so that a run which cannot fit is rejected before the small ones execute.
const MIN_BYTES_PER_POINT: f64 = 50.0;
/// From this size, every shard draws a part of each run. Smaller streamed runs are split only if there
/// are fewer of their size than shards.
const MIN_ALWAYS_SPLIT_POINTS: usize = 1_000_000_000;

/// One of `count` shares of a sweep, which are about equal in cost.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

struct Executor<'a> {
    sweep: Sweep,
    source: &'a SweepSource<'a>,
    store: Option<RunStore<'a>>,
}

/// Executes the runs and summarises them. With a directory, it resumes from the saved runs, saves each
/// new one, and writes the tables and figures.
pub fn run_sweep(
    sweep: &Sweep,
    source: &SweepSource,
    directory: Option<&OutputDirectory>,
) -> Result<SweepSummary> {
    let executor = Executor::new(sweep, source, directory)?;
    let runs = executor.complete_runs(&executor.sweep.list_runs(source))?;
    let summary = SweepSummary::new(&executor.sweep, source, &runs)?;
    directory.map(|directory| figures::write_results(&summary, directory)).transpose()?;
    Ok(summary)
}

/// Executes and saves one shard. Returns the numbers of its whole runs and of its parts of split runs.
pub fn run_shard(
    sweep: &Sweep,
    source: &SweepSource,
    directory: &OutputDirectory,
    shard: Shard,
) -> Result<[usize; 2]> {
    let executor = Executor::new(sweep, source, Some(directory))?;
    let jobs = executor.sweep.list_runs(source);
    let mut whole = Vec::new();
    let mut split = Vec::new();
    for jobs in jobs.chunk_by(|a, b| (a.n, a.variant) == (b.n, b.variant)) {
        let n = jobs[0].n;
        let is_split = executor.configure(jobs[0])?.is_streamed(source, n)
            && (jobs.len() < shard.count || n >= MIN_ALWAYS_SPLIT_POINTS);
        if is_split { split.extend(jobs) } else { whole.extend(jobs) }
    }
    let whole = Vec::from_iter(whole.into_iter().skip(shard.index).step_by(shard.count));
    executor.complete_runs(&whole)?;
    let store = RunStore(directory);
    let part = [shard.index, shard.count];
    for &job in &split {
        if store.load_run(job)?.is_none()
            && store.load_part(job, part)?.is_none()
            && let Some(sketch) =
                executor.configure(job)?.draw_sketch(source, job.n, executor.get_seed(job), part)?
        {
            store.save_part(job, part, &sketch)?;
        }
    }
    Ok([whole.len(), split.len()])
}

/// Whether release 0.1.0 began `directory`, so that its defaults apply.
pub fn is_format_1(directory: Option<&OutputDirectory>) -> Result<bool> {
    let saved = directory.map(|directory| RunStore(directory).load_settings()).transpose()?;
    Ok(matches!(saved, Some(Some((1, _)))))
}

impl<'a> Executor<'a> {
    fn new(
        requested: &Sweep,
        source: &'a SweepSource<'a>,
        directory: Option<&'a OutputDirectory>,
    ) -> Result<Self> {
        let mut sweep = requested.resolve_defaults(source, is_format_1(directory)?)?;
        let store = directory.map(RunStore);
        // A directory of format 1 is completed as it was begun: without sketches, and with its own default σ.
        if let Some((1, saved)) = store.as_ref().map(RunStore::load_settings).transpose()?.flatten() {
            if sweep.sketch == SketchMode::Auto {
                sweep.sketch = SketchMode::Off;
            }
            if requested.sigmas.is_empty() && saved["sigma"] != sweep.to_json(source)["sigma"] {
                sweep.sigmas = Vec::from_iter(saved["sigma"].as_str().and_then(|sigma| sigma.parse().ok()));
            }
        }
        store.as_ref().map(|store| store.check_settings(&sweep.to_json(source))).transpose()?;
        Ok(Self { sweep, source, store })
    }

    fn configure(&self, job: RunId) -> Result<RunSettings> {
        self.sweep.configure_run(self.source, job.n, job.variant)
    }

    fn get_seed(&self, job: RunId) -> u64 {
        derive_run_seed(self.sweep.seed, job.n, job.repeat)
    }

    fn complete_runs(&self, jobs: &[RunId]) -> Result<Vec<RunResult>> {
        let load = |&job: &RunId| self.store.as_ref().map_or(Ok(None), |store| store.load_run(job));
        let saved = jobs.iter().map(load).collect::<Result<Vec<_>>>()?;
        let missing =
            Vec::from_iter(jobs.iter().zip(&saved).filter(|(_, run)| run.is_none()).map(|(&job, _)| job));
        if let Some(&job) = missing.iter().max_by_key(|job| job.n)
            && !self.configure(job)?.is_streamed(self.source, job.n)
        {
            limits::ensure_memory(
                MIN_BYTES_PER_POINT * job.n as f64,
                &format!("a run of {} points", job.n),
                "decrease n",
            )?;
        }
        self.store.as_ref().map(|store| store.save_settings(&self.sweep.to_json(self.source))).transpose()?;

        let stage = Stage::start("sweeping", missing.iter().map(|job| job.n).sum());
        let execute = |job: RunId| {
            let start = Instant::now();
            let settings = self.configure(job)?;
            let sketch = self.complete_sketch(job, &settings)?;
            let run = settings.execute(self.source, job, self.get_seed(job), sketch, start)?;
            self.store.as_ref().map(|store| store.save_run(&run)).transpose()?;
            stage.advance(job.n).map(|()| run)
        };
        jobs.iter().zip(saved).map(|(&job, saved)| saved.map_or_else(|| execute(job), Ok)).collect()
    }

    /// The sketch of a streamed run: the merge of the parts that shards saved and of those that are missing.
    fn complete_sketch(&self, job: RunId, settings: &RunSettings) -> Result<Option<Sketch>> {
        let saved_parts = self.store.as_ref().map(|store| store.list_parts(job)).unwrap_or_default();
        let part_count = saved_parts.iter().map(|&[_, count]| count).min().unwrap_or(1);
        let mut merged: Option<Sketch> = None;
        for part in (0..part_count).map(|index| [index, part_count]) {
            let sketch = match self.store.as_ref().map_or(Ok(None), |store| store.load_part(job, part))? {
                None => settings.draw_sketch(self.source, job.n, self.get_seed(job), part)?,
                saved => saved,
            };
            match (&mut merged, sketch) {
                (Some(merged), Some(sketch)) => merged.merge(&sketch)?,
                (_, sketch) => merged = sketch,
            }
        }
        Ok(merged)
    }
}
