//! One conformance suite for every operator, and the graphs that they hold.

use graphband::{
    Block, Gaussian, Graph, GraphOptions, Knn, Laplacian, Matrix, Metric, OperatorKind, Points, Radius,
};
use nalgebra::DVector;
use proptest::prelude::*;

use crate::dense::{
    Dense, compute_relative_error, export_dense, generate_blobs, generate_noise, map_coordinates,
    mark_half_space,
};

const STORED: [OperatorKind; 2] = [OperatorKind::Csr, OperatorKind::Tiles];

/// Products in blocks of every width.
fn assert_products(graph: &Laplacian, dense: &Dense, tolerance: f64) {
    let signals: Vec<_> = (0..11).map(|seed| generate_noise(graph.len(), seed)).collect();
    let expected: Vec<_> = signals.iter().map(|signal| dense.apply(signal)).collect();
    for count in [1, 2, 3, 11] {
        for (product, expected) in graph.apply(&signals[..count]).unwrap().iter().zip(&expected) {
            assert!(
                compute_relative_error(product, expected) < tolerance,
                "{:e} in {graph:?}",
                compute_relative_error(product, expected)
            );
        }
    }
    assert!(graph.apply(&[vec![1.0; graph.len()]]).unwrap()[0].iter().all(|&value| value == 0.0));
}

fn assert_moments(graph: &Laplacian, dense: &Dense, signal: &[f64], tolerance: f64) {
    let moments = graph.moments(signal, 20).unwrap();
    for (m, expected) in (1..).zip(dense.compute_omegas(signal, 20)) {
        assert!(
            (moments.omega(m) / expected - 1.0).abs() < tolerance,
            "ω_{m} = {} for {expected} in {graph:?}",
            moments.omega(m)
        );
    }
}

/// Every entry to 1e-6, and no other.
fn assert_exports(graph: &Laplacian, dense: &Dense) {
    let pairs = [
        (export_dense(graph, Matrix::Adjacency), dense.0.clone()),
        (export_dense(graph, Matrix::Laplacian), dense.laplacian()),
        (
            export_dense(&graph.with_kind(graphband::LaplacianKind::Normalized).unwrap(), Matrix::Laplacian),
            dense.normalized(),
        ),
    ];
    for (found, expected) in &pairs {
        assert!(
            found
                .iter()
                .zip(expected)
                .all(|(found, expected)| (found - expected).abs() <= 1e-6 * expected.abs()),
            "{graph:?}"
        );
    }
    assert_eq!(graph.summary().edges as usize, dense.0.iter().filter(|&&weight| weight > 0.0).count() / 2);
    assert_eq!(graph.summary().isolated, dense.degrees().iter().filter(|&&degree| degree == 0.0).count());
    let signal = generate_noise(graph.len(), 0);
    let expected = &pairs[2].1 * DVector::from_column_slice(&signal);
    assert!(
        compute_relative_error(
            &graph.with_kind(graphband::LaplacianKind::Normalized).unwrap().apply(&[signal]).unwrap()[0],
            expected.as_slice()
        ) < 1e-6
    );
}

#[test]
fn stored_weights_match_the_definition_in_any_dimension_and_far_from_the_origin() {
    for (dim, sigma) in [(1, 0.05), (2, 0.1), (3, 0.2), (5, 0.3), (9, 0.35)] {
        for (offset, operator) in
            [0.0, 5e5].into_iter().flat_map(|offset| STORED.map(|operator| (offset, operator)))
        {
            let points = generate_blobs(301, dim, offset, 1);
            let graph = Gaussian::new(sigma).operator(operator).laplacian(&points).unwrap();
            let dense = Dense::gaussian(&points, sigma, graph.summary().radius.unwrap());
            assert_eq!(graph.summary().operator, operator);
            assert_products(&graph, &dense, 1e-6);
            assert_moments(&graph, &dense, &mark_half_space(&points, offset + 0.7), 1e-5);
            assert_exports(&graph, &dense);
        }
    }
}

#[test]
fn tiles_that_cross_chunks_are_counted_once() {
    let points = generate_blobs(2500, 2, 0.0, 2);
    for operator in STORED {
        let graph = Gaussian::new(0.1).operator(operator).laplacian(&points).unwrap();
        assert_products(&graph, &Dense::gaussian(&points, 0.1, graph.summary().radius.unwrap()), 1e-6);
    }
}

#[test]
fn the_default_radius_is_the_papers_but_drops_one_percent_at_most() {
    let summary = |sigma: f64| {
        Gaussian::new(sigma).laplacian(&generate_blobs(50, 2, 0.0, 0)).unwrap().summary().clone()
    };
    assert!((summary(0.01).radius.unwrap() - 0.01 * (2.0 * 1e4f64.ln()).sqrt()).abs() < 1e-12);
    assert!((summary(3.0).radius.unwrap() - 3.0 * (2.0 * 100f64.ln()).sqrt()).abs() < 1e-8);
    assert!((summary(3.0).dropped_mass.unwrap() - 0.01).abs() < 1e-9);
}

