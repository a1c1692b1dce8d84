//! The partition of a model's points into classes.

use std::f64::consts::PI;

use super::vector::Vector;

/// A named way to split a [`Model`](super::Model) into a class and the rest, or into several classes.
#[derive(Clone, Debug)]
pub struct Boundary {
    pub(super) name: String,
    /// The rule of its first class.
    pub(super) rule: ClassRule,
    /// One for each class, if there are several.
    pub(super) parts: Vec<Boundary>,
}

#[derive(Clone, Debug)]
pub(super) enum ClassRule {
    /// The positive side of `surface`, without those of the `excluded` surfaces.
    Region { surface: Surface, excluded: Vec<Surface> },
    /// The components with these indices, so the class can overlap its complement.
    Components(Vec<usize>),
}

#[derive(Clone, Debug)]
pub(super) enum Surface {
    /// The class is `normal·x > offset`, with a normal of length 1.
    Plane { normal: Vector, offset: f64 },
    /// The class is the inside.
    Sphere { center: Vector, radius: f64 },
    /// The class is `x > y² - 1`.
    Parabola,
    /// The class is `xᵀ·matrix·x + linear·x + constant > 0`.
    Quadric { matrix: Vec<Vector>, linear: Vector, constant: f64 },
}

impl Boundary {
    pub(super) fn new(name: String, rule: ClassRule) -> Self {
        Self { name, rule, parts: Vec::new() }
    }

    /// Its name, such as `S1`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the class is a region of space. If not, it overlaps its complement.
    pub fn is_separable(&self) -> bool {
        matches!(self.rule, ClassRule::Region { .. })
    }

    /// The split of each class from the rest: itself, unless it has several classes. They are disjoint.
    pub fn classes(&self) -> &[Self] {
        if self.parts.is_empty() { std::slice::from_ref(self) } else { &self.parts }
    }

    /// Whether a point that `component` drew at `x` is in the class.
    #[inline(always)]
    pub(crate) fn contains(&self, x: &[f64], component: usize) -> bool {
        match &self.rule {
            ClassRule::Region { .. } => self.evaluate_level(x) > 0.0,
            ClassRule::Components(members) => {
                members.iter().fold(false, |found, &member| found | (member == component))
            }
        }
    }

    /// Adds `increment` to the code of each point in the class. The points have 1 to 3 coordinates.
    #[cfg(feature = "cli")]
    pub(crate) fn add_memberships(
        &self,
        coordinates: &[f64],
        components: &[u8],
        increment: u32,
        codes: &mut [u32],
    ) {
        #[inline(always)]
        fn add<const DIM: usize>(
            boundary: &Boundary,
            points: &[f64],
            components: &[u8],
            increment: u32,
            codes: &mut [u32],
        ) {
            let rows = points.as_chunks::<DIM>().0.iter().zip(components).zip(codes);
            match &boundary.rule {
                // A separate loop, so that the most common case is vectorised.
                ClassRule::Region { surface: Surface::Plane { normal, offset }, excluded }
                    if excluded.is_empty() =>
                {
                    rows.for_each(|((x, _), code)| {
                        *code += increment * u32::from(normal.dot_slice(x) - offset > 0.0)
                    });
                }
                _ => rows.for_each(|((x, &component), code)| {
                    *code += increment * u32::from(boundary.contains(x, component.into()))
                }),
            }
        }
        [add::<1>, add::<2>, add::<3>][coordinates.len() / components.len() - 1](
            self,
            coordinates,
            components,
            increment,
            codes,
        );
    }

    /// Positive in a separable class, 0 on its surface and negative outside.
    #[inline(always)]
    pub(super) fn evaluate_level(&self, x: &[f64]) -> f64 {
        let ClassRule::Region { surface, excluded } = &self.rule else { return f64::NAN };
        excluded.iter().fold(surface.evaluate_level(x), |level, other| level.min(-other.evaluate_level(x)))
    }
}

impl Surface {
    #[inline(always)]
    fn evaluate_level(&self, x: &[f64]) -> f64 {
        match self {
            Self::Plane { normal, offset } => normal.dot_slice(x) - offset,
            Self::Sphere { center, radius } => {
                radius - x.iter().zip(center.0).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
            }
            Self::Parabola => x[0] - (x.get(1).map_or(0.0, |y| y * y) - 1.0),
            Self::Quadric { matrix, linear, constant } => {
                x.iter().zip(matrix).map(|(entry, row)| entry * row.dot_slice(x)).sum::<f64>()
                    + linear.dot_slice(x)
                    + constant
            }
        }
    }

    /// The points that make up the surface in one dimension, if they have a closed form.
    pub fn list_points(&self) -> Option<Vec<Vector>> {
        match *self {
            Self::Plane { normal, offset } => Some(vec![offset * normal]),
            Self::Sphere { center, radius } => {
                Some([-radius, radius].map(|x| center + x * Vector::unit(0)).into())
            }
            _ => None,
        }
    }

    /// The point with the coordinates `z` in a chart of the surface, and the area element there. The chart's
    /// origin is the point closest to `anchor`, and its unit length is at most `scale`. A quadric has none.
    pub fn evaluate_chart(&self, anchor: Vector, scale: f64, dim: usize, z: Vector) -> Option<(Vector, f64)> {
        match *self {
            Self::Plane { normal, .. } => {
                let origin = anchor - self.evaluate_level(&anchor.0) * normal;
                Some((origin + scale * map_to_tangent(normal, dim, z), scale.powi(dim as i32 - 1)))
            }
            Self::Sphere { center, radius } => {
                // The exponential map at the closest point, up to its antipode.
                let scale = scale.min(radius);
                let pole = if anchor == center { Vector::unit(0) } else { (anchor - center).normalize() };
                let tangent = scale / radius * map_to_tangent(pole, dim, z);
                let angle = tangent.norm().max(f64::MIN_POSITIVE);
                let sinc = angle.sin() / angle;
                let area = if angle < PI { scale * (scale * sinc).powi(dim as i32 - 2) } else { 0.0 };
                Some((center + radius * (angle.cos() * pole + sinc * tangent), area))
            }
            Self::Parabola => {
                let y = anchor.0[1] + scale * z.0[0];
                Some((Vector::from_slice(&[y * y - 1.0, y]), scale * (2.0 * y).hypot(1.0)))
            }
            Self::Quadric { .. } => None,
        }
    }
}

/// An isometry from the first `dim - 1` axes to the orthogonal complement of `normal`: the Householder
/// reflection that takes the last axis to ±`normal`.
fn map_to_tangent(normal: Vector, dim: usize, z: Vector) -> Vector {
    let mirror = normal + 1_f64.copysign(normal.0[dim - 1]) * Vector::unit(dim - 1);
    z - 2.0 * mirror.dot(z) / mirror.dot(mirror) * mirror
}
