//! A tile stores only the weights of its edges, because memory is what limits a product.

use crate::numeric::simd::*;

/// The rows, and columns, of a tile.
pub const QUAD: usize = 4;
/// The entries of a tile, in row-major order.
pub const TILE_SIZE: usize = QUAD * QUAD;

/// How many weights ahead of the product they are fetched.
const PREFETCH_DISTANCE: usize = 512;

/// For each mask of two rows of a tile, the bytes that each row's weights come from; 0xFF gives a zero.
static SHUFFLE_TABLE: Aligned<[[[u8; 16]; 2]; 256]> = {
    let (mut shuffle, mut offset) = ([[[0xFF; 16]; 2]; 256], 0usize);
    while offset < 256 * 32 {
        let (masks, row, byte) = (offset / 32, offset / 16 % 2, offset % 16);
        let mask = masks >> (QUAD * row);
        if mask >> (byte / 4) & 1 == 1 {
            shuffle[masks][row][byte] = 4 * (mask % (1 << (byte / 4))).count_ones() as u8 + (byte % 4) as u8;
        }
        offset += 1;
    }
    Aligned(shuffle)
};

#[repr(align(64))]
struct Aligned<T>(T);

/// Stores the weights of a tile's edges at `at`, and moves that on.
#[inline(always)]
pub fn store_tile<S: Simd>(simd: S, tile: f32x16<S>, mask: u16, weights: &mut [f32], offset: &mut usize) {
    let packed = tile.compress_merge(mask32x16::from_bitmask(simd, mask.into()), tile);
    packed.store_slice(&mut weights[*offset..*offset + TILE_SIZE]);
    *offset += mask.count_ones() as usize;
}

/// Zeros that the compiler cannot see. On AMD's Zen the expansion that makes its own zeros waits for
/// the last use of its register, which doubles the time of a product.
#[inline(always)]
pub fn opaque_zero<S: Simd>(simd: S) -> f32x16<S> {
    f32x16::splat(simd, std::hint::black_box(0.0))
}

/// The upper and lower two rows of the first tile of `weights`, which it takes off.
#[inline(always)]
pub fn take_tile<S: Simd>(weights: &mut &[f32], mask: u16, zero: f32x16<S>) -> (f64x8<S>, f64x8<S>) {
    let (simd, packed) = (zero.simd, &weights[..TILE_SIZE]);
    prefetch(simd, packed.as_ptr().wrapping_add(PREFETCH_DISTANCE));
    *weights = &weights[mask.count_ones() as usize..];
    if S::f32s::LEN >= TILE_SIZE {
        return f32x16::from_slice(simd, packed)
            .expand_merge(mask32x16::from_bitmask(simd, mask.into()), zero)
            .widen();
    }
    let mut rows = [f32x4::splat(simd, 0.0); QUAD];
    for (row, values) in rows.iter_mut().enumerate() {
        let before = (mask & ((1 << (QUAD * row)) - 1)).count_ones() as usize;
        let shuffle =
            u8x16::load_array_ref(simd, &SHUFFLE_TABLE.0[usize::from(mask.to_le_bytes()[row / 2])][row % 2]);
        *values = shuffle_bytes(f32x4::from_slice(simd, &packed[before..before + QUAD]), shuffle);
    }
    rows[0].combine(rows[1]).combine(rows[2].combine(rows[3])).widen()
}

/// The bytes of `values` at `indices`, each of which is below 16, or 0xFF for a zero.
#[inline(always)]
fn shuffle_bytes<S: Simd>(values: f32x4<S>, indices: u8x16<S>) -> f32x4<S> {
    // The portable form adds an instruction for the indices from 16 to 127.
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = values.simd.level().as_avx2() {
        use std::arch::x86_64::{__m128i, _mm_shuffle_epi8};
        fearless_simd::kernel!(
            #[inline(always)]
            fn shuffle(_token: Avx2, values: __m128i, indices: __m128i) -> __m128i {
                _mm_shuffle_epi8(values, indices)
            }
        );
        let shuffled = shuffle(token, bytemuck::cast(values.to_array()), bytemuck::cast(indices.to_array()));
        return f32x4::load_array(values.simd, bytemuck::cast(shuffled));
    }
    values.swizzle_dyn_precise(indices)
}
