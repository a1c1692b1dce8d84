//! The input of a command that can work on a sketch: a sketch file, a streamed file, or points in memory.

use std::path::Path;

use super::console::{Console, format_flag};
use super::graph_source::{GraphSource, GraphSourceArgs};
use super::parse;
use super::report::PhaseTimer;
use crate::error::ensure;
use crate::io::{Annotations, Wanted, is_sketch_file, read_sketch, sample_stream, sketch_stream};
use crate::sketch::{Sketch, SketchMode, SketchQuery};
use crate::{Error, GraphOptions, Labels, Radius, Result, Schedule, Tail, limits};

/// The working memory of an analysis in memory, in addition to the points.
const MIN_BYTES_PER_POINT: f64 = 40.0;

#[derive(clap::Args)]
pub struct SketchModeArgs {
    /// Replace the points of a complete graph by a sketch, whose cost does not grow with n
    #[arg(long, default_value = "auto", value_parser = parse::choice::<SketchMode>(), help_heading = "Graph")]
    sketch: SketchMode,
}

pub enum SketchOrSource {
    /// A sketch with no points to fall back to, and its default query.
    Sketch(Sketch, SketchQuery),
    Source(GraphSource),
}

impl SketchModeArgs {
    /// Reads a sketch file or the graph's source. A file that does not fit in memory is streamed into a sketch.
    pub fn read(
        &self,
        args: &GraphSourceArgs,
        label_type: Wanted,
        console: &Console,
    ) -> Result<(SketchOrSource, Annotations, PhaseTimer)> {
        let mut graph = args.graph_args.options()?;
        let options = args.input.options(label_type);
        let mut timer = PhaseTimer::start();
        let path = args.input.points.as_deref().filter(|path| path.is_file());
        let is_complete = graph.knn.is_none() && graph.radius.is_none_or(|radius| radius == Radius::Infinite);
        let supports_sketch = self.sketch != SketchMode::Off && is_complete && !args.input.has_transform();
        let (sketch, tail) = if let Some(path) = path.filter(|path| is_sketch_file(path)) {
            let sketch = read_sketch(path)?;
            let is_valid = supports_sketch
                && graph.sigma.is_none_or(|sigma| sigma == sketch.sigma())
                && !args.input.has_selection();
            ensure!(
                is_valid,
                Option,
                "{} is a sketch of the complete graph with σ = {}; omit the options that change its points, labels or graph",
                path.display(),
                sketch.sigma()
            );
            (sketch, Tail::default())
        } else {
            let stream_path = path.filter(|_| supports_sketch);
            let result = args.read(&options, console).and_then(|(source, annotations, timer)| {
                if let (GraphSource::Points(points, _), Some(_)) = (&source, stream_path) {
                    limits::ensure_memory(
                        MIN_BYTES_PER_POINT * points.len() as f64,
                        "the graph",
                        "use fewer rows",
                    )?;
                }
                Ok((SketchOrSource::Source(source), annotations, timer))
            });
            let (Err(Error::TooLarge(_)), Some(path)) = (&result, stream_path) else { return result };
            let Some(streamed) = stream_file(path, args, &mut graph, label_type, console)? else {
                return result;
            };
            streamed
        };
        timer.read = timer.lap();
        let annotations = Annotations { features: sketch.columns().to_vec(), ..Annotations::default() };
        Ok((
            SketchOrSource::Sketch(sketch, SketchQuery { tail, graph, ..SketchQuery::default() }),
            annotations,
            timer,
        ))
    }

    /// The sketch of points in memory and its default query, if the mode selects one.
    pub fn sketch_source(
        &self,
        source: &GraphSource,
        labels: Option<&Labels>,
    ) -> Result<Option<(Sketch, SketchQuery)>> {
        let GraphSource::Points(points, options) = source else {
            ensure!(self.sketch != SketchMode::On, Option, "--sketch on requires POINTS");
            return Ok(None);
        };
        self.sketch.sketch_points(points, labels, options)
    }
}

/// The sketch of a file and its default tail. A first pass chooses σ and the dimension in `graph`. `None` above three dimensions.
fn stream_file(
    path: &Path,
    args: &GraphSourceArgs,
    graph: &mut GraphOptions,
    label_type: Wanted,
    console: &Console,
) -> Result<Option<(Sketch, Tail)>> {
    let Some((sample, row_count)) = sample_stream(path, &args.input.options(Wanted::Nothing))? else {
        return Ok(None);
    };
    let (sigma, tail) = match args.graph_args.sigma.first() {
        Some(&sigma) => (sigma, Tail::default()),
        None => {
            let schedule = Schedule::new(&sample)?;
            graph.intrinsic_dimension.get_or_insert(schedule.dimension());
            (schedule.sigma(row_count), schedule.tail(row_count))
        }
    };
    console.note("the points do not fit in memory, so they are streamed into a sketch of the complete graph");
    let (sketch, notes) = sketch_stream(path, &args.input.options(label_type), sigma)?;
    notes.iter().for_each(|note| console.note(note.render(format_flag)));
    Ok(Some((sketch, tail)))
}
