//! The default method: q = N + 10·N² on u = D^(1/2) f, with N the normalised Laplacian. The square
//! keeps f from collapsing into spikes at the labels. Soft labels of weight W add W·‖u - D^(1/2) y‖² over the labelled vertices.

use std::sync::Arc;

use rayon::prelude::*;

use super::full_graph::solve_on_full_graph;
use super::labeled_vertices::LabeledVertices;
use super::regions::CoarseScores;
use super::scores::ClassScores;
use crate::Result;
use crate::graph::{Graph, ScaledSystem};
use crate::numeric::{Buffer, parallel};
use crate::operator::{Block, Constrained, Csr, Operator, Polynomial, Rescaled};
use crate::progress::Stage;
use crate::solvers::{ConjugateGradient, Multilevel, SolverStatistics, solve_to_error};

/// The factors of N·(10·N + I). Any coefficient from 3 to 100 is as accurate.
const PENALTY_FACTORS: [[f64; 2]; 2] = [[1.0, 0.0], [10.0, 1.0]];
/// The weight of the preconditioner's smoother: about λ/q(λ) at high frequencies.
const SMOOTHER_WEIGHT: f64 = 0.14;
/// How much more a label constrains its neighbours under q than under N.
const LABEL_STIFFNESS: f64 = 4.0;
/// Two products for q, and two for the preconditioner.
pub const PRODUCTS_PER_ITERATION: f64 = 4.0;
/// The error at which a crisp score has converged.
const TOLERANCE: f64 = 5e-3;
/// A class costs several times more alone than in a block, so regions must be below this mean share of the graph.
const MAX_REGION_SHARE: f64 = 0.2;
/// The same in a region, where the omitted scores dominate the error.
const REGION_TOLERANCE: f64 = 1.5e-2;
const MAX_REGION_ROUNDS: usize = 6;
/// The largest score that the regions may omit at a vertex, summed over the classes.
const MAX_OMITTED_SCORE: f64 = 0.1;

/// The scores of every class, and their crispness. The statistics' error bounds the error in a difference of two scores.
/// `label_weight` is infinite for hard labels.
pub fn solve_smooth(
    graph: &Graph,
    labeled: &LabeledVertices,
    label_weight: f64,
    reached: &[bool],
) -> Result<(Vec<ClassScores>, SolverStatistics, f32)> {
    let mut sqrt_degrees = graph.weights.compute_degrees();
    parallel::for_each(&mut sqrt_degrees, |_, degree| *degree = degree.sqrt());
    let (mut columns, mut statistics) =
        match solve_in_regions(graph, &sqrt_degrees, labeled, label_weight, reached)? {
            Some(solution) => solution,
            None => solve_everywhere(graph, labeled, label_weight, reached)?,
        };
    statistics.products *= PRODUCTS_PER_ITERATION;
    let crispness = center_scores(&mut columns, &sqrt_degrees, reached);
    Ok((columns, statistics, crispness))
}

/// The rows with a target value: fixed ones, and soft ones whose misfit has a weight.
struct Constraints {
    fixed_rows: Vec<u32>,
    soft_rows: Vec<u32>,
    soft_weight: f64,
}

impl Constraints {
    fn new(labeled_rows: Vec<u32>, label_weight: f64, unreached: impl Iterator<Item = u32>) -> Self {
        let (mut fixed_rows, soft_rows, soft_weight) = match label_weight.is_finite() {
            true => (Vec::new(), labeled_rows, label_weight),
            false => (labeled_rows, Vec::new(), 0.0),
        };
        fixed_rows.extend(unreached);
        Self { fixed_rows, soft_rows, soft_weight }
    }
}

/// The minimisation of uᵀq(N)u under constraints.
struct Problem<'a> {
    system: &'a ScaledSystem<'a>,
    constraints: &'a Constraints,
    penalty: Polynomial<'a>,
    preconditioner: Multilevel<'a>,
    inverse_scales: Buffer<f64>,
}

impl<'a> Problem<'a> {
    fn new(system: &'a ScaledSystem<'a>, constraints: &'a Constraints) -> Result<Self> {
        let Constraints { fixed_rows, soft_rows, soft_weight } = constraints;
        // A soft label and the edges of its vertex are springs in series.
        let shift = soft_weight / (1.0 + soft_weight / LABEL_STIFFNESS);
        let preconditioner = system
            .build_shifted_preconditioner(fixed_rows, LABEL_STIFFNESS, soft_rows, shift)?
            .with_smoother_weight(SMOOTHER_WEIGHT);
        let penalty = Polynomial::new(&*system.operator, PENALTY_FACTORS.into());
        Ok(Self {
            system,
            constraints,
            penalty,
            preconditioner,
            inverse_scales: system.compute_inverse_scales(),
        })
    }

