//! The labels near each point in the distance D_α, from one multi-source search.
//!
//! The search yields the Voronoi cell of each label. Labels of adjacent cells are connected by the shortest
//! path across their boundary. A path from a point leaves its cell towards the label of an adjacent cell, an
//! *exit*, and continues from label to label.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rayon::prelude::*;

use super::distance::EdgeCosts;
use super::kernel::{KernelWidth, Neighbor, Smoother};
use super::labels::LabelStatistics;
use crate::neighbors::VoronoiPartition;
use crate::numeric::simd::*;
use crate::numeric::{Groups, parallel};
use crate::progress::Stage;
use crate::{Result, limits};

/// The maximum number of exits, one per SIMD lane. A planar cell has six adjacent cells on average.
const MAX_EXITS: usize = 8;

pub struct PathSearch<'a> {
    costs: EdgeCosts<'a>,
    cells: VoronoiPartition,
    /// The positions in each cell.
    members: Groups,
    /// Each position's index in its cell.
    cell_indices: Vec<u32>,
    /// For each label, the labels of adjacent cells, nearest first.
    adjacent: Vec<Vec<Neighbor>>,
}

impl<'a> PathSearch<'a> {
    /// `sites` are the labels' positions.
    pub fn new(costs: EdgeCosts<'a>, sites: &[u32]) -> Self {
        let cells = costs.compute_partition(sites);
        let members = Groups::new(&cells.source, sites.len());
        let mut cell_indices = vec![0; cells.source.len()];
        let entries = (0..sites.len()).flat_map(|cell| (0..).zip(members.get(cell)));
        entries.for_each(|(index, &position)| cell_indices[position as usize] = index);
        let mut paths = Self { costs, cells, members, cell_indices, adjacent: Vec::new() };
        paths.adjacent = (0..sites.len()).into_par_iter().map(|cell| paths.find_adjacent(cell)).collect();
        paths
    }

    /// For each of `labels`, up to `max_count` labels within `radius`, nearest first, including itself.
    pub fn find_nearby_labels(&self, labels: &[u32], max_count: usize, radius: f64) -> Vec<Vec<Neighbor>> {
        let run = |search: &mut LabelDijkstra, &label: &u32| search.run(label, max_count, radius);
        labels.par_iter().with_min_len(64).map_init(|| LabelDijkstra::new(&self.adjacent), run).collect()
    }

    /// The prediction at each position, or NaN if it has no path to a label. Each exit contributes at most
    /// `limit` labels.
    pub fn predict(&self, smoother: Smoother, labels: &[LabelStatistics], limit: usize) -> Result<Vec<f64>> {
        let (max_count, radius) = match smoother.width {
            KernelWidth::Fixed(width) => (limit, smoother.get_support_radius(width)),
            KernelWidth::Adaptive(rank) => (limit.min(3 * rank + 8), f64::INFINITY),
        };
        let bytes = (labels.len() * max_count.min(labels.len()) * size_of::<Neighbor>()) as f64;
        limits::ensure_memory(bytes, "the paths between the labels", "use the Euclidean distance")?;
        let nearby = self.find_nearby_labels(&Vec::from_iter(0..labels.len() as u32), max_count, radius);

        let positions = &self.members.members;
        let stage = Stage::start("predicting", positions.len());
        let mut by_member = vec![0.0; positions.len()];
        let sizes = (0..labels.len()).map(|cell| self.members.range(cell).len());
        let cells = parallel::split_by_lengths(&mut by_member, sizes);
        cells.into_par_iter().enumerate().try_for_each(|(cell, output)| {
            let predict = |index: usize, list: &mut _| output[index] = smoother.predict(list, labels);
            vectorized!(simd => self.visit_cell(simd, cell, &nearby, predict));
            stage.advance(output.len())
        })?;
        let mut predictions = vec![f64::NAN; self.cell_indices.len()];
        positions.iter().zip(by_member).for_each(|(&position, value)| predictions[position as usize] = value);
        Ok(predictions)
    }

    /// Calls `visit(index, neighbors)` for each member of a cell. `nearby` has the labels near each label.
    #[inline(always)]
    fn visit_cell<S: Simd>(
        &self,
        simd: S,
        cell: usize,
        nearby: &[Vec<Neighbor>],
        mut visit: impl FnMut(usize, &mut [Neighbor]),
    ) {
        let members = self.members.get(cell);
        // The only member of a singleton cell is its label, whose distances are in `nearby`.
        let exits = self.adjacent[cell].iter().take(if members.len() > 1 { MAX_EXITS } else { 0 });
        let exits: Vec<u32> = exits.map(|neighbor| neighbor.label).collect();
        let lists =
            || [cell as u32].into_iter().chain(exits.iter().copied()).map(|label| &nearby[label as usize]);
        let mut labels: Vec<u32> = lists().flatten().map(|neighbor| neighbor.label).collect();
        labels.sort_unstable();
        labels.dedup();
        // For each eight labels, their distances from the cell's label and from each exit.
        let mut label_distances = vec![[[f64::INFINITY; 8]; 1 + MAX_EXITS]; labels.len().div_ceil(8)];
        for (from, list) in lists().enumerate() {
            for neighbor in list {
                let index = labels.partition_point(|&label| label < neighbor.label);
                label_distances[index / 8][from][index % 8] = neighbor.distance;
            }
        }
        let mut neighbors = Vec::with_capacity(labels.len());
        for (index, to_exits) in self.compute_exit_distances(simd, cell, &exits).iter().enumerate() {
            neighbors.clear();
            for (labels, [from_own, from_exits @ ..]) in labels.chunks(8).zip(&label_distances) {
                let mut best =
                    f64x8::from_slice(simd, from_own) + self.cells.distance[members[index] as usize];
                for (exit, from_exit) in from_exits.iter().enumerate() {
                    best = best.min(f64x8::from_slice(simd, from_exit) + to_exits[exit]);
                }
                neighbors
                    .extend(labels.iter().zip(*best).map(|(&label, distance)| Neighbor { distance, label }));
            }
            // An exit is unreachable only if rounding disconnected the cell.
            if !(0..exits.len()).all(|exit| to_exits[exit].is_finite()) {
                neighbors.retain(|neighbor| neighbor.distance.is_finite());
            }
            visit(index, &mut neighbors);
        }
    }

