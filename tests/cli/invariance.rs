//! What must not change a result: threads, the order of the rows, and units.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{TestDirectory, assert_close, get_number};

#[test]
fn output_is_independent_of_thread_count() {
    let directory = TestDirectory::with_sample(20_000);
    directory.run("sample -n 20000 --labeled 60 -o few.csv");
    for (command, file) in [
        ("graph points.csv --sigma 0.01 -o out.npz", "out.npz"),
        ("graph points.csv --knn 5 --matrix laplacian -o out.mtx", "out.mtx"),
        ("bandwidth points.csv --plot out.svg", "out.svg"),
        ("bandwidth points.csv --sigma 0.01 --no-label-share --plot out.svg", "out.svg"),
        ("spectrum points.csv --knn 5 --laplacian normalized --plot out.svg", "out.svg"),
        ("filter points.csv --signal label --laplacian normalized --heat 5 -o out.parquet", "out.parquet"),
        ("predict few.csv --validate -o out.csv", "out.csv"),
        ("select few.csv --count 20 -o out.csv", "out.csv"),
    ] {
        let run = |threads| {
            (
                directory.run_json(&format!("{command} --threads {threads}")),
                fs::read(directory.join(file)).unwrap(),
            )
        };
        let single_thread = run(1);
        assert!(run(2) == single_thread && run(7) == single_thread, "{command}");
    }
}

/// Fused multiply-add changes the last bits, which shows that the variable takes effect.
#[cfg(target_arch = "x86_64")]
#[test]
fn baseline_instruction_set_matches_default_to_rounding() {
    let directory = TestDirectory::with_sample(6000);
    let mut has_difference = false;
    for options in [
        "--sigma 0.03 --operator csr",
        "--sigma 0.03 --operator tiles",
        "--radius inf --operator grid",
        "--knn 8",
    ] {
        let arguments = format!("bandwidth points.csv --no-label-share {options}");
        let default = directory.run_json(&arguments);
        let mut command = directory.create_command(&format!("{arguments} --json"));
        let output = command.env("GRAPHBAND_SIMD", "baseline").output().unwrap();
        let baseline: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(baseline["graph"]["edges"], default["graph"]["edges"]);
        for (pointer, tolerance) in [("/omega/1", 1e-5), ("/omega/20", 1e-5), ("/bandwidth", 5e-3)] {
            let [actual, expected] = [&baseline, &default]
                .map(|result| get_number(result["classes"][0].pointer(pointer).unwrap()));
            assert_close(actual, expected, tolerance);
            has_difference |= actual != expected;
        }
    }
    assert!(has_difference || !is_x86_feature_detected!("avx2"));
}

/// A sample's file with its points scaled by 1000, and far from the origin.
pub fn convert_units(directory: &TestDirectory, name: &str) -> String {
    let converted = |row: &Vec<String>| {
        let [x, y] = [0, 1].map(|index| 1000.0 * row[index].parse::<f64>().unwrap() + 5e5);
        format!("{x},{y},{}\n", row[2])
    };
    format!("x,y,label\n{}", directory.read_rows(name)[1..].iter().map(converted).collect::<String>())
}

#[test]
fn bandwidth_is_equivariant_under_scale_and_translation() {
    let directory = TestDirectory::with_sample(1500);
    directory.write("moved.csv", convert_units(&directory, "points.csv"));
    let [before, after] =
        ["points", "moved"].map(|name| directory.run_json(&format!("bandwidth {name}.csv")));
    for (key, factor) in [("bandwidth", 1e-6), ("label_share", 1.0)] {
        assert_close(
            get_number(&after["classes"][0][key]),
            factor * get_number(&before["classes"][0][key]),
            1e-3,
        );
    }
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn shuffled_rows_permute_the_graph(
        order in (20..400usize).prop_flat_map(|n| Just(Vec::from_iter(0..n)).prop_shuffle()),
        sigma in 0.05..0.3,
    ) {
        let directory = TestDirectory::with_sample(order.len());
        let rows = directory.read_rows("points.csv");
        let shuffled: String = order.iter().map(|&row| rows[row + 1].join(",") + "\n").collect();
        directory.write("shuffled.csv", format!("x,y,label\n{shuffled}"));
        let analyze = |name: &str, source: &dyn Fn(usize) -> usize| {
            directory.run(&format!("graph {name} --sigma {sigma} -o out.tsv"));
            let edge = |row: &Vec<String>| {
                let [i, j] = [0, 1].map(|end| source(row[end].parse().unwrap()));
                ((i.min(j), i.max(j)), row[2].clone())
            };
            let edges: std::collections::BTreeMap<_, _> = directory.read_rows("out.tsv").iter().map(edge).collect();
            (edges, directory.run_json(&format!("bandwidth {name} --sigma {sigma}"))["classes"][0]["omega"].clone())
        };
        let before = analyze("points.csv", &|row| row);
let after = analyze("shuffled.csv", &|row| order[row]);
        prop_assert_eq!(before.0, after.0);
        for m in ["1", "2", "5", "10", "20"] {
            assert_close(get_number(&after.1[m]), get_number(&before.1[m]), 1e-6);
        }
    }
}
