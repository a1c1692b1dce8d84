//! With many classes, each score is negligible far from the class's labels. A sparse solve on a hierarchy
//! of aggregates finds the region where it is not.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::labeled_vertices::LabeledVertices;
use crate::numeric::{Buffer, Groups, parallel};
use crate::operator::Csr;
use crate::solvers::{Aggregates, EXCLUDED, GroundedLaplacian};

/// A region holds the aggregates where the coarse score of its class is at least this.
const REGION_THRESHOLD: f64 = 1e-2;
/// Scores below this fraction of a vertex's largest are dropped.
const PRUNING_THRESHOLD: f64 = 1e-3;
/// The number of Jacobi sweeps on each level.
const SWEEP_COUNT: usize = 12;
/// Regions consist of the aggregates of this level.
const REGION_LEVEL: usize = 2;

/// The nonzero scores of a vertex, each with its class.
type SparseScores = Vec<(u32, f64)>;

/// The harmonic scores of all classes on aggregates, by nested iteration from the coarsest level.
/// The scores of a vertex add up to 1 on every level, so no weakly attached cluster is left out.
pub struct CoarseScores {
    pub aggregates: Aggregates,
    weights: Arc<Csr>,
    pub scores: Vec<SparseScores>,
}

impl CoarseScores {
    pub fn new(weights: &Arc<Csr>, sqrt_degrees: &[f64], labeled: &LabeledVertices) -> Self {
        let mut levels = vec![Arc::clone(weights)];
        let mut parents: Vec<Vec<u32>> = Vec::new();
        while let Some(fine) =
            levels.last().filter(|level| !level.weights.is_empty() || levels.len() <= REGION_LEVEL)
        {
            let fine = GroundedLaplacian { weights: Arc::clone(fine), grounding: Buffer::zeros(fine.len()) };
            let Aggregates { mut of_vertex, members } = Aggregates::new(&fine);
            let isolated = of_vertex.iter_mut().filter(|aggregate| **aggregate == EXCLUDED);
            let count = members.len()
                + isolated.zip(members.len() as u32..).map(|(slot, index)| *slot = index).count();
            let aggregates = Aggregates::from_assignment(of_vertex, count);
            levels.push(aggregates.coarsen(&fine).weights);
            parents.push(aggregates.of_vertex);
        }
        let find_ancestor = |vertex: u32, level: usize| {
            parents[..level].iter().fold(vertex, |v, parents| parents[v as usize])
        };
        let votes = Vec::from_iter((0..labeled.len() as u32).flat_map(|source| labeled.get_votes(source)));
        let mut scores: Vec<SparseScores> = Vec::new();
        for (level, weights) in levels.iter().enumerate().skip(REGION_LEVEL).rev() {
            scores = match parents.get(level) {
                Some(parents) => parents.iter().map(|&parent| scores[parent as usize].clone()).collect(),
                None => vec![Vec::new(); weights.len()],
            };
            let ancestors = Vec::from_iter(votes.iter().map(|vote| find_ancestor(vote.vertex, level)));
            let votes_by_vertex = Groups::new(&ancestors, weights.len());
            // A label attracts its aggregate with its own degree.
            let list_labels = |vertex: usize| {
                votes_by_vertex.get(vertex).iter().map(|&index| {
                    let vote = votes[index as usize];
                    let degree = sqrt_degrees[vote.vertex as usize].powi(2).max(1e-200);
                    (vote.class, f64::from(vote.share) * degree)
                })
            };
            for _ in 0..SWEEP_COUNT {
                let average = |sums: &mut Vec<f64>, vertex: usize| {
                    let neighbors = weights
                        .row(vertex)
                        .flat_map(|(other, w)| scores[other].iter().map(move |&(c, f)| (c, w * f)));
                    normalize_scores(list_labels(vertex).chain(neighbors), sums)
                };
                let vertices = (0..weights.len()).into_par_iter().with_min_len(512);
                scores = vertices.map_init(|| vec![0.0; labeled.classes], average).collect();
            }
        }
        let mut of_vertex = vec![0; weights.len()];
        parallel::for_each(&mut of_vertex, |vertex, aggregate| {
            *aggregate = find_ancestor(vertex as u32, REGION_LEVEL)
        });
        let mut coarse = Self {
            aggregates: Aggregates::from_assignment(of_vertex, scores.len()),
            weights: Arc::clone(&levels[REGION_LEVEL]),
            scores,
        };
        for vote in votes {
            coarse.scores[coarse.aggregates.of_vertex[vote.vertex as usize] as usize].push((vote.class, 1.0));
        }
        coarse
    }

    /// For each class, the aggregates where its score reaches the threshold.
    pub fn find_regions(&self, class_count: usize) -> Vec<Vec<u32>> {
        let mut regions = vec![Vec::new(); class_count];
        for (aggregate, scores) in (0..).zip(&self.scores) {
            let classes = scores.iter().filter(|&&(_, score)| score >= REGION_THRESHOLD);
            classes.for_each(|&(class, _)| regions[class as usize].push(aggregate));
        }
        regions.iter_mut().for_each(Vec::dedup);
        regions
    }

    /// Puts each connected set of `is_deficient` aggregates into every region that touches it.
    pub fn merge_regions(&mut self, mut is_deficient: Vec<bool>) {
        for start in 0..is_deficient.len() {
            let mut members = Vec::from_iter(std::mem::take(&mut is_deficient[start]).then_some(start));
            let mut classes = BTreeSet::new();
            let mut next = 0;
            while let Some(&aggregate) = members.get(next) {
                for other in self.weights.row(aggregate).map(|(other, _)| other).chain([aggregate]) {
                    members.extend(std::mem::take(&mut is_deficient[other]).then_some(other));
                    let present = self.scores[other].iter().filter(|&&(_, score)| score >= REGION_THRESHOLD);
                    classes.extend(present.map(|&(class, _)| class));
                }
                next += 1;
            }
            members.iter().for_each(|&aggregate| {
                self.scores[aggregate].extend(classes.iter().map(|&class| (class, 1.0)))
            });
        }
    }

    pub fn count_vertices(&self, region: &[u32]) -> usize {
        region.iter().map(|&aggregate| self.aggregates.members.range(aggregate as usize).len()).sum()
    }

    /// The vertices of a region, ascending.
    pub fn list_vertices(&self, region: &[u32]) -> Vec<u32> {
        let members = region.iter().flat_map(|&aggregate| self.aggregates.members.get(aggregate as usize));
        let mut vertices = Vec::from_iter(members.copied());
        vertices.sort_unstable();
        vertices
    }
}

/// Adds up the terms of each class, prunes them and scales them to sum 1. `sums` is zeroed scratch space.
fn normalize_scores(terms: impl Iterator<Item = (u32, f64)>, sums: &mut [f64]) -> SparseScores {
    let mut scores = SparseScores::with_capacity(16);
    terms.for_each(|(class, term)| {
        if sums[class as usize] == 0.0 {
            scores.push((class, 0.0));
        }
        sums[class as usize] += term;
    });
    scores.iter_mut().for_each(|(class, score)| *score = std::mem::take(&mut sums[*class as usize]));
    let max_score = scores.iter().fold(0.0, |max, score| score.1.max(max));
    scores.retain(|score| score.1 > PRUNING_THRESHOLD * max_score);
    let total: f64 = scores.iter().map(|score| score.1).sum();
    scores.iter_mut().for_each(|score| score.1 /= total);
    scores
}
