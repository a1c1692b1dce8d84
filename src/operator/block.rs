//! Blocks of vectors, and the operations in which all solvers are written.

use std::ops::Range;

use rand::RngExt;

use super::panel::{Panel, PanelProducts, PanelUpdate, WIDTH};
use crate::numeric::random;

/// A coefficient of an [`Update`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coefficient<'a> {
    /// The same value for every column.
    Uniform(f64),
    /// One value per column.
    PerColumn(&'a [f64]),
}

impl Coefficient<'_> {
    /// The value for a column, or 0 past the last.
    pub fn get(self, column: usize) -> f64 {
        match self {
            Self::Uniform(value) => value,
            Self::PerColumn(values) => values.get(column).copied().unwrap_or(0.0),
        }
    }
}

impl From<f64> for Coefficient<'_> {
    fn from(value: f64) -> Self {
        Self::Uniform(value)
    }
}

impl<'a> From<&'a Vec<f64>> for Coefficient<'a> {
    fn from(values: &'a Vec<f64>) -> Self {
        Self::PerColumn(values)
    }
}

/// The coefficients `[a, b, c]` of y ← a·p + b·x + c·y.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a>(pub [Coefficient<'a>; 3]);

impl<'a> Update<'a> {
    /// y ← p.
    pub const PRODUCT: Self = Self([Coefficient::Uniform(1.0), Self::ZERO, Self::ZERO]);
    const ZERO: Coefficient<'a> = Coefficient::Uniform(0.0);

    /// Each coefficient is a number, or a reference to a vector with one value per column.
    pub fn new<A, B, C>(a: A, b: B, c: C) -> Self
    where
        A: Into<Coefficient<'a>>,
        B: Into<Coefficient<'a>>,
        C: Into<Coefficient<'a>>,
    {
        Self([a.into(), b.into(), c.into()])
    }

    /// Whether it is y ← p, which an operator can write to y without a scratch block.
    pub(crate) fn is_product(&self) -> bool {
        self.0 == Self::PRODUCT.0
    }
}

/// The inner products of each column after an update.
#[derive(Clone, Debug, Default)]
pub struct InnerProducts {
    /// x·y.
    pub xy: Vec<f64>,
    /// y·y.
    pub yy: Vec<f64>,
}

/// The distribution of the entries of a random block.
#[derive(Clone, Copy)]
pub enum Distribution {
    /// ±1.
    Rademacher,
    /// Uniform on [-1, 1].
    Uniform,
    /// Standard normal.
    Normal,
}

/// A tall matrix with any number of columns. Operations on two blocks require equal shapes.
#[derive(Clone)]
pub struct Block {
    pub(crate) panels: Vec<Panel>,
    row_count: usize,
    column_count: usize,
}

impl Block {
    /// A block of zeros.
    pub fn zeros(row_count: usize, column_count: usize) -> Self {
        let create_panel = |first: usize| Panel::zeros(row_count, WIDTH.min(column_count - first));
        Self { panels: (0..column_count).step_by(WIDTH).map(create_panel).collect(), row_count, column_count }
    }

    /// The block of `value(row, column)`, computed in parallel.
    pub fn from_fn(
        row_count: usize,
        column_count: usize,
        value: impl Fn(usize, usize) -> f64 + Sync,
    ) -> Self {
        let mut block = Self::zeros(row_count, column_count);
        for (panel, first) in block.panels.iter_mut().zip((0..).step_by(WIDTH)) {
            panel.update_rows(|row, values| {
                (first..column_count).zip(values).for_each(|(column, target)| *target = value(row, column));
            });
        }
        block
    }

    /// The given columns of a random matrix that depends only on `seed`.
    pub(crate) fn random(row_count: usize, columns: Range<usize>, seed: u64, law: Distribution) -> Self {
        let seeds: Vec<u64> = columns.clone().map(|column| random::derive(seed, column as u64)).collect();
        let bits = |row: usize, column: usize| random::derive(seeds[column], row as u64) as i64 as f64;
        let draw_normals = |column: usize| -> Vec<f64> {
            let stream = random::stream(seed, column as u64);
            stream.sample_iter(rand_distr::StandardNormal).take(row_count).collect()
        };
        let count = columns.len();
        match law {
            Distribution::Rademacher => Self::from_fn(row_count, count, |row, c| bits(row, c).signum()),
            Distribution::Uniform => Self::from_fn(row_count, count, |row, c| bits(row, c) / i64::MAX as f64),
            Distribution::Normal => {
                let normals: Vec<Vec<f64>> = columns.map(draw_normals).collect();
                Self::from_fn(row_count, count, |row, column| normals[column][row])
            }
        }
    }

