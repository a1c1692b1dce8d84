//! Regression against a closed form, against the dense definition, and on the three test problems.

use std::f64::consts::{PI, TAU};

use graphband::learn::{DensityDistance, Kernel, Regression};
use graphband::models::RegressionModel::{self, Misleading, Strips, Uniform};
use graphband::{Knn, Metric, Points};
use rayon::prelude::*;

fn draw_sample(model: RegressionModel, n: usize, labeled: usize, seed: u64) -> (Points<'static>, Vec<f64>) {
    let (points, mut values) = model.sample(n, RegressionModel::NOISE, seed).unwrap();
    values[labeled..].fill(f64::NAN);
    (points, values)
}

fn compute_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

/// The definition, at a point with these distances to the labels.
fn compute_kernel_average(distances: &[f64], values: &[f64], kernel: Kernel, width: f64) -> f64 {
    let weight = |distance: &f64| match kernel {
        Kernel::Boxcar => f64::from(*distance <= width),
        Kernel::Gaussian => f64::from(*distance <= 1.5 * width) * (-2.0 * (distance / width).powi(2)).exp(),
    };
    let total: f64 = distances.iter().map(weight).sum();
    let nearest = (0..distances.len()).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap();
    let weighted = distances.iter().zip(values).map(|(distance, value)| weight(distance) * value);
    if total > 0.0 { weighted.sum::<f64>() / total } else { values[nearest] }
}

#[test]
fn density_distance_matches_closed_form() {
    // A uniform radius and angle have the density 1/(2πr), and then D_α is the distance on a cone.
    let (polar, _) = draw_sample(Uniform, 20_000, 0, 0);
    let plane =
        polar.rows().flat_map(|point| [point[0] * (TAU * point[1]).cos(), point[0] * (TAU * point[1]).sin()]);
    let points = Points::new(plane.collect::<Vec<f64>>(), 2).unwrap();
    let density: Vec<f64> = polar.rows().map(|point| 1.0 / (TAU * point[0])).collect();
    let distance = DensityDistance::new(&points, Knn::new(30)).unwrap().with_density(&density).unwrap();
    for alpha in [0.0, 0.5, 1.0, 2.0] {
        let errors = (0..5).flat_map(|source| {
            let actual = distance.from_rows(&[source], alpha).unwrap();
            let from = polar.row(source);
            polar.rows().zip(actual).skip(5).map(move |(to, actual)| {
                let a = from[0].powf(alpha + 1.0);
                let b = to[0].powf(alpha + 1.0);
                let turn = (from[1] - to[1]).abs();
                let angle = ((alpha + 1.0) * TAU * turn.min(1.0 - turn)).min(PI);
                let exact =
                    TAU.powf(alpha) / (alpha + 1.0) * (a * a + b * b - 2.0 * a * b * angle.cos()).sqrt();
                (actual / exact - 1.0).abs()
            })
        });
        let error = compute_mean(errors);
        println!("α = {alpha}: mean relative error {error:.4}");
        assert!(error < 0.03);
    }
}

#[test]
fn euclidean_estimator_and_validation_match_definition() {
    let (points, values) = draw_sample(Strips, 3000, 300, 1);
    let from = |x: &[f64]| Vec::from_iter(points.rows().take(300).map(|y| (x[0] - y[0]).hypot(x[1] - y[1])));
    for (kernel, width) in [(Kernel::Gaussian, 0.01), (Kernel::Gaussian, 0.7), (Kernel::Boxcar, 0.1)] {
        let options = Regression { euclidean: true, kernel, width: Some(width), ..Regression::default() };
        let fit = options.fit(&points, &values).unwrap();
        for (x, actual) in points.rows().zip(&fit.predictions) {
            assert!((actual - compute_kernel_average(&from(x), &values, kernel, width)).abs() < 1e-4);
        }
        let losses = (0..300).map(|own| {
            let mut distances = from(points.row(own));
            distances[own] = f64::INFINITY;
            (values[own] - compute_kernel_average(&distances, &values, kernel, width)).powi(2)
        });
        assert!((fit.chosen.error - compute_mean(losses).sqrt()).abs() < 1e-6);
    }
}

