//! Which 4 × 4 tiles of a symmetric matrix hold a weight.
//!
//! Rows come in fixed chunks. Inside a chunk a pair of mirror weights is listed once; across chunks
//! it is listed on both sides. So a chunk's product writes only its own rows: no locks, and the
//! same sums on any number of threads.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::csr::Csr;
use super::packing::{QUAD, TILE_SIZE};
use crate::Result;
use crate::neighbors::{Components, Edges, KdTree, LEAF, Node, UnionFind};
use crate::numeric::simd::bits;
use crate::numeric::{Buffer, parallel};
use crate::progress::Stage;

const ABOVE_DIAGONAL: u16 = 0x08CE;

pub struct Pattern {
    pub(super) len: usize,
    pub(super) chunk_rows: usize,
    pub(super) chunks: Vec<Chunk>,
}

/// The tiles of one chunk of rows, quad after quad.
pub struct Chunk {
    /// The quads of its rows.
    pub quads: Range<usize>,
    offsets: Vec<usize>,
    /// The quad of each tile's columns.
    pub columns: Vec<u32>,
    /// Which of each tile's 16 indices are edges.
    pub masks: Vec<u16>,
}

impl Chunk {
    fn new(rows: Range<usize>) -> Self {
        Self {
            quads: rows.start / QUAD..rows.end.div_ceil(QUAD),
            offsets: vec![0],
            columns: Vec::new(),
            masks: Vec::new(),
        }
    }

    /// Each quad of rows, with the indices of its tiles.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.quads.clone().zip(self.offsets.windows(2)).map(|(quad, tiles)| (quad, tiles[0]..tiles[1]))
    }

    /// Whether a tile in these columns also stands for its mirror image.
    #[inline(always)]
    fn is_mirrored(&self, column: usize) -> bool {
        self.quads.contains(&column)
    }

    /// Which indices of the tile at (`quad`, `column`) are listed, and not left to their mirror image.
    #[inline(always)]
    fn get_stored_mask(&self, quad: usize, column: usize) -> u16 {
        let unless_below = if column == quad { ABOVE_DIAGONAL } else { u16::MAX };
        std::hint::select_unpredictable((self.quads.start..quad).contains(&column), 0, unless_below)
    }

    /// Adds the next quad of rows, from the columns and masks of `count` tiles. A tile is kept by
    /// moving the end of the list, because a branch would be unpredictable.
    #[inline]
    fn push_row(&mut self, quad: usize, count: usize, tiles: impl Iterator<Item = (u32, u16)>) {
        let mut end = self.columns.len();
        self.columns.resize(end + count, 0);
        self.masks.resize(end + count, 0);
        tiles.for_each(|(other, mask)| {
            (self.columns[end], self.masks[end]) = (other, mask & self.get_stored_mask(quad, other as usize));
            end += usize::from(self.masks[end] != 0);
        });
        self.columns.truncate(end);
        self.masks.truncate(end);
        self.offsets.push(end);
    }

    /// The length of its array of weights, which holds those of each tile's edges in turn. It ends
    /// in padding, so that a whole tile can be loaded or stored anywhere.
    pub(super) fn count_weight_slots(&self) -> usize {
        self.masks.iter().map(|mask| mask.count_ones() as usize).sum::<usize>() + TILE_SIZE
    }

    /// Calls `visit(row, column, index of the weight, whether it is mirrored)` for each weight.
    #[inline]
    pub fn for_each_weight(&self, mut visit: impl FnMut(usize, usize, usize, bool)) {
        let mut offset = 0;
        for (quad, tiles) in self.rows() {
            for (&other, &mask) in self.columns[tiles.clone()].iter().zip(&self.masks[tiles]) {
                for index in bits(mask.into()) {
                    let (row, column) = (quad * QUAD + index / QUAD, other as usize * QUAD + index % QUAD);
                    visit(row, column, offset, self.is_mirrored(other as usize));
                    offset += 1;
                }
            }
        }
    }

    /// Calls `visit(row, column, index of the weight)` for every edge from this chunk's rows.
    #[inline]
    fn for_each_edge(&self, mut visit: impl FnMut(usize, usize, usize)) {
        self.for_each_weight(|row, column, offset, is_mirrored| {
            visit(row, column, offset);
            if is_mirrored {
                visit(column, row, offset);
            }
        });
    }
}

