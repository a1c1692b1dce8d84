//! The settings of a sweep, their defaults, and the runs that they define.

use serde_json::{Value, json};

use super::run::{RunId, RunSettings, SweepKernel, supports_sketch};
use super::schedule::{Decay, TailRule};
use super::source::SweepSource;
use crate::error::ensure;
use crate::limits::{MAX_MOMENT_ORDER, MAX_POINTS, MAX_SKETCHED_POINTS, MAX_SWEEP_RUNS};
use crate::sketch::SketchMode;
use crate::study::statistics::sort_distinct;
use crate::{
    GraphOptions, GraphPlan, LaplacianKind, Metric, Parameter, Purpose, Radius, Result, Schedule, Tail,
};

#[derive(Clone, Debug)]
pub struct Sweep {
    /// The finite sample sizes. If there is no size at all, the source chooses them.
    pub sizes: Vec<usize>,
    /// Whether to solve the population problem too.
    pub includes_infinity: bool,
    /// The orders m of the moments. If empty: the order of Remark 1 on that schedule, else 1, 2, 5, 10 and 20.
    pub orders: Vec<usize>,
    /// The runs at every size, or at each of the ascending `sizes` in turn. A whole table takes one.
    pub repeats: Vec<usize>,
    /// The values of σ at n = 2500, by default that of the [`Schedule`]. A nearest-neighbour graph has none.
    pub sigmas: Vec<f64>,
    pub decay: Decay,
    pub tail: TailRule,
    /// Without a radius, the graph is complete wherever a grid supports that, and else truncated.
    pub graph: GraphOptions,
    pub kernel: SweepKernel,
    pub laplacian: LaplacianKind,
    pub sketch: SketchMode,
    pub seed: u64,
}

impl Sweep {
    /// Validates the settings, and fills in the defaults. In format 1, the number of features chooses the graph.
    pub(super) fn resolve_defaults(&self, source: &SweepSource, is_format_1: bool) -> Result<Self> {
        let mut sweep = self.clone();
        let has_sizes = self.includes_infinity || !self.sizes.is_empty();
        sweep.sizes = if has_sizes { sort_distinct(&self.sizes) } else { source.choose_sizes() };
        sweep.orders = sort_distinct(&self.orders);
        if self.orders.is_empty() && !matches!(self.decay, Decay::Remark1 { .. }) {
            sweep.orders = vec![1, 2, 5, 10, 20];
        }
        if self.includes_infinity && self.repeats.len() == self.sizes.len() + 1 && !self.sizes.is_empty() {
            sweep.repeats.pop();
        }
        let is_paired =
            sweep.repeats.len() == 1 || sweep.sizes == self.sizes && self.sizes.len() == sweep.repeats.len();
        ensure!(is_paired, Option, "give one number of repeats, or one for each n of an ascending list");
        let is_valid = self.repeats.iter().all(|&count| count <= MAX_SWEEP_RUNS);
        ensure!(is_valid, Option, "{repeats} must be from 1 to {MAX_SWEEP_RUNS}"; repeats = Parameter::Repeats);
        let is_distinct =
            (0..self.sigmas.len()).all(|index| !self.sigmas[..index].contains(&self.sigmas[index]));
        ensure!(is_distinct, Option, "{sigma} has a value twice"; sigma = Parameter::Sigma);
        self.decay.validate()?;
        sweep.resolve_graph(source, is_format_1)?;

        let requirement = "the complete Gaussian graph in up to 3 dimensions, and at most 15 boundaries";
        if !supports_sketch(source, &sweep.graph, self.kernel) {
            ensure!(self.sketch != SketchMode::On, Option, "{on} requires {requirement}"; on = Parameter::Sketch.with("on"));
            ensure!(!self.includes_infinity, Option, "n = inf requires {requirement}");
            sweep.sketch = SketchMode::Off;
        }
        ensure!(
            !self.includes_infinity || source.get_row_count().is_none(),
            Option,
            "n = inf requires a model"
        );
        let max_size = if sweep.sketch == SketchMode::Off { MAX_POINTS as u64 } else { MAX_SKETCHED_POINTS };
        let max_size = source.get_row_count().map_or(max_size, |count| count as u64);
        let is_valid = sweep.sizes.iter().all(|&n| (2..=max_size).contains(&(n as u64)));
        ensure!(is_valid, Option, "each n must be from 2 to {max_size}");
        for variant in 0..sweep.count_variants() {
            sweep.sizes.iter().try_for_each(|&n| sweep.configure_run(source, n, variant).map(drop))?;
        }
        Ok(sweep)
    }

