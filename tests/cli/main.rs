//! The `graphband` command, from end to end.

mod analysis;
mod converge;
#[cfg(unix)]
mod documentation;
mod errors;
mod figures;
mod files;
mod graphs;
mod help;
mod invariance;
mod learning;
mod model_sweeps;
mod sketches;
mod studies;
mod tables;
#[cfg(unix)]
mod termination;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

const GRAPHBAND: &str = env!("CARGO_BIN_EXE_graphband");

/// A temporary working directory. Command arguments are separated by spaces.
struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `text` in `points.csv`.
    fn with_points(text: &str) -> Self {
        let directory = Self::new();
        directory.write("points.csv", text);
        directory
    }

    /// With `n` points of the mixture in `points.csv`.
    fn with_sample(n: usize) -> Self {
        let directory = Self::new();
        directory.run(&format!("sample -n {n} -o points.csv"));
        directory
    }

    fn join(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.join(name)).unwrap()
    }

    /// The cells of a file without quotes, row by row.
    fn read_rows(&self, name: &str) -> Vec<Vec<String>> {
        self.read(name).lines().map(|line| line.split([',', '\t']).map(String::from).collect()).collect()
    }

    fn read_column(&self, name: &str, column: &str) -> Vec<String> {
        let rows = self.read_rows(name);
        let index = rows[0].iter().position(|name| name == column).expect(column);
        rows[1..].iter().map(|row| row[index].clone()).collect()
    }

    fn read_numbers(&self, name: &str, column: &str) -> Vec<f64> {
        self.read_column(name, column).iter().map(|cell| cell.parse().unwrap()).collect()
    }

    /// The names of its files, in order.
    fn list_files(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn create_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(GRAPHBAND);
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let output = self.create_command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The JSON result of a command, without its timings.
    #[track_caller]
    fn run_json(&self, arguments: &str) -> Value {
        let mut result: Value = serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap();
        let seconds = result.as_object_mut().unwrap().remove("seconds").unwrap();
        assert!(["read", "build", "solve"].iter().all(|phase| get_number(&seconds[phase]) >= 0.0));
        result
    }

    #[track_caller]
    fn assert_fails(&self, arguments: &str, code: i32, substrings: &[&str]) {
        assert_failure(
            &self.create_command(&format!("{arguments} --quiet")).output().unwrap(),
            code,
            substrings,
        );
    }
}

/// A failure prints no result, and its first line contains all the `substrings`.
#[track_caller]
fn assert_failure(output: &Output, code: i32, substrings: &[&str]) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0), "{stderr}");
    assert!(code == 2 || stderr.lines().count() == 1, "{stderr}");
    let line = stderr.lines().next().unwrap();
    assert!(
        line.starts_with("error: ") && substrings.iter().all(|substring| line.contains(substring)),
        "{stderr}"
    );
}

#[track_caller]
fn get_number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, relative: f64) {
    assert!((actual - expected).abs() <= relative * expected.abs(), "{actual} is not {expected}");
}

fn has_note(result: &Value, substring: &str) -> bool {
    result["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(substring))
}
