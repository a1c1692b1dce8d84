//! The paper's choice of labels: Gaussian elimination on the eigenvectors in order of frequency.
//! Random vectors, filtered to the same frequencies, stand in for them.

use rayon::prelude::*;

use crate::error::ensure;
use crate::operator::{Block, Distribution, Operator, WIDTH, map_batches};
use crate::progress::Stage;
use crate::solvers::{Chebyshev, run_with_interval};
use crate::spectral::Spectrum;
use crate::{Result, limits};

/// The degree of the step h whose fourth power is the filter.
const DEGREE: usize = 100;

/// The row pivots of a partially pivoted LU, which takes the `constrained` rows first.
pub fn select_pivots(
    operator: &dyn Operator,
    count: usize,
    constrained: &[u32],
    seed: u64,
) -> Result<Vec<u32>> {
    let (n, total, limit) = (operator.row_count(), count + constrained.len(), limits::MAX_PIVOT_LABELS);
    ensure!(
        total <= limit,
        TooLarge,
        "pivot works up to {limit} labels in all, not {total}; use the method cluster"
    );
    limits::ensure_memory(
        8.0 * (n * total) as f64,
        &format!("pivoting {total} labels among {n} points"),
        "use the method cluster",
    )?;
    let (spectrum, band) = (Spectrum::new(operator, &[], seed)?, (n / 20).clamp(1, 125));
    run_with_interval(operator, |interval| {
        let stage = Stage::start("pivoting", total);
        let mut lu = Elimination { columns: Vec::new(), taken: vec![false; n] };
        for first in (0..total).step_by(band) {
            let end = total.min(first + band);
            let step = Chebyshev::jackson_step(spectrum.find_frequency(end), interval.upper_bound, DEGREE);
            let filter = step.compose(|h| h.powi(4), 1e-4)?;
            let columns = map_batches(operator, end - first, |batch| {
                let low = filter.apply(
                    operator,
                    Block::random(n, first + batch.start..first + batch.end, seed, Distribution::Normal),
                    || stage.advance(0),
                )?;
                stage.advance(batch.len())?;
                Ok((0..batch.len()).map(|column| (0..n).map(|row| low[(row, column)]).collect()).collect())
            })?;
            lu.extend(columns, constrained);
        }
        Ok(lu.columns[constrained.len()..].iter().map(|&(pivot, _)| pivot as u32).collect())
    })
}

struct Elimination {
    /// Each pivot, and its column of L.
    columns: Vec<(usize, Vec<f64>)>,
    taken: Vec<bool>,
}

impl Elimination {
    fn extend(&mut self, mut new: Vec<Vec<f64>>, constrained: &[u32]) {
        let done = self.columns.len();
        // Several at a time, so that each column of L is read once for all of them.
        new.par_chunks_mut(WIDTH).for_each(|batch| {
            self.columns
                .iter()
                .for_each(|earlier| batch.iter_mut().for_each(|column| eliminate(column, earlier)));
        });
        for mut column in new {
            self.columns[done..].iter().for_each(|earlier| eliminate(&mut column, earlier));
            let largest = |rows: &mut dyn Iterator<Item = usize>| {
                rows.filter(|&row| !self.taken[row])
                    .max_by(|&a, &b| column[a].abs().total_cmp(&column[b].abs()))
            };
            let Some(pivot) = largest(&mut constrained.iter().map(|&row| row as usize))
                .or_else(|| largest(&mut (0..column.len())))
            else {
                return;
            };
            let inverse = if column[pivot].abs() > 1e-100 { column[pivot].recip() } else { 0.0 };
            column.iter_mut().for_each(|value| *value *= inverse);
            self.taken[pivot] = true;
            self.columns.push((pivot, column));
        }
    }
}

fn eliminate(column: &mut [f64], (pivot, earlier): &(usize, Vec<f64>)) {
    let factor = column[*pivot];
    column.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= factor * earlier);
}
