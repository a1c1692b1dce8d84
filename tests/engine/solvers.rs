//! Preconditioned solves, eigenpairs and everyday filters against dense and closed-form solutions.

use graphband::learn::{Learner, Method};
use graphband::{
    Accuracy, EdgeValues, Filter, Gaussian, GraphOptions, Labels, Laplacian, LaplacianKind, OperatorKind,
    Points, Radius,
};
use nalgebra::{DMatrix, DVector};

use crate::cases::{create_line, import_graph};
use crate::dense::{Dense, Eigen, compute_relative_error, generate_blobs, generate_noise, map_coordinates};
use crate::learning::{generate_spiral, label_first_rows, measure_accuracy};

const KINDS: [LaplacianKind; 3] =
    [LaplacianKind::Combinatorial, LaplacianKind::Normalized, LaplacianKind::RandomWalk];

fn build_dense_laplacian(dense: &Dense, kind: LaplacianKind) -> DMatrix<f64> {
    let inverse_degrees =
        dense.degrees().map(|degree| if degree > 0.0 { dense.0.nrows() as f64 / degree } else { 0.0 });
    match kind {
        LaplacianKind::Combinatorial => dense.laplacian(),
        LaplacianKind::Normalized => dense.normalized(),
        LaplacianKind::RandomWalk => DMatrix::from_diagonal(&inverse_degrees) * dense.laplacian(),
    }
}

fn get_complete_options(sigma: f64, operator: OperatorKind) -> GraphOptions {
    GraphOptions { sigma: Some(sigma), radius: Some(Radius::Infinite), operator, ..GraphOptions::default() }
}

/// A graph with coincident rows, and its dense weights.
fn build_lattice_graph() -> (Laplacian, Dense) {
    let points = map_coordinates(&generate_blobs(260, 2, 0.0, 40), |x| (6.0 * x).round() / 6.0);
    let graph = Gaussian::new(0.25).laplacian(&points).unwrap();
    let dense = Dense::gaussian(&points, 0.25, graph.summary().radius.unwrap());
    (graph, dense)
}

#[test]
fn iteration_count_is_nearly_independent_of_size() {
    let iterations = [4000, 60_000].map(|n| {
        let (points, truth) = generate_spiral(n, 2);
        let learner = Learner::new(&points, &GraphOptions::default()).unwrap();
        let labels = label_first_rows(&truth, 6);
        assert_eq!(measure_accuracy(&learner, &labels, &truth, Method::Smooth), 1.0);
        let prediction = learner.predict(&labels, Method::Smooth).unwrap();
        assert!(prediction.converged);
        prediction.iterations
    });
    assert!(iterations[1] < 2 * iterations[0].max(10), "{iterations:?}");
}

#[test]
fn two_labels_split_a_long_line_at_its_midpoint() {
    let n = 30_000;
    let learner =
        Learner::new(&create_line(&Vec::from_iter((0..n).map(f64::from))), &GraphOptions::default()).unwrap();
    let get_label =
        |row| [(0, "a"), (n - 1, "b")].into_iter().find(|label| label.0 == row).map(|label| label.1);
    let prediction =
        learner.predict(&Labels::from_names((0..n).map(get_label)).unwrap(), Method::Smooth).unwrap();
    let errors = (0..n).filter(|&row| prediction.classes[row as usize] != u32::from(row >= n / 2)).count();
    assert!(prediction.converged && errors <= 30, "{errors} errors");
}

