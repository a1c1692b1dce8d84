//! Learning on tables with mixed columns, saved models, audits and budgets.

use serde_json::json;

use crate::figures::assert_valid_figure;
use crate::{TestDirectory, get_number, has_note};

/// The class follows `plan`. `income` is wide noise, `age` has gaps, and the rest are no features.
fn format_customers(rows: std::ops::Range<usize>, labeled_count: usize) -> String {
    let format_row = |row: usize| {
        let age = if row % 9 == 4 { "NA".into() } else { (20 + row * 7 % 45).to_string() };
        let label = if row < labeled_count { get_class(row) } else { "" };
        let plan = ["basic", "Basic", "premium"][row % 3];
        format!(
            "{},name {row},2024-03-0{},{age},{},{plan},{label}\n",
            1000 + row * 37 % 401,
            1 + row % 8,
            row * row % 499 * 100
        )
    };
    format!("customer_id,name,joined,age,income,plan,label\n{}", String::from_iter(rows.map(format_row)))
}

fn get_class(row: usize) -> &'static str {
    if row % 3 == 2 { "stays" } else { "leaves" }
}

#[test]
fn categories_are_features_and_keys_and_dates_are_not() {
    let directory = TestDirectory::with_points(&format_customers(0..300, 24));
    let result = directory.run_json("predict points.csv -o out.csv");
    assert_eq!((&result["features"], &result["categorical"]), (&json!(["age", "income"]), &json!(["plan"])));
    assert!(
        result["scaling"] == "standard"
            && has_note(&result, "customer_id")
            && has_note(&result, "33 missing")
    );
    assert_eq!(
        directory.read_rows("out.csv")[0],
        ["customer_id", "name", "joined", "plan", "prediction", "confidence"]
    );
    assert_eq!(directory.read_column("out.csv", "prediction"), Vec::from_iter((0..300).map(get_class)));
    assert_eq!(directory.run_json("select points.csv --count 4 -o rows.csv")["categorical"], json!(["plan"]));

    let only_plan = directory.run_json("predict points.csv --columns plan -o out.csv");
    assert_eq!((&only_plan["features"], &only_plan["graph"]["d"]), (&json!([]), &json!(2)));
    assert_eq!(
        directory.run_json("predict points.csv --categorical age -o out.csv")["categorical"],
        json!(["age", "plan"])
    );
    let gaussian = directory.run_json("predict points.csv --ignore age --sigma 5000 -o out.csv");
    assert_eq!((&gaussian["categorical"], &gaussian["scaling"]), (&json!([]), &json!("none")));
    directory.assert_fails("predict points.csv --columns name -o out.csv", 1, &["\"name\"", "--categorical"]);
    directory.assert_fails("predict points.csv --standardize --scaling none -o out.csv", 2, &["conflicts"]);
}

#[test]
fn regress_uses_categories() {
    let directory = TestDirectory::with_points(
        &format_customers(0..300, 60).replace("stays", "10").replace("leaves", "0"),
    );
    assert_eq!(directory.run_json("regress points.csv -o out.csv")["scaling"], "standard");
    let errors = directory
        .read_numbers("out.csv", "prediction")
        .into_iter()
        .enumerate()
        .map(|(row, value)| (value - 10.0 * f64::from(row % 3 == 2)).abs());
    assert!(errors.sum::<f64>() / 300.0 < 0.5);
}

#[test]
fn model_matches_columns_by_name() {
    let directory = TestDirectory::with_points(&format_customers(0..300, 24));
    directory.run("predict points.csv --save-model points.model");
    directory
        .write("new.csv", "income,extra,PLAN,age\n2000,7,premium,\n30000,8,basic ,50\n100,9,unknown,30\n");
    assert!(has_note(
        &directory.run_json("predict new.csv --model points.model -o out.csv --scores scores.csv"),
        "in 1 row"
    ));
    assert_eq!(directory.read_column("out.csv", "prediction")[..2], ["stays", "leaves"]);
    assert_eq!(directory.read_rows("scores.csv")[0], ["PLAN", "score_leaves", "score_stays"]);
    directory.write("one.csv", "age,income,plan\n,2000,premium\n");
    directory.run("predict one.csv --model points.model -o one-out.csv");
    assert_eq!(
        directory.read_column("one-out.csv", "confidence")[0],
        directory.read_column("out.csv", "confidence")[0]
    );

    directory.write("short.csv", "income,plan\n2000,premium\n");
    directory.assert_fails("predict short.csv --model points.model -o out.csv", 1, &["no column \"age\""]);
    directory.assert_fails("predict new.csv --model points.csv -o out.csv", 1, &["not a saved model"]);
    let mut bytes = std::fs::read(directory.join("points.model")).unwrap();
    bytes[200] ^= 1;
    directory.write("damaged.model", &bytes);
    directory.assert_fails("predict new.csv --model damaged.model -o out.csv", 1, &["damaged"]);
    bytes[b"\x89graphband model\n".len()] = 2;
    directory.write("later.model", &bytes);
    directory.assert_fails("predict new.csv --model later.model -o out.csv", 1, &["format 2"]);
}

