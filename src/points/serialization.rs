//! Points in a model file. Deserialization validates them as the constructors do.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sprs::CsMatViewI;

use super::coordinates::{Coordinates, Scalar, with_values};
use super::metric::Metric;
use super::point_set::Points;
use crate::error::{bail, ensure};

#[derive(Serialize, Deserialize)]
enum StoredValues {
    Double(Vec<f64>),
    /// Every narrower type fits exactly.
    Single(Vec<f32>),
    /// The row offsets, columns and values of a CSR matrix.
    Sparse(Vec<usize>, Vec<u32>, Vec<f64>),
}

impl Serialize for Points<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = match (&self.pattern, self.get_values()) {
            (Some(pattern), Coordinates::F64(values)) => {
                StoredValues::Sparse(pattern.offsets.clone(), pattern.columns.clone(), values.to_vec())
            }
            (_, Coordinates::F64(values)) => StoredValues::Double(values.to_vec()),
            (_, values) => StoredValues::Single(
                with_values!(values, values => values.iter().map(|x| x.to_single()).collect()),
            ),
        };
        (self.dim(), self.metric(), values).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Points<'static> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (dim, metric, values) = Deserialize::deserialize(deserializer)?;
        restore_points(dim, metric, values).map_err(serde::de::Error::custom)
    }
}

fn restore_points(dim: usize, metric: Metric, values: StoredValues) -> crate::Result<Points<'static>> {
    let mut points = match values {
        StoredValues::Double(values) => Points::new(values, dim)?,
        StoredValues::Single(values) => Points::from_coordinates(values, dim)?,
        StoredValues::Sparse(offsets, columns, values) => {
            let shape = (offsets.len().saturating_sub(1), dim);
            let matrix = (offsets.first() == Some(&0))
                .then(|| CsMatViewI::try_new(shape, &offsets, &columns, &values));
            let Some(Ok(matrix)) = matrix else { bail!(Input, "invalid CSR matrix") };
            Points::from_sparse(matrix)?
        }
    };
    if metric != Metric::Haversine {
        return points.with_metric(metric);
    }
    // The coordinates are those of the embedding already.
    ensure!(dim == 3 && !points.is_sparse(), Input, "haversine points have 3 coordinates, got {dim}");
    points.metric = metric;
    Ok(points)
}
