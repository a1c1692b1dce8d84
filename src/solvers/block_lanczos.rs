//! The lowest eigenpairs by block Lanczos on a polynomial p(A), with full reorthogonalisation.
//!
//! p is the Chebyshev polynomial that is at most 1 on [a, ‖A‖] and grows below a, so the lowest eigenvalues of A
//! are the largest of p(A). Its degree trades orthogonalisation for products. Their number grows as √(‖A‖/a), so
//! the method suits spectra without tiny eigenvalues, as in many dimensions.

use super::lanczos::Lanczos;
use super::ritz::{RANK_TOLERANCE, RitzPairs};
use crate::Result;
use crate::numeric::dense;
use crate::numeric::small_matrix::SmallMatrix;
use crate::operator::{Block, Distribution, Operator, Update};
use crate::progress::Stage;

/// The columns of a block, which is also the largest multiplicity that the method can find.
const BLOCK_SIZE: usize = 8;
/// The iterations of the single vector that locates a and ‖A‖.
const PILOT_ITERATIONS: usize = 48;
/// Below this a/‖A‖ times the number of pairs, a preconditioned method is faster.
const MIN_SCALED_CUTOFF: f64 = 0.15;
/// acosh p(0).
const FILTER_EXPONENT: f64 = 6.0;
/// A residual under p(A), relative to its Ritz value, is at least about this multiple of that under A/‖A‖.
const RESIDUAL_RATIO: f64 = 10.0;

