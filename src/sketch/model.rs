//! Sketches of a model's points, which are drawn, accumulated and dropped.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::cells::MIN_LEVEL;
use super::data::Sketch;
use super::window::CellWindow;
use crate::models::{Boundary, Model, STREAM_LENGTH};
use crate::numeric::random::stream;
use crate::progress::Stage;
use crate::{Labels, Result};

/// Points drawn at a time, so that they stay in the L1 cache.
const BATCH_SIZE: usize = 512;
/// Fewer points do not justify another thread's table.
const MIN_POINTS_PER_THREAD: usize = 1 << 20;

impl Sketch {
    /// The most boundaries of one sketch. It has a class for each pattern of memberships.
    pub(crate) const MAX_BOUNDARIES: usize = 15;

    /// The sketch of part `part[0]` of `part[1]` of the points of `model.sample(n, seed)`. A class's name is
    /// the bit pattern of its memberships in `boundaries`.
    pub(crate) fn from_model(
        model: &Model,
        boundaries: &[&Boundary],
        n: usize,
        seed: u64,
        sigma: f64,
        part: [usize; 2],
    ) -> Result<Self> {
        let stream_count = n.div_ceil(STREAM_LENGTH) as u128;
        let [first, end] =
            [part[0], part[0] + 1].map(|index| (stream_count * index as u128 / part[1] as u128) as usize);
        let get_rows = |index: usize| index * STREAM_LENGTH..n.min((index + 1) * STREAM_LENGTH);
        let stage = Stage::start("sketching", (end - first) * STREAM_LENGTH);
        let next_stream = AtomicUsize::new(first);
        let run_thread = |_| {
            let mut sketch = Self::new(sigma, model.native_dim())?;
            sketch.names.extend((0..1 << boundaries.len()).map(|pattern: u32| pattern.to_string()));
            let mut window = None;
            for index in
                std::iter::repeat_with(|| next_stream.fetch_add(1, Relaxed)).take_while(|&index| index < end)
            {
                sketch.add_stream(model, boundaries, seed, get_rows(index), &mut window)?;
                stage.advance(STREAM_LENGTH)?;
            }
            window.map(|window| window.flush(&mut sketch.table)).transpose()?;
            Ok(sketch)
        };
        let thread_count =
            ((end - first) * STREAM_LENGTH / MIN_POINTS_PER_THREAD).clamp(1, rayon::current_num_threads());
        let merge = |mut sketch: Self, other: Self| sketch.merge(&other).map(|()| sketch);
        let merged = (0..thread_count).into_par_iter().map(run_thread).try_reduce_with(merge);
        merged.unwrap_or_else(|| Self::new(sigma, model.native_dim()))
    }

    /// For each boundary, the labels of this sketch's class codes.
    pub(crate) fn label_boundaries(&self, boundaries: &[&Boundary]) -> Result<Vec<Labels>> {
        label_patterns(&Vec::from_iter(self.names.iter().map(|name| name.parse().unwrap_or(0))), boundaries)
    }

    fn add_stream(
        &mut self,
        model: &Model,
        boundaries: &[&Boundary],
        seed: u64,
        rows: Range<usize>,
        window: &mut Option<CellWindow>,
    ) -> Result<()> {
        let dim = model.native_dim();
        let mut random = stream(seed, (rows.start / STREAM_LENGTH) as u64);
        let mut coordinates = [0.0; 3 * BATCH_SIZE];
        let mut components = [0; BATCH_SIZE];
        for start in rows.clone().step_by(BATCH_SIZE) {
            let count = BATCH_SIZE.min(rows.end - start);
            let coordinates = &mut coordinates[..count * dim];
            model.draw_points(&mut random, coordinates, &mut components[..count]);
            // The code of a pattern is the pattern plus 1.
            let mut codes = [1; BATCH_SIZE];
            for (bit, boundary) in boundaries.iter().enumerate() {
                boundary.add_memberships(coordinates, &components[..count], 1 << bit, &mut codes);
            }
            let points = coordinates.as_chunks().0;
            if window.is_none() && dim == 2 && self.table.level == MIN_LEVEL {
                *window = CellWindow::new(points, self.get_cell_width(0).recip());
            }
            match window {
                Some(window) => {
                    self.row_count += count as u64;
                    window.add_points(points, &codes[..count], &mut self.table)?;
                }
                None => self.add_points(coordinates, &codes[..count])?,
            }
        }
        Ok(())
    }
}

/// For each boundary, labels with its name on the `patterns` that have its bit.
pub fn label_patterns(patterns: &[u32], boundaries: &[&Boundary]) -> Result<Vec<Labels>> {
    let label = |(bit, boundary): (usize, &&Boundary)| {
        Labels::from_names(
            patterns.iter().map(|pattern| (pattern >> bit & 1 == 1).then_some(boundary.name())),
        )
    };
    boundaries.iter().enumerate().map(label).collect()
}
