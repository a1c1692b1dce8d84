//! Points in d dimensions.

use std::borrow::Cow;
use std::sync::OnceLock;

use rand::RngExt;
use rayon::prelude::*;
use sprs::CsMatViewI;

use super::Metric;
use super::coordinates::{Coordinates, Scalar, with_values};
use super::sparse::SparsePattern;
use crate::Result;
use crate::error::{bail, ensure};
use crate::limits::{self, MAX_DIMENSIONS, MAX_POINTS, MAX_SPARSE_DIMENSIONS};
use crate::numeric::parallel;
use crate::numeric::simd::vectorized;

/// Larger coordinates would overflow a squared distance.
const MAX_COORDINATE: f64 = 1e150;
/// Points of at most this dimension are stored as f64, which the tree and the grid read directly.
const MAX_WIDENED_DIM: usize = 8;

/// A non-empty set of points with finite coordinates in row-major order, owned or borrowed.
///
/// ```
/// let points = graphband::Points::new(vec![0.0, 0.0, 3.0, 4.0], 2)?;
/// assert_eq!((points.len(), points.row(1)), (2, &[3.0, 4.0][..]));
/// # Ok::<(), graphband::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Points<'a> {
    /// All coordinates, or the nonzeros of `pattern`.
    values: Coordinates<'a>,
    pub(super) pattern: Option<SparsePattern>,
    /// The factor of each row: its inverse norm under the cosine metric. Empty if `values` needs none.
    row_scales: Vec<f64>,
    /// The scaled values as f64, computed on demand by [`Points::coordinates`].
    widened: OnceLock<Vec<f64>>,
    dim: usize,
    pub(super) metric: Metric,
}

#[expect(clippy::len_without_is_empty, reason = "there is always a point")]
impl<'a> Points<'a> {
    /// Validates `coordinates`, a row-major matrix with `dim` columns.
    pub fn new(coordinates: impl Into<Cow<'a, [f64]>>, dim: usize) -> Result<Self> {
        Self::from_coordinates(Coordinates::F64(coordinates.into()), dim)
    }

    /// As [`Points::new`], for f64, f32, f16, u8 or i8. Nearest-neighbour searches read them in that type.
    ///
    /// ```
    /// let pixels = vec![7_u8; 3 * 784];
    /// assert_eq!(graphband::Points::from_coordinates(&pixels[..], 784)?.len(), 3);
    /// # Ok::<(), graphband::Error>(())
    /// ```
    #[expect(clippy::useless_conversion, reason = "it is needed for the types other than f64")]
    pub fn from_coordinates(coordinates: impl Into<Coordinates<'a>>, dim: usize) -> Result<Self> {
        let values = coordinates.into();
        let count = values.len();
        ensure!(
            (1..=MAX_DIMENSIONS).contains(&dim),
            Input,
            "dimension {dim} is not in 1 to {MAX_DIMENSIONS}"
        );
        ensure!(count > 0, Input, "there are no points");
        ensure!(count % dim == 0, Input, "coordinates has length {count}, expected a multiple of {dim}");
        ensure!(count / dim <= MAX_POINTS, Input, "{} points exceed the limit of {MAX_POINTS}", count / dim);
        let invalid = match &values {
            Coordinates::U8(_) | Coordinates::I8(_) => None,
            Coordinates::F64(values) => parallel::find_first_failing(values, |x| x.abs() <= MAX_COORDINATE),
            Coordinates::F32(values) => parallel::find_first_failing(values, |x| x.is_finite()),
            Coordinates::F16(values) => parallel::find_first_failing(values, |x| x.is_finite()),
        };
        if let Some(index) = invalid {
            check_coordinate(
                index / dim,
                index % dim,
                with_values!(&values, values => f64::from(values[index])),
            )?;
        }
        Ok(Self::assemble(values, None, Vec::new(), dim, Metric::Euclidean))
    }

    /// The rows of a sparse matrix, such as TF-IDF features. In a nearest-neighbour graph an empty row is
    /// isolated, and under the cosine metric two rows are joined only if their dot product is positive.
    pub fn from_sparse(matrix: CsMatViewI<f64, u32, usize>) -> Result<Self> {
        if matrix.is_csc() {
            return Self::from_sparse(matrix.to_csr().view());
        }
        let (n, dim) = matrix.shape();
        ensure!(n > 0, Input, "there are no points");
        ensure!(
            (1..=MAX_SPARSE_DIMENSIONS).contains(&dim),
            Input,
            "dimension {dim} is not in 1 to {MAX_SPARSE_DIMENSIONS}"
        );
        ensure!(
            n.max(matrix.nnz()) <= MAX_POINTS,
            Input,
            "rows or nonzeros exceed the limit of {MAX_POINTS}"
        );
        let mut pattern = SparsePattern { offsets: vec![0], columns: Vec::with_capacity(matrix.nnz()) };
        let mut values = Vec::with_capacity(matrix.nnz());
        for (row, entries) in matrix.outer_iterator().enumerate() {
            for (column, &value) in entries.iter().filter(|(_, value)| **value != 0.0) {
                check_coordinate(row, column, value)?;
                pattern.columns.push(column as u32);
                values.push(value);
            }
            pattern.offsets.push(values.len());
        }
        Ok(Self::assemble(values.into(), Some(pattern), Vec::new(), dim, Metric::Euclidean))
    }

