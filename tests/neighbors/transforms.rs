//! Standard scores and principal components, against their definitions.

use graphband::Points;
use nalgebra::DMatrix;
use rand::{RngExt, SeedableRng};

fn generate_points(n: usize, dim: usize) -> Points<'static> {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let coordinate =
        |index: usize| 5e5 + random.random_range(-1.0..1.0) * (1.0 + (index % dim) as f64).sqrt();
    Points::new((0..n * dim).map(coordinate).collect::<Vec<_>>(), dim).unwrap()
}

fn to_matrix(points: &Points) -> DMatrix<f64> {
    DMatrix::from_row_slice(points.len(), points.dim(), points.coordinates())
}

#[test]
fn standard_scores_have_mean_0_and_variance_1() {
    let scores = to_matrix(&generate_points(50_000, 3).standardized().unwrap());
    assert!(scores.row_mean().amax() < 1e-9 && scores.row_variance().add_scalar(-1.0).amax() < 1e-9);
}

#[test]
fn pca_matches_singular_value_decomposition() {
    for (n, dim, count) in [(300, 2, 2), (40_000, 5, 1), (400, 150, 6), (20, 100, 10)] {
        let points = generate_points(n, dim);
        let mut centered = to_matrix(&points);
        let mean = centered.row_mean();
        centered.row_iter_mut().for_each(|mut row| row -= &mean);
        let actual = to_matrix(&points.pca(count).unwrap());
        let svd = centered.svd(true, false);
        for (index, scores) in actual.column_iter().enumerate() {
            let expected = svd.u.as_ref().unwrap().column(index) * svd.singular_values[index];
            let error = (scores - &expected).amax().min((scores + &expected).amax());
            assert!(error < 1e-5, "component {index} of {n} × {dim} is off by {error}");
        }
    }
}

#[test]
fn pca_handles_identical_points_and_equal_variances() {
    assert_eq!(Points::new(vec![0.1; 300], 100).unwrap().pca(2).unwrap().coordinates(), [0.0; 6]);
    let corners: Vec<f64> = (0..100 * 100).map(|index| f64::from(index % 101 == 0)).collect();
    let variances = to_matrix(&Points::new(corners, 100).unwrap().pca(5).unwrap()).row_variance();
    assert!(variances.add_scalar(-0.01).amax() < 1e-12);
    assert!(generate_points(5, 3).pca(4).is_err() && generate_points(5, 3).pca(0).is_err());
}

#[test]
fn pca_finds_repeated_eigenvalues_of_cyclic_shifts() {
    let n = 512;
    let wave = |frequency: i32, index: usize| {
        (std::f64::consts::TAU * f64::from(frequency) * index as f64 / n as f64).cos()
    };
    let signal: Vec<f64> =
        (0..n).map(|index| (1..200).map(|j| wave(j, index) / f64::from(j)).sum()).collect();
    let shifts: Vec<f64> = (0..n * n).map(|index| signal[(index / n + index) % n]).collect();
    let variances = to_matrix(&Points::new(shifts, n).unwrap().pca(8).unwrap()).row_variance();
    // Frequency j contributes the variance n/(4j²) twice, for its sine and its cosine.
    for (component, variance) in variances.iter().enumerate() {
        let expected = n as f64 / (4 * (component / 2 + 1).pow(2)) as f64;
        assert!((variance / expected - 1.0).abs() < 1e-9, "component {component} has variance {variance}");
    }
}

#[test]
fn standardization_zeroes_a_column_that_is_constant_up_to_rounding() {
    let points = Points::new(vec![1.0, 1.0 + f64::EPSILON, 1.0 - f64::EPSILON], 1).unwrap();
    assert_eq!(points.standardized().unwrap().coordinates(), [0.0; 3]);
}
