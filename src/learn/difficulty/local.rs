//! With many classes, each is measured on the part of the complete graph around it.
//!
//! The energy of an indicator at high frequencies lies in eigenvectors that are localised on the class's
//! boundary. Distant dense regions only lengthen the spectrum, and so multiply the Lanczos iterations.

use rayon::prelude::*;

use crate::graph::{EdgeWeights, MAX_FULL_GRAPH_CLASSES};
use crate::numeric::Groups;
use crate::progress::Stage;
use crate::{ClassBandwidth, Labels, Laplacian, Points, Result, Tail};

/// As [`Laplacian::measure_classes`].
pub fn measure_classes(
    laplacian: &Laplacian,
    points: Option<&Points>,
    labels: &Labels,
    order: usize,
    tail: Tail,
    max_iterations: usize,
) -> Result<Vec<ClassBandwidth>> {
    let graph = laplacian.graph();
    let class_count = labels.names().len();
    let (Some(points), EdgeWeights::Grid(grid), true) =
        (points, &graph.weights, class_count > MAX_FULL_GRAPH_CLASSES)
    else {
        return laplacian.measure_classes(labels, order, tail, max_iterations);
    };
    let surrogate = grid.build_surrogate(None)?;
    let cell_of_row = Vec::from_iter(
        graph.vertices.vertex_of_row.iter().map(|&vertex| surrogate.cell_of_vertex[vertex as usize]),
    );
    let rows_by_cell = Groups::new(&cell_of_row, surrogate.weights.len());
    let rows_by_class = Groups::new(labels.codes(), class_count);
    let stage = Stage::start("bandwidths", class_count);
    let measure_class = |class: usize| {
        // The cells of the class and their neighbours, which reach about 5σ farther.
        let sort_distinct = |mut cells: Vec<u32>| {
            cells.sort_unstable();
            cells.dedup();
            cells
        };
        let own_cells =
            sort_distinct(rows_by_class.get(class).iter().map(|&row| cell_of_row[row as usize]).collect());
        let neighbors = own_cells.iter().flat_map(|&cell| surrogate.weights.edges.neighbors(cell as usize));
        let cells = sort_distinct(neighbors.chain(&own_cells).copied().collect());
        let rows = Vec::from_iter(cells.iter().flat_map(|&cell| rows_by_cell.get(cell as usize)).copied());
        let codes = rows
            .iter()
            .map(|&row| if labels.codes()[row as usize] as usize == class { 0 } else { Labels::NONE });
        let indicator = Labels::from_codes(vec![labels.names()[class].clone()], codes.collect())?;
        // Products with a subgraph are cheap, so a slowly converging class gets more.
        let mut measured = laplacian.extract_subgraph(&points.gather_rows(&rows))?.measure_classes(
            &indicator,
            order,
            tail,
            2 * max_iterations,
        )?;
        stage.advance(1).map(|()| measured.swap_remove(0))
    };
    (0..class_count).into_par_iter().with_max_len(1).map(measure_class).collect()
}