    fn assemble(
        values: Coordinates<'a>,
        pattern: Option<SparsePattern>,
        row_scales: Vec<f64>,
        dim: usize,
        metric: Metric,
    ) -> Self {
        let mut points = Self { values, pattern, row_scales, widened: OnceLock::new(), dim, metric };
        if dim <= MAX_WIDENED_DIM && !points.is_sparse() && points.get_plain_values().is_none() {
            points.values = points.widen().into();
            points.row_scales = Vec::new();
        }
        points
    }

    /// The same points under another metric. Their coordinates become those of its embedding:
    /// unit vectors for the cosine, and kilometres from the Earth's centre for the haversine.
    pub fn with_metric(self, metric: Metric) -> Result<Self> {
        if metric == self.metric {
            return Ok(self);
        }
        ensure!(self.metric == Metric::Euclidean, Option, "the points have a metric already");
        if metric == Metric::Haversine {
            ensure!(self.dim == 2, Input, "the haversine metric requires 2 columns, latitude and longitude, got {}; select them with {columns}",
                self.dim; columns = crate::Parameter::Columns);
            return Ok(Self::assemble(
                Metric::embed_on_earth(self.coordinates())?.into(),
                None,
                Vec::new(),
                3,
                metric,
            ));
        }
        let origin = vec![0.0; if self.is_sparse() { 0 } else { self.dim }];
        let compute_squared_norm = |nonzeros: &mut Vec<_>, row| match self.is_sparse() {
            true => self.read_nonzeros(row, nonzeros).iter().map(|(_, value)| value * value).sum(),
            false => self.compute_squared_distance(row, &origin),
        };
        let norms =
            (0..self.len()).into_par_iter().with_min_len(1024).map_init(Vec::new, compute_squared_norm);
        let scales: Vec<f64> = norms.map(|squared: f64| squared.sqrt().recip()).collect();
        if let Some(row) = (0..self.len()).find(|&row| scales[row].is_infinite() && !self.is_empty_row(row)) {
            bail!(Input, "row {row} is all zeros, so its cosine distance is undefined");
        }
        Ok(Self::assemble(self.values, self.pattern, scales, self.dim, metric))
    }

    /// The distance metric.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The dimension d of the Gaussian kernel: that of the data, not of the metric's embedding.
    pub(crate) fn kernel_dim(&self) -> usize {
        if self.metric == Metric::Haversine { 2 } else { self.dim }
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.pattern
            .as_ref()
            .map_or_else(|| self.values.len() / self.dim, |pattern| pattern.offsets.len() - 1)
    }

    /// Whether the points come from [`Points::from_sparse`].
    pub fn is_sparse(&self) -> bool {
        self.pattern.is_some()
    }

    /// Whether a row of sparse points has no nonzero.
    pub(crate) fn is_empty_row(&self, row: usize) -> bool {
        self.pattern.as_ref().is_some_and(|pattern| pattern.get_range(row).is_empty())
    }

    /// Fails if a dense f64 copy would not fit in memory, unless the points are stored as one.
    pub(crate) fn ensure_dense_memory(&self) -> Result<()> {
        let count = if self.get_plain_values().is_some() { 0.0 } else { self.len() as f64 * self.dim as f64 };
        limits::ensure_memory(8.0 * count, "a dense f64 copy of the points", "use fewer features")
    }

