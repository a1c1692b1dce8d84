//! The lowest eigenpairs by Knyazev's locally optimal block preconditioned conjugate gradients.
//!
//! The search space is [X, P, W]: the Ritz vectors, the previous directions and the preconditioned residuals.
//! [X, P] is kept orthonormal (Hetmaniuk and Lehoucq), so only the products with W are measured.

use std::mem::replace;

use super::ritz::{RANK_TOLERANCE, RitzPairs};
use crate::error::message;
use crate::numeric::dense;
use crate::numeric::small_matrix::SmallMatrix;
use crate::operator::{Block, Operator, Update, WIDTH, compute_inverse_norms};
use crate::progress::Stage;
use crate::{Error, Result};

const MAX_ITERATIONS: usize = 500;

/// Iterates from the columns of `start` until the lowest `count` residual norms are at most
/// `get_tolerance(Ritz values)`. The other columns only speed up convergence.
pub fn find_lowest_eigenpairs(
    operator: &dyn Operator,
    preconditioner: &dyn Operator,
    start: Block,
    count: usize,
    get_tolerance: impl Fn(&[f64]) -> f64,
) -> Result<RitzPairs> {
    let stage = Stage::start("finding eigenpairs", 30);
    let row_count = operator.row_count();
    let block_size = start.column_count();
    let mut vectors = Block::zeros(row_count, 0);
    let mut directions = Block::zeros(row_count, 0);
    // [X, P]ᵀA[X, P].
    let mut projected = SmallMatrix::zeros(0, 0);
    let mut search = start;
    let mut active = Vec::new();
    let mut recycler = BlockRecycler { row_count, blocks: Vec::new() };
    let mut iterations = 0;
    loop {
        let mut product = recycler.take(search.column_count());
        operator.apply(&search, &mut product, Update::PRODUCT)?;
        let basis = [&vectors, &directions, &search];
        let gram =
            SmallMatrix::new(Block::compute_gram(&[&search, &product], &basis), 2 * search.column_count());
        recycler.put([product]);
        let step = solve_projected(&projected, &gram, block_size, vectors.column_count(), &active)
            .ok_or_else(|| Error::Input(message!("the projected eigenproblem did not converge")))?;
        let [new_vectors, new_directions] = [&step.vectors, &step.directions].map(|coefficients| {
            let mut result = recycler.take(coefficients.row_count);
            result.multiply_right(&basis, &coefficients.values);
            result
        });
        recycler.put([replace(&mut directions, new_directions), search, replace(&mut vectors, new_vectors)]);
        projected = step.projected;

        let values = step.values;
        let mut residuals = recycler.take(values.len());
        let shifts = Vec::from_iter(values.iter().map(|value| -value));
        let squared_norms = operator.apply(&vectors, &mut residuals, Update::new(1.0, &shifts, 0.0))?.yy;
        let residual_norms = Vec::from_iter(squared_norms.into_iter().map(f64::sqrt));
        let tolerance = get_tolerance(&values);
        let first_active = residual_norms.iter().position(|&norm| norm > tolerance);
        let converged = values.len() >= count && first_active.is_none_or(|column| column >= count);
        let Some(first_active) = first_active.filter(|_| !converged && iterations < MAX_ITERATIONS) else {
            return Ok(RitzPairs { values, vectors, residual_norms, iterations, converged });
        };
        // Converged columns rest in whole panels, which keeps the shapes of most blocks between iterations.
        active = (first_active / WIDTH * WIDTH..values.len()).collect();
        if active.len() < values.len() {
            let gathered = residuals.gather_columns(&active);
            recycler.put([replace(&mut residuals, gathered)]);
        }
        let mut preconditioned = recycler.take(active.len());
        preconditioner.apply(&residuals, &mut preconditioned, Update::PRODUCT)?;
        search = residuals;
        orthogonalize_columns(&preconditioned, &vectors, &mut search);
        recycler.put([preconditioned]);
        iterations += 1;
        stage.advance(1)?;
    }
}

/// Unused blocks, since the page faults on a new one cost as much as a product.
struct BlockRecycler {
    row_count: usize,
    blocks: Vec<Block>,
}

