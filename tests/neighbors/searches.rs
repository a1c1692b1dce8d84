//! Exact, approximate and sparse searches against sorting all distances.

use graphband::{Coordinates, Knn, Metric, NeighborIndex, NeighborMatrix, NeighborSearch, Points};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

const K: usize = 10;

fn create_stream(seed: u64) -> rand_xoshiro::Xoshiro256PlusPlus {
    SeedableRng::seed_from_u64(seed)
}

/// Points near a curved manifold of dimension `latent_dim`.
fn generate_manifold(n: usize, dim: usize, latent_dim: usize) -> Vec<f64> {
    let mut stream = create_stream(dim as u64);
    let mut draw = |count: usize| Vec::from_iter((0..count).map(|_| stream.sample::<f64, _>(StandardNormal)));
    let basis = draw(dim * latent_dim);
    let latent = draw(n * latent_dim);
    let embed = |z: &[f64], axis: &[f64]| (z.iter().zip(axis).map(|(z, w)| z * w).sum::<f64>() / 4.0).tanh();
    latent.chunks(latent_dim).flat_map(|z| basis.chunks(latent_dim).map(|axis| embed(z, axis))).collect()
}

fn compute_distance(points: &Points, a: &[f64], b: &[f64]) -> f64 {
    let squared: f64 = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum();
    if points.metric() == Metric::Cosine { squared / 2.0 } else { squared.sqrt() }
}

/// The recall on about 200 queries. Asserts that their lists are sorted and distinct, with exact distances.
fn measure_recall(matrix: &NeighborMatrix, points: &Points, queries: Option<&Points>) -> f64 {
    let query_count = queries.unwrap_or(points).len();
    let recalls = (0..query_count).step_by(query_count.div_ceil(200)).map(|query| {
        let point = queries.unwrap_or(points).row(query);
        let mut distances: Vec<f64> = points.rows().map(|row| compute_distance(points, point, row)).collect();
        if queries.is_none() {
            distances[query] = f64::INFINITY;
        }
        let range = matrix.offsets[query]..matrix.offsets[query + 1];
        let actual = &matrix.distances[range.clone()];
        assert!(actual.is_sorted());
        assert_eq!(std::collections::HashSet::<_>::from_iter(&matrix.indices[range.clone()]).len(), K);
        for (&row, distance) in matrix.indices[range].iter().zip(actual) {
            assert!(
                (distance - distances[row as usize]).abs() <= 1e-8 * distance + 1e-20 * actual[K - 1],
                "query {query}, row {row}"
            );
        }
        let limit = *distances.select_nth_unstable_by(K - 1, f64::total_cmp).1 * (1.0 + 1e-8);
        actual.iter().filter(|&&distance| distance <= limit).count() as f64 / K as f64
    });
    let recalls: Vec<f64> = recalls.collect();
    recalls.iter().sum::<f64>() / recalls.len() as f64
}

/// Inputs that defeat a single quantization scale or a naive graph search.
fn generate_hard_cases(n: usize) -> Vec<(&'static str, Points<'static>)> {
    const DIM: usize = 40;
    let base = generate_manifold(n, DIM, 10);
    let transform = |map: &dyn Fn(usize, usize, f64) -> f64| {
        let values = base.iter().enumerate().map(|(index, &x)| map(index / DIM, index % DIM, x));
        Points::new(Vec::from_iter(values), DIM).unwrap()
    };
    vec![
        ("plain", transform(&|_, _, x| x)),
        ("cosine", transform(&|row, _, x| x * (1 + row % 7) as f64).with_metric(Metric::Cosine).unwrap()),
        ("tiny units and an offset", transform(&|_, _, x| 1e-60 * (x + 1e7))),
        ("duplicates", transform(&|row, axis, x| if row % 3 == 0 { base[row % 5 * DIM + axis] } else { x })),
        ("near duplicates", transform(&|row, axis, x| base[row / 40 * DIM + axis] + 1e-3 * x)),
        ("outliers", transform(&|row, _, x| if row % 500 == 0 { 1e40 * x } else { x })),
        ("distant clusters", transform(&|row, axis, x| x + 1e4 * f64::from(row % 20 == axis))),
        ("feature scales", transform(&|_, axis, x| x * 10_f64.powi(axis as i32 % 9))),
        ("hubs", transform(&|row, _, x| if row % 100 == 0 { 0.01 * x } else { x })),
    ]
}

