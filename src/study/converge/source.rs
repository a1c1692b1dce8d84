//! The points and classes of a sweep.

use rand::RngExt;
use serde_json::{Value, json};

use crate::error::ensure;
use crate::models::{Boundary, Model, Theory};
use crate::numeric::random;
use crate::{Labels, Points, Result};

/// A model, which has a theory, or a table of labelled points to subsample.
pub struct SweepSource<'a> {
    pub(super) kind: SourceKind<'a>,
    /// Points like those of every run, from which σ and the kind of graph are chosen.
    pub(super) pilot_points: Points<'a>,
    pub(super) classes: Vec<SweepClass>,
}

pub(super) enum SourceKind<'a> {
    Model(&'a Model, Vec<&'a Boundary>),
    /// With the checksum of the points and the given labels.
    Table(Labels, u32),
}

pub(super) struct SweepClass {
    pub name: String,
    /// Whether its cut is proportional to σ. That is assumed for the classes of a table.
    pub is_separable: bool,
    pub theory: Option<Theory>,
}

impl<'a> SweepSource<'a> {
    /// New points of the model for each run, with the classes of `boundaries`.
    pub fn model(model: &'a Model, boundaries: &[&'a Boundary]) -> Result<Self> {
        let boundaries = Vec::from_iter(boundaries.iter().flat_map(|boundary| boundary.classes()));
        let names: Vec<&str> = boundaries.iter().map(|boundary| boundary.name()).collect();
        let is_distinct = (0..names.len()).all(|index| !names[..index].contains(&names[index]));
        ensure!(is_distinct, Option, "a boundary is named twice");
        let classes = boundaries.iter().map(|boundary| {
            let theory = Theory::new_if_adjacent(model, boundary)?;
            Ok(SweepClass { name: boundary.name().into(), is_separable: boundary.is_separable(), theory })
        });
        let classes = classes.collect::<Result<_>>()?;
        let pilot_points = model.sample_native(1 << 16, 0)?.points;
        Ok(Self { kind: SourceKind::Model(model, boundaries), pilot_points, classes })
    }

    /// Rows drawn without replacement. An unlabelled row is outside each class.
    pub fn subsamples(points: Points<'a>, labels: Labels, checksum: u32) -> Result<Self> {
        ensure!(points.len() > 1, Input, "a sweep requires at least 2 labelled points");
        let create_class =
            |name: &String| SweepClass { name: name.clone(), is_separable: true, theory: None };
        let classes = labels.names().iter().map(create_class).collect();
        Ok(Self { kind: SourceKind::Table(labels, checksum), pilot_points: points, classes })
    }

    /// Identifies a table by its given labels, since predicted ones can change between releases.
    pub fn compute_checksum(points: &Points, labels: &Labels) -> u32 {
        let mut checksum = flate2::Crc::new();
        checksum.update(bytemuck::cast_slice(points.coordinates()));
        checksum.update(bytemuck::cast_slice(labels.codes()));
        checksum.update(json!(labels.names()).to_string().as_bytes());
        checksum.sum()
    }

    /// The rows of the table. `None` for a model.
    pub(super) fn get_row_count(&self) -> Option<usize> {
        matches!(self.kind, SourceKind::Table(..)).then(|| self.pilot_points.len())
    }

    /// The dimension of the density, which is below that of the points on a surface.
    pub(super) fn get_intrinsic_dim(&self) -> usize {
        match self.kind {
            SourceKind::Model(model, _) => model.intrinsic_dim(),
            SourceKind::Table(..) => self.pilot_points.kernel_dim(),
        }
    }

    /// Sizes that show a trend within seconds. For a table they fall by factors of 4 from its row count.
    pub(super) fn choose_sizes(&self) -> Vec<usize> {
        match self.get_row_count() {
            Some(count) => [count / 64, count / 16, count / 4, count]
                .into_iter()
                .filter(|&n| n >= count.min(100))
                .collect(),
            None if self.pilot_points.dim() > 3 => vec![4000, 20_000, 100_000],
            None => vec![10_000, 100_000, 1_000_000],
        }
    }

    /// `n` points, and their classes. Those of a model can overlap, so each has its own labels.
    pub(super) fn draw_sample(&self, n: usize, seed: u64) -> Result<(Points<'static>, Vec<Labels>)> {
        match &self.kind {
            SourceKind::Model(model, boundaries) => {
                let sample = model.sample_native(n, seed)?;
                let labels = boundaries
                    .iter()
                    .map(|boundary| sample.to_class_labels(boundary))
                    .collect::<Result<_>>()?;
                Ok((sample.points, labels))
            }
            SourceKind::Table(labels, _) => {
                let rows = sample_rows(n, labels.len(), seed);
                Ok((self.pilot_points.gather_rows(&rows), vec![labels.gather_rows(&rows)?]))
            }
        }
    }

    /// Identifies this source in the settings of a directory.
    pub(super) fn compute_identity(&self) -> Value {
        let classes = json!(Vec::from_iter(self.classes.iter().map(|class| &class.name)));
        match &self.kind {
            SourceKind::Model(model, _) => json!({ "model": model.definition, "boundaries": classes }),
            SourceKind::Table(labels, checksum) => json!({ "rows": labels.len(), "crc32": checksum }),
        }
    }
}

/// A uniform random subset of `count` rows, in ascending order.
fn sample_rows(count: usize, row_count: usize, seed: u64) -> Vec<u32> {
    let mut random = random::stream(seed, 0);
    let mut rows = Vec::with_capacity(count);
    for row in 0..row_count {
        if random.random::<f64>() * ((row_count - row) as f64) < (count - rows.len()) as f64 {
            rows.push(row as u32);
        }
    }
    rows
}
