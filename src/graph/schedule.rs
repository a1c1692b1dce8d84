//! The default σ and tail for n points, and the dimension of the data at that σ.

use rayon::prelude::*;

use super::kernel::compute_radius_for_mass;
use crate::error::ensure;
use crate::numeric::random;
use crate::numeric::statistics::select_quantile;
use crate::{Metric, Parameter, Points, Result, Tail};

/// Pairs that are measured to find the reference σ.
const SAMPLED_PAIRS: usize = 1 << 20;
/// The reference radius joins one pair in this many.
const PAIRS_PER_NEIGHBOR: usize = 15;
/// Pairs closer than this multiple of the median distance count as coincident.
const COINCIDENCE_RATIO: f64 = 1e-6;
/// The largest dimension in which a feasible n can support a Gaussian graph.
pub const MAX_GAUSSIAN_DIMENSION: usize = 5;
/// The mean degree, in peak weights, from which degrees estimate a density.
const MIN_MEAN_DEGREE: f64 = 8.0;

/// σ = σ_ref·(n/2500)^(-1/(d+3)) and tail = 1e-4·σ/σ_ref, where d is the intrinsic dimension and σ_ref is
/// the width whose 1% radius joins one pair of distinct points in 15.
///
/// It has no units. Neighbours grow with n, so degree noise vanishes, and the tail shrinks with
/// σ, as the boundary's share of a class's energy does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Schedule {
    /// The distance that joins one pair in 15.
    reference_radius: f64,
    dim: usize,
    /// Whether the points fill `dim` dimensions densely enough for a Gaussian graph.
    supports_gaussian: bool,
}

impl Schedule {
    /// The paper's n, at which every schedule has its reference σ.
    pub(crate) const REFERENCE_SIZE: f64 = 2500.0;

    /// The p in σ ∝ n^(-p).
    pub(crate) fn compute_exponent(dim: usize) -> f64 {
        1.0 / (dim + 3) as f64
    }

    /// The schedule for data like `points`.
    pub fn new(points: &Points) -> Result<Self> {
        Self::estimate(points, points.kernel_dim(), None, SAMPLED_PAIRS)
    }

    /// The schedule of `points` that span `rank` dimensions, from at most `max_pairs` pairs.
    /// The intrinsic dimension is estimated unless `dimension` gives it.
    pub(super) fn estimate(
        points: &Points,
        rank: usize,
        dimension: Option<usize>,
        max_pairs: usize,
    ) -> Result<Self> {
        let n = points.len();
        // Access by row would convert all of a narrow or sparse matrix.
        let sample = points.get_plain_values().is_none().then(|| points.subsample_rows(1 << 11));
        let points = sample.as_ref().unwrap_or(points);
        // Distances in many dimensions are expensive, and rarely lead to a Gaussian graph.
        let mut distances =
            sample_squared_distances(points, max_pairs.min(16 * SAMPLED_PAIRS / points.dim()).max(1 << 14));
        ensure!(!distances.is_empty(), Input, "σ cannot be chosen from {n} point(s) at one position; set {sigma}"; sigma = Parameter::Sigma);
        let median = select_quantile(
            &mut distances.iter().copied().step_by(1 + distances.len() / 4096).collect::<Vec<_>>(),
            2,
        );
        let threshold = COINCIDENCE_RATIO.powi(2) * median;
        distances.retain(|&squared| squared >= threshold);
        let pair_count = distances.len();
        let mut squared_radius = select_quantile(&mut distances, PAIRS_PER_NEIGHBOR);
        // A dense core can hold one pair in 15 by itself. The median point's own radius ignores it.
        let typical = estimate_median_squared_radius(points, threshold);
        if 4.0 * squared_radius < typical {
            squared_radius = typical;
        }
        let reference_radius = (1.0 + 1e-6) * points.metric().distance(squared_radius.sqrt());
        distances.retain(|&squared| squared < 4.0 * squared_radius);

        let create = |dim| Self { reference_radius, dim, supports_gaussian: true };
        let measure = |dim: usize, factor: f64| {
            measure_kernel(&distances, factor * points.metric().chord(create(dim).sigma(n)))
        };
        // On a manifold of dimension k, the slope of ln Σw against ln σ is k at every small σ. Clusters
        // and noise give slopes that change with σ.
        let is_manifold = |&dim: &usize| {
            [1.0, 0.5].iter().all(|&factor| (measure(dim, factor).1 / dim as f64 - 1.0).abs() < 0.125)
        };
        let is_fixed = dimension.is_some() || points.metric() == Metric::Haversine;
        let manifold = (1..rank.min(MAX_GAUSSIAN_DIMENSION + 1)).filter(|_| !is_fixed).find(is_manifold);
        let dim = dimension.or(manifold).unwrap_or(rank);
        let is_dense = || measure(dim, 1.0).0 * n as f64 >= MIN_MEAN_DEGREE * pair_count as f64;
        let supports_gaussian =
            rank <= 3 || dim <= MAX_GAUSSIAN_DIMENSION && (dimension.is_some() || is_dense());
        Ok(Self { supports_gaussian, ..create(dim) })
    }

