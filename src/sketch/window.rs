//! A dense window of two-dimensional cells in front of a [`CellTable`] at its coarsest level.
//!
//! A window's cell has no key and half the size of a record, so a long stream has far fewer cache misses.

use super::cells::{
    BATCH_SIZE, CLASS_SHIFT, CellTable, INTEGER_BIAS, MAX_LEVEL, MIN_LEVEL, OFFSET_BITS, OFFSET_RANGE,
    PREFETCH_DISTANCE,
};
use crate::Result;
use crate::numeric::Buffer;
use crate::numeric::simd::{Simd, prefetch, vectorized};

/// The window has 2 to this power cells along each axis.
const SIDE_BITS: u32 = 11;
/// The quanta along a cell, as a power of 2.
const CELL_BITS: u32 = OFFSET_BITS - MIN_LEVEL;
/// A cell with this many points moves to the table, so that its sums fit their fields.
const MAX_COUNT: u64 = (1 << 16) - 1;
/// A sum of products is below 2 to this power.
const PRODUCT_BITS: u32 = 48;

/// The words `Σx·2³² + Σy`, `count·2⁴⁸ + Σx²`, `class·2⁴⁸ + Σxy` and `Σy²`. The class is that of the
/// cell's first point, and is never 0.
type WindowCell = [u64; 4];

pub struct CellWindow {
    /// The index of its first level-0 cell on each axis.
    origin: [f64; 2],
    /// The inverse width of a level-0 cell.
    scale: f64,
    cells: Buffer<WindowCell>,
    /// The points outside the window or of another class than their cell, for the table.
    missed_coordinates: Vec<f64>,
    missed_classes: Vec<u32>,
}

impl CellWindow {
    /// A window centred on the mean of `points`. `None` if its quanta are not exact integers in an `f64`.
    pub fn new(points: &[[f64; 2]], scale: f64) -> Option<Self> {
        let half_side = f64::from(1 << (SIDE_BITS - MIN_LEVEL - 1));
        let get_center =
            |axis: usize| points.iter().map(|point| point[axis] * scale).sum::<f64>() / points.len() as f64;
        let origin = [0, 1].map(|axis| get_center(axis).floor() - half_side);
        let create = || Self {
            origin,
            scale,
            cells: Buffer::zeros(1 << (2 * SIDE_BITS)),
            missed_coordinates: Vec::new(),
            missed_classes: Vec::new(),
        };
        origin.iter().all(|index| index.abs() < 1e9).then(create)
    }

    /// Adds points whose classes are from 1 to 2¹⁶ - 1.
    pub fn add_points(&mut self, points: &[[f64; 2]], classes: &[u32], table: &mut CellTable) -> Result<()> {
        for (points, classes) in points.chunks(BATCH_SIZE).zip(classes.chunks(BATCH_SIZE)) {
            vectorized!(simd => self.add_batch(simd, points, classes, table))?;
        }
        if self.missed_classes.len() >= BATCH_SIZE { self.flush_missed(table) } else { Ok(()) }
    }

    /// Moves all points to the table.
    pub fn flush(mut self, table: &mut CellTable) -> Result<()> {
        for (index, &cell) in self.cells.iter().enumerate().filter(|(_, cell)| cell[1] != 0) {
            move_cell(self.origin, index, cell, table)?;
        }
        self.flush_missed(table)
    }

    fn flush_missed(&mut self, table: &mut CellTable) -> Result<()> {
        table.add_points(&self.missed_coordinates, &self.missed_classes, self.scale)?;
        self.missed_coordinates.clear();
        self.missed_classes.clear();
        Ok(())
    }

