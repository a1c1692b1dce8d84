//! Defaults that adapt, on data whose classes and best accuracy are known.

use graphband::learn::{
    AdaptiveLearner, BudgetOptions, Categorical, Dataset, Features, FittedModel, PredictOptions, Prediction,
    Preprocessing, Regression, Scaling, Selection,
};
use graphband::{GraphOptions, Labels, Metric, Points};
use nalgebra::DMatrix;

use crate::dense::{Dense, generate_blobs, generate_noise};
use crate::learning::{generate_spiral, label_first_rows};

fn create_dataset<'a>(features: impl Into<Features<'a>>) -> Dataset<'a> {
    Dataset::new(features.into(), Preprocessing::default(), GraphOptions::default()).unwrap()
}

fn predict<'a>(features: impl Into<Features<'a>>, labels: &Labels) -> (AdaptiveLearner, Prediction) {
    let learner = create_dataset(features).build_learner(Some(labels), 0).unwrap();
    let prediction = learner.predict(labels, &PredictOptions::default()).unwrap();
    assert!(prediction.converged);
    (AdaptiveLearner::clone(&learner), prediction)
}

/// The accuracy on the rows from `first` on, for classes that are named by their indices.
fn compute_accuracy(classes: &[u32], truth: &[usize], first: usize) -> f64 {
    (first..truth.len()).filter(|&row| classes[row] as usize == truth[row]).count() as f64
        / (truth.len() - first) as f64
}

/// Standard normal points, of which the odd rows are shifted along the first axis. The class is the parity.
fn generate_two_gaussians(n: usize, dim: usize, shift: f64, seed: u64) -> (Vec<f64>, Vec<usize>) {
    let mut values = generate_noise(n * dim, seed);
    values.iter_mut().skip(dim).step_by(2 * dim).for_each(|x| *x += shift);
    (values, (0..n).map(|row| row % 2).collect())
}

#[test]
fn soft_labels_solve_the_dense_system() {
    let (n, labeled_count) = (300, 60);
    let points = generate_blobs(n, 2, 0.0, 31);
    let truth =
        Vec::from_iter((0..n).map(|row| usize::from(points.row(row)[0] > 0.0) ^ usize::from(row % 7 == 0)));
    let dense = Dense::knn(&points, 15);
    let (degrees, normalized) = (dense.degrees(), dense.normalized());
    let preprocessing = Preprocessing { scaling: Scaling::None, ..Default::default() };
    let dataset = Dataset::new(points.clone().into(), preprocessing, GraphOptions::default()).unwrap();
    for weight in [0.03, 1.0, 30.0, 5000.0] {
        let get_weight = |row: usize| if row < labeled_count { weight } else { 0.0 };
        let misfit = DMatrix::from_fn(n, n, |row, column| if row == column { get_weight(row) } else { 0.0 });
        let targets =
            DMatrix::from_fn(n, 1, |row, _| get_weight(row) * truth[row] as f64 * degrees[row].sqrt());
        let u = (&normalized + 10.0 * &normalized * &normalized + misfit).lu().solve(&targets).unwrap();
        let expected = Vec::from_iter((0..n).map(|row| u[row] / degrees[row].sqrt()));

        let options = PredictOptions { label_weight: Some(weight), ..Default::default() };
        let prediction = dataset
            .build_learner(None, 0)
            .unwrap()
            .predict(&label_first_rows(&truth, labeled_count), &options)
            .unwrap();
        assert!(prediction.converged && prediction.label_weight == weight);
        // Calibration is monotone, so the probabilities have the order of the exact scores.
        let scores = prediction.scores().unwrap();
        let rows = Vec::from_iter(
            (labeled_count..n)
                .filter(|&row| (0.1..0.9).contains(&expected[row]) && points.row(row)[1].abs() < 2.0),
        );
        assert!(rows.len() > 40);
        for (&a, &b) in rows.iter().flat_map(|a| rows.iter().map(move |b| (a, b))) {
            assert!(
                expected[a] < expected[b] + 0.01 || scores[2 * a + 1] >= scores[2 * b + 1],
                "weight {weight}, rows {a} and {b}"
            );
        }
    }
}

