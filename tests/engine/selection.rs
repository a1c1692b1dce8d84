//! Choosing rows to label.

use std::collections::HashSet;

use graphband::learn::{Learner, Method, Selection};
use graphband::{GraphOptions, Labels, Points};

use crate::dense::{Dense, generate_blobs, generate_noise, map_coordinates};
use crate::learning::label_first_rows;

fn build_learner(points: &Points) -> Learner {
    Learner::new(points, &GraphOptions::default()).unwrap()
}

/// Row i is in group i mod 12.
fn generate_twelve_groups(n: usize) -> Points<'static> {
    let transform = |(index, z): (usize, f64)| z + 9.0 * [index / 2 % 4, index / 2 % 3][index % 2] as f64;
    Points::new(generate_noise(2 * n, 23).into_iter().enumerate().map(transform).collect::<Vec<_>>(), 2)
        .unwrap()
}

#[test]
fn cluster_finds_every_group_that_has_no_label_yet() {
    // The larger one is clustered on a sample.
    for n in [1200, 60_000] {
        let learner = build_learner(&generate_twelve_groups(n));
        let groups = |count, labels| {
            learner
                .select(count, labels, Selection::Cluster, 0)
                .unwrap()
                .iter()
                .map(|row| row % 12)
                .collect::<HashSet<_>>()
        };
        assert_eq!(groups(12, None), (0..12).collect());
        let labels = label_first_rows(&(0..n).collect::<Vec<_>>(), 5);
        assert_eq!(groups(7, Some(&labels)), (5..12).collect());
    }
}

#[test]
fn uncertain_selects_low_margin_rows_along_the_boundary() {
    let points = generate_blobs(3000, 2, 0.0, 24);
    let truth: Vec<usize> = points.rows().map(|point| usize::from(point[1] > 0.0)).collect();
    let (learner, labels) = (build_learner(&points), label_first_rows(&truth, 40));
    let confidence = learner.predict(&labels, Method::Smooth).unwrap().confidence;
    let rows = learner.select(10, Some(&labels), Selection::Uncertain, 0).unwrap();
    let less_certain =
        |row: u32| confidence.iter().filter(|&&other| other < confidence[row as usize]).count();
    assert!(
        rows.iter().all(|&row| less_certain(row) < 600),
        "{:?}",
        rows.iter().map(|&row| less_certain(row)).collect::<Vec<_>>()
    );
    assert!((3..=7).contains(&rows.iter().filter(|&&row| points.row(row as usize)[0] > 0.0).count()));
}

#[test]
fn degree_takes_the_lowest_first() {
    let points = generate_blobs(300, 2, 0.0, 25);
    let (degrees, mut rows) = (Dense::knn(&points, 15).degrees(), (0..300).collect::<Vec<u32>>());
    rows.sort_by(|&a, &b| degrees[a as usize].total_cmp(&degrees[b as usize]));
    assert_eq!(build_learner(&points).select(20, None, Selection::Degree, 0).unwrap(), rows[..20]);
}

#[test]
fn every_method_can_choose_all_the_unlabelled_positions_and_no_more() {
    let points = map_coordinates(&generate_blobs(200, 2, 0.0, 26), |x| (3.0 * x).round() + 0.0);
    let labels = Labels::from_names((0..200).map(|row| (row < 6).then_some(["a", "b"][row % 2]))).unwrap();
    let position = |row: u32| format!("{:?}", points.row(row as usize));
    let labeled: HashSet<_> = (0..6).map(position).collect();
    let free: HashSet<_> = (6..200).map(position).filter(|position| !labeled.contains(position)).collect();
    for selection in [Selection::Cluster, Selection::Uncertain, Selection::Pivot, Selection::Degree] {
        let rows = build_learner(&points).select(free.len(), Some(&labels), selection, 0).unwrap();
        assert_eq!(
            (rows.len(), rows.into_iter().map(position).collect::<HashSet<_>>()),
            (free.len(), free.clone())
        );
        assert!(build_learner(&points).select(free.len() + 1, Some(&labels), selection, 0).is_err());
    }
    let one_class = Labels::from_names((0..200).map(|row| (row < 6).then_some("a"))).unwrap();
    for labels in [None, Some(&one_class)] {
        let select = |selection| build_learner(&points).select(3, labels, selection, 0).unwrap();
        assert_eq!(select(Selection::Uncertain), select(Selection::Cluster));
    }
}

#[test]
fn thousands_of_rows_cover_the_points_better_than_random_ones() {
    let points = generate_blobs(30_000, 2, 0.0, 3);
    let learner = Learner::new(&points, &GraphOptions::default()).unwrap();
    let labels = Labels::from_names((0..30_000).map(|row| (row < 500).then_some("known"))).unwrap();
    let chosen = learner.select(2000, Some(&labels), Selection::Cluster, 0).unwrap();
    assert_eq!(chosen.iter().filter(|&&row| row >= 500).collect::<HashSet<_>>().len(), 2000);

    let mean_distance = |rows: &[u32]| {
        let nearest = |point: &[f64]| {
            let all = rows.iter().map(|&row| row as usize).chain(0..500).map(|row| points.row(row));
            all.map(|other| (point[0] - other[0]).hypot(point[1] - other[1])).fold(f64::MAX, f64::min)
        };
        points.rows().skip(27_000).map(nearest).sum::<f64>() / 3000.0
    };
    let actual = mean_distance(&chosen);
    let random = mean_distance(&(500..2500).collect::<Vec<_>>());
    assert!(actual < 0.85 * random, "{actual} against {random}");
}