    /// Solves from `u`, whose constrained rows hold their targets.
    fn solve(&self, u: Block, tolerance: f64, stage: &Stage) -> Result<(Block, SolverStatistics)> {
        let Constraints { fixed_rows, soft_rows, soft_weight } = self.constraints;
        let hard = Constrained { operator: &self.penalty, rows: fixed_rows, weight: f64::INFINITY };
        let residual = hard.compute_residual(&u)?;
        let operator = if soft_rows.is_empty() {
            hard
        } else {
            Constrained { operator: &hard, rows: soft_rows, weight: *soft_weight }
        };
        // The smoother assumes a uniform diagonal, so it is scaled down where a heavy label adds to that.
        let rescaled = (*soft_weight > LABEL_STIFFNESS).then(|| {
            let mut factors = Buffer::from_fn(u.row_count(), |_| 1.0);
            let factor = (1.0 + SMOOTHER_WEIGHT * soft_weight).sqrt().recip();
            soft_rows.iter().for_each(|&row| factors[row as usize] = factor);
            Rescaled::new(&self.preconditioner, factors)
        });
        let preconditioner =
            rescaled.as_ref().map_or(&self.preconditioner as &dyn Operator, |rescaled| rescaled);
        let get_tolerances = |u: &Block| {
            (0..u.column_count()).map(|column| tolerance * self.estimate_contrast(u, column)).collect()
        };
        let solver = ConjugateGradient::new(u, residual);
        let (u, statistics) =
            solve_to_error(&operator, preconditioner, solver, &self.inverse_scales, get_tolerances, stage)?;
        Ok((u, SolverStatistics { error: 2.0 * statistics.error, ..statistics }))
    }

    /// The standard deviation of f over that of a 0/1 signal with its mean, from a sample of the vertices.
    /// With few labels f is nearly flat, and its error must shrink with its contrast.
    fn estimate_contrast(&self, u: &Block, column: usize) -> f64 {
        let scales = &*self.system.scales;
        let sample =
            (0..scales.len()).step_by(1 + scales.len() / 4096).filter(|&vertex| u[(vertex, column)] != 0.0);
        let [volume, first, second] = sample.fold([f64::MIN_POSITIVE, 0.0, 0.0], |sums, vertex| {
            let value = u[(vertex, column)];
            [sums[0] + scales[vertex].powi(2), sums[1] + scales[vertex] * value, sums[2] + value * value]
        });
        let mean = first / volume;
        let squared = (second / volume - mean * mean) / (mean * (1.0 - mean));
        if mean > 0.0 && mean < 1.0 { squared.max(1e-8).sqrt().min(1.0) } else { 1.0 }
    }
}

pub fn solve_everywhere(
    graph: &Graph,
    labeled: &LabeledVertices,
    label_weight: f64,
    reached: &[bool],
) -> Result<(Vec<ClassScores>, SolverStatistics)> {
    let system = graph.build_system(None, None)?;
    let unreached = (0..reached.len() as u32).filter(|&vertex| !reached[vertex as usize]);
    let constraints = Constraints::new(labeled.vertices.clone(), label_weight, unreached);
    let problem = Problem::new(&system, &constraints)?;
    let priors = labeled.compute_priors();
    let stage = Stage::start("solving", 20 * labeled.classes.div_ceil(system.operator.batch_width()));
    solve_on_full_graph(
        &*system.operator,
        labeled,
        reached,
        &system.scales,
        |_, class| priors[class],
        |u| problem.solve(u, TOLERANCE, &stage),
    )
}

/// Solves each class in its region alone, with 0 outside. `None` if the full graph is faster.
///
/// The exact scores add up to 1 at every vertex, so the deficit of their sum measures what the regions omit.
/// A surplus comes from omitted negative scores, which are clipped to 0 anyway.
fn solve_in_regions(
    graph: &Graph,
    sqrt_degrees: &[f64],
    labeled: &LabeledVertices,
    label_weight: f64,
    reached: &[bool],
) -> Result<Option<(Vec<ClassScores>, SolverStatistics)>> {
    if MAX_REGION_SHARE * labeled.classes as f64 <= 2.0 || graph.weights.get_storage().is_none() {
        return Ok(None);
    }
    let weights = graph.to_csr()?;
    let mut coarse = CoarseScores::new(&weights, sqrt_degrees, labeled);
    let mut source_of_vertex = vec![u32::MAX; weights.len()];
    (0..).zip(&labeled.vertices).for_each(|(source, &vertex)| source_of_vertex[vertex as usize] = source);
    let mut solved_regions = vec![Vec::new(); labeled.classes];
    let mut columns =
        vec![ClassScores { support: Some(Vec::new()), values: Vec::new(), offset: 0.0 }; labeled.classes];
    let mut statistics = Vec::new();
    let stage = Stage::start("solving", 12 * labeled.classes);
    for _ in 0..MAX_REGION_ROUNDS {
        let regions = coarse.find_regions(labeled.classes);
        let total_size: usize = regions.iter().map(|region| coarse.count_vertices(region)).sum();
        if total_size as f64 > MAX_REGION_SHARE * (labeled.classes * weights.len()) as f64 {
            break;
        }
        let solve_class = |indices: &mut Vec<u32>, (class, column): (usize, &mut ClassScores)| {
            let get_source =
                |vertex: u32| Some(source_of_vertex[vertex as usize]).filter(|&source| source != u32::MAX);
            let get_label = |vertex: u32| get_source(vertex).map(|source| labeled.get_share(source, class));
            solve_region(
                &weights,
                coarse.list_vertices(&regions[class]),
                indices,
                (get_label, label_weight),
                column,
                &stage,
            )
        };
        let changed =
            columns.par_iter_mut().enumerate().filter(|(class, _)| regions[*class] != solved_regions[*class]);
        statistics.extend(
            changed.map_init(|| vec![u32::MAX; weights.len()], solve_class).collect::<Result<Vec<_>>>()?,
        );
        solved_regions = regions;

        let mut deficits = Vec::from_iter(reached.iter().map(|&is_reached| f64::from(is_reached)));
        columns
            .iter()
            .for_each(|column| column.visit(0..weights.len(), |vertex, f| deficits[vertex] -= f64::from(f)));
        labeled.vertices.iter().for_each(|&vertex| deficits[vertex as usize] = 0.0);
        let omitted = deficits.iter().fold(0.0, |max, deficit| deficit.max(max));
        if omitted <= MAX_OMITTED_SCORE {
            let statistics: SolverStatistics = statistics.into_iter().sum();
            return Ok(Some((columns, SolverStatistics { error: statistics.error + omitted, ..statistics })));
        }
        let mut is_deficient = vec![false; coarse.scores.len()];
        for (&aggregate, deficit) in coarse.aggregates.of_vertex.iter().zip(deficits) {
            is_deficient[aggregate as usize] |= deficit > 0.8 * MAX_OMITTED_SCORE;
        }
        coarse.merge_regions(is_deficient);
    }
    Ok(None)
}

