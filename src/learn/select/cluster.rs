//! Clusters of the graph, from k-means on diffused noise. Two points get nearly the same values
//! if heat flows easily between them.

use std::ops::Range;

use super::compute_complement;
use super::kmeans::{DIM, Embedded, WeightedPoints};
use crate::learn::Learner;
use crate::numeric::optimize::bisect;
use crate::numeric::random;
use crate::operator::{Block, Distribution, map_batches};
use crate::progress::Stage;
use crate::solvers::{Chebyshev, run_with_interval};
use crate::spectral::Spectrum;
use crate::{GraphOptions, Points, Result};

const MAX_DIFFUSION_TIME: f64 = 5000.0;
const MIN_SAMPLE_SIZE: usize = 20_000;
const CLUSTERS_PER_PARTITION: usize = 1024;
/// The largest pool of uncertain vertices, as a share of all.
const MAX_POOL_SHARE: f64 = 0.2;
/// A vertex is uncertain if its two best probabilities differ by less than this.
const UNCERTAIN_MARGIN: f32 = 0.9;
/// The weights in the pool fall to exp(-this).
const WEIGHT_DECAY: f32 = 3.0;

/// The medoids of `count` clusters away from the ascending `constrained` vertices, the largest first.
pub fn select_representatives(
    learner: &Learner,
    count: usize,
    constrained: &[u32],
    seed: u64,
) -> Result<Vec<u32>> {
    let free = sample_vertices(
        learner,
        compute_complement(learner.vertex_count(), constrained),
        count + constrained.len(),
        seed,
    );
    select_medoids(learner, count, constrained, &free, &vec![1.0; free.len()], seed)
}

/// The medoids of the uncertain vertices, weighted by the rank of their margins. As the uncertain band
/// narrows to `count` vertices, they become the least certain ones.
pub fn select_uncertain(
    learner: &Learner,
    count: usize,
    constrained: &[u32],
    margins: &[f32],
    seed: u64,
) -> Result<Vec<u32>> {
    let mut pool = compute_complement(learner.vertex_count(), constrained);
    let get_key = |&vertex: &u32| {
        (margins[vertex as usize].to_bits(), learner.graph.vertices.first_rows[vertex as usize])
    };
    let uncertain_count = pool.iter().filter(|&&vertex| margins[vertex as usize] < UNCERTAIN_MARGIN).count();
    let size = uncertain_count.min((MAX_POOL_SHARE * pool.len() as f64) as usize).max(count);
    pool.select_nth_unstable_by_key(size - 1, get_key);
    pool.truncate(size);
    pool.sort_unstable_by_key(get_key);
    if size == count {
        return Ok(pool);
    }
    let mut free = pool.clone();
    free.sort_unstable();
    let free = sample_vertices(learner, free, count, seed);
    let get_rank = |vertex: &u32| pool.partition_point(|other| get_key(other) < get_key(vertex));
    let weights = Vec::from_iter(
        free.iter().map(|vertex| (-WEIGHT_DECAY * get_rank(vertex) as f32 / size as f32).exp()),
    );
    // While much of the graph is uncertain, a label also accounts for the cluster around it.
    let fixed = if size < uncertain_count { constrained } else { &[] };
    select_medoids(learner, count, fixed, &free, &weights, seed)
}

/// A random subset of the ascending `vertices` that is large enough for `cluster_count` clusters.
fn sample_vertices(learner: &Learner, mut vertices: Vec<u32>, cluster_count: usize, seed: u64) -> Vec<u32> {
    let size = (50 * cluster_count).max(MIN_SAMPLE_SIZE);
    if vertices.len() > size {
        vertices.select_nth_unstable_by_key(size, |&vertex| {
            random::derive(seed, learner.graph.vertices.first_rows[vertex as usize].into())
        });
        vertices.truncate(size);
        vertices.sort_unstable();
    }
    vertices
}

