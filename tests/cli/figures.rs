//! Figures show the data, keep user text as text, and stay small.

use crate::{TestDirectory, get_number};

/// The values of `attribute` in each element that has it.
fn find_attributes<'a>(svg: &'a str, attribute: &str) -> Vec<&'a str> {
    svg.split(&format!(" {attribute}=\"")).skip(1).filter_map(|rest| rest.split('"').next()).collect()
}

/// The vertices of the paths that are clipped to a panel: its data, without axes or legend.
fn find_data_paths(svg: &str) -> Vec<Vec<(f64, f64)>> {
    let parse_vertex = |vertex: &str| {
        let (x, y) = vertex[1..].split_once(',').unwrap();
        (x.parse().unwrap(), y.parse().unwrap())
    };
    let elements = svg.lines().filter(|line| line.contains(" clip-path="));
    let paths = elements.map(|element| find_attributes(element, "d")[0]);
    paths.map(|path| path.split_whitespace().map(parse_vertex).collect()).collect()
}

/// A complete, small document with tick labels, and with data beyond the keys of its legend.
#[track_caller]
pub fn assert_valid_figure(svg: &str) {
    assert!(svg.starts_with("<svg") && svg.trim_end().ends_with("</svg>"));
    assert!(!svg.contains("NaN") && !svg.contains("<b>") && !svg.contains('\u{7}'));
    assert!(svg.len() < 600_000, "{} bytes", svg.len());
    assert!(svg.matches("text-anchor=\"end\"").count() >= 2, "the y axis has no labels");
    let has_curve = find_data_paths(svg).iter().any(|path| path.len() >= 2);
    assert!(has_curve || svg.matches("<circle").count() > 20, "the figure has no data");
}

#[test]
fn spectrum_curve_passes_through_reported_shares() {
    let directory = TestDirectory::with_sample(500);
    let result = directory.run_json("spectrum points.csv --plot out.svg");
    let svg = directory.read("out.svg");
    assert_valid_figure(&svg);
    let curve = find_data_paths(&svg).pop().unwrap();
    assert_eq!(curve.len(), 301);
    // The frame is 350 pixels high, and its axis spans 0 to 1.02.
    let bottom = get_number(&result["counts"][9]["share"]) * 350.0 / 1.02 + curve[300].1;
    for (count, vertex) in result["counts"].as_array().unwrap().iter().zip(curve[30..].iter().step_by(30)) {
        assert!(((bottom - vertex.1) * 1.02 / 350.0 - get_number(&count["share"])).abs() < 1e-3);
    }
}

#[test]
fn energy_plot_names_largest_classes_and_draws_all() {
    let format_row = |row: usize| match row {
        ..60 => format!("{row},class {}\n", row / 2),
        _ => format!("{row},\"<b>&\"\"é\u{7}\"\n"),
    };
    let directory =
        TestDirectory::with_points(&format!("x,label\n{}", String::from_iter((0..65).map(format_row))));
    directory.run("bandwidth points.csv --plot out.svg");
    let svg = directory.read("out.svg");
    assert_valid_figure(&svg);
    assert!(svg.contains("&lt;b&gt;&amp;\"é") && svg.contains("21 smaller classes"));
    assert_eq!(find_data_paths(&svg).iter().filter(|path| path.len() > 2).count(), 31);
}

#[test]
fn scatter_plot_is_bounded_at_any_size_and_dimension() {
    for (n, dim) in [(30_000, 2), (500, 1), (500, 40)] {
        let format_row = |row: usize| {
            let coordinates =
                (0..dim).map(|axis| format!("{},", (row as f64 * (axis as f64 + 2.0).sqrt()).sin()));
            let label = if row < 39 { format!("c{}", row % 13) } else { String::new() };
            format!("{}{label}\n", String::from_iter(coordinates))
        };
        let header = String::from_iter((0..dim).map(|axis| format!("x{axis},")));
        let directory = TestDirectory::with_points(&format!(
            "{header}label\n{}",
            String::from_iter((0..n).map(format_row))
        ));
        directory.run("predict points.csv --plot out.svg");
        let svg = directory.read("out.svg");
        assert_valid_figure(&svg);
        assert!(find_attributes(&svg, "cx").len() > 300 && svg.contains("3 smaller classes"));
    }
}

#[test]
fn extreme_scales_give_valid_figures() {
    for (spacing, options) in [(1e-100, "--sigma 1e-100"), (1e100, "--sigma 1e100"), (1.0, "--radius 0.5")] {
        let rows = (0..9).map(|row| format!("{:e},{}\n", f64::from(row) * spacing, row / 5));
        let directory = TestDirectory::with_points(&format!("x,label\n{}", String::from_iter(rows)));
        for command in ["spectrum", "bandwidth"] {
            directory.run(&format!("{command} points.csv {options} --plot out.svg"));
            assert_valid_figure(&directory.read("out.svg"));
        }
    }
}
