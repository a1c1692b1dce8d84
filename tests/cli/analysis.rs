//! `bandwidth`, `spectrum` and `filter`, against closed forms.

use std::f64::consts::TAU;

use crate::{TestDirectory, assert_close, get_number, has_note};

/// A ring of n nodes in `ring.txt`. Its Laplacian has the eigenvalues [`compute_ring_frequency`].
fn create_ring(n: usize) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("ring.txt", (0..n).map(|i| format!("{i} {}\n", (i + 1) % n)).collect::<String>());
    directory
}

fn compute_ring_frequency(k: usize, n: usize) -> f64 {
    (2.0 - 2.0 * (TAU * k as f64 / n as f64).cos()) / n as f64
}

#[test]
fn bandwidth_of_alternating_classes_is_highest_frequency() {
    let directory = create_ring(40);
    directory.write("labels.txt", "a\nb\n".repeat(20));
    let class = &directory.run_json("bandwidth --graph ring.txt --labels labels.txt -m 1,7")["classes"][1];
    assert_eq!((class["class"].as_str(), class["count"].as_u64()), (Some("b"), Some(20)));
    // Half of the energy is at 0, and half at the top.
    assert_close(get_number(&class["omega"]["7"]), 0.1 * 0.5f64.powf(1.0 / 7.0), 1e-9);
    assert_close(get_number(&class["bandwidth"]), 0.1, 1e-9);
    assert_close(get_number(&class["label_share"]), 1.0, 1e-9);
    assert!(directory.run("bandwidth --graph ring.txt --labels labels.txt").contains("no density"));
}

#[test]
fn bandwidth_of_connected_component_is_zero() {
    for rows in ["0,a\n1,a\n2,a\n", "0,a\n1,a\n100,b\n101,b\n"] {
        let result = TestDirectory::with_points(&format!("x,label\n{rows}"))
            .run_json("bandwidth points.csv --radius 2");
        for class in result["classes"].as_array().unwrap() {
            assert_eq!([get_number(&class["bandwidth"]), get_number(&class["omega"]["20"])], [0.0; 2]);
        }
    }
}

#[test]
fn bandwidth_predicts_missing_labels_or_excludes_their_rows() {
    let directory = TestDirectory::new();
    directory.run("sample -n 600 --labeled 300 -o some.csv");
    directory
        .write("labeled.csv", directory.read("some.csv").lines().take(301).collect::<Vec<_>>().join("\n"));
    let all = directory.run_json("bandwidth some.csv");
    assert_eq!((all["graph"]["n"].as_u64(), all["predicted_labels"].as_u64()), (Some(600), Some(300)));
    let some = directory.run_json("bandwidth some.csv --labeled-only");
    let labeled = directory.run_json("bandwidth labeled.csv");
    assert!(has_note(&some, "300 of 600"));
    assert_eq!(some["classes"], labeled["classes"]);
    let one = directory.run_json("bandwidth labeled.csv --class 1");
    assert_eq!((one["classes"].as_array().unwrap().len(), &one["graph"]), (1, &labeled["graph"]));
    assert_close(
        get_number(&one["classes"][0]["omega"]["5"]),
        get_number(&labeled["classes"][1]["omega"]["5"]),
        1e-9,
    );
}

#[test]
fn spectrum_matches_ring_eigenvalues() {
    let result =
        create_ring(3000).run_json("spectrum --graph ring.txt --at 0.00001,0.0002,0.001,0.0014 --plot s.svg");
    for count in result["counts"].as_array().unwrap() {
        let below =
            (0..3000).filter(|&k| compute_ring_frequency(k, 3000) <= get_number(&count["at"])).count();
        assert!((get_number(&count["share"]) - below as f64 / 3000.0).abs() < 0.02, "{count}");
    }
    assert_eq!(result["counts"][3]["share"], 1.0);
}

#[test]
fn eigenpairs_of_a_ring_come_in_pairs() {
    let directory = create_ring(500);
    let result = directory.run_json("spectrum --graph ring.txt --eigenpairs 5 -o vectors.csv");
    for (index, k) in [(1, 1), (2, 1), (3, 2), (4, 2)] {
        assert_close(get_number(&result["eigenvalues"][index]), compute_ring_frequency(k, 500), 1e-4);
    }
    let constant = directory.read_numbers("vectors.csv", "eigenvector_0");
    constant.into_iter().for_each(|value| assert_close(value.abs(), 500f64.powf(-0.5), 1e-6));
    directory.assert_fails(
        "graph --graph ring.txt --matrix laplacian --laplacian random-walk -o l.mtx",
        1,
        &[".npz"],
    );
}

#[test]
fn tikhonov_fills_blank_cells_and_other_filters_reject_them() {
    let directory = TestDirectory::with_points("x,warmth\n0,4\n1,\n2,8\n");
    directory.run("filter points.csv --signal warmth --sigma 1 --tikhonov 1 -o out.csv");
    assert_close(directory.read_numbers("out.csv", "warmth_tikhonov_1")[1], 6.0, 1e-5);
    directory.assert_fails("filter points.csv --signal warmth --heat 1 -o heat.csv", 1, &["warmth"]);
}

#[test]
fn filter_separates_two_sinusoids() {
    let directory = create_ring(200);
    let n = 200;
    let wave = |k: usize, i: usize| (TAU * (k * i) as f64 / n as f64).cos();
    directory.write("f.txt", (0..n).map(|i| format!("{}\n", wave(10, i) + wave(70, i))).collect::<String>());
    let filters = "--lowpass 0.005 --highpass 0.005 --bandpass 0.01,1 --heat 100 --lowpass 1";
    directory.run_json(&format!("filter --graph ring.txt --signal f.txt {filters} -o out.csv"));
    let heat = [10, 70].map(|k| (-100.0 * compute_ring_frequency(k, n)).exp());
    for (column, [low, high], error) in [
        ("f_lowpass_0.005", [1.0, 0.0], 0.02),
        ("f_highpass_0.005", [0.0, 1.0], 0.02),
        ("f_bandpass_0.01_1", [0.0, 1.0], 0.02),
        ("f_heat_100", heat, 2e-6),
        ("f_lowpass_1", [1.0, 1.0], 1e-12),
    ] {
        for (i, actual) in directory.read_numbers("out.csv", column).into_iter().enumerate() {
            assert!((actual - low * wave(10, i) - high * wave(70, i)).abs() < error, "{column}, row {i}");
        }
    }
}

#[test]
fn filter_excludes_signal_from_features_and_copies_text_columns() {
    let directory = TestDirectory::with_points("town,x,warmth\nAsh,0,4\nElm,1,0\n");
    let result =
        directory.run_json("filter points.csv --signal warmth --laplacian normalized --heat 50 -o out.csv");
    assert_eq!(result["features"], serde_json::json!(["x"]));
    assert_eq!(directory.read_column("out.csv", "town"), ["Ash", "Elm"]);
    directory
        .read_numbers("out.csv", "warmth_heat_50")
        .into_iter()
        .for_each(|value| assert_close(value, 2.0, 1e-5));
}
