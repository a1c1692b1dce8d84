//! Bandwidths and spectra from a sketch, with their error estimated from two cell widths.

use super::band::Band;
use super::cells::MIN_LEVEL;
use super::data::Sketch;
use super::nodes::Nodes;
use crate::error::ensure;
use crate::graph::MAX_FULL_GRAPH_CLASSES;
use crate::points::Distinct;
use crate::{
    ClassBandwidth, Graph, GraphOptions, Labels, Laplacian, LaplacianKind, Parameter, Points, Result,
    SketchSummary, Spectrum, Tail,
};

/// The estimated relative errors up to which a sketch replaces the exact graph.
const MOMENT_TOLERANCE: f64 = 4e-4;
const BANDWIDTH_TOLERANCE: f64 = 3e-3;
/// Quantisation and rounding alone move the estimate of a long Lanczos run by about this much.
const MIN_ERROR: f64 = 3e-4;
/// Lanczos estimates on a band and on the whole graph agree only to the solver's tolerance.
const MIN_BAND_ERROR: f64 = 3e-3;
/// Above this node count, a class is measured on the band around its boundary.
const MIN_NODES_FOR_BAND: usize = 1_200_000;
/// Below this many points, the exact graph is about as fast.
const MIN_POINTS: usize = 200_000;
/// A spectrum uses the finest level with at most this many nodes.
const SPECTRUM_NODES: usize = 100_000;

/// Whether to replace the points by a sketch.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SketchMode {
    /// Where it is faster and its estimated error is within the tolerances.
    #[default]
    Auto,
    /// Always. The graph is then complete by default.
    On,
    /// Never.
    Off,
}

/// What to compute from a sketch.
#[derive(Clone, Copy, Debug)]
pub struct SketchQuery {
    /// The highest order m of the moments.
    pub order: usize,
    /// The share of energy above a bandwidth.
    pub tail: Tail,
    /// The form of the Laplacian.
    pub laplacian: LaplacianKind,
    /// The weights and the operator. σ is the sketch's, and the graph is complete.
    pub graph: GraphOptions,
    /// The node count, over all cell widths, above which the exact graph is faster, if the caller can use it.
    pub max_nodes: Option<usize>,
}

/// The result of [`Sketch::analyze_classes`].
#[derive(Clone, Debug)]
pub struct SketchAnalysis {
    /// The Laplacian on the nodes, whose summary has the estimated error.
    pub laplacian: Laplacian,
    /// The class of each node.
    pub node_labels: Labels,
    /// Each bracket is widened by the estimated error.
    pub classes: Vec<ClassBandwidth>,
    /// Whether the estimated errors are within 0.04% for the moments and 0.3% for the bandwidths.
    pub is_accurate: bool,
}

impl Default for SketchQuery {
    fn default() -> Self {
        let graph = GraphOptions::default();
        Self {
            order: 20,
            tail: Tail::default(),
            laplacian: LaplacianKind::Combinatorial,
            graph,
            max_nodes: None,
        }
    }
}

impl SketchMode {
    /// Whether to sketch `n` points, for a graph that supports it.
    pub(crate) fn applies_to(self, n: usize) -> bool {
        self == Self::On || self == Self::Auto && n >= MIN_POINTS
    }

    /// The value of [`SketchQuery::max_nodes`] for `n` distinct points that fit in memory.
    pub(crate) fn get_max_nodes(self, n: usize) -> Option<usize> {
        (self == Self::Auto).then_some(n / 3)
    }

    /// The sketch of `points` and its default query, if this mode selects one for the graph of `options`.
    pub fn sketch_points(
        self,
        points: &Points,
        labels: Option<&Labels>,
        options: &GraphOptions,
    ) -> Result<Option<(Sketch, SketchQuery)>> {
        let has_many_classes = labels.is_some_and(|labels| labels.names().len() > MAX_FULL_GRAPH_CLASSES);
        if !self.applies_to(points.len()) || self == Self::Auto && has_many_classes {
            return Ok(None);
        }
        let radius =
            options.radius.or((self == Self::On && options.knn.is_none()).then_some(crate::Radius::Infinite));
        let Some((sigma, tail, dim)) = Graph::resolve_complete(points, &GraphOptions { radius, ..*options })?
        else {
            ensure!(
                self == Self::Auto, Option, "{on} requires the complete Gaussian graph of Euclidean points in up to 3 dimensions";
                on = Parameter::Sketch.with("on")
            );
            return Ok(None);
        };
        let mut sketch = Sketch::new(sigma, points.dim())?;
        sketch.update(points, labels)?;
        // The exact graph has one vertex for coincident rows.
        let vertex_count = Distinct::find(points).map_or(points.len(), |distinct| distinct.first_rows.len());
        let max_nodes = self.get_max_nodes(vertex_count);
        let graph = GraphOptions { intrinsic_dimension: Some(dim), ..*options };
        Ok(Some((sketch, SketchQuery { tail, graph, max_nodes, ..SketchQuery::default() })))
    }
}

