//! Bandwidths, high moments and eigenvalue counts.

use graphband::models::Model;
use graphband::{Gaussian, GraphOptions, Labels, OperatorKind, Points, Purpose, Radius, Tail};

use crate::dense::{Dense, Eigen, compute_omegas, generate_blobs, map_coordinates, mark_half_space};

#[test]
fn bandwidths_are_near_the_dense_value_and_inside_their_bracket() {
    let mut errors = Vec::new();
    for (dim, sigma) in [(1, 0.05), (2, 0.15), (3, 0.25), (5, 0.35), (9, 0.45)] {
        for offset in [0.0, 5e5] {
            let points = generate_blobs(400, dim, offset, dim as u64 + offset as u64);
            let graph = Gaussian::new(sigma).laplacian(&points).unwrap();
            let eigen = Dense::gaussian(&points, sigma, graph.summary().radius.unwrap()).eigen();
            for edge in [-1.0, -0.4, 0.0, 0.7] {
                let signal = mark_half_space(&points, offset + edge);
                let (found, exact) =
                    (graph.bandwidth(&signal, Tail::default()).unwrap(), eigen.bandwidth(&signal, 1e-4));
                assert!(
                    found.converged && found.bracket[0] <= exact && exact <= found.bracket[1],
                    "{:?} for {exact}",
                    found.bracket
                );
                errors.extend((exact > 0.0).then(|| (found.value / exact - 1.0).abs()));
            }
        }
    }
    let (worst, mean) = (
        errors.iter().fold(0.0, |most, error| error.max(most)),
        errors.iter().sum::<f64>() / errors.len() as f64,
    );
    println!("worst {worst:.5}, mean {mean:.5}");
    assert!(worst < 0.03 && mean < 0.005);
}

#[test]
fn classes_in_a_block_match_classes_one_by_one() {
    // On the large graph the classes take turns in the columns of one block.
    for (n, sigma, width) in [(900, 0.15, 0.4), (900, 0.15, 100.0), (70_000, 0.003, 0.25)] {
        let points = generate_blobs(n, 2, 0.0, 8);
        let graph = Gaussian::new(sigma).laplacian(&points).unwrap();
        let labels = Labels::from_names(
            points.rows().map(|point| Some(((point[0] - 0.6) / width).floor().to_string())),
        )
        .unwrap();
        assert!(n < 1000 || labels.names().len() > 12);
        for class in graph.classes(&labels, 9, Tail::default()).unwrap() {
            let signal = labels.indicator(&class.class).unwrap();
            let (omega, bandwidth) = (
                graph.moments(&signal, 9).unwrap().omega(9),
                graph.bandwidth(&signal, Tail::default()).unwrap().value,
            );
            assert!((class.moments.omega(9) - omega).abs() <= 1e-9 * omega);
            assert!((class.bandwidth.value - bandwidth).abs() <= 0.01 * bandwidth);
        }
    }
}

/// The class's edge lies in a valley, and noise in the dense parts would outgrow it.
#[test]
fn high_moments_are_free_of_rounding_noise() {
    let (sigma, mut sorted) = (0.004, generate_blobs(4000, 1, 0.0, 9).coordinates().to_vec());
    sorted.sort_by(f64::total_cmp);
    let (n, points) = (sorted.len(), Points::new(&sorted[..], 1).unwrap());
    let weight = |i: usize, j: usize| {
        (-0.5 * ((sorted[i] - sorted[j]) / sigma).powi(2)).exp() / (sigma * std::f64::consts::TAU.sqrt())
    };
    let band: Vec<Vec<(usize, f64)>> = (0..n)
        .map(|i| (i.saturating_sub(150)..n.min(i + 150)).map(|j| (j, weight(i, j))).collect())
        .collect();
    let differences = |f: &[f64]| {
        (0..n).map(|i| band[i].iter().map(|&(j, w)| w * (f[i] - f[j])).sum::<f64>() / n as f64).collect()
    };
    let assembled = |f: &[f64]| {
        let row = |i: usize| {
            band[i].iter().rev().map(|&(_, w)| w).sum::<f64>() * f[i]
                - band[i].iter().map(|&(j, w)| w * f[j]).sum::<f64>()
        };
        (0..n).map(|i| row(i) / n as f64).collect()
    };
    let signal = mark_half_space(&points, 0.2);
    let exact = compute_omegas(differences, &signal, 100);
    assert!(compute_omegas(assembled, &signal, 100)[99] > 1.1 * exact[99], "this case must show the noise");
    for operator in [OperatorKind::Csr, OperatorKind::Tiles, OperatorKind::Grid] {
        let graph =
            Gaussian::new(sigma).radius(Radius::Infinite).operator(operator).laplacian(&points).unwrap();
        let moments = graph.moments(&signal, 100).unwrap();
        for m in [60, 100] {
            assert!(
                (moments.omega(m) / exact[m - 1] - 1.0).abs() < 1e-3,
                "ω_{m} = {} for {} on {operator:?}",
                moments.omega(m),
                exact[m - 1]
            );
        }
    }
}

#[test]
fn the_default_schedule_finds_the_density_on_the_boundary_in_any_units() {
    let (model, n) = (Model::mixture(), 200_000);
    let sample = model.sample(n, 0).unwrap();
    for (scale, offset) in [(1.0, 0.0), (1e4, 5e7)] {
        let graph = GraphOptions::default()
            .laplacian(&map_coordinates(&sample.points, |x| scale * x + offset), Purpose::Spectrum)
            .unwrap();
        assert_eq!(graph.summary().operator, OperatorKind::Grid);
        for (boundary, sup) in [("S1", 0.0607), ("S3", 0.2547)] {
            let found = graph
                .bandwidth(&sample.indicator(model.boundary(boundary).unwrap()), graph.default_tail())
                .unwrap();
            assert!((found.value * scale * scale / sup - 1.0).abs() < 0.1, "{boundary}: {}", found.value);
        }
    }
}

#[test]
fn eigenvalue_shares_are_near_the_dense_count_within_standard_errors() {
    let (mut scores, mut worst) = (Vec::new(), 0.0f64);
    for (dim, sigma, normalized) in [(1, 0.05, false), (2, 0.1, false), (2, 0.1, true), (3, 0.25, false)] {
        let points = generate_blobs(600, dim, 0.0, 10);
        let graph = Gaussian::new(sigma).laplacian(&points).unwrap();
        let dense = Dense::gaussian(&points, sigma, graph.summary().radius.unwrap());
        let (graph, matrix) = if normalized {
            (graph.with_kind(graphband::LaplacianKind::Normalized).unwrap(), dense.normalized())
        } else {
            (graph, dense.laplacian())
        };
        let eigen = Eigen::new(matrix);
        let frequencies: Vec<f64> = (1..10).map(|tenth| 0.1 * f64::from(tenth) * eigen.top()).collect();
        for seed in 0..3 {
            let spectrum = graph.spectrum(&frequencies, seed).unwrap();
            for &t in &frequencies {
                let relative_error = spectrum.share(t).value
                    - eigen.0.iter().filter(|(value, _)| *value <= t).count() as f64 / 600.0;
                worst = worst.max(relative_error.abs());
                scores.push(relative_error / spectrum.share(t).error);
            }
            assert_eq!(spectrum.share(eigen.top()).value, 1.0);
        }
    }
    let spread = (scores.iter().map(|z| z * z).sum::<f64>() / scores.len() as f64).sqrt();
    println!("worst relative_error {worst:.4}, misses of {spread:.2} standard errors");
    assert!(worst < 0.02 && (0.5..1.4).contains(&spread));
}