#[test]
fn exact_search_matches_sorted_distances() {
    for (name, points) in generate_hard_cases(1500) {
        let matrix = NeighborMatrix::from_points(&points, K, NeighborSearch::Exact).unwrap();
        assert_eq!((matrix.recall, measure_recall(&matrix, &points, None)), (None, 1.0), "{name}");
    }
}

#[test]
fn approximate_search_reaches_the_target_recall() {
    let unstructured = Vec::from_iter(create_stream(1).random_iter::<f64>().take(8000 * 40));
    for (name, points) in
        generate_hard_cases(6000).into_iter().chain([("uniform", Points::new(unstructured, 40).unwrap())])
    {
        let matrix = NeighborMatrix::from_points(&points, K, NeighborSearch::Approximate).unwrap();
        let recall = measure_recall(&matrix, &points, None);
        assert!(recall >= 0.97, "{name}: recall {recall}");
        assert!(
            (matrix.recall.unwrap() - recall).abs() < 0.02,
            "{name}: {:?} against {recall}",
            matrix.recall
        );
    }
}

#[test]
fn auto_search_is_exact_only_on_data_without_structure() {
    // At this size, the cost model starts the approximate search on both inputs.
    let [n, dim] = [16_000, 600];
    let noise = Vec::from_iter(create_stream(3).random_iter::<f64>().take(n * dim));
    for (values, is_exact) in [(noise, true), (generate_manifold(n, dim, 6), false)] {
        let points = Points::new(values, dim).unwrap();
        let matrix = NeighborMatrix::from_points(&points, K, NeighborSearch::Auto).unwrap();
        assert_eq!(matrix.recall.is_none(), is_exact);
        assert!(measure_recall(&matrix, &points, None) >= if is_exact { 1.0 } else { 0.97 });
    }
}

#[test]
fn searches_handle_tiny_inputs() {
    for n in [K + 1, K + 2, K + 3, 97, 300] {
        let points = Points::new(generate_manifold(n, 30, 20), 30).unwrap();
        for method in [NeighborSearch::Exact, NeighborSearch::Approximate] {
            assert!(
                measure_recall(&NeighborMatrix::from_points(&points, K, method).unwrap(), &points, None)
                    >= 0.97
            );
        }
    }
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    let points = Points::new(generate_manifold(5000, 24, 12), 24).unwrap();
    for method in [NeighborSearch::Exact, NeighborSearch::Approximate] {
        let [serial, parallel] = [1, 5].map(|count| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap();
            pool.install(|| NeighborMatrix::from_points(&points, K, method).unwrap())
        });
        assert!(serial == parallel);
    }
}

#[test]
fn every_coordinate_type_gives_the_neighbors_of_its_values() {
    let dim = 70;
    let integers = Vec::from_iter(generate_manifold(900, dim, 30).iter().map(|x| (60.0 * x + 62.0) as u8));
    let types: [Coordinates; 4] = [
        integers.clone().into(),
        Vec::from_iter(integers.iter().map(|&x| x as i8)).into(),
        Vec::from_iter(integers.iter().map(|&x| f32::from(x))).into(),
        Vec::from_iter(integers.iter().map(|&x| half::f16::from(x))).into(),
    ];
    for (coordinates, metric) in
        types.iter().flat_map(|values| [(values, Metric::Euclidean), (values, Metric::Cosine)])
    {
        let points = Points::from_coordinates(coordinates.clone(), dim).unwrap().with_metric(metric).unwrap();
        let doubles = Vec::from_iter(integers.iter().map(|&x| f64::from(x)));
        let doubles = Points::new(doubles, dim).unwrap().with_metric(metric).unwrap();
        assert!(points == doubles);
        let matrix = NeighborMatrix::from_points(&points, K, NeighborSearch::Exact).unwrap();
        assert_eq!(measure_recall(&matrix, &doubles, None), 1.0);
        let matrix = NeighborMatrix::from_points(&points, K, NeighborSearch::Approximate).unwrap();
        assert!(measure_recall(&matrix, &doubles, None) >= 0.97);
    }
}

