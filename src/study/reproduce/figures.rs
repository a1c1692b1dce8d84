//! The paper's figures, and two for its theorems.

use serde_json::{Value, json};

use super::results::{BandwidthRow, CutRow, EigenvalueRow, ErrorRow, PaperResults};
use super::setup::PaperModel;
use crate::plot::{Axis, Color, Figure, Panel, Series, trace_contour};

/// Half the width and half the height of the displayed part of the plane.
const VIEW: [f64; 2] = [2.5, 1.75];
const DENSITY_LEVELS: [f64; 7] = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5];

/// A model's density as filled contours in tints of `color`.
fn create_density_panel(
    PaperModel { name, model, .. }: &PaperModel,
    color: Color,
    has_legend: bool,
) -> Panel {
    let create_region = |(index, level): (usize, f64)| {
        let region = Series::region(trace_contour(VIEW, level, |point| model.density(point)))
            .color(color.tint((index + 1) as f64 / DENSITY_LEVELS.len() as f64));
        if has_legend { region.name(format!("p > {level}")) } else { region }
    };
    let [x, y] = [0, 1].map(|axis| Axis::linear(["x", "y"][axis]).from(-VIEW[axis]).to(VIEW[axis]));
    Panel::new(x, y)
        .without_grid()
        .title(*name)
        .with(DENSITY_LEVELS.into_iter().enumerate().map(create_region))
}

fn draw_maps(panels: impl IntoIterator<Item = Panel>) -> String {
    Figure::new(panels, 2).frame(140.0 * VIEW[0], 140.0 * VIEW[1]).to_svg()
}

/// Figure 3.
pub fn draw_densities(models: &[PaperModel]) -> String {
    draw_maps(models.iter().map(|model| create_density_panel(model, Color::from_palette(0), true)))
}

/// The data of Figure 3, at steps of 0.05.
pub fn tabulate_densities(models: &[PaperModel]) -> Vec<Value> {
    let steps = |half: f64| (-(20.0 * half) as i32..=(20.0 * half) as i32).map(|step| f64::from(step) / 20.0);
    let create_row = |(x, y): (f64, f64)| {
        let mut row = json!({ "x": x, "y": y });
        models.iter().for_each(|model| row[model.name] = json!(model.model.density(&[x, y])));
        row
    };
    steps(VIEW[0]).flat_map(|x| steps(VIEW[1]).map(move |y| (x, y))).map(create_row).collect()
}

/// Figure 4.
pub fn draw_boundaries(models: &[PaperModel], results: &PaperResults) -> String {
    draw_maps(models.iter().map(|model| {
        let curves = model.classes().map(|(boundary, _)| {
            let index = results.find_class_index(boundary.name());
            let curve = Series::line(trace_contour(VIEW, 0.0, |point| model.model.level(boundary, point)));
            let class = if boundary.is_separable() { results.boundaries[index].class } else { "its overlap" };
            let curve = curve.style(index).width(2.2).name(format!("{}: {class}", boundary.name()));
            if matches!(index, 1 | 3) { curve.dashed() } else { curve }
        });
        create_density_panel(model, Color::GREY.tint(0.8), false).with(curves)
    }))
}

/// Figure 5.
pub fn draw_bandwidths(results: &PaperResults) -> String {
    let rows: Vec<&BandwidthRow> = results.bandwidth.iter().filter(|row| row.n == results.n).collect();
    let markers = |shift: f64, read: fn(&BandwidthRow) -> (f64, f64)| {
        let means =
            rows.iter().map(|row| (results.find_class_index(&row.boundary) as f64 + shift, read(row).0));
        Series::markers(means).errors(rows.iter().map(|row| read(row).1))
    };
    let is_published = rows.iter().any(|row| row.authors_mean.is_finite());
    let measured = markers(if is_published { -0.12 } else { 0.0 }, |row| (row.mean, row.sd));
    let published = markers(0.12, |row| (row.authors_mean, row.authors_sd));
    Panel::new(results.create_class_axis(), Axis::linear("bandwidth").from(0.0))
        .with([results.create_level_lines(|index| results.boundaries[index].sup).name("limit, sup p")])
        .with([measured.style(0).name("graphband, mean ± s.d.")])
        .with(is_published.then(|| published.style(1).name("Anis et al.")))
        .to_svg()
}

/// Figure 6. The standard error of a standard deviation s from R draws is about `s/√(2(R - 1))`.
pub fn draw_spreads(results: &PaperResults) -> String {
    let create_line = |rows: &[BandwidthRow]| {
        Series::marked_line(rows.iter().map(|row| (row.n as f64, row.sd)))
            .errors(rows.iter().map(|row| row.sd / (2.0 * (results.repeats - 1) as f64).sqrt()))
            .style(results.find_class_index(&rows[0].boundary))
            .name(&rows[0].boundary)
    };
    let y_axis = Axis::linear("standard deviation of the bandwidth").from(0.0);
    Panel::new(Axis::linear("number of points n"), y_axis)
        .with(results.bandwidth.chunk_by(|a, b| a.boundary == b.boundary).map(create_line))
        .to_svg()
}

