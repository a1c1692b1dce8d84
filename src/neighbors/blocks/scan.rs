//! Streams rows past a packed block, and reports the pairs that may enter a neighbour list.

use super::candidates::CandidateLists;
use super::rows::RowReader;
use crate::numeric::simd::*;

/// Rows of a block per panel, one per SIMD lane.
pub const PANEL: usize = 16;
/// Streamed rows that are multiplied with a panel at a time.
pub const GROUP: usize = 12;
/// Rows are padded with zeros to a multiple of this length.
pub const PADDING: usize = 64;

pub type Tile = [[f32; PANEL]; GROUP];

/// A number format for dot products. A row is stored as `scale` times its codes.
pub trait Kernel {
    type Code: bytemuck::Pod;
    type Panel;
    /// Whether a pair is inserted with its estimate. Otherwise it is measured, which is worth rechecking its bound.
    const IS_ESTIMATE_USED: bool;

    /// The error of a half squared distance, as a fraction of ½|a|² + ½|b|².
    fn get_relative_error(dim: usize) -> f32;
    /// Encodes a padded row. Returns its scale and its squared norm.
    fn encode(row: &[f32], codes: &mut [Self::Code]) -> [f32; 2];
    /// Transposes the first `dim` codes of [`PANEL`] encoded rows.
    fn pack(rows: &[Self::Code], dim: usize) -> Self::Panel;
    /// The dot products of the codes of [`GROUP`] encoded rows with those of a panel.
    fn multiply(rows: &[Self::Code], panel: &Self::Panel, tile: &mut Tile);
}

/// Encoded rows with their scales and the lower bounds on ½|x|². Unused rows are infinitely far.
struct Encoded<const N: usize> {
    scales: [f32; N],
    half_norms: [f32; N],
}

/// Rows that are packed into panels, relative to a centre.
pub struct Block<'a, K: Kernel> {
    center: &'a [f32],
    panels: Vec<(K::Panel, Encoded<PANEL>)>,
}

/// A row of the block and a streamed row, by their indices.
pub struct Pair {
    pub member: usize,
    pub streamed: usize,
    /// A lower bound on the half squared distance in the frame, up to the kernel's error model.
    pub lower_bound: f32,
    /// The kernel's estimate of the half squared distance exceeds `lower_bound` by this.
    pub margin: f32,
}

/// The lists that a scan updates.
pub struct Targets<'a, 'b> {
    pub candidates: &'a CandidateLists<'b>,
    /// The list of the block's first row, if its rows have lists. The others follow it.
    pub first_member: Option<u32>,
    /// The list of each streamed row, or nothing.
    pub streamed: &'a [u32],
    /// Offers a streamed row only about this many of its nearest members, which is faster while its list is empty.
    pub max_per_row: Option<usize>,
}

/// Turns a pair into the id and the squared distance to insert into the list of one of its rows. The squared
/// distance must not be below the pair's lower bound, or the lists would depend on the order of insertion.
pub trait PairVisitor {
    fn offer_to_member(&mut self, pair: Pair) -> Option<(u32, f64)>;
    fn offer_to_streamed(&mut self, pair: Pair) -> Option<(u32, f64)>;
}

struct Encoder<'a, K: Kernel> {
    reader: RowReader<'a>,
    center: &'a [f32],
    row: Vec<f32>,
    codes: Vec<K::Code>,
}

impl<'a, K: Kernel> Encoder<'a, K> {
    fn new(reader: RowReader<'a>, center: &'a [f32], row_count: usize) -> Self {
        let row = vec![0.0; center.len().next_multiple_of(PADDING)];
        Self { reader, center, codes: vec![bytemuck::Zeroable::zeroed(); row_count * row.len()], row }
    }

    fn encode<const N: usize>(&mut self, rows: &[u32]) -> Encoded<N> {
        let factor = 0.5 * (1.0 - K::get_relative_error(self.center.len()));
        let mut encoded = Encoded { scales: [0.0; N], half_norms: [f32::INFINITY; N] };
        vectorized!(simd => rows.iter().for_each(|&row| self.reader.prefetch(simd, row, 128)));
        for (index, (&row, codes)) in rows.iter().zip(self.codes.chunks_exact_mut(self.row.len())).enumerate()
        {
            self.reader.read(row, self.center, &mut self.row);
            if let Some(&next) = rows.get(index + 1).filter(|_| N == PANEL) {
                vectorized!(simd => self.reader.prefetch(simd, next, 4096));
            }
            let [scale, squared_norm] = K::encode(&self.row, codes);
            encoded.scales[index] = scale;
            encoded.half_norms[index] = factor * squared_norm - 1e-30;
        }
        encoded
    }
}

impl<'a, K: Kernel> Block<'a, K> {
    pub fn new(reader: RowReader, rows: &[u32], center: &'a [f32]) -> Self {
        let mut encoder = Encoder::<K>::new(reader, center, PANEL);
        let pack = |rows| {
            let encoded = encoder.encode(rows);
            (K::pack(&encoder.codes, center.len()), encoded)
        };
        Self { center, panels: rows.chunks(PANEL).map(pack).collect() }
    }

    /// Streams `rows` past the block, and offers each pair to the lists of `targets` that may accept it.
    #[inline(always)]
    pub fn scan(&self, reader: RowReader, rows: &[u32], targets: &Targets, visitor: &mut impl PairVisitor) {
        vectorized!(simd => self.scan_with(simd, reader, rows, targets, visitor))
    }

