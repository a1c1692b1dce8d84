//! Bad input and invalid options give a one-line error.

use crate::TestDirectory;

#[test]
fn invalid_cell_error_names_row_and_column() {
    for (row, substrings) in [
        ("NaN,1,a", ["row 2", "\"x\"", "NaN"]),
        ("1,inf,a", ["row 2", "\"y\"", "inf"]),
        ("1,tall,a", ["row 2", "\"y\"", "tall"]),
        ("1,a", ["row 2", "2 cell", "expected 3"]),
    ] {
        let directory = TestDirectory::with_points(&format!("x,y,label\n0,0,a\n1,2,b\n{row}\n3,1,b\n"));
        directory.assert_fails("bandwidth points.csv", 1, &[&["points.csv"], &substrings[..]].concat());
    }
}

#[test]
fn missing_or_mismatched_labels_are_rejected() {
    let directory = TestDirectory::with_points("x\n0\n1\n3\n");
    directory.write("two.txt", "a\nb\n");
    directory.write("three.txt", "a\nb\na\n");
    directory.assert_fails("bandwidth points.csv", 1, &["--label-column", "--labels"]);
    directory.assert_fails("bandwidth points.csv --labels two.txt", 1, &["two.txt", "2 labels for 3 points"]);
    directory.assert_fails("bandwidth points.csv --labels three.txt --class c", 1, &["\"c\"", "a, b"]);
    directory.assert_fails("bandwidth absent.csv", 1, &["absent.csv"]);
}

#[test]
fn knn_rejects_too_few_points() {
    TestDirectory::with_points("x\n0\n").assert_fails(
        "spectrum points.csv --knn 1",
        1,
        &["--knn 1 requires at least 2 distinct points, got 1"],
    );
    let directory = TestDirectory::with_points("a,b,c,d,label\n0,0,0,1,x\n1,0,0,1,x\n0,3,0,1,y\n");
    directory.assert_fails(
        "bandwidth points.csv --knn 5",
        1,
        &["--knn 5 requires at least 6 distinct points, got 3"],
    );
    assert_eq!(directory.run_json("bandwidth points.csv")["graph"]["edges"], 3);
}

#[test]
fn invalid_options_exit_with_code_2() {
    let directory = TestDirectory::with_sample(100);
    for (arguments, substring) in [
        ("bandwidth points.csv --sigma 0", "--sigma"),
        ("bandwidth points.csv --sigma -1", "--sigma"),
        ("bandwidth points.csv --sigma NaN", "--sigma"),
        ("bandwidth points.csv --tail 2", "tail"),
        ("bandwidth points.csv -m 1e6", "limit"),
        ("bandwidth points.csv --sigma 1 --knn 3", "--knn conflicts with --sigma"),
        ("bandwidth points.csv --radius 1 --operator grid", "--radius inf"),
        ("bandwidth points.csv --plot out.png", ".svg"),
        ("graph points.csv -o out.xlsx", ".npz"),
        ("filter points.csv --signal label --heat 1 -o points.csv", "is an input"),
        ("filter points.csv --signal label --bandpass 2,1 -o out.csv", "ascending"),
        ("filter points.csv --signal label --lowpass 1e-12 -o out.csv", "degree"),
    ] {
        directory.assert_fails(arguments, 2, &[substring]);
    }
    assert_eq!(directory.list_files(), ["points.csv"]);
}

#[test]
fn graph_exceeding_memory_is_rejected() {
    let directory = TestDirectory::new();
    directory.run("sample -n 1e6 -o points.npy");
    directory.assert_fails(
        "graph points.npy --sigma 1 --radius 100 -o out.npz",
        1,
        &["5.0e11 edges", "GB", "--radius"],
    );
}

#[test]
fn parquet_panic_is_reported_as_error() {
    let directory = TestDirectory::new();
    let mut bytes = include_bytes!("../files/saved/numbers-pandas.parquet").to_vec();
    bytes[61] = 0;
    directory.write("points.parquet", bytes);
    directory.assert_fails("spectrum points.parquet", 1, &["points.parquet", "damaged"]);
}
