//! A branch-free SIMD parser for plain decimals such as `-12.345`. Other forms fall back to `str::parse`.
//!
//! General parsers branch on the sign and on each digit, which is unpredictable in measured data.

use fearless_simd::{u8x32, u16x16, u32x8, u64x4};

use crate::numeric::simd::*;

/// For each k, a 63-bit integer r and a power of two p with r ≤ 2⁶⁴·10⁻ᵏ/p < r + 1.
const RECIPROCALS: [(u64, f64); 25] = {
    let mut table = [(0, 0.0); 25];
    let mut k = 0;
    while k < table.len() {
        let power_of_five = 5u128.pow(k as u32);
        let shift = 62 + power_of_five.next_power_of_two().ilog2();
        table[k] = (((1 << shift) / power_of_five) as u64, compute_exp2(64 - shift as i32 - k as i32));
        k += 1;
    }
    table
};

/// The digits of a number. Extraction and scaling are two long dependency chains, which overlap
/// better in separate loops.
#[derive(Clone, Copy, Default)]
pub struct Digits {
    /// Groups of eight digits, most significant first.
    groups: [u64; 4],
    fraction_length: u8,
    is_negative: bool,
    is_valid: bool,
}

impl Digits {
    #[inline(always)]
    pub fn extract<S: Simd>(simd: S, text: &[u8], [start, end]: [usize; 2]) -> Self {
        let Some(window) = text.get(..end).and_then(<[u8]>::last_chunk::<33>) else { return Self::default() };
        let is_negative = text.get(start) == Some(&b'-');
        let length @ 1..=24 = (end - start).wrapping_sub(is_negative.into()) else { return Self::default() };
        let aligned = u8x32::from_slice(simd, &window[1..]) ^ b'0';
        let shifted = u8x32::from_slice(simd, &window[..32]) ^ b'0';
        let non_digits = aligned.simd_gt(9).to_bitmask() as u32 & u32::MAX << (32 - length);
        let points = aligned.simd_eq(b'.' ^ b'0').to_bitmask() as u32 & non_digits;
        let digit_count = length - usize::from(non_digits != 0);
        let fraction_length = non_digits.leading_zeros() as u8;
        let is_valid = (non_digits == points) & (non_digits.count_ones() <= 1) & (digit_count > 0);

        // Right-align the digits, with the integer part shifted over the decimal point.
        let positions = u8x32::from_fn(simd, |lane| 31 - lane as u8);
        let joined = positions.simd_lt(fraction_length).select(aligned, shifted);
        let digits = positions.simd_lt(digit_count as u8).select(joined, u8x32::splat(simd, 0));
        // Combine adjacent lanes into groups of 2, 4 and 8 digits (Lemire).
        let pairs = (digits.bitcast::<u16x16<S>>() * (10 << 8 | 1)) >> 8;
        let quads = (pairs.bitcast::<u32x8<S>>() * (100 << 16 | 1)) >> 16;
        let groups = ((quads.bitcast::<u64x4<S>>() * (10_000 << 32 | 1)) >> 32).to_array();
        Self { groups, fraction_length: fraction_length % 32, is_negative, is_valid }
    }

    /// The correctly rounded value, or NaN for an exponent, over 19 significant digits, or a cell
    /// within the first 32 bytes of the text.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        let [_, high, center, low] = self.groups;
        if !self.is_valid || high >= 1800 {
            return f64::NAN;
        }
        let mantissa = high * 10u64.pow(16) + center * 10u64.pow(8) + low;
        let (reciprocal, scale) = RECIPROCALS[usize::from(self.fraction_length)];
        let shift = (mantissa | 1).leading_zeros();
        // The exact product is in [product, product + 2], so it rounds as both ends do if they agree.
        let product = ((u128::from(mantissa << shift) * u128::from(reciprocal)) >> 64) as i64;
        let is_exact = (product as f64).to_bits() == ((product + 2) as f64).to_bits() || mantissa == 0;
        let magnitude = product as f64 * (scale * compute_exp2(-(shift as i32)));
        if is_exact {
            f64::from_bits(magnitude.to_bits() | u64::from(self.is_negative) << 63)
        } else {
            f64::NAN
        }
    }
}

const fn compute_exp2(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}
