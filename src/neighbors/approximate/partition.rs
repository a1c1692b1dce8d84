//! k-means cells, whose centres are themselves partitioned for fast assignment.

use rayon::prelude::*;

use super::probe::{Candidates, Cells, NO_CELL, Probes, QueryRole};
use crate::neighbors::blocks::{Frame, RowReader};
use crate::numeric::{Groups, random};
use crate::{Points, Result};

/// The mean number of points in a cell.
const CELL_SIZE: usize = 96;
/// The sampled points per cell in the one iteration of Lloyd's algorithm. More barely improves the recall.
const TRAINING_ROWS: usize = 16;
/// The least number of a parent's cells that a search for centres probes.
const MIN_PARENT_PROBES: usize = 3;
/// At most this many centres are searched exhaustively.
const MAX_FLAT_CENTERS: usize = 400;

/// A partition of points into cells. Consecutive cells are close.
pub struct Partition {
    /// The rows of each cell.
    pub members: Groups,
    pub centers: Centers,
}

/// Cell centres in frame coordinates, with an index for finding the nearest ones.
pub struct Centers {
    points: Points<'static>,
    values: Vec<f32>,
    frame: Frame,
    /// The partition of the centres, whose slots are their rows. `None` if they form a single group.
    parent: Option<Box<Partition>>,
}

impl Partition {
    /// Also returns the `probe_count` cells nearest to each row, starting with its own.
    pub fn new(points: RowReader, probe_count: usize) -> Result<(Self, Vec<u32>)> {
        let n = points.points.len();
        let dim = points.points.dim();
        let cell_count = n.div_ceil(CELL_SIZE);
        let sample = |count: usize, index: u64| {
            let mut rows =
                rand::seq::index::sample(&mut random::stream(0, index), n, count.min(n)).into_vec();
            rows.sort_unstable();
            Vec::from_iter(rows.into_iter().map(|row| row as u32))
        };
        let seeds = sample(cell_count, 0);
        let singletons = Groups::new(&Vec::from_iter(0..seeds.len() as u32), seeds.len());
        let centers = Centers::new(compute_means(points, &seeds, &singletons), dim)?;
        let rows = sample(cell_count * TRAINING_ROWS, 1);
        let groups = Groups::new(&centers.find_nearest(points, &rows, 1)?, centers.len());
        let centers = Centers::new(compute_means(points, &rows, &groups), dim)?;
        let mut nearest = centers.find_nearest(points, &Vec::from_iter(0..n as u32), probe_count)?;
        // A row finds no centre if every cell of the parent that it probes is empty.
        nearest.iter_mut().step_by(probe_count).filter(|cell| **cell == NO_CELL).for_each(|cell| *cell = 0);
        let cells: Vec<u32> = nearest.iter().step_by(probe_count).copied().collect();
        Ok((Self { members: Groups::new(&cells, centers.len()), centers }, nearest))
    }

    pub(super) fn get_cells<'a>(&'a self, points: RowReader<'a>) -> Cells<'a> {
        Cells { points, members: &self.members, centers: &self.centers.values }
    }
}

impl Centers {
    /// Reorders the centres by their own partition.
    fn new(values: Vec<f32>, dim: usize) -> Result<Self> {
        let points = Points::from_coordinates(values.clone(), dim)?;
        let mut centers = Self { points, values, frame: Frame::identity(dim), parent: None };
        if centers.len() > MAX_FLAT_CENTERS {
            let (mut parent, _) = Partition::new(centers.get_reader(), 1)?;
            let order = std::mem::replace(&mut parent.members.members, (0..centers.len() as u32).collect());
            centers.points = centers.points.gather_rows(&order);
            centers.values =
                order.iter().flat_map(|&row| &centers.values[row as usize * dim..][..dim]).copied().collect();
            centers.parent = Some(Box::new(parent));
        }
        Ok(centers)
    }

    pub fn len(&self) -> usize {
        self.points.len()
    }

    fn get_reader(&self) -> RowReader<'_> {
        RowReader { points: &self.points, frame: &self.frame }
    }

    /// About the `count` nearest centres of each of `rows`, nearest first and padded with [`NO_CELL`].
    pub fn find_nearest(&self, queries: RowReader, rows: &[u32], count: usize) -> Result<Vec<u32>> {
        let mut candidates = Candidates::new(rows.len(), count, self.len());
        let single_group = Groups::new(&vec![0; if self.parent.is_some() { 0 } else { self.len() }], 1);
        let origin = vec![0.0; self.points.dim()];
        let (cells, probes) = match &self.parent {
            Some(parent) => {
                let probes =
                    parent.centers.find_nearest(queries, rows, (count / 2).max(MIN_PARENT_PROBES))?;
                (parent.get_cells(self.get_reader()), probes)
            }
            None => (
                Cells { points: self.get_reader(), members: &single_group, centers: &origin },
                vec![0; rows.len()],
            ),
        };
        Probes { queries, rows, cells: &probes, role: QueryRole::External }.run(cells, &mut candidates)?;
        let to_cell =
            |key: &f64| if key.is_finite() { candidates.packing.get_id(key.to_bits()) } else { NO_CELL };
        Ok(candidates.keys.iter().map(to_cell).collect())
    }
}

/// The mean of each non-empty group of indices into `rows`, in frame coordinates.
fn compute_means(points: RowReader, rows: &[u32], groups: &Groups) -> Vec<f32> {
    let dim = points.points.dim();
    let groups: Vec<&[u32]> =
        (0..groups.len()).map(|group| groups.get(group)).filter(|group| !group.is_empty()).collect();
    let mut means = vec![0.0; groups.len() * dim];
    means.par_chunks_mut(dim).zip(groups).for_each(|(mean, group)| {
        // A running mean keeps the precision of a cell that is far from the origin.
        let mut residual = vec![0.0; dim];
        for (count, &index) in (1..).zip(group) {
            points.read(rows[index as usize], mean, &mut residual);
            let weight = 1.0 / count as f32;
            mean.iter_mut().zip(&residual).for_each(|(mean, x)| *mean += weight * x);
        }
    });
    means
}