#[test]
fn overlapping_classes_reach_the_bayes_accuracy_with_calibrated_confidence() {
    let (values, truth) = generate_two_gaussians(8000, 2, 2.0, 32);
    let (_, prediction) = predict(Points::new(&values[..], 2).unwrap(), &label_first_rows(&truth, 600));
    // The optimum is Φ(1) = 0.841, and the posterior is 1/(1 + exp(2 - 2x)).
    assert!(compute_accuracy(&prediction.classes, &truth, 600) > 0.825);
    let scores = prediction.scores().unwrap();
    let errors = (600..8000)
        .map(|row| (scores[2 * row + 1] - 1.0 / (1.0 + (2.0 - 2.0 * values[2 * row]).exp())).abs());
    assert!(errors.sum::<f64>() / 7400.0 < 0.06);
}

#[test]
fn a_wide_noise_column_does_not_hide_the_classes() {
    let (mut values, truth) = generate_two_gaussians(1000, 4, 6.0, 33);
    values.iter_mut().skip(3).step_by(4).for_each(|x| *x *= 1e4);
    let points = Points::new(values, 4).unwrap();
    for (labeled_count, min_accuracy) in [(2, 0.75), (10, 0.97)] {
        let (learner, prediction) = predict(points.clone(), &label_first_rows(&truth, labeled_count));
        assert!(
            learner.scaling() == Scaling::Standard
                && compute_accuracy(&prediction.classes, &truth, labeled_count) > min_accuracy
        );
    }
    let values = Vec::from_iter((0..1000).map(|row| if row < 40 { points.row(row)[0] } else { f64::NAN }));
    let embedding =
        Regression::default().fit_embedding(&points.into(), Preprocessing::default(), &values).unwrap();
    assert_eq!(embedding.scaling(), Scaling::Standard);
}

#[test]
fn long_strands_keep_their_unit_even_beside_a_category() {
    let n = 6000;
    let noise = generate_noise(3 * n, 34);
    let create_point = |row: usize| {
        let along = (row as f64 * 0.618_033_988_749_9).fract();
        let angle = std::f64::consts::PI * (20.0 * along + (row % 2) as f64);
        let point = [angle.cos(), angle.sin(), 60.0 * along];
        [0, 1, 2].map(|axis| point[axis] + 0.08 * noise[3 * row + axis])
    };
    let points = Points::new(Vec::from_iter((0..n).flat_map(create_point)), 3).unwrap();
    let truth = Vec::from_iter((0..n).map(|row| row % 2));
    let colors = Categorical::new(
        "color",
        (0..n).map(|row| Some(["red", "green", "blue", "grey", "pink"][row / 2 % 5])),
    );
    for categories in [vec![], vec![colors]] {
        let features = Features::combine(Some(points.clone().into()), categories).unwrap();
        let (learner, prediction) = predict(features, &label_first_rows(&truth, 8));
        assert!(
            learner.scaling() == Scaling::None && compute_accuracy(&prediction.classes, &truth, 8) > 0.99
        );
    }
}

#[test]
fn a_remote_group_has_low_confidence_and_is_selected() {
    for seed in 0..4 {
        let (mut values, truth) = generate_two_gaussians(2014, 2, 4.0, 35 + seed);
        values[4000..].iter_mut().for_each(|x| *x += 35.0);
        let (learner, prediction) = predict(Points::new(values, 2).unwrap(), &label_first_rows(&truth, 20));
        assert!(prediction.confidence[2000..].iter().all(|&confidence| confidence < 0.55));
        assert!(learner.select(5, None, Selection::Cluster, seed).unwrap().iter().any(|&row| row >= 2000));
    }
}

