//! Weighted k-means with optional fixed centres.

use rand::RngExt;
use rayon::prelude::*;

use crate::Result;
use crate::numeric::random::{self, Stream};
use crate::numeric::simd::*;
use crate::progress::Stage;

pub const DIM: usize = 32;
const LANES: usize = 16;
const ITERATIONS: usize = 10;

pub type Embedded = [f32; DIM];

pub struct WeightedPoints<'a> {
    points: &'a [Embedded],
    weights: &'a [f32],
    /// The points in SIMD groups, transposed.
    groups: Vec<[[f32; LANES]; DIM]>,
    /// The distances to the fixed centres.
    to_fixed: Vec<Assignments>,
}

/// For a group of points, the squared distance to the nearest centre, and its index.
#[derive(Clone, Copy)]
struct Assignments {
    squared: [f32; LANES],
    center: [u32; LANES],
}

/// The index shared by all fixed centres.
const FIXED: u32 = u32::MAX;

impl<'a> WeightedPoints<'a> {
    /// The points have norm at most 1.
    pub fn new(points: &'a [Embedded], weights: &'a [f32], fixed: &[Embedded]) -> Self {
        let group = |points: &[Embedded]| {
            std::array::from_fn(|axis| std::array::from_fn(|lane| points[lane.min(points.len() - 1)][axis]))
        };
        let groups: Vec<_> = points.chunks(LANES).map(group).collect();
        let mut to_fixed = vec![Assignments { squared: [4.1; LANES], center: [FIXED; LANES] }; groups.len()];
        assign_to_nearest_center(&groups, fixed, 0, &mut to_fixed);
        to_fixed.iter_mut().for_each(|nearest| nearest.center = [FIXED; LANES]);
        Self { points, weights, groups, to_fixed }
    }

    /// The weighted sum of squared distances to the fixed centres.
    pub fn compute_initial_inertia(&self) -> f64 {
        self.compute_inertia(&self.to_fixed)
    }

    /// For each of `count` clusters, its weight and the index of a distinct point near its centre.
    pub fn select_medoids(&self, count: usize, seed: u64) -> Result<Vec<(f32, usize)>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let restart_count = (4_000_000 / (count * self.points.len())).clamp(1, 16);
        let stage = Stage::start("clustering", restart_count * count * (ITERATIONS + 1));
        let run = |restart: usize| {
            let nearest =
                self.run_kmeans(count, &mut random::stream(seed, (DIM + restart) as u64), &stage)?;
            Ok((self.compute_inertia(&nearest), nearest))
        };
        let runs: Vec<_> = (0..restart_count).into_par_iter().map(run).collect::<Result<_>>()?;
        let nearest = runs.iter().min_by(|a, b| a.0.total_cmp(&b.0)).map_or(&self.to_fixed, |best| &best.1);

