//! Which rows to label.

mod cluster;
mod kmeans;
mod pivot;
mod remote;

use super::predict::{LabelModel, LabeledVertices, Solution};
use super::{Learner, Method};
use crate::error::ensure;
use crate::{Labels, Result};

/// How rows are chosen.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Selection {
    /// The medoids of as many clusters of the graph, the largest first.
    #[default]
    Cluster,
    /// A spread-out batch of the rows whose prediction is least certain. Until two classes are known, it is `Cluster`.
    Uncertain,
    /// The paper's: the rows that determine the lowest frequencies. It is for small problems.
    Pivot,
    /// The lowest degrees first.
    Degree,
}

impl Learner {
    /// `count` rows to label next, the best first. They lie at distinct positions, none of which has
    /// a label yet.
    ///
    /// ```
    /// use graphband::learn::{Learner, Selection};
    /// use graphband::{GraphOptions, Points};
    ///
    /// let two_groups = (0..60).map(|row| f64::from(row + row / 30 * 100)).collect::<Vec<_>>();
    /// let learner = Learner::new(&Points::new(two_groups, 1)?, &GraphOptions::default())?;
    /// let rows = learner.select(2, None, Selection::Cluster, 0)?;
    /// assert_ne!(rows[0] / 30, rows[1] / 30);
    /// # Ok::<(), graphband::Error>(())
    /// ```
    pub fn select(
        &self,
        count: usize,
        labels: Option<&Labels>,
        selection: Selection,
        seed: u64,
    ) -> Result<Vec<u32>> {
        self.select_with(count, labels, selection, seed, |labeled| {
            self.solve(labeled, Method::Smooth, LabelModel::HARD)
        })
    }

    /// `solve` gives the prediction whose uncertainty counts.
    pub(super) fn select_with(
        &self,
        count: usize,
        labels: Option<&Labels>,
        selection: Selection,
        seed: u64,
        solve: impl FnOnce(&LabeledVertices) -> Result<Solution>,
    ) -> Result<Vec<u32>> {
        labels.map(|labels| self.graph.vertices.check_labels(labels)).transpose()?;
        let labeled =
            labels.map(|labels| LabeledVertices::from_labels(labels, &self.graph.vertices.vertex_of_row));
        let constrained = labeled.as_ref().map_or_else(Vec::new, |labeled| labeled.vertices.clone());
        let free = self.vertex_count() - constrained.len();
        ensure!(count > 0, Option, "the count must be at least 1");
        ensure!(
            count <= free,
            Input,
            "{count} rows cannot be chosen from {free} distinct unlabelled point(s); decrease {parameter}"; parameter = crate::Parameter::Count
        );
        let vertices = match (selection, labeled.filter(|labeled| labeled.classes > 1)) {
            (Selection::Cluster, _) | (Selection::Uncertain, None) => {
                let mut vertices = cluster::select_representatives(self, count, &constrained, seed)?;
                if let Some(positions) = &self.positions {
                    remote::cover_remote_groups(positions, &constrained, &mut vertices)?;
                }
                vertices
            }
            (Selection::Uncertain, Some(labeled)) => {
                let decisions = solve(&labeled)?.posterior.compute_decisions(self.positions.as_deref());
                let margins: Vec<f32> = decisions.iter().map(|decision| decision.margin).collect();
                cluster::select_uncertain(self, count, &constrained, &margins, seed)?
            }
            (Selection::Pivot, _) => {
                pivot::select_pivots(&*self.graph.weights.get_operator(), count, &constrained, seed)?
            }
            (Selection::Degree, _) => {
                let (degrees, mut vertices) = (
                    self.graph.weights.compute_degrees(),
                    compute_complement(self.vertex_count(), &constrained),
                );
                // Rounded, so that equal degrees are told apart by row.
                let key = |&vertex: &u32| {
                    (
                        (degrees[vertex as usize] as f32).to_bits(),
                        self.graph.vertices.first_rows[vertex as usize],
                    )
                };
                vertices.select_nth_unstable_by_key(count - 1, key);
                vertices.truncate(count);
                vertices.sort_unstable_by_key(key);
                vertices
            }
        };
        Ok(vertices.iter().map(|&vertex| self.graph.vertices.first_rows[vertex as usize]).collect())
    }
}

/// The vertices below `n` that are not among the ascending `constrained`.
fn compute_complement(n: usize, constrained: &[u32]) -> Vec<u32> {
    let mut constrained = constrained.iter().peekable();
    (0..n as u32).filter(|vertex| constrained.next_if_eq(&vertex).is_none()).collect()
}