#[test]
fn index_finds_the_neighbors_of_new_points() {
    for (dim, latent_dim) in [(3, 3), (48, 12)] {
        let values = generate_manifold(5200, dim, latent_dim);
        let (queries, rows) = values.split_at(200 * dim);
        let [queries, points] = [queries, rows].map(|values| Points::new(values, dim).unwrap());
        for (method, min_recall) in [(NeighborSearch::Exact, 1.0), (NeighborSearch::Approximate, 0.97)] {
            let matrix = NeighborIndex::new(points.clone(), K, method).unwrap().query(&queries).unwrap();
            assert!(
                measure_recall(&matrix, &points, Some(&queries)) >= min_recall,
                "{method:?} in {dim} dimensions"
            );
        }
    }
}

#[test]
fn scaled_copies_are_duplicates_under_the_cosine_metric() {
    let directions = generate_manifold(30, 12, 12);
    let copies = (0..3000 * 12).map(|index| directions[index % 360] * (1.0 + 0.37 * (index / 360) as f64));
    let points = Points::new(Vec::from_iter(copies), 12).unwrap().with_metric(Metric::Cosine).unwrap();
    assert_eq!(Knn::default().laplacian(&points).unwrap().summary().components, 1);
}

#[test]
fn sparse_search_matches_the_dense_definition() {
    let mut stream = create_stream(2);
    let [n, dim] = [600, 300];
    let values =
        Vec::from_iter((0..n * dim).map(|_| if stream.random_bool(0.08) { stream.random() } else { 0.0 }));
    let mut triplets = sprs::TriMatI::<f64, u32>::new((n, dim));
    values
        .iter()
        .enumerate()
        .for_each(|(index, &value)| triplets.add_triplet(index / dim, index % dim, value));
    for metric in [Metric::Euclidean, Metric::Cosine] {
        let sparse = Points::from_sparse(triplets.to_csr().view()).unwrap().with_metric(metric).unwrap();
        let dense = Points::new(&values[..], dim).unwrap().with_metric(metric).unwrap();
        let matrix = NeighborMatrix::from_points(&sparse, K, NeighborSearch::Auto).unwrap();
        assert_eq!(measure_recall(&matrix, &dense, None), 1.0);
        let matrix = NeighborIndex::new(sparse, K, NeighborSearch::Auto).unwrap().query(&dense).unwrap();
        assert_eq!(measure_recall(&matrix, &dense, Some(&dense)), 1.0);
    }
}

#[test]
fn sparse_rows_without_a_common_feature_are_not_joined() {
    // Rows 0 and 1 share a feature, rows 2 and 3 are empty, and row 4 has a feature of its own.
    let matrix = sprs::CsMatI::new((5, 3), vec![0, 2, 3, 3, 3, 4], vec![0, 1, 1, 2], vec![1.0; 4]);
    let points = Points::from_sparse(matrix.view()).unwrap();
    let count = |points: &Points| {
        let summary = Knn::new(2).laplacian(points).unwrap().summary().clone();
        (summary.edges, summary.components, summary.isolated)
    };
    assert_eq!(count(&points), (3, 3, 2));
    assert_eq!(count(&points.with_metric(Metric::Cosine).unwrap()), (1, 4, 3));
}
