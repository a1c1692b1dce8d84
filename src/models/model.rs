//! A mixture density with one or more class boundaries.

use serde_json::{Value, json};

use super::boundary::{Boundary, ClassRule, Surface};
use super::component::{Component, Shape};
use super::vector::Vector;
use crate::error::{ensure, message};
use crate::{Error, Result};

/// A mixture density in up to six dimensions, with named ways to split it into classes.
#[derive(Clone, Debug)]
pub struct Model {
    pub(super) dim: usize,
    /// The dimension into which samples are mapped isometrically.
    pub(super) embedding: Option<usize>,
    /// Their weights add up to 1.
    pub(super) components: Vec<Component>,
    pub(super) boundaries: Vec<Boundary>,
    /// Equal definitions give equal samples.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command line uses it"))]
    pub(crate) definition: Value,
}

impl Model {
    /// The exponent of [`Model::overlap`] behind the published results. The paper's text has 4.
    pub const OVERLAP_EXPONENT: f64 = 3.0;

    /// The separable model of Anis et al., `0.4·N((-1,0), 0.25·I) + 0.6·N((1,0), 0.16·I)`, with the classes
    /// S1 (x > 0), S2 (x > -1), S3 (x > y² - 1), S4 (y > 0) and S5 (x² + y² < 1).
    pub fn mixture() -> Self {
        let [x_axis, y_axis] = [0, 1].map(Vector::unit);
        let create_isotropic = |(weight, x, variance): (f64, f64, f64)| {
            Component::gaussian(weight, x * x_axis, &[variance * x_axis, variance * y_axis])
        };
        let components =
            [(0.4, -1.0, 0.25), (0.6, 1.0, 0.16)].into_iter().filter_map(create_isotropic).collect();
        let surfaces = [
            Surface::Plane { normal: x_axis, offset: 0.0 },
            Surface::Plane { normal: x_axis, offset: -1.0 },
            Surface::Parabola,
            Surface::Plane { normal: y_axis, offset: 0.0 },
            Surface::Sphere { center: Vector::default(), radius: 1.0 },
        ];
        let create_boundary = |(number, surface)| {
            Boundary::new(format!("S{number}"), ClassRule::Region { surface, excluded: Vec::new() })
        };
        let boundaries = (1..).zip(surfaces).map(create_boundary).collect();
        Self { dim: 2, embedding: None, components, boundaries, definition: json!("mixture") }
    }

    /// The nonseparable model of Anis et al.: the class A and its complement have weight ½ and the
    /// densities `q(x ∓ 0.75, y)`, with `q = (e/π)(1 - r²)^(e-1)` on the unit disc.
    pub fn overlap(exponent: f64) -> Result<Self> {
        ensure!(exponent > 1.0 && exponent <= 100.0, Option, "the exponent must be above 1 and at most 100");
        let create_bump =
            |x: f64| Component::scaled(0.5, x * Vector::unit(0), Shape::Bump(exponent), &[1.0; 2]);
        let components = [0.75, -0.75].into_iter().filter_map(create_bump).collect();
        let boundaries = vec![Boundary::new("A".into(), ClassRule::Components(vec![0]))];
        Ok(Self {
            dim: 2,
            embedding: None,
            components,
            boundaries,
            definition: json!({ "overlap": exponent }),
        })
    }

    /// The number of coordinates of a point.
    pub fn dim(&self) -> usize {
        self.embedding.unwrap_or(self.dim)
    }

    /// The number of coordinates before the embedding, in which components and boundaries are defined.
    pub fn native_dim(&self) -> usize {
        self.dim
    }

    /// The dimension of the support, which is one less than the native one for spheres.
    pub fn intrinsic_dim(&self) -> usize {
        self.components[0].intrinsic_dim()
    }

    /// The model's boundaries, of which there is at least one.
    pub fn boundaries(&self) -> &[Boundary] {
        &self.boundaries
    }

    /// The boundary called `name`, in any case.
    pub fn boundary(&self, name: &str) -> Result<&Boundary> {
        let find_by =
            |is_equal: fn(&str, &str) -> bool| self.boundaries.iter().find(|b| is_equal(&b.name, name));
        find_by(|a, b| a == b).or(find_by(str::eq_ignore_ascii_case)).ok_or_else(|| {
            let names: Vec<&str> = self.boundaries.iter().map(Boundary::name).collect();
            Error::Option(message!("the model has no boundary {name:?}; choose from {}", names.join(", ")))
        })
    }

    /// The density p at a point in native coordinates.
    pub fn density(&self, point: &[f64]) -> f64 {
        self.evaluate_density(Vector::from_slice(point))
    }

    /// A function of the point that is 0 on the surface of a separable class and positive inside it.
    /// For an overlapping class it is 1 where both sides have points and -1 elsewhere.
    pub fn level(&self, boundary: &Boundary, point: &[f64]) -> f64 {
        let x = Vector::from_slice(point);
        match &boundary.rule {
            ClassRule::Region { .. } => boundary.evaluate_level(&x.0),
            ClassRule::Components(_) => 2.0 * f64::from(self.is_in_overlap(boundary, x)) - 1.0,
        }
    }

    pub(super) fn evaluate_density(&self, x: Vector) -> f64 {
        self.components.iter().map(|component| component.weight * component.density(x)).sum()
    }

    /// Whether both the class and its complement can have a point at `x`.
    pub(super) fn is_in_overlap(&self, boundary: &Boundary, x: Vector) -> bool {
        [true, false].into_iter().all(|side| {
            let mut components = self.components.iter().enumerate();
            components.any(|(index, component)| {
                component.is_in_support(x) && boundary.contains(&x.0, index) == side
            })
        })
    }
}
