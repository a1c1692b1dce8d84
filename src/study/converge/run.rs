//! One run of a sweep: draws points, builds their graph or sketch, and measures each class.

use std::f64::consts::TAU;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::source::{SourceKind, SweepSource};
use crate::models::compute_ball_volume;
use crate::numeric::random::derive;
use crate::sketch::{Population, Sketch, SketchAnalysis, SketchMode, SketchQuery};
use crate::{ClassBandwidth, GraphOptions, Laplacian, LaplacianKind, Purpose, Radius, Result, Tail, Weights};

/// Up to this size, a run falls back to the exact graph if its sketch is slower or inaccurate.
const MAX_FALLBACK_POINTS: usize = 30_000_000;
/// From this mean weight of a node, the degrees alone give the label share.
const MIN_WEIGHT_WITHOUT_PROBES: usize = 1000;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SweepKernel {
    Gaussian,
    /// Constant within the radius σ, with integral 1.
    Ball,
}

/// Identifies a run within its sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunId {
    pub n: usize,
    pub repeat: usize,
    /// The index of its reference σ. Runs that differ only in this have the same points.
    #[serde(default)]
    pub variant: usize,
}

/// The settings at one n and one reference σ.
#[derive(Clone, PartialEq)]
pub struct RunSettings {
    pub graph: GraphOptions,
    pub kernel: SweepKernel,
    pub laplacian: LaplacianKind,
    /// `Off` if the graph does not support a sketch.
    pub sketch: SketchMode,
    pub tail: Tail,
    /// The orders m of the moments, ascending.
    pub orders: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct RunResult {
    pub job: RunId,
    pub sigma: Option<f64>,
    pub tail: f64,
    pub orders: Vec<usize>,
    pub graph: Value,
    pub classes: Vec<ClassResult>,
    /// The time to sample and build the graph. It is not saved, so that equal runs give equal files.
    #[serde(skip)]
    pub build_seconds: f64,
}

/// One class in one run.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClassResult {
    pub class: String,
    /// ω_m for each of the run's orders.
    pub omega: Vec<f64>,
    pub bandwidth: f64,
    pub converged: bool,
    /// `1ᵀL1 / n`.
    pub cut: f64,
    pub label_share: f64,
}

impl RunSettings {
    /// Whether a run of `n` points of a model streams them into a sketch.
    pub fn is_streamed(&self, source: &SweepSource, n: usize) -> bool {
        source.get_row_count().is_none() && self.sketch.applies_to(n)
    }

    /// Part `part[0]` of `part[1]` of the sketch of a streamed run.
    pub fn draw_sketch(
        &self,
        source: &SweepSource,
        n: usize,
        seed: u64,
        part: [usize; 2],
    ) -> Result<Option<Sketch>> {
        let (SourceKind::Model(model, boundaries), Some(sigma)) = (&source.kind, self.graph.sigma) else {
            return Ok(None);
        };
        self.is_streamed(source, n)
            .then(|| Sketch::from_model(model, boundaries, n, seed, sigma, part))
            .transpose()
    }

    /// Executes a run. `sketch` is that of its points if it is streamed, and was begun at `start`.
    pub fn execute(
        &self,
        source: &SweepSource,
        job: RunId,
        seed: u64,
        sketch: Option<Sketch>,
        start: Instant,
    ) -> Result<RunResult> {
        let mut build_seconds = start.elapsed().as_secs_f64();
        let max_nodes = self.sketch.get_max_nodes(job.n).filter(|_| job.n <= MAX_FALLBACK_POINTS);
        let query = SketchQuery { max_nodes, ..self.create_query() };
        let analysis = match (sketch, &source.kind) {
            (Some(sketch), SourceKind::Model(_, boundaries)) => {
                sketch.refine_analysis(&sketch.label_boundaries(boundaries)?, &query)?
            }
            _ => None,
        };
        let (laplacian, classes) = match analysis {
            Some(SketchAnalysis { laplacian, classes, .. }) => (laplacian, classes),
            None => self.measure_sample(source, job.n, seed, &query, &mut build_seconds)?,
        };
        Ok(RunResult {
            job,
            sigma: self.graph.sigma,
            tail: self.tail.get(),
            orders: self.orders.clone(),
            graph: self.describe_graph(&laplacian),
            classes: self.summarize_classes(source, classes, &laplacian, derive(seed, u64::MAX))?,
            build_seconds,
        })
    }

    /// The classes at n = ∞, if the graph is the complete Gaussian one of a model and σ is not too small.
    pub fn solve_population(&self, source: &SweepSource) -> Result<Option<Vec<ClassResult>>> {
        let (SourceKind::Model(model, boundaries), Some(sigma)) = (&source.kind, self.graph.sigma) else {
            return Ok(None);
        };
        if !supports_sketch(source, &self.graph, self.kernel) {
            return Ok(None);
        }
        let probabilities =
            source.classes.iter().filter_map(|class| Some(class.theory.as_ref()?.probability()));
        let truncated_mass = 1e-6 * probabilities.fold(0.1, |min: f64, p| min.min(p).min(1.0 - p));
        let query = self.create_query();
        let query = SketchQuery {
            graph: GraphOptions { operator: crate::OperatorKind::Auto, ..query.graph },
            ..query
        };
        let solution = Population { model, boundaries, truncated_mass }.solve(sigma, &query)?;
        solution
            .map(|(classes, laplacian)| self.summarize_classes(source, classes, &laplacian, 0))
            .transpose()
    }

