//! Sweeps against the theory and the dense definition, and their directories across shards, kills and releases.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::figures::assert_valid_figure;
use crate::{TestDirectory, assert_close, get_number, has_note};

const SMALL_SWEEP: &str = "converge -n 300,600 -m 1,5 --repeats 2";

/// Every file of a sweep's directory, by relative path.
pub fn read_sweep_files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries =
        [directory.into(), directory.join("runs")].into_iter().flat_map(|path| fs::read_dir(path).unwrap());
    let files = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    files.map(|path| (path.strip_prefix(directory).unwrap().into(), fs::read(&path).unwrap())).collect()
}

#[track_caller]
pub fn assert_fields_close(row: &Value, measured: &str, expected: &str, tolerance: f64) {
    assert_close(get_number(&row[measured]), get_number(&row[expected]), tolerance);
}

#[test]
fn sweep_matches_theory() {
    let directory = TestDirectory::new();
    let separable = directory.run_json("converge --boundary S3 -n 1e4,2e6 --repeats 3");
    for row in &separable["rows"].as_array().unwrap()[5..] {
        assert_fields_close(row, "omega", "omega_predicted", 0.03);
        assert_fields_close(row, "bandwidth", "limit", 0.03);
        assert_fields_close(row, "cut", "cut_limit", 0.03);
        assert_fields_close(row, "label_share", "label_share_limit", 0.03);
        let [omega, sigma, m] = ["omega", "sigma", "m"].map(|key| get_number(&row[key]));
        assert_close(get_number(&row["omega_scaled"]), omega * sigma.powf(-1.0 / m), 1e-12);
    }
    assert!(separable["rates"].as_array().unwrap().iter().all(|rate| get_number(&rate["error"]) < 0.0));
    let row = &directory.run_json("converge --model overlap -n 2e5 --repeats 3")["rows"][4];
    assert_fields_close(row, "omega", "omega_predicted", 0.05);
    assert_fields_close(row, "bandwidth", "bandwidth_predicted", 0.05);
    assert!(row["m"] == 20 && row["omega_scaled"] == row["omega"]);
}

#[test]
fn schedules_set_sigma_tail_and_order() {
    // 8·(ln n)^0.4 is 17.55 at n = 1250 and 18.22 at 2500.
    for (options, exponent, tail, order) in [
        ("--schedule default", 0.2, 1e-4 * 2_f64.powf(0.2), 1),
        ("--repeats 1", 0.0, 1e-4, 1),
        ("--power 0.5 --tail 1e-3", 0.5, 1e-3, 1),
        ("--schedule remark1 --tail 1e-4", 0.5 / 36.0, 1e-4, 18),
    ] {
        let row =
            &TestDirectory::new().run_json(&format!("converge -n 1250 --sigma 0.1 {options}"))["rows"][0];
        assert_close(get_number(&row["sigma"]), 0.1 * 2_f64.powf(exponent), 1e-12);
        assert_close(get_number(&row["tail"]), tail, 1e-12);
        assert_eq!(row["m"], order);
    }
}

#[test]
fn graph_is_complete_unless_radius_is_given() {
    for (options, dropped_mass) in [("", 0.0), (" --radius auto", 0.01)] {
        let result = TestDirectory::new().run_json(&format!("{SMALL_SWEEP}{options}"));
        assert_close(get_number(&result["graph"]["dropped_mass"]), dropped_mass, 1e-7);
    }
}

#[test]
fn repeats_can_differ_by_size() {
    let rows =
        &TestDirectory::new().run_json("converge --model overlap -n 100,200 -m 1 --repeats 3,1")["rows"];
    assert!(rows[0]["repeats"] == 3 && rows[1]["repeats"] == 1 && rows[1]["boundary"] == "A");
}

