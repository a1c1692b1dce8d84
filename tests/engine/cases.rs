//! Inputs that break similar tools.

use graphband::learn::{Learner, Method};
use graphband::{
    EdgeValues, Error, Gaussian, GraphOptions, ImportedGraph, Knn, Labels, Matrix, OperatorKind, Points,
    Purpose, Radius, Tail, Weights,
};

use nalgebra::DMatrix;

use crate::dense::{export_dense, generate_blobs, generate_noise, map_coordinates, mark_half_space};

pub fn create_line(coordinates: &[f64]) -> Points<'static> {
    Points::new(coordinates.to_vec(), 1).unwrap()
}

/// Labels from words, with `-` for none.
pub fn parse_labels(words: &str) -> Labels {
    Labels::from_names(words.split(' ').map(|word| (word != "-").then_some(word))).unwrap()
}

pub fn import_graph(
    n: usize,
    entries: &[(usize, usize, f64)],
    values: EdgeValues,
) -> graphband::Result<ImportedGraph> {
    let mut matrix = sprs::TriMatI::<f64, u32>::new((n, n));
    entries.iter().for_each(|&(row, column, value)| matrix.add_triplet(row, column, value));
    ImportedGraph::new(matrix.to_csr(), values)
}

#[test]
fn predict_assigns_nearest_label_in_unlabeled_component() {
    let options = GraphOptions { radius: Some(Radius::Fixed(2.0)), ..GraphOptions::default() };
    let learner = Learner::new(&create_line(&[0.0, 1.0, 100.0, 101.0]), &options).unwrap();
    for method in [Method::Smooth, Method::Bandlimited { cutoff: None }] {
        let prediction = learner.predict(&parse_labels("a b - -"), method).unwrap();
        assert_eq!(
            (prediction.unreached, prediction.classes, prediction.confidence),
            (2, vec![0, 1, 1, 1], vec![1.0, 1.0, 0.0, 0.0])
        );
    }
}

#[test]
fn the_radius_is_inclusive() {
    for operator in [OperatorKind::Csr, OperatorKind::Tiles] {
        let graph = Gaussian::new(1.0)
            .radius(Radius::Fixed(1.0))
            .operator(operator)
            .laplacian(&create_line(&[0.0, 1.0, 2.0]));
        assert_eq!(graph.unwrap().summary().edges, 2);
    }
}

#[test]
fn unit_weights_have_peak_one() {
    let graph = Gaussian::new(2.0)
        .radius(Radius::Infinite)
        .weights(Weights::Unit)
        .laplacian(&create_line(&[0.0, 2.0]))
        .unwrap();
    assert!((export_dense(&graph, Matrix::Adjacency)[(0, 1)] - (-0.5f64).exp()).abs() < 1e-7);
}

#[test]
fn an_isolated_point_has_a_zero_row() {
    let graph =
        Gaussian::new(1.0).radius(Radius::Fixed(2.0)).laplacian(&create_line(&[0.0, 1.0, 50.0])).unwrap();
    let expected = DMatrix::from_row_slice(3, 3, &[1.0, -1.0, 0.0, -1.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
    assert!(
        (export_dense(&graph.with_kind(graphband::LaplacianKind::Normalized).unwrap(), Matrix::Laplacian)
            - expected)
            .norm()
            < 1e-12
    );
    assert_eq!((graph.summary().isolated, graph.summary().components), (1, 2));
}

#[test]
fn equal_rows_and_equal_coordinates_build() {
    let equal_rows = create_line(&[vec![1.0; 100], vec![2.0]].concat());
    let same_x = Points::new((0..33).flat_map(|y| [7.0, f64::from(y)]).collect::<Vec<_>>(), 2).unwrap();
    for points in [equal_rows, same_x] {
        for purpose in [Purpose::Spectrum, Purpose::Export, Purpose::Learn] {
            let weights = export_dense(
                &GraphOptions::default().laplacian(&points, purpose).unwrap(),
                Matrix::Adjacency,
            );
            assert!(weights.iter().all(|weight| weight.is_finite()) && weights.max() > 0.0);
        }
    }
}

#[test]
fn knn_rejects_too_few_distinct_points() {
    let message = |knn: Knn, points: &[f64]| knn.laplacian(&create_line(points)).unwrap_err().to_string();
    assert!(
        message(Knn::new(5), &[0.0, 1.0, 2.0])
            .starts_with("knn=5 requires at least 6 distinct points, got 3")
    );
    assert!(message(Knn::default(), &[0.0]).starts_with("knn=15 requires at least 2 distinct points, got 1"));
    assert_eq!(Knn::default().laplacian(&create_line(&[0.0, 1.0, 2.0])).unwrap().summary().edges, 3);
}

#[test]
fn oversized_graph_is_rejected_with_its_size() {
    let options = GraphOptions { sigma: Some(10.0), ..GraphOptions::default() };
    let Err(Error::TooLarge(message)) =
        options.laplacian(&generate_blobs(1_000_000, 2, 0.0, 0), Purpose::Export)
    else {
        panic!("not refused")
    };
    let message = message.to_string();
    assert!(
        message.contains("5.0e11 edges") && message.contains("GB") && message.contains("`sigma`"),
        "{message}"
    );
}

#[test]
fn bad_widths_and_label_counts_are_errors() {
    for sigma in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(Gaussian::new(sigma).laplacian(&create_line(&[0.0, 1.0])), Err(Error::Option(_))));
    }
    let graph = Gaussian::new(1.0).laplacian(&create_line(&[0.0, 1.0])).unwrap();
    assert!(
        graph
            .classes(&parse_labels("a b c"), 1, Tail::default())
            .unwrap_err()
            .to_string()
            .contains("labels has length 3, expected 2")
    );
}