/// Figure 7.
pub fn draw_errors(results: &PaperResults) -> String {
    let create_panel = |rows: &[ErrorRow]| {
        let measured = Series::marked_line(rows.iter().map(|row| (row.share, row.error)));
        let published = Series::marked_line(rows.iter().map(|row| (row.share, row.authors_error)));
        let complexity = results.boundaries[results.find_class_index(&rows[0].boundary)].label_share;
        let y_axis = Axis::linear("error on unlabelled points").from(0.0);
        Panel::new(Axis::linear("labelled share").from(0.0), y_axis)
            .title(&rows[0].boundary)
            .with(rows[0].authors_error.is_finite().then(|| published.style(1).dashed().name("Anis et al.")))
            .with([
                measured
                    .errors(rows.iter().map(|row| row.standard_error))
                    .style(0)
                    .name("graphband, mean ± s.e."),
                Series::vertical(complexity).name("predicted label complexity"),
            ])
    };
    Figure::new(results.error.chunk_by(|a, b| a.boundary == b.boundary).map(create_panel), 3)
        .frame(240.0, 220.0)
        .to_svg()
}

/// Theorem 3.
pub fn draw_cuts(results: &PaperResults) -> String {
    let rows = || results.cut.iter().filter(|row| row.n == results.n);
    let means = rows().map(|row| (results.find_class_index(&row.boundary) as f64, row.mean));
    let values = Panel::new(results.create_class_axis(), Axis::log("scaled cut"))
        .title(format!("n = {}", results.n))
        .with([
            results.create_level_lines(|index| results.boundaries[index].cut).name("limit"),
            Series::markers(means).errors(rows().map(|row| row.sd)).name("mean ± s.d."),
        ]);
    let ratio = |rows: &[CutRow]| {
        Series::marked_line(rows.iter().map(|row| (row.n as f64, row.mean / row.limit)))
            .errors(rows.iter().map(|row| row.sd / row.limit / (results.repeats as f64).sqrt()))
            .style(results.find_class_index(&rows[0].boundary))
            .name(&rows[0].boundary)
    };
    let ratios =
        Panel::new(Axis::linear("number of points n"), Axis::linear("cut over its limit, mean ± s.e."))
            .title(format!("σ = {}", results.sigma))
            .with([Series::horizontal(1.0)])
            .with(results.cut.chunk_by(|a, b| a.boundary == b.boundary).map(ratio));
    Figure::new([values, ratios], 2).to_svg()
}

/// Theorem 4.
pub fn draw_eigenvalues(results: &PaperResults) -> String {
    let create_panel = |rows: &[EigenvalueRow]| {
        let sizes = || rows.chunk_by(|a, b| a.n == b.n);
        let measured = |(index, rows): (usize, &[EigenvalueRow])| {
            Series::line(rows.iter().map(|row| (row.t, row.share)))
                .errors(rows.iter().map(|row| row.sd))
                .style(index)
                .name(format!("n = {}, σ = {:.3}, mean ± s.d.", rows[0].n, rows[0].sigma))
        };
        let limit = sizes().take(1).flatten().map(|row| (row.t, row.limit));
        let y_axis = Axis::linear("share of eigenvalues up to t").from(0.0).to(1.02);
        Panel::new(Axis::linear("frequency t").from(0.0), y_axis)
            .title(rows[0].model)
            .with(sizes().enumerate().map(measured))
            .with([Series::line(limit).dotted().name("limit, P(p ≤ t)")])
    };
    Figure::new(results.eigenvalues.chunk_by(|a, b| a.model == b.model).map(create_panel), 2).to_svg()
}

impl PaperResults {
    /// A class's row in Table II, which also selects its colour.
    fn find_class_index(&self, boundary: &str) -> usize {
        self.boundaries.iter().position(|limits| limits.boundary == boundary).unwrap_or_default()
    }

    fn create_class_axis(&self) -> Axis {
        Axis::named("class", self.boundaries.iter().map(|limits| limits.boundary.clone()).collect())
    }

    /// A short horizontal line at each class.
    fn create_level_lines(&self, height: impl Fn(usize) -> f64) -> Series {
        let dash = |index: usize| [-0.35, 0.35, f64::NAN].map(|shift| (index as f64 + shift, height(index)));
        Series::line((0..self.boundaries.len()).flat_map(dash)).dotted()
    }
}
