//! Integrals of functions of the density p over a model's support and over class boundaries.

use std::f64::consts::{PI, TAU};

use rayon::prelude::*;

use super::boundary::{Boundary, ClassRule};
use super::component::{Component, Shape};
use super::model::Model;
use super::vector::Vector;
use crate::numeric::optimize::maximum;
use crate::numeric::quadrature::nodes;

/// The half width of the layer that replaces a surface without a chart, relative to a component's size.
const LAYER_WIDTH: f64 = 0.03;

/// A measure as masses at values of p.
#[derive(Clone, Debug)]
pub struct DensityMeasure(pub Vec<(f64, f64)>);

/// A quadrature node of a measure with the density p.
pub struct DensityNode {
    pub density: f64,
    pub class_density: f64,
    pub mass: f64,
}

impl DensityMeasure {
    /// The measure of `nodes` times `factor(s)`, where s is the class's share of the density.
    pub fn from_nodes(nodes: &[DensityNode], factor: impl Fn(f64) -> f64) -> Self {
        let masses =
            nodes.iter().map(|node| (node.density, node.mass * factor(node.class_density / node.density)));
        Self(masses.filter(|&(_, mass)| mass > 0.0).collect())
    }

    pub fn integrate(&self, f: impl Fn(f64) -> f64 + Sync) -> f64 {
        let sum_chunk = |chunk: &[(f64, f64)]| chunk.iter().map(|&(value, mass)| mass * f(value)).sum();
        self.0.par_chunks(1 << 14).map(sum_chunk).collect::<Vec<f64>>().iter().sum()
    }
}

/// Maps coordinates z around a component to a point of a region, and the region's measure per unit of z.
type RegionMap<'a> = dyn Fn(&Component, Vector) -> Option<(Vector, f64)> + Sync + 'a;

/// Integration over a region with `dim` coordinates. Each component has nodes at its own location and
/// scale, so that no narrow one is missed, and integrates the share `p_k / Σ_j p_j` of the integrand.
pub struct Quadrature<'a> {
    model: &'a Model,
    dim: usize,
    map: &'a RegionMap<'a>,
}

impl<'a> Quadrature<'a> {
    pub fn over_support(model: &'a Model) -> Self {
        Self { model, dim: model.dim, map: &map_to_support }
    }

    /// The nodes of the measure `p dx` on the region, with the density of the class of `boundary` at each.
    pub fn list_nodes(&self, boundary: &Boundary) -> Vec<DensityNode> {
        let components = &self.model.components;
        let mut list = Vec::new();
        for (own_index, component) in components.iter().enumerate() {
            list.par_extend(nodes(self.dim).filter_map(|(z, weight)| {
                let (x, jacobian) =
                    (self.map)(component, Vector(z)).filter(|&(_, jacobian)| jacobian > 0.0)?;
                let mut node = DensityNode { density: 0.0, class_density: 0.0, mass: 0.0 };
                let mut total = 0.0;
                for (index, other) in components.iter().enumerate() {
                    let density = other.density(x);
                    total += density;
                    node.density += other.weight * density;
                    node.class_density += other.weight * density * f64::from(boundary.contains(&x.0, index));
                    node.mass += density * f64::from(index == own_index);
                }
                node.mass = weight * jacobian * (node.mass / total) * node.density;
                (node.mass > 0.0).then_some(node)
            }));
        }
        list
    }

    /// The highest density where `is_feasible` holds, from the best node of each component.
    pub fn find_sup(&self, is_feasible: impl Fn(Vector) -> bool + Sync) -> f64 {
        let maximize_near = |component| {
            let evaluate = |z| {
                let point = (self.map)(component, Vector(z)).filter(|&(x, _)| is_feasible(x));
                point.map_or(0.0, |(x, _)| self.model.evaluate_density(x))
            };
            let best = nodes(self.dim).map(|(z, _)| (evaluate(z), z)).max_by(|a, b| a.0.total_cmp(&b.0));
            best.map_or(0.0, |(_, start)| maximum(evaluate, start, self.dim))
        };
        self.model.components.iter().map(maximize_near).fold(0.0, f64::max)
    }
}

/// The measure `p ds` on the surface of a separable class, and the highest p there.
pub fn integrate_surface(model: &Model, boundary: &Boundary) -> (DensityMeasure, f64) {
    let surface = match &boundary.rule {
        ClassRule::Region { surface, excluded }
            if excluded.is_empty() && model.intrinsic_dim() == model.dim =>
        {
            Some(surface)
        }
        _ => None,
    };
    if let Some(points) = surface.filter(|_| model.dim == 1).and_then(|surface| surface.list_points()) {
        let densities = points.into_iter().map(|x| model.evaluate_density(x));
        return (DensityMeasure(densities.clone().map(|p| (p, p)).collect()), densities.fold(0.0, f64::max));
    }
    let chart = |component: &Component, z| {
        surface?.evaluate_chart(component.mean, component.length_scale(), model.dim, z)
    };
    let layer = |component: &Component, z| map_to_layer(boundary, component, z);
    let quadrature = match chart(&model.components[0], Vector::default()) {
        Some(_) => Quadrature { model, dim: model.dim - 1, map: &chart },
        None => Quadrature { model, dim: model.dim, map: &layer },
    };
    (DensityMeasure::from_nodes(&quadrature.list_nodes(boundary), |_| 1.0), quadrature.find_sup(|_| true))
}

fn map_to_support(component: &Component, z: Vector) -> Option<(Vector, f64)> {
    let dim = component.factor.len() as f64;
    Some(match component.shape {
        // The direction of a standard normal z is uniform.
        Shape::Sphere => (
            component.transform(z.normalize()),
            (-0.5 * z.dot(z)).exp() / TAU.powf(dim / 2.0) / component.peak,
        ),
        _ => (component.transform(z), component.determinant()),
    })
}

/// Projects the points of a thin layer onto the surface by Newton's method, with the weight of a smoothed
/// delta function of their distance. The error is of second order in the layer's width.
fn map_to_layer(boundary: &Boundary, component: &Component, z: Vector) -> Option<(Vector, f64)> {
    let (start, jacobian) = map_to_support(component, z)?;
    let dim = component.factor.len();
    let width = LAYER_WIDTH * component.determinant().powf(1.0 / dim as f64);
    let evaluate = |x: Vector| boundary.evaluate_level(&component.project(x).0);
    let mut x = start;
    for _ in 0..4 {
        let level = evaluate(x);
        let differentiate = |axis| (evaluate(x + 1e-5 * width * Vector::unit(axis)) - level) / (1e-5 * width);
        let gradient = Vector(std::array::from_fn(|axis| if axis < dim { differentiate(axis) } else { 0.0 }));
        x = component.project(x - level / gradient.dot(gradient) * gradient);
        ((x - start).norm() < 2.0 * width).then_some(())?;
    }
    let distance = (x - start).norm() / width;
    (distance < 1.0).then(|| (x, jacobian * (1.0 + (PI * distance).cos()) / (2.0 * width)))
}
