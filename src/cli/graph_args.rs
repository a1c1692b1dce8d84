//! The options that choose a graph and its Laplacian.

use super::parse::{self, choice};
use crate::{GraphOptions, LaplacianKind, NeighborSearch, OperatorKind, Radius, Result, Weights};

#[derive(clap::Args)]
#[command(next_help_heading = "Graph")]
pub struct GraphArgs {
    /// A Gaussian graph of this width [default: from the data]
    #[arg(long, value_name = "S", value_parser = parse::positive, action = clap::ArgAction::Set)]
    pub sigma: Vec<f64>,
    /// The truncation radius: a distance, auto, or inf for the complete graph
    #[arg(long, value_name = "R")]
    radius: Option<Radius>,
    /// With or without the factor (2πσ²)^(-d/2) [default: density up to d = 10]
    #[arg(long, value_parser = choice::<Weights>())]
    weights: Option<Weights>,
    /// The d in that factor, the radius and the schedule [default: estimated, or the features with --sigma]
    #[arg(long, value_name = "D", value_parser = parse::count)]
    intrinsic_dimension: Option<usize>,
    /// A graph of the K nearest neighbours
    #[arg(long, value_name = "K", value_parser = parse::count)]
    knn: Option<usize>,
    /// How nearest neighbours are searched; auto is exact while that is about as fast
    #[arg(long, default_value = "auto", value_parser = choice::<NeighborSearch>())]
    neighbors: NeighborSearch,
    /// How products with the graph are computed
    #[arg(long, default_value = "auto", value_parser = choice::<OperatorKind>())]
    pub operator: OperatorKind,
}

impl GraphArgs {
    pub fn options(&self) -> Result<GraphOptions> {
        let Self { radius, weights, intrinsic_dimension, knn, neighbors, operator, .. } = *self;
        let sigma = self.sigma.first().copied();
        let options = GraphOptions { sigma, radius, weights, intrinsic_dimension, knn, neighbors, operator };
        options.check().map(|()| options)
    }
}

#[derive(clap::Args)]
pub struct LaplacianArgs {
    /// (D - W)/n, or I - D^(-1/2) W D^(-1/2)
    #[arg(long, default_value = "combinatorial", value_parser = choice::<LaplacianKind>())]
    #[arg(help_heading = "Graph")]
    pub laplacian: LaplacianKind,
}
