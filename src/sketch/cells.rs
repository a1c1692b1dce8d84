//! A hash table of the count, sums and second moments of the points in each cell and class.
//!
//! Offsets within a cell are 16-bit integers, so the sums are exact and independent of the order of
//! insertion. They are relative to the enclosing cell of level 0, so coarsening only changes keys.

use std::cmp::Reverse;

use crate::numeric::Buffer;
use crate::numeric::simd::{Simd, prefetch, vectorized};
use crate::{Result, limits};

/// The cell width at level 0, in units of σ. Each level halves it.
pub const BASE_WIDTH: f64 = 1.6;
/// Level 0 serves only to estimate the error of level 1.
pub const MIN_LEVEL: u32 = 1;
pub const MAX_LEVEL: u32 = 5;
pub const OFFSET_BITS: u32 = 16;
pub const OFFSET_RANGE: f64 = (1 << OFFSET_BITS) as f64;
/// A tag has [`MAX_LEVEL`] bits of subcell index for each axis, and the class above them.
pub const CLASS_SHIFT: u32 = 3 * MAX_LEVEL;

/// A table with more cells moves to a coarser level, if there is one.
const CELL_BUDGET: usize = 250_000;
/// A tile has 2 to this power cells.
const TILE_BITS: u32 = 6;
/// The step of linear probing. It leaves the tile, and is odd so that it visits every slot.
const PROBE_STEP: usize = (1 << TILE_BITS) + 1;
/// Adding it leaves a small integer in the low bits.
pub const INTEGER_BIAS: f64 = (1_u64 << 52) as f64;
pub const BATCH_SIZE: usize = 256;
/// How many points ahead a cell is prefetched.
pub const PREFETCH_DISTANCE: usize = 24;

/// A cell is a record of words: the level-0 cell index on each axis as `f64` bits, then the tag with
/// the count in its upper half, then the sums of offsets, then the upper triangle of their products.
pub const fn get_record_length(dim: usize) -> usize {
    2 * dim + 1 + dim * (dim + 1) / 2
}

#[inline(always)]
pub fn get_count(record: &[u64], dim: usize) -> u64 {
    record[dim] >> 32
}

pub fn get_subcell(record: &[u64], dim: usize) -> u32 {
    record[dim] as u32 & get_subcell_mask(MAX_LEVEL)
}

pub fn get_class(record: &[u64], dim: usize) -> u32 {
    record[dim] as u32 >> CLASS_SHIFT
}

/// Open addressing with linear probing, at most half full. A slot with count 0 is empty.
pub struct CellTable {
    pub dim: usize,
    /// The finest level at which the cells fit in [`CELL_BUDGET`].
    pub level: u32,
    pub cell_count: usize,
    slot_bits: u32,
    slots: Buffer<u64>,
}

impl CellTable {
    pub fn new(dim: usize, level: u32) -> Self {
        Self { dim, level, cell_count: 0, slot_bits: 0, slots: Buffer::zeros(0) }
    }

    pub fn records(&self) -> impl Iterator<Item = &[u64]> {
        self.slots.chunks_exact(get_record_length(self.dim)).filter(|record| get_count(record, self.dim) > 0)
    }

    /// Adds points, given as row-major `coordinates` that `scale` converts to level-0 cell widths.
    pub fn add_points(&mut self, coordinates: &[f64], classes: &[u32], scale: f64) -> Result<()> {
        for (coordinates, classes) in
            coordinates.chunks(BATCH_SIZE * self.dim).zip(classes.chunks(BATCH_SIZE))
        {
            self.reserve(BATCH_SIZE)?;
            vectorized!(simd => match self.dim {
                1 => self.add_batch::<_, 1, 4>(simd, coordinates, classes, scale),
                2 => self.add_batch::<_, 2, 8>(simd, coordinates, classes, scale),
                _ => self.add_batch::<_, 3, 13>(simd, coordinates, classes, scale),
            });
        }
        self.reserve(0)
    }

