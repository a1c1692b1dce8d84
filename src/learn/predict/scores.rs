//! Each class's score at each vertex, and the decisions that follow.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::labeled_vertices::{LabeledVertices, Vote};
use super::reachability::Reachability;
use crate::Labels;
use crate::numeric::parallel::CHUNK;

/// One class's solution f.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClassScores {
    /// The ascending vertices that it was solved on, unless that is all of them.
    pub support: Option<Vec<u32>>,
    pub values: Vec<f32>,
    /// What centring adds to it.
    pub offset: f32,
}

impl ClassScores {
    /// Calls `visit(vertex, f)` for its vertices in a range.
    #[inline]
    pub fn visit(&self, range: Range<usize>, mut visit: impl FnMut(usize, f32)) {
        match &self.support {
            None => range.clone().zip(&self.values[range]).for_each(|(vertex, &f)| visit(vertex, f)),
            Some(support) => {
                let indices = find_index_range(support, range, |&vertex| vertex);
                support[indices.clone()]
                    .iter()
                    .zip(&self.values[indices])
                    .for_each(|(&v, &f)| visit(v as usize, f));
            }
        }
    }
}

/// A score is never negative, and a vertex's scores are still to be divided by their sum.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scores {
    columns: Vec<ClassScores>,
    /// Whether a vertex takes its scores from the columns. Labelled and unreached ones do not.
    is_solved: Vec<bool>,
    /// The scores of the others, by ascending vertex.
    votes: Vec<Vote>,
    pub reached: Vec<bool>,
    /// The variance of the scores over that of one-hot ones with their means.
    pub crispness: f32,
}

/// The best class at a vertex.
#[derive(Clone, Copy)]
pub struct Decision {
    pub class: u32,
    /// Its share of the scores, or 0 at an unreached vertex.
    pub confidence: f32,
    /// Its lead over the next class, likewise.
    pub margin: f32,
}

impl Decision {
    /// Of two equal scores the first class wins. Scores of 0 mean no class.
    #[inline]
    pub fn from_scores(scores: &[f32]) -> Self {
        let mut decision = Self { class: Labels::NONE, confidence: 0.0, margin: 0.0 };
        let mut next = 0.0;
        for (class, &score) in (0..).zip(scores) {
            if score > decision.confidence {
                next = decision.confidence;
                (decision.class, decision.confidence) = (class, score);
            } else if score > next {
                next = score;
            }
        }
        Self { margin: decision.confidence - next, confidence: decision.confidence.min(1.0), ..decision }
    }
}

impl Scores {
    pub fn new(
        columns: Vec<ClassScores>,
        crispness: f32,
        labeled: &LabeledVertices,
        reachability: Reachability,
    ) -> Self {
        let Reachability { reached, fallbacks } = reachability;
        let mut is_solved = reached.clone();
        labeled.vertices.iter().for_each(|&vertex| is_solved[vertex as usize] = false);
        let sources = labeled.vertices.iter().copied().zip(0..).chain(fallbacks);
        let copy_votes =
            |(vertex, source)| labeled.get_votes(source).iter().map(move |&vote| Vote { vertex, ..vote });
        let mut votes = Vec::from_iter(sources.flat_map(copy_votes));
        votes.sort_by_key(|vote| vote.vertex);
        Self { columns, is_solved, votes, reached, crispness }
    }

    pub fn is_labeled(&self, vertex: usize) -> bool {
        self.reached[vertex] && !self.is_solved[vertex]
    }

    /// Whether every index and length is valid, as they may not be in a file.
    pub fn is_consistent(&self, vertex_count: usize) -> bool {
        let is_valid_column = |column: &ClassScores| match &column.support {
            None => column.values.len() == vertex_count,
            Some(support) => support.len() == column.values.len() && support.is_sorted(),
        };
        self.classes() >= 2
            && [self.reached.len(), self.is_solved.len()] == [vertex_count; 2]
            && self.columns.iter().all(is_valid_column)
            && self.votes.is_sorted_by_key(|vote| vote.vertex)
            && self.votes.iter().all(|vote| (vote.class as usize) < self.classes())
    }

    pub fn classes(&self) -> usize {
        self.columns.len()
    }

    /// The decision at each vertex. Of two equal scores the first class wins.
    pub fn compute_decisions(&self) -> Vec<Decision> {
        let n = self.reached.len();
        let mut decisions = vec![Decision { class: Labels::NONE, confidence: 0.0, margin: 0.0 }; n];
        decisions.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, decisions)| {
            let first = chunk * CHUNK;
            // The best score, the next, and the sum.
            let mut tallies = vec![[f32::NEG_INFINITY, 0.0, 0.0]; decisions.len()];
            self.visit(first..first + decisions.len(), |vertex, class, score| {
                let [best, next, sum] = tallies[vertex - first];
                let leader = &mut decisions[vertex - first].class;
                *leader = std::hint::select_unpredictable(score > best, class, *leader);
                tallies[vertex - first] = [best.max(score), next.max(best.min(score)), sum + score];
            });
            for ((decision, [best, next, sum]), &reached) in
                decisions.iter_mut().zip(tallies).zip(&self.reached[first..])
            {
                if reached && sum > 0.0 {
                    (decision.confidence, decision.margin) = (best / sum, (best - next) / sum);
                }
            }
        });
        decisions
    }

    /// Calls `visit(vertex, class, score)` for the scores in a range of vertices that are constrained.
    #[inline]
    pub fn visit(&self, range: Range<usize>, mut visit: impl FnMut(usize, u32, f32)) {
        for (class, column) in (0..).zip(&self.columns) {
            column.visit(range.clone(), |vertex, f| {
                if self.is_solved[vertex] {
                    visit(vertex, class, (f + column.offset).max(f32::MIN_POSITIVE));
                }
            });
        }
        let votes = &self.votes[find_index_range(&self.votes, range, |vote| vote.vertex)];
        votes.iter().for_each(|vote| visit(vote.vertex as usize, vote.class, vote.share));
    }
}

/// The indices of the `items`, which rise by vertex, whose vertex is in `range`.
fn find_index_range<T>(items: &[T], range: Range<usize>, vertex: impl Fn(&T) -> u32) -> Range<usize> {
    let index = |end: usize| items.partition_point(|item| (vertex(item) as usize) < end);
    index(range.start)..index(range.end)
}
