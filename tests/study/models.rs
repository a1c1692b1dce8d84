//! Samples follow their densities, whatever the number of threads.

use graphband::models::{Model, RegressionModel, Theory};

const EXAMPLE: &str = include_str!("../../examples/model.toml");

#[test]
fn samples_match_quadrature() {
    let n = 200_000;
    for model in [Model::mixture(), Model::overlap(3.0).unwrap(), Model::from_toml(EXAMPLE).unwrap()] {
        let sample = model.sample(n, 1).unwrap();
        for boundary in model.boundaries() {
            let theory = Theory::new(&model, boundary).unwrap();
            let in_class = sample.indicator(boundary).iter().sum::<f64>() / n as f64;
            let t = 0.7 * theory.sup();
            let below = sample.points.rows().filter(|x| model.density(x) <= t).count() as f64 / n as f64;
            let tolerance = 4.0 * (0.25 / n as f64).sqrt();
            assert!((in_class - theory.probability()).abs() < tolerance, "{}", boundary.name());
            assert!((below - theory.share_below(t)).abs() < tolerance, "{}", boundary.name());
        }
    }
}

#[test]
fn sample_depends_only_on_seed() {
    let draw_sample = |threads, n, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Model::mixture().sample(n, seed).unwrap().points)
    };
    assert_eq!(draw_sample(1, 50_000, 3), draw_sample(7, 50_000, 3));
    assert_ne!(draw_sample(1, 100, 3), draw_sample(1, 100, 4));
    assert_eq!(draw_sample(2, 20_000, 3).coordinates(), &draw_sample(2, 50_000, 3).coordinates()[..40_000]);
}

#[test]
fn strips_contain_all_points_except_clutter() {
    let (points, values) = RegressionModel::Strips.sample(100_000, 0.3, 0).unwrap();
    let between = points.rows().filter(|x| ((6.0 * x[1]).fract() - 0.5).abs() > 0.25).count();
    assert!(between.abs_diff(2500) < 200, "{between}");
    let errors = points.rows().zip(values).map(|(x, y)| y - RegressionModel::Strips.truth(x[0], x[1]));
    assert!((errors.map(|error| error * error).sum::<f64>() / 1e5 - 0.09).abs() < 0.002);
}

#[test]
fn invalid_model_error_names_cause() {
    for (valid, invalid, message) in [
        ("weight = 0.5", "weight = -1", "weight of component 0"),
        ("weight = 0.5", "wieght = 1", "line 5"),
        ("[1.0, 0.3]\n", "[1.0]\n", "mean of component 1"),
        ("[0.12, 0.20]", "[0.13, 0.20]", "symmetric"),
        ("0.30,", "0.01,", "positive definite"),
        ("[1.0, 0.2]", "[0, 0]", "nonzero normal"),
        ("radius = 0.8", "radius = nan", "radius"),
        ("components = [0]", "components = [0, 1]", "not all"),
        ("components = [0]", "components = [2]", "0 to 1"),
    ] {
        let error = Model::from_toml(&EXAMPLE.replacen(valid, invalid, 1)).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let far = Model::from_toml(&EXAMPLE.replace("offset = 0.1", "offset = 50")).unwrap();
    assert!(Theory::new(&far, far.boundary("valley").unwrap()).is_err());
}
