//! Radius search, leaf against leaf.

use std::ops::Range;

use rayon::prelude::*;

use super::tree::{KdTree, LEAF, Node, Span, compute_box_distances, compute_leaf_distances};
use crate::numeric::optimize::bisect;
use crate::numeric::simd::*;

/// Another leaf, and a mask of the 8 × 8 point pairs within the radius: bit 8·(own lane) + other lane.
pub type Contact = (u32, u64);

/// Leaves that are sampled to estimate an average.
const SAMPLED_LEAVES: usize = 256;

impl KdTree {
    /// Calls `visit(leaf, contacts)` for each leaf below `node`, with its contacts in ascending order. The
    /// radius is inclusive. Self-pairs and the leaves in `skip(leaf)` are excluded.
    pub fn contacts(
        &self,
        node: Node,
        radius: f64,
        skip: impl Fn(usize) -> Range<usize>,
        mut visit: impl FnMut(usize, &[Contact]),
    ) {
        // One traversal serves all leaves of the node.
        let mut nearby = Vec::with_capacity(256);
        let mut contacts = Vec::with_capacity(256);
        let Some(spans) = self.spans(node) else { return };
        self.visit_leaves(self.root(), spans, radius * radius, &mut |leaf| nearby.push(leaf as u32));
        let first = (node.index as usize) << node.level;
        for leaf in first..self.leaf_count().min(first + (1 << node.level)) {
            vectorized!(simd => self.find_contacts(simd, leaf, &nearby, skip(leaf), radius * radius, &mut contacts));
            visit(leaf, &contacts);
        }
    }

    /// Calls `visit(slot, squared distance)` for the points within `radius` of `point`, a degenerate box.
    pub fn within(&self, point: &[Span], radius: f64, mut visit: impl FnMut(usize, f64)) {
        self.visit_leaves(self.root(), point, radius * radius, &mut |leaf| {
            for slot in leaf * LEAF..leaf * LEAF + self.filled(leaf) {
                let squared = self.point(slot).zip(point).map(|(x, y)| (x - y[0]).powi(2)).sum();
                if squared <= radius * radius {
                    visit(slot, squared);
                }
            }
        });
    }

    /// Estimates the per-point means of two statistics of the pair masks, from a systematic sample of leaves.
    pub fn estimate_pair_counts(&self, radius: f64, count: impl Fn(u64) -> [u32; 2] + Sync) -> [f64; 2] {
        let sample =
            (0..self.leaf_count()).into_par_iter().step_by(self.leaf_count().div_ceil(SAMPLED_LEAVES));
        let point_count: usize = sample.clone().map(|leaf| self.filled(leaf)).sum();
        let add = |a: [f64; 2], b: [f64; 2]| [a[0] + b[0], a[1] + b[1]];
        let counts = sample.with_min_len(64).map(|leaf| {
            let mut sums = [0.0; 2];
            let accumulate = |_, contacts: &[Contact]| {
                sums = contacts.iter().map(|&(_, pairs)| count(pairs).map(f64::from)).fold(sums, add);
            };
            self.contacts(Node { level: 0, index: leaf as u32 }, radius, |_| 0..0, accumulate);
            sums
        });
        counts.reduce(|| [0.0; 2], add).map(|total| total / point_count as f64)
    }

    /// Estimates the mean number of other points within `radius`.
    pub fn estimate_mean_neighbors(&self, radius: f64) -> f64 {
        self.estimate_pair_counts(radius, |pairs| [pairs.count_ones(), 0])[0]
    }

    /// The minimum radius at which [`KdTree::estimate_mean_neighbors`] reaches `target`, for distinct points.
    pub fn find_radius_for_neighbors(&self, target: f64) -> f64 {
        let diameter =
            |spans: &[Span]| spans.iter().map(|[low, high]| (high - low).powi(2)).sum::<f64>().sqrt();
        let max_radius = diameter(self.level(self.root().level));
        // Start at the smallest leaf diameter, so that no trial radius finds far more pairs than requested.
        let leaves = self.level(0).chunks(self.dim()).map(diameter);
        let mut low = 0.0;
        let mut high = leaves.filter(|&width| width > 0.0).fold(max_radius, f64::min);
        while high < max_radius && self.estimate_mean_neighbors(high) < target {
            low = high;
            high *= 2.0;
        }
        bisect([low, high], 16, |radius| self.estimate_mean_neighbors(radius) < target)[1]
    }

    fn visit_leaves(&self, node: Node, spans: &[Span], squared: f64, visit: &mut impl FnMut(usize)) {
        let gap = |(a, b): (&Span, &Span)| (a[0] - b[1]).max(b[0] - a[1]).max(0.0).powi(2);
        if self.spans(node).is_some_and(|own| own.iter().zip(spans).map(gap).sum::<f64>() <= squared) {
            match node.level {
                0 => visit(node.index as usize),
                _ => node.children().iter().for_each(|&next| self.visit_leaves(next, spans, squared, visit)),
            }
        }
    }

    /// Both passes compact their output without branches, which would be unpredictable.
    #[inline(always)]
    fn find_contacts<S: Simd>(
        &self,
        simd: S,
        leaf: usize,
        nearby: &[u32],
        skip: Range<usize>,
        squared: f64,
        contacts: &mut Vec<Contact>,
    ) {
        let dim = self.dim();
        let own = self.leaf(leaf);
        let boxes = self.level(0);
        let leaves = self.leaves();
        contacts.resize(nearby.len(), (0, 0));
        let find_index = |leaf: usize| nearby.partition_point(|&other| (other as usize) < leaf);
        let mut candidates = 0;
        for part in [&nearby[..find_index(skip.start)], &nearby[find_index(skip.end)..]] {
            for &other in part {
                contacts[candidates].0 = other;
                let gaps = compute_box_distances(simd, own, &boxes[other as usize * dim..][..dim]);
                candidates += usize::from(gaps.simd_le(squared).any_true());
            }
        }
        let own_lanes = u64::MAX >> (LEAF * (LEAF - self.filled(leaf)));
        let mut count = 0;
        for candidate in 0..candidates {
            let other = contacts[candidate].0 as usize;
            let mut pairs = 0;
            let distances = compute_leaf_distances(simd, &leaves[other * dim..][..dim], own);
            for (lane, distances) in distances.iter().enumerate() {
                pairs |= distances.simd_le(squared).to_bitmask() << (LEAF * lane);
            }
            pairs &= own_lanes & ((0xFF >> (LEAF - self.filled(other))) * 0x0101_0101_0101_0101);
            pairs &= if other == leaf { !0x8040_2010_0804_0201 } else { u64::MAX };
            contacts[count] = (other as u32, pairs);
            count += usize::from(pairs != 0);
        }
        contacts.truncate(count);
    }
}