#[test]
fn every_operator_holds_the_complete_graph() {
    for (dim, sigma) in [(1, 0.03), (2, 0.1), (3, 0.25)] {
        for offset in [0.0, 5e5] {
            let points = generate_blobs(1200, dim, offset, 3);
            let dense = Dense::gaussian(&points, sigma, f64::INFINITY);
            for operator in [OperatorKind::Grid, OperatorKind::Tiles, OperatorKind::Csr] {
                let graph = Gaussian::new(sigma)
                    .radius(Radius::Infinite)
                    .operator(operator)
                    .laplacian(&points)
                    .unwrap();
                assert_products(&graph, &dense, 1e-5);
                assert_moments(&graph, &dense, &mark_half_space(&points, offset + 0.7), 1e-4);
            }
        }
    }
}

#[test]
fn blockwise_grid_product_matches_single_products_exactly() {
    for dim in [1, 2] {
        let points = generate_blobs(30_000, dim, 0.0, 27);
        let graph = Gaussian::new(0.15)
            .radius(Radius::Infinite)
            .operator(OperatorKind::Grid)
            .laplacian(&points)
            .unwrap();
        let signals: Vec<_> =
            (0..7).map(|seed| generate_noise(30_000, seed)).chain([vec![1.0; 30_000]]).collect();
        let together = graph.apply(&signals).unwrap();
        assert!(together[7].iter().all(|&value| value == 0.0));
        assert!(
            signals
                .iter()
                .zip(together)
                .all(|(signal, product)| graph.apply(&[signal]).unwrap() == [product])
        );
    }
}

#[test]
fn the_grid_holds_long_tails_and_far_outliers() {
    for dim in 1..=3 {
        let mut coordinates =
            map_coordinates(&generate_blobs(1500, dim, 0.0, 4), |x| x.powi(5)).coordinates().to_vec();
        coordinates[..2 * dim].iter_mut().zip(generate_noise(6, 0)).for_each(|(x, z)| *x = 1e5 + 0.1 * z);
        let points = Points::new(coordinates, dim).unwrap();
        let graph = Gaussian::new(0.1)
            .radius(Radius::Infinite)
            .operator(OperatorKind::Grid)
            .laplacian(&points)
            .unwrap();
        let dense = Dense::gaussian(&points, 0.1, f64::INFINITY);
        assert_products(&graph, &dense, 1e-5);
        assert!(
            (graph.apply(&[generate_noise(1500, 0)]).unwrap()[0][0]
                / dense.apply(&generate_noise(1500, 0))[0]
                - 1.0)
                .abs()
                < 1e-4
        );
    }
}

#[test]
fn duplicates_keep_the_graph_exact() {
    let points = map_coordinates(&generate_blobs(400, 2, 0.0, 5), |x| (4.0 * x).round() / 4.0);
    for operator in STORED {
        let graph = Gaussian::new(0.2).operator(operator).laplacian(&points).unwrap();
        let dense = Dense::gaussian(&points, 0.2, graph.summary().radius.unwrap());
        assert_products(&graph, &dense, 1e-6);
        assert_moments(
            &graph,
            &dense,
            &(0..400).map(|row| f64::from(row % 3 == 0)).collect::<Vec<_>>(),
            1e-5,
        );
        assert_exports(&graph, &dense);
    }
}

#[test]
fn nearest_neighbours_are_exact_by_tree_and_by_products() {
    for (dim, offset) in [(1, 0.0), (2, 5e5), (5, 0.0), (12, 0.0), (70, 0.0), (70, 5e5)] {
        let points = generate_blobs(403, dim, offset, 6);
        let dense = Dense::knn(&points, 7);
        for operator in STORED {
            let graph = Knn::new(7).operator(operator).laplacian(&points).unwrap();
            let weights = export_dense(&graph, Matrix::Adjacency);
            assert!(
                weights
                    .iter()
                    .zip(&dense.0)
                    .all(|(found, expected)| (found - expected).abs() <= 5e-6 * expected),
                "{graph:?}"
            );
            assert_products(&graph, &dense, 1e-6);
        }
    }
}