        // For each cluster: its weight, and the squared distance and index of its nearest point.
        let mut clusters = vec![(0.0, f32::INFINITY, None); count];
        for (index, weight, squared, center) in self.members(nearest) {
            if let Some((total, minimum, best)) = clusters.get_mut(center) {
                *total += weight;
                if squared < *minimum {
                    *minimum = squared;
                    *best = Some(index);
                }
            }
        }
        let mut medoids: Vec<_> =
            clusters.iter().filter_map(|&(total, _, best)| Some((total, best?))).collect();
        if medoids.len() < count {
            // Replace empty clusters with the points of highest weighted distance.
            let mut remaining: Vec<_> =
                self.members(nearest).map(|(index, weight, squared, _)| (weight * squared, index)).collect();
            medoids.iter().for_each(|&(_, index)| remaining[index].0 = -1.0);
            remaining.sort_by(|a, b| b.0.total_cmp(&a.0));
            medoids.extend(remaining[..count - medoids.len()].iter().map(|&(_, index)| (0.0, index)));
        }
        Ok(medoids)
    }

    /// k-means++ initialization (Arthur and Vassilvitskii), then Lloyd's algorithm.
    fn run_kmeans(&self, count: usize, stream: &mut Stream, stage: &Stage) -> Result<Vec<Assignments>> {
        let mut centers = Vec::with_capacity(count);
        let mut nearest = self.to_fixed.clone();
        while centers.len() < count {
            // With many centres, draw several per pass: they rarely fall in the same cluster.
            let first = centers.len();
            let mut total = 0.0;
            let cumulative = self.members(&nearest).map(|(_, weight, squared, _)| {
                total += f64::from(weight * squared);
                total
            });
            let cumulative: Vec<f64> = cumulative.collect();
            for _ in 0..(1 + first / 16).min(count - first) {
                let target = total * stream.random::<f64>();
                centers.push(
                    self.points[cumulative.partition_point(|&sum| sum <= target).min(self.points.len() - 1)],
                );
            }
            assign_to_nearest_center(&self.groups, &centers[first..], first as u32, &mut nearest);
            stage.advance(centers.len() - first)?;
        }
        for _ in 0..ITERATIONS {
            let mut sums = vec![([0.0; DIM], 0.0); count];
            for (index, weight, _, center) in self.members(&nearest) {
                if let Some((sum, total)) = sums.get_mut(center) {
                    sum.iter_mut().zip(&self.points[index]).for_each(|(sum, x)| *sum += weight * x);
                    *total += weight;
                }
            }
            for (center, (sum, total)) in centers.iter_mut().zip(sums).filter(|(_, (_, total))| *total > 0.0)
            {
                *center = sum.map(|sum| sum / total);
            }
            nearest.copy_from_slice(&self.to_fixed);
            assign_to_nearest_center(&self.groups, &centers, 0, &mut nearest);
            stage.advance(count)?;
        }
        Ok(nearest)
    }

    fn compute_inertia(&self, nearest: &[Assignments]) -> f64 {
        self.members(nearest).map(|(_, weight, squared, _)| f64::from(weight * squared)).sum()
    }

    /// Each point's index, weight, squared distance and centre.
    fn members(&self, nearest: &[Assignments]) -> impl Iterator<Item = (usize, f32, f32, usize)> {
        self.weights.iter().enumerate().map(move |(index, &weight)| {
            let group = &nearest[index / LANES];
            let lane = index % LANES;
            (index, weight, group.squared[lane].max(0.0), group.center[lane] as usize)
        })
    }
}

/// Updates `nearest` with `centers`, whose indices start at `first`.
fn assign_to_nearest_center(
    groups: &[[[f32; LANES]; DIM]],
    centers: &[Embedded],
    first: u32,
    nearest: &mut [Assignments],
) {
    let task_size = (1 << 14) / centers.len().clamp(1, 1 << 10);
    groups.par_chunks(task_size).zip(nearest.par_chunks_mut(task_size)).for_each(|(groups, nearest)| {
        vectorized!(simd => assign_groups(simd, groups, centers, first, nearest));
    });
}

#[inline(always)]
fn assign_groups<S: Simd>(
    simd: S,
    groups: &[[[f32; LANES]; DIM]],
    centers: &[Embedded],
    first: u32,
    nearest: &mut [Assignments],
) {
    for (group, nearest) in groups.iter().zip(nearest) {
        let mut minimum = f32x16::load_array(simd, nearest.squared);
        let mut best = u32x16::load_array(simd, nearest.center);
        for (index, center) in (first..).zip(centers) {
            let mut sums = [f32x16::splat(simd, 0.0); 2];
            for (axis, (values, &x)) in group.iter().zip(center).enumerate() {
                let difference = f32x16::load_array_ref(simd, values) - x;
                sums[axis % 2] = difference.mul_add(difference, sums[axis % 2]);
            }
            let squared = sums[0] + sums[1];
            best = squared.simd_lt(minimum).select(u32x16::splat(simd, index), best);
            minimum = minimum.min(squared);
        }
        *nearest = Assignments { squared: minimum.to_array(), center: best.to_array() };
    }
}