impl Sketch {
    /// The moments and bandwidths of the named classes, or of all if `names` is empty. Every row needs a label.
    pub fn analyze_classes(&self, names: &[String], query: &SketchQuery) -> Result<SketchAnalysis> {
        let unlabeled = self.count_rows()?[0];
        ensure!(
            unlabeled == 0 && self.row_count > 0,
            Input,
            "{unlabeled} of the sketch's {} rows have no label, and a bandwidth requires a class for every row; predict the labels before sketching",
            self.row_count
        );
        let labels = self.get_labels()?;
        let selected = names.iter().map(|name| labels.class(name)).collect::<Result<Vec<_>>>()?;
        let filter =
            |&code: &u32| if selected.is_empty() || selected.contains(&code) { code } else { Labels::NONE };
        let labels =
            Labels::from_codes(labels.names().to_vec(), labels.codes().iter().map(filter).collect())?;
        let analysis = self.refine_analysis(&[labels], &SketchQuery { max_nodes: None, ..*query })?;
        analysis.ok_or(crate::Error::Cancelled)
    }

    /// The moments and bandwidths of all classes, with unlabelled rows outside each. `None` if
    /// [`SketchQuery::max_nodes`] is set and the exact graph is faster or required for accuracy.
    pub fn try_analyze_classes(&self, query: &SketchQuery) -> Result<Option<SketchAnalysis>> {
        self.refine_analysis(&[self.get_labels()?], query)
    }

    /// The eigenvalue distribution, and the Laplacian whose summary has the estimated error of its shares.
    pub fn analyze_spectrum(
        &self,
        frequencies: &[f64],
        seed: u64,
        query: &SketchQuery,
    ) -> Result<(Laplacian, Spectrum)> {
        ensure!(self.count_rows()?.iter().any(|&count| count > 0), Input, "the sketch has no rows");
        let mut level = MIN_LEVEL;
        let mut nodes = self.build_nodes(level)?;
        while level < self.table.level && nodes.len() << nodes.dim <= SPECTRUM_NODES {
            level += 1;
            nodes = self.build_nodes(level)?;
        }

        let options = self.get_options(query);
        let coarse = Laplacian::new(self.build_nodes(level - 1)?.build_graph(&options)?, query.laplacian)?;
        let coarse = coarse.spectrum(frequencies, seed)?;
        let spectrum =
            Laplacian::new(nodes.build_graph(&options)?, query.laplacian)?.spectrum(frequencies, seed)?;
        let deciles = (1..=10).map(|step| spectrum.highest_frequency() * f64::from(step) / 10.0);
        let changes = deciles
            .chain(frequencies.iter().copied())
            .map(|t| (spectrum.share(t).value - coarse.share(t).value).abs());
        let error = changes.fold(MIN_ERROR, f64::max);
        Ok((self.build_laplacian(&nodes, level, error, query)?, spectrum))
    }

    /// The number of nodes at the widest cells that an analysis uses.
    pub fn count_min_nodes(&self) -> Result<usize> {
        Ok(self.build_nodes(MIN_LEVEL)?.len())
    }