#[test]
fn dense_rows_without_a_common_feature_are_unreached_under_cosine() {
    let noise = generate_noise(120, 39);
    let get_value = |row: usize, axis: usize| match row {
        0..60 if axis < 2 => noise[2 * row + axis].abs() + 5.0 * f64::from(axis == row % 2),
        _ => f64::from(row >= 60 && axis == row - 58),
    };
    let points =
        Points::new(Vec::from_iter((0..64 * 6).map(|index| get_value(index / 6, index % 6))), 6).unwrap();
    let labels = label_first_rows(&Vec::from_iter((0..64).map(|row| row % 2)), 6);
    let (_, prediction) = predict(points.with_metric(Metric::Cosine).unwrap(), &labels);
    assert_eq!((prediction.unreached, &prediction.confidence[60..]), (4, &[0.0; 4][..]));
}

#[test]
fn uncertain_selection_resolves_a_thin_boundary() {
    let n = 5000;
    let points = Points::new(generate_noise(2 * n, 40), 2).unwrap();
    let truth = Vec::from_iter(points.rows().map(|point| usize::from(point[0] > 1.5)));
    let learner = create_dataset(points).build_learner(None, 0).unwrap();
    let mut is_labeled = Vec::from_iter((0..n).map(|row| row < 50));
    let to_labels = |is_labeled: &[bool]| {
        Labels::from_names((0..n).map(|row| is_labeled[row].then(|| truth[row].to_string()))).unwrap()
    };
    for _ in 0..8 {
        let rows = learner.select(25, Some(&to_labels(&is_labeled)), Selection::Uncertain, 0).unwrap();
        rows.iter().for_each(|&row| is_labeled[row as usize] = true);
    }
    let classes = learner.predict(&to_labels(&is_labeled), &PredictOptions::default()).unwrap().classes;
    assert_eq!(compute_accuracy(&classes, &truth, 0), 1.0);
}

#[test]
fn audit_ranks_planted_errors_first() {
    let (points, mut classes) = generate_spiral(1500, 3);
    (0..300).step_by(20).for_each(|row| classes[row] = (classes[row] + 1) % 3);
    let labels = label_first_rows(&classes, 300);
    let learner = create_dataset(points).build_learner(Some(&labels), 0).unwrap();
    let suspects = learner.cross_validate(&labels, &PredictOptions::default()).unwrap().suspects;
    assert_eq!(suspects.len(), 300);
    assert!(
        suspects[..15].iter().all(|suspect| suspect.row % 20 == 0 && suspect.suggested == suspect.row % 3)
    );
}

#[test]
fn validation_needs_two_labels_of_a_class() {
    let (points, truth) = generate_spiral(3000, 3);
    let learner = create_dataset(points).build_learner(None, 0).unwrap();
    let validate = |count| {
        learner
            .cross_validate(&label_first_rows(&truth, count), &PredictOptions::default())
            .unwrap()
            .validation
    };
    assert!(validate(3).is_none() && validate(5).is_none());
    assert_eq!(validate(6).unwrap().method.accuracy, 1.0);
}

#[test]
fn budget_equals_selecting_and_predicting() {
    let (values, truth) = generate_two_gaussians(400, 2, 3.0, 41);
    let dataset = create_dataset(Points::new(values, 2).unwrap());
    let options = BudgetOptions { accuracies: vec![0.85, 0.999], max_count: Some(12), repeats: 1, seed: 5 };
    let budget = dataset.measure_budget(&label_first_rows(&truth, 400), &options).unwrap();
    assert_eq!(
        (budget.curve[0].count, budget.curve.last().unwrap().count, budget.targets[1].count),
        (2, 12, None)
    );
    assert_eq!(
        budget.targets[0].count,
        budget.curve.iter().find(|point| point.accuracy >= 0.85).map(|point| point.count)
    );

    let rows = dataset.build_learner(None, 5).unwrap().select(12, None, Selection::Cluster, 5).unwrap();
    let labels =
        Labels::from_names((0..400).map(|row| rows.contains(&row).then(|| (row % 2).to_string()))).unwrap();
    let options = PredictOptions { seed: 5, ..Default::default() };
    let classes =
        dataset.build_learner(Some(&labels), 5).unwrap().predict(&labels, &options).unwrap().classes;
    let correct_count =
        (0..400).filter(|&row| !rows.contains(&row) && classes[row as usize] == row % 2).count();
    assert_eq!(budget.curve.last().unwrap().accuracy, correct_count as f64 / 388.0);
}

