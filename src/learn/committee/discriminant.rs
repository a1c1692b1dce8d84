//! Linear discriminant analysis with a shrunken covariance: z_c = m_cᵀΣ⁻¹(x - m_c/2) + ln π_c, where
//! Σ = (S + λI)/(N - C + λ) and S is the scatter within the classes.

use serde::{Deserialize, Serialize};

use crate::Points;
use crate::numeric::dense;
use crate::numeric::simd::vectorized;

/// The multiplications that the scatter matrix may take.
const MAX_COST: f64 = 4e9;
const MAX_EXAMPLES: usize = 20_000;
/// The weight of the mean of all points in that of a class, in examples.
const PRIOR_COUNT: f64 = 2.0;
/// The coordinate of an indicator. Two levels then differ as much as two standardized numbers, and a little more.
const INDICATOR_SCALE: f64 = 1.4;

/// The centre and the inverse scale of each coordinate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Normalization {
    means: Vec<f64>,
    factors: Vec<f64>,
}

impl Normalization {
    /// The last `indicator_count` coordinates are one-hot. Many columns of similar variance, such as pixels,
    /// share one scale, since standardizing a rarely used one would magnify its noise.
    pub fn new(sample: &Points, indicator_count: usize) -> Self {
        let means = sample.compute_mean();
        let mut factors =
            Vec::from_iter(sample.compute_divisors(&means).iter().map(|divisor| divisor.recip()));
        let (numeric, indicators) = factors.split_at_mut(sample.dim() - indicator_count);
        let variances =
            Vec::from_iter(numeric.iter().map(|&factor| if factor > 0.0 { factor.powi(-2) } else { 0.0 }));
        let mean_variance = variances.iter().sum::<f64>() / numeric.len() as f64;
        let mean_square =
            variances.iter().map(|v| (v / mean_variance).powi(2)).sum::<f64>() / numeric.len() as f64;
        if numeric.len() >= 16 && mean_square < 3.3 {
            numeric.fill(mean_variance.sqrt().recip());
        }
        let peak = sample.rows().flat_map(|row| &row[numeric.len()..]).fold(0.0, |max, &x| x.max(max));
        indicators.fill(if peak > 0.0 { INDICATOR_SCALE / peak } else { 0.0 });
        Self { means, factors }
    }

    fn apply<'a>(&'a self, point: &'a [f64]) -> impl Iterator<Item = f64> {
        let centered = point.iter().zip(&self.means).map(|(x, mean)| x - mean);
        centered.zip(&self.factors).map(|(x, factor)| (x * factor).clamp(-1e6, 1e6))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discriminant {
    normalization: Normalization,
    /// A row for each class.
    weights: Vec<f32>,
    biases: Vec<f32>,
}

impl Discriminant {
    /// `examples` are rows of `points` with their classes, in order of class.
    pub fn fit(
        points: &Points,
        normalization: &Normalization,
        examples: &[(u32, u32)],
        class_count: usize,
    ) -> Self {
        let dim = points.dim();
        let affordable = (MAX_COST / (dim as f64).powi(2)).max((MAX_COST / dim as f64).sqrt());
        let step = examples.len().div_ceil(MAX_EXAMPLES.min(affordable as usize));
        let mut means = vec![0.0; class_count * dim];
        let mut log_priors = vec![-30.0; class_count];
        let mut residuals = Vec::new();
        let mut buffer = Vec::new();
        for group in examples.chunk_by(|a, b| a.1 == b.1) {
            let class = group[0].1 as usize;
            let first = residuals.len();
            for &(row, _) in group.iter().step_by(step) {
                residuals.extend(normalization.apply(points.read_row(row as usize, &mut buffer)));
            }
            let mean = &mut means[class * dim..][..dim];
            let count = group.len().div_ceil(step) as f64;
            for row in residuals[first..].chunks(dim) {
                mean.iter_mut().zip(row).for_each(|(mean, x)| *mean += x / count);
            }
            residuals[first..].iter_mut().zip(mean.iter().cycle()).for_each(|(x, mean)| *x -= mean);
            // The mean of few examples is shrunk toward that of all points, which is 0.
            mean.iter_mut().for_each(|mean| *mean *= count / (count + PRIOR_COUNT));
            log_priors[class] = (group.len() as f64).ln();
        }
        let shrinkage = 0.3 * dim as f64 + 1.0;
        let scale = (residuals.len() / dim).saturating_sub(class_count) as f64 + shrinkage;
        let mut weights = solve_shrunken(&residuals, &means, dim, shrinkage);
        weights.iter_mut().for_each(|weight| *weight *= scale);
        let products = weights
            .chunks(dim)
            .zip(means.chunks(dim))
            .map(|(w, m)| w.iter().zip(m).map(|(w, m)| w * m).sum::<f64>());
        Self {
            normalization: normalization.clone(),
            biases: products
                .zip(log_priors)
                .map(|(product, log_prior)| (log_prior - 0.5 * product) as f32)
                .collect(),
            weights: weights.iter().map(|&weight| weight as f32).collect(),
        }
    }