impl Pattern {
    /// The pairs of a tree's slots that are within `radius`.
    pub fn find_within_radius(tree: &KdTree, radius: f64) -> Result<Self> {
        let stage = Stage::start("finding neighbours", tree.len());
        let level = tree.root().level.min(3);
        let pattern = Self::build_chunks(tree.len(), |rows, chunk| {
            let first_leaf = rows.start / LEAF;
            for index in first_leaf >> level..rows.end.div_ceil(LEAF << level) {
                tree.contacts(
                    Node { level, index: index as u32 },
                    radius,
                    |leaf| first_leaf..leaf,
                    |leaf, contacts| {
                        for quad in 2 * leaf..chunk.quads.end.min(2 * leaf + 2) {
                            let halves = |&(leaf, pairs): &(u32, u64)| {
                                [0, 1].map(|half| {
                                    (2 * leaf + half, extract_tile_mask(pairs, quad % 2, half as usize))
                                })
                            };
                            chunk.push_row(quad, 2 * contacts.len(), contacts.iter().flat_map(halves));
                        }
                    },
                );
                if stage.advance(LEAF << level).is_err() {
                    return;
                }
            }
        });
        stage.advance(0).map(|()| pattern)
    }

    /// The tiles that a matrix's edges touch.
    pub(super) fn from_edges(edges: &Edges) -> Self {
        Self::build_chunks(edges.vertex_count(), |rows, chunk| {
            let (mut masks, mut touched) = (vec![0u16; edges.vertex_count().div_ceil(QUAD)], Vec::new());
            for quad in chunk.quads.clone() {
                let own_rows = quad * QUAD..rows.end.min((quad + 1) * QUAD);
                touched.resize(
                    touched.len().max(edges.offsets[own_rows.end] - edges.offsets[own_rows.start]),
                    0,
                );
                let mut count = 0;
                for row in own_rows {
                    for &column in edges.neighbors(row) {
                        let mask = &mut masks[column as usize / QUAD];
                        touched[count] = column / QUAD as u32;
                        count += usize::from(*mask == 0);
                        *mask |= 1 << (row % QUAD * QUAD + column as usize % QUAD);
                    }
                }
                let tiles =
                    touched[..count].iter().map(|&other| (other, std::mem::take(&mut masks[other as usize])));
                chunk.push_row(quad, count, tiles);
            }
        })
    }

    fn build_chunks(len: usize, fill: impl Fn(Range<usize>, &mut Chunk) + Sync) -> Self {
        // Enough chunks to share output, and few enough that few tiles cross them.
        let chunk_rows = (len / 48).next_power_of_two().clamp(1 << 10, 1 << 15);
        let chunks = (0..len).into_par_iter().step_by(chunk_rows).with_max_len(1).map(|first| {
            let rows = first..len.min(first + chunk_rows);
            let mut chunk = Chunk::new(rows.clone());
            fill(rows, &mut chunk);
            chunk
        });
        Self { len, chunk_rows, chunks: chunks.collect() }
    }

    /// The number of edges, counted from both ends.
    pub fn count_nonzeros(&self) -> u64 {
        let count_in_chunk = |chunk: &Chunk| -> u64 {
            let tiles = chunk.columns.iter().zip(&chunk.masks);
            tiles
                .map(|(&other, mask)| {
                    u64::from(mask.count_ones()) << u8::from(chunk.is_mirrored(other as usize))
                })
                .sum()
        };
        self.chunks.par_iter().map(count_in_chunk).sum()
    }

    /// Σ m_i·m_j over the edges, counted from both ends.
    pub fn sum_weight_products(&self, vertex_weights: &[f64]) -> f64 {
        let sum_in_chunk = |chunk: &Chunk| {
            let mut sum = 0.0;
            chunk.for_each_edge(|row, column, _| sum += vertex_weights[row] * vertex_weights[column]);
            sum
        };
        self.chunks.par_iter().map(sum_in_chunk).collect::<Vec<f64>>().iter().sum()
    }

