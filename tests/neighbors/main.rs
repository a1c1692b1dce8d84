//! Point transforms and neighbour searches against independent implementations.

mod kd_tree;
mod searches;
mod transforms;
