//! Which graph is meant, with defaults for unset options.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::{NeighborSearch, Parameter, Result, limits};

/// The truncation radius of a Gaussian graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Radius {
    /// The paper's σ·√(d·ln(1/σ²)), but no less than [`Radius::OnePercent`].
    Auto,
    /// Where 1% of the kernel's mass is dropped. It does not depend on the units, so it stands in
    /// for `Auto` wherever σ is chosen from the data.
    OnePercent,
    /// At this distance, which is included.
    Fixed(f64),
    /// Nowhere: the complete graph.
    Infinite,
}

impl std::str::FromStr for Radius {
    type Err = crate::Error;

    /// A distance, `auto` or `inf`.
    fn from_str(text: &str) -> Result<Self> {
        match text.parse() {
            _ if text == "auto" => Ok(Self::Auto),
            Ok(f64::INFINITY) => Ok(Self::Infinite),
            Ok(radius) if radius > 0.0 => Ok(Self::Fixed(radius)),
            _ => Err(crate::Error::Option(crate::error::message!(
                "a radius is a number above 0, auto or inf, not {text}"
            ))),
        }
    }
}

/// The factor in front of the Gaussian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Weights {
    /// (2πσ²)^(-d/2), so that a degree over n estimates the density. The default up to d = 10.
    Density,
    /// 1.
    Unit,
}

/// How products with a graph are computed. It never changes which graph is meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::EnumString, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum OperatorKind {
    /// The fastest that can hold the graph.
    #[default]
    Auto,
    /// Compressed sparse rows.
    Csr,
    /// 4 × 4 tiles, each symmetric pair stored once.
    Tiles,
    /// No edges but a convolution on a grid, for the complete Gaussian graph in d ≤ 3.
    Grid,
}

/// Which Laplacian of a graph is meant. An isolated point has a zero row in each.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LaplacianKind {
    /// (D - W)/n.
    #[default]
    Combinatorial,
    /// I - D^(-1/2) W D^(-1/2).
    Normalized,
    /// I - D⁻¹W. It has the eigenvalues of the normalised form, and maps constants to 0.
    RandomWalk,
}

/// What a graph is for. It determines the defaults of unset options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Bandwidths and eigenvalues: Gaussian, with σ and the tail from the [`Schedule`](crate::Schedule).
    Spectrum,
    /// Filtering: Gaussian, with 100 distinct neighbours a point on average.
    Filter,
    /// As for filtering, but always on stored edges, and complete only if that is asked for.
    Export,
    /// Learning from labels: nearest neighbours.
    Learn,
}

/// The parameters of a graph. The default is nearest neighbours unless the points have a low
/// intrinsic dimension.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GraphOptions {
    /// The width of a Gaussian graph.
    pub sigma: Option<f64>,
    /// Where it is truncated. The default is [`Radius::Auto`], but the complete graph where the grid
    /// supports it (d ≤ 3) and points would have over 1,000 distinct neighbours on average.
    pub radius: Option<Radius>,
    /// The factor in front of it.
    pub weights: Option<Weights>,
    /// The d of the Gaussian's constant, radius and schedule. The default is the number of features if the
    /// width is given, and otherwise the dimension that is estimated at the kernel's scale.
    pub intrinsic_dimension: Option<usize>,
    /// The k of a nearest-neighbour graph.
    pub knn: Option<usize>,
    /// How its neighbours are searched.
    pub neighbors: NeighborSearch,
    /// How products are computed.
    pub operator: OperatorKind,
}

impl GraphOptions {
    /// Checks what can be checked without the data.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.knn.is_none() || !self.requests_gaussian(),
            Option, "{knn} conflicts with {sigma}, {radius}, {weights} and {dimension}, which specify a Gaussian graph";
            knn = Parameter::Knn, sigma = Parameter::Sigma, radius = Parameter::Radius, weights = Parameter::Weights,
            dimension = Parameter::IntrinsicDimension
        );
        if let Some(value) = self.sigma {
            let is_valid = (1e-140..=1e140).contains(&value);
            ensure!(is_valid, Option, "{sigma} must be from 1e-140 to 1e140, got {value:?}"; sigma = Parameter::Sigma);
        }
        if let Some(Radius::Fixed(value)) = self.radius {
            ensure!(value > 0.0, Option, "{radius} must be positive, got {value}"; radius = Parameter::Radius);
        }
        let is_valid = self
            .intrinsic_dimension
            .is_none_or(|dimension| (1..=limits::MAX_DIMENSIONS).contains(&dimension));
        ensure!(is_valid, Option, "{dimension} must be from 1 to {}", limits::MAX_DIMENSIONS; dimension = Parameter::IntrinsicDimension);
        ensure!(self.knn != Some(0), Option, "{knn} must be at least 1"; knn = Parameter::Knn);
        Ok(())
    }

    /// Whether an option is a length in the units of the points, which are then coordinates.
    pub(crate) fn has_length(&self) -> bool {
        self.sigma.is_some() || self.radius.is_some()
    }

    pub(crate) fn requests_gaussian(&self) -> bool {
        self.sigma.is_some()
            || self.radius.is_some()
            || self.weights.is_some()
            || self.intrinsic_dimension.is_some()
    }
}