#[test]
fn score_error_bounds_the_error_on_weights_over_many_decades() {
    let (n, labeled) = (400, 8);
    let points = generate_blobs(n, 2, 0.0, 41);
    let strengths = DVector::from_vec(generate_noise(n, 42)).map(|z| 10f64.powf(z.clamp(-2.0, 2.0)));
    let dense = Dense(Dense::knn(&points, 10).0.component_mul(&(&strengths * strengths.transpose())));
    let entries =
        Vec::from_iter((0..n * n).map(|i| (i / n, i % n, dense.0[i])).filter(|entry| entry.2 > 0.0));
    let learner = Learner::from_imported(&import_graph(n, &entries, EdgeValues::Weights).unwrap()).unwrap();

    let (degrees, normalized) = (dense.degrees(), dense.normalized());
    let penalty = &normalized + 10.0 * &normalized * &normalized;
    let mut u = DVector::from_fn(n, |row, _| (row % 2) as f64 * degrees[row].sqrt());
    let right_side = -(penalty.view((labeled, 0), (n - labeled, labeled)) * u.rows(0, labeled));
    let free = penalty.view((labeled, labeled), (n - labeled, n - labeled)).lu().solve(&right_side).unwrap();
    u.rows_mut(labeled, n - labeled).copy_from(&free);
    let mean = u.dot(&degrees.map(f64::sqrt)) / degrees.sum();
    let crispness = (u.norm_squared() / degrees.sum() - mean * mean) / (mean * (1.0 - mean));
    let offset = (1.0 - (2.0 * crispness).min(1.0)) * (0.5 - mean);
    for flip in [0, 1] {
        let truth = Vec::from_iter((0..n).map(|row| (row + flip) % 2));
        let prediction = learner.predict(&label_first_rows(&truth, labeled), Method::Smooth).unwrap();
        let bound = prediction.score_error.unwrap();
        assert!(prediction.converged && bound < 0.011);
        for (row, scores) in prediction.scores().unwrap().chunks(2).enumerate().skip(labeled) {
            let expected = (u[row] / degrees[row].sqrt() + offset).clamp(0.0, 1.0);
            assert!(2.0 * (scores[1 - flip] - expected).abs() <= bound, "row {row}: {scores:?}, {expected}");
        }
    }
}

#[test]
fn regions_follow_the_graph_that_is_solved() {
    // The radius joins each point only to its own line, although its nearest neighbours lie on several.
    let coordinates = (0..60 * 100).flat_map(|row| [0.01 * f64::from(row / 60), 0.03 * f64::from(row % 60)]);
    let points = Points::new(coordinates.collect::<Vec<_>>(), 2).unwrap();
    let labels = Labels::from_names(
        (0..6000).map(|row| (row / 60 == row % 60 * 37 % 100).then(|| (row % 60).to_string())),
    );
    let options = GraphOptions { radius: Some(Radius::Fixed(0.015)), ..GraphOptions::default() };
    let prediction =
        Learner::new(&points, &options).unwrap().predict(&labels.unwrap(), Method::Smooth).unwrap();
    assert!(prediction.converged && (0..).zip(&prediction.classes).all(|(row, &class)| class == row % 60));
}

#[test]
fn many_class_scores_match_one_class_against_the_rest() {
    let points = generate_blobs(12_000, 2, 0.0, 43);
    let truth = Vec::from_iter(
        points.rows().map(|p| (100.0 * (3.0 * p[0] + 20.0).floor() + 3.0 * p[1] + 20.0) as usize),
    );
    let learner = Learner::new(&points, &GraphOptions::default()).unwrap();
    let labels = label_first_rows(&truth, 600);
    let prediction = learner.predict(&labels, Method::Smooth).unwrap();
    let scores = prediction.scores().unwrap();
    let score_error = prediction.score_error.unwrap();
    assert!(score_error < 0.12, "{score_error}");
    // Clipping and normalising scales a whole row, so the oracle fixes the ratio of two adjacent classes.
    let columns = [2019, 2020, 1920].map(|class| {
        let binary = Vec::from_iter(truth.iter().map(|&other| usize::from(other == class)));
        let expected =
            learner.predict(&label_first_rows(&binary, 600), Method::Smooth).unwrap().scores().unwrap();
        let column =
            scores[labels.class(&class.to_string()).unwrap() as usize..].iter().step_by(labels.names().len());
        Vec::from_iter(column.zip(expected.chunks(2)).map(|(&score, pair)| (score, pair[1])))
    });
    for pair in columns.windows(2) {
        let rows = Vec::from_iter(pair[0].iter().zip(&pair[1]).filter(|(a, b)| a.1 + b.1 > 0.5));
        let errors = rows.iter().map(|(a, b)| (a.0 / (a.0 + b.0) - a.1 / (a.1 + b.1)).abs());
        let error = errors.fold(0.0, f64::max);
        assert!(rows.len() > 100 && error < score_error, "{error} with {score_error} on {} rows", rows.len());
    }
}