/// The medoids of `count` clusters of the ascending `free` vertices, the heaviest first. The `constrained` ones are fixed centres.
fn select_medoids(
    learner: &Learner,
    count: usize,
    constrained: &[u32],
    free: &[u32],
    weights: &[f32],
    seed: u64,
) -> Result<Vec<u32>> {
    let clusters = count + constrained.len();
    let vertices = [constrained, free].concat();
    let embedded = match (&learner.positions, learner.summary().k) {
        // Diffusion cannot resolve clusters that are smaller than a neighbourhood, and would favour its hubs.
        (Some(positions), Some(k)) if learner.vertex_count() < k * clusters && !positions.is_sparse() => {
            project(&positions.gather_rows(&vertices))?
        }
        // Clusters of 50 points or more show just as well in the graph of the sample alone.
        (Some(positions), Some(k))
            if 2 * vertices.len().max(MIN_SAMPLE_SIZE) < learner.vertex_count() && vertices.len() > 2 * k =>
        {
            let subsample = Learner::new(
                &positions.gather_rows(&vertices),
                &GraphOptions { knn: Some(k), ..GraphOptions::default() },
            )?;
            embed(&subsample, &subsample.graph.vertices.vertex_of_row, clusters, seed)?
        }
        _ => embed(learner, &vertices, clusters, seed)?,
    };
    let (fixed, points) = embedded.split_at(constrained.len());

    // k-means costs clusters × points. In few dimensions a run of vertices is a compact part of
    // space, which can be clustered on its own.
    let is_compact = learner.positions.as_ref().is_some_and(|positions| positions.dim() <= 3);
    let size = free.len().div_ceil(if is_compact { clusters.div_ceil(CLUSTERS_PER_PARTITION) } else { 1 });
    let parts: Vec<_> =
        (0..free.len()).step_by(size).map(|first| first..free.len().min(first + size)).collect();
    let count_constrained_before = |index: usize| match index {
        0 => 0,
        _ => constrained.partition_point(|vertex| free.get(index).is_none_or(|first| vertex < first)),
    };
    let sample = |part: &Range<usize>| {
        WeightedPoints::new(
            &points[part.clone()],
            &weights[part.clone()],
            &fixed[count_constrained_before(part.start)..count_constrained_before(part.end)],
        )
    };
    let samples: Vec<WeightedPoints> = parts.iter().map(sample).collect();

    let (mut chosen, mut need) =
        (Vec::with_capacity(count), samples.iter().map(WeightedPoints::compute_initial_inertia).sum::<f64>());
    for (part, sample) in parts.iter().zip(&samples) {
        // Its share of what is left, but no more than it has, and no less than the later parts leave over.
        let left = count - chosen.len();
        let share = (left as f64 * sample.compute_initial_inertia() / need).round() as usize;
        let own = share.clamp(left.saturating_sub(free.len() - part.end), left.min(part.len()));
        chosen.extend(
            sample
                .select_medoids(own, seed)?
                .into_iter()
                .map(|(weight, index)| (weight, free[part.start + index])),
        );
        need -= sample.compute_initial_inertia();
    }
    chosen.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(chosen.into_iter().map(|(_, vertex)| vertex).collect())
}

/// The leading principal components, scaled into the unit ball.
fn project(points: &Points) -> Result<Vec<Embedded>> {
    let components = points.pca(points.dim().min(DIM))?;
    let squared_norms = components.rows().map(|row| row.iter().map(|x| x * x).sum());
    let radius = squared_norms.fold(f64::MIN_POSITIVE, f64::max).sqrt();
    let pad = |row: &[f64]| std::array::from_fn(|axis| row.get(axis).map_or(0.0, |x| (x / radius) as f32));
    Ok(components.rows().map(pad).collect())
}

/// The given rows of exp(-tN/2)·G, scaled to length 1, for Gaussian G and tr exp(-tN) = `clusters`.
fn embed(learner: &Learner, vertices: &[u32], clusters: usize, seed: u64) -> Result<Vec<Embedded>> {
    let operator = &*learner.graph.build_system(None, None)?.operator;
    let spectrum = Spectrum::new(operator, &[], seed)?;
    let is_too_short =
        |time: f64| spectrum.compute_trace(|frequency| (-time * frequency).exp()) > clusters as f64;
    let time = bisect([0.0, MAX_DIFFUSION_TIME], 24, is_too_short)[1];
    let columns: Vec<Vec<f32>> = run_with_interval(operator, |interval| {
        // What diffusion leaves of the noise is about √(clusters/n) in size.
        let tolerance = 0.03 * (clusters as f64 / operator.row_count() as f64).sqrt();
        let heat = Chebyshev::fit(
            |frequency| (-0.5 * time * frequency).exp(),
            interval.upper_bound,
            tolerance,
            interval.upper_bound,
        )?;
        let stage = Stage::start("diffusing", heat.degree() * DIM / operator.batch_width());
        map_batches(operator, DIM, |batch| {
            let smooth = heat.apply(
                operator,
                Block::random(operator.row_count(), batch.clone(), seed, Distribution::Normal),
                || stage.advance(1),
            )?;
            let column =
                |column| vertices.iter().map(|&vertex| smooth[(vertex as usize, column)] as f32).collect();
            Ok((0..batch.len()).map(column).collect())
        })
    })?;
    let row = |index: usize| {
        let row: Embedded = std::array::from_fn(|column| columns[column][index]);
        let length = row.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        row.map(|x| x / length)
    };
    Ok((0..vertices.len()).map(row).collect())
}
