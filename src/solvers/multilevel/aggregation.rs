//! Coarsening of a grounded Laplacian D - W + G by aggregation along strong edges.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use crate::neighbors::Edges;
use crate::numeric::parallel::{self, CHUNK};
use crate::numeric::{Buffer, Groups};
use crate::operator::Csr;

/// An edge is strong for a vertex if it has this fraction of the vertex's largest weight.
const STRENGTH_THRESHOLD: f32 = 0.5;
/// A vertex whose grounding exceeds this multiple of its degree is resolved by smoothing alone.
const MAX_GROUNDING_RATIO: f64 = 1.0;
/// The aggregate of a vertex that no coarse vertex represents.
pub const EXCLUDED: u32 = u32::MAX;
const UNASSIGNED: u32 = u32::MAX - 1;

/// D - W + G. An infinite grounding fixes a vertex at 0.
pub struct GroundedLaplacian {
    pub weights: Arc<Csr>,
    pub grounding: Buffer<f64>,
}

/// A partition of the vertices, except for excluded ones.
pub struct Aggregates {
    pub of_vertex: Vec<u32>,
    pub members: Groups,
}

impl Aggregates {
    /// A vertex whose strong neighbours are all unassigned becomes a root, and takes each neighbour for which
    /// their edge is strong. The other vertices then join their strongest assigned neighbour.
    pub fn new(laplacian: &GroundedLaplacian) -> Self {
        let csr = &*laplacian.weights;
        let get_weights = |vertex: usize| &csr.weights[csr.edges.range(vertex)];
        let thresholds = Buffer::from_fn(csr.len(), |vertex| {
            STRENGTH_THRESHOLD * get_weights(vertex).iter().fold(0.0, |max: f32, &weight| max.max(weight))
        });
        let mut roots = vec![UNASSIGNED; csr.len()];
        parallel::for_each(&mut roots, |vertex, root| {
            let grounding = laplacian.grounding[vertex];
            let compute_degree = || f64::from(get_weights(vertex).iter().sum::<f32>());
            if thresholds[vertex] == 0.0
                || grounding > 0.0 && grounding > MAX_GROUNDING_RATIO * compute_degree()
            {
                *root = EXCLUDED;
            }
        });
        // Fixed chunks are independent. The serial pass then sees few unassigned vertices in spatial order.
        roots
            .par_chunks_mut(CHUNK)
            .enumerate()
            .for_each(|(chunk, roots)| select_roots(csr, &thresholds, chunk * CHUNK, roots));
        if roots.len() > CHUNK {
            select_roots(csr, &thresholds, 0, &mut roots);
        }
        for _ in 0..2 {
            let attach = |(vertex, &root): (usize, &u32)| match root {
                UNASSIGNED => find_strongest_root(csr, vertex, thresholds[vertex], &roots),
                root => root,
            };
            roots = roots.par_iter().enumerate().with_min_len(CHUNK).map(attach).collect();
        }
        let mut indices = vec![0; roots.len()];
        let mut count = 0;
        for (vertex, root) in (0..).zip(&mut roots) {
            *root = if *root == UNASSIGNED { vertex } else { *root };
            indices[vertex as usize] = count;
            count += u32::from(*root == vertex);
        }
        parallel::for_each(&mut roots, |_, root| {
            *root = indices.get(*root as usize).copied().unwrap_or(EXCLUDED)
        });
        Self::from_assignment(roots, count as usize)
    }

    pub fn from_assignment(of_vertex: Vec<u32>, count: usize) -> Self {
        Self { members: Groups::new(&of_vertex, count), of_vertex }
    }

