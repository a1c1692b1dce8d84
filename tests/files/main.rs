//! Reading files through the library, and writing them through the command line.

#![cfg(all(feature = "cli", feature = "arrow", feature = "compression", feature = "xlsx"))]

mod corruption;
mod formats;
mod graphs;
mod joins;
mod labels;
#[cfg(unix)]
mod outputs;
mod round_trip;
mod saved;
#[cfg(target_os = "linux")]
mod system;
mod tables;

use std::path::PathBuf;
use std::process::Command;

use graphband::io::{Annotations, ReadOptions, Wanted, read_points};
use graphband::{Points, Result};
use proptest::test_runner::{Config, RngSeed};

/// A temporary directory that is deleted on drop.
struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.get_path(name), bytes).unwrap();
        self.get_path(name)
    }

    fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.get_path(name)).unwrap()
    }

    /// The command line in this directory, with space-separated `arguments`.
    fn create_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_graphband"));
        command.current_dir(self.0.path()).args(arguments.split(' '));
        command
    }

    /// Runs a command that must succeed, and returns its standard error.
    #[track_caller]
    fn run_command(&self, arguments: &str) -> String {
        assert_exits(&mut self.create_command(arguments), 0, "")
    }
}

/// Checks the exit code and that standard error, which is returned, contains `expected`.
#[track_caller]
fn assert_exits(command: &mut Command, code: i32, expected: &str) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(
        output.status.code() == Some(code) && stderr.contains(expected),
        "{command:?}: {}: {stderr}",
        output.status
    );
    stderr
}

fn create_options(label_type: Wanted) -> ReadOptions {
    ReadOptions { wanted: label_type, passthrough: true, ..ReadOptions::default() }
}

fn read_with_options(
    bytes: impl AsRef<[u8]>,
    options: &ReadOptions,
) -> Result<(Points<'static>, Annotations)> {
    read_points(TestDirectory::new().write_file("points.csv", bytes), options)
}

fn read_bytes(bytes: impl AsRef<[u8]>) -> Result<(Points<'static>, Annotations)> {
    read_with_options(bytes, &create_options(Wanted::Classes))
}

/// Each row's class, or the empty string if it is unlabelled.
fn get_classes(annotations: &Annotations) -> Vec<&str> {
    let labels = annotations.labels.as_ref().expect("labels");
    labels.codes().iter().map(|&code| labels.names().get(code as usize).map_or("", String::as_str)).collect()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, substrings: &[&str]) {
    let message = result.expect_err("an error").to_string();
    assert!(
        substrings.iter().all(|substring| message.contains(substring)),
        "{message:?} lacks one of {substrings:?}"
    );
}

#[track_caller]
fn assert_has_note(annotations: &Annotations, expected: &str) {
    assert!(
        annotations.notes.iter().any(|note| note.to_string().contains(expected)),
        "{expected:?}: {:?}",
        annotations.notes
    );
}

/// A version 1 `.npy` file.
fn encode_npy(dtype: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {dtype}, 'fortran_order': False, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn create_seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

fn list_fixtures(prefix: &str) -> Vec<PathBuf> {
    let directory = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/files/saved");
    let paths = directory.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> =
        paths.filter(|path| path.file_name().unwrap().to_str().unwrap().starts_with(prefix)).collect();
    assert!(!paths.is_empty(), "no file starts with {prefix}");
    paths.sort();
    paths
}
