//! The tables and figures of a completed sweep.

use super::rates::{Measurement, MeasurementSeries, Rate};
use super::rows::SummaryRow;
use super::summary::{ClassSummary, SweepSummary};
use crate::Result;
use crate::plot::{Axis, Color, Figure, Panel, Series};
use crate::study::OutputDirectory;

/// The tables have all classes.
const MAX_PLOTTED_CLASSES: usize = 6;

pub fn write_results(summary: &SweepSummary, directory: &OutputDirectory) -> Result<()> {
    directory.write_table("converge.csv", &summary.list_rows())?;
    directory.write_table("rates.csv", &summary.list_rates())?;
    if summary.runs.is_empty() {
        return Ok(());
    }
    directory.write_table("runs.csv", &summary.runs)?;
    let draw_figure = |columns, create_panels: fn(&ClassSummary) -> Vec<Panel>| {
        let classes = summary.classes.iter().take(MAX_PLOTTED_CLASSES);
        let panels =
            classes.flat_map(|class| create_panels(class).into_iter().map(|panel| panel.title(&class.title)));
        Figure::new(panels, columns).frame(270.0, 200.0).to_svg()
    };
    directory.write("converge.svg", &draw_figure(3, create_limit_panels))?;
    directory.write("moments.svg", &draw_figure(2, create_moment_panels))?;
    directory.write("rates.svg", &draw_figure(2, create_rate_panels))
}

fn create_size_axis() -> Axis {
    Axis::log("number of points n")
}

/// A value of each measurement over n. The population has no position on the axis.
fn list_points(
    series: &MeasurementSeries,
    get_value: fn(&Measurement) -> f64,
) -> impl Iterator<Item = (f64, f64)> {
    series
        .measurements
        .iter()
        .filter_map(move |measurement| Some((measurement.n? as f64, get_value(measurement))))
}

fn create_measured_line(series: &MeasurementSeries) -> Series {
    Series::marked_line(list_points(series, |measurement| measurement.measured.mean))
        .errors(series.measurements.iter().map(|measurement| measurement.measured.sd))
}

fn create_predicted_line(series: &MeasurementSeries) -> Option<Series> {
    let is_known = series.measurements.iter().any(|measurement| measurement.predicted.is_finite());
    is_known.then(|| Series::line(list_points(series, |measurement| measurement.predicted)).dashed())
}

fn create_limit_panels(class: &ClassSummary) -> Vec<Panel> {
    let create_panel = |(series, label): (&MeasurementSeries, &str)| {
        let name =
            if series.measurements[0].measured.count > 1 { "measured, mean ± s.d." } else { "measured" };
        Panel::new(create_size_axis(), Axis::linear(label))
            .with(
                create_predicted_line(series).map(|line| line.style(1).name("predicted at this σ and tail")),
            )
            .with(series.limit.is_finite().then(|| Series::horizontal(series.limit).name("limit")))
            .with([create_measured_line(series).style(0).name(name)])
    };
    class.series.iter().zip(["bandwidth", "label share", "scaled cut"]).map(create_panel).collect()
}

/// ω_m over n and, if it has a limit, the scaled ω_m over m at the largest n.
fn create_moment_panels(ClassSummary { rows, series, .. }: &ClassSummary) -> Vec<Panel> {
    let mut over_n = Panel::new(create_size_axis(), Axis::log("moment ωₘ"));
    for (index, series) in series[3..].iter().enumerate() {
        let measured = create_measured_line(series).name(series.quantity.replace("omega_", "m = "));
        over_n = over_n
            .with(create_predicted_line(series).into_iter().chain([measured]).map(|line| line.style(index)));
    }
    let over_n =
        over_n.with(rows[0].omega_predicted.is_finite().then(|| Series::line([]).dashed().name("predicted")));

    // Remark 1 has one order for each n, and then each of them is shown.
    let mut largest = Vec::from_iter(
        rows.iter().filter(|row| rows.iter().all(|other| other.m != row.m || other.n <= row.n)),
    );
    largest.sort_by_key(|row| row.m);
    let scale = |row: &SummaryRow, omega: f64| (row.m as f64, omega * row.omega_scaled / row.omega);
    let y_axis = Axis::linear("scaled moment").from(0.0);
    let over_m = Panel::new(Axis::linear("order m, at its largest n").from(0.0), y_axis).with([
        Series::horizontal(rows[0].limit).name("limit"),
        Series::line(largest.iter().map(|row| scale(row, row.omega_predicted))).dashed(),
        Series::markers(largest.iter().map(|row| scale(row, row.omega))),
    ]);
    [over_n].into_iter().chain(rows[0].limit.is_finite().then_some(over_m)).collect()
}

/// The errors and spreads of the bandwidth, label share, cut and highest moment, with their fitted lines.
fn create_rate_panels(class: &ClassSummary) -> Vec<Panel> {
    let create_panel = |label: &str, get_rate: fn(&MeasurementSeries) -> &Rate| {
        let mut panel = Panel::new(create_size_axis(), Axis::log(label));
        for (index, series) in class.series[..3].iter().chain(class.series[3..].last()).enumerate() {
            let Rate { points, law, interval } = get_rate(series);
            let name = series.quantity.replace("omega_", "moment ").replace('_', " ");
            let sizes = points.iter().filter(|point| point.1 > 0.0).map(|point| point.0);
            let fitted = sizes.map(|n| (n, law.intercept.exp() * n.powf(law.exponent)));
            panel = panel.with([
                Series::line(fitted).width(1.1).style(index),
                Series::markers(points.clone()).style(index).name(name),
            ]);
            if let Some([low, high]) = interval {
                let slope = format!("slope {:.2} [{low:.2}, {high:.2}]", law.exponent);
                panel = panel.annotate(slope.replace('-', "−"), Color::from_palette(index));
            }
        }
        panel
    };
    vec![
        create_panel("relative error", |series| &series.error),
        create_panel("relative standard deviation", |series| &series.spread),
    ]
}
