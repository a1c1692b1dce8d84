//! The definitions, computed the slow and obvious way, and points to try them on.

use std::f64::consts::TAU;

use graphband::{Laplacian, Matrix, Points};
use nalgebra::{DMatrix, DVector};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

pub fn generate_noise(len: usize, seed: u64) -> Vec<f64> {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..len).map(|_| stream.sample(StandardNormal)).collect()
}

/// Two Gaussian blobs, index -1 and 1 on the first axis, moved by `offset` on every axis.
pub fn generate_blobs(n: usize, dim: usize, offset: f64, seed: u64) -> Points<'static> {
    let transform = |(index, z): (usize, f64)| {
        offset + 0.45 * z + if index % dim == 0 { [-1.0, 1.0][index / dim % 2] } else { 0.0 }
    };
    Points::new(generate_noise(n * dim, seed).into_iter().enumerate().map(transform).collect::<Vec<_>>(), dim)
        .unwrap()
}

/// The points with every coordinate changed.
pub fn map_coordinates(points: &Points, change: impl Fn(f64) -> f64) -> Points<'static> {
    Points::new(points.coordinates().iter().map(|&x| change(x)).collect::<Vec<_>>(), points.dim()).unwrap()
}

/// 1 where the first coordinate is above `edge`.
pub fn mark_half_space(points: &Points, edge: f64) -> Vec<f64> {
    points.rows().map(|point| f64::from(point[0] > edge)).collect()
}

pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// |a - b| / |b|.
pub fn compute_relative_error(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    (squared_distance(a, b) / b.iter().map(|b| b * b).sum::<f64>()).sqrt()
}

pub fn export_dense(graph: &Laplacian, matrix: Matrix) -> DMatrix<f64> {
    let mut dense = DMatrix::zeros(graph.len(), graph.len());
    for (&value, (row, column)) in &graph.matrix(matrix).unwrap().to_sprs().unwrap() {
        dense[(row as usize, column as usize)] = value;
    }
    dense
}

pub struct Dense(pub DMatrix<f64>);

impl Dense {
    pub fn gaussian(points: &Points, sigma: f64, radius: f64) -> Self {
        let peak = (TAU * sigma * sigma).powf(-0.5 * points.dim() as f64);
        Self(DMatrix::from_fn(points.len(), points.len(), |i, j| {
            let squared = squared_distance(points.row(i), points.row(j));
            if i != j && squared <= radius * radius {
                peak * (-0.5 * squared / (sigma * sigma)).exp()
            } else {
                0.0
            }
        }))
    }

    /// For distinct points.
    pub fn knn(points: &Points, k: usize) -> Self {
        let n = points.len();
        let distance = |i: usize, j: usize| squared_distance(points.row(i), points.row(j)).sqrt();
        let nearest = |i: usize| {
            let mut others: Vec<(f64, usize)> =
                (0..n).filter(|&j| j != i).map(|j| (distance(i, j), j)).collect();
            others.sort_by(|a, b| a.0.total_cmp(&b.0));
            others[..k].to_vec()
        };
        let (chosen, mut weights) = ((0..n).map(nearest).collect::<Vec<_>>(), DMatrix::zeros(n, n));
        for (i, own) in chosen.iter().enumerate() {
            for &(length, j) in own {
                weights[(i, j)] =
                    (-4.0 * length * length / (own[k - 1].0 * chosen[j][k - 1].0)).exp().max(1e-3);
            }
        }
        Self((weights.transpose() + weights) / 2.0)
    }

    pub fn degrees(&self) -> DVector<f64> {
        self.0.column_sum()
    }

    pub fn laplacian(&self) -> DMatrix<f64> {
        (DMatrix::from_diagonal(&self.degrees()) - &self.0) / self.0.nrows() as f64
    }

    pub fn normalized(&self) -> DMatrix<f64> {
        let factors = DMatrix::from_diagonal(
            &self.degrees().map(|degree| if degree > 0.0 { degree.powf(-0.5) } else { 0.0 }),
        );
        &factors * self.laplacian() * &factors * self.0.nrows() as f64
    }

    /// Lf as a sum of differences, so that constants give exact zeros.
    pub fn apply(&self, f: &[f64]) -> Vec<f64> {
        let row = |i: usize| {
            self.0.column(i).iter().zip(f).map(|(weight, other)| weight * (f[i] - other)).sum::<f64>()
        };
        (0..f.len()).map(|i| row(i) / f.len() as f64).collect()
    }

    /// ω_1 to ω_order.
    pub fn compute_omegas(&self, f: &[f64], order: usize) -> Vec<f64> {
        compute_omegas(|f| self.apply(f), f, order)
    }

    pub fn eigen(&self) -> Eigen {
        Eigen::new(self.laplacian())
    }
}

/// ω_1 to ω_order, under any L.
pub fn compute_omegas(apply: impl Fn(&[f64]) -> Vec<f64>, f: &[f64], order: usize) -> Vec<f64> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (mut power, mut omegas) = (f.to_vec(), Vec::new());
    while omegas.len() < order {
        let next = apply(&power);
        for moment in [dot(&power, &next), dot(&next, &next)] {
            omegas.push((moment / dot(f, f)).powf(1.0 / (omegas.len() + 1) as f64));
        }
        power = next;
    }
    omegas
}

/// Ascending eigenvalues, with their vectors.
pub struct Eigen(pub Vec<(f64, DVector<f64>)>);

impl Eigen {
    pub fn new(matrix: DMatrix<f64>) -> Self {
        let all = matrix.symmetric_eigen();
        let mut pairs: Vec<_> = all
            .eigenvalues
            .iter()
            .map(|&value| if value.abs() < 1e-14 * all.eigenvalues.max() { 0.0 } else { value })
            .zip(all.eigenvectors.column_iter().map(|v| v.into_owned()))
            .collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(pairs)
    }

    pub fn top(&self) -> f64 {
        self.0[self.0.len() - 1].0
    }

    pub fn bandwidth(&self, f: &[f64], tail: f64) -> f64 {
        let (f, mut above) = (DVector::from_column_slice(f).normalize(), 0.0);
        let crosses = |(_, vector): &&(f64, DVector<f64>)| {
            above += vector.dot(&f).powi(2);
            above > tail
        };
        self.0.iter().rev().find(crosses).unwrap().0
    }

    pub fn filter(&self, f: &[f64], h: impl Fn(f64) -> f64) -> Vec<f64> {
        let f = DVector::from_column_slice(f);
        self.0
            .iter()
            .map(|(value, vector)| vector * (h(*value) * vector.dot(&f)))
            .sum::<DVector<f64>>()
            .data
            .into()
    }
}
