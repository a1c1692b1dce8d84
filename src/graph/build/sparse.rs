//! The last step of every builder that produces a CSR matrix.

use std::sync::Arc;

use crate::error::bail;
use crate::graph::data::{EdgeWeights, Graph};
use crate::graph::options::OperatorKind;
use crate::graph::summary::GraphKind;
use crate::graph::vertices::VertexMap;
use crate::neighbors::Components;
use crate::numeric::parallel;
use crate::operator::{Csr, Storage, Tiles};
use crate::{Parameter, Result};

/// The graph with the given weights between vertices, stored as `operator` specifies.
pub fn build_from_csr(
    kind: GraphKind,
    vertices: VertexMap,
    csr: impl Into<Arc<Csr>>,
    operator: OperatorKind,
) -> Result<Graph> {
    let csr: Arc<Csr> = csr.into();
    let nonzeros = csr.weights.len();
    let row_pairs = vertices.weights.as_ref().map_or(nonzeros as f64, |weights| {
        let sum_neighbors = |vertex| csr.row(vertex).map(|(neighbor, _)| weights[neighbor]).sum::<f64>();
        parallel::sum(csr.len(), |vertex| weights[vertex] * sum_neighbors(vertex))
    });
    let components = Some(Components::from_edges(&csr.edges));
    let storage = match operator {
        OperatorKind::Auto => Storage::choose_fastest(csr),
        OperatorKind::Tiles => Storage::Tiles(Tiles::from_csr(&csr)),
        OperatorKind::Csr => Storage::Csr(csr),
        OperatorKind::Grid => bail!(
            Option, "{grid} requires a Gaussian graph with {complete}, got kind={}", <&str>::from(kind);
            grid = Parameter::Operator.with("grid"), complete = Parameter::Radius.with("inf")
        ),
    };
    Ok(Graph::new(
        kind,
        vertices,
        EdgeWeights::from_storage(storage),
        components,
        Some((nonzeros as u64, row_pairs)),
    ))
}
