//! The line plots of `spectrum`, `bandwidth`, `budget` and `regress`.

use std::cmp::Reverse;

use super::axis::Axis;
use super::figure::{Figure, Panel};
use super::series::{Series, truncate_name};
use super::style::{Color, PALETTE};
use crate::learn::{Budget, Fit, Trial};
use crate::{ClassBandwidth, Spectrum};

/// The most classes that the energy plot shows without a name.
const MAX_UNNAMED_CLASSES: usize = 300;

/// The share `N(t)/n` of eigenvalues up to t, in a band of two standard errors.
pub fn draw_spectrum(spectrum: &Spectrum) -> String {
    let frequencies = (0..=300).map(|step| spectrum.highest_frequency() * (f64::from(step) / 300.0));
    let shares = Vec::from_iter(frequencies.map(|t| (t, spectrum.share(t))));
    let line = Series::line(shares.iter().map(|(t, share)| (*t, share.value)))
        .errors(shares.iter().map(|(_, share)| 2.0 * share.error));
    let y_axis = Axis::linear("share of eigenvalues up to t").from(0.0).to(1.02);
    Panel::new(Axis::linear("frequency t").from(0.0), y_axis)
        .with([line.style(0).name("N(t)/n ± 2 standard errors")])
        .to_svg()
}

/// Each class's share of energy above a frequency, with a marker at its bandwidth, where that share is
/// `tail`. The ten largest classes are named, and the next are grey.
pub fn draw_energy(classes: &[ClassBandwidth], tail: f64) -> String {
    let mut classes = Vec::from_iter(classes);
    classes.sort_by_key(|class| Reverse(class.count));
    let (named, unnamed) = classes.split_at(classes.len().min(PALETTE.len()));
    let unnamed = &unnamed[..unnamed.len().min(MAX_UNNAMED_CLASSES)];
    let min_share = tail / 30.0;
    let steps = if unnamed.is_empty() { 400 } else { 80 };
    let create_curve = |ClassBandwidth { bandwidth, .. }: &ClassBandwidth| {
        let frequencies =
            (0..=steps).map(|step| bandwidth.highest_frequency() * f64::from(step) / f64::from(steps));
        let points =
            Vec::from_iter(frequencies.map(|t| (t, bandwidth.energy_above(t).max(min_share / 10.0))));
        let visible_count = points.iter().take_while(|point| point.1 >= min_share).count();
        Series::line(points.into_iter().take(visible_count + 1))
    };
    let create_named = |(index, class): (usize, &&ClassBandwidth)| {
        let marker = Series::marked_line([(class.bandwidth.value, tail)]).name(truncate_name(&class.class));
        [create_curve(class).style(index), marker.style(index)]
    };
    let grey = Color::GREY.tint(0.6);
    let y_axis = Axis::log("share of the class's energy above t").from(min_share).to(1.0);
    Panel::new(Axis::linear("frequency t").from(0.0), y_axis)
        .with(unnamed.iter().map(|class| create_curve(class).color(grey).width(0.7)))
        .with(named.iter().enumerate().flat_map(create_named))
        .with(
            unnamed
                .first()
                .map(|_| Series::line([]).color(grey).name(format!("{} smaller classes", unnamed.len()))),
        )
        .with([Series::horizontal(tail).name("tail, where the bandwidth is read")])
        .to_svg()
}

/// The validation error over the width, with a line for each α and a marker on the chosen pair.
pub fn draw_validation(fit: &Fit) -> String {
    // Each α has its own distance scale, so widths are compared by the number of labels that they cover.
    let to_point = |trial: &Trial| (trial.rank.map_or(trial.width, |rank| rank as f64), trial.error);
    let x_label = fit.chosen.rank.map_or("width", |_| "width, as the rank of the label at that distance");
    let create_line = |(index, trials): (usize, &[&Trial])| {
        let line = Series::marked_line(trials.iter().map(|trial| to_point(trial))).radius(2.6);
        match trials[0].alpha {
            None => line.dashed().name("Euclidean"),
            Some(alpha) => line.style(index - 1).name(format!("α = {alpha}")),
        }
    };
    let create_panel = |local: bool| {
        let trials: Vec<&Trial> = fit.trials.iter().filter(|trial| trial.local == local).collect();
        let chosen = Series::markers([to_point(&fit.chosen)]).color(Color::WHITE).radius(4.0).outlined();
        let panel = Panel::new(Axis::log(x_label), Axis::linear("leave-one-out error (root mean square)"))
            .title(if local { "each point's own width" } else { "one width" })
            .with(trials.chunk_by(|a, b| a.alpha == b.alpha).enumerate().map(create_line))
            .with((fit.chosen.local == local).then(|| chosen.name("chosen")));
        (!trials.is_empty()).then_some(panel)
    };
    Figure::new([false, true].into_iter().filter_map(create_panel), 2).frame(350.0, 280.0).to_svg()
}

/// The accuracy over the number of labels, with a line at each target.
pub fn draw_budget(Budget { curve, targets }: &Budget) -> String {
    let selected = Series::marked_line(curve.iter().map(|point| (point.count as f64, point.accuracy)))
        .errors(curve.iter().map(|point| point.accuracy_sd));
    let random = Series::marked_line(curve.iter().map(|point| (point.count as f64, point.random_accuracy)));
    Panel::new(Axis::log("labels"), Axis::linear("accuracy on the other rows").to(1.0))
        .with([selected.style(0).name("selected ± 1 s.d."), random.style(1).dashed().name("random")])
        .with(targets.iter().map(|target| Series::horizontal(target.accuracy).name("target")))
        .to_svg()
}
