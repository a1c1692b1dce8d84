//! The choice of cells to probe, from the current neighbour lists: NN-descent at the level of cells.

use rayon::prelude::*;

use super::probe::{Candidates, NO_CELL};
use crate::numeric::{Buffer, Groups};

/// A point's *ballot* has the cells of this many of its neighbours.
pub const BALLOT_SIZE: usize = 16;
/// The neighbours whose ballots count for a point.
const VOTER_COUNT: usize = 8;
/// The weight of a point's own ballot.
const OWN_WEIGHT: u16 = 3;
/// The fixed cost of a probe, in members.
const PROBE_OVERHEAD: f32 = 40.0;

/// For each slot, up to `width` new cells, padded with [`NO_CELL`]. A cell's score is its votes per unit of
/// cost. `history` has the probes of each earlier round, starting with the slots' own cells.
pub fn select_cells(
    cells: &Groups,
    candidates: &Candidates,
    history: &[Vec<u32>],
    width: usize,
    min_score: f32,
) -> Vec<u32> {
    let own_cells = &history[0];
    let n = own_cells.len();
    let stride = candidates.k / BALLOT_SIZE;
    let ballots = Buffer::from_fn(n, |slot| {
        let mut ballot = [own_cells[slot]; BALLOT_SIZE];
        let neighbors = candidates.get_slots(slot).step_by(stride);
        ballot.iter_mut().zip(neighbors).for_each(|(cell, neighbor)| *cell = own_cells[neighbor as usize]);
        ballot
    });
    let ballots = &*ballots;
    let weights: Vec<f32> =
        (0..cells.len()).map(|cell| (cells.get(cell).len() as f32 + PROBE_OVERHEAD).recip()).collect();
    let mut probes = vec![NO_CELL; n * width];
    let rows = probes.par_chunks_mut(width).enumerate().with_min_len(1024);
    rows.for_each_init(
        || (vec![0_u16; cells.len()], Vec::new()),
        |(votes, ranked), (slot, probes)| {
            // Copied in a loop of their own, so that the cache misses overlap.
            let mut cast = [ballots[slot]; 1 + VOTER_COUNT];
            let voters = candidates.get_slots(slot).step_by(stride);
            cast[1..].iter_mut().zip(voters).for_each(|(ballot, voter)| *ballot = ballots[voter as usize]);
            let mut seen = [0; BALLOT_SIZE * (1 + VOTER_COUNT)];
            let mut seen_count = 0;
            let votes = &mut votes[..];
            for (index, &cell) in cast.as_flattened().iter().enumerate() {
                seen[seen_count] = cell;
                seen_count += usize::from(votes[cell as usize] == 0);
                votes[cell as usize] += if index < BALLOT_SIZE { OWN_WEIGHT } else { 1 };
            }
            for round in history {
                let probed = round[slot * (round.len() / n)..][..round.len() / n].iter();
                probed.filter(|&&cell| cell != NO_CELL).for_each(|&cell| votes[cell as usize] = 0);
            }
            ranked.clear();
            for &cell in &seen[..seen_count] {
                let score = f32::from(std::mem::take(&mut votes[cell as usize])) * weights[cell as usize];
                if score > min_score {
                    ranked.push(std::cmp::Reverse(u64::from(score.to_bits()) << 32 | u64::from(cell)));
                }
            }
            if ranked.len() > width {
                ranked.select_nth_unstable(width);
            }
            probes.iter_mut().zip(&*ranked).for_each(|(cell, key)| *cell = key.0 as u32);
        },
    );
    probes
}
