//! Files as other programs saved them, and the user's text in what we write.

use std::fs::{self, File};

use crate::TestDirectory;

/// The table of `scripts/save_fixtures.py`, with labels to fill in.
fn create_clean_table(labels: [&str; 6]) -> TestDirectory {
    let points = ["0.5,-1.25", "2,3.75", "-4.5,100", "7.125,0", "1.5,1.5", "-0.75,12"];
    let rows: String = points.iter().zip(labels).map(|(point, label)| format!("{point},{label}\n")).collect();
    TestDirectory::with_points(&format!("x,y,label\n{rows}"))
}

#[test]
fn every_fixture_matches_clean_csv() {
    let numbers = create_clean_table(["1", "10", "", "2", "1", "-1"]);
    let words = create_clean_table(["oak", "\"<b>&\"\"é\"", "", "\"red, tall\"", "oak", "=1+1"]);
    let mut form_count = 0;
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/files/saved")).unwrap() {
        let (path, name) =
            entry.map(|entry| (entry.path(), entry.file_name().into_string().unwrap())).unwrap();
        let (directory, marker) = match name.split('-').collect::<Vec<_>>()[..] {
            ["numbers", ..] => (&numbers, ""),
            // Among text labels, R's NA is a class unless we are told.
            ["words", "r", ..] => (&words, " --unlabeled NA"),
            ["words", ..] => (&words, ""),
            _ => continue,
        };
        fs::copy(path, directory.join(&name)).unwrap();
        let saved = directory.run_json(&format!("bandwidth {name}{marker}"));
        let clean = directory.run_json("bandwidth points.csv");
        assert_eq!((&saved["graph"], &saved["classes"]), (&clean["graph"], &clean["classes"]), "{name}");
        form_count += 1;
    }
    assert!(form_count > 20);
}

#[test]
fn points_are_read_from_standard_input() {
    let directory = TestDirectory::with_sample(300);
    let piped = directory
        .create_command("bandwidth -")
        .stdin(File::open(directory.join("points.csv")).unwrap())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8(piped.stdout).unwrap(), directory.run("bandwidth points.csv"));
}

#[test]
fn class_names_are_escaped_in_outputs() {
    let directory =
        create_clean_table(["=1+1", "\"<b>&\"\"é\"", "=1+1", "\"<b>&\"\"é\"", "a\u{1b}[2J", "=1+1"]);
    let table = directory.run("bandwidth points.csv --plot out.svg");
    assert!(
        table.contains("\n<b>&\"é ") && table.contains("\n=1+1 ") && !table.contains('\u{1b}'),
        "{table}"
    );
    assert_eq!(directory.run_json("bandwidth points.csv")["classes"][0]["class"], "<b>&\"é");
    let figure = directory.read("out.svg");
    assert!(figure.contains("&lt;b&gt;&amp;\"é") && !figure.contains("<b>") && !figure.contains('\u{1b}'));
}
