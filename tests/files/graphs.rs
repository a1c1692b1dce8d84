//! Graph files.

use graphband::Result;
use graphband::io::{Annotations, Dialect, ReadOptions, Wanted, read_graph};

use crate::{TestDirectory, assert_fails, assert_has_note, create_options, encode_npy, get_classes};

fn read_text(graph: &str, labels: Option<&str>) -> Result<(Vec<Vec<f64>>, Annotations)> {
    let directory = TestDirectory::new();
    let options = ReadOptions {
        labels: labels.map(|text| directory.write_file("y", text)),
        ..create_options(Wanted::Classes)
    };
    let (matrix, annotations) = read_graph(directory.write_file("graph", graph), &options)?;
    Ok((matrix.to_dense().rows().into_iter().map(|row| row.to_vec()).collect(), annotations))
}

fn get_ids(annotations: &Annotations) -> Vec<&str> {
    annotations.passthrough[0].1.iter().collect()
}

#[test]
fn equivalent_graph_files_give_equal_matrices() {
    for text in [
        "0 1 2\n1 2 3\n",
        "# a path\n# from to\n5\t70\t1\n70\t5\t3\n\n900\t70\t3\n",
        "% KONECT\na b 2\nb c 3\nb c 3\n",
        "source,target,weight\r\nNew York,Oslo,2\r\nOslo,Rome,3\r\n",
        ",Weight,Type,Source,Target\n0,2,Undirected,a,b\n1,3,Undirected,b,c\n",
        "i;j;w\n1;2;2,0\n2;3;3,0\n",
        "0 1 {'weight': 2}\n1 2 {'color': 'red', 'weight': np.float64(3.0)}\n",
        "% sym weighted\n% 2 3 3\n1 2 2 1200000000\n2 3 3 1200000001\n",
        "source,target,weight\n#python,#rust,2\n#rust,go,3\n",
        "#python #rust 2\n#rust #go 3\n",
        "#i j w\n1 2 2\n#1 3 9\n2 3 3\n",
        "a b 2;\nb c 3;\n",
        "Friends,,\nExported,today,\nsource,target,weight\na,b,2\nb,c,3\n",
        "99999 1e+05 2\n100000 100001 3\n",
        "a caf\u{e9} 2\ncafe\u{301} z 3\n",
        "9223372036854775808 9223372036854775809 2\n9223372036854775809 9223372036854775810 3\n",
        "%%MatrixMarket matrix array real symmetric\n3 3\n0\n2\n0\n0\n3\n0\n",
        "%%MatrixMarket matrix array integer general\n3 3\n0\n2\n0\n2\n0\n3\n0\n3\n0\n",
        "%%MatrixMarket matrix coordinate real symmetric\n% note\n\n3 3 2\n2 1 2.0\n3 2 3e0\n",
        "%MatrixMarket MATRIX Coordinate Integer GENERAL\r\n 3  3  5\r\n1 2 2\r\n3 2 3\r\n2 3 1\r\n2 1 2\r\n2 3 2\r\n",
    ] {
        let (matrix, _) = read_text(text, None).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(matrix, [[0.0, 2.0, 0.0], [2.0, 0.0, 3.0], [0.0, 3.0, 0.0]], "{text:?}");
    }
}

#[test]
fn default_weight_is_one_and_loops_are_kept() {
    for text in [
        "0,1\n1,1\n",
        "from to\na b\nb b\n",
        "0 1 {}\n1 1 {}\n",
        "0,1;\n1,1;\n",
        "source,target,timestamp\n0,1,1200000000\n1,1,1200000001\n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n",
    ] {
        assert_eq!(read_text(text, None).unwrap().0, [[0.0, 1.0], [1.0, 1.0]], "{text:?}");
    }
    assert_eq!(
        read_text("0 1 5\n1 0 -1\n", None).unwrap().0[0][1],
        -1.0,
        "a mean must not hide a negative weight"
    );
}

#[test]
fn labels_are_joined_by_node_id() {
    let (matrix, annotations) = read_text("10 2\n2 7\n", Some("10\ta\n4\tb\n2\tb\n")).unwrap();
    assert_eq!(
        (get_ids(&annotations), get_classes(&annotations)),
        (vec!["2", "4", "7", "10"], vec!["b", "b", "", "a"])
    );
    assert_eq!(matrix[0], [0.0, 0.0, 1.0, 1.0]);
    let (_, annotations) = read_text("ann bob\n", Some("id,label\nbob,x\n")).unwrap();
    assert_eq!((get_ids(&annotations), get_classes(&annotations)), (vec!["ann", "bob"], vec!["", "x"]));
    let (matrix, annotations) = read_text("0 2\n", Some("a\n\nb\nb\n")).unwrap();
    assert_eq!((matrix.len(), get_classes(&annotations)), (4, vec!["a", "", "b", "b"]));
    let market = "%%MatrixMarket matrix coordinate pattern general\n2 2 1\n1 2\n";
    assert_eq!(get_classes(&read_text(market, Some("0 a\n")).unwrap().1), ["a", ""]);
    assert_eq!(get_classes(&read_text(market, Some("2 b\n")).unwrap().1), ["", "b"]);
    assert_fails(read_text(market, Some("1 a\n")), &["id_base=0", "id_base=1"]);
    assert_fails(read_text(market, Some("3 a\n")), &["not row numbers"]);
    for labels in ["name,club\nann,x\nbob,y\n", "0,1\nann,x\nbob,y\n", "sep=,\nid,label\nann,x\nbob,y\n"] {
        let (_, annotations) = read_text("ann bob\n", Some(labels)).unwrap();
        assert_eq!(
            (get_ids(&annotations), get_classes(&annotations)),
            (vec!["ann", "bob"], vec!["x", "y"]),
            "{labels:?}"
        );
    }
    assert_fails(read_text("ann bob\n", Some("x\ny\n")), &["id value"]);
    assert_fails(read_text("1 2\n", Some("1 a\n1 b\n")), &["repeats"]);
}

