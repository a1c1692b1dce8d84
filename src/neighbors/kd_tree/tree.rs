//! A k-d tree of any dimension, laid out for SIMD.
//!
//! Node i of level l holds slots i·8·2ˡ to (i + 1)·8·2ˡ, so the tree is implicit and every aligned range of
//! four or more slots is spatially compact.

use rayon::prelude::*;

use crate::Points;
use crate::numeric::simd::*;
use crate::numeric::{Buffer, parallel};

/// Points in a leaf: one vector of coordinates.
pub const LEAF: usize = 8;

/// The minimum and maximum coordinate on one axis.
pub type Span = [f64; 2];

/// A node, by its level (leaves are at 0) and its index in that level.
#[derive(Clone, Copy)]
pub struct Node {
    pub level: u32,
    pub index: u32,
}

pub struct KdTree {
    dim: usize,
    /// The row of the input in each slot.
    order: Buffer<u32>,
    /// For each leaf and axis, its points' coordinates. The last point repeats to fill its leaf.
    leaves: Buffer<[f64; LEAF]>,
    /// For each level, node and axis, the span of its points.
    boxes: Vec<Buffer<Span>>,
}

impl KdTree {
    pub fn new(points: &Points) -> Self {
        let n = points.len();
        let dim = points.dim();
        let mut buffer = Vec::new();
        let coordinates = points.read_rows(0..n, &mut buffer);
        let mut keys = Buffer::from_fn(n, |row| row as u64);
        partition_rows(coordinates, dim, &mut keys);
        let order = Buffer::from_fn(n, |slot| keys[slot] as u32);
        let mut leaves = Buffer::<[f64; LEAF]>::zeros(n.div_ceil(LEAF) * dim);
        leaves.par_chunks_mut(dim).enumerate().with_min_len(256).for_each(|(leaf, axes)| {
            for lane in 0..LEAF {
                let point = &coordinates[order[(leaf * LEAF + lane).min(n - 1)] as usize * dim..];
                axes.iter_mut().zip(point).for_each(|(axis, &x)| axis[lane] = x);
            }
        });
        let span =
            |index: usize| leaves[index].iter().fold([leaves[index][0]; 2], |span, &x| union(span, [x; 2]));
        let mut boxes = vec![Buffer::from_fn(leaves.len(), span)];
        while let Some(children) = boxes.last().filter(|level| level.len() > dim) {
            let mut level = Buffer::zeros((children.len() / dim).div_ceil(2) * dim);
            parallel::for_each(&mut level, |index, span| {
                let left = index + index / dim * dim;
                *span = union(children[left], *children.get(left + dim).unwrap_or(&children[left]));
            });
            boxes.push(level);
        }
        Self { dim, order, leaves, boxes }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The row of the input in each slot.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    pub fn leaf_count(&self) -> usize {
        self.len().div_ceil(LEAF)
    }

    /// The coordinates of a leaf's points, axis by axis.
    #[inline(always)]
    pub fn leaf(&self, leaf: usize) -> &[[f64; LEAF]] {
        &self.leaves[leaf * self.dim..][..self.dim]
    }

    /// The coordinates of all leaves, concatenated.
    pub fn leaves(&self) -> &[[f64; LEAF]] {
        &self.leaves
    }

    /// The coordinates of the point in `slot`.
    pub fn point(&self, slot: usize) -> impl Iterator<Item = f64> {
        self.leaf(slot / LEAF).iter().map(move |axis| axis[slot % LEAF])
    }

    /// The number of points in a leaf, without padding.
    #[inline(always)]
    pub fn filled(&self, leaf: usize) -> usize {
        (self.len() - leaf * LEAF).min(LEAF)
    }

    pub fn root(&self) -> Node {
        Node { level: self.boxes.len() as u32 - 1, index: 0 }
    }

    /// The bounding boxes of all nodes of a level, concatenated.
    pub(super) fn level(&self, level: u32) -> &[Span] {
        &self.boxes[level as usize]
    }

    /// The bounding box of a node, if it exists.
    #[inline(always)]
    pub fn spans(&self, node: Node) -> Option<&[Span]> {
        let start = node.index as usize * self.dim;
        self.level(node.level).get(start..start + self.dim)
    }
}

impl Node {
    #[inline(always)]
    pub fn children(self) -> [Self; 2] {
        let level = self.level - 1;
        let index = 2 * self.index;
        [Self { level, index }, Self { level, index: index + 1 }]
    }
}

/// The squared distance from each point of a leaf to a box.
#[inline(always)]
pub(super) fn compute_box_distances<S: Simd>(simd: S, leaf: &[[f64; LEAF]], spans: &[Span]) -> f64x8<S> {
    let mut sum = f64x8::splat(simd, 0.0);
    for (axis, &[low, high]) in leaf.iter().zip(spans) {
        let x = f64x8::load_array_ref(simd, axis);
        let gap = x - x.max(low).min(high);
        sum += gap * gap;
    }
    sum
}

/// The squared distances from the points of leaf `from` (the lanes) to each point of leaf `to`. Without FMA, so
/// that a pair exactly on a radius is classified as in scalar arithmetic.
#[inline(always)]
pub(super) fn compute_leaf_distances<S: Simd>(
    simd: S,
    from: &[[f64; LEAF]],
    to: &[[f64; LEAF]],
) -> [f64x8<S>; LEAF] {
    let mut sums = [f64x8::splat(simd, 0.0); LEAF];
    for (from, to) in from.iter().zip(to) {
        let from = f64x8::load_array_ref(simd, from);
        for (sum, &to) in sums.iter_mut().zip(to) {
            *sum += (from - to) * (from - to);
        }
    }
    sums
}

#[inline(always)]
fn union(a: Span, b: Span) -> Span {
    [if b[0] < a[0] { b[0] } else { a[0] }, if b[1] > a[1] { b[1] } else { a[1] }]
}

/// Sorts rows into tree order. A key has the quantized split coordinate in its upper half and the row in its
/// lower half. Quantization affects only the splits; the bounding boxes are exact.
fn partition_rows(coordinates: &[f64], dim: usize, keys: &mut [u64]) {
    const SAMPLE_SIZE: usize = 32;
    if keys.len() <= LEAF / 2 {
        return;
    }
    let coordinate = |key: u64, axis: usize| coordinates[key as u32 as usize * dim + axis];
    let sample = keys.iter().step_by(keys.len().div_ceil(SAMPLE_SIZE));
    let mut axis = 0;
    let mut widest = [0.0, -1.0];
    for candidate in 0..dim {
        let span = sample
            .clone()
            .fold([f64::MAX, f64::MIN], |span, &key| union(span, [coordinate(key, candidate); 2]));
        if span[1] - span[0] > widest[1] - widest[0] {
            axis = candidate;
            widest = span;
        }
    }
    // The sample fills the central half of the range of a u32, and the cast saturates.
    let scale = (1u64 << 31) as f64 / (widest[1] - widest[0]).max(1e-290);
    let rekey = |key: &mut u64| {
        let quantized = ((coordinate(*key, axis) - widest[0]) * scale + (1u64 << 30) as f64) as u32;
        *key = u64::from(quantized) << 32 | u64::from(*key as u32);
    };
    let is_large = keys.len() * dim > parallel::CHUNK;
    let split = keys.len().next_power_of_two() / 2;
    if is_large {
        parallel::for_each(keys, |_, key| rekey(key));
    } else {
        keys.iter_mut().for_each(rekey);
    }
    keys.select_nth_unstable(split);
    let (left, right) = keys.split_at_mut(split);
    if is_large {
        rayon::join(|| partition_rows(coordinates, dim, left), || partition_rows(coordinates, dim, right));
    } else {
        partition_rows(coordinates, dim, left);
        partition_rows(coordinates, dim, right);
    }
}
