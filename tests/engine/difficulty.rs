//! Bandwidths on data that differs from the paper's model: partial and wrong labels, manifolds, clumps.

use std::f64::consts::{PI, TAU};

use graphband::learn::{Difficulty, DifficultyReport};
use graphband::models::Model;
use graphband::{
    Gaussian, GraphKind, GraphOptions, GraphPlan, Labels, Laplacian, LaplacianKind, Metric, Points, Purpose,
    Tail,
};
use nalgebra::DMatrix;

use crate::cases::create_line;
use crate::dense::{generate_blobs, generate_noise};

fn build_default(points: &Points) -> Laplacian {
    GraphOptions::default().laplacian(points, Purpose::Spectrum).unwrap()
}

fn label_rows(count: usize, is_inside: impl Fn(usize) -> bool) -> Labels {
    Labels::from_names((0..count).map(|row| Some(if is_inside(row) { "1" } else { "0" }))).unwrap()
}

fn measure(points: &Points, labels: &Labels) -> DifficultyReport {
    Difficulty::default().measure(&build_default(points), Some(points), labels).unwrap()
}

/// The bandwidth and label share of the class "1".
fn get_answers(report: &DifficultyReport) -> [f64; 2] {
    [report.classes[1].measured.bandwidth.value, report.classes[1].label_share.unwrap().value]
}

fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual / expected - 1.0).abs() < tolerance, "{actual}, expected {expected}");
}

/// The points in `dim` dimensions, under a random rotation and shift.
fn embed(points: &Points, dim: usize) -> Points<'static> {
    let basis = DMatrix::from_vec(dim, points.dim(), generate_noise(dim * points.dim(), 50)).qr().q();
    let embedded = basis * DMatrix::from_column_slice(points.dim(), points.len(), points.coordinates());
    Points::new(embedded.add_scalar(3.0).as_slice().to_vec(), dim).unwrap()
}

#[test]
fn intervals_from_partial_labels_cover_the_fully_labeled_values() {
    let model = Model::mixture();
    let mut covered_counts = [0; 2];
    for seed in 0..8 {
        let sample = model.sample(3000, seed).unwrap();
        let [full, partial] = [3000, 200].map(|count| {
            measure(&sample.points, &sample.labels(model.boundary("S1").unwrap(), count).unwrap())
        });
        assert_eq!((full.predicted_labels, partial.predicted_labels), (0, 2800));
        assert_eq!(full.classes[1].bandwidth_interval, None);
        let intervals = [partial.classes[1].bandwidth_interval, partial.classes[1].label_share_interval];
        for (index, expected) in get_answers(&full).into_iter().enumerate() {
            let [low, high] = intervals[index].unwrap();
            assert!(high < 2.5 * expected, "seed {seed}: {low} to {high}, expected {expected}");
            covered_counts[index] += usize::from((low..=high).contains(&expected));
        }
    }
    // A 90% interval covers at least 6 of 8 with probability 0.96.
    assert!(covered_counts.iter().all(|&count| count >= 6), "{covered_counts:?}");
}

#[test]
fn constant_columns_and_rotations_change_no_answer() {
    let points = generate_blobs(6000, 2, 0.0, 51);
    let labels = label_rows(6000, |row| points.row(row)[0] > 0.3);
    let expected = get_answers(&measure(&points, &labels));
    let padded =
        Points::new(points.rows().flat_map(|p| [7.0, p[0], -1.0, p[1]]).collect::<Vec<_>>(), 4).unwrap();
    for transformed in [padded, embed(&points, 3), embed(&points, 40)] {
        assert_eq!(build_default(&transformed).summary().intrinsic_dimension, Some(2));
        let actual = get_answers(&measure(&transformed, &labels));
        (0..2).for_each(|index| assert_close(actual[index], expected[index], 0.02));
    }
}

#[test]
fn explicit_sigma_keeps_the_constant_of_the_feature_count() {
    let points = embed(&generate_blobs(500, 2, 0.0, 52), 3);
    let signal = generate_noise(500, 0);
    let [plain, intrinsic] = [None, Some(2)].map(|intrinsic_dimension| {
        let radius = Some(graphband::Radius::Infinite);
        let options =
            GraphOptions { sigma: Some(0.2), radius, intrinsic_dimension, ..GraphOptions::default() };
        options.laplacian(&points, Purpose::Spectrum).unwrap()
    });
    assert!(!plain.summary().is_density && intrinsic.summary().is_density);
    let ratio = intrinsic.moments(&signal, 1).unwrap().omega(1) / plain.moments(&signal, 1).unwrap().omega(1);
    assert_close(ratio, 0.2 * TAU.sqrt(), 1e-6);
}

#[test]
fn bandwidth_on_a_sphere_is_the_density_on_its_surface() {
    let directions =
        Points::new(generate_noise(3 * 30_000, 53), 3).unwrap().with_metric(Metric::Cosine).unwrap();
    let labels = label_rows(30_000, |row| directions.row(row)[2] > 0.0);
    assert_close(get_answers(&measure(&directions, &labels))[0], 1.0 / (4.0 * PI), 0.15);
}

