//! Numerical utilities that are independent of points and graphs.

mod buffer;
pub mod dense;
mod groups;
pub mod optimize;
pub mod parallel;
pub mod quadrature;
pub mod random;
pub mod simd;
pub mod small_matrix;
pub mod statistics;
pub mod tridiagonal;

pub use buffer::{Buffer, prefer_huge_pages};
pub use groups::Groups;

/// The `level` quantile of `values`, for a level in [0, 1), or 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f64>, level: f64) -> f64 {
    let mut values: Vec<f64> = values.collect();
    let index = (level * values.len() as f64) as usize;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(index, f64::total_cmp).1 }
}

/// The CRC-32 that ends a stored file.
pub fn compute_checksum(bytes: &[u8]) -> [u8; 4] {
    let mut checksum = flate2::Crc::new();
    checksum.update(bytes);
    checksum.sum().to_le_bytes()
}
