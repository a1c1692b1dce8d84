//! One component of a mixture: an affine image of a standard distribution.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use rand::RngExt;
use rand_distr::StandardNormal;

use super::vector::Vector;
use crate::numeric::random::Stream;

/// A standard distribution.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Gaussian,
    /// `(e/π)(1 - r²)^(e-1)` on the unit disc, with the exponent e.
    Bump(f64),
    /// Uniform on `[-1, 1]ᵈ`.
    Box,
    /// Uniform on `inner_radius ≤ r ≤ 1`. In two dimensions, `arc` limits the angle to a start and a span.
    Shell {
        inner_radius: f64,
        arc: Option<[f64; 2]>,
    },
    /// Uniform on the surface r = 1.
    Sphere,
}

/// The volume of the unit ball.
pub fn compute_ball_volume(dim: usize) -> f64 {
    if dim < 2 { dim as f64 + 1.0 } else { compute_ball_volume(dim - 2) * TAU / dim as f64 }
}

/// The distribution of `mean + factor·z`, for z of the standard shape.
#[derive(Clone, Debug)]
pub struct Component {
    pub weight: f64,
    pub mean: Vector,
    pub shape: Shape,
    /// The rows of a lower triangular matrix.
    pub factor: Vec<Vector>,
    /// The highest density.
    pub peak: f64,
}

impl Component {
    /// `None` unless `covariance`, given by rows, is positive definite.
    pub fn gaussian(weight: f64, mean: Vector, covariance: &[Vector]) -> Option<Self> {
        let dim = covariance.len();
        let cholesky = faer::Mat::from_fn(dim, dim, |i, j| covariance[i].0[j]).llt(faer::Side::Lower).ok()?;
        let factor =
            (0..dim).map(|i| Vector::from_slice(&Vec::from_iter((0..=i).map(|j| cholesky.L()[(i, j)]))));
        Self::new(weight, mean, Shape::Gaussian, factor.collect())
    }

    /// The shape stretched along the axes. `None` if its density is out of range.
    pub fn scaled(weight: f64, mean: Vector, shape: Shape, scales: &[f64]) -> Option<Self> {
        Self::new(
            weight,
            mean,
            shape,
            scales.iter().enumerate().map(|(axis, &scale)| scale * Vector::unit(axis)).collect(),
        )
    }

    fn new(weight: f64, mean: Vector, shape: Shape, factor: Vec<Vector>) -> Option<Self> {
        let dim = factor.len();
        let standard_peak = match shape {
            Shape::Gaussian => TAU.powf(-0.5 * dim as f64),
            Shape::Bump(exponent) => exponent / PI,
            Shape::Box => 0.5_f64.powi(dim as i32),
            Shape::Shell { inner_radius, arc } => {
                arc.map_or(1.0, |[_, span]| TAU / span)
                    / (compute_ball_volume(dim) * (1.0 - inner_radius.powi(dim as i32)))
            }
            Shape::Sphere => factor[0].0[0] / (dim as f64 * compute_ball_volume(dim)),
        };
        let mut component = Self { weight, mean, shape, factor, peak: 0.0 };
        component.peak = standard_peak / component.determinant();
        (component.peak.is_normal() && component.peak > 0.0).then_some(component)
    }

    /// The dimension of the support.
    pub fn intrinsic_dim(&self) -> usize {
        self.factor.len() - usize::from(matches!(self.shape, Shape::Sphere))
    }

    /// The nearest point of a sphere, or `x` itself for a shape of full dimension.
    pub fn project(&self, x: Vector) -> Vector {
        if matches!(self.shape, Shape::Sphere) { self.transform((x - self.mean).normalize()) } else { x }
    }

    /// The point with the standard coordinates `z`.
    pub fn transform(&self, z: Vector) -> Vector {
        let mut point = self.mean;
        for axis in 0..self.factor.len() {
            point.0[axis] += self.factor[axis].dot(z);
        }
        point
    }

    /// The Jacobian determinant of [`Self::transform`].
    pub fn determinant(&self) -> f64 {
        self.factor.iter().enumerate().map(|(axis, row)| row.0[axis]).product()
    }

    /// The Frobenius norm of the factor, which bounds the standard deviation along any direction.
    pub fn length_scale(&self) -> f64 {
        self.factor.iter().map(|&row| row.dot(row)).sum::<f64>().sqrt()
    }

    /// Whether the density is positive at `x`, even if it underflows.
    pub fn is_in_support(&self, x: Vector) -> bool {
        matches!(self.shape, Shape::Gaussian) || self.density(x) > 0.0
    }

    /// The density at `x`, without the weight. That of a sphere is relative to its area.
    pub fn density(&self, x: Vector) -> f64 {
        let mut z = Vector::default();
        for axis in 0..self.factor.len() {
            let row = &self.factor[axis];
            z.0[axis] = (x.0[axis] - self.mean.0[axis] - row.dot_slice(&z.0[..axis])) / row.0[axis];
        }
        self.peak * self.evaluate_profile(z)
    }

    /// The density at the standard coordinates `z`, relative to the peak.
    #[inline(always)]
    pub fn evaluate_profile(&self, z: Vector) -> f64 {
        let squared_radius = z.dot(z);
        match self.shape {
            Shape::Gaussian => (-0.5 * squared_radius).exp(),
            Shape::Bump(exponent) => (1.0 - squared_radius).max(0.0).powf(exponent - 1.0),
            Shape::Box => f64::from(z.0.iter().all(|z| z.abs() <= 1.0)),
            Shape::Shell { inner_radius, arc } => {
                let is_on_arc =
                    arc.is_none_or(|[start, span]| (z.0[1].atan2(z.0[0]) - start).rem_euclid(TAU) <= span);
                f64::from(is_on_arc && (inner_radius.powi(2)..=1.0).contains(&squared_radius))
            }
            Shape::Sphere => f64::from((squared_radius - 1.0).abs() < 1e-7),
        }
    }

    pub fn draw_point(&self, random: &mut Stream) -> Vector {
        let dim = self.factor.len();
        let mut draw_vector = |draw: fn(&mut Stream) -> f64| {
            Vector(from_fn(|axis| if axis < dim { draw(random) } else { 0.0 }))
        };
        let draw_normal = |random: &mut Stream| random.sample(StandardNormal);
        let from_angle = |angle: f64| Vector::from_slice(&[angle.cos(), angle.sin()]);
        self.transform(match self.shape {
            Shape::Gaussian => draw_vector(draw_normal),
            Shape::Box => draw_vector(|random| random.random_range(-1.0..1.0)),
            Shape::Sphere => draw_vector(draw_normal).normalize(),
            Shape::Bump(exponent) => {
                let radius = (1.0 - random.random::<f64>().powf(exponent.recip())).sqrt();
                radius * from_angle(TAU * random.random::<f64>())
            }
            Shape::Shell { inner_radius, arc } => {
                let direction = match arc {
                    Some([start, span]) => from_angle(start + span * random.random::<f64>()),
                    None => draw_vector(draw_normal).normalize(),
                };
                let inner_volume = inner_radius.powi(dim as i32);
                (inner_volume + (1.0 - inner_volume) * random.random::<f64>()).powf(1.0 / dim as f64)
                    * direction
            }
        })
    }
}
