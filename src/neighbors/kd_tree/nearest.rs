//! Exact k-nearest-neighbour search. The eight queries of a leaf traverse the tree together, one per lane.

use rayon::prelude::*;

use super::tree::{KdTree, LEAF, Node, compute_box_distances, compute_leaf_distances};
use crate::Result;
use crate::neighbors::lists::KeyPacking;
use crate::numeric::Buffer;
use crate::numeric::simd::*;
use crate::progress::Stage;

pub(in crate::neighbors) struct TreeSearch<'a> {
    tree: &'a KdTree,
    queries: &'a KdTree,
    k: usize,
    packing: KeyPacking,
}

impl<'a> TreeSearch<'a> {
    pub fn new(tree: &'a KdTree, queries: &'a KdTree, k: usize) -> Self {
        Self { tree, queries, k, packing: KeyPacking::new(tree.len()) }
    }

    /// The k keys of each slot of the query tree, padding included.
    pub fn run(&self) -> Result<Buffer<f64>> {
        const TASK_LEAVES: usize = 32;
        let stage = Stage::start("finding neighbours", self.queries.len());
        let mut keys = Buffer::zeros(self.queries.leaf_count() * LEAF * self.k);
        keys.par_chunks_mut(TASK_LEAVES * LEAF * self.k).enumerate().try_for_each(|(task, keys)| {
            self.dispatch(task * TASK_LEAVES, keys);
            stage.advance(keys.len() / self.k)
        })?;
        Ok(keys)
    }

    /// The mean number of leaves that a query leaf visits, from a few of them.
    pub fn sample_visit_count(&self) -> f64 {
        const TRIALS: usize = 8;
        let leaves = (0..TRIALS)
            .into_par_iter()
            .map(|trial| self.queries.leaf_count() * (2 * trial + 1) / (2 * TRIALS));
        leaves.map(|leaf| self.dispatch(leaf, &mut vec![0.0; LEAF * self.k])).sum::<usize>() as f64
            / TRIALS as f64
    }

    fn dispatch(&self, first: usize, keys: &mut [f64]) -> usize {
        vectorized!(simd => self.search_leaves(simd, first, keys))
    }

    /// Fills `keys` for the query leaves starting at `first`. Returns the number of leaves visited.
    #[inline(always)]
    fn search_leaves<S: Simd>(&self, simd: S, first: usize, keys: &mut [f64]) -> usize {
        let &Self { tree, k, packing, .. } = self;
        let infinity = f64x8::splat(simd, f64::INFINITY);
        let mut best = vec![infinity; k];
        let mut stack = Vec::<(Node, f64x8<S>)>::with_capacity(64);
        let mut visit_count = 0;
        let order = tree.order();
        for (leaf, keys) in (first..).zip(keys.chunks_exact_mut(LEAF * k)) {
            let queries = self.queries.leaf(leaf);
            best.fill(infinity);
            stack.push((tree.root(), f64x8::splat(simd, 0.0)));
            while let Some((node, box_distances)) = stack.pop() {
                if !box_distances.simd_le(best[k - 1] * packing.slack()).any_true() {
                    continue;
                }
                if node.level > 0 {
                    let mut children = [(node, infinity); 2];
                    for (entry, child) in children.iter_mut().zip(node.children()) {
                        if let Some(spans) = tree.spans(child) {
                            *entry = (child, compute_box_distances(simd, queries, spans));
                        }
                    }
                    let nearer = usize::from(children[1].1.reduce_sum() < children[0].1.reduce_sum());
                    if children[1 - nearer].0.level < node.level {
                        stack.push(children[1 - nearer]);
                    }
                    stack.push(children[nearer]);
                    continue;
                }
                visit_count += 1;
                let distances = compute_leaf_distances(simd, queries, tree.leaf(node.index as usize));
                for (&squared, &row) in distances.iter().zip(&order[node.index as usize * LEAF..]) {
                    let mut key = packing.pack(squared, row);
                    if key.simd_lt(best[k - 1]).any_true() {
                        // Branch-free insertion: a compare-exchange at each rank.
                        for entry in &mut best {
                            (*entry, key) = (entry.min(key), entry.max(key));
                        }
                    }
                }
            }
            for (lane, keys) in keys.chunks_exact_mut(k).enumerate() {
                keys.iter_mut().zip(&best).for_each(|(key, entry)| *key = entry[lane]);
            }
        }
        visit_count
    }
}
