//! Nadaraya–Watson kernel smoothing.

use std::f64::consts::LOG2_E;

use super::labels::LabelStatistics;
use crate::numeric::simd::*;

/// How a label's weight falls with its distance D, for the width h.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Kernel {
    /// `exp(-2D²/h²)`, a Gaussian with standard deviation h/2, cut at three of those.
    #[default]
    Gaussian,
    /// 1 up to h, as in the paper.
    Boxcar,
}

/// A label index and its distance from a query.
#[derive(Clone, Copy, Debug)]
pub(super) struct Neighbor {
    pub distance: f64,
    pub label: u32,
}

impl Neighbor {
    pub fn compare(&self, other: &Self) -> std::cmp::Ordering {
        self.distance.total_cmp(&other.distance).then(self.label.cmp(&other.label))
    }

    /// The `rank`-th smallest distance from 1, or the largest if there are fewer. It reorders `neighbors`.
    pub fn select_distance(neighbors: &mut [Self], rank: usize) -> f64 {
        let index = rank.min(neighbors.len()) - 1;
        neighbors.select_nth_unstable_by_key(index, |neighbor| neighbor.distance.to_bits()).1.distance
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum KernelWidth {
    Fixed(f64),
    /// The distance from each point to its nearest label of this rank.
    Adaptive(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Smoother {
    pub kernel: Kernel,
    pub width: KernelWidth,
}

impl Smoother {
    /// The kernel width at a point. `neighbors` must not be empty.
    pub fn get_width(&self, neighbors: &mut [Neighbor]) -> f64 {
        match self.width {
            KernelWidth::Fixed(width) => width,
            KernelWidth::Adaptive(rank) => Neighbor::select_distance(neighbors, rank),
        }
    }

    /// The kernel average, or the nearest label if none is within the kernel's support.
    pub fn predict(&self, neighbors: &mut [Neighbor], labels: &[LabelStatistics]) -> f64 {
        let width = self.get_width(neighbors);
        self.average(neighbors, width, labels)
    }

    /// The radius of the kernel's support, with a tolerance for rounding in distances on its boundary.
    pub fn get_support_radius(&self, width: f64) -> f64 {
        width * (1.0 + 1e-6) * if self.kernel == Kernel::Gaussian { 1.5 } else { 1.0 }
    }

    /// As [`Self::predict`], with the width known. NaN if there is no label at all.
    pub fn average(&self, neighbors: &[Neighbor], width: f64, labels: &[LabelStatistics]) -> f64 {
        let radius = self.get_support_radius(width);
        let mean = |neighbor: &Neighbor| labels[neighbor.label as usize].mean;
        // Summing differences from one label reproduces a constant exactly.
        let Some(base) = neighbors.iter().find(|neighbor| neighbor.distance <= radius).map(mean) else {
            return neighbors.iter().min_by(|a, b| a.compare(b)).map_or(f64::NAN, mean);
        };
        let exponent_scale = if self.kernel == Kernel::Gaussian { -2.0 * LOG2_E } else { 0.0 };
        let scale = width.max(f64::MIN_POSITIVE).recip();
        vectorized!(simd => {
            let zero = f64x8::splat(simd, 0.0);
            let mut sum = zero;
            let mut total = zero;
            for chunk in neighbors.chunks(8) {
                let [mut distances, mut rows, mut means] = [[f64::INFINITY; 8], [0.0; 8], [0.0; 8]];
                for (lane, neighbor) in chunk.iter().enumerate() {
                    let label = &labels[neighbor.label as usize];
                    distances[lane] = neighbor.distance;
                    rows[lane] = label.rows;
                    means[lane] = label.mean;
                }
                let distances = f64x8::from_slice(simd, &distances);
                let scaled = distances * scale;
                let weights = exp2(simd, scaled * scaled * exponent_scale) * f64x8::from_slice(simd, &rows);
                let weights = distances.simd_le(radius).select(weights, zero);
                sum += weights * (f64x8::from_slice(simd, &means) - base);
                total += weights;
            }
            base + sum.reduce_sum() / total.reduce_sum()
        })
    }
}