#[test]
fn default_graph_is_gaussian_only_where_the_points_support_it() {
    let get_kind = |n: usize, dim: usize| {
        build_default(&Points::new(generate_noise(n * dim, 54), dim).unwrap()).summary().kind
    };
    assert_eq!(
        [get_kind(6000, 4), get_kind(150, 4), get_kind(6000, 12)],
        [GraphKind::Gaussian, GraphKind::Knn, GraphKind::Knn]
    );
    let large = Points::new(generate_noise(4 * 400_000, 55), 4).unwrap();
    let plan = GraphPlan::new(&large, &GraphOptions::default(), Purpose::Spectrum).unwrap();
    assert!((50_000..200_000).contains(&plan.choose_subsample(0).unwrap().len()));
}

#[test]
fn clumps_and_dense_cores_do_not_collapse_sigma() {
    let create_points = |spread: f64, count: usize| {
        let coordinates = generate_noise(2 * 8000, 56).into_iter().enumerate();
        Points::new(
            coordinates.map(|(index, z)| if index < 2 * count { spread * z } else { z }).collect::<Vec<_>>(),
            2,
        )
        .unwrap()
    };
    let [exact, near, core] =
        [0.0, 1e-9, 0.003].map(|spread| build_default(&create_points(spread, 2400)).summary().clone());
    assert_close(near.sigma.unwrap(), exact.sigma.unwrap(), 0.01);
    assert!(core.isolated < 80, "{core:?}");
    let [clean, clumped] = [1.0, 1e-4].map(|spread| {
        let graph = GraphOptions::default().laplacian(&create_points(spread, 1200), Purpose::Filter).unwrap();
        graph.summary().sigma.unwrap()
    });
    assert_close(clumped, clean, 0.15);
}

#[test]
fn denoised_bandwidth_ignores_flipped_labels() {
    let points = Model::mixture().sample(20_000, 2).unwrap().points;
    let create_labels =
        |period: usize| label_rows(20_000, |row| (points.row(row)[0] > 0.0) != (row % period == period - 1));
    let clean = measure(&points, &create_labels(usize::MAX));
    assert!(clean.suspect_rows.is_empty() && clean.classes[1].denoised_bandwidth == get_answers(&clean)[0]);
    for period in [1000, 100] {
        let noisy = measure(&points, &create_labels(period));
        assert!(get_answers(&noisy)[1] > 0.9);
        assert_close(noisy.suspect_rows.len() as f64, (20_000 / period) as f64, 0.11);
        assert_close(noisy.classes[1].denoised_bandwidth, get_answers(&clean)[0], 0.1);
    }
}

#[test]
fn true_overlap_is_not_noise() {
    let model = Model::overlap(3.0).unwrap();
    let sample = model.sample(20_000, 3).unwrap();
    let report = measure(&sample.points, &sample.labels(&model.boundaries()[0], 20_000).unwrap());
    assert_close(report.classes[1].denoised_bandwidth, get_answers(&report)[0], 0.1);
}

#[test]
fn local_measurement_of_many_classes_matches_the_full_graph() {
    let points = generate_blobs(12_000, 2, 0.0, 57);
    let get_name = |p: &[f64]| {
        Some(format!("{} {}", (1.5 * p[0]).floor().clamp(-3.0, 2.0), (2.0 * p[1]).floor().clamp(-2.0, 1.0)))
    };
    let labels = Labels::from_names(points.rows().map(get_name)).unwrap();
    let graph = Gaussian::new(0.06)
        .radius(graphband::Radius::Infinite)
        .operator(graphband::OperatorKind::Grid)
        .laplacian(&points)
        .unwrap();
    let difficulty = Difficulty { order: 2, skips_label_share: true, ..Difficulty::default() };
    let local = difficulty.measure(&graph, Some(&points), &labels).unwrap().classes;
    for (local, full) in local.iter().zip(graph.classes(&labels, 2, Tail::default()).unwrap()) {
        assert_close(local.measured.bandwidth.value, full.bandwidth.value, 0.03);
        assert_close(local.measured.moments.omega(2), full.moments.omega(2), 1e-3);
    }
}

#[test]
fn counts_include_the_null_space() {
    let coordinates = Vec::from_iter((0..900).map(|row| f64::from(row) + 100.0 * f64::from(row / 300)));
    let spectrum =
        Gaussian::new(1.0).laplacian(&create_line(&coordinates)).unwrap().spectrum(&[0.0], 0).unwrap();
    assert_eq!((spectrum.share(0.0).value, spectrum.share(0.0).error), (3.0 / 900.0, 0.0));
    assert!(spectrum.share(1e-30).value >= 3.0 / 900.0 && spectrum.share(-1.0).value == 0.0);
}

#[test]
fn constant_signal_has_bandwidth_zero_under_every_laplacian() {
    let graph = build_default(&generate_blobs(500, 2, 0.0, 58));
    for kind in [LaplacianKind::Combinatorial, LaplacianKind::Normalized, LaplacianKind::RandomWalk] {
        assert_eq!(
            graph.with_kind(kind).unwrap().bandwidth(&[1.0; 500], Tail::default()).unwrap().value,
            0.0
        );
    }
}
