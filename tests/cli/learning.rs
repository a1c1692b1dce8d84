//! `predict` and `select`.

use std::collections::HashSet;

use serde_json::json;

use crate::{TestDirectory, assert_close, get_number, has_note};

/// One row of 20 points for each name, far apart, of which only the first has its label.
fn create_groups(names: &[&str]) -> TestDirectory {
    let row = |index: usize| {
        format!(
            "p{index},{},{}\n",
            index + index / 20 * 100,
            if index.is_multiple_of(20) { names[index / 20] } else { "" }
        )
    };
    TestDirectory::with_points(&format!(
        "name,x,label\n{}",
        (0..20 * names.len()).map(row).collect::<String>()
    ))
}

/// A sample with 50 labels in `few.csv`, and with all in `points.csv`.
fn create_partial_sample(n: usize) -> TestDirectory {
    let directory = TestDirectory::with_sample(n);
    directory.run(&format!("sample -n {n} --labeled 50 -o few.csv"));
    directory
}

#[test]
fn predict_preserves_class_names() {
    let tens = ["1", "2", "3", "4", "5", "6", "7", "8", "9", "10"];
    for names in [&["cat", "dog"][..], &tens, &["-1", "+1"], &["NA", "ZA"], &["0.5", "2.5"]] {
        let directory = create_groups(names);
        let result = directory.run_json("predict points.csv -o out.csv");
        assert_eq!((&result["labeled"], &result["converged"]), (&json!(names.len()), &json!(true)));
        assert_eq!(directory.read_rows("out.csv")[0], ["name", "prediction", "confidence"]);
        let expected: Vec<&str> = names.iter().flat_map(|&name| [name; 20]).collect();
        assert_eq!(directory.read_column("out.csv", "prediction"), expected);
    }
}

#[test]
fn predict_detects_unlabeled_marker() {
    for marker in ["-1", "?", "NA"] {
        let directory = create_groups(&["cat", "dog"]);
        directory.write("marked.csv", directory.read("points.csv").replace(",\n", &format!(",{marker}\n")));
        let result = directory.run_json("predict marked.csv -o out.csv");
        assert!(has_note(&result, marker) && result["labeled"] == 2);
    }
}

#[test]
fn predict_counts_unreached_rows_with_zero_confidence() {
    let directory = TestDirectory::with_points("x,label\n0,a\n1,b\n100,\n101,\n");
    for method in ["smooth", "bandlimited"] {
        let result =
            directory.run_json(&format!("predict points.csv --radius 2 --method {method} -o out.csv"));
        assert!(result["unreached"] == 2 && result["method"] == method && has_note(&result, "2 rows"));
        assert_eq!(directory.read_column("out.csv", "prediction"), ["a", "b", "b", "b"]);
        assert_eq!(directory.read_numbers("out.csv", "confidence"), [1.0, 1.0, 0.0, 0.0]);
    }
}

#[test]
fn predict_preserves_node_ids() {
    let directory = TestDirectory::new();
    directory.write("friends.txt", "ann bo\nbo cy\ncy ann\ncy di\ndi ed\ned flo\nflo di\ngus hal\n");
    directory.write("known.txt", "flo blue\nann red\n");
    assert_eq!(
        directory.run_json("predict --graph friends.txt --labels known.txt -o out.csv")["unreached"],
        2
    );
    assert_eq!(directory.read_column("out.csv", "id"), ["ann", "bo", "cy", "di", "ed", "flo", "gus", "hal"]);
    assert_eq!(
        directory.read_column("out.csv", "prediction"),
        ["red", "red", "red", "blue", "blue", "blue", "", ""]
    );
}

#[test]
fn predict_handles_duplicates_and_tiny_inputs() {
    let directory = TestDirectory::with_points(&format!("x,y,label\n1,1,a\n{}2,2,b\n", "1,1,\n".repeat(99)));
    directory.run("predict points.csv -o out.csv");
    assert_eq!(directory.read_column("out.csv", "prediction"), [vec!["a"; 100], vec!["b"]].concat());
    let directory = TestDirectory::with_points("x,label\n0,a\n1,\n5,b\n");
    directory.assert_fails(
        "predict points.csv --knn 5 -o out.csv",
        1,
        &["--knn 5 requires at least 6 distinct points, got 3"],
    );
    directory.run("predict points.csv -o out.csv");
    assert_eq!(directory.read_column("out.csv", "prediction"), ["a", "a", "b"]);
}

#[test]
fn invalid_labels_and_options_are_rejected() {
    create_groups(&["", ""]).assert_fails("predict points.csv -o out.csv", 1, &["no row has a label"]);
    create_groups(&["a", "a"]).assert_fails("predict points.csv -o out.csv", 1, &["every label is \"a\""]);
    create_groups(&["a", "b"]).assert_fails(
        "predict points.csv --method smooth --cutoff 1 -o out.csv",
        2,
        &["bandlimited"],
    );
    create_groups(&["a", "b"]).assert_fails(
        "predict points.csv -o out.csv --scores ./out.csv",
        2,
        &["same file"],
    );
}