/// The lowest `count` pairs with residual norms of at most `get_tolerance(eigenvalues)`.
/// `None` if the spectrum does not suit the method, or an eigenvalue may have more copies than were found.
pub fn try_block_lanczos(
    operator: &dyn Operator,
    count: usize,
    get_tolerance: impl Fn(&[f64]) -> f64,
    seed: u64,
) -> Result<Option<RitzPairs>> {
    let max_steps = 6 * count / BLOCK_SIZE + 14;
    if operator.row_count() < 4 * max_steps * BLOCK_SIZE {
        return Ok(None);
    }
    let Some(filter) = ChebyshevFilter::new(operator, count, seed)? else { return Ok(None) };
    let stage = Stage::start("finding eigenpairs", max_steps);
    let mut basis: Vec<Block> = Vec::new();
    // The lower triangle of Vᵀp(A)V.
    let mut projected = SmallMatrix::zeros(0, 0);
    let mut remainder = Block::random(operator.row_count(), 1..1 + BLOCK_SIZE, seed, Distribution::Uniform);
    let mut scratch = remainder.zeros_like();
    let relative_tolerance = RESIDUAL_RATIO * get_tolerance(&[filter.low]) / filter.high;
    loop {
        let gram = SmallMatrix::new(Block::compute_gram(&[&remainder], &[&remainder]), BLOCK_SIZE);
        // A test costs a dense eigendecomposition, so large bases get fewer.
        if BLOCK_SIZE * basis.len() >= count + BLOCK_SIZE
            && basis.len().is_multiple_of(count.div_ceil(64))
            && let Some(coefficients) = find_converged_vectors(&projected, &gram, count, relative_tolerance)
        {
            let pairs = assemble_pairs(operator, &basis, &coefficients)?;
            let tolerance = get_tolerance(&pairs.values);
            let is_cluster = |values: &[f64]| values[BLOCK_SIZE - 1] - values[0] < 2.0 * tolerance;
            if pairs.values.iter().any(|&value| value >= filter.low)
                || pairs.values.windows(BLOCK_SIZE).any(is_cluster)
            {
                return Ok(None);
            }
            if pairs.residual_norms.iter().all(|&norm| norm <= tolerance) {
                return Ok(Some(pairs));
            }
        }
        let whitening =
            gram.compute_whitening(RANK_TOLERANCE * (0..BLOCK_SIZE).map(|row| gram[(row, row)]).sum::<f64>());
        let Some(whitening) =
            whitening.filter(|rows| rows.row_count == BLOCK_SIZE && basis.len() < max_steps)
        else {
            return Ok(None);
        };
        let mut block = remainder.zeros_like();
        block.multiply_right(&[&remainder], &whitening.values);
        filter.apply(operator, &block, &mut remainder, &mut scratch)?;
        basis.push(block);

        // The last two blocks explain p(A)V up to rounding, so a pass over all of them then cancels nothing.
        let size = BLOCK_SIZE * basis.len();
        let mut overlaps = SmallMatrix::zeros(BLOCK_SIZE, size);
        for first in [basis.len().saturating_sub(2), 0] {
            let blocks = Vec::from_iter(&basis[first..]);
            let gram = Block::compute_gram(&[&remainder], &blocks);
            scratch.multiply_right(&blocks, &gram);
            remainder.add(-1.0, &scratch, 1.0);
            for (sums, terms) in overlaps.values.chunks_mut(size).zip(gram.chunks(size - BLOCK_SIZE * first))
            {
                sums[BLOCK_SIZE * first..].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
        }
        projected =
            SmallMatrix::from_fn(size, size, |row, column| match row.checked_sub(size - BLOCK_SIZE) {
                _ if column > row => 0.0,
                Some(row) => overlaps[(row, column)],
                None => projected[(row, column)],
            });
        stage.advance(1)?;
    }
}

/// The coefficients of the `count` leading Ritz vectors of p(A), if their residuals are at most `tolerance` times
/// their Ritz values. `gram` is RᵀR for the part R of p(A)V outside the basis, which lies in the last block.
fn find_converged_vectors(
    projected: &SmallMatrix,
    gram: &SmallMatrix,
    count: usize,
    tolerance: f64,
) -> Option<SmallMatrix> {
    let size = projected.row_count;
    let (values, vectors) = dense::decompose_symmetric(&projected.values, size)?;
    let tails = SmallMatrix::from_fn(count, BLOCK_SIZE, |row, column| {
        vectors[(row + 1) * size - BLOCK_SIZE + column]
    });
    let squared_norms = gram.project(&tails);
    let has_converged = (0..count).all(|row| squared_norms[(row, row)].sqrt() <= tolerance * values[row]);
    has_converged.then(|| SmallMatrix::new(vectors[..count * size].to_vec(), count))
}

/// The vectors with the given coefficients, and their Rayleigh quotients under A.
fn assemble_pairs(operator: &dyn Operator, basis: &[Block], coefficients: &SmallMatrix) -> Result<RitzPairs> {
    let iterations = basis.len();
    let mut vectors = Block::zeros(operator.row_count(), coefficients.row_count);
    vectors.multiply_right(&Vec::from_iter(basis), &coefficients.values);
    let mut product = vectors.zeros_like();
    let values = operator.apply(&vectors, &mut product, Update::PRODUCT)?.xy;
    let squared_norms = product.add(&Vec::from_iter(values.iter().map(|value| -value)), &vectors, 1.0).yy;
    let residual_norms = squared_norms.into_iter().map(f64::sqrt).collect();
    Ok(RitzPairs { values, vectors, residual_norms, iterations, converged: true })
}

/// T_k(l(A)), where l maps [`low`, `high`] to [1, -1].
struct ChebyshevFilter {
    low: f64,
    high: f64,
    degree: usize,
}

impl ChebyshevFilter {
    /// Chooses `low` above the lowest `count` eigenvalues, from the spectral measure of a random vector.
    fn new(operator: &dyn Operator, count: usize, seed: u64) -> Result<Option<Self>> {
        let row_count = operator.row_count();
        let mut lanczos =
            Lanczos::new(operator, Block::random(row_count, 0..1, seed, Distribution::Rademacher));
        lanczos.iterate(PILOT_ITERATIONS, || Ok(()))?;
        let measure = lanczos.compute_measure(0, PILOT_ITERATIONS);
        // The margin is about three standard deviations of a count by one vector.
        let share = (count as f64 + 6.0 * (count as f64).sqrt() + 10.0) / row_count as f64;
        let Some(((_, low), top)) = measure.find_crossing(1.0 - share).zip(measure.nodes.last()) else {
            return Ok(None);
        };
        let high = operator.compute_spectral_bound().min(1.05 * top.ritz_value);
        let degree = (FILTER_EXPONENT / ((high + low) / (high - low)).acosh()).ceil() as usize;
        let is_suitable = count as f64 * low > MIN_SCALED_CUTOFF * high && low < 0.5 * high;
        Ok(is_suitable.then_some(Self { low, high, degree }))
    }

    fn apply(
        &self,
        operator: &dyn Operator,
        x: &Block,
        result: &mut Block,
        previous: &mut Block,
    ) -> Result<()> {
        let slope = -2.0 / (self.high - self.low);
        let shift = (self.high + self.low) / (self.high - self.low);
        operator.apply(x, result, Update::new(slope, shift, 0.0))?;
        previous.add(1.0, x, 0.0);
        for _ in 1..self.degree {
            operator.apply(result, previous, Update::new(2.0 * slope, 2.0 * shift, -1.0))?;
            std::mem::swap(result, previous);
        }
        Ok(())
    }
}