    pub fn find_components(&self) -> Components {
        let sets = UnionFind::new(self.len);
        // Most quads are cliques, and a tile between two of those needs one join instead of 16.
        let cliques = self.chunks.par_iter().flat_map_iter(|chunk| {
            chunk.rows().map(|(quad, mut tiles)| {
                let clique = tiles
                    .any(|tile| chunk.columns[tile] as usize == quad && chunk.masks[tile] == ABOVE_DIAGONAL);
                let first = (quad * QUAD) as u32;
                (1..QUAD as u32).filter(|_| clique).for_each(|row| _ = sets.join(first, first + row));
                clique
            })
        });
        let cliques: Vec<bool> = cliques.collect();
        self.chunks.par_iter().for_each(|chunk| {
            for (quad, tiles) in chunk.rows() {
                let mut root = (quad * QUAD) as u32;
                for (&other, &mask) in chunk.columns[tiles.clone()].iter().zip(&chunk.masks[tiles]) {
                    if cliques[quad] && cliques[other as usize] {
                        root = sets.join(root, other * QUAD as u32);
                        continue;
                    }
                    for index in bits(mask.into()) {
                        sets.join(
                            (quad * QUAD + index / QUAD) as u32,
                            other * QUAD as u32 + (index % QUAD) as u32,
                        );
                    }
                }
            }
        });
        sets.into()
    }

    /// The matrix in rows, with `fill(chunk's chunk_index, chunk, weights)` giving each chunk's weights.
    pub fn to_csr(&self, fill: impl Fn(usize, &Chunk, &mut [f32]) + Sync) -> Csr {
        let mut counts = vec![0; self.len];
        counts.par_chunks_mut(self.chunk_rows).zip(&self.chunks).for_each(|(counts, chunk)| {
            chunk.for_each_edge(|row, _, _| counts[row - chunk.quads.start * QUAD] += 1);
        });
        let offsets = parallel::compute_offsets(counts.iter().copied());
        let (mut columns, mut weights) = (Buffer::zeros(offsets[self.len]), Buffer::zeros(offsets[self.len]));
        let sizes = || counts.chunks(self.chunk_rows).map(|counts| counts.iter().sum());
        let parts = (
            &self.chunks,
            parallel::split_by_lengths(&mut columns, sizes()),
            parallel::split_by_lengths(&mut weights, sizes()),
        );
        parts.into_par_iter().enumerate().with_max_len(1).for_each(
            |(chunk_index, (chunk, columns, weights))| {
                let mut packed = Buffer::zeros(chunk.count_weight_slots());
                fill(chunk_index, chunk, &mut packed);
                let (first, packed) = (chunk_index * self.chunk_rows, &*packed);
                let mut next: Vec<usize> = offsets[first..]
                    .iter()
                    .take(self.chunk_rows)
                    .map(|start| start - offsets[first])
                    .collect();
                chunk.for_each_edge(|row, column, index| {
                    let offset = &mut next[row - first];
                    (columns[*offset], weights[*offset]) = (column as u32, packed[index]);
                    *offset += 1;
                });
            },
        );
        Csr { edges: Arc::new(Edges { offsets, columns }), weights }
    }
}

/// The mask of one of the four tiles in the 8 × 8 pairs of two leaves.
#[inline(always)]
fn extract_tile_mask(pairs: u64, row_half: usize, column_half: usize) -> u16 {
    let nibbles = (pairs >> (32 * row_half + QUAD * column_half)) as u32 & 0x0F0F_0F0F;
    let bytes = (nibbles | nibbles >> 4) & 0x00FF_00FF;
    (bytes | bytes >> 8) as u16
}

/// How many tiles the 8 × 8 pairs of two leaves touch.
pub fn count_tiles(pairs: u64) -> u32 {
    (0..4).map(|tile| u32::from(extract_tile_mask(pairs, tile / 2, tile % 2) != 0)).sum()
}