#[test]
fn results_are_invariant_under_scaling_and_translation() {
    // Rounded, as real data is, so that there are ties to break.
    let points = map_coordinates(&generate_blobs(1500, 2, 0.0, 12), |x| (30.0 * x).round());
    let signal = mark_half_space(&points, 10.5);
    let some = Labels::from_names(
        signal.iter().enumerate().map(|(row, class)| (row < 12).then(|| class.to_string())),
    )
    .unwrap();
    let answers = |scale: f64, offset: f64| {
        let points = map_coordinates(&points, |x| scale * x + offset);
        let graph = GraphOptions::default().laplacian(&points, Purpose::Spectrum).unwrap();
        let bandwidth = graph.bandwidth(&signal, graph.default_tail()).unwrap().value;
        let share = graph.spectrum(&[bandwidth], 0).unwrap().share(bandwidth).value;
        let learner = Learner::new(&points, &GraphOptions::default()).unwrap();
        (bandwidth * scale * scale, share, learner.predict(&some, Method::Smooth).unwrap().classes)
    };
    let plain = answers(1.0, 0.0);
    for (scale, offset) in [(1e-9, 0.0), (0.3048, 0.0), (1e12, 0.0), (1.0, 5e8)] {
        // Lanczos amplifies rounding, up to a part of the 0.3% at which it stops.
        let other = answers(scale, offset);
        assert!(
            (other.0 / plain.0 - 1.0).abs() < 1e-3 && (other.1 - plain.1).abs() < 1e-3,
            "{:?} for {:?}",
            (other.0, other.1),
            (plain.0, plain.1)
        );
        assert_eq!(other.2, plain.2);
    }
}

#[test]
fn distant_outlier_does_not_enlarge_the_grid() {
    let points =
        Points::new([generate_blobs(20_000, 3, 0.0, 13).coordinates(), &[2e5; 3]].concat(), 3).unwrap();
    let graph = Gaussian::new(0.2).radius(Radius::Infinite).laplacian(&points).unwrap();
    assert_eq!(graph.summary().operator, OperatorKind::Grid);
    assert!(graph.apply(&[generate_noise(20_001, 0)]).unwrap()[0][20_000].abs() < 1e-12);
}

#[test]
fn indicator_of_component_has_bandwidth_zero() {
    let graph = Gaussian::new(1.0).laplacian(&create_line(&[0.0, 1.0, 1.5, 100.0, 101.0])).unwrap();
    for words in ["a a a a a", "a a a b b"] {
        for class in graph.classes(&parse_labels(words), 5, Tail::default()).unwrap() {
            assert_eq!(
                (class.bandwidth.value, class.moments.omega(5), class.bandwidth.converged),
                (0.0, 0.0, true)
            );
        }
    }
}

#[test]
fn import_symmetrizes_matrix_and_drops_loops() {
    let network =
        import_graph(3, &[(0, 0, 5.0), (0, 1, 4.0), (1, 2, 1.0), (2, 1, 2.0)], EdgeValues::Weights).unwrap();
    assert!(network.was_asymmetric() && network.loops() == 1);
    let expected = DMatrix::from_row_slice(3, 3, &[0.0, 2.0, 0.0, 2.0, 0.0, 1.5, 0.0, 1.5, 0.0]);
    assert_eq!(export_dense(&network.laplacian().unwrap(), Matrix::Adjacency), expected);
}

#[test]
fn import_rejects_negative_weights_and_identifies_laplacians() {
    let message = |entries: &[(usize, usize, f64)]| {
        import_graph(2, entries, EdgeValues::Weights).unwrap_err().to_string()
    };
    assert!(message(&[(0, 1, -1.0), (1, 0, 1.0)]).contains("row 0, column 1"));
    assert!(message(&[(0, 0, 1.0), (0, 1, -1.0), (1, 0, -1.0), (1, 1, 1.0)]).contains("Laplacian"));
}
