//! Coordinate storage in the caller's own number type.

use std::borrow::Cow;

use half::f16;
use rayon::prelude::*;

/// Row-major coordinates, owned or borrowed. Build one with `into()` from a `Vec` or a slice.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant holds the type of its name")]
pub enum Coordinates<'a> {
    F64(Cow<'a, [f64]>),
    F32(Cow<'a, [f32]>),
    F16(Cow<'a, [f16]>),
    U8(Cow<'a, [u8]>),
    I8(Cow<'a, [i8]>),
}

/// Evaluates an expression on the slice of whichever type the coordinates have.
macro_rules! with_values {
    ($coordinates:expr, $values:ident => $body:expr) => {
        match $coordinates {
            $crate::Coordinates::F64($values) => $body,
            $crate::Coordinates::F32($values) => $body,
            $crate::Coordinates::F16($values) => $body,
            $crate::Coordinates::U8($values) => $body,
            $crate::Coordinates::I8($values) => $body,
        }
    };
}
pub(crate) use with_values;

/// A coordinate type. The conversions are branch-free, so that loops over them vectorize.
pub(crate) trait Scalar: Copy + Default + Send + Sync {
    fn to_single(self) -> f32;
    fn to_double(self) -> f64;
}

macro_rules! implement_scalar {
    ($($variant:ident($type:ty): $x:ident => $value:expr),*) => {$(
        #[allow(clippy::unnecessary_cast, reason = "it is needed for the other types")]
        impl Scalar for $type {
            #[inline(always)]
            fn to_single(self) -> f32 {
                let $x = self;
                $value as f32
            }

            #[inline(always)]
            fn to_double(self) -> f64 {
                let $x = self;
                $value as f64
            }
        }

        impl From<Vec<$type>> for Coordinates<'_> {
            fn from(values: Vec<$type>) -> Self {
                Self::$variant(values.into())
            }
        }

        impl<'a> From<&'a [$type]> for Coordinates<'a> {
            fn from(values: &'a [$type]) -> Self {
                Self::$variant(values.into())
            }
        }
    )*};
}
implement_scalar!(F64(f64): x => x, F32(f32): x => x, F16(f16): x => widen_half(x), U8(u8): x => x, I8(i8): x => x);

/// Moves the exponent and mantissa into an f32 and corrects the bias. Infinity and NaN become NaN.
#[inline(always)]
fn widen_half(value: f16) -> f32 {
    let bits = u32::from(value.to_bits());
    let shifted = f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7FFF) << 13);
    if bits & 0x7C00 == 0x7C00 { f32::NAN } else { shifted * f32::from_bits((127 + 112) << 23) }
}

impl Coordinates<'_> {
    pub(super) fn len(&self) -> usize {
        with_values!(self, values => values.len())
    }

    /// A copy of `rows`, each of `dim` values, in the same type.
    pub(super) fn gather_rows(&self, rows: &[u32], dim: usize) -> Coordinates<'static> {
        fn gather<T: Scalar>(values: &[T], rows: &[u32], dim: usize) -> Vec<T> {
            let mut output = vec![T::default(); rows.len() * dim];
            let targets = output.par_chunks_exact_mut(dim).zip(rows).with_min_len(1 << 12);
            targets.for_each(|(target, &row)| target.copy_from_slice(&values[row as usize * dim..][..dim]));
            output
        }
        with_values!(self, values => gather(values, rows, dim).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widen_half_matches_the_half_crate() {
        for value in (0..=u16::MAX).map(f16::from_bits) {
            let widened = widen_half(value);
            assert!(if value.is_finite() { widened == value.to_f32() } else { widened.is_nan() });
        }
    }
}