    /// Adds records of a level that is at least this table's, with their classes mapped by `map_class`.
    pub fn add_records<'a>(
        &mut self,
        records: impl Iterator<Item = &'a [u64]>,
        map_class: impl Fn(u32) -> u32,
    ) -> Result<()> {
        for record in records {
            self.reserve(1)?;
            self.insert_record(record, map_class(get_class(record, self.dim)));
        }
        self.reserve(0)
    }

    /// The same cells with other class codes.
    pub fn map_classes(&self, map_class: impl Fn(u32) -> u32) -> Result<Self> {
        let mut table = Self::new(self.dim, self.level).rebuild(self.level, self.cell_count)?;
        table.add_records(self.records(), map_class).map(|()| table)
    }

    /// The same cells at a `level` that is no finer, with room for `capacity` cells.
    pub fn rebuild(&self, level: u32, capacity: usize) -> Result<Self> {
        let slot_count = (2 * capacity).next_power_of_two().max(1024);
        let length = slot_count * get_record_length(self.dim);
        limits::ensure_memory(
            8.0 * length as f64,
            "the sketch",
            crate::error::message!("increase {sigma}"; sigma = crate::Parameter::Sigma),
        )?;
        let mut table = Self {
            slot_bits: slot_count.ilog2(),
            slots: Buffer::zeros(length),
            ..Self::new(self.dim, level)
        };
        // The fullest cells go first, so that most points find their cell at the first probe.
        let mut records = Vec::from_iter(
            self.records().map(|record| (Reverse(get_count(record, self.dim).ilog2()), record)),
        );
        records.sort_by_key(|&(rank, _)| rank);
        records.iter().for_each(|(_, record)| table.insert_record(record, get_class(record, self.dim)));
        Ok(table)
    }

    /// Restores the cell budget and the load factor, given `additional` new cells.
    #[inline]
    fn reserve(&mut self, additional: usize) -> Result<()> {
        while self.cell_count > CELL_BUDGET && self.level > MIN_LEVEL {
            *self = self.rebuild(self.level - 1, self.cell_count)?;
        }
        if 2 * (self.cell_count + additional) > 1 << self.slot_bits {
            *self = self.rebuild(self.level, self.cell_count + additional)?;
        }
        Ok(())
    }

    fn insert_record(&mut self, record: &[u64], class: u32) {
        let dim = self.dim;
        let tag = class << CLASS_SHIFT | record[dim] as u32 & get_subcell_mask(self.level);
        let home = hash_key(&record[..dim], tag, self.level, self.slot_bits);
        let slot = find_slot(&mut self.slots, record.len(), home, &record[..dim], tag, &mut self.cell_count);
        slot[dim] = slot[dim].wrapping_add(get_count(record, dim) << 32);
        slot[dim + 1..]
            .iter_mut()
            .zip(&record[dim + 1..])
            .for_each(|(sum, term)| *sum = sum.wrapping_add(*term));
    }

    /// Quantises the batch with vector instructions, and updates its cells while prefetching later ones.
    #[inline(always)]
    fn add_batch<S: Simd, const DIM: usize, const LENGTH: usize>(
        &mut self,
        simd: S,
        coordinates: &[f64],
        classes: &[u32],
        scale: f64,
    ) {
        let mut cells = [[0; DIM]; BATCH_SIZE];
        let mut offsets = [[0; DIM]; BATCH_SIZE];
        for ((x, cell), offset) in
            coordinates.iter().zip(cells.as_flattened_mut()).zip(offsets.as_flattened_mut())
        {
            let position = x * scale;
            // Adding 0 turns -0 into 0.
            let floor = position.floor() + 0.0;
            let quantized = (position * OFFSET_RANGE).floor() - floor * OFFSET_RANGE;
            *cell = floor.to_bits();
            *offset = (quantized + INTEGER_BIAS).to_bits() & 0xFFFF;
        }
        let slots = &mut *self.slots;
        let subcell_mask = get_subcell_mask(self.level);
        let count = classes.len().min(BATCH_SIZE);
        let mut tags = [0; BATCH_SIZE];
        for index in 0..count {
            let subcell = offsets[index]
                .iter()
                .fold(0, |bits, &offset| bits << MAX_LEVEL | offset as u32 >> (OFFSET_BITS - MAX_LEVEL));
            tags[index] = classes[index] << CLASS_SHIFT | subcell & subcell_mask;
        }
        let mut homes = [0; BATCH_SIZE];
        let mut new_cells = 0;
        for ahead in 0..count + PREFETCH_DISTANCE {
            if ahead < count {
                homes[ahead] = hash_key(&cells[ahead], tags[ahead], self.level, self.slot_bits);
                for line in 0..LENGTH.div_ceil(8) {
                    prefetch(simd, slots.as_ptr().wrapping_add(homes[ahead] * LENGTH + 8 * line));
                }
            }
            let Some(index) = ahead.checked_sub(PREFETCH_DISTANCE).filter(|&index| index < count) else {
                continue;
            };
            let slot = find_slot(slots, LENGTH, homes[index], &cells[index], tags[index], &mut new_cells);
            let offset = offsets[index];
            slot[DIM] = slot[DIM].wrapping_add(1 << 32);
            let mut word = 2 * DIM + 1;
            for i in 0..DIM {
                slot[DIM + 1 + i] = slot[DIM + 1 + i].wrapping_add(offset[i]);
                for j in i..DIM {
                    slot[word] = slot[word].wrapping_add(offset[i].wrapping_mul(offset[j]));
                    word += 1;
                }
            }
        }
        self.cell_count += new_cells;
    }
}

