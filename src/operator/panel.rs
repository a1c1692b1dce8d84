//! The memory layout of a block: up to eight interleaved columns, and the fused pass that updates them.

use std::array::from_fn;
use std::cell::Cell;
use std::ops::Range;

use rayon::prelude::*;

use crate::numeric::Buffer;
use crate::numeric::parallel::CHUNK;
use crate::numeric::simd::*;

/// The maximum number of columns in a panel: one SIMD vector of f64.
pub const WIDTH: usize = 8;

/// One value per column or SIMD lane. Lane l belongs to column l mod width.
pub type Lanes = [f64; WIDTH];

/// The coefficients `[a, b, c]` of y ← a·p + b·x + c·y, by lane.
pub type PanelUpdate = [Lanes; 3];

/// `[x·y, y·y]` after an update, by column.
pub type PanelProducts = [Lanes; 2];

/// 1, 2, 4 or 8 columns in row-major order, padded with zeros to a multiple of 8 rows.
pub struct Panel {
    pub values: Buffer<f64>,
    pub row_count: usize,
    pub width: usize,
}

impl Panel {
    pub fn zeros(row_count: usize, column_count: usize) -> Self {
        let width = column_count.next_power_of_two();
        Self { values: Buffer::zeros(row_count.next_multiple_of(8) * width), row_count, width }
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    /// Calls `update(row, values)` in parallel.
    pub fn update_rows(&mut self, update: impl Fn(usize, &mut [f64]) + Sync) {
        let width = self.width;
        let chunks = self.values[..self.row_count * width].par_chunks_mut(CHUNK).enumerate();
        chunks.for_each(|(chunk, values)| {
            let rows = (chunk * CHUNK / width..).zip(values.chunks_exact_mut(width));
            rows.for_each(|(row, values)| update(row, values));
        });
    }

    /// self ← a·p + b·x + c·self.
    pub fn combine(&mut self, p: &Self, x: &Self, update: &PanelUpdate) -> PanelProducts {
        let width = self.width;
        self.reduce_chunks(CHUNK / width, |rows, y| {
            let start = rows.start * width;
            vectorized!(simd => update_chunk(simd, &p.values[start..], &x.values[start..], y, update))
        })
    }

    /// The inner product of each column with the same column of `other`.
    pub fn dot(&self, other: &Self) -> Lanes {
        let chunks = self.values.par_chunks(CHUNK).zip(other.values.par_chunks(CHUNK));
        let partial_sums = chunks.map(|(a, b)| {
            let pairs = a.as_chunks::<WIDTH>().0.iter().zip(b.as_chunks::<WIDTH>().0);
            pairs.fold([0.0; WIDTH], |sums, (a, b)| from_fn(|lane| sums[lane] + a[lane] * b[lane]))
        });
        sum_lanes(partial_sums.collect::<Vec<_>>(), self.width)
    }

    /// self ← a·p + b·x + c·self, where p is computed `chunk_rows` rows at a time and stays in cache.
    /// `add_product(rows, p)` adds to zeros, and may overwrite 8 padding rows at the end.
    pub fn sweep(
        &mut self,
        x: &Self,
        update: &PanelUpdate,
        chunk_rows: usize,
        add_product: impl Fn(Range<usize>, &mut [f64]) + Sync,
    ) -> PanelProducts {
        thread_local!(static SCRATCH: Cell<Option<Buffer<f64>>> = const { Cell::new(None) });
        let width = self.width;
        self.reduce_chunks(chunk_rows, |rows, y| {
            let length = y.len() + 8 * width;
            let cached = SCRATCH.take().filter(|scratch| scratch.len() >= length);
            let mut scratch = cached.unwrap_or_else(|| Buffer::zeros(length));
            let product = &mut scratch[..length];
            let x = &x.values[rows.start * width..];
            product.fill(0.0);
            add_product(rows, product);
            let products = vectorized!(simd => update_chunk(simd, product, x, y, update));
            SCRATCH.set(Some(scratch));
            products
        })
    }

    /// Writes the given rows of diag(`factors`)·self to the start of `output`.
    pub fn scale_rows_into(&self, factors: &[f64], rows: Range<usize>, output: &mut [f64]) {
        let x = &self.values[rows.start * self.width..];
        with_width!(self.width, WIDTH => {
            let rows = output.as_chunks_mut::<WIDTH>().0.iter_mut().zip(x.as_chunks().0).zip(&factors[rows]);
            rows.for_each(|((output, x), factor)| *output = x.map(|x| x * factor));
        });
    }

    /// Runs `work(rows, values)` on fixed chunks in parallel, and adds its sums by lane in chunk order.
    pub fn reduce_chunks(
        &mut self,
        chunk_rows: usize,
        work: impl Fn(Range<usize>, &mut [f64]) -> PanelProducts + Sync,
    ) -> PanelProducts {
        let Self { row_count, width, .. } = *self;
        let chunks = self.values.par_chunks_mut(chunk_rows * width).enumerate().with_max_len(1);
        let rows = |chunk: usize| chunk * chunk_rows..row_count.min((chunk + 1) * chunk_rows);
        let partial_sums: Vec<_> = chunks.map(|(chunk, y)| work(rows(chunk), y)).collect();
        [0, 1].map(|index| sum_lanes(partial_sums.iter().map(|sums| sums[index]), width))
    }
}

impl Clone for Panel {
    fn clone(&self) -> Self {
        let values = &*self.values;
        Self { values: Buffer::from_fn(values.len(), |index| values[index]), ..*self }
    }
}

/// Evaluates `$body` with the panel width `$width` as the constant `$name`.
macro_rules! with_width {
    ($width:expr, $name:ident => $body:expr) => {
        match $width {
            1 => {
                const $name: usize = 1;
                $body
            }
            2 => {
                const $name: usize = 2;
                $body
            }
            4 => {
                const $name: usize = 4;
                $body
            }
            _ => {
                const $name: usize = 8;
                $body
            }
        }
    };
}
pub(crate) use with_width;

/// y ← a·p + b·x + c·y. Returns the inner products by lane.
#[inline(always)]
fn update_chunk<S: Simd>(
    simd: S,
    p: &[f64],
    x: &[f64],
    y: &mut [f64],
    update: &PanelUpdate,
) -> PanelProducts {
    let a = f64x8::load_array(simd, update[0]);
    let b = f64x8::load_array(simd, update[1]);
    let c = f64x8::load_array(simd, update[2]);
    let [mut xy, mut yy] = [f64x8::splat(simd, 0.0); 2];
    for ((y, p), x) in y.as_chunks_mut().0.iter_mut().zip(p.as_chunks().0).zip(x.as_chunks().0) {
        let x = f64x8::load_array_ref(simd, x);
        let new = a.mul_add(f64x8::load_array_ref(simd, p), b.mul_add(x, c * f64x8::load_array_ref(simd, y)));
        xy = x.mul_add(new, xy);
        yy = new.mul_add(new, yy);
        new.store_array(y);
    }
    [xy.to_array(), yy.to_array()]
}

/// Sums the lanes of each column, in chunk order.
fn sum_lanes(chunks: impl IntoIterator<Item = Lanes>, width: usize) -> Lanes {
    let mut sums = [0.0; WIDTH];
    for lanes in chunks {
        lanes.iter().enumerate().for_each(|(lane, value)| sums[lane & (width - 1)] += value);
    }
    sums
}
