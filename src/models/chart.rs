//! Parametrisations of the components by boxes, in up to three dimensions.

use std::array::from_fn;
use std::f64::consts::{PI, TAU};

use super::component::{Component, Shape};
use super::model::Model;
use super::vector::Vector;

/// A map from a box of `dim` parameters onto the support of a component: Cartesian coordinates for a
/// Gaussian or a box, and otherwise the azimuth, the polar angle in three dimensions, and the radius.
pub struct Chart<'a> {
    component: &'a Component,
    pub component_index: usize,
    pub dim: usize,
    /// The interval of each parameter. It is empty beyond `dim`.
    pub domain: [[f64; 2]; 3],
    /// A bound on the length of the image of each interval.
    pub lengths: [f64; 3],
}

impl Model {
    /// A chart for each component. That of a Gaussian omits about `truncated_mass`.
    pub(crate) fn create_charts(&self, truncated_mass: f64) -> Vec<Chart<'_>> {
        let max_radius = (-2.0 * truncated_mass.ln()).sqrt();
        let charts = self.components.iter().enumerate().map(|(component_index, component)| {
            let list_angles =
                |[start, span]: [f64; 2]| [[start, start + span], [0.0, PI]].into_iter().take(self.dim - 1);
            let intervals: Vec<[f64; 2]> = match component.shape {
                Shape::Gaussian => vec![[-max_radius, max_radius]; self.dim],
                Shape::Box => vec![[-1.0, 1.0]; self.dim],
                Shape::Sphere => list_angles([0.0, TAU]).collect(),
                Shape::Bump(_) => list_angles([0.0, TAU]).chain([[0.0, 1.0]]).collect(),
                Shape::Shell { inner_radius, arc } => {
                    list_angles(arc.unwrap_or([0.0, TAU])).chain([[inner_radius, 1.0]]).collect()
                }
            };
            let domain: [[f64; 2]; 3] = from_fn(|axis| intervals.get(axis).copied().unwrap_or_default());
            let get_speed =
                |axis: usize| component.factor.iter().map(|row| row.0[axis].powi(2)).sum::<f64>().sqrt();
            let lengths = from_fn(|axis| (domain[axis][1] - domain[axis][0]) * get_speed(axis));
            Chart { component, component_index, dim: intervals.len(), domain, lengths }
        });
        charts.collect()
    }
}

impl Chart<'_> {
    /// The point of the parameters `u`, and the model's probability per unit of parameter volume there.
    /// `None` in the truncated tail of a Gaussian.
    pub fn evaluate(&self, u: [f64; 3]) -> Option<([f64; 3], f64)> {
        let component = self.component;
        let space_dim = component.factor.len();
        let (z, jacobian) = match component.shape {
            Shape::Gaussian if u.iter().map(|u| u * u).sum::<f64>() > self.domain[0][1].powi(2) => {
                return None;
            }
            Shape::Gaussian | Shape::Box => (Vector::from_slice(&u), 1.0),
            _ => {
                let (sin, cos) = if space_dim == 3 { u[1].sin_cos() } else { (1.0, 0.0) };
                let direction = Vector::from_slice(&[sin * u[0].cos(), sin * u[0].sin(), cos]);
                // A sphere's density is per unit of area, which has one factor of its radius fewer.
                match self.dim < space_dim {
                    true => (direction, sin / component.factor[0].0[0]),
                    false => (u[self.dim - 1] * direction, sin * u[self.dim - 1].powi(space_dim as i32 - 1)),
                }
            }
        };
        let x = component.transform(z);
        let density = component.weight * component.peak * component.evaluate_profile(z);
        Some((from_fn(|axis| x.0[axis]), density * component.determinant() * jacobian))
    }
}
