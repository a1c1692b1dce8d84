//! Runs the shell examples of the README and of every page in docs/, and checks their results.
//!
//! The `sh` blocks of a page run in order in one directory, after the prelude `documentation.sh`.
//! A `text` block that follows an `sh` block must match its output.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::figures::assert_valid_figure;
use crate::{GRAPHBAND, TestDirectory, assert_close, get_number};

/// For the first call of a command on a page: a JSON pointer, its true value and a relative tolerance.
const EXPECTED_VALUES: [(&str, &str, &str, f64, f64); 5] = [
    ("README.md", "predict", "/validation/method/accuracy", 1.0, 0.05),
    ("commands.md", "bandwidth", "/classes/1/bandwidth", 0.2547, 0.1),
    ("commands.md", "bandwidth", "/classes/1/label_share", 0.655, 0.1),
    ("commands.md", "predict", "/validation/method/accuracy", 1.0, 0.2),
    ("formats.md", "spectrum", "/graph/n", 2000.0, 0.0),
];

/// The language and the text of each fenced block.
fn extract_blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

/// Checks the properties that every result of its command has.
fn check_result(arguments: &str, result: &Value) {
    let get_list = |key: &str| result[key].as_array().into_iter().flatten();
    match arguments.split(' ').next().unwrap() {
        "bandwidth" => {
            assert!(get_list("classes").count() > 0, "{arguments}");
            for class in get_list("classes") {
                let bracket = get_number(&class["bracket"][0])..=get_number(&class["bracket"][1]);
                assert!(bracket.contains(&get_number(&class["bandwidth"])), "{arguments}: {class}");
            }
        }
        "spectrum" => {
            let shares = Vec::from_iter(get_list("counts").map(|count| get_number(&count["share"])));
            assert!(
                shares.is_sorted() && shares.iter().all(|share| (0.0..=1.0).contains(share)),
                "{arguments}"
            );
        }
        "predict" => assert_ne!(result["converged"], false, "{arguments}"),
        "select" => {
            assert!(arguments.contains(&format!("--count {}", get_list("rows").count())), "{arguments}")
        }
        "converge" => {
            let rows = get_list("rows").filter(|row| row["n"] == 4000 && row["bandwidth_predicted"].is_f64());
            rows.for_each(|row| {
                assert_close(get_number(&row["bandwidth"]), get_number(&row["bandwidth_predicted"]), 0.6)
            });
        }
        _ => {}
    }
}

/// Checks the files that a call names as its outputs.
fn check_files(directory: &TestDirectory, arguments: &str) {
    let words = Vec::from_iter(arguments.split_whitespace());
    for pair in
        words.windows(2).filter(|pair| ["-o", "--plot", "--scores", "--labels-out"].contains(&pair[0]))
    {
        assert!(directory.join(pair[1]).metadata().is_ok_and(|file| file.len() > 0), "{arguments}");
        if pair[1].ends_with(".svg") {
            assert_valid_figure(&directory.read(pair[1]));
        }
    }
}

/// Each expected line must appear in `output`, with its numbers within 2%.
fn assert_output_matches(output: &str, expected: &str) {
    let is_match = |(actual, expected): (&str, &str)| match (actual.parse::<f64>(), expected.parse::<f64>()) {
        (Ok(actual), Ok(expected)) => (actual - expected).abs() <= 0.02 * expected.abs(),
        _ => actual == expected,
    };
    for line in expected.lines().filter(|line| !line.is_empty()) {
        let is_same_line = |actual: &str| {
            actual.split_whitespace().count() == line.split_whitespace().count()
                && actual.split_whitespace().zip(line.split_whitespace()).all(is_match)
        };
        assert!(output.lines().any(is_same_line), "expected {line:?} in\n{output}");
    }
}

/// Returns the number of `graphband` calls.
fn check_page(root: &Path, path: &Path) -> usize {
    let name = path.file_name().unwrap().to_str().unwrap();
    let page = fs::read_to_string(path).unwrap();
    let blocks = extract_blocks(&page);
    let directory = TestDirectory::new();
    for link in ["examples", "scripts"] {
        std::os::unix::fs::symlink(root.join(link), directory.join(link)).unwrap();
    }
    let get_expected_text =
        |index: usize| blocks.get(index + 1).filter(|next| next.0 == "text").map(|next| next.1);
    let mut script = include_str!("documentation.sh").to_owned();
    // The machine that runs the tests need not have a GPU.
    let is_runnable = |(language, text): &(&str, &str)| *language == "sh" && !text.contains("--device cuda");
    for (index, (_, text)) in blocks.iter().enumerate().filter(|(_, block)| is_runnable(block)) {
        let format = if get_expected_text(index).is_some() { "" } else { "--json" };
        script += &format!("FORMAT={format}\n{{\n{text}\n}} >.block\nmv .block .block-{index}\n");
    }
    let mut shell = Command::new("bash");
    let output = shell
        .args(["-c", &script])
        .env("BINARY", GRAPHBAND)
        .current_dir(directory.join(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));

    for index in (0..blocks.len()).filter(|index| directory.join(&format!(".block-{index}")).exists()) {
        let output = directory.read(&format!(".block-{index}"));
        get_expected_text(index).inspect(|expected| assert_output_matches(&output, expected));
    }
    let mut expected_values = Vec::from_iter(EXPECTED_VALUES.iter().filter(|entry| entry.0 == name));
    let call_count = directory.join(".calls").read_dir().unwrap().count() / 2;
    for call in (0..call_count).map(|index| format!(".calls/{:03}", 2 * index)) {
        let arguments = directory.read(&format!("{call}.arguments"));
        check_files(&directory, &arguments);
        let Ok(result) = serde_json::from_str(&directory.read(&format!("{call}.output"))) else { continue };
        check_result(&arguments, &result);
        for &(_, _, pointer, value, tolerance) in
            expected_values.extract_if(.., |entry| arguments.starts_with(entry.1))
        {
            assert_close(get_number(result.pointer(pointer).expect(pointer)), value, tolerance);
        }
    }
    assert!(expected_values.is_empty(), "{name} has no example for {expected_values:?}");
    call_count
}

#[test]
fn shell_examples_give_expected_results() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let call_count: usize = pages.chain([root.join("README.md")]).map(|page| check_page(root, &page)).sum();
    assert!(call_count > 35, "only {call_count} calls ran");
}
