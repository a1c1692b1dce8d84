//! Spatial order, radius and nearest-neighbour search, connected components and shortest paths.

mod approximate;
mod blocks;
mod brute_force;
mod components;
mod cost;
mod edges;
mod graph;
mod index;
mod kd_tree;
mod lists;
mod search;
mod sparse;
mod voronoi;

pub use components::{Components, UnionFind};
pub use edges::Edges;
pub use graph::NeighborGraph;
pub use index::{NeighborIndex, NeighborMatrix};
pub use kd_tree::{KdTree, LEAF, Node};
pub use lists::NeighborLists;
pub use search::{NeighborSearch, QueryIndex};
pub use voronoi::VoronoiPartition;