    /// A copy that owns its coordinates, in the same type.
    pub fn to_owned_points(&self) -> Points<'static> {
        self.gather_rows(&Vec::from_iter(0..self.len() as u32))
    }

    /// The same points, with their coordinates borrowed.
    pub(crate) fn to_borrowed(&self) -> Points<'_> {
        let values = with_values!(&self.values, values => Coordinates::from(&values[..]));
        Points::assemble(values, self.pattern.clone(), self.row_scales.clone(), self.dim, self.metric)
    }

    /// The number of coordinates of a point.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// All coordinates in row-major order. For points that are sparse, of another type or under the cosine
    /// metric, the first call of this, [`Points::row`] or [`Points::rows`] makes an f64 copy, and keeps it.
    #[inline]
    pub fn coordinates(&self) -> &[f64] {
        self.get_plain_values().unwrap_or_else(|| self.widened.get_or_init(|| self.widen()))
    }

    /// The coordinates of one point.
    #[inline]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.coordinates()[row * self.dim..][..self.dim]
    }

    /// An iterator over the points.
    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.coordinates().chunks_exact(self.dim)
    }

    /// The coordinates of consecutive `rows`, converted in `buffer` if they are not stored as plain f64.
    #[inline]
    pub(crate) fn read_rows<'b>(
        &'b self,
        rows: std::ops::Range<usize>,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        match self.get_plain_values() {
            Some(values) => &values[rows.start * self.dim..rows.end * self.dim],
            None => self.convert_rows(rows, buffer),
        }
    }

    /// As [`Points::read_rows`], for one row.
    #[inline]
    pub(crate) fn read_row<'b>(&'b self, row: usize, buffer: &'b mut Vec<f64>) -> &'b [f64] {
        self.read_rows(row..row + 1, buffer)
    }

    /// The column and value of each nonzero of a row, in ascending order.
    pub(crate) fn read_nonzeros<'b>(&self, row: usize, output: &'b mut Vec<(u32, f64)>) -> &'b [(u32, f64)] {
        output.clear();
        match (&self.pattern, &self.values) {
            (Some(pattern), Coordinates::F64(values)) => {
                let scale = self.get_row_scale(row);
                output.extend(
                    pattern.get_range(row).map(|entry| (pattern.columns[entry], values[entry] * scale)),
                );
            }
            _ => output.extend(
                (0..).zip(self.read_row(row, &mut Vec::new()).iter().copied()).filter(|entry| entry.1 != 0.0),
            ),
        }
        output
    }

    /// The stored values of dense points, which [`Points::get_row_scale`] multiplies.
    pub(crate) fn get_values(&self) -> &Coordinates<'a> {
        &self.values
    }

    #[inline]
    pub(crate) fn get_row_scale(&self, row: usize) -> f64 {
        self.row_scales.get(row).copied().unwrap_or(1.0)
    }

    /// A Bernoulli sample of the rows with an expected size of at most `max_count`.
    pub(crate) fn subsample_rows(&self, max_count: usize) -> Points<'static> {
        let probability = max_count as f64 / self.len() as f64;
        let mut stream = crate::numeric::random::stream(0, 0);
        let mut draw_gap = || {
            if probability < 0.9 { (1.0 - stream.random::<f64>()).ln() / (-probability).ln_1p() } else { 0.0 }
        };
        let rows = std::iter::successors(Some(0), |row| Some(row + 1 + draw_gap() as usize));
        self.gather_rows(&rows.take_while(|&row| row < self.len()).map(|row| row as u32).collect::<Vec<_>>())
    }

    /// A copy of `rows`, which must not be empty, in the given order and the same type.
    pub(crate) fn gather_rows(&self, rows: &[u32]) -> Points<'static> {
        let scales = rows.iter().map_while(|&row| self.row_scales.get(row as usize).copied());
        let (pattern, entries) = self.pattern.as_ref().map(|pattern| pattern.gather_rows(rows)).unzip();
        let values = match entries {
            Some(entries) => self.values.gather_rows(&entries, 1),
            None => self.values.gather_rows(rows, self.dim),
        };
        Points::assemble(values, pattern, scales.collect(), self.dim, self.metric)
    }

    #[inline]
    pub(crate) fn get_plain_values(&self) -> Option<&[f64]> {
        match &self.values {
            Coordinates::F64(values) if self.row_scales.is_empty() && self.pattern.is_none() => Some(values),
            _ => None,
        }
    }

    /// Sequential, because a rayon task that waits for `widened` could otherwise deadlock.
    fn widen(&self) -> Vec<f64> {
        let mut buffer = Vec::new();
        self.convert_rows(0..self.len(), &mut buffer);
        buffer
    }

    /// Writes the coordinates of consecutive `rows` to `buffer`.
    pub(crate) fn convert_rows<'b>(
        &self,
        rows: std::ops::Range<usize>,
        buffer: &'b mut Vec<f64>,
    ) -> &'b [f64] {
        buffer.resize(rows.len() * self.dim, 0.0);
        if self.is_sparse() {
            buffer.fill(0.0);
            for (row, output) in rows.zip(buffer.chunks_exact_mut(self.dim)) {
                self.read_nonzeros(row, &mut Vec::new())
                    .iter()
                    .for_each(|&(column, value)| output[column as usize] = value);
            }
            return buffer;
        }
        with_values!(&self.values, values => vectorized!(_simd => {
            for (row, output) in rows.zip(buffer.chunks_exact_mut(self.dim)) {
                let scale = self.get_row_scale(row);
                for (target, x) in output.iter_mut().zip(&values[row * self.dim..]) {
                    *target = x.to_double() * scale;
                }
            }
        }));
        buffer
    }
}

impl PartialEq for Points<'_> {
    /// Compares the coordinates as numbers, whatever their type.
    fn eq(&self, other: &Self) -> bool {
        let [mut buffer, mut other_buffer] = [Vec::new(), Vec::new()];
        (self.len(), self.metric) == (other.len(), other.metric)
            && (0..self.len())
                .all(|row| self.read_row(row, &mut buffer) == other.read_row(row, &mut other_buffer))
    }
}

fn check_coordinate(row: usize, column: usize, value: f64) -> Result<()> {
    ensure!(
        value.abs() <= MAX_COORDINATE,
        Input,
        "row {row}, column {column} is {value:?}, expected a finite coordinate within ±{MAX_COORDINATE:e}"
    );
    Ok(())
}
