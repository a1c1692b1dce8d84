//! Models defined in TOML.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::boundary::{Boundary, ClassRule, Surface};
use super::component::{Component, Shape};
use super::model::Model;
use super::vector::{MAX_DIM, Vector};
use crate::error::{bail, ensure, message};
use crate::limits::{MAX_DIMENSIONS, MAX_MODEL_COMPONENTS};
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelDefinition {
    embedding: Option<usize>,
    component: Vec<ComponentDefinition>,
    boundary: BTreeMap<String, BoundaryDefinition>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct ComponentDefinition {
    shape: Option<ShapeName>,
    weight: Option<f64>,
    mean: Option<Vec<f64>>,
    covariance: Option<Vec<Vec<f64>>>,
    low: Option<Vec<f64>>,
    high: Option<Vec<f64>>,
    center: Option<Vec<f64>>,
    radius: Option<f64>,
    inner_radius: Option<f64>,
    /// The first and last angle of a moon, in degrees.
    angles: Option<[f64; 2]>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum ShapeName {
    Gaussian,
    Box,
    Ball,
    Moon,
    Sphere,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase")]
enum BoundaryDefinition {
    Hyperplane {
        normal: Vec<f64>,
        offset: f64,
    },
    Sphere {
        center: Vec<f64>,
        radius: f64,
    },
    Quadric {
        matrix: Vec<Vec<f64>>,
        linear: Vec<f64>,
        constant: f64,
    },
    Components(Vec<usize>),
    /// A point has the class of the first entry that contains it.
    Classes(Vec<BoundaryDefinition>),
}

impl Model {
    /// A mixture in up to six dimensions, in the format of docs/models.md. Weights are scaled to add up
    /// to 1, and components count from 0.
    ///
    /// ```
    /// let model = graphband::models::Model::from_toml(
    ///     "[[component]]
    ///      weight = 1
    ///      mean = [0, 0]
    ///      covariance = [[1, 0.3], [0.3, 0.5]]
    ///
    ///      [[component]]
    ///      weight = 2
    ///      mean = [3, 0]
    ///      covariance = [[1, 0], [0, 1]]
    ///
    ///      [boundary]
    ///      right = { hyperplane = { normal = [1, 0], offset = 1.5 } }  # normal·x > offset
    ///      core = { sphere = { center = [0, 0], radius = 1 } }         # the inside
    ///      first = { components = [0] }                                # overlaps the rest",
    /// )?;
    /// assert!(model.boundary("core")?.is_separable());
    /// # Ok::<(), graphband::Error>(())
    /// ```
    pub fn from_toml(text: &str) -> Result<Self> {
        let ModelDefinition { embedding, component: definitions, boundary } =
            toml::from_str(text).map_err(|error| {
                let offset = error.span().map_or(0, |span| span.start);
                let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
                Error::Input(message!("line {line} of the model: {}", error.message()))
            })?;
        let count = definitions.len();
        ensure!(
            (1..=MAX_MODEL_COMPONENTS).contains(&count),
            Input,
            "a model needs 1 to {MAX_MODEL_COMPONENTS} components, got {count}"
        );
        ensure!(!boundary.is_empty(), Input, "a model needs an entry under [boundary]");
        let first = &definitions[0];
        let dim = [&first.mean, &first.low, &first.center].into_iter().flatten().next().map_or(0, Vec::len);
        ensure!(
            (1..=MAX_DIM).contains(&dim),
            Input,
            "a model has 1 to {MAX_DIM} dimensions, but the mean, low or center of component 0 has {dim}"
        );
        let is_valid = embedding.is_none_or(|target| (dim..=MAX_DIMENSIONS).contains(&target));
        ensure!(is_valid, Input, "embedding must be from {dim} to {MAX_DIMENSIONS}");

        let total_weight: f64 =
            definitions.iter().map(|definition| definition.weight.unwrap_or(1.0).abs()).sum();
        let components = definitions
            .iter()
            .enumerate()
            .map(|(index, definition)| definition.build_component(index, dim, total_weight));
        let components = components.collect::<Result<Vec<_>>>()?;
        let is_uniform =
            components.iter().all(|component| component.intrinsic_dim() == components[0].intrinsic_dim());
        ensure!(is_uniform, Input, "a sphere has no density in space, so it can be mixed only with spheres");
        let boundaries =
            boundary.iter().map(|(name, definition)| definition.build_boundary(name, dim, count));
        let boundaries = boundaries.collect::<Result<_>>()?;

        // Saved sweeps compare this value, so absent keys must stay absent.
        let mut definition = serde_json::json!({ "component": definitions, "boundary": boundary });
        for component in definition["component"].as_array_mut().into_iter().flatten() {
            component.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
        }
        Ok(Self { dim, embedding, components, boundaries, definition })
    }
}

impl ComponentDefinition {
    fn build_component(&self, index: usize, dim: usize, total_weight: f64) -> Result<Component> {
        let weight = self.weight.unwrap_or(1.0) / total_weight;
        ensure!(weight > 0.0, Input, "the weight of component {index} must be positive and finite");
        let shape = self.shape.unwrap_or(ShapeName::Gaussian);
        let keys: &[&str] = match shape {
            ShapeName::Gaussian => &["mean", "covariance"],
            ShapeName::Box => &["low", "high"],
            ShapeName::Ball => &["center", "radius", "inner_radius"],
            ShapeName::Moon => &["center", "radius", "inner_radius", "angles"],
            ShapeName::Sphere => &["center", "radius"],
        };
        for (key, value) in serde_json::json!(self).as_object().into_iter().flatten() {
            let is_valid =
                value.is_null() || key == "shape" || key == "weight" || keys.contains(&key.as_str());
            ensure!(
                is_valid,
                Input,
                "component {index} has the key {key}, but its shape takes {}",
                keys.join(", ")
            );
        }
        let describe = |key: &str| format!("the {key} of component {index}");
        let parse = |key, numbers: &Option<Vec<f64>>| {
            parse_vector(numbers.as_deref().unwrap_or_default(), dim, &describe(key))
        };
        if shape == ShapeName::Gaussian {
            let mean = parse("mean", &self.mean)?;
            let covariance =
                parse_matrix(self.covariance.as_deref().unwrap_or_default(), dim, &describe("covariance"))?;
            let component = Component::gaussian(weight, mean, &covariance);
            return component.ok_or_else(|| {
                Error::Input(message!("{} must be positive definite", describe("covariance")))
            });
        }
        let component = if shape == ShapeName::Box {
            let low = parse("low", &self.low)?;
            let half_size = 0.5 * (parse("high", &self.high)? - low);
            ensure!(
                half_size.0[..dim].iter().all(|&size| size > 0.0),
                Input,
                "{} must exceed its low",
                describe("high")
            );
            Component::scaled(weight, low + half_size, Shape::Box, &half_size.0[..dim])
        } else {
            let radius = self.radius.unwrap_or(f64::NAN);
            ensure!(radius > 0.0, Input, "{} must be positive", describe("radius"));
            let standard = self.build_radial_shape(index, dim, self.inner_radius.unwrap_or(0.0) / radius)?;
            Component::scaled(weight, parse("center", &self.center)?, standard, &vec![radius; dim])
        };
        component.ok_or_else(|| Error::Input(message!("{} is out of range", describe("density"))))
    }

    fn build_radial_shape(&self, index: usize, dim: usize, inner_radius: f64) -> Result<Shape> {
        ensure!(
            (0.0..1.0).contains(&inner_radius),
            Input,
            "the inner_radius of component {index} must be from 0 to below its radius"
        );
        let [first, last] = self.angles.unwrap_or([0.0, 180.0]);
        ensure!(
            first < last && last - first <= 360.0,
            Input,
            "the angles of component {index} must ascend by at most 360"
        );
        Ok(match (self.shape, dim) {
            (Some(ShapeName::Ball), 1) if inner_radius == 0.0 => Shape::Box,
            (Some(ShapeName::Ball), 2..) => Shape::Shell { inner_radius, arc: None },
            (Some(ShapeName::Moon), 2) => {
                Shape::Shell { inner_radius, arc: Some([first, last - first].map(f64::to_radians)) }
            }
            (Some(ShapeName::Sphere), 2..) => Shape::Sphere,
            _ => bail!(Input, "the shape of component {index} does not exist in {dim} dimension(s)"),
        })
    }
}

impl BoundaryDefinition {
    fn build_boundary(&self, name: &str, dim: usize, component_count: usize) -> Result<Boundary> {
        let Self::Classes(definitions) = self else {
            return Ok(Boundary::new(name.into(), self.build_rule(name, dim, component_count)?));
        };
        let mut parts = Vec::<Boundary>::new();
        for (number, definition) in (1..).zip(definitions) {
            let mut rule = definition.build_rule(name, dim, component_count)?;
            for earlier in &parts {
                match (&mut rule, &earlier.rule) {
                    (ClassRule::Region { excluded, .. }, ClassRule::Region { surface, .. }) => {
                        excluded.push(surface.clone())
                    }
                    (ClassRule::Components(members), ClassRule::Components(taken)) => {
                        members.retain(|member| !taken.contains(member))
                    }
                    _ => {
                        bail!(Input, "the classes of {name:?} must be all regions or all lists of components")
                    }
                }
            }
            parts.push(Boundary::new(format!("{name}/{number}"), rule));
        }
        ensure!(!parts.is_empty(), Input, "{name:?} needs at least one class");
        Ok(Boundary { name: name.into(), rule: parts[0].rule.clone(), parts })
    }

    fn build_rule(&self, name: &str, dim: usize, component_count: usize) -> Result<ClassRule> {
        let describe = |key: &str| format!("the {key} of {name:?}");
        let surface = match *self {
            Self::Hyperplane { ref normal, offset } => {
                let normal = parse_vector(normal, dim, &describe("normal"))?;
                let offset = offset / normal.norm();
                ensure!(offset.is_finite(), Input, "{name:?} needs a nonzero normal and a finite offset");
                Surface::Plane { normal: normal.normalize(), offset }
            }
            Self::Sphere { ref center, radius } => {
                ensure!(radius > 0.0 && radius.is_finite(), Input, "{name:?} needs a positive radius");
                Surface::Sphere { center: parse_vector(center, dim, &describe("center"))?, radius }
            }
            Self::Quadric { ref matrix, ref linear, constant } => {
                ensure!(constant.is_finite(), Input, "{name:?} needs a finite constant");
                let matrix = parse_matrix(matrix, dim, &describe("matrix"))?;
                Surface::Quadric {
                    matrix,
                    linear: parse_vector(linear, dim, &describe("linear term"))?,
                    constant,
                }
            }
            Self::Components(ref members) => {
                let last = component_count - 1;
                let is_subset = !members.is_empty() && members.iter().all(|&member| member <= last);
                let is_proper =
                    is_subset && (0..component_count).any(|component| !members.contains(&component));
                ensure!(is_proper, Input, "{name:?} must list some, not all, of components 0 to {last}");
                return Ok(ClassRule::Components(members.clone()));
            }
            Self::Classes(_) => bail!(Input, "the classes of {name:?} cannot be nested"),
        };
        Ok(ClassRule::Region { surface, excluded: Vec::new() })
    }
}

fn parse_vector(numbers: &[f64], dim: usize, description: &str) -> Result<Vector> {
    let is_valid = numbers.len() == dim && numbers.iter().all(|number| number.is_finite());
    ensure!(is_valid, Input, "{description} must be {dim} finite numbers");
    Ok(Vector::from_slice(numbers))
}

fn parse_matrix(rows: &[Vec<f64>], dim: usize, description: &str) -> Result<Vec<Vector>> {
    ensure!(rows.len() == dim, Input, "{description} must have {dim} rows");
    let matrix = rows.iter().map(|row| parse_vector(row, dim, &format!("each row of {description}")));
    let matrix = matrix.collect::<Result<Vec<_>>>()?;
    ensure!(
        (0..dim).all(|i| (0..i).all(|j| rows[i][j] == rows[j][i])),
        Input,
        "{description} must be symmetric"
    );
    Ok(matrix)
}
