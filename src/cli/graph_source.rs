//! The source of a command's graph: points with graph options, or an imported graph.

use std::path::{Path, PathBuf};

use super::console::Console;
use super::format::{format_count, format_quantity};
use super::graph_args::GraphArgs;
use super::input::InputArgs;
use super::report::PhaseTimer;
use crate::io::{Annotations, ReadOptions, read_graph, with_path_context};
use crate::{
    EdgeValues, GraphOptions, GraphPlan, ImportedGraph, Laplacian, LaplacianKind, Points, Purpose, Radius,
    Result,
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").args(["points", "graph"]).required(true))]
pub struct GraphSourceArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub graph_args: GraphArgs,
    /// An imported graph, instead of POINTS: .npz, .mtx or an edge list
    #[arg(long, value_name = "FILE", help_heading = "Graph")]
    #[arg(conflicts_with_all = ["sigma", "radius", "weights", "intrinsic_dimension", "knn", "standardize", "pca", "metric"])]
    graph: Option<PathBuf>,
    /// Its values are distances, to be weighted as for --knn
    #[arg(long, conflicts_with = "points", help_heading = "Graph")]
    distances: bool,
}

pub enum GraphSource {
    Points(Points<'static>, GraphOptions),
    Imported(ImportedGraph),
}

pub enum GraphOrRows {
    Graph(Laplacian),
    Rows(Vec<u32>),
}

impl GraphSourceArgs {
    /// The input files, which no output may overwrite.
    pub fn paths(&self) -> Vec<&Path> {
        self.input.paths().into_iter().chain(self.graph.as_deref()).collect()
    }

    pub fn is_imported(&self) -> bool {
        self.graph.is_some()
    }

    pub fn read(
        &self,
        options: &ReadOptions,
        console: &Console,
    ) -> Result<(GraphSource, Annotations, PhaseTimer)> {
        let graph_options = self.graph_args.options()?;
        let mut timer = PhaseTimer::start();
        let (source, annotations) = match &self.graph {
            Some(path) => {
                let (matrix, annotations) = read_graph(path, options)?;
                annotations
                    .notes
                    .iter()
                    .for_each(|note| console.note(note.render(super::console::format_flag)));
                let size = matrix.rows();
                let is_full = size > 2
                    && matrix.nnz() >= size * (size - 1)
                    && matrix.iter().filter(|&(&value, (row, column))| row != column && value != 0.0).count()
                        == size * (size - 1);
                if !self.distances && is_full && matrix.diag_iter().flatten().all(|&value| value == 0.0) {
                    console.note("the matrix is full with a zero diagonal, so it could hold distances; it is read as similarities, and --distances changes that");
                }
                let values = if self.distances { EdgeValues::Distances } else { EdgeValues::Weights };
                let imported = with_path_context(path, || ImportedGraph::new(matrix, values))?
                    .operator(graph_options.operator);
                if imported.was_asymmetric() {
                    console.note("the matrix is not symmetric, so it is averaged with its transpose");
                }
                if imported.loops() > 0 {
                    console.note(format_args!("dropped {}", format_quantity(imported.loops(), "self-loop")));
                }
                (GraphSource::Imported(imported), annotations)
            }
            None => {
                let (points, annotations) = self.input.read(options, console)?;
                (GraphSource::Points(points, graph_options), annotations)
            }
        };
        timer.read = timer.lap();
        Ok((source, annotations, timer))
    }
}

impl GraphSource {
    /// The subgraph or the points of `rows`.
    pub fn select_rows(self, rows: &[u32]) -> Result<Self> {
        Ok(match self {
            Self::Points(points, options) => Self::Points(points.gather_rows(rows), options),
            Self::Imported(imported) => Self::Imported(imported.extract_subgraph(rows)?),
        })
    }

    pub fn get_points(&self) -> Option<&Points<'static>> {
        if let Self::Points(points, _) = self { Some(points) } else { None }
    }

    /// The graph for a spectrum, or a sample of the rows if the graph of all would have too many edges.
    pub fn build_or_subsample(&self, console: &Console) -> Result<GraphOrRows> {
        let Self::Points(points, options) = self else {
            return self.build_laplacian(Purpose::Spectrum, console).map(GraphOrRows::Graph);
        };
        let plan = GraphPlan::new(points, options, Purpose::Spectrum)?;
        let Some(rows) = plan.choose_subsample(console.seed) else {
            return build_planned(plan, options, console).map(GraphOrRows::Graph);
        };
        let [sampled, total] = [rows.len(), points.len()].map(format_count);
        console.note(format_args!("the graph is built on about {sampled} random rows of {total}, to bound its edges; --knn or --sigma uses all"));
        Ok(GraphOrRows::Rows(rows))
    }

    /// Builds the graph, and frees the data.
    pub fn into_laplacian(self, purpose: Purpose, console: &Console) -> Result<Laplacian> {
        self.build_laplacian(purpose, console)
    }

    pub fn build_laplacian(&self, purpose: Purpose, console: &Console) -> Result<Laplacian> {
        match self {
            Self::Imported(imported) => imported.laplacian(),
            Self::Points(points, options) => {
                build_planned(GraphPlan::new(points, options, purpose)?, options, console)
            }
        }
    }
}

fn build_planned(plan: GraphPlan, options: &GraphOptions, console: &Console) -> Result<Laplacian> {
    let graph = Laplacian::new(plan.build()?, LaplacianKind::Combinatorial)?;
    if graph.summary().is_complete() && options.radius != Some(Radius::Infinite) {
        console
            .note("points would have over 1,000 neighbours, so the graph is complete; --radius auto cuts it");
    }
    Ok(graph)
}
