//! Neighbour lists that all threads update concurrently.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use fearless_simd::u64x4;
use rayon::prelude::*;

use crate::neighbors::lists::KeyPacking;
use crate::numeric::simd::*;

/// Each list keeps its smallest keys, with at most one per id. The final contents do not depend on the order
/// of insertion, so they do not depend on the thread count.
pub struct CandidateLists<'a> {
    lists: Vec<Mutex<&'a mut [f64]>>,
    /// For each list, the f32 bits of a finite half squared distance in the frame beyond which it accepts nothing.
    /// Padded for whole panels.
    bounds: Vec<AtomicU32>,
    /// The address of the first key and the size of a list, for prefetching.
    layout: [usize; 2],
    packing: KeyPacking,
    /// The square root of a bound is `scale·√key + error`.
    scale: f64,
    error: f64,
}

impl<'a> CandidateLists<'a> {
    /// `keys` has `k` sorted keys per list, which are infinite where a list is not full.
    pub fn new(keys: &'a mut [f64], k: usize, packing: KeyPacking, scale: f64, error: f64) -> Self {
        let scale = scale * (0.5 * (packing.slack() + 1e-6)).sqrt();
        let layout = [keys.as_ptr().addr(), k * size_of::<f64>()];
        let mut this = Self { layout, lists: Vec::new(), bounds: Vec::new(), packing, scale, error };
        this.bounds = keys
            .par_chunks_exact(k)
            .with_min_len(4096)
            .map(|list| this.compute_bound(list[k - 1]).into())
            .collect();
        this.bounds.extend((0..16).map(|_| AtomicU32::new(0)));
        this.lists = keys.par_chunks_exact_mut(k).with_min_len(4096).map(Mutex::new).collect();
        this
    }

    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, simd: S, list: u32) {
        let [start, size] = self.layout;
        prefetch(simd, &self.lists[list as usize]);
        prefetch(simd, &self.bounds[list as usize]);
        for offset in [0, size / 2, size - 1] {
            prefetch(simd, std::ptr::without_provenance::<u8>(start + list as usize * size + offset));
        }
    }

    #[inline(always)]
    pub fn load_bound(&self, list: usize) -> f32 {
        f32::from_bits(self.bounds[list].load(Relaxed))
    }

    #[inline(always)]
    pub fn load_bounds<S: Simd>(&self, simd: S, first: usize) -> f32x16<S> {
        let mut values = [0.0; 16];
        for (value, bound) in values.iter_mut().zip(&self.bounds[first..first + 16]) {
            *value = f32::from_bits(bound.load(Relaxed));
        }
        f32x16::load_array(simd, values)
    }

    #[inline(always)]
    pub fn insert<S: Simd>(&self, simd: S, list: u32, id: u32, squared: f64) {
        let key = self.packing.pack_one(squared, id);
        let mut guard = self.lists[list as usize].lock().unwrap_or_else(PoisonError::into_inner);
        let keys = &mut **guard;
        let (chunks, tail) = keys.as_chunks::<4>();
        let mut matches = 0;
        for chunk in chunks {
            let ids = f64x4::load_array_ref(simd, chunk).bitcast::<u64x4<S>>() & self.packing.id_mask;
            matches |= ids.simd_eq(u64::from(id)).to_bitmask();
        }
        let has_id = |other: &f64| self.packing.get_id(other.to_bits()) == id;
        // A key with the same id is replaced in place of the last, if the new one is smaller.
        let mut end = keys.len();
        if matches != 0 || tail.iter().any(has_id) {
            end = keys.iter().position(has_id).map_or(end, |index| index + 1);
        }
        // A branch-free insertion: each key becomes the median of itself, its predecessor and the new one.
        while end > 4 {
            end -= 4;
            let previous = f64x4::from_slice(simd, &keys[end - 1..end + 3]);
            let current = &mut keys[end..end + 4];
            previous.max(key).min(f64x4::from_slice(simd, current)).store_slice(current);
        }
        let mut carried = key;
        for entry in &mut keys[..end] {
            (*entry, carried) = if carried < *entry { (carried, *entry) } else { (*entry, carried) };
        }
        self.bounds[list as usize].store(self.compute_bound(keys[keys.len() - 1]), Relaxed);
    }

    #[inline(always)]
    fn compute_bound(&self, key: f64) -> u32 {
        let bound = if self.error > 0.0 {
            (self.scale * key.sqrt() + self.error).powi(2)
        } else {
            self.scale * key * self.scale
        };
        (bound as f32).min(f32::MAX).to_bits()
    }
}
