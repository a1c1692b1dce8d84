//! Dot products of 8-bit codes, which are the same integers on every instruction set.
//!
//! Each row has its own scale, the largest that keeps two limits. Codes are within ±90, so that `maddubs` does
//! not saturate. The codes of axes 0 and 1 modulo 4 have a norm of at most 181, as do the others, so each half
//! of a dot product fits in an i16. A 16-bit accumulator may then wrap around, and is never widened in the
//! loop: AVX2 needs two instructions for 32 products instead of three.

use fearless_simd::{i8x16, i8x64, i16x8, u32x4};

use super::scan::{GROUP, Kernel, PANEL, Tile};
use crate::numeric::Buffer;
use crate::numeric::simd::*;

const MAX_CODE: i8 = 90;
const MAX_HALF_NORM: f32 = 181.0;

pub struct IntegerKernel;

#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only x86 multiplies unsigned codes"))]
pub struct IntegerPanel {
    /// For each four axes, the signed codes of each row.
    lines: Buffer<[i8; 4 * PANEL]>,
    /// Minus the product of each row with the offset of the unsigned codes.
    corrections: [i32; PANEL],
    /// The same for each half of each row, modulo 2¹⁶.
    half_corrections: [i16; 2 * PANEL],
}

impl Kernel for IntegerKernel {
    /// A code plus [`MAX_CODE`].
    type Code = u8;
    type Panel = IntegerPanel;
    const IS_ESTIMATE_USED: bool = true;

    /// Rounding gives a standard deviation of 0.2% to 0.5%, whatever the dimension.
    fn get_relative_error(_dim: usize) -> f32 {
        0.01
    }

    fn encode(row: &[f32], codes: &mut [u8]) -> [f32; 2] {
        vectorized!(simd => encode_row(simd, row, codes))
    }

    fn pack(rows: &[u8], dim: usize) -> IntegerPanel {
        let mut buffer = Buffer::<[i8; 4 * PANEL]>::zeros(dim.div_ceil(4));
        let lines: &mut [[[u8; 4]; PANEL]] = bytemuck::cast_slice_mut(&mut buffer);
        for (lane, row) in rows.chunks_exact(rows.len() / PANEL).enumerate() {
            lines.iter_mut().zip(row.as_chunks().0).for_each(|(line, codes)| line[lane] = *codes);
        }
        let mut corrections = [0; 2 * PANEL];
        vectorized!(simd => for line in buffer.iter_mut() {
            let codes = i8x64::load_array_ref(simd, line) - MAX_CODE;
            codes.store_array(line);
            for (correction, sum) in corrections.iter_mut().zip(codes.pairwise_widening_add().to_array()) {
                *correction -= i32::from(MAX_CODE) * i32::from(sum);
            }
        });
        IntegerPanel {
            lines: buffer,
            corrections: std::array::from_fn(|lane| corrections[2 * lane] + corrections[2 * lane + 1]),
            half_corrections: corrections.map(|correction| correction as i16),
        }
    }

