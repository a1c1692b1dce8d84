//! Chebyshev filters against a dense eigendecomposition.

use std::sync::Arc;

use graphband::{Accuracy, Filter, Gaussian, Laplacian};

use crate::dense::{Dense, Eigen, compute_relative_error, generate_blobs, generate_noise};

fn build_graphs() -> [(Laplacian, Eigen); 2] {
    let points = generate_blobs(300, 2, 0.0, 11);
    let graph = Gaussian::new(0.2).laplacian(&points).unwrap();
    let dense = Dense::gaussian(&points, 0.2, graph.summary().radius.unwrap());
    [
        (graph.with_kind(graphband::LaplacianKind::Normalized).unwrap(), Eigen::new(dense.normalized())),
        (graph, dense.eigen()),
    ]
}

#[test]
fn a_bank_of_smooth_filters_on_a_block_is_right_to_a_millionth() {
    for (graph, eigen) in build_graphs() {
        let signals: Vec<_> = (0..10).map(|seed| generate_noise(300, seed)).collect();
        let gains: [fn(f64) -> f64; 3] =
            [|index| (-3.0 * index).exp(), |index| (-40.0 * index).exp(), |index| 1.0 / (1.0 + 20.0 * index)];
        let bank = [Filter::Heat(3.0), Filter::Heat(40.0), Filter::Function(Arc::new(gains[2]))];
        let filtered = graph.filter(&signals, &bank, Accuracy::default()).unwrap();
        for (results, signal) in filtered.signals.chunks(3).zip(&signals) {
            for (result, gain) in results.iter().zip(gains) {
                assert!(
                    compute_relative_error(result, &eigen.filter(signal, gain)) < 1e-6,
                    "{:e}",
                    compute_relative_error(result, &eigen.filter(signal, gain))
                );
            }
        }
    }
}

#[test]
fn steps_keep_to_their_ripple_outside_the_transition() {
    for (graph, eigen) in build_graphs() {
        let (low, high) = (0.2 * eigen.top(), 0.6 * eigen.top());
        let every_frequency: Vec<f64> =
            (0..300).map(|row| eigen.0.iter().map(|(_, vector)| vector[row]).sum()).collect();
        for accuracy in
            [Accuracy::default(), Accuracy { ripple: 1e-5, transition: 0.03, ..Accuracy::default() }]
        {
            let bank = [Filter::Lowpass(low), Filter::Highpass(low), Filter::Bandpass(low, high)];
            let results = graph.filter(&[&every_frequency], &bank, accuracy).unwrap().signals;
            let is_clear = |frequency: f64| {
                [low, high].iter().all(|cutoff| (frequency / cutoff - 1.0).abs() >= accuracy.transition)
            };
            for (frequency, vector) in eigen.0.iter().filter(|(frequency, _)| is_clear(*frequency)) {
                for (result, passes) in results.iter().zip([
                    *frequency < low,
                    *frequency > low,
                    low < *frequency && *frequency < high,
                ]) {
                    let gain: f64 = result.iter().zip(vector).map(|(a, b)| a * b).sum();
                    assert!(
                        (gain - f64::from(passes)).abs() <= accuracy.ripple,
                        "{gain} frequency {frequency}"
                    );
                }
            }
        }
    }
}

#[test]
fn an_all_pass_filter_returns_the_input() {
    for (graph, eigen) in build_graphs() {
        let bank = [Filter::Lowpass(eigen.top()), Filter::Lowpass(1e9), Filter::Heat(0.0)];
        for result in graph.filter(&[generate_noise(300, 0)], &bank, Accuracy::default()).unwrap().signals {
            assert!(compute_relative_error(&result, &generate_noise(300, 0)) < 1e-12);
        }
    }
}
