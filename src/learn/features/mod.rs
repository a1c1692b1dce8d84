//! From the columns of a table to points: missing values, categories, scaling and projection.

mod categorical;
mod embedding;
mod scaling;
mod table;

pub use categorical::Categorical;
pub use embedding::Embedding;
pub(super) use scaling::LayoutRule;
pub use scaling::{Layout, Preprocessing, Scaling};
pub use table::Features;
