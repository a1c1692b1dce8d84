//! The settings and the saved runs of a sweep directory, through the command that merges it.

#![no_main]

use std::sync::LazyLock;

use graphband_fuzz::{get_path, write_file};

const ARGUMENTS: &str =
    "graphband converge -n 10,20 -m 1,5 --repeats 1 --sigma 1 --class S1 --threads 1 -q -o";

fn run_sweep() -> u8 {
    let paths = ["sweep", "points.csv"].map(|name| get_path(name).into());
    graphband::run_command_line(ARGUMENTS.split(' ').map(Into::into).chain(paths))
}

/// The settings of a complete sweep on a small table, which has no theory to compute.
static SETTINGS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let rows = String::from_iter((0..20).map(|row| format!("{},S{}\n", row * 7 % 20, row % 2)));
    write_file("points.csv", format!("x,label\n{rows}").as_bytes());
    assert_eq!(run_sweep(), 0);
    std::fs::read(get_path("sweep/settings.json")).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    write_file("sweep/settings.json", &SETTINGS);
    // The seeds are runs of 300 points.
    let text = String::from_utf8_lossy(bytes).replace("\"n\": 300", "\"n\": 10");
    let name = if text.contains("\"settings\"") { "sweep/settings.json" } else { "sweep/runs/n10-r0.json" };
    write_file(name, text.as_bytes());
    run_sweep();
});
