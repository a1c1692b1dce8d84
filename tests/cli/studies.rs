//! `regress`, `reproduce` and `bench`.

use crate::figures::assert_valid_figure;
use crate::{TestDirectory, assert_close, get_number};

#[test]
fn regress_beats_euclidean_on_strips() {
    let directory = TestDirectory::new();
    directory.run("sample --model strips -n 4000 --labeled 100 -o strips.csv");
    directory.run("sample --model strips -n 4000 --noise 0 -o truth.csv");
    let result = directory.run_json("regress strips.csv -o predicted.csv --plot validation.svg");
    assert!(result["euclidean"] == false && result["graph"]["kind"] == "knn" && result["labeled"] == 100);
    assert!(get_number(&result["validation_error"]) < get_number(&result["validation"][0]["error"]));
    let actual = directory.read_numbers("predicted.csv", "prediction");
    let truth = directory.read_numbers("truth.csv", "label");
    assert!(actual.iter().zip(truth).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 4000.0 < 0.04);
    assert!(directory.read("validation.svg").contains("Euclidean"));

    let fixed =
        directory.run_json("regress strips.csv -o predicted.npy --alpha 1 --width 0.2 --kernel boxcar");
    assert!(fixed["alpha"] == 1.0 && fixed["width"] == 0.2);
    let graph = &directory.run_json("spectrum strips.csv --knn 15")["graph"];
    assert!(["edges", "components"].iter().all(|key| fixed["graph"][key] == graph[key]));
}

#[test]
fn regress_reports_row_of_non_numeric_label() {
    let directory = TestDirectory::with_points("x,label\n0,1.5\n1,\n2,high\n3,2\n4,3\n");
    directory.assert_fails("regress points.csv -o predicted.csv", 1, &["row 2", "high"]);
    assert_eq!(directory.list_files(), ["points.csv"]);
}

#[test]
fn reproduce_writes_complete_report() {
    let directory = TestDirectory::new();
    let result = directory.run_json("reproduce -n 400 --repeats 3 --error-repeats 1 -o paper");
    let rows = |list: &str, boundary: &str| -> Vec<_> {
        result[list].as_array().unwrap().iter().filter(|row| row["boundary"] == boundary).collect()
    };
    assert_eq!(
        Vec::from_iter(rows("bandwidth", "A").iter().map(|row| &row["n"])),
        [80, 160, 240, 320, 400, 480, 560]
    );
    for boundary in ["S2", "S3", "S4", "S5"] {
        let bandwidth = rows("bandwidth", boundary)[6];
        let cut = rows("cut", boundary)[6];
        assert_close(get_number(&bandwidth["mean"]), get_number(&bandwidth["limit"]), 0.4);
        assert_close(get_number(&cut["mean"]), get_number(&cut["limit"]), 0.4);
    }
    let errors = rows("error", "S3");
    assert!(errors[14]["share"] == 0.75 && get_number(&errors[14]["error"]) < 0.02);
    assert!(
        get_number(&errors[0]["error"]) > get_number(&errors[14]["error"])
            && errors[0]["authors_error"].is_null()
    );
    for row in result["eigenvalues"].as_array().unwrap().iter().filter(|row| row["n"] == 16_000) {
        assert!((get_number(&row["share"]) - get_number(&row["limit"])).abs() < 0.08, "{row}");
    }

    let page = directory.read("paper/index.html");
    let links = page.split('"').filter(|word| word.ends_with(".svg") || word.ends_with(".csv"));
    let files =
        std::collections::BTreeSet::from_iter(links.map(|name| directory.read(&format!("paper/{name}"))));
    assert!(files.len() == 13 && files.iter().all(|text| !text.contains("NaN")));
    files.iter().filter(|text| text.starts_with("<svg")).for_each(|svg| assert_valid_figure(svg));
    assert!(page.contains("0.5969") && !page.split("</style>").last().unwrap().contains('{'));
    directory.assert_fails("reproduce -n 10 -o other", 2, &["from 100"]);
    assert_eq!(directory.list_files(), ["paper"]);
}

#[test]
fn bench_reports_each_curve_with_its_exponent() {
    let directory = TestDirectory::new();
    let text =
        directory.run("bench -n 500,2000 -d 2 --neighbors 30 --operators tiles --threads 1 -o scaling");
    let report: serde_json::Value = serde_json::from_str(&directory.read("scaling/bench.json")).unwrap();
    let jobs = ["build", "product", "bandwidth", "filter", "predict", "select"];
    assert_eq!(directory.read_column("scaling/growth.csv", "job"), jobs);
    assert!(jobs.iter().all(|job| text.contains(job) && directory.read("scaling/time-n.svg").contains(job)));
    let seconds = directory.read_numbers("scaling/bench.csv", "seconds");
    for (pair, growth) in seconds.chunks(2).zip(report["growth"].as_array().unwrap()) {
        assert!((get_number(&growth["time_exponent"]) - (pair[1] / pair[0]).log(4.0)).abs() < 1e-9);
    }
    let product = &report["rows"][3];
    assert!(product["n"] == 2000 && product["products"] == 1 && get_number(&product["peak_bytes"]) > 1e6);
    // A weight has four bytes, and tiles hold each pair once.
    let bytes =
        get_number(&product["bandwidth_share"]) * get_number(&report["memory_bandwidth"]) * seconds[3];
    assert!((2.0..16.0).contains(&(bytes / (2000.0 * 30.0))), "{bytes}");
    directory.assert_fails("bench -n 50", 2, &["at least 100"]);
}
