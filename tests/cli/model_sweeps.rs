//! The population problem, and sweeps of other models and graphs, against closed forms.

use std::f64::consts::{PI, TAU};

use crate::converge::assert_fields_close;
use crate::sketches::format_normal_model;
use crate::{TestDirectory, assert_close, get_number};

fn create_model(definition: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("model.toml", definition);
    directory
}

/// The product of N(0, 1) densities and the kernel is a bivariate normal, whose quadrants have a closed form.
#[test]
fn population_cut_matches_closed_form() {
    for (dim, sigma) in [(1, 0.2_f64), (2, 0.2), (3, 0.7)] {
        let result = create_model(&format_normal_model(dim, 0.0))
            .run_json(&format!("converge --model model.toml -n inf --sigma {sigma} -m 1"));
        let row = &result["rows"][0];
        let quadrant = (1.0 + sigma * sigma).recip().acos() / TAU;
        let cut = quadrant * (TAU * (2.0 + sigma * sigma)).powf(-0.5 * dim as f64);
        assert!(row["n"].is_null() && row["sigma"] == sigma && row["prediction"] == "population");
        assert_close(get_number(&row["cut"]), cut / sigma, 1e-3);
    }
}

#[test]
fn measurements_approach_population_at_fixed_sigma() {
    let directory = create_model(&format_normal_model(2, 1.0));
    let result = directory.run_json("converge --model model.toml -n 1e7,inf --sigma 0.2 -m 1,20 --repeats 1");
    for (index, row) in result["rows"].as_array().unwrap()[..2].iter().enumerate() {
        for quantity in ["omega", "bandwidth", "cut", "label_share"] {
            assert_fields_close(row, quantity, &format!("{quantity}_predicted"), 0.02);
            assert_eq!(row[format!("{quantity}_predicted")], result["rows"][2 + index][quantity]);
        }
    }
}

#[test]
fn uniform_shapes_have_their_densities_as_limits() {
    let half_space = |normal: &str| format!("boundary.half.hyperplane = {{ normal = {normal}, offset = 0 }}");
    for (component, boundary, density, area) in [
        ("shape = 'box', low = [-1, 0], high = [1, 2]", half_space("[1, 0]"), 0.25, 2.0),
        (
            "shape = 'ball', center = [0, 0], radius = 2, inner_radius = 0.5",
            half_space("[1, 1]"),
            1.0 / (3.75 * PI),
            3.0,
        ),
        (
            "shape = 'moon', center = [0, 0], radius = 3, inner_radius = 1",
            half_space("[1, 0]"),
            1.0 / (4.0 * PI),
            2.0,
        ),
        (
            "shape = 'sphere', center = [0, 0, 0], radius = 0.7",
            half_space("[0, 1, 1]"),
            1.0 / (1.96 * PI),
            0.7 * TAU,
        ),
        (
            "shape = 'box', low = [-1, -1], high = [1, 1]",
            "boundary.disc.quadric = { matrix = [[-1, 0], [0, -1]], linear = [0, 0], constant = 0.25 }"
                .into(),
            0.25,
            PI,
        ),
    ] {
        let directory = create_model(&format!("component = [{{ {component} }}]\n{boundary}"));
        let row =
            &directory.run_json("converge --model model.toml -n 1e6 --sigma 0.1 -m 2 --repeats 1")["rows"][0];
        assert_close(get_number(&row["limit"]), density, 1e-6);
        assert_close(get_number(&row["cut_limit"]), density * density * area / TAU.sqrt(), 0.01);
        assert_fields_close(row, "cut_predicted", "cut_limit", 0.12);
        assert_fields_close(row, "cut", "cut_predicted", 0.03);
        assert_fields_close(row, "bandwidth", "bandwidth_predicted", 0.04);
    }
}

#[test]
fn six_dimensions_use_stored_graph() {
    let result = create_model(&format_normal_model(6, 0.0))
        .run_json("converge --model model.toml -n 2000 -m 1 --repeats 1");
    let row = &result["rows"][0];
    assert!(
        result["graph"]["d"] == 6
            && result["graph"]["kind"] == "gaussian"
            && row["prediction"] == "asymptotic"
    );
    assert_close(get_number(&row["limit"]), TAU.powi(-3), 1e-4);
    assert_close(get_number(&row["cut_limit"]), TAU.powf(-6.5) * PI.powf(2.5), 0.01);
}

