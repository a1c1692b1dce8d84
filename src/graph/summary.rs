//! What a graph is, in a few numbers.

use serde::Serialize;

use super::options::{OperatorKind, Weights};

/// Where a graph's edges come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum GraphKind {
    /// The paper's Gaussian weights.
    Gaussian,
    /// Nearest neighbours.
    Knn,
    /// A matrix made elsewhere.
    File,
}

/// A graph in a few numbers. `None` marks one that does not apply to its kind.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of points.
    pub n: usize,
    /// Their dimension.
    pub d: Option<usize>,
    /// The dimension that they fill at the scale of the default σ, for a Gaussian graph.
    pub intrinsic_dimension: Option<usize>,
    /// Whether the combinatorial Laplacian's frequencies are densities: the Gaussian has the constant of that dimension.
    pub is_density: bool,
    /// Where the edges come from.
    pub kind: GraphKind,
    /// The width of the Gaussian.
    pub sigma: Option<f64>,
    /// Where the Gaussian is cut: infinite (null in JSON) for the complete graph.
    pub radius: Option<f64>,
    /// Whether the Gaussian is scaled to a density.
    pub weights: Option<Weights>,
    /// The neighbours that each position chose.
    pub k: Option<usize>,
    /// The recall of an approximate neighbour search, measured on sampled rows.
    pub recall: Option<f64>,
    /// The number of edges, each pair once.
    pub edges: u64,
    /// The number of connected components.
    pub components: usize,
    /// The number of points with no edge.
    pub isolated: usize,
    /// The share of the Gaussian's mass that lies beyond the radius.
    pub dropped_mass: Option<f64>,
    /// How products are computed; never `Auto`.
    pub operator: OperatorKind,
    /// The sketch that replaces the points, if any.
    pub sketch: Option<SketchSummary>,
}

/// The size and accuracy of a [`Sketch`](crate::sketch::Sketch) in use.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SketchSummary {
    /// The number of weighted nodes.
    pub nodes: usize,
    /// The width of a cell.
    pub cell_width: f64,
    /// The estimated error: relative for moments and bandwidths, and absolute for the shares of a spectrum.
    pub error: f64,
}

impl Summary {
    /// The summary of a connected graph, with nothing yet that is particular to its kind.
    pub(crate) fn new(n: usize, kind: GraphKind, operator: OperatorKind) -> Self {
        let (edges, isolated) = ((n as u64).saturating_mul(n as u64 - 1) / 2, usize::from(n == 1));
        Self {
            n,
            d: None,
            intrinsic_dimension: None,
            is_density: false,
            kind,
            sigma: None,
            radius: None,
            weights: None,
            k: None,
            recall: None,
            edges,
            components: 1,
            isolated,
            dropped_mass: None,
            operator,
            sketch: None,
        }
    }

    /// Whether every pair of points is joined by a Gaussian weight.
    pub fn is_complete(&self) -> bool {
        self.radius == Some(f64::INFINITY)
    }
}
