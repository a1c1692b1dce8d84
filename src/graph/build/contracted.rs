//! A graph whose vertices are cells of another's.

use super::sparse::build_from_csr;
use crate::Result;
use crate::graph::data::Graph;
use crate::graph::options::OperatorKind;
use crate::graph::summary::GraphKind;
use crate::graph::vertices::VertexMap;
use crate::numeric::Buffer;
use crate::solvers::{Aggregates, GroundedLaplacian};

impl Graph {
    /// Adds up the weights between the cells of `fine`. A vertex whose cell is `cell_count` or more is omitted.
    pub(crate) fn from_cells(fine: &Self, cell_of_vertex: Vec<u32>, cell_count: usize) -> Result<Self> {
        let laplacian =
            GroundedLaplacian { weights: fine.to_csr()?, grounding: Buffer::zeros(cell_of_vertex.len()) };
        let weights = Aggregates::from_assignment(cell_of_vertex, cell_count).coarsen(&laplacian).weights;
        let vertices = VertexMap::new(Buffer::from_fn(cell_count, |cell| cell as u32), None);
        build_from_csr(GraphKind::File, vertices, weights, OperatorKind::Csr)
    }
}