#[test]
fn embedding_is_isometric_and_classes_are_disjoint() {
    let definition = "component = [{ shape = 'box', low = [0, 0], high = [4, 1] }]
        boundary.thirds.classes = [{ hyperplane = { normal = [1, 0], offset = 3 } }, { hyperplane = { normal = [1, 0], offset = 1 } }]";
    let directory = create_model(definition);
    directory.write("embedded.toml", format!("embedding = 7\n{definition}"));
    directory.run("sample --model model.toml -n 200 -o plane.csv");
    directory.run("sample --model embedded.toml -n 200 -o embedded.csv");
    for (plane, embedded) in
        directory.read_rows("plane.csv").iter().zip(directory.read_rows("embedded.csv")).skip(1)
    {
        let compute_norm =
            |cells: &[String]| cells.iter().map(|cell| cell.parse::<f64>().unwrap().powi(2)).sum::<f64>();
        assert_close(compute_norm(&embedded[..7]), compute_norm(&plane[..2]), 1e-12);
        let x: f64 = plane[0].parse().unwrap();
        assert!(
            embedded[7] == plane[2]
                && plane[2]
                    == if x > 3.0 {
                        "1"
                    } else if x > 1.0 {
                        "2"
                    } else {
                        "0"
                    }
        );
    }
    let rows = &directory.run_json("converge --model embedded.toml -n inf --sigma 0.1 -m 1")["rows"];
    assert!(rows[0]["boundary"] == "thirds/1" && rows[1]["boundary"] == "thirds/2");
    for key in ["cut", "cut_limit"] {
        assert_close(get_number(&rows[1][key]), 2.0 * get_number(&rows[0][key]), 0.01);
    }
}

#[test]
fn other_graphs_have_limits_only_where_theory_applies() {
    let directory = TestDirectory::new();
    let sweep = "converge --boundary S4 -n 20000 -m 1 --repeats 1";
    let ball = directory.run_json(&format!("{sweep} --kernel ball --sigma 0.08"));
    assert!(ball["graph"]["kind"] == "ball" && ball["rows"][0]["limit"].is_null());
    assert_fields_close(&ball["rows"][0], "cut", "cut_limit", 0.15);
    let knn = directory.run_json(&format!("{sweep} --knn 8"));
    assert!(
        knn["graph"]["k"] == 8
            && knn["rows"][0]["prediction"] == "none"
            && knn["rows"][0]["cut_limit"].is_null()
    );
    let row = &directory.run_json(&format!("{sweep} --laplacian normalized --sigma 0.2"))["rows"][0];
    assert!(row["limit"].is_null());
    assert_fields_close(row, "omega", "omega_predicted", 0.05);
}

#[test]
fn several_sigmas_match_separate_sweeps_and_run_table() {
    let directory = TestDirectory::new();
    let sweep = "converge -n 300,900 -m 2 --repeats 3 --sigma";
    let both = directory.run_json(&format!("{sweep} 0.3,0.2 -o sweep"));
    let single = directory.run_json(&format!("{sweep} 0.2"));
    assert_eq!(both["rows"].as_array().unwrap()[2..], single["rows"].as_array().unwrap()[..]);
    assert_eq!(both["rates"].as_array().unwrap()[4..], single["rates"].as_array().unwrap()[..]);
    for (column, key) in [("cut", "cut"), ("omega_2_scaled", "omega_scaled"), ("bandwidth", "bandwidth")] {
        for (runs, row) in
            directory.read_numbers("sweep/runs.csv", column).chunks(3).zip(both["rows"].as_array().unwrap())
        {
            assert_close(runs.iter().sum::<f64>() / 3.0, get_number(&row[key]), 1e-12);
        }
    }
    let [low, rate, high] = ["error_low", "error", "error_high"]
        .map(|column| directory.read_numbers("sweep/rates.csv", column)[0]);
    assert!(low < rate && rate < high && both["rates"][0]["error_interval"][0] == low);
    assert!(directory.read("sweep/rates.svg").contains("slope"));
}

#[test]
fn schedules_report_theorem_conditions() {
    // In two dimensions at m = 2, σ = n^-p needs 5p < 1 for Theorem 1 and 4p < 1 for Theorem 2.
    for (options, expected) in
        [("--power 0.22 -m 2", [(false, false), (true, false)]), ("--schedule remark1", [(true, true); 2])]
    {
        let result =
            TestDirectory::new().run_json(&format!("converge -n 100 --repeats 1 --radius auto {options}"));
        for (conditions, (rate_conditions, met)) in
            result["conditions"].as_array().unwrap().iter().zip(expected)
        {
            assert!(
                conditions["rate_conditions"] == rate_conditions && conditions["met"] == met,
                "{conditions}"
            );
        }
    }
}