#[test]
fn a_stored_model_repeats_its_prediction_and_extends_it() {
    let (values, truth) = generate_two_gaussians(900, 10, 4.0, 42);
    let narrow = Vec::from_iter(values.iter().map(|&x| x as f32 + 3.0));
    let labels = label_first_rows(&truth[..600], 40);
    for (metric, pca) in [(Metric::Euclidean, None), (Metric::Euclidean, Some(3)), (Metric::Cosine, None)] {
        let [old, new] = [&narrow[..6000], &narrow[6000..]]
            .map(|rows| Features::from(Points::from_coordinates(rows, 10).unwrap()));
        let dataset = Dataset::new(
            old.clone(),
            Preprocessing { metric, pca, ..Default::default() },
            GraphOptions::default(),
        )
        .unwrap();
        let learner = dataset.build_learner(Some(&labels), 0).unwrap();
        let prediction = learner.predict(&labels, &PredictOptions::default()).unwrap();
        let bytes = learner.to_model(&labels, &prediction).unwrap().to_bytes().unwrap();
        let model = FittedModel::from_bytes(&bytes).unwrap();
        let repeated = model.predict(&old, false).unwrap();
        assert_eq!(repeated.classes, prediction.classes);
        assert!(repeated.confidence.iter().zip(&prediction.confidence).all(|(a, b)| (a - b).abs() < 1e-5));
        assert!(compute_accuracy(&model.predict(&new, false).unwrap().classes, &truth[600..], 0) > 0.92);
        if metric == Metric::Euclidean {
            let remote = model.predict(&Points::new(vec![1e12; 10], 10).unwrap().into(), true).unwrap();
            assert!(remote.scores.iter().all(|score| (score - 0.5).abs() < 1e-3));
        }
        assert!(
            (0..bytes.len()).step_by(97).all(|length| FittedModel::from_bytes(&bytes[..length]).is_err())
        );
    }
}

#[test]
fn flat_scores_on_an_imported_graph_follow_poisson_learning() {
    // Two communities with uneven degrees, which a ring keeps connected.
    let n = 400;
    let noise = generate_noise(n * n, 43);
    let mut weights = DMatrix::from_fn(n, n, |a, b| {
        let threshold = if a % 2 == b % 2 { 1.5 } else { 2.1 } + 0.8 * (a + b) as f64 / n as f64 - 0.5;
        f64::from(a < b && (noise[a * n + b] > threshold || b == a + 2 || a + b == 1))
    });
    weights += weights.transpose();
    let pairs = (0..n * n).map(|index| (index / n, index % n)).filter(|&edge| weights[edge] > 0.0);
    let entries = Vec::from_iter(pairs.map(|(a, b)| (a, b, 1.0)));
    let imported = crate::cases::import_graph(n, &entries, graphband::EdgeValues::Weights).unwrap();
    let labels =
        Labels::from_names((0..n).map(|row| [0, n - 1].contains(&row).then(|| (row % 2).to_string())))
            .unwrap();
    let learner = Dataset::from_imported(&imported).unwrap().build_learner(None, 0).unwrap();
    let classes = learner.predict(&labels, &PredictOptions::default()).unwrap().classes;

    let roots = weights.column_sum().map(f64::sqrt);
    let normalized =
        DMatrix::from_fn(n, n, |a, b| f64::from(a == b) - weights[(a, b)] / (roots[a] * roots[b]));
    let sources =
        DMatrix::from_fn(n, 1, |row, _| (f64::from(row == n - 1) - f64::from(row == 0)) / roots[row]);
    let u = (&normalized + 10.0 * &normalized * &normalized + &roots * roots.transpose())
        .lu()
        .solve(&sources)
        .unwrap();
    assert!((0..n).filter(|&row| classes[row] == u32::from(u[row] > 0.0)).count() >= n - 8);
}