    /// Each member's distance to each exit, by Bellman–Ford from the cell boundary for all exits at once.
    #[inline(always)]
    fn compute_exit_distances<S: Simd>(&self, simd: S, cell: usize, exits: &[u32]) -> Vec<f64x8<S>> {
        let members = self.members.get(cell);
        let VoronoiPartition { source, distance } = &self.cells;
        let mut distances = vec![f64x8::splat(simd, f64::INFINITY); members.len()];
        let mut interior_edges = Vec::new();
        let mut offsets = vec![0];
        let mut queued = vec![false; members.len()];
        for (index, &position) in members.iter().enumerate() {
            for (next, cost) in self.costs.outgoing(position as usize) {
                if source[next] as usize == cell {
                    interior_edges.push((self.cell_indices[next] as usize, cost));
                } else if let Some(exit) = exits.iter().position(|&exit| exit == source[next]) {
                    distances[index][exit] = distances[index][exit].min(cost + distance[next]);
                    queued[index] = true;
                }
            }
            offsets.push(interior_edges.len());
        }
        let mut queue: VecDeque<usize> = (0..members.len()).filter(|&index| queued[index]).collect();
        while let Some(index) = queue.pop_front() {
            let current = distances[index];
            queued[index] = false;
            for &(next, cost) in &interior_edges[offsets[index]..offsets[index + 1]] {
                let is_shorter = (current + cost).simd_lt(distances[next]).any_true();
                distances[next] = distances[next].min(current + cost);
                if is_shorter & !queued[next] {
                    queued[next] = true;
                    queue.push_back(next);
                }
            }
        }
        distances
    }

    fn find_adjacent(&self, cell: usize) -> Vec<Neighbor> {
        let VoronoiPartition { source, distance } = &self.cells;
        let mut adjacent = Vec::<Neighbor>::new();
        for &position in self.members.get(cell) {
            let edges = self.costs.outgoing(position as usize);
            for (next, cost) in
                edges.filter(|&(next, cost)| source[next] as usize != cell && cost.is_finite())
            {
                let label = source[next];
                let distance = distance[position as usize] + cost + distance[next];
                match adjacent.iter_mut().find(|neighbor| neighbor.label == label) {
                    Some(neighbor) => neighbor.distance = neighbor.distance.min(distance),
                    None => adjacent.push(Neighbor { distance, label }),
                }
            }
        }
        adjacent.sort_by(Neighbor::compare);
        adjacent
    }
}

/// Dijkstra's algorithm on the label graph, with early termination and a reusable workspace.
struct LabelDijkstra<'a> {
    adjacent: &'a [Vec<Neighbor>],
    distances: Vec<f64>,
    /// Keys with a distance's bits above a label.
    queue: BinaryHeap<Reverse<u128>>,
}

impl<'a> LabelDijkstra<'a> {
    fn new(adjacent: &'a [Vec<Neighbor>]) -> Self {
        Self { adjacent, distances: vec![f64::INFINITY; adjacent.len()], queue: BinaryHeap::new() }
    }

    /// Up to `max_count` labels within `radius` of `start`, nearest first.
    fn run(&mut self, start: u32, max_count: usize, radius: f64) -> Vec<Neighbor> {
        let mut found = Vec::new();
        self.relax(start, 0.0);
        while found.len() < max_count
            && let Some(Reverse(key)) = self.queue.pop()
        {
            let label = key as u32;
            let distance = f64::from_bits((key >> 64) as u64);
            if distance == self.distances[label as usize] {
                found.push(Neighbor { distance, label });
                for edge in
                    self.adjacent[label as usize].iter().take_while(|e| distance + e.distance <= radius)
                {
                    self.relax(edge.label, distance + edge.distance);
                }
            }
        }
        let queued = self.queue.drain().map(|Reverse(key)| key as u32);
        let visited = queued.chain(found.iter().map(|neighbor| neighbor.label));
        visited.for_each(|label| self.distances[label as usize] = f64::INFINITY);
        found
    }

    #[inline]
    fn relax(&mut self, label: u32, distance: f64) {
        if distance < self.distances[label as usize] {
            self.distances[label as usize] = distance;
            self.queue.push(Reverse(u128::from(distance.to_bits()) << 64 | u128::from(label)));
        }
    }
}
