//! Stratified folds of the labelled vertices.

use crate::numeric::random;

/// Examples are labelled vertices with their classes. The folds do not depend on the order of the vertices.
pub struct Folds {
    /// In order of class, and random within one.
    pub examples: Vec<(u32, u32)>,
    /// The fold of each example, or `usize::MAX` if it is never held out.
    assignments: Vec<usize>,
    held_out: Vec<Vec<(u32, u32)>>,
    pub class_count: usize,
    pub seed: u64,
}

impl Folds {
    /// At most `max_count` folds, of which only as many as hold out about `max_held_out` examples. The only
    /// example of a class is never held out. `first_rows` has a row of each vertex.
    pub fn new(
        mut examples: Vec<(u32, u32)>,
        first_rows: &[u32],
        class_count: usize,
        [max_count, max_held_out]: [usize; 2],
        seed: u64,
    ) -> Self {
        examples.sort_by_cached_key(|&(vertex, class)| {
            (class, random::derive(seed, first_rows[vertex as usize].into()))
        });
        let groups = || examples.chunk_by(|a, b| a.1 == b.1);
        let part_count =
            groups().map(<[_]>::len).max().unwrap_or(1).min(max_count).max(examples.len() / max_held_out);
        let count = part_count.min(part_count.saturating_mul(max_held_out).div_ceil(examples.len().max(1)));
        let is_single = groups().flat_map(|group| std::iter::repeat_n(group.len() == 1, group.len()));
        let parts = is_single
            .enumerate()
            .map(|(index, is_single)| if is_single { usize::MAX } else { index % part_count });
        let assignments = Vec::from_iter(parts);
        let mut held_out = vec![Vec::new(); count];
        for (&example, &part) in examples.iter().zip(&assignments).filter(|(_, part)| **part < count) {
            held_out[part].push(example);
        }
        if held_out.iter().all(Vec::is_empty) {
            held_out.clear();
        }
        Self { examples, assignments, held_out, class_count, seed }
    }

    pub fn count(&self) -> usize {
        self.held_out.len()
    }

    pub fn get_held_out(&self, fold: usize) -> &[(u32, u32)] {
        &self.held_out[fold]
    }

    /// The examples outside a fold, in order of class.
    pub fn list_training(&self, fold: usize) -> Vec<(u32, u32)> {
        let pairs = self.examples.iter().zip(&self.assignments);
        pairs.filter(|(_, part)| **part != fold).map(|(&example, _)| example).collect()
    }

    /// The classes of the held-out examples, fold after fold.
    pub fn list_held_out_classes(&self) -> Vec<u32> {
        self.held_out.iter().flatten().map(|&(_, class)| class).collect()
    }
}