    /// A block of zeros with the same shape.
    pub fn zeros_like(&self) -> Self {
        Self::zeros(self.row_count, self.column_count)
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// self ← a·p + b·x + c·self.
    pub fn combine(&mut self, p: &Self, x: &Self, update: Update) -> InnerProducts {
        self.update_panels(update, |index, y, update| y.combine(&p.panels[index], &x.panels[index], update))
    }

    /// self ← b·x + c·self.
    pub fn add<'a>(
        &mut self,
        b: impl Into<Coefficient<'a>>,
        x: &Self,
        c: impl Into<Coefficient<'a>>,
    ) -> InnerProducts {
        self.combine(x, x, Update::new(0.0, b, c))
    }

    /// The inner product of each column with the same column of `other`.
    pub fn dot(&self, other: &Self) -> Vec<f64> {
        let products = self.panels.iter().zip(&other.panels).flat_map(|(a, b)| a.dot(b));
        products.take(self.column_count).collect()
    }

    /// Scales each nonzero column to norm 1.
    pub fn normalize_columns(&mut self) {
        self.scale_columns(&compute_inverse_norms(&self.dot(self)));
    }

    /// Multiplies each column by its factor.
    pub fn scale_columns(&mut self, factors: &[f64]) {
        for (panel, factors) in self.panels.iter_mut().zip(factors.chunks(WIDTH)) {
            panel.update_rows(|_, values| {
                values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor)
            });
        }
    }

    /// A copy of the given columns.
    pub fn gather_columns(&self, columns: &[usize]) -> Self {
        Self::from_fn(self.row_count, columns.len(), |row, index| self[(row, columns[index])])
    }

    /// Overwrites a column with `value(row)`.
    pub fn set_column(&mut self, column: usize, value: impl Fn(usize) -> f64 + Sync) {
        self.panels[column / WIDTH].update_rows(|row, values| values[column % WIDTH] = value(row));
    }

    /// A copy of the given rows.
    pub fn gather_rows(&self, rows: &[u32]) -> Self {
        Self::from_fn(rows.len(), self.column_count, |index, column| self[(rows[index] as usize, column)])
    }

    /// Overwrites row `rows[i]` with row i of `source`.
    pub fn scatter_rows(&mut self, rows: &[u32], source: &Self) {
        for (panel, source) in self.panels.iter_mut().zip(&source.panels) {
            let values = &mut *panel.values;
            for (&row, source) in rows.iter().zip(source.values.chunks(panel.width)) {
                values[row as usize * panel.width..][..panel.width].copy_from_slice(source);
            }
        }
    }

    /// Sets the given rows to 0, and returns the squared norm that each column loses.
    pub fn clear_rows(&mut self, rows: &[u32]) -> Vec<f64> {
        let clear_panel = |panel: &mut Panel| {
            let values = &mut *panel.values;
            let mut sums = [0.0; WIDTH];
            for &row in rows {
                let entries = values[row as usize * panel.width..][..panel.width].iter_mut();
                entries.zip(&mut sums).for_each(|(value, sum)| *sum += std::mem::take(value).powi(2));
            }
            sums
        };
        self.panels.iter_mut().flat_map(clear_panel).take(self.column_count).collect()
    }

    /// Calls `work(panel index, panel, its coefficients)` on each panel, and concatenates the inner products.
    pub(crate) fn update_panels(
        &mut self,
        update: Update,
        work: impl Fn(usize, &mut Panel, &PanelUpdate) -> PanelProducts,
    ) -> InnerProducts {
        let mut products = InnerProducts::default();
        for (index, panel) in self.panels.iter_mut().enumerate() {
            let column_of_lane: [usize; WIDTH] =
                std::array::from_fn(|lane| index * WIDTH + lane % panel.width);
            let by_lane = update.0.map(|coefficient| column_of_lane.map(|column| coefficient.get(column)));
            let [xy, yy] = work(index, panel, &by_lane);
            let count = WIDTH.min(self.column_count - index * WIDTH);
            products.xy.extend(&xy[..count]);
            products.yy.extend(&yy[..count]);
        }
        products
    }
}

impl std::ops::Index<(usize, usize)> for Block {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.panels[column / WIDTH].row(row)[column % WIDTH]
    }
}

/// 1/‖x‖ for each column from ‖x‖², or 0 for a zero column.
pub fn compute_inverse_norms(squared_norms: &[f64]) -> Vec<f64> {
    squared_norms.iter().map(|&squared| if squared > 0.0 { squared.sqrt().recip() } else { 0.0 }).collect()
}