#[test]
fn operators_agree_on_predictions_components_and_normalized_filters() {
    for dim in 1..=3 {
        // Two clusters 50 apart with labels in the first, and a remote pair 4.5σ apart.
        let mut coordinates = generate_blobs(1500, dim, 0.0, 44).coordinates().to_vec();
        coordinates[1200 * dim..].iter_mut().for_each(|x| *x = 50.0 + 0.3 * *x);
        coordinates.extend([-30.0, -30.9].into_iter().flat_map(|x| [x, 0.0, 0.0].into_iter().take(dim)));
        let points = Points::new(coordinates, dim).unwrap();
        let labels = label_first_rows(&Vec::from_iter((0..points.len()).map(|row| row % 2)), 20);
        let results = [OperatorKind::Csr, OperatorKind::Tiles, OperatorKind::Grid].map(|operator| {
            let options = get_complete_options(0.2, operator);
            let prediction =
                Learner::new(&points, &options).unwrap().predict(&labels, Method::Smooth).unwrap();
            assert!(prediction.converged && prediction.unreached == 302, "{operator:?}: {prediction:?}");
            let laplacian = options.laplacian(&points, graphband::Purpose::Filter).unwrap();
            let normalized = laplacian.with_kind(LaplacianKind::Normalized).unwrap();
            let filtered =
                normalized.filter(&[vec![1.0; 1502]], &[Filter::Heat(3.0)], Accuracy::default()).unwrap();
            assert!((filtered.signals[0][1501] - 1.0).abs() < 1e-5);
            (prediction.scores().unwrap(), filtered.signals[0].clone())
        });
        for (scores, filtered) in &results[1..] {
            assert!(compute_relative_error(scores, &results[0].0) < 2e-3);
            assert!(compute_relative_error(filtered, &results[0].1) < 1e-4);
        }
    }
}

#[test]
fn bandlimited_reproduces_its_result_from_its_reported_cutoff() {
    let points = generate_blobs(500, 2, 0.0, 45);
    let learner = Learner::new(&points, &GraphOptions::default()).unwrap();
    let labels = label_first_rows(&Vec::from_iter((0..500).map(|row| row % 2)), 30);
    let first = learner.predict(&labels, Method::Bandlimited { cutoff: None }).unwrap();
    let second = learner.predict(&labels, Method::Bandlimited { cutoff: first.cutoff }).unwrap();
    assert_eq!(first.classes, second.classes);
    let eigen = Dense::knn(&points, 15).eigen();
    assert!((eigen.0[26].0..eigen.0[33].0).contains(&first.cutoff.unwrap()), "{:?}", first.cutoff);
}

#[test]
fn eigenpairs_match_the_dense_decomposition() {
    let (graph, dense) = build_lattice_graph();
    for (kind, count) in KINDS.into_iter().zip([12, 260, 5]) {
        let pairs = graph.with_kind(kind).unwrap().eigenpairs(count, 0).unwrap();
        let matrix = build_dense_laplacian(&dense, kind);
        let eigen = Eigen::new(if kind == LaplacianKind::Combinatorial {
            dense.laplacian()
        } else {
            dense.normalized()
        });
        let vectors = DMatrix::from_row_slice(260, count, &pairs.vectors);
        assert!(
            pairs.converged
                && pairs.values.iter().zip(&eigen.0).all(|(a, b)| (a - b.0).abs() < 1e-6 * eigen.top())
        );
        let residuals =
            &matrix * &vectors - &vectors * DMatrix::from_diagonal(&DVector::from_vec(pairs.values));
        assert!(residuals.amax() < 1e-5 * eigen.top(), "{kind:?}: {}", residuals.amax());
        let weights = if kind == LaplacianKind::RandomWalk {
            dense.degrees() / dense.degrees().mean()
        } else {
            DVector::repeat(260, 1.0)
        };
        assert!(
            (vectors.transpose() * DMatrix::from_diagonal(&weights) * &vectors).is_identity(1e-6),
            "{kind:?}"
        );
    }
}

#[test]
fn eigenpairs_converge_on_a_long_thin_graph() {
    let graph = graphband::Knn::default().laplacian(&generate_spiral(20_000, 2).0).unwrap();
    let pairs = graph.with_kind(LaplacianKind::Normalized).unwrap().eigenpairs(16, 0).unwrap();
    assert!(pairs.converged && pairs.iterations < 100, "{} iterations", pairs.iterations);
}

#[test]
fn eigenpairs_have_full_multiplicity_on_identical_cycles() {
    // Three cycles of length m: each 2 - 2·cos(2πk/m) occurs six times, and 0 three times.
    let m = 1500;
    let edges = Vec::from_iter((0..3 * m).map(|vertex| (vertex, vertex / m * m + (vertex + 1) % m, 2.0)));
    let graph = import_graph(3 * m, &edges, EdgeValues::Weights).unwrap().laplacian().unwrap();
    for count in [2, 15] {
        for (index, value) in graph.eigenpairs(count, 0).unwrap().values.into_iter().enumerate() {
            let expected = 2.0 - 2.0 * (std::f64::consts::TAU * ((index + 3) / 6) as f64 / m as f64).cos();
            assert!((value * (3 * m) as f64 - expected).abs() < 1e-3 * expected + 1e-12, "{index}: {value}");
        }
    }
}

