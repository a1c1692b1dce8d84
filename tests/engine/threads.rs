//! The same bits on any number of threads.

use graphband::learn::{AdaptiveLearner, Learner, PredictOptions, Selection};
use graphband::{Accuracy, Filter, Gaussian, GraphOptions, Labels, OperatorKind, Radius, Tail};

use crate::dense::{generate_blobs, generate_noise, map_coordinates};

fn assert_same_on_any_pool<T: PartialEq + Send>(work: impl Fn() -> T + Sync) {
    let [one, two, seven] = [1, 2, 7]
        .map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(&work));
    assert!(one == two && one == seven);
}

#[test]
fn spectra_do_not_depend_on_the_threads() {
    let points = generate_blobs(40_000, 2, 0.0, 14);
    let (repeated, labels) = (
        map_coordinates(&points, |x| (50.0 * x).round() / 50.0),
        Labels::from_names(points.rows().map(|point| Some((point[0] as i32).to_string()))).unwrap(),
    );
    let graphs = [
        (Gaussian::new(0.01).operator(OperatorKind::Csr), &points),
        (Gaussian::new(0.01).operator(OperatorKind::Tiles), &points),
        (Gaussian::new(0.1).radius(Radius::Infinite).operator(OperatorKind::Grid), &points),
        (Gaussian::new(0.01), &repeated),
    ];
    for (gaussian, points) in graphs {
        assert_same_on_any_pool(|| {
            let graph = gaussian.laplacian(points).unwrap();
            let smooth = graph
                .with_kind(graphband::LaplacianKind::Normalized)
                .unwrap()
                .filter(&[generate_noise(40_000, 0)], &[Filter::Heat(2.0)], Accuracy::default())
                .unwrap();
            let classes = graph.classes(&labels, 6, Tail::new(0.01).unwrap()).unwrap();
            (graph.summary().clone(), classes, graph.spectrum(&[], 0).unwrap().share(0.1), smooth)
        });
    }
}

#[test]
fn learning_does_not_depend_on_the_threads() {
    let points = generate_blobs(20_000, 2, 0.0, 15);
    for cells in [1.0, 4.0] {
        let name = |(row, point): (usize, &[f64])| {
            (row < 300).then(|| format!("{} {}", (cells * point[0]) as i32, (cells * point[1]) as i32))
        };
        let labels = Labels::from_names(points.rows().enumerate().map(name)).unwrap();
        assert_same_on_any_pool(|| {
            let learner = AdaptiveLearner::from(Learner::new(&points, &GraphOptions::default()).unwrap());
            let prediction = learner.predict(&labels, &PredictOptions::default()).unwrap();
            (
                prediction.classes,
                prediction.confidence,
                learner.select(30, Some(&labels), Selection::Cluster, 0).unwrap(),
            )
        });
    }
}
