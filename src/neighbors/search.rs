//! The choice among the nearest-neighbour searches, for all points and for new ones.

use super::approximate::{self, CellIndex, Partition};
use super::blocks::{Frame, RowReader};
use super::brute_force;
use super::cost::CostModel;
use super::kd_tree::{KdTree, TreeSearch};
use super::lists::{KeyPacking, NeighborLists};
use super::sparse::InvertedIndex;
use crate::error::{ensure, message};
use crate::numeric::{Buffer, parallel};
use crate::{Parameter, Points, Result, limits};

/// Up to this dimension, the tree always prunes well.
const ALWAYS_TREE_DIM: usize = 6;
/// Up to this dimension, or this many coordinates in all, a tree is cheap enough to build for a trial.
const TRIAL_TREE_DIM: usize = 16;
const TRIAL_TREE_COORDINATES: usize = 4_000_000;
/// The rows of the sample that predicts whether a larger tree would prune.
const PILOT_ROWS: usize = 4096;

/// How nearest neighbours are searched. Sparse points are always searched exactly.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum NeighborSearch {
    /// Exact while that is about as fast, or where a recall of 0.97 would cost more. Otherwise approximate.
    #[default]
    Auto,
    /// By a k-d tree where it prunes well, and otherwise by brute force.
    Exact,
    /// Until the recall on sampled rows is at least 0.97. The distances that it returns are exact.
    Approximate,
}

enum Plan {
    Tree(KdTree),
    /// With the spatial order of a rejected tree.
    BruteForce(Option<Vec<u32>>),
    /// With the cost per query above which to give up.
    Approximate(f64),
}

impl Plan {
    /// A brute-force search would compute `pair_count` distances per query.
    fn select(points: &Points, k: usize, pair_count: usize, method: NeighborSearch) -> Self {
        let model = CostModel::new(points);
        let brute_force_cost = model.estimate_brute_force(pair_count);
        let limit = match method {
            NeighborSearch::Approximate if points.len() > k + 1 => return Self::Approximate(f64::INFINITY),
            NeighborSearch::Auto if points.len() > k + 1 => model.get_exact_limit(k, points.len()),
            _ => f64::INFINITY,
        };
        let count_visits =
            |tree: &KdTree| TreeSearch::new(tree, tree, (k + 1).min(tree.len())).sample_visit_count();
        let is_cheap =
            points.dim() <= TRIAL_TREE_DIM || points.len() * points.dim() <= TRIAL_TREE_COORDINATES;
        let is_promising = || {
            let pilot =
                KdTree::new(&points.subsample_rows(PILOT_ROWS.min(TRIAL_TREE_COORDINATES / points.dim())));
            8.0 * count_visits(&pilot) < pilot.leaf_count() as f64
        };
        // A tree is a copy in f64, which wide points only get where the alternative is brute force.
        let is_tried =
            is_cheap || (brute_force_cost <= limit || points.dim() <= 2 * TRIAL_TREE_DIM) && is_promising();
        match is_tried.then(|| KdTree::new(points)) {
            Some(tree)
                if tree.dim() <= ALWAYS_TREE_DIM
                    || model.estimate_tree(count_visits(&tree)) < brute_force_cost.min(limit) =>
            {
                Self::Tree(tree)
            }
            _ if brute_force_cost > limit => Self::Approximate(brute_force_cost),
            tree => Self::BruteForce(tree.map(|tree| tree.order().to_vec())),
        }
    }
}

/// The row in each slot, and the lists of at least `k` other points where there are that many. A list may also
/// contain its own point.
pub fn search_all(points: &Points, k: usize, method: NeighborSearch) -> Result<(Buffer<u32>, NeighborLists)> {
    let n = points.len();
    ensure_memory(n, k)?;
    let finish = |order: &[u32], keys, k, recall| {
        let lists = NeighborLists {
            k,
            packing: KeyPacking::new(n),
            keys,
            query_slots: parallel::invert_permutation(order),
            recall,
        };
        Ok((Buffer::from_fn(n, |slot| order[slot]), lists))
    };
    if points.is_sparse() {
        return finish(
            &Vec::from_iter(0..n as u32),
            InvertedIndex::new(points).search(points, points, k + 1)?,
            k + 1,
            None,
        );
    }
    let k = k.max(1);
    let reader = RowReader { points, frame: &Frame::new(points) };
    let order = match Plan::select(points, k, n / 2, method) {
        Plan::Tree(tree) => {
            return finish(tree.order(), TreeSearch::new(&tree, &tree, k + 1).run()?, k + 1, None);
        }
        Plan::BruteForce(Some(order)) => order,
        Plan::BruteForce(None) => Partition::new(reader, 1)?.0.members.members,
        Plan::Approximate(budget) => {
            let approximate::Approximation { order, result } = approximate::search_all(reader, k, budget)?;
            if let Some((mut keys, recall)) = result {
                brute_force::complete_lists(reader, reader, &order, &mut keys, true)?;
                return finish(&order, keys, k, Some(recall));
            }
            order
        }
    };
    finish(&order, brute_force::search_all(reader, &order, k)?, k, None)
}

