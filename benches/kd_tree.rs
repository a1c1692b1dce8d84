//! The built-in k-d tree against kiddo, on all threads: `cargo bench --bench kd_tree`.
//!
//! graphband's times include the weights and the assembled graph. kiddo's include only its queries and
//! its tree, whose construction `kiddo_build` times separately.

use std::num::NonZero;

use divan::Bencher;
use graphband::{Gaussian, Knn, Points, Radius};
use kiddo::{ImmutableKdTree, SquaredEuclidean};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

const POINT_COUNT: usize = 500_000;

fn main() {
    divan::main();
}

/// Uniform points in the unit cube, sorted into coarse cells so that consecutive queries are close.
fn generate_points<const D: usize>() -> Vec<[f64; D]> {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
    let mut points: Vec<[f64; D]> =
        (0..POINT_COUNT).map(|_| std::array::from_fn(|_| random.random())).collect();
    points.sort_by_key(|point| point.map(|x| (x * 32.0) as u8));
    points
}

/// The radius that contains about 60 points.
fn get_radius(dim: usize) -> f64 {
    if dim == 2 { 0.0062 } else { 0.031 }
}

#[divan::bench(consts = [2, 3], sample_count = 3)]
fn graphband_nearest<const D: usize>(bencher: Bencher) {
    let points = Points::new(generate_points::<D>().into_flattened(), D).unwrap();
    bencher.bench(|| Knn::new(15).laplacian(&points).unwrap());
}

#[divan::bench(consts = [2, 3], sample_count = 3)]
fn graphband_radius<const D: usize>(bencher: Bencher) {
    let points = Points::new(generate_points::<D>().into_flattened(), D).unwrap();
    bencher.bench(|| Gaussian::new(0.01).radius(Radius::Fixed(get_radius(D))).laplacian(&points).unwrap());
}

#[divan::bench(consts = [2, 3], sample_count = 3)]
fn kiddo_build<const D: usize>(bencher: Bencher) {
    let points = generate_points::<D>();
    bencher.bench(|| ImmutableKdTree::<f64, D>::new_from_slice(&points).unwrap());
}

#[divan::bench(consts = [2, 3], sample_count = 3)]
fn kiddo_nearest<const D: usize>(bencher: Bencher) {
    let points = generate_points::<D>();
    let count = NonZero::new(16).unwrap();
    bencher.bench(|| {
        let tree = ImmutableKdTree::<f64, D>::new_from_slice(&points).unwrap();
        let search = |point| tree.query(point).nearest_n::<SquaredEuclidean<f64>>(count).execute().len();
        points.par_iter().map(search).sum::<usize>()
    });
}

#[divan::bench(consts = [2, 3], sample_count = 3)]
fn kiddo_radius<const D: usize>(bencher: Bencher) {
    let points = generate_points::<D>();
    let squared = get_radius(D).powi(2);
    bencher.bench(|| {
        let tree = ImmutableKdTree::<f64, D>::new_from_slice(&points).unwrap();
        let search =
            |point| tree.query(point).within::<SquaredEuclidean<f64>>(squared).unsorted().execute().len();
        points.par_iter().map(search).sum::<usize>()
    });
}
