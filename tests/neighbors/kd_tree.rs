//! Graphs from the built-in k-d tree against kiddo's queries.

use std::collections::BTreeSet;
use std::num::NonZero;

use graphband::{Gaussian, Knn, Laplacian, Matrix, Points, Radius};
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rand::{RngExt, SeedableRng};

fn get_edges(graph: &Laplacian) -> BTreeSet<(usize, usize)> {
    let matrix = graph.matrix(Matrix::Adjacency).unwrap().to_sprs().unwrap();
    matrix.iter().map(|(_, (row, column))| (row as usize, column as usize)).collect()
}

fn check_against_kiddo<const D: usize>(radius: f64) {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(D as u64);
    let rows: Vec<[f64; D]> =
        (0..5003).map(|_| std::array::from_fn(|_| random.random::<f64>().powi(2))).collect();
    let points = Points::new(rows.as_flattened(), D).unwrap();
    let tree = ImmutableKdTree::<f64, D>::new_from_slice(&rows).unwrap();
    let mut nearest = BTreeSet::new();
    let mut within = BTreeSet::new();
    for (row, point) in rows.iter().enumerate() {
        let results =
            tree.query(point).nearest_n::<SquaredEuclidean<f64>>(NonZero::new(8).unwrap()).execute();
        nearest.extend(
            results.iter().flat_map(|result| [(row, result.item as usize), (result.item as usize, row)]),
        );
        let results = tree.query(point).within::<SquaredEuclidean<f64>>(radius * radius).execute();
        within.extend(results.iter().map(|result| (row, result.item as usize)));
    }
    nearest.retain(|(row, column)| row != column);
    within.retain(|(row, column)| row != column);
    assert!(within.len() > 10 * rows.len());
    assert!(get_edges(&Knn::new(7).laplacian(&points).unwrap()) == nearest);
    let gaussian = Gaussian::new(radius).radius(Radius::Fixed(radius));
    assert!(get_edges(&gaussian.laplacian(&points).unwrap()) == within);
}

#[test]
fn nearest_and_radius_edges_match_kiddo() {
    check_against_kiddo::<2>(0.02);
    check_against_kiddo::<5>(0.25);
}
