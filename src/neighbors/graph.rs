//! The symmetrized k-nearest-neighbour graph.

use std::sync::Arc;

use rayon::prelude::*;

use super::Edges;
use super::search::{NeighborSearch, search_all};
use crate::numeric::{Buffer, parallel, quantile};
use crate::{Metric, Points, Result};

/// Vertices are distinct points in spatial order. Each adjacency list has the vertex's k nearest
/// neighbours in ascending distance, followed by its reverse neighbours that are not among them.
pub struct NeighborGraph {
    pub k: usize,
    /// The recall on sampled rows, or `None` if the search was exact.
    pub recall: Option<f64>,
    /// The number of nearest neighbours of each vertex: k, unless it shares features with fewer.
    nearest_counts: Vec<u16>,
    pub edges: Arc<Edges>,
    /// Edge lengths as multiples of `unit`, so that f32 represents them at any scale.
    pub lengths: Buffer<f32>,
    pub unit: f64,
    /// For each of a vertex's k nearest neighbours, 1 if the relation is mutual.
    mutual: Buffer<u8>,
}

impl NeighborGraph {
    /// The graph, and the row of each vertex. With at most `k` points, it is complete.
    pub fn new(points: &Points, k: usize, method: NeighborSearch) -> Result<(Self, Buffer<u32>)> {
        let n = points.len();
        let k = k.min(n - 1);
        let metric = points.metric();
        let (order, nearest) = search_all(points, k, method)?;
        let sample = (0..n).step_by(n.div_ceil(64)).filter_map(|slot| nearest.get_by_slot(slot).last());
        let unit = quantile(sample.map(|(_, squared)| squared.sqrt()), 0.5).max(1e-150);

        let mut nearest_counts = vec![0; n];
        let mut indices = Buffer::from_fn(n * k, |_| u32::MAX);
        let mut distances = Buffer::<f32>::zeros(n * k);
        // Under the cosine metric, rows with no feature in common are all equally far apart, and are not joined.
        let has_features = metric == Metric::Cosine && points.dim() > 3;
        let is_disjoint = |squared: f64| has_features && (squared - 2.0).abs() < 1e-7;
        let slots = &*nearest.query_slots;
        let rows =
            indices.par_chunks_mut(k.max(1)).zip(distances.par_chunks_mut(k.max(1))).with_min_len(1024);
        rows.zip(&mut nearest_counts).enumerate().for_each(|(slot, ((indices, distances), count))| {
            let others = nearest
                .get_by_slot(slot)
                .filter(|&(row, squared)| row != order[slot] && !is_disjoint(squared));
            for ((index, distance), (row, squared)) in indices.iter_mut().zip(distances).zip(others) {
                *count += 1;
                *index = slots[row as usize];
                *distance = ((metric.distance(squared.sqrt()) / unit) as f32).clamp(f32::MIN_POSITIVE, 1e30);
            }
        });
        let recall = nearest.recall;
        drop(nearest);
        Ok((Self { recall, ..Self::symmetrize(k, nearest_counts, &indices, &distances, unit) }, order))
    }

    /// The nearest neighbours of a vertex, nearest first.
    pub fn get_nearest(&self, vertex: usize) -> &[u32] {
        &self.edges.neighbors(vertex)[..self.nearest_counts[vertex].into()]
    }

    /// The distance from a vertex to its k-th neighbour, as a multiple of `unit`.
    #[inline]
    pub fn get_kth_neighbor_distance(&self, vertex: usize) -> f32 {
        let last = usize::from(self.nearest_counts[vertex]).checked_sub(1);
        last.map_or(1.0, |last| self.lengths[self.edges.offsets[vertex] + last])
    }

    /// Whether each endpoint of `edge`, in the row of `vertex`, is among the other's k nearest neighbours.
    #[inline]
    pub fn is_mutual(&self, vertex: usize, edge: usize) -> bool {
        let index = edge - self.edges.offsets[vertex];
        index < self.nearest_counts[vertex].into() && self.mutual[vertex * self.k + index] == 1
    }

    fn symmetrize(k: usize, nearest_counts: Vec<u16>, indices: &[u32], distances: &[f32], unit: f64) -> Self {
        let n = nearest_counts.len();
        let get_count = |vertex: usize| usize::from(nearest_counts[vertex]);
        let entries = |vertex: usize| vertex * k..vertex * k + get_count(vertex);
        let mut mutual = Buffer::<u8>::zeros(n * k);
        let reverse_edges = mutual.par_chunks_mut(k.max(1)).enumerate().with_min_len(1024).fold(
            Vec::new,
            |mut found, (vertex, flags)| {
                for (flag, entry) in flags.iter_mut().zip(entries(vertex)) {
                    let reverse = &indices[indices[entry] as usize * k..][..k];
                    *flag = reverse.iter().map(|&other| u32::from(other == vertex as u32)).sum::<u32>() as u8;
                    if *flag == 0 {
                        found.push((indices[entry], vertex as u32, distances[entry]));
                    }
                }
                found
            },
        );
        let reverse_edges: Vec<Vec<(u32, u32, f32)>> = reverse_edges.collect();

        let mut counts: Vec<u32> = nearest_counts.iter().map(|&count| count.into()).collect();
        reverse_edges.iter().flatten().for_each(|&(to, ..)| counts[to as usize] += 1);
        let sizes = counts.iter().map(|&count| count as usize);
        let mut edges = Edges::new(sizes, |vertex, row| {
            row[..get_count(vertex)].copy_from_slice(&indices[entries(vertex)])
        });
        let mut lengths =
            edges.fill(|vertex, row| row[..get_count(vertex)].copy_from_slice(&distances[entries(vertex)]));
        parallel::for_each(&mut counts, |vertex, count| *count = get_count(vertex) as u32);
        for &(to, from, length) in reverse_edges.iter().flatten() {
            let index = edges.offsets[to as usize] + counts[to as usize] as usize;
            edges.columns[index] = from;
            lengths[index] = length;
            counts[to as usize] += 1;
        }
        Self { k, recall: None, nearest_counts, edges: Arc::new(edges), lengths, unit, mutual }
    }
}