/// The leading `level` bits of the subcell index of each axis.
#[inline(always)]
fn get_subcell_mask(level: u32) -> u32 {
    let axis_mask = (1 << MAX_LEVEL) - (1 << (MAX_LEVEL - level));
    axis_mask | axis_mask << MAX_LEVEL | axis_mask << (2 * MAX_LEVEL)
}

/// The home slot of a key. A tile of adjacent cells has adjacent slots, so that the dense regions occupy
/// few pages. The hash depends on the table size, so that copying a table causes no clustering.
#[inline(always)]
fn hash_key(cell: &[u64], tag: u32, level: u32, slot_bits: u32) -> usize {
    const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
    let dim = cell.len() as u32;
    let axis_bits = TILE_BITS / dim;
    let mut hash = u64::from(tag >> CLASS_SHIFT << 6 | slot_bits).wrapping_mul(MULTIPLIER);
    let mut position = 0;
    for axis in 0..dim {
        let subcell = (tag >> (MAX_LEVEL * (dim - 1 - axis)) & ((1 << MAX_LEVEL) - 1)) >> (MAX_LEVEL - level);
        let index = (f64::from_bits(cell[axis as usize]) + 1.5 * INTEGER_BIAS).to_bits() << level
            | u64::from(subcell);
        hash = (hash.rotate_left(29) ^ index >> axis_bits).wrapping_mul(MULTIPLIER);
        position = position << axis_bits | index & ((1 << axis_bits) - 1);
    }
    (((hash >> (64 - slot_bits)) + position) & ((1 << slot_bits) - 1)) as usize
}

/// The slot of a key, which is claimed and counted if the key is new.
#[inline(always)]
fn find_slot<'a>(
    slots: &'a mut [u64],
    length: usize,
    home: usize,
    cell: &[u64],
    tag: u32,
    cell_count: &mut usize,
) -> &'a mut [u64] {
    let dim = cell.len();
    let mut start = home * length;
    loop {
        let slot = &mut slots[start..start + length];
        let mut difference = u64::from(slot[dim] as u32 ^ tag);
        for axis in 0..dim {
            difference |= slot[axis] ^ cell[axis];
        }
        if get_count(slot, dim) == 0 {
            slot[..dim].copy_from_slice(cell);
            slot[dim] = tag.into();
            *cell_count += 1;
            break;
        } else if difference == 0 {
            break;
        }
        start += PROBE_STEP * length;
        start -= if start >= slots.len() { slots.len() } else { 0 };
    }
    &mut slots[start..start + length]
}
