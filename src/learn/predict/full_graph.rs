//! Solving for every class on the full graph, one batch of classes at a time.

use rayon::prelude::*;

use super::labeled_vertices::LabeledVertices;
use super::scores::ClassScores;
use crate::numeric::parallel::CHUNK;
use crate::operator::{Block, Operator, map_batches};
use crate::solvers::SolverStatistics;
use crate::{Result, limits};

/// `solve` improves a block of `scales`∘f, or of f if `scales` is empty. It starts from the labels on
/// labelled vertices, from `get_start(vertex, class)` on other reached ones, and from 0 elsewhere.
pub fn solve_on_full_graph(
    operator: &dyn Operator,
    labeled: &LabeledVertices,
    reached: &[bool],
    scales: &[f64],
    get_start: impl Fn(usize, usize) -> f64 + Sync,
    solve: impl Fn(Block) -> Result<(Block, SolverStatistics)> + Sync,
) -> Result<(Vec<ClassScores>, SolverStatistics)> {
    let n = operator.row_count();
    let classes = labeled.classes;
    let description = format!("the scores of {classes} classes at {n} points");
    limits::ensure_memory(
        4.0 * n as f64 * (classes + 20 * classes.min(8)) as f64,
        &description,
        "use fewer classes or points",
    )?;
    let get_scale = |vertex: usize| scales.get(vertex).copied().unwrap_or(1.0);
    // The solutions add up to 1, so of two classes one is enough.
    let solved_count = if classes == 2 { 1 } else { classes };
    let results = map_batches(operator, solved_count, |batch| {
        let mut start = Block::from_fn(n, batch.len(), |vertex, column| match reached[vertex] {
            true => get_scale(vertex) * get_start(vertex, batch.start + column),
            false => 0.0,
        });
        let labels = Block::from_fn(labeled.len(), batch.len(), |source, column| {
            get_scale(labeled.vertices[source] as usize)
                * labeled.get_share(source as u32, batch.start + column)
        });
        start.scatter_rows(&labeled.vertices, &labels);
        let (u, statistics) = solve(start)?;
        let extract = |column| tabulate_scores(n, |v| u[(v, column)] / get_scale(v).max(f64::MIN_POSITIVE));
        Ok((0..batch.len()).map(|column| (extract(column), statistics)).collect())
    })?;
    let (mut columns, statistics): (Vec<ClassScores>, Vec<SolverStatistics>) = results.into_iter().unzip();
    if solved_count < classes {
        columns.push(tabulate_scores(n, |vertex| {
            f64::from(reached[vertex]) - f64::from(columns[0].values[vertex])
        }));
    }
    Ok((columns, statistics.into_iter().sum()))
}

fn tabulate_scores(n: usize, f: impl Fn(usize) -> f64 + Sync) -> ClassScores {
    let values = (0..n).into_par_iter().with_min_len(CHUNK).map(|vertex| f(vertex) as f32);
    ClassScores { support: None, values: values.collect(), offset: 0.0 }
}