#[test]
fn voronoi_paths_approximate_search_from_every_label() {
    let (points, values) = draw_sample(Strips, 4000, 100, 2);
    let distance = DensityDistance::new(&points, Knn::new(15)).unwrap();
    for alpha in [0.0, 1.0, 2.0] {
        let fit = Regression { alpha: Some(alpha), ..Regression::default() }.fit(&points, &values).unwrap();
        let exact: Vec<Vec<f64>> = (0..100).map(|row| distance.from_rows(&[row], alpha).unwrap()).collect();
        let exact = (0..points.len()).map(|row| {
            let distances: Vec<f64> = exact.iter().map(|from| from[row]).collect();
            let mut sorted = distances.clone();
            sorted.sort_by(f64::total_cmp);
            let width =
                if fit.chosen.local { sorted[fit.chosen.rank.unwrap() - 1] } else { fit.chosen.width };
            compute_kernel_average(&distances, &values, Kernel::Gaussian, width)
        });
        let exact = Vec::from_iter(exact);
        let truth = Vec::from_iter(points.rows().map(|x| Strips.truth(x[0], x[1])));
        let mean_squared_difference =
            |a: &[f64], b: &[f64]| compute_mean(a.iter().zip(b).map(|(a, b)| (a - b).powi(2)));
        let gap = mean_squared_difference(&fit.predictions, &exact);
        let fitted_risk = mean_squared_difference(&fit.predictions, &truth);
        let risk = mean_squared_difference(&exact, &truth);
        println!("α = {alpha}: excess risk {fitted_risk:.4}, exact {risk:.4}, mean squared gap {gap:.5}");
        assert!(gap < 0.05 * risk && fitted_risk < 1.05 * risk);
    }
}

#[test]
fn validation_selects_density_distance_only_when_better() {
    for (model, max_ratio) in [(Strips, 0.2), (Uniform, 1.05), (Misleading, 1.05)] {
        let risk = |euclidean| {
            let compute_risk = |seed| {
                let (points, values) = draw_sample(model, 4000, 100, seed);
                let fit = Regression { euclidean, ..Regression::default() }.fit(&points, &values).unwrap();
                compute_mean(
                    points.rows().zip(fit.predictions).map(|(x, y)| (y - model.truth(x[0], x[1])).powi(2)),
                )
            };
            compute_mean((0..50).into_par_iter().map(compute_risk).collect::<Vec<f64>>())
        };
        let adaptive = risk(false);
        let euclidean = risk(true);
        println!("{model:?}: excess risk {adaptive:.4}, Euclidean {euclidean:.4}");
        assert!(adaptive <= max_ratio * euclidean);
    }
}

#[test]
fn fit_is_invariant_to_thread_count_and_units() {
    let (points, values) = draw_sample(Strips, 5000, 150, 3);
    let fit = |threads, points: &Points| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Regression::default().fit(points, &values).unwrap().predictions)
    };
    let baseline = fit(1, &points);
    assert_eq!(baseline, fit(7, &points));
    let moved = Points::new(Vec::from_iter(points.coordinates().iter().map(|x| 1e3 * x + 5e5)), 2).unwrap();
    assert!(baseline.iter().zip(fit(2, &moved)).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn degenerate_inputs_give_predictions_within_label_range() {
    let none = f64::NAN;
    let (cloud, _) = draw_sample(Uniform, 600, 0, 4);
    let reshape = |dim: usize| Points::new(cloud.coordinates().to_vec(), dim).unwrap();
    let repeated = Points::new(Vec::from_iter((0..200).map(|row| f64::from(row % 7))), 1).unwrap();
    let geographic = reshape(2).with_metric(Metric::Haversine).unwrap();
    for points in
        [Points::new(vec![1.0; 3], 1).unwrap(), repeated, reshape(2), reshape(400), reshape(40), geographic]
    {
        for (labels, alpha) in
            [([1.0, 2.0, 4.0], None), ([0.1; 3], Some(4.0)), ([2.0, none, none], Some(1.0))]
        {
            let values =
                Vec::from_iter((0..points.len()).map(|row| labels.get(row).copied().unwrap_or(none)));
            let fit = Regression { alpha, trim: 0.2, ..Regression::default() }.fit(&points, &values).unwrap();
            let range = labels[0]..=labels.into_iter().fold(0.0, f64::max);
            assert!(fit.predictions.iter().all(|value| range.contains(value)), "{labels:?}");
        }
    }
}

#[test]
fn unlabeled_component_takes_nearest_label() {
    let points = Points::new(vec![0.0, 1.0, 2.0, 100.0, 101.0, 101.0], 1).unwrap();
    let options = Regression { alpha: Some(1.0), knn: Some(1), ..Regression::default() };
    let fit = options.fit(&points, &[1.0, 2.0, 3.0, f64::NAN, f64::NAN, f64::NAN]).unwrap();
    assert_eq!((fit.unreached, &fit.predictions[3..]), (3, &[3.0; 3][..]));
    assert!(options.fit(&points, &[f64::NAN; 6]).is_err());
    assert!(
        options
            .fit(&points, &[1.0, f64::INFINITY, 0.0, 0.0, 0.0, 0.0])
            .unwrap_err()
            .to_string()
            .contains("row 1")
    );
}

#[test]
fn trimming_disconnects_low_density_bridge() {
    let points = Points::new(vec![0.0, 0.1, 0.2, 0.3, 1.0, 1.8, 1.9, 2.0, 2.1], 1).unwrap();
    let across = |share| {
        DensityDistance::new(&points, Knn::new(3)).unwrap().trim(share).unwrap().from_rows(&[0], 0.0).unwrap()
    };
    assert!((across(0.0)[8] - 2.1).abs() < 1e-6);
    assert!((across(0.12)[4] - 1.0).abs() < 1e-6 && across(0.12)[8].is_infinite());
}