#[test]
fn metrics_measure_angles_and_kilometres() {
    let weight = |coordinates: Vec<f64>, metric, sigma: f64| {
        let points = Points::new(coordinates, 2).unwrap().with_metric(metric).unwrap();
        let graph = Gaussian::new(sigma).weights(graphband::Weights::Unit).laplacian(&points).unwrap();
        export_dense(&graph, Matrix::Adjacency)[(0, 1)]
    };
    assert!((weight(vec![3.0, 0.0, 0.0, 0.5], Metric::Cosine, 1.0) - (-1.0f64).exp()).abs() < 1e-6);
    // A quarter of the equator, across the date line.
    let quarter = 6371.0088 * std::f64::consts::FRAC_PI_2;
    assert!(
        (weight(vec![0.0, 135.0, 0.0, -135.0], Metric::Haversine, quarter) - (-0.5f64).exp()).abs() < 1e-6
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    /// On a lattice many pairs lie exactly on the radius, and many points coincide.
    #[test]
    fn any_lattice_graph_matches_the_definition(n in 2..120usize, dim in 1..5usize, radius in 1..4u8, seed in 0..1000u64, tiled: bool) {
        let points = map_coordinates(&generate_blobs(n, dim, 0.0, seed), |x| (3.0 * x).round());
        let gaussian = Gaussian::new(1.5).radius(Radius::Fixed(radius.into())).operator(STORED[usize::from(tiled)]);
        let (graph, dense) = (gaussian.laplacian(&points).unwrap(), Dense::gaussian(&points, 1.5, radius.into()));
        prop_assume!(dense.0.max() > 0.0);
        assert_exports(&graph, &dense);
        assert_products(&graph, &dense, 1e-6);
        prop_assert_eq!(graph.summary().components, dense.eigen().0.iter().filter(|(value, _)| *value < 1e-13).count());
    }

    #[test]
    fn moments_are_invariant_under_row_permutation(rows in Just((0..300).collect::<Vec<usize>>()).prop_shuffle(), dim in 1..4usize) {
        let points = generate_blobs(300, dim, 0.0, 7);
        let shuffled = Points::new(rows.iter().flat_map(|&row| points.row(row)).copied().collect::<Vec<_>>(), dim).unwrap();
        let omega = |points: &Points| Gaussian::new(0.2).laplacian(points).unwrap().moments(&mark_half_space(points, 0.5), 20).unwrap().omega(20);
        prop_assert!((omega(&shuffled) / omega(&points) - 1.0).abs() < 1e-6);
    }
}

/// The Laplacian of a cycle, as a user would implement it.
struct Cycle(usize);

impl graphband::Operator for Cycle {
    fn row_count(&self) -> usize {
        self.0
    }

    fn apply(
        &self,
        x: &Block,
        y: &mut Block,
        update: graphband::Update,
    ) -> graphband::Result<graphband::InnerProducts> {
        let n = self.0;
        let product = |row, c| 2.0 * x[(row, c)] - x[((row + 1) % n, c)] - x[((row + n - 1) % n, c)];
        Ok(y.combine(&Block::from_fn(n, x.column_count(), product), x, update))
    }

    fn compute_spectral_bound(&self) -> f64 {
        4.0
    }
}

#[test]
fn solvers_run_on_a_user_defined_operator() {
    // The eigenvalues are 2 - 2·cos θ with θ uniform, so a third of them are at most 1.
    let share = graphband::Spectrum::new(&Cycle(6000), &[1.0], 0).unwrap().share(1.0);
    assert!((share.value - 1.0 / 3.0).abs() < 0.01, "{share:?}");
}

#[test]
fn weighted_points_match_repeated_rows() {
    let points = generate_blobs(150, 2, 0.0, 30);
    let weights: Vec<f64> = (0..150).map(|row| f64::from(1 + row % 4)).collect();
    let repeated = points.rows().zip(&weights).flat_map(|(point, &weight)| point.repeat(weight as usize));
    let repeated = Points::new(repeated.collect::<Vec<_>>(), 2).unwrap();
    let dense = Dense::gaussian(&repeated, 0.3, f64::INFINITY);
    let eigen = dense.eigen();
    for operator in [OperatorKind::Grid, OperatorKind::Tiles] {
        let options =
            GraphOptions { sigma: Some(0.3), radius: Some(Radius::Infinite), operator, ..Default::default() };
        let graph = Graph::from_weighted_points(&points, &weights, &options).unwrap();
        let laplacian = Laplacian::new(graph, graphband::LaplacianKind::Combinatorial).unwrap();
        let omega = laplacian.moments(&mark_half_space(&points, 0.5), 20).unwrap().omega(20);
        assert!((omega / dense.compute_omegas(&mark_half_space(&repeated, 0.5), 20)[19] - 1.0).abs() < 1e-4);
        let median = eigen.0[repeated.len() / 2].0;
        assert!((laplacian.spectrum(&[median], 0).unwrap().share(median).value - 0.5).abs() < 0.01);
    }
}
