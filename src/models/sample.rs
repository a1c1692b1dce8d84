//! Parallel sampling, with results that do not depend on the thread count.

use std::f64::consts::PI;

use rand::RngExt;

use rayon::prelude::*;

use super::boundary::Boundary;
use super::component::Shape;
use super::model::Model;
use super::normal::ZIGGURAT;
use crate::error::ensure;
use crate::limits::{self, MAX_POINTS};
use crate::numeric::random::{Stream, stream};
use crate::progress::Stage;
use crate::{Labels, Points, Result};

/// The points that are drawn from one random stream.
pub(crate) const STREAM_LENGTH: usize = 1 << 14;

/// Points of a [`Model`], with the component of each.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The points. With the same seed, a smaller sample is a prefix of a larger one.
    pub points: Points<'static>,
    /// The points before the embedding, if the model has one.
    native_points: Option<Points<'static>>,
    components: Vec<u8>,
}

impl Model {
    /// Draws `n` independent points.
    pub fn sample(&self, n: usize, seed: u64) -> Result<Sample> {
        let sample = self.sample_native(n, seed)?;
        let Some(target_dim) = self.embedding else { return Ok(sample) };
        // The lowest frequencies of the DCT-IV are orthonormal, and have no zero entry.
        let get_entry = |row: usize, axis: usize| {
            (2.0 / target_dim as f64).sqrt()
                * (PI / target_dim as f64 * (row as f64 + 0.5) * (axis as f64 + 0.5)).cos()
        };
        let basis = Vec::from_iter(
            (0..target_dim).flat_map(|row| (0..self.dim).map(move |axis| get_entry(row, axis))),
        );
        limits::ensure_memory(8.0 * n as f64 * target_dim as f64, "the embedded sample", "decrease n")?;
        let embed = |x| {
            basis
                .chunks(self.dim)
                .map(move |row| row.iter().zip(x).map(|(a, b): (_, &f64)| a * b).sum::<f64>())
        };
        let points = Points::new(Vec::from_iter(sample.points.rows().flat_map(embed)), target_dim)?;
        Ok(Sample { points, native_points: Some(sample.points), components: sample.components })
    }

    /// The sample before the embedding, which has the same distances.
    pub(crate) fn sample_native(&self, n: usize, seed: u64) -> Result<Sample> {
        let (points, components) = generate_streams(n, self.dim, seed, |random, points, tags| {
            self.draw_points(random, points, tags)
        })?;
        Ok(Sample { points, native_points: None, components })
    }

    /// Fills in points, and the component of each.
    pub(crate) fn draw_points(&self, random: &mut Stream, coordinates: &mut [f64], components: &mut [u8]) {
        if self.dim <= 3 && self.components.iter().all(|component| matches!(component.shape, Shape::Gaussian))
        {
            let draw = [Self::draw_gaussians::<1>, Self::draw_gaussians::<2>, Self::draw_gaussians::<3>];
            return draw[self.dim - 1](self, random, coordinates, components);
        }
        for (point, component) in coordinates.chunks_exact_mut(self.dim).zip(components) {
            *component = self.choose_component(random.random());
            point.copy_from_slice(&self.components[usize::from(*component)].draw_point(random).0[..self.dim]);
        }
    }

    /// The same points as the general loop, with fixed-size arithmetic and no unpredictable branch.
    fn draw_gaussians<const DIM: usize>(
        &self,
        random: &mut Stream,
        coordinates: &mut [f64],
        components: &mut [u8],
    ) {
        let ziggurat = &*ZIGGURAT;
        let points = coordinates.as_chunks_mut::<DIM>().0;
        // A copy, so that the state stays in registers.
        let mut local_random = random.clone();
        for row in 0..points.len() {
            components[row] = self.choose_component(local_random.random());
            for z in &mut points[row] {
                *z = ziggurat.draw_normal(&mut local_random);
            }
        }
        *random = local_random;
        for row in 0..points.len() {
            let component = &self.components[usize::from(components[row])];
            let factor = &component.factor[..DIM];
            let z = points[row];
            for axis in 0..DIM {
                points[row][axis] = component.mean.0[axis] + factor[axis].dot_slice(&z[..axis + 1]);
            }
        }
    }

