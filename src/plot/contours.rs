//! Level curves of a function of two variables.

use contour::ContourBuilder;

/// Samples along each axis.
const RESOLUTION: usize = 250;

/// The rings around the region where `f` exceeds `level`, separated by NaN. They close just outside
/// the rectangle ±`half_size`, which is the part to display.
pub fn trace_contour(half_size: [f64; 2], level: f64, f: impl Fn(&[f64]) -> f64) -> Vec<(f64, f64)> {
    let [x_step, y_step] = half_size.map(|half| 2.08 * half / RESOLUTION as f64);
    let center = RESOLUTION as f64 / 2.0;
    // The crate locates sample i at i + ½.
    let offsets = || (0..RESOLUTION).map(|index| index as f64 + 0.5 - center);
    let positions = offsets().flat_map(|y| offsets().map(move |x| [x * x_step, y * y_step]));
    let values: Vec<f64> = positions.map(|position| f(&position)).collect();
    let lines =
        ContourBuilder::new(RESOLUTION, RESOLUTION, true).lines(&values, &[level]).unwrap_or_default();
    let mut points = Vec::new();
    for ring in lines.iter().flat_map(|line| line.geometry()) {
        points.extend(ring.coords().map(|point| ((point.x - center) * x_step, (point.y - center) * y_step)));
        points.push((f64::NAN, f64::NAN));
    }
    points
}