#[test]
fn eigenpairs_of_many_dimensional_lattices_have_the_closed_form() {
    // The spectrum of a product of paths holds the sums of their eigenvalues 2 - 2·cos(πk/m). The multiplicities
    // reach 1, 6 and 12 here, and the last exceeds the block of the Lanczos method.
    for sides in [vec![5, 7, 9, 11], vec![8; 4], vec![2; 12]] {
        let size: usize = sides.iter().product();
        let mut edges = Vec::new();
        let mut expected = vec![0.0; size];
        let mut stride = 1;
        for &side in &sides {
            for (vertex, value) in expected.iter_mut().enumerate() {
                let position = vertex / stride % side;
                *value += 2.0 - 2.0 * (std::f64::consts::PI * position as f64 / side as f64).cos();
                edges.extend((position + 1 < side).then_some((vertex, vertex + stride, 2.0)));
            }
            stride *= side;
        }
        expected.sort_by(f64::total_cmp);
        let graph = import_graph(size, &edges, EdgeValues::Weights).unwrap().laplacian().unwrap();
        let pairs = graph.eigenpairs(16, 0).unwrap();
        let vectors = DMatrix::from_row_slice(size, 16, &pairs.vectors);
        assert!(pairs.converged && (vectors.transpose() * &vectors).is_identity(1e-8), "{sides:?}");
        for (index, value) in pairs.values.iter().enumerate() {
            assert!((value * size as f64 - expected[index]).abs() < 1e-7, "{sides:?}, pair {index}");
            let product = graph.apply(&[vectors.column(index).as_slice()]).unwrap().remove(0);
            let residual = (DVector::from_vec(product) - vectors.column(index) * *value).norm();
            assert!(residual * (size as f64) < 1e-6 * expected[size - 1], "{sides:?}, pair {index}");
        }
    }
}

#[test]
fn tikhonov_matches_the_dense_solve_with_and_without_blanks() {
    let (graph, dense) = build_lattice_graph();
    for kind in KINDS {
        for (tau, blank_period) in [(5.0, usize::MAX), (1e5, usize::MAX), (2.0, 3)] {
            let mask = DVector::from_fn(260, |row, _| f64::from(row % blank_period != 1 || blank_period > 3));
            let values = DVector::from_vec(generate_noise(260, 46)).component_mul(&mask);
            let signal =
                Vec::from_iter((0..260).map(|row| if mask[row] > 0.0 { values[row] } else { f64::NAN }));
            let result =
                graph.with_kind(kind).unwrap().solve_tikhonov(&[signal], tau, Accuracy::default()).unwrap();
            let expected = (DMatrix::from_diagonal(&mask) + tau * build_dense_laplacian(&dense, kind))
                .lu()
                .solve(&values);
            let error = (DVector::from_column_slice(&result.signals[0]) - expected.unwrap()).amax();
            assert!(result.converged && error < 1e-6, "{kind:?} at τ = {tau}: {error:e}");
        }
    }
}

#[test]
fn tikhonov_leaves_a_component_without_values_blank() {
    let graph = Gaussian::new(1.0).laplacian(&create_line(&[0.0, 1.0, 50.0, 51.0])).unwrap();
    let result =
        graph.solve_tikhonov(&[[2.0, f64::NAN, f64::NAN, f64::NAN]], 1.0, Accuracy::default()).unwrap();
    assert!(
        (result.signals[0][1] - 2.0).abs() < 1e-6
            && result.signals[0][2..].iter().all(|value| value.is_nan())
    );
}

#[test]
fn wavelets_are_a_tight_frame_with_the_documented_responses() {
    let (graph, dense) = build_lattice_graph();
    let signal = generate_noise(260, 47);
    let bands = graph.filter(&[&signal], &Filter::list_wavelets(4), Accuracy::default()).unwrap();
    let compute_energy = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
    assert!((compute_energy(&bands.signals.concat()) / compute_energy(&signal) - 1.0).abs() < 1e-6);
    let get_angle = |frequency: f64, fraction: f64| {
        std::f64::consts::FRAC_PI_4
            * libm::erfc(3.5 * (1.0 - frequency / (fraction * bands.highest_frequency)))
    };
    let response = |frequency: f64| get_angle(frequency, 0.125).sin() * get_angle(frequency, 0.25).cos();
    assert!(compute_relative_error(&bands.signals[1], &dense.eigen().filter(&signal, response)) < 1e-6);
}