#[test]
fn file_sweep_ends_at_dense_definition() {
    let directory = TestDirectory::with_sample(800);
    let rows = &directory.run_json("converge points.csv --class 1 -m 20")["rows"];
    assert!(rows[0]["n"] == 200 && rows[0]["repeats"] == 5 && get_number(&rows[0]["bandwidth_sd"]) > 0.0);
    assert!(rows[1]["n"] == 800 && rows[1]["repeats"] == 1 && rows[1]["limit"].is_null());
    let class = &directory.run_json("bandwidth points.csv --radius inf")["classes"][1];
    assert_close(get_number(&rows[1]["omega"]), get_number(&class["omega"]["20"]), 1e-6);
    assert_close(get_number(&rows[1]["bandwidth"]), get_number(&class["bandwidth"]), 0.01);

    let [x, y, label] = ["x", "y", "label"].map(|column| directory.read_numbers("points.csv", column));
    let variance = get_number(&rows[1]["sigma"]).powi(2);
    let compute_weight = |(i, j): (usize, usize)| {
        let squared_distance = (x[i] - x[j]).powi(2) + (y[i] - y[j]).powi(2);
        label[i] * (1.0 - label[j]) * (-0.5 * squared_distance / variance).exp() / (TAU * variance)
    };
    let cut: f64 = (0..800).flat_map(|i| (0..800).map(move |j| (i, j))).map(compute_weight).sum();
    assert_close(get_number(&rows[1]["cut"]), cut / 800.0 / 800.0 / variance.sqrt(), 1e-5);
    directory.assert_fails("converge points.csv -n 801", 2, &["800"]);
}

#[test]
fn file_sweep_predicts_missing_labels() {
    let directory = TestDirectory::new();
    directory.run("sample -n 900 --labeled 800 -o points.csv");
    let sweep = "converge points.csv --class 1 -m 20 --repeats 2";
    let result = directory.run_json(sweep);
    assert!(has_note(&result, "labels of 100 rows") && result["rows"][1]["n"] == 900);
    let class = &directory.run_json("bandwidth points.csv --radius inf")["classes"][1];
    assert_close(get_number(&result["rows"][1]["omega"]), get_number(&class["omega"]["20"]), 1e-6);

    let result = directory.run_json(&format!("{sweep} --labeled-only -o sweep"));
    assert!(has_note(&result, "800 of 900") && result["rows"][1]["n"] == 800);
    // Release 0.1.0 used the labelled rows alone, so its directories need no option.
    let settings = directory.read("sweep/settings.json").replace("\"format\": 2", "\"format\": 1");
    directory.write("sweep/settings.json", settings);
    assert_eq!(directory.run_json(&format!("{sweep} -o sweep"))["rows"], result["rows"]);
}

#[test]
fn constant_columns_do_not_change_a_file_sweep() {
    let directory = TestDirectory::with_sample(800);
    let rows = directory.read("points.csv");
    let prefixes = ["a,b,c,"].into_iter().chain(std::iter::repeat("1,2,3,"));
    let lines = prefixes.zip(rows.lines()).map(|(prefix, line)| format!("{prefix}{line}\n"));
    directory.write("padded.csv", String::from_iter(lines));
    let [plain, padded] = ["points", "padded"]
        .map(|name| directory.run_json(&format!("converge {name}.csv --class 1 -m 20 --repeats 1")));
    for key in ["sigma", "omega", "bandwidth", "cut"] {
        assert_close(get_number(&padded["rows"][1][key]), get_number(&plain["rows"][1][key]), 1e-3);
    }
}

#[test]
fn shards_and_truncated_run_give_identical_files() {
    let directory = TestDirectory::new();
    let sweep = format!("{SMALL_SWEEP} --boundary S1,S3 -o");
    let result = directory.run_json(&format!("{sweep} single"));
    assert_eq!(directory.read_numbers("single/converge.csv", "bandwidth")[2], result["rows"][2]["bandwidth"]);
    for name in ["converge", "moments", "rates"] {
        assert_valid_figure(&directory.read(&format!("single/{name}.svg")));
    }
    for (index, run_count) in [(2, 1), (0, 2), (1, 1)] {
        assert!(
            directory
                .run(&format!("{sweep} sharded --shard {index}/3"))
                .contains(&format!("{run_count} run"))
        );
    }
    directory.write("sharded/runs/n300-r1.json", "{\"job\":");
    assert_eq!(directory.run_json(&format!("{sweep} sharded")), result);
    assert!(read_sweep_files(&directory.join("sharded")) == read_sweep_files(&directory.join("single")));
}

