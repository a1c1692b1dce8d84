//! Small groups far from every label. They weigh too little for k-means, and nothing else can predict them.

use crate::learn::remoteness::Remoteness;
use crate::{Points, Result};

/// At most one in this many selected rows goes to such a group, and at least one if there are three.
const BUDGET_DIVISOR: usize = 10;
/// A group needs this many points, and this share of those in an average cluster.
const MIN_GROUP_SIZE: usize = 3;
const MIN_CLUSTER_SHARE: f64 = 0.02;
/// The number of remote points that are examined.
const MAX_CANDIDATES: usize = 1000;

/// Replaces the last of `chosen` by the centres of remote groups, the largest first.
pub fn cover_remote_groups(positions: &Points, constrained: &[u32], chosen: &mut [u32]) -> Result<()> {
    if chosen.len() + constrained.len() < 3 || positions.is_sparse() {
        return Ok(());
    }
    let sources = [constrained, chosen].concat();
    let Remoteness { distances, radius } = Remoteness::new(positions, &sources)?;
    let is_remote = |&vertex: &usize| Remoteness::compute_trust(distances[vertex], radius) < 0.5;
    let remote = Vec::from_iter((0..positions.len()).filter(is_remote));
    let step = remote.len().div_ceil(MAX_CANDIDATES).max(1);
    let mut candidates = Vec::from_iter(remote.into_iter().step_by(step));
    let min_size =
        MIN_GROUP_SIZE.max((MIN_CLUSTER_SHARE * positions.len() as f64 / sources.len() as f64) as usize);
    let slot_count = (chosen.len() / BUDGET_DIVISOR).max(1);
    let mut buffer = Vec::new();
    for slot in chosen.iter_mut().rev().take(slot_count) {
        // A centre's group is the candidates that it would bring at least three times closer to a label.
        let is_covered = |vertex: usize, center: &[f64]| {
            9.0 * positions.compute_squared_distance(vertex, center) < distances[vertex].powi(2)
        };
        let sizes = candidates.iter().map(|&center| {
            let point = positions.read_row(center, &mut buffer);
            (step * candidates.iter().filter(|&&vertex| is_covered(vertex, point)).count(), center)
        });
        let Some((_, center)) = sizes.max().filter(|&(size, _)| size >= min_size) else { break };
        let point = positions.read_row(center, &mut buffer);
        candidates.retain(|&vertex| !is_covered(vertex, point));
        *slot = center as u32;
    }
    Ok(())
}
