//! How far a point is from every label, compared with the other points.

use rayon::prelude::*;

use crate::neighbors::{NeighborSearch, QueryIndex};
use crate::numeric::quantile;
use crate::{Points, Result};

/// The share of the points that lie within one radius of a label.
const RADIUS_LEVEL: f64 = 0.75;
/// Trust is 1 up to this many radii, and then falls as a Gaussian of `DECAY_RADII`.
const TRUSTED_RADII: f64 = 4.0;
const DECAY_RADII: f64 = 3.0;

/// The Euclidean distance from each of some points to the nearest of a subset of them.
pub struct Remoteness {
    pub distances: Vec<f64>,
    /// A typical distance. It is 0 if there is only one source and no other point.
    pub radius: f64,
}

impl Remoteness {
    pub fn new(points: &Points, sources: &[u32]) -> Result<Self> {
        let distances = find_distances(&points.gather_rows(sources), points, 1)?;
        Ok(Self { distances, radius: Self::estimate_radius(points, sources)? })
    }

    /// A source counts with its distance to the next, so that the radius is positive even if all points are sources.
    pub fn estimate_radius(points: &Points, sources: &[u32]) -> Result<f64> {
        let distances = find_distances(&points.gather_rows(sources), &points.subsample_rows(500), 2)?;
        Ok(quantile(distances.into_iter(), RADIUS_LEVEL))
    }

    /// The weight of a prediction beside the class prior, at `distance` from the nearest label.
    pub fn compute_trust(distance: f64, radius: f64) -> f32 {
        let excess = (distance / radius - TRUSTED_RADII).max(0.0);
        if excess > 0.0 { (-(excess / DECAY_RADII).powi(2)).exp() as f32 } else { 1.0 }
    }
}

/// For each query, the distance to the nearest source, or with `k` = 2 to the nearest that is not the query.
fn find_distances(sources: &Points, queries: &Points, k: usize) -> Result<Vec<f64>> {
    let lists = QueryIndex::new(sources, k, NeighborSearch::Auto)?.search(sources, queries)?;
    let get_distance = |query| {
        let mut distances = lists.get(query).map(|(_, squared)| squared.sqrt());
        // A sparse row may share no feature with a label, and still be joined to one by a path.
        distances.find(|&distance| k == 1 || distance > 0.0).unwrap_or(0.0)
    };
    Ok((0..queries.len()).into_par_iter().with_min_len(4096).map(get_distance).collect())
}