    fn multiply(rows: &[u8], panel: &IntegerPanel, tile: &mut Tile) {
        let rows = rows.as_chunks::<4>().0;
        let stride = rows.len() / GROUP;
        let mut slices = [rows; GROUP];
        for (index, slice) in slices.iter_mut().enumerate() {
            *slice = &rows[index * stride..][..panel.lines.len()];
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(token) = LEVEL.as_avx512() {
            return x86::multiply_vnni(token, slices, panel, tile);
        }
        for (&rows, output) in slices.as_chunks().0.iter().zip(tile.as_chunks_mut().0) {
            #[cfg(target_arch = "x86_64")]
            if let Some(token) = LEVEL.as_avx2() {
                x86::multiply_avx2(token, rows, panel, output);
                continue;
            }
            vectorized!(simd => multiply_portable(simd, rows, &panel.lines, output));
        }
    }
}

type HalfTile = [[f32; PANEL]; GROUP / 2];

#[inline(always)]
fn encode_row<S: Simd>(simd: S, row: &[f32], codes: &mut [u8]) -> [f32; 2] {
    let chunks = row.as_chunks::<16>().0.as_chunks::<4>().0;
    let mut squares = [f32x16::splat(simd, 0.0); 2];
    let mut peaks = squares;
    for chunk in chunks {
        for (index, values) in chunk.iter().enumerate() {
            let values = f32x16::load_array_ref(simd, values);
            squares[index % 2] = values.mul_add(values, squares[index % 2]);
            peaks[index % 2] = peaks[index % 2].max(values.abs());
        }
    }
    let (even, odd) = (squares[0] + squares[1]).split();
    let (even, odd) = (even + odd).split();
    let sums = even + odd;
    let halves = [sums[0] + sums[1], sums[2] + sums[3]];
    // Rounding moves each code by at most ½.
    let max_norm = MAX_HALF_NORM - 0.5 * (row.len() as f32 / 2.0).sqrt();
    let scale = (halves[0].max(halves[1]).sqrt() / max_norm)
        .max(peaks[0].max(peaks[1]).reduce_max() / f32::from(MAX_CODE));
    let inverse = scale.max(1e-30).recip();
    for (chunk, codes) in chunks.iter().zip(codes.as_chunks_mut::<64>().0) {
        let mut rounded = [i32x16::splat(simd, 0); 4];
        for (rounded, values) in rounded.iter_mut().zip(chunk) {
            *rounded = (f32x16::load_array_ref(simd, values) * inverse).round_ties_even().to_int();
        }
        let [a, b, c, d] = rounded;
        let narrowed = a.saturating_narrow(b).saturating_narrow(c.saturating_narrow(d));
        (narrowed + MAX_CODE).cast_unsigned().store_array(codes);
    }
    [scale, halves[0] + halves[1]]
}

/// For NEON and every other instruction set.
#[inline(always)]
fn multiply_portable<S: Simd>(
    simd: S,
    rows: [&[[u8; 4]]; GROUP / 2],
    lines: &[[i8; 4 * PANEL]],
    output: &mut HalfTile,
) {
    for (row, output) in rows.iter().zip(output) {
        for (quarter, output) in output.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let mut sums = [i16x8::splat(simd, 0); 2];
            for (line, &codes) in lines.iter().zip(*row) {
                let codes = u32x4::splat(simd, u32::from_ne_bytes(codes)).bitcast::<i8x16<S>>() - MAX_CODE;
                let (low, high) = i8x16::from_slice(simd, &line[16 * quarter..][..16]).widening_mul(codes);
                sums = [sums[0] + low, sums[1] + high];
            }
            let sums: [[i16; 4]; 4] = bytemuck::cast([sums[0].to_array(), sums[1].to_array()]);
            *output = sums.map(|sums| sums.into_iter().map(f32::from).sum());
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{GROUP, HalfTile, IntegerPanel, Tile};

    fearless_simd::kernel!(
        pub fn multiply_avx2(
            _token: Avx2,
            rows: [&[[u8; 4]]; GROUP / 2],
            panel: &IntegerPanel,
            output: &mut HalfTile,
        ) {
            let lines = &*panel.lines;
            let mut rows = rows;
            for row in &mut rows {
                *row = &row[..lines.len()];
            }
            let mut sums = [cast::<_, [__m256i; 2]>(panel.half_corrections); GROUP / 2];
            for step in 0..lines.len() {
                let line: [__m256i; 2] = cast(lines[step]);
                for (sums, row) in sums.iter_mut().zip(rows) {
                    let codes = _mm256_set1_epi32(i32::from_ne_bytes(row[step]));
                    sums[0] = _mm256_add_epi16(sums[0], _mm256_maddubs_epi16(codes, line[0]));
                    sums[1] = _mm256_add_epi16(sums[1], _mm256_maddubs_epi16(codes, line[1]));
                }
            }
            let ones = _mm256_set1_epi16(1);
            for (output, [low, high]) in output.iter_mut().zip(sums) {
                *output = cast([
                    _mm256_cvtepi32_ps(_mm256_madd_epi16(low, ones)),
                    _mm256_cvtepi32_ps(_mm256_madd_epi16(high, ones)),
                ]);
            }
        }
    );

    fearless_simd::kernel!(
        pub fn multiply_vnni(
            _token: Avx512,
            rows: [&[[u8; 4]]; GROUP],
            panel: &IntegerPanel,
            tile: &mut Tile,
        ) {
            let lines = &*panel.lines;
            let mut rows = rows;
            for row in &mut rows {
                *row = &row[..lines.len()];
            }
            let mut sums = [cast::<_, __m512i>(panel.corrections); GROUP];
            for step in 0..lines.len() {
                let line: __m512i = cast(lines[step]);
                for (sum, row) in sums.iter_mut().zip(rows) {
                    *sum = _mm512_dpbusd_epi32(*sum, _mm512_set1_epi32(i32::from_ne_bytes(row[step])), line);
                }
            }
            for (output, sum) in tile.iter_mut().zip(sums) {
                *output = cast(_mm512_cvtepi32_ps(sum));
            }
        }
    );
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::super::scan::PADDING;
    use super::*;

    #[test]
    fn products_equal_wide_integer_sums_at_the_limits_of_the_codes() {
        let mut stream = crate::numeric::random::stream(0, 0);
        for dim in [1_usize, 5, 20, 64, 385, 5000] {
            let stride = dim.next_multiple_of(PADDING);
            let mut codes = vec![0; PANEL * stride];
            for (index, codes) in codes.chunks_mut(stride).enumerate() {
                let mut row = vec![0.0; stride];
                for (axis, x) in row[..dim].iter_mut().enumerate() {
                    *x = [
                        1.0,
                        -1.0,
                        f32::from(axis < 2),
                        f32::from(axis % 4 > 1),
                        stream.random_range(-1.0..1.0),
                    ][index.min(4)];
                }
                IntegerKernel::encode(&row, codes);
            }
            let panel = IntegerKernel::pack(&codes, dim);
            let mut tile = [[0.0; PANEL]; GROUP];
            IntegerKernel::multiply(&codes[..GROUP * stride], &panel, &mut tile);
            let mut portable = [[0.0; PANEL]; GROUP / 2];
            let rows = std::array::from_fn(|index| codes[index * stride..].as_chunks().0);
            vectorized!(simd => multiply_portable(simd, rows, &panel.lines, &mut portable));
            assert_eq!(portable, tile[..GROUP / 2]);
            let get_code =
                |row: usize, axis: usize| i32::from(codes[row * stride + axis]) - i32::from(MAX_CODE);
            for (row, lane) in (0..GROUP).flat_map(|row| (0..PANEL).map(move |lane| (row, lane))) {
                let expected: i32 = (0..dim).map(|axis| get_code(row, axis) * get_code(lane, axis)).sum();
                assert_eq!(tile[row][lane], expected as f32, "dim {dim}, row {row}, lane {lane}");
            }
        }
    }
}
