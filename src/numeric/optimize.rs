//! Derivative-free root finding and maximization.

use super::quadrature::{MAX_AXES, lattice};

/// Halves `[low, high]` `steps` times around the point where `holds` turns from true to false.
pub fn bisect([mut low, mut high]: [f64; 2], steps: usize, holds: impl Fn(f64) -> bool) -> [f64; 2] {
    for _ in 0..steps {
        let midpoint = low.midpoint(high);
        if holds(midpoint) {
            low = midpoint;
        } else {
            high = midpoint;
        }
    }
    [low, high]
}

/// The local maximum of `f` near `start`, over its first `dim` arguments, which vary on a scale of 1.
///
/// Each iteration evaluates a lattice around the best point and shrinks it. Unlike a simplex method, this does
/// not stall on the boundary of the support of `f`.
pub fn maximum(f: impl Fn([f64; MAX_AXES]) -> f64, start: [f64; MAX_AXES], dim: usize) -> f64 {
    const LATTICE_SIZE: usize = 1000;
    let mut best = start;
    let mut best_value = f(start);
    let mut width = 0.5;
    while width > 1e-9 {
        let center = best;
        for index in 0..LATTICE_SIZE {
            let unit = lattice(dim, index, LATTICE_SIZE);
            let point = std::array::from_fn(|axis| center[axis] + width * (unit[axis] - 0.5));
            let value = f(point);
            if value > best_value {
                best = point;
                best_value = value;
            }
        }
        width *= 0.93;
    }
    best_value
}
