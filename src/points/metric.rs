//! Distance metrics. Each is an embedding in which Euclidean distance gives the same ranking.

use crate::error::ensure;
use crate::{Parameter, Result};

/// The Earth's mean radius in kilometres (IUGG).
const EARTH_RADIUS: f64 = 6371.0088;

/// The distance between two points.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
    serde::Serialize,
    serde::Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Metric {
    /// The Euclidean distance.
    #[default]
    Euclidean,
    /// The Euclidean distance between the normalized points, √(2 - 2·cos angle).
    Cosine,
    /// The great-circle distance in kilometres, between (latitude, longitude) in degrees.
    Haversine,
}

impl Metric {
    /// Earth-centred coordinates in kilometres, from pairs of latitude and longitude in degrees.
    pub(super) fn embed_on_earth(degrees: &[f64]) -> Result<Vec<f64>> {
        let mut embedded = Vec::with_capacity(degrees.len() / 2 * 3);
        for (row, &[latitude, longitude]) in degrees.as_chunks().0.iter().enumerate() {
            ensure!(
                latitude.abs() <= 90.0 && longitude.abs() <= 360.0,
                Input,
                "row {row} is ({latitude}, {longitude}), but the haversine metric requires latitude, then longitude, \
                 in degrees; select and order them with {columns}"; columns = Parameter::Columns
            );
            let (z, ring_radius) = latitude.to_radians().sin_cos();
            let (sin, cos) = longitude.to_radians().sin_cos();
            embedded.extend([ring_radius * cos, ring_radius * sin, z].map(|x| EARTH_RADIUS * x));
        }
        Ok(embedded)
    }

    /// The distance between two points whose embeddings are `chord` apart.
    pub(crate) fn distance(self, chord: f64) -> f64 {
        match self {
            Self::Haversine => 2.0 * EARTH_RADIUS * (chord / (2.0 * EARTH_RADIUS)).min(1.0).asin(),
            _ => chord,
        }
    }

    /// The inverse of [`Metric::distance`].
    pub(crate) fn chord(self, distance: f64) -> f64 {
        match self {
            Self::Haversine if distance >= std::f64::consts::PI * EARTH_RADIUS => f64::INFINITY,
            Self::Haversine => 2.0 * EARTH_RADIUS * (distance / (2.0 * EARTH_RADIUS)).sin(),
            _ => distance,
        }
    }
}