impl BlockRecycler {
    /// A block with arbitrary finite values. A new one replaces the oldest, which bounds the memory.
    fn take(&mut self, column_count: usize) -> Block {
        if let Some(index) = self.blocks.iter().position(|block| block.column_count() == column_count) {
            return self.blocks.remove(index);
        }
        self.blocks.drain(..self.blocks.len().min(1));
        Block::zeros(self.row_count, column_count)
    }

    fn put(&mut self, blocks: impl IntoIterator<Item = Block>) {
        self.blocks.extend(blocks.into_iter().filter(|block| block.column_count() > 0));
        self.blocks.drain(..self.blocks.len().saturating_sub(3));
    }
}

/// Writes the columns of (I - XXᵀ)W, with unit norms. The preconditioner amplifies the lowest Ritz vectors X,
/// and the rank test on a Gram matrix would then discard the new directions in W.
fn orthogonalize_columns(search: &Block, vectors: &Block, result: &mut Block) {
    result.multiply_right(&[vectors], &Block::compute_gram(&[search], &[vectors]));
    let squared_norms = result.add(1.0, search, -1.0).yy;
    result.scale_columns(&compute_inverse_norms(&squared_norms));
}

/// The result of a Rayleigh–Ritz step. Each row of a matrix holds one vector's coefficients in [X, P, W].
struct RitzStep {
    values: Vec<f64>,
    vectors: SmallMatrix,
    directions: SmallMatrix,
    projected: SmallMatrix,
}

/// `gram` is [W, AW]ᵀ[X, P, W], and `projected` is VᵀAV for the orthonormal V = [X, P].
fn solve_projected(
    projected: &SmallMatrix,
    gram: &SmallMatrix,
    block_size: usize,
    old_count: usize,
    active: &[usize],
) -> Option<RitzStep> {
    let known = projected.row_count;
    let added = gram.row_count / 2;
    let size = known + added;
    // The rows of `basis` span [V, W] orthonormally: V itself, then T·(W - VC) with C = VᵀW.
    let overlap = SmallMatrix::from_fn(added, known, |row, column| gram[(row, column)]);
    let explained = overlap.multiply_transposed(&overlap);
    let remainder = SmallMatrix::from_fn(added, added, |row, column| {
        gram[(row, known + column)] - explained[(row, column)]
    });
    let scale = (0..added).map(|row| gram[(row, known + row)]).fold(0.0, f64::max);
    let whitening = remainder.compute_whitening(RANK_TOLERANCE * scale)?;
    let shifts = whitening.multiply_transposed(&overlap.transpose());
    let basis = SmallMatrix::from_fn(known + whitening.row_count, size, |row, column| {
        match (row.checked_sub(known), column.checked_sub(known)) {
            (None, _) => f64::from(row == column),
            (Some(row), None) => -shifts[(row, column)],
            (Some(row), Some(column)) => whitening[(row, column)],
        }
    });
    let stiffness =
        SmallMatrix::from_fn(size, size, |row, column| match row.max(column).checked_sub(known) {
            None => projected[(row, column)],
            Some(index) => gram[(added + index, row.min(column))],
        });
    let reduced = stiffness.project(&basis);
    let rank = reduced.row_count;
    let (values, eigenvectors) = dense::decompose_symmetric(&reduced.values, rank)?;
    let count = block_size.min(rank);
    let vectors =
        SmallMatrix::from_fn(count, rank, |row, column| eigenvectors[(rank - 1 - row) * rank + column]);

    // P spans the parts of the active Ritz vectors outside the old X, made orthogonal to the new X.
    let complement =
        SmallMatrix::from_fn(rank - count, rank, |row, column| eigenvectors[row * rank + column]);
    let changes = SmallMatrix::from_fn(active.len(), rank, |row, column| {
        if column < old_count { 0.0 } else { vectors[(active[row], column)] }
    });
    let changes = changes.multiply_transposed(&complement).normalize_rows();
    let whitening = changes.multiply_transposed(&changes).compute_whitening(1e-6)?;
    let directions =
        whitening.multiply_transposed(&changes.transpose()).multiply_transposed(&complement.transpose());
    let retained =
        SmallMatrix::new([&vectors.values[..], &directions.values].concat(), count + directions.row_count);
    let basis = basis.transpose();
    Some(RitzStep {
        values: values.iter().rev().take(count).copied().collect(),
        vectors: vectors.multiply_transposed(&basis),
        directions: directions.multiply_transposed(&basis),
        projected: reduced.project(&retained),
    })
}
