//! Sketches against the exact graph, their invariance, and their files.

use std::fs;

use serde_json::Value;

use crate::converge::read_sweep_files;
use crate::{TestDirectory, assert_close, get_number, has_note};

/// An isotropic Gaussian with a half-space class.
pub fn format_normal_model(dim: usize, offset: f64) -> String {
    let identity = Vec::from_iter((0..dim).map(|i| Vec::from_iter((0..dim).map(|j| u8::from(i == j)))));
    format!(
        "component = [{{ mean = {:?}, covariance = {identity:?} }}]\nboundary.half.hyperplane = {{ normal = {:?}, offset = {offset} }}",
        vec![0; dim],
        identity[0]
    )
}

#[track_caller]
fn assert_matches_exact(sketched: &Value, exact: &Value) {
    let error = get_number(&sketched["graph"]["sketch"]["error"]);
    assert!(exact["graph"]["sketch"].is_null() && sketched["graph"]["n"] == exact["graph"]["n"]);
    for (actual, expected) in
        sketched["classes"].as_array().unwrap().iter().zip(exact["classes"].as_array().unwrap())
    {
        assert_eq!(actual["count"], expected["count"]);
        for (m, omega) in expected["omega"].as_object().unwrap() {
            assert_close(get_number(&actual["omega"][m]), get_number(omega), f64::min(5e-4, 2.0 * error));
        }
        assert_close(
            get_number(&actual["bandwidth"]),
            get_number(&expected["bandwidth"]),
            f64::min(3e-3, 2.0 * error),
        );
        assert!((get_number(&actual["label_share"]) - get_number(&expected["label_share"])).abs() < 0.015);
    }
}

#[test]
fn sketch_matches_exact_graph_within_reported_error() {
    let directory = TestDirectory::new();
    directory.write("line.toml", format_normal_model(1, 0.7));
    directory.write("solid.toml", format_normal_model(3, 0.7));
    for (model, sigma, outliers) in [
        ("line.toml", 0.05, ""),
        ("mixture --boundary S3", 0.1, "1e9,-3e30,0\n1e9,-2e30,1\n40,40,1\n40.1,40,0\n"),
        ("overlap", 0.1, ""),
        ("solid.toml", 0.7, ""),
    ] {
        directory.run(&format!("sample -n 20000 --model {model} -o points.csv"));
        directory.write("points.csv", directory.read("points.csv") + outliers);
        let arguments = format!("bandwidth points.csv --sigma {sigma} --radius inf -m 1,2,20,60 --sketch");
        assert_matches_exact(
            &directory.run_json(&format!("{arguments} on")),
            &directory.run_json(&format!("{arguments} off")),
        );
    }
}

#[test]
fn large_input_is_sketched_by_default() {
    let directory = TestDirectory::new();
    directory.run("sample -n 2e5 -o points.parquet");
    let arguments = "bandwidth points.parquet --sigma 0.15";
    assert_matches_exact(
        &directory.run_json(arguments),
        &directory.run_json(&format!("{arguments} --sketch off")),
    );
    let arguments = "spectrum points.parquet --sigma 0.15 --at 0.05,0.3";
    let [sketched, exact] =
        ["auto", "off"].map(|mode| directory.run_json(&format!("{arguments} --sketch {mode}")));
    assert!(sketched["graph"]["sketch"].is_object());
    for (actual, expected) in [0, 1].map(|index| (&sketched["counts"][index], &exact["counts"][index])) {
        assert!((get_number(&actual["share"]) - get_number(&expected["share"])).abs() < 0.01);
    }
}

#[test]
fn sketch_file_is_independent_of_split_order_format_and_threads() {
    let directory = TestDirectory::with_sample(3000);
    directory.run("sample -n 3000 -o points.parquet");
    directory.run("sketch points.csv --sigma 0.1 -o all.sketch");
    let expected = fs::read(directory.join("all.sketch")).unwrap();
    let text = directory.read("points.csv");
    let rows = Vec::from_iter(text.lines().skip(1));
    fs::create_dir(directory.join("parts")).unwrap();
    directory.write("parts/_SUCCESS", "");
    for (name, range) in [("a", 1000..3000), ("b", 0..1), ("c", 1..1000)] {
        let reversed = Vec::from_iter(rows[range].iter().rev().copied()).join("\n");
        directory.write(&format!("parts/{name}.csv"), format!("x,y,label\n{reversed}"));
        directory.run(&format!("sketch parts/{name}.csv --sigma 0.1 -o {name}.sketch"));
    }
    for inputs in [
        "points.parquet --sigma 0.1 --threads 1",
        "parts --sigma 0.1 --threads 3",
        "c.sketch a.sketch b.sketch",
        "parts/b.csv a.sketch c.sketch",
    ] {
        directory.run(&format!("sketch {inputs} -o other.sketch"));
        assert!(fs::read(directory.join("other.sketch")).unwrap() == expected, "{inputs}");
    }
    let from_file = directory.run_json("bandwidth all.sketch");
    assert_eq!(
        from_file["classes"],
        directory.run_json("bandwidth points.csv --sigma 0.1 --sketch on")["classes"]
    );
    assert_eq!(directory.run_json("spectrum all.sketch")["graph"]["n"], 3000);
}

