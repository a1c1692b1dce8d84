//! Poisson learning (Calder, Cook, Thorpe and Slepčev): q(L)f = Σ_i (y_i - ȳ)·δ_i. Each label is a source of
//! equal strength, whereas a fixed one counts with its degree. That matters most when the scores are flat.

use super::labeled_vertices::LabeledVertices;
use super::scores::ClassScores;
use super::smooth::solve_everywhere;
use crate::numeric::parallel;
use crate::solvers::SolverStatistics;
use crate::{Graph, Result};

/// A label of this weight, whose target is scaled by its inverse, is a source.
const SOURCE_WEIGHT: f64 = 1e-3;
/// A smaller share of the scores is not worth a solve.
const MIN_SHARE: f64 = 0.2;
/// The solve is on the full graph, which is too slow for more classes.
const MAX_CLASSES: usize = 32;

/// Mixes the Poisson solution into `columns`, scaled to their variance, with the share 1 - `crispness`⁴.
pub fn mix_poisson_scores(
    graph: &Graph,
    labeled: &LabeledVertices,
    reached: &[bool],
    columns: &mut [ClassScores],
    crispness: f32,
) -> Result<Option<SolverStatistics>> {
    let share = 1.0 - f64::from(crispness).powi(4);
    let class_count = labeled.classes;
    if share < MIN_SHARE || class_count > MAX_CLASSES || columns.iter().any(|column| column.support.is_some())
    {
        return Ok(None);
    }
    let degrees = graph.weights.compute_degrees();
    let components = &*graph.get_components()?.lowest;
    let get_component = |source: u32| components[labeled.vertices[source as usize] as usize] as usize;
    let sources = 0..labeled.len() as u32;
    // The sources of each component must add up to 0. In one with a single class they all vanish.
    let mut means = std::collections::HashMap::<usize, (Vec<f64>, f64)>::new();
    for source in sources.clone() {
        let (sums, count) =
            means.entry(get_component(source)).or_insert_with(|| (vec![0.0; class_count], 0.0));
        labeled.get_votes(source).iter().for_each(|vote| sums[vote.class as usize] += f64::from(vote.share));
        *count += 1.0;
    }
    let get_degree = |source: u32| degrees[labeled.vertices[source as usize] as usize];
    let mean_degree = sources.map(get_degree).sum::<f64>() / labeled.len() as f64;
    let even = 1.0 / class_count as f64;
    let targets = labeled.map_shares(|source, class| {
        let (sums, count) = &means[&get_component(source)];
        let strength = labeled.get_share(source, class) - sums[class] / count;
        even + strength / SOURCE_WEIGHT * mean_degree
            / get_degree(source).max(1e-6 * mean_degree).max(f64::MIN_POSITIVE)
    });
    let (mut potentials, statistics) = solve_everywhere(graph, &targets, SOURCE_WEIGHT, reached)?;

    let mut volumes = vec![0.0; degrees.len()];
    let is_mixed = |component: &u32| {
        means.get(&(*component as usize)).is_some_and(|(sums, count)| sums.iter().all(|sum| sum < count))
    };
    let is_mixed = Vec::from_iter(
        components.chunk_by(PartialEq::eq).flat_map(|run| std::iter::repeat_n(is_mixed(&run[0]), run.len())),
    );
    components.iter().zip(&*degrees).for_each(|(&component, degree)| volumes[component as usize] += degree);
    let center = |column: &mut ClassScores| {
        let mut sums = vec![0.0; degrees.len()];
        (0..degrees.len())
            .for_each(|v| sums[components[v] as usize] += degrees[v] * f64::from(column.values[v]));
        let get_mean = |component: usize| sums[component] / volumes[component].max(f64::MIN_POSITIVE);
        parallel::for_each(&mut column.values, |v, value| *value -= get_mean(components[v] as usize) as f32);
        parallel::sum(degrees.len(), |v| {
            f64::from(is_mixed[v]) * degrees[v] * f64::from(column.values[v]).powi(2)
        })
    };
    let variance: f64 = columns.iter().map(|column| center(&mut column.clone())).sum();
    let potential_variance: f64 = potentials.iter_mut().map(center).sum();
    let scale = (variance / potential_variance).sqrt();
    for (column, potential) in columns.iter_mut().zip(&potentials).filter(|_| scale.is_finite()) {
        let offset = f64::from(column.offset);
        parallel::for_each(&mut column.values, |v, value| {
            let target = even + scale * f64::from(potential.values[v]) - offset;
            *value += (f64::from(is_mixed[v]) * share * (target - f64::from(*value))) as f32;
        });
    }
    Ok(Some(statistics))
}
