//! Large zero-initialized arrays, backed by huge pages.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

/// Arrays of at least this many bytes get their own anonymous mapping.
const HUGE_PAGE: usize = 2 << 20;
const CACHE_LINE: usize = 64;

/// A zero-initialized, cache-line-aligned array. Large arrays use huge pages where available, because page
/// faults on small pages cost more than most passes over the data.
pub struct Buffer<T> {
    allocation: Allocation,
    len: usize,
    element: std::marker::PhantomData<T>,
}

enum Allocation {
    /// Padded for alignment. Aligned allocations fragment glibc's heap without bound.
    Heap(Vec<u8>),
    Mapped(MmapMut),
}

impl<T: Pod> Buffer<T> {
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn zeros(len: usize) -> Self {
        let bytes = len * size_of::<T>();
        let mapped = (bytes >= HUGE_PAGE).then(|| MmapMut::map_anon(bytes.next_multiple_of(HUGE_PAGE)));
        let allocation = match mapped {
            Some(Ok(map)) => {
                #[cfg(target_os = "linux")]
                let _ = map.advise(memmap2::Advice::HugePage);
                Allocation::Mapped(map)
            }
            _ => Allocation::Heap(vec![0; bytes + CACHE_LINE]),
        };
        Self { allocation, len, element: std::marker::PhantomData }
    }
}

impl<T: Pod + Send> Buffer<T> {
    /// The array of `value(i)`, filled in parallel.
    pub fn from_fn(len: usize, value: impl Fn(usize) -> T + Sync) -> Self {
        let mut buffer = Self::zeros(len);
        super::parallel::for_each(&mut buffer, |i, target| *target = value(i));
        buffer
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = match &self.allocation {
            Allocation::Heap(bytes) => &bytes[get_alignment_offset(bytes)..],
            Allocation::Mapped(map) => map,
        };
        bytemuck::cast_slice(&bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = match &mut self.allocation {
            Allocation::Heap(bytes) => {
                let start = get_alignment_offset(bytes);
                &mut bytes[start..]
            }
            Allocation::Mapped(map) => map,
        };
        bytemuck::cast_slice_mut(&mut bytes[..self.len * size_of::<T>()])
    }
}

/// The offset of the first cache-line boundary in `bytes`.
#[inline]
fn get_alignment_offset(bytes: &[u8]) -> usize {
    bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE
}

/// Requests huge pages for the allocation of a large `Vec`.
pub fn prefer_huge_pages<T>(items: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    if items.capacity() * size_of::<T>() >= 2 * HUGE_PAGE {
        let start = items.as_mut_ptr().cast::<u8>();
        let bytes = items.capacity() * size_of::<T>();
        // Start at a page boundary, so that the mapping is not split and can still grow.
        let page_offset = start.addr() % rustix::param::page_size();
        #[expect(unsafe_code, reason = "it makes reading a large array three times as fast")]
        // SAFETY: every page in the range holds part of the vector, and this hint changes no contents.
        let _ = unsafe {
            rustix::mm::madvise(
                start.wrapping_sub(page_offset).cast(),
                page_offset + bytes,
                rustix::mm::Advice::LinuxHugepage,
            )
        };
    }
    let _ = items;
}
