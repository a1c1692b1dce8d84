//! `graph`, and imported graphs.

use serde_json::json;

use crate::{TestDirectory, assert_close, get_number, has_note};

/// The entries of the edge list that `graph` writes with these options.
fn export_entries(directory: &TestDirectory, options: &str) -> Vec<(usize, usize, f64)> {
    directory.run(&format!("graph {options} -o out.tsv"));
    let entry =
        |row: &Vec<String>| (row[0].parse().unwrap(), row[1].parse().unwrap(), row[2].parse().unwrap());
    directory.read_rows("out.tsv").iter().map(entry).collect()
}

#[track_caller]
fn assert_entries(actual: &[(usize, usize, f64)], expected: &[(usize, usize, f64)]) {
    assert_eq!(actual.len(), expected.len(), "{actual:?}");
    for (actual, expected) in actual.iter().zip(expected) {
        assert_eq!((actual.0, actual.1), (expected.0, expected.1));
        assert_close(actual.2, expected.2, 1e-6);
    }
}

#[test]
fn radius_is_inclusive() {
    let directory = TestDirectory::with_points("x\n0\n1\n2\n");
    for operator in ["csr", "tiles"] {
        let result = directory
            .run_json(&format!("graph points.csv --sigma 1 --radius 1 --operator {operator} -o g.npz"));
        assert_eq!(result["graph"]["edges"], 2);
    }
}

#[test]
fn weights_and_laplacians_match_definitions() {
    let directory = TestDirectory::with_points("x\n0\n2\n");
    let options = "points.csv --sigma 2 --radius inf";
    let unit = (-0.5f64).exp();
    let density = unit / (8.0 * std::f64::consts::PI).sqrt();
    assert_entries(&export_entries(&directory, &format!("{options} --weights unit")), &[(0, 1, unit)]);
    assert_entries(&export_entries(&directory, options), &[(0, 1, density)]);
    let half = density / 2.0;
    let laplacian = export_entries(&directory, &format!("{options} --matrix laplacian"));
    assert_entries(&laplacian, &[(0, 0, half), (0, 1, -half), (1, 1, half)]);
}

#[test]
fn isolated_point_has_zero_laplacian_row() {
    let directory = TestDirectory::with_points("x\n0\n1\n50\n");
    let options = "points.csv --radius 2 --matrix laplacian --laplacian normalized";
    assert_entries(&export_entries(&directory, options), &[(0, 0, 1.0), (0, 1, -1.0), (1, 1, 1.0)]);
    let graph = &directory.run_json(&format!("graph {options} -o g.mtx"))["graph"];
    assert_eq!((&graph["isolated"], &graph["components"]), (&json!(1), &json!(2)));
}

#[test]
fn coincident_points_have_finite_weights() {
    let on_a_line: String = (0..33).map(|y| format!("1,{y}.5\n")).collect();
    for rows in ["1,1\n".repeat(100) + "2,2\n", on_a_line] {
        let directory = TestDirectory::with_points(&format!("x,y\n{rows}"));
        for options in ["points.csv", "points.csv --knn 1", "points.csv --sigma 1"] {
            let weights = export_entries(&directory, options);
            assert!(weights.len() >= 32 && weights.iter().all(|entry| entry.2.is_finite() && entry.2 > 0.0));
        }
    }
}

#[test]
fn exported_graph_round_trips() {
    let directory = TestDirectory::with_sample(400);
    directory.write("labels.csv", directory.read_column("points.csv", "label").join("\n"));
    let direct = directory.run_json("bandwidth points.csv --sigma 0.1");
    for name in ["g.npz", "g.mtx", "g.tsv"] {
        directory.run(&format!("graph points.csv --sigma 0.1 -o {name}"));
        let reloaded = directory.run_json(&format!("bandwidth --graph {name} --labels labels.csv"));
        for key in ["n", "edges", "components", "isolated"] {
            assert_eq!(reloaded["graph"][key], direct["graph"][key], "{name}");
        }
        assert_eq!((&reloaded["graph"]["kind"], &reloaded["graph"]["sigma"]), (&json!("file"), &json!(null)));
        let omega = |result: &serde_json::Value| get_number(&result["classes"][1]["omega"]["20"]);
        assert_close(omega(&reloaded), omega(&direct), 1e-6);
    }
}

#[test]
fn import_symmetrizes_matrix_and_drops_self_loops() {
    let directory = TestDirectory::new();
    directory
        .write("g.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 4\n1 2 4\n2 3 1\n3 2 2\n3 3 9\n");
    assert_entries(&export_entries(&directory, "--graph g.mtx"), &[(0, 1, 2.0), (1, 2, 1.5)]);
    let result = directory.run_json("spectrum --graph g.mtx");
    assert!(has_note(&result, "averaged") && has_note(&result, "1 self-loop"));
}

#[test]
fn import_merges_duplicate_edges() {
    let directory = TestDirectory::new();
    directory.write("g.txt", "# ids with gaps\n1 5 4\n5 9 1\n9 5 2\n9 5 6\n");
    assert_entries(&export_entries(&directory, "--graph g.txt"), &[(1, 5, 4.0), (5, 9, 3.0)]);
}

#[test]
fn import_rejects_negative_weights() {
    let directory = TestDirectory::with_sample(50);
    directory.write("g.txt", "0 1 1\n1 2 -1\n");
    directory.assert_fails("spectrum --graph g.txt", 1, &["g.txt", "negative"]);
    directory.run("graph points.csv --matrix laplacian -o l.npz");
    directory.assert_fails("spectrum --graph l.npz", 1, &["l.npz", "Laplacian"]);
}