#[test]
fn model_of_format_1_opens() {
    let directory = TestDirectory::with_points(&format_customers(300..330, 0));
    directory.write("old.model", include_bytes!("format-1.model"));
    directory.run("predict points.csv --model old.model -o out.csv");
    assert_eq!(directory.read_column("out.csv", "prediction"), Vec::from_iter((300..330).map(get_class)));
}

#[test]
fn audit_lists_a_wrong_label_first() {
    let table = format_customers(0..300, 90).replacen("premium,stays", "premium,leaves", 1);
    let directory = TestDirectory::with_points(&table);
    directory.run("predict points.csv --audit audit.csv");
    let get_first = |column| directory.read_column("audit.csv", column).remove(0);
    assert_eq!(["row", "label", "suggested", "name"].map(get_first), ["2", "leaves", "stays", "name 2"]);
    let scores = directory.read_numbers("audit.csv", "score");
    assert!(scores.len() == 90 && scores.is_sorted_by(|a, b| a >= b));
}

#[test]
fn selected_rows_with_labels_are_a_label_file() {
    let directory = TestDirectory::with_points(&format_customers(0..300, 0));
    directory.run("select points.csv --count 12 -o rows.csv");
    let rows = directory.read_numbers("rows.csv", "row");
    let labels = std::iter::once("label").chain(rows.iter().map(|&row| get_class(row as usize)));
    let lines = directory
        .read("rows.csv")
        .lines()
        .zip(labels)
        .map(|(line, label)| format!("{line},{label}\n"))
        .collect::<String>();
    directory.write("labeled.csv", lines);
    assert_eq!(directory.run_json("predict points.csv --labels labeled.csv -o out.csv")["labeled"], 12);
    let predicted = directory.read_column("out.csv", "prediction");
    assert!(rows.iter().all(|&row| predicted[row as usize] == get_class(row as usize)));
}

#[test]
fn conflicting_duplicates_and_unsupported_validation_get_notes() {
    let directory = TestDirectory::with_points("x,label\n0,a\n0,a\n0,b\n1,\n9,b\n20,c\n");
    let result = directory.run_json("predict points.csv --validate -o out.csv");
    assert!(
        has_note(&result, "1 labelled row")
            && has_note(&result, "single label")
            && result["validation"].is_null()
    );
}

#[test]
fn budget_reports_curve_and_targets() {
    let directory = TestDirectory::with_sample(500);
    let result =
        directory.run_json("budget points.csv --accuracy 0.9,1 --max-count 8 --repeats 2 --plot budget.svg");
    assert_eq!((&result["curve"][0]["count"], &result["targets"][0]["count"]), (&json!(2), &json!(2)));
    assert!(get_number(&result["curve"][0]["accuracy"]) > get_number(&result["curve"][0]["random_accuracy"]));
    assert_valid_figure(&directory.read("budget.svg"));
    directory.assert_fails("budget points.csv --accuracy 95", 2, &["--accuracy"]);
}

#[test]
fn exported_graph_is_that_of_predict() {
    // These rows are distinct, so both commands count the same edges.
    let directory = TestDirectory::with_points(&format_customers(0..200, 24));
    let predicted = directory.run_json("predict points.csv -o out.csv");
    let exported = directory.run_json("graph points.csv --same-as predict -o graph.npz");
    assert_eq!(
        [&exported["graph"]["d"], &exported["graph"]["edges"]],
        [&predicted["graph"]["d"], &predicted["graph"]["edges"]]
    );
}
