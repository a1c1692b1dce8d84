//! The points of a model.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

/// The largest dimension of a model.
pub const MAX_DIM: usize = crate::numeric::quadrature::MAX_AXES;

/// A point or a direction. Coordinates beyond the model's dimension are 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vector(pub [f64; MAX_DIM]);

impl Vector {
    #[inline]
    pub fn from_slice(coordinates: &[f64]) -> Self {
        Self(from_fn(|axis| coordinates.get(axis).copied().unwrap_or(0.0)))
    }

    pub fn unit(axis: usize) -> Self {
        Self(from_fn(|other| f64::from(other == axis)))
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f64 {
        self.dot_slice(&other.0)
    }

    /// The dot product with the leading coordinates of a point.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "incremental builds do not inline `zip`")]
    pub fn dot_slice(&self, x: &[f64]) -> f64 {
        let mut sum = 0.0;
        for axis in 0..x.len() {
            sum += self.0[axis] * x[axis];
        }
        sum
    }

    pub fn norm(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub fn normalize(self) -> Self {
        let norm = self.norm();
        Self(self.0.map(|x| x / norm))
    }
}

impl Add for Vector {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(from_fn(|axis| self.0[axis] + other.0[axis]))
    }
}

impl Sub for Vector {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(from_fn(|axis| self.0[axis] - other.0[axis]))
    }
}

impl Mul<Vector> for f64 {
    type Output = Vector;
    #[inline(always)]
    fn mul(self, vector: Vector) -> Vector {
        Vector(vector.0.map(|x| self * x))
    }
}
