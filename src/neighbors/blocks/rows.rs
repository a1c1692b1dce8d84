//! Rows of any type as centred and scaled f32, converted on the fly.

use std::ops::{Mul, Sub};

use crate::numeric::quantile;
use crate::numeric::simd::*;
use crate::points::{Scalar, with_values};
use crate::{Coordinates, Metric, Points};

/// Rows that estimate the centre and the spread.
const SAMPLE_SIZE: usize = 31;
/// Outliers are clamped to this magnitude, so that no square overflows. Clamping never increases a distance.
const MAX_MAGNITUDE: f32 = 1e15;

/// The map x ↦ scale·x - shift, which brings typical points near the origin at a distance near 1.
pub struct Frame {
    /// A power of two, so that scaling is exact.
    pub scale: f64,
    shift: Vec<f64>,
    /// `shift`, if f32 arithmetic represents the map.
    single_shift: Option<Vec<f32>>,
    /// A bound on the absolute error of a distance in the frame.
    pub error: f64,
}

impl Frame {
    /// Uses medians of a sample, which are robust to outliers.
    pub fn new(points: &Points) -> Self {
        let dim = points.dim();
        let rows = (0..points.len()).step_by(points.len().div_ceil(SAMPLE_SIZE));
        let sample: Vec<f64> =
            rows.clone().flat_map(|row| points.read_row(row, &mut Vec::new()).to_vec()).collect();
        let median = |axis: usize| quantile(sample[axis..].iter().step_by(dim).copied(), 0.5);
        let center: Vec<f64> = (0..dim).map(median).collect();
        let distances = rows.map(|row| points.compute_squared_distance(row, &center).sqrt());
        let spread = quantile(distances.filter(|&distance| distance > 0.0), 0.5);
        let scale = if spread > 0.0 { (-spread.log2().round()).exp2() } else { 1.0 };
        let mut shift: Vec<f64> = center.iter().map(|x| x * scale).collect();
        let is_single = !matches!(points.get_values(), Coordinates::F64(_))
            && (1e-20..1e20).contains(&scale)
            && shift.iter().all(|x| x.abs() < 1e30);
        let single_shift: Option<Vec<f32>> = is_single.then(|| shift.iter().map(|&x| x as f32).collect());
        shift.iter_mut().zip(single_shift.iter().flatten()).for_each(|(x, &rounded)| *x = rounded.into());
        let is_rounded = is_single && points.metric() == Metric::Cosine;
        Self {
            scale,
            shift,
            single_shift,
            error: if is_rounded { 4.0 * f64::from(f32::EPSILON) * scale } else { 0.0 },
        }
    }

    /// The frame of points that are already in frame coordinates.
    pub fn identity(dim: usize) -> Self {
        Self { scale: 1.0, shift: vec![0.0; dim], single_shift: Some(vec![0.0; dim]), error: 0.0 }
    }
}

#[derive(Clone, Copy)]
pub struct RowReader<'a> {
    pub points: &'a Points<'a>,
    pub frame: &'a Frame,
}

impl RowReader<'_> {
    /// Writes a row in frame coordinates, minus `center`, to the start of `output`.
    pub fn read(&self, row: u32, center: &[f32], output: &mut [f32]) {
        let dim = self.points.dim();
        let scale = self.frame.scale * self.points.get_row_scale(row as usize);
        let is_single =
            !matches!(self.points.get_values(), Coordinates::F64(_)) && (scale as f32).is_normal();
        let single_shift = self.frame.single_shift.as_deref().filter(|_| is_single);
        with_values!(self.points.get_values(), values => {
            let values = &values[row as usize * dim..][..dim];
            match single_shift {
                Some(shift) => vectorized!(_simd => map_row(values, Scalar::to_single, scale as f32, shift, center, output)),
                None => vectorized!(_simd => map_row(values, Scalar::to_double, scale, &self.frame.shift, center, output)),
            }
        })
    }

    /// Prefetches at most `max_bytes` of a row.
    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, simd: S, row: u32, max_bytes: usize) {
        let dim = self.points.dim();
        let (start, size) = with_values!(self.points.get_values(), values => {
            let values = &values[row as usize * dim..][..dim];
            (values.as_ptr().cast::<u8>(), size_of_val(values))
        });
        (0..size.min(max_bytes)).step_by(64).for_each(|offset| prefetch(simd, start.wrapping_add(offset)));
    }
}

#[inline(always)]
fn map_row<T: Copy, U: Scalar + Mul<Output = U> + Sub<Output = U>>(
    values: &[T],
    widen: impl Fn(T) -> U,
    scale: U,
    shift: &[U],
    center: &[f32],
    output: &mut [f32],
) {
    for (((target, &x), &shift), center) in output.iter_mut().zip(values).zip(shift).zip(center) {
        *target = (widen(x) * scale - shift).to_single().clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE) - center;
    }
}
