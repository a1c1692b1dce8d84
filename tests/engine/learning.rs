//! Predictions against dense solves, and on data whose classes are known.

use graphband::learn::{AdaptiveLearner, Learner, Method, PredictOptions, Validation};
use graphband::{EdgeValues, GraphOptions, Labels, Points, Radius};
use nalgebra::{DMatrix, DVector};

use crate::cases::{create_line, import_graph, parse_labels};
use crate::dense::{Dense, Eigen, compute_relative_error, generate_blobs, generate_noise, squared_distance};

/// Labels on the first `count` rows.
pub fn label_first_rows(truth: &[usize], count: usize) -> Labels {
    Labels::from_names(truth.iter().enumerate().map(|(row, class)| (row < count).then(|| class.to_string())))
        .unwrap()
}

pub fn measure_accuracy(learner: &Learner, labels: &Labels, truth: &[usize], method: Method) -> f64 {
    let classes = learner.predict(labels, method).unwrap().classes;
    let is_right = |(class, truth): &(&u32, &usize)| labels.names()[**class as usize] == truth.to_string();
    classes.iter().zip(truth).filter(is_right).count() as f64 / truth.len() as f64
}

/// Arms of a spiral, which the nearest label mixes up. Row i is on arm i mod `arms`.
pub fn generate_spiral(n: usize, arms: usize) -> (Points<'static>, Vec<usize>) {
    let jitter = generate_noise(n, 16);
    let point = |row: usize| {
        let along = (row as f64 * 0.618_033_988_749_9).fract();
        let angle = std::f64::consts::TAU * (along + (row % arms) as f64 / arms as f64);
        [angle.cos(), angle.sin()].map(|x| x * (0.5 + along + 0.01 * jitter[row]))
    };
    (
        Points::new((0..n).flat_map(point).collect::<Vec<_>>(), 2).unwrap(),
        (0..n).map(|row| row % arms).collect(),
    )
}

fn validate(learner: Learner, labels: &Labels) -> Validation {
    AdaptiveLearner::from(learner)
        .cross_validate(labels, &PredictOptions::default())
        .unwrap()
        .validation
        .unwrap()
}

fn get_complete_options(sigma: f64) -> GraphOptions {
    GraphOptions { sigma: Some(sigma), radius: Some(Radius::Infinite), ..GraphOptions::default() }
}

