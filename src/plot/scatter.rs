//! The scatter plot of `predict`.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::axis::Axis;
use super::figure::Panel;
use super::series::{Series, truncate_name};
use super::style::{Color, PALETTE};
use crate::numeric::random;
use crate::{Labels, Metric, Points, Result};

/// Keeps the file under about 500 kB.
const MAX_MARKERS: usize = 8000;

/// The points in the colours of their `predicted` classes, outlined if their label was `given`.
///
/// Above two dimensions it shows two principal components. `columns` names the coordinates, and may be empty.
pub fn draw_predictions(
    points: &Points,
    predicted: &Labels,
    given: &Labels,
    columns: &[String],
) -> Result<String> {
    let dim = points.dim();
    let labeled_rows: Vec<u32> = given.labeled_rows().map(|(row, _)| row).collect();
    let mut rows =
        Vec::from_iter(sample_indices(labeled_rows.len(), 200).map(|index| labeled_rows[index as usize]));
    let labeled_count = rows.len();
    rows.extend(sample_indices(points.len(), (4_000_000 / dim).clamp(500, 200_000)));

    let sample = points.gather_rows(&rows);
    let is_geographic = points.metric() == Metric::Haversine;
    let to_degrees = |x: &[f64]| [x[1].atan2(x[0]), x[2].atan2(x[0].hypot(x[1]))].map(f64::to_degrees);
    let projected = match dim {
        _ if is_geographic => Points::new(sample.rows().flat_map(to_degrees).collect::<Vec<_>>(), 2)?,
        ..=2 => sample,
        _ => sample.pca(2)?,
    };
    let codes: Vec<u32> = rows.iter().map(|&row| predicted.codes()[row as usize]).collect();
    // In one dimension, y is the class code.
    let to_position = |(x, &code): (&[f64], &u32)| (x[0], x.get(1).copied().unwrap_or(code.into()));
    let positions: Vec<(f64, f64)> = projected.rows().zip(&codes).map(to_position).collect();
    let visible = remove_overlapping(&positions[labeled_count..]);

    // The largest classes take the palette in class order, and the others take its tints.
    let counts = predicted.counts();
    let mut classes: Vec<usize> = (0..counts.len()).collect();
    classes.sort_by_key(|&class| Reverse(counts[class]));
    let named_count = counts.len().min(PALETTE.len());
    classes[..named_count].sort_unstable();
    let mut colors = vec![Color::GREY; counts.len()];
    for (rank, &class) in classes.iter().enumerate() {
        colors[class] = Color::from_palette(rank).tint(if rank < named_count { 1.0 } else { 0.45 });
    }
    let radius = (90.0 / (visible.len() as f64).sqrt()).clamp(1.4, 3.2);
    let create_marker = |index: usize| {
        Series::markers([positions[index]]).color(*colors.get(codes[index] as usize).unwrap_or(&Color::GREY))
    };
    let create_key = |color, name: &str| Series::markers([]).color(color).name(truncate_name(name));
    let create_axis = |index: usize| match columns.get(index) {
        _ if is_geographic => Axis::linear(["longitude", "latitude"][index]),
        _ if dim > 2 || columns.len() > dim => Axis::linear(format!("principal component {}", index + 1)),
        _ if index == dim => Axis::linear("number of the predicted class"),
        Some(name) => Axis::linear(truncate_name(name)),
        None => Axis::linear(format!("column {index}")),
    };
    let unnamed = format!("{} smaller classes, pale", counts.len() - named_count);
    Ok(Panel::new(create_axis(0), create_axis(1))
        .with(visible.iter().map(|index| create_marker(labeled_count + index).radius(radius)))
        .with((0..labeled_count).map(|index| create_marker(index).radius(2.2).outlined()))
        .with(
            classes[..named_count].iter().map(|&class| create_key(colors[class], &predicted.names()[class])),
        )
        .with((counts.len() > named_count).then(|| create_key(Color::GREY.tint(0.6), &unnamed)))
        .with([create_key(Color::WHITE, "given label").outlined()])
        .to_svg())
}

/// A stratified sample of up to `max_count` indices below `count`, in pseudo-random order.
fn sample_indices(count: usize, max_count: usize) -> impl Iterator<Item = u32> {
    let size = count.min(max_count) as u64;
    let count = count as u64;
    // The multiplier is a prime above any size, so it permutes the strata.
    let strata = (0..size).map(move |index| index * 2_654_435_761 % size);
    strata.map(move |stratum| (stratum * count / size + random::derive(0, stratum) % (count / size)) as u32)
}

/// The index of the first position in each cell of the finest grid that keeps at most [`MAX_MARKERS`].
fn remove_overlapping(positions: &[(f64, f64)]) -> Vec<usize> {
    let axis = Axis::linear("");
    let x_scale = axis.fit_scale(positions.iter().map(|position| position.0));
    let y_scale = axis.fit_scale(positions.iter().map(|position| position.1));
    let select_on_grid = |cells: f64| -> Vec<usize> {
        let mut occupied = HashSet::new();
        let get_cell =
            |(x, y)| [x_scale.normalize(x) * cells * 1.5, y_scale.normalize(y) * cells].map(|u| u as u32);
        (0..positions.len()).filter(|&index| occupied.insert(get_cell(positions[index]))).collect()
    };
    let mut candidates = [400.0, 250.0, 170.0, 120.0, 90.0, 70.0].into_iter().map(select_on_grid);
    candidates.find(|indices| indices.len() <= MAX_MARKERS).unwrap_or_default()
}