    fn resolve_graph(&mut self, source: &SweepSource, is_format_1: bool) -> Result<()> {
        let points = &source.pilot_points;
        let graph = GraphOptions { sigma: self.sigmas.first().copied(), ..self.graph };
        graph.check()?;
        let is_ball = self.kernel == SweepKernel::Ball;
        ensure!(
            !is_ball || graph.knn.is_none() && graph.radius.is_none(), Option, "{ball} has the radius σ, so it conflicts with {knn} and {radius}";
            ball = Parameter::Kernel.with("ball"), knn = Parameter::Knn, radius = Parameter::Radius
        );
        let is_table = source.get_row_count().is_some();
        // The whole table chooses its graph as for a bandwidth, and smaller samples follow it.
        let plan = (is_table && !is_format_1).then(|| GraphPlan::new(points, &graph, Purpose::Spectrum));
        let geometry = plan.transpose()?.and_then(|plan| plan.geometry);
        let is_high_dimensional = !graph.requests_gaussian() && points.kernel_dim() > 3 && geometry.is_none();
        if graph.knn.is_some() || is_table && !is_ball && is_high_dimensional {
            ensure!(self.decay == Decay::Default, Option, "nearest neighbours have no σ to schedule; give {sigma}"; sigma = Parameter::Sigma);
            return Ok(());
        }
        if self.sigmas.is_empty() {
            // This ball has the variance of the Gaussian.
            let factor = if is_ball { (source.get_intrinsic_dim() as f64 + 2.0).sqrt() } else { 1.0 };
            let estimated = geometry.as_ref().and_then(|geometry| geometry.schedule);
            let schedule = estimated.map_or_else(|| Schedule::new(points), Ok)?;
            self.sigmas.push(factor * schedule.reference_sigma());
            if estimated.is_some() && schedule.dimension() != points.kernel_dim() {
                self.graph.intrinsic_dimension.get_or_insert(schedule.dimension());
            }
        }
        let span_dim =
            geometry.and_then(|geometry| geometry.projected).map_or(points.dim(), |span| span.dim());
        self.graph.radius = match graph.radius {
            _ if is_ball => None,
            None if span_dim <= 3 && points.metric() != Metric::Haversine => Some(Radius::Infinite),
            None | Some(Radius::Auto) if graph.sigma.is_none() => Some(Radius::OnePercent),
            radius => radius.or(Some(Radius::Auto)),
        };
        Ok(())
    }

    /// The number of reference widths, or 1 for a graph without one.
    pub(super) fn count_variants(&self) -> usize {
        self.sigmas.len().max(1)
    }

    pub(super) fn configure_run(
        &self,
        source: &SweepSource,
        n: usize,
        variant: usize,
    ) -> Result<RunSettings> {
        let reference_sigma = self.sigmas.get(variant);
        let factor = reference_sigma.map_or(1.0, |_| {
            self.decay.compute_factor(n, self.graph.intrinsic_dimension.unwrap_or(source.get_intrinsic_dim()))
        });
        let graph = GraphOptions { sigma: reference_sigma.map(|sigma| sigma * factor), ..self.graph };
        let scheduled_order = self.decay.get_order(n as f64).filter(|_| self.orders.is_empty());
        let orders = Vec::from_iter(self.orders.iter().copied().chain(scheduled_order));
        ensure!(
            orders.iter().all(|&m| m <= MAX_MOMENT_ORDER),
            Option,
            "each m must be from 1 to {MAX_MOMENT_ORDER}"
        );
        let tail = Tail::new(self.tail.compute_tail(factor))?;
        Ok(RunSettings {
            graph,
            kernel: self.kernel,
            laplacian: self.laplacian,
            sketch: self.sketch,
            tail,
            orders,
        })
    }

    /// Every run, by variant, size and repeat.
    pub(super) fn list_runs(&self, source: &SweepSource) -> Vec<RunId> {
        let mut runs = Vec::new();
        for variant in 0..self.count_variants() {
            for (&n, &repeats) in self.sizes.iter().zip(self.repeats.iter().cycle()) {
                let repeats = if source.get_row_count() == Some(n) { 1 } else { repeats };
                runs.extend((0..repeats).map(|repeat| RunId { n, repeat, variant }));
            }
        }
        runs
    }

    /// All that the runs depend on.
    pub(super) fn to_json(&self, source: &SweepSource) -> Value {
        let GraphOptions { radius, weights, knn, operator, .. } = self.graph;
        let radius = radius.map(|radius| match radius {
            Radius::Auto => json!("auto"),
            Radius::OnePercent => json!("1%"),
            Radius::Fixed(radius) => json!(radius),
            Radius::Infinite => json!("inf"),
        });
        // Machines that share a directory may differ in the last bits of a σ that they choose.
        let sigmas = self.sigmas.iter().map(|sigma| format!("{sigma:.9e}"));
        let sigma = sigmas.reduce(|list, sigma| format!("{list},{sigma}"));
        let repeats = if let [count] = self.repeats[..] { json!(count) } else { json!(self.repeats) };
        let mut settings = json!({
            "source": source.compute_identity(), "n": self.sizes, "m": self.orders, "repeats": repeats,
            "schedule": self.decay, "sigma": sigma, "tail": self.tail, "radius": radius, "weights": weights,
            "knn": knn, "operator": operator, "seed": self.seed,
            "kernel": self.kernel, "laplacian": self.laplacian, "sketch": self.sketch,
        });
        if let Some(dimension) = self.graph.intrinsic_dimension {
            settings["intrinsic_dimension"] = json!(dimension);
        }
        settings
    }
}