    /// The intrinsic dimension: that of the manifold on which the points lie at the scale of σ, or else
    /// that of the subspace which they span.
    pub fn dimension(&self) -> usize {
        self.dim
    }

    pub(super) fn supports_gaussian(&self) -> bool {
        self.supports_gaussian
    }

    /// σ_ref, the σ at n = 2500.
    pub fn reference_sigma(&self) -> f64 {
        self.reference_radius / compute_radius_for_mass(0.99, self.dim)
    }

    /// σ for n points.
    pub fn sigma(&self, n: usize) -> f64 {
        self.reference_sigma() * self.compute_shrinkage(n)
    }

    /// The tail for n points.
    pub fn tail(&self, n: usize) -> Tail {
        Tail::new(Tail::default().get() * self.compute_shrinkage(n)).unwrap_or_default()
    }

    /// The number of points at which the graph has about `nonzeros` entries: n²/15·(σ/σ_ref)^d.
    pub(super) fn find_size_for_nonzeros(&self, nonzeros: f64) -> usize {
        let at_reference = Self::REFERENCE_SIZE.powi(2) / PAIRS_PER_NEIGHBOR as f64;
        let exponent = 2.0 - self.dim as f64 * Self::compute_exponent(self.dim);
        (Self::REFERENCE_SIZE * (nonzeros / at_reference).powf(exponent.recip())) as usize
    }

    fn compute_shrinkage(&self, n: usize) -> f64 {
        (n as f64 / Self::REFERENCE_SIZE).powf(-Self::compute_exponent(self.dim))
    }
}

/// The σ whose 1% radius just passes `chord`. On a lattice many pairs are exactly that far apart,
/// and rounding must not decide which are joined.
pub(super) fn convert_radius_to_sigma(chord: f64, metric: Metric, dim: usize) -> f64 {
    (1.0 + 1e-6) * metric.distance(chord) / compute_radius_for_mass(0.99, dim)
}

/// Σw over the pairs, and its logarithmic derivative with respect to σ, Σ w·r²/σ² over Σw.
fn measure_kernel(squared_distances: &[f64], sigma: f64) -> (f64, f64) {
    let ratios =
        squared_distances.iter().map(|squared| squared / (sigma * sigma)).filter(|&ratio| ratio < 40.0);
    let (total, moment) = ratios.fold((0.0, 0.0), |(total, moment), ratio| {
        let weight = (-0.5 * ratio).exp();
        (total + weight, moment + weight * ratio)
    });
    (total, moment / total)
}

fn compute_squared_distance(points: &Points, i: usize, j: usize) -> f64 {
    points.row(i).iter().zip(points.row(j).iter()).map(|(a, b)| (a - b).powi(2)).sum()
}

/// The row that 32 random bits select.
fn choose_row(points: &Points, bits: u32) -> usize {
    ((u64::from(bits) * points.len() as u64) >> 32) as usize
}

/// The positive squared distances of random pairs, or of all pairs if there are few.
fn sample_squared_distances(points: &Points, max_pairs: usize) -> Vec<f64> {
    let n = points.len();
    let mut distances: Vec<f64> = if n * n <= SAMPLED_PAIRS / 8 {
        (0..n).flat_map(|i| (0..i).map(move |j| compute_squared_distance(points, i, j))).collect()
    } else {
        let draws = (0..max_pairs.min(64 * n))
            .into_par_iter()
            .with_min_len(1 << 12)
            .map(|pair| random::derive(0, pair as u64));
        draws
            .map(|bits| {
                compute_squared_distance(
                    points,
                    choose_row(points, bits as u32),
                    choose_row(points, (bits >> 32) as u32),
                )
            })
            .collect()
    };
    distances.retain(|&squared| squared > 0.0);
    if distances.is_empty() {
        distances = (1..n)
            .map(|row| compute_squared_distance(points, 0, row))
            .filter(|&squared| squared > 0.0)
            .collect();
    }
    distances
}

/// The median, over sampled points, of the squared distance that joins a point to one in 15 of the others.
fn estimate_median_squared_radius(points: &Points, min_squared_distance: f64) -> f64 {
    const QUERY_COUNT: u64 = 63;
    const REFERENCE_COUNT: u64 = 300;
    let estimate_radius = |query: u64| {
        let draw = |index: u64| choose_row(points, random::derive(1 + query, index) as u32);
        let distances =
            (1..=REFERENCE_COUNT).map(|index| compute_squared_distance(points, draw(0), draw(index)));
        select_quantile(
            &mut Vec::from_iter(distances.filter(|&squared| squared >= min_squared_distance)),
            PAIRS_PER_NEIGHBOR,
        )
    };
    select_quantile(&mut (0..QUERY_COUNT).into_par_iter().map(estimate_radius).collect::<Vec<_>>(), 2)
}