    fn create_query(&self) -> SketchQuery {
        let order = self.orders.last().copied().unwrap_or(1);
        SketchQuery { order, tail: self.tail, laplacian: self.laplacian, graph: self.graph, max_nodes: None }
    }

    /// Measures the classes on stored points.
    fn measure_sample(
        &self,
        source: &SweepSource,
        n: usize,
        seed: u64,
        query: &SketchQuery,
        build_seconds: &mut f64,
    ) -> Result<(Laplacian, Vec<ClassBandwidth>)> {
        let start = Instant::now();
        let (points, labelings) = source.draw_sample(n, seed)?;
        if !self.is_streamed(source, n)
            && let Some((sketch, _)) = self.sketch.sketch_points(&points, labelings.first(), &self.graph)?
            && let Some(analysis) = sketch.try_analyze_classes(query)?
        {
            return Ok((analysis.laplacian, analysis.classes));
        }
        let options = match (self.kernel, self.graph.sigma) {
            // A Gaussian this wide is constant within the radius, to the precision of stored weights.
            (SweepKernel::Ball, Some(sigma)) => GraphOptions {
                sigma: Some(1e6 * sigma),
                radius: Some(Radius::Fixed(sigma)),
                weights: Some(Weights::Unit),
                ..self.graph
            },
            _ => self.graph,
        };
        let laplacian = options.laplacian(&points, Purpose::Spectrum)?.with_kind(self.laplacian)?;
        drop(points);
        *build_seconds += start.elapsed().as_secs_f64();
        let mut classes = Vec::new();
        for labels in labelings.into_iter().filter(|labels| !labels.names().is_empty()) {
            classes.extend(laplacian.classes(&labels, query.order, self.tail)?);
        }
        Ok((laplacian, classes))
    }

    fn summarize_classes(
        &self,
        source: &SweepSource,
        classes: Vec<ClassBandwidth>,
        laplacian: &Laplacian,
        seed: u64,
    ) -> Result<Vec<ClassResult>> {
        let bandwidths = Vec::from_iter(classes.iter().map(|class| class.bandwidth.value));
        let shares = match laplacian.summary().n / laplacian.len() >= MIN_WEIGHT_WITHOUT_PROBES {
            true => laplacian.count_deviation_shares(&bandwidths),
            false => laplacian
                .spectrum(&bandwidths, seed)
                .map(|spectrum| bandwidths.iter().map(|&t| spectrum.share(t).value).collect())?,
        };
        let scale = self.compute_frequency_scale(source);
        let summarize =
            |(ClassBandwidth { class, count, moments, bandwidth, .. }, label_share)| ClassResult {
                class,
                omega: self.orders.iter().map(|&m| scale * moments.omega(m)).collect(),
                bandwidth: scale * bandwidth.value,
                converged: bandwidth.converged,
                cut: scale * moments.omega(1) * count as f64 / laplacian.summary().n as f64,
                label_share,
            };
        Ok(classes.into_iter().zip(shares).map(summarize).collect())
    }

    /// The factor that gives the kernel the integral 1 over the support, so that a degree is a density.
    fn compute_frequency_scale(&self, source: &SweepSource) -> f64 {
        let dim = source.get_intrinsic_dim();
        let is_density =
            self.laplacian == LaplacianKind::Combinatorial && self.graph.weights != Some(Weights::Unit);
        match (self.graph.sigma.filter(|_| is_density), self.kernel) {
            (None, _) => 1.0,
            (Some(sigma), SweepKernel::Ball) => (compute_ball_volume(dim) * sigma.powi(dim as i32)).recip(),
            (Some(_), SweepKernel::Gaussian) if self.graph.intrinsic_dimension.is_some() => 1.0,
            (Some(sigma), SweepKernel::Gaussian) => {
                (TAU.sqrt() * sigma).powi((source.pilot_points.kernel_dim() - dim) as i32)
            }
        }
    }

    fn describe_graph(&self, laplacian: &Laplacian) -> Value {
        let mut graph = json!(laplacian.summary());
        let n = laplacian.summary().n as f64;
        if n > f64::from(u32::MAX) {
            graph["edges"] = json!(n * (n - 1.0) / 2.0);
        }
        if self.kernel == SweepKernel::Ball {
            graph["kind"] = json!(self.kernel);
            graph["sigma"] = json!(self.graph.sigma);
            graph["weights"] = json!(self.graph.weights.unwrap_or(Weights::Density));
            graph["dropped_mass"] = json!(0.0);
        }
        graph
    }
}

/// Whether the graph is the complete Gaussian one in up to three dimensions.
pub fn supports_sketch(source: &SweepSource, graph: &GraphOptions, kernel: SweepKernel) -> bool {
    kernel == SweepKernel::Gaussian
        && graph.radius == Some(Radius::Infinite)
        && source.pilot_points.dim() <= 3
        && source.pilot_points.metric() != crate::Metric::Haversine
        && (source.get_row_count().is_some() || source.classes.len() <= Sketch::MAX_BOUNDARIES)
}
