//! A sketch: its construction, update and merge.

use indexmap::IndexSet;

use super::cells::{BASE_WIDTH, CellTable, MAX_LEVEL, get_class, get_count};
use super::nodes::Nodes;
use crate::error::ensure;
use crate::limits::MAX_CLASSES;
use crate::numeric::parallel::CHUNK;
use crate::progress::Stage;
use crate::{GraphOptions, Labels, Metric, Parameter, Points, Result};

/// A mergeable summary of labelled points in 1 to 3 dimensions, for the complete Gaussian graph of width σ.
///
/// Its contents depend only on the set of rows: not on their order, their partition or the merge order.
///
/// ```
/// use graphband::models::Model;
/// use graphband::sketch::{Sketch, SketchQuery};
///
/// let model = Model::mixture();
/// let mut sketch = Sketch::new(0.1, 2)?;
/// for seed in 0..3 {
///     let sample = model.sample(20_000, seed)?;
///     sketch.update(&sample.points, Some(&sample.labels(model.boundary("S2")?, usize::MAX)?))?;
/// }
/// let analysis = sketch.analyze_classes(&[], &SketchQuery::default())?;
/// assert!((analysis.classes[1].bandwidth.value - 0.25).abs() < 0.02);
/// # Ok::<(), graphband::Error>(())
/// ```
pub struct Sketch {
    pub(super) sigma: f64,
    pub(super) columns: Vec<String>,
    /// The name of each class code. Code 0 has the empty name, and marks unlabelled rows.
    pub(super) names: IndexSet<String>,
    pub(super) row_count: u64,
    pub(super) table: CellTable,
}

impl Sketch {
    /// An empty sketch of `dim` columns, which are named by their indices.
    pub fn new(sigma: f64, dim: usize) -> Result<Self> {
        Self::with_columns(sigma, (0..dim).map(|axis| axis.to_string()).collect())
    }

    /// An empty sketch of named columns.
    pub fn with_columns(sigma: f64, columns: Vec<String>) -> Result<Self> {
        GraphOptions { sigma: Some(sigma), ..GraphOptions::default() }.check()?;
        let dim = columns.len();
        ensure!(
            (1..=3).contains(&dim), Input, "a sketch requires 1 to 3 features, got {dim}; select them with {columns}";
            columns = Parameter::Columns
        );
        Ok(Self {
            sigma,
            columns,
            names: [String::new()].into(),
            row_count: 0,
            table: CellTable::new(dim, MAX_LEVEL),
        })
    }

    /// The kernel width.
    pub fn sigma(&self) -> f64 {
        self.sigma
    }

    /// The names of the features.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The number of rows, labelled or not.
    pub fn row_count(&self) -> u64 {
        self.row_count
    }

    /// The number of occupied cells, counted once for each class.
    pub fn cell_count(&self) -> usize {
        self.table.cell_count
    }

    /// Adds points. Those without a label count towards the density.
    pub fn update(&mut self, points: &Points, labels: Option<&Labels>) -> Result<()> {
        let dim = self.columns.len();
        ensure!(
            points.metric() != Metric::Haversine,
            Option,
            "a sketch does not support the haversine metric"
        );
        ensure!(
            points.dim() == dim,
            Input,
            "the points have {} features, and the sketch has {dim}",
            points.dim()
        );
        let length = labels.map_or(points.len(), Labels::len);
        ensure!(
            length == points.len(),
            Input,
            "labels has length {length}, expected {} (one per point)",
            points.len()
        );
        let codes = self.intern_names(labels.into_iter().flat_map(Labels::names))?;
        let get_code = |row: usize| {
            labels.and_then(|labels| codes.get(labels.codes()[row] as usize)).map_or(0, |&code| code)
        };
        let stage = Stage::start("sketching", points.len());
        for (start, coordinates) in (0..).step_by(CHUNK).zip(points.coordinates().chunks(CHUNK * dim)) {
            let classes = Vec::from_iter((start..start + coordinates.len() / dim).map(get_code));
            self.add_points(coordinates, &classes)?;
            stage.advance(classes.len())?;
        }
        Ok(())
    }

