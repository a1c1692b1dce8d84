//! Exact squared Euclidean distances, by subtraction.

use super::coordinates::{Coordinates, Scalar, with_values};
use super::point_set::Points;
use crate::numeric::simd::*;

/// Distances from one row of `points` at a time, which is converted to f64 at most once.
pub(crate) struct DistanceSource<'a> {
    points: &'a Points<'a>,
    converted_row: Option<usize>,
    converted: Vec<f64>,
}

impl<'a> DistanceSource<'a> {
    pub fn new(points: &'a Points<'a>) -> Self {
        Self { points, converted_row: None, converted: Vec::new() }
    }

    /// The squared distance from `row` to `target_row` of `targets`.
    pub fn compute_squared(&mut self, row: u32, targets: &Points, target_row: u32) -> f64 {
        let dim = targets.dim();
        let [row, target_row] = [row as usize, target_row as usize];
        let is_unscaled = self.points.get_row_scale(row) == 1.0 && targets.get_row_scale(target_row) == 1.0;
        match (self.points.get_values(), targets.get_values()) {
            (Coordinates::U8(a), Coordinates::U8(b)) if is_unscaled => {
                sum_integer_squares(&a[row * dim..][..dim], &b[target_row * dim..][..dim])
            }
            (Coordinates::I8(a), Coordinates::I8(b)) if is_unscaled => {
                sum_integer_squares(&a[row * dim..][..dim], &b[target_row * dim..][..dim])
            }
            _ => {
                if self.converted_row.replace(row) != Some(row) {
                    self.points.convert_rows(row..row + 1, &mut self.converted);
                }
                targets.compute_squared_distance(target_row, &self.converted)
            }
        }
    }
}

impl Points<'_> {
    /// The squared distance from a row to `point`.
    pub(crate) fn compute_squared_distance(&self, row: usize, point: &[f64]) -> f64 {
        let scale = self.get_row_scale(row);
        with_values!(self.get_values(), values => {
            let values = &values[row * self.dim()..][..self.dim()];
            vectorized!(simd => sum_squared_differences(simd, values, scale, point))
        })
    }
}

fn sum_integer_squares<T: Copy + Into<i16>>(a: &[T], b: &[T]) -> f64 {
    /// The most terms whose sum fits in an i32.
    const CHUNK: usize = 1 << 15;
    let mut total = 0.0;
    for (a, b) in a.chunks(CHUNK).zip(b.chunks(CHUNK)) {
        total += f64::from(vectorized!(_simd => {
            let mut sum = 0_i32;
            for (&a, &b) in a.iter().zip(b) {
                let difference = i32::from(a.into().wrapping_sub(b.into()));
                sum = sum.wrapping_add(difference.wrapping_mul(difference));
            }
            sum
        }));
    }
    total
}

/// |scale·a - b|². Without FMA, so that it is symmetric in two scaled rows and equal on every processor.
#[inline(always)]
fn sum_squared_differences<S: Simd, T: Scalar>(simd: S, a: &[T], scale: f64, b: &[f64]) -> f64 {
    let (a, a_tail) = a.as_chunks::<16>();
    let (b, b_tail) = b.as_chunks::<16>();
    let mut sums = [f64x8::splat(simd, 0.0); 2];
    for (a, b) in a.iter().zip(b) {
        for (half, sum) in sums.iter_mut().enumerate() {
            let widened = f64x8::from_fn(
                simd,
                #[inline(always)]
                |lane| a[8 * half + lane].to_double(),
            );
            let difference = widened * scale - f64x8::from_slice(simd, &b[8 * half..][..8]);
            *sum += difference * difference;
        }
    }
    let tail = a_tail.iter().zip(b_tail).map(|(a, b)| (a.to_double() * scale - b).powi(2));
    (sums[0] + sums[1]).reduce_sum() + tail.sum::<f64>()
}
