//! Which vertices a path joins to a label, and what the others take.

use crate::Result;
use crate::learn::learner::Learner;

pub struct Reachability {
    /// Whether each vertex's component contains a source.
    pub reached: Vec<bool>,
    /// Each other vertex with the index of its nearest source in space. Empty if there are no coordinates.
    pub fallbacks: Vec<(u32, u32)>,
}

impl Reachability {
    pub fn new(learner: &Learner, sources: &[u32]) -> Result<Self> {
        let reached = learner.graph.get_components()?.find_reachable(sources);
        let unreached = Vec::from_iter((0..reached.len() as u32).filter(|&vertex| !reached[vertex as usize]));
        let nearest = learner.find_nearest_euclidean(sources, &unreached)?;
        Ok(Self { reached, fallbacks: unreached.into_iter().zip(nearest.into_iter().flatten()).collect() })
    }
}