#[test]
fn invalid_graph_is_rejected() {
    let market = |rest: &str| format!("%%MatrixMarket matrix coordinate real general\n{rest}");
    for (text, substring) in [
        (market("2 3 1\n1 2 1\n"), "square"),
        (market("2 2 1\n1 3 1\n"), "outside"),
        (market("2 2 1\n0 1 1\n"), "counts from 1"),
        (market("2 2 999999999999\n1 2 1\n"), "holds 1"),
        (market("2000000000 2000000000 1\n1 2 1\n"), "claims"),
        (market("2 2 1\n1 2 nan\n"), "line 3"),
        ("%%MatrixMarket matrix coordinate complex general\n1 1 0\n".into(), "real matrix"),
        ("user,friend\nann,bob\nbob,cy\n".into(), "`header`"),
        ("Gene1 Gene2\nTP53 MDM2\n".into(), "`header`"),
        ("0,1\nann,bob\n".into(), "`header`"),
        ("0,1\n5,3\n0,3\n1,5\n".into(), "`header`"),
        ("0,1,2\n0,3,0.5\n1,3,0.25\n".into(), "`header`"),
        ("1 2 1217567877\n2 3 1217573801\n".into(), "timestamps"),
        ("0 1 0 1\n1 0 1 0\n".into(), "`columns`"),
        ("0,1\n2,\n".into(), "row 1"),
    ] {
        assert_fails(read_text(&text, None), &[substring]);
    }
}

#[test]
fn unexpected_nodes_get_a_note() {
    assert_has_note(&read_text("ann bob\nbob Ann\n", None).unwrap().1, "two nodes");
    assert_has_note(&read_text("1 2\n", Some("1 a\n7 b\n")).unwrap().1, "\"7\" have a label");
}

#[test]
fn konect_bipartite_sides_stay_separate() {
    let (matrix, annotations) = read_text("% bip unweighted\n1 1\n2 1\n", Some("right:1 a\n")).unwrap();
    assert_eq!(
        (get_ids(&annotations), get_classes(&annotations)),
        (vec!["left:1", "right:1", "left:2"], vec!["", "a", ""])
    );
    assert_eq!(matrix, [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]);
}

#[test]
fn options_resolve_an_ambiguous_graph() {
    let directory = TestDirectory::new();
    let path = directory.write_file("edges", "user,friend\nann,bob\n");
    for (header, node_count) in [(true, 2), (false, 4)] {
        let dialect = Dialect { header: Some(header), ..Dialect::default() };
        assert_eq!(
            read_graph(&path, &ReadOptions { dialect, ..Default::default() }).unwrap().0.rows(),
            node_count
        );
    }
    let path = directory.write_file(
        "paths.mtx",
        "%%MatrixMarket matrix coordinate pattern symmetric\n6 6 4\n2 1\n3 2\n5 4\n6 5\n",
    );
    let labels = Some(directory.write_file("y", "3 left\n4 right\n"));
    let (_, annotations) =
        read_graph(path, &ReadOptions { labels, id_base: Some(1), ..create_options(Wanted::Classes) })
            .unwrap();
    assert_eq!(get_classes(&annotations), ["", "", "left", "right", "", ""]);
}

#[test]
fn edge_index_array_has_one_edge_per_column() {
    let directory = TestDirectory::new();
    let bytes = [0i64, 1, 1, 2, 1, 0, 2, 1].map(i64::to_le_bytes);
    let path = directory.write_file("edges.npy", encode_npy("'<i8'", "(2, 4)", bytes.as_flattened()));
    let (matrix, _) = read_graph(path, &ReadOptions::default()).unwrap();
    assert_eq!(Vec::from_iter(matrix.to_dense()), [0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    let path = directory.write_file("edges.npy", encode_npy("'<i8'", "(2, 3)", bytes[..6].as_flattened()));
    assert_fails(read_graph(path, &ReadOptions::default()), &["columns="]);
}
