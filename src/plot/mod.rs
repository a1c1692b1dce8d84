//! SVG figures, in a palette for colour-blind readers.

mod axis;
mod canvas;
mod command_figures;
mod contours;
mod figure;
mod scatter;
mod series;
mod style;

pub use axis::Axis;
pub use command_figures::{draw_budget, draw_energy, draw_spectrum, draw_validation};
pub use contours::trace_contour;
pub use figure::{Figure, Panel};
pub use scatter::draw_predictions;
pub use series::Series;
pub use style::Color;
