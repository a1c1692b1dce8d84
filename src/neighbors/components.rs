//! Connected components.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::Edges;
use crate::numeric::Buffer;

pub struct Components {
    /// For each vertex, the lowest vertex of its component.
    pub lowest: Buffer<u32>,
}

impl Components {
    pub fn from_edges(edges: &Edges) -> Self {
        let sets = UnionFind::new(edges.vertex_count());
        (0..edges.vertex_count() as u32).into_par_iter().with_min_len(4096).for_each(|vertex| {
            let mut root = vertex;
            for &other in edges.neighbors(vertex as usize) {
                root = sets.join(root, other);
            }
        });
        sets.into()
    }

    /// Whether each vertex shares a component with one of `sources`.
    pub fn find_reachable(&self, sources: &[u32]) -> Vec<bool> {
        let mut has_source = vec![false; self.lowest.len()];
        sources.iter().for_each(|&source| has_source[self.lowest[source as usize] as usize] = true);
        self.lowest.iter().map(|&lowest| has_source[lowest as usize]).collect()
    }

    /// The numbers of components and of isolated rows, where a vertex has `row_count(vertex)` rows.
    pub fn count(&self, row_count: impl Fn(usize) -> u32) -> (usize, usize) {
        let mut sizes = vec![0; self.lowest.len()];
        self.lowest
            .iter()
            .enumerate()
            .for_each(|(vertex, &lowest)| sizes[lowest as usize] += row_count(vertex));
        (sizes.iter().filter(|&&size| size > 0).count(), sizes.iter().filter(|&&size| size == 1).count())
    }
}

/// Concurrent union-find. A parent is lower than its child, so roots do not depend on the union order.
pub struct UnionFind {
    parents: Vec<AtomicU32>,
}

impl UnionFind {
    pub fn new(len: usize) -> Self {
        Self { parents: (0..len as u32).map(AtomicU32::new).collect() }
    }

    /// Merges the sets of `a` and `b`. Returns their root, which another thread may since have replaced.
    #[inline]
    pub fn join(&self, mut a: u32, mut b: u32) -> u32 {
        if self.parents[b as usize].load(Relaxed) == a {
            return a;
        }
        loop {
            (a, b) = (self.find_root(a), self.find_root(b));
            let low = a.min(b);
            let high = a.max(b);
            if low == high
                || self.parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok()
            {
                return low;
            }
        }
    }

    #[inline]
    fn find_root(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.parents[member as usize].load(Relaxed);
            let grandparent = self.parents[parent as usize].load(Relaxed);
            if grandparent == parent {
                return parent;
            }
            self.parents[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }
}

impl From<UnionFind> for Components {
    fn from(sets: UnionFind) -> Self {
        Self { lowest: Buffer::from_fn(sets.parents.len(), |member| sets.find_root(member as u32)) }
    }
}
