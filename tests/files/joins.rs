//! Matching the rows of a label file to the points.

use graphband::Result;
use graphband::io::{Dialect, ReadOptions, Wanted};

use crate::{TestDirectory, assert_fails, create_options, encode_npy, get_classes, read_with_options};

const POINTS: &str = "x\n0.5\n1.5\n2.5\n";

/// The class of each point, separated by commas.
fn join_labels(points: impl AsRef<[u8]>, labels: &str, options: ReadOptions) -> Result<String> {
    let directory = TestDirectory::new();
    let options = ReadOptions {
        labels: Some(directory.write_file("y.csv", labels)),
        wanted: Wanted::Classes,
        ..options
    };
    Ok(get_classes(&read_with_options(points, &options)?.1).join(","))
}

#[test]
fn key_column_determines_the_order() {
    for (points, labels, expected) in [
        (POINTS, "id,label\n2,c\n0,a\n1,b\n", "a,b,c"),
        (POINTS, "id,label\n3,c\n1,a\n2,b\n", "a,b,c"),
        (POINTS, "id,label\n10,a\n20,b\n30,c\n", "a,b,c"),
        (POINTS, "row,label\n2,c\n1,b\n", ",b,c"),
        (POINTS, ",label\n17,a\n4,b\n9,c\n", "a,b,c"),
        ("name,x\np,1\nq,2\nr,3\n", "name,row,label\nr,2,c\n", ",,c"),
        ("name,x\np,1\nq,2\nr,3\n", "name,kind\nr,c\np,a\n", "a,,c"),
        ("customer_id,x\n7,1\n8,2\n9,3\n", "customer_id,label\n9,c\n7,a\n8,b\n", "a,b,c"),
        (",x\n2,1\n0,2\n1,3\n", ",label\n0,b\n1,c\n2,a\n", "a,b,c"),
        (",x\n0,1\n5,2\n9,3\n", ",label\n0,a\n1,b\n2,c\n", "a,b,c"),
        ("id,x\n100000,1\ncaf\u{e9},2\n", "id,label\ncafe\u{301},b\n1e+05,a\n", "a,b"),
        ("id,x\n9223372036854775809,1\n9223372036854775810,2\n", "id,label\n9223372036854775810,b\n", ",b"),
    ] {
        let actual = join_labels(points, labels, ReadOptions::default());
        assert_eq!(actual.unwrap_or_else(|error| panic!("{labels:?}: {error}")), expected, "{labels:?}");
    }
}

#[test]
fn ambiguous_key_is_rejected_until_an_option_resolves_it() {
    let by_position = || ReadOptions {
        join_column: Some(String::new()),
        label_column: Some("label".into()),
        ..Default::default()
    };
    for labels in ["id,label\nq,a\np,b\nr,c\n", ",label\n2,a\n0,b\n1,c\n"] {
        assert_fails(join_labels(POINTS, labels, ReadOptions::default()), &["y.csv", "join_column=''"]);
        assert_eq!(join_labels(POINTS, labels, by_position()).unwrap(), "a,b,c");
    }
    assert_fails(join_labels(POINTS, "id,label\n1,a\n", ReadOptions::default()), &["id_base=0"]);
    assert_eq!(
        join_labels(POINTS, "id,label\n1,a\n", ReadOptions { id_base: Some(1), ..Default::default() })
            .unwrap(),
        "a,,"
    );
}

#[test]
fn shared_key_is_not_a_feature() {
    let directory = TestDirectory::new();
    let options = ReadOptions {
        labels: Some(directory.write_file("y.csv", "user_id,label\n9,a\n")),
        ..create_options(Wanted::Classes)
    };
    assert_eq!(read_with_options("user_id,x\n7,1\n9,2\n", &options).unwrap().1.features, ["x"]);
}

#[test]
fn dialect_options_reach_the_label_file() {
    let labels = "2024\n1\n2\n1\n";
    let dialect = Dialect { header: Some(true), ..Dialect::default() };
    assert_fails(join_labels(POINTS, labels, ReadOptions::default()), &["`labels_header`"]);
    assert_eq!(
        join_labels(POINTS, labels, ReadOptions { sidecar_dialect: dialect.clone(), ..Default::default() })
            .unwrap(),
        "1,2,1"
    );
    let array = encode_npy("'|u1'", "(3,)", &[1, 2, 3]);
    assert_eq!(join_labels(array, labels, ReadOptions { dialect, ..Default::default() }).unwrap(), "1,2,1");
}