/// Replaces `column` by its solution on the vertices `support`. `indices` is scratch space filled with `u32::MAX`.
fn solve_region(
    weights: &Csr,
    support: Vec<u32>,
    indices: &mut [u32],
    (get_label, label_weight): (impl Fn(u32) -> Option<f64> + Sync, f64),
    column: &mut ClassScores,
    stage: &Stage,
) -> Result<SolverStatistics> {
    let count = support.len();
    let mut start = vec![0.0; count];
    (0..).zip(&support).for_each(|(index, &vertex)| indices[vertex as usize] = index);
    column.visit(0..weights.len(), |vertex, f| start[indices[vertex] as usize] = f.into());
    let (submatrix, cut_weights) = weights.extract_submatrix(&support, indices);
    support.iter().for_each(|&vertex| indices[vertex as usize] = u32::MAX);
    let system = ScaledSystem::from_csr(Arc::new(submatrix), Some(&cut_weights));
    let labeled_rows =
        Vec::from_iter((0..count as u32).filter(|&index| get_label(support[index as usize]).is_some()));
    let constraints = Constraints::new(labeled_rows, label_weight, std::iter::empty());
    let problem = Problem::new(&system, &constraints)?;
    let start = Block::from_fn(count, 1, |index, _| {
        system.scales[index] * get_label(support[index]).unwrap_or(start[index])
    });
    let (u, mut statistics) = problem.solve(start, REGION_TOLERANCE, stage)?;
    statistics.products *= count as f64 / weights.len() as f64;
    let values = (0..count).map(|index| (u[(index, 0)] * problem.inverse_scales[index]) as f32).collect();
    *column = ClassScores { values, support: Some(support), offset: 0.0 };
    Ok(statistics)
}

/// With few labels each f_c is nearly its mean m_c, and the largest mean would win everywhere. So
/// (1 - min(1, 2ρ))·m_c is taken off, where ρ = Σ Var f_c / (1 - Σ m_c²) is 1 for crisp classes. Returns ρ.
fn center_scores(columns: &mut [ClassScores], sqrt_degrees: &[f64], reached: &[bool]) -> f32 {
    let volume =
        parallel::sum(sqrt_degrees.len(), |vertex| f64::from(reached[vertex]) * sqrt_degrees[vertex].powi(2))
            .max(f64::MIN_POSITIVE);
    let moments = |column: &ClassScores| {
        let mut sums = [0.0; 2];
        column.visit(0..sqrt_degrees.len(), |vertex, f| {
            let weighted = sqrt_degrees[vertex].powi(2) * f64::from(f);
            sums = [sums[0] + weighted, sums[1] + weighted * f64::from(f)];
        });
        sums.map(|sum| sum / volume)
    };
    let moments: Vec<[f64; 2]> = columns.par_iter().map(moments).collect();
    let (of_means, of_values) =
        moments.iter().fold((0.0, 0.0), |sums, [mean, square]| (sums.0 + mean * mean, sums.1 + square));
    let crispness = if of_means < 1.0 - 1e-6 { (of_values - of_means) / (1.0 - of_means) } else { 1.0 };
    let (strength, even) = (1.0 - (2.0 * crispness).clamp(0.0, 1.0), 1.0 / columns.len() as f64);
    columns
        .iter_mut()
        .zip(moments)
        .for_each(|(column, [mean, _])| column.offset = (strength * (even - mean)) as f32);
    crispness as f32
}