    #[inline(always)]
    fn choose_component(&self, mut uniform: f64) -> u8 {
        let mut index = 0;
        for component in &self.components[..self.components.len() - 1] {
            uniform -= component.weight;
            index += u8::from(uniform >= 0.0);
        }
        index
    }
}

impl Sample {
    /// The signal that is 1 on the class, or on the first of several, and 0 elsewhere.
    pub fn indicator(&self, boundary: &Boundary) -> Vec<f64> {
        self.map_rows(|_, x, component| f64::from(boundary.contains(x, component)))
    }

    /// The labels `1`, `2`, … for the classes and `0` for the rest, on the first `labeled` rows.
    pub fn labels(&self, boundary: &Boundary, labeled: usize) -> Result<Labels> {
        let classes = boundary.classes();
        let codes = self.map_rows(|row, x, component| match row < labeled {
            true => classes
                .iter()
                .position(|class| class.contains(x, component))
                .map_or(0, |index| index as u32 + 1),
            false => Labels::NONE,
        });
        Labels::from_codes((0..=classes.len()).map(|code| code.to_string()).collect(), codes)
    }

    /// The boundary's name on the rows of its class, and no label on the rest.
    #[cfg(feature = "cli")]
    pub(crate) fn to_class_labels(&self, boundary: &Boundary) -> Result<Labels> {
        let codes =
            self.map_rows(|_, x, component| if boundary.contains(x, component) { 0 } else { Labels::NONE });
        Labels::from_codes(vec![boundary.name().into()], codes)
    }

    /// `map(row, native point, component)` for each row.
    fn map_rows<T: Send>(&self, map: impl Fn(usize, &[f64], usize) -> T + Sync) -> Vec<T> {
        let points = self.native_points.as_ref().unwrap_or(&self.points);
        let rows = self.components.par_iter().enumerate().with_min_len(STREAM_LENGTH);
        rows.map(|(row, &component)| map(row, points.row(row), component.into())).collect()
    }
}

/// `n` points that `generate_point` fills in, and what it returns for each.
pub(crate) fn generate_points<T: Copy + Default + Send>(
    n: usize,
    dim: usize,
    seed: u64,
    generate_point: impl Fn(&mut Stream, &mut [f64]) -> T + Sync,
) -> Result<(Points<'static>, Vec<T>)> {
    generate_streams(n, dim, seed, |random, points, tags| {
        points.chunks_exact_mut(dim).zip(tags).for_each(|(point, tag)| *tag = generate_point(random, point));
    })
}

fn generate_streams<T: Copy + Default + Send>(
    n: usize,
    dim: usize,
    seed: u64,
    fill: impl Fn(&mut Stream, &mut [f64], &mut [T]) + Sync,
) -> Result<(Points<'static>, Vec<T>)> {
    ensure!((1..=MAX_POINTS).contains(&n), Option, "a sample has 1 to {MAX_POINTS} points, got {n}");
    let bytes = n as f64 * (8 * dim + size_of::<T>()) as f64;
    limits::ensure_memory(bytes, &format!("a sample of {n} points"), "decrease n")?;
    let mut coordinates = vec![0.0; n * dim];
    let mut tags = vec![T::default(); n];
    let stage = Stage::start("drawing points", n);
    let chunks = coordinates.par_chunks_mut(STREAM_LENGTH * dim).zip(tags.par_chunks_mut(STREAM_LENGTH));
    chunks.enumerate().try_for_each(|(index, (points, tags))| {
        fill(&mut stream(seed, index as u64), points, tags);
        stage.advance(tags.len())
    })?;
    Ok((Points::new(coordinates, dim)?, tags))
}