    #[inline(always)]
    fn scan_with<S: Simd>(
        &self,
        simd: S,
        reader: RowReader,
        rows: &[u32],
        targets: &Targets,
        visitor: &mut impl PairVisitor,
    ) {
        let &Targets { candidates, first_member, streamed: lists, max_per_row } = targets;
        let error = K::get_relative_error(self.center.len());
        let margin_factor = error / (1.0 - error);
        let mut encoder = Encoder::<K>::new(reader, self.center, GROUP);
        let mut tiles = vec![[[0.0; PANEL]; GROUP]; self.panels.len()];
        for (first, group) in (0..).step_by(GROUP).zip(rows.chunks(GROUP)) {
            let streamed: Encoded<GROUP> = encoder.encode(group);
            for &list in lists.iter().skip(first).take(GROUP) {
                candidates.prefetch(simd, list);
            }
            let mut next_rows = rows[first + group.len()..].iter().take(GROUP);
            for ((panel, members), tile) in self.panels.iter().zip(&mut tiles) {
                for &row in next_rows.by_ref().take(GROUP.div_ceil(self.panels.len())) {
                    reader.prefetch(simd, row, 4096);
                }
                K::multiply(&encoder.codes, panel, tile);
                let scales = f32x16::load_array_ref(simd, &members.scales);
                let half_norms = f32x16::load_array_ref(simd, &members.half_norms);
                for (index, values) in tile.iter_mut().enumerate() {
                    let products = f32x16::load_array_ref(simd, values) * scales * streamed.scales[index];
                    (half_norms + streamed.half_norms[index] - products).store_array(values);
                }
            }
            let create_pair = |member: usize, index: usize| Pair {
                member,
                streamed: first + index,
                lower_bound: tiles[member / PANEL][index][member % PANEL],
                margin: margin_factor
                    * (self.panels[member / PANEL].1.half_norms[member % PANEL] + streamed.half_norms[index]),
            };

            // Each mask covers four vectors, which leaves fewer unpredictable branches.
            for (start, tile) in (0..).step_by(PANEL).zip(&tiles) {
                let Some(first_member) = first_member else { break };
                let limits = candidates.load_bounds(simd, first_member as usize + start);
                for (offset, lines) in (0..).step_by(4).zip(tile.as_chunks::<4>().0) {
                    let mut mask = 0;
                    for (index, line) in lines.iter().enumerate() {
                        mask |= f32x16::load_array_ref(simd, line).simd_le(limits).to_bitmask()
                            << (PANEL * index);
                    }
                    for bit in bits(mask) {
                        let pair = create_pair(start + bit % PANEL, offset + bit / PANEL);
                        let list = first_member + pair.member as u32;
                        if (K::IS_ESTIMATE_USED || pair.lower_bound <= candidates.load_bound(list as usize))
                            && let Some((id, squared)) = visitor.offer_to_member(pair)
                        {
                            candidates.insert(simd, list, id, squared);
                        }
                    }
                }
            }
            for (index, &list) in lists.iter().skip(first).take(GROUP).enumerate() {
                let margin = 2.0 * margin_factor * streamed.half_norms[index];
                let cutoff = match max_per_row {
                    Some(count @ ..=8) => bound_order_statistic::<S, 1>(simd, &tiles, index, count) + margin,
                    Some(count @ ..=28) => bound_order_statistic::<S, 2>(simd, &tiles, index, count) + margin,
                    _ => f32::INFINITY,
                };
                for (start, tiles) in (0..).step_by(4 * PANEL).zip(tiles.chunks(4)) {
                    let limit = candidates.load_bound(list as usize).min(cutoff);
                    let mut mask = 0;
                    for (panel, tile) in tiles.iter().enumerate() {
                        mask |= f32x16::load_array_ref(simd, &tile[index]).simd_le(limit).to_bitmask()
                            << (PANEL * panel);
                    }
                    for bit in bits(mask) {
                        let pair = create_pair(start + bit, index);
                        if (K::IS_ESTIMATE_USED || pair.lower_bound <= candidates.load_bound(list as usize))
                            && let Some((id, squared)) = visitor.offer_to_streamed(pair)
                        {
                            candidates.insert(simd, list, id, squared);
                        }
                    }
                }
            }
        }
    }
}

/// An upper bound on the `count`-th smallest value in one row of `tiles`, from the N smallest of each lane.
#[inline(always)]
fn bound_order_statistic<S: Simd, const N: usize>(simd: S, tiles: &[Tile], row: usize, count: usize) -> f32 {
    let mut minima = [f32x16::splat(simd, f32::INFINITY); N];
    for tile in tiles {
        let mut values = f32x16::load_array_ref(simd, &tile[row]);
        for minimum in &mut minima {
            (*minimum, values) = (minimum.min(values), minimum.max(values));
        }
    }
    let mut values = [[0.0; PANEL]; N];
    for (values, minimum) in values.iter_mut().zip(minima) {
        minimum.store_array(values);
    }
    let mut ranks = [i32x16::splat(simd, 0); N];
    for &value in values.as_flattened() {
        for (rank, minimum) in ranks.iter_mut().zip(minima) {
            // A true lane is -1.
            *rank -= minimum.simd_gt(value).to_vector();
        }
    }
    let mut bound = f32x16::splat(simd, f32::NEG_INFINITY);
    for (rank, minimum) in ranks.into_iter().zip(minima) {
        bound = rank.simd_lt(count as i32).select(bound.max(minimum), bound);
    }
    bound.reduce_max()
}