/// A structure for finding the `k` nearest of some points, which it does not hold, to any queries.
pub struct QueryIndex {
    k: usize,
    structure: IndexStructure,
}

#[expect(clippy::large_enum_variant, reason = "there is one per index")]
enum IndexStructure {
    Tree(KdTree),
    Inverted(InvertedIndex),
    /// Brute force without cells.
    Blocks(Frame, Option<CellIndex>),
}

impl QueryIndex {
    /// `k` is at least 1.
    pub fn new(points: &Points, k: usize, method: NeighborSearch) -> Result<Self> {
        let k = k.min(points.len());
        if points.is_sparse() {
            return Ok(Self { k, structure: IndexStructure::Inverted(InvertedIndex::new(points)) });
        }
        let frame = Frame::new(points);
        let cells = match Plan::select(points, k, points.len(), method) {
            Plan::Tree(tree) => return Ok(Self { k, structure: IndexStructure::Tree(tree) }),
            Plan::BruteForce(_) => None,
            Plan::Approximate(budget) => CellIndex::new(RowReader { points, frame: &frame }, k, budget)?,
        };
        Ok(Self { k, structure: IndexStructure::Blocks(frame, cells) })
    }

    /// `points` are those that the index was built from.
    pub fn search(&self, points: &Points, queries: &Points) -> Result<NeighborLists> {
        let dim = points.kernel_dim();
        let is_compatible = queries.dim() == points.dim() && queries.metric() == points.metric();
        ensure!(
            is_compatible,
            Input,
            "queries must have the {dim} coordinates and the metric of the indexed points"
        );
        ensure!(
            points.is_sparse() || !queries.is_sparse(),
            Input,
            "queries are sparse, but the indexed points are dense"
        );
        ensure_memory(queries.len(), self.k)?;
        let mut order = Vec::from_iter(0..queries.len() as u32);
        let mut recall = None;
        let keys = match &self.structure {
            IndexStructure::Inverted(index) => index.search(points, queries, self.k)?,
            IndexStructure::Tree(tree) => {
                let queries = KdTree::new(queries);
                order.copy_from_slice(queries.order());
                TreeSearch::new(tree, &queries, self.k).run()?
            }
            IndexStructure::Blocks(frame, cells) => {
                let [points, queries] = [RowReader { points, frame }, RowReader { points: queries, frame }];
                recall = cells.as_ref().map(|cells| cells.recall);
                let mut keys = match cells {
                    Some(cells) => cells.search(points, queries)?,
                    None => Buffer::from_fn(order.len() * self.k, |_| f64::INFINITY),
                };
                brute_force::complete_lists(points, queries, &order, &mut keys, false)?;
                keys
            }
        };
        let query_slots = parallel::invert_permutation(&order);
        Ok(NeighborLists { k: self.k, packing: KeyPacking::new(points.len()), keys, query_slots, recall })
    }
}

impl NeighborLists {
    /// The `k` of `points` nearest to each of `queries`, exactly, or all of them if there are fewer.
    pub fn search(points: &Points, queries: &Points, k: usize) -> Result<Self> {
        QueryIndex::new(points, k, NeighborSearch::Exact)?.search(points, queries)
    }
}

/// The peak is in the symmetrization, at up to 32 bytes per neighbour, or in the probes of an approximate search.
fn ensure_memory(query_count: usize, k: usize) -> Result<()> {
    let job = format!("{k} neighbours for each of {query_count} points");
    let hint = message!("decrease {knn}"; knn = Parameter::Knn);
    limits::ensure_memory((32.0 * k as f64 + 64.0) * query_count as f64, &job, hint)
}