    /// Halves the cell width until the estimated error is within the tolerances, or the finest level is
    /// reached. Each of `labelings` maps class codes to classes.
    pub(crate) fn refine_analysis(
        &self,
        labelings: &[Labels],
        query: &SketchQuery,
    ) -> Result<Option<SketchAnalysis>> {
        self.count_rows()?;
        let options = self.get_options(query);
        let mut previous = None;
        let mut total_nodes = 0;
        for level in MIN_LEVEL..=self.table.level {
            let nodes = self.build_nodes(level)?;
            total_nodes += nodes.len();
            if query.max_nodes.is_some_and(|limit| total_nodes > limit) {
                break;
            }
            let uses_band = nodes.len() > MIN_NODES_FOR_BAND;
            let measure = |nodes: &Nodes| measure_classes(nodes, labelings, &options, query, uses_band);
            let coarse = previous.take().map_or_else(|| measure(&self.build_nodes(level - 1)?), Ok)?;
            let mut classes = measure(&nodes)?;
            let [moment_error, bandwidth_error] = estimate_errors(&classes, &coarse, query.order);
            let is_accurate = moment_error <= MOMENT_TOLERANCE && bandwidth_error <= BANDWIDTH_TOLERANCE;
            if is_accurate || level == self.table.level && query.max_nodes.is_none() {
                // An error in the degrees moves the bandwidth more than it does a moment.
                let error = (2.0 * moment_error).max(bandwidth_error).max(if uses_band {
                    MIN_BAND_ERROR
                } else {
                    MIN_ERROR
                });
                for ClassBandwidth { bandwidth, .. } in &mut classes {
                    bandwidth.bracket =
                        [bandwidth.bracket[0] * (1.0 - error).max(0.0), bandwidth.bracket[1] * (1.0 + error)];
                }
                let laplacian = self.build_laplacian(&nodes, level, error, query)?;
                let node_labels = self.get_labels()?.gather_rows(&nodes.classes)?;
                return Ok(Some(SketchAnalysis { laplacian, node_labels, classes, is_accurate }));
            }
            previous = Some(classes);
        }
        Ok(None)
    }

    fn get_options(&self, query: &SketchQuery) -> GraphOptions {
        GraphOptions { sigma: Some(self.sigma), ..query.graph }
    }

    fn build_laplacian(
        &self,
        nodes: &Nodes,
        level: u32,
        error: f64,
        query: &SketchQuery,
    ) -> Result<Laplacian> {
        let mut graph = nodes.build_graph(&self.get_options(query))?;
        graph.summary.sketch =
            Some(SketchSummary { nodes: nodes.len(), cell_width: self.get_cell_width(level), error });
        graph.default_tail = query.tail;
        Laplacian::new(graph, query.laplacian)
    }
}

/// The classes of each labeling in turn: on their bands if `uses_band` and those are small, else on all nodes.
pub(super) fn measure_classes(
    nodes: &Nodes,
    labelings: &[Labels],
    options: &GraphOptions,
    query: &SketchQuery,
    uses_band: bool,
) -> Result<Vec<ClassBandwidth>> {
    let sigma = options.sigma.filter(|_| uses_band && query.laplacian == LaplacianKind::Combinatorial);
    let mut laplacian = None;
    let mut results = Vec::new();
    for labels in labelings {
        let mut on_bands = Vec::new();
        for (class, name) in (0..).zip(labels.names()).take(if labels.names().len() <= 8 { 8 } else { 0 }) {
            let Some(sigma) = sigma else { break };
            let band = Band::new(nodes, |code| labels.codes()[code as usize] == class, sigma, query.order);
            if band.nodes.len() * labels.names().len().min(2) < nodes.len() {
                on_bands.extend(band.measure_class(name, options, query.order, query.tail)?);
            }
        }
        let node_labels = labels.gather_rows(&nodes.classes)?;
        if on_bands.len() == node_labels.names().len() {
            results.extend(on_bands);
            continue;
        }
        let laplacian = match &mut laplacian {
            Some(laplacian) => laplacian,
            None => laplacian.insert(Laplacian::new(nodes.build_graph(options)?, query.laplacian)?),
        };
        results.extend(laplacian.classes(&node_labels, query.order, query.tail)?);
    }
    Ok(results)
}

/// The largest relative errors of the moments and of the bandwidths, by Richardson extrapolation.
///
/// The nodes match two moments, so halving the width divides the error by at least 2³. The bandwidth is
/// a quantile, and gets a safety factor.
fn estimate_errors(fine: &[ClassBandwidth], coarse: &[ClassBandwidth], order: usize) -> [f64; 2] {
    let compare = |a: f64, b: f64| if a == b { 0.0 } else { (a - b).abs() / a.max(b) };
    let pairs = || fine.iter().zip(coarse);
    let moments =
        pairs().flat_map(|(a, b)| (1..=order).map(move |m| compare(a.moments.omega(m), b.moments.omega(m))));
    let bandwidths = pairs().map(|(a, b)| compare(a.bandwidth.value, b.bandwidth.value));
    [moments.fold(0.0, f64::max) / 7.0, bandwidths.fold(0.0, f64::max) / 3.0]
}