#[test]
fn arrays_stream_in_either_order_with_label_file() {
    let directory = TestDirectory::new();
    let n = 40_000;
    directory.run(&format!("sample -n {n} -o rows.npy --labels-out labels.npy"));
    let bytes = fs::read(directory.join("rows.npy")).unwrap();
    let values = bytes[bytes.len() - 16 * n..].as_chunks::<8>().0;
    let header = format!("{{'descr': '<f8', 'fortran_order': True, 'shape': ({n}, 2)}}\n");
    let mut transposed = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat();
    transposed.extend((0..2).flat_map(|column| values[column..].iter().step_by(2).flatten()));
    directory.write("columns.npy", &transposed);
    let [rows, columns] = ["rows", "columns"].map(|name| {
        directory.run(&format!("sketch {name}.npy --labels labels.npy --sigma 0.2 -o {name}.sketch"));
        fs::read(directory.join(&format!("{name}.sketch"))).unwrap()
    });
    assert!(rows == columns);
    let in_memory = directory.run_json("bandwidth rows.npy --labels labels.npy --sigma 0.2 --sketch on");
    assert_eq!(directory.run_json("bandwidth rows.sketch")["classes"], in_memory["classes"]);

    directory.write("short.txt", "a\nb\n");
    directory.assert_fails(
        "sketch rows.npy --labels short.txt --sigma 0.2 -o out.sketch",
        1,
        &["one label per row"],
    );
    directory.write("columns.npy", &transposed[..transposed.len() - 8]);
    directory.assert_fails("sketch columns.npy --sigma 0.2 -o out.sketch", 1, &["columns.npy", "truncated"]);
}

#[test]
fn invalid_sketches_and_inputs_are_rejected() {
    let directory = TestDirectory::with_points("x,y,label\n0,0,a\n1,1,b\n2,1,\n");
    directory.write("other.csv", "y,x,label\n0,0,a\n1,1,b\n");
    directory.write("wide.csv", "a,b,c,d\n0,0,0,1\n1,1,2,5\n");
    directory.write("bad.csv", "x,y\n0,0\n1,1\n2,oops\n");
    directory.run("sketch points.csv --sigma 1 -o a.sketch");
    directory.run("sketch points.csv --sigma 2 -o b.sketch");
    directory.assert_fails("sketch a.sketch b.sketch -o c.sketch", 1, &["b.sketch", "different σ"]);
    directory.assert_fails("sketch a.sketch other.csv -o c.sketch", 1, &["other.csv", "different columns"]);
    directory.assert_fails("sketch wide.csv --sigma 1 -o c.sketch", 1, &["1 to 3 features"]);
    directory.assert_fails("sketch bad.csv --sigma 1 -o c.sketch", 1, &["row 2", "oops"]);
    directory.assert_fails("sketch points.csv -o c.sketch", 2, &["--sigma"]);
    directory.assert_fails("bandwidth a.sketch", 1, &["1 of the sketch's 3 rows have no label"]);
    directory.assert_fails("spectrum a.sketch --sigma 2", 2, &["σ = 1"]);
    assert_eq!(directory.run_json("spectrum a.sketch")["graph"]["n"], 3);
    let bytes = fs::read(directory.join("a.sketch")).unwrap();
    for position in (20..bytes.len()).step_by(23) {
        let mut flipped = bytes.clone();
        flipped[position] ^= 0x40;
        for damaged in [&flipped[..], &bytes[..position]] {
            directory.write("damaged.sketch", damaged);
            directory.assert_fails("spectrum damaged.sketch", 1, &["damaged.sketch", "damaged or truncated"]);
        }
    }
}

/// The fixture has the rows (0, a), (0.25, a) and (1, b), with σ = 1.
#[test]
fn format_1_sketch_is_read() {
    let directory = TestDirectory::new();
    directory.write("old.sketch", include_bytes!("format-1.sketch"));
    let cut = ((-0.5_f64).exp() + (-0.5 * 0.75_f64.powi(2)).exp()) / std::f64::consts::TAU.sqrt();
    assert_close(
        get_number(&directory.run_json("bandwidth old.sketch")["classes"][1]["omega"]["1"]),
        cut / 3.0,
        1e-3,
    );
}

#[cfg(target_os = "linux")]
#[test]
fn file_exceeding_memory_is_streamed() {
    let directory = TestDirectory::new();
    directory.write("line.toml", format_normal_model(1, 1.0));
    directory.run("sample --model line.toml -n 2e7 -o points.npy --labels-out labels.npy");
    let script = "ulimit -v 700000; exec \"$0\" bandwidth points.npy --labels labels.npy --json --threads 1";
    let mut shell = std::process::Command::new("sh");
    let output =
        shell.args(["-c", script, crate::GRAPHBAND]).current_dir(directory.join("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(has_note(&result, "streamed") && result["graph"]["n"] == 20_000_000);
    assert_close(get_number(&result["classes"][1]["bandwidth"]), 0.242, 0.03);
}

#[test]
fn streamed_run_matches_exact_run_and_its_shards() {
    let directory = TestDirectory::new();
    let sweep = "converge --boundary S1,S3 -n 50000 --sigma 0.2 -m 1,20 --repeats 1 --sketch";
    let sketched = directory.run_json(&format!("{sweep} on -o single --threads 1"));
    let exact = directory.run_json(&format!("{sweep} off"));
    for (actual, expected) in
        sketched["rows"].as_array().unwrap().iter().zip(exact["rows"].as_array().unwrap())
    {
        assert_close(get_number(&actual["omega"]), get_number(&expected["omega"]), 5e-4);
        assert_close(get_number(&actual["bandwidth"]), get_number(&expected["bandwidth"]), 3e-3);
    }
    for index in [2, 0] {
        directory.run(&format!("{sweep} on -o sharded --shard {index}/3"));
    }
    assert!(directory.join("sharded/runs/n50000-r0.part2of3.sketch").exists());
    directory.run(&format!("{sweep} on -o sharded"));
    assert!(read_sweep_files(&directory.join("sharded")) == read_sweep_files(&directory.join("single")));
}
