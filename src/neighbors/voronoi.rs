//! Multi-source shortest paths.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Edges;

/// The source of a vertex that no path reaches.
pub const UNREACHED: u32 = u32::MAX;

/// Consecutive vertices that are searched together. In spatial order, most edges stay within a block.
const BLOCK_SIZE: usize = 1 << 13;

/// The assignment of each vertex to its nearest source by shortest-path distance.
pub struct VoronoiPartition {
    /// For each vertex, the index of its source, or [`UNREACHED`].
    pub source: Vec<u32>,
    /// For each vertex, the length of the path from its source; infinite if there is none.
    pub distance: Vec<f64>,
}

impl VoronoiPartition {
    /// `length(vertex, neighbor, edge index)` is non-negative; infinite edges are ignored. Ties go to the
    /// earlier source.
    ///
    /// Plain Dijkstra would alternate between all fronts and miss the cache at every vertex. Instead, one block
    /// at a time is processed to completion, nearest first, and revisited when a shorter path enters it.
    pub fn new(edges: &Edges, sources: &[u32], length: impl Fn(usize, usize, usize) -> f64) -> Self {
        let n = edges.vertex_count();
        let mut source = vec![UNREACHED; n];
        let mut distance = vec![f64::INFINITY; n];
        let mut queue = BlockedPriorityQueue::new(n);
        for (index, &vertex) in sources.iter().enumerate().rev() {
            source[vertex as usize] = index as u32;
            distance[vertex as usize] = 0.0;
            queue.push(0.0, vertex);
        }
        while let Some((key, vertex)) = queue.pop() {
            let current = distance[vertex];
            let from = source[vertex];
            if key != pack_key(current, vertex as u32) {
                continue;
            }
            for (&next, edge) in edges.neighbors(vertex).iter().zip(edges.range(vertex)) {
                let other = next as usize;
                let candidate = current + length(vertex, other, edge);
                let is_closer = || (candidate, from) < (distance[other], source[other]);
                if candidate <= distance[other] && candidate.is_finite() && is_closer() {
                    source[other] = from;
                    distance[other] = candidate;
                    queue.push(candidate, next);
                }
            }
        }
        Self { source, distance }
    }
}

/// A queue key: the upper 32 bits of `distance`, then `vertex`. The order need not be exact.
fn pack_key(distance: f64, vertex: u32) -> u64 {
    distance.to_bits() >> 32 << 32 | u64::from(vertex)
}

/// A priority queue that drains one block before it moves to the block with the minimum key.
struct BlockedPriorityQueue {
    by_block: Vec<BinaryHeap<Reverse<u64>>>,
    /// Each key that was the minimum of its block when it was pushed.
    block_minima: BinaryHeap<Reverse<u64>>,
    block: usize,
}

impl BlockedPriorityQueue {
    fn new(vertex_count: usize) -> Self {
        Self {
            by_block: vec![BinaryHeap::new(); vertex_count / BLOCK_SIZE + 1],
            block_minima: BinaryHeap::new(),
            block: 0,
        }
    }

    #[inline]
    fn push(&mut self, distance: f64, vertex: u32) {
        let block = vertex as usize / BLOCK_SIZE;
        let key = Reverse(pack_key(distance, vertex));
        if block != self.block && self.by_block[block].peek().is_none_or(|first| key > *first) {
            self.block_minima.push(key);
        }
        self.by_block[block].push(key);
    }

    #[inline]
    fn pop(&mut self) -> Option<(u64, usize)> {
        loop {
            if let Some(Reverse(key)) = self.by_block[self.block].pop() {
                return Some((key, key as u32 as usize));
            }
            self.by_block[self.block].shrink_to_fit();
            let first = self.block_minima.pop()?;
            let block = first.0 as u32 as usize / BLOCK_SIZE;
            if self.by_block[block].peek() == Some(&first) {
                self.block = block;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::random::derive;

    #[test]
    fn partition_matches_bellman_ford() {
        let n = 3 * BLOCK_SIZE + 5;
        let sources = [20_000, 7, 9000, 9001];
        let steps = [1, n - 1, 150, n - 150];
        let edges = Edges::new(vec![4; n], |vertex, row| {
            row.copy_from_slice(&steps.map(|step| ((vertex + step) % n) as u32))
        });
        let length = |a: usize, b: usize, _| {
            [1.0, 2.0, 30.0, f64::INFINITY][derive(a.min(b) as u64, a.max(b) as u64) as usize % 4]
        };
        let mut best = vec![(f64::INFINITY, UNREACHED); n];
        (0..).zip(sources).for_each(|(index, vertex)| best[vertex as usize] = (0.0, index));
        let mut previous = Vec::new();
        while previous != best {
            previous.clone_from(&best);
            for vertex in (0..n).chain((0..n).rev()) {
                for next in edges.neighbors(vertex).iter().map(|&next| next as usize) {
                    let path = (best[next].0 + length(vertex, next, 0), best[next].1);
                    if path.0.is_finite() && path < best[vertex] {
                        best[vertex] = path;
                    }
                }
            }
        }
        let VoronoiPartition { source, distance } = VoronoiPartition::new(&edges, &sources, length);
        assert!(distance.into_iter().zip(source).eq(best));
    }
}