#[test]
fn predict_writes_scores_validation_and_plot() {
    let directory = create_partial_sample(3000);
    let result = directory
        .run_json("predict few.csv --validate --estimate-cutoff --scores s.csv --plot p.svg -o out.csv");
    let truth = directory.read_column("points.csv", "label");
    let predicted = directory.read_column("out.csv", "prediction");
    assert!(truth.iter().zip(&predicted).filter(|(a, b)| a == b).count() > 2900);
    assert!(get_number(&result["validation"]["method"]["accuracy"]) > 0.9);
    assert!(get_number(&result["validation"]["nearest"]["balanced_accuracy"]) > 0.9);
    assert!(get_number(&result["cutoff_frequency"]["value"]) > 0.0);
    assert!(directory.read("p.svg").contains("given label"));
    let scores = ["score_0", "score_1"].map(|column| directory.read_numbers("s.csv", column));
    for (row, confidence) in directory.read_numbers("out.csv", "confidence").into_iter().enumerate() {
        assert_close(scores[0][row] + scores[1][row], 1.0, 1e-12);
        assert_close(scores[usize::from(predicted[row] == "1")][row], confidence, 1e-6);
    }
    assert_eq!(directory.run_json("predict few.csv --cutoff 0.001 -o out.npy")["cutoff"], 0.001);
}

#[test]
fn predict_is_invariant_to_scale_and_translation() {
    let directory = create_partial_sample(2000);
    directory.write("moved.csv", crate::invariance::convert_units(&directory, "few.csv"));
    directory.run("predict few.csv -o before.csv");
    directory.run("predict moved.csv -o after.csv");
    assert_eq!(
        directory.read_column("before.csv", "prediction"),
        directory.read_column("after.csv", "prediction")
    );
}

#[test]
fn class_names_are_escaped_in_outputs() {
    let directory = create_groups(&["=1+1", "\"<b>&\"\"é\""]);
    directory.run("predict points.csv -o out.csv --scores scores.csv --plot out.svg");
    assert!(
        directory.read("out.csv").contains("\np1,'=1+1,")
            && directory.read("out.csv").contains(",\"<b>&\"\"é\",")
    );
    assert!(directory.read("scores.csv").starts_with("name,\"score_<b>&\"\"é\",score_=1+1\n"));
    assert!(
        directory.read("out.svg").contains("&lt;b&gt;&amp;\"é") && !directory.read("out.svg").contains("<b>")
    );
    for name in ["out.csv", "out.npy", "out.parquet"] {
        directory.run(&format!("predict points.csv -o {name}"));
        let column = if name == "out.npy" { "0" } else { "prediction" };
        let reloaded =
            directory.run_json(&format!("bandwidth points.csv --labels {name} --label-column {column}"));
        assert_eq!([&reloaded["classes"][0]["class"], &reloaded["classes"][1]["class"]], ["<b>&\"é", "=1+1"]);
    }
}

#[test]
fn select_covers_unlabeled_groups() {
    for (names, expected) in [(["", "", ""], &[0, 1, 2][..]), (["", "a", ""], &[0, 2])] {
        let directory = create_groups(&names);
        directory.run(&format!("select points.csv --count {} -o rows.csv", expected.len()));
        let rows = directory.read_numbers("rows.csv", "row");
        assert_eq!(
            directory.read_column("rows.csv", "name"),
            Vec::from_iter(rows.iter().map(|row| format!("p{row}")))
        );
        assert_eq!(
            HashSet::<_>::from_iter(rows.iter().map(|&row| row as i32 / 20)),
            expected.iter().copied().collect()
        );
    }
}

#[test]
fn select_returns_distinct_unlabeled_rows() {
    let directory = create_partial_sample(600);
    for method in ["cluster", "uncertain", "pivot", "degree"] {
        let result = directory.run_json(&format!("select few.csv --count 12 --method {method} -o rows.npy"));
        let rows: HashSet<u64> =
            result["rows"].as_array().unwrap().iter().filter_map(|row| row.as_u64()).collect();
        assert!(rows.len() == 12 && rows.iter().all(|row| (50..600).contains(row)), "{method}");
    }
    let exploring =
        create_groups(&["a", ""]).run_json("select points.csv --count 1 --method uncertain -o rows.csv");
    assert!(exploring["method"] == "cluster" && get_number(&exploring["rows"][0]) >= 20.0);
    directory.assert_fails("select few.csv --count 551 -o rows.csv", 1, &["551", "550"]);
    assert!(has_note(&directory.run_json("select points.csv --count 5 -o rows.csv"), "as if none had"));
}

#[test]
fn float_formatted_ids_match_integer_ids() {
    let directory = TestDirectory::new();
    directory.write("edges.txt", "1.000e+01 2.000e+00\n2.0 0.0\n0 7\n");
    directory.write("known.txt", "10 a\n7.0 b\n");
    directory.run("predict --graph edges.txt --labels known.txt -o out.csv");
    assert_eq!(directory.read_column("out.csv", "id"), ["0", "2", "7", "10"]);
    assert_eq!(directory.read_column("out.csv", "prediction"), ["b", "a", "b", "a"]);
}
