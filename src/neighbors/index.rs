//! The public interface to nearest neighbours: directed lists with distances, and an index for new points.

use rayon::prelude::*;
use sprs::CsMatI;

use super::lists::NeighborLists;
use super::search::{NeighborSearch, QueryIndex, search_all};
use crate::error::ensure;
use crate::limits::MAX_NEIGHBORS;
use crate::numeric::{Groups, parallel};
use crate::points::Distinct;
use crate::{Metric, Parameter, Points, Result};

/// The nearest points of each query, nearest first, in compressed sparse row form.
///
/// Distances follow scikit-learn: under the cosine metric they are 1 - cos angle. They are rounded to nine digits.
/// A row is short only if the points are sparse and it has too few candidates.
///
/// ```
/// use graphband::{NeighborMatrix, NeighborSearch, Points};
///
/// let points = Points::new(vec![0.0, 1.0, 3.0], 1)?;
/// let matrix = NeighborMatrix::from_points(&points, 1, NeighborSearch::Auto)?;
/// assert_eq!((matrix.indices, matrix.distances), (vec![1, 0, 1], vec![1.0, 1.0, 2.0]));
/// # Ok::<(), graphband::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NeighborMatrix {
    /// Query i has the entries `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<usize>,
    /// The row of each neighbour.
    pub indices: Vec<u32>,
    /// The distance to each neighbour.
    pub distances: Vec<f64>,
    /// The number of points that were searched.
    pub point_count: usize,
    /// The recall on sampled rows, or `None` if the search was exact.
    pub recall: Option<f64>,
}

impl NeighborMatrix {
    /// The `k` nearest other rows of each row. Duplicate rows are neighbours at distance 0.
    pub fn from_points(points: &Points, k: usize, method: NeighborSearch) -> Result<Self> {
        check_neighbor_count(k, points.len() - 1)?;
        let Some(Distinct { first_rows, of_row }) = Distinct::find(points) else {
            let (_, lists) = search_all(points, k, method)?;
            let get_list = |row| lists.get(row).filter(move |&(other, _)| other as usize != row).take(k);
            return Ok(Self::assemble(points, points.len(), &lists, get_list));
        };
        let (_, lists) = search_all(&points.gather_rows(&first_rows), k.min(first_rows.len() - 1), method)?;
        let groups = &Groups::new(&of_row, first_rows.len());
        Ok(Self::assemble(points, points.len(), &lists, |row| {
            let own = of_row[row];
            let positions = std::iter::once((own, 0.0))
                .chain(lists.get(own as usize).filter(move |&(other, _)| other != own));
            let rows = positions.flat_map(move |(position, squared)| {
                groups.get(position as usize).iter().map(move |&other| (other, squared))
            });
            rows.filter(move |&(other, _)| other as usize != row).take(k)
        }))
    }

    /// The matrix of distances, with ascending columns and explicit zeros for duplicates.
    pub fn to_sprs(&self) -> CsMatI<f64, u32, usize> {
        let mut indices = self.indices.clone();
        let mut distances = self.distances.clone();
        let rows = split_rows(&self.offsets, &mut indices, &mut distances);
        rows.for_each_init(Vec::new, |entries: &mut Vec<(u32, f64)>, (indices, distances)| {
            entries.extend(indices.iter().copied().zip(distances.iter().copied()));
            entries.sort_unstable_by_key(|entry| entry.0);
            indices.iter_mut().zip(distances).zip(entries.drain(..)).for_each(
                |((index, distance), entry)| {
                    (*index, *distance) = entry;
                },
            );
        });
        CsMatI::new((self.offsets.len() - 1, self.point_count), self.offsets.clone(), indices, distances)
    }

    /// The numbers of weakly connected components and of isolated rows, for a square matrix.
    #[cfg(feature = "cli")]
    pub(crate) fn count_components(&self) -> (usize, usize) {
        let sets = super::components::UnionFind::new(self.point_count);
        self.offsets.par_windows(2).enumerate().with_min_len(1024).for_each(|(row, range)| {
            self.indices[range[0]..range[1]].iter().fold(row as u32, |root, &other| sets.join(root, other));
        });
        super::components::Components::from(sets).count(|_| 1)
    }

    fn assemble<I: Iterator<Item = (u32, f64)>>(
        points: &Points,
        query_count: usize,
        lists: &NeighborLists,
        get_list: impl Fn(usize) -> I + Sync,
    ) -> Self {
        let lengths: Vec<usize> =
            (0..query_count).into_par_iter().map(|query| get_list(query).count()).collect();
        let offsets = parallel::compute_offsets(lengths);
        let mut indices = vec![0; offsets[query_count]];
        let mut distances = vec![0.0; offsets[query_count]];
        split_rows(&offsets, &mut indices, &mut distances).enumerate().for_each(
            |(query, (indices, distances))| {
                for ((index, distance), (row, squared)) in
                    indices.iter_mut().zip(distances).zip(get_list(query))
                {
                    *index = row;
                    *distance = match points.metric() {
                        Metric::Cosine => 0.5 * squared,
                        metric => metric.distance(squared.sqrt()),
                    };
                }
            },
        );
        Self { offsets, indices, distances, point_count: points.len(), recall: lists.recall }
    }
}

/// The indices and distances of each row.
fn split_rows<'a>(
    offsets: &[usize],
    indices: &'a mut [u32],
    distances: &'a mut [f64],
) -> impl IndexedParallelIterator<Item = (&'a mut [u32], &'a mut [f64])> {
    let lengths = || offsets.array_windows().map(|[start, end]| end - start);
    let indices = parallel::split_by_lengths(indices, lengths());
    indices.into_par_iter().zip(parallel::split_by_lengths(distances, lengths())).with_min_len(1024)
}

/// An index of points, built once, that finds the k nearest of them to new points.
///
/// ```
/// use graphband::{NeighborIndex, NeighborSearch, Points};
///
/// let index = NeighborIndex::new(Points::new(vec![0.0, 1.0, 3.0], 1)?, 2, NeighborSearch::Auto)?;
/// assert_eq!(index.query(&Points::new(vec![2.5], 1)?)?.indices, [2, 1]);
/// # Ok::<(), graphband::Error>(())
/// ```
pub struct NeighborIndex<'a> {
    points: Points<'a>,
    index: QueryIndex,
}

impl<'a> NeighborIndex<'a> {
    /// An approximate index is calibrated to a recall of 0.97 on queries that are distributed like `points`.
    pub fn new(points: Points<'a>, k: usize, method: NeighborSearch) -> Result<Self> {
        check_neighbor_count(k, points.len())?;
        Ok(Self { index: QueryIndex::new(&points, k, method)?, points })
    }

    /// The indexed points.
    pub fn points(&self) -> &Points<'a> {
        &self.points
    }

    /// The neighbours of each of `queries`.
    pub fn query(&self, queries: &Points) -> Result<NeighborMatrix> {
        let lists = self.search(queries)?;
        Ok(NeighborMatrix::assemble(&self.points, queries.len(), &lists, |query| lists.get(query)))
    }

    pub(crate) fn search(&self, queries: &Points) -> Result<NeighborLists> {
        self.index.search(&self.points, queries)
    }
}

fn check_neighbor_count(k: usize, candidate_count: usize) -> Result<()> {
    ensure!(
        (1..=MAX_NEIGHBORS).contains(&k),
        Option,
        "the number of neighbours must be from 1 to {MAX_NEIGHBORS}, got {k}"
    );
    ensure!(k <= candidate_count, Input, "{knn} exceeds the {candidate_count} candidate points"; knn = Parameter::Knn.with(k));
    Ok(())
}
