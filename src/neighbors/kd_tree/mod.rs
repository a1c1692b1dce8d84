//! The k-d tree, and its radius and nearest-neighbour queries.

mod nearest;
mod radius;
mod tree;

pub(super) use nearest::TreeSearch;
pub use tree::{KdTree, LEAF, Node};
