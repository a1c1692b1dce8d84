//! The quadrature against closed forms, and against values computed apart from this program.

use std::f64::consts::{PI, TAU};

use graphband::models::{Model, Theory, boundary_factor};
use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

const ORDERS: [usize; 5] = [1, 2, 5, 10, 20];

fn create_theory(model: &Model, boundary: &str) -> Theory {
    Theory::new(model, model.boundary(boundary).unwrap()).unwrap()
}

/// Equal to within half a unit of the third significant digit.
#[track_caller]
fn assert_digits(actual: f64, expected: f64) {
    let unit = 10_f64.powf(expected.log10().floor() - 2.0);
    assert!((actual - expected).abs() <= unit / 2.0, "{actual} is not {expected}");
}

#[test]
fn mixture_limits_match_reference() {
    for (boundary, sup, probability, share, cut) in [
        ("S1", 0.0607, 0.6054, 0.1443, 0.001179),
        ("S2", 0.2547, 0.8000, 0.6551, 0.022927),
        ("S3", 0.2547, 0.7398, 0.6551, 0.023515),
        ("S4", 0.5969, 0.5000, 1.0, 0.124400),
        ("S5", 0.5969, 0.4097, 1.0, 0.125195),
    ] {
        let theory = create_theory(&Model::mixture(), boundary);
        assert_digits(theory.sup(), sup);
        assert_digits(theory.probability(), probability);
        assert_digits(theory.label_share(), share);
        assert_digits(theory.cut(), cut);
    }
}

#[test]
fn mixture_moments_match_reference() {
    for (boundary, omegas) in [
        ("S1", [0.0000974, 0.001679, 0.012572, 0.026354, 0.039105]),
        ("S3", [0.001589, 0.013879, 0.069141, 0.126564, 0.175523]),
        ("S4", [0.012440, 0.056267, 0.198589, 0.328302, 0.432885]),
    ] {
        let theory = create_theory(&Model::mixture(), boundary);
        ORDERS.into_iter().zip(omegas).for_each(|(m, omega)| assert_digits(theory.omega(m, 0.05), omega));
        assert!((0.99..1.0).contains(&(theory.omega(10_000, 0.05) / theory.sup())));
    }
}

#[test]
fn bandwidth_with_fixed_tail_diverges_from_limit() {
    let theory = create_theory(&Model::mixture(), "S1");
    for (sigma, bandwidth) in [(0.1, 0.0603), (0.03, 0.0578), (0.01, 0.0466), (0.001, 0.0026)] {
        let actual = theory.bandwidth(sigma, 1e-4);
        assert!((actual - bandwidth).abs() <= 0.5e-4, "{actual} at σ = {sigma}");
    }
}

#[test]
fn overlap_limits_match_reference() {
    for (exponent, share, cut, omegas) in [
        (3.0, 0.4218, 0.00109374, [0.002187, 0.019156, 0.073205, 0.118468, 0.157928]),
        (4.0, 0.3164, 0.00027388, [0.000548, 0.007681, 0.040721, 0.080002, 0.127023]),
    ] {
        let theory = create_theory(&Model::overlap(exponent).unwrap(), "A");
        assert!((theory.sup() - 27.0 / (32.0 * PI)).abs() < 1e-6, "{}", theory.sup());
        assert_digits(theory.label_share(), share);
        assert_digits(theory.cut(), cut);
        ORDERS.into_iter().zip(omegas).for_each(|(m, omega)| assert_digits(theory.omega(m, 0.05), omega));
    }
}

#[test]
fn boundary_factor_is_accurate_at_high_orders() {
    for (m, t) in [(1, 1.0), (2, 2.0 - 2_f64.sqrt()), (5, 0.414440), (20, 0.310401), (60, 0.267497)] {
        assert!((boundary_factor(m) - t).abs() < 1e-6, "t({m})");
    }
}

#[test]
fn isotropic_gaussian_matches_closed_forms() {
    for dim in 1..=3 {
        let unit = |axis| (0..dim).map(|other| 4.0 * f64::from(axis == other)).collect::<Vec<_>>();
        let mean = vec![7.0; dim];
        let normal = vec![1.0; dim];
        let covariance = (0..dim).map(unit).collect::<Vec<_>>();
        let d = dim as f64;
        let model = Model::from_toml(&format!(
            "component = [{{ weight = 3, mean = {mean:?}, covariance = {covariance:?} }}]
             boundary.plane.hyperplane = {{ normal = {normal:?}, offset = {} }}
             boundary.ball.sphere = {{ center = {mean:?}, radius = 3 }}",
            7.0 * d + 2.0 * d.sqrt()
        ))
        .unwrap();
        let density = |radius: f64| (-radius * radius / 8.0).exp() / (4.0 * TAU).powf(d / 2.0);
        let chi = ChiSquared::new(d).unwrap();

        let plane = create_theory(&model, "plane");
        assert_digits(plane.sup(), density(2.0));
        assert_digits(plane.probability(), Normal::standard().sf(1.0));
        assert_digits(plane.label_share(), chi.sf(1.0));
        assert_digits(plane.cut(), density(2.0).powi(2) * (4.0 * PI).powf((d - 1.0) / 2.0) / TAU.sqrt());

        let ball = create_theory(&model, "ball");
        let area = [2.0, 6.0 * PI, 36.0 * PI][dim - 1];
        assert_digits(ball.sup(), density(3.0));
        assert_digits(ball.probability(), chi.cdf(2.25));
        assert_digits(ball.moment(3), boundary_factor(3) * density(3.0).powi(4) * area / TAU.sqrt());
    }
}

#[test]
fn quadrature_resolves_narrow_component() {
    let model = Model::from_toml(
        "[[component]]
         weight = 1
         mean = [0, 0, 0]
         covariance = [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]]
         [[component]]
         weight = 1
         mean = [0, 0, 1]
         covariance = [[1e-6, 0, 0], [0, 1e-6, 0], [0, 0, 1e-6]]
         [boundary]
         needle.components = [1]
         through.sphere = { center = [0, 0, -9], radius = 10 }",
    )
    .unwrap();
    let wide = (-0.5_f64).exp() / (TAU.powi(3) * 0.75).sqrt();
    let narrow = (TAU * 1e-6).powf(-1.5);
    assert_digits(create_theory(&model, "needle").cut(), wide / 4.0);
    assert_digits(create_theory(&model, "needle").sup(), narrow / 2.0);
    assert_digits(create_theory(&model, "through").cut(), (narrow / 2.0).powi(2) * PI * 1e-6 / TAU.sqrt());
}