#[test]
fn killed_sweep_resumes_to_identical_results() {
    let directory = TestDirectory::new();
    let sweep = "converge -n 200,30000 -m 2 --repeats 4 -o";
    let mut child = directory.create_command(&format!("{sweep} killed --threads 1 --json")).spawn().unwrap();
    while !directory.join("killed/runs/n200-r3.json").exists() {
        assert!(child.try_wait().unwrap().is_none(), "the sweep exited before its fourth run");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success(), "the sweep finished before the kill");
    assert!(!directory.join("killed/runs/n30000-r3.json").exists(), "the kill interrupted no run");

    assert_eq!(
        directory.run_json(&format!("{sweep} killed")),
        directory.run_json(&format!("{sweep} single"))
    );
    for (name, bytes) in read_sweep_files(&directory.join("single")) {
        assert!(fs::read(directory.join("killed").join(&name)).unwrap() == bytes, "{name:?}");
    }
}

#[test]
fn directory_with_other_settings_is_rejected_and_unchanged() {
    let directory = TestDirectory::with_points("x,label\n0,a\n1,a\n2,b\n3,b\n");
    directory.write("other.csv", "x,label\n0,a\n1,a\n2,b\n3.5,b\n");
    directory.run("converge points.csv -n 4 -o sweep");
    let files = read_sweep_files(&directory.join("sweep"));
    for (arguments, substring) in [
        ("points.csv -n 4 --seed 1", "seed was 0"),
        ("points.csv -n 3,4", "n was [4]"),
        ("points.csv -n 4 --power 0.1", "schedule was"),
        ("other.csv -n 4", "source was"),
    ] {
        directory.assert_fails(&format!("converge {arguments} -o sweep"), 1, &[substring]);
    }
    assert!(read_sweep_files(&directory.join("sweep")) == files);
}

/// Release 0.1.0 wrote the fixture with `--shard 0/2`. The bandwidth of its first run was then set to 7,
/// to show that the run is loaded and not recomputed.
#[test]
fn format_1_directory_is_completed() {
    let directory = TestDirectory::new();
    fs::create_dir_all(directory.join("sweep/runs")).unwrap();
    let fixture = read_sweep_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/sweep-format-1"));
    for (name, bytes) in &fixture {
        fs::write(directory.join("sweep").join(name), bytes).unwrap();
    }
    let sweep = format!("{SMALL_SWEEP} --schedule default --sigma 0.1 -o sweep");
    let row = &directory.run_json(&sweep)["rows"][0];
    assert!(row["repeats"] == 2 && (3.5..3.6).contains(&get_number(&row["bandwidth"])));
    // The values that release 0.1.0 gives for the completed directory.
    assert_close(get_number(&row["omega"]), 1.92881962e-04, 1e-6);
    assert_close(get_number(&row["cut"]), 7.57696598e-04, 1e-6);
    let completed = read_sweep_files(&directory.join("sweep"));
    assert!(fixture.iter().all(|(name, bytes)| completed[name] == *bytes));

    directory.write("sweep/settings.json", r#"{"format": 99}"#);
    directory.assert_fails(&sweep, 1, &["later graphband"]);
}

#[test]
fn invalid_sweep_options_are_rejected() {
    let directory = TestDirectory::new();
    directory.assert_fails("converge --shard 3/3 -o sweep", 2, &["0 to N - 1"]);
    directory.assert_fails("converge --boundary S9", 2, &["S9", "S1, S2"]);
    directory.assert_fails("converge --schedule fixed --power 0.2", 2, &["--power"]);
    directory.assert_fails("converge --labels labels.csv", 2, &["required"]);
    directory.assert_fails("converge -n 200,100 --repeats 1,2", 2, &["ascending"]);
    directory.assert_fails("converge --knn 5 -n inf", 2, &["Gaussian"]);
    directory.assert_fails("converge --kernel ball --sketch on", 2, &["--sketch on"]);
    directory.assert_fails("converge -n 3e12", 2, &["each n"]);
    directory.assert_fails("converge --repeats 1e9", 2, &["--repeats"]);
    directory.assert_fails("converge -n 1e3,3e9 --sketch off", 2, &["each n"]);
}