    /// `buffer` is scratch space.
    pub fn compute_logits(&self, point: &[f64], logits: &mut [f32], buffer: &mut Vec<f32>) {
        buffer.clear();
        buffer.extend(self.normalization.apply(point).map(|x| x as f32));
        let rows = logits.iter_mut().zip(self.weights.chunks_exact(buffer.len())).zip(&self.biases);
        vectorized!(_simd => for ((logit, weights), bias) in rows {
            *logit = bias + compute_dot(weights, buffer);
        });
    }

    pub fn is_consistent(&self, dim: usize, class_count: usize) -> bool {
        let Normalization { means, factors } = &self.normalization;
        [means.len(), factors.len(), self.biases.len(), self.weights.len()]
            == [dim, dim, class_count, dim * class_count]
    }
}

#[inline(always)]
fn compute_dot(a: &[f32], b: &[f32]) -> f32 {
    const LANES: usize = 32;
    let (a_chunks, a_rest) = a.as_chunks::<LANES>();
    let (b_chunks, b_rest) = b.as_chunks::<LANES>();
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    if a_chunks.is_empty() {
        return rest;
    }
    let mut sums = [0.0; LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    rest + sums.iter().sum::<f32>()
}

/// M(RᵀR + λI)⁻¹, through the smaller of RᵀR and RRᵀ (Woodbury's identity).
fn solve_shrunken(residuals: &[f64], means: &[f64], dim: usize, shrinkage: f64) -> Vec<f64> {
    let count = residuals.len() / dim;
    let size = count.min(dim);
    let mut gram = vec![0.0; size * size];
    gram.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal = shrinkage);
    let mut result = means.to_vec();
    if size == dim {
        dense::add_transposed_product(&mut gram, residuals, residuals, [dim, dim]);
        dense::solve_positive_definite(&mut gram, size, &mut result);
        return result;
    }
    dense::add_product(&mut gram, residuals, residuals, dim);
    let mut coefficients = vec![0.0; means.len() / dim * count];
    dense::add_product(&mut coefficients, means, residuals, dim);
    dense::solve_positive_definite(&mut gram, size, &mut coefficients);
    let negated =
        Vec::from_iter((0..count).flat_map(|row| coefficients[row..].iter().step_by(count).map(|x| -x)));
    dense::add_transposed_product(&mut result, &negated, residuals, [means.len() / dim, dim]);
    result.iter_mut().for_each(|x| *x /= shrinkage);
    result
}

#[cfg(test)]
mod tests {
    use nalgebra::DMatrix;

    use super::*;
    use crate::numeric::random::derive;

    #[test]
    fn solve_shrunken_matches_the_dense_inverse() {
        for (count, dim) in [(9, 4), (3, 7)] {
            let draw = |seed, length| {
                Vec::from_iter((0..length).map(|index| (derive(seed, index as u64) % 19) as f64 - 9.0))
            };
            let (residuals, means) = (draw(1, count * dim), draw(2, 2 * dim));
            let r = DMatrix::from_row_slice(count, dim, &residuals);
            let inverse =
                (r.transpose() * &r + DMatrix::<f64>::identity(dim, dim) * 1.5).try_inverse().unwrap();
            let actual = DMatrix::from_row_slice(2, dim, &solve_shrunken(&residuals, &means, dim, 1.5));
            assert!((actual - DMatrix::from_row_slice(2, dim, &means) * inverse).norm() < 1e-10);
        }
    }
}
