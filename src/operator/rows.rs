//! Block operations that scale, reduce or move rows.

use std::array::from_fn;

use rayon::prelude::*;

use super::block::Block;
use super::panel::with_width;
use crate::numeric::Groups;
use crate::numeric::parallel::CHUNK;

impl Block {
    /// self ← diag(`factors`)·`source`.
    pub(crate) fn scale_rows(&mut self, source: &Self, factors: &[f64]) {
        for (panel, source) in self.panels.iter_mut().zip(&source.panels) {
            panel.reduce_chunks(CHUNK / source.width, |rows, output| {
                source.scale_rows_into(factors, rows, output);
                Default::default()
            });
        }
    }

    /// Row g becomes Σ `factors[i]`·(row i of `source`) over the members i of group g.
    pub(crate) fn sum_row_groups(&mut self, source: &Self, groups: &Groups, factors: &[f64]) {
        for (panel, source) in self.panels.iter_mut().zip(&source.panels) {
            with_width!(source.width, WIDTH => {
                let source = source.values.as_chunks::<WIDTH>().0;
                let targets = panel.values.as_chunks_mut::<WIDTH>().0[..groups.len()].par_iter_mut();
                targets.enumerate().with_min_len(CHUNK / 8 / WIDTH).for_each(|(group, target)| {
                    let members = groups.get(group).iter().map(|&row| (factors[row as usize], &source[row as usize]));
                    *target = members.fold([0.0; WIDTH], |sums, (factor, row)| from_fn(|c| sums[c] + factor * row[c]));
                });
            });
        }
    }

    /// Row i becomes `factors[i]`·(row `rows[i]` of `source`). A factor is 0 where that row does not exist.
    pub(crate) fn gather_scaled_rows(&mut self, source: &Self, rows: &[u32], factors: &[f64]) {
        let last = source.row_count() - 1;
        for (panel, source) in self.panels.iter_mut().zip(&source.panels) {
            panel.reduce_chunks(CHUNK / source.width, |range, output| {
                with_width!(source.width, WIDTH => {
                    let source = source.values.as_chunks::<WIDTH>().0;
                    let targets = output.as_chunks_mut::<WIDTH>().0.iter_mut().zip(&rows[range.clone()]);
                    for ((target, &row), factor) in targets.zip(&factors[range]) {
                        *target = source[last.min(row as usize)].map(|x| factor * x);
                    }
                });
                Default::default()
            });
        }
    }

    /// max_i |`weights[i]`·x_i| for each column x.
    pub(crate) fn compute_max_norms(&self, weights: &[f64]) -> Vec<f64> {
        let select_max = |a: f64, b: f64| if b > a { b } else { a };
        let maxima = self.panels.iter().flat_map(|panel| {
            with_width!(panel.width, WIDTH => {
                let chunks = panel.values.as_chunks::<WIDTH>().0.par_chunks(CHUNK).zip(weights.par_chunks(CHUNK));
                let partial_maxima = chunks.map(|(rows, weights)| {
                    let rows = rows.iter().zip(weights);
                    rows.fold([0.0; WIDTH], |max, (row, weight)| from_fn(|c| select_max(max[c], (weight * row[c]).abs())))
                });
                partial_maxima.reduce(|| [0.0; WIDTH], |a, b| from_fn(|c| select_max(a[c], b[c]))).to_vec()
            })
        });
        maxima.take(self.column_count()).collect()
    }
}