    /// The Galerkin product Pᵀ(D - W + G)P with the piecewise constant P.
    pub fn coarsen(&self, fine: &GroundedLaplacian) -> GroundedLaplacian {
        const CHUNK_ROWS: usize = 512;
        let count = self.members.len();
        let chunks = (0..count).into_par_iter().step_by(CHUNK_ROWS);
        let chunks: Vec<CoarseRows> = chunks
            .map_init(
                || vec![0.0; count + 1],
                |sums, first| self.sum_rows(fine, first..count.min(first + CHUNK_ROWS), sums),
            )
            .collect();
        let get_entries = |row: usize| {
            let CoarseRows { offsets, entries, .. } = &chunks[row / CHUNK_ROWS];
            &entries[offsets[row % CHUNK_ROWS]..offsets[row % CHUNK_ROWS + 1]]
        };
        let edges = Edges::new((0..count).map(|row| get_entries(row).len()), |row, columns| {
            columns.iter_mut().zip(get_entries(row)).for_each(|(column, entry)| *column = entry.0);
        });
        let weights = edges.fill(|row, weights: &mut [f32]| {
            weights.iter_mut().zip(get_entries(row)).for_each(|(weight, entry)| *weight = entry.1);
        });
        GroundedLaplacian {
            weights: Arc::new(Csr { edges: Arc::new(edges), weights }),
            grounding: Buffer::from_fn(count, |row| chunks[row / CHUNK_ROWS].grounding[row % CHUNK_ROWS]),
        }
    }

    /// `sums` is a zeroed accumulator by aggregate. Its last entry collects the edges to excluded vertices.
    fn sum_rows(&self, fine: &GroundedLaplacian, rows: Range<usize>, sums: &mut [f64]) -> CoarseRows {
        let excluded = sums.len() - 1;
        let mut result = CoarseRows { offsets: vec![0], entries: Vec::new(), grounding: Vec::new() };
        let mut columns = Vec::new();
        for row in rows {
            let mut grounding = 0.0;
            let mut count = 0;
            for &vertex in self.members.get(row) {
                grounding += fine.grounding[vertex as usize];
                columns.resize(columns.len().max(count + fine.weights.edges.range(vertex as usize).len()), 0);
                // The list grows without a branch, which would be unpredictable.
                for (neighbor, weight) in fine.weights.row(vertex as usize) {
                    let column = excluded.min(self.of_vertex[neighbor] as usize);
                    columns[count] = column;
                    count += usize::from(sums[column] == 0.0);
                    sums[column] += weight;
                }
            }
            sums[row] = 0.0;
            result.grounding.push(grounding + std::mem::take(&mut sums[excluded]));
            let entries = columns[..count]
                .iter()
                .map(|&column| (column as u32, std::mem::take(&mut sums[column]) as f32));
            result.entries.extend(entries.filter(|entry| entry.1 > 0.0));
            result.offsets.push(result.entries.len());
        }
        result
    }
}

struct CoarseRows {
    offsets: Vec<usize>,
    entries: Vec<(u32, f32)>,
    grounding: Vec<f64>,
}

/// Selects roots among the vertices from `first` on whose strong neighbours all lie in that range.
fn select_roots(csr: &Csr, thresholds: &[f32], first: usize, roots: &mut [u32]) {
    for vertex in first..first + roots.len() {
        let is_available = |(neighbor, weight): (usize, f64)| {
            weight < thresholds[vertex].into()
                || roots.get(neighbor.wrapping_sub(first)).is_some_and(|&root| root >= UNASSIGNED)
        };
        if roots[vertex - first] != UNASSIGNED || !csr.row(vertex).all(is_available) {
            continue;
        }
        for (neighbor, weight) in csr.row(vertex) {
            if roots.get(neighbor.wrapping_sub(first)) == Some(&UNASSIGNED)
                && weight >= thresholds[neighbor].into()
            {
                roots[neighbor - first] = vertex as u32;
                roots[vertex - first] = vertex as u32;
            }
        }
    }
}

fn find_strongest_root(csr: &Csr, vertex: usize, threshold: f32, roots: &[u32]) -> u32 {
    let candidates = csr.row(vertex).map(|(neighbor, weight)| (weight, roots[neighbor]));
    let is_stronger =
        |candidate: (f64, u32), best: (f64, u32)| candidate.0 > best.0 && candidate.1 < UNASSIGNED;
    candidates
        .fold(
            (threshold.into(), UNASSIGNED),
            |best, candidate| if is_stronger(candidate, best) { candidate } else { best },
        )
        .1
}
