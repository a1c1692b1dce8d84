//! Small dense matrices, for projected problems.

use super::dense;

/// A matrix in row-major order. Either dimension may be 0.
#[derive(Clone)]
pub struct SmallMatrix {
    pub values: Vec<f64>,
    pub row_count: usize,
    pub column_count: usize,
}

impl SmallMatrix {
    pub fn new(values: Vec<f64>, row_count: usize) -> Self {
        Self { column_count: values.len() / row_count.max(1), values, row_count }
    }

    pub fn zeros(row_count: usize, column_count: usize) -> Self {
        Self { values: vec![0.0; row_count * column_count], row_count, column_count }
    }

    pub fn from_fn(row_count: usize, column_count: usize, value: impl Fn(usize, usize) -> f64) -> Self {
        let indices = (0..row_count).flat_map(|row| (0..column_count).map(move |column| (row, column)));
        Self { values: indices.map(|(row, column)| value(row, column)).collect(), row_count, column_count }
    }

    pub fn transpose(&self) -> Self {
        Self::from_fn(self.column_count, self.row_count, |row, column| self[(column, row)])
    }

    /// self·otherᵀ.
    pub fn multiply_transposed(&self, other: &Self) -> Self {
        let mut product = Self::zeros(self.row_count, other.row_count);
        if !self.values.is_empty() && !other.values.is_empty() {
            dense::add_product(&mut product.values, &self.values, &other.values, self.column_count);
        }
        product
    }

    /// B·self·Bᵀ, for a symmetric matrix.
    pub fn project(&self, basis: &Self) -> Self {
        basis.multiply_transposed(self).multiply_transposed(basis)
    }

    /// Scales each nonzero row to norm 1.
    pub fn normalize_rows(mut self) -> Self {
        for row in self.values.chunks_mut(self.column_count.max(1)) {
            let norm = row.iter().map(|x| x * x).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
            row.iter_mut().for_each(|x| *x /= norm);
        }
        self
    }

    /// T with T·self·Tᵀ = I, on the eigenvalues of a Gram matrix that exceed `threshold`.
    pub fn compute_whitening(&self, threshold: f64) -> Option<Self> {
        let dim = self.row_count;
        if dim == 0 {
            return Some(self.clone());
        }
        let (values, vectors) = dense::decompose_symmetric(&self.values, dim)?;
        let rank = values.partition_point(|&value| value > threshold);
        Some(Self::from_fn(rank, dim, |row, column| vectors[row * dim + column] / values[row].sqrt()))
    }
}

impl std::ops::Index<(usize, usize)> for SmallMatrix {
    type Output = f64;

    #[inline]
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.values[row * self.column_count + column]
    }
}