    #[inline(always)]
    fn add_batch<S: Simd>(
        &mut self,
        simd: S,
        points: &[[f64; 2]],
        classes: &[u32],
        table: &mut CellTable,
    ) -> Result<()> {
        let count = points.len().min(BATCH_SIZE);
        let scale = self.scale * OFFSET_RANGE;
        let bias = self.origin.map(|index| 1.5 * INTEGER_BIAS - index * OFFSET_RANGE);
        let mut indices = [0; BATCH_SIZE + PREFETCH_DISTANCE];
        let mut terms = [[0; 4]; BATCH_SIZE];
        for row in 0..count {
            let quantize = |axis: usize| {
                ((points[row][axis] * scale).floor() + bias[axis])
                    .to_bits()
                    .wrapping_sub((1.5 * INTEGER_BIAS).to_bits())
            };
            let [x, y] = [quantize(0), quantize(1)];
            let is_outside = (x | y) >> (SIDE_BITS + CELL_BITS) != 0;
            indices[row] = (x >> CELL_BITS << SIDE_BITS
                | y >> CELL_BITS
                | u64::from(is_outside).wrapping_neg()) as usize;
            let [x, y] = [x & 0xFFFF, y & 0xFFFF];
            terms[row] = [x << 32 | y, (1 << PRODUCT_BITS) + x * x, x * y, y * y];
        }
        let cells = &mut *self.cells;
        indices[..PREFETCH_DISTANCE]
            .iter()
            .for_each(|&index| prefetch(simd, cells.as_ptr().wrapping_add(index)));
        for row in 0..count {
            prefetch(simd, cells.as_ptr().wrapping_add(indices[row + PREFETCH_DISTANCE]));
            let class = u64::from(classes[row]);
            match cells.get_mut(indices[row]) {
                Some(cell) if cell[2] >> PRODUCT_BITS == class => {
                    let term = terms[row];
                    *cell = [cell[0] + term[0], cell[1] + term[1], cell[2] + term[2], cell[3] + term[3]];
                    if cell[1] >> PRODUCT_BITS == MAX_COUNT {
                        move_cell(self.origin, indices[row], std::mem::take(cell), table)?;
                    }
                }
                Some(cell) if cell[1] == 0 => {
                    *cell = terms[row];
                    cell[2] += class << PRODUCT_BITS;
                }
                _ => {
                    self.missed_coordinates.extend(points[row]);
                    self.missed_classes.push(classes[row]);
                }
            }
        }
        Ok(())
    }
}

#[inline(never)]
fn move_cell(
    origin: [f64; 2],
    index: usize,
    [sums, xx, xy, yy]: WindowCell,
    table: &mut CellTable,
) -> Result<()> {
    let position = [index >> SIDE_BITS, index % (1 << SIDE_BITS)];
    let [x, y] = [0, 1].map(|axis| (origin[axis] + (position[axis] >> MIN_LEVEL) as f64).to_bits());
    let [x_subcell, y_subcell] =
        position.map(|index| (index as u64 % (1 << MIN_LEVEL)) << (MAX_LEVEL - MIN_LEVEL));
    let tag = xy >> PRODUCT_BITS << CLASS_SHIFT | x_subcell << MAX_LEVEL | y_subcell;
    let mask = (1 << PRODUCT_BITS) - 1;
    let record =
        [x, y, xx >> PRODUCT_BITS << 32 | tag, sums >> 32, sums & 0xFFFF_FFFF, xx & mask, xy & mask, yy];
    table.add_records([&record[..]].into_iter(), |class| class)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn window_gives_the_records_of_the_table() {
        let mut random = crate::numeric::random::stream(0, 0);
        // The narrow cluster overflows its cells, and the wide one exceeds the window.
        let draw = |row: usize| {
            [0, 1].map(|_| random.random_range(-1.0..1.0) * if row.is_multiple_of(20) { 900.0 } else { 0.4 })
        };
        let points = Vec::from_iter((0..400_000).map(draw));
        let classes = Vec::from_iter((0..400_000).map(|row| 1 + u32::from(row % 7 == 6)));
        let [mut direct, mut windowed] = [0, 1].map(|_| CellTable::new(2, MIN_LEVEL));
        direct.add_points(points.as_flattened(), &classes, 1.0).unwrap();
        let mut window = CellWindow::new(&points, 1.0).unwrap();
        window.add_points(&points, &classes, &mut windowed).unwrap();
        window.flush(&mut windowed).unwrap();
        assert!(std::collections::BTreeSet::from_iter(direct.records()) == windowed.records().collect());
    }
}
