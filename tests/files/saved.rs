//! Files as pandas, polars, NumPy, SciPy, R and LibreOffice saved them (`scripts/save_fixtures.py`).

use graphband::io::{ReadOptions, Wanted, read_graph, read_points};

use crate::{assert_fails, create_options, get_classes, list_fixtures};

const POINTS: [f64; 12] = [0.5, -1.25, 2.0, 3.75, -4.5, 100.0, 7.125, 0.0, 1.5, 1.5, -0.75, 12.0];
const TEXT_LABELS: [&str; 6] = ["oak", "<b>&\"é", "", "red, tall", "oak", "=1+1"];
const NUMERIC_LABELS: [&str; 6] = ["1", "10", "", "2", "1", "-1"];

#[test]
fn saved_tables_are_read() {
    // R writes NA for missing text too, which `Wanted::SomeClasses` detects as the marker.
    for (prefix, expected) in [("words-", TEXT_LABELS), ("numbers-", NUMERIC_LABELS)] {
        for path in list_fixtures(prefix) {
            let (points, annotations) = read_points(&path, &create_options(Wanted::SomeClasses)).unwrap();
            assert_eq!((points.coordinates(), points.dim()), (&POINTS[..], 2), "{path:?}");
            assert_eq!(get_classes(&annotations), expected, "{path:?}");
        }
    }
}

#[test]
fn saved_points_are_read() {
    for path in list_fixtures("points-") {
        let (points, _) = read_points(&path, &ReadOptions::default()).unwrap();
        assert_eq!((points.coordinates(), points.dim()), (&POINTS[..], 2), "{path:?}");
    }
    for path in list_fixtures("whole-") {
        assert_eq!(
            read_points(&path, &ReadOptions::default()).unwrap().0.coordinates(),
            [1.0, 0.0, 0.0, 1.0, 1.0, 1.0],
            "{path:?}"
        );
    }
}

#[test]
fn saved_label_files_are_read() {
    for (prefix, expected) in [("labels-words-", TEXT_LABELS), ("labels-numbers-", NUMERIC_LABELS)] {
        for path in list_fixtures(prefix) {
            let options = ReadOptions { labels: Some(path.clone()), ..create_options(Wanted::SomeClasses) };
            assert_eq!(
                get_classes(&read_points(&list_fixtures("points-")[0], &options).unwrap().1),
                expected,
                "{path:?}"
            );
        }
    }
}

#[test]
fn saved_graphs_are_read() {
    for path in list_fixtures("graph-") {
        let (matrix, _) = read_graph(&path, &ReadOptions::default()).unwrap();
        let dense: Vec<f64> = matrix.to_dense().into_iter().collect();
        assert_eq!(dense, [0.0, 2.0, 0.0, 2.0, 0.0, 3.0, 0.0, 3.0, 0.0], "{path:?}");
    }
}

#[test]
fn unsupported_file_error_names_the_cause() {
    let points = |name| read_points(&list_fixtures(name)[0], &ReadOptions::default());
    assert_fails(points("bad-objects"), &["object arrays"]);
    assert_fails(points("bad-ragged"), &["row 1", "\"embedding\""]);
    assert_fails(points("bad-null"), &["row 1", "\"x\"", "blank"]);
    assert_fails(points("graph-scipy-csr"), &["`graph`"]);
    assert_fails(points("graph-scipy-general"), &["is square", "`graph`"]);
    assert_fails(points("bad-archive"), &["tar archive"]);
    assert_fails(read_graph(&list_fixtures("bad-gml")[0], &ReadOptions::default()), &["GML"]);
    assert_fails(read_graph(&list_fixtures("bad-index")[0], &ReadOptions::default()), &["outside"]);
}
