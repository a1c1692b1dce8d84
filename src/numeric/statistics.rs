//! Order statistics.

/// The value with one in `divisor` of the values below it, or 0 if there are none. It reorders `values`.
pub fn select_quantile(values: &mut [f64], divisor: usize) -> f64 {
    if values.is_empty() {
        0.0
    } else {
        *values.select_nth_unstable_by(values.len() / divisor, f64::total_cmp).1
    }
}
