//! Linear operators on blocks of vectors: the storage formats of a Laplacian, and wrappers of any operator.
//!
//! Weights here have peak 1, and the graph stores the constant factor. A Laplacian returns exact zeros
//! where its input is locally 0 or 1, because powers of L would amplify any rounding error there.

mod batches;
mod block;
mod constrained;
mod csr;
mod grid;
mod interface;
mod normalized;
mod packing;
pub(crate) mod panel;
mod pattern;
mod polynomial;
mod pool;
mod products;
mod rescaled;
mod rows;
mod stored;
mod tiles;

pub use batches::{get_batch_width, map_batches, map_queues};
pub use block::{Block, Coefficient, Distribution, InnerProducts, Update, compute_inverse_norms};
pub use constrained::Constrained;
pub use csr::Csr;
pub use grid::{Grid, Layout, Surrogate};
pub use interface::Operator;
pub use normalized::Normalized;
pub use packing::{QUAD, store_tile};
pub use panel::WIDTH;
pub use pattern::{Chunk, Pattern, count_tiles};
pub use polynomial::Polynomial;
pub use pool::Pool;
pub use rescaled::Rescaled;
pub use stored::{Storage, Stored};
pub use tiles::Tiles;
