//! Micro-benchmarks of the engine on the paper's mixture: `cargo bench`, or `cargo bench -- product`.

use divan::Bencher;
use divan::counter::ItemsCount;
use graphband::learn::{Learner, Method};
use graphband::models::{Model, Sample};
use graphband::{Gaussian, GraphOptions, Knn, OperatorKind, Points, Radius};

const POINT_COUNT: usize = 200_000;
const OPERATORS: [OperatorKind; 3] = [OperatorKind::Csr, OperatorKind::Tiles, OperatorKind::Grid];

fn main() {
    divan::main();
}

fn sample_mixture(n: usize) -> Sample {
    Model::mixture().sample(n, 0).unwrap()
}

/// About 70 neighbours a point, or the complete graph for the grid.
fn configure_gaussian(operator: OperatorKind) -> Gaussian {
    match operator {
        OperatorKind::Grid => Gaussian::new(0.04).radius(Radius::Infinite),
        _ => Gaussian::new(0.005),
    }
    .operator(operator)
}

#[divan::bench(args = OPERATORS, sample_count = 10)]
fn build(bencher: Bencher, operator: OperatorKind) {
    let points = sample_mixture(POINT_COUNT).points;
    bencher.bench(|| configure_gaussian(operator).laplacian(&points).unwrap());
}

/// An item is one product.
#[divan::bench(args = OPERATORS, sample_count = 10)]
fn product(bencher: Bencher, operator: OperatorKind) {
    let points = sample_mixture(POINT_COUNT).points;
    let graph = configure_gaussian(operator).laplacian(&points).unwrap();
    let signal = &points.coordinates()[..POINT_COUNT];
    bencher.counter(ItemsCount::new(20usize)).bench(|| graph.moments(signal, 40).unwrap());
}

#[divan::bench(args = OPERATORS, sample_count = 10)]
fn product_of_eight(bencher: Bencher, operator: OperatorKind) {
    let points = sample_mixture(POINT_COUNT).points;
    let graph = configure_gaussian(operator).laplacian(&points).unwrap();
    bencher.bench(|| graph.apply(&[&points.coordinates()[..POINT_COUNT]; 8]).unwrap());
}

#[divan::bench(args = [2, 10, 384], sample_count = 5)]
fn nearest_neighbors(bencher: Bencher, dim: usize) {
    let coordinates = sample_mixture(10_000 * dim / 2).points;
    let points = Points::new(coordinates.coordinates(), dim).unwrap();
    bencher.bench(|| Knn::default().laplacian(&points).unwrap());
}

#[divan::bench(sample_count = 5)]
fn predict(bencher: Bencher) {
    let model = Model::mixture();
    let sample = sample_mixture(POINT_COUNT);
    let labels = sample.labels(model.boundary("S3").unwrap(), POINT_COUNT / 100).unwrap();
    let learner = Learner::new(&sample.points, &GraphOptions::default()).unwrap();
    bencher.bench(|| learner.predict(&labels, Method::Smooth).unwrap());
}
