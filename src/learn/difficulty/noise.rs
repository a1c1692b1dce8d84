//! Suspect labels: isolated rows whose neighbours belong to another class.
//!
//! Label noise puts such rows everywhere at one low rate. True overlap concentrates them in a region, and
//! is kept. So a candidate is suspect only if the candidates around it are as sparse as the overall rate.

use crate::numeric::{Buffer, parallel};
use crate::operator::WIDTH;
use crate::{GraphKind, Labels, Laplacian, LaplacianKind, Result};

/// A row is a candidate if its own class has less than this multiple of its usual share of the neighbours.
const MAX_RELATIVE_SUPPORT: f64 = 0.3;

/// Each suspect row, with the class that dominates its neighbourhood.
pub fn find_suspect_labels(laplacian: &Laplacian, labels: &Labels) -> Result<Vec<(usize, u32)>> {
    let walk = laplacian.with_kind(LaplacianKind::RandomWalk)?;
    let codes = labels.codes();
    let counts = labels.counts();
    let mut rows = vec![Support { own: 0.0, best: 0.0, best_class: Labels::NONE }; codes.len()];
    // The shares of two classes add up to 1.
    let measured_count = if counts.len() == 2 { 1 } else { counts.len() as u32 };
    for first in (0..measured_count).step_by(WIDTH) {
        let classes = first..measured_count.min(first + WIDTH as u32);
        let averages = walk
            .average_neighbors(classes.len(), |row, column| f64::from(codes[row] == first + column as u32))?;
        parallel::for_each(&mut rows, |row, support| {
            let shares = averages(row);
            classes.clone().zip(shares).for_each(|(class, share)| support.add(class, share, codes[row]));
            if counts.len() == 2 {
                support.add(1, 1.0 - shares[0], codes[row]);
            }
        });
    }
    let mut mean_support = vec![0.0; counts.len()];
    for (row, code) in labels.labeled_rows() {
        mean_support[code as usize] += f64::from(rows[row as usize].own) / counts[code as usize] as f64;
    }
    let is_candidate = Vec::from_iter(rows.iter().zip(codes).map(|(support, &code)| {
        let is_outvoted = support.best_class != code && support.best_class != Labels::NONE;
        is_outvoted
            && mean_support
                .get(code as usize)
                .is_some_and(|mean| f64::from(support.own) < MAX_RELATIVE_SUPPORT * mean)
    }));
    if !is_candidate.contains(&true) {
        return Ok(Vec::new());
    }

    let local_rates = walk.average_neighbors(1, |row, _| f64::from(is_candidate[row]))?;
    // The weight of nearby candidates is about Poisson distributed under noise at `rate`.
    let neighborhoods = Buffer::from_fn(rows.len(), |row| [local_rates(row)[0], walk.get_row_degree(row)]);
    let neighborhoods = &*neighborhoods;
    let is_isolated = |row: usize, rate: f64| {
        let [local_rate, degree] = neighborhoods[row];
        let expected = rate * degree;
        local_rate * degree <= expected + 4.0 * expected.sqrt() + 1.0
    };
    // The rate is re-estimated outside the regions that it marks as overlap, so it falls to that of the noise.
    let mut rate = 1.0;
    for _ in 0..8 {
        let outside = parallel::sum(rows.len(), |row| f64::from(is_isolated(row, rate)));
        rate = parallel::sum(rows.len(), |row| f64::from(is_candidate[row] && is_isolated(row, rate)))
            / outside.max(1.0);
    }
    // A row on a clean boundary has half the usual support, with a standard error of 1/√(8·degree) on a
    // Gaussian graph. A row with few neighbours cannot be told apart from it.
    let is_gaussian = laplacian.summary().kind == GraphKind::Gaussian;
    let is_significant = |row: usize| {
        let degree = walk.get_row_degree(row);
        let deviation = 0.5 - f64::from(rows[row].own) / mean_support[codes[row] as usize];
        if is_gaussian { deviation * (8.0 * degree).sqrt() > 3.0 } else { degree > 0.01 }
    };
    let suspects =
        (0..rows.len()).filter(|&row| is_candidate[row] && is_isolated(row, rate) && is_significant(row));
    Ok(suspects.map(|row| (row, rows[row].best_class)).collect())
}

/// The shares of a row's neighbours that have its own class and the most common class.
#[derive(Clone, Copy)]
struct Support {
    own: f32,
    best: f32,
    best_class: u32,
}

impl Support {
    fn add(&mut self, class: u32, share: f64, own_class: u32) {
        if class == own_class {
            self.own = share as f32;
        }
        if share as f32 > self.best {
            self.best = share as f32;
            self.best_class = class;
        }
    }
}