#[test]
fn smooth_scores_solve_the_dense_system() {
    let (n, labeled, points) = (300, 30, generate_blobs(300, 2, 0.0, 17));
    for (options, dense) in [
        (GraphOptions::default(), Dense::knn(&points, 15)),
        (get_complete_options(0.25), Dense::gaussian(&points, 0.25, f64::INFINITY)),
    ] {
        for edges in [&[0.5][..], &[-0.7, 0.7]] {
            let truth: Vec<usize> =
                points.rows().map(|point| edges.partition_point(|&edge| edge < point[0])).collect();
            let (classes, degrees, normalized) = (edges.len() + 1, dense.degrees(), dense.normalized());
            let (q, free) = (&normalized + 10.0 * &normalized * &normalized, n - labeled);
            let mut u = DMatrix::from_fn(n, classes, |row, class| {
                f64::from(truth[row] == class) * degrees[row].sqrt()
            });
            let solved = q
                .view((labeled, labeled), (free, free))
                .lu()
                .solve(&-(q.view((labeled, 0), (free, labeled)) * u.rows(0, labeled)));
            u.rows_mut(labeled, free).copy_from(&solved.unwrap());
            let f = DMatrix::from_fn(n, classes, |row, class| u[(row, class)] / degrees[row].sqrt());
            let means = degrees.transpose() * &f / degrees.sum();
            let rho =
                (u.norm_squared() / degrees.sum() - means.norm_squared()) / (1.0 - means.norm_squared());

            let prediction = Learner::new(&points, &options)
                .unwrap()
                .predict(&label_first_rows(&truth, labeled), Method::Smooth)
                .unwrap();
            assert!(prediction.converged && prediction.labeled == labeled);
            for (row, scores) in prediction.scores().unwrap().chunks(classes).enumerate().skip(labeled) {
                let centered = |class| {
                    (f[(row, class)] - (1.0 - (2.0 * rho).min(1.0)) * (means[class] - 1.0 / classes as f64))
                        .max(0.0)
                };
                let sum: f64 = (0..classes).map(centered).sum();
                assert!(
                    (0..classes).all(|class| (scores[class] - centered(class) / sum).abs() < 0.02),
                    "row {row}: {scores:?}"
                );
                assert!((prediction.confidence[row] - scores[prediction.classes[row] as usize]).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn predict_separates_spiral_arms_and_validation_agrees() {
    let (points, truth) = generate_spiral(3000, 3);
    let (learner, labels) =
        (Learner::new(&points, &GraphOptions::default()).unwrap(), label_first_rows(&truth, 15));
    assert_eq!(measure_accuracy(&learner, &labels, &truth, Method::Smooth), 1.0);
    let validation = validate(learner, &labels);
    assert!(
        validation.method.accuracy == 1.0 && validation.nearest.balanced_accuracy < 0.7,
        "{validation:?}"
    );
}

#[test]
fn validation_does_not_see_a_label_through_its_duplicates() {
    let points = Points::new(generate_blobs(200, 2, 0.0, 18).coordinates().repeat(3), 2).unwrap();
    let random_labels: Vec<usize> =
        generate_noise(200, 0).repeat(3).iter().map(|&z| usize::from(z > 0.0)).collect();
    let learner = Learner::new(&points, &GraphOptions::default()).unwrap();
    let validation = validate(learner, &label_first_rows(&random_labels, 600));
    assert!(validation.method.accuracy < 0.62 && validation.nearest.accuracy < 0.62, "{validation:?}");
}

#[test]
fn many_class_prediction_is_cheap_and_more_accurate_than_nearest_label() {
    let points = generate_blobs(20_000, 2, 0.0, 19);
    let truth: Vec<usize> = points
        .rows()
        .map(|point| (100.0 * (4.0 * point[0] + 20.0).floor() + 4.0 * point[1] + 20.0) as usize)
        .collect();
    let (learner, labels) =
        (Learner::new(&points, &GraphOptions::default()).unwrap(), label_first_rows(&truth, 1500));
    let prediction = learner.predict(&labels, Method::Smooth).unwrap();
    assert!(
        labels.names().len() > 100 && prediction.converged && prediction.products < 5 * labels.names().len(),
        "{}",
        prediction.products
    );
    // Both methods are scored on the same unlabelled rows, the nearest label by brute force.
    let mut correct = [0; 2];
    for row in 1500..points.len() {
        let distance = |source: &usize| squared_distance(points.row(row), points.row(*source));
        let nearest = (0..1500).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
        correct[0] += usize::from(labels.names()[prediction.classes[row] as usize] == truth[row].to_string());
        correct[1] += usize::from(truth[nearest] == truth[row]);
    }
    assert!(correct[0] > correct[1], "{correct:?}");
}

#[test]
fn bandlimited_scores_solve_the_dense_least_squares_problem() {
    const DEGREE: usize = 100;
    let (n, labeled) = (300, 150);
    let points = generate_blobs(n, 2, 0.0, 23);
    let truth: Vec<usize> = points.rows().map(|point| usize::from(point[0] > 0.8)).collect();
    let learner = Learner::new(&points, &get_complete_options(0.3)).unwrap();
    let eigen = Dense::gaussian(&points, 0.3, f64::INFINITY).eigen();
    let cutoff = eigen.0[12].0;
    let prediction = learner
        .predict(&label_first_rows(&truth, labeled), Method::Bandlimited { cutoff: Some(cutoff) })
        .unwrap();
    assert!(prediction.converged);

    // Jackson's kernel is the autocorrelation of a sine window.
    let window = |k: usize| (std::f64::consts::PI * (k + 1) as f64 / (DEGREE + 2) as f64).sin();
    let damping =
        |k: usize| (k..=DEGREE).map(|j| window(j) * window(j - k)).sum::<f64>() * 2.0 / (DEGREE + 2) as f64;
    let to_angle = |frequency: f64| (2.0 * frequency / (1.01 * eigen.top()) - 1.0).acos();
    let highpass = |frequency: f64| {
        let term = |k: usize| {
            damping(k) * (k as f64 * to_angle(cutoff)).sin() * (k as f64 * to_angle(frequency)).cos()
                / k as f64
        };
        (to_angle(cutoff) + 2.0 * (1..=DEGREE).map(term).sum::<f64>()) / std::f64::consts::PI
    };
    let penalty: DMatrix<f64> =
        eigen.0.iter().map(|(value, v)| v * v.transpose() * highpass(*value).powi(2)).sum();
    let label_weights = DVector::from_fn(n, |row, _| 0.1 * f64::from(row < labeled));
    let right_side = DVector::from_fn(n, |row, _| label_weights[row] * truth[row] as f64);
    let expected = (penalty + DMatrix::from_diagonal(&label_weights)).lu().solve(&right_side).unwrap();
    for (row, scores) in prediction.scores().unwrap().chunks(2).enumerate().skip(labeled) {
        assert!(
            (scores[1] - expected[row].clamp(0.0, 1.0)).abs() < 0.01,
            "row {row}: {scores:?}, {}",
            expected[row]
        );
    }
}

#[test]
fn coincident_rows_share_the_most_common_label() {
    let learner =
        Learner::new(&create_line(&[0.0, 0.0, 0.0, 0.0, 1.0, 9.0]), &GraphOptions::default()).unwrap();
    let prediction = learner.predict(&parse_labels("a b b - - a"), Method::Smooth).unwrap();
    assert_eq!(prediction.classes, [1, 1, 1, 1, 1, 0]);
    assert!((prediction.confidence[3] - 2.0 / 3.0).abs() < 1e-6);
}

#[test]
fn an_unreached_node_of_an_imported_graph_has_no_class() {
    let edges = [(0, 1, 1.0), (1, 2, 0.1), (2, 3, 1.0), (4, 5, 1.0)];
    let learner = Learner::from_imported(&import_graph(7, &edges, EdgeValues::Weights).unwrap()).unwrap();
    let prediction = learner.predict(&parse_labels("a - - b - - b"), Method::Smooth).unwrap();
    assert_eq!(
        (prediction.unreached, prediction.classes),
        (2, vec![0, 0, 1, 1, Labels::NONE, Labels::NONE, 1])
    );
}

#[test]
fn a_remote_point_on_the_grid_takes_the_nearest_label() {
    let points =
        Points::new([generate_blobs(6000, 2, 0.0, 20).coordinates(), &[9.0, 0.0]].concat(), 2).unwrap();
    let truth: Vec<usize> = points.rows().map(|point| usize::from(point[0] > 0.0)).collect();
    let prediction = Learner::new(&points, &get_complete_options(0.2))
        .unwrap()
        .predict(&label_first_rows(&truth, 40), Method::Smooth)
        .unwrap();
    assert_eq!((prediction.classes[6000], prediction.confidence[6000]), (1, 0.0));
}

#[test]
fn no_labels_and_one_class_are_errors() {
    let learner = Learner::new(&create_line(&[0.0, 1.0, 2.0]), &GraphOptions::default()).unwrap();
    let message = |words| learner.predict(&parse_labels(words), Method::Smooth).unwrap_err().to_string();
    assert!(
        message("- - -").starts_with("no row has a label")
            && message("a - a").starts_with("every label is \"a\"")
    );
    assert_eq!(learner.predict(&parse_labels("a b a"), Method::Smooth).unwrap().classes, [0, 1, 0]);
}

#[test]
fn reconstruct_recovers_bandlimited_signal_from_oversampled_rows() {
    let points = generate_blobs(600, 2, 0.0, 21);
    let (learner, eigen) = (
        Learner::new(&points, &get_complete_options(0.2)).unwrap(),
        Dense::gaussian(&points, 0.2, f64::INFINITY).eigen(),
    );
    for dimension in [40, 120, 240] {
        let signal: DVector<f64> =
            eigen.0.iter().zip(generate_noise(dimension, 0)).map(|((_, vector), z)| vector * z).sum();
        let rows = learner.select(dimension * 5 / 4, None, graphband::learn::Selection::Pivot, 0).unwrap();
        let samples: Vec<(usize, f64)> =
            rows.iter().map(|&row| (row as usize, signal[row as usize])).collect();
        let relative_error = compute_relative_error(
            &learner.reconstruct(&samples, eigen.0[dimension - 1].0).unwrap().values,
            signal.as_slice(),
        );
        println!("dimension {dimension}: {relative_error:e}");
        assert!(relative_error < 1e-3);
    }
}

#[test]
fn the_cutoff_estimate_is_the_lowest_eigenvalue_of_the_unlabelled_rows() {
    let (n, labeled, points) = (200, 60, generate_blobs(200, 2, 0.0, 22));
    let labels = label_first_rows(&(0..n).map(|row| row % 2).collect::<Vec<_>>(), labeled);
    let cutoff = Learner::new(&points, &GraphOptions::default()).unwrap().cutoff_frequency(&labels).unwrap();
    let power = Dense::knn(&points, 15).laplacian().pow(cutoff.order as u32);
    let lowest = Eigen::new(power.view((labeled, labeled), (n - labeled, n - labeled)).into_owned()).0[0].0;
    assert!(cutoff.converged && cutoff.order > 1, "{cutoff:?}");
    assert!((cutoff.value / lowest.powf(1.0 / cutoff.order as f64) - 1.0).abs() < 0.01, "{cutoff:?}");
}
