//! Extremely randomized trees (Geurts, Ernst and Wehenkel). They find classes that depend on a few columns.

use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Points;
use crate::numeric::random::{self, Stream};

/// The examples of one tree.
const MAX_EXAMPLES: usize = 1500;
/// The axis of a leaf.
const LEAF: u32 = u32::MAX;

/// Points at or below the threshold go to the next node, and the others to `target`. In a leaf, that is the class.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Node {
    axis: u32,
    target: u32,
    threshold: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Forest {
    trees: Vec<Vec<Node>>,
}

impl Forest {
    /// `examples` are rows of `points` with their classes, and there is at least one.
    pub fn fit(
        points: &Points,
        examples: &[(u32, u32)],
        class_count: usize,
        tree_count: usize,
        seed: u64,
    ) -> Self {
        let step = examples.len().div_ceil(MAX_EXAMPLES);
        let grow_tree = |tree: usize| {
            let (rows, classes): (Vec<u32>, Vec<u32>) =
                examples.iter().skip(tree % step).step_by(step).copied().unzip();
            let sample = points.gather_rows(&rows);
            let mut builder = TreeBuilder {
                values: sample.coordinates(),
                classes: &classes,
                axes: (0..points.dim()).collect(),
                counts: vec![[0; 2]; class_count],
                stream: random::stream(seed, tree as u64),
                nodes: Vec::new(),
            };
            builder.grow(&mut Vec::from_iter(0..rows.len()));
            builder.nodes
        };
        Self { trees: (0..tree_count).into_par_iter().map(grow_tree).collect() }
    }

    /// Each class's share of the trees' votes.
    pub fn compute_votes(&self, point: &[f64], votes: &mut [f32]) {
        votes.fill(0.0);
        for tree in &self.trees {
            let mut index = 0;
            while tree[index].axis != LEAF {
                let Node { axis, target, threshold } = tree[index];
                index = if point[axis as usize] <= threshold { index + 1 } else { target as usize };
            }
            votes[tree[index].target as usize] += 1.0 / self.trees.len() as f32;
        }
    }

    /// Whether every path ends in a class.
    pub fn is_consistent(&self, dim: usize, class_count: usize) -> bool {
        self.trees.iter().all(|tree| {
            let is_valid = |(index, node): (usize, &Node)| match node.axis {
                LEAF => (node.target as usize) < class_count,
                axis => (axis as usize) < dim && (index + 1..tree.len()).contains(&(node.target as usize)),
            };
            !tree.is_empty() && tree.iter().enumerate().all(is_valid)
        })
    }
}

struct TreeBuilder<'a> {
    values: &'a [f64],
    classes: &'a [u32],
    axes: Vec<usize>,
    /// Zeroed scratch space: the examples of each class on either side of a split.
    counts: Vec<[u32; 2]>,
    stream: Stream,
    nodes: Vec<Node>,
}

impl TreeBuilder<'_> {
    fn get_value(&self, row: usize, axis: usize) -> f64 {
        self.values[row * self.axes.len() + axis]
    }

    fn grow(&mut self, rows: &mut [usize]) {
        let index = self.nodes.len();
        let class = self.classes[rows[0]];
        self.nodes.push(Node { axis: LEAF, target: class, threshold: 0.0 });
        let is_pure = rows.iter().all(|&row| self.classes[row] == class);
        let Some((axis, threshold)) = (!is_pure).then(|| self.find_split(rows)).flatten() else { return };
        let mut low_count = 0;
        for next in 0..rows.len() {
            let is_low = self.get_value(rows[next], axis) <= threshold;
            rows.swap(low_count, next);
            low_count += usize::from(is_low);
        }
        let (low, high) = rows.split_at_mut(low_count);
        self.grow(low);
        self.nodes[index] = Node { axis: axis as u32, target: self.nodes.len() as u32, threshold };
        self.grow(high);
    }

    /// The purest of about √d random splits. A threshold lies between two examples, so it follows their ranks.
    fn find_split(&mut self, rows: &[usize]) -> Option<(usize, f64)> {
        let mut trial_count = (self.axes.len() as f64).sqrt().ceil() as usize + 1;
        let mut best = (0.0, None);
        for position in 0..self.axes.len() {
            let drawn = self.stream.random_range(position..self.axes.len());
            self.axes.swap(position, drawn);
            let axis = self.axes[position];
            let [first, second] = [(); 2].map(|()| self.stream.random_range(..rows.len()));
            let a = self.get_value(rows[first], axis);
            let mut others =
                rows[second..].iter().chain(&rows[..second]).map(|&row| self.get_value(row, axis));
            let Some(b) = others.find(|&b| b != a) else { continue };
            let threshold = (a + (b - a) * self.stream.random::<f64>()).clamp(a.min(b), a.max(b).next_down());
            let purity = self.compute_purity(rows, axis, threshold);
            if purity > best.0 {
                best = (purity, Some((axis, threshold)));
            }
            trial_count -= 1;
            if trial_count == 0 {
                break;
            }
        }
        best.1
    }

    /// Gini's criterion: Σ_side Σ_c n_c²/n.
    fn compute_purity(&mut self, rows: &[usize], axis: usize, threshold: f64) -> f64 {
        let [mut sizes, mut squares] = [[0_u32; 2]; 2];
        for &row in rows {
            let side = usize::from(self.get_value(row, axis) > threshold);
            let count = &mut self.counts[self.classes[row] as usize][side];
            squares[side] += 2 * *count + 1;
            *count += 1;
            sizes[side] += 1;
        }
        rows.iter().for_each(|&row| self.counts[self.classes[row] as usize] = [0; 2]);
        (0..2).map(|side| f64::from(squares[side]) / f64::from(sizes[side])).sum()
    }
}
