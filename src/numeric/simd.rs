//! Vector instructions, picked at run time. Kernels are written once, generic over [`Simd`].

use std::sync::LazyLock;

pub use fearless_simd::prelude::*;
pub use fearless_simd::{Level, f32x4, f32x16, f64x2, f64x4, f64x8, i32x16, mask32x16, u8x16, u32x16, u64x8};

/// The best instruction set of this processor, capped by `GRAPHBAND_SIMD` (`avx2` or `baseline`), so that
/// different processors can produce identical results.
pub static LEVEL: LazyLock<Level> = LazyLock::new(|| match std::env::var("GRAPHBAND_SIMD").as_deref() {
    Ok("baseline") => Level::baseline(),
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => Level::new().as_avx2().map_or(Level::new(), Level::Avx2),
    _ => Level::new(),
});

/// `vectorized!(simd => kernel(simd, …))` runs an `#[inline(always)]` kernel at [`LEVEL`].
macro_rules! vectorized {
    ($simd:pat => $kernel:expr) => {
        fearless_simd::dispatch!(*$crate::numeric::simd::LEVEL, $simd => $kernel)
    };
}
pub(crate) use vectorized;

/// 2ˣ to 1e-8, for x from -1000 to 1000.
#[inline(always)]
pub fn exp2<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    // Adding 1.5·2⁵² leaves the nearest integer, with the exponent's bias, in the low bits.
    const ROUND: f64 = 1.5 * (1u64 << 52) as f64 + 1023.0;
    let shifted = x + ROUND;
    let remainder = (x - (shifted - ROUND)) * std::f64::consts::LN_2;
    let mut taylor = f64x8::splat(simd, 1.0 / 5040.0);
    for factorial in [720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        taylor = taylor.mul_add(remainder, 1.0 / factorial);
    }
    taylor * (shifted.bitcast::<u64x8<S>>() << 52).bitcast::<f64x8<S>>()
}

/// The indices of the set bits of `mask`, in ascending order.
#[inline(always)]
pub fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// Prefetches the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<S: Simd, T>(simd: S, address: *const T) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn hint(_token: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        if let Some(token) = simd.level().as_sse2() {
            hint(token, address.cast());
        }
    }
    let _ = (simd, address);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp2_matches_the_standard_library() {
        for step in -2000..2000 {
            let x = f64::from(step) * 0.0637;
            let power = vectorized!(simd => exp2(simd, f64x8::splat(simd, x))[3]);
            assert!((power / x.exp2() - 1.0).abs() < 1e-8, "2^{x} gave {power}");
        }
    }
}
