//! The symmetric tridiagonal eigenproblem, for Gauss quadrature.

/// An eigenvalue with the first and last components of its unit eigenvector.
#[derive(Clone, Copy, Debug)]
pub struct Eigenpair {
    pub value: f64,
    pub first: f64,
    pub last: f64,
}

/// The eigenpairs in ascending order, by implicit QL iteration with Wilkinson's shift. Only two rows of the
/// eigenvectors are updated (Golub and Welsch), in O(k²). `off_diagonal[i]` is entry (i, i + 1).
pub fn eigenpairs(diagonal: &[f64], off_diagonal: &[f64]) -> Vec<Eigenpair> {
    const MAX_ITERATIONS: usize = 60;
    let k = diagonal.len();
    let pair = |(i, &value)| Eigenpair { value, first: f64::from(i == 0), last: f64::from(i + 1 == k) };
    let mut pairs: Vec<_> = diagonal.iter().enumerate().map(pair).collect();
    let mut off_diagonal = [&off_diagonal[..k.saturating_sub(1)], &[0.0]].concat();
    let tolerance = f64::EPSILON * diagonal.iter().chain(&off_diagonal).fold(0.0, |max, x| x.abs().max(max));
    for top in 0..k {
        for _ in 0..MAX_ITERATIONS {
            let end = (top..k).find(|&i| off_diagonal[i].abs() <= tolerance).unwrap_or(top);
            if end == top {
                break;
            }
            apply_ql_step(&mut pairs[top..=end], &mut off_diagonal[top..=end]);
        }
    }
    pairs.sort_by(|a, b| a.value.total_cmp(&b.value));
    pairs
}

/// One shifted QL step on an unreduced block: a bulge is chased from the bottom to the top.
fn apply_ql_step(pairs: &mut [Eigenpair], off_diagonal: &mut [f64]) {
    let end = pairs.len() - 1;
    let half_gap = (pairs[1].value - pairs[0].value) / (2.0 * off_diagonal[0]);
    let shift = pairs[0].value - off_diagonal[0] / (half_gap + half_gap.hypot(1.0).copysign(half_gap));
    let mut sin = 1.0;
    let mut cos = 1.0;
    let mut correction = 0.0;
    let mut pivot = pairs[end].value - shift;
    for i in (0..end).rev() {
        let bulge = sin * off_diagonal[i];
        let coupling = cos * off_diagonal[i];
        let norm = (bulge * bulge + pivot * pivot).sqrt();
        off_diagonal[i + 1] = norm;
        if norm == 0.0 {
            pairs[i + 1].value -= correction;
            off_diagonal[end] = 0.0;
            return;
        }
        (sin, cos) = (bulge / norm, pivot / norm);
        let upper = pairs[i];
        let lower = pairs[i + 1];
        let lower_value = lower.value - correction;
        let rotated = (upper.value - lower_value) * sin + 2.0 * cos * coupling;
        (correction, pivot) = (sin * rotated, cos * rotated - coupling);
        pairs[i + 1] = Eigenpair {
            value: lower_value + correction,
            first: sin * upper.first + cos * lower.first,
            last: sin * upper.last + cos * lower.last,
        };
        pairs[i].first = cos * upper.first - sin * lower.first;
        pairs[i].last = cos * upper.last - sin * lower.last;
    }
    pairs[0].value -= correction;
    off_diagonal[0] = pivot;
    off_diagonal[end] = 0.0;
}

#[cfg(test)]
mod tests {
    #[test]
    fn eigenpairs_match_closed_form_of_second_difference_matrix() {
        let k = 57;
        for (j, pair) in (1..).zip(super::eigenpairs(&vec![2.0; k], &vec![-1.0; k])) {
            let angle = f64::from(j) * std::f64::consts::PI / (k + 1) as f64;
            let end = (2.0 / (k + 1) as f64).sqrt() * angle.sin();
            assert!((pair.value - (2.0 - 2.0 * angle.cos())).abs() < 1e-13);
            assert!((pair.first.abs() - end).abs() < 1e-12 && (pair.last.abs() - end).abs() < 1e-12);
        }
    }
}