    /// Adds the rows of another sketch with the same σ and columns.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let [sigma, other_sigma] = [self.sigma, other.sigma];
        ensure!(
            sigma == other_sigma,
            Input,
            "cannot merge sketches with different σ: {sigma} and {other_sigma}"
        );
        let [columns, other_columns] = [&self.columns, &other.columns];
        ensure!(
            columns == other_columns,
            Input,
            "cannot merge sketches with different columns: {columns:?} and {other_columns:?}"
        );
        let codes = self.intern_names(&other.names)?;
        if other.table.level < self.table.level {
            self.table = self.table.rebuild(other.table.level, self.table.cell_count)?;
        }
        self.row_count += other.row_count;
        self.table.add_records(other.table.records(), |class| codes[class as usize])
    }

    /// The class of each code. Classes without rows are omitted.
    pub(crate) fn get_labels(&self) -> Result<Labels> {
        let counts = self.count_rows()?;
        let codes =
            (0..).zip(counts).map(|(code, count)| if code > 0 && count > 0 { code } else { Labels::NONE });
        Labels::from_codes(self.names.iter().cloned().collect(), codes.collect())
    }

    /// The number of rows of each code. It fails if a cell's count has overflowed.
    pub(crate) fn count_rows(&self) -> Result<Vec<u64>> {
        let dim = self.table.dim;
        let mut counts = vec![0; self.names.len()];
        self.table
            .records()
            .for_each(|record| counts[get_class(record, dim) as usize] += get_count(record, dim));
        ensure!(
            counts.iter().sum::<u64>() == self.row_count, TooLarge, "a cell of the sketch exceeds 2³² points; decrease {sigma}";
            sigma = Parameter::Sigma
        );
        Ok(counts)
    }

    /// Adds points with class codes, whose names may be set later by [`Self::assign_names`].
    pub(crate) fn add_points(&mut self, coordinates: &[f64], classes: &[u32]) -> Result<()> {
        self.row_count += classes.len() as u64;
        self.table.add_points(coordinates, classes, self.get_cell_width(0).recip())
    }

    /// Names the columns, and gives code i + 1 the class of row i of `labels`.
    #[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command line uses it"))]
    pub(crate) fn assign_names(&mut self, columns: Vec<String>, labels: &Labels) -> Result<()> {
        self.columns = columns;
        let codes = self.intern_names(labels.names())?;
        let map_class = |class: u32| {
            let label = labels.codes().get((class as usize).wrapping_sub(1));
            label.and_then(|&label| codes.get(label as usize)).map_or(0, |&code| code)
        };
        self.table = self.table.map_classes(map_class)?;
        Ok(())
    }

    pub(super) fn get_cell_width(&self, level: u32) -> f64 {
        BASE_WIDTH * self.sigma / f64::from(1 << level)
    }

    pub(super) fn build_nodes(&self, level: u32) -> Result<Nodes> {
        let coarse = (level < self.table.level)
            .then(|| self.table.rebuild(level, self.table.cell_count))
            .transpose()?;
        Ok(Nodes::from_cells(coarse.as_ref().unwrap_or(&self.table), self.get_cell_width(0), &self.names))
    }

    fn intern_names<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) -> Result<Vec<u32>> {
        let codes =
            Vec::from_iter(names.into_iter().map(|name| self.names.insert_full(name.clone()).0 as u32));
        ensure!(
            self.names.len() <= MAX_CLASSES + 1,
            Input,
            "the class count exceeds the limit of {MAX_CLASSES}"
        );
        Ok(codes)
    }
}

impl std::fmt::Debug for Sketch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Sketch(sigma={}, columns={:?}, rows={})", self.sigma, self.columns, self.row_count)
    }
}
